"""What `check` finds: each use of the provider that remains, and how it migrates."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from codemod.archived import PROVIDER_SOURCE
from codemod.project.files import CONFIG_SUFFIXES, LOCK_FILE
from codemod.report.sections import Sections, counted, not_migrated, nothing_found, place, unread_code
from codemod.report.summary import Summary, plural
from codemod.report.terminal import Screen
from codemod.results import DECLARATIONS, Finding, Migration

if TYPE_CHECKING:
    from codemod.analysis.uninspected import Uninspected


class Inventory(Summary):
    """A declaration that stays for ignored blocks passes, as does one in a module that is `beside_excluded_code`."""

    def __init__(
        self, migrations: Iterable[Migration], beside_excluded_code: set[str], uninspected: Iterable[Uninspected] = ()
    ) -> None:
        super().__init__(map(_without_forks, migrations), written=False, uninspected=uninspected)
        self.unread = [note for note in self.at_level("note") if note.code == "T912"] + unread_code(self)
        self.forks = [note for note in self.at_level("note") if note.code == "T943"]
        excused = beside_excluded_code | {use.module for use in self.with_status("ignored")}
        self.open_declarations = sorted(
            {d for m in self.migrations for d in m.declarations if d.removed or excused.isdisjoint(m.modules)}
        )

    @property
    def exit_code(self) -> int:
        return super().exit_code or int(bool(self.with_status("migrated", "skipped") or self.open_declarations))

    @property
    def next_steps(self) -> list[str]:
        apply = ["See the diff with `codemod apply --dry-run`, and write it with `codemod apply`."]
        return (apply if self.changes else []) + self.steps_for_what_is_left

    def annotations(self) -> list[Finding]:
        """All that the text report shows and that fails the check, as findings.

        Raised minimum versions and what was not read come as notes.
        """
        found = (
            [finding for finding in self.findings if finding.level != "note"]
            + self.required_version_changes
            + self.unread
        )
        for use in self.with_status("migrated", "skipped"):
            how = f"migrates by default, to {use.becomes}" if use.status == "migrated" else "left by --only or --skip"
            found.append(Finding("T100.template-block", "left", use.path, use.line, how, use.address))
        for declaration in self.open_declarations:
            fate = "`codemod apply` removes it" if declaration.removed else "it has to stay for now"
            message = f"this {DECLARATIONS.get(declaration.what, declaration.what)} names the provider; {fate}"
            found.append(Finding("T200.declaration", "left", declaration.path, declaration.line, message))
        return sorted(dict.fromkeys(found), key=lambda finding: (finding.path, finding.line, finding.code))


def _without_forks(migration: Migration) -> Migration:
    """Code on a fork does not need the archived provider. Its notes stay, and so do errors."""
    forks = {(note.path, note.line) for note in migration.findings if note.code == "T943"}
    if not forks:
        return migration
    modules = {os.path.dirname(path) for path, _ in forks if path.endswith(CONFIG_SUFFIXES)}

    def stays(path: str, line: int) -> bool:
        is_in_fork = os.path.dirname(path) in modules and not path.endswith(LOCK_FILE)
        return not is_in_fork and (path, line) not in forks

    uses = [use for use in migration.uses if use.module not in modules]
    declarations = [found for found in migration.declarations if stays(found.path, found.line)]
    return migration._replace(
        uses=uses,
        declarations=declarations,
        changes=migration.changes if uses or declarations else [],
        findings=[
            found
            for found in migration.findings
            if stays(found.path, found.line) or found.level == "error" or found.code in ("T203", "T943")
        ],
    )


class InventoryReport(Sections):
    def __init__(self, inventory: Inventory, screen: Screen, base: str) -> None:
        super().__init__(inventory, screen, base)
        self.inventory = inventory

    def write(self, modules: int) -> None:
        migrated = self.inventory.with_status("migrated")
        constraints = [
            (place(note.path, note.line, self.base), note.message.removeprefix("required_version "))
            for note in self.inventory.required_version_changes
        ]
        self.write_report(
            [
                self.section("Minimum versions that would rise (required_version)", self.table(constraints)),
                self.still_open(),
                self.section("Not read", self.by_cause(self.inventory.unread, self.notes), "yellow"),
                self.uninspected(),
                self.section("Worth knowing", self.by_cause(self.inventory.forks, self.notes)),
                self.section(f"Migrates by default: {plural(len(migrated), 'block')}", self.blocks(migrated), "green"),
                self._declarations("Declarations that `codemod apply` removes", removed=True),
                self._declarations("Declarations that have to stay for now", removed=False),
                *self.left_on_purpose(self.blocks),
            ],
            self.outcome(modules),
        )

    def _declarations(self, title: str, *, removed: bool) -> list[str]:
        chosen = (d for d in self.inventory.open_declarations if d.removed == removed)
        rows = [(place(d.path, d.line, self.base), DECLARATIONS.get(d.what, d.what)) for d in chosen]
        return self.section(title, self.table(rows))

    def outcome(self, modules: int) -> list[str]:
        found = self._found(modules)
        return [*found, "State was not read: `codemod status` checks it."] if found and modules else found

    def _found(self, modules: int) -> list[str]:
        inventory = self.inventory
        if inventory.uses:
            ways = counted([(inventory.counts["migrated"], "migratable by default"), *not_migrated(inventory)])
            where = plural(len({use.module for use in inventory.uses}), "module")
            return [f"{plural(len(inventory.uses), 'block')} of {PROVIDER_SOURCE} in {where}: {ways}."]
        if inventory.open_declarations:
            return [f"No blocks, but {plural(len(inventory.open_declarations), 'declaration')} of {PROVIDER_SOURCE}."]
        return nothing_found(inventory, modules)
