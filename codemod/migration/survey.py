"""Everything under the given paths: one plan for each .codemod.toml that governs some of it, and the downloads."""

from __future__ import annotations

import os
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from codemod.migration.config import CONFIG_FILE, find_config, literal_pattern
from codemod.migration.plan import Plan
from codemod.project.files import TERRAGRUNT_CACHE, is_within, real_path
from codemod.project.options import Options
from codemod.project.scope import Scope
from codemod.project.walk import Folder
from codemod.results import Finding, Migration

if TYPE_CHECKING:
    from codemod.analysis.downloaded import Downloaded
    from codemod.analysis.uninspected import Uninspected


Check = Callable[[Iterable[Migration]], Iterable[Migration]]


def folder_of(path: str) -> str:
    real = os.path.realpath(path) if os.path.isdir(path) else real_path(path)
    return real if os.path.isdir(real) else os.path.realpath(os.path.dirname(path))


class Survey:
    """`options_for` is given folders that share one configuration file."""

    def __init__(
        self, paths: Sequence[str], options_for: Callable[[list[str]], Options], *, will_write: bool = False
    ) -> None:
        self.paths, self.options_for = paths, options_for
        self.plans: list[Plan] = []
        waiting: dict[str, list[str]] = {}
        for path in paths:
            waiting.setdefault(find_config(folder_of(path)) or "", []).append(path)
        while waiting:
            config = min(waiting, key=len)  # outer ones first: they may hand folders to inner ones
            own = waiting.pop(config)
            options = options_for(list(dict.fromkeys(map(folder_of, own))))
            plan = Plan(own, options, will_write=will_write)
            if inner := _inner_configs(plan, config):
                for path in inner:
                    waiting.setdefault(path, []).append(os.path.dirname(path))
                handed = [literal_pattern(os.path.dirname(path), options.exclude_from) for path in inner]
                plan = Plan(own, options._replace(exclude=(*options.exclude, *handed)), will_write=will_write)
            self.plans.append(plan)

    def __len__(self) -> int:
        return sum(map(len, self.plans))

    def migrations(
        self, source: Callable[[Plan], Iterable[Migration]] = iter, check: Check = iter
    ) -> Iterator[Migration]:
        """Those of each plan. Only with --raise-pins or --vendor is anything fetched, and one has `remote` outcomes.

        `check` is given the parts of that one, since their old code is on disk only while they are planned.
        """
        if not any(plan.options.raise_pins or plan.options.vendor for plan in self.plans):
            return self.local_migrations(source)
        from codemod.migration import remote_modules

        return remote_modules.migrations(self, source, check)

    def local_migrations(
        self, source: Callable[[Plan], Iterable[Migration]], reported: Container[str] = ()
    ) -> Iterator[Migration]:
        """Those of each plan, then one for its downloaded modules, but for those whose source is `reported`."""
        for plan in self.plans:
            findings = list(_downloads(plan.scope, reported))  # first, since saving moves lines
            yield from source(plan)
            if findings:
                yield Migration([], [], [], [], findings)

    def plan_all(self, tick: Callable[[int], None], check: Check = iter) -> list[Migration]:
        """The same, all planned before any is saved. `tick` hears how many more groups are done."""
        return list(self.migrations(lambda plan: plan.migrations(tick), check))

    def uninspected(self) -> list[Uninspected]:
        """The calls of remote modules that are not downloaded. The files must be as they were."""
        repositories = (plan.scope.repository for plan in self.plans)
        if not any(r.terragrunt or any(f.may_call_remote for f in r.folders.values()) for r in repositories):
            return []
        from codemod.analysis.uninspected import in_scope

        return [call for plan in self.plans for call in in_scope(plan.scope, plan.options.jobs)]

    @property
    def module_count(self) -> int:
        return sum(sum(map(plan.scope.includes, plan.scope.repository.folders)) for plan in self.plans)

    def beside_excluded_code(self) -> set[str]:
        """The modules whose group mentions the provider in a folder that is excluded."""
        return {
            folder.path
            for plan in self.plans
            for group in plan.groups
            if any(other.mentions_provider and all(map(plan.scope.is_ignored, other.files.values())) for other in group)
            for folder in group
        }


def _inner_configs(plan: Plan, config: str) -> list[str]:
    scope = plan.scope
    if not scope.repository.has_anywhere(CONFIG_FILE):
        return []
    folders = [folder for group in plan.groups for folder in group] + _initialised(scope)
    found = {find_config(folder.path) or config for folder in folders if scope.includes(folder.path)}
    return sorted(path for path in found - {config} if any(is_within(path, top) for top in scope.trees))


def _initialised(scope: Scope) -> list[Folder]:
    repository = scope.repository
    has_cache = repository.has_anywhere(TERRAGRUNT_CACHE)
    folders = (f for f in repository.folders.values() if repository.may_be_initialised(f) or (has_cache and f.units))
    return [folder for folder in folders if scope.reaches(folder) and not folder.errors]


def _downloads(scope: Scope, reported: Container[str]) -> Iterator[Finding]:
    for path, line, download in _downloads_with_calls(scope):
        if download.needs_provider and download.source not in reported:
            name = f"{download.source} {download.version}".strip()
            yield Finding(
                "T203.uses-provider",
                "left",
                path,
                line,
                f"the remote module {name} uses the provider",
                download.address,
            )


def _downloads_with_calls(scope: Scope) -> Iterator[tuple[str, int, Downloaded]]:
    """Each with the place of the root module's call, or of the unit's source, that leads to it."""
    repository, folders = scope.repository, _initialised(scope)
    units = repository.units if repository.has_anywhere(TERRAGRUNT_CACHE) else []
    if not (folders or units):
        return
    from codemod.analysis.downloaded import downloads_of, inspected, unit_records
    from codemod.analysis.workspace import lone_module

    for module in (lone_module(repository, folder) for folder in folders):
        for download in downloads_of(module):
            for call in module.blocks("module", download.key.partition(".")[0])[:1]:
                yield call.source.path, call.source.line(call.start), download
    for unit in units:
        if unit.source and unit.remote_source and not unit.module and scope.includes(unit.folder):
            yield from ((unit.source.path, unit.source.line, found) for found in inspected(unit_records(unit)))
