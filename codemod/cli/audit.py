"""codemod audit: checks the migrations that git history holds."""

from __future__ import annotations

import os
import sys

import click

from codemod.cli.options import engine_option, format_option, paths_argument, provider_source_option, proving

_EXAMPLES = """\b
Examples:
  codemod audit              every commit that removed a block
  codemod audit ./modules    only for the modules that are there today

Exit 0: no difference remains. 1: one does. 2: could not run.
"""


@click.command(epilog=_EXAMPLES, short_help="Check the migrations in git history that were made by hand.")
@paths_argument
@engine_option
@provider_source_option
@format_option
def audit(paths: tuple[str, ...], engine: str | None, provider_source: str | None, form: str) -> None:
    """Find each commit that removed template blocks under PATH (default: the current folder), and verify it.

    This needs no credentials, backend or state, and writes nothing outside a temporary folder.
    """
    from codemod.audit.commits import removing_commits
    from codemod.audit.report import AuditReport
    from codemod.audit.run import Auditor
    from codemod.migration.survey import folder_of
    from codemod.programs.git import History
    from codemod.project.files import enclosing_repository
    from codemod.project.options import Options
    from codemod.project.scope import Scope
    from codemod.report.sections import grouped
    from codemod.report.terminal import Progress

    report = AuditReport(os.path.realpath("."))
    with proving(engine, provider_source) as prover:
        for top, own in grouped(paths or ["."], lambda path: enclosing_repository(folder_of(path))).items():
            history, scope = History(top), Scope(own, Options(), ())
            history.commit("HEAD")
            report.is_shallow |= history.is_shallow
            report.errors += scope.errors
            auditor, commits = Auditor(history, prover, scope), removing_commits(history)
            with Progress("Auditing", len(commits), at_once=True) as progress:
                report.commits += (audited for audited in progress.over(map(auditor.audit, commits)) if audited.blocks)
    if form == "json":
        report.write_json()
    else:
        report.write()
    sys.exit(report.exit_code)
