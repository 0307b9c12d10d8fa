"""Whether a value may be sensitive."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

from codemod.analysis.dependencies.flow import LONGEST_PATH, argument_name
from codemod.analysis.expressions.functions import KEEPS_SENSITIVITY_IN_PLACE, SHAPE_ONLY
from codemod.analysis.expressions.sets import Path, up_to_declared_set, up_to_schema_set
from codemod.analysis.expressions.values import is_call, is_true, starts_with_instance_key
from codemod.analysis.module import Module, ModuleCall
from codemod.analysis.providers import DEEPEST_CALL
from codemod.analysis.remember import remembered, remembered_in_cycles
from codemod.analysis.schema import Schema, block_schema
from codemod.archived import TEMPLATE_FILE
from codemod.hcl.nodes import (
    Access,
    Attribute,
    Block,
    Call,
    Conditional,
    For,
    Literal,
    Loop,
    Node,
    Object,
    Ref,
    Step,
    Tuple,
    top_block,
)
from codemod.hcl.template import Template, Text, constant, unwrap

TEMPLATE_INPUTS = ("template", "vars")
_META_ARGUMENTS = ("count", "for_each", "depends_on", "provider", "lifecycle", "provisioner", "connection")

# Two keys that no code can spell.
_NO_MEMBER = "\0none"  # asks for the sensitivity of a collection itself, not that of its members
_SPLAT = "\0splat"  # each element of a list, or the value itself if it is no list


class Sensitivity(IntEnum):
    PLAIN = 0
    UNKNOWN = 1  # it comes from a provider without a table, or a module that is not downloaded
    SENSITIVE = 2


def sensitivity_of(node: Node | None, module: Module, *, as_root: bool = False, members: bool = True) -> Sensitivity:
    """How sensitive a value is.

    With `as_root`, callers' arguments do not count. Without `members`, a sensitive member of a plain collection does
    not count.
    """
    return (
        _sensitivity(node, _Scope(module, (), as_root), () if members else (_NO_MEMBER,)) if node else Sensitivity.PLAIN
    )


def may_be_secret(node: Node | None, module: Module) -> bool:
    """Whether the code or a schema shows that a sensitive value can reach this one."""
    return sensitivity_of(node, module) is Sensitivity.SENSITIVE


class _Scope(NamedTuple):
    module: Module
    entered_by: tuple[ModuleCall, ...]  # the calls whose outputs led here: only their arguments count
    as_root: bool


def _sensitivity(node: Node, scope: _Scope, path: Path) -> Sensitivity:
    """The highest sensitivity of, or inside, the part of a value at `path`."""
    return _strongest(scope.module, node, scope, path[:LONGEST_PATH])


@remembered_in_cycles(lambda *_: Sensitivity.PLAIN)
def _strongest(module: Module, node: Node, scope: _Scope, path: Path) -> Sensitivity:
    strongest = Sensitivity.PLAIN
    for found in _of_parts(node, scope, path):
        if (strongest := max(strongest, found)) is Sensitivity.SENSITIVE:
            break
    return strongest


def _of_parts(whole: Node, scope: _Scope, wanted: Path) -> Iterator[Sensitivity]:
    pending = [(whole, wanted)]
    while pending:
        node, path = pending.pop()
        if isinstance(node, Literal) or (isinstance(node, Template) and not node.mentions("{")):
            continue
        if isinstance(node := unwrap(node), Ref):
            yield from _of_reference(node, scope, path[:LONGEST_PATH])
            pending += [(key, ()) for key in node.children]
        elif isinstance(node, Call) and node.name == "sensitive":
            yield Sensitivity.SENSITIVE
        elif is_call(node, "nonsensitive"):
            yield _of_members(scope.module, node.children[0], scope, path)
        else:
            pending += list(_parts(node, path[:LONGEST_PATH]))[::-1]


@remembered_in_cycles(lambda *_: Sensitivity.PLAIN)
def _of_members(module: Module, node: Node, scope: _Scope, path: Path) -> Sensitivity:
    """The sensitivity at `path` after `nonsensitive`, which leaves the members of a value sensitive."""
    node = unwrap(node)
    if path[:1] == (_NO_MEMBER,):
        return Sensitivity.PLAIN
    if isinstance(node, Object | Tuple) or _sensitivity(node, scope, (_NO_MEMBER,)) is Sensitivity.PLAIN:
        return _sensitivity(node, scope, path)
    if isinstance(node, For):  # its value may only look sensitive, for being taken from a sensitive collection
        return min(_sensitivity(node.value, scope, path[1 + node.groups :]), Sensitivity.UNKNOWN)
    if isinstance(node, Call) and (node.name == "sensitive" or node.name in KEEPS_SENSITIVITY_IN_PLACE):
        parts = [(argument, scope) for argument in node.children]
    elif isinstance(node, Conditional):
        parts = [(result, scope) for result in node.children[1:]]
    elif isinstance(node, Ref) and node.root == "local" and not node.rest:
        parts = [(item.value, scope) for item in module.local(node.address[-1])]
    elif isinstance(node, Ref) and node.root == "var" and not node.rest:
        parts = list(_arguments_for(node.address[-1], scope))
    else:
        parts = []
    return max((_of_members(inner.module, part, inner, path) for part, inner in parts), default=Sensitivity.PLAIN)


def _parts(node: Node, path: Path) -> Iterator[tuple[Node, Path]]:
    """The expressions whose sensitivity the part at `path` takes, each with the part of it that counts."""
    has_members = path[:1] != (_NO_MEMBER,)
    if isinstance(node, Object):
        path = _without_splat(path)
        for item in node.items_for(path[0] if path else None):
            yield from ((key, ()) for key in item.children[:-1] if item.name is None)
            if has_members:
                yield item.value, path[1:]
    elif isinstance(node, Tuple):
        yield from ((element, path[1:]) for element in node.children if has_members)
    elif isinstance(node, Loop):
        for child in node.children:
            if child is node.collection:
                yield child, (_NO_MEMBER,)
            elif not isinstance(node, For) or child is not node.value:
                yield child, ()
            elif has_members:
                yield child, path[1 + node.groups :]
    elif isinstance(node, Conditional):
        yield from zip(node.children, [(), path, path], strict=True)
    elif isinstance(node, Access):
        yield from ((child, _before(node.steps, path) if child is node.base else ()) for child in node.children)
    elif isinstance(node, Call):
        yield from _arguments(node, path)
    elif isinstance(node, Template):
        yield from ((part, ()) for part in node.children if not isinstance(part, Text))
    else:
        yield from ((child, ()) for child in node.children)


def _arguments(call: Call, path: Path) -> Iterator[tuple[Node, Path]]:
    """The arguments whose sensitivity a call's result takes.

    Most functions give a wholly sensitive result if any part of an argument is sensitive.
    """
    paths: Sequence[Path] = [()] * len(call.children)
    if call.name in ("issensitive", "can"):
        return
    if call.name in KEEPS_SENSITIVITY_IN_PLACE:
        paths = [path] * len(call.children)
    elif call.name in SHAPE_ONLY:
        paths = [(_NO_MEMBER,)]
    elif call.name == "values":
        paths = [path if path[:1] == (_NO_MEMBER,) else (None, *path[1:])]
    elif call.name == "zipmap":
        paths = [(), path if path[:1] == (_NO_MEMBER,) else (None, *path[1:])]
    elif call.name in ("lookup", "element") and len(call.children) > 1:
        paths = [(constant(call.children[1]), *path), (), path]
    for argument, inner in zip(call.children, paths, strict=False):
        yield argument, (None, *inner) if call.expands and argument is call.children[-1] else inner


def _before(steps: Sequence[Step], path: Path) -> Path:
    """Where a part of what the steps lead to lies in the value that they start from."""
    for index, step in enumerate(steps):
        if "splat" in step.kind:
            inner, head = steps[index + 1 :], _before(steps[:index], ())
            if step.kind == "attribute splat":  # it ends at the first index, which picks from its result
                end = next((n for n, later in enumerate(inner) if later.kind == "index"), len(inner))
                inner, path = inner[:end], _before(inner[end:], path)
            return (*head, *path) if path[:1] == (_NO_MEMBER,) else (*head, _SPLAT, *_before(inner, path[1:]))
    return (*(step.name or None for step in steps), *path)


def _without_splat(path: Path) -> Path:
    return path[1:] if path[:1] == (_SPLAT,) else path


def _picks(path: Path, name: str) -> bool:
    return not path or path[0] in (name, None)


def _of_reference(ref: Ref, scope: _Scope, path: Path) -> Iterator[Sensitivity]:
    module, address, binder = scope.module, ref.address, ref.binder()
    if isinstance(binder, Loop) and binder.collection:
        is_value = binder.variables[-1].text == ref.root
        yield _sensitivity(binder.collection, scope, (None, *_before(ref.steps, path)) if is_value else (_NO_MEMBER,))
    elif binder or ref.root == "each":
        for_each = (binder if isinstance(binder, Block) else top_block(ref)).get("for_each")
        if for_each and ref.names[1:2] != ("key",):
            yield _sensitivity(for_each, scope, (None, *_before(ref.steps[1:], path)))
    elif len(address) < 2 or ref.root in ("path", "count", "terraform", "self"):
        return
    elif ref.root == "var":
        yield from _of_variable(address[1], scope, _before(ref.rest, path))
    elif ref.root == "local":
        yield from (_sensitivity(item.value, scope, _before(ref.rest, path)) for item in module.local(address[1]))
    else:
        path = _before(ref.rest, path)
        if path[:1] == (_NO_MEMBER,):
            return
        path = _without_splat(path[1:] if starts_with_instance_key(ref, module) else path)
        yield from _of_outputs(address[1], scope, path) if ref.root == "module" else _of_block(ref, scope, path)


def _of_variable(name: str, scope: _Scope, path: Path) -> Iterator[Sensitivity]:
    if _says_sensitive(scope.module) and is_true(scope.module.argument(("var", name), "sensitive")):
        yield Sensitivity.SENSITIVE
    for value, caller in _arguments_for(name, scope):
        yield _sensitivity(value, caller, up_to_declared_set(scope.module.argument(("var", name), "type"), path))


@remembered
def _says_sensitive(module: Module) -> bool:
    """Whether a module has the word "sensitive". Most do not, so their variable blocks need not be read."""
    return module.mentions("sensitive")


def _arguments_for(variable: str, scope: _Scope) -> Iterator[tuple[Node, _Scope]]:
    """What each call that counts gives a variable."""
    module, entered_by, as_root = scope
    for call in entered_by[-1:] or ([] if as_root else module.callers):
        if value := call.caller.argument(call.block.address, variable):
            yield value, _Scope(call.caller, entered_by[:-1], as_root)


def _of_outputs(name: str, scope: _Scope, path: Path) -> Iterator[Sensitivity]:
    from codemod.analysis.downloaded import modules_called

    call = scope.module.call(name)
    if call is None or len(scope.entered_by) >= DEEPEST_CALL:
        return
    children = [call.target] if call.target else modules_called(call)
    if not children:
        yield Sensitivity.UNKNOWN
    for child in children:
        inner = _Scope(child, (*scope.entered_by, call), scope.as_root)
        for block in child.blocks("output"):
            if block.labels and _picks(path, block.labels[0]):
                if is_true(child.argument(block.address, "sensitive")):
                    yield Sensitivity.SENSITIVE
                if value := child.argument(block.address, "value"):
                    yield _sensitivity(
                        value, inner, up_to_declared_set(child.argument(block.address, "type"), path[1:])
                    )


def _of_block(ref: Ref, scope: _Scope, path: Path) -> Iterator[Sensitivity]:
    """The sensitivity of one instance of a resource or data source."""
    module, schema = scope.module, block_schema(ref.address)
    if ref.address[-2] == TEMPLATE_FILE and (_picks(path, "rendered") or _picks(path, "id")):
        path = ()  # once it has migrated, its result is sensitive if its arguments are
    yield _of_schema(schema, path)
    for block in module.definitions(ref.address):
        yield from _of_arguments(block, schema, scope, path)


def _of_schema(schema: Schema | None, path: Path) -> Sensitivity:
    if schema is None:
        return Sensitivity.UNKNOWN
    if schema.is_object:
        path = _without_splat(path)
    if not path or (path[0] is None and schema.is_object) or schema.is_set or schema.is_sensitive:
        return Sensitivity.SENSITIVE if schema.holds_sensitive else Sensitivity.PLAIN
    if path[0] == _NO_MEMBER or not (schema.is_object or schema.is_collection):
        return Sensitivity.PLAIN
    return _of_schema(schema.member(path[0]), path[1:])


def _of_arguments(block: Block, schema: Schema | None, scope: _Scope, path: Path) -> Iterator[Sensitivity]:
    """The sensitivity of a block's arguments: one that was given a secret is sensitive when it is read back."""
    path = up_to_schema_set(schema, path)
    for item in block.children:
        name = argument_name(item)
        if not _picks(path, name) or (name in _META_ARGUMENTS and block.parent is None):
            continue
        if isinstance(item, Attribute):
            yield _sensitivity(item.value, scope, path[1:])
            continue
        inner, rest = schema and schema.member(name), path[1:]
        if inner and inner.is_collection and rest[:1] != (_NO_MEMBER,):
            inner, rest = inner.member(None), rest[1:]
        is_dynamic = item.type == "dynamic"
        if is_dynamic and (for_each := item.get("for_each")):
            yield _sensitivity(for_each, scope, (_NO_MEMBER,))
        for body in item.blocks("content") if is_dynamic else [item]:
            yield from _of_arguments(body, inner, scope, rest)
