"""What Terraform knows while it validates a module, once the template blocks are locals.

Validation runs before each plan, over all code, whatever its count. Input variables, resources, data sources,
module outputs, count.index and each are unknown in it. Locals, paths and terraform.workspace are known.
"""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from codemod.analysis.expressions.functions import IMPURE, KEEPS_EMPTY_TEXT, NEEDS_CONTENT, TAKES_NULL
from codemod.analysis.module import Module
from codemod.analysis.remember import remembered
from codemod.archived import TEMPLATE_DIR, TEMPLATE_FILE
from codemod.hcl.evaluation.evaluator import Budget, Evaluator, Scope
from codemod.hcl.evaluation.functions import ON_SHAPES
from codemod.hcl.evaluation.values import (
    MOST_ELEMENTS,
    OPAQUE,
    REJECTED,
    UNKNOWN,
    Hidden,
    TooLarge,
    Value,
    entries,
    hidden_among,
    is_empty,
    member,
    to_number,
    to_text,
)
from codemod.hcl.nodes import Address, Attribute, Block, Call, Conditional, Literal, Node, Ref, Source
from codemod.hcl.parser import parse_template
from codemod.hcl.scan import HclError
from codemod.hcl.spelling import spelling
from codemod.hcl.template import Dialect, Template
from codemod.project.files import is_within, real_path

OTHER_WORKSPACE = "any other"
MOST_INSTANCES = 256  # that are rendered
_MOST_STEPS = 50_000
_MOST_LOCALS_DEEP = 40
_MOST_WORKSPACES = 32
_WORKSPACE_NAME = re.compile(r"[\w.-]{1,90}")
_LARGEST_FILE = 1 << 16  # that is read


