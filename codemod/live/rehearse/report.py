"""The report of `codemod rehearse`, as text, Markdown and JSON. It shows no value from state."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from codemod.live.rehearse.changes import Cause
from codemod.live.rehearse.outcome import Outcome
from codemod.live.rehearse.workspace_rehearsal import CHANGED_INPUTS, NOT_IN_STATE
from codemod.live.stacks.stack import StackSettings
from codemod.report import markdown
from codemod.report.summary import JSON_VERSION, plural
from codemod.report.terminal import Screen, printable

_HEADINGS = ("Stack", "State", "Blocks proved", "Verdict", "Next")
_VERDICT = _HEADINGS.index("Verdict")
_COLOURS = ("green", "yellow", "red")  # by exit code
_MOST_LISTED = 20
_CHANGES: dict[Cause, str] = {
    "caused": "Caused by the migration:",
    "wrong inputs": "Destroyed or replaced under these inputs:",
    "not proved": "Changes that the migration may cause:",
    "announced": "Updated in place once, as `codemod apply` announces:",
    "pending": "Already pending, and out of the migration's reach:",
}


class _Section(NamedTuple):
    text: str  # our own words
    items: Sequence[str] = ()  # these hold the user's names


class Report:
    def __init__(self, outcomes: Sequence[Outcome], given: StackSettings, flags: Sequence[str]) -> None:
        """`flags` are the options that only `rehearse` takes, as the user gave them."""
        self._outcomes, self._given, self._flags = outcomes, given, flags

    @property
    def exit_code(self) -> int:
        return max((outcome.exit_code for outcome in self._outcomes), default=0)

    def _next_command(self, outcome: Outcome) -> str:
        given, stack, verdict = self._given, outcome.stack, outcome.verdict
        if verdict == "nothing to do":
            return ""
        if verdict == "proved" and outcome.is_written:
            return given.next_command("state", stack, "--apply", workspace=outcome.workspace)
        if verdict == "proved":
            return given.next_command("apply", stack)
        if verdict == "blocks left":
            return given.next_command("check" if outcome.blocks("left") else "status", stack)
        return given.next_command("rehearse", stack, *self._flags, workspace=outcome.workspace)

    def _row(self, outcome: Outcome) -> tuple[str, ...]:
        proved = f"{outcome.blocks('same'):,} of {len(outcome.proofs):,}" if outcome.was_planned else "-"
        return outcome.title, outcome.location or "-", proved, outcome.verdict, self._next_command(outcome)

    def _conclusion(self) -> Iterator[_Section]:
        counts = Counter(outcome.verdict for outcome in self._outcomes)
        listed = ", ".join(f"{count:,} {verdict}" for verdict, count in counts.items())
        written = list(dict.fromkeys(one.may_have_written for one in self._outcomes if one.may_have_written))
        summary = f"{plural(len(self._outcomes), 'stack')}: {listed}."
        yield _Section(summary, written) if written else _Section(f"{summary} Nothing was written.")
        if counts["proved"]:
            yield _Section("The order is: rehearse, apply, merge, state.")

    def write(self, screen: Screen) -> None:
        sections = []
        for outcome in self._outcomes:
            if lines := list(_as_lines(_details(outcome))):
                title = screen.style(f"{outcome.title}:", bold=True)
                sections.append([title, *(printable(f"  {line}".rstrip()) for line in lines)])
        screen.write_sections([*sections, self._table(screen), map(printable, _as_lines(self._conclusion()))])

    def _table(self, screen: Screen) -> Iterator[str]:
        rows = [list(map(str.upper, _HEADINGS)), *(list(map(printable, self._row(one))) for one in self._outcomes)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for cells, colour in zip(rows, [None, *(_COLOURS[one.exit_code] for one in self._outcomes)], strict=True):
            padded = [cell.ljust(width) for cell, width in zip(cells, widths, strict=True)]
            padded[_VERDICT] = screen.style(padded[_VERDICT], fg=colour)
            yield "  ".join(padded).rstrip()

    def to_markdown(self) -> str:
        rows = []
        for outcome in self._outcomes:
            title, location, proved, verdict, command = self._row(outcome)
            verdict = f"**{verdict}**" if outcome.exit_code else verdict
            rows.append([markdown.code(title), markdown.code(location), proved, verdict, markdown.code(command)])
        parts = ["### codemod rehearse", markdown.table(_HEADINGS, rows), *_as_markdown(self._conclusion())]
        for outcome in self._outcomes:
            if own := list(_as_markdown(_details(outcome))):
                parts += [f"#### {markdown.code(outcome.title)}", *own]
        return "\n\n".join(parts)

    def to_json(self) -> dict[str, Any]:
        records = list(map(self._record, self._outcomes))
        return {"version": JSON_VERSION, "exit_code": self.exit_code, "workspaces": records}

    def _record(self, outcome: Outcome) -> dict[str, Any]:
        def changes(*causes: Cause) -> list[dict[str, str]]:
            return [{"address": one.address, "change": one.text} for one in outcome.changes_that_are(*causes)]

        return {
            "stack": outcome.title,
            "state": outcome.location or None,
            "root": outcome.stack.root.name,
            "workspace": outcome.workspace or None,
            "verdict": outcome.verdict,
            "proved": outcome.blocks("same"),
            "blocks": [
                {"address": proof.address, "result": proof.result, "detail": proof.detail or None}
                for proof in outcome.proofs
            ],
            "caused": changes("caused"),
            "not_proved": changes("wrong inputs", "not proved"),
            "announced": changes("announced"),
            "due_anyway": changes("pending"),
            "inputs_may_be_wrong": outcome.may_lack_inputs,
            "downloaded_modules": list(outcome.downloads),
            "without_old_code": outcome.without_old_code or None,
            "may_have_written": outcome.may_have_written or None,
            "error": outcome.error or None,
            "next_command": self._next_command(outcome) or None,
        }


def _details(outcome: Outcome) -> Iterator[_Section]:
    if outcome.error:
        yield _Section("Could not run:", [line for line in outcome.error.splitlines() if line.strip()])
    yield from map(_Section, _advice(outcome))
    proofs = sorted((proof for proof in outcome.proofs if proof.detail), key=lambda proof: proof.result == "same")
    sections = [_Section("Blocks:", [f"{proof.address}: {proof.result}: {proof.detail}" for proof in proofs])]
    for cause, title in _CHANGES.items():
        sections.append(_Section(title, [f"{one.address}: {one.text}" for one in outcome.changes_that_are(cause)]))
    if outcome.without_old_code and outcome.has_doubts:
        sections.append(_Section("The old code would tell more, but:", [outcome.without_old_code]))
    title = "Remote modules that were migrated only in the copy. Pass --raise-pins or --vendor:"
    sections.append(_Section(title, outcome.downloads))
    for text, items in (section for section in sections if section.items):
        more = [f"and {len(items) - _MOST_LISTED:,} more; --format json lists all"] if items[_MOST_LISTED:] else []
        yield _Section(text, [*items[:_MOST_LISTED], *more])


def _advice(outcome: Outcome) -> Iterator[str]:
    details = {proof.detail for proof in outcome.proofs}
    if outcome.verdict == "no state":
        yield "Check the backend's settings: there is no state to compare with."
    elif outcome.may_lack_inputs:
        yield "The inputs may be wrong. Give the --var-file and the variables with which this stack is applied."
    elif outcome.verdict == "different":
        yield "Do not merge this: mend what differs, and rehearse again."
    elif outcome.changes_that_are("not proved") or not details.isdisjoint((CHANGED_INPUTS, NOT_IN_STATE)):
        yield "Check the inputs, and read a plan of the old code. If state is only behind it, bring state up to date."


def _as_lines(sections: Iterator[_Section]) -> Iterator[str]:
    for text, items in sections:
        yield from [text, *(f"  {item}" for item in items)]


def _as_markdown(sections: Iterator[_Section]) -> Iterator[str]:
    for text, items in sections:
        yield from [text, "\n".join(f"- {markdown.code(item)}" for item in items)] if items else [text]
