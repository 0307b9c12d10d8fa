"""codemod state: takes the template provider out of a stack's state."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import click

from codemod.cli.options import format_option
from codemod.cli.stacks import stack_options

if TYPE_CHECKING:
    from codemod.live.stacks.stack import StackSettings
    from codemod.live.state.cleanup import RootResult

_EXAMPLES = """\b
Examples:
  codemod state                                        what does state still hold?
  codemod state --recursive --all-workspaces --apply   after the merge: clean every state

Exit 0: no workspace needs the provider. 1: one does. 2: could not run.
"""


@click.command(epilog=_EXAMPLES, short_help="List the provider's addresses in state, or take them out.")
@click.argument("folders", nargs=-1, type=click.Path(exists=True, file_okay=False), metavar="[DIR]...")
@click.option("--recursive", is_flag=True, help="Every root module and Terragrunt unit in or below each DIR.")
@click.option("--apply", is_flag=True, help="Save a backup, then remove the addresses.")
@click.option("--all-workspaces", is_flag=True, help="Remove from every workspace, not only the selected one.")
@click.option("--force", is_flag=True, help="Forget a resource even if the remote default branch still has its block.")
@stack_options
@format_option
def state(
    folders: tuple[str, ...],
    recursive: bool,
    apply: bool,
    all_workspaces: bool,
    force: bool,
    given: StackSettings,
    form: str,
) -> None:
    """List the template provider's addresses in the state of each DIR, and the commands that remove them.

    While state names the provider, `init` needs it. Only addresses whose blocks are gone from the code are removed,
    and nothing is destroyed. No `init` is needed first.
    """
    from codemod.live.stacks.finding import find_stacks
    from codemod.live.stacks.side_by_side import side_by_side
    from codemod.live.state.cleanup import StateCleanup
    from codemod.live.state.report import exit_code
    from codemod.programs.cancelling import clearing_up_on_signals, private_folder

    paths = folders or (".",)
    stacks = find_stacks(paths, given, recursive=recursive)
    with clearing_up_on_signals(), private_folder() as scratch:
        cleanup = StateCleanup(scratch, apply, all_workspaces, force)
        try:
            side_by_side("Reading state", cleanup.clean, stacks, None, may_cut_off=not apply)
        finally:  # what was removed, and where its backup is, must be told after Ctrl-C too
            _write(sorted(cleanup.results, key=lambda result: result.root), form)
    sys.exit(exit_code(cleanup.results))


def _write(results: list[RootResult], form: str) -> None:
    from codemod.live.state.report import lines, to_json
    from codemod.report.terminal import Screen, printable

    if form == "json":
        Screen().write_json(to_json(results))
    else:
        Screen().write("\n".join(map(printable, lines(results))))
    for result in (result for result in results if result.error):
        Screen(err=True).write("\n".join(map(printable, f"Error: {result.root.name}: {result.error}".splitlines())))