class SelectedWorkspace:
    """The value of terraform.workspace, and what became of it."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.is_read = False
        self.words: dict[str, None] = {}  # those that the name may have been compared with


class EditedLocal(NamedTuple):
    """A value that someone may give a local later."""

    name: str
    value: Value
    is_flag: bool  # it only turns true into false, or false into true
    condition: Node | None = None  # if set, the value is not the local's, but that of this condition, which reads it


class Validation(Evaluator):
    """One run of validation. It takes the expressions and blocks in `unknown` as unknown, whatever they hold.

    The block at `off` has no instances, and the local of `edit` has that value.
    """

    def __init__(
        self,
        module: Module,
        workspace: SelectedWorkspace,
        unknown: Collection[Node | Address] = (),
        off: Address = (),
        edit: EditedLocal | None = None,
    ) -> None:
        super().__init__(Budget(_MOST_STEPS))
        self.module, self.workspace, self._unknown, self._off = module, workspace, unknown, off
        self._failures: list[Node] = []
        self._turned = edit if edit and edit.condition else None
        self._values: dict[Address, Value] = {("local", edit.name): edit.value} if edit and not self._turned else {}
        self._depth = 0

    def after(self, edit: EditedLocal, unknown: Collection[Node | Address] = ()) -> Validation:
        return Validation(self.module, self.workspace, unknown, edit=edit)

    def attempt(self, node: Node, scope: Scope) -> tuple[Value, list[Node]]:
        """The value, and the parts of the expression that Terraform rejects."""
        outer, self._failures = self._failures, []
        value = self.evaluate(node, scope)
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
            if not count:
                return [{}]
            number = int(given) if isinstance(given, bool) else int(to_number(given))  # 0.11 took a bool
            return [{"count": {"index": index}} for index in range(min(number, MOST_INSTANCES + 1))]
        except (TooLarge, *REJECTED):
            return UNKNOWN

    def scopes(self, attribute: Attribute) -> list[Scope]:
        """An attribute's scope for each time that it is evaluated.

        A dynamic block's content is skipped while there is none.
        """
        scopes: list[Scope] = [{}]
        for block in reversed(list(attribute.ancestors())):
            dynamic = block.parent
            if isinstance(dynamic, Block) and dynamic.type == "dynamic":
                iterator = dynamic.get("iterator")
                name = iterator.text if iterator else "".join(dynamic.labels)
                scopes = [
                    {**scope, name: {"key": key, "value": value}}
                    for scope in scopes[:MOST_ELEMENTS]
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

    def evaluate(self, node: Node, scope: Scope) -> Value:
        if node in self._unknown:
            return UNKNOWN
        if self._turned and (condition := self._turned.condition) and type(node) is type(condition):
            if spelling(node) == spelling(condition):
                return self._turned.value
        value = super().evaluate(node, scope)
        if isinstance(value, str) and isinstance(node, Literal | Template) and _WORKSPACE_NAME.fullmatch(value):
            self.workspace.words[value] = None
        return value

    def rejected(self, node: Node) -> Value:
        self._failures.append(node)
        return UNKNOWN

    def too_large(self, node: Node, problem: TooLarge) -> Value:
        return UNKNOWN if self.budget.is_spent else OPAQUE

    def reference(self, ref: Ref, scope: Scope) -> Value:
        value, steps = self._named(ref.address), ref.rest
        if steps and ref.root != "local":  # 0.11 did not mind a missing index, or a needless one
            if isinstance(value, list) and steps[0].kind == "attribute":
                value = member(value, 0)
            elif steps[0].kind != "attribute" and "splat" not in steps[0].kind and not steps[0].name.isalpha():
                steps = steps if self.module.is_multiple(ref.address) else steps[1:]
        return self.follow(value, steps, scope)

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

    def undecided(self, node: Conditional, condition: Hidden, scope: Scope) -> Value:
        branches = node.children[1:]
        if condition is UNKNOWN and not all(isinstance(branch, Literal) for branch in branches):
            return UNKNOWN  # errors in the branches are not reported
        first, second = (self.value(branch, scope) for branch in branches)
        self.hidden_within([first, second])  # comparing them must be within the limits too
        return first if first == second else hidden_among(condition, first, second)

    def call(self, call: Call, scope: Scope) -> Value:
        if call.name in ("try", "can"):
            for value, failures in (self.attempt(child, scope) for child in call.children):
                if not failures:
                    hidden = self.hidden_within(value)
                    return hidden if hidden is UNKNOWN else value if call.name == "try" else hidden or True
            return {"can": False}[call.name]
        return super().call(call, scope)

    def function(self, name: str, arguments: list[Value]) -> Value:
        if name in (*IMPURE, "plantimestamp") or "::" in name:
            return UNKNOWN
        if name in ("file", "fileexists") and isinstance(arguments[0], str) and os.path.isabs(arguments[0]):
            return _read(self.module, name, arguments[0])
        result = super().function(name, arguments)
        if name in ("basename", "dirname"):
            return hidden_among(result, OPAQUE)  # a module's path is absolute here, and relative in Terraform
        if result is OPAQUE and name not in ON_SHAPES and not self.hidden_within(arguments):
            return _of_empty_arguments(name, arguments)
        return result


def _of_empty_arguments(name: str, arguments: list[Value]) -> Value:
    """What is known of a function that is not computed here. Raises ValueError where Terraform reports an error."""
    if None in arguments and name not in TAKES_NULL and not (name == "format" and "v" in arguments[0]):
        raise ValueError
    if name in NEEDS_CONTENT and is_empty(arguments[0]):
        raise ValueError
    if name in ("regex", "formatdate") and arguments[1] == "" and "*" not in arguments[0]:
        raise ValueError
    return "" if name in KEEPS_EMPTY_TEXT and arguments[0] == "" else OPAQUE


@remembered
def _read(module: Module, function: str, written: str) -> Value:
    path = real_path(written)
    if not is_within(path, module.top):
        return OPAQUE
    if function == "fileexists":
        return OPAQUE if os.path.exists(path) else False  # a file that enables a block may be deleted
    if not os.path.isfile(path):
        raise LookupError
    try:
        return module.workspace.template(path).text if os.path.getsize(path) <= _LARGEST_FILE else OPAQUE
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
    """A value as the provider passed it to a template: each number and bool as a string."""
    return value if value is None or isinstance(value, str | list | dict | Hidden) else to_text(value)
