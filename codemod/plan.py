"""Plans the migration of everything under some paths."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence

from codemod.discover import Folder, Repository
from codemod.options import Options
from codemod.results import Migration

_STACK_FOR_DEEPEST_NESTING = 6000


class Plan:
    """Iterating gives one Migration for each group of related modules, in the order of their paths."""

    def __init__(self, paths: Sequence[str], options: Options, *, will_write: bool = False) -> None:
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _STACK_FOR_DEEPEST_NESTING))
        self.options = options
        self.repository = Repository(paths, options)
        if self.repository.leftovers:
            from codemod.write import recover

            errors = recover(self.repository, write=will_write)
            self.repository = Repository(paths, options)
            self.repository.errors += errors
        self.groups = self.repository.groups()

    def __len__(self) -> int:
        return len(self.groups) + bool(self.repository.errors)

    def __iter__(self) -> Iterator[Migration]:
        if self.repository.errors:
            yield Migration([], [], [], [], self.repository.errors)
        for group in self.groups:
            yield self.migration(group)

    def migration(self, group: list[Folder], options: Options | None = None) -> Migration:
        """Plans one group afresh from the files on disk, with other options if given."""
        from codemod.engine import plan_group

        return plan_group(self.repository, group, options or self.options)
