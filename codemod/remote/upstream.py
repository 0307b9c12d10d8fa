"""The catalog of releases that reads each module where its source says: a git repository, a registry or an archive."""

from __future__ import annotations

import posixpath
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, partial

from codemod.programs.terraform import TerraformError
from codemod.project.files import is_within
from codemod.project.module_source import PUBLIC_REGISTRIES, ModuleSource
from codemod.remote.calls import Call, Contents, Missing, NotRead, PackageReader, contents_of_folder
from codemod.remote.cli_config import CliConfig
from codemod.remote.downloads import Downloads, Package
from codemod.remote.history import GitHistory
from codemod.remote.registry import Registry
from codemod.remote.releases import Catalog, Origin
from codemod.remote.versions import Candidate, Release, newest_allowed, registry_candidates


class Upstream(Catalog):
    """It only reads, with the user's credentials, and keeps its clones beside the downloads."""

    def __init__(self, downloads: Downloads) -> None:
        super().__init__()
        self.downloads = downloads
        self._histories: dict[str, GitHistory] = {}
        self._registries: dict[tuple[str, str], Registry] = {}
        self._published: dict[str, _Published] = {}

    def locate(self, call: Call) -> tuple[Origin, ModuleSource]:
        if call.is_computed:
            raise NotRead("its source or version depends on a variable")
        module = call.target
        if module.kind == "git":
            return self.history(module), module
        if module.kind == "other":
            return _Unversioned(self.downloads, call), module
        if module.address not in self._published:
            self._published[module.address] = _Published(self, self._registry(call), module.registry_path)
        return self._published[module.address], module

    def history(self, module: ModuleSource) -> GitHistory:
        if module.address not in self._histories:
            folder = tempfile.mkdtemp(prefix="history-", dir=self.downloads.scratch)
            self._histories[module.address] = GitHistory(module.address, folder, self.downloads.env)
        return self._histories[module.address]

    def _registry(self, call: Call) -> Registry:
        host = call.target.registry_host or PUBLIC_REGISTRIES[self._is_tofu]
        token = self.downloads.terragrunt_token(call)
        return self._registries.setdefault((host, token), Registry(host, self._config, token))

    @cached_property
    def _is_tofu(self) -> bool:
        with suppress(TerraformError):
            return self.downloads.engine.is_tofu
        return False

    @cached_property
    def _config(self) -> CliConfig:
        return CliConfig(is_tofu=self._is_tofu, env=self.downloads.env)


class _Published:
    """A module in a registry."""

    def __init__(self, upstream: Upstream, registry: Registry, path: str) -> None:
        self._upstream, self._registry, self._path = upstream, registry, path
        self._readers: dict[str, PackageReader] = {}

    @cached_property
    def _versions(self) -> list[str]:
        return self._registry.versions(self._path)

    @cached_property
    def _releases(self) -> list[Release]:
        return sorted(filter(None, map(Release.of, self._versions)))

    def _version_for(self, constraint: str) -> str:
        exact = constraint.strip("=v ")
        if named := [version for version in self._versions if version.removeprefix("v") == exact]:
            return named[0]
        if not (release := newest_allowed(self._releases, constraint)):
            raise NotRead("the registry has no such version")
        return release.tag

    def candidates(self, module: ModuleSource, installed: str) -> Iterator[Candidate]:
        current = installed if installed in self._versions else self._version_for(module.pin)
        return registry_candidates(self._releases, module.pin, current)

    def branch_for(self, module: ModuleSource) -> str:
        return ""

    def reader(self, module: ModuleSource) -> PackageReader:
        version = self._version_for(module.pin)
        if version not in self._readers:
            self._readers[version] = self._reader(module, version)
        return self._readers[version]

    def _reader(self, module: ModuleSource, version: str) -> PackageReader:
        """A public registry only points to a commit, so one clone serves all releases."""
        location = ModuleSource.of(self._registry.location(self._path, version))
        if location.kind == "git":
            with suppress(NotRead):  # the engine has more ways to log in
                read = self._upstream.history(location).reader(location)
                return lambda folder: read(posixpath.normpath(f"{location.folder}/{folder}"))
        return _downloaded(self._upstream.downloads, Call("", "", module.address, version))


class _Unversioned:
    """An archive, a bucket or a folder."""

    def __init__(self, downloads: Downloads, call: Call) -> None:
        self._downloads, self._call = downloads, call

    def reader(self, module: ModuleSource) -> PackageReader:
        return _downloaded(self._downloads, self._call)

    def candidates(self, module: ModuleSource, installed: str) -> Iterator[Candidate]:
        raise NotRead("only git repositories and registries list their releases")

    def branch_for(self, module: ModuleSource) -> str:
        return ""


def _downloaded(downloads: Downloads, call: Call) -> PackageReader:
    try:
        return partial(_read_folder, downloads.package(call))
    except TerraformError as error:
        raise NotRead(str(error)) from None


def _read_folder(package: Package, folder: str) -> Contents:
    if not is_within(path := package.folder(folder), package.top):
        raise Missing("its code lies outside its package")
    return contents_of_folder(path)
