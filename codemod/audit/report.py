"""What `codemod audit` prints."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

from codemod.archived import PROVIDER_SOURCE
from codemod.audit.run import Audited, AuditedCommit
from codemod.project.files import relative
from codemod.report.sections import grouped, place
from codemod.report.summary import JSON_VERSION, Summary, plural
from codemod.report.terminal import Screen
from codemod.report.verdicts import failures_first, verdicts_json
from codemod.results import Finding, Migration

_TODAY = {
    "still there": "It is still there today",
    "fixed": "It has been fixed since",
    "changed since": "The code has changed since",
}
_SHALLOW = " This clone is shallow: run `git fetch --unshallow` to audit all of its history."


class AuditReport:
    """The audited commits as text or JSON. Paths are shown from `folder`."""

    def __init__(self, folder: str) -> None:
        self._folder, self._screen = folder, Screen()
        self.commits: list[AuditedCommit] = []
        self.errors: list[Finding] = []
        self.is_shallow = False

    @property
    def _counts(self) -> dict[str, int]:
        blocks = [block for commit in self.commits for block in commit.blocks]
        results = Counter(block.verdict.result.replace(" ", "_") for block in blocks)
        return {
            "commits": len(self.commits),
            **{name: results[name] for name in ("same", "different", "not_checked")},
            "still_there": sum(block.today == "still there" for block in blocks),
            "other_edits": sum(len(commit.other_edits) for commit in self.commits),
        }

    @property
    def exit_code(self) -> int:
        return 2 if self.errors else int(bool(self._counts["still_there"]))

    def write_json(self) -> None:
        findings = Summary([Migration([], [], [], [], self.errors)], written=False).to_json(self._folder)["findings"]
        commits = [
            commit._asdict() | {"verdicts": list(map(self._record, blocks)), "other_edits": len(edits)}
            for commit, blocks, edits in self.commits
        ]
        found = {"commits": commits, "findings": findings, "counts": self._counts, "shallow": self.is_shallow}
        self._screen.write_json({"version": JSON_VERSION, **found, "exit_code": self.exit_code})

    def _record(self, block: Audited) -> dict[str, Any]:
        module = block.module_today and relative(block.module_today, self._folder)
        extra = {"today": block.today, "module_today": module, "result_today": block.result_today, "fix": block.fix}
        began_in = block.began_in.id if block.began_in else None
        return verdicts_json([block.verdict], self._folder)[0] | extra | {"began_in": began_in}

    def write(self) -> None:
        errors = Screen(err=True)
        for error in self.errors:
            errors.write(errors.style(f"{place(error.path, error.line, self._folder)}: {error.cause} {error.message}"))
        self._screen.write_sections(
            [*map(self._commit, self.commits), [self._screen.style(self._closing(), bold=True)]]
        )

    def _commit(self, audited: AuditedCommit) -> Iterator[str]:
        (commit, blocks, edits), style = audited, self._screen.style
        by_result = grouped(blocks, lambda block: str(block.verdict.result))
        yield style(f"{commit.id[:12]} {commit.date} {commit.subject}", bold=True)
        for verdict, began_in, today, module, result, fix in sorted(
            by_result.get("different", []), key=lambda b: failures_first(b.verdict)
        ):
            head = style(f"{place(verdict.path, verdict.line, self._folder)}: {verdict.address}".removesuffix(": "))
            yield f"  {head}: {style('different', fg='red')}: {style(verdict.detail)}"
            if began_in:
                yield style(f"    Its migration began in {began_in.id[:12]}: {began_in.subject}")
            moved = f", in {relative(module, self._folder)}" if module and module != verdict.module else ""
            yield style(f"    {_TODAY[today or 'changed since']}{moved}.")
            if result and today == "changed since":
                yield style(f"    Today it is {result}")
            if fix and today != "fixed":
                yield "    This renders what the old block did:"
                yield from (style(f"      {line}") for line in fix.split("\n"))
        for reason, alike in grouped(by_result.get("not checked", []), lambda block: block.verdict.detail).items():
            first, more = alike[0].verdict, f" and {len(alike) - 1} more" if alike[1:] else ""
            head = style(f"{place(first.path, first.line, self._folder)}: {first.address}{more}")
            yield f"  {head}: {style('not checked', fg='yellow')}: {style(reason)}"
        totals = ", ".join(
            f"{len(by_result.get(result, []))} {result}" for result in ("same", "different", "not checked")
        )
        yield f"  {totals}." + (f" Edited besides: {plural(len(edits), 'other block')}." if edits else "")

    def _closing(self) -> str:
        counts = self._counts
        shallow = _SHALLOW if self.is_shallow else ""
        incomplete = f" The run is incomplete: {plural(len(self.errors), 'error')}." if self.errors else ""
        if not self.commits:
            return f"No commit removed a block of {PROVIDER_SOURCE} here.{shallow}{incomplete}"
        totals = "{same:,} same, {different:,} different ({still_there:,} still there), {not_checked:,} not checked"
        return f"{plural(len(self.commits), 'commit')}: {totals.format_map(counts)}.{shallow}{incomplete}"
