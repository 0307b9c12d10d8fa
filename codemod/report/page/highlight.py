"""Lines of code as HTML."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from html import escape
from itertools import groupby

from markupsafe import Markup
from pygments.lexers.configs import TerraformLexer
from pygments.token import Comment, Keyword, Name, Number, String

from codemod.report.terminal import printable

_HCL_SUFFIXES = (".tf", ".tofu", ".hcl", ".tfvars")
_LONGEST_LEXED = 400  # characters; the lexer's time grows with the square of a word's length
_HEREDOC = re.compile(r"<<-?([\w-]+)$")
_CLASSES = (
    (Comment, "c"),
    (String, "s"),
    (Name.Class, "s"),
    (Keyword, "k"),
    (Name.Builtin, "k"),
    (Name.Function, "f"),
    (Name.Variable, "v"),
    (Name.Constant, "v"),
    (Number, "v"),
)
_REDACTED = Markup('<small class="redacted">credentials hidden</small>')
_LEXER = TerraformLexer()


def highlighted(
    lines: Sequence[str], path: str, start: int, mask: Callable[[str], str]
) -> Iterator[tuple[int, Markup]]:
    """The lines, numbered from `start`.

    Each is lexed alone: a hunk can start anywhere, and a fleet repeats most of its lines.
    """
    is_hcl, heredoc_end = path.endswith(_HCL_SUFFIXES), None
    for number, line in enumerate(lines, start):
        masked = mask(line)
        html = _html(masked, is_hcl and not heredoc_end)
        yield number, html if masked == line else html + _REDACTED
        if heredoc_end:
            heredoc_end = None if line.strip() == heredoc_end else heredoc_end
        elif "<<" in line and (opened := _HEREDOC.search(line)):
            heredoc_end = opened[1]


@lru_cache(maxsize=65536)
def _html(line: str, is_hcl: bool) -> Markup:
    text = printable(line)
    code = text.lstrip()  # the lexer is slow over indentation
    html = "".join(_spans(code)) if is_hcl and len(code) <= _LONGEST_LEXED else escape(code, quote=False)
    return Markup(text.removesuffix(code) + html)


def _spans(text: str) -> Iterator[str]:
    for name, tokens in groupby(_LEXER.get_tokens_unprocessed(text + "\n"), lambda token: _class(token[1])):
        html = escape("".join(token[2] for token in tokens).rstrip("\n"), quote=False)
        yield f'<span class="{name}">{html}</span>' if name else html


@lru_cache
def _class(kind: tuple[str, ...]) -> str:
    return next((name for parent, name in _CLASSES if kind[: len(parent)] == parent), "")
