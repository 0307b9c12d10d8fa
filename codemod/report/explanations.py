"""The codes' explanations, for `codemod explain` and for docs/codes.md."""

from __future__ import annotations

import re
from collections.abc import Iterator

from codemod.engine.kinds import Explanation
from codemod.report.terminal import Screen
from codemod.transforms import REGISTRY

_INTRODUCTION = """\
# Codes

Each finding has a code, and a code keeps its meaning from one release to the next. `codemod explain CODE` prints
the same text as this page.

<!-- Made from codemod/codes.py by `pytest --update-golden`. -->
"""


def _parts(entry: Explanation) -> Iterator[tuple[str, str]]:
    parts = {"Cause": entry.cause, "Example": entry.example, "Next step": entry.next_step, "By hand": entry.fix}
    return ((name, text) for name, text in parts.items() if text)


def overview(screen: Screen) -> list[list[str]]:
    return [[f"{screen.style(code, bold=True)}  {entry.title}" for code, entry in sorted(REGISTRY.codes.items())]]


def as_text(code: str, screen: Screen) -> Iterator[list[str]]:
    yield [screen.style(f"{code} {REGISTRY.codes[code].title}", bold=True)]
    for name, text in _parts(REGISTRY.codes[code]):
        lines = [f"  {line}" for line in text.split("\n")] if name == "Example" else [screen.prose(text, "  ")]
        yield [screen.style(name, fg="cyan"), *lines]


def as_markdown() -> str:
    rows = [
        f"| [{code}](#{code.lower()}) | {_escaped(entry.title)} |" for code, entry in sorted(REGISTRY.codes.items())
    ]
    paragraphs = [_INTRODUCTION.rstrip(), "\n".join(["| code | meaning |", "|---|---|", *rows])]
    for code, entry in sorted(REGISTRY.codes.items()):
        paragraphs += [f"## {code}", f"**{_escaped(entry.title)}**"]
        for name, text in _parts(entry):
            paragraphs.append(f"```\n{text}\n```" if name == "Example" else f"{name}: {_escaped(text)}")
    return "\n\n".join(paragraphs) + "\n"


def _escaped(text: str) -> str:
    """Outside backticks, Markdown would read $ as mathematics and * as emphasis."""
    return re.sub(r"`[^`]*`|([$*\[<\\])", lambda found: "\\" + found[1] if found[1] else found[0], text)
