"""The provider dropped the sensitive mark and a function keeps it. A root output that gets one must say so."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain, islice

from codemod.edits import Edit
from codemod.hcl.nodes import Block
from codemod.hcl.scan import HclError
from codemod.results import Finding
from codemod.rewrite.changes import Changes
from codemod.rewrite.draft import Draft
from codemod.rewrite.target import Refusal
from codemod.terraform.flow import Flow, Sink
from codemod.terraform.secrets import TEMPLATE_INPUTS, may_be_secret
from codemod.terraform.values import is_true
from codemod.terraform.workspace import Workspace
from codemod.transforms.replacements import check_new_mark, may_be_watched


def follow(draft: Draft, attributes: Sequence[str]) -> None:
    target, module = draft.target, draft.module
    sinks = (sink for name in attributes for sink in Flow(secret=True).from_attribute(module, target.address, name))
    minding = (sink for sink in sinks if _rejects_a_secret(sink) or _is_plain_root_output(sink) or may_be_watched(sink))
    try:  # few results reach such a place, and that is found sooner than where the inputs come from
        first = list(islice(minding, 1))
    except HclError:
        if _has_secret_input(draft):
            raise
        return
    for sink in chain(first, minding) if first and _has_secret_input(draft) else []:
        if _rejects_a_secret(sink):
            place = f"{sink.attribute.name} at {draft.place(sink.attribute)}"
            raise Refusal("T501", f"its result would now be sensitive, and {place} rejects that")
        if sink.block.type == "output":
            draft.secret_outputs.append((sink.module, sink.block.address))
        else:
            check_new_mark(draft, sink)


def _has_secret_input(draft: Draft) -> bool:
    return any(may_be_secret(draft.target.get(name), draft.module) for name in TEMPLATE_INPUTS)


def _rejects_a_secret(sink: Sink) -> bool:
    if sink.block.type == "import":
        return True
    holder = sink.attribute.parent
    is_meta = holder is sink.block or (isinstance(holder, Block) and holder.type == "dynamic")
    return sink.attribute.name == "for_each" and is_meta and sink.whole


def _is_plain_root_output(sink: Sink) -> bool:
    if sink.attribute.name != "value" or sink.block.type != "output":
        return False
    if not (sink.module.may_be_root or (sink.whole and sink.module.looks_like_root)):  # callers get the mark anyway
        return False
    return not is_true(sink.module.argument(sink.block.address, "sensitive"))


def mark_outputs(workspace: Workspace, drafts: list[Draft], changes: Changes) -> None:
    for old, address in dict.fromkeys(output for draft in drafts for output in draft.secret_outputs):
        module = workspace.modules[old.path]
        if stated := module.argument(address, "sensitive"):
            changes.edits.append(Edit.replacing(stated, "true"))
        else:
            changes.append(module.definitions(address)[0], "sensitive = true")
        block = old.definitions(address)[0]
        message = "now marked sensitive, since it holds a secret that the provider used to unmark"
        changes.findings.append(
            Finding("T905", "note", block.source.path, block.source.line(block.start), message, ".".join(address))
        )
