"""The command line. Each subcommand is imported only when it is called."""

from __future__ import annotations

from importlib import import_module

import click

from codemod import __version__

COMMANDS = ("apply", "check", "explain", "verify", "state", "bulk")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"codemod.commands.{cmd_name}"), cmd_name)
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="codemod")
def main() -> None:
    """Move Terraform code off the archived hashicorp/template provider, with the same rendered bytes."""
