"""codemod rehearse: proves the migration against real state, and writes nothing."""

from __future__ import annotations

import sys
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from codemod.cli.options import migration_options, paths_argument, remote_options
from codemod.cli.stacks import stack_options
from codemod.migration.config import to_options

if TYPE_CHECKING:
    from codemod.live.stacks.stack import StackSettings

_EXAMPLES = """\b
Examples:
  codemod rehearse                                   every stack below here
  codemod rehearse --stack '*prod'                   some of them
  codemod rehearse live/web --var-file prod.tfvars   one root module, with your values
  codemod rehearse --base main                       a migration that is written already

Exit 0: proved, or nothing to do. 1: a difference, or not proved. 2: could not run.
"""


@click.command(epilog=_EXAMPLES, short_help="Prove the migration against real state, and write nothing.")
@paths_argument
@click.option("--base", metavar="REV", help="Where git has the old code. Default: found from state.")
@click.option("--refresh", is_flag=True, help="Refresh resources, as `plan` does. Slower, and shows drift too.")
@stack_options
@click.option("--jobs", "-j", "at_once", type=click.IntRange(min=1), metavar="N", help="Rehearse N stacks at once.")
@remote_options
@migration_options
@click.option(
    "--format", "form", type=click.Choice(["text", "json", "markdown"]), default="text", help="The report's format."
)
def rehearse(
    paths: tuple[str, ...],
    base: str | None,
    refresh: bool,
    given: StackSettings,
    at_once: int | None,
    form: str,
    **settings: Any,
) -> None:
    """Plan the migrated code of each stack under each PATH, and compare its text with the bytes in state.

    This needs your credentials, but not the template provider. It works on a private copy of the code and of state,
    takes no lock, and writes nothing to the checkout, the backend or the cloud.
    """
    from codemod.live.rehearse import stack_rehearsal
    from codemod.live.rehearse.report import Report
    from codemod.live.rehearse.run import Rehearsal
    from codemod.live.stacks.finding import find_stacks
    from codemod.live.stacks.side_by_side import side_by_side
    from codemod.migration.survey import folder_of
    from codemod.programs.cancelling import clearing_up_on_signals, private_folder
    from codemod.report.terminal import Screen

    paths, settings["engine"] = paths or (".",), given.engine
    stacks = find_stacks(paths, given, to_options(settings, targets=list(map(folder_of, paths))))
    with clearing_up_on_signals(), private_folder() as scratch:
        run = Rehearsal(stacks, given, lambda targets: to_options(settings, targets=targets), base, scratch)
        found = side_by_side(
            "Rehearsing", partial(stack_rehearsal.rehearse, run, refresh=refresh), stacks, at_once, may_cut_off=True
        )
    outcomes = [outcome for own in found for outcome in own]
    report = Report(outcomes, given, [*(["--base", base] if base else []), *(["--refresh"] if refresh else [])])
    if form == "json":
        Screen().write_json(report.to_json())
    elif form == "markdown":
        Screen().write(report.to_markdown())
    else:
        report.write(Screen())
    sys.exit(report.exit_code)
