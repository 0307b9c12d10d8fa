"""A .tf.json file, seen as native syntax so that every rule works on it, and saved back as JSON."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from codemod.hcl.file import Damage, HclFile
from codemod.hcl.json_text import Json, JsonEditor, Value, parse_json
from codemod.hcl.nodes import Attribute, Block, Literal, Node, Object, Source, Tuple
from codemod.hcl.parser import parse_template
from codemod.hcl.scan import NAME, HclError
from codemod.hcl.template import Dialect, Tag, Template, Text, escape, quote

_LABELS = {"resource": 2, "data": 2, "ephemeral": 2, "variable": 1, "output": 1, "module": 1, "provider": 1,
           "check": 1, "run": 1, "mock_provider": 1}  # fmt: skip
# Without provider schemas, only the language's own nested blocks can be told from attributes.
_NESTED = {"lifecycle": 0, "provisioner": 1, "connection": 0, "dynamic": 1, "required_providers": 0, "backend": 1,
           "cloud": 0, "precondition": 0, "postcondition": 0, "assert": 0, "part": 0}  # fmt: skip
_ONLY_IN = {"check": {"data": 2}, "run": {"module": 0}, "dynamic": {"content": 0}}
# Their strings are code, not templates.
_BARE = {"depends_on": None, "provider": None, "providers": None, "type": "variable", "from": None, "to": None,
         "ignore_changes": None, "replace_triggered_by": None, "expect_failures": None, "iterator": None}  # fmt: skip
_NAME = re.compile(NAME)


def _is_bare(block_type: str, name: str) -> bool:
    is_address = name in ("from", "to")
    if block_type == "locals" or name not in _BARE or (is_address and block_type not in ("moved", "removed", "import")):
        return False
    return _BARE[name] in (None, block_type)


def _bodies(value: Json, labels: int, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Json]]:
    """Each block body under a block type, with its labels. An array at any level means several."""
    if value.kind == "array":
        for item in value.children:
            yield from _bodies(item, labels, path)
    elif value.kind == "object" and len(path) == labels:
        yield path, value
    elif value.kind == "object":
        for member in value.children:
            if member.key != "//":
                yield from _bodies(member, labels, (*path, member.key))


def _native_block(block_type: str, labels: tuple[str, ...], body: Json) -> str:
    lines = []
    for member in body.children:
        name = member.key
        nested = {} if block_type in ("locals", "module", "variables") else _NESTED | _ONLY_IN.get(block_type, {})
        if name in nested and member.kind in ("object", "array"):
            lines += [_native_block(name, *found) for found in _bodies(member, nested[name])]
        elif name != "//":
            is_text = block_type in ("variable", "terraform") or (block_type, name) == ("output", "description")
            style = "bare" if _is_bare(block_type, name) else "text" if is_text else "template"
            lines.append(f"{_native_key(name)} = {_native(member, style)}\n")
    return f"{' '.join([block_type, *map(quote, labels)])} {{\n{''.join(lines)}}}\n"


def _native_key(name: str) -> str:
    return name if _NAME.fullmatch(name) and name != "for" else quote(name)


def _native(value: Json, style: str) -> str:
    if value.kind == "array":
        return f"[{', '.join(_native(item, style) for item in value.children)}]"
    if value.kind == "object":
        keys = (m.key if style == "bare" else _native_string(m.key, style) for m in value.children)
        return "{\n" + "".join(f"{k} = {_native(m, style)}\n" for k, m in zip(keys, value.children, strict=True)) + "}"
    if not isinstance(value.value, str):
        return value.text
    return value.value if style == "bare" else _native_string(value.value, style)


def _native_string(text: str, style: str) -> str:
    if style == "text" or "{" not in text:
        return quote(text)
    template = parse_template(Source(text), Dialect.CURRENT, len(text))
    return '"' + _respell(template, quoted=True) + '"'


def _respell(template: Template, *, quoted: bool) -> str:
    """Between a JSON string and a quoted one. `~` reaches further in quotes, so it is applied and dropped."""
    pieces, parts = [], template.children
    for index, part in enumerate(parts):
        if isinstance(part, Text):
            following = parts[index + 1].text if index + 1 < len(parts) else ""
            pieces.append(escape(part.value, quoted=quoted, before=following[:2]))
        elif isinstance(part, Tag):
            pieces.append(part.text[:2] + part.text[2 + part.strips_before : -1 - part.strips_after] + "}")
    return "".join(pieces)


def _json_body(block: Block) -> dict[str, Value]:
    body: dict[str, Value] = {}
    for item in block.children:
        if isinstance(item, Attribute):
            style = "bare" if _is_bare(block.type, item.name) else "template"
            body[item.name] = _json_value(item.value, style)
        else:
            value = _under(item.labels, _json_body(item))
            known = body.get(item.type)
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
        names = (_respell(key, quoted=False) if isinstance(key, Template) else key.text for key in keys)
        return {name: _json_value(item.value, style) for name, item in zip(names, node.items, strict=True)}
    if isinstance(node, Template):
        return _respell(node, quoted=False)
    if isinstance(node, Literal) and re.fullmatch(r"true|false|null|0|[1-9]\d*", node.text):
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
    strings = [(found.start, found.end) for found in inner if isinstance(found, Text)]

    def respace(gap: re.Match[str]) -> str:
        start = node.start + gap.start()
        if any(first <= start < last for first, last in strings):
            return gap[0]
        is_tight = text[start - 1] in "[(" or text[node.start + gap.end()] in "])"
        return ", " if start in ends else "" if is_tight else " "

    return re.sub(r"\s+", respace, node.text)


class JsonFile(HclFile):
    def __init__(self, stored: str, path: str) -> None:
        self._stored, self._error = stored, None
        self._sources: list[Json] = []  # the body of each top-level block, in order
        texts = []
        try:
            self._root = parse_json(stored)
            for top in (member for _, body in _bodies(self._root, 0) for member in body.children):
                if ".tfvars" in path:
                    texts.append(f"{_native_key(top.key)} = {_native(top, 'text')}\n")
                    continue
                for labels, body in _bodies(top, _LABELS.get(top.key, 0)) if _NAME.fullmatch(top.key) else []:
                    self._sources.append(body)
                    texts.append(_native_block(top.key, labels, body))
        except HclError as error:
            texts, self._error = [stored], error if error.source is None else HclError(f"in a string: {error}", 0)
        super().__init__("".join(texts), path)

    def _read_outline(self) -> list[Block | Damage]:
        return [self._damage(0, len(self.text), self._error)] if self._error else super()._read_outline()

    @property
    def stored(self) -> str:
        return self._stored

    def line(self, position: int) -> int:
        if not self._error and not self.damage and self.blocks:
            index = max(sum(block.start <= position for block in self.blocks) - 1, 0)
            position = self._sources[index].key_start
        return self._stored.count("\n", 0, position) + 1

    def to_stored(self, text: str) -> str:
        """Only the members that differ are rewritten."""
        if self.damage:
            raise self.damage[0].error
        editor = JsonEditor(self._stored)
        unmatched = dict(zip(self.blocks, self._sources, strict=True))
        by_text: dict[str, list[Block]] = {}
        for block in self.blocks:
            by_text.setdefault(block.text, []).append(block)
        changed = []
        for block in HclFile(text, self.path).blocks:
            if by_text.get(block.text):
                del unmatched[by_text[block.text].pop(0)]
            else:
                changed.append(block)
        for block in changed:
            body = _json_body(block)
            old = next((b for b in unmatched if _is_same_block(b, block)), None)
            if old:
                editor.update(unmatched.pop(old), _json_body(old), body)
            else:
                is_repeatable = block.type not in ("locals", "terraform") and not block.labels
                editor.add(self._root, (block.type, *block.labels), body, is_repeatable=is_repeatable)
        for body_source in unmatched.values():
            editor.remove(body_source)
        return editor.text()


def _is_same_block(old: Block, new: Block) -> bool:
    if (old.type, old.labels) != (new.type, new.labels):
        return False
    return old.type != "locals" or bool(old.attributes.keys() & new.attributes.keys())
