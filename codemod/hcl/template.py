"""The one model of templates: quoted strings, heredocs and template files, in each dialect."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from enum import StrEnum

from codemod.hcl.nodes import Loop, Node, Parens, Ref, Source, Word
from codemod.hcl.scan import (
    GAP,
    HEREDOC_START,
    MAX_NESTING,
    NAME_PART,
    HclError,
    check_size,
    closing_brace,
    skip,
    too_deep,
)
from codemod.lazy import cached_property


class Dialect(StrEnum):
    CURRENT = "Terraform 0.12 and later"
    HCL_2019 = "template provider 2.x"
    HIL = "template provider 1.x and Terraform 0.11"


# The 2019 scanner takes `$` or `%` together with the next character, whatever that is.
_TEXT = {
    Dialect.CURRENT: re.compile(r"(?>[^$%]++|\$\$\{|%%\{|[$%](?!\{))*+"),
    Dialect.HCL_2019: re.compile(r"(?>[^$%]++|[$%](?:[^{]|\Z))*+"),
    Dialect.HIL: re.compile(r"(?>[^$]++|\$\$|\$(?!\{))*+"),
}
# A string such as "%{http_code}" is valid in 0.11 alone. It is read as text, so that it stops no search for references.
STRAY_DIRECTIVE = re.compile(r'(?<!%)%\{(?!if|for|else|end|[^}]*template_)[^\s{}~"]*\}')
_ESCAPE = {
    Dialect.CURRENT: re.compile(r"\$(\$\{)|%(%\{)"),
    Dialect.HCL_2019: re.compile(r"\$(\$\{)|%(%\{)|(\$\$|%%)"),
    Dialect.HIL: re.compile(r"\$(\$)"),
}
# Today's scanner ends a token early at a line that ends in `$` or `%` and one blank.
_LINE = re.compile(r"[^\n]*?[$%][ \t\r](?=\r?\n)|[^\n]*\n|[^\n]+")
_LINE_2019 = re.compile(r"(?>[$%].|[^\n])*+\n|.+", re.DOTALL)
_SPECIAL = re.compile(r"[$%\\]")
_MARGIN = re.compile(r"[ \t]*")
_BACKSLASH = re.compile(r"\\(?:u(\w{4})|U(\w{8})|(.))")
_BACKSLASH_0_11 = re.compile(rf"{_BACKSLASH.pattern}|\$\{{[^}}]*")  # kept inside braces, even those of `$${`
_INVISIBLE = r"[\0-\x1f\x7f-\xa0\xad\u2000-\u200f\u2028-\u202f\ufeff]"
_OTHER_EXTENDERS = r"[\u0e33\u0eb3\u200c\u200d\uff9e\uff9f\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]"
LONE_CARRIAGE_RETURN = re.compile(r"\r(?!\n)")
_CONTROL = {"n": "\n", "r": "\r", "t": "\t"}
_DIRECTIVE = re.compile(
    rf"{GAP}(?:(if|else|endif|endfor)|for(?![\w-]){GAP}({NAME_PART}++)(?:{GAP},{GAP}({NAME_PART}++))?{GAP}in)(?![\w-])"
)
_CLOSES = {"else": ("if",), "endif": ("if", "else"), "endfor": ("for",)}

ParseExpression = Callable[[Source, int, int], Node]


class Text(Node):
    """Literal text. `written` has its escapes resolved; `value` is what is left after `~` and `<<-`."""

    written: str
    value: str


class Tag(Loop):
    """`${...}` (kind "value") or a directive. Its parent is the directive it stands in, or the template."""

    kind: str
    expression: Node | None
    strips_before: bool
    strips_after: bool

    @property
    def references(self) -> list[Ref]:
        """Not kept, since a long template has many tags."""
        return self.free_references()


class Template(Node):
    """`style` is "quoted", "heredoc" or "file"."""

    def __init__(
        self,
        source: Source,
        start: int,
        end: int,
        style: str,
        parse: ParseExpression,
        dialect: Dialect = Dialect.CURRENT,
    ) -> None:
        self.source, self.start, self.end = source, start, end
        self.style, self.dialect, self._parse = style, dialect, parse

    def read_as(self, dialect: Dialect) -> Template:
        other = Template(self.source, self.start, self.end, self.style, self._parse, dialect)
        other.parent = self.parent
        return other

    @property
    def body(self) -> tuple[int, int]:
        text = self.source.text
        if self.style == "quoted":
            return self.start + 1, self.end - 1
        if self.style == "heredoc":
            first = skip(HEREDOC_START, text, self.start)
            last = self.end - len(text[self.start : first].strip().lstrip("<-"))
            return first, first + len(text[first:last].rstrip(" \t"))
        return self.start + (self.dialect is not Dialect.HIL and text.startswith("\ufeff", self.start)), self.end

    @cached_property
    def children(self) -> Sequence[Text | Tag]:
        try:
            if self.style == "file":
                check_size(self.source.text)
            parts = self._split()
            self._nest(parts)
        except HclError as error:
            error.source = self.source
            raise
        if self.style == "heredoc" and self.dialect is Dialect.HIL:
            self._resolve_old_heredoc(parts)
        else:
            self._resolve_text(parts)
        return parts

    @property
    def tags(self) -> list[Tag]:
        return [part for part in self.children if isinstance(part, Tag)]

    @cached_property
    def distinct_tags(self) -> list[Tag]:
        """The tags, without those that repeat an earlier one of the same directive."""
        found: dict[tuple[str, Node | None], Tag] = {}
        for tag in self.tags:
            found.setdefault((tag.text, tag.parent), tag)
        return list(found.values())

    @cached_property
    def distinct_references(self) -> list[Ref]:
        return [ref for tag in self.distinct_tags for ref in tag.references]

    @property
    def constant(self) -> str | None:
        """The value, if it is text alone."""
        if self.style == "quoted" and not _SPECIAL.search(self.source.text, self.start, self.end):
            return self.source.text[self.start + 1 : self.end - 1]
        return None if self.tags else "".join(part.value for part in self.children if isinstance(part, Text))

    @property
    def sole(self) -> Node | None:
        """The expression of `"${x}"`, which keeps its type."""
        parts = self.children
        return parts[0].expression if len(parts) == 1 and isinstance(parts[0], Tag) else None

    def _split(self) -> list[Text | Tag]:
        text, (position, end), plain = self.source.text, self.body, _TEXT[self.dialect]
        parts: list[Text | Tag] = []
        while position < end:
            stop = position
            while found := plain.match(text, stop, end):
                stop = found.end()
                if stop == end or text[stop] != "%" or self.style == "file":
                    break
                if not (stray := STRAY_DIRECTIVE.match(text, stop, end)):
                    break
                stop = stray.end()
            if stop > position:
                parts.append(Text(self.source, position, stop))
            if stop < end:
                parts.append(self._tag(stop))
            position = parts[-1].end
        return parts

    def _tag(self, start: int) -> Tag:
        text = self.source.text
        close = closing_brace(text, start + 2)
        strips_before, strips_after = text[start + 2] == "~", text[close - 1] == "~"
        first, last = start + 2 + strips_before, close - strips_after
        kind = "value"
        variables: Sequence[Word] = ()
        if text[start] == "%":
            directive = _DIRECTIVE.match(text, first, last)
            if not directive:
                raise HclError("'%{' does not start a directive", start)
            kind, first = directive[1] or "for", directive.end()
            variables = [Word(directive[group], *directive.span(group)) for group in (2, 3) if directive[group]]
        expression = None if kind in _CLOSES else self._parse(self.source, first, last)
        tag = Tag(self.source, start, close + 1, (expression,) if expression else ())
        tag.kind, tag.expression, tag.variables = kind, expression, variables
        tag.collection = expression if kind == "for" else None
        tag.strips_before, tag.strips_after = strips_before, strips_after
        return tag

    def _nest(self, parts: list[Text | Tag]) -> None:
        unclosed: list[Tag] = []
        for part in parts:
            kind = part.kind if isinstance(part, Tag) else "text"
            if kind in _CLOSES and (not unclosed or unclosed.pop().kind not in _CLOSES[kind]):
                raise HclError(f"unexpected {kind} directive", part.start)
            part.parent = unclosed[-1] if unclosed else self
            if isinstance(part, Tag) and kind in ("if", "else", "for"):
                unclosed.append(part)
            if len(unclosed) > MAX_NESTING:
                raise too_deep(part.start)
        if unclosed:
            raise HclError(f"unclosed {unclosed[-1].kind} directive", unclosed[-1].start)

    def _resolve_text(self, parts: list[Text | Tag]) -> None:
        flush = self.style == "heredoc" and self.source.text[self.start + 2] == "-"
        lines: dict[int, list[str]] = {}
        may_strip = flush or self.mentions("~")
        for index, part in enumerate(parts):
            if isinstance(part, Tag):
                continue
            part.written = part.value = self._unescape(part.text)
            if not may_strip:
                continue
            before, after = parts[index - 1] if index else None, parts[index + 1] if index + 1 < len(parts) else None
            strip_start = isinstance(before, Tag) and before.strips_after
            strip_end = isinstance(after, Tag) and after.strips_before
            if flush or strip_start or strip_end:
                # `~` reaches one token only, and outside quotes a token is a line.
                pattern = _LINE_2019 if self.dialect is Dialect.HCL_2019 else _LINE
                tokens = lines[index] = [part.value] if self.style == "quoted" else pattern.findall(part.value)
                tokens[0] = tokens[0].lstrip() if strip_start else tokens[0]
                tokens[-1] = tokens[-1].rstrip() if strip_end else tokens[-1]
        if flush:
            _unindent([lines.get(index) for index in range(len(parts))])
        for index, tokens in lines.items():
            part = parts[index]
            assert isinstance(part, Text)
            part.value = "".join(tokens)

    def _resolve_old_heredoc(self, parts: list[Text | Tag]) -> None:
        """0.11 read CRLF as LF. Its `<<-` took off the closing marker's margin, but only if every line had it."""
        text, (start, end) = self.source.text, self.body
        margin = skip(_MARGIN, text, end) - end if text[self.start + 2] == "-" else 0
        indent = text[end : end + margin]
        indent = indent if all(line.startswith(indent) for line in text[start:end].split("\n")[:-1]) else ""
        for part in parts:
            if isinstance(part, Text):
                raw = part.text.removeprefix(indent) if part.start == start else part.text
                part.written = part.value = self._unescape(raw.replace("\r\n", "\n").replace("\n" + indent, "\n"))

    def _unescape(self, raw: str) -> str:
        raw = unescape(raw, self.dialect)
        if self.style != "quoted" or "\\" not in raw:
            return raw
        is_outermost = self.dialect is Dialect.HIL and not any(isinstance(node, Tag) for node in self.ancestors())
        try:
            return (_BACKSLASH_0_11 if is_outermost else _BACKSLASH).sub(_escaped_character, raw)
        except (ValueError, OverflowError):
            error = HclError("invalid escape sequence", self.start)
            error.source = self.source
            raise error from None


