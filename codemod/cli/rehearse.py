"""codemod rehearse: proves the migration against real state, and writes nothing."""

from __future__ import annotations

import sys
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from codemod.cli.options import format_option, migration_options, paths_argument, remote_options
from codemod.cli.stacks import stack_options
from codemod.migration.config import to_options

if TYPE_CHECKING:
    from codemod.live.stacks.stack import StackSettings

_EXAMPLES = """\b
Examples:
  codemod rehearse                                   every root module and workspace below here
  codemod rehearse live/web --var-file prod.tfvars   one of them, with your values
  codemod rehearse --base main                       a migration that is written already

Exit 0: proved, or nothing to do. 1: a difference, or not proved. 2: could not run.
"""


@click.command(epilog=_EXAMPLES, short_help="Prove the migration against real state, and write nothing.")
@paths_argument
@click.option("--base", metavar="REV", help="Where git has the old code. Default: the last commit with the blocks.")
@stack_options
@click.option("--jobs", "-j", "at_once", type=click.IntRange(min=1), metavar="N", help="Rehearse N stacks at once.")
@remote_options
@migration_options
@format_option
def rehearse(
    paths: tuple[str, ...],
    base: str | None,
    given: StackSettings,
    at_once: int | None,
    form: str,
    **settings: Any,
) -> None:
    """Plan the migrated code of each root module under each PATH, and compare its text with the bytes in state.

    This needs your credentials, but not the template provider. It works on a private copy of the code and of state,
    takes no lock, and writes nothing to the checkout, the backend or the cloud.
    """
    from codemod.live.rehearse import report as rehearsal_report
    from codemod.live.rehearse import root_rehearsal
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
        found = side_by_side("Rehearsing", partial(root_rehearsal.rehearse, run), stacks, at_once, may_cut_off=True)
    outcomes = [outcome for own in found for outcome in own]
    if form == "json":
        Screen().write_json(rehearsal_report.to_json(outcomes, given))
    else:
        rehearsal_report.write(outcomes, Screen(), given)
    sys.exit(rehearsal_report.exit_code(outcomes))
