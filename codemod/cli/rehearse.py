"""codemod rehearse: proves the migration against real state, and writes nothing."""

from __future__ import annotations

import sys
from functools import partial
from typing import Any

import click

from codemod.cli.options import engine_option, format_option, migration_options, paths_argument
from codemod.cli.state import backend_config_option
from codemod.migration.config import to_options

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
@click.option(
    "--var-file",
    "var_files",
    multiple=True,
    metavar="FILE",
    help="As for `plan`; {workspace} in it stands for each one's name. Repeatable.",
)
@backend_config_option
@engine_option
@click.option(
    "--jobs", "-j", "at_once", type=click.IntRange(min=1), metavar="N", help="Rehearse N root modules at once."
)
@migration_options
@format_option
def rehearse(
    paths: tuple[str, ...],
    base: str | None,
    var_files: tuple[str, ...],
    backend_config: tuple[str, ...],
    engine: str | None,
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
    from codemod.live.stacks.roots import EngineSettings, find_roots
    from codemod.live.stacks.side_by_side import side_by_side
    from codemod.migration.survey import folder_of
    from codemod.programs.cancelling import clearing_up_on_signals, private_folder
    from codemod.report.terminal import Screen

    paths = paths or (".",)
    roots = find_roots(paths, to_options(settings, targets=list(map(folder_of, paths))))
    with clearing_up_on_signals(), private_folder() as scratch:
        given = EngineSettings(engine, backend_config, var_files)
        run = Rehearsal(roots, given, lambda targets: to_options(settings, targets=targets), base, scratch)
        found = side_by_side("Rehearsing", partial(root_rehearsal.rehearse, run), roots, at_once, may_cut_off=True)
    outcomes = [outcome for own in found for outcome in own]
    if form == "json":
        Screen().write_json(rehearsal_report.to_json(outcomes))
    else:
        rehearsal_report.write(outcomes, Screen())
    sys.exit(rehearsal_report.exit_code(outcomes))
