"""A run of `bulk` as JSON, as Markdown, as a page and as a table for the terminal."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from codemod.report.markdown import code, link, numbered, one_line, table
from codemod.report.risks import COLUMNS, Row
from codemod.report.statuses import STATUSES
from codemod.report.summary import plural

JSON_VERSION = 1
PIN_ADVICE = (
    "A caller gets a module's change only once it is released and the caller's version or ref is raised (--raise-pins)."
)

_HEADINGS = ("Repository", "Status", "Migrated", "Left")
_CIRCLE = "These call each other, or call ones that do, so no order is right for all"
_MOST_NAMES = 5  # in one sentence
_MOST_UNINSPECTED = 10  # on the terminal, without --verbose

Spell = Callable[[str], str]  # makes a name safe for one format


class Need(NamedTuple):
    """A repository that is to be merged before another."""

    name: str
    is_pinned: bool  # to a ref or a registry release, which a merge alone does not move


class Order(NamedTuple):
    """Repositories by name. It may hold some of other shards."""

    waves: Sequence[Sequence[str]]
    circle: Sequence[str]  # those that no order fits
    needs: Mapping[str, Sequence[Need]]


class Member(NamedTuple):
    """One repository of the fleet."""

    row: Row
    files: str  # the path of its patch and its pull request's text from the report, without the suffix
    details: Mapping[str, Any]  # more fields for its entry in report.json
    warnings: Sequence[str] = ()
    raised_pins: Sequence[str] = ()


def repositories(count: int) -> str:
    return f"{count:,} {'repository' if count == 1 else 'repositories'}"


def progress_text(row: Row) -> str:
    left = f", {_left(row)} left" if _left(row) else ""
    return one_line(f"{row.name}: {row.label}{left}")


class FleetReport:
    def __init__(self, members: Sequence[Member], order: Order) -> None:
        self.members, self.order = members, order
        self.rows = [member.row for member in members]
        self.counts = Counter(row.status for row in self.rows)
        self.migrated, self.left = sum(map(_migrated, self.rows)), sum(map(_left, self.rows))

    @cached_property
    def next_steps(self) -> list[str]:
        """Sentences in the order to follow them, with commands in backticks."""
        counts = self.counts
        awaited = {wait.repository for row in self.rows for wait in row.waits_for}
        pinned = {need.name for needs in self.order.needs.values() for need in needs if need.is_pinned}
        ready = [row for row in self.rows if row.status == "merged" and not row.waits_for and not _left(row)]
        to_release = [row.name for row in ready if row.name in pinned]
        with_work_left = sum(bool(row.summary.get("exit_code")) for row in self.rows)
        steps = [
            (counts["failed"], "Fix what failed, and run the same command again."),
            (counts["closed"], "Ask the owners to reopen each closed pull request, or pass another `--branch`."),
            (with_work_left, f"Finish {repositories(with_work_left)} by hand: `--verbose` prints what is left."),
            (counts["planned"], "Run it without `--dry-run` to commit."),
            (counts["committed"], "Add `--push` to push the branches, or `--open-prs` to open pull requests too."),
            (counts["pushed"], "Add `--open-prs` to open pull requests for the pushed branches."),
            (counts["opened"], f"Have {plural(counts['opened'], 'pull request')} merged. Each run shows which are."),
            (to_release, f"Tag a release of {_some(to_release)}, if there is none since the merge."),
            (awaited, "Once the modules under Waiting are merged and released, run it again with `--raise-pins`."),
            (counts["merged"], "After a merge, `codemod status` in a root module shows whether its state is clean."),
            (
                self._uninspected,
                f"`init` may still need the provider for {plural(len(self._uninspected), 'remote module')} that this "
                "run has not inspected. List the repositories that are yours, and add `--raise-pins` or `--vendor` "
                "for the others.",
            ),
        ]
        return [step for applies, step in steps if applies]

    @cached_property
    def _uninspected(self) -> dict[str, list[str]]:
        """The repositories that call each source."""
        callers: dict[str, list[str]] = {}
        for row in self.rows:
            for source in dict.fromkeys(module.source for module in row.uninspected):
                callers.setdefault(source, []).append(row.name)
        return dict(sorted(callers.items(), key=lambda item: (-len(item[1]), item[0])))

    def _totals(self) -> str:
        in_order = sorted(self.rows, key=lambda row: (list(STATUSES).index(row.status), row.label))
        counts = ", ".join(f"{count:,} {label}" for label, count in Counter(row.label for row in in_order).items())
        blocks = f"Blocks: {self.migrated:,} migrated, {self.left:,} left."
        return f"{repositories(len(self.rows))}: {counts or 'nothing to do'}. {blocks}"

    def _remarks(self) -> dict[str, list[tuple[str, str]]]:
        """Under each heading, repositories and what there is to say of them."""
        rows, members = self.rows, self.members
        found = {
            "Failed": [(row.name, row.error) for row in rows if row.error],
            "Closed": [(row.name, f"{row.pull_request} is closed") for row in rows if row.status == "closed"],
            "Risks between repositories": [(m.row.name, text) for m in members for text in m.warnings],
            "Pins raised": [(m.row.name, text) for m in members for text in m.raised_pins],
            "Waiting": [(row.name, f"for {name} {why}") for row in rows for name, why in row.waits_for],
        }
        return {heading: remarks for heading, remarks in found.items() if remarks}

    def _merge_steps(self, spell: Spell) -> list[str]:
        def step(name: str) -> str:
            needs = self.order.needs.get(name, [])
            used = ", ".join(f"{spell(need.name)}, pinned" if need.is_pinned else spell(need.name) for need in needs)
            return f"{spell(name)} (uses {used})" if used else spell(name)

        steps = ["; ".join(map(step, wave)) for wave in self.order.waves]
        if self.order.circle:
            steps.append(f"{_CIRCLE}: {'; '.join(map(step, self.order.circle))}")
        return steps

    def _pin_advice(self) -> list[str]:
        return [PIN_ADVICE] if any(need.is_pinned for needs in self.order.needs.values() for need in needs) else []

    def to_json(self) -> dict[str, Any]:
        def repository(member: Member) -> dict[str, Any]:
            row = member.row
            return {
                "repository": row.name,
                "status": row.status,
                "error": row.error or None,
                "pull_request": row.pull_request or None,
                "request_state": row.request_state or None,
                "patch": f"{member.files}.patch" if row.summary else None,
                "markdown": f"{member.files}.md" if row.summary else None,
                "merge_after": [need.name for need in self.order.needs.get(row.name, [])],
                "wave": row.wave,
                **member.details,
                "uninspected": [module._asdict() for module in row.uninspected],
                "risks": row.risks._asdict(),
                "routine": row.is_routine,
                "summary": row.summary or None,
            }

        return {
            "version": JSON_VERSION,
            "counts": {name: self.counts[name] for name in STATUSES},
            "blocks": {"migrated": self.migrated, "left": self.left},
            "next_steps": self.next_steps,
            "merge_order": self.order.waves,
            "merge_circle": self.order.circle,
            "repositories": list(map(repository, self.members)),
        }

    def to_markdown(self) -> str:
        def cells(member: Member) -> list[str]:
            row = member.row
            targets = {
                "summary": f"{member.files}.md" if row.summary else "",
                "patch": f"{member.files}.patch" if row.summary.get("files") else "",
                "pull request": row.pull_request,
            }
            links = ", ".join(link(text, target) for text, target in targets.items() if target)
            return [code(row.name), *_cells(row)[:2], *(str(count or "") for count in row.risks), links]

        parts = [
            "# Migration off hashicorp/template",
            f"{self._totals()} [The review page](report.html) has the diffs.",
        ]
        if self.next_steps:
            parts += ["## Next steps", numbered(self.next_steps)]
        headings = [*_HEADINGS[:3], *(column.heading for column in COLUMNS.values()), "Details"]
        riskiest_first = sorted(self.members, key=lambda member: member.row.rank)
        parts += ["## Repositories", table(headings, list(map(cells, riskiest_first)))]
        for heading, remarks in self._remarks().items():
            parts += [f"## {heading}", table(["Repository", "Detail"], [list(map(code, pair)) for pair in remarks])]
        if self._uninspected:
            rows = [[code(source), ", ".join(map(code, names))] for source, names in self._uninspected.items()]
            parts += ["## Remote modules not inspected", table(["Source", "Called by"], rows)]
        if steps := self._merge_steps(code):
            parts += ["## Merge order", "Merge a module before its callers.", numbered(steps)]
        return "\n\n".join(parts + self._pin_advice()) + "\n"

    def to_html(self, patches: Iterable[bytes], urls: Iterable[str]) -> str:
        """`patches` are in the order of the members. The credentials of `urls` are hidden wherever they stand."""
        from codemod.report.page import render

        rows = [replace(row, patch=patch) if patch else row for row, patch in zip(self.rows, patches, strict=True)]
        return render(rows, next_steps=self.next_steps, urls=urls)

    def to_text(self, folder: str, *, verbose: bool) -> str:
        parts = [self._table()]
        for row in self.rows if verbose else []:
            if findings := row.listed("findings"):
                parts.append("\n".join(map(one_line, [row.name, *map(_finding_line, findings)])))
        for heading, remarks in self._remarks().items():
            parts.append("\n".join([f"{heading}:", *(one_line(f"  {name}: {text}") for name, text in remarks)]))
        if lines := [
            f"  {one_line(source)}, in {_some(names, one_line)}" for source, names in self._uninspected.items()
        ]:
            if not verbose and len(lines) > _MOST_UNINSPECTED:
                lines[_MOST_UNINSPECTED:] = [f"  and {len(lines) - _MOST_UNINSPECTED:,} more, which report.md lists"]
            parts.append("\n".join(["Remote modules not inspected:", *lines]))
        if steps := self._merge_steps(one_line):
            parts.append("\n".join(["Merge in this order:", numbered(steps), *self._pin_advice()]))
        closing = [self._totals(), f"Patches and summaries: {one_line(os.path.join(folder, 'report.md'))}"]
        closing.append(f"To review them in a browser: {one_line(os.path.join(folder, 'report.html'))}")
        parts.append("\n".join(closing))
        if self.next_steps:
            parts.append(f"Next steps:\n{numbered(self.next_steps)}")
        return "\n\n".join(parts)

    def _table(self) -> str:
        rows = [[*_HEADINGS, ""], *([one_line(r.name), *_cells(r), one_line(r.pull_request)] for r in self.rows)]
        first, second = (max(len(row[column]) for row in rows) for column in (0, 1))
        lines = (
            f"{name:{first}}  {state:{second}}  {done:>8}  {left:>4}  {url}" for name, state, done, left, url in rows
        )
        return "\n".join(map(str.rstrip, lines))


def _some(names: Sequence[str], spell: Spell = code) -> str:
    more = len(names) - _MOST_NAMES
    return ", ".join(map(spell, names[:_MOST_NAMES])) + (f" and {more:,} more" if more > 0 else "")


def _migrated(row: Row) -> int:
    return int(row.summary.get("counts", {}).get("migrated", 0))


def _left(row: Row) -> int:
    return int(row.summary.get("counts", {}).get("blocks", 0)) - _migrated(row)


def _finding_line(finding: dict[str, Any]) -> str:
    cause = finding.get("cause", finding["code"])  # older releases stored none
    parts = [f"{finding['path']}:{finding['line'] or 1}", cause, finding["address"], finding["message"]]
    return "  " + ": ".join(filter(None, parts))


def _cells(row: Row) -> list[str]:
    return [row.label, str(_migrated(row)), str(_left(row))] if row.summary else [row.label, "-", "-"]
