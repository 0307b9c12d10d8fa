"""The pages of `codemod explain` and docs/reference/codes.md: what a cause does, why, an example, and the fix."""

from __future__ import annotations

import re
from collections.abc import Iterator
from textwrap import dedent
from typing import NamedTuple

from codemod.engine.kinds import Cause, Code
from codemod.report.terminal import Screen
from codemod.transforms import REGISTRY

_INTRODUCTION = """\
# Codes

Each finding has a code, such as T403, and a cause under that code, such as `T403.new-id`. Both keep their meaning from
one release to the next. `codemod explain` and `--assume` take either: a code stands for all of its causes.

<!-- Made from transforms/causes/ by `pytest --update-golden`. -->"""


class _Part(NamedTuple):
    heading: str
    prose: str = ""
    code: str = ""


def _parts(cause: Cause) -> Iterator[_Part]:
    yield _Part("What it does", cause.what)
    yield _Part("Why", cause.why)
    yield _Part("Example", code=dedent(cause.example).strip())
    advice = f"{cause.next_step} {cause.advice}".strip()
    yield _Part("Use instead" if cause.instead else "What to do", advice, dedent(cause.instead).strip())
    if cause.can_assume:
        accepting = f"Where a report states an assumption and you know that it holds, pass `--assume {cause.name}`."
        yield _Part("Accepting it", f"{accepting} {cause.once_assumed}")


def overview(screen: Screen) -> list[list[str]]:
    """A line for each cause."""
    return [[f"{screen.style(name, bold=True)}  {cause.title}" for name, cause in REGISTRY.causes.items()]]


def code_as_text(code: Code, screen: Screen) -> Iterator[list[str]]:
    if len(code.causes) > 1:
        names = [f"  {cause.name}" for cause in code.causes]
        yield [screen.style(f"{code.name} {code.title}", bold=True), "It has these causes:", *names]
    for cause in code.causes:
        yield from cause_as_text(cause, screen)


def cause_as_text(cause: Cause, screen: Screen) -> Iterator[list[str]]:
    yield [screen.heading(f"{cause.name} {cause.title}")]
    for heading, prose, code in _parts(cause):
        lines = [screen.style(heading, fg="cyan")]
        if prose:
            lines.append(screen.prose(prose, "  "))
        if prose and code:
            lines.append("")
        yield lines + [f"    {line}".rstrip() for line in code.splitlines()]


def as_markdown() -> str:
    rows = [f"| [{name}](#{name.lower()}) | {_escaped(code.title)} |" for name, code in REGISTRY.codes.items()]
    paragraphs = [_INTRODUCTION, "\n".join(["| code | meaning |", "|---|---|", *rows])]
    for code in REGISTRY.codes.values():
        paragraphs.append(f"## {code.name}")
        for cause in code.causes:
            paragraphs += _cause_as_markdown(cause)
    return "\n\n".join(paragraphs) + "\n"


def _cause_as_markdown(cause: Cause) -> Iterator[str]:
    yield f"### {cause.name}"
    yield f"{_escaped(cause.title)}."
    for heading, prose, code in _parts(cause):
        yield f"**{heading}.** {_escaped(prose)}".rstrip()
        if code:
            yield f"```{'text' if cause.language == 'template' else cause.language}\n{code}\n```"


def _escaped(text: str) -> str:
    """Outside backticks, Markdown would read $ as mathematics and * as emphasis."""
    return re.sub(r"`[^`]*`|([$*\[<\\])", lambda found: "\\" + found[1] if found[1] else found[0], text)
