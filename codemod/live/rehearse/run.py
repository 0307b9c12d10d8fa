"""What `codemod rehearse` shares between root modules: the planned migration, copies of the code, and providers."""

from __future__ import annotations

import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager

from codemod.live.copies.installation import ProviderCache
from codemod.live.copies.private_tree import PrivateTree
from codemod.live.rehearse import old_code
from codemod.live.rehearse.local_plan import LocalPlanner
from codemod.live.stacks.invocation import invocation
from codemod.live.stacks.stack import Root, Stack, StackSettings
from codemod.migration.survey import Survey
from codemod.programs.git import History
from codemod.project.options import Options
from codemod.results import FileChange, Migration

MIGRATED = "migrated"  # in place of a commit: the checkout after `codemod apply`


class Rehearsal:
    def __init__(
        self,
        stacks: Sequence[Stack],
        settings: StackSettings,
        options_for: Callable[[list[str]], Options],
        base: str | None,
        scratch: str,
    ) -> None:
        self.settings, self.options_for, self.scratch = settings, options_for, scratch
        self.cache = ProviderCache(scratch)
        tops = sorted({stack.root.top for stack in stacks})
        self.bases = {top: History(top).commit(base) for top in tops if base}
        # The whole repository, since a root module's children may lie anywhere in it.
        self.migrations = {top: Survey([top], options_for).plan_all(lambda _: None) for top in tops}
        self._idle: dict[tuple[str, str], list[PrivateTree]] = {}
        self._lock = threading.Lock()

    def changes(self, top: str) -> list[FileChange]:
        return [change for migration in self.migrations[top] for change in migration.changes]

    @contextmanager
    def planner(self, stack: Stack, revision: str) -> Iterator[LocalPlanner]:
        """For the stack's code at a revision, in a copy that nothing else uses meanwhile."""
        with self.tree(stack.root, revision) as tree, tempfile.TemporaryDirectory(dir=self.scratch) as private:
            call = invocation(stack, tree.at(stack.root.path), private, tree=tree)
            with closing(LocalPlanner(stack, call, tree, self.cache, private)) as planner:
                yield planner

    @contextmanager
    def tree(self, root: Root, revision: str) -> Iterator[PrivateTree]:
        """A copy of the root module's repository that nothing else uses meanwhile. Writes to it are then undone."""
        with self._lock:
            idle = self._idle.setdefault((root.top, revision), [])
            tree = idle.pop() if idle else None
        tree = tree or self._copy(root.top, revision)
        if not root.is_unit:
            tree.open()
            if not tree.has(tree.at(root.path)):  # git ignores it
                tree.provide([root.path])
        with tree.writes_undone():
            yield tree
        idle.append(tree)

    def _copy(self, top: str, revision: str) -> PrivateTree:
        tree = PrivateTree(self.scratch)
        tree.copy(top)
        if revision == MIGRATED:
            for change in self.changes(top):
                tree.write(tree.at(change.path), change.new, change.mode)
        elif revision != old_code.CHECKOUT:
            old_code.restore(tree, top, revision)
        return tree

    def migrate_in_place(self, folders: Sequence[str], root: Root, tree: PrivateTree) -> list[Migration]:
        """For code that exists only in a copy: downloaded modules."""
        options = self.options_for([root.path])._replace(exclude=(), jobs=1, raise_pins=False, vendor=False)
        with self._lock:  # planning is not made for threads
            migrations = Survey(folders, lambda _: options).plan_all(lambda _: None)
        for change in (change for migration in migrations for change in migration.changes):
            tree.write(change.path, change.new)
        return migrations
