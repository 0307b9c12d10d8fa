"""codemod apply: migrates in place, or prints the diff."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

import click

from codemod.commands.shared import CouldNotRun, jobs_option, migration_options, paths_argument, to_options

if TYPE_CHECKING:
    from codemod.migrate import Prove
    from codemod.results import Migration

_DIFFS_WORTH_A_WORKER = 150
_EXAMPLES = """\b
Examples:
  codemod apply --dry-run ./modules        see the diff, write nothing
  codemod apply ./modules                  migrate in place
  codemod apply --interactive              decide block by block
  codemod apply --verify                   have Terraform compare the bytes
  codemod apply --terraform-version 1.9    migrate despite older pins

Exit 0: done or nothing to do. 1: work is left for you. 2: could not run.
"""


@click.command(epilog=_EXAMPLES, short_help="Migrate in place, or print the diff.")
@paths_argument
@click.option("--dry-run", is_flag=True, help="Write nothing. Print the diff to stdout and the report to stderr.")
@click.option("--interactive", "-i", is_flag=True, help="Show each block's change and ask. Needs a terminal.")
@click.option("--verify", is_flag=True, help="Render old and new with Terraform, and write no module that differs.")
@click.option("--engine", metavar="NAME", help="For --verify: a name or a path. Default: terraform, else tofu.")
@migration_options
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text", help="The report's format.")
@click.option("--verbose", "-v", is_flag=True, help="List every block and note, however many there are.")
@click.option("--exit-zero", is_flag=True, help="Exit 0 even if blocks are left. Errors still exit 2.")
@jobs_option
def apply(
    paths: tuple[str, ...],
    dry_run: bool,
    interactive: bool,
    verify: bool,
    engine: str | None,
    form: str,
    verbose: bool,
    exit_zero: bool,
    **settings: Any,
) -> None:
    """Migrate the modules under each PATH (default: the current folder).

    \b
    A block with no exact rewrite stays as it is, and the report says why.
    To keep a block yourself, put `# codemod: ignore` above it.
    Options that you would repeat can stand in .codemod.toml.
    """
    from codemod.migrate import carry_out
    from codemod.report.applied import AppliedReport
    from codemod.report.summary import Summary
    from codemod.report.terminal import Progress, Screen
    from codemod.survey import Survey
    from codemod.undisturbed import signals_held

    base, review = os.path.realpath("."), None
    if engine and not verify:
        raise click.UsageError("--engine only has an effect with --verify.")
    if interactive:
        from codemod.interactive import Review

        review = Review(Screen(err=True), base)
        if not (sys.stdin and sys.stdin.isatty() and review.screen.is_terminal):
            raise CouldNotRun("--interactive needs a terminal. To see the changes without one, use --dry-run.")
    survey = Survey(paths or ["."], lambda targets: to_options(settings, targets=targets), will_write=not dry_run)
    done: list[Migration] = []
    stop: BaseException | None = None
    try:
        with ExitStack() as stack:
            prove = stack.enter_context(_proving(engine)) if verify else None
            if review:
                migrations = survey.migrations(review.migrations)
            else:
                with Progress("Planning", len(survey)) as progress:
                    planned = survey.plan_all(progress.advance)
                label, is_quick = "Verifying" if verify else "Saving", dry_run and not verify
                progress = stack.enter_context(Progress(label, len(planned), at_once=verify, hidden=is_quick))
                migrations = progress.over(planned)
            for migration in migrations:
                proved = carry_out(migration, write=False, prove=prove)
                with signals_held():  # what is saved must also be reported
                    done.append(carry_out(proved, write=not dry_run))
    except (KeyboardInterrupt, CouldNotRun) as problem:
        if dry_run or not any(migration.changes for migration in done):
            raise  # nothing was written, and part of a diff could pass for the whole
        stop = problem
        click.echo("\n" * isinstance(problem, KeyboardInterrupt), err=True, nl=False)

    summary, screen = Summary(done, written=not dry_run), Screen(err=dry_run)
    code = 130 if isinstance(stop, KeyboardInterrupt) else 2 if stop else summary.exit_code
    if code < 2:
        code = 0 if exit_zero else code or int(bool(review and review.has_declined))
    if dry_run and summary.changes:
        from codemod.diff import unified_diff
        from codemod.parallel import spread, workers_for

        output = Screen()
        jobs = settings["jobs"] or workers_for(len(summary.changes), _DIFFS_WORTH_A_WORKER)
        for diff in spread(lambda change: unified_diff(change, base), summary.changes, jobs):
            output.write_diff(diff)
        screen.write("\n" * (output.is_terminal and screen.is_terminal), end="")
    report = AppliedReport(summary, screen, base, verbose=verbose)
    if form == "json":
        screen.write_json(summary.to_json(base) | {"exit_code": code})
        if not dry_run:
            report.write_errors()
    else:
        report.write(survey.module_count, is_complete=not stop)
    if isinstance(stop, CouldNotRun):
        raise stop
    sys.exit(code)


@contextmanager
def _proving(engine: str | None) -> Iterator[Prove]:
    from codemod.terraform.binary import Engine, EngineError
    from codemod.verify.prover import Prover

    try:
        with Prover(Engine(engine)) as prover:
            yield prover.check
    except EngineError as error:
        raise CouldNotRun(str(error)) from None
