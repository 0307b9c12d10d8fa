"""Works out, from how code and templates use each input, what values are worth trying for it."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence

from codemod.hcl.nodes import (
    Access,
    Address,
    Block,
    Call,
    Conditional,
    For,
    Item,
    Loop,
    Node,
    Object,
    Operation,
    Ref,
    Source,
    Traversal,
    Tuple,
    top_block,
)
from codemod.hcl.template import Tag, Template, constant, unwrap
from codemod.verify.modules import ModuleCopy
from codemod.verify.sampling.changed_calls import Applied, telling_values
from codemod.verify.sampling.hints import (
    ANYTHING,
    BOOL,
    COUNT,
    IN_TEMPLATE,
    KEY,
    NUMBER,
    ONE_ELEMENT,
    OPTIONAL,
    SCALAR,
    SIZE,
    Hint,
    Hints,
    Part,
    Path,
    asked_of_argument,
    holding,
    literal,
    through,
)

_DEEPEST_PATH = 8
_LARGEST_COUNT = 20
_SAME_VALUE = ("coalesce", "try", "sensitive", "nonsensitive", "merge", "tomap")
_SAME_ELEMENTS = ("coalescelist", "compact", "concat", "distinct", "reverse", "sort", "tolist", "toset", "setunion")
_SAME_TEXT = "lower upper title trimspace chomp tostring tonumber tobool abspath pathexpand".split()
_SEARCHES = ("startswith", "endswith", "strcontains", "replace", "trimprefix", "trimsuffix")
# These leave the usual samples as they are, so each gets one that it changes. Elements all get the same text.
_TIDIES: dict[str, tuple[Path, str]] = {
    "trimspace": ((), " padded "),
    "chomp": ((), "line\n"),
    "coalesce": ((), ""),
    "compact": ((Part.OF_LIST,), ""),
    "distinct": ((Part.OF_LIST,), "repeated"),
    "toset": ((Part.OF_LIST,), "repeated"),
}


class ValueHints:
    """Collects in `hints` what code asks of each input. The locals among its keys count as inputs."""

    def __init__(self, module: ModuleCopy, hints: dict[Address, Hints]) -> None:
        self.module, self.hints = module, hints
        self.template_reads: list[Call] = []  # the calls of file() whose text is a template
        self.template_strings: list[Template] = []
        self._vars: dict[Source, Node | None] = {}
        self._seen: set[tuple[Node, Path, Hint]] = set()

    def visit_template(self, template: Template, variables: Node | None) -> None:
        self._vars[template.source] = variables
        self.visit(template)

    def note_telling_values(self, call: Applied) -> None:
        """Asks for values on which the call changes its argument."""
        if call.is_in_template:
            self._vars[call.node.source] = call.template_vars
        for argument, path, hint in telling_values(call):
            self.note(argument, path, hint)
            if isinstance(text := unwrap(argument), Template):
                for tag in text.tags:
                    self.note(tag.expression if tag.kind == "value" else None, path, hint)
            elif text.text == "count.index" and isinstance(hint.value, int) and hint.value <= _LARGEST_COUNT:
                self.note(self.module.argument(top_block(text).address, "count"), (), Hint("equals", hint.value + 1))

    def visit(self, expression: Node) -> None:
        """Notes what each part of an expression asks of its operands."""
        for node in expression.walk():
            if isinstance(node, Call):
                self._visit_call(node)
            elif isinstance(node, Operation):
                self._visit_operation(node)
            elif isinstance(node, Conditional) or (isinstance(node, Tag) and node.kind == "if"):
                self.note(node.children[0], (), BOOL)
            elif isinstance(node, Loop) and node.collection:
                self.note(node.collection, (Part.OF_EITHER,), ANYTHING)
                if isinstance(node, For) and node.children[-1] is not node.value:
                    self.note(node.children[-1], (), BOOL)
            elif isinstance(node, Template) and node.sole is None:
                for tag in node.tags:
                    self.note(tag.expression if tag.kind == "value" else None, (), SCALAR)
            elif isinstance(node, Traversal):
                self.note(node, (), ANYTHING)
                for step in node.steps:
                    if step.key and not literal(step.key):
                        self._visit_key(node if step is node.steps[-1] else None, step.key)

    def _visit_call(self, call: Call) -> None:
        arguments = call.children
        for index, argument in enumerate(arguments):
            path, hint = asked_of_argument(call.name, index)
            self.note(argument, (Part.OF_LIST, *path) if call.expands and argument is arguments[-1] else path, hint)
        if call.name in _TIDIES and arguments and not call.expands:
            path, untidy = _TIDIES[call.name]
            self.note(arguments[0], path, Hint("equals", untidy))
        if call.name in ("try", "can") and arguments and isinstance(unwrap(arguments[0]), Traversal):
            self.note(arguments[0], (), OPTIONAL)
        if len(arguments) < 2:
            return
        if call.name == "lookup" and arguments[2:]:
            self.note(call, (), OPTIONAL)
        first, second, text = arguments[0], arguments[1], constant(arguments[0]) or ""
        if call.name == "lookup" and not literal(second):
            self._visit_key(first, second)
        elif call.name == "split" and text:
            self.note(second, (), Hint("joined", text))
        elif call.name in ("format", "formatlist"):
            for verb, argument in zip(re.findall(r"%[^a-z%]*([a-z])", text), arguments[1:], strict=False):
                is_list = call.name == "formatlist" and argument is arguments[-1] and len(arguments) == 2
                self.note(argument, (Part.OF_LIST,) if is_list else (), NUMBER if verb in "dfbox" else ANYTHING)
        elif call.name in ("contains", "index"):
            self._compare(first, (Part.OF_LIST,), [second])
            self._compare(second, (), [item for found in self._values(first) for item in found.children])
        elif call.name in _SEARCHES:
            self._compare(first, (), [second])

    def _visit_operation(self, operation: Operation) -> None:
        operator, operands = operation.operator, operation.children
        for operand, other in zip(operands, reversed(operands), strict=True):
            if operator in ("==", "!="):
                self._compare(operand, (), self._values(other))
                continue
            self.note(operand, (), BOOL if operator in ("!", "&&", "||") else NUMBER)
            for value in literal(other) if operator[0] in "<>" else []:
                for near in (value - 1, value, value + 1) if isinstance(value, int | float) else ():
                    self.note(operand, (), Hint("equals", near) if near >= 0 else ANYTHING)

    def _visit_key(self, collection: Node | None, key: Node) -> None:
        if isinstance(collection, Access) and len(collection.steps) == 1:
            collection = collection.base
        elif isinstance(collection, Ref) and collection.steps and collection.steps[-1].key is key:
            collection = self._defined_as(collection.address) if len(collection.rest) == 1 else None
        found = self._values(collection) if collection else []
        names = [item.name for value in found if isinstance(value, Object) for item in value.items if item.name]
        self.note(key, (), KEY)
        for name in names[:6]:
            self.note(key, (), Hint("like", name))
            self.note(collection, (name,), ANYTHING)

    def _defined_as(self, address: Address) -> Node | None:
        return self.module.argument(address, "default" if address[0] == "var" else "value")

    def _values(self, node: Node) -> list[Node]:
        return [unwrap(node)] if node.source in self._vars else self.module.alternatives(node)

    def _compare(self, node: Node, path: Path, others: Sequence[Node]) -> None:
        for value in (value for other in others for value in literal(other)):
            self.note(node, path, Hint("equals", value))

    def note(self, node: Node | None, path: Path, hint: Hint) -> None:
        """Follows what is asked of a part of a value back to the inputs that supply it."""
        if node is None or len(path) > _DEEPEST_PATH:
            return
        node = unwrap(node)
        if (node, path, hint) in self._seen and node.source not in self._vars:
            return
        self._seen.add((node, path, hint))
        if isinstance(node, Ref):
            self._note_of_reference(node, path, hint)
        elif isinstance(node, Access):
            self.note(node.base, through(node.steps, path), hint)
        elif isinstance(node, Conditional):
            for branch in node.children[1:]:
                self.note(branch, path, hint)
        elif isinstance(node, Call) and node.children:
            self._note_of_call(node, path, hint)
        elif isinstance(node, Template) and not path and hint.kind in ("template", IN_TEMPLATE.kind):
            self.template_strings.append(node)
            for tag in node.tags:
                self.note(tag.expression if tag.kind == "value" else None, (), IN_TEMPLATE)
        elif isinstance(node, Operation) and hint == COUNT and node.operator in "+-*":
            for operand in node.children:
                self.note(operand, (), COUNT)
        elif isinstance(node, For) and path:
            self.note(node.value, path[1:], hint)
            if node.key and isinstance(path[0], str) and node.variables[1:] and node.key.text == node.variables[0].text:
                self.note(node.collection, path[:1], ANYTHING)
        elif isinstance(node, Object | Block | Tuple) and path:
            for index, child in enumerate(node.children):
                if isinstance(path[0], Part) or path[0] == (child.name if isinstance(child, Item) else index):
                    self.note(child.value if isinstance(child, Item) else child, path[1:], hint)

    def _note_of_reference(self, ref: Ref, path: Path, hint: Hint) -> None:
        binder, address = ref.binder(), ref.address
        if isinstance(binder, Loop):
            if binder.variables[-1].text == ref.root:
                self.note(binder.collection, (Part.OF_EITHER, *through(ref.steps, path)), hint)
        elif ref.source in self._vars:
            self.note(self._vars[ref.source], (ref.root, *through(ref.steps, path)), hint)
        elif binder or ref.root == "each":
            block = binder if isinstance(binder, Block) else top_block(ref)
            if address[1:] == ("value",):
                self.note(block.get("for_each"), (Part.OF_MAP, *through(ref.rest, path)), hint)
        elif ref.root == "local" and address not in self.hints:
            self.note(self._defined_as(address), through(ref.rest, path), hint)
        elif hint == ONE_ELEMENT and ref.is_whole_or_splat and (count := self.module.argument(address, "count")):
            self.note(count, (), hint)
        elif address in self.hints:
            self.hints[address].append((through(ref.rest, path), hint))
            index = next(iter(through(ref.rest, path)), None)
            if isinstance(index, int) and index > 2:
                self.note(self.module.argument(address, "count"), (), Hint("equals", index + 1))

    def _note_of_call(self, call: Call, path: Path, hint: Hint) -> None:
        name, arguments = call.name, call.children
        spread: Path = (Part.OF_LIST,) if call.expands else ()
        if name in _SAME_VALUE:
            for argument in arguments:
                self.note(argument, (*spread, *path), hint)
        elif name in ("lookup", "element") and arguments[1:]:
            key = Part.OF_LIST if name == "element" else constant(arguments[1]) or Part.OF_MAP
            self.note(arguments[0], (key, *path), hint)
            self.note(arguments[2] if arguments[2:] and hint != OPTIONAL else None, path, hint)
        elif hint == ONE_ELEMENT and not path and name in ("length", "split", *_SAME_ELEMENTS):
            self.note(arguments[-1], (), Hint("equals", "single") if name == "split" else hint)
        elif name == "one":
            self.note(arguments[0], (Part.OF_LIST, *path), hint)
        elif path and name in ("jsondecode", "yamldecode"):
            self.note(arguments[0], (), Hint("like", json.dumps(holding(path))))
        elif path and name in (*_SAME_ELEMENTS, "slice", "values", "zipmap", "flatten"):
            holder = Part.OF_MAP if name == "values" else Part.OF_LIST
            chosen = arguments if name in _SAME_ELEMENTS else arguments[-1:] if name == "zipmap" else arguments[:1]
            is_nested = name == "flatten" and isinstance(unwrap(arguments[0]), For | Tuple)
            holders = (holder, holder) if is_nested else (holder,)
            for argument in chosen if not is_nested or path[1:] else []:
                self.note(argument, (*spread, *holders, *path[1:]), hint)
        elif not path and name == "file" and hint.kind in ("template", IN_TEMPLATE.kind):
            self.template_reads.append(call)
            self.note(arguments[0], (), Hint("template file", hint.value or "sample"))
        elif not path and hint == SIZE:
            for argument in arguments if name in _SAME_ELEMENTS else []:
                self.note(argument, (), SIZE)
        elif not path and name in _SAME_TEXT:
            self.note(arguments[0], (), hint)
        elif (
            not path and hint.kind in ("template", IN_TEMPLATE.kind) and name in ("join", "format", "replace", "indent")
        ):
            for argument in arguments[1:] if name == "indent" else arguments:
                is_list = name == "join" and argument is not arguments[0]
                self.note(argument, (Part.OF_LIST,) if is_list else (), IN_TEMPLATE)
