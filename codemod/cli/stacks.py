"""codemod stacks: prints the stacks that it finds. Also the options of every command on live state."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from codemod.cli.options import engine_option, paths_argument

_OPTIONS = (
    click.option(
        "--stack", "stack_names", multiple=True, metavar="NAME", help="Only this stack; takes a glob. Repeatable."
    ),
    click.option(
        "--backend-config", multiple=True, metavar="VALUE", help="As for `init`: KEY=VALUE or a file. Repeatable."
    ),
    click.option(
        "--var-file",
        "var_files",
        multiple=True,
        metavar="FILE",
        help="As for `plan`; {workspace} in it stands for each one's name. Repeatable.",
    ),
    engine_option,
)
_MIGRATION_OPTIONS = (
    "assume", "unsafe_fixes", "terraform_version", "path_mode", "only", "skip", "exclude", "raise_pins", "vendor",
)  # fmt: skip


def stack_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds --stack, --backend-config, --var-file and --engine. The command gets them as `given`, a StackSettings."""

    @wraps(command)
    def with_settings(
        stack_names: tuple[str, ...],
        engine: str | None,
        backend_config: tuple[str, ...],
        var_files: tuple[str, ...],
        **others: Any,
    ) -> None:
        from codemod.live.stacks.stack import StackSettings

        command(given=StackSettings(stack_names, engine, backend_config, var_files, _migration_options()), **others)

    decorated: Callable[..., None] = with_settings
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated


def _migration_options() -> tuple[str, ...]:
    """Those that the user typed, for a suggested command."""
    context = click.get_current_context()
    words: list[str] = []
    for option in context.command.params:
        name = option.name or ""
        if name in _MIGRATION_OPTIONS and context.get_parameter_source(name) == click.core.ParameterSource.COMMANDLINE:
            value = context.params[name]
            if isinstance(value, bool):
                words.append(option.opts[0] if value else option.secondary_opts[0])
            else:
                words += (word for one in (value if option.multiple else [value]) for word in (option.opts[0], one))
    return tuple(words)


_EXAMPLES = """\b
Examples:
  codemod stacks                    which states will `rehearse` and `state` read?
  codemod stacks >> .codemod.toml   keep the list, to edit it

Exit 0: each stack is complete. 1: one has a TODO. 2: could not run.
"""


@click.command(epilog=_EXAMPLES, short_help="Print the stacks that are found, as [[stack]] tables.")
@paths_argument
def stacks(paths: tuple[str, ...]) -> None:
    """Print the stacks in or below each PATH as [[stack]] tables for .codemod.toml.

    A stack is one state, with all that it takes to plan it. This only reads files, and needs no credentials.
    """
    from codemod.live.stacks.discovery.tables import as_tables
    from codemod.live.stacks.finding import StackFinder, find_stacks
    from codemod.live.stacks.stack import Root, StackSettings
    from codemod.migration.config import find_config
    from codemod.report.terminal import Screen, printable

    finder, here = StackFinder(), os.path.realpath(".")
    found = [finder.as_table(stack) for stack in find_stacks(paths or (".",), StackSettings()) if not stack.other_than]
    config = find_config(here)
    folder = os.path.dirname(config) if config else Root(here, is_unit=False).top
    Screen().write("\n".join(map(printable, as_tables(found, folder))))
    sys.exit(int(any(stack.problem or stack.ambiguity for stack in found)))
