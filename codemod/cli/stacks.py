"""The options of every command on live state."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from codemod.cli.options import engine_option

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
