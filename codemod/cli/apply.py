"""codemod apply: migrates in place, or prints the diff."""

from __future__ import annotations

import os
import sys
from contextlib import ExitStack, closing, nullcontext
from typing import TYPE_CHECKING, Any

import click

from codemod.cli.options import (
    CouldNotRun,
    engine_option,
    format_option,
    jobs_option,
    migration_options,
    paths_argument,
    provider_source_option,
    proving,
    refuse_unused_engine,
    remote_options,
    start_review,
)
from codemod.migration.config import to_options

if TYPE_CHECKING:
    from collections.abc import Generator, Iterable, Sequence

    from codemod.migration.interactive import Review
    from codemod.migration.survey import Survey
    from codemod.report.summary import Summary
    from codemod.report.terminal import Screen
    from codemod.results import FileChange, Migration
    from codemod.verify.prover import Prover

_DIFFS_WORTH_A_WORKER = 150
_EXAMPLES = """\b
Examples:
  codemod apply --dry-run ./modules        see the diff, write nothing
  codemod apply --dry-run --html a.html    read it in a browser
  codemod apply ./modules                  migrate in place
  codemod apply --interactive              decide block by block
  codemod apply --verify                   have Terraform compare the bytes
  codemod apply --raise-pins --vendor      deal with remote modules too
  codemod apply --terraform-version 1.9    override version constraints

Exit 0: done or nothing to do. 1: work is left for you. 2: could not run.
"""


def _page_file(context: click.Context, parameter: click.Parameter, path: str | None) -> str | None:
    if path is None:
        return None
    # With FILE forgotten, the option would take the first PATH.
    if os.path.isfile(path) and os.path.getsize(path) and not path.lower().endswith((".html", ".htm")):
        raise click.BadParameter(f"{path} exists and is no .html file, so it is not overwritten")
    if not path or not os.path.isdir(os.path.dirname(path) or "."):
        raise click.BadParameter(f"{path!r} is in no folder that exists")
    return path


