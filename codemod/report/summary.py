"""One run as a whole: its counts, what is left, what to do next, and its exit code."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, get_args

from codemod.project.files import relative
from codemod.report.rollout import rollout_steps
from codemod.results import Finding, Migration, RemoteAction, RemoteOutcome, Status, Use
from codemod.transforms import REGISTRY

if TYPE_CHECKING:
    from codemod.analysis.uninspected import Uninspected

JSON_VERSION = 1
STATUSES: tuple[Status, ...] = get_args(Status)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


class Summary:
    """Made from migrations as `carry_out` returned them. `written` is false for a dry run."""

    def __init__(
        self, migrations: Iterable[Migration], *, written: bool, uninspected: Iterable[Uninspected] = ()
    ) -> None:
        self.migrations, self.written = list(migrations), written
        self.uses = sorted((use for m in self.migrations for use in m.uses), key=_place)
        self.declarations = sorted({d for m in self.migrations for d in m.declarations})
        self.findings = sorted(dict.fromkeys(f for m in self.migrations for f in m.findings), key=_place)
        self.verdicts = sorted(verdict for m in self.migrations for verdict in m.verdicts)
        self.changes = sorted((change for m in self.migrations for change in m.changes), key=lambda c: c.path)
        self.remote = sorted({call for m in self.migrations for call in m.remote})
        fetched = {call.source for call in self.remote}  # or reported as not read
        self.uninspected = sorted({call for call in uninspected if call.source not in fetched})
        self.counts = {status: len(self.with_status(status)) for status in STATUSES}

    def with_status(self, *statuses: Status) -> list[Use]:
        return [use for use in self.uses if use.status in statuses]

    def calls(self, action: RemoteAction) -> list[RemoteOutcome]:
        return [call for call in self.remote if call.action == action]

    def at_level(self, level: str) -> list[Finding]:
        return [finding for finding in self.findings if finding.level == level]

    @property
    def blocks_left(self) -> list[Use]:
        """The blocks that wait for a person. `at_level("left")` has the reasons."""
        return self.with_status("unsafe", "manual")

    @property
    def open_points(self) -> list[Finding]:
        """The notes on what the repository could not show of the migrated blocks."""
        return list(dict.fromkeys(note for use in self.uses for note in use.open))

    @property
    def required_version_changes(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.code == "T901"]

    @property
    def verdict_counts(self) -> dict[str, int]:
        results = [verdict.result for verdict in self.verdicts]
        return {result: results.count(result) for result in ("same", "different", "not checked")}

    @property
    def verdict_totals(self) -> str:
        return ", ".join(f"{count:,} {result}" for result, count in self.verdict_counts.items())

    @property
    def exit_code(self) -> int:
        return 2 if self.at_level("error") else int(bool(self.blocks_left or self.at_level("left")))

    @property
    def next_steps(self) -> list[str]:
        """Sentences in the order to follow them, with commands in backticks."""
        steps = []
        if self.changes and not self.written:
            steps.append("Run the same command without `--dry-run` to write these changes.")
        elif self.changes:
            steps += self.rollout_steps
        return steps + self.steps_for_what_is_left

    @property
    def rollout_steps(self) -> list[str]:
        """What each root module needs once the changes are in."""
        destroys_folder = any(finding.code == "T404" for finding in self.at_level("note"))
        return rollout_steps(
            has_blocks=bool(self.counts["migrated"]),
            destroys_folder=destroys_folder,
            raises_pins=bool(self.calls("raised")),
        )

    @property
    def steps_for_what_is_left(self) -> list[str]:
        steps = []
        if unsafe := self.counts["unsafe"]:
            waiting = {(use.path, use.line, use.address) for use in self.with_status("unsafe")}
            assumed = sorted({f.cause for f in self.at_level("left") if (f.path, f.line, f.address) in waiting})
            flags = " ".join(f"--assume {cause}" for cause in assumed)
            steps.append(f"If the stated assumptions hold, `{flags}` migrates {plural(unsafe, 'more block')}.")
        if causes := sorted({finding.cause for finding in self.at_level("left")}):
            others = f" (also {', '.join(causes[1:])})" if causes[1:] else ""
            steps.append(f"For the fix by hand, run `codemod explain {causes[0]}`{others}.")
        if self.uninspected:
            steps.append(
                "Run `codemod status`: it fetches the remote modules, and says whether they need the provider."
            )
        return steps

    def to_json(self, base: str) -> dict[str, Any]:
        """The form that docs/reference/reports.md describes, with paths relative to the folder `base`."""

        def record(fields: dict[str, Any]) -> dict[str, Any]:
            paths = {name: relative(fields[name], base) for name in ("module", "path") if name in fields}
            return {name: None if value == "" else value for name, value in (fields | paths).items()} | {
                "line": fields["line"] or None
            }

        def block(use: Use) -> dict[str, Any]:
            still_open = [{"code": note.code, "cause": note.cause, "message": note.message} for note in use.open]
            return record(use._asdict()) | {"open": still_open}

        def finding(found: Finding) -> dict[str, Any]:
            fields = {name: value for name, value in found._asdict().items() if name != "is_assumption"}
            return record({"code": found.code, **fields, "next_step": REGISTRY.next_step(found)})

        return {
            "version": JSON_VERSION,
            "written": self.written,
            "exit_code": self.exit_code,
            "counts": {"blocks": len(self.uses), **self.counts},
            "blocks": list(map(block, self.uses)),
            "declarations": [record(declaration._asdict()) for declaration in self.declarations],
            "findings": list(map(finding, self.findings)),
            "verdicts": [record(verdict._asdict()) for verdict in self.verdicts],
            "files": [{"path": relative(c.path, base), "deleted": c.new is None} for c in self.changes],
            "new_files": [relative(change.path, base) for change in self.changes if change.is_new],
            "remote_modules": [record(call._asdict()) for call in self.remote],
            "uninspected_modules": [record(call._asdict()) for call in self.uninspected],
            "next_steps": self.next_steps,
        }


def _place(item: Use | Finding) -> tuple[str, int]:
    return item.path, item.line
