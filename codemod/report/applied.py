"""The text report of `apply`: what to do next, what is left, what changed, and what is worth knowing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import takewhile

from codemod.project.files import relative
from codemod.report.sections import MOST_ROWS, Sections, counted, grouped, not_migrated, nothing_found, place
from codemod.report.summary import Summary, plural
from codemod.report.terminal import Screen
from codemod.results import Finding, Use

_MOST_NOTES = 5
_RAISED_OR_COPIED = ("T941", "T942")


class AppliedReport(Sections):
    def __init__(self, summary: Summary, screen: Screen, base: str, *, verbose: bool) -> None:
        super().__init__(summary, screen, base)
        self.verbose = verbose

    def write(self, modules: int, *, is_complete: bool = True) -> None:
        summary = self.summary
        migrated = summary.with_status("migrated")
        title = f"{'Migrated' if summary.written else 'Would migrate'}: {plural(len(migrated), 'block')}"
        open_points = set(summary.open_points)
        remote = [note for note in summary.at_level("note") if note.code in _RAISED_OR_COPIED]
        apart = open_points.union(summary.required_version_changes, remote)
        notes = [note for note in summary.at_level("note") if note not in apart]
        self.write_report(
            [
                self.section(
                    "A newer version is needed", self.by_cause(summary.required_version_changes, self.notes), "yellow"
                ),
                self.still_open(),
                self._unchecked(),
                self.uninspected(),
                self.section("Remote modules", self.by_cause(remote, lambda same: map(self.finding, same))),
                self.section(title, self._listing(migrated), "green"),
                *self.left_on_purpose(self._listing),
                self.section("Worth knowing", self.by_cause(notes, self.notes)),
            ],
            list(self._outcome(modules, is_complete)),
        )

    def _listing(self, uses: list[Use]) -> list[str]:
        """Each block if they are few; otherwise counts for the deepest folders that fit on a screen."""
        if self.verbose or len(uses) <= MOST_ROWS:
            return self.blocks(uses)
        paths = [relative(use.path, self.base).split("/") for use in uses]
        shallowest = 1 + sum(1 for _ in takewhile(lambda names: len(set(names)) == 1, zip(*paths, strict=False)))
        for depth in range(max(shallowest, *map(len, paths)), shallowest - 1, -1):
            counts = Counter("/".join([*parts[:depth], ""] if depth < len(parts) else parts) for parts in paths)
            if len(counts) <= MOST_ROWS:
                break
        rows = [(path, plural(count, "block")) for path, count in counts.items()]
        return self.table(rows[:MOST_ROWS]) + self._more(sum(list(counts.values())[MOST_ROWS:]), "  ")

    def _more(self, count: int, indent: str) -> list[str]:
        return [indent + self.screen.style(f"and {count:,} more; --verbose lists all", dim=True)] if count > 0 else []

    def notes(self, notes: list[Finding]) -> list[str]:
        lines = []
        hidden = 0
        for index, (message, same) in enumerate(grouped(notes, lambda note: note.message).items()):
            room = len(same) if self.verbose else _MOST_NOTES if index < _MOST_NOTES else 0
            shown = same if len(same) == room + 1 and room else same[:room]
            hidden += len(same) - len(shown)
            if shown:
                lines += self.places(message, shown)
        return lines + self._more(hidden, "    ")

    def _unchecked(self) -> list[str]:
        verdicts = [verdict for verdict in self.summary.verdicts if verdict.result == "not checked"]
        lines = []
        for reason, same in grouped(verdicts, lambda verdict: verdict.detail).items():
            rows = [(place(verdict.path, verdict.line, self.base), verdict.address) for verdict in same]
            lines += [self.screen.prose(f"{reason}:", "  "), *self.table(list(dict.fromkeys(rows)), "    ")]
        return self.section(f"Not checked by --verify: {plural(len(verdicts), 'block')}", lines, "yellow")

    def _outcome(self, modules: int, is_complete: bool) -> Iterator[str]:
        summary, counts = self.summary, self.summary.counts
        if not is_complete:
            yield "Stopped early: this covers only the modules that were finished. Run again for the rest."
        if summary.uses:
            verb = "Migrated" if summary.written else "Would migrate"
            yield f"{verb} {counts['migrated']:,} of {plural(len(summary.uses), 'block')}. {self._files()}"
        elif summary.changes or summary.declarations:
            yield f"No blocks to migrate. {self._files()}"
        elif is_complete:
            yield from nothing_found(summary, modules)
        raised, copied = len(summary.calls("raised")), len(summary.calls("vendored"))
        if raised or copied:
            tense = "" if summary.written else "to be "
            parts = [(raised, f"{tense}moved to a later release"), (copied, f"{tense}pointed at a copy")]
            yield f"Calls of remote modules: {counted(parts)}."
        if constraints := summary.required_version_changes:
            verb = "changed" if summary.written else "would change"
            where = plural(len(constraints), "place")
            yield f"required_version {verb} in {where}: check the version that your CI runs."
        removed = sum(declaration.removed for declaration in summary.declarations)
        if summary.declarations:
            kept = len(summary.declarations) - removed
            parts = [(removed, "removed" if summary.written else "to remove"), (kept, "kept")]
            yield f"Declarations of the provider: {counted(parts)}."
        if summary.verdicts:
            yield f"Verified: {counted((count, result) for result, count in summary.verdict_counts.items())}."
        if counts["migrated"] < len(summary.uses):
            yield f"Left: {counted(not_migrated(summary))}. The provider is still needed."

    def _files(self) -> str:
        changes = self.summary.changes
        if not changes:
            return "No file changed." if self.summary.written else "No file would change."
        deleted = [relative(change.path, self.base) for change in changes if change.new is None]
        created = sum(change.is_new for change in changes)
        edited = plural(len(changes) - len(deleted) - created, "file")
        text = f"{edited} {'changed' if self.summary.written else 'would change'}"
        if created:
            text += f", {created:,} {'' if self.summary.written else 'would be '}added"
        if deleted:
            text += f", {len(deleted):,} {'' if self.summary.written else 'would be '}emptied and deleted"
            text += f" ({', '.join(deleted)})" if self.verbose or len(deleted) <= _MOST_NOTES else ""
        return text + "."
