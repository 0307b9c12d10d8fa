"""codemod check: the inventory, and the gate that keeps the provider from coming back."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from typing import Any

import click

from codemod.cli.options import jobs_option, migration_options, paths_argument
from codemod.migration.config import to_options

_EXAMPLES = """\b
Examples:
  codemod check                            list every use under this folder
  codemod check --exclude examples/ infra  leave a folder out
  codemod check --format github            annotate a pull request
  codemod check --format sarif >f.sarif  feed code scanning

Exit 0: no use remains. 1: some do. 2: could not run.
"""


@click.command(epilog=_EXAMPLES, short_help="List each use of the provider, and fail if any remains.")
@paths_argument
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json", "sarif", "github"]),
    default="text",
    help="The report's format.",
)
@migration_options
@click.option("--exit-zero", is_flag=True, help="Exit 0 even if uses remain. Errors still exit 2.")
@jobs_option
def check(paths: tuple[str, ...], form: str, exit_zero: bool, **settings: Any) -> None:
    """List each use of hashicorp/template under each PATH (default: the current folder), and how it migrates.

    \b
    It writes nothing and needs no `terraform init`.
    A block under `# codemod: ignore` is listed, and passes.
    Options that you would repeat can stand in .codemod.toml.
    """
    from codemod.migration.survey import Survey
    from codemod.report.inventory import Inventory, InventoryReport
    from codemod.report.terminal import Progress, Screen

    paths = paths or (".",)
    survey = Survey(paths, lambda targets: to_options(settings, targets=targets))
    with Progress("Checking", len(survey)) as progress:
        migrations = survey.plan_all(progress.advance)
    inventory = Inventory(migrations, survey.beside_excluded_code(), survey.uninspected())
    screen, base = Screen(), os.path.realpath(".")
    code = 0 if exit_zero and inventory.exit_code == 1 else inventory.exit_code
    report = InventoryReport(inventory, screen, base)
    if form == "text":
        report.write(survey.module_count)
    elif form == "json":
        screen.write_json(inventory.to_json(base) | {"exit_code": code})
    else:
        from codemod.report.annotations import github_commands, sarif_log

        findings, top = inventory.annotations(), _top_folder(paths) or base
        if form == "sarif":
            screen.write_json(sarif_log(findings, top))
        else:
            screen.write_commands(github_commands(findings, top))
            screen.write("\n".join(report.outcome(survey.module_count)))
    if form != "text":
        report.write_errors()
    sys.exit(code)


def _top_folder(paths: Sequence[str]) -> str | None:
    """The git repository that holds all the paths: review tools know a file by its path from there."""
    from codemod.migration.survey import folder_of
    from codemod.project.files import common_folder, enclosing_repository

    top = enclosing_repository(common_folder([folder_of(path) for path in paths]))
    return top if os.path.exists(os.path.join(top, ".git")) else None
