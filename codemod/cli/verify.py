"""codemod verify: has the real engine compare the old blocks with the new code, or checks a plan."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Any

import click

from codemod.cli.options import CouldNotRun, engine_option, format_option, migration_options, paths_argument, proving
from codemod.migration.config import to_options

if TYPE_CHECKING:
    from codemod.verify.prover import Prover
    from codemod.verify.report import Report

_EXAMPLES = """\b
Examples:
  codemod verify ./modules           prove what apply would write
  codemod verify --base HEAD         prove what is written, with later edits
  codemod verify --plan plan.json    check `terraform show -json` of your plan

Exit 0: no difference. 1: a difference. 2: could not run.
"""


@click.command(epilog=_EXAMPLES, short_help="Prove with Terraform that the new code renders the same bytes.")
@paths_argument
@click.option("--base", metavar="REV", help="Take the old blocks from git and the new code from the working tree.")
@click.option("--plan", metavar="PLAN.json", type=click.Path(allow_dash=True), help="Check a plan of your own instead.")
@engine_option
@migration_options
@format_option
def verify(
    paths: tuple[str, ...], base: str | None, plan: str | None, engine: str | None, form: str, **settings: Any
) -> None:
    """Render each block under each PATH (default: the current folder) and its replacement, and compare the bytes.

    This needs no credentials, backend or state, and writes nothing outside a temporary folder.
    """
    if plan is not None:
        if paths or form != "text" or any(value not in (None, ()) for value in (base, engine, *settings.values())):
            raise click.UsageError("--plan goes with no PATH and no other option.")
        from codemod.live.plan_check import run

        sys.exit(run(plan))

    from codemod.verify.report import Report

    report = Report(os.path.realpath("."), base)
    with proving(engine) as prover:
        if base is None:
            _check_planned(prover, list(paths or ["."]), settings, report)
        else:
            _check_written(prover, base, list(paths or ["."]), settings, report)
    if form == "json":
        report.write_json()
    else:
        report.write()
    sys.exit(report.exit_code)


def _check_planned(prover: Prover, paths: list[str], settings: dict[str, Any], report: Report) -> None:
    from codemod.migration.survey import Survey
    from codemod.report.terminal import Progress

    survey = Survey(paths, lambda targets: to_options(settings, targets=targets))
    with Progress("Verifying", len(survey), at_once=True) as progress:
        for migration in progress.over(prover.check(survey.migrations())):
            report.verdicts += migration.verdicts
            report.left += sum(use.status != "migrated" for use in migration.uses)
            report.errors += [finding for finding in migration.findings if finding.level == "error"]


def _check_written(prover: Prover, base: str, paths: list[str], settings: dict[str, Any], report: Report) -> None:
    from codemod.migration.survey import folder_of
    from codemod.project.files import enclosing_repository
    from codemod.report.sections import grouped
    from codemod.report.terminal import Progress
    from codemod.verify.base import GitError, Revision

    for own in grouped(paths, lambda path: enclosing_repository(folder_of(path))).values():
        try:
            revision = Revision(base, own, to_options(settings, targets=list(map(folder_of, own))), prover.scratch)
        except GitError as error:
            raise CouldNotRun(str(error)) from None
        with Progress("Verifying", len(revision.groups), at_once=True) as progress:
            for verdicts in progress.over(prover.judge(revision.changes())):
                report.verdicts += verdicts
        report.verdicts += revision.without_a_module
        report.left += revision.left
        report.errors += revision.errors
