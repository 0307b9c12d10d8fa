"""Rehearses one stack: reads each workspace's state, and prepares the new code and, if it is needed, the old."""

from __future__ import annotations

import re
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from functools import partial

from codemod.hcl.nodes import Address
from codemod.hcl.scan import HclError
from codemod.lazy import cached_property
from codemod.live.plan.model import BadPlan
from codemod.live.rehearse import old_code
from codemod.live.rehearse.baseline import Baseline
from codemod.live.rehearse.checkout import Checkout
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
from codemod.project.files import CODE_SUFFIXES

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
            location = connection.location(outcome.workspace or self._stack.workspace or connection.selected)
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
        # A backend always lists `default`, also where only other workspaces are in use.
        for name in (name for name in states if name not in used and (name != "default" or len(states) == 1)):
            yield Outcome(self._stack, name, has_state=states[name].exists and self._checkout.is_migrated)
        to_plan = {name: state for name, state in used.items() if not self._is_done(state)}
        yield from (Outcome(self._stack, name) for name in used if name not in to_plan)
        yield from self._rehearse(to_plan, is_only=len(used) == 1) if to_plan else ()

    @cached_property
    def _checkout(self) -> Checkout:
        """The first use fetches the remote modules, which a stack without state never needs."""
        new = self._new
        new.fetch(self._stack.data_folder)
        if users := new.code.downloaded_users():
            self._downloads = [f"{user.address}: {user.source} {user.version}".rstrip() for user in users]
            self._run.migrate_in_place([user.path for user in users], self._root, new.tree)
            new.reread()
        return Checkout(self._run, new, needs_remote_modules_migrated=bool(users))

    def _is_done(self, state: PulledState) -> bool:
        """Neither the code nor state names a block, and none was removed just now."""
        checkout = self._checkout
        is_named = state.entries or _NAMES_A_BLOCK.search(state.text)
        return not is_named and checkout.is_migrated and not checkout.has_just_lost_blocks

    def _rehearse(self, states: Mapping[str, PulledState], *, is_only: bool) -> Iterator[Outcome]:
        is_only_code = all(change.path.endswith(CODE_SUFFIXES) for change in self._run.changes(self._root.top))
        new = CodeCopy(self._new, has_same_files=is_only_code, refresh=self._refresh)
        moves = Moves(new.code)
        baselines = {name: Baseline(state, moves) for name, state in states.items()}
        find_old = partial(self._old_code, new, moves, baselines)
        migration = StackMigration(
            new, moves, list(baselines.values()), find_old, is_committed=self._checkout.is_committed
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
        code, successors = migration.new.code, migration.successors
        if not successors or not all(successors.values()) or self._checkout.moves_calls:
            return True
        holders = {block: module for block in successors if (module := code.holder(block))}
        if any(map(code.is_downloaded, holders.values())) or migration.hiding_consumers():
            return True
        if migration.has_lost_a_consumer or self._checkout.edits_what_a_plan_hides:
            return True
        in_state = Counter(name for _, name in {(module, block[-2:]) for block, module in holders.items()})
        lacking = self._checkout.removed_blocks - in_state
        if self._root.is_unit:  # those of every other unit's module were counted too
            return any(name not in in_state and _mentions(code, name[-1]) for name in lacking)
        return bool(lacking)

    def _workspace(self, migration: StackMigration, name: str, baseline: Baseline, *, is_only: bool) -> Outcome:
        found = WorkspaceRehearsal(migration, name, baseline, is_only=is_only)
        return Outcome(
            self._stack,
            name,
            found.proofs,
            found.changes,
            self._downloads,
            is_written=self._checkout.is_written,
            was_planned=bool(baseline.state.entries) or not migration.is_committed,
            without_old_code=found.old_plan_error or self._old_code_error,
        )

    def _old_code(self, new: CodeCopy, moves: Moves, baselines: Mapping[str, Baseline]) -> OldCode | None:
        """The newest code that agrees best with state: it has each block, and each consumer still reads its block."""
        blocks = {block for baseline in baselines.values() for block in baseline.blocks}
        reads = {(block, one) for own in baselines.values() for block, found in own.consumers.items() for one in found}
        blocks = blocks or {block for block, _ in reads}
        reads = {(block, consumer) for block, consumer in reads if block in blocks}
        scores: dict[str, tuple[int, int]] = {}
        try:
            for revision in self._checkout.revisions():
                with ExitStack() as exits:
                    old = self._copy_of(revision, new, moves, exits)
                    scores[revision] = _agreement(old, blocks, reads)
                    if self._checkout.base or (old.blocks and scores[revision] == (len(blocks), len(reads))):
                        self._exits.push(exits.pop_all())
                        return old
            if any(found for found, _ in scores.values()):
                return self._copy_of(max(scores, key=scores.__getitem__), new, moves, self._exits)
            self._old_code_error = "git has no commit with the blocks. Fetch more history, or pass --base"
        except _CANNOT_RUN as error:
            self._old_code_error = str(error)
        return None

    def _copy_of(self, revision: str, new: CodeCopy, moves: Moves, exits: ExitStack) -> OldCode:
        planner = self._planner(revision, exits)
        planner.fetch(self._stack.data_folder)
        copy = CodeCopy(planner, has_same_files=revision == old_code.CHECKOUT, refresh=self._refresh)
        return OldCode(copy, new, moves)


def _mentions(code: StackCode, name: str) -> bool:
    return any(module.mentions(name) for module in code.modules())


def _agreement(old: OldCode, blocks: set[Address], reads: set[tuple[Address, Address]]) -> tuple[int, int]:
    """How many of the blocks the old code has, and how many of their consumers read them there or are gone."""
    graph = old.copy.graph
    kept = (one in old.consumers(block) or not graph.definition(one) for block, one in reads if block in old.blocks)
    return len(blocks & old.blocks.keys()), sum(kept)
