"""The `vars` of a block, as an argument for templatefile or as values to write in place."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import count

from codemod.analysis.compatibility import versions
from codemod.analysis.expressions.functions import IMPURE
from codemod.analysis.expressions.precision import may_be_rounded
from codemod.analysis.expressions.types import element_type, type_matters, type_of
from codemod.analysis.expressions.values import Origin, is_call, is_null, origins
from codemod.analysis.module import Module
from codemod.analysis.remember import remembered_in_cycles
from codemod.engine import items
from codemod.engine.context import Context
from codemod.engine.edits import Code, Edit, plain_text
from codemod.engine.fix import Fix, Refusal
from codemod.hcl.nodes import Block, Call, For, Item, Literal, Node, Object, Ref
from codemod.hcl.scan import is_name
from codemod.hcl.template import Template, unwrap
from codemod.transforms.shared.copier import Copier, call
from codemod.transforms.shared.old.terraform_0_11 import is_bare_bool, value_edits
from codemod.transforms.shared.sensitive.new_sensitivity import shows_it_is_root
from codemod.transforms.shared.text.usage import Usage

_NAME_FILTER = r'can(regex("^[\\pL_][\\pL\\pM\\pN_-]*$", {}))'
PLAIN_LITERAL = re.compile(r"true|false|0|[1-9]\d*")  # spelled as it renders
_MOST_SINGLE_CONVERSIONS = 3
_IMPURE = rf"\b(?:{'|'.join(IMPURE)})\b"


def is_impure(node: Node) -> bool:
    """Whether evaluating an expression twice may give two values."""
    calls = (inner for inner in node.walk() if isinstance(inner, Call)) if re.search(_IMPURE, node.text) else ()
    return any(re.search(_IMPURE, inner.name) for inner in calls)


class Variables:
    def __init__(self, context: Context, fix: Fix, copier: Copier) -> None:
        self.context, self.fix, self.module, self.copier = context, fix, context.module, copier
        node = context.target.get("vars")
        node = node and unwrap(node)
        self.node = None if node is None or is_null(node) else node
        self.dropped: list[Ref] = []  # references that the new code no longer makes
        self.unused: list[Ref] = []  # those that it makes, but that cannot keep the result unknown
        self.required: set[str] = set()  # the template fails if one of these is null
        self.shared: Code | None = None  # a local that holds them all as strings
        self.entries = context.target.var_entries
        self.is_literal = self.node is None or (
            isinstance(self.node, Block | Object) and len(self.entries) == len(self.node.children)
        )
        self.values = {entry.name or "": entry.value for entry in self.entries}

    def type_of(self, value: Node) -> str | None:
        if self.context.is_module_neutral and any(ref.root in ("var", "local", "module") for ref in value.references):
            return "string" if isinstance(unwrap(value), Template) else None
        found = type_of(value, self.module)
        return None if found == "number" and may_be_rounded(value, self.module) else found

    def copier_for(self, value: Node, *, is_shown: bool = True) -> Copier:
        """A copier that keeps what Terraform 0.11 made of a value. It is `self.copier` if that takes no edit."""
        edits = value_edits(self.context, self.fix, value, self.copier, is_shown=is_shown)
        return self.copier.also(edits) if edits else self.copier

    @property
    def is_plain_reference(self) -> bool:
        """Whether each var can be read straight from the map, as in `var.settings.port`."""
        node = self.node
        is_plain = isinstance(node, Ref) and not node.children and not any("splat" in step.kind for step in node.steps)
        return is_plain and not self.context.is_module_neutral and self.context.language.is_0_11 is False

    def member(self, use: Ref) -> Code:
        assert self.node
        code = [*self.copier.argument(self.node), f".{use.root}"]
        value_type = element_type(self.node, self.module, use.root)
        return call("tostring", code) if value_type != "string" and type_matters(use, value_type) else code

    def as_string(self, value: Node, copier: Copier) -> Code:
        inner = unwrap(value)
        if isinstance(inner, Literal) and PLAIN_LITERAL.fullmatch(inner.text):
            return copier.value(value) if plain_text(copier.value(value))[0] == '"' else [f'"{inner.text}"']
        if self.type_of(value) == "string" or is_null(inner):
            return copier.value(value)
        return call("tostring", copier.argument(value))

    def argument(self, usage: Usage) -> Code:
        """The second argument of templatefile or templatestring."""
        self.required = usage.required_names
        keys: list[str] | None = list(self.values)
        certain = frozenset(self.values)
        if self.node and not self.is_literal:
            keys, certain = _possible_keys(self.node, self.module), _certain_keys(self.node, self.module)
        if self.shared and self.is_literal:
            certain = frozenset(name for name, value in self.values.items() if not is_null(value))
        added = [f"{name} = null" for name in usage.optional_names if name not in certain]
        if self.fix.needs_unique_vars:
            names = (f"nonce{number or ''}" for number in count())
            added.append(f"{next(name for name in names if name not in usage.uses and name not in certain)} = uuid()")
        if self.is_literal and not self.shared:
            return self._literal(usage, added)
        assert self.node
        if keys is None and self.module.callers and not self.context.is_module_neutral:
            keys = _possible_keys(self.node, self.module, inputs=True)
            if keys is not None and all(map(is_name, keys)):
                self.fix.vars_from_callers.append(self.node)
        is_valid = keys is not None and all(map(is_name, keys)) and not self.context.is_module_neutral
        value_type = (
            "string"
            if self.shared
            else None
            if self.context.is_module_neutral
            else element_type(self.node, self.module)
        )
        converts = any(usage.needs_string(name, value_type) for name in usage.uses or [""])
        self._refuse_shown_bools(usage)
        code = self.shared or self._collection(is_needed=usage.needs_vars)
        if converts or not is_valid:
            code = self._rebuild(code, converts=converts, keep=None if is_valid else _NAME_FILTER)
        return call("merge", ["{ " + ", ".join(added) + " }"], code) if added else code

    def strings(self, *, drops_null: bool = True) -> Code:
        """All vars as the provider saw them: strings, without the null ones."""
        if self.node is None:
            return ["{}"]
        if not self.is_literal:
            return self._rebuild(self._collection(), converts=True, keep="{1} != null" if drops_null else None)
        edits = [
            Edit.replacing(value, *self.as_string(value, self.copier_for(value))) for value in self.values.values()
        ]
        return self._object(edits + items.remove([e for e in self.entries if is_null(e.value)], keep_comments=False))

    def _refuse_shown_bools(self, usage: Usage) -> None:
        """Refuses a bare bool in a map outside the block, which cannot be edited. 0.11 turned true into "1"."""
        assert self.node
        is_0_11 = self.context.language.is_0_11 and usage.complete
        for origin in origins(self.node, self.module, inputs=True) if is_0_11 else ():
            for item in origin.node.items if isinstance(origin.node, Object) and not origin.keys else ():
                if item.name and usage.shows(item.name) and is_bare_bool(Origin(item.value, origin.module)):
                    place = self.context.place(item)
                    raise Refusal(
                        "T301.bool-as-digit",
                        f"the template prints {item.name}, a bool at {place} that Terraform 0.11 turned into 1 or 0",
                    )

    def _collection(self, *, is_needed: bool = False) -> Code:
        assert self.node
        if self.context.language.is_0_11 is not False:
            for origin in origins(self.node, self.module, inputs=True):
                if any(is_bare_bool(Origin(node, origin.module)) for node in origin.node.walk()):
                    self.fix.assume(
                        "T301.bool-as-digit",
                        f'the template works with "true" in {self.node.text}, where Terraform 0.11 gave "1"',
                    )
        code = self.copier_for(self.node, is_shown=False).argument(self.node)
        may_be_null = self.context.is_module_neutral or any(map(_may_be_null, origins(self.node, self.module)))
        return call("merge", ["{}"], code) if may_be_null and not is_needed else code  # merge skips a null

    def _rebuild(self, code: Code, *, converts: bool, keep: str | None) -> Code:
        name, value = "name", "value"
        if keep == _NAME_FILTER:
            self.fix.require(versions.CAN, "can")
        result = f"{name} => tostring({value})" if converts else f"{name} => {value}"
        condition = "" if keep is None else "\nif " + keep.format(name, value)
        return [f"{{\nfor {name}, {value} in ", *code, f" : {result}{condition}\n}}"]

    def _literal(self, usage: Usage, added: list[str]) -> Code:
        invalid = [entry for entry in self.entries if not is_name(entry.name or "")]
        self.dropped += [ref for entry in invalid for ref in entry.value.references]
        if self.node is None or len(invalid) == len(self.entries):
            return ["{ " + ", ".join(added) + " }" if added else "{}"]
        valid = [(entry.name or "", entry.value) for entry in self.entries if entry not in invalid]
        converted = {name for name, value in valid if self._needs_string(usage, name, value)}
        converts_all = not usage.complete and len(converted) > _MOST_SINGLE_CONVERSIONS
        edits = [_insert_entries(self.node, self.entries[0], added)] if added else []
        for name, value in valid:
            self.unused += [] if usage.may_use(name) else value.references
            matters = usage.may_use(name) or "%{" in value.text
            copier = self.copier_for(value, is_shown=usage.shows(name)) if matters else self.copier
            if name in converted and not converts_all:
                edits.append(Edit.replacing(value, *self.as_string(value, copier)))
            elif copier is not self.copier or unwrap(value) is not value:
                edits.append(Edit.replacing(value, *copier.value(value)))
        code = self._object(edits + items.remove(invalid, keep_comments=False))
        if not converts_all:
            return code
        # One string among them makes tomap convert the others.
        strings = (value for name, value in valid if name not in converted)
        has_string = any(not any(is_null(found.node) for found in origins(value, self.module)) for value in strings)
        return call("tomap", code) if has_string else self._rebuild(code, converts=True, keep=None)

    def _needs_string(self, usage: Usage, name: str, value: Node) -> bool:
        # Most vars are only interpolated, which needs no search for their type.
        return usage.needs_string(name, None) and usage.needs_string(name, self.type_of(value))

    def _object(self, edits: list[Edit]) -> Code:
        assert self.node
        start = self.node.brace if isinstance(self.node, Block) else self.node.start
        return self.copier.also(edits).range(self.node.source, start, self.node.end)


def _may_be_null(origin: Origin) -> bool:
    node, module, keys = origin
    if isinstance(node, Ref) and node.root == "var" and not node.rest and not keys:
        nullable = module.argument(node.address, "nullable")
        return nullable is None or nullable.text != "false"
    return bool(keys) or not isinstance(node, Object | Call | For)


def _insert_entries(node: Node, first: Item, entries: list[str]) -> Edit:
    text = node.source.text
    closing_line = text.rfind("\n", node.start, node.end) + 1
    if closing_line and text[closing_line : node.end].strip() == "}":
        return Edit(node.source, node.end - 1, node.end - 1, ("".join(f"{entry}\n" for entry in entries),))
    return Edit(node.source, first.start, first.start, ("".join(f"{entry}, " for entry in entries),))


def _declared_keys(ref: Ref, module: Module) -> list[str] | None:
    """The attributes of a variable of an object type, which drops any others."""
    is_variable = ref.root == "var" and not ref.rest and ref.binder() is None
    declaration = module.argument(ref.address, "type") if is_variable else None
    fields = declaration.children[0] if declaration and is_call(declaration, "object") else None
    return [item.name or "" for item in fields.items] if isinstance(fields, Object) else None


def _merged(origin: Origin) -> Sequence[Node]:
    node = origin.node
    return (
        node.children if isinstance(node, Call) and node.name == "merge" and not (node.expands or origin.keys) else ()
    )


@remembered_in_cycles(lambda *_: frozenset())
def _certain_keys(node: Node, module: Module) -> frozenset[str]:
    """The keys that a map always has."""
    choices = []
    for origin in origins(node, module):
        own = origin.node.items if isinstance(origin.node, Object) and not origin.keys else []
        merged = (_certain_keys(part, origin.module) for part in _merged(origin))
        choices.append(frozenset(item.name for item in own if item.name is not None).union(*merged))
    return frozenset.intersection(*choices) if choices else frozenset()


def _possible_keys(node: Node, module: Module, *, inputs: bool = False) -> list[str] | None:
    """All keys that a map may have, or None if they are not known.

    With `inputs`, a module that is only called has no keys but those that its callers here give it.
    """
    found: list[str | None] = []
    waiting, seen = list(origins(node, module, inputs=inputs)), set()
    while waiting:
        origin, scope, keys = choice = waiting.pop()
        if choice in seen:
            continue
        seen.add(choice)
        if isinstance(origin, Object) and not keys:
            found += [item.name for item in origin.items]
        elif parts := _merged(choice):
            waiting += [inner for part in parts for inner in origins(part, scope, inputs=inputs)]
        elif isinstance(origin, Ref) and not keys and (declared := _declared_keys(origin, scope)):
            found += declared
        elif inputs and isinstance(origin, Ref) and origin.root == "var" and not shows_it_is_root(scope):
            if not scope.callers or any("splat" in step.kind for step in origin.steps):
                return None  # otherwise what the callers give are origins too
        elif not is_null(origin):
            return None
    return None if None in found else [key for key in found if key is not None]
