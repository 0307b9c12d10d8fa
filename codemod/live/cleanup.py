"""What `codemod state` does: lists the provider's addresses, removes those the code gave up, names the next step."""

from __future__ import annotations

import re

import click

from codemod.live.backend import Backend, Command, CommandFailed, Entry, Snapshot, removal
from codemod.live.backup import save_backup
from codemod.live.stack_code import StackCode, Unreadable
from codemod.programs.terraform import Terraform, TerraformError
from codemod.project.files import CONFIG_SUFFIXES
from codemod.report.terminal import printable

# What the engines say when `init` has not run, or is out of date.
_NEEDS_INIT = re.compile(r"(?:terraform|tofu)\s+init\b|Required plugins are not installed")


def _say(*lines: str) -> None:
    click.echo("\n".join(map(printable, lines)))


class StateCleanup:
    def __init__(self, engine: Terraform, folder: str, *, apply: bool) -> None:
        self.backend, self.code, self.apply = Backend(engine, folder), StackCode(folder), apply
        self.removable = self.removed = self.kept = 0
        try:
            names = self.code.module(self.code.root).folder.files
        except Unreadable as problem:
            raise TerraformError(str(problem)) from None
        # Without code, every block would seem to be gone.
        if not any(name.endswith(CONFIG_SUFFIXES) for name in names):
            raise TerraformError(f"{printable(folder)} has no Terraform files: name the folder in which you run `init`")

    def run(self, *, all_workspaces: bool) -> int:
        """Prints the report and returns the exit code."""
        try:
            selected = self.backend.selected_workspace()
            workspaces = self._workspaces(must_know=all_workspaces) or [selected]
            for workspace in workspaces if all_workspaces else [selected]:
                self._clean(workspace, is_only=workspaces == [workspace])
        except CommandFailed as error:
            lines = str(error).splitlines() + (self._how_to_initialise() if _NEEDS_INIT.search(str(error)) else [])
            raise TerraformError("\n".join(map(printable, lines))) from None
        if not all_workspaces and (others := [name for name in workspaces if name != selected]):
            _say(f"Not looked at: {', '.join(others)}. Pass --all-workspaces to include every workspace.", "")
        return self._conclude()

    def _workspaces(self, *, must_know: bool) -> list[str]:
        try:
            return self.backend.workspaces()
        except CommandFailed:
            if must_know:
                raise
            return []  # access to one workspace need not include the right to list them

    def _clean(self, workspace: str, *, is_only: bool) -> None:
        snapshot = self.backend.pull(workspace)
        if not snapshot.entries:
            _say(f"Workspace {workspace}: {'no address of the provider' if snapshot.text else 'no state'}.", "")
            return
        reasons = self._reasons_to_keep(snapshot.entries)
        gone = [entry for entry in snapshot.entries if not reasons[entry.address]]
        _say(f"Workspace {workspace}:")
        for entry in snapshot.entries:
            reason = reasons[entry.address]
            for address in entry.instances or [f"{entry.address} (no instances)"]:
                _say(f"  keep    {address}: {reason}" if reason else f"  remove  {address}")
        commands = removal(gone)
        named = None if is_only and workspace == "default" else workspace
        if commands:
            _say("", *(self.backend.as_typed(named, "state", *command) for command in commands))
        _say("")
        self.kept += len(snapshot.entries) - len(gone)
        if self.apply and commands:
            self._remove(workspace, snapshot, gone, commands)
        else:
            self.removable += len(gone)

    def _reasons_to_keep(self, entries: list[Entry]) -> dict[str, str]:
        reasons = {entry.address: self.code.reason_to_keep(entry.address) for entry in entries}
        # Removing an entry without instances takes replace-provider, which would take the kept ones along.
        can_replace = not any(reasons.values()) and all(entry.provider for entry in entries)
        for entry in [] if can_replace else entries:
            if not entry.instances and not reasons[entry.address]:
                reasons[entry.address] = "`state rm` cannot reach it, and the next apply drops it"
        return reasons

    def _remove(self, workspace: str, snapshot: Snapshot, gone: list[Entry], commands: list[Command]) -> None:
        _say(f"Backup: {save_backup(snapshot.text, self.code.root, workspace)}")
        self.backend.change(workspace, commands)
        remaining = {entry.address for entry in self.backend.pull(workspace).entries}
        if left := [entry.address for entry in gone if entry.address in remaining]:
            problem = f"workspace {workspace} still lists {', '.join(left)} after the removal"
            raise TerraformError(printable(f"{problem}. Did an apply of the old code run meanwhile?"))
        self.removed += len(gone)
        _say(f"Removed from workspace {workspace}. Nothing was destroyed.", "")

    def _conclude(self) -> int:
        users, mentions = self.code.downloaded_users(), self.code.mentions()
        if users:
            _say("These downloaded modules still use the provider. Move each to a release without it:")
            _say(*(f"  {user.address}: {user.source} {user.version}".rstrip() for user in users), "")
        if mentions:
            _say("The code still names the provider, so `init` goes on needing it:")
            _say(*(f"  {place}: {what}" for place, what in mentions))
            _say("`codemod apply` removes what it can. Delete a provider block once no state has its resources.", "")
        init = self.backend.as_typed(None, "init")
        if self.removable:
            _say("Nothing was changed. Run these commands, or pass --apply to save a backup and run them.")
        elif self.kept:
            _say("State needs the provider for as long as it lists the kept addresses.")
        elif self.removed and not (users or mentions):
            _say(f"Next, run `{init}`. It no longer needs the provider for this state.")
        else:
            _say("Nothing is left to remove.")
        return int(bool(self.removable or self.kept or users))

    def _how_to_initialise(self) -> list[str]:
        """The engine reads state without the provider only if nothing declares it, and after an `init`."""
        steps = []
        if mentions := self.code.mentions():
            places = ", ".join(place for place, _ in mentions)
            steps.append(
                f"Run `codemod apply`, and remove what it leaves of the provider. The code has it at {places}."
            )
        if lock_entry := self.code.lock_entry():
            steps.append(f"Delete the provider's entry at {lock_entry}.")
        steps += [
            f"Run `{self.backend.as_typed(None, 'init')}` with your usual options. If it fails only because it cannot "
            "find the template provider, it has done enough.",
            "Run this command again.",
        ]
        return ["", "To reach state without the template provider:", *(f"  {n}. {s}" for n, s in enumerate(steps, 1))]
