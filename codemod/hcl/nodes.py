"""The syntax tree. Every node knows its text, its range in it, and its parent."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from codemod.hcl.scan import GAP, MAX_TOKENS, HclError
from codemod.lazy import cached_property

Address = tuple[str, ...]
_GROUPING = re.compile(rf"{GAP}\.\.\.")


class Source:
    """Text that nodes point into: a file, or a template taken out of a string."""

    _tokens = 0  # that were parsed so far

    def __init__(self, text: str, path: str = "") -> None:
        self.text = text
        self.path = path

    def count_tokens(self, count: int, position: int) -> None:
        """Raises HclError past the limit. Lines, commas and braces do not bound the nodes of `a + a` or `f(f())`."""
        self._tokens += count
        if self._tokens > MAX_TOKENS:
            raise HclError(f"its expressions have more than the limit of {MAX_TOKENS:,} tokens", position)

    def line(self, position: int) -> int:
        return self.text.count("\n", 0, position) + 1

    @cached_property
    def newline(self) -> str:
        return "\r\n" if self.text.count("\r\n") * 2 > self.text.count("\n") else "\n"


class Word(NamedTuple):
    text: str
    start: int
    end: int


class Node:
    source: Source
    start: int
    end: int
    parent: Node | None = None

    def __init__(self, source: Source, start: int, end: int, children: Sequence[Node] = ()) -> None:
        self.source, self.start, self.end = source, start, end
        if children:
            self.children = children  # type: ignore[misc]
            for child in children:
                child.parent = self

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    def mentions(self, text: str) -> bool:
        return self.source.text.find(text, self.start, self.end) >= 0

    if TYPE_CHECKING:

        @property
        def children(self) -> Sequence[Node]: ...

    else:
        children = ()  # a plain attribute is read several times faster

    def walk(self) -> Iterator[Node]:
        stack = [self]
        while stack:
            node = stack.pop()
            yield node
            if children := node.children:
                stack += children[::-1]

    def ancestors(self) -> Iterator[Node]:
        node = self.parent
        while node is not None:
            yield node
            node = node.parent

    def binds(self, name: str, child: Node) -> bool:
        """Whether this node declares `name` for its child."""
        return False

    @cached_property
    def references(self) -> list[Ref]:
        return self.free_references()

    def free_references(self) -> list[Ref]:
        """The references inside, without those to a `for` variable or an iterator."""
        return [node for node in self.walk() if isinstance(node, Ref) and node.binder() is None]


class Literal(Node):
    """A number, a bool, null, or an object's bare key."""

    def __init__(self, source: Source, start: int, end: int, kind: str) -> None:
        self.source, self.start, self.end, self.kind = source, start, end, kind


class Step(NamedTuple):
    """What follows a value: `.name`, `[key]`, `.0` (legacy), `.*` (attribute splat) or `[*]` (splat)."""

    kind: str
    start: int
    end: int
    name: str = ""
    key: Node | None = None


class Traversal(Node):
    steps: list[Step]


class Ref(Traversal):
    root: str

    @cached_property
    def steps(self) -> list[Step]:  # type: ignore[override]
        """The steps of a reference that was given only its `names`."""
        position = self.start + len(self.root)
        return [Step("attribute", position, position := position + len(name) + 1, name) for name in self.names[1:]]

    @cached_property
    def names(self) -> Address:
        """The root and the attribute names that follow it directly."""
        names = [self.root]
        for step in self.steps:
            if step.kind != "attribute":
                break
            names.append(step.name)
        return tuple(names)

    @cached_property
    def address(self) -> Address:
        """What is referred to, such as ("var", "port") or ("data", "http", "page")."""
        return self.names[: 3 if self.root in ("data", "ephemeral") else 2]

    @property
    def rest(self) -> list[Step]:
        is_only_address = self.end - self.start == len(".".join(self.address))
        return [] if is_only_address else self.steps[len(self.address) - 1 :]

    @property
    def is_whole_or_splat(self) -> bool:
        return not self.rest or "splat" in self.rest[0].kind

    @property
    def address_end(self) -> int:
        length = len(self.address)
        return self.steps[length - 2].end if length > 1 else self.start + len(self.root)

    def binder(self) -> Node | None:
        child: Node = self
        while (node := child.parent) is not None:
            if node.binds(self.root, child):
                return node
            child = node
        return None


class Access(Traversal):
    base: Node


