"""codemod explain: what a code means, and the fix by hand."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

_EXAMPLES = """\b
Examples:
  codemod explain T201    one code
  codemod explain         the list of all codes
"""


def _complete(context: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    from click.shell_completion import CompletionItem

    from codemod.transforms import REGISTRY

    return [
        CompletionItem(code, help=entry.title)
        for code, entry in REGISTRY.codes.items()
        if code.startswith(typed.upper())
    ]


@click.command(epilog=_EXAMPLES, short_help="Say what a code means, and how to fix it by hand.")
@click.argument("code", required=False, shell_complete=_complete)
def explain(code: str | None) -> None:
    """Give the cause of a CODE from a report, an example, and the fix by hand."""
    from codemod.cli.options import CouldNotRun
    from codemod.report.explanations import as_text, overview
    from codemod.report.terminal import Screen
    from codemod.transforms import REGISTRY

    screen = Screen()
    if code is None:
        screen.write_sections(overview(screen))
    elif code.upper() in REGISTRY.codes:
        screen.write_sections(as_text(code.upper(), screen))
    else:
        raise CouldNotRun(f"there is no code {code!r}. `codemod explain` lists them all.")
