"""Plans the migration of everything under some paths."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module

from codemod.parallel import spread, workers_for
from codemod.project.options import Options
from codemod.project.scope import Scope
from codemod.project.walk import Folder
from codemod.results import Migration
from codemod.transforms import REGISTRY

_STACK_FOR_DEEPEST_NESTING = 6000
_FILES_WORTH_A_WORKER = 8


class Plan:
    """Iterating gives one Migration for each group of related modules, in the order of their paths."""

    def __init__(self, paths: Sequence[str], options: Options, *, will_write: bool = False) -> None:
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _STACK_FOR_DEEPEST_NESTING))
        self.options = options
        self.prefix = ""  # before the user's paths, if the plan is made in a private copy
        self.scope = Scope(paths, options, REGISTRY.block_types)
        if self.scope.repository.leftovers:
            from codemod.output.save import recover

            errors = recover(self.scope, write=will_write)
            self.scope = Scope(paths, options, REGISTRY.block_types)
            self.scope.errors += errors
        self.groups = self.scope.groups()

    def __len__(self) -> int:
        return len(self.groups) + bool(self.scope.findings)

    def __iter__(self) -> Iterator[Migration]:
        return iter(self.migrations())

    def migrations(self, tick: Callable[[int], None] = lambda _: None) -> list[Migration]:
        """All are planned before any is saved, so that none depends on the order or the number of workers."""
        found = [Migration([], [], [], [], findings)] if (findings := self.scope.findings) else []
        if not self.groups:
            return found
        import_module("codemod.engine.planner")  # once, not in each worker
        sizes = [sum(folder.provider_files + len(folder.files) / 20 for folder in group) for group in self.groups]
        largest_first = sorted(range(len(sizes)), key=lambda index: -sizes[index])
        jobs = self.options.jobs or workers_for(int(sum(sizes) - max(sizes)), _FILES_WORTH_A_WORKER)
        planned = spread(lambda index: self.migration(self.groups[index]), largest_first, jobs, tick)
        by_index = dict(zip(largest_first, planned, strict=True))
        return found + [by_index[index] for index in range(len(sizes))]

    def migration(self, group: list[Folder], options: Options | None = None) -> Migration:
        """Plans one group afresh from the files on disk, with other options if given."""
        from codemod.engine.planner import plan_group

        return plan_group(REGISTRY, self.scope, group, options or self.options)
