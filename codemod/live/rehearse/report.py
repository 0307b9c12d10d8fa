"""The report of `codemod rehearse`, as text and as JSON."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from codemod.live.plan.check import Judgement
from codemod.live.rehearse.outcome import Outcome
from codemod.live.stacks.stack import StackSettings
from codemod.report.summary import JSON_VERSION, plural
from codemod.report.terminal import Screen, printable

_HEADINGS = ("ROOT", "WORKSPACE", "BLOCKS PROVED", "VERDICT", "NEXT")
_COLOURS = ("green", "yellow", "red")  # by exit code
_MOST_LISTED = 20


def exit_code(outcomes: Sequence[Outcome]) -> int:
    return max((outcome.exit_code for outcome in outcomes), default=0)


def write(outcomes: Sequence[Outcome], screen: Screen, given: StackSettings) -> None:
    sections = []
    for outcome in outcomes:
        if lines := list(_details(outcome)):
            title = outcome.root.name + (f", workspace {outcome.workspace}" if outcome.workspace else "")
            sections.append(
                [screen.style(f"{title}:", bold=True), *(printable(f"  {line}".rstrip()) for line in lines)]
            )
    screen.write_sections([*sections, _table(outcomes, screen, given), _conclusion(outcomes)])


def _details(outcome: Outcome) -> Iterator[str]:
    yield from filter(None, outcome.error.splitlines())
    if outcome.verdict == "no state":
        yield "There is no state to compare with. If there should be, check the backend's settings."
    blocks = [f"{proof.address}: {proof.result}: {proof.detail}" for proof in outcome.proofs if proof.detail]
    yield from _listed("Blocks:", sorted(blocks, key=lambda line: ": same: " in line))
    title = "Caused by the migration, or due anyway:" if outcome.without_old_code else "Caused by the migration:"
    yield from _listed(title, _changes(outcome.caused))
    if outcome.without_old_code:
        yield f"The old code could not be planned: {outcome.without_old_code}"
    yield from _listed("Due anyway, with the old code too:", _changes(outcome.due))
    title = "Downloaded modules that were migrated only in the copy. Move each to a release without the provider:"
    yield from _listed(title, outcome.downloads)


def _changes(judgements: Sequence[Judgement]) -> list[str]:
    return [f"{judgement.address}: {judgement.text}" for judgement in judgements]


def _listed(title: str, lines: Sequence[str]) -> Iterator[str]:
    yield from [title] if lines else []
    yield from (f"  {line}" for line in lines[:_MOST_LISTED])
    if len(lines) > _MOST_LISTED:
        yield f"  and {len(lines) - _MOST_LISTED:,} more; --format json lists all"


def _table(outcomes: Sequence[Outcome], screen: Screen, given: StackSettings) -> Iterator[str]:
    def row(outcome: Outcome) -> tuple[str, ...]:
        proved = f"{outcome.blocks('same'):,} of {len(outcome.proofs):,}" if outcome.was_planned else "-"
        cells = outcome.root.name, outcome.workspace or "-", proved, outcome.verdict, outcome.next_command(given)
        return tuple(map(printable, cells))

    rows = [_HEADINGS, *map(row, outcomes)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for cells, colour in zip(rows, [None, *(_COLOURS[outcome.exit_code] for outcome in outcomes)], strict=True):
        padded = [cell.ljust(width) for cell, width in zip(cells, widths, strict=True)]
        padded[3] = screen.style(padded[3], fg=colour)
        yield "  ".join(padded).rstrip()


def _conclusion(outcomes: Sequence[Outcome]) -> Iterator[str]:
    counts = Counter(outcome.verdict for outcome in outcomes)
    listed = ", ".join(f"{count:,} {verdict}" for verdict, count in counts.items())
    yield f"{plural(len(outcomes), 'workspace')}: {listed}. Nothing was written."
    if counts["proved"]:
        yield "The order is: rehearse, apply, merge, state."


def to_json(outcomes: Sequence[Outcome], given: StackSettings) -> dict[str, Any]:
    def changes(judgements: Sequence[Judgement]) -> list[dict[str, str]]:
        return [{"address": judgement.address, "change": judgement.text} for judgement in judgements]

    def record(outcome: Outcome) -> dict[str, Any]:
        return {
            "stack": outcome.stack.title(outcome.workspace),
            "state": outcome.location or None,
            "root": outcome.root.name,
            "workspace": outcome.workspace or None,
            "verdict": outcome.verdict,
            "proved": outcome.blocks("same"),
            "blocks": [
                {"address": proof.address, "result": proof.result, "detail": proof.detail or None}
                for proof in outcome.proofs
            ],
            "caused": changes(outcome.caused),
            "due_anyway": changes(outcome.due),
            "downloaded_modules": list(outcome.downloads),
            "without_old_code": outcome.without_old_code or None,
            "error": outcome.error or None,
            "next_command": outcome.next_command(given) or None,
        }

    return {"version": JSON_VERSION, "exit_code": exit_code(outcomes), "workspaces": list(map(record, outcomes))}
