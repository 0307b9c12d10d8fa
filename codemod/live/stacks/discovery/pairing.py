"""Makes a stack of each backend file, and pairs it with var files by the environment's name."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations

from codemod.live.stacks.backend_settings import BackendSettings
from codemod.live.stacks.discovery.settings_files import SettingsFile, SettingsFiles, environment_words, variables_in
from codemod.live.stacks.stack import Root, Stack
from codemod.project.files import is_within, relative, up_from

_FOR_ALL = frozenset("common global globals shared defaults all base".split())


def stacks_from_files(root: Root, block: BackendSettings, files: SettingsFiles) -> list[Stack]:
    """`block` is what the root module's own backend block sets."""
    if block.kind in ("", "cloud"):  # these take no -backend-config
        return []
    backend_files, var_files = files.backend_files(root.path, block.kind), files.var_files(root.path, block.kind)
    if not backend_files and (block.missing or not block.names_one_state()):
        backend_files, outside = _files_outside(root, block, files)
        var_files += outside
    named = [file for file in backend_files if not _is_for_all(file)]
    # A file without an environment's name is a stack of its own, unless the others need its settings.
    shared = [file for file in backend_files if _is_for_all(file) and _completes(file, named, block)]
    own = [file for file in backend_files if file not in shared]
    counts, environments = Counter(file.name for file in own), {file.environment for file in own}
    stacks = []
    for file in own:
        label = file.name if counts[file.name] == 1 else relative(file.path, root.path)
        stack = Stack(root.stack_name(label), root, tuple(one.path for one in [*shared, file]), problem=file.problem)
        if file.environment:
            stacks.append(_with_var_files(stack, file, var_files, environments))
        else:
            stacks.append(stack._replace(workspace_var_files=workspace_var_files(root, block, files)))
    return stacks


def workspace_var_files(root: Root, block: BackendSettings, files: SettingsFiles) -> tuple[tuple[str, str], ...]:
    """Each var file with the workspace that its name would mean. Those that all environments share get no name."""
    pairs: list[tuple[str, str]] = []
    for file in (file for file in files.var_files(root.path, block.kind) if file.environment):
        stem = os.path.basename(file.path).partition(".")[0]
        spellings = {file.name, stem} if environment_words(stem) == file.words else {file.name}
        pairs += ((name, file.path) for name in ([""] if _is_for_all(file) else sorted(spellings)))
    return tuple(pairs)


def _is_for_all(file: SettingsFile) -> bool:
    return file.environment <= _FOR_ALL


def _completes(file: SettingsFile, others: Sequence[SettingsFile], block: BackendSettings) -> bool:
    is_whole = not block.with_values(file.values).missing and block.with_values(file.values).names_one_state()
    return bool(others) and (not is_whole or any(block.with_values(other.values).missing for other in others))


def _files_outside(
    root: Root, block: BackendSettings, files: SettingsFiles
) -> tuple[list[SettingsFile], list[SettingsFile]]:
    """The backend files and var files that several root modules keep in one place, such as envs/prod/network.hcl."""
    own_name = environment_words(os.path.basename(root.path))
    top = root.top

    def is_named(file: SettingsFile) -> bool:
        return bool(own_name) and set(own_name) <= set(file.words)

    for folder in up_from(os.path.dirname(root.path)):
        if not is_within(folder, top):
            break
        found = files.backend_files(folder, block.kind)
        # One that has a key, and not this root module's name, may be another's.
        fitting = [file for file in found if is_named(file)] or [
            file
            for file in found
            if block.names_one_state() and not block._replace(values=file.values).names_one_state()
        ]
        if backend_files := [file.without(own_name) for file in fitting]:
            words = _FOR_ALL.union(*(file.environment for file in backend_files))
            var_files = (file.without(own_name) for file in files.var_files(folder, block.kind))
            return backend_files, [file for file in var_files if file.environment <= words]
    return [], []


def _with_var_files(
    stack: Stack, backend: SettingsFile, var_files: Sequence[SettingsFile], environments: set[frozenset[str]]
) -> Stack:
    wanted = backend.environment
    free = [file for file in var_files if file.environment not in environments and not _is_for_all(file)]
    folder = os.path.dirname(backend.path)
    has_own_folder = wanted <= backend._replace(words=environment_words(relative(folder, stack.root.top))).environment
    fitting = [file for file in var_files if file.environment == wanted]
    related = [file for file in free if file.environment > wanted or file.environment < wanted]
    if fitting:
        fitting += (file for file in related if has_own_folder and os.path.dirname(file.path) == folder)
    paths = [file.path for file in fitting or related]
    if ambiguity := next(conflicts(paths), ""):
        return stack._replace(ambiguity=ambiguity)
    for_all = [file.path for file in var_files if file.environment and _is_for_all(file)]
    return stack._replace(var_files=(*for_all, *paths))


def conflicts(paths: Sequence[str]) -> Iterator[str]:
    """Var files that set different variables can all be passed. Those that disagree leave a choice."""
    values = {path: variables_in(path) for path in paths} if len(paths) > 1 else {}
    for (first, ours), (second, theirs) in combinations(values.items(), 2):
        if names := [name for name in ours if name in theirs and ours[name] != theirs[name]]:
            both = f"{relative(first, '.')} and {relative(second, '.')}"
            yield f"its var file is ambiguous: {both} both fit, and set `{names[0]}` differently"
