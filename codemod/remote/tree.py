"""The remote modules that a root module loads, each with the chain of calls that leads to it."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from codemod.analysis.downloaded import current_records, module_cache
from codemod.analysis.providers import DEEPEST_CALL
from codemod.analysis.workspace import lone_module
from codemod.archived import TEMPLATE_TYPES
from codemod.project.files import UNIT_FILE, is_within, local_source, real_path
from codemod.project.repository import Repository
from codemod.remote.calls import Call, Contents, NotRead, call_of_unit, contents_of, contents_of_folder
from codemod.remote.downloads import Downloads

MOST_MODULES = 20_000  # under one root module: calls that fan out at each level multiply

Chain = tuple[Call, ...]
Installed = Mapping[tuple[str, str], str]  # the release in use, by a registry's package and a version constraint


class RemoteModule(NamedTuple):
    """A module that is downloaded, or that lies in the package of one."""

    chain: Chain  # from the root module's call down to its own, local calls included
    source: str  # of its package, as the code writes it, without credentials
    version: str  # the registry's release or the git ref; empty for a default branch or an archive
    folder: str  # empty if it was not fetched
    needs_provider: bool | None  # for its own code. None: it was not read, which is never "no"
    problem: str = ""  # why not
    top: str = ""  # of its package

    @property
    def address(self) -> str:
        return ".".join(call.address for call in self.chain if call.name) or self.chain[0].address

    @property
    def label(self) -> str:
        """Its source and version, for a message."""
        return self.source if self.version in self.source else f"{self.source} {self.version}"

    @property
    def own_call(self) -> Call:
        """The last call that the user's repository holds: the one to raise or to point at a copy."""
        return next(call for call in self.chain if not call.is_local)


def call_tree(root: str, downloads: Downloads, repository: Repository | None = None) -> list[RemoteModule]:
    """Each remote module under a root module or Terragrunt unit, after its caller. It writes only to `downloads`.

    What `init` left is used where it matches the code. `repository` spares each unit a walk of its own.
    Raises NotRead if the repository's own code cannot be read, and TerraformError if an engine is needed and missing.
    """
    root = real_path(root)
    walk = _Walk(downloads, root)
    return [module for call in _first_calls(root, repository) for module in walk.follow((call,), None)]


def modules_under(call: Call, downloads: Downloads, installed: Installed) -> list[RemoteModule]:
    """The same for one call, with fresh downloads. The called module comes first."""
    return list(_Walk(downloads, installed=installed).follow((call,), None))


def _first_calls(root: str, repository: Repository | None) -> list[Call]:
    if not os.path.exists(os.path.join(root, UNIT_FILE)) and not (repository and repository.units):
        return contents_of_folder(root).calls
    repository = repository or Repository([root], TEMPLATE_TYPES)
    unit = next((unit for unit in repository.units if unit.site.folder == root), None)
    if unit is None:
        return contents_of_folder(root).calls
    if unit.unread and not (unit.module or unit.source):
        raise NotRead(f"cannot evaluate {unit.unread[0].what}")
    remote = call_of_unit(unit)
    paths = [unit.folder] if remote else unit.modules  # with the files that the unit lays over them
    folders = [repository.folders[path] for path in paths if path in repository.folders]
    calls = [call for folder in folders for call in contents_of(lone_module(repository, folder)).calls]
    return [remote, *calls] if remote else calls


class _Walk:
    def __init__(self, downloads: Downloads, root: str = "", installed: Installed | None = None) -> None:
        """`root` is a root module in which `init` may have run."""
        self._downloads, self._cache = downloads, module_cache(root)
        self._saved = {record.key: record for record in current_records(root) if record.is_downloaded} if root else {}
        self._installed = installed or {}
        self._contents: dict[str, Contents] = {}
        self._count = 0

    def follow(self, chain: Chain, caller: RemoteModule | None) -> Iterator[RemoteModule]:
        """`caller` is None while the chain is still in the user's repository."""
        call = chain[-1]
        self._count += 1
        if self._count > MOST_MODULES:
            raise NotRead(f"it loads more than the limit of {MOST_MODULES:,} modules")
        if call.is_local and not caller:
            module, calls = None, self._own_calls(chain)
        else:
            module, calls = self._remote(chain, caller)
            yield module
        for inner in calls:
            yield from self.follow((*chain, inner), module)

    def _own_calls(self, chain: Chain) -> list[Call]:
        call = chain[-1]
        try:
            return self._read(real_path(local_source(call.caller, call.source) or ""), chain).calls
        except NotRead as problem:
            raise NotRead(f"{call.address} ({call.source}): {problem}") from None

    def _remote(self, chain: Chain, caller: RemoteModule | None) -> tuple[RemoteModule, list[Call]]:
        call = chain[-1]
        module = RemoteModule(chain, call.public_source, "" if call.is_computed else call.target.pin, "", None)
        try:
            if caller and call.is_local:
                folder = local_source(call.caller, call.source) or ""
                module = caller._replace(chain=chain, folder=os.path.realpath(folder), needs_provider=None)
            else:
                module = self._fetched(module)
            if not is_within(module.folder, module.top):
                raise NotRead("its folder lies outside its package")
            contents = self._read(module.folder, chain)
        except NotRead as problem:
            return module._replace(problem=str(problem)), []
        return module._replace(needs_provider=contents.needs_provider), contents.calls

    def _fetched(self, module: RemoteModule) -> RemoteModule:
        call = module.chain[-1]
        if saved := self._saved.get(".".join(each.name for each in module.chain)):
            top, folder, version = os.path.join(self._cache, saved.key), saved.path, saved.version
        elif call.is_computed:
            raise NotRead("its source or version depends on a variable")
        else:
            target = call.target
            package = self._downloads.package(call, self._installed.get((target.package, target.pin), ""))
            top, folder, version = package.top, package.folder(target.folder), package.version
        top, folder = os.path.realpath(top), os.path.realpath(folder)
        return module._replace(top=top, folder=folder, version=version or module.version)

    def _read(self, folder: str, chain: Chain) -> Contents:
        if len(chain) > DEEPEST_CALL:
            raise NotRead(f"calls are nested deeper than the limit of {DEEPEST_CALL}")
        if folder not in self._contents:
            self._contents[folder] = contents_of_folder(folder)
        return self._contents[folder]
