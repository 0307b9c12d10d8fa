"""codemod state: takes the template provider out of a stack's state."""

from __future__ import annotations

import sys

import click

from codemod.cli.options import CouldNotRun, engine_option


@click.command(short_help="List the provider's addresses in state, or take them out.")
@click.argument("folder", default=".", type=click.Path(exists=True, file_okay=False), metavar="[DIR]")
@click.option("--apply", is_flag=True, help="Save a backup, then remove the addresses.")
@click.option("--all-workspaces", is_flag=True, help="Every workspace, not only the selected one.")
@engine_option
def state(folder: str, apply: bool, all_workspaces: bool, engine: str | None) -> None:
    """List the template provider's addresses in the state of DIR, and the commands that remove them.

    While state names the provider, `init` needs it. Only addresses whose blocks are gone from the code are removed,
    and nothing is destroyed.
    """
    from codemod.live.cleanup import StateCleanup
    from codemod.programs.terraform import Terraform, TerraformError

    try:
        sys.exit(StateCleanup(Terraform(engine), folder, apply=apply).run(all_workspaces=all_workspaces))
    except TerraformError as error:
        raise CouldNotRun(str(error)) from None