@click.command(epilog=_EXAMPLES, short_help="Migrate in place, or print the diff.")
@paths_argument
@click.option("--dry-run", is_flag=True, help="Write nothing. Print the diff to stdout and the report to stderr.")
@click.option(
    "--html",
    type=click.Path(dir_okay=False, readable=False, writable=True),
    callback=_page_file,
    metavar="FILE",
    help="With --dry-run, also write the diff and the findings as one web page.",
)
@click.option("--interactive", "-i", is_flag=True, help="Show each block's change and ask. Needs a terminal.")
@click.option("--verify", is_flag=True, help="Render old and new with Terraform, and write no module that differs.")
@engine_option
@provider_source_option
@remote_options
@migration_options
@format_option
@click.option("--verbose", "-v", is_flag=True, help="List every block and note, however many there are.")
@click.option("--exit-zero", is_flag=True, help="Exit 0 even if blocks are left. Errors still exit 2.")
@jobs_option
def apply(
    paths: tuple[str, ...],
    dry_run: bool,
    html: str | None,
    interactive: bool,
    verify: bool,
    engine: str | None,
    provider_source: str | None,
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
    from codemod.migration.carry_out import carry_out
    from codemod.migration.survey import Survey
    from codemod.programs.cancelling import clearing_up_on_signals, signals_held
    from codemod.report.applied import AppliedReport
    from codemod.report.summary import Summary
    from codemod.report.terminal import Screen

    fetches, settings["engine"] = settings["raise_pins"] or settings["vendor"], engine
    refuse_unused_engine(engine, provider_source, verify=verify, fetches=fetches)
    if html and not dry_run:
        raise click.UsageError("--html needs --dry-run")
    base, review = os.path.realpath("."), start_review() if interactive else None
    survey = Survey(paths or ["."], lambda targets: to_options(settings, targets=targets), will_write=not dry_run)
    done: list[Migration] = []
    uninspected = survey.uninspected()
    stop: BaseException | None = None
    try:
        with ExitStack() as stack:
            if fetches:
                stack.enter_context(clearing_up_on_signals())
            prover = stack.enter_context(proving(engine, provider_source)) if verify else None
            ready = _reviewed(survey, review, prover, base) if review else _planned(survey, prover, dry_run=dry_run)
            for migration in stack.enter_context(closing(ready)):
                with nullcontext() if dry_run else signals_held():  # what is saved must also be reported
                    done.append(carry_out(migration, write=not dry_run))
    except (KeyboardInterrupt, CouldNotRun) as problem:
        if dry_run or not any(migration.changes for migration in done):
            raise  # nothing was written, and part of a diff could pass for the whole
        stop = problem
        click.echo(err=True, nl=isinstance(problem, KeyboardInterrupt))

    summary, screen = Summary(done, written=not dry_run, uninspected=uninspected), Screen(err=dry_run)
    code = 130 if isinstance(stop, KeyboardInterrupt) else 2 if stop else summary.exit_code
    if code < 2:
        code = 0 if exit_zero else code or int(bool(review and review.has_declined))
    diffs: Iterable[bytes] = _diffs(summary.changes, base, settings["jobs"])
    if html:
        diffs = list(diffs)
        _write_page(html, summary, b"".join(diffs), base, paths)
    if dry_run and summary.changes:
        _write_diffs(diffs, screen)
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


def _planned(survey: Survey, prover: Prover | None, *, dry_run: bool) -> Generator[Migration]:
    from codemod.report.terminal import Progress

    with Progress("Planning", len(survey)) as progress:
        planned = survey.plan_all(progress.advance, prover.check if prover else iter)
    if prover:
        with Progress("Verifying", len(planned), at_once=True) as progress:
            yield from progress.over(prover.check(migration for migration in planned if not migration.remote))
        yield from (prover.with_raised_pins(migration) for migration in planned if migration.remote)
    else:
        with Progress("Saving", len(planned), hidden=dry_run) as progress:
            yield from progress.over(planned)


def _reviewed(survey: Survey, review: Review, prover: Prover | None, base: str) -> Generator[Migration]:
    """Each is proved alone, so that it is saved before the next question."""
    for migration in survey.migrations(lambda plan: review.migrations(plan, base), prover.check if prover else iter):
        if prover and not migration.remote:
            yield from prover.check([migration])
        else:
            yield prover.with_raised_pins(migration) if prover else migration


def _diffs(changes: list[FileChange], base: str, jobs: int | None) -> Generator[bytes]:
    from codemod.output.diff import unified_diff
    from codemod.parallel import spread, workers_for

    jobs = jobs or workers_for(len(changes), _DIFFS_WORTH_A_WORKER)
    yield from spread(lambda change: unified_diff(change, base), changes, jobs)


def _write_diffs(diffs: Iterable[bytes], report: Screen) -> None:
    from codemod.report.terminal import Screen

    output = Screen()
    for diff in diffs:
        output.write_diff(diff)
    if output.is_terminal and report.is_terminal:
        report.write("")


def _write_page(path: str, summary: Summary, patch: bytes, base: str, targets: Sequence[str]) -> None:
    from codemod.output.whole_file import write_whole
    from codemod.report.page import render
    from codemod.report.risks import Row

    name = ", ".join(dict.fromkeys(os.path.basename(os.path.abspath(target)) for target in targets or ["."]))
    statuses = {
        "failed": summary.exit_code == 2,
        "planned": summary.changes,
        "unchanged": summary.exit_code or summary.uses,
    }
    status = next((status for status, applies in statuses.items() if applies), "nothing to do")
    page = render([Row(name, status, summary.to_json(base), patch)], next_steps=summary.next_steps, is_fleet=False)
    try:
        write_whole(path, page)
    except OSError as error:
        raise CouldNotRun(f"cannot write {path}: {error.strerror}") from None
