"""Follows a value forwards, through locals, outputs and local modules, to the places that may use it.

Where code is not understood, the value is taken to go on. So a `Sink` can justify leaving a block, and never a new
depends_on: `certainty` proves what that needs.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from codemod.analysis.expressions.functions import KEEPS_SENSITIVITY_IN_PLACE, SHAPE_ONLY
from codemod.analysis.expressions.sets import Path as Path
from codemod.analysis.expressions.sets import up_to_declared_set, up_to_schema_set
from codemod.analysis.expressions.values import is_true
from codemod.analysis.module import Module, ModuleCall
from codemod.analysis.schema import block_schema
from codemod.archived import TEMPLATE_FILE
from codemod.hcl.nodes import (
    Access,
    Address,
    Attribute,
    Block,
    Call,
    Conditional,
    For,
    Item,
    Literal,
    Loop,
    Node,
    Parens,
    Ref,
    Step,
    Tuple,
    top_block,
)
from codemod.hcl.template import Tag, Template, constant, unwrap

LONGEST_PATH = 8
_LONGEST_INDEXED_TUPLE = 16  # in a longer one, all elements share one path, which keeps the work linear
_KEEP_MEMBERS = ("coalesce", "coalescelist", "lookup", "nonsensitive", "sensitive")


class Sink(NamedTuple):
    """An argument that may receive the value, and where in the argument it sits."""

    module: Module
    attribute: Attribute
    path: Path

    @property
    def whole(self) -> bool:
        return not self.path

    @property
    def block(self) -> Block:
        return top_block(self.attribute)


class _Position(str):
    """A key of a path that stands for an element of a list, spelled INDEX/LENGTH if those are known."""

    def may_be(self, index: str | None, *, wraps: bool = False) -> bool:
        if self == _ANY_POSITION or index is None or not index.isdecimal():
            return True
        own, length = map(int, self.split("/"))
        return own == (int(index) % length if wraps else int(index))


_ANY_POSITION = _Position("?/?")


def literal_key(key: Step | Node) -> str | None:
    """The name or index that a step or an expression picks, if that is written out."""
    node = key.key if isinstance(key, Step) else unwrap(key)
    if isinstance(node, Literal):
        return node.text
    return constant(node) if node else key.name if isinstance(key, Step) and key.name else None


def _may_pick(held: str | None, wanted: str | None, *, wraps: bool = False) -> bool:
    if isinstance(held, _Position):
        return held.may_be(wanted, wraps=wraps)
    return held is None or not wanted or wanted == held


def _is_element(key: str | None) -> bool:
    return key is None or isinstance(key, _Position)


def _without_positions(path: Path, blank: str | None) -> Path:
    return tuple(blank if isinstance(key, _Position) else key for key in path)


def after_steps(path: Path, steps: Sequence[Step]) -> Path | None:
    """The path that is left once the steps are taken, or None if they lead to another part."""
    for index, step in enumerate(steps):
        if not path:
            break
        if "splat" in step.kind:
            inner = after_steps(path[1:] if _is_element(path[0]) else path, steps[index + 1 :])
            indexed = step.kind == "attribute splat" and steps[-1].kind == "index"
            return inner if inner is None or indexed else (None, *inner)
        if path[0] is not None and not _may_pick(path[0], step.name or literal_key(step)):
            return None
        path = path[1:]
    return path


def _is_followed(sink: Sink) -> bool:
    """Whether the argument only hands the value on, to code that is here. A variable's type may ask for more."""
    name, block = sink.attribute.name, sink.block
    call = sink.module.call(block.labels[0]) if block.type == "module" else None
    is_untyped = call and call.target and not call.target.argument(("var", name), "type")
    return name in ("for_each", "depends_on") or bool(is_untyped)


