"""Applies the accepted fixes, runs the passes, and reads the result back before anyone can save it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import NamedTuple

from codemod.analysis.module import Module
from codemod.analysis.workspace import Workspace
from codemod.engine import items
from codemod.engine.changes import Changes
from codemod.engine.edits import Patch
from codemod.engine.fix import Refusal
from codemod.engine.kinds import Batch, Pass, Rewrite
from codemod.engine.neighbours import join_new_locals
from codemod.engine.second_parse import patched
from codemod.hcl.file import HclFile, encode
from codemod.hcl.nodes import Source
from codemod.project.files import CONFIG_SUFFIXES
from codemod.project.options import Options
from codemod.project.scope import Scope
from codemod.results import FileChange


class Assembly(NamedTuple):
    files: list[FileChange]
    passes: Changes


def assemble(
    workspace: Workspace, rewrites: Sequence[Rewrite], passes: Sequence[Pass], scope: Scope, options: Options
) -> Assembly:
    renames = {(c.module.path, c.target.address): ".".join(c.group.replacement) for _, c, _ in rewrites}
    removals = items.remove([block for _, _, fix in rewrites for block in fix.removed], keep_comments=False)
    first = Patch([*(edit for _, _, fix in rewrites for edit in fix.edits), *removals], renames)
    changed = {source.path: patched(source, first) for source in first.by_source}
    after = workspace.after([file for file in changed.values() if isinstance(file, HclFile)])

    batch, changes = Batch(workspace, after, rewrites, first, scope, options), Changes()
    for step in passes:
        step.run(batch, changes)
    second = Patch(changes.all_edits(), {}, changes.obsolete_comments)
    changed |= {source.path: patched(source, second) for source in second.by_source}
    third = Patch((edit for file in changed.values() for edit in join_new_locals(workspace, file)), {})
    changed |= {source.path: patched(source, third) for source in third.by_source}
    return Assembly([_file_change(workspace, scope, changed[path]) for path in sorted(changed)], changes)


def out_of_scope(module: Module, path: str) -> Refusal:
    return Refusal(
        "T103.file-out-of-scope",
        f"it needs a change in {module.show(path)}, which is ignored or outside the given paths",
    )


def _file_change(workspace: Workspace, scope: Scope, new: Source) -> FileChange:
    path = new.path
    if not scope.may_write(path):
        raise out_of_scope(next(iter(workspace.modules.values())), path)
    if not isinstance(new, HclFile):
        return FileChange(path, encode(workspace.template(path).text), encode(new.text))
    old, holders = workspace.file(path), workspace.modules_holding(new)
    others = [name for module in holders for name, real in module.folder.files.items() if real != path]
    goes = (
        not new.text.strip("\ufeff \t\r\n") and len(holders) == 1 and any(n.endswith(CONFIG_SUFFIXES) for n in others)
    )
    # A generate block may read a unit's file, or the file may hide the module's of that name.
    goes = goes and path not in holders[0].folder.laid_over
    is_linked = any(
        real == path and os.path.join(m.path, name) != path for m in holders for name, real in m.folder.files.items()
    )
    return FileChange(path, encode(old.stored), None if goes and not is_linked else encode(old.to_stored(new)))
