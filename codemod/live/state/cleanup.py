"""What `codemod state` does: finds the provider's addresses, and removes those whose blocks are gone.

Every stack is read before any is written, since only then does it show whether two of them reach one state.
"""

from __future__ import annotations

import io
import shlex
import tempfile
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from codemod.hcl.file import encode
from codemod.lazy import cached_property
from codemod.live.stacks.backend import CommandFailed, merged, removal
from codemod.live.stacks.backend_settings import identity
from codemod.live.stacks.code import StackCode, fetched_code, in_module, lock_mentions
from codemod.live.stacks.connection import CANNOT_RUN, Connection, connect, error_text
from codemod.live.stacks.engines import EngineChoice, UnsafeEngine, check_hcp_workspace
from codemod.live.stacks.invocation import invocation
from codemod.live.stacks.side_by_side import side_by_side
from codemod.live.stacks.stack import Stack
from codemod.live.stacks.state_file import Entry, PulledState
from codemod.live.state.backup import save_backup
from codemod.live.state.default_branch import DefaultBranches
from codemod.live.state.lock_wait import LockWait
from codemod.live.state.ownership import Claim, Neighbours, rivals
from codemod.live.state.request import Request
from codemod.live.state.results import StackResult, WorkspaceResult
from codemod.programs.git import GitError
from codemod.programs.terraform import TerraformError
from codemod.remote.downloads import Downloads

_HAS_CHDIR = (0, 14, 0)


class StateCleanup:
    def __init__(self, stacks: Sequence[Stack], request: Request, scratch: str) -> None:
        self.request, self.scratch = request, scratch
        self.has_one_root = len({stack.root for stack in stacks}) == 1
        self.branches, self.neighbours, self.lock_wait = DefaultBranches(scratch), Neighbours(request.given), LockWait()
        self.downloads: dict[object, Downloads] = {}  # by a stack's engine and env
        self.writing: dict[str, threading.Lock] = {}  # by the state's location, which two stacks may share
        self._cleanups = {stack: _StackCleanup(self, stack) for stack in stacks}

    @property
    def results(self) -> list[StackResult]:
        """Of the stacks that were read, even if the run was then cut short."""
        found = (cleanup.result for cleanup in self._cleanups.values())
        return [result for result in found if result.workspaces or result.error]

    def run(self) -> None:
        cleanups = self._cleanups
        side_by_side("Reading state", lambda stack: cleanups[stack].read(), list(cleanups), None, may_cut_off=True)
        claims = [pair for cleanup in cleanups.values() for pair in cleanup.claims]
        lost = rivals(claim for _, claim in claims)
        for workspace, claim in claims:
            if claim in lost:
                workspace.disown(lost[claim])
        if self.request.apply:
            waiting = [stack for stack, cleanup in cleanups.items() if cleanup.removals]
            side_by_side("Cleaning state", lambda stack: cleanups[stack].write(), waiting, None, may_cut_off=False)


class _Removal(NamedTuple):
    workspace: WorkspaceResult
    connection: Connection  # through the engine that may write
    addresses: set[str]
    lineage: str


