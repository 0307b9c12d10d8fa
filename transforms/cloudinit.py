"""template_cloudinit_config becomes the cloudinit provider's data source, which has the same arguments."""

from __future__ import annotations

from codemod.analysis import graph, providers, versions
from codemod.analysis.flow import Flow
from codemod.analysis.values import ANY, is_call, patterns
from codemod.engine import items
from codemod.engine.context import Context
from codemod.engine.edits import Edit
from codemod.engine.fix import Fix, Refusal
from codemod.engine.kinds import Rule
from codemod.hcl.nodes import Attribute, Block, Ref, owner
from codemod.hcl.template import Template, constant, unwrap
from codemod.transforms.checks import early_reads, replacements
from codemod.transforms.template import ordering
from codemod.transforms.template.copier import Copier, call
from codemod.transforms.template.old.terraform_0_11 import as_written
from codemod.transforms.template.references import Readers
from codemod.transforms.template.strings import in_current_dialect

_SAME_ATTRIBUTES = ("id", "rendered", "gzip", "base64_encode")
_DEFAULT_TYPE = '"text/plain"'


def rewrite(context: Context) -> Fix:
    fix = Fix()
    fix.require(versions.FUNCTIONS, "hashicorp/cloudinit")
    target, name = context.target, context.unit.replacement[-1]
    gzip, base64 = (
        unwrap(v).text.strip('"') if (v := target.get(key)) else "true" for key in ("gzip", "base64_encode")
    )
    if (gzip, base64) == ("true", "false"):
        raise Refusal("T101", "gzip without base64_encode gives raw bytes, which Terraform 0.12 cannot hold")
    check_empty_parts(context, fix)

    for block in (target.block, *target.overrides):
        header = f'data "cloudinit_config" "{name}"'
        fix.edits.append(Edit(block.source, block.start, block.header_end, (header,)))
        dropped = [block.attributes.get("provider"), *block.blocks("lifecycle")]
        fix.edits += items.remove(list(filter(None, dropped)))
        for part in _parts(block):
            for item in part.attributes.values():
                _keep_meaning(context, fix, item)

    readers = Readers(context, fix, _SAME_ATTRIBUTES)
    check_whole_object(context, fix, readers)
    readers.needs_objects = True
    readers.redirect(".".join(context.unit.replacement), lambda attribute: ("", ""))
    if target.block.type == "resource":
        _keep_undeferred(context, fix)
    replacements.check_local_or_data_source(context, fix)
    if gzip != "false":
        fix.note("T907", "its result is gzipped")
    return fix


def _parts(block: Block) -> list[Block]:
    return block.blocks("part") + [content for inner in block.blocks("dynamic") for content in inner.blocks("content")]


def check_empty_parts(context: Context, fix: Fix) -> None:
    limits = (limit for _, limit in providers.constraints_nearby(context.module, "cloudinit"))
    if all(limit.allows_between((0, 0, 0), (2, 3, 0)) or limit.allows_between((2, 3, 2)) for limit in limits):
        return
    cause = "the pinned cloudinit 2.3.0 or 2.3.1 rejects that"
    parts = (part for block in (context.target.block, *context.target.overrides) for part in _parts(block))
    for content in filter(None, (part.get("content") for part in parts)):
        if "" in patterns(content, context.module):
            raise Refusal("T202", f"the part at {context.place(content)} can be empty: {cause}")
    fix.assume("T202", f"no part is ever empty: {cause}")


def check_whole_object(context: Context, fix: Fix, readers: Readers) -> None:
    """The new data source has one more attribute."""
    whole = [reading.ref for reading in readers.readings if not reading.attribute and not reading.is_dependency]
    if not whole or (context.target.is_multiple and not Flow(secret=False).may_read(context.module, whole, "part")):
        return
    for ref in whole:
        is_all_instances = context.target.is_multiple and ref.is_whole_or_splat
        functions = ("jsonencode", "yamlencode") if is_all_instances else ("jsonencode", "yamlencode", "keys")
        is_trigger = ref.parent is owner(ref) and owner(ref).name == "triggers_replace"
        if is_trigger or (ref.parent and is_call(ref.parent, *functions)):
            raise Refusal("T102", f"{context.place(ref)} reads the whole object, which gains a boundary attribute")
    place = context.place(whole[0])
    fix.assume("T102", f"what reads the whole object at {place} does not mind its new boundary attribute")


def _keep_undeferred(context: Context, fix: Fix) -> None:
    """Any change to a resource that a data source names or depends on defers it. The old resource did not mind."""
    target = context.target
    stated = graph.dependency_list(target.get("depends_on"))
    named = [ref for ref in graph.deferring(target.inputs) if not graph.is_listed(ref) and ref.root != "template_dir"]
    _name_through_locals(context, fix, named)
    blocks = graph.consumers(context.module, target.references) if stated else []
    if stated and ordering.can_hand_on(context, blocks):
        ordering.make_wait(context, fix, blocks, [ordering.dependency(context, ref) for ref in stated])
        lists = (block.attributes.get("depends_on") for block in (target.block, *target.overrides))
        fix.edits += items.remove(list(filter(None, lists)))
        stated = []
    entries = [(context.module, ref) for ref in stated]
    for call_above in context.module.calls_above:
        entries += [(call_above.caller, ref) for ref in graph.dependency_list(call_above.block.get("depends_on"))]
    if awaited := next((ref for module, ref in entries if graph.may_wait_for_a_resource(module, ref)), None):
        replacements.check_resource_becomes_data_source(context, fix, awaited)
    early_reads.check_readers_of_resource(context, fix, [])
    early_reads.check_data_sources_that_list_it(context, fix)


def _name_through_locals(context: Context, fix: Fix, references: list[Ref]) -> None:
    block = context.target.block
    lines: dict[str, None] = {}
    for ref in references:
        name = context.unit.names.claim((*block.address, *ref.address), ("local",), "resource")
        lines[f"{name} = {'.'.join(ref.address)}\n"] = None
        fix.edits.append(Edit(ref.source, ref.start, ref.address_end, (f"local.{name}",)))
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
    "template_cloudinit_config",
    ("gzip", "base64_encode", "part", "dynamic"),
    ("data", "cloudinit_config"),
    rewrite,
    provider="cloudinit",
    order=5,
)
