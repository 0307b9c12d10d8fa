"""codemod completion: the script that makes a shell complete commands, options and codes."""

from __future__ import annotations

import click

_EXAMPLES = """\b
Examples:
  eval "$(codemod completion bash)"    in ~/.bashrc
  eval "$(codemod completion zsh)"     in ~/.zshrc, after compinit
  codemod completion fish | source     in ~/.config/fish/config.fish
"""


@click.command(epilog=_EXAMPLES, short_help="Print the script for a shell's tab completion.")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that makes a shell complete commands, options and codes."""
    from click.shell_completion import shell_complete

    root = context.find_root()
    name = root.info_name or "codemod"
    variable = f"_{name.replace('-', '_').replace('.', '_')}_COMPLETE".upper()
    context.exit(shell_complete(root.command, {}, name, variable, f"{shell}_source"))
