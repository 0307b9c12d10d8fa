"""Rehearses one stack: reads each workspace's state, and prepares the new code and, if it is needed, the old."""

from __future__ import annotations

import os
import re
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from functools import cached_property

from codemod.hcl.nodes import Address
from codemod.hcl.scan import HclError
from codemod.live.plan.model import BadPlan
from codemod.live.rehearse import old_code
from codemod.live.rehearse.baseline import Baseline
from codemod.live.rehearse.code.moved import Moves
from codemod.live.rehearse.code_copy import CodeCopy
from codemod.live.rehearse.local_plan import LocalPlanner
from codemod.live.rehearse.migration import OldCode, StackMigration
from codemod.live.rehearse.outcome import Outcome
from codemod.live.rehearse.run import MIGRATED, Rehearsal
from codemod.live.rehearse.workspace_rehearsal import WorkspaceRehearsal
from codemod.live.stacks.code import StackCode, Unreadable
from codemod.live.stacks.connection import Connection, connect, error_text
from codemod.live.stacks.stack import Stack
from codemod.live.stacks.state_file import PulledState
from codemod.programs.git import GitError
from codemod.programs.terraform import TerraformError
from codemod.project.files import CODE_SUFFIXES, is_within

_CANNOT_RUN = (TerraformError, GitError, Unreadable, HclError, BadPlan, OSError)
_NAMES_A_BLOCK = re.compile(r"[\".]template_(?:file|dir|cloudinit_config)\.")


def rehearse(run: Rehearsal, stack: Stack, *, refresh: bool) -> list[Outcome]:
    try:
        with ExitStack() as exits:
            outcomes = list(_StackRehearsal(run, stack, exits, refresh=refresh).outcomes())
    except _CANNOT_RUN as error:
        outcomes = [Outcome(stack, "", error=str(error))]
    return [
        one._replace(
            error=_explained(error_text(one.error, run.scratch)),
            without_old_code=" ".join(error_text(one.without_old_code, run.scratch).split()),
        )
        for one in outcomes
    ]


def _explained(error: str) -> str:
    if re.search(r"Unsupported (?:Terraform|OpenTofu) Core version", error):
        return f"{error}\nIf the migration raised required_version, name your version with --terraform-version."
    return error


