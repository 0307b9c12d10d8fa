"""What can be known about a value without running Terraform: where it comes from, and its possible text."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from itertools import chain, product
from math import prod
from typing import NamedTuple

from codemod.analysis.expressions.functions import FIRST_OF, SAME_VALUE
from codemod.analysis.expressions.text_edits import is_replace, replaced
from codemod.analysis.module import Module
from codemod.analysis.remember import remembered_in_cycles
from codemod.hcl.nodes import (
    Access,
    Address,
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
from codemod.hcl.template import Tag, Template, Text, constant, unwrap
from codemod.project.globs import expand_braces

ANY = "\0"  # stands for unknown text in a pattern
_CWD = ("path", "cwd")
_MOST_PATTERNS = 256
_MOST_LEVELS = 6  # that ** is tried with
_WILDCARD = r"[*?]+|\[.*?\]"
_GIVES_A_LIST = ("concat", "fileset", "flatten", "reverse", "setintersection", "setsubtract", "setunion", "slice")
_PLAIN_VERB = r"%[sdv]"


class Origin(NamedTuple):
    """An expression that may supply a value. With `keys`, the value is a part of it; None is any key."""

    node: Node
    module: Module
    keys: tuple[str | None, ...] = ()


@remembered_in_cycles(lambda node, module, **_: [Origin(node, module)])
def origins(node: Node, module: Module, *, inputs: bool = False) -> list[Origin]:
    """Follows locals, choices and literal collections.

    An input variable is always an origin itself, since anyone may set it. With `inputs`, the values that
    the repository gives it are listed too.
    """
    return list(dict.fromkeys(_origins(unwrap(node), module, inputs)))


def _all_origins(nodes: Iterable[Node], module: Module, inputs: bool) -> list[Origin]:
    return [origin for node in nodes for origin in origins(node, module, inputs=inputs)]


def _origins(node: Node, module: Module, inputs: bool) -> list[Origin]:
    itself = [Origin(node, module)]
    if isinstance(node, Conditional):
        return _all_origins(node.children[1:], module, inputs)
    if isinstance(node, Call) and node.children and not node.expands:
        if node.name in FIRST_OF or node.name in SAME_VALUE:
            return _all_origins(node.children, module, inputs)
        if node.name in ("lookup", "element") and len(node.children) > 1:
            chosen = select(origins(node.children[0], module, inputs=inputs), constant(node.children[1]), inputs)
            return chosen + _all_origins(node.children[2:], module, inputs)
    if isinstance(node, Access):
        return _follow(origins(node.base, module, inputs=inputs), node.steps, inputs) or itself
    if isinstance(node, Ref):
        return _reference_origins(node, module, inputs) or itself
    return itself


def _reference_origins(ref: Ref, module: Module, inputs: bool) -> list[Origin]:
    binder, address = ref.binder(), ref.address
    if isinstance(binder, Loop) and binder.collection and binder.variables[-1].text == ref.root:
        return _follow(select(origins(binder.collection, module, inputs=inputs), None, inputs), ref.steps, inputs)
    if isinstance(binder, Block) and ref.names[1:2] == ("value",) and (iterated := binder.get("for_each")):
        return _follow(select(origins(iterated, module, inputs=inputs), None, inputs), ref.steps[1:], inputs)
    if binder or len(address) < 2:
        return []
    if ref.root == "local":
        return _follow(
            _all_origins((item.value for item in module.local(address[1])), module, inputs), ref.rest, inputs
        )
    if address == ("each", "value") and (for_each := top_block(ref).get("for_each")):
        return _follow(select(origins(for_each, module, inputs=inputs), None, inputs), ref.rest, inputs)
    if ref.root == "self" and (argument := top_block(ref).get(address[1])):
        return _follow(origins(argument, module, inputs=inputs), ref.steps[1:], inputs)
    if ref.root == "module" and len(ref.names) > 2 and (call := module.call(address[1])) and call.target:
        value = call.target.argument(("output", ref.names[2]), "value")
        return _follow(origins(value, call.target, inputs=inputs), ref.rest[1:], inputs) if value else []
    if ref.root == "var" and inputs:
        given = [
            found for node, scope in module.given_values(address[1]) for found in origins(node, scope, inputs=True)
        ]
        return [*_follow(given, ref.rest, inputs), Origin(ref, module)]
    return []


def _follow(found: list[Origin], steps: Sequence[Step], inputs: bool) -> list[Origin]:
    for step in steps:
        if "splat" in step.kind:
            return []
        found = select(found, step.name or None, inputs)
    return found


def select(collections: list[Origin], key: str | None, inputs: bool) -> list[Origin]:
    """The origins of one element of these collections, or of any element if the key is None."""
    found: list[Origin] = []
    waiting, seen = collections[::-1], set()  # merges that build on each other reach one collection by many ways
    while waiting:
        node, module, keys = collection = waiting.pop()
        if collection in seen:
            continue
        seen.add(collection)
        if keys:
            found.append(Origin(node, module, (*keys, key)))
        elif isinstance(node, Object):
            values = (item.value for item in node.items_for(key))
            found += _all_origins(values, module, inputs)
        elif isinstance(node, Tuple):
            found += _all_origins(node.children, module, inputs)
        elif isinstance(node, For) and not node.groups:
            found += origins(node.value, module, inputs=inputs)
        elif isinstance(node, Call) and node.name in ("merge", "concat") and not node.expands:
            waiting += reversed(_all_origins(node.children, module, inputs))
        elif is_call(node, "flatten") and (members := _flattened(node, module, inputs)) and _are_objects(members):
            found += members
        elif not is_null(node):
            found.append(Origin(node, module, (key,)))
    return found


@remembered_in_cycles(lambda call, module, _: [Origin(call, module, (None,))])
def _flattened(call: Node, module: Module, inputs: bool) -> list[Origin]:
    """The origins of what a call of flatten gives. One that is not understood may be a list itself."""
    found, waiting, seen = [], list(origins(call.children[0], module, inputs=inputs)), set()
    while waiting:
        if (origin := waiting.pop()) in seen:
            continue
        seen.add(origin)
        node = origin.node
        is_list = isinstance(node, Tuple) or (isinstance(node, For) and not node.key)
        if (is_list or (isinstance(node, Call) and node.name in _GIVES_A_LIST)) and not origin.keys:
            waiting += select([origin], None, inputs)
        else:
            found.append(origin)
    return found


def _are_objects(found: list[Origin]) -> bool:
    return all(isinstance(node, Object) and not keys for node, _, keys in found)


def starts_with_instance_key(ref: Ref, module: Module) -> bool:
    """Whether the first key after a block's address picks an instance. 0.11 let `count = 1` go without one."""
    names_attribute = bool(ref.rest) and ref.rest[0].kind == "attribute"
    return bool(module.argument(ref.address, "for_each")) or (module.is_multiple(ref.address) and not names_attribute)


