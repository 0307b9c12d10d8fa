"""Carries out a planned migration: proves it, saves it, and says what really happened."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from codemod.results import Finding, Migration, Status, Verdict

Prove = Callable[[Migration], Sequence[Verdict]]


def carry_out(migration: Migration, *, write: bool, prove: Prove | None = None) -> Migration:
    if not migration.changes:
        return migration
    if prove:
        migration = migration._replace(verdicts=tuple(prove(migration)))
        different = [verdict for verdict in migration.verdicts if verdict.result == "different"]
        if different:
            return withheld(
                migration, "manual", [Finding("T601", "left", v.path, v.line, v.detail, v.address) for v in different]
            )
    if write:
        from codemod.write import save

        if failure := save(migration.changes):
            return withheld(migration, "manual", [failure])
    return migration


def withheld(migration: Migration, status: Status, reasons: Sequence[Finding] = ()) -> Migration:
    """The migration as it stands when none of its changes is made."""
    return migration._replace(
        changes=[],
        uses=[
            use._replace(status=status, replacement="") if use.status == "migrated" else use for use in migration.uses
        ],
        declarations=[declaration._replace(removed=False) for declaration in migration.declarations],
        findings=[*(finding for finding in migration.findings if finding.level != "note"), *reasons],
    )