def _escaped_character(found: re.Match[str]) -> str:
    code = found[1] or found[2]
    return chr(int(code, 16)) if code else _CONTROL.get(found[3], found[3]) if found[3] else found[0]


def _unindent(parts: list[list[str] | None]) -> None:
    """Applies `<<-` to the lines of each text; None stands for a tag."""
    starts: list[tuple[list[str], int]] = []
    at_line_start = True
    for tokens in parts:
        if tokens is None:
            if at_line_start:
                return
            continue
        for index, token in enumerate(tokens):
            if at_line_start and (token.strip() or not token.endswith("\n")):
                starts.append((tokens, index))
            at_line_start = token.endswith("\n")
    margin = min((len(tokens[index]) - len(tokens[index].lstrip()) for tokens, index in starts), default=0)
    for tokens, index in starts:
        rest = tokens[index][margin:]
        while margin and not rest[:1].isascii() and _extends_a_character(rest[0]):
            rest = rest[1:]  # Terraform cuts whole characters, and this is a part of the last blank
        tokens[index] = rest


def _extends_a_character(char: str) -> bool:
    import unicodedata

    return unicodedata.category(char)[0] == "M" or bool(re.match(_OTHER_EXTENDERS, char))


def unwrap(node: Node) -> Node:
    """The expression inside any parentheses and `"${...}"`."""
    while True:
        if isinstance(node, Parens):
            node = node.children[0]
        elif isinstance(node, Template) and node.source.text.startswith('"${', node.start) and node.sole:
            node = node.sole
        else:
            return node