class Call(Node):
    def __init__(
        self, source: Source, start: int, end: int, name: str, arguments: list[Node], *, expands: bool = False
    ) -> None:
        super().__init__(source, start, end, arguments)
        self.name, self.expands = name, expands


class Tuple(Node):
    pass


class Item(Node):
    """A key and its value, in an object or as a block's attribute."""

    name: str | None  # None when the key is computed

    @property
    def value(self) -> Node:
        return self.children[-1]


class Object(Node):
    def __init__(self, source: Source, start: int, end: int, items: list[Item]) -> None:
        super().__init__(source, start, end, items)
        self.items = items

    def items_for(self, key: str | None) -> list[Item]:
        """The items that may have this key, in order. None is any key."""
        if key is None:
            return self.items
        return sorted(self._by_name.get(key, []) + self._by_name.get(None, []), key=lambda item: item.start)

    @cached_property
    def _by_name(self) -> dict[str | None, list[Item]]:
        found: dict[str | None, list[Item]] = {}
        for item in self.items:
            found.setdefault(item.name, []).append(item)
        return found


class Loop(Node):
    """A `for` expression or directive."""

    variables: Sequence[Word] = ()
    collection: Node | None = None

    def binds(self, name: str, child: Node) -> bool:
        return bool(self.variables) and child is not self.collection and any(w.text == name for w in self.variables)


class For(Loop):
    key: Node | None
    value: Node

    @property
    def groups(self) -> bool:
        """Whether `...` collects the values of each key in a list."""
        return bool(_GROUPING.match(self.source.text, self.value.end))


class Conditional(Node):
    pass


class Operation(Node):
    operator: str


class Parens(Node):
    pass


class Attribute(Item):
    name: str

    def __init__(
        self,
        source: Source,
        start: int,
        end: int,
        name: str,
        value_start: int,
        parse: Callable[[Source, int, int], Node],
    ) -> None:
        self.source, self.start, self.end = source, start, end
        self.name, self.value_start, self._parse = name, value_start, parse

    @cached_property
    def children(self) -> Sequence[Node]:
        value = self._parse(self.source, self.value_start, self.end)
        value.parent = self
        return [value]

    @cached_property
    def references_by_address(self) -> dict[Address, list[Ref]]:
        found: dict[Address, list[Ref]] = {}
        for ref in self.references:
            found.setdefault(ref.address, []).append(ref)
        return found


class Block(Node):
    def __init__(
        self,
        source: Source,
        start: int,
        end: int,
        words: Address,
        header_end: int,
        brace: int,
        read: Callable[[Source, int, int], list[Attribute | Block]],
    ) -> None:
        self.source, self.start, self.end = source, start, end
        self.type, self.labels = words[0], words[1:]
        self.header_end, self.brace, self._read = header_end, brace, read

    @cached_property
    def children(self) -> Sequence[Attribute | Block]:
        items = self._read(self.source, self.brace + 1, self.end - 1)
        for item in items:
            item.parent = self
        return items

    @cached_property
    def attributes(self) -> dict[str, Attribute]:
        return {item.name: item for item in self.children if isinstance(item, Attribute)}

    def all_attributes(self) -> Iterator[Attribute]:
        """The block's attributes, and those of its nested blocks."""
        for item in self.children:
            yield from item.all_attributes() if isinstance(item, Block) else [item]

    def blocks(self, block_type: str) -> list[Block]:
        items = self.children if self.mentions(block_type) else []
        return [item for item in items if isinstance(item, Block) and item.type == block_type]

    def get(self, name: str) -> Node | None:
        attribute = self.attributes.get(name) if self.mentions(name) else None
        return attribute.value if attribute else None

    @property
    def address(self) -> Address:
        """How code refers to this block."""
        if self.type == "resource":
            return self.labels
        return ("var" if self.type == "variable" else self.type, *self.labels)

    def binds(self, name: str, child: Node) -> bool:
        if self.type != "dynamic" or not isinstance(child, Block):
            return False
        iterator = self.get("iterator")
        return (name,) == ((iterator.text,) if iterator else self.labels)


def top_block(node: Node) -> Block:
    while node.parent is not None:
        node = node.parent
    assert isinstance(node, Block)
    return node


def owner(node: Node) -> Attribute:
    """The attribute whose value holds the node."""
    while not isinstance(node, Attribute):
        assert node.parent is not None
        node = node.parent
    return node
