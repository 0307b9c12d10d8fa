"""codemod verify: has the real engine compare the old blocks with the new code, or checks a plan."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Any

import click

from codemod.cli.options import (
    engine_option,
    format_option,
    migration_options,
    paths_argument,
    provider_source_option,
    proving,
)
from codemod.migration.config import to_options

if TYPE_CHECKING:
    from codemod.report.verdicts import VerifyReport
    from codemod.verify.prover import Prover

_EXAMPLES = """\b
Examples:
  codemod verify ./modules           prove what apply would write
  codemod verify --base HEAD         prove what is written, with later edits
  codemod verify --base v1..v2       compare two revisions
  codemod verify --plan plan.json    check `terraform show -json` of your plan

Exit 0: no difference. 1: a difference, or with --plan a state left to clean. 2: could not run.
"""


@click.command(epilog=_EXAMPLES, short_help="Prove with Terraform that the new code renders the same bytes.")
@paths_argument
@click.option("--base", metavar="REV", help="Take the old code from git. With OLD..NEW, the new code too.")
@click.option("--plan", metavar="PLAN.json", type=click.Path(allow_dash=True), help="Check a plan of your own instead.")
@engine_option
@provider_source_option
@migration_options
@format_option
def verify(
    paths: tuple[str, ...],
    base: str | None,
    plan: str | None,
    engine: str | None,
    provider_source: str | None,
    form: str,
    **settings: Any,
) -> None:
    """Render each block under each PATH (default: the current folder) and its replacement, and compare the bytes.

    This needs no credentials, backend or state, and writes nothing outside a temporary folder.
    """
    if plan is not None:
        others = (paths, base, engine, provider_source, *settings.values())
        if form != "text" or any(value not in (None, ()) for value in others):
            raise click.UsageError("--plan goes with no PATH and no other option.")
        from codemod.live.plan.check import run

        sys.exit(run(plan))

    from codemod.report.verdicts import VerifyReport

    report = VerifyReport(os.path.realpath("."), base)
    with proving(engine, provider_source) as prover:
        if base is None:
            _check_planned(prover, list(paths or ["."]), settings, report)
        else:
            _check_written(prover, base, list(paths or ["."]), settings, report)
    if form == "json":
        report.write_json()
    else:
        report.write()
    sys.exit(report.exit_code)


def _check_planned(prover: Prover, paths: list[str], settings: dict[str, Any], report: VerifyReport) -> None:
    from codemod.migration.survey import Survey
    from codemod.report.terminal import Progress

    survey = Survey(paths, lambda targets: to_options(settings, targets=targets))
    with Progress("Verifying", len(survey), at_once=True) as progress:
        for migration in progress.over(prover.check(survey.migrations())):
            report.verdicts += migration.verdicts
            report.left += sum(use.status != "migrated" for use in migration.uses)
            report.errors += [finding for finding in migration.findings if finding.level == "error"]


def _check_written(prover: Prover, base: str, paths: list[str], settings: dict[str, Any], report: VerifyReport) -> None:
    from codemod.archived import TEMPLATE_TYPES
    from codemod.migration.survey import folder_of
    from codemod.programs.git import History
    from codemod.project.files import enclosing_repository
    from codemod.project.scope import Scope
    from codemod.report.sections import grouped
    from codemod.report.terminal import Progress
    from codemod.verify.history.revision import Revision
    from codemod.verify.snapshots import revision_pairs, unreadable, working_tree

    (first, dots, last), scratch = base.partition(".."), prover.scratch
    for top, own in grouped(paths, lambda path: enclosing_repository(folder_of(path))).items():
        scope = Scope(own, to_options(settings, targets=list(map(folder_of, own))), TEMPLATE_TYPES)
        history = History(top)
        start, end = history.commit(first or "HEAD"), history.commit(last or "HEAD") if dots else None
        before, after = Revision(history, start), Revision(history, end) if end else None
        modules_after = after.modules if after else scope.repository.folders
        places = {module: before.moved_to(module, end, modules_after) for module in before.modules}
        places = {module: place for module, place in places.items() if scope.includes(place)}
        old = before.export(places, scratch.new_folder())
        new = (
            after.export(places.values(), scratch.new_folder())
            if after
            else working_tree(top, scope.repository, scratch)
        )
        pairs = list(revision_pairs(old, new, places))
        report.errors += [*scope.errors, *(error for pair in pairs for error in unreadable(pair))]
        with Progress("Verifying", len(pairs), at_once=True) as progress:
            for [check] in progress.over(prover.check_modules([pair] for pair in pairs)):
                report.verdicts += check.verdicts
                report.other_edits += check.other_edits
                report.left += check.left
