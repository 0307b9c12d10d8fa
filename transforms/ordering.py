"""A local has no depends_on, so each edge that ran through a block moves to the blocks that consumed it."""

from __future__ import annotations

from collections.abc import Callable
from itertools import filterfalse

from codemod.edits import Code, Link, Patch
from codemod.hcl.nodes import Address, Block, Ref, Tuple
from codemod.rewrite import items
from codemod.rewrite.changes import Changes
from codemod.rewrite.copier import joined
from codemod.rewrite.draft import Draft, Wait
from codemod.rewrite.target import Refusal
from codemod.terraform.graph import consumers, dependency_list, upstream, waits_for_a_resource
from codemod.terraform.module import is_override
from codemod.terraform.values import is_call
from codemod.terraform.workspace import Workspace
from codemod.transforms import early_reads

_TAKE_DEPENDS_ON = ("resource", "data", "output", "ephemeral")
_NOT_RESOURCES = ("var", "local", "data", "ephemeral", "path", "count", "each", "self", "terraform")

Anchor = Callable[[Code], tuple[Code, str]]


def keep_order(draft: Draft, dropped: list[Ref], unused: list[Ref]) -> Anchor:
    """For a block that becomes a local, which keeps all its references but depends_on and the `dropped` ones."""
    module, target = draft.module, draft.target
    stated = dependency_list(target.get("depends_on"))
    lost = stated + [ref for ref in dropped if waits_for_a_resource(module, ref)]
    gone = {*stated, *dropped}
    kept = dict.fromkeys(ref.address for ref in target.inputs if ref not in gone and ref.root != "module")
    resources = [ref for ref in target.inputs if ref.root not in _NOT_RESOURCES]
    if target.block.type == "resource":  # it was made after all that is behind its inputs
        early_reads.check(draft, [*lost, *target.inputs], lost + unused, in_own_module=True)
    elif lost or resources:
        blocks = consumers(module, filterfalse(_reads_only_keys, target.references))
        _keep_data_sources_waiting(draft, blocks, resources)
        if any(block.type in ("module", "output") for block in blocks) or early_reads.may_be_a_path(module):
            early_reads.check(draft, [*lost, *resources], lost + unused, in_own_module=False)
    early_reads.check_calls_that_wait(draft)
    return hand_on(draft, [dependency(draft, ref) for ref in lost if ref.address not in kept], target.references)


def dependency(draft: Draft, ref: Ref) -> Address:
    """What to wait for in place of a reference. A whole module call may in turn wait for the block."""
    module = draft.module
    if ref.root != "module" or not module.attributes_read(ref):
        return ref.address
    if not module.is_multiple(ref.address):
        return ref.names[:3]
    arguments = [inner for block in module.definitions(ref.address) for inner in block.references]
    if any(block is draft.target.block for _, block in upstream(module, arguments)):
        raise Refusal(
            "T102", f"{ref.text} at {draft.place(ref)} only sets the order, and depends_on would make a cycle"
        )
    return ref.address


def _reads_only_keys(ref: Ref) -> bool:
    """The keys of the instances were known even while their text was not."""
    return ref.is_whole_or_splat and ref.parent is not None and is_call(ref.parent, "length", "keys")


def _keep_data_sources_waiting(draft: Draft, blocks: list[Block], resources: list[Ref]) -> None:
    """A data source that names a resource is put off while that has changes, and so is whatever reads it."""
    awaited = dict.fromkeys(ref.address for ref in resources)
    for block in filter(early_reads.reads_the_world, blocks):
        named = {ref.address for ref in block.references}
        draft.waits.append(Wait(block.address, tuple(address for address in awaited if address not in named)))


def hand_on(draft: Draft, dependencies: list[Address], references: list[Ref]) -> Anchor:
    """Makes the consumers wait, and returns what turns a local's value into its final code and comment.

    depends_on on a module call would put off every data source in it, and a provider block takes none.
    A file that other modules link to cannot name what only this one has. For those consumers the local itself
    refers to what must come first.
    """
    wanted = tuple(dict.fromkeys(dependencies))
    blocks = consumers(draft.module, references) if wanted else []
    sharers = draft.module.workspace.sharers
    own = set(sharers(draft.target.block.source))
    in_local = any(block.type not in _TAKE_DEPENDS_ON or not own.issuperset(sharers(block.source)) for block in blocks)
    in_local |= draft.unit.cautious and bool(wanted)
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
        sharers = workspace.sharers(block.source)
        for address_text in missing if len(sharers) > 1 else []:
            names = tuple(address_text.split("."))
            if not all(other.may_define(names[:2] if names[0] == "module" else names) for other in sharers):
                name = ".".join(block.address)
                raise Refusal("T104", f"{name} must wait for {address_text}, which a module that shares its file lacks")
        if missing and isinstance(existing, Tuple):
            changes.edits.append(items.extend_list(existing, missing))
        elif missing:
            changes.append(block, f"\ndepends_on = [{', '.join(missing)}]")
