"""Gives the consumers of migrated blocks the depends_on entries that keep their order."""

from __future__ import annotations

from codemod.analysis.dependencies import graph
from codemod.analysis.dependencies.graph import dependency_list
from codemod.analysis.module import Module, is_override
from codemod.archived import TEMPLATE_FILE
from codemod.engine import items
from codemod.engine.changes import Changes
from codemod.engine.edits import Edit, Patch
from codemod.engine.fix import Refusal
from codemod.engine.kinds import Batch, Pass
from codemod.hcl.nodes import Address, Block, Ref, Tuple


def add_dependencies(batch: Batch, changes: Changes) -> None:
    workspace, renamed = batch.after, batch.patch
    wanted: dict[Block, dict[str, None]] = {}
    for _, context, fix in batch.rewrites:
        module = workspace.modules[context.module.path]
        for consumer, dependencies in fix.waits:
            for block in _renamed_blocks(module, consumer.address, renamed):
                wanted.setdefault(block, {}).update({renamed.address(module.path, d): None for d in dependencies})
    needless = _needless_entries(batch)
    for block in needless.keys() - wanted.keys():
        wanted[block] = {}
    for block, addresses in wanted.items():
        existing = block.get("depends_on")
        present = {".".join(ref.address) for ref in dependency_list(existing)}
        missing = [address for address in addresses if address not in present]
        holders = workspace.modules_holding(block.source)
        for address_text in missing if len(holders) > 1 else []:
            names = tuple(address_text.split("."))
            if not all(other.may_define(names[:2] if names[0] == "module" else names) for other in holders):
                name = ".".join(block.address)
                raise Refusal(
                    "T104.shared-file",
                    f"{name} must wait for {address_text}, which a module that shares its file lacks",
                )
        _edit_list(block, missing, needless.get(block, []), changes)


def _needless_entries(batch: Batch) -> dict[Block, list[Ref]]:
    """The depends_on entries that the order does not need. A new local there would defer its data source."""
    found: dict[Block, list[Ref]] = {}
    needed: set[Ref] = set()
    for context in (context for _, context, _ in batch.rewrites if context.target.kind == TEMPLATE_FILE):
        module, target = batch.after.modules[context.module.path], context.target
        for old in graph.listing_data_sources(target.references):
            for block in _renamed_blocks(module, old.address, batch.patch):
                entries = [
                    r for r in dependency_list(block.get("depends_on")) if r.address == context.group.replacement
                ]
                found.setdefault(block, []).extend(entries)
                if old in graph.needed_entries(context.module, target.references, target.inputs):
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


PASS = Pass(add_dependencies)
