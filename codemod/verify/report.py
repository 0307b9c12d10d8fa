"""What `codemod verify` prints."""

from __future__ import annotations

from codemod.project.files import relative
from codemod.report.sections import failure, grouped, place
from codemod.report.summary import Summary, plural
from codemod.report.terminal import Screen
from codemod.results import Finding, Migration, Verdict

_COLOURS = {"same": "green", "not checked": "yellow", "different": "red"}  # the end of a report stays in view


class Report:
    """Paths are shown from `folder`. `base` is the revision that the old code came from, if any."""

    def __init__(self, folder: str, base: str | None) -> None:
        self._folder, self._base, self._screen = folder, base, Screen()
        self.verdicts: list[Verdict] = []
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
        self._screen.write_json(found | {"counts": counts | {"not_migrated": self.left}, "exit_code": self.exit_code})

    def write(self) -> None:
        summary, style = self._summary, self._screen.style
        by_result = grouped(summary.verdicts, lambda verdict: str(verdict.result))
        holders = grouped(summary.verdicts, lambda verdict: (verdict.path, verdict.address))
        for result, colour in _COLOURS.items():
            for module, path, line, address, _, detail in by_result.get(result, []):
                shared = f" in {relative(module, self._folder)}" if holders[path, address][1:] else ""
                head = f"{place(path, line, self._folder)}: {address}{shared}".removesuffix(": ")
                self._screen.write(f"{style(head)}: {style(result, fg=colour)}: {style(detail)}")
        errors = Screen(err=True)
        for error in summary.findings:
            errors.write(errors.style(f"{place(error.path, error.line, self._folder)}: {error.code} {error.message}"))
        self._screen.write("\n" * bool(self.verdicts) + style(self._closing(summary), bold=True))

    def _closing(self, summary: Summary) -> str:
        left = f" Not migrated, so not compared: {plural(self.left, 'block')}." if self.left else ""
        incomplete = failure(summary)
        if self.verdicts or incomplete:
            return " ".join([f"{summary.verdict_totals}.{left}", *incomplete])
        if self._base is not None:
            return f"Nothing to verify: no block has been migrated since {self._base}.{left}"
        return f"Nothing to verify.{left or ' For a migration that is already written, pass --base REV.'}"
