"""template_cloudinit_config becomes the cloudinit provider's data source, which has the same arguments."""

from __future__ import annotations

from codemod.analysis import graph, providers, versions
from codemod.analysis.flow import Flow
from codemod.analysis.values import ANY, is_call, patterns
from codemod.engine import items
from codemod.engine.draft import Draft
from codemod.engine.edits import Edit
from codemod.engine.target import Refusal
from codemod.hcl.nodes import Attribute, Block, Ref, owner
from codemod.hcl.template import Template, constant, unwrap
from codemod.transforms.checks import early_reads, replacements
from codemod.transforms.passes import ordering
from codemod.transforms.template.copier import Copier, call
from codemod.transforms.template.dialect import as_written
from codemod.transforms.template.references import Readers
from codemod.transforms.template.strings import respell

_SAME_ATTRIBUTES = ("id", "rendered", "gzip", "base64_encode")
_DEFAULT_TYPE = '"text/plain"'


def rewrite(draft: Draft) -> None:
    draft.rule = "cloudinit"
    draft.accept_only("gzip", "base64_encode", "part", "dynamic")
    draft.require(versions.FUNCTIONS, "hashicorp/cloudinit")
    draft.use_provider("cloudinit")
    target, name = draft.target, draft.unit.replacement[-1]
    gzip, base64 = (
        unwrap(v).text.strip('"') if (v := target.get(key)) else "true" for key in ("gzip", "base64_encode")
    )
    if (gzip, base64) == ("true", "false"):
        raise Refusal("T101", "gzip without base64_encode gives raw bytes, which Terraform 0.12 cannot hold")
    check_empty_parts(draft)

    for block in (target.block, *target.overrides):
        header = f'data "cloudinit_config" "{name}"'
        draft.edits.append(Edit(block.source, block.start, block.header_end, (header,)))
        dropped = [block.attributes.get("provider"), *block.blocks("lifecycle")]
        draft.edits += items.remove(list(filter(None, dropped)))
        for part in _parts(block):
            for item in part.attributes.values():
                _keep_meaning(draft, item)

    readers = Readers(draft, _SAME_ATTRIBUTES)
    check_whole_object(draft, readers)
    readers.needs_objects = True
    readers.redirect(".".join(draft.unit.replacement), lambda attribute: ("", ""))
    if target.block.type == "resource":
        _keep_undeferred(draft)
    replacements.check_local_or_data_source(draft)
    if gzip != "false":
        draft.note("T907", "its result is gzipped")


def _parts(block: Block) -> list[Block]:
    return block.blocks("part") + [content for inner in block.blocks("dynamic") for content in inner.blocks("content")]


def check_empty_parts(draft: Draft) -> None:
    limits = (limit for _, limit in providers.constraints_nearby(draft.module, "cloudinit"))
    if all(limit.allows_between((0, 0, 0), (2, 3, 0)) or limit.allows_between((2, 3, 2)) for limit in limits):
        return
    cause = "the pinned cloudinit 2.3.0 or 2.3.1 rejects that"
    parts = (part for block in (draft.target.block, *draft.target.overrides) for part in _parts(block))
    for content in filter(None, (part.get("content") for part in parts)):
        if "" in patterns(content, draft.module):
            raise Refusal("T202", f"the part at {draft.place(content)} can be empty: {cause}")
    draft.assume("T202", f"no part is ever empty: {cause}")


def check_whole_object(draft: Draft, readers: Readers) -> None:
    """The new data source has one more attribute."""
    whole = [reading.ref for reading in readers.readings if not reading.attribute and not reading.is_dependency]
    if not whole or (draft.target.is_multiple and not Flow(secret=False).may_read(draft.module, whole, "part")):
        return
    for ref in whole:
        is_all_instances = draft.target.is_multiple and ref.is_whole_or_splat
        functions = ("jsonencode", "yamlencode") if is_all_instances else ("jsonencode", "yamlencode", "keys")
        is_trigger = ref.parent is owner(ref) and owner(ref).name == "triggers_replace"
        if is_trigger or (ref.parent and is_call(ref.parent, *functions)):
            raise Refusal("T102", f"{draft.place(ref)} reads the whole object, which gains a boundary attribute")
    place = draft.place(whole[0])
    draft.assume("T102", f"what reads the whole object at {place} does not mind its new boundary attribute")


def _keep_undeferred(draft: Draft) -> None:
    """Any change to a resource that a data source names or depends on defers it. The old resource did not mind."""
    target = draft.target
    stated = graph.dependency_list(target.get("depends_on"))
    named = [ref for ref in graph.deferring(target.inputs) if not graph.is_listed(ref) and ref.root != "template_dir"]
    _name_through_locals(draft, named)
    blocks = graph.consumers(draft.module, target.references) if stated else []
    if stated and ordering.can_hand_on(draft, blocks):
        ordering.make_wait(draft, blocks, [ordering.dependency(draft, ref) for ref in stated])
        lists = (block.attributes.get("depends_on") for block in (target.block, *target.overrides))
        draft.edits += items.remove(list(filter(None, lists)))
        stated = []
    entries = [(draft.module, ref) for ref in stated]
    for call_above in draft.module.calls_above:
        entries += [(call_above.caller, ref) for ref in graph.dependency_list(call_above.block.get("depends_on"))]
    if awaited := next((ref for module, ref in entries if graph.may_wait_for_a_resource(module, ref)), None):
        replacements.check_resource_becomes_data_source(draft, awaited)
    early_reads.check_readers_of_resource(draft, [])
    early_reads.check_data_sources_that_list_it(draft)


def _name_through_locals(draft: Draft, references: list[Ref]) -> None:
    block = draft.target.block
    lines: dict[str, None] = {}
    for ref in references:
        name = draft.unit.names.claim((*block.address, *ref.address), ("local",), "resource")
        lines[f"{name} = {'.'.join(ref.address)}\n"] = None
        draft.edits.append(Edit(ref.source, ref.start, ref.address_end, (f"local.{name}",)))
    if lines:
        comment = "# A data source that names a resource itself is deferred by every change to it.\n"
        code = ("\n\nlocals {\n", comment, *lines, "}")
        draft.edits.append(Edit(block.source, block.end, block.end, code, is_block=True))


def _keep_meaning(draft: Draft, item: Attribute) -> None:
    value = item.value
    if item.name == "content_type" and any(not text.strip(ANY) for text in patterns(value, draft.module)):
        # The old provider read an empty type as the default. The new one rejects it.
        if constant(value) == "":
            draft.edits.append(Edit.replacing(value, _DEFAULT_TYPE))
        else:
            defaulted = call("coalesce", Copier().argument(value), [_DEFAULT_TYPE])
            draft.edits.append(Edit.replacing(item, item.text[: value.start - item.start], *defaulted))
    elif isinstance(value, Template) and (old := as_written(draft, value)) is not value:
        draft.edits.append(Edit.replacing(value, *respell(old, Copier())))
