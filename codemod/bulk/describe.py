"""One repository's migration in words: the commit message and the pull request's text."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence

from codemod.bulk.markdown import code, numbered, one_line, table
from codemod.project.files import relative
from codemod.report.sections import place
from codemod.report.summary import Summary, plural
from codemod.results import Finding, Use, Verdict
from codemod.transforms import REGISTRY

TITLE = "Move off the archived hashicorp/template provider"

_TABLE_CHARACTERS = 8000  # seven tables stay within GitHub's 65,536 for a description
_LINES_IN_A_COMMIT = 30


def _place(item: Use | Finding | Verdict, base: str) -> str:
    return place(item.path, item.line, base)


def _outcome(summary: Summary) -> str:
    counts = summary.counts
    if not (summary.uses or summary.changes or summary.exit_code):
        return "Nothing to do."
    parts = [f"Migrates {counts['migrated']} of {plural(len(summary.uses), 'block')}"] if summary.uses else []
    if removed := sum(declaration.removed for declaration in summary.declarations):
        parts.append(f"{'removes' if parts else 'Removes'} {plural(removed, 'declaration')} of the provider")
    sentences = [" and ".join(parts) + "."] if parts else []
    left = {finding.code for finding in summary.at_level("left")}
    if left - {"T902"} or counts["migrated"] < len(summary.uses) or removed < len(summary.declarations):
        sentences.append("The provider is still needed for what is left.")
    if "T902" in left:
        sentences.append("Some code still needs Terraform's own 0.12 upgrade.")
    return " ".join(sentences)


def commit_message(summary: Summary, base: str) -> str:
    def section(heading: str, lines: Sequence[str]) -> list[str]:
        shown = [f"- {one_line(line)[:500]}" for line in lines[:_LINES_IN_A_COMMIT]]
        shown += [f"- and {len(lines) - len(shown):,} more"] if len(lines) > len(shown) else []
        return ["\n".join([heading, *shown])] if lines else []

    changed = [f"{relative(u.path, base)}: {u.address} -> {u.replacement}" for u in summary.with_status("migrated")]
    floors = [f"{relative(floor.path, base)}: {floor.message}" for floor in summary.floors_raised]
    left = [f"{_place(f, base)}: {f'{f.code} {f.address}'.strip()}: {f.message}" for f in summary.at_level("left")]
    left += [f"{_place(use, base)}: {use.address}: {use.status}" for use in summary.with_status("skipped", "ignored")]
    parts = [TITLE, textwrap.fill(_outcome(summary), 72), *section("Changed:", changed + floors)]
    return "\n\n".join([*parts, *section("Left:", left), textwrap.fill(" ".join(summary.rollout_steps), 72)])


def pull_request_text(summary: Summary, base: str, *, verified: bool) -> str:
    parts = [_outcome(summary)]

    def section(heading: str, columns: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        if rows:
            parts.extend([f"## {heading}", table(columns, rows, limit=_TABLE_CHARACTERS)])

    def where(item: Use | Finding | Verdict) -> list[str]:
        return [code(_place(item, base)), code(item.address)]

    def explained(findings: Sequence[Finding]) -> list[list[str]]:
        return [[*where(f), f"{f.code} {code(f.message)}", REGISTRY.codes[f.code].next_step] for f in findings]

    migrated = [[*where(use), code(use.replacement)] for use in summary.with_status("migrated")]
    gone = [[code(relative(d.path, base)), code(d.what), "removed"] for d in summary.declarations if d.removed]
    section("Changes", ["Where", "Was", "Now"], migrated + gone)
    by_choice = [[*where(use), use.status, ""] for use in summary.with_status("skipped", "ignored")]
    section("Blocks left", ["Where", "Block", "Why", "Next step"], explained(summary.at_level("left")) + by_choice)
    if steps := summary.steps_for_what_is_left:
        parts.append(" ".join(steps))
    floors = summary.floors_raised
    section("Version floors raised", ["Where", "Change"], [[where(f)[0], code(f.message)] for f in floors])
    section("Open until you check a plan", ["Where", "Block", "Note", "Next step"], explained(summary.open_points))
    shown = {*floors, *summary.open_points}
    notes = [note for note in summary.at_level("note") if note not in shown]
    section("Notes", ["Where", "Block", "Note", "Next step"], explained(notes))
    if summary.changes or summary.verdicts:
        totals = f"Old and new code, rendered by the real engine: {summary.verdict_totals}."
        parts += ["## Verification", totals if verified else "`--verify` was not run."]
        if doubts := [[*where(v), v.result, code(v.detail)] for v in summary.verdicts if v.result != "same"]:
            parts.append(table(["Where", "Block", "Result", "Detail"], doubts, limit=_TABLE_CHARACTERS))
    if summary.changes:
        parts += ["## State steps", numbered(summary.rollout_steps)]
    return "\n\n".join(parts) + "\n"
