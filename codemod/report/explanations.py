"""The codes' explanations, for `codemod explain` and for docs/reference/codes.md."""

from __future__ import annotations

import re
from collections.abc import Iterator

from codemod.report.terminal import Screen
from codemod.transforms import REGISTRY

_INTRODUCTION = """\
# Codes

Each finding has a code, and a code keeps its meaning from one release to the next. `codemod explain CODE` prints
the same text as this page.

<!-- Made from the explanations in codemod/ by `pytest --update-golden`. -->
"""


def _parts(code: str) -> Iterator[tuple[str, str]]:
    """The name and text of each paragraph. A heading has no text."""
    causes = REGISTRY.explanations[code]
    yield "Next step", causes[0].next_step
    for entry in causes:
        if entry.heading:
            yield entry.heading, ""
        yield from {"Cause": entry.cause, "Example": entry.example, "By hand": entry.fix}.items()


def overview(screen: Screen) -> list[list[str]]:
    return [[f"{screen.style(code, bold=True)}  {entry.title}" for code, entry in sorted(REGISTRY.codes.items())]]


def as_text(code: str, screen: Screen) -> Iterator[list[str]]:
    yield [screen.style(f"{code} {REGISTRY.codes[code].title}", bold=True)]
    for name, text in _parts(code):
        lines = [f"  {line}" for line in text.split("\n")] if name == "Example" else [screen.prose(text, "  ")]
        yield [screen.style(name, fg="cyan"), *lines] if text else [screen.style(name, bold=True)]


def as_markdown() -> str:
    rows = [
        f"| [{code}](#{code.lower()}) | {_escaped(entry.title)} |" for code, entry in sorted(REGISTRY.codes.items())
    ]
    paragraphs = [_INTRODUCTION.rstrip(), "\n".join(["| code | meaning |", "|---|---|", *rows])]
    for code, entry in sorted(REGISTRY.codes.items()):
        paragraphs += [f"## {code}", f"**{_escaped(entry.title)}**"]
        for name, text in _parts(code):
            prose = f"{name}: {_escaped(text)}" if text else f"### {_escaped(name)}"
            paragraphs.append(f"```\n{text}\n```" if name == "Example" else prose)
    return "\n\n".join(paragraphs) + "\n"


def _escaped(text: str) -> str:
    """Outside backticks, Markdown would read $ as mathematics and * as emphasis."""
    return re.sub(r"`[^`]*`|([$*\[<\\])", lambda found: "\\" + found[1] if found[1] else found[0], text)
