"""A local that only held a template goes, once its expression stands in the new code."""

from __future__ import annotations

from contextlib import suppress

from codemod.analysis.graph import all_references
from codemod.analysis.module import is_override
from codemod.analysis.workspace import Workspace
from codemod.engine.changes import Changes
from codemod.engine.draft import Draft
from codemod.hcl.nodes import Attribute, owner
from codemod.hcl.scan import HclError


def remove_unused(workspace: Workspace, drafts: list[Draft], changes: Changes) -> None:
    modules = ((workspace.modules[draft.module.path], name) for draft in drafts for name in draft.copied_locals)
    copied = dict.fromkeys(item for module, name in modules for item in module.local(name))
    gone: set[Attribute] = set()
    while unused := [item for item in copied if item not in gone and _is_unused(workspace, item, gone)]:
        gone.update(unused)
        for item in unused:
            changes.remove(item)


def _is_unused(workspace: Workspace, item: Attribute, gone: set[Attribute]) -> bool:
    sharers = workspace.sharers(item.source)
    if is_override(item) or not workspace.repository.may_write(item.source.path):
        return False
    with suppress(HclError):  # unreadable code may use it
        readers = (owner(ref) for module in sharers for ref in all_references(module, ("local", item.name)))
        return all(not m.folder.errors and m.local(item.name) == [item] for m in sharers) and gone.issuperset(readers)
    return False