class _StackCleanup:
    def __init__(self, run: StateCleanup, stack: Stack) -> None:
        self._run, self._request, self._stack, self._root = run, run.request, stack, stack.root
        self.result = StackResult(stack)
        self.claims: list[tuple[WorkspaceResult, Claim]] = []
        self.removals: list[_Removal] = []
        self._backed_up: set[tuple[str, int]] = set()  # workspaces, each with the serial of its state

    def read(self) -> None:
        self._reporting_errors(self._read)

    def write(self) -> None:
        for one in self.removals:
            if one.workspace.is_chosen and not one.workspace.other_owner:
                with self._run.writing.setdefault(identity(one.workspace.location), threading.Lock()):
                    self._reporting_errors(partial(self._remove, one))

    def _reporting_errors(self, work: Callable[[], None]) -> None:
        try:
            work()
        except CANNOT_RUN as error:
            self.result.error = "\n".join(filter(None, [self.result.error, error_text(error, self._run.scratch)]))

    def _read(self) -> None:
        result = self.result
        self._connection = connection = connect(self._stack, self._run.scratch)
        result.stack, result.has_backend = connection.stack, bool(connection.settings.kind)
        for name in connection.workspaces:
            self._reporting_errors(partial(self._read_workspace, name))
        result.may_have_written = connection.may_have_written
        if connection.listing_error:
            raise TerraformError(f"other workspaces may need the provider: {connection.listing_error}")
        if result.has_state:
            result.downloads = self._code.downloaded_users()
            result.mentions = self._code.mentions() + lock_mentions(self._root.path)
            result.has_blocks, result.unread = self._code.has_archived_blocks, self._code.unread

    @cached_property
    def _code(self) -> StackCode:
        return self._code_in(self._connection.call.folder)

    def _code_in(self, folder: str) -> StackCode:
        call, scratch = self._connection.call._replace(folder=folder), self._run.scratch
        own = Downloads(scratch, call.engine, dict(self._stack.env), [self._root.path])
        return fetched_code(call, scratch, self._run.downloads.setdefault((call.engine.path, self._stack.env), own))

    def _read_workspace(self, name: str) -> None:
        connection = self._connection
        try:
            state = connection.pull(name)._replace(text="")
        except TerraformError as error:
            raise TerraformError(f"cannot read {connection.location(name)}: {error}") from None
        is_selected = name == connection.selected
        is_chosen = self._request.writes_to(self._stack, is_selected_workspace=is_selected)
        workspace = WorkspaceResult(name, connection.location(name), state.exists, is_selected, is_chosen)
        if state.exists:
            claim = Claim.of(self._root, self._code, workspace.location, state)
            gone = self._decide(workspace, state, claim)
            if claim.doubt and not (self._request.force and self._run.has_one_root):
                workspace.disown(f"{claim.doubt}. If they are right, run this root module alone with --force")
            elif gone:
                self._prepare_removal(workspace, state, claim)
            self.claims.append((workspace, claim))
        self.result.workspaces.append(workspace)
        if workspace.unsafe_engine and self._request.apply and is_chosen:
            raise UnsafeEngine(f"nothing was removed from {workspace.location}: {workspace.unsafe_engine}")

    def _prepare_removal(self, workspace: WorkspaceResult, state: PulledState, claim: Claim) -> None:
        reader, name = self._connection, workspace.name
        with reader.stored(name, state) as stored:
            writer = stored.written_by if stored else None
        engines = EngineChoice(reader.stack, self._code.module(self._code.root), self._code.modules())
        try:
            engine = engines.for_writing(reader.call.engine, state, writer, force=self._request.force)
        except UnsafeEngine as problem:
            workspace.unsafe_engine = str(problem)
            return
        if (connection := reader.through(engine)) is not reader:
            state = connection.pull(name)  # each release has its own addresses for providers
        gone = self._decide(workspace, state, claim)
        workspace.engine = engine.name
        if self._is_reached_by_hand:
            typed = partial(self._as_typed, connection, name if reader.stack.has_workspaces else None, "state")
            workspace.commands = [typed(*command) for command in removal(gone)]
        if gone:
            self.removals.append(_Removal(workspace, connection, {entry.address for entry in gone}, state.lineage))

    def _decide(self, workspace: WorkspaceResult, state: PulledState, claim: Claim) -> list[Entry]:
        """Notes why each address stays, and gives the entries that can go."""
        entries = state.entries
        reasons = {
            entry.address: self._code.reason_to_keep(entry.address) or self._still_in_use(entry, workspace, claim)
            for entry in entries
        }
        # Removing an entry without instances takes replace-provider, which would take the kept ones along.
        can_replace = not any(reasons.values()) and all(entry.provider for entry in entries)
        for entry in [] if can_replace else entries:
            if not entry.instances and not reasons[entry.address]:
                reasons[entry.address] = "`state rm` cannot reach it, and the next apply drops it"
        workspace.reasons = {
            address: reasons[entry.address]
            for entry in entries
            for address in entry.instances or [f"{entry.address} (no instances)"]
        }
        return [entry for entry in entries if not reasons[entry.address]]

    def _still_in_use(self, entry: Entry, workspace: WorkspaceResult, claim: Claim) -> str:
        """Other code that has the block would create a forgotten resource again, and replace what reads it."""
        if self._request.force or in_module(entry.block)[0] == "data" or not entry.instances:
            return ""
        if unknown := claim.unknown_resource:
            return f"the state also has {unknown}, which this code lacks. If the state is this code's, pass --force"
        if other := self._run.neighbours.with_block(self._root, workspace, entry.address):
            return f"{other.name} reaches this state too, and has its block. If the state is this code's, pass --force"
        try:
            branch, code = self._merged_code
        except (GitError, *CANNOT_RUN) as error:
            cause = " ".join(error_text(error, self._run.scratch).split())
            return f"cannot tell whether the change is merged: {cause}. Or pass --force"
        if code and (reason := code.reason_to_keep(entry.address)):
            has = "may still have" if "may still" in reason else "still has"
            risk = "a plan there would create it again and replace what reads it"
            return f"{branch} {has} its block, and {risk}. Merge and `git fetch`, or pass --force"
        return ""

    @cached_property
    def _merged_code(self) -> tuple[str, StackCode | None]:
        """The remote default branch, and the root module as it is there."""
        branch = self._run.branches.of(self._root.top)
        if not branch or not (folder := branch.folder_of(self._root)):
            return "", None
        if self._root.is_unit:
            folder = invocation(self._stack, folder, tempfile.mkdtemp(dir=self._run.scratch)).folder
        return branch.name, self._code_in(folder)

    def _remove(self, job: _Removal) -> None:
        workspace, connection, addresses, _ = job
        has_own_limit = bool(connection.backend.lock_timeout)
        self._run.lock_wait.until_free(partial(self._back_up_and_remove, job), has_own_limit=has_own_limit)
        after = connection.pull(workspace.name)
        if not after.exists:
            raise TerraformError(f"{workspace.location} is empty after the removal. Restore it: {workspace.restore}")
        if left := [entry.address for entry in after.entries if entry.address in addresses]:
            problem = f"{workspace.location} still lists {', '.join(left)} after the removal"
            raise TerraformError(f"{problem}. Did an apply of the old code run meanwhile?")
        workspace.is_removed = True
        self.result.init = self._as_typed(connection, None, "init") if self._is_reached_by_hand else "init"

    def _back_up_and_remove(self, job: _Removal) -> None:
        """Starts from the state as it is now, since whoever held the lock may have changed it."""
        workspace, connection, addresses, lineage = job
        state = connection.pull(workspace.name)
        if state.lineage != lineage:
            raise TerraformError(f"{workspace.location} was replaced meanwhile. Nothing was removed: run this again")
        if gone := [entry for entry in state.entries if entry.address in addresses]:
            self._back_up(workspace, connection, state)
        del state  # it may be large, and the engine needs the memory
        for command in merged(removal(gone)):
            try:
                connection.backend.change(workspace.name, command)
            except CommandFailed as error:
                check_hcp_workspace(error)
                connection.backend.change(workspace.name, command, "-ignore-remote-version")

    def _back_up(self, workspace: WorkspaceResult, connection: Connection, state: PulledState) -> None:
        if (version := (workspace.name, state.serial)) in self._backed_up:
            return
        with connection.stored(workspace.name, state) as stored:
            content = stored.file if stored else io.BytesIO(encode(state.text))
            workspace.backup = save_backup(content, self._stack, workspace.name)
        self._backed_up.add(version)
        if stored and connection.settings.is_local:
            workspace.restore = shlex.join(["cp", workspace.backup, workspace.location])
        else:
            name = workspace.name if connection.stack.has_workspaces else None
            workspace.restore = self._as_typed(connection, name, "state", "push", "-force", workspace.backup)
            if not self._is_reached_by_hand:
                workspace.restore += "  # after `init` with the settings of this stack"

    @property
    def _is_reached_by_hand(self) -> bool:
        """Whether the engine, typed with no options, is about this stack and no other."""
        return self._stack.follows_init and self._stack.is_default

    def _as_typed(self, connection: Connection, workspace: str | None, *arguments: str) -> str:
        """The command for a POSIX shell in the current folder."""
        setting = f"TF_WORKSPACE={shlex.quote(workspace)} " if workspace else ""
        engine, folder = connection.call.engine, self._root.name
        # Terragrunt's option for the folder has changed its name, and Terraform got one in 0.14.
        program = "terragrunt" if self._root.is_unit else engine.name
        if folder == ".":
            return setting + shlex.join([program, *arguments])
        if self._root.is_unit or (connection.engines.version_of(engine) or _HAS_CHDIR) < _HAS_CHDIR:
            return f"(cd {shlex.quote(folder)} && {setting}{shlex.join([program, *arguments])})"
        return setting + shlex.join([program, f"-chdir={folder}", *arguments])
