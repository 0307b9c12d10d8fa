"""JSON with positions, and edits to it that keep every other byte. Terraform allows a key to repeat."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from codemod.hcl.nodes import Source
from codemod.hcl.scan import MAX_NESTING, HclError, skip, too_deep
from codemod.lazy import cached_property

Value = dict[str, "Value"] | list["Value"] | str | int | float | bool | None

_KINDS = {"{": "object", "[": "array"}
_SPACE = re.compile(r"[\s\ufeff]*")
_MARGIN = re.compile(r"[ \t]*")
_SEPARATORS = re.compile(r"[\s,:]*")
# Numbers are kept as text, and Python limits the digits of an int. Of an object only the end is wanted.
_DECODER = json.JSONDecoder(parse_int=float, object_pairs_hook=len)
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_AGAIN = "\ud800"  # marks a repeated key; no string that was read holds it
COMMENT_KEY = "//"

T = TypeVar("T")


def keyed(members: Iterable[tuple[str, T]]) -> dict[str, T]:
    """Members by key, such that a repeated key hides none of them."""
    found: dict[str, T] = {}
    seen: Counter[str] = Counter()
    for key, value in members:
        seen[key] += 1
        found[key if seen[key] == 1 else f"{key}{_AGAIN}{seen[key]}"] = value
    return found


class Json:
    """A value. One that is a member of an object also has its key. What it holds is read on first use."""

    def __init__(self, source: str, start: int, parent: Json | None) -> None:
        self.source, self.start, self.parent = source, start, parent
        self.depth: int = parent.depth + 1 if parent else 1
        if self.depth > MAX_NESTING:
            raise too_deep(start)
        self.kind = _KINDS.get(source[start], "scalar")
        self.key, self.key_start = "", start
        value, self.end = _decode(source, start)
        self.value: Value = value if self.kind == "scalar" else None

    @property
    def text(self) -> str:
        return self.source[self.start : self.end]

    def read_children(self) -> Iterator[Json]:
        """Afresh, for a reader that keeps none of them."""
        text, position = self.source, self.start + 1
        while self.kind != "scalar" and (position := skip(_SEPARATORS, text, position)) < self.end - 1:
            key, key_start = "", position
            if self.kind == "object":
                key, position = _decode(text, position)
            child = Json(text, skip(_SEPARATORS, text, position), self)
            child.key, child.key_start, position = key, key_start, child.end
            yield child

    @cached_property
    def children(self) -> list[Json]:
        return list(self.read_children())

    @cached_property
    def members(self) -> dict[str, Json]:
        return keyed((child.key, child) for child in self.children)


def parse_json(text: str) -> Json:
    start = skip(_SPACE, text, 0)
    try:
        _DECODER.decode(text[start:])
        return Json(text, start, None)
    except json.JSONDecodeError as error:
        raise HclError(f"invalid JSON: {error.msg}", start + error.pos) from None
    except RecursionError:
        raise too_deep(start) from None


def _decode(text: str, start: int) -> tuple[Any, int]:
    value, end = _DECODER.raw_decode(text, start)
    # Terraform reads a stray byte, or half of a pair of escapes, as the replacement character.
    return _LONE_SURROGATE.sub("\ufffd", value) if isinstance(value, str) else value, end


class JsonEditor:
    def __init__(self, text: str) -> None:
        self._text = text
        self._root: Json | None = None
        self._replaced: dict[Json, Value] = {}
        self._removed: set[Json] = set()
        self._added: dict[Json, dict[str, Value]] = {}
        self._appended: dict[Json, list[Value]] = {}
        self._touched: set[Json] = set()
        self._kept: set[Json] = set()
        indented = re.search(r"\n([ \t]+)\S", text)
        self._indent = indented[1] if indented else None
        self._newline = Source(text).newline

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
        self.keep(node)
        if isinstance(old, dict) and isinstance(new, dict) and (members := _members_for(node, old)) is not None:
            for (key, value), member in zip(old.items(), members, strict=True):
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
        while path and node.kind == "object" and (member := node.members.get(path[0])):
            node, path = member, path[1:]
        self._touch(node)
        value: Value = [body] if is_repeatable and path else body
        for key in reversed(path):
            value = {key: value}
        if node.kind == "scalar":  # null stands for no blocks
            _merge(self._replaced, {node: value})
        elif node.kind == "array" or (is_repeatable and not path):
            self._appended.setdefault(node, []).append(value)
        elif isinstance(value, dict):
            if COMMENT_KEY in value and (comment := node.members.get(COMMENT_KEY)):
                self._replaced.setdefault(comment, comment.value)
                _merge(self._replaced, {comment: value.pop(COMMENT_KEY)})
            _merge(self._added.setdefault(node, {}), value)

    def remove(self, node: Json) -> None:
        """Removes a value, and each container that it leaves empty."""
        self._removed.add(node)
        self._touch(node)

    def keep(self, node: Json) -> None:
        """The value stays even if all that it holds is removed."""
        self._kept.add(node)

    def _is_gone(self, node: Json) -> bool:
        if self._added.get(node) or node in self._appended or node in self._kept:
            return False
        is_emptied = node in self._touched and bool(node.children) and all(map(self._is_gone, node.children))
        return node in self._removed or (is_emptied and not any(child.kind == "scalar" for child in node.children))

    def _margin(self, position: int) -> str:
        start = self._text.rfind("\n", 0, position) + 1 if self._indent else position
        return self._text[start : skip(_MARGIN, self._text, start)]

    def _dump(self, value: Value, margin: str) -> str:
        text = json.dumps(value, indent=self._indent, ensure_ascii=False)
        return re.sub(_AGAIN + "[0-9]+", "", text).replace("\n", self._newline + margin)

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


def _members_for(node: Json, old: dict[str, Value]) -> list[Json] | None:
    """Where each of these stands in an object. A key may be spelled otherwise there, so a full set goes by order."""
    if node.kind != "object":
        return None
    if old.keys() <= node.members.keys():
        return [node.members[key] for key in old]
    return node.children if len(node.children) == len(old) else None


def _merge(into: dict[T, Value], other: dict[T, Value]) -> None:
    for key, value in other.items():
        known = into.get(key)
        if isinstance(known, dict) and isinstance(value, dict):
            _merge(known, value)
        elif isinstance(known, str) and isinstance(value, str):
            into[key] = f"{known} {value}"  # only comments meet like this
        else:
            into[key] = known + value if isinstance(known, list) and isinstance(value, list) else value
