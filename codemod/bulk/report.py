"""The whole run as JSON, as Markdown and as a table for the terminal."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from codemod.bulk.listing import Listed
from codemod.bulk.markdown import code, numbered, one_line, table
from codemod.bulk.order import MergeOrder
from codemod.bulk.workdir import Record

JSON_VERSION = 1
STATUSES = ("planned", "committed", "pushed", "opened", "unchanged", "nothing to do", "failed")

_HEADINGS = ("Repository", "Status", "Migrated", "Left")
_PINNED = "A pinned module changes for its user only once it is released and the pin is raised."
_CIRCLE = "These use each other, or use ones that do, so no order is right for all"


def status(record: Record) -> str:
    if record.error:
        return "failed"
    if record.has_changes:
        return record.stage
    return "unchanged" if record.needs_a_person or record.count("blocks") else "nothing to do"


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

    def exit_code(self, *, exit_zero: bool) -> int:
        is_unfinished = any(record.needs_a_person for record in self.records.values())
        return int(bool(self.counts["failed"]) or (is_unfinished and not exit_zero))

    def _totals(self) -> str:
        counts = ", ".join(f"{self.counts[name]} {name}" for name in STATUSES if self.counts[name])
        repositories = f"{len(self.records)} {'repository' if len(self.records) == 1 else 'repositories'}"
        return f"{repositories}: {counts or 'nothing to do'}. Blocks: {self.migrated:,} migrated, {self.left:,} left."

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
            return [code(entry.name), *_cells(record), ", ".join(links)]

        parts = ["# Migration off hashicorp/template", self._totals()]
        parts.append(table([*_HEADINGS, "Details"], [row(*item) for item in self.records.items()]))
        if failed := [[code(r.repository), code(r.error)] for r in self.records.values() if r.error]:
            parts += ["## Failed", table(["Repository", "Why"], failed)]
        if steps := self._merge_steps(code):
            parts += ["## Merge order", "Merge a module before those that use it.", numbered(steps)]
        return "\n\n".join(parts + self._pin_advice()) + "\n"

    def to_text(self, folder: str, *, verbose: bool) -> str:
        rows = [[*_HEADINGS, ""]]
        rows += [[one_line(r.repository), *_cells(r), one_line(r.pull_request)] for r in self.records.values()]
        width = max(len(row[0]) for row in rows)
        lines = [f"{name:{width}}  {state:13}  {done:>8}  {left:>4}  {url}" for name, state, done, left, url in rows]
        parts = ["\n".join(map(str.rstrip, lines))]
        for record in self.records.values() if verbose else []:
            if findings := record.summary.get("findings"):
                parts.append("\n".join(map(one_line, [record.repository, *map(_finding_line, findings)])))
        if failed := [one_line(f"  {r.repository}: {r.error}") for r in self.records.values() if r.error]:
            parts.append("\n".join(["Failed:", *failed]))
        if steps := self._merge_steps(one_line):
            parts.append("\n".join(["Merge in this order:", numbered(steps), *self._pin_advice()]))
        closing = [self._totals(), f"Patches and summaries: {one_line(os.path.join(folder, 'report.md'))}"]
        advice = {
            "failed": "Run the same command again to retry what failed.",
            "planned": "Run it without --dry-run to commit.",
            "committed": "Add --push to push the branches, or --open-prs to open pull requests too.",
        }
        return "\n\n".join([*parts, "\n".join(closing + [text for name, text in advice.items() if self.counts[name]])])


def _finding_line(finding: dict[str, Any]) -> str:
    parts = [f"{finding['path']}:{finding['line'] or 1}", finding["code"], finding["address"], finding["message"]]
    return "  " + ": ".join(filter(None, parts))


def _cells(record: Record) -> list[str]:
    counts = [str(record.count("migrated")), str(_left(record))] if record.summary else ["-", "-"]
    return [status(record), *counts]
