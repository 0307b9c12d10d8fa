"""Follows a value forwards, through locals, outputs and local modules, to the places that use it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import dropwhile
from typing import NamedTuple

from codemod.analysis.expressions.functions import KEEPS_MARKS_IN_PLACE, SHAPE_ONLY
from codemod.analysis.expressions.sets import Path as Path
from codemod.analysis.expressions.sets import up_to_declared_set, up_to_schema_set
from codemod.analysis.expressions.values import groups, is_true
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
    Loop,
    Node,
    Parens,
    Ref,
    Step,
    Tuple,
    top_block,
)
from codemod.hcl.template import Tag, Template, constant

LONGEST_PATH = 8


class Sink(NamedTuple):
    """An argument that receives the value, and where in the argument it sits."""

    module: Module
    attribute: Attribute
    path: Path

    @property
    def whole(self) -> bool:
        return not self.path

    @property
    def block(self) -> Block:
        return top_block(self.attribute)


def after_steps(path: Path, steps: Sequence[Step]) -> Path | None:
    """The path that is left once the steps are taken, or None if they lead elsewhere."""
    for index, step in enumerate(steps):
        if not path:
            break
        if "splat" in step.kind:
            inner = after_steps(path[1:] if path[0] is None else path, steps[index + 1 :])
            indexed = step.kind == "attribute splat" and steps[-1].kind == "index"
            return inner if inner is None or indexed else (None, *inner)
        if path[0] is not None and step.name and step.name != path[0]:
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
    """With `secret`, it follows what carries a sensitive mark. Otherwise it follows what affects a result."""

    def __init__(self, *, secret: bool) -> None:
        self.secret = secret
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

    def from_output(self, module: Module, name: str) -> Iterator[Sink]:
        """Where the whole of an output ends up in the module's callers."""
        for call in module.callers:
            self._follow_attribute(call.caller, call.block.address, (name,))
        return self._sinks()

    def may_read(self, module: Module, references: list[Ref], name: str) -> bool:
        """Whether an attribute can be seen through these references to whole instances of a block."""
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
        for ref in module.references(address, path):
            self._push(module, ref, after_steps(path, ref.rest))

    def _follow_attribute(self, module: Module, address: Address, path: Path) -> None:
        self._follow(module, address, (None, *path) if module.is_multiple(address) else path)

    def _rise(self, module: Module, node: Node, path: Path) -> None:
        parent = node.parent
        if isinstance(parent, Attribute | Parens):
            self._push(module, parent, path)
        elif isinstance(parent, Item):
            self._push(module, parent.parent, (parent.name, *path) if node is parent.value else ())
        elif isinstance(parent, Tuple):
            self._push(module, parent, (None, *path))
        elif isinstance(parent, For) and node is parent.value:
            self._push(module, parent, (None, None, *path) if groups(parent) else (None, *path))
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
            self._push(module, parent, self._through_call(parent, node, path))
        else:
            is_wrapper = isinstance(parent, Tag) or (isinstance(parent, Template) and parent.sole is not None)
            self._push(module, parent, path if is_wrapper else ())

    def _through_call(self, call: Call, argument: Node, path: Path) -> Path | None:
        if self.secret and call.name == "nonsensitive":
            return path or None  # it leaves the marks of members
        if self.secret and call.name in ("can", "issensitive"):
            return None
        if path and call.name in SHAPE_ONLY and (self.secret or path[0] is None):
            return None
        if call.name in KEEPS_MARKS_IN_PLACE or (call.name == "coalesce" and not self.secret):
            return path[1:] if call.expands else path
        if path and call.name == "values" and (self.secret or path[0] is None):
            return (None, *path[1:])
        if path and call.name in ("lookup", "element") and argument is call.children[0]:
            key = constant(call.children[1]) if len(call.children) > 1 else None
            return None if key and path[0] not in (key, None) else path[1:]
        if self.secret and call.name == "flatten":  # a mark on a list marks the result, but one in an object stays
            inside = tuple(dropwhile(lambda key: key is None, path))
            return (None, *inside) if inside else ()
        if call.name == "zipmap" and argument is call.children[-1]:
            return path
        return ()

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
            for ref in iterated.walk():
                if isinstance(ref, Ref) and ref.names[1:2] == ("value",):
                    is_each = is_direct and ref.root == "each"
                    if is_each or ref.binder() is iterated:
                        self._push(module, ref, after_steps(path[1:], ref.steps[1:]))
        elif block.type == "output" and name == "value":
            if self.secret and is_true(module.argument(block.address, "sensitive")):
                return  # nothing after it gets a new mark
            path = up_to_declared_set(module.argument(block.address, "type"), path) if self.secret else path
            for call in module.callers:
                self._follow_attribute(call.caller, call.block.address, (*block.labels, *path))
        elif block.type == "module":
            call_of_block = module.call(block.labels[0])
            if call_of_block:
                self._enter(call_of_block, name, path)
        elif block.type in ("resource", "data") and name != "depends_on":
            if not self.secret:
                if block.type == "data":
                    self._follow_attribute(module, block.address, ())
            elif block.labels[0] != TEMPLATE_FILE:
                self._read_back(module, attribute, path)

    def _read_back(self, module: Module, attribute: Attribute, path: Path) -> None:
        """An argument keeps its mark in the resource or data source that it was given to."""
        address, names = top_block(attribute).address, _names_leading_to(attribute)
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


def _names_leading_to(attribute: Attribute) -> list[str]:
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
