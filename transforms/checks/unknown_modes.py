"""The modes of a template_dir's files may differ from those that are written into the new code."""

import os
import re
from collections.abc import Iterator

from codemod.analysis.expressions.values import ANY, origins
from codemod.analysis.files.paths import absolute_patterns
from codemod.analysis.module import Module
from codemod.engine.context import Context
from codemod.engine.facts import SourceFiles
from codemod.engine.kinds import Check, Objection, Rewrite
from codemod.hcl.nodes import Node, Ref
from codemod.project.files import is_within, relative
from codemod.project.git_index import is_link, tracked_mode
from codemod.transforms.template_dir.source_folder import DISK_HAS_MODES, file_mode


def find(rewrite: Rewrite) -> Iterator[Objection]:
    if folder := rewrite.fix.source_files:
        if assumption := _untracked(rewrite.context, folder):
            yield Objection(assumption, can_assume=True, cause="T402.untracked-file")
        if assumption := _other_source(rewrite.context, folder):
            yield Objection(assumption, can_assume=True)


def _untracked(context: Context, folder: SourceFiles) -> str | None:
    path = None if DISK_HAS_MODES else next((path for path in folder.paths if not tracked_mode(path)), None)
    return path and f"{context.show(path)}, which git does not track, has mode 0644: Windows shows none"


def _other_source(context: Context, folder: SourceFiles) -> str | None:
    """The assumption that nobody points source_dir at a folder of the repository that has other modes."""
    if folder.modes and not folder.complete and _is_chosen_at_run_time(folder.source, context.module, set()):
        for other, path in _files_in_other_sources(context.module, folder):
            name = relative(path, other)
            if is_link(path) or file_mode(path) != folder.modes.get(name, folder.usual_mode):
                return f"{folder.source.text} is never {context.show(other)}, whose {name} has another mode"
    return None


def _is_chosen_at_run_time(node: Node, module: Module, seen: set[Node]) -> bool:
    """Whether whoever runs Terraform can choose a value. A child module's variable has what its callers give it."""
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


def _files_in_other_sources(module: Module, folder: SourceFiles) -> Iterator[tuple[str, str]]:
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


CHECK = Check("T402.conflicting-modes", find)
