"""A local has no depends_on, so each edge that ran through a block moves to the blocks that consumed it."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from codemod.edits import Code, Link, Patch
from codemod.hcl.nodes import Address, Block, Ref, Tuple
from codemod.rewrite import items
from codemod.rewrite.changes import Changes
from codemod.rewrite.copier import joined
from codemod.rewrite.draft import Draft, Wait
from codemod.terraform.graph import consumers, dependency_list, upstream
from codemod.terraform.module import Module, is_override
from codemod.terraform.workspace import Workspace

_TAKE_DEPENDS_ON = ("resource", "data", "output", "ephemeral")

Anchor = Callable[[Code], tuple[Code, str]]


def carrying_order(module: Module, references: Iterable[Ref]) -> list[Address]:
    """Those of the references that make Terraform wait for a resource."""
    return [
        ref.address
        for ref in references
        if ref.root == "module" or any(block.type == "resource" for _, block in upstream(module, [ref]))
    ]


def hand_on(draft: Draft, dependencies: list[Address], references: list[Ref]) -> Anchor:
    """Makes the consumers wait, and returns what turns a local's value into its final code and comment.

    depends_on on a module call would put off every data source in it, and a provider block takes none.
    For those consumers the local itself refers to what must come first.
    """
    wanted = tuple(dict.fromkeys(dependencies))
    blocks = consumers(draft.module, references) if wanted else []
    in_local = any(block.type not in _TAKE_DEPENDS_ON for block in blocks)
    for block in blocks:
        is_pointless = block.type == "output" and draft.module.is_surely_root
        if block.type == "data" or not (in_local or is_pointless):
            draft.waits.append(Wait(block.address, wanted))
    if not in_local:
        return lambda value: (value, "")
    links = joined(", ", ([Link(address)] for address in wanted))
    return lambda value: (
        ["[", *value, ", ", *links, "][0]"],
        "Only the first element is used: the rest must be there before it.",
    )


def add_dependencies(workspace: Workspace, drafts: list[Draft], renamed: Patch, changes: Changes) -> None:
    wanted: dict[Block, dict[str, None]] = {}
    for draft in drafts:
        module = workspace.modules[draft.module.path]
        for consumer, dependencies in draft.waits:
            address = tuple(renamed.address(module.path, consumer).split("."))
            for block in module.definitions(address):
                if not is_override(block):
                    wanted.setdefault(block, {}).update({renamed.address(module.path, d): None for d in dependencies})
    for block, addresses in wanted.items():
        existing = block.get("depends_on")
        present = {".".join(ref.address) for ref in dependency_list(existing)}
        missing = [address for address in addresses if address not in present]
        if missing and isinstance(existing, Tuple):
            changes.edits.append(items.extend_list(existing, missing))
        elif missing:
            changes.append(block, f"\ndepends_on = [{', '.join(missing)}]")
