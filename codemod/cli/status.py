"""codemod status: why `init` still needs the provider, and what to type next."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import click

from codemod.cli.stacks import stack_options

if TYPE_CHECKING:
    from codemod.live.stacks.stack import StackSettings

_EXAMPLES = """\b
Examples:
  codemod status                      every stack below here
  codemod status --stack '*:prod'     some of them
  codemod status --scan s3://states   every state in a bucket, with no code

Exit 0: nothing needs the provider. 1: something does, or there is no state. 2: something could not be read.
"""


@click.command(epilog=_EXAMPLES, short_help="Say why `init` needs the provider, and what to type next.")
@click.argument("paths", nargs=-1, type=click.Path(exists=True, file_okay=False), metavar="[PATH]...")
@stack_options
@click.option("--scan", metavar="URL", help="Read each state under s3://, gs://, az:// or a directory, and no code.")
@click.option(
    "--format", "form", type=click.Choice(["text", "json", "markdown"]), default="text", help="The report's format."
)
def status(paths: tuple[str, ...], given: StackSettings, scan: str | None, form: str) -> None:
    """For each stack under each PATH, name every reason why `init` needs hashicorp/template.

    It reads the code, remote modules, the lock file and state, with your credentials, and writes nothing.
    """
    if scan is None:
        sys.exit(_of_stacks(paths, given, form))
    if paths or any(given):
        raise click.UsageError("--scan reads no code, so it takes no PATH and no option for stacks.")
    sys.exit(_of_store(scan, form))


def _of_stacks(paths: tuple[str, ...], given: StackSettings, form: str) -> int:
    from codemod.live.stacks.finding import find_stacks
    from codemod.live.status import report
    from codemod.live.status.advice import Advice
    from codemod.live.status.inspection import inspect
    from codemod.programs.cancelling import clearing_up_on_signals, private_folder
    from codemod.report.terminal import Screen

    stacks = find_stacks(paths or (".",), given)
    with clearing_up_on_signals(), private_folder() as scratch:
        rows = inspect(stacks, scratch)
    steps = Advice(rows, paths, given).steps()
    if form == "json":
        Screen().write_json(report.to_json(rows, steps))
    elif form == "markdown":
        Screen().write(report.to_markdown(rows, steps))
    else:
        report.write_text(rows, steps, Screen())
    return report.exit_code(rows)


def _of_store(url: str, form: str) -> int:
    from codemod.live.status.scan import Store
    from codemod.live.status.scan_report import Ledger
    from codemod.report.terminal import Screen

    ledger = Ledger(Store(url))
    if form == "json":
        Screen().write_json(ledger.to_json())
    elif form == "markdown":
        Screen().write(ledger.to_markdown())
    else:
        ledger.write_text(Screen())
    return ledger.exit_code
