"""The parts that the text reports of `apply` and `check` share. Each is a list of lines, empty if it has nothing."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import TypeVar

from codemod.project.files import relative
from codemod.report.summary import Summary, plural
from codemod.report.terminal import Screen
from codemod.results import Finding, Use
from codemod.transforms import REGISTRY

MOST_ROWS = 20
_MOST_SOURCES = 5
Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def place(path: str, line: int, base: str) -> str:
    return relative(path, base) + (f":{line}" if line else "")


class Sections:
    def __init__(self, summary: Summary, screen: Screen, base: str) -> None:
        self.summary, self.screen, self.base = summary, screen, base

    def section(self, title: str, lines: Sequence[str], colour: str | None = None) -> list[str]:
        return [self.screen.style(title, bold=True, fg=colour), *lines] if lines else []

    def table(self, rows: Sequence[tuple[str, str]], indent: str = "  ") -> list[str]:
        """Two columns, aligned if all rows fit. A row too long for the terminal takes two lines."""
        width, edge = max((len(left) for left, _ in rows), default=0), self.screen.width
        if any(len(indent) + width + 2 + len(right) > (edge or 120) for _, right in rows):
            width = 0
        lines = []
        for left, right in rows:
            is_too_long = edge and len(f"{indent}{left}  {right}") > edge
            gap = f"\n{indent}    " if is_too_long else " " * (2 + max(width - len(left), 0))
            lines.append(f"{indent}{self.screen.style(left, fg='cyan')}{gap}{self.screen.style(right)}".rstrip())
        return lines

    def blocks(self, uses: Iterable[Use]) -> list[str]:
        """A line for each block. One in a file that modules share stands once."""
        rows = []
        for use, *copies in grouped(uses, lambda use: (use.path, use.line, use.address)).values():
            shared = f" (in {len(copies) + 1} modules)" if copies else ""
            rows.append((place(use.path, use.line, self.base), use.address + shared))
        if len(rows) <= MOST_ROWS:
            return self.table(rows)
        # A long list is broken between folders, into runs that the eye can take in.
        runs: list[list[tuple[str, str]]] = [[]]
        for same in grouped(rows, lambda row: row[0].rpartition("/")[0]).values():
            if runs[-1] and len(runs[-1]) + len(same) > MOST_ROWS // 2:
                runs.append([])
            runs[-1] += same
        return [line for run in runs for line in ("", *self.table(run))][1:]

    def finding(self, finding: Finding, colour: str | None = None) -> str:
        """One line that a search finds whole. On a terminal a long reason goes beneath its place."""
        where, style = place(finding.path, finding.line, self.base), self.screen.style
        address = f" {finding.address}" if finding.address else ""
        head = f"    {style(where, fg='cyan')}: {style(finding.code, fg=colour)}{style(address)}:"
        if self.screen.width and len(f"    {where}: {finding.code}{address}: {finding.message}") > self.screen.width:
            return f"{head}\n{self.screen.prose(finding.message, ' ' * 8)}"
        return f"{head} {style(finding.message)}"

    def by_cause(self, findings: Iterable[Finding], body: Callable[[list[Finding]], Iterable[str]]) -> list[str]:
        """Findings under the name and title of their cause, with the next step said once."""
        lines = []
        for (cause, step), same in sorted(grouped(findings, lambda f: (f.cause, REGISTRY.next_step(f))).items()):
            lines.append(self.screen.heading(f"{cause} {REGISTRY.causes[cause].title}", "  "))
            lines += [*body(same), self.screen.prose(step, "    ", "Next: "), ""]
        return lines[:-1]

    def problems(self, title: str, findings: Iterable[Finding], colour: str) -> list[str]:
        lines = self.by_cause(findings, lambda same: (self.finding(finding, colour) for finding in same))
        return self.section(title, lines, colour)

    def places(self, text: str, notes: Iterable[Finding]) -> list[str]:
        """A message that repeats stands once, above its places."""
        rows = [(place(note.path, note.line, self.base), note.address) for note in notes]
        return [self.screen.prose(f"{text}:", "    "), *self.table(rows, " " * 6)]

    def notes(self, notes: list[Finding]) -> list[str]:
        return [line for text, same in grouped(notes, lambda n: n.message).items() for line in self.places(text, same)]

    def still_open(self) -> list[str]:
        count = sum(bool(use.open) for use in self.summary.uses)
        title = f"Open until you check a plan: {plural(count, 'block')}"
        return self.section(title, self.by_cause(self.summary.open_points, self.notes), "yellow")

    def left_on_purpose(self, listing: Callable[[list[Use]], list[str]]) -> Iterator[list[str]]:
        ignored, skipped = self.summary.with_status("ignored"), self.summary.with_status("skipped")
        for uses, why in ((ignored, "Ignored by a comment or a pattern"), (skipped, "Skipped at your request")):
            yield self.section(f"{why}: {plural(len(uses), 'block')}", listing(uses))

    def uninspected(self) -> list[str]:
        """The sources that are called most, each with its first call."""
        calls = sorted(grouped(self.summary.uninspected, lambda call: call.source).values(), key=len, reverse=True)
        rows = [(place(first.path, first.line, self.base), first.source) for first, *_ in calls[:_MOST_SOURCES]]
        more = [f"  and {len(calls) - len(rows):,} more; --format json lists all"] if len(calls) > len(rows) else []
        return self.section(f"Not inspected: {plural(len(calls), 'remote module')}", self.table(rows) + more, "yellow")

    def _needing_a_person(self) -> Iterator[list[str]]:
        summary, counts = self.summary, self.summary.counts
        statuses = {(use.path, use.line, use.address): use.status for use in summary.blocks_left}
        found = grouped(summary.at_level("left"), lambda f: statuses.get((f.path, f.line, f.address), "other"))
        explained = {(f.path, f.line, f.address) for f in summary.at_level("left")}
        held = [use for use in summary.blocks_left if (use.path, use.line, use.address) not in explained]
        by_hand = counts["manual"] - sum(use.status == "manual" for use in held)
        unsafe = f"Needs --assume: {plural(counts['unsafe'], 'block')}"
        yield self.problems(f"To migrate by hand: {plural(by_hand, 'block')}", found.get("manual", []), "red")
        yield self.problems(unsafe, found.get("unsafe", []), "yellow")
        yield self.problems("Also to do" if summary.blocks_left else "To do", found.get("other", []), "red")
        yield self.section(f"Held back by another problem: {plural(len(held), 'block')}", self.blocks(held), "yellow")

    def write_errors(self, end: str = "\n") -> None:
        """To standard error, wherever the rest of the report goes."""
        errors = Sections(self.summary, Screen(err=True), self.base)
        errors.screen.write_sections([errors.problems("Errors", self.summary.at_level("error"), "red")], end=end)

    def write_report(self, sections: Iterable[list[str]], outcome: Sequence[str]) -> None:
        """The outcome and the next steps, then what needs a person, then the given sections. Errors come last."""
        opening = self._opening([*outcome, *failure(self.summary)])
        has_errors = bool(self.summary.at_level("error"))
        self.screen.write_sections([opening, *self._needing_a_person(), *sections], end="\n\n" if has_errors else "\n")
        self.write_errors()

    def _opening(self, sentences: Sequence[str]) -> list[str]:
        lines = [self.screen.style(sentences[0], bold=True)] if len(sentences[0]) <= self.screen.width else []
        lines += [self.screen.prose(sentence) for sentence in sentences[len(lines) :]]
        steps = self.summary.next_steps
        if len(steps) == 1:
            return [*lines, self.screen.prose(steps[0], label="Next: ")]
        numbered = [self.screen.prose(step, "  ", f"{number}. ") for number, step in enumerate(steps, 1)]
        return [*lines, *(["Next:", *numbered] if steps else [])]


def counted(parts: Iterable[tuple[int, str]]) -> str:
    """Such as "3 by hand, 1 ignored", without the parts that count none."""
    return ", ".join(f"{count:,} {text}" for count, text in parts if count)


def not_migrated(summary: Summary) -> list[tuple[int, str]]:
    ways = {"unsafe": "with --assume", "manual": "by hand", "skipped": "skipped", "ignored": "ignored"}
    return [(count, ways[status]) for status, count in summary.counts.items() if status in ways]


def failure(summary: Summary) -> list[str]:
    errors = len(summary.at_level("error"))
    return [f"The run is incomplete: {plural(errors, 'error')}."] if errors else []


def unread_code(summary: Summary) -> list[Finding]:
    return [finding for finding in summary.at_level("note") if finding.code == "T930"]


def nothing_found(summary: Summary, modules: int) -> list[str]:
    if summary.at_level("error"):
        return []
    if summary.at_level("left"):
        return ["No block of hashicorp/template was found, but the provider may still be needed."]
    if unread := len({(note.path, note.line) for note in unread_code(summary)}):
        return [f"No use of hashicorp/template in what was read, but {plural(unread, 'place')} could not be read."]
    if remote := len({call.source for call in summary.uninspected}):
        return [f"No use of hashicorp/template in the code here. Not inspected: {plural(remote, 'remote module')}."]
    if not modules and not summary.remote:
        return ["No Terraform files found. Ignored and excluded folders do not count."]
    fetched = len({call.source for call in summary.remote})
    remote_too = f" and {plural(fetched, 'remote module')}" if fetched else ""
    return [f"No use of hashicorp/template in {plural(modules, 'module')}{remote_too}."]
