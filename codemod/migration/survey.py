"""Everything under the given paths: one plan for each .codemod.toml that governs some of it, and the downloads."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence

from codemod.migration.config import CONFIG_FILE, find_config, literal_pattern
from codemod.migration.plan import Plan
from codemod.project.files import is_within, real_path
from codemod.project.options import Options
from codemod.project.repository import Repository
from codemod.project.scope import Scope
from codemod.project.walk import Folder
from codemod.results import Finding, Migration


def folder_of(path: str) -> str:
    real = os.path.realpath(path) if os.path.isdir(path) else real_path(path)
    return real if os.path.isdir(real) else os.path.realpath(os.path.dirname(path))


class Survey:
    """`options_for` is given folders that share one configuration file."""

    def __init__(
        self, paths: Sequence[str], options_for: Callable[[list[str]], Options], *, will_write: bool = False
    ) -> None:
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

    def migrations(self, source: Callable[[Plan], Iterable[Migration]] = iter) -> Iterator[Migration]:
        """Those of each plan, then one for its downloaded modules."""
        for plan in self.plans:
            # Found first, since saving moves lines.
            findings = [f for folder in _initialised(plan.scope) for f in _downloads(plan.scope.repository, folder)]
            yield from source(plan)
            if findings:
                yield Migration([], [], [], [], findings)

    def plan_all(self, tick: Callable[[int], None]) -> list[Migration]:
        """The same, all planned before any is saved. `tick` hears how many more groups are done."""
        return list(self.migrations(lambda plan: plan.migrations(tick)))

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
    folders = filter(scope.repository.may_be_initialised, scope.repository.folders.values())
    return [folder for folder in folders if scope.includes(folder.path) and not folder.errors]


def _downloads(repository: Repository, folder: Folder) -> Iterator[Finding]:
    from codemod.analysis.downloaded import downloaded_modules
    from codemod.analysis.workspace import lone_module

    module = lone_module(repository, folder)
    for download in downloaded_modules(folder.path):
        # The cache outlives a call that was deleted.
        if download.needs_provider and (calls := module.blocks("module", download.key.partition(".")[0])):
            name = f"{download.source} {download.version}".strip()
            file, message = calls[0].source, f"the downloaded module {name} still uses the provider"
            yield Finding("T203", "left", file.path, file.line(calls[0].start), message, download.address)
