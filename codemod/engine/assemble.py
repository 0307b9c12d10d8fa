"""Applies accepted drafts, makes the second pass, and reads the result back before anyone can save it."""

from __future__ import annotations

import os
from typing import NamedTuple

from codemod.analysis.workspace import Workspace
from codemod.engine import items
from codemod.engine.changes import Changes
from codemod.engine.draft import Draft
from codemod.engine.edits import Patch
from codemod.engine.target import Refusal
from codemod.hcl.file import HclFile, encode
from codemod.hcl.nodes import Block, Source
from codemod.hcl.parser import check_expression
from codemod.hcl.scan import HclError
from codemod.project.files import CONFIG_SUFFIXES
from codemod.project.options import Options
from codemod.results import FileChange
from codemod.transforms.checks.upgrade import remaining_work
from codemod.transforms.passes import ordering, provider_cleanup, sensitive_outputs, unused_locals, version_floor


class Assembly(NamedTuple):
    files: list[FileChange]
    second_pass: Changes


def assemble(workspace: Workspace, drafts: list[Draft], options: Options) -> Assembly:
    renames = {(draft.module.path, draft.target.address): ".".join(draft.unit.replacement) for draft in drafts}
    removals = items.remove([block for draft in drafts for block in draft.removed], keep_comments=False)
    first = Patch([*(edit for draft in drafts for edit in draft.edits), *removals], renames)
    changed = {source.path: _patched(source, first) for source in first.by_source}
    after = workspace.after([file for file in changed.values() if isinstance(file, HclFile)])

    changes = Changes()
    changes.findings += remaining_work(drafts)
    sensitive_outputs.mark_outputs(after, drafts, changes)
    ordering.add_dependencies(after, drafts, first, changes)
    unused_locals.remove_unused(after, drafts, changes)
    version_floor.raise_floors(after, drafts, options, changes)
    provider_cleanup.declare_successors(after, drafts, changes)
    provider_cleanup.Cleanup(workspace, after, changes, enabled=options.runs("provider-cleanup")).run()
    second = Patch(changes.all_edits(), {})
    changed |= {source.path: _patched(source, second) for source in second.by_source}
    return Assembly([_file_change(workspace, changed[path]) for path in sorted(changed)], changes)


def _patched(source: Source, patch: Patch) -> Source:
    text = patch.text(source)
    if not isinstance(source, HclFile):
        return Source(text, source.path)
    file = HclFile(text, source.path)
    try:
        if len(file.damage) > len(source.damage):
            raise file.damage[-1].error
        _read_new_parts(file.blocks, source.blocks)
    except HclError as error:
        name = os.path.basename(source.path)
        raise Refusal(
            "T003", f"the rewritten {name} would not parse: {error} at line {file.line(error.position)}"
        ) from None
    return file


def _read_new_parts(new: list[Block], old: list[Block]) -> None:
    """Parses each changed block, and each expression in it that was not there before."""
    new_texts, old_texts = {block.text for block in new}, {block.text for block in old}
    known = {item.text for block in old if block.text not in new_texts for item in block.all_attributes()}
    for block in new:
        for attribute in block.all_attributes() if block.text not in old_texts else []:
            if attribute.text not in known:
                check_expression(attribute.source, attribute.value_start, attribute.end)


def _file_change(workspace: Workspace, new: Source) -> FileChange:
    path = new.path
    if not workspace.repository.may_write(path):
        name = next(iter(workspace.modules.values())).show(path)
        raise Refusal("T103", f"it needs a change in {name}, which is ignored or outside the given paths")
    if not isinstance(new, HclFile):
        return FileChange(path, encode(workspace.template(path).text), encode(new.text))
    old, sharers = workspace.file(path), workspace.sharers(new)
    others = [name for module in sharers for name, real in module.folder.files.items() if real != path]
    goes = (
        not new.text.strip("\ufeff \t\r\n") and len(sharers) == 1 and any(n.endswith(CONFIG_SUFFIXES) for n in others)
    )
    is_linked = any(
        real == path and os.path.join(m.path, name) != path for m in sharers for name, real in m.folder.files.items()
    )
    return FileChange(path, encode(old.stored), None if goes and not is_linked else encode(old.to_stored(new.text)))
