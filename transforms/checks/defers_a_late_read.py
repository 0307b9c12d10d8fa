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
from codemod.transforms.checks.early_reads import T406
from codemod.transforms.checks.late_files import late_reads
from codemod.transforms.shared.text.dialect import understand
from codemod.transforms.shared.text.layers import Layers, NotPlain
from codemod.transforms.shared.text.usage import Usage
from codemod.transforms.template_file.local import choices_of

CAUSE = T406.also(
    "The block defers a template_file that stays",
    "That template_file reads a file which apply writes, and this block makes it wait. A local would not.",
    "vars = { name = data.template_file.name.rendered } # in a block that is left for T401",
    "Give the template_file that stays a depends_on of its own, then pass --assume T406.",
)


def find_among(migrating: Sequence[Rewrite], left: Sequence[Context]) -> Iterator[tuple[Rewrite, Objection]]:
    held: dict[Block, str] = {}
    for context in (context for context in left if migrating and context.target.kind == TEMPLATE_FILE):
        with suppress(HclError):  # Terraform makes no plan of such code
            if (blocks := list(_deferring(context.target))) and _reads_late(context):
                held |= dict.fromkeys(blocks, ".".join(context.target.address))
    for rewrite in migrating:
        if reader := held.get(rewrite.context.target.block):
            yield rewrite, Objection(f"{reader}, which stays, need not wait for it", can_assume=True)


def _deferring(target: Target) -> Iterator[Block]:
    for module, block in upstream(target.module, target.inputs):
        if is_template_block(block):
            if block.type == "resource" or any(waits_for_a_resource(module, ref) for ref in block.references):
                yield block


def _reads_late(context: Context) -> bool:
    """Whether it reads a file whose writer it waits for only through its inputs.

    It may stay for any reason, so its rule need not have read the templates.
    """
    fix = Fix()
    for choice in choices_of(context.target.get("template"), context):
        with suppress(NotPlain, *PROBLEMS):
            if isinstance(choice, Template):
                text = Layers(context, fix, choice, look_through=True).text
                understand(context, fix, Source(text), "the inline template")
            elif is_call(choice, "file"):
                Usage(context, fix).read_files(choice.children[0])
    return any(not read.is_awaited for read in late_reads(context, fix))


CHECK = Check(CAUSE, find_among=find_among)
