"""How far the user's checkout has come with one stack's migration. Answers without a copy of the old code."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator

from codemod.lazy import cached_property
from codemod.live.rehearse import old_code
from codemod.live.rehearse.local_plan import LocalPlanner
from codemod.live.rehearse.run import Rehearsal
from codemod.project.files import is_within


class Checkout:
    def __init__(self, run: Rehearsal, new: LocalPlanner, *, needs_remote_modules_migrated: bool) -> None:
        """`new` has the migrated code, with its modules fetched."""
        self._run, self._root = run, new.stack.root
        self._has_blocks_left = bool(new.code.blocks) or needs_remote_modules_migrated
        self.base = run.bases.get(self._root.top, "")
        local = (new.tree.real(module.path) for module in new.code.modules() if not new.code.is_downloaded(module))
        # Terragrunt runs a copy, which may have come from anywhere in the repository.
        folders = [self._root.top] if self._root.is_unit else local
        self._folders = [folder for folder in folders if is_within(folder, self._root.top)]
        has_downloads = bool(new.code.downloads) or self._root.is_unit
        self._commits = old_code.Commits(self._root.top, self._folders, has_downloads=has_downloads)

    @cached_property
    def is_written(self) -> bool:
        """Whether `codemod apply` has nothing left to change for this stack."""
        changed = {os.path.dirname(change.path) for change in self._run.changes(self._root.top)}
        return not changed if self._root.is_unit else changed.isdisjoint(self._folders)

    @cached_property
    def moves_calls(self) -> bool:
        """Whether `codemod apply` may point a call at another module."""
        options = self._run.options_for([self._root.path])
        return (options.raise_pins or options.vendor) and not self.is_written

    @cached_property
    def _blocks_to_migrate(self) -> list[str]:
        folders = set(self._folders)
        uses = (use for migration in self._run.migrations[self._root.top] for use in migration.uses)
        return [
            use.address for use in uses if use.status == "migrated" and (self._root.is_unit or use.module in folders)
        ]

    @property
    def _is_rewritten(self) -> bool:
        """Whether it lacks every block that the migrated code lacks, whatever declarations are left."""
        return not (self._blocks_to_migrate or self.moves_calls)

    @property
    def is_migrated(self) -> bool:
        return self._is_rewritten and not self._has_blocks_left

    @property
    def is_committed(self) -> bool:
        """Whether a commit has the whole migration, so that `codemod state` may have run."""
        return self.is_migrated and not self._commits.is_one_of(self._last_commit, "HEAD")

    @property
    def has_just_lost_blocks(self) -> bool:
        """Since --base, in the last commit, or after it."""
        is_recent = self.base or self._commits.is_one_of(self._last_commit, "HEAD", "HEAD^")
        return bool(is_recent and self.removed_blocks)

    @cached_property
    def _last_commit(self) -> str:
        """That may have blocks which the checkout lacks. Empty if there is none, or if the checkout has them."""
        return self.base or (next(self._commits.candidates(), "") if self._is_rewritten else "")

    @cached_property
    def removed_blocks(self) -> Counter[tuple[str, ...]]:
        """The type and name of each block that the migration removes, once for each module's folder."""
        found = Counter(tuple(address.split(".")[-2:]) for address in self._blocks_to_migrate)
        return found + self._commits.removed_since(self._last_commit) if self._last_commit else found

    @property
    def edits_what_a_plan_hides(self) -> bool:
        """In a provisioner or a provider block, of which the new code may show no trace."""
        return bool(self._last_commit) and self._commits.hides_edits_since(self._last_commit)

    def revisions(self) -> Iterator[str]:
        """Those that may be the old code, newest first."""
        if self.base:
            yield self.base
            return
        if not self.is_migrated:
            yield self._commits.first_step(old_code.CHECKOUT)
        yield from map(self._commits.first_step, dict.fromkeys(self._commits.candidates()))
