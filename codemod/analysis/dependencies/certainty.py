"""Proves that a data source is deferred whenever another block is.

`Flow` says where a value may go, which is enough to leave a block. A new depends_on needs more: that the value is in
the arguments of every instance, whatever the input variables are. Code that is not understood here proves nothing.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple, NewType

from codemod.analysis.dependencies.flow import LONGEST_PATH, Path, argument_name, literal_key
from codemod.analysis.expressions.functions import CONVERTS_ARGUMENTS, NEEDS_KNOWN_ARGUMENTS
from codemod.analysis.expressions.values import origins
from codemod.analysis.module import Module
from codemod.analysis.remember import remembered_in_cycles
from codemod.hcl.nodes import (
    Access,
    Address,
    Attribute,
    Block,
    Call,
    Conditional,
    For,
    Node,
    Object,
    Ref,
    Step,
    Tuple,
    top_block,
)
from codemod.hcl.spelling import spelling
from codemod.hcl.template import Template, unwrap

# A data source that Terraform is proved to have deferred. Only this module makes one.
SurelyDeferred = NewType("SurelyDeferred", Block)

_NOT_SENT_TO_THE_PROVIDER = ("count", "for_each", "depends_on", "provider", "lifecycle")
_ITSELF = "\0itself"  # a key that no code can spell: asks for the collection itself, not for a member


def deferred_with(module: Module, sources: Iterable[Address], candidates: Iterable[Block]) -> list[SurelyDeferred]:
    """The data sources of which every instance is deferred while all `sources` are."""
    deferred = frozenset(sources)
    proved = (block for block in candidates if _has_unknown_argument(block, module, _Question(deferred, block)))
    return [SurelyDeferred(block) for block in proved]


def deferred_by_name(references: Iterable[Ref]) -> list[SurelyDeferred]:
    """The data sources that hold these references to a resource. Naming a resource is like listing it in depends_on."""
    return [SurelyDeferred(block) for block in dict.fromkeys(map(top_block, references)) if block.type == "data"]


class _Question(NamedTuple):
    deferred: frozenset[Address]
    consumer: Block


@remembered_in_cycles(lambda *_: False)
def _has_unknown_argument(block: Block, module: Module, question: _Question) -> bool:
    definitions = module.definitions(block.address) if block.parent is None else [block]
    in_force = {argument_name(item): each for each in definitions for item in each.children}  # an override wins
    for name, holder in in_force.items():
        if block.parent is None and name in _NOT_SENT_TO_THE_PROVIDER:
            continue
        for item in (item for item in holder.children if argument_name(item) == name):
            if isinstance(item, Attribute):
                is_unknown = _is_unknown(item.value, module, question, ())
            elif item.type == "dynamic":
                is_unknown = _has_unknown_content(item, module, question)
            else:
                is_unknown = _has_unknown_argument(item, module, question)
            if is_unknown:
                return True
    return False


def _has_unknown_content(dynamic: Block, module: Module, question: _Question) -> bool:
    for_each = dynamic.get("for_each")
    if for_each is None:
        return False
    if _has_elements(for_each, module, question.consumer):
        return any(_has_unknown_argument(content, module, question) for content in dynamic.blocks("content"))
    return _is_unknown(for_each, module, question, (_ITSELF,))


@remembered_in_cycles(lambda *_: False)
def _is_unknown(node: Node, module: Module, question: _Question, path: Path) -> bool:
    """Whether the part of a value at `path` surely holds something unknown. In a path, None is every key."""

    def holds(part: Node, inner: Path) -> bool:
        return len(inner) <= LONGEST_PATH and _is_unknown(part, module, question, inner)

    node = unwrap(node)
    match node:
        case Template():
            tags = (tag for tag in node.tags if tag.parent is node and tag.kind == "value")
            return any(holds(tag.children[0], ()) for tag in tags)
        case Conditional():
            return all(holds(result, path) for result in node.children[1:])
        case Tuple() | Object() if not path:
            return any(holds(node, (key,)) for key in _keys(node))
        case Tuple() | Object() if path[0] != _ITSELF:
            members = _members(node, path[0])
            return (bool(members) or path[0] is None) and all(holds(member, path[1:]) for member in members)
        case For():
            if holds(node.children[0], (_ITSELF,)):
                return True
            is_there = path[0] != _ITSELF if path else _has_elements(node, module, question.consumer)
            return is_there and not node.groups and holds(node.value, path[1:])
        case Access():
            inner = _before(node.steps, path, is_filled=_has_elements(node.base, module, question.consumer))
            return inner is not None and holds(node.base, inner)
        case Ref():
            return _refers_to_unknown(node, module, question, path)
        case Call() if not node.expands:
            choices = _what_makes_unknown(node, module, question.consumer, path)
            return any(choice and all(holds(*part) for part in choice) for choice in choices)
    return False


def _keys(literal: Tuple | Object) -> list[str]:
    if isinstance(literal, Tuple):
        return [str(index) for index in range(len(literal.children))]
    return [item.name for item in literal.items if item.name is not None]


def _members(literal: Tuple | Object, key: str | None) -> Sequence[Node]:
    """The members of a literal collection that a key may pick."""
    if isinstance(literal, Object):
        return [item.value for item in literal.items_for(key)]
    return literal.children if key is None else literal.children[int(key) :][:1] if key.isdecimal() else ()


def _before(steps: Sequence[Step], path: Path, *, is_filled: bool) -> Path | None:
    """Where a part of what the steps lead to lies in the value that they start from. None if it may not exist."""
    for index, step in enumerate(steps):
        if "splat" in step.kind:
            inner = steps[index + 1 :]
            if step.kind == "attribute splat":  # it ends at the first index, which picks from its result
                end = next((at for at, later in enumerate(inner) if later.kind == "index"), len(inner))
                inner, path = inner[:end], (*map(literal_key, inner[end:]), *path)
            if any("splat" in later.kind for later in steps[index + 1 :]) or path[:1] == (_ITSELF,):
                return None
            if not path and not (is_filled and index == 0):
                return None
            return (*map(literal_key, steps[:index]), None, *map(literal_key, inner), *path[1:])
    return (*map(literal_key, steps), *path)


def _refers_to_unknown(ref: Ref, module: Module, question: _Question, path: Path) -> bool:
    binder, address = ref.binder(), ref.address
    if binder or ref.root == "each":
        collection, steps = _iterated(ref, binder)
        inner = _before(steps, path, is_filled=False)
        return bool(collection and inner is not None and _is_unknown(collection, module, question, (None, *inner)))
    inner = _before(ref.rest, path, is_filled=_is_filled(address, module, question.consumer))
    if inner is None or len(inner) > LONGEST_PATH:
        return False
    if ref.root == "local":
        definitions = module.local(address[-1])
        return bool(definitions) and all(_is_unknown(item.value, module, question, inner) for item in definitions)
    blocks = module.definitions(address)
    if not blocks or (ref.root != "data" and address not in question.deferred):
        return False
    if module.is_multiple(address):
        if inner[:1] == (_ITSELF,) or not (inner or _is_filled(address, module, question.consumer)):
            return False
        inner = inner[1:]
    if inner[:1] in ((None,), (_ITSELF,)):
        return False
    if inner and any(argument_name(item) == inner[0] for block in blocks for item in block.children):
        argument = module.argument(address, inner[0] or "")  # a deferred data source keeps its arguments known
        return argument is not None and _is_unknown(argument, module, question, inner[1:])
    return address in question.deferred or _has_unknown_argument(blocks[0], module, question)


def _iterated(ref: Ref, binder: Node | None) -> tuple[Node | None, Sequence[Step]]:
    """The collection whose elements a loop variable, an iterator or `each` gives, and the steps into an element."""
    if isinstance(binder, For):
        return binder.collection if binder.variables[-1].text == ref.root else None, ref.steps
    holder = binder or top_block(ref)
    is_value = isinstance(holder, Block) and ref.names[1:2] == ("value",)
    return holder.get("for_each") if is_value and isinstance(holder, Block) else None, ref.steps[1:]


def _what_makes_unknown(call: Call, module: Module, consumer: Block, path: Path) -> list[list[tuple[Node, Path]]]:
    """Ways in which the part of a call's result at `path` is unknown. Each lists parts that must all be unknown."""
    name, arguments = call.name, call.children
    if name in CONVERTS_ARGUMENTS or name in NEEDS_KNOWN_ARGUMENTS:
        return [[(argument, ())] for argument in arguments]
    if not arguments or (path[:1] == (_ITSELF,) and name not in ("toset", "tolist", "tomap")):
        return []
    first, in_any_order = arguments[0], (None, *path[1:]) if path else ()
    if name in ("nonsensitive", "sensitive", "tolist", "tomap", "coalesce"):
        return [[(first, path)]]
    if name in ("reverse", "toset", "values"):
        return [[(first, path if path[:1] == (_ITSELF,) else in_any_order)]]
    if name == "concat":
        return [[(each, in_any_order) for each in arguments]] if path else [[(each, ())] for each in arguments]
    if name == "element" or (name == "one" and _has_elements(first, module, consumer)):
        return [[(first, (None, *path))]]
    if name == "try":
        return [[(argument, path) for argument in arguments]]
    if name == "lookup" and len(arguments) > 1:
        key, known = literal_key(arguments[1]), _literal_keys(first, module)
        defaults = () if known and key in known else arguments[2:]
        return [[(first, (key, *path)), *((default, path) for default in defaults)]]
    return _merged(arguments, module, path) if name == "merge" else []


