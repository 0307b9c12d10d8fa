"""What `codemod state` does for one root module: finds the provider's addresses, and removes those the code gave up."""

from __future__ import annotations

import os
import shlex
import tempfile
from dataclasses import dataclass, field
from functools import cached_property

from codemod.analysis.downloaded import Downloaded
from codemod.hcl.scan import HclError
from codemod.live.stacks.backend import Backend, removal
from codemod.live.stacks.code import StackCode, Unreadable, fetched_code, in_module
from codemod.live.stacks.connection import connect
from codemod.live.stacks.invocation import invocation
from codemod.live.stacks.private_tree import with_real_paths
from codemod.live.stacks.stack import Root, Stack
from codemod.live.stacks.state_file import Entry, PulledState
from codemod.live.state.backup import save_backup
from codemod.live.state.default_branch import DefaultBranches
from codemod.programs.git import GitError, History
from codemod.programs.terraform import TerraformError
from codemod.project.files import relative


@dataclass
class WorkspaceResult:
    name: str
    has_state: bool
    is_chosen: bool  # the others are only read
    reasons: dict[str, str]  # for each instance: why it stays, or nothing if it can go
    commands: list[str]
    backup: str = ""
    is_removed: bool = False

    @property
    def needs_provider(self) -> bool:
        return any(self.reasons.values()) if self.is_removed else bool(self.reasons)


@dataclass
class RootResult:
    stack: Stack
    workspaces: list[WorkspaceResult] = field(default_factory=list)
    downloads: list[Downloaded] = field(default_factory=list)  # that use the provider
    mentions: list[tuple[str, str]] = field(default_factory=list)
    has_blocks: bool = False  # which the next apply would put into state
    init: str = ""  # as the user would type it
    error: str = ""

    @property
    def root(self) -> Root:
        return self.stack.root

    @property
    def exit_code(self) -> int:
        needs_provider = self.has_blocks or self.downloads or any(one.needs_provider for one in self.workspaces)
        return 2 if self.error else int(bool(needs_provider))


@dataclass
class StateCleanup:
    scratch: str
    apply: bool
    all_workspaces: bool
    force: bool
    results: list[RootResult] = field(default_factory=list)  # also of the roots that were cut short

    def __post_init__(self) -> None:
        self.branches = DefaultBranches(self.scratch)

    def clean(self, stack: Stack) -> None:
        self.results.append(result := RootResult(stack))
        try:
            _RootCleanup(self, result).run()
        except (TerraformError, Unreadable, HclError, OSError) as error:
            result.error = with_real_paths(str(error), self.scratch)


class _RootCleanup:
    def __init__(self, run: StateCleanup, result: RootResult) -> None:
        self._run, self._result, self._root = run, result, result.root
        self._stack = result.stack
        self._scratch = tempfile.mkdtemp(dir=run.scratch)
        self._call = invocation(self._stack, self._root.path, self._scratch)
        self._code = StackCode(self._call.folder)

    def run(self) -> None:
        connection = connect(self._stack, self._scratch, self._call)
        backend, selected, names = connection.backend, connection.selected, connection.workspaces
        listing_error = connection.listing_error
        self._result.init = self._as_typed(None, "init")
        for name in names:
            is_chosen = self._run.all_workspaces or name == selected
            self._clean(backend, name, is_chosen=is_chosen, is_only=names == ["default"])
        if listing_error:
            raise TerraformError(f"other workspaces may need the provider: {listing_error}")
        self._result.downloads, self._result.mentions = self._code.downloaded_users(), self._code.mentions()
        self._result.has_blocks = bool(self._code.blocks)

    def _clean(self, backend: Backend, name: str, *, is_chosen: bool, is_only: bool) -> None:
        snapshot = backend.pull(name)
        if snapshot.entries and self._code.lacks_downloads and not self._code.downloads:
            self._code = fetched_code(self._call, self._scratch)
        reasons = self._reasons_to_keep(snapshot.entries)
        gone = [entry for entry in snapshot.entries if not reasons[entry.address]]
        by_instance = {
            address: reasons[entry.address]
            for entry in snapshot.entries
            for address in entry.instances or [f"{entry.address} (no instances)"]
        }
        commands = [self._as_typed(None if is_only else name, "state", *command) for command in removal(gone)]
        result = WorkspaceResult(name, bool(snapshot.text), is_chosen, by_instance, commands)
        self._result.workspaces.append(result)
        if self._run.apply and is_chosen and gone:
            self._remove(backend, result, snapshot, gone)

    def _reasons_to_keep(self, entries: list[Entry]) -> dict[str, str]:
        reasons = {
            entry.address: self._code.reason_to_keep(entry.address) or self._unmerged(entry) for entry in entries
        }
        # Removing an entry without instances takes replace-provider, which would take the kept ones along.
        can_replace = not any(reasons.values()) and all(entry.provider for entry in entries)
        for entry in [] if can_replace else entries:
            if not entry.instances and not reasons[entry.address]:
                reasons[entry.address] = "`state rm` cannot reach it, and the next apply drops it"
        return reasons

    def _unmerged(self, entry: Entry) -> str:
        """A plan of the old code would create a forgotten resource again, and replace what reads it."""
        if self._run.force or in_module(entry.block)[0] == "data" or not entry.instances:
            return ""
        try:
            merged = self._merged_code
        except (GitError, TerraformError) as error:
            return f"cannot tell whether the change is merged: {' '.join(str(error).split())}. Or pass --force"
        if merged and merged[1].reason_to_keep(entry.address):
            risk = "a plan there would create it again and replace what reads it"
            return f"{merged[0]} still has its block, and {risk}. Merge and `git fetch`, or pass --force"
        return ""

    @cached_property
    def _merged_code(self) -> tuple[str, StackCode] | None:
        top = self._root.top
        if not (branch := self._run.branches.of(top)):
            return None
        folder = os.path.join(branch.folder, relative(self._root.path, top))
        if not os.path.isdir(folder):
            return None
        call = self._call._replace(folder=folder)
        if self._root.is_unit:
            History(top).run("init", "--quiet", branch.folder)  # for get_repo_root
            call = invocation(self._stack, folder, tempfile.mkdtemp(dir=self._scratch))
        return branch.name, fetched_code(call, self._scratch)

    def _remove(self, backend: Backend, result: WorkspaceResult, snapshot: PulledState, gone: list[Entry]) -> None:
        result.backup = save_backup(snapshot.text, self._root.path, result.name)
        backend.change(result.name, removal(gone))
        remaining = {entry.address for entry in backend.pull(result.name).entries}
        if left := [entry.address for entry in gone if entry.address in remaining]:
            problem = f"workspace {result.name} still lists {', '.join(left)} after the removal"
            raise TerraformError(f"{problem}. Did an apply of the old code run meanwhile?")
        result.is_removed = True

    def _as_typed(self, workspace: str | None, *arguments: str) -> str:
        """The command for a POSIX shell in the current folder."""
        setting = f"TF_WORKSPACE={shlex.quote(workspace)} " if workspace else ""
        is_here = self._root.name == "."
        if self._root.is_unit:
            program = ["terragrunt", "run", *([] if is_here else [f"--working-dir={self._root.name}"]), "--"]
        else:
            program = [self._call.engine.name, *([] if is_here else [f"-chdir={self._root.name}"])]
        return setting + shlex.join([*program, *arguments])
