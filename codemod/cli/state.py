"""codemod state: takes the template provider out of a stack's state."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import click

from codemod.cli.options import format_option
from codemod.cli.stacks import stack_options

if TYPE_CHECKING:
    from codemod.live.stacks.stack import StackSettings
    from codemod.live.state.request import Request
    from codemod.live.state.results import StackResult

_EXAMPLES = """\b
Examples:
  codemod state                        what does state still hold?
  codemod state --apply --stack prod   after the merge: clean one stack
  codemod state --apply --all-stacks   or every stack below here

Exit 0: each stack has a state, and none needs the provider. 1: something is left to do. 2: could not run.
"""


@click.command(epilog=_EXAMPLES, short_help="List the provider's addresses in state, or remove them.")
@click.argument("folders", nargs=-1, type=click.Path(exists=True, file_okay=False), metavar="[DIR]...")
@click.option("--recursive", is_flag=True, help="Every root module and Terragrunt unit in or below each DIR.")
@click.option("--apply", is_flag=True, help="Save a backup, then remove the addresses.")
@click.option("--all-workspaces", is_flag=True, help="Remove from every workspace, not only the selected one.")
@click.option("--all-stacks", is_flag=True, help="Remove from every stack and workspace in or below each DIR.")
@click.option(
    "--force", is_flag=True, help="Remove although the default branch has the block, or the state is in doubt."
)
@stack_options
@format_option
def state(folders: tuple[str, ...], recursive: bool, given: StackSettings, form: str, **flags: bool) -> None:
    """List the template provider's addresses in the state of each stack in DIR, or remove them.

    While state names the provider, `init` needs it. Only addresses whose blocks are gone from the code are removed,
    and nothing is destroyed. No `init` is needed first.
    """
    from codemod.live.stacks.finding import find_stacks
    from codemod.live.stacks.roots import is_runnable
    from codemod.live.state.cleanup import StateCleanup
    from codemod.live.state.report import exit_code
    from codemod.live.state.request import Request
    from codemod.programs.cancelling import clearing_up_on_signals, private_folder

    paths, request = folders or (".",), Request(given, paths=folders, **flags)
    recursive = recursive or request.all_stacks or bool(given.names)
    if not recursive and not request.apply:  # it only reads, so the top of a repository will do
        recursive = not all(map(is_runnable, paths))
    stacks = find_stacks(paths, given, recursive=recursive)
    with clearing_up_on_signals(), private_folder() as scratch:
        cleanup = StateCleanup(stacks, request, scratch)
        try:
            cleanup.run()
        finally:  # what was removed, and where its backup is, must be told after Ctrl-C too
            _write(cleanup.results, request, form)
    sys.exit(exit_code(cleanup.results))


def _write(results: list[StackResult], request: Request, form: str) -> None:
    from codemod.live.state.report import lines, to_json
    from codemod.report.terminal import Screen, printable

    if form == "json":
        Screen().write_json(to_json(results, request))
    else:
        Screen().write("\n".join(map(printable, lines(results, request))))
    for result in (result for result in results if result.error):
        Screen(err=True).write("\n".join(map(printable, f"Error: {result.stack.name}: {result.error}".splitlines())))
