"""Shows each block's change and asks about it. The answers only choose what the engine plans, so any set works."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from typing import Literal

from codemod.migration.carry_out import withheld
from codemod.migration.plan import Plan
from codemod.output.diff import unified_diff
from codemod.project.walk import Folder
from codemod.report.sections import place
from codemod.report.terminal import Progress, Screen
from codemod.results import FileChange, Migration, Use

Answer = Literal["yes", "no", "all", "quit"]
Keys = frozenset[tuple[str, str]]
_ANSWERS: tuple[Answer, ...] = ("yes", "no", "all", "quit")
_HELP = """\
  y  make this change
  n  leave it as it is
  a  make this change and all later ones
  q  stop asking; the changes you accepted are kept"""


def _keys(uses: Iterable[Use]) -> Keys:
    return frozenset(use.key for use in uses)


def _migrated(migration: Migration) -> Keys:
    return _keys(use for use in migration.uses if use.status == "migrated")


def _step(before: list[FileChange], after: list[FileChange]) -> Iterator[FileChange]:
    """What turns the files of one plan into those of another."""
    on_disk = {change.path: change.old for change in before + after}
    old, new = ({**on_disk, **{change.path: change.new for change in changes}} for changes in (before, after))
    return (FileChange(path, old[path] or b"", new[path]) for path in sorted(on_disk) if old[path] != new[path])


class _Choices:
    """The plans for one group that migrate only some of its blocks."""

    def __init__(self, plan: Plan, group: list[Folder], whole: Migration) -> None:
        self.plan, self.group, self.options = plan, group, plan.options
        self.offered = [use for use in whole.uses if use.status == "migrated"]

    def planned(self, accepted: Keys) -> Migration:
        declined = _keys(self.offered) - accepted
        while True:
            migration = self.plan.migration(self.group, self.options._replace(declined=declined))
            unasked = _migrated(migration) - accepted  # such as a block that only a declined one stood in the way of
            if not unasked:
                return migration
            declined |= unasked

    def smallest_step(self, accepted: Keys, pending: list[Use]) -> Migration:
        """Adds the first pending block, and those it cannot go without, such as other readers of an edited template."""
        first, everything = pending[0], accepted | _keys(pending)
        copies = _keys(use for use in pending if (use.path, use.line) == (first.path, first.line))
        proposal = self.planned(accepted | copies)
        if first.key not in _migrated(proposal):
            partners = everything - _migrated(self.planned(everything - copies))
            proposal = self.planned(accepted | partners)
        if first.key not in _migrated(proposal):
            proposal = self.planned(everything)
        return proposal if first.key in _migrated(proposal) else self.planned(accepted)


class Review:
    """One conversation, over any number of plans."""

    def __init__(self, screen: Screen) -> None:
        self.screen = screen
        self._base = ""
        self.has_declined = False
        self._done = self._total = 0
        self._standing: Answer | None = None  # "all" or "quit" answers every later question

    @property
    def has_quit(self) -> bool:
        return self._standing == "quit"

    def announce(self, title: str) -> None:
        self.screen.write(self.screen.style(title, bold=True, underline=True))

    def migrations(self, plan: Plan, base: str) -> Iterator[Migration]:
        """Each is given once all its questions are answered, and is exactly what the accepted diffs showed.

        Paths are shown from the folder `base`.
        """
        self._base = plan.prefix + base
        with Progress("Planning", len(plan)) as progress:
            wholes = plan.migrations(progress.advance)
        self._total += sum(len(_migrated(whole)) for whole in wholes)
        if plan.scope.findings:
            yield wholes.pop(0)
        for group, whole in zip(plan.groups, wholes, strict=True):
            if not whole.changes or self._standing == "all":
                yield whole
                continue
            chosen = withheld(whole, "skipped") if self._standing else self._choose(_Choices(plan, group, whole))
            self.has_declined |= chosen.changes != whole.changes
            yield chosen

    def _choose(self, choices: _Choices) -> Migration:
        current = choices.planned(frozenset())
        if current.changes:
            self._show(["Declarations of the provider that nothing needs"], [], current.changes)
            if self._ask("Remove them?") in ("no", "quit"):
                choices.options = choices.options._replace(skip=(*choices.options.skip, "provider-cleanup"))
                current = choices.planned(frozenset())
        pending = sorted(choices.offered, key=lambda use: (use.path, use.line))
        while pending and not self._standing:
            proposal = choices.smallest_step(_migrated(current), pending)
            uses = [use for use in pending if use.key in _migrated(proposal)]
            if uses and self._offer(uses, current, proposal) in ("yes", "all"):
                current = proposal
            settled = uses or pending[:1]  # none: it needed a block that was declined
            self._done += len(settled)
            pending = [use for use in pending if use not in settled]
        if self._standing == "all" and pending:
            return choices.planned(_migrated(current) | _keys(pending))
        return current

    def _offer(self, uses: list[Use], current: Migration, proposal: Migration) -> Answer:
        titles = [f"{place(use.path, use.line, self._base)}: {use.address} -> {use.becomes}" for use in uses]
        titles = list(dict.fromkeys(titles))
        self._show(titles, current.changes, proposal.changes)
        for note in proposal.findings:
            if note.level == "note" and note not in current.findings:
                subject = note.address or place(note.path, note.line, self._base)
                self.screen.write(self.screen.prose(f"{subject}: {note.message}", label=f"Note {note.cause}: "))
        subject = uses[0].address if len(titles) == 1 else f"these {len(titles)} blocks"
        return self._ask(f"({self._done + 1}/{self._total}) Migrate {subject}?")

    def _show(self, titles: list[str], before: list[FileChange], after: list[FileChange]) -> None:
        for title in titles:
            self.screen.write(self.screen.style(title, bold=True, fg="yellow"))
        for change in _step(before, after):
            self.screen.write_diff(unified_diff(change, self._base))

    def _ask(self, question: str) -> Answer:
        self.screen.write("")
        while True:
            self.screen.write(self.screen.style(f"{question} [y]es, [n]o, [a]ll, [q]uit:", bold=True), end=" ")
            typed = (sys.stdin.buffer.readline() or b"quit").decode(errors="replace").strip().lower()
            if answer := next((answer for answer in _ANSWERS if typed in (answer, answer[0])), None):
                self._standing = answer if answer in ("all", "quit") else None
                self.screen.write("")
                return answer
            self.screen.write(_HELP)
