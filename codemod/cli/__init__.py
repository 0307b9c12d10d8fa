"""The command line. Each subcommand is imported only when it is called."""

from __future__ import annotations

import gc
import io
import os
import sys
from importlib import import_module
from typing import Any

import click

from codemod import __version__, memory
from codemod.results import cause_of

COMMANDS = (
    "status",
    "apply",
    "check",
    "explain",
    "verify",
    "audit",
    "stacks",
    "rehearse",
    "state",
    "bulk",
    "completion",
)
_INTERRUPTED, _PIPE_CLOSED = 130, 141  # what a shell reports for SIGINT and SIGPIPE
_OBJECTS_BETWEEN_COLLECTIONS = 500_000  # about 70 MB; few runs get there
_EXAMPLES = """\b
Examples:
  codemod status             why does `init` need the provider?
  codemod check              where does the code use it?
  codemod apply --dry-run    see the diff
  codemod apply              migrate in place
  codemod explain T201       why was a block left?
  codemod state              what does state still hold?

`codemod COMMAND --help` gives each command's options.
"""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"codemod.cli.{cmd_name}"), cmd_name)
        return command

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            from difflib import get_close_matches

            if close := get_close_matches(args[0], COMMANDS, n=1):
                ctx.fail(f"No such command {args[0]!r}. Did you mean {close[0]!r}?")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        """Every command ends the same way on Ctrl-C, a closed pipe or an error."""
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace", newline="\n")  # a file's name may not fit the locale
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        sys.unraisablehook = _repeat_interrupt
        try:
            memory.watch()
            return super().invoke(ctx)
        except (KeyboardInterrupt, click.Abort):
            click.echo("\nInterrupted.", err=True)
            ctx.exit(_INTERRUPTED)
        except click.ClickException as error:
            shown = io.StringIO()
            error.show(shown)
            _complain(shown.getvalue().rstrip("\n"))
            ctx.exit(error.exit_code)
        except click.exceptions.Exit:
            raise
        except BrokenPipeError:
            _discard_output(1, 2)
            ctx.exit(_PIPE_CLOSED)
        except Exception as error:
            if os.environ.get("CODEMOD_TRACEBACK"):
                sys.excepthook(type(error), error, error.__traceback__)
            cause = cause_of(error)
        finally:
            memory.stop_watching()
            gc.freeze()  # the process ends now, and freeing its syntax trees one by one would only delay that
        gc.unfreeze()
        gc.collect()  # the message needs some memory, and the error no longer holds any
        _complain(f"Error: {cause}")
        return ctx.exit(2)


def _repeat_interrupt(dropped: sys.UnraisableHookArgs) -> None:
    """Python drops an interrupt that comes inside a finalizer. This raises it again at the next call or return."""

    def interrupt(frame: Any, *_: object) -> None:
        if frame.f_code is not _repeat_interrupt.__code__:
            raise KeyboardInterrupt  # which also ends the profiling

    if isinstance(dropped.exc_value, KeyboardInterrupt):
        sys.setprofile(interrupt)
    else:
        sys.__unraisablehook__(dropped)


def _complain(message: str) -> None:
    from codemod.report.terminal import Screen, printable

    try:
        Screen(err=True).write("\n".join(map(printable, message.split("\n"))))
    except OSError:
        _discard_output(2)
    try:
        Screen().write("", end="")
    except OSError:
        _discard_output(1)


def _discard_output(*descriptors: int) -> None:
    """Otherwise Python fails once more, and aloud, when it flushes at exit."""
    for descriptor in descriptors:
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


@click.group(
    cls=_Commands, epilog=_EXAMPLES, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, "--version", "-V", prog_name="codemod", message="%(prog)s %(version)s")
def main() -> None:
    """Move Terraform code off the archived hashicorp/template provider, with the same rendered bytes."""
