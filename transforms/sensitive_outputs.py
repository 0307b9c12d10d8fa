"""The provider dropped the sensitive mark and a function keeps it. A root output that gets one must say so."""

from __future__ import annotations

from collections.abc import Sequence

from codemod.edits import Edit
from codemod.hcl.nodes import Block
from codemod.results import Finding
from codemod.rewrite.changes import Changes
from codemod.rewrite.draft import Draft
from codemod.rewrite.target import Refusal
from codemod.terraform.flow import Flow
from codemod.terraform.secrets import TEMPLATE_INPUTS, may_be_secret
from codemod.terraform.values import is_true
from codemod.terraform.workspace import Workspace


def follow(draft: Draft, attributes: Sequence[str]) -> None:
    target, module = draft.target, draft.module
    if not attributes or not any(may_be_secret(target.get(name), module) for name in TEMPLATE_INPUTS):
        return
    for name in attributes:
        for sink in Flow(secret=True).from_attribute(module, target.address, name):
            block, argument = sink.block, sink.attribute
            is_meta = argument.parent is block or (
                isinstance(argument.parent, Block) and argument.parent.type == "dynamic"
            )
            if argument.name == "for_each" and is_meta and sink.whole:
                raise Refusal(
                    "T501", f"its result would now be sensitive, and for_each at {draft.place(argument)} rejects that"
                )
            if block.type == "output" and argument.name == "value" and sink.module.may_be_root:
                if not is_true(sink.module.argument(block.address, "sensitive")):
                    draft.secret_outputs.append((sink.module, block.address))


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