def _merged(maps: Sequence[Node], module: Module, path: Path) -> list[list[tuple[Node, Path]]]:
    """The ways in which a part of the result of merge() is unknown. A later map hides the keys of an earlier one."""
    if path[:1] == (None,):
        return [[(each, path) for each in maps]]
    ways: list[list[tuple[Node, Path]]] = [] if path else [[(maps[-1], ())]]
    hidden: set[str] = set()
    for each in reversed(maps):
        if (keys := _literal_keys(each, module)) is None:
            break
        ways += [[(each, (key, *path[1:]))] for key in keys if key not in hidden and path[:1] in ((), (key,))]
        hidden.update(keys)
    return ways


def _literal_keys(node: Node, module: Module) -> list[str] | None:
    match origins(node, module):
        case [(Object() as literal, _, ())] if len(_keys(literal)) == len(literal.items):
            return _keys(literal)
    return None


@remembered_in_cycles(lambda *_: False)
def _has_elements(node: Node, module: Module, consumer: Block) -> bool:
    """Whether a collection is never empty while the consumer has an instance."""
    node = unwrap(node)
    if isinstance(node, For):
        return node.children[-1] is node.value and _has_elements(node.children[0], module, consumer)
    if isinstance(node, Call) and node.name in ("tolist", "toset", "values") and len(node.children) == 1:
        return _has_elements(node.children[0], module, consumer)
    if isinstance(node, Ref):
        is_all = not node.rest or ("splat" in node.rest[0].kind and all(step.kind != "index" for step in node.rest))
        return is_all and not node.binder() and _is_filled(node.address, module, consumer)
    return isinstance(node, Tuple | Object) and bool(node.children)


def _is_filled(address: Address, module: Module, consumer: Block) -> bool:
    if address[0] == "local":
        definitions = module.local(address[-1])
        return bool(definitions) and all(_has_elements(item.value, module, consumer) for item in definitions)
    if address[0] == "var" or not module.definitions(address):
        return False
    for name in ("count", "for_each"):
        if size := module.argument(address, name):
            own = module.argument(consumer.address, name)
            is_shared = own is not None and spelling(unwrap(own)) == spelling(unwrap(size))
            return is_shared or (size.text.isdecimal() and int(size.text) > 0) or _has_elements(size, module, consumer)
    return True