def constant(node: Node | None) -> str | None:
    """The text of a string that has no tags."""
    node = node and unwrap(node)
    return node.constant if isinstance(node, Template) else None


def unescape(raw: str, dialect: Dialect) -> str:
    if "$$" not in raw and "%%" not in raw:
        return raw
    return _ESCAPE[dialect].sub(lambda found: found[found.lastindex or 0], raw)


def escape(text: str, *, quoted: bool, before: str = "") -> str:
    """Text as the current dialect must spell it. `before` is the opening of the tag that follows."""
    if quoted:
        text = text.replace("\\", "\\\\").replace('"', '\\"')
        text = text.replace("\n", "\\n").replace("\r", "\\r").replace("\t", "\\t")
        text = re.sub(_INVISIBLE, _code_point, text)
    text = text.replace("${", "$${").replace("%{", "%%{")
    if before and text.endswith(before[0]):
        kept = text.rstrip("$%")
        return f'{kept}${{"{text[len(kept) :]}"}}'
    return text


def _code_point(found: re.Match[str]) -> str:
    return f"\\u{ord(found[0]):04x}"


def quote(text: str) -> str:
    return f'"{escape(text, quoted=True)}"'


def meaning(template: Template) -> list[str]:
    """Texts and tags in turn, spelled so that two templates with equal lists render the same."""
    found = [""]
    for part in template.children:
        text = part.value if isinstance(part, Text) else constant(part.expression) if part.kind == "value" else None
        if text is not None:
            found[-1] += text
        elif isinstance(part, Tag):
            found += [part.kind + (part.expression.text if part.expression else ""), ""]
    return found
