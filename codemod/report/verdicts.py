"""What `codemod verify` prints."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from codemod.project.files import relative
from codemod.report.sections import failure, grouped, place
from codemod.report.summary import Summary, plural
from codemod.report.terminal import Screen
from codemod.results import ONLY_NEW_FAILS, Finding, Migration, Verdict

# The end of a report stays in view.
_COLOURS = {"same": "green", "edited": "yellow", "not checked": "yellow", "different": "red"}


def failures_first(verdict: Verdict) -> bool:
    return not verdict.detail.startswith(ONLY_NEW_FAILS)


def verdicts_json(verdicts: Iterable[Verdict], folder: str) -> list[dict[str, Any]]:
    summary = Summary([Migration([], [], [], [], [], tuple(verdicts))], written=False)
    return list(summary.to_json(folder)["verdicts"])


class VerifyReport:
    """The verdicts as text or JSON. Paths are shown from `folder`. `base` is the old code's revision, if any."""

    def __init__(self, folder: str, base: str | None) -> None:
        self._folder, self._base, self._screen = folder, base, Screen()
        self.verdicts: list[Verdict] = []
        self.other_edits: list[Verdict] = []  # to blocks that were not migrated
        self.errors: list[Finding] = []
        self.left = 0  # blocks that are not migrated

    @property
    def exit_code(self) -> int:
        return 2 if self.errors else int(any(verdict.result == "different" for verdict in self.verdicts))

    @property
    def _summary(self) -> Summary:
        return Summary([Migration([], [], [], [], self.errors, tuple(self.verdicts))], written=False)

    def write_json(self) -> None:
        summary = self._summary
        whole = summary.to_json(self._folder)
        counts = {name.replace(" ", "_"): count for name, count in summary.verdict_counts.items()}
        found = {name: whole[name] for name in ("version", "verdicts", "findings")}
        counts |= {"not_migrated": self.left, "other_edits": len(self.other_edits)}
        edits = verdicts_json(self.other_edits, self._folder)
        found["other_edits"] = [{name: value for name, value in edit.items() if name != "result"} for edit in edits]
        self._screen.write_json(found | {"counts": counts, "exit_code": self.exit_code})

    def write(self) -> None:
        summary, style = self._summary, self._screen.style
        by_result = grouped(summary.verdicts, lambda verdict: str(verdict.result))
        holders = grouped(summary.verdicts, lambda verdict: (verdict.path, verdict.address))
        by_result["edited"] = sorted(self.other_edits)
        for result, colour in _COLOURS.items():
            for module, path, line, address, _, detail in sorted(by_result.get(result, []), key=failures_first):
                shared = f" in {relative(module, self._folder)}" if holders.get((path, address), [])[1:] else ""
                head = f"{place(path, line, self._folder)}: {address}{shared}".removesuffix(": ")
                self._screen.write(f"{style(head)}: {style(result, fg=colour)}: {style(detail)}")
        errors = Screen(err=True)
        for error in summary.findings:
            errors.write(errors.style(f"{place(error.path, error.line, self._folder)}: {error.cause} {error.message}"))
        closing = style(self._closing(summary), bold=True)
        self._screen.write(f"\n{closing}" if self.verdicts else closing)

    def _closing(self, summary: Summary) -> str:
        left = f" Not migrated, so not compared: {plural(self.left, 'block')}." if self.left else ""
        left += f" Edited besides: {plural(len(self.other_edits), 'other block')}." if self.other_edits else ""
        incomplete = failure(summary)
        if self.verdicts or incomplete:
            return " ".join([f"{summary.verdict_totals}.{left}", *incomplete])
        if self._base is not None:
            return f"Nothing to verify: no block has been migrated since {self._base}.{left}"
        return f"Nothing to verify.{left or ' For a migration that is already written, pass --base REV.'}"
