"""Writes a quoted string or heredoc from texts and tags, and checks that it reads back as meant."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from codemod.engine.edits import LINE_END, Code, in_newline_of, plain_text
from codemod.hcl.nodes import Source
from codemod.hcl.parser import parse_expression
from codemod.hcl.scan import HEREDOC_START, HclError
from codemod.hcl.template import LONE_CARRIAGE_RETURN, Tag, Template, Text, escape
from codemod.transforms.shared.copier import Copier

_LINE_WITH_TEXT = r"(?<=\n)(?=[^\S\n]*(?:\S|\Z))"
_SETTLED = (["if", "true"], ["if", "false"])
_STAND_INS = {"value": "x", "if": "if x", "for": "for x in x"}


class TextPart(NamedTuple):
    value: str
    written: str  # before `~` strips it


class TagPart(NamedTuple):
    kind: str
    code: Code  # what stands between the braces
    strips_before: bool = False
    strips_after: bool = False


Part = TextPart | TagPart
_NO_TEXT = TextPart("", "")


def text_part(value: str) -> TextPart:
    return TextPart(value, value)


def copy_tag(tag: Tag, copier: Copier) -> TagPart:
    """The tag without its `~`, for use next to text that is already stripped."""
    if tag.kind == "value" and tag.expression:
        return TagPart(tag.kind, copier.argument(tag.expression))
    return TagPart(
        tag.kind, copier.range(tag.source, tag.start + 2 + tag.strips_before, tag.end - 1 - tag.strips_after)
    )


def parts_of(template: Template, copier: Copier) -> list[Part]:
    return [text_part(part.value) if isinstance(part, Text) else copy_tag(part, copier) for part in template.children]


def in_current_dialect(template: Template, copier: Copier) -> Code:
    """A string that was read in an older dialect, as today's Terraform must have it."""
    return write_string(parts_of(template, copier), template)


def write_string(parts: Sequence[Part], like: Template | None = None) -> Code:
    """Code for a string: in the style of `like` where that can say it exactly, and otherwise quoted."""
    merged = _merge(_without_settled_directives(parts))
    plain = list(map(_without_strip_markers, merged))
    opening = HEREDOC_START.match(like.text) if like else None
    attempts = [(merged, '"', "", '"')]
    if opening:
        marker = opening[2]
        indented = [(merged, f"<<-{marker}\n", " " * 4, f"  {marker}")] if opening[1] else []
        attempts = indented + [(choice, f"<<{marker}\n", "", marker) for choice in (merged, plain)]
    for choice, start, indent, end in attempts:
        code, stand_in = _spell(choice, start, indent, end)
        if _reads_as(in_newline_of(like.source, stand_in) if like else stand_in, merged):
            return [*code, LINE_END] if opening else code
    return _spell(plain, '"', "", '"')[0]


def _without_strip_markers(part: Part) -> Part:
    if isinstance(part, TextPart):
        return part if part.value == part.written else text_part(part.value)
    return TagPart(part.kind, part.code) if part.strips_before or part.strips_after else part


def _as_text(tag: TagPart) -> str:
    """One character that stands for a tag which strips nothing, or "". Text is quicker to parse than a tag."""
    return "\u00b7" if tag.kind == "value" and not (tag.strips_before or tag.strips_after) else ""


def _without_settled_directives(parts: Sequence[Part]) -> list[Part]:
    """Replaces `%{ if true }` by its text, unless that drops a reference or leaves a lone `${...}`."""
    for start, part in enumerate(parts):
        if isinstance(part, TagPart) and part.kind == "if" and (test := plain_text(part.code).split()) in _SETTLED:
            middle, end = _else_and_endif(parts, start)
            branches = [parts[start + 1 : middle], parts[middle + 1 : end]]
            taken, dropped = branches if test[-1] == "true" else branches[::-1]
            rest = [*parts[:start], *taken, *parts[end + 1 :]]
            has_text = any(isinstance(other, TextPart) and other.value for other in rest)
            if has_text and all(isinstance(p, TextPart) for p in dropped):
                return _without_settled_directives([text_part(p.value) if isinstance(p, TextPart) else p for p in rest])
    return list(parts)


def _else_and_endif(parts: Sequence[Part], start: int) -> tuple[int, int]:
    """Where they are, for the `if` at `start`. Without an else, both are the endif."""
    depth, found = 0, []
    for index, part in enumerate(parts[start:], start):
        kind = part.kind if isinstance(part, TagPart) else ""
        if depth == 1 and kind in ("else", "endif"):
            found.append(index)
        depth += (kind == "if") - (kind == "endif")
        if depth == 0:
            break
    return found[0], found[-1]


def _merge(parts: Sequence[Part]) -> list[Part]:
    """Texts and tags in turn, with a text, even an empty one, at both ends."""
    merged: list[Part] = [_NO_TEXT]
    for part in parts:
        last = merged[-1]
        assert isinstance(last, TextPart)
        if isinstance(part, TextPart):
            merged[-1] = TextPart(last.value + part.value, last.written + part.written) if any(last) else part
        else:
            merged += [part, _NO_TEXT]
    return merged


def _spell(parts: list[Part], start: str, indent: str, end: str) -> tuple[Code, str]:
    """The code, and the same with a stand-in for each expression."""
    code: Code = [start]
    stand_in = [start]
    for index, part in enumerate(parts):
        if isinstance(part, TagPart):
            opening = ("${" if part.kind == "value" else "%{") + ("~" if part.strips_before else "")
            closing = "~}" if part.strips_after else "}"
            code += [opening, *part.code, closing]
            stand_in.append(_as_text(part) or opening + _STAND_INS.get(part.kind, part.kind) + closing)
            continue
        following = parts[index + 1] if index + 1 < len(parts) else None
        before = "" if not isinstance(following, TagPart) else "${" if following.kind == "value" else "%{"
        text = escape(part.written, quoted=start == '"', before=before)
        if indent:
            text = re.sub(_LINE_WITH_TEXT, indent, text) if index else re.sub(_LINE_WITH_TEXT, indent, "\n" + text)[1:]
            text = text if following else text.removesuffix(indent)
        code.append(text)
        stand_in.append(text)
    return [*code, end], "".join([*stand_in, end])


def _reads_as(code: str, parts: list[Part]) -> bool:
    if LONE_CARRIAGE_RETURN.search(code):  # Terraform takes none in a heredoc
        return False
    try:
        template = parse_expression(Source(code + "\n"), 0, len(code) + 1)
        if not isinstance(template, Template) or (template.style == "heredoc" and code[template.body[1] - 1] != "\n"):
            return False
        texts = [""]
        for part in template.children:
            if isinstance(part, Text):
                texts[-1] += part.value
            elif isinstance(part.expression, Template):
                texts[-1] += part.expression.constant or ""
            else:
                texts.append("")
    except HclError:
        return False
    meant = (part.value if isinstance(part, TextPart) else _as_text(part) or "\0" for part in parts)
    return "\0".join(texts) == "".join(meant)
