"""Shows each block's change and asks about it. The answers only choose what the engine plans, so any set works."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Literal

from codemod.diff import unified_diff
from codemod.discover import Folder
from codemod.migrate import withheld
from codemod.plan import Plan
from codemod.report.sections import place
from codemod.report.terminal import Screen
from codemod.results import FileChange, Migration, Use

Answer = Literal["yes", "no", "all", "quit"]
Keys = frozenset[tuple[str, str]]
_ANSWERS: tuple[Answer, ...] = ("yes", "no", "all", "quit")
_HELP = """\
  y  make this change
  n  leave it as it is
  a  make this change and all later ones
  q  stop asking; the changes you accepted are kept"""


def _migrated(migration: Migration) -> Keys:
    return frozenset(use.key for use in migration.uses if use.status == "migrated")


def _step(before: list[FileChange], after: list[FileChange]) -> Iterator[FileChange]:
    """What turns the files of one plan into those of another."""
    on_disk = {change.path: change.old for change in before + after}
    old, new = ({**on_disk, **{change.path: change.new for change in changes}} for changes in (before, after))
    return (FileChange(path, old[path] or b"", new[path]) for path in sorted(on_disk) if old[path] != new[path])


class Review:
    """One conversation, over any number of plans."""

    def __init__(self, screen: Screen, base: str) -> None:
        self.screen, self.base = screen, base
        self.has_declined = False
        self._standing: Answer | None = None  # "all" or "quit" answers every later question

    def migrations(self, plan: Plan) -> Iterator[Migration]:
        if plan.repository.errors:
            yield Migration([], [], [], [], plan.repository.errors)
        for group in plan.groups:
            whole = plan.migration(group)
            chosen = self._choose(plan, group, whole) if whole.changes else whole
            self.has_declined |= chosen.changes != whole.changes
            yield chosen

    def _choose(self, plan: Plan, group: list[Folder], whole: Migration) -> Migration:
        if self._standing:
            return whole if self._standing == "all" else withheld(whole, "skipped")
        options, offered = plan.options, _migrated(whole)

        def planned(accepted: Keys) -> Migration:
            return plan.migration(group, options._replace(declined=offered - accepted))

        current = planned(frozenset())
        if current.changes:
            self._show(["Declarations of the provider that nothing needs"], [], current.changes)
            if self._ask("Remove them?") in ("no", "quit"):
                options = options._replace(skip=(*options.skip, "provider-cleanup"))
                current = planned(frozenset())
        pending = [use for use in whole.uses if use.key in offered]
        pending.sort(key=lambda use: (use.path, use.line))
        while pending and not self._standing:
            first, accepted, rest = pending[0], _migrated(current), frozenset(use.key for use in pending)
            # Copies in a shared file, and readers of one edited template, only migrate together.
            bundle = frozenset(use.key for use in pending if (use.path, use.line) == (first.path, first.line))
            proposal = planned(accepted | bundle)
            if first.key not in _migrated(proposal):
                bundle = rest - _migrated(planned((accepted | rest) - bundle))
                proposal = planned(accepted | bundle)
            if first.key not in _migrated(proposal):
                proposal = planned(accepted | rest)
                bundle = rest & _migrated(proposal) if first.key in _migrated(proposal) else frozenset([first.key])
            uses = [use for use in pending if use.key in bundle and use.key in _migrated(proposal)]
            pending = [use for use in pending if use.key not in bundle]
            if first in uses and self._offer(uses, current, proposal) in ("yes", "all"):
                current = proposal
        if self._standing == "all" and pending:
            return planned(_migrated(current) | {use.key for use in pending})
        return current

    def _offer(self, uses: list[Use], current: Migration, proposal: Migration) -> Answer:
        titles = [f"{place(use.path, use.line, self.base)}: {use.address} -> {use.replacement}" for use in uses]
        titles = list(dict.fromkeys(titles))
        self._show(titles, current.changes, proposal.changes)
        for note in proposal.findings:
            if note.level == "note" and note not in current.findings:
                subject = note.address or place(note.path, note.line, self.base)
                self.screen.write(self.screen.prose(f"{subject}: {note.message}", label=f"Note {note.code}: "))
        return self._ask(f"Migrate {uses[0].address}?" if len(titles) == 1 else f"Migrate these {len(titles)} blocks?")

    def _show(self, titles: list[str], before: list[FileChange], after: list[FileChange]) -> None:
        for title in titles:
            self.screen.write(self.screen.style(title, bold=True, fg="yellow"))
        for change in _step(before, after):
            self.screen.write_diff(unified_diff(change, self.base))

    def _ask(self, question: str) -> Answer:
        while True:
            self.screen.write(self.screen.style(f"{question} [y]es, [n]o, [a]ll, [q]uit:", bold=True), end=" ")
            typed = (sys.stdin.buffer.readline() or b"quit").decode(errors="replace").strip().lower()
            if answer := next((answer for answer in _ANSWERS if typed in (answer, answer[0])), None):
                self._standing = answer if answer in ("all", "quit") else None
                self.screen.write("")
                return answer
            self.screen.write(_HELP)
