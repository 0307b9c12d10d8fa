"""A group of related modules and their files, each read on first use."""

from __future__ import annotations

import os
from functools import cached_property, lru_cache

from codemod.analysis.module import Module
from codemod.hcl.file import HclFile, code_file, decode
from codemod.hcl.nodes import Source
from codemod.project.files import (
    CODE_SUFFIXES,
    CONFIG_SUFFIXES,
    LOCK_FILE,
    local_source,
    read_bytes,
    read_through_link,
    real_path,
)
from codemod.project.repository import Repository
from codemod.project.walk import Folder


class Workspace:
    def __init__(self, repository: Repository, folders: list[Folder]) -> None:
        self.repository, self.folders = repository, folders
        self.modules = {folder.path: Module(self, folder) for folder in folders}
        self.answers: dict[object, object] = {}  # of @remembered functions
        self._files: dict[str, HclFile] = {}
        self._templates: dict[str, Source] = {}

    def file(self, path: str) -> HclFile:
        """The parsed file at a path. `path` has no link in it, if the file is to be changed."""
        if path not in self._files:
            parse = _shared_file_from if self._spans_repositories and path.endswith(".tf") else file_from
            self._files[path] = parse(decode(read_bytes(path)), path)
        return self._files[path]

    @cached_property
    def _spans_repositories(self) -> bool:
        return any(folder.remote_calls for folder in self.folders)

    def template(self, path: str) -> Source:
        if path not in self._templates:
            read, data = read_through_link(path)
            is_real = self.repository.was_walked(os.path.dirname(read)) and not os.path.islink(read)
            real = read if is_real else os.path.realpath(read)
            self._templates[path] = self._templates.setdefault(real, Source(decode(data), real))
        return self._templates[path]

    def after(self, changed: list[HclFile]) -> Workspace:
        """The same modules as they stand once these files replace the ones at their paths."""
        later = Workspace(self.repository, self.folders)
        later._files = self._files | {file.path: file for file in changed}
        return later

    @cached_property
    def possible_callers(self) -> dict[str, list[Module]]:
        found: dict[str, list[Module]] = {}
        for folder in self.folders:
            for target in folder.calls:
                found.setdefault(target, []).append(self.modules[folder.path])
        return found

    @cached_property
    def _holders(self) -> dict[str, list[Module]]:
        found: dict[str, list[Module]] = {}
        for folder in self.folders:
            for path in [*folder.files.values(), *folder.laid_over]:
                found.setdefault(path, []).append(self.modules[folder.path])
        return found

    def modules_holding(self, source: Source) -> list[Module]:
        """The modules that hold this file, themselves or through a link."""
        return self._holders.get(source.path, [])

    def module_at(self, base: str, source: str) -> Module | None:
        """The module that a local `source` argument names."""
        path = local_source(base, source)
        return (self.modules.get(path) or self.modules.get(real_path(path))) if path else None


def file_from(text: str, path: str) -> HclFile:
    """The Terraform code in a file. In one of Terragrunt's, that is what it generates."""
    if not path.endswith(".hcl") or path.endswith(CODE_SUFFIXES):
        return code_file(text, path)
    from codemod.project.terragrunt.generated import GeneratedCode

    return GeneratedCode(text, path)


# `bulk` plans each library with all of its callers, so one process reads the same files again and again.
_shared_file_from = lru_cache(maxsize=2048)(file_from)


def lone_module(repository: Repository, folder: Folder) -> Module:
    """A module without its callers and children."""
    return Workspace(repository, [folder]).modules[folder.path]


def read_module(repository: Repository, path: str, block_types: tuple[str, ...]) -> Module:
    """A lone module from a folder outside the walk, without its tests. Raises OSError if it cannot be listed."""
    folder = Folder(path, block_types)
    for entry in list(os.scandir(path)):
        if entry.name == LOCK_FILE or (entry.name.endswith(CONFIG_SUFFIXES) and entry.name[0] != "."):
            folder.add(entry)
    return lone_module(repository, folder)
