"""The report of `codemod status`, as text, Markdown and JSON."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from codemod.archived import PROVIDER_SOURCE
from codemod.live.status.advice import Step
from codemod.live.status.reasons import Kind, Reason, StackStatus
from codemod.project.files import relative
from codemod.report import markdown
from codemod.report.sections import grouped
from codemod.report.terminal import Screen, printable

JSON_VERSION = 1
_HEADINGS: dict[Kind, str] = {"code": "Code", "module": "Remote modules", "lock": "Lock file", "state": "State"}
_COLUMNS = ("Stack", "Result", *_HEADINGS.values(), "State is at")


def exit_code(rows: Sequence[StackStatus]) -> int:
    return max((row.exit_code for row in rows), default=1)


def write_text(rows: Sequence[StackStatus], steps: Sequence[Step], screen: Screen) -> None:
    sections = [[screen.style(_headline(rows), bold=True)]]
    if rows[1:]:
        sections.append(aligned([_COLUMNS, *map(_cells, rows)]))
    for heading, entries in _details(rows).items():
        lines = [screen.style(f"{heading}:", bold=True)]
        for place, text, detail in entries:
            lines.append(f"  {screen.style(place, fg='cyan')}  {printable(text)}".rstrip())
            lines += [screen.prose(line, "      ") for line in detail.splitlines() if line.strip()]
        sections.append(lines)
    sections.append([screen.prose(note) for note in _notes(rows)])
    if len(steps) == 1:
        sections.append([screen.prose(steps[0].sentence, label="Next: ")])
    elif steps:
        numbered = (screen.prose(step.sentence, "  ", f"{number}. ") for number, step in enumerate(steps, 1))
        sections.append([screen.style("Next:", bold=True), *numbered])
    screen.write_sections(sections)


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def to_markdown(rows: Sequence[StackStatus], steps: Sequence[Step]) -> str:
    table = [[markdown.code(name), *counts, markdown.code(at)] for name, *counts, at in map(_cells, rows)]
    parts = [f"## Status of {PROVIDER_SOURCE}", _totals(rows), markdown.table(_COLUMNS, table)]
    for heading, entries in _details(rows).items():
        items = (" ".join(markdown.code(" ".join(text.split())) for text in entry if text) for entry in entries)
        parts += [f"### {heading}", "\n".join(f"- {item}" for item in items)]
    parts += _notes(rows)
    if steps:
        parts += ["### Next", markdown.numbered(list(map(_step_as_markdown, steps)))]
    return "\n\n".join(parts)


def _step_as_markdown(step: Step) -> str:
    names = ", ".join(map(markdown.code, step.names))
    return " ".join(filter(None, [markdown.code(step.command), step.text, names]))


def to_json(rows: Sequence[StackStatus], steps: Sequence[Step]) -> dict[str, Any]:
    def reason(found: Reason) -> dict[str, Any]:
        fields = found._asdict() | {"path": found.path and relative(found.path, ".")}
        return {name: value or None for name, value in fields.items() if name != "module"}

    def stack(row: StackStatus) -> dict[str, Any]:
        return {
            "stack": row.name,
            "root": row.stack.root.name,
            "workspace": row.workspace or None,
            "state": row.location or None,
            "verdict": row.verdict,
            "reasons": list(map(reason, row.reasons)),
            "unread": [{"kind": kind, "error": error} for kind, error in row.unread],
        }

    return {
        "version": JSON_VERSION,
        "exit_code": exit_code(rows),
        "stacks": list(map(stack, rows)),
        "notes": _notes(rows),
        "next_steps": [step.sentence for step in steps],
        "next_commands": [step.command for step in steps if step.command],
    }


def _headline(rows: Sequence[StackStatus]) -> str:
    if len(rows) != 1:
        return _totals(rows)
    name, location = rows[0].name, rows[0].location
    return {
        "needs the provider": f"{name}: `init` still needs {PROVIDER_SOURCE}.",
        "not fully read": f"{name}: `init` may still need {PROVIDER_SOURCE}.",
        "no state": f"{name}: the code does not need {PROVIDER_SOURCE}, but there is no state at {location}.",
        "clean": f"{name}: neither the code, its modules, the lock file nor {location} needs {PROVIDER_SOURCE}.",
    }[rows[0].verdict]


def _totals(rows: Sequence[StackStatus]) -> str:
    counts = Counter(row.verdict for row in rows)
    needing = counts.pop("needs the provider", 0)
    others = "".join(f" {verdict.capitalize()}: {count:,}." for verdict, count in counts.items())
    return f"Stacks in which `init` still needs {PROVIDER_SOURCE}: {needing:,} of {len(rows):,}.{others}"


def _cells(row: StackStatus) -> list[str]:
    def count(kind: Kind) -> str:
        if found := len(row.of_kind(kind)):
            return f"{found:,}"
        return "not read" if row.lacks(kind) else "none" if kind == "state" and not row.has_state else "-"

    return [row.name, row.verdict, *map(count, _HEADINGS), row.location]


def _details(rows: Sequence[StackStatus]) -> dict[str, list[tuple[str, str, str]]]:
    """Under each heading: a place, what is there, and more to know. What stacks share stands once."""
    shared = grouped(dict.fromkeys(reason for row in rows for reason in row.reasons), lambda reason: reason.kind)
    found = {_HEADINGS[kind]: list(dict.fromkeys(map(_entry, shared.get(kind, [])))) for kind in _HEADINGS}
    found["State"] = list(_state_entries(rows))
    unread = grouped(((row.name, error) for row in rows for _, error in row.unread), lambda pair: pair[1])
    found["Could not be read"] = [(", ".join(name for name, _ in same), "", error) for error, same in unread.items()]
    return {heading: entries for heading, entries in found.items() if entries}


def _entry(reason: Reason) -> tuple[str, str, str]:
    version = f" {reason.version}" if reason.version not in reason.source else ""
    what = f"{reason.what} is {reason.source}{version}" if reason.source else reason.what
    return reason.place, what, reason.detail


def _state_entries(rows: Sequence[StackStatus]) -> Iterator[tuple[str, str, str]]:
    """With many stacks the table has the counts, and `codemod state` the addresses."""
    for row in rows if len(rows) == 1 else ():
        yield from ((row.location, reason.what, "") for reason in row.of_kind("state"))


def _notes(rows: Sequence[StackStatus]) -> list[str]:
    return list(dict.fromkeys(row.may_have_written for row in rows if row.may_have_written))
