"""template_cloudinit_config becomes the cloudinit provider's data source, which has the same arguments."""

from __future__ import annotations

from codemod.analysis.compatibility import versions
from codemod.analysis.dependencies import graph
from codemod.analysis.expressions.values import ANY, patterns
from codemod.archived import TEMPLATE_CLOUDINIT, TEMPLATE_DIR
from codemod.engine import items
from codemod.engine.context import Context
from codemod.engine.edits import Edit, replacing_start
from codemod.engine.facts import Deferral
from codemod.engine.fix import Fix
from codemod.engine.kinds import Rule
from codemod.engine.target import Target
from codemod.hcl.nodes import Attribute, Block, Ref
from codemod.hcl.template import Template, constant, unwrap
from codemod.transforms.shared.copier import Copier, call
from codemod.transforms.shared.old.terraform_0_11 import as_written
from codemod.transforms.shared.plans import ordering
from codemod.transforms.shared.references import Consumers
from codemod.transforms.shared.text.strings import in_current_dialect

_SAME_ATTRIBUTES = ("id", "rendered", "gzip", "base64_encode")
_DEFAULT_TYPE = '"text/plain"'


def rewrite(context: Context) -> Fix:
    fix = Fix()
    fix.require(versions.FUNCTIONS, "hashicorp/cloudinit")
    target, name = context.target, context.group.replacement[-1]

    for block in (target.block, *target.overrides):
        header = f'data "cloudinit_config" "{name}"'
        fix.edits.append(Edit(block.source, block.start, block.header_end, (header,)))
        dropped = [block.attributes.get("provider"), *block.blocks("lifecycle")]
        fix.edits += items.remove(list(filter(None, dropped)))
        for part in parts_of(block):
            for item in part.attributes.values():
                _keep_meaning(context, fix, item)

    consumers = Consumers(context, fix, _SAME_ATTRIBUTES)
    consumers.needs_objects = True
    consumers.redirect(".".join(context.group.replacement), lambda attribute: ("", ""))
    if target.block.type == "resource":
        _keep_undeferred(context, fix)
    if flag_of(target, "gzip") != "false":
        fix.note("T907.gzip", "its result is gzipped")
    return fix


def flag_of(target: Target, name: str) -> str:
    return unwrap(value).text.strip('"') if (value := target.get(name)) else "true"


def parts_of(block: Block) -> list[Block]:
    return block.blocks("part") + [content for inner in block.blocks("dynamic") for content in inner.blocks("content")]


def _keep_undeferred(context: Context, fix: Fix) -> None:
    """Keeps the new data source from being deferred where the old resource was not.

    Any change to a resource that a data source names or depends on defers it. The old resource did not mind.
    """
    target = context.target
    stated = graph.dependency_list(target.get("depends_on"))
    named = [ref for ref in graph.deferring(target.inputs) if not graph.is_listed(ref) and ref.root != TEMPLATE_DIR]
    _name_through_locals(context, fix, named)
    blocks = graph.consuming_blocks(context.module, target.references) if stated else []
    if stated and ordering.make_wait(context, fix, blocks, [ordering.dependency(context, ref) for ref in stated]):
        lists = (block.attributes.get("depends_on") for block in (target.block, *target.overrides))
        fix.edits += items.remove(list(filter(None, lists)))
        stated = []
    fix.kept_depends_on, fix.deferral = stated, Deferral([], [], [])


def _name_through_locals(context: Context, fix: Fix, references: list[Ref]) -> None:
    block = context.target.block
    lines: dict[str, None] = {}
    for ref in references:
        name = context.group.names.claim((*block.address, *ref.address), ("local",), "resource")
        lines[f"{name} = {'.'.join(ref.address)}\n"] = None
        fix.edits += replacing_start(ref, ref.address_end, f"local.{name}")
    if lines:
        comment = "# A data source that names a resource itself is deferred by every change to it.\n"
        code = ("\n\nlocals {\n", comment, *lines, "}")
        fix.edits.append(Edit(block.source, block.end, block.end, code, is_block=True))


def _keep_meaning(context: Context, fix: Fix, item: Attribute) -> None:
    value = item.value
    if item.name == "content_type" and any(not text.strip(ANY) for text in patterns(value, context.module)):
        # The old provider read an empty type as the default. The new one rejects it.
        if constant(value) == "":
            fix.edits.append(Edit.replacing(value, _DEFAULT_TYPE))
        else:
            defaulted = call("coalesce", Copier().argument(value), [_DEFAULT_TYPE])
            fix.edits.append(Edit.replacing(item, item.text[: value.start - item.start], *defaulted))
    elif isinstance(value, Template) and (old := as_written(context, fix, value)) is not value:
        fix.edits.append(Edit.replacing(value, *in_current_dialect(old, Copier())))


RULE = Rule(
    "cloudinit",
    TEMPLATE_CLOUDINIT,
    ("gzip", "base64_encode", "part", "dynamic"),
    ("data", "cloudinit_config"),
    rewrite,
    provider="cloudinit",
    order=5,
)
