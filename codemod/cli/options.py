"""The options that several commands have, and what they lead to."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

import click

from codemod.migration.config import (
    assumption_codes,
    version_text,
)
from codemod.project.options import PATH_MODES
from codemod.transforms import REGISTRY

if TYPE_CHECKING:
    from codemod.migration.interactive import Review
    from codemod.verify.prover import Prover

Function = TypeVar("Function", bound=Callable[..., Any])
_USE_A_PLAN = "`codemod rehearse` and `codemod verify --plan` work without the old provider."
_PROVIDER_ADDRESS = r"(?:[\w.-]+(?::\d+)?/)?[\w-]+/[\w-]+"


class CouldNotRun(click.ClickException):
    exit_code = 2


paths_argument = click.argument("paths", nargs=-1, type=click.Path(readable=False), metavar="[PATH]...")
engine_option = click.option(
    "--engine", metavar="NAME", help="The program to run: a name or a path. Default: terraform, else tofu."
)
format_option = click.option(
    "--format", "form", type=click.Choice(["text", "json"]), default="text", help="The report's format."
)
jobs_option = click.option(
    "--jobs",
    "-j",
    type=click.IntRange(min=1),
    metavar="N",
    help="Use at most N processes. Default: chosen by the amount of code.",
)


def _version(context: click.Context, parameter: click.Parameter, value: str | None) -> str | None:
    try:
        return None if value is None else version_text(value)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def _provider_address(context: click.Context, parameter: click.Parameter, value: str | None) -> str | None:
    if value is not None and not re.fullmatch(_PROVIDER_ADDRESS, value):
        raise click.BadParameter(f"{value!r} is not a provider's source address: [HOSTNAME/]NAMESPACE/TYPE")
    return value


provider_source_option = click.option(
    "--provider-source",
    metavar="ADDRESS",
    callback=_provider_address,
    help="Render the old blocks with this fork of the provider, such as one that has a build for Apple silicon.",
)


def _assumptions(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    try:
        return assumption_codes([code.strip() for value in values for code in value.split(",")])
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


class _RuleName(click.Choice[str]):
    """The rules are imported only once their names are needed."""

    def __init__(self) -> None:
        self.case_sensitive = True

    @property
    def choices(self) -> tuple[str, ...]:  # type: ignore[override]
        return REGISTRY.rule_names


class _ListsRules(click.Option):
    def get_help_record(self, ctx: click.Context) -> tuple[str, str] | None:
        self.help = "\b\nRun only this rule. Repeatable. Rules:" + "".join(f"\n  {n}" for n in REGISTRY.rule_names)
        return super().get_help_record(ctx)


def migration_options(command: Function) -> Function:
    """Adds the options that `to_options` reads. Collect them with `**settings`."""
    rules = _RuleName()
    for option in reversed(
        [
            click.option(
                "--assume",
                multiple=True,
                metavar="CODE",
                callback=_assumptions,
                help="Accept the assumption of one cause, such as T403.new-id, or of all causes of a code. Repeatable.",
            ),
            click.option(
                "--unsafe-fixes/--no-unsafe-fixes",
                default=None,
                help="Accept every assumption.",
            ),
            click.option(
                "--terraform-version",
                metavar="V",
                callback=_version,
                help="The version that will run the code. Overrides required_version and version files.",
            ),
            click.option(
                "--paths",
                "path_mode",
                type=click.Choice(PATH_MODES),
                help="When path.module becomes path.root: in destinations where it is the same place (auto, the "
                "default), in read paths too (root), or never (keep).",
            ),
            click.option(
                "--only", cls=_ListsRules, type=rules, multiple=True, metavar="RULE", help="Run only this rule."
            ),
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


def remote_options(command: Function) -> Function:
    """Adds the two options of the migration that fetch modules. `to_options` reads them too."""
    raise_pins = "Move each remote module that needs the provider to the lowest release without it."
    vendor = "Copy each remote module that needs the provider into the repository, and migrate the copy."
    command = click.option("--vendor", is_flag=True, default=None, help=vendor)(command)
    return click.option("--raise-pins", is_flag=True, help=raise_pins)(command)


def refuse_unused_engine(
    engine: str | None, provider_source: str | None, *, verify: bool, fetches: bool = False
) -> None:
    for option, value in (("--engine", None if fetches else engine), ("--provider-source", provider_source)):
        if value and not verify:
            raise click.UsageError(f"{option} only has an effect with --verify.")


@contextmanager
def proving(engine: str | None, provider_source: str | None) -> Iterator[Prover]:
    from codemod.programs.cancelling import clearing_up_on_signals
    from codemod.programs.terraform import Terraform, TerraformError
    from codemod.verify.prover import Prover

    try:
        with clearing_up_on_signals(), closing(Prover(Terraform(engine), provider_source)) as prover:
            yield prover
    except TerraformError as error:
        raise CouldNotRun(f"{error}. {_USE_A_PLAN}") from None


def start_review() -> Review:
    from codemod.migration.interactive import Review
    from codemod.report.terminal import Screen

    screen = Screen(err=True)
    if not (sys.stdin and sys.stdin.isatty() and screen.is_terminal):
        raise CouldNotRun("--interactive needs a terminal. To see the changes without one, use --dry-run.")
    return Review(screen)
