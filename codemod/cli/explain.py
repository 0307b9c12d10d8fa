"""codemod explain: what a code means, and the fix by hand."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

_EXAMPLES = """\b
Examples:
  codemod explain T403.new-id    one cause
  codemod explain T403           all causes of a code
  codemod explain                the list of all causes
"""


def _complete(context: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    from click.shell_completion import CompletionItem

    from codemod.engine.registry import normal_spelling
    from codemod.transforms import REGISTRY

    entries = REGISTRY.causes if "." in typed else REGISTRY.codes
    start = normal_spelling(typed)
    return [CompletionItem(name, help=entry.title) for name, entry in entries.items() if name.startswith(start)]


@click.command(epilog=_EXAMPLES, short_help="Say what a code means, and how to fix it by hand.")
@click.argument("code", required=False, shell_complete=_complete)
def explain(code: str | None) -> None:
    """Explain a CODE or one of its causes: what it does, why, an example, and the code to write instead."""
    from codemod.cli.options import CouldNotRun
    from codemod.engine.registry import normal_spelling
    from codemod.report.explanations import cause_as_text, code_as_text, overview
    from codemod.report.terminal import Screen
    from codemod.results import code_of
    from codemod.transforms import REGISTRY

    screen = Screen()
    if code is None:
        screen.write_sections(overview(screen))
        return
    name = normal_spelling(code)
    if name in REGISTRY.causes:
        screen.write_sections(cause_as_text(REGISTRY.causes[name], screen))
    elif name in REGISTRY.codes:
        screen.write_sections(code_as_text(REGISTRY.codes[name], screen))
    elif known := REGISTRY.codes.get(code_of(name)):
        names = ", ".join(cause.name for cause in known.causes)
        raise CouldNotRun(f"there is no cause {code!r}. {known.name} has {names}.")
    else:
        raise CouldNotRun(f"there is no code {code!r}. `codemod explain` lists them all.")
