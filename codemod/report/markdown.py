"""Markdown in which text from a repository stays text."""

from __future__ import annotations

import re
from collections.abc import Sequence
from urllib.parse import quote

from codemod.project.redact import without_credentials
from codemod.report.terminal import printable


def one_line(text: str) -> str:
    """Safe for a terminal or a commit message too."""
    return printable(without_credentials(text))


def code(text: str) -> str:
    """Only in a code span does GitHub leave @names, #numbers and URLs alone."""
    text = one_line(text)
    if "`" not in text:
        return f"`{text}`" if text else ""
    fence = "`" * (max(map(len, re.findall("`+", text))) + 1)
    return f"{fence} {text} {fence}"


def link(text: str, target: str) -> str:
    return f"[{text}]({quote(target, safe='/:?&=#%+@~')})"


def table(headings: Sequence[str], rows: Sequence[Sequence[str]], *, limit: int | None = None) -> str:
    """Cells are Markdown. `limit` is in characters."""
    lines, size = [], 0
    for shown, row in enumerate([headings, ["---"] * len(headings), *rows], -2):
        line = "| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |"
        size += len(line) + 1
        if limit is not None and size > limit:
            lines.append(f"\n{len(rows) - shown:,} more are not shown.")
            break
        lines.append(line)
    return "\n".join(lines)


def numbered(items: Sequence[str]) -> str:
    return "\n".join(f"{number}. {item}" for number, item in enumerate(items, 1))
