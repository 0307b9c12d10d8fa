"""codemod apply: migrates in place, or prints the diff."""

from __future__ import annotations

import os
import sys
from typing import Any

import click

from codemod.commands.shared import migration_options, to_options


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(), metavar="[PATH]...")
@click.option("--dry-run", is_flag=True, help="Write nothing. Print the diff to stdout and the report to stderr.")
@click.option("--exit-zero", is_flag=True, help="Exit 0 even if blocks are left.")
@migration_options
def apply(paths: tuple[str, ...], dry_run: bool, exit_zero: bool, **settings: Any) -> None:
    """Migrate the modules under each PATH (default: the current folder)."""
    from codemod.codes import CODES
    from codemod.diff import unified_diff
    from codemod.plan import Plan
    from codemod.write import save

    base, findings, uses = os.path.realpath("."), [], []
    for migration in Plan(paths or ["."], to_options(settings)):
        findings += migration.findings
        uses += migration.uses
        if dry_run:
            for change in migration.changes:
                sys.stdout.buffer.write(unified_diff(change, base))
        elif failure := save(migration.changes):
            findings.append(failure)
    for finding in findings:
        place = f"{os.path.relpath(finding.path, base)}:{finding.line}"
        click.echo(
            f"{place}: {finding.code} {finding.address}: {finding.message}. {CODES[finding.code].next_step}",
            err=dry_run,
        )
    click.echo(f"{sum(use.status == 'migrated' for use in uses)} of {len(uses)} blocks migrated.", err=dry_run)
    levels = {finding.level for finding in findings}
    sys.exit(2 if "error" in levels else int("left" in levels and not exit_zero))