class _StackRehearsal:
    def __init__(self, run: Rehearsal, stack: Stack, exits: ExitStack, *, refresh: bool) -> None:
        self._run, self._stack, self._root, self._exits, self._refresh = run, stack, stack.root, exits, refresh
        self._scratch = exits.enter_context(tempfile.TemporaryDirectory(dir=run.scratch))
        self._new = self._planner(MIGRATED, exits)
        self._downloads: list[str] = []  # remote modules that were migrated in the copy alone
        self._old_code_error = ""

    def _planner(self, revision: str, exits: ExitStack) -> LocalPlanner:
        return exits.enter_context(self._run.planner(self._stack, revision))

    def outcomes(self) -> Iterator[Outcome]:
        connection = connect(self._stack, self._scratch, self._new.call)
        self._stack, self._new.call = connection.stack, connection.call  # state may have decided the engine
        for outcome in list(self._outcomes(connection)):
            location = connection.location(outcome.workspace or connection.selected)
            yield outcome._replace(location=location, may_have_written=connection.may_have_written)

    def _outcomes(self, connection: Connection) -> Iterator[Outcome]:
        states: dict[str, PulledState] = {}
        if connection.listing_error:
            yield Outcome(self._stack, "", error=connection.listing_error)
        for name in connection.workspaces:
            try:
                states[name] = connection.pull(name)
            except TerraformError as error:
                yield Outcome(self._stack, name, error=str(error))
        used = {name: state for name, state in states.items() if state.is_used}
        if any(state.exists for state in states.values()):
            self._fetch_modules()
        # A backend always lists `default`, also where only other workspaces are in use.
        empty = [name for name in states if name not in used and (name != "default" or len(states) == 1)]
        yield from (Outcome(self._stack, name, has_state=False) for name in empty)
        if not states and not connection.workspaces:
            yield Outcome(self._stack, connection.selected, has_state=False)
        to_plan = {name: state for name, state in used.items() if not self._is_done(state)}
        yield from (Outcome(self._stack, name) for name in used if name not in to_plan)
        yield from self._rehearse(to_plan, is_only=len(used) == 1) if to_plan else ()

    def _fetch_modules(self) -> None:
        new = self._new
        new.fetch(self._stack.data_folder)
        if users := new.code.downloaded_users():
            self._downloads = [f"{user.address}: {user.source} {user.version}".rstrip() for user in users]
            self._run.migrate_in_place([user.path for user in users], self._root, new.tree)
            new.reread()

    def _is_done(self, state: PulledState) -> bool:
        """Neither the code nor state names a block, and none was removed just now."""
        if state.entries or _NAMES_A_BLOCK.search(state.text) or not self._is_migrated:
            return False
        is_recent = self._base or self._commits.is_recent(self._last_commit, "HEAD", "HEAD^")
        return not (is_recent and self._removed_blocks)

    def _rehearse(self, states: Mapping[str, PulledState], *, is_only: bool) -> Iterator[Outcome]:
        is_merged = self._is_migrated and not self._commits.is_recent(self._last_commit, "HEAD")
        is_only_code = all(change.path.endswith(CODE_SUFFIXES) for change in self._run.changes(self._root.top))
        new = CodeCopy(self._new, has_same_files=is_only_code, refresh=self._refresh)
        moves = Moves(new.code)
        baselines = {name: Baseline(state, moves) for name, state in states.items()}
        migration = StackMigration(
            new, moves, list(baselines.values()), lambda: self._old_code(new, moves, baselines), is_merged=is_merged
        )
        if self._needs_old_code(migration):
            migration.read_old_code()
        for name, baseline in baselines.items():
            try:
                outcome = self._workspace(migration, name, baseline, is_only=is_only)
                if outcome.has_doubts and not migration.has_looked_for_old_code:
                    migration.read_old_code()
                    outcome = self._workspace(migration, name, baseline, is_only=is_only)
                yield outcome
            except _CANNOT_RUN as error:
                yield Outcome(self._stack, name, error=str(error))

    def _needs_old_code(self, migration: StackMigration) -> bool:
        """Whether even a plan without changes would leave a question."""
        code = migration.new.code
        named = {block: code.holder(block) for block, names in migration.successors.items() if names}
        in_state = {
            (module, block[-2:]) for block, module in named.items() if module and not code.is_downloaded(module)
        }
        lacking = self._removed_blocks - Counter(name for _, name in in_state)
        if self._root.is_unit:  # those of every other unit's module were counted too
            own = {name for _, name in in_state}
            lacking = Counter(one for one in lacking if one not in own and _mentions(code, one[-1]))
        is_remote = any(module and code.is_downloaded(module) for module in named.values())
        has_no_name = len(named) < len(migration.successors)
        return has_no_name or bool(lacking) or is_remote or bool(migration.hiding_consumers())

    def _workspace(self, migration: StackMigration, name: str, baseline: Baseline, *, is_only: bool) -> Outcome:
        found = WorkspaceRehearsal(migration, name, baseline, is_only=is_only)
        return Outcome(
            self._stack,
            name,
            found.proofs,
            found.changes,
            self._downloads,
            is_written=self._is_written,
            was_planned=bool(baseline.state.entries) or not migration.is_merged,
            without_old_code=found.old_plan_error or self._old_code_error,
        )

    # The checkout and its history

    @cached_property
    def _own_folders(self) -> list[str]:
        """Where the checkout has the stack's code."""
        code = self._new.code
        if self._root.is_unit:
            return [self._root.top]
        found = (self._new.tree.real(module.path) for module in code.modules() if not code.is_downloaded(module))
        return [folder for folder in found if is_within(folder, self._root.top)]

    @cached_property
    def _is_written(self) -> bool:
        """Whether `codemod apply` has nothing left to change for this stack."""
        changed = {os.path.dirname(change.path) for change in self._run.changes(self._root.top)}
        return not changed if self._root.is_unit else changed.isdisjoint(self._own_folders)

    @cached_property
    def _is_migrated(self) -> bool:
        """Whether the checkout has no block, whatever declarations of the provider are left."""
        return not (self._is_rewritten_here or self._new.code.blocks or self._downloads)

    @cached_property
    def _migrated_here(self) -> list[str]:
        """The addresses of the checkout's blocks that only the copy has migrated."""
        migrations, folders = self._run.migrations[self._root.top], set(self._own_folders)
        uses = (use for migration in migrations for use in migration.uses if use.module in folders)
        return [use.address for use in uses if use.status == "migrated"]

    @cached_property
    def _is_rewritten_here(self) -> bool:
        options = self._run.options_for([self._root.path])
        may_move_calls = options.raise_pins or options.vendor or self._root.is_unit
        return bool(self._migrated_here) or (may_move_calls and not self._is_written)

    @property
    def _base(self) -> str:
        return self._run.bases.get(self._root.top, "")

    @cached_property
    def _commits(self) -> old_code.Commits:
        has_downloads = bool(self._new.code.downloads) or self._root.is_unit
        return old_code.Commits(self._root.top, self._own_folders, has_downloads=has_downloads)

    @cached_property
    def _last_commit(self) -> str:
        """That may have blocks which the checkout lacks. Empty if there is none, or if it is not migrated yet."""
        return self._base or ("" if self._is_rewritten_here else next(self._commits.candidates(), ""))

    @cached_property
    def _removed_blocks(self) -> Counter[tuple[str, ...]]:
        """The type and name of each, once for each module's folder. Found without a copy of the old code."""
        found = Counter(tuple(address.split(".")[-2:]) for address in self._migrated_here)
        return found + self._commits.removed_since(self._last_commit) if self._last_commit else found

    def _old_code(self, new: CodeCopy, moves: Moves, baselines: Mapping[str, Baseline]) -> OldCode | None:
        """The newest code that agrees best with state: it has each block, and each consumer still reads its block."""
        blocks = {block for baseline in baselines.values() for block in baseline.blocks}
        reads = {(block, one) for own in baselines.values() for block, found in own.consumers.items() for one in found}
        blocks = blocks or {block for block, _ in reads}
        reads = {(block, consumer) for block, consumer in reads if block in blocks}
        scores: dict[str, tuple[int, int]] = {}
        try:
            for revision in [self._base] if self._base else self._revisions():
                with ExitStack() as exits:
                    old = self._copy_of(revision, new, moves, exits)
                    scores[revision] = _agreement(old, blocks, reads)
                    if self._base or (old.blocks and scores[revision] == (len(blocks), len(reads))):
                        self._exits.push(exits.pop_all())
                        return old
            if any(found for found, _ in scores.values()):
                return self._copy_of(max(scores, key=scores.__getitem__), new, moves, self._exits)
            self._old_code_error = "git has no commit with the blocks. Fetch more history, or pass --base"
        except _CANNOT_RUN as error:
            self._old_code_error = str(error)
        return None

    def _revisions(self) -> Iterator[str]:
        if not self._is_migrated:
            yield self._commits.first_step(old_code.CHECKOUT)
        yield from map(self._commits.first_step, dict.fromkeys(self._commits.candidates()))

    def _copy_of(self, revision: str, new: CodeCopy, moves: Moves, exits: ExitStack) -> OldCode:
        planner = self._planner(revision, exits)
        planner.fetch(self._stack.data_folder)
        return OldCode(
            CodeCopy(planner, has_same_files=revision == old_code.CHECKOUT, refresh=self._refresh), new, moves
        )


def _mentions(code: StackCode, name: str) -> bool:
    return any(module.mentions(name) for module in code.modules())


def _agreement(old: OldCode, blocks: set[Address], reads: set[tuple[Address, Address]]) -> tuple[int, int]:
    """How many of the blocks the old code has, and how many of their consumers read them there or are gone."""
    graph = old.copy.graph
    kept = (one in old.consumers(block) or not graph.definition(one) for block, one in reads if block in old.blocks)
    return len(blocks & old.blocks.keys()), sum(kept)