def is_null(node: Node) -> bool:
    return isinstance(node, Literal) and node.kind == "null"


def is_true(node: Node | None) -> bool:
    return node is not None and unwrap(node).text.strip('"') == "true"


def is_call(node: Node, *names: str) -> bool:
    return isinstance(node, Call) and node.name in names and len(node.children) == 1 and not node.expands


def without_working_directory(node: Node) -> Node | None:
    """The path in `replace(path.module, path.cwd, ".")`. Since 0.12 it is relative, and the call changes nothing."""
    if not isinstance(node, Call) or node.name != "replace" or len(node.children) != 3:
        return None
    path, old, new = map(unwrap, node.children)
    parts = _outline(path)
    is_relative = parts[:1] in ([("path", "module")], [("path", "root")]) and all(isinstance(p, str) for p in parts[1:])
    is_cure = (_outline(old), constant(new)) in (([_CWD], "."), ([_CWD, "/"], ""), ([_CWD, "/"], "./"))
    return path if is_cure and is_relative else None


def _outline(node: Node) -> list[str | Address]:
    """A string's texts, and the names that it refers to between them."""
    if isinstance(node, Template):
        return [p for part in node.children for p in ([part.value] if isinstance(part, Text) else _outline(part))]
    if isinstance(node, Tag) and node.kind == "value":
        return _outline(unwrap(node.children[0]))
    return [node.names if isinstance(node, Ref) else ()]


def reads_a_file(call: Call) -> bool:
    """Whether a call is of a file function, whose first argument is a path."""
    return call.name.startswith(("file", "templatefile")) and bool(call.children)


@remembered_in_cycles(lambda *_: [ANY])
def patterns(node: Node, module: Module) -> list[str]:
    """The texts a value may have, with ANY for what is not known. Module and root paths are absolute."""
    return list(dict.fromkeys(text for origin in origins(node, module, inputs=True) for text in _patterns(origin)))


