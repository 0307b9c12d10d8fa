"""What Terraform knows while it validates a module, once the template blocks are locals.

Validation runs before each plan, over all code, whatever its count. Input variables, resources, data sources,
module outputs, count.index and each are unknown in it. Locals, paths and terraform.workspace are known.
"""

from __future__ import annotations

import operator
import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from codemod.analysis.expressions.functions import IMPURE
from codemod.analysis.expressions.validation_functions import (
    LARGEST,
    OPAQUE,
    REJECTED,
    UNKNOWN,
    Hidden,
    Value,
    call_function,
    entries,
    hidden_among,
    hidden_within,
    member,
    to_bool,
    to_number,
    to_text,
)
from codemod.analysis.expressions.values import groups
from codemod.analysis.module import Module
from codemod.analysis.remember import remembered
from codemod.archived import TEMPLATE_DIR, TEMPLATE_FILE
from codemod.hcl.nodes import (
    Access,
    Address,
    Attribute,
    Block,
    Call,
    Conditional,
    For,
    Literal,
    Loop,
    Node,
    Object,
    Operation,
    Parens,
    Ref,
    Source,
    Step,
    Tuple,
)
from codemod.hcl.parser import parse_template
from codemod.hcl.scan import HclError
from codemod.hcl.template import Dialect, Tag, Template, Text
from codemod.project.files import is_within, real_path

Scope = Mapping[str, Value]

