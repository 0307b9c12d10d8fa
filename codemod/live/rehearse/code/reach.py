"""What can change when a part of a stack's code does: follows references through locals, variables and modules.

Both kinds of reach over-estimate. They can keep a change from being excused, and never prove one.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from codemod.analysis import providers
from codemod.hcl.nodes import Address, Attribute, Block, owner, top_block
from codemod.live.stacks.code import StackCode

WHOLE_BLOCK = ""  # in place of an argument's name
_ORDERING = ("depends_on", "replace_triggered_by", "providers")
_REPETITION = ("count", "for_each", "enabled")
_RESOURCES = ("resource", "data", "ephemeral")


class Place(NamedTuple):
    """An argument, a local or a whole block, in one module call."""

    calls: Address  # that lead to its module
    node: Attribute | Block

    @property
    def top(self) -> Block:
        return top_block(self.node)

    @property
    def block(self) -> Address:
        """The address of its block, or of the local that it is."""
        if self.top.type == "locals" and isinstance(self.node, Attribute):
            return (*self.calls, "local", self.node.name)
        return self.calls + self.top.address

    @property
    def argument(self) -> str:
        """The argument or nested block that a plan shows it under."""
        if self.node is self.top or (isinstance(self.node, Attribute) and self._is_meta_argument(self.node)):
            return WHOLE_BLOCK
        item = next(node for node in [self.node, *self.node.ancestors()] if node.parent is self.top)
        if isinstance(item, Block):
            return "".join(item.labels) if item.type == "dynamic" else item.type
        assert isinstance(item, Attribute)
        return item.name

    def _is_meta_argument(self, attribute: Attribute) -> bool:
        parent = attribute.parent
        is_on_top = parent is self.top or (isinstance(parent, Block) and parent.type == "lifecycle")
        return is_on_top and attribute.name in _ORDERING + _REPETITION


class Reach:
    """Some places, and all that depends on them in any way."""

    def __init__(self, code: StackCode, start: Iterable[Place]) -> None:
        self._arguments: dict[Address, set[str]] = {}
        graph, expanded = Graph(code), set[tuple[Address, str]]()
        waiting = list(dict.fromkeys(start))
        seen = set(waiting)
        for place in waiting:
            self._arguments.setdefault(place.block, set()).add(place.argument)
            # Every argument of a resource leads to the same places.
            key = place.block, place.argument if place.top.type == "module" else WHOLE_BLOCK
            if key not in expanded:
                expanded.add(key)
                unseen = [other for other in dict.fromkeys(graph.dependents(place)) if other not in seen]
                seen.update(unseen)
                waiting += unseen

    def __contains__(self, block: Address) -> bool:
        return block in self._arguments

    def __iter__(self) -> Iterator[Address]:
        return iter(self._arguments)

    def has_argument(self, block: Address, name: str) -> bool:
        return not self._arguments.get(block, set()).isdisjoint((name, WHOLE_BLOCK))


class Graph:
    def __init__(self, code: StackCode) -> None:
        self._code = code

    def users(self, block: Address, attribute: str = "") -> list[Place]:
        """The arguments and locals that refer to a block, a local or a variable, or that may read one `attribute`."""
        calls = calls_in(block)
        if not (module := self._code.holder(calls)):
            return []
        references = (ref for ref in module.references(block[len(calls) :]) if ref.source in module.files)
        read = (ref for ref in references if not attribute or module.attributes_read(ref)[:1] in ([], [attribute]))
        return [Place(calls, user) for user in dict.fromkeys(map(owner, read))]

    def value_users(self, block: Address, attribute: str = "") -> list[Place]:
        return [place for place in self.users(block, attribute) if not is_ordering(place)]

    def definition(self, block: Address) -> list[Place]:
        calls = calls_in(block)
        if not (module := self._code.holder(calls)):
            return []
        address = block[len(calls) :]
        if address[0] == "local":
            return [Place(calls, node) for node in module.local(address[1])]
        blocks = module.blocks(*address) if address[0] == "provider" else module.definitions(address)
        return [Place(calls, block) for block in blocks]

    def value_flow(self, start: Iterable[Place], stops: Iterable[Address] = ()) -> list[Place]:
        """The places that take their value from these. It ends at resources, data sources and `stops`."""
        ends = set(stops)
        found = [place for place in dict.fromkeys(start) if not is_ordering(place)]
        seen = set(found)
        for place in found:
            onward = [] if place.block in ends else dict.fromkeys(self._passed_on(place))
            unseen = [other for other in onward if other not in seen and not is_ordering(other)]
            seen.update(unseen)
            found += unseen
        return found

    def _passed_on(self, place: Place) -> Iterator[Place]:
        calls, node, top = place.calls, place.node, place.top
        if top.type in ("locals", "variable") or providers.is_template_block(top):
            yield from self.users(place.block) if len(place.block) > len(calls) + 1 else ()
        elif top.type == "output" and calls:
            yield from self.users(calls, "".join(top.labels))
        elif isinstance(node, Attribute) and node.name == "for_each" and isinstance(node.parent, Block):
            iterator = "each" if node.parent is top else iterator_of(node.parent)
            yield from (Place(calls, inner) for inner in node.parent.all_attributes() if inner.mentions(iterator))
        elif top.type == "module" and place.argument != WHOLE_BLOCK:
            is_here = self._code.holder(place.block)
            yield from self.users((*place.block, "var", place.argument) if is_here else place.block)

    def dependents(self, place: Place) -> Iterator[Place]:
        """What a change in a place can change next, by its value, by order or by the number of instances."""
        top = place.top
        if top.type in _RESOURCES:
            yield from self.users(place.block)
            for depth in range(len(place.calls), 0, -2):
                yield from filter(is_ordering, self.users(place.calls[:depth]))
        elif top.type == "provider":
            yield from self.served_by(place.calls, "".join(top.labels))
        elif top.type == "module" and place.argument == WHOLE_BLOCK:
            yield from self._blocks_under(place.block, (*_RESOURCES, "output"))
            yield from self.users(place.block)
        else:
            yield from self._passed_on(place)

    def served_by(self, calls: Address, provider: str) -> Iterator[Place]:
        """The resources and data sources that a provider's configuration may serve, whatever its alias."""
        for place in self._blocks_under(calls, _RESOURCES):
            chosen = place.top.get("provider")
            name = providers.name_and_alias(chosen)[0] if chosen else place.top.labels[0].partition("_")[0]
            if name == provider:
                yield place

    def _blocks_under(self, calls: Address, types: Iterable[str]) -> Iterator[Place]:
        for module, inner in self._code.loaded:
            if inner[: len(calls)] == calls:
                yield from (Place(inner, block) for kind in types for block in module.blocks(kind) if block.labels)


def calls_in(block: Address) -> Address:
    """Those that lead to the module with the block, which may be a call itself."""
    depth = 0
    while block[depth] == "module" and depth + 2 < len(block):
        depth += 2
    return block[:depth]


def is_ordering(place: Place) -> bool:
    is_named_so = isinstance(place.node, Attribute) and place.node.name in _ORDERING
    return place.top.type in ("moved", "removed") or (is_named_so and place.top.type != "locals")


def iterator_of(dynamic: Block) -> str:
    return iterator.text if (iterator := dynamic.get("iterator")) else "".join(dynamic.labels)
