"""T402: file_permission is written once, from the files seen now, and could be wrong for the files that apply finds."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from codemod.analysis.module import Module
from codemod.analysis.paths import absolute_patterns
from codemod.analysis.values import ANY, origins
from codemod.engine.context import Context
from codemod.engine.fix import Fix
from codemod.hcl.nodes import Node, Ref
from codemod.project.files import is_within, relative
from codemod.project.git_index import is_link, tracked_mode
from codemod.transforms.template_dir.source_folder import DISK_HAS_MODES, SourceFolder, file_mode


def check_modes_are_known(context: Context, fix: Fix, folder: SourceFolder) -> None:
    for path in [] if DISK_HAS_MODES else folder.paths:
        if not tracked_mode(path):
            fix.assume("T402", f"{context.show(path)}, which git does not track, has mode 0644: Windows shows none")
            return


def check_other_source_folders(context: Context, fix: Fix, folder: SourceFolder) -> None:
    """Whoever runs Terraform can point the source at another folder of the repository."""
    if not folder.modes or folder.complete or not _is_chosen_at_run_time(folder.source, context.module, set()):
        return
    for other, path in _files_in_other_sources(context.module, folder):
        name = relative(path, other)
        if is_link(path) or file_mode(path) != folder.modes.get(name, folder.usual_mode):
            fix.assume("T402", f"{folder.source.text} is never {context.show(other)}, whose {name} has another mode")
            return


def _is_chosen_at_run_time(node: Node, module: Module, seen: set[Node]) -> bool:
    """A called module's variable has the values that its callers give it."""
    for value, scope, _ in origins(node, module, inputs=True):
        if value in seen:
            continue
        seen.add(value)
        if not isinstance(value, Ref):
            if any(_is_chosen_at_run_time(ref, scope, seen) for ref in value.references):
                return True
        elif scope.may_be_root if value.root == "var" else value.root not in ("path", "count"):
            return True
    return False


def _files_in_other_sources(module: Module, folder: SourceFolder) -> Iterator[tuple[str, str]]:
    """Each file that was not read, with a folder above it that fits the source and is not a module."""
    repository, read = module.workspace.repository, set(folder.paths)
    for pattern in (text for text in absolute_patterns(folder.source, module) if ANY in text):
        parts = re.split(f"{ANY}+", pattern)
        fits = re.compile(".*".join(map(re.escape, parts))).fullmatch
        start = os.path.dirname(parts[0]) or module.top
        for path in sorted(set(repository.files_under(start)) - read):
            other = os.path.dirname(path)
            while other != start and other not in repository.folders and not is_within(module.path, other):
                if fits(other) and not os.path.isdir(path):
                    yield other, path
                other = os.path.dirname(other)
