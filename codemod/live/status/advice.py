"""The steps that lead from what `codemod status` found to a working `init`."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from codemod.live.stacks.stack import StackSettings
from codemod.live.status.reasons import Reason, StackStatus
from codemod.project.files import is_within, relative

_BY_APPLY = ("apply", "raise-pins", "vendor")
_BLOCK = r"(?:\.data)?\.[^.]+\.[^.]+$"  # what follows the module in an address


class Step(NamedTuple):
    command: str  # empty where a person acts
    text: str
    names: Sequence[str] = ()  # from the repository; they follow the text

    @property
    def sentence(self) -> str:
        return " ".join(filter(None, [self.command and f"`{self.command}`", self.text, ", ".join(self.names)]))


class Advice:
    """`paths` and `given` are as the user typed them, so each command covers the same stacks."""

    def __init__(self, rows: Sequence[StackStatus], paths: Sequence[str], given: StackSettings) -> None:
        self._rows, self._paths, self._given = rows, paths, given
        self._reasons = [reason for row in rows for reason in row.reasons]
        self._remedies = {reason.remedy for reason in self._reasons}

    def steps(self) -> list[Step]:
        steps = [*self._download(), *self._migration(), *self._by_hand(), *self._state(), *self._deletion()]
        steps += self._unread()
        if steps:
            return [*steps, Step(self._on_stacks("status"), "shows what is still left.")]
        if any(not row.has_state for row in self._rows):
            where = "If it has been applied, say where its state is, with `--backend-config` or a `[[stack]]` table."
            shared = "A module that is only called from other repositories has none: `codemod check` covers it."
            return [Step("", f"A stack with no state is not known to be clean. {where} {shared}")]
        return []

    def _download(self) -> Iterator[Step]:
        stale = (row.stack for row in self._rows if any(reason.remedy == "download" for reason in row.reasons))
        for folder, engine in {stack.root.name: stack.engine or "terraform" for stack in stale}.items():
            command = shlex.join([engine, *([] if folder == "." else [f"-chdir={folder}"]), "get", "-update"])
            yield Step(command, "downloads the modules again, as in a fresh clone. Then review the plan.")

    def _migration(self) -> Iterator[Step]:
        if self._remedies.isdisjoint([*_BY_APPLY, "download"]):  # the lock file entry goes with a stale download
            return
        flags = [f"--{remedy}" for remedy in ("raise-pins", "vendor") if remedy in self._remedies]
        names = sorted({name for row in self._rows if row.of_kind("module") for name, _ in row.stack.env})
        if flags and names:
            yield Step("", "If a remote module needs them to log in, export these from the stack's `env`:", names)
        changes_values = any(one.kind in ("code", "module") and one.remedy in _BY_APPLY for one in self._reasons)
        can_compare = any(row.of_kind("state") for row in self._rows)  # with the text that state has
        if changes_values and can_compare:
            yield Step(self._on_stacks("rehearse", *flags), "proves the change against real state, and writes nothing.")
        command = self._given.next_command("apply", None, *flags, *self._folders())
        review = "Review the plan, then commit" if changes_values and not can_compare else "Commit"
        yield Step(command, f"edits the code. {review} and merge that.")

    def _by_hand(self) -> Iterator[Step]:
        """A declaration or a lock file entry stays for as long as anything else needs the provider."""
        left = [reason for reason in self._reasons if reason.remedy == "by hand"]
        if calls := list(dict.fromkeys(reason.place for reason in left if reason.kind == "module")):
            yield Step("", "`codemod apply` leaves these calls. Take the provider out of them by hand:", calls)
        if self._has_blocks_left or (left and not calls and self._remedies == {"by hand"}):
            command = self._given.next_command("check", None, *self._folders())
            yield Step(command, "says what `codemod apply` leaves, and how to change that by hand.")

    @property
    def _has_blocks_left(self) -> bool:
        return any(reason.remedy == "by hand" and _is_block(reason) for reason in self._reasons)

    def _deletion(self) -> Iterator[Step]:
        places = dict.fromkeys(reason.place for reason in self._reasons if reason.remedy == "delete")
        if places and not self._has_blocks_left:
            text = "Once no state that uses this code lists the provider, delete its declarations by hand:"
            yield Step("", text, list(places))

    def _state(self) -> Iterator[Step]:
        if any(map(_has_address_to_remove, self._rows)):
            flags = ["--apply"] if self._given.names else ["--apply", "--all-stacks"]
            when = "" if self._remedies == {"state"} else " Run it after the merge."
            text = "takes the provider out of state. It saves a backup, and destroys nothing."
            yield Step(self._on_stacks("state", *flags), text + when)

    def _unread(self) -> Iterator[Step]:
        if any(row.unread for row in self._rows):
            text = "What could not be read may need the provider too."
            yield Step("", f"{text} Fix each error above, or run this where the credentials are.")

    def _on_stacks(self, command: str, *flags: str) -> str:
        selection = [word for name in self._given.names for word in ("--stack", name)]
        return self._given.next_command(command, None, *flags, *selection, *map(_as_argument, self._paths))

    def _folders(self) -> list[str]:
        """The user's paths, and the code outside them that their stacks call or include. --stack narrows them."""
        roots = [row.stack.root.path for row in self._rows if row.reasons]
        folders = roots if self._given.names else list(map(os.path.realpath, self._paths or ["."]))
        folders += (reason.module for reason in self._reasons if reason.module)
        folders += (os.path.dirname(reason.path) for reason in self._reasons if reason.remedy in _BY_APPLY)
        outermost: list[str] = []
        for folder in sorted(set(folders)):
            if not any(is_within(folder, other) for other in outermost):
                outermost.append(folder)
        names = [_as_argument(relative(folder, ".")) for folder in outermost]
        return [] if names == ["."] else names


def _is_block(reason: Reason) -> bool:
    return reason.kind == "code" and "." in reason.what


def _has_address_to_remove(row: StackStatus) -> bool:
    """An address stays in state for as long as its block stays in the code."""
    left = tuple(f".{reason.what}" for reason in row.of_kind("code") if reason.remedy == "by hand")
    calls = {reason.what for reason in row.of_kind("module") if reason.remedy == "by hand"}
    addresses = (re.sub(r'\[(?:\d+|"(?:\\.|[^"\\])*")\]', "", reason.what) for reason in row.of_kind("state"))
    return any(not (f".{one}".endswith(left) or re.sub(_BLOCK, "", one) in calls) for one in addresses)


def _as_argument(path: str) -> str:
    return f"./{path}" if path.startswith("-") else path
