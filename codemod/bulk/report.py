"""The whole run as JSON, as Markdown, as a page and as a table for the terminal."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from codemod.bulk.errors import is_of_the_machine
from codemod.bulk.graph.facts import distinct
from codemod.bulk.graph.order import MergeOrder
from codemod.bulk.listing import Listed
from codemod.bulk.publish.markdown import code, numbered, one_line, table
from codemod.bulk.workdir import Record
from codemod.report.risks import COLUMNS, Blocker, Row

JSON_VERSION = 1
STATUSES = ("planned", "committed", "pushed", "opened", "unchanged", "waiting", "nothing to do", "failed")

_HEADINGS = ("Repository", "Status", "Migrated", "Left")
_PINNED = "A pinned module changes for its user only once it is released and the pin is raised (--raise-pins)."
_CIRCLE = "These use each other, or use ones that do, so no order is right for all"


def status(record: Record) -> str:
    if record.error:
        return "failed"
    if record.has_changes:
        return record.stage
    if record.summary.get("exit_code") or record.count("blocks"):
        return "unchanged"
    return "waiting" if record.waits else "nothing to do"


def repositories(count: int) -> str:
    return f"{count} {'repository' if count == 1 else 'repositories'}"


def _waits(record: Record) -> list[Blocker]:
    return list(dict.fromkeys(Blocker(wait.chain[0], wait.reason) for wait in record.waits))


def _is_withdrawn(record: Record) -> bool:
    """Whether its branch migrates a block that a caller has since shown to be unsafe."""
    return bool(record.pushed and record.risks_to_callers and not record.has_changes and not record.error)


def _warnings(record: Record) -> list[str]:
    withdrawn = f"Do not merge its branch {record.branch}, which was pushed before this risk was known."
    risks = [risk.sentence for risk in (*record.risks_to_callers, *record.risks)]
    return list(dict.fromkeys(risks)) + [withdrawn] * _is_withdrawn(record)


def _notes(record: Record) -> list[str]:
    return [f"{pin.path}: {pin.sentence}" for pin in distinct(record.raised)] + _warnings(record)


def _left(record: Record) -> int:
    return record.count("blocks") - record.count("migrated")


def progress_text(record: Record) -> str:
    left = f", {_left(record)} left" if _left(record) else ""
    return one_line(f"{record.repository}: {status(record)}{left}")


class FleetReport:
    def __init__(self, records: Mapping[Listed, Record], order: MergeOrder) -> None:
        self.records, self.order = records, order
        self.counts = Counter(map(status, records.values()))
        self.migrated = sum(record.count("migrated") for record in records.values())
        self.left = sum(map(_left, records.values()))
        waves = {entry: number for number, wave in enumerate(order.waves, 1) for entry in wave}
        self.rows = {
            entry: Row(
                entry.name,
                status(record),
                record.summary,
                wave=waves.get(entry),
                uses=record.dependencies,
                waits_for=_waits(record),
                notes=_notes(record),
                error=record.error,
                pull_request=record.pull_request,
            )
            for entry, record in records.items()
        }

    def exit_code(self, *, exit_zero: bool) -> int:
        if any(is_of_the_machine(record.error) for record in self.records.values()):
            return 2
        is_unfinished = any(record.needs_a_person for record in self.records.values())
        return int(bool(self.counts["failed"]) or (is_unfinished and not exit_zero))

    def _totals(self) -> str:
        counts = ", ".join(f"{self.counts[name]} {name}" for name in STATUSES if self.counts[name])
        blocks = f"Blocks: {self.migrated:,} migrated, {self.left:,} left."
        return f"{repositories(len(self.records))}: {counts or 'nothing to do'}. {blocks}"

    def _remarks(self) -> dict[str, list[tuple[str, str]]]:
        """Under each heading, repositories and what there is to say of them."""
        records = self.records.values()
        found = {
            "Failed": [(r.repository, r.error) for r in records if r.error],
            "Risks between repositories": [(r.repository, text) for r in records for text in _warnings(r)],
            "Pins raised": [
                (r.repository, f"{pin.path}: {pin.sentence}") for r in records for pin in distinct(r.raised)
            ],
            "Waiting": [(r.repository, f"for {name} {why}") for r in records for name, why in _waits(r)],
        }
        return {heading: remarks for heading, remarks in found.items() if remarks}

    def _merge_steps(self, spell: Callable[[str], str]) -> list[str]:
        def step(entry: Listed) -> str:
            needs = self.order.needs.get(entry, [])
            used = ", ".join(spell(need.entry.name) + ", pinned" * need.is_pinned for need in needs)
            return spell(entry.name) + (f" (uses {used})" if used else "")

        steps = ["; ".join(map(step, wave)) for wave in self.order.waves]
        return steps + [f"{_CIRCLE}: {'; '.join(map(step, self.order.circle))}"] * bool(self.order.circle)

    def _pin_advice(self) -> list[str]:
        return [_PINNED] * any(need.is_pinned for needs in self.order.needs.values() for need in needs)

    def merge_first(self, entry: Listed) -> str:
        """The end of one repository's pull request."""
        if not (needs := self.order.needs.get(entry, [])):
            return ""
        lines = []
        for need in needs:
            link = self.records[need.entry].pull_request if need.entry in self.records else ""
            lines.append(f"- {code(need.entry.name)}{' (pinned)' * need.is_pinned} {link}".rstrip())
        advice = [_PINNED] * any(need.is_pinned for need in needs)
        return "\n\n".join(["\n## Merge first", "This code uses modules from:", "\n".join(lines), *advice]) + "\n"

    def to_json(self) -> dict[str, Any]:
        def repository(entry: Listed, record: Record) -> dict[str, Any]:
            return {
                "repository": entry.name,
                "status": status(record),
                "error": record.error or None,
                "branch": record.branch if record.commit else None,
                "commit": record.commit or None,
                "pull_request": record.pull_request or None,
                "patch": f"results/{entry.id}.patch" if record.summary else None,
                "markdown": f"results/{entry.id}.md" if record.summary else None,
                "merge_after": [need.entry.name for need in self.order.needs.get(entry, [])],
                "wave": self.rows[entry].wave,
                "waiting_for": [wait._asdict() for wait in record.waits],
                "raised_pins": [pin._asdict() for pin in record.raised],
                "caller_risks": [risk._asdict() for risk in dict.fromkeys([*record.risks_to_callers, *record.risks])],
                "risks": self.rows[entry].risks._asdict(),
                "routine": self.rows[entry].is_routine,
                "summary": record.summary or None,
            }

        return {
            "version": JSON_VERSION,
            "counts": {name: self.counts[name] for name in STATUSES},
            "blocks": {"migrated": self.migrated, "left": self.left},
            "merge_order": [[entry.name for entry in wave] for wave in self.order.waves],
            "merge_circle": [entry.name for entry in self.order.circle],
            "repositories": [repository(*item) for item in self.records.items()],
        }

    def to_markdown(self) -> str:
        def row(entry: Listed, record: Record) -> list[str]:
            links = [f"[summary](results/{entry.id}.md)"] * bool(record.summary)
            links += [f"[patch](results/{entry.id}.patch)"] * record.has_changes
            links += [f"[pull request]({record.pull_request})"] * bool(record.pull_request)
            risks = [str(count or "") for count in self.rows[entry].risks]
            return [code(entry.name), *_cells(record)[:2], *risks, ", ".join(links)]

        headings = [*_HEADINGS[:3], *(column.heading for column in COLUMNS.values()), "Details"]
        riskiest_first = sorted(self.records, key=lambda entry: self.rows[entry].rank)
        parts = [
            "# Migration off hashicorp/template",
            f"{self._totals()} [The review page](report.html) has the diffs.",
        ]
        parts.append(table(headings, [row(entry, self.records[entry]) for entry in riskiest_first]))
        for heading, remarks in self._remarks().items():
            parts += [f"## {heading}", table(["Repository", "Detail"], [list(map(code, cells)) for cells in remarks])]
        if steps := self._merge_steps(code):
            parts += ["## Merge order", "Merge a module before those that use it.", numbered(steps)]
        return "\n\n".join(parts + self._pin_advice()) + "\n"

    def to_html(self, patch_of: Callable[[Listed], bytes]) -> str:
        from codemod.report.page import render

        return render([replace(row, patch=patch_of(entry)) for entry, row in self.rows.items()])

    def to_text(self, folder: str, *, verbose: bool) -> str:
        rows = [[*_HEADINGS, ""]]
        rows += [[one_line(r.repository), *_cells(r), one_line(r.pull_request)] for r in self.records.values()]
        width = max(len(row[0]) for row in rows)
        lines = [f"{name:{width}}  {state:13}  {done:>8}  {left:>4}  {url}" for name, state, done, left, url in rows]
        parts = ["\n".join(map(str.rstrip, lines))]
        for record in self.records.values() if verbose else []:
            if findings := record.summary.get("findings"):
                parts.append("\n".join(map(one_line, [record.repository, *map(_finding_line, findings)])))
        for heading, remarks in self._remarks().items():
            parts.append("\n".join([f"{heading}:", *(one_line(f"  {name}: {text}") for name, text in remarks)]))
        if steps := self._merge_steps(one_line):
            parts.append("\n".join(["Merge in this order:", numbered(steps), *self._pin_advice()]))
        closing = [self._totals(), f"Patches and summaries: {one_line(os.path.join(folder, 'report.md'))}"]
        closing.append(f"To review them in a browser: {one_line(os.path.join(folder, 'report.html'))}")
        advice = {
            "failed": "Run the same command again to retry what failed.",
            "planned": "Run it without --dry-run to commit.",
            "committed": "Add --push to push the branches, or --open-prs to open pull requests too.",
            "waiting": "Once what they wait for is merged and released, run it again with --raise-pins.",
        }
        return "\n\n".join([*parts, "\n".join(closing + [text for name, text in advice.items() if self.counts[name]])])


def _finding_line(finding: dict[str, Any]) -> str:
    parts = [f"{finding['path']}:{finding['line'] or 1}", finding["code"], finding["address"], finding["message"]]
    return "  " + ": ".join(filter(None, parts))


def _cells(record: Record) -> list[str]:
    counts = [str(record.count("migrated")), str(_left(record))] if record.summary else ["-", "-"]
    return [status(record), *counts]
