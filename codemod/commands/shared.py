"""The options that say how to migrate, for every command that plans a migration."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, TypeVar

import click

from codemod.options import PATH_MODES, RULES, Options

Function = TypeVar("Function", bound=Callable[..., Any])


class CouldNotRun(click.ClickException):
    exit_code = 2


def _version(context: click.Context, parameter: click.Parameter, value: str | None) -> str | None:
    if value is not None and not re.fullmatch(r"v?[0-9]{1,4}\.[0-9]{1,4}(\.[0-9]{1,4})?", value):
        raise click.BadParameter("give a version such as 1.9 or 1.9.8")
    return value and value.removeprefix("v")


def migration_options(command: Function) -> Function:
    """Adds the options that `to_options` reads. Collect them with `**settings`."""
    rules = click.Choice(RULES)
    for option in reversed(
        [
            click.option(
                "--unsafe-fixes", is_flag=True, help="Also make the rewrites that rest on a stated assumption."
            ),
            click.option(
                "--terraform-version", metavar="V", callback=_version, help="The version that will run. Overrides pins."
            ),
            click.option(
                "--paths",
                "path_mode",
                type=click.Choice(PATH_MODES),
                default="auto",
                help="When path.module becomes path.root.",
            ),
            click.option("--only", type=rules, multiple=True, metavar="RULE", help="Run only this rule. Repeatable."),
            click.option("--skip", type=rules, multiple=True, metavar="RULE", help="Do not run this rule. Repeatable."),
            click.option(
                "--exclude",
                multiple=True,
                metavar="PATTERN",
                help="Leave paths that match, as in .gitignore. Repeatable.",
            ),
        ]
    ):
        command = option(command)
    return command


def to_options(settings: dict[str, Any]) -> Options:
    return Options(
        unsafe_fixes=settings["unsafe_fixes"],
        terraform_version=settings["terraform_version"],
        paths=settings["path_mode"],
        only=settings["only"],
        skip=settings["skip"],
        exclude=settings["exclude"],
    )
