"""Translates blocks between Terraform's JSON syntax and its native syntax."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from codemod.hcl.json_text import COMMENT_KEY, Json, Value, keyed
from codemod.hcl.nodes import Attribute, Block, Literal, Node, Object, Source, Tuple
from codemod.hcl.parser import PLAIN_TAG, parse_template
from codemod.hcl.scan import NAME, comments
from codemod.hcl.template import Dialect, Tag, Template, Text, escape, quote

# Without provider schemas, only the language's own nested blocks can be told from attributes.
_NESTED = {"lifecycle": 0, "provisioner": 1, "connection": 0, "dynamic": 1, "required_providers": 0, "backend": 1,
           "cloud": 0, "precondition": 0, "postcondition": 0, "assert": 0, "part": 0}  # fmt: skip
_ONLY_IN = {"check": {"data": 2}, "run": {"module": 0}, "dynamic": {"content": 0}}
# Their strings are code, not templates.
_BARE = {"depends_on": None, "provider": None, "providers": None, "type": "variable", "from": None, "to": None,
         "ignore_changes": None, "replace_triggered_by": None, "expect_failures": None, "iterator": None}  # fmt: skip
_SAME_IN_QUOTES = re.compile(rf"(?>[\w ./:@=,+*-]++|{PLAIN_TAG})*+")
_NAME = re.compile(NAME)


def _is_bare(block_type: str, name: str) -> bool:
    is_address = name in ("from", "to")
    if block_type == "locals" or name not in _BARE or (is_address and block_type not in ("moved", "removed", "import")):
        return False
    return _BARE[name] in (None, block_type)


def block_bodies(value: Json, labels: int, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Json]]:
    """Each block body under a block type, with its labels. An array at any level means several."""
    if value.kind == "array":
        for item in value.children:
            yield from block_bodies(item, labels, path)
    elif value.kind == "object" and len(path) == labels:
        yield path, value
    elif value.kind == "object":
        for member in value.children:
            if member.key != COMMENT_KEY:
                yield from block_bodies(member, labels, (*path, member.key))


def nested_bodies(block_type: str, member: Json) -> list[tuple[tuple[str, ...], Json]] | None:
    """None if the member is an attribute."""
    nested = {} if block_type in ("locals", "module", "variables") else _NESTED | _ONLY_IN.get(block_type, {})
    return list(block_bodies(member, nested[member.key])) if member.key in nested and member.kind != "scalar" else None


def native_block(block_type: str, labels: tuple[str, ...], body: Json) -> str:
    lines = []
    for member in body.read_children():
        name = member.key
        if (bodies := nested_bodies(block_type, member)) is not None:
            lines += [native_block(name, *found) for found in bodies]
        elif name == COMMENT_KEY:
            lines.append(f"# {' '.join((member.value if isinstance(member.value, str) else member.text).split())}\n")
        else:
            is_text = block_type in ("variable", "terraform") or (block_type, name) == ("output", "description")
            style = "bare" if _is_bare(block_type, name) else "text" if is_text else "template"
            lines.append(f"{native_key(name)} = {native_value(member, style)}\n")
    return f"{' '.join([block_type, *map(quote, labels)])} {{\n{''.join(lines)}}}\n"


def native_key(name: str) -> str:
    return name if _NAME.fullmatch(name) and name != "for" else quote(name)


def native_value(value: Json, style: str) -> str:
    if value.kind == "array":
        return f"[{', '.join(native_value(item, style) for item in value.read_children())}]"
    if value.kind == "object":
        lines = (
            f"{member.key if style == 'bare' else _native_string(member.key, style)} = {native_value(member, style)}\n"
            for member in value.read_children()
        )
        return "{\n" + "".join(lines) + "}"
    if not isinstance(value.value, str):
        return value.text
    return value.value if style == "bare" else _native_string(value.value, style)


def _native_string(text: str, style: str) -> str:
    if style == "text" or "{" not in text:
        return quote(text)
    if _SAME_IN_QUOTES.fullmatch(text):
        return f'"{text}"'
    template = parse_template(Source(text), Dialect.CURRENT, len(text))
    return '"' + _convert_string(template, quoted=True) + '"'


def _convert_string(template: Template, *, quoted: bool) -> str:
    """Between a JSON string and a quoted one. `~` reaches further in quotes, so it is applied and dropped."""
    pieces, parts = [], template.children
    for index, part in enumerate(parts):
        if isinstance(part, Text):
            following = parts[index + 1].text if index + 1 < len(parts) else ""
            pieces.append(escape(part.value, quoted=quoted, before=following[:2]))
        elif isinstance(part, Tag):
            pieces.append(part.text[:2] + part.text[2 + part.strips_before : -1 - part.strips_after] + "}")
    return "".join(pieces)


def json_attributes(block: Block) -> dict[str, Value]:
    return keyed(
        (item.name, _json_value(item.value, "bare" if _is_bare(block.type, item.name) else "template"))
        for item in block.children
        if isinstance(item, Attribute)
    )


def inner_blocks(block: Block) -> list[Block]:
    return [item for item in block.children if isinstance(item, Block)]


def json_body(block: Block) -> dict[str, Value]:
    text, inner = block.source.text, inner_blocks(block)
    places = comments(text, block.start, block.end)
    notes = [text[first:last] for first, last in places if not any(b.start < first < b.end for b in inner)]
    body: dict[str, Value] = {COMMENT_KEY: " ".join(note.removeprefix("# ") for note in notes)} if notes else {}
    body |= json_attributes(block)
    for item in inner:
        value, known = _under(item.labels, json_body(item)), body.get(item.type)
        body[item.type] = value if known is None else [*(known if isinstance(known, list) else [known]), value]
    return body


def _under(labels: tuple[str, ...], value: Value) -> Value:
    return {labels[0]: _under(labels[1:], value)} if labels else value


def _json_value(node: Node, style: str) -> Value:
    if isinstance(node, Tuple):
        return [_json_value(item, style) for item in node.children]
    if isinstance(node, Object) and (
        style == "bare" or all(isinstance(i.children[0], Literal | Template) for i in node.items)
    ):
        keys = (item.children[0] for item in node.items)
        names = (_convert_string(key, quoted=False) if isinstance(key, Template) else key.text for key in keys)
        return keyed(zip(names, (_json_value(item.value, style) for item in node.items), strict=True))
    if isinstance(node, Template):
        return _convert_string(node, quoted=False)
    if isinstance(node, Literal) and re.fullmatch(r"true|false|null|0|[1-9][0-9]{0,99}", node.text):
        literal: Value = json.loads(node.text)
        return literal
    if style == "bare":
        return node.text
    return "${" + _on_one_line(node) + "}"


def _on_one_line(node: Node) -> str:
    """An expression reads badly in a JSON string with its line breaks, and needs commas without them."""
    if "<<" in node.text or "#" in node.text or "//" in node.text:
        return node.text
    text, inner = node.source.text, list(node.walk())
    ends = {item.end for found in inner if isinstance(found, Object) for item in found.items[:-1]}
    in_strings = {position for found in inner if isinstance(found, Text) for position in range(found.start, found.end)}

    def respace(gap: re.Match[str]) -> str:
        start = node.start + gap.start()
        if start in in_strings:
            return gap[0]
        is_tight = text[start - 1] in "[(" or text[node.start + gap.end()] in "])"
        return ", " if start in ends else "" if is_tight else " "

    return re.sub(r"\s+", respace, node.text)
