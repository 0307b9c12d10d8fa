"""Carries out a planned migration: saves it unless it was shown to differ, and says what really happened."""

from __future__ import annotations

from collections.abc import Sequence

from codemod.results import Finding, Migration, Status


def carry_out(migration: Migration, *, write: bool) -> Migration:
    if different := [verdict for verdict in migration.verdicts if verdict.result == "different"]:
        reasons = [Finding("T601.different-bytes", "left", v.path, v.line, v.detail, v.address) for v in different]
        return withheld(migration, "manual", reasons)
    if write and migration.changes:
        from codemod.output.save import save

        if failure := save(migration.changes):
            return withheld(migration, "manual", [failure])
    return migration


def withheld(migration: Migration, status: Status, reasons: Sequence[Finding] = ()) -> Migration:
    """The migration as it stands when none of its changes is made."""
    return migration._replace(
        changes=[],
        uses=[
            use._replace(status=status, replacement="", open=()) if use.status == "migrated" else use
            for use in migration.uses
        ],
        declarations=[declaration._replace(removed=False) for declaration in migration.declarations],
        remote=tuple(
            call._replace(action="left", new="", lock_entries=()) if call.new else call for call in migration.remote
        ),
        findings=[*(finding for finding in migration.findings if finding.level != "note"), *reasons],
    )