class Flow:
    """Follows one value.

    With `secret`, it follows what makes a value sensitive. Otherwise it follows what affects a result. It does not go
    on to the results of the data sources for which `ends_at` holds.
    """

    def __init__(self, *, secret: bool, ends_at: Callable[[Block], bool] | None = None) -> None:
        self.secret, self._ends_at = secret, ends_at
        self._names_matter = False  # whether the name of the followed attribute counts, as well as its value
        self.calls: list[tuple[Call, Node]] = []  # each call that the value has reached so far, and the argument
        self._seen: set[tuple[Module, Node, Path]] = set()
        self._pending: list[tuple[Module, Node, Path]] = []

    @property
    def reached(self) -> set[tuple[Module, Node, Path]]:
        """Each expression that has held the value so far, and where in it."""
        return self._seen

    def from_attribute(self, module: Module, address: Address, name: str | None) -> Iterator[Sink]:
        """Where an attribute of a block ends up; None stands for all of them."""
        self._follow_attribute(module, address, (name,) if name else ())
        return self._sinks()

    def from_results(self, module: Module, block: Block) -> Iterator[Sink]:
        """Where the attributes go that are unknown while a data source is deferred. Its own arguments are not."""
        self._follow_results(module, block)
        return self._sinks()

    def from_output(self, module: Module, name: str) -> Iterator[Sink]:
        """Where the whole of an output ends up in the module's callers."""
        for call in module.callers:
            self._follow_attribute(call.caller, call.block.address, (name,))
        return self._sinks()

    def may_read(self, module: Module, references: list[Ref], name: str) -> bool:
        """Whether an attribute can be seen through these references to whole instances of a block."""
        self._names_matter = True
        for ref in references:
            self._push(module, ref, after_steps((None, name), ref.rest))
        escapes = not all(map(_is_followed, self._sinks()))
        return escapes or any(not path for _, _, path in self._seen)

    def _sinks(self) -> Iterator[Sink]:
        while self._pending:
            module, node, path = self._pending.pop()
            if isinstance(node, Attribute):
                yield from self._arrive(module, node, path)
            else:
                self._rise(module, node, path)

    def _push(self, module: Module, node: Node | None, path: Path | None) -> None:
        if node is not None and path is not None and (place := (module, node, path[:LONGEST_PATH])) not in self._seen:
            self._seen.add(place)
            self._pending.append(place)

    def _follow(self, module: Module, address: Address, path: Path) -> None:
        for ref in module.references(address, _without_positions(path, None)):
            self._push(module, ref, after_steps(path, ref.rest))

    def _follow_attribute(self, module: Module, address: Address, path: Path) -> None:
        self._follow(module, address, (None, *path) if module.is_multiple(address) else path)

    def _follow_results(self, module: Module, block: Block) -> None:
        read = {next(iter(module.attributes_read(ref)), None) for ref in module.references(block.address)}
        for name in sorted(read - set(map(argument_name, block.children)), key=str):
            self._follow_attribute(module, block.address, (name,) if name else ())

    def _rise(self, module: Module, node: Node, path: Path) -> None:
        parent = node.parent
        if isinstance(parent, Attribute | Parens):
            self._push(module, parent, path)
        elif isinstance(parent, Item):
            self._push(module, parent.parent, (parent.name, *path) if node is parent.value else ())
        elif isinstance(parent, Tuple):
            self._push(module, parent, (self._key_in(parent, node), *path))
        elif isinstance(parent, For) and node is parent.value:
            self._push(module, parent, (None, None, *path) if parent.groups else (self._key_in(parent, node), *path))
        elif isinstance(parent, Loop) and node is parent.collection and path:
            scope = (
                parent if isinstance(parent, For) else next(n for n in parent.ancestors() if isinstance(n, Template))
            )
            for ref in scope.walk():
                if isinstance(ref, Ref) and ref.root == parent.variables[-1].text and ref.binder() is parent:
                    self._push(module, ref, after_steps(path[1:], ref.steps))
        elif isinstance(parent, Conditional):
            self._push(module, parent, () if node is parent.children[0] else path)
        elif isinstance(parent, Access) and node is parent.base:
            self._push(module, parent, after_steps(path, parent.steps))
        elif isinstance(parent, Call):
            self.calls.append((parent, node))
            for result in self._through_call(parent, node, path):
                self._push(module, parent, result)
        else:
            is_wrapper = isinstance(parent, Tag) or (isinstance(parent, Template) and parent.sole is not None)
            self._push(module, parent, path if is_wrapper else ())

    def _key_in(self, collection: Tuple | For, member: Node) -> str | None:
        if self.secret or self._names_matter or (isinstance(collection, For) and collection.key):
            return None
        if isinstance(collection, For) or len(collection.children) > _LONGEST_INDEXED_TUPLE:
            return _ANY_POSITION
        return _Position(f"{collection.children.index(member)}/{len(collection.children)}")

    def _through_call(self, call: Call, argument: Node, path: Path) -> list[Path]:
        """Where in a function's result the value may be."""
        name, is_first = call.name, argument is call.children[0]
        if self.secret and name in ("nonsensitive", "can", "issensitive"):
            return [path] if path and name == "nonsensitive" else []  # that leaves members sensitive
        if not path:
            return [()]
        if name in ("lookup", "element") and is_first:
            key = literal_key(call.children[1]) if len(call.children) > 1 else None
            return [path[1:]] if _may_pick(path[0], key, wraps=True) else []
        path = _without_positions(path, _ANY_POSITION)
        if name in SHAPE_ONLY or name == "values":
            if self._names_matter and path[0] is not None:
                return [()]
            return [(None, *path[1:])] if name == "values" else []
        if name in KEEPS_SENSITIVITY_IN_PLACE:
            return [path[1:] if call.expands else path]
        if name == "zipmap" and not is_first:
            return [(None, *path[1:])]
        if name == "flatten":  # it keeps objects whole, and a level of unknown keys may be a list or a map
            first = next((index for index, key in enumerate(path) if not _is_element(key)), None)
            if first is None:
                return [()]
            maps = [index for index in range(1, first) if path[index] is None and not self.secret]
            return [(None, *path[index:]) for index in (*maps, first)]
        if self.secret or call.expands:
            return [()]
        if name == "one":
            return [path[1:]]
        return [path if name in _KEEP_MEMBERS else ()]

    def _arrive(self, module: Module, attribute: Attribute, path: Path) -> Iterator[Sink]:
        block, name = top_block(attribute), attribute.name
        is_direct = attribute.parent is block
        if block.type == "locals":
            self._follow(module, ("local", name), path)
            return
        yield Sink(module, attribute, path)
        if name == "for_each":
            iterated = attribute.parent
            assert isinstance(iterated, Block)
            if self.secret and not is_direct and not path and block.type in ("resource", "data"):
                self._read_back(module, attribute, path)
            if not self.secret and not is_direct and not path and block.type == "data":
                self._enter_data_source(module, attribute, path)
            for ref in iterated.walk():
                if isinstance(ref, Ref) and ((is_direct and ref.root == "each") or ref.binder() is iterated):
                    self._push(module, ref, after_steps(("value", *path[1:]), ref.steps))
        elif block.type == "output" and name == "value":
            if self.secret and is_true(module.argument(block.address, "sensitive")):
                return  # nothing after it becomes sensitive
            path = up_to_declared_set(module.argument(block.address, "type"), path) if self.secret else path
            for call in module.callers:
                self._follow_attribute(call.caller, call.block.address, (*block.labels, *path))
        elif block.type == "module":
            call_of_block = module.call(block.labels[0])
            if call_of_block:
                self._enter(call_of_block, name, path)
        elif block.type in ("resource", "data") and name != "depends_on":
            if self.secret:
                if block.labels[0] != TEMPLATE_FILE:
                    self._read_back(module, attribute, path)
            elif block.type == "data":
                self._enter_data_source(module, attribute, path)

    def _enter_data_source(self, module: Module, attribute: Attribute, path: Path) -> None:
        block = top_block(attribute)
        inside = _without_positions(path, None) if attribute.parent is block else ()
        self._follow_attribute(module, block.address, (names_leading_to(attribute)[0], *inside))
        if not (self._ends_at and self._ends_at(block)):
            self._follow_results(module, block)

    def _read_back(self, module: Module, attribute: Attribute, path: Path) -> None:
        """Follows a sensitive argument to the code that reads it back from its resource or data source."""
        address, names = top_block(attribute).address, names_leading_to(attribute)
        if not module.references(address, (None, names[0]) if module.is_multiple(address) else names[:1]):
            return  # the usual case, which needs no schema
        schema, keys = block_schema(address), list[str | None]()
        for name in names[:-1]:
            keys.append(name)
            if schema and (nested := schema.at(keys)) and nested.is_collection:
                keys.append(None)
        self._follow_attribute(module, address, up_to_schema_set(schema, (*keys, names[-1], *path)))

    def _enter(self, call: ModuleCall, name: str, path: Path) -> None:
        variable = ("var", name)
        if not self.secret:
            if call.target:
                self._follow(call.target, variable, path)
            return
        from codemod.analysis.downloaded import modules_called

        for child in [call.target] if call.target else modules_called(call):
            if not is_true(child.argument(variable, "sensitive")):
                self._follow(child, variable, up_to_declared_set(child.argument(variable, "type"), path))


def names_leading_to(attribute: Attribute) -> list[str]:
    """The nested blocks around an argument, then its name. A dynamic block's own arguments stand for all of it."""
    names = []
    for node in (attribute, *attribute.ancestors()):
        if isinstance(node.parent, Block) and node.parent.type != "dynamic":
            names.append(argument_name(node))
    return names[::-1]


def argument_name(item: Node) -> str:
    """The name under which an attribute or a nested block is read back."""
    if isinstance(item, Block):
        return "".join(item.labels) if item.type == "dynamic" else item.type
    assert isinstance(item, Attribute)
    return item.name
