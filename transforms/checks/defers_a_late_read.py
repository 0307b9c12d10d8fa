"""The block defers a template_file that is not migrated, and that reads a file which apply writes."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from codemod.analysis.dependencies.graph import (
    upstream,
    waits_for_a_resource,
)
from codemod.analysis.expressions.values import is_call
from codemod.analysis.providers import is_template_block
from codemod.archived import TEMPLATE_FILE
from codemod.engine.context import Context
from codemod.engine.decision import PROBLEMS
from codemod.engine.fix import Fix
from codemod.engine.kinds import Check, Objection, Rewrite
from codemod.engine.target import Target
from codemod.hcl.nodes import Block, Source
from codemod.hcl.scan import HclError
from codemod.hcl.template import Template
from codemod.transforms.checks.late_files import late_reads
from codemod.transforms.shared.text.dialect import read_as_provider
from codemod.transforms.shared.text.layers import Layers, NotPlain
from codemod.transforms.shared.text.usage import Usage
from codemod.transforms.template_file.local import choices_of


def find_among(migrating: Sequence[Rewrite], left: Sequence[Context]) -> Iterator[tuple[Rewrite, Objection]]:
    held: dict[Block, str] = {}
    for context in (context for context in left if migrating and context.target.kind == TEMPLATE_FILE):
        with suppress(HclError):  # Terraform makes no plan of such code
            if (blocks := list(_deferring(context.target))) and _reads_late(context):
                held |= dict.fromkeys(blocks, ".".join(context.target.address))
    for rewrite in migrating:
        if consumer := held.get(rewrite.context.target.block):
            yield (
                rewrite,
                Objection(f"{consumer}, which is not migrated, need not wait for this block", can_assume=True),
            )


def _deferring(target: Target) -> Iterator[Block]:
    for module, block in upstream(target.module, target.inputs):
        if is_template_block(block):
            if block.type == "resource" or any(waits_for_a_resource(module, ref) for ref in block.references):
                yield block


def _reads_late(context: Context) -> bool:
    """Whether a block reads a file whose writer it waits for only through its inputs.

    It may stay for any reason, so its rule need not have read the templates.
    """
    fix = Fix()
    for choice in choices_of(context.target.get("template"), context):
        with suppress(NotPlain, *PROBLEMS):
            if isinstance(choice, Template):
                text = Layers(context, fix, choice, look_through=True).text
                read_as_provider(context, fix, Source(text), "the inline template")
            elif is_call(choice, "file"):
                Usage(context, fix).read_files(choice.children[0])
    return any(not read.is_awaited for read in late_reads(context, fix))


CHECK = Check("T406.remaining-block", find_among=find_among)
