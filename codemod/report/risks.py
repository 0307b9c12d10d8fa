"""One repository as a reviewer sees it. report.md, report.json and the page take their risk columns from here."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from codemod.report.statuses import label


class Risks(NamedTuple):
    """Counts. The names are keys of report.json. All but `proved` call for a reader, the gravest first."""

    proved: int = 0
    different: int = 0
    open_assumptions: int = 0
    new_resources: int = 0
    edited_templates: int = 0
    raised_floors: int = 0
    blocks_left: int = 0
    other_findings: int = 0
    not_checked: int = 0
    waiting: int = 0

    @property
    def concerns(self) -> tuple[int, ...]:
        return self[1:]


class Column(NamedTuple):
    heading: str
    meaning: str


COLUMNS = {
    "proved": Column("Proved", "Migrated blocks whose old and new code rendered the same bytes."),
    "different": Column("Different", "Blocks whose new code rendered different bytes. Their modules are not changed."),
    "open_assumptions": Column("Open assumptions", "Migrated blocks that rest on what the code does not show."),
    "new_resources": Column("New resources", "Blocks that become a resource, which the next apply creates."),
    "edited_templates": Column("Edited templates", "Template files that change, and that other tools may read."),
    "raised_floors": Column("Raised versions", "Places where the minimum version in required_version rises."),
    "blocks_left": Column("Blocks left", "Blocks that still use the provider."),
    "other_findings": Column("Other findings", "Findings and notes that no other column counts."),
    "not_checked": Column("Not checked", "Migrated blocks that Terraform did not compare."),
    "waiting": Column("Waiting", "Listed repositories through which this one still needs the provider."),
}
_EDITED_TEMPLATE, _REQUIRED_VERSION = "T903", "T901"


class Blocker(NamedTuple):
    """A listed repository through which another still needs the provider."""

    repository: str
    reason: str = ""  # a phrase, such as "pinned at v1.0.0, which uses the provider"


class RemoteModule(NamedTuple):
    """A call of a module whose code was not read, and which may therefore need the provider."""

    source: str
    path: str
    line: int


@dataclass(frozen=True)
class Row:
    """All text is plain, not Markdown. Summaries that older releases stored may lack the newer fields."""

    name: str
    status: str
    summary: Mapping[str, Any] = field(default_factory=dict)  # as `apply --format json` prints it
    patch: bytes = b""  # only the page reads it
    wave: int | None = None  # from 1; None for one that has no place in the merge order
    uses: Sequence[str] = ()  # names of the listed repositories that it takes modules from
    waits_for: Sequence[Blocker] = ()
    notes: Sequence[str] = ()  # risks that only the fleet shows, such as a raised pin and what it brings
    error: str = ""
    pull_request: str = ""
    request_state: str = ""  # of the pull request: "open", "merged" or "closed"
    uninspected: Sequence[RemoteModule] = ()

    @property
    def label(self) -> str:
        """The status, as a reader is shown it."""
        return label(self.status, has_uninspected=bool(self.uninspected))

    def listed(self, name: str) -> list[dict[str, Any]]:
        """One of the summary's lists."""
        return list(self.summary.get(name) or ())

    @cached_property
    def migrated(self) -> list[dict[str, Any]]:
        return [block for block in self.listed("blocks") if block["status"] == "migrated"]

    @property
    def new_resources(self) -> list[dict[str, Any]]:
        return list(filter(_becomes_a_resource, self.migrated))

    @cached_property
    def risks(self) -> Risks:
        findings, verdicts = self.listed("findings"), self.listed("verdicts")
        left = [block for block in self.listed("blocks") if block["status"] != "migrated"]
        same = {(verdict["module"], verdict["address"]) for verdict in verdicts if verdict["result"] == "same"}
        proved = sum((block["module"], block["address"]) in same for block in self.migrated)
        edits = {(posixpath.dirname(f["path"]), f["message"]) for f in findings if f["code"] == _EDITED_TEMPLATE}
        return Risks(
            proved=proved,
            different=sum(verdict["result"] == "different" for verdict in verdicts),
            open_assumptions=sum(bool(block.get("open")) for block in self.migrated),
            new_resources=len(self.new_resources),
            edited_templates=len(edits),
            raised_floors=sum(finding["code"] == _REQUIRED_VERSION for finding in findings),
            blocks_left=len(left),
            other_findings=len(self.notes) + self._count_other_findings(left),
            not_checked=len(self.migrated) - proved,
            waiting=len({wait.repository for wait in self.waits_for}),
        )

    def _count_other_findings(self, left: Sequence[Mapping[str, Any]]) -> int:
        places_left = {(block["path"], block["line"], block["address"]) for block in left}
        still_open = {(note["code"], note["message"]) for block in self.migrated for note in block.get("open", ())}
        return sum(
            f["code"] not in (_EDITED_TEMPLATE, _REQUIRED_VERSION)
            and (f["code"], f["message"]) not in still_open
            and (f["path"], f["line"], f["address"]) not in places_left
            for f in self.listed("findings")
        )

    @property
    def needs_a_reader(self) -> bool:
        return bool(self.error) or any(self.risks.concerns)

    @property
    def is_routine(self) -> bool:
        """It changes, every migrated block is proved, and there is nothing else to know."""
        return bool(self.listed("files")) and not self.needs_a_reader

    @property
    def rank(self) -> tuple[object, ...]:
        """Sorts the riskiest first: by the kinds of risk that it has, and then by how much of each."""
        kinds, amounts = [not count for count in self.risks.concerns], [-count for count in self.risks.concerns]
        return not self.error, kinds, amounts, not self.is_routine, self.wave or 0, self.name


def _becomes_a_resource(block: Mapping[str, Any]) -> bool:
    kind, dot, _ = (block["replacement"] or "").partition(".")
    return bool(dot) and kind not in ("local", "data")
