"""JSON with positions, and edits to it that keep every other byte. Terraform allows a key to repeat."""

from __future__ import annotations

import json
import re

from codemod.hcl.scan import MAX_NESTING, HclError, skip, too_deep

Value = dict[str, "Value"] | list["Value"] | str | int | float | bool | None

_SPACE = re.compile(r"[\s\ufeff]*")
_SEPARATORS = re.compile(r"[\s,:]*")
_SCALAR = json.JSONDecoder()


class Json:
    """A value. One that is a member of an object also has its key."""

    def __init__(self, source: str, start: int, parent: Json | None) -> None:
        self.source, self.start, self.end, self.parent = source, start, start, parent
        self.kind = {"{": "object", "[": "array"}.get(source[start], "scalar")
        self.key, self.key_start = "", start
        self.children: list[Json] = []
        self.value: Value = None

    @property
    def text(self) -> str:
        return self.source[self.start : self.end]

    def member(self, key: str) -> Json | None:
        return next((child for child in reversed(self.children) if child.key == key), None)


def parse_json(text: str) -> Json:
    start = skip(_SPACE, text, 0)
    try:
        json.loads(text[start:])
    except json.JSONDecodeError as error:
        raise HclError(f"invalid JSON: {error.msg}", start + error.pos) from None
    except (RecursionError, ValueError):
        raise too_deep(start) from None
    return _read(text, start, None, 1)


def _read(text: str, start: int, parent: Json | None, depth: int) -> Json:
    if depth > MAX_NESTING:
        raise too_deep(start)
    node = Json(text, start, parent)
    if node.kind == "scalar":
        node.value, node.end = _SCALAR.raw_decode(text, start)
        return node
    position = start + 1
    while text[position := skip(_SEPARATORS, text, position)] not in "]}":
        key, key_start = "", position
        if node.kind == "object":
            key, position = _SCALAR.raw_decode(text, position)
        child = _read(text, skip(_SEPARATORS, text, position), node, depth + 1)
        child.key, child.key_start, position = key, key_start, child.end
        node.children.append(child)
    node.end = position + 1
    return node


class JsonEditor:
    def __init__(self, text: str) -> None:
        self._text = text
        self._root: Json | None = None
        self._replaced: dict[Json, Value] = {}
        self._removed: set[Json] = set()
        self._added: dict[Json, dict[str, Value]] = {}
        self._appended: dict[Json, list[Value]] = {}
        self._touched: set[Json] = set()
        indented = re.search(r"\n([ \t]+)\S", text)
        self._indent = indented[1] if indented else None

    def _touch(self, node: Json) -> None:
        self._touched.add(node)
        if node.parent:
            self._touch(node.parent)
        else:
            self._root = node

    def update(self, node: Json, old: Value, new: Value) -> None:
        if old == new:
            return
        self._touch(node)
        if node.kind == "array" and len(node.children) == 1 and isinstance(old, dict):
            self.update(node.children[0], old, new)  # a single block, written as a list of one
        elif node.kind == "object" and isinstance(old, dict) and isinstance(new, dict) and all(map(node.member, old)):
            for key, value in old.items():
                member = node.member(key)
                assert member
                if key in new:
                    self.update(member, value, new[key])
                else:
                    self._removed.add(member)
            self._added.setdefault(node, {}).update({key: value for key, value in new.items() if key not in old})
        elif isinstance(old, list) and isinstance(new, list) and len(node.children) == len(old) == len(new):
            for item in zip(node.children, old, new, strict=True):
                self.update(*item)
        else:
            self._replaced[node] = new

    def add(self, node: Json, path: tuple[str, ...], body: dict[str, Value], *, is_repeatable: bool) -> None:
        """Merges a block in under its type and labels. A repeatable one joins a list instead."""
        while path and node.kind == "object" and (member := node.member(path[0])):
            node, path = member, path[1:]
        self._touch(node)
        value: Value = [body] if is_repeatable and path else body
        for key in reversed(path):
            value = {key: value}
        if node.kind == "array" or (is_repeatable and not path):
            self._appended.setdefault(node, []).append(value)
        elif isinstance(value, dict):
            _merge(self._added.setdefault(node, {}), value)

    def remove(self, node: Json) -> None:
        """Removes a value, and each container that it leaves empty."""
        self._removed.add(node)
        self._touch(node)

    def _is_gone(self, node: Json) -> bool:
        if self._added.get(node) or node in self._appended:
            return False
        is_emptied = node in self._touched and bool(node.children) and all(map(self._is_gone, node.children))
        return node in self._removed or (is_emptied and not any(child.kind == "scalar" for child in node.children))

    def _margin(self, position: int) -> str:
        line = self._text[self._text.rfind("\n", 0, position) + 1 : position]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _dump(self, value: Value, margin: str) -> str:
        newline = "\r\n" if "\r\n" in self._text else "\n"
        return json.dumps(value, indent=self._indent, ensure_ascii=False).replace("\n", newline + margin)

    def _render(self, node: Json) -> str:
        if node in self._replaced:
            return self._dump(self._replaced[node], self._margin(node.start))
        if node not in self._touched:
            return node.text
        text, children = self._text, node.children
        opening = text[node.start + 1 : children[0].key_start] if children else ""
        margin = self._margin(children[0].key_start if children else node.start)
        entries = [
            (
                text[children[index - 1].end : child.key_start] if index else "",
                text[child.key_start : child.start] + self._render(child),
            )
            for index, child in enumerate(children)
            if not self._is_gone(child)
        ]
        gap = "," + (opening or " ")
        entries += [
            (gap, f"{self._dump(key, '')}: {self._dump(value, margin)}")
            for key, value in self._added.get(node, {}).items()
        ]
        extra = [self._dump(value, margin) for value in self._appended.get(node, [])]
        entries += [(gap, item) for item in extra if node.kind == "array"]
        body = "".join((separator if index else opening) + entry for index, (separator, entry) in enumerate(entries))
        rendered = text[node.start] + body + text[children[-1].end if entries and children else node.end - 1 : node.end]
        return f"[{', '.join([rendered, *extra])}]" if extra and node.kind == "object" else rendered

    def text(self) -> str:
        root = self._root
        return self._text if root is None else self._text[: root.start] + self._render(root) + self._text[root.end :]


def _merge(into: dict[str, Value], other: dict[str, Value]) -> None:
    for key, value in other.items():
        known = into.get(key)
        if isinstance(known, dict) and isinstance(value, dict):
            _merge(known, value)
        else:
            into[key] = known + value if isinstance(known, list) and isinstance(value, list) else value