def _patterns(origin: Origin) -> list[str]:
    node, module, keys = origin
    if keys:
        return _computed_members(node, module) if len(keys) == 1 else [ANY]
    if isinstance(node, Ref) and node.names == ("each", "key") and (for_each := top_block(node).get("for_each")):
        return [text for origin in origins(for_each, module, inputs=True) for text in key_patterns(origin)]
    if isinstance(node, Literal):
        return [] if is_null(node) else [node.text]
    if isinstance(node, Template):
        return _concatenate([_part_patterns(part, module) for part in node.children if part.parent is node])
    if isinstance(node, Ref) and node.root == "path":
        return [module.path] if node.names[-1] == "module" else [root.path for root in module.roots]
    if not isinstance(node, Call) or not node.children or node.expands:
        return [ANY]
    first, *others = node.children
    if node.name in ("abspath", "tostring") or without_working_directory(node):
        return patterns(first, module)
    if node.name == "pathexpand":
        return [ANY if text.startswith("~") else text for text in patterns(first, module)]
    if node.name in ("dirname", "basename"):
        part = os.path.dirname if node.name == "dirname" else os.path.basename
        return [ANY if ANY in text else part(text) for text in patterns(first, module)]
    if is_replace(node):
        # The path of a module is absolute here and relative in Terraform.
        texts = patterns(first, module)
        known = [text for text in texts if ANY not in text and module.top not in text]
        return [*chain(*edited(node, module, known)), *([ANY] if known != texts else [])]
    fixed = constant(first)
    if node.name == "format" and fixed is not None:
        between = re.split(_PLAIN_VERB, fixed)
        if len(between) == len(others) + 1 and "%" not in "".join(between):
            return _interleave(between, others, module)
    if node.name == "join" and fixed is not None and len(others) == 1 and isinstance(others[0], Tuple):
        items = others[0].children
        return _interleave(["", *[fixed] * (len(items) - 1), ""], items, module)
    return [ANY]


def edited(call: Node, module: Module, texts: list[str]) -> list[list[str]]:
    """What a call of replace may make of each text. ANY stands for a result that cannot be worked out."""
    olds, news = (patterns(node, module) for node in call.children[1:])
    pairs = len(olds) * len(news)
    if not pairs or (pairs > 1 and pairs * len(texts) > _MOST_PATTERNS):
        return [[ANY] for _ in texts]

    def result(text: str, old: str, new: str) -> str:
        is_known = old and ANY not in old + new and module.top not in old + new
        found = replaced(call, text, old, new) if is_known else None
        return ANY if found is None else found

    return [list(dict.fromkeys(result(text, *pair) for pair in product(olds, news))) for text in texts]


def key_patterns(collection: Origin) -> list[str]:
    node, module, keys = collection
    if keys:
        return [ANY]
    if isinstance(node, Object):
        return [ANY if item.name is None else item.name for item in node.items]
    if isinstance(node, For) and node.key:
        return patterns(node.key, module)
    if isinstance(node, Call) and node.name == "merge":
        return [ANY]
    return _member_patterns([collection])  # a set's keys are its values


def _member_patterns(collections: list[Origin]) -> list[str]:
    return [text for member in select(collections, None, inputs=True) for text in _patterns(member)]


@remembered_in_cycles(lambda *_: [ANY])
def _computed_members(node: Node, module: Module) -> list[str]:
    """The texts in the list or set that a function gives."""
    if not isinstance(node, Call) or not node.children:
        return [ANY]
    if node.expands:
        *listed, last = (origins(argument, module, inputs=True) for argument in node.children)
        collections = [*chain(*listed), *select(last, None, inputs=True)]
        return _member_patterns(collections) if node.name in ("concat", "setunion") else [ANY]
    if node.name == "fileset" and len(node.children) == 2:
        return list(dict.fromkeys(name for glob in patterns(node.children[1], module) for name in _listed(glob)))
    if node.name == "setunion":
        return _member_patterns(_all_origins(node.children, module, inputs=True))
    if node.name in ("setsubtract", "setintersection", "slice", "reverse"):
        return _member_patterns(origins(node.children[0], module, inputs=True))
    if node.name != "flatten":
        return [ANY]
    return [text for origin in _flattened(node, module, True) for text in _patterns(origin)]


def _listed(glob: str) -> list[str]:
    """The names that fileset may give."""
    try:
        globs = expand_braces(glob)
    except ValueError:
        return [ANY]
    deep = (re.sub(r"\*\*\Z", "**/*", text) for text in globs)
    levels = (text.replace("**/", "*/" * depth) for text in deep for depth in range(_MOST_LEVELS))
    return [re.sub(_WILDCARD, ANY, text) for text in dict.fromkeys(levels)]


def _part_patterns(part: Text | Tag, module: Module) -> list[str]:
    if isinstance(part, Text):
        return [part.value]
    return patterns(part.expression, module) if part.kind == "value" and part.expression else [ANY]


def _interleave(texts: list[str], nodes: Sequence[Node], module: Module) -> list[str]:
    choices = [[texts[0]]]
    for node, text in zip(nodes, texts[1:], strict=False):
        choices += [patterns(node, module), [text]]
    return _concatenate(choices)


def _concatenate(choices: list[list[str]]) -> list[str]:
    if prod(map(len, choices)) > _MOST_PATTERNS or sum(max(map(len, texts), default=0) for texts in choices) > 1 << 20:
        choices = [texts if len(texts) == 1 and len(texts[0]) < 1 << 16 else [ANY] for texts in choices]
    return ["".join(texts) for texts in product(*choices)]
