"""The `vars` of a block, as an argument for templatefile or as values to write in place."""

from __future__ import annotations

import re

from codemod.edits import Code, Edit
from codemod.hcl.nodes import Block, Call, For, Item, Literal, Node, Object, Operation, Ref
from codemod.hcl.scan import NAME
from codemod.hcl.template import Dialect, Tag, Template, unwrap
from codemod.rewrite import items
from codemod.rewrite.copier import Copier, call
from codemod.rewrite.dialect import ASSUME_PROVIDER_2, as_written, provider_dialect
from codemod.rewrite.draft import Draft
from codemod.rewrite.strings import respell
from codemod.rewrite.usage import Usage
from codemod.terraform import versions
from codemod.terraform.module import Module
from codemod.terraform.types import element_type, type_of
from codemod.terraform.values import Origin, is_null, origins

_VALID_NAME = re.compile(NAME)
_NAME_FILTER = r'can(regex("^[\\pL_][\\pL\\pN_-]*$", {}))'
_IMPURE = re.compile(r"\b(?:uuid|bcrypt|timestamp)\(")


def is_impure(node: Node) -> bool:
    """Whether evaluating it twice may give two values."""
    return bool(_IMPURE.search(node.text))


class Variables:
    def __init__(self, draft: Draft, copier: Copier) -> None:
        self.draft, self.module, self.copier = draft, draft.module, copier
        node = draft.target.get("vars")
        node = node and unwrap(node)
        self.node = None if node is None or is_null(node) else node
        self.dropped: list[Ref] = []  # references that the new code no longer makes
        self.shared: Code | None = None  # a local that holds them all as strings
        entries = self.node.children if isinstance(self.node, Block | Object) else []
        self.entries = [entry for entry in entries if isinstance(entry, Item) and entry.name is not None]
        self.is_literal = self.node is None or (
            isinstance(self.node, Block | Object) and len(self.entries) == len(entries)
        )
        self.values = {entry.name or "": entry.value for entry in self.entries}

    def type_of(self, value: Node) -> str | None:
        if self.draft.unit.cautious and any(ref.root in ("var", "local", "module") for ref in value.references):
            return "string" if isinstance(unwrap(value), Template) else None
        return type_of(value, self.module)

    def old_value(self, value: Node) -> Code | None:
        """The string that Terraform 0.11 made of a value, where today's Terraform would make another."""
        draft, dialect = self.draft, provider_dialect(self.draft)
        if dialect is Dialect.HCL_2019:
            return None
        if isinstance(value, Template) and (old := as_written(draft, value)) is not value:
            return respell(old, self.copier)
        for node in value.walk():
            is_odd_number = isinstance(node, Literal) and node.kind == "number" and re.match(r"0\w", node.text)
            if is_odd_number or (isinstance(node, Operation) and node.operator == "/"):
                draft.assume("T301", f"{node.text} at {draft.place(node)} needs no 0.11 arithmetic: 7 / 2 was 3")
        found = origins(value, self.module, inputs=True)
        if not any(map(_is_bare_bool, found)):
            return None
        if dialect is None:
            draft.assume(
                "T301", f'{ASSUME_PROVIDER_2}: 0.11 turned the true or false at {draft.place(value)} into "1" or "0"'
            )
            return None
        if isinstance(value, Literal):
            return ['"1"' if value.text == "true" else '"0"']
        # A computed bool was "true" in 0.11, and a declared type converts the literal before it can be told apart.
        if (
            any(type_of(o.node, o.module) == "bool" and not _is_bare_bool(o) for o in found)
            or self.type_of(value) == "string"
        ):
            draft.assume("T301", f'the template does not mind "true" for the "1" that 0.11 gave {draft.place(value)}')
            return None
        name = self.copier.operand(value)
        return [*name, ' == true ? "1" : ', *name, ' == false ? "0" : ', *name]

    def as_string(self, value: Node) -> Code:
        inner = unwrap(value)
        if isinstance(inner, Literal) and re.fullmatch(r"true|false|0|[1-9]\d*", inner.text):
            return [f'"{inner.text}"']
        if self.type_of(value) == "string" or is_null(inner):
            return self.copier.value(value)
        return call("tostring", self.copier.argument(value))

    def argument(self, usage: Usage) -> Code:
        """The second argument of templatefile or templatestring."""
        keys = list(self.values) if self.is_literal else _known_keys(self.node, self.module, certain=False)
        certain = list(self.values) if self.is_literal else _known_keys(self.node, self.module, certain=True) or []
        if self.shared and self.is_literal:
            certain = [name for name, value in self.values.items() if not is_null(value)]
        missing = [name for name in usage.optional_names if name not in certain]
        if self.is_literal and not self.shared:
            return self._literal(usage, missing)
        assert self.node
        is_valid = keys is not None and all(map(_VALID_NAME.fullmatch, keys)) and not self.draft.unit.cautious
        value_type = (
            "string" if self.shared else None if self.draft.unit.cautious else element_type(self.node, self.module)
        )
        converts = any(usage.needs_string(name, value_type) for name in usage.uses or [""])
        code = self.shared or self._collection()
        if converts or not is_valid:
            code = self._rebuild(code, converts=converts, keep=None if is_valid else _NAME_FILTER)
        return call("merge", ["{ " + ", ".join(f"{name} = null" for name in missing) + " }"], code) if missing else code

    def strings(self) -> Code:
        """All vars as the provider saw them: strings, without the null ones."""
        if self.node is None:
            return ["{}"]
        if not self.is_literal:
            return self._rebuild(self._collection(), converts=True, keep="{1} != null")
        edits = [
            Edit.replacing(value, *(self.old_value(value) or self.as_string(value))) for value in self.values.values()
        ]
        return self._object(edits + items.remove([e for e in self.entries if is_null(e.value)], keep_comments=False))

    def _collection(self) -> Code:
        assert self.node
        if provider_dialect(self.draft) is not Dialect.HCL_2019:
            for origin in origins(self.node, self.module, inputs=True):
                if any(_is_bare_bool(Origin(node, origin.module)) for node in origin.node.walk()):
                    self.draft.assume("T301", f'the template does not mind "true" for 0.11\'s "1" in {self.node.text}')
        code = self.copier.argument(self.node)
        may_be_null = self.draft.unit.cautious or any(map(_may_be_null, origins(self.node, self.module)))
        return call("merge", ["{}"], code) if may_be_null else code  # merge skips a null

    def _rebuild(self, code: Code, *, converts: bool, keep: str | None) -> Code:
        name, value = "name", "text"
        if keep == _NAME_FILTER:
            self.draft.require(versions.CAN, "can")
        result = f"{name} => tostring({value})" if converts else f"{name} => {value}"
        condition = "" if keep is None else "\nif " + keep.format(name, value)
        return [f"{{\nfor {name}, {value} in ", *code, f" : {result}{condition}\n}}"]

    def _literal(self, usage: Usage, missing: list[str]) -> Code:
        edits, invalid = [], []
        for entry in self.entries:
            name, value = entry.name or "", entry.value
            if not _VALID_NAME.fullmatch(name):
                invalid.append(entry)
                self.dropped += value.references
                continue
            code = self.old_value(value) if usage.may_use(name) else None
            if code is None and usage.needs_string(name, self.type_of(value)):
                code = self.as_string(value)
            if code or unwrap(value) is not value:
                edits.append(Edit.replacing(value, *(code or self.copier.value(value))))
        added = [f"{name} = null" for name in missing]
        if self.node is None or len(invalid) == len(self.entries):
            return ["{ " + ", ".join(added) + " }" if added else "{}"]
        if added:
            edits.append(_insert_entries(self.node, self.entries[0], added))
        return self._object(edits + items.remove(invalid, keep_comments=False))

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


def _is_bare_bool(origin: Origin) -> bool:
    """0.11 read true as "1" outside `${...}`, and as "true" inside."""
    node = origin.node
    is_bool = isinstance(node, Literal) and node.kind == "bool" and not origin.keys
    return is_bool and not any(isinstance(parent, Tag) for parent in node.ancestors())


def _known_keys(node: Node | None, module: Module, *, certain: bool) -> list[str] | None:
    """With `certain`, keys that the map always has. Otherwise all that it may have, or None if that is open."""
    choices: list[list[str]] = []
    for origin, scope, keys in origins(node, module) if node else []:
        if isinstance(origin, Object) and not keys:
            parts: list[list[str] | None] = [None if item.name is None else [item.name] for item in origin.items]
        elif isinstance(origin, Call) and origin.name == "merge" and not origin.expands and not keys:
            parts = [_known_keys(part, scope, certain=certain) for part in origin.children]
        else:
            parts = [[] if is_null(origin) else None]
        if None in parts and not certain:
            return None
        choices.append([key for part in parts for key in part or []])
    return [key for choice in choices for key in choice if not certain or all(key in other for other in choices)]
