"""A local has no depends_on, and is never deferred. These edits keep what the block's dependencies did.

They did two things. Each gave the order of work, which moves to the consumers or stays in the local. Some also
deferred the block, and so the data sources that read its text: only those data sources gain a depends_on.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Container

from codemod.analysis import graph
from codemod.analysis.graph import consumers, dependency_list, upstream
from codemod.analysis.module import Module, is_override
from codemod.analysis.unknowns import Reach, deferred_by_naming
from codemod.analysis.workspace import Workspace
from codemod.engine import items
from codemod.engine.changes import Changes
from codemod.engine.draft import Draft, Wait
from codemod.engine.edits import Code, Edit, Link, Patch
from codemod.engine.target import Refusal
from codemod.hcl.nodes import Address, Block, Ref, Tuple
from codemod.transforms.checks import early_reads, replacements
from codemod.transforms.template import still_unknown
from codemod.transforms.template.copier import joined

_ONLY_ORDERED = ("resource", "output", "ephemeral")  # depends_on does nothing else to these

Anchor = Callable[[Code], tuple[Code, str]]


def keep_order(draft: Draft, dropped: list[Ref], unused: list[Ref]) -> Anchor:
    """For a block that becomes a local, which keeps all its references but depends_on and the `dropped` ones.

    The `unused` ones stay, but cannot keep the result unknown.
    """
    module, target = draft.module, draft.target
    stated = dependency_list(target.get("depends_on"))
    gone = {*stated, *dropped}
    kept = {ref.address for ref in target.inputs if ref not in gone and ref.root != "module"}
    lost = stated + [ref for ref in dropped if graph.may_wait_for_a_resource(module, ref)]
    dependencies = [dependency(draft, ref) for ref in lost if ref.address not in kept]
    unseen = dropped + unused
    early_reads.check_calls_that_wait(draft)
    if target.block.type == "resource":
        early_reads.check_readers_of_resource(draft, unseen)
        return _hand_on(draft, dependencies, target.references, ())

    reach, deferring = Reach(module, target.address), graph.deferring([*stated, *target.inputs])
    if not (deferring or unseen) or not reach.may_matter:
        return _hand_on(draft, dependencies, target.references, ())
    awaited = list(dict.fromkeys(dependency(draft, ref) for ref in deferring))
    values = still_unknown.awaited_values(draft, reach, deferring, unseen)
    early_reads.check_readers_that_cannot_wait(draft, deferring, unseen)
    early_reads.check_readers_of_unseen_values(
        draft, [r for r in unseen if r not in deferring and r.names not in values]
    )
    _defer_readers(draft, reach, awaited)
    dependencies = [address for address in dependencies if address not in values]
    deferred = reach.deferred if dependencies and set(dependencies) <= set(awaited) else []
    anchor = _hand_on(draft, dependencies, target.references, deferred)

    def unknown_and_anchored(value: Code) -> tuple[Code, str]:
        code, comment = anchor(still_unknown.until_known(draft, values, value))
        return code, f"{still_unknown.COMMENT} {comment}".strip()

    return unknown_and_anchored if values else anchor


def _defer_readers(draft: Draft, reach: Reach, awaited: list[Address]) -> None:
    for module, block in reach.first_readers if awaited else []:
        named = {ref.address for ref in graph.deferring(block.references)}
        if module is draft.module and (missing := [address for address in awaited if address not in named]):
            draft.waits.append(Wait(block.address, tuple(missing)))
            if not reach.always_reaches(block):
                replacements.check_reader_deferred_more_often(draft, block, missing[0])


def dependency(draft: Draft, ref: Ref) -> Address:
    """What to wait for in place of a reference."""
    module = draft.module
    if ref.root != "module" or not module.attributes_read(ref):
        return ref.address
    if not module.is_multiple(ref.address):
        return ref.names[:3]
    check_cycle_through_call(draft, ref)
    return ref.address


def check_cycle_through_call(draft: Draft, ref: Ref) -> None:
    """A whole module call may in turn wait for the block."""
    module = draft.module
    arguments = [inner for block in module.definitions(ref.address) for inner in block.references]
    if any(block is draft.target.block for _, block in upstream(module, arguments)):
        raise Refusal(
            "T102", f"{ref.text} at {draft.place(ref)} only sets the order, and depends_on would make a cycle"
        )


def hand_on(draft: Draft, dependencies: list[Address], references: list[Ref]) -> Anchor:
    """For references to a resource that become references to a local, which must come after the `dependencies`."""
    deferred = deferred_by_naming(draft.module, references)
    draft.waits += [Wait(block.address, tuple(dependencies)) for block in deferred]
    return _hand_on(draft, dependencies, references, deferred)


def can_hand_on(draft: Draft, blocks: list[Block], deferred: Container[Block] = ()) -> bool:
    """Whether a depends_on on each of these blocks adds nothing to what it did before.

    It would defer a data source, unless that is one of the `deferred`, and every data source in a module call.
    A provider block takes none. A file that other modules link to cannot name what only this one has.
    """
    sharers = draft.module.workspace.sharers
    own = set(sharers(draft.target.block.source))
    return not draft.unit.cautious and all(
        (block.type in _ONLY_ORDERED or block in deferred) and own.issuperset(sharers(block.source)) for block in blocks
    )


def make_wait(draft: Draft, blocks: list[Block], dependencies: Collection[Address]) -> None:
    is_root = draft.module.keeps_state and not draft.module.callers
    waiting = (block for block in blocks if not (is_root and block.type == "output"))
    draft.waits += [Wait(block.address, tuple(dependencies)) for block in waiting]


def _hand_on(draft: Draft, dependencies: list[Address], references: list[Ref], deferred: Container[Block]) -> Anchor:
    """Makes the consumers wait, or else the local itself. Returns what gives the local its final code and comment."""
    wanted = tuple(dict.fromkeys(dependencies))
    blocks = consumers(draft.module, references) if wanted else []
    if not wanted or can_hand_on(draft, blocks, deferred):
        make_wait(draft, blocks, wanted)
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
            for block in _renamed_blocks(module, consumer, renamed):
                wanted.setdefault(block, {}).update({renamed.address(module.path, d): None for d in dependencies})
    needless = _needless_entries(workspace, drafts, renamed)
    for block in needless.keys() - wanted.keys():
        wanted[block] = {}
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
        _edit_list(block, missing, needless.get(block, []), changes)


def _needless_entries(workspace: Workspace, drafts: list[Draft], renamed: Patch) -> dict[Block, list[Ref]]:
    """A new local in a data source's depends_on would defer it. It goes wherever the order holds without it."""
    found: dict[Block, list[Ref]] = {}
    needed: set[Ref] = set()
    for draft in (draft for draft in drafts if draft.target.kind == "template_file"):
        module, target = workspace.modules[draft.module.path], draft.target
        for old in graph.listing_data_sources(target.references):
            for block in _renamed_blocks(module, old.address, renamed):
                entries = [r for r in dependency_list(block.get("depends_on")) if r.address == draft.unit.replacement]
                found.setdefault(block, []).extend(entries)
                if old in graph.needed_entries(draft.module, target.references, target.inputs):
                    needed.update(entries)
    return {block: [ref for ref in dict.fromkeys(entries) if ref not in needed] for block, entries in found.items()}


def _renamed_blocks(module: Module, address: Address, renamed: Patch) -> list[Block]:
    blocks = module.definitions(tuple(renamed.address(module.path, address).split(".")))
    return [block for block in blocks if not is_override(block)]


def _edit_list(block: Block, added: list[str], removed: list[Ref], changes: Changes) -> None:
    existing = block.get("depends_on")
    if not isinstance(existing, Tuple):
        if added:
            changes.append(block, f"\ndepends_on = [{', '.join(added)}]")
    elif added and removed:
        changes.edits += [Edit.replacing(removed[0], ", ".join(added)), *items.remove(removed[1:])]
    elif added:
        changes.edits.append(items.extend_list(existing, added))
    elif removed and len(removed) == len(existing.children):
        changes.remove(block.attributes["depends_on"])
    else:
        changes.edits += items.remove(removed)
