"""Each call of a remote module in the user's code, with the modules that it loads."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from codemod.analysis.downloaded import caches_of
from codemod.analysis.module import Module
from codemod.analysis.workspace import Workspace
from codemod.hcl.scan import HclError
from codemod.programs.terraform import EngineThreads, TerraformError
from codemod.project.module_source import ModuleSource
from codemod.project.options import Options
from codemod.project.scope import Scope
from codemod.project.terragrunt.units import TerragruntUnit
from codemod.remote.calls import Call, NotRead, call_of_unit, calls_of
from codemod.remote.tree import RemoteModule, modules_under
from codemod.remote.upstream import Upstream
from codemod.results import RemoteAction, RemoteOutcome

_DOWNLOADS_AT_ONCE = 4

CallKey = tuple[str, str]  # the caller's folder and the call's name


class Site(NamedTuple):
    """A call of a remote module in the user's code, with what it loads."""

    call: Call
    caller: Module | None  # None for a unit's own source
    unit: TerragruntUnit | None
    scope: Scope
    options: Options
    modules: Sequence[RemoteModule] = ()  # the called one first

    @property
    def key(self) -> CallKey:
        return self.call.caller, self.call.name

    @property
    def place(self) -> tuple[str, int, str]:
        """Modules that share a file, and units that share an include, have the same."""
        return self.call.path, self.call.line, self.call.name

    @property
    def is_asked_for(self) -> bool:
        is_in_scope = self.scope.reaches(self.caller.folder) if self.caller else self.scope.includes(self.call.caller)
        is_left_to_bulk = self.call.public_source in self.options.listed_sources
        return is_in_scope and not is_left_to_bulk and not self.scope.is_ignored(self.call.path)

    @property
    def users(self) -> list[RemoteModule]:
        return [module for module in self.modules if module.needs_provider]

    def outcome(self, action: RemoteAction) -> RemoteOutcome:
        call, version = self.call, self.modules[0].version
        return RemoteOutcome(call.caller, call.path, call.line, call.address, call.public_source, version, action)


def sites_in(scope: Scope, options: Options) -> list[Site]:
    """Those outside the given paths too, since they may share a pin."""
    repository, found = scope.repository, []
    callers = (folder for _, folder in sorted(repository.folders.items()) if folder.may_call_remote)
    for group in repository.groups(callers):
        for module in Workspace(repository, group).modules.values():
            if module.folder.may_call_remote and not module.folder.errors:
                with suppress(OSError, HclError):  # Terraform cannot load this code either
                    calls = [call for call in calls_of(module) if not call.is_local]
                    found += [Site(call, module, None, scope, options) for call in calls]
    units = ((unit, call_of_unit(unit)) for unit in repository.units)
    return found + [Site(call, None, unit, scope, options) for unit, call in units if call]


def fetched(sites: Sequence[Site], upstream: Upstream) -> list[Site]:
    """Each with its modules. Of the releases that a range allows, the one that `init` installed is taken."""

    def fetch(site: Site, installed: dict[tuple[str, str], str]) -> Site:
        try:
            return site._replace(modules=modules_under(site.call, upstream.downloads, installed))
        except (NotRead, TerraformError) as problem:
            unread = RemoteModule((site.call,), site.call.public_source, "", "", None, str(problem))
            return site._replace(modules=[unread])

    installed = list(map(_installed, sites))
    with EngineThreads(_DOWNLOADS_AT_ONCE) as pool:
        return list(pool.map(fetch, sites, installed))


def _installed(site: Site) -> dict[tuple[str, str], str]:
    caches = (cache for module in (site.caller.lineage if site.caller else []) for cache in caches_of(module))
    records = (record for cache in caches for record in cache if record.version)
    return {(ModuleSource.of(record.source).package, record.constraint): record.version for record in records}