OTHER_WORKSPACE = "any other"
MOST_INSTANCES = 256  # that are rendered
_MOST_STEPS = 50_000
_MOST_LOCALS_DEEP = 40
_MOST_WORKSPACES = 32
_WORKSPACE_NAME = re.compile(r"[\w.-]{1,90}")
_KEYWORDS = {"true": True, "false": False, "null": None}
_ON_NUMBERS: dict[str, Callable[[Value, Value], Value]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": operator.mod,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class SelectedWorkspace:
    """The value of terraform.workspace, and what became of it."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.is_read = False
        self.words: dict[str, None] = {}  # those that the name may have been compared with


class Validation:
    """One run of validation. It takes the expressions and blocks in `unknown` as unknown, whatever they hold.

    The block at `off` has no instances.
    """

    def __init__(
        self, module: Module, workspace: SelectedWorkspace, unknown: Collection[Node | Address] = (), off: Address = ()
    ) -> None:
        self.module, self.workspace, self._unknown, self._off = module, workspace, unknown, off
        self._failures: list[Node] = []
        self._values: dict[Address, Value] = {}
        self._steps = self._depth = 0

    def attempt(self, node: Node, scope: Scope) -> tuple[Value, list[Node]]:
        """The value, and the parts of the expression that Terraform rejects."""
        outer, self._failures = self._failures, []
        value = self._value(node, scope)
        outer, self._failures = self._failures, outer
        return value, outer

    def value(self, node: Node | None, scope: Scope | None = None) -> Value:
        return node and self.attempt(node, scope or {})[0]

    def instances(self, address: Address) -> list[Scope] | Hidden:
        """What `count` or `each` holds in each instance of a block."""
        count, for_each = (self.module.argument(address, name) for name in ("count", "for_each"))
        if address == self._off:
            return []
        given = self.value(count or for_each)
        if isinstance(given, Hidden):
            return given
        try:
            if for_each:
                pairs = [(v, v) for v in given] if isinstance(given, list) else entries(given)
                hidden = hidden_among(*(key for key, _ in pairs))
                return hidden or [{"each": {"key": to_text(key), "value": value}} for key, value in pairs]
            return (
                [{"count": {"index": index}} for index in range(min(int(given), MOST_INSTANCES + 1))] if count else [{}]
            )
        except REJECTED:
            return UNKNOWN

    def scopes(self, attribute: Attribute) -> list[Scope]:
        """Once for each time that it is evaluated. A dynamic block's content is skipped while there is none."""
        scopes: list[Scope] = [{}]
        for block in reversed(list(attribute.ancestors())):
            dynamic = block.parent
            if isinstance(dynamic, Block) and dynamic.type == "dynamic":
                iterator = dynamic.get("iterator")
                name = iterator.text if iterator else "".join(dynamic.labels)
                scopes = [
                    {**scope, name: {"key": key, "value": value}}
                    for scope in scopes[:LARGEST]
                    if isinstance(collection := self.value(dynamic.get("for_each"), scope), list | dict)
                    for key, value in entries(collection)
                ]
        return scopes

    def render(self, address: Address, scope: Scope) -> tuple[Value, list[Node]]:
        """The text of one instance of a template_file, and what fails in its arguments or its template."""
        nodes = (self.module.argument(address, name) for name in ("template", "vars"))
        (text, in_text), (given, in_vars) = (self.attempt(node, scope) if node else (None, []) for node in nodes)
        value, in_template = self._rendered(address, text, given, with_failures=True)
        return value, in_text + in_vars + in_template

    def _rendered(
        self, address: Address, text: Value, given: Value, *, with_failures: bool = False
    ) -> tuple[Value, list[Node]]:
        if any(block.blocks("vars") for block in self.module.definitions(address)):
            given = UNKNOWN  # Terraform 0.11's spelling
        if hidden := hidden_among(text, given):
            return hidden, []
        try:
            template = _parsed(self.module, to_text(text))
            names = {ref.root for ref in template.distinct_references}
            strings = {name: _as_var(given.get(name)) for name in names} if given else dict.fromkeys(names)
        except (HclError, *REJECTED):
            return OPAQUE, []
        if not with_failures and any(strings.get(name) is UNKNOWN for name in _always_shown(self.module, template)):
            return UNKNOWN, []
        value, failed = self.attempt(template, strings)
        return _as_var(value), failed

    def _value(self, node: Node, scope: Scope) -> Value:
        self._steps += 1
        if node in self._unknown or self._steps > _MOST_STEPS:
            return UNKNOWN
        try:
            value = self._work_out(node, scope)
        except REJECTED:
            self._failures.append(node)
            return UNKNOWN
        return OPAQUE if isinstance(value, str | list) and len(value) > LARGEST else value

    def _work_out(self, node: Node, scope: Scope) -> Value:
        match node:
            case Literal(kind="string"):
                return self._noted(node.text)
            case Literal():
                return _KEYWORDS[node.text] if node.text in _KEYWORDS else to_number(node.text)
            case Parens():
                return self._value(node.children[0], scope)
            case Ref() if node.root in scope:
                return self._after(scope[node.root], node.steps, scope)
            case Ref():
                return self._reference(node, scope)
            case Access():
                return self._after(self._value(node.base, scope), node.steps, scope)
            case Tuple():
                return [self._value(child, scope) for child in node.children]
            case Object():
                return _object([[self._value(part, scope) for part in item.children] for item in node.items])
            case Template() if not node.mentions("{"):
                return self._noted(node.constant)
            case Template():
                return self._value(node.sole, scope) if node.sole else self._noted(self._text(node, node, scope))
            case Conditional():
                return self._conditional(node, scope)
            case Operation():
                return _operate(node.operator, [self._value(child, scope) for child in node.children])
            case For():
                return self._for(node, scope)
            case Call():
                return self._call(node, scope)
        return UNKNOWN

    def _noted(self, text: Value) -> Value:
        if isinstance(text, str) and _WORKSPACE_NAME.fullmatch(text):
            self.workspace.words[text] = None
        return text

    def _reference(self, ref: Ref, scope: Scope) -> Value:
        value, steps = self._named(ref.address), ref.rest
        if steps and ref.root != "local":  # 0.11 did not mind a missing index, or a needless one
            if isinstance(value, list) and steps[0].kind == "attribute":
                value = member(value, 0)
            elif steps[0].kind != "attribute" and "splat" not in steps[0].kind and not steps[0].name.isalpha():
                steps = steps if self.module.is_multiple(ref.address) else steps[1:]
        return self._after(value, steps, scope)

    def _named(self, address: Address) -> Value:
        if address not in self._values:
            self._values[address] = UNKNOWN  # what a cycle sees
            if address not in self._unknown and self._depth < _MOST_LOCALS_DEEP:
                self._depth += 1
                self._values[address] = self._look_up(address)
                self._depth -= 1
        return self._values[address]

    def _look_up(self, address: Address) -> Value:
        if address in (("terraform", "workspace"), ("terraform", "env")):
            self.workspace.is_read = True
            return self.workspace.name
        if address[0] == "path":
            return self.module.path if address[-1] == "module" else self.module.roots[0].path
        if address[0] == "local":
            return next((self.value(item.value) for item in self.module.local(address[-1])), UNKNOWN)
        if address[-2:-1] not in ((TEMPLATE_FILE,), (TEMPLATE_DIR,)):
            return UNKNOWN
        scopes = self.instances(address)
        if isinstance(scopes, Hidden) or len(scopes) > MOST_INSTANCES:
            return scopes if isinstance(scopes, Hidden) else OPAQUE
        if self.module.argument(address, "for_each"):
            return {scope["each"]["key"]: self._instance(address, scope) for scope in scopes}
        found = [self._instance(address, scope) for scope in scopes]
        return found if self.module.is_multiple(address) else found[0]

    def _instance(self, address: Address, scope: Scope) -> Value:
        is_file = address[-2] == TEMPLATE_FILE
        names = ("template", "filename", "vars") if is_file else ("source_dir", "destination_dir", "vars")
        found = {name: self.value(self.module.argument(address, name), scope) for name in names}
        rendered = self._rendered(address, found["template"], found["vars"])[0] if is_file else UNKNOWN
        if isinstance(found["vars"], dict):
            found["vars"] = {name: _as_var(value) for name, value in found["vars"].items() if value is not None}
        return found | {"id": hidden_among(rendered, OPAQUE)} | ({"rendered": rendered} if is_file else {})

    def _after(self, value: Value, steps: Sequence[Step], scope: Scope) -> Value:
        for index, step in enumerate(steps):
            if "splat" not in step.kind:
                value = member(value, self._value(step.key, scope) if step.key else step.name)
            elif not isinstance(value, Hidden):
                inner = steps[index + 1 :]
                is_legacy = step.kind == "attribute splat"  # which ends at the first index
                end = next((at for at, later in enumerate(inner) if is_legacy and later.kind == "index"), len(inner))
                elements = value if isinstance(value, list) else [] if value is None else [value]
                return self._after([self._after(one, inner[:end], scope) for one in elements], inner[end:], scope)
        return value

    def _conditional(self, node: Conditional, scope: Scope) -> Value:
        condition, *branches = node.children
        test = self._value(condition, scope)
        if not isinstance(test, Hidden):
            return self._value(branches[not to_bool(test)], scope)
        if test is UNKNOWN and not all(isinstance(branch, Literal) for branch in branches):
            return UNKNOWN  # errors in the branches are not reported
        first, second = (self.value(branch, scope) for branch in branches)
        return first if first == second else hidden_among(test, first, second)

    def _iterations(self, loop: Loop, collection: Value, scope: Scope) -> Iterator[Scope]:
        names = [word.text for word in loop.variables]
        for entry in entries(collection):
            if self._steps <= _MOST_STEPS:
                yield {**scope, **dict(zip(names, entry[-len(names) :], strict=True))}

    def _for(self, node: For, scope: Scope) -> Value:
        collection, last = self._value(node.children[0], scope), node.children[-1]
        if isinstance(collection, Hidden):
            return collection
        pairs, tests = [], []
        for inner in self._iterations(node, collection, scope):
            tests.append(last is node.value or self._value(last, inner))
            if not isinstance(tests[-1], Hidden) and to_bool(tests[-1]):
                pairs.append([node.key and self._value(node.key, inner), self._value(node.value, inner)])
        if hidden := hidden_among(*tests):
            return hidden
        if groups(node):
            pairs = [[key, [value for other, value in pairs if other == key]] for key, _ in pairs]
        return _object(pairs) if node.key else [value for _, value in pairs]

    def _text(self, template: Template, parent: Node, scope: Scope) -> Value:
        """The text of the parts that stand directly in the template, or in one of its directives."""
        pieces: list[Value] = []
        test: Value = UNKNOWN
        for part in (part for part in template.children if part.parent is parent):
            value = self._value(part.expression, scope) if isinstance(part, Tag) and part.expression else None
            if isinstance(part, Text):
                pieces.append(part.value)
            elif isinstance(value, Hidden):
                test = value
                pieces.append(value)
            elif part.kind == "value":
                pieces.append(value)
            elif part.kind == "for":
                pieces += [self._text(template, part, inner) for inner in self._iterations(part, value, scope)]
            elif part.kind == "if":
                test = to_bool(value)
                pieces.append(self._text(template, part, scope) if test else "")
            elif part.kind == "else" and test is False:
                pieces.append(self._text(template, part, scope))
        text = "".join(to_text(piece) for piece in pieces if not isinstance(piece, Hidden))
        return hidden_among(*pieces) or text

    def _call(self, call: Call, scope: Scope) -> Value:
        if call.name in ("try", "can"):
            for value, failures in (self.attempt(child, scope) for child in call.children):
                if not failures:
                    hidden = hidden_within(value)
                    return hidden if hidden is UNKNOWN else value if call.name == "try" else hidden or True
            return {"can": False}[call.name]
        arguments = [self._value(child, scope) for child in call.children]
        if call.name in (*IMPURE, "plantimestamp") or "::" in call.name:
            return UNKNOWN
        if call.expands and not isinstance(arguments[-1], Hidden):
            arguments += arguments.pop()
        if call.name in ("file", "fileexists") and isinstance(arguments[0], str) and os.path.isabs(arguments[0]):
            return _read(self.module, call.name, arguments[0])
        return call_function(call.name, arguments)


@remembered
def _read(module: Module, function: str, written: str) -> Value:
    path = real_path(written)
    if not is_within(path, module.top):
        return OPAQUE
    if function == "fileexists":
        return OPAQUE if os.path.exists(path) else False  # a file that is a switch may be deleted
    if not os.path.isfile(path):
        raise LookupError
    try:
        return module.workspace.template(path).text if os.path.getsize(path) <= LARGEST else OPAQUE
    except OSError:
        return OPAQUE


@remembered
def _parsed(module: Module, text: str) -> Template:
    return parse_template(Source(text), Dialect.HCL_2019, len(text))


@remembered
def _always_shown(module: Module, template: Template) -> set[str]:
    """The vars that stand in the text outside any directive."""
    tags = (tag for tag in template.distinct_tags if tag.parent is template and tag.kind == "value")
    return {tag.expression.text for tag in tags if isinstance(tag.expression, Ref)}


def in_each_workspace(module: Module) -> Iterator[Validation]:
    """A validation for each workspace that the code may tell apart, going by what the earlier ones were asked."""
    names = ["default"]
    for name in names:
        workspace = SelectedWorkspace(name)
        yield Validation(module, workspace)
        if workspace.is_read:
            names[:] = list(dict.fromkeys([*names, OTHER_WORKSPACE, *workspace.words]))[:_MOST_WORKSPACES]


def _as_var(value: Value) -> Value:
    return to_text(value) if isinstance(value, int | float) else value


def _object(pairs: list[list[Value]]) -> Value:
    return hidden_among(*(key for key, _ in pairs)) or {to_text(key): value for key, value in pairs}


def _operate(sign: str, operands: list[Value]) -> Value:
    if sign in ("&&", "||"):  # one side can settle it while the other is unknown
        settles = sign == "||"
        if any(not isinstance(operand, Hidden) and to_bool(operand) is settles for operand in operands):
            return settles
        return hidden_among(*operands) or not settles
    if sign in ("==", "!=") and None in operands and not hidden_among(*operands):
        return (operands[0] is operands[1]) == (sign == "==")
    if hidden := hidden_within(operands):
        return hidden
    if sign in ("==", "!="):
        return (operands[0] == operands[1]) == (sign == "==")
    if len(operands) == 1:
        return not to_bool(operands[0]) if sign == "!" else -to_number(operands[0])
    result = _ON_NUMBERS[sign](*map(to_number, operands))
    return result if isinstance(result, bool) else to_number(result)
