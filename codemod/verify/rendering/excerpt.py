"""The part of one side's module that a comparison needs, as formulas that refer to one another."""

from __future__ import annotations

import os
from collections.abc import Container, Iterable, Iterator, Sequence
from graphlib import TopologicalSorter

from codemod.archived import TEMPLATE_DIR, TEMPLATE_FILE
from codemod.hcl.nodes import Address, Block, Loop, Node, Ref, owner, top_block
from codemod.hcl.template import quote
from codemod.project.confinement import is_confined
from codemod.verify import guards
from codemod.verify.matching.counterparts import spelling
from codemod.verify.modules import ModuleCopy, is_override, kind_of
from codemod.verify.pairs import FILE_TYPES, ModulePair
from codemod.verify.rendering.translate import Omission, Translator

SOURCE = "source on disk"  # an extra attribute of a template_dir
SLOT = "\0"  # on both sides of the number of a formula that code reads

_INSTANCE = "codemod_instance"
CLOUDINIT_ARGUMENTS = ("gzip", "base64_encode", "boundary")
PART_ARGUMENTS: tuple[str, ...] = ("content", "content_type", "filename", "merge_type")
_FILE_ARGUMENTS = ("filename", "content", "sensitive_content", "content_base64", "file_permission", "source")


class Formula:
    """One value, which the engine works out for each sample.

    `role` is "input" for one that samples supply, the type of the data source that renders the requests it reads,
    "instances" for a count or a for_each, "resource" for the samples of each instance, or "" for any other.
    """

    def __init__(self, address: Address, role: str = "") -> None:
        self.address, self.role = address, role
        self.definitions: list[tuple[str, Sequence[Piece]]] = []  # by file name, for Terraform to merge overrides
        self.reads: dict[Formula, int] = {}
        self.expressions: list[Node] = []
        self.error = ""  # if it fails whatever the sample


Piece = str | Node | Formula


def in_order(ends: Iterable[Formula]) -> list[Formula]:
    """These and all that they read, each after what it reads. Raises CycleError, which is a ValueError."""
    graph: dict[Formula, Iterable[Formula]] = {}
    waiting = list(ends)
    while waiting:
        if (formula := waiting.pop()) not in graph:
            graph[formula] = formula.reads
            waiting += formula.reads
    return list(TopologicalSorter(graph).static_order())


def inputs_of(*ends: Formula | None) -> set[Address]:
    return {formula.address for formula in in_order(filter(None, ends)) if formula.role == "input"}


def nodes_in(formulas: Iterable[Formula]) -> Iterator[Node]:
    return (node for formula in formulas for expression in formula.expressions for node in expression.walk())


class Excerpt:
    """Only known arguments are copied, so no provisioner ever is. Blocks that write files become plain values.

    With `sampled_locals`, those locals get samples, and so does a resource with a count, as a whole.
    """

    def __init__(self, pair: ModulePair, module: ModuleCopy, sampled_locals: Container[Address] | None) -> None:
        self.pair, self.module, self.root, self._sampled_locals = pair, module, pair.root(module), sampled_locals
        self.template_reads: set[str] = set()  # the calls of file() that must find their file
        self._known: dict[tuple[Address, str], Formula] = {}
        self._pending: list[Formula] = []

    def value(self, address: Address) -> Formula:
        formula = self._value(address)
        self._finish()
        return formula

    def together(self, addresses: Iterable[Address]) -> Formula:
        items: list[Piece] = [piece for address in addresses for piece in (self.value(address), ",")]
        return self._define(Formula(("",)), [("", ["[", *items, "]"])])

    def consumer(self, holder: Address, node: Node) -> tuple[Formula, int]:
        """An expression for each instance that it is evaluated for, and the depth of the lists around its values."""
        pieces, depth = self._in_context(node)
        is_repetition = owner(node).name in ("count", "for_each") and owner(node).parent is top_block(node)
        block = top_block(node).address  # not the holder, if the block has been renamed
        if self.module.repetition(block) and not is_repetition:
            pieces, depth = self._for_each_instance(block, pieces), depth + 1
        if not depth and isinstance(node, Ref) and node.root == "local" and not node.rest:
            return self.value(node.address), 0
        formula = self._define(Formula(holder), [("", pieces)])
        self._finish()
        return formula, depth

    def conditions(self, address: Address) -> list[Formula]:
        """Those of a variable's validation blocks."""
        rules = (rule for block in self.module.blocks(address) for rule in block.blocks("validation"))
        found = [self._define(Formula(address), [("", [node])]) for rule in rules if (node := rule.get("condition"))]
        self._finish()
        return [formula for formula in found if list(formula.reads) == [self._value(address)]]

    def code(self, formula: Formula, pieces: Sequence[Piece], omission: Omission | None) -> str:
        def slot(other: Formula) -> str:
            return f"{SLOT}{formula.reads[other]}{SLOT}"

        def name(ref: Ref) -> str:
            if ref.root in ("count", "each"):
                is_zero = ref.root == "count" and not self.module.repetition(top_block(ref).address)  # as in 0.11
                return "0" if is_zero else ".".join(ref.address)
            head, first, repetition = slot(self._value(ref.address)), ref.rest[:1], self.module.repetition(ref.address)
            # 0.11 let a block with a count go without an index, and one without a count have the index 0.
            if first and self.module.blocks(ref.address) and ref.root != "var" and not self._is_successor(ref.address):
                if first[0].kind == "attribute" and repetition == "count":
                    return f"{head}[0]"
                if not repetition and (first[0].kind == "legacy" or (first[0].key and first[0].key.text == "0")):
                    return f"[{head}]"
            return head

        translator = Translator(self.module, self.root, name, self.template_reads, omission)
        return "".join(
            p if isinstance(p, str) else slot(p) if isinstance(p, Formula) else translator.code(p) for p in pieces
        )

    def _is_successor(self, address: Address) -> bool:
        return address not in self.pair.old.definitions

    def _value(self, address: Address) -> Formula:
        if (address, "") not in self._known:
            self._pending.append(self._known.setdefault((address, ""), Formula(address)))
        return self._known[address, ""]

    def _finish(self) -> None:
        while self._pending:
            formula = self._pending.pop()
            address, kind = formula.address, kind_of(formula.address)
            is_evaluated = self.pair.is_rendered(address) or address[0] == "local"
            if address in (self._sampled_locals or ()):
                formula.role = "input"
            elif address not in self.module.definitions and (is_evaluated or not self._was_undeclared(address)):
                formula.error = f"{'.'.join(address)} is not declared"
            elif address[0] == "local":
                self._define(formula, [(_file_of(node), [node]) for node in self._once(address, "value")])
            elif not is_evaluated:
                self._define_outside(formula)
            elif kind in (*FILE_TYPES, TEMPLATE_DIR):
                body = self._folder(address) if kind == TEMPLATE_DIR else self._file(address)
                self._define(formula, [("", self._as_block(address, body))])
            else:
                self._define_rendered(formula)

    def _was_undeclared(self, address: Address) -> bool:
        """The old code used it so too, as where Terragrunt adds files."""
        old, name = self.pair.old, ".".join(address)
        is_used = address[0] == "terraform" or self.module is old or any(name in file.text for file in old.files)
        return is_used and address not in old.definitions

    def _once(self, address: Address, name: str) -> list[Node]:
        """An engine reads only one of a .tf file and its .tofu twin."""
        nodes = self.module.arguments(address, name)
        paths = {node.source.path for node in nodes}
        return [n for n in nodes if ".tofu" not in n.source.path or n.source.path.replace(".tofu", ".tf") not in paths]

    def _define(self, formula: Formula, definitions: list[tuple[str, Sequence[Piece]]]) -> Formula:
        formula.definitions = definitions
        for piece in (piece for _, pieces in definitions for piece in pieces if not isinstance(piece, str)):
            read = [piece] if isinstance(piece, Formula) else []
            if isinstance(piece, Node):
                formula.expressions.append(piece)
                outside = (r for r in piece.references if r.root not in ("path", "count", "each") and r.address[1:])
                read = [self._value(ref.address) for ref in outside]
            for other in read:
                formula.reads.setdefault(other, len(formula.reads))
        return formula

    def _argument(self, address: Address, name: str, before: str = "", after: str = "", role: str = "") -> Formula:
        """Each definition keeps the name of its file. Unless it is the count or the for_each, it gives a list."""
        if (address, name) not in self._known:
            nodes = self._once(address, name)
            found: list[tuple[str, Sequence[Piece]]] = [(_file_of(node), [before, node, after]) for node in nodes]
            if not role:
                found = [(file, self._for_each_instance(address, pieces)) for file, pieces in found]
            if is_override(found[0][0]):
                found.insert(0, ("", ["null"]))
            self._known[address, name] = self._define(Formula((*address, name), role), found)
        return self._known[address, name]

    def _of_instance(self, address: Address, name: str, absent: str = "null") -> list[Piece]:
        return [self._argument(address, name), f"[{_INSTANCE}]"] if self.module.arguments(address, name) else [absent]

    def _for_each_instance(self, address: Address, body: Sequence[Piece], key: str = "") -> list[Piece]:
        """A list of the body's values, in which count.index and each mean what they did."""
        repetition = self.module.repetition(address)
        if repetition == "count":  # 0.11 counted true as 1
            indices = "] : [for index in range(try(tonumber(given), given ? 1 : 0)) : { index = index }]][0]"
            head: list[Piece] = ["count in ", self._argument(address, "count", "[for given in [", indices, "instances")]
        elif repetition:  # which takes only strings for keys
            pairs = "[for key, value in ", " : { key = [key][key == tostring(key) ? 0 : 1], value = value }]"
            head = ["each in ", self._argument(address, "for_each", *pairs, "instances")]
        else:
            head = ["_ in [0]"]
        return ["{" if key else "[", f"for {_INSTANCE}, ", *head, " : ", key, *body, "}" if key else "]"]

    def _as_block(self, address: Address, body: Sequence[Piece]) -> list[Piece]:
        """One object, a list or a map, as references to the block give it."""
        repetition = self.module.repetition(address)
        pieces = self._for_each_instance(address, body, "each.key => " if repetition == "for_each" else "")
        return pieces if repetition else [*pieces, "[0]"]

    def _in_context(self, node: Node) -> tuple[list[Piece], int]:
        """Inside the loops and dynamic blocks around it."""
        pieces, depth, child = list[Piece]([node]), 0, node
        for outer in node.ancestors():
            if isinstance(outer, Loop) and outer.collection and child is not outer.collection:
                names = ", ".join(word.text for word in outer.variables)
                pieces, depth = [f"[for {names} in ", outer.collection, " : ", *pieces, "]"], depth + 1
            elif isinstance(outer, Block) and isinstance(child, Block) and outer.type == "dynamic":
                pieces, depth = _for_each_block(outer, pieces), depth + 1
            child = outer
        return pieces, depth

    def _define_outside(self, formula: Formula) -> None:
        """A resource has as many instances as its count says, unless that was edited."""
        address, repetition = formula.address, self.module.repetition(formula.address)
        both = (module.argument(address, repetition or "") for module in (self.pair.old, self.pair.new))
        if not repetition or (
            repetition == "count" and (self._sampled_locals is not None or len({n and spelling(n) for n in both}) > 1)
        ):
            formula.role = "input"
        else:
            formula.role, samples = "resource", Formula(address, "input")
            self._define(formula, [("", self._as_block(address, ["element(", samples, f", {_INSTANCE})"]))])

    def _define_rendered(self, formula: Formula) -> None:
        address, kind = formula.address, kind_of(formula.address)
        request: list[Piece] = ["{\n"]
        if kind == TEMPLATE_FILE:
            before, _, after = (guards.template_that_reads_nothing(SLOT) if is_confined() else SLOT).partition(SLOT)
            request += [f"template = {before}tostring(", *self._of_instance(address, "template", '""'), f"){after}\n"]
            given = self._of_instance(address, "vars")
            request += ["vars = ", *given, " == null ? null : { for k, v in ", *given, " : k => tostring(v) }\n"]
        else:
            for name in CLOUDINIT_ARGUMENTS:
                request += [f"{name} = ", *self._of_instance(address, name), "\n"]
            request += ["parts = flatten([", *self._parts(address), "])\n"]
        requests = self._define(Formula(address), [("", self._for_each_instance(address, [*request, "}"]))])
        formula.role = kind
        answer: list[Piece] = [f"{SLOT}data{SLOT}[sha1(jsonencode(", requests, f"[{_INSTANCE}]))]"]
        self._define(formula, [("", self._as_block(address, answer))])
        formula.reads = {requests: formula.reads[requests]} | formula.reads

    def _parts(self, address: Address) -> list[Piece]:
        nested = ([item for item in block.children if isinstance(item, Block)] for block in self.module.blocks(address))
        parts = [[item for item in items if "part" in (item.type, *item.labels)] for items in nested]
        pieces: list[Piece] = []
        for part in next(filter(None, reversed(parts)), []):  # an override replaces them all
            body = next(iter(part.blocks("content")), part)
            one: list[Piece] = [p for n in PART_ARGUMENTS for p in (f"{n} = tostring(", body.get(n) or "null", ")\n")]
            pieces += [*(["{\n", *one, "}"] if body is part else _for_each_block(part, ["{\n", *one, "}"])), ","]
        return pieces

    def _folder(self, address: Address) -> list[Piece]:
        source, destination, given = (self._of_instance(address, n) for n in ("source_dir", "destination_dir", "vars"))
        before, _, after = self.module.snapshot.tree.path_code(SLOT, self.root).partition(SLOT)
        strings = ["{ for name, text in merge({}, ", *given, ") : name => tostring(text) if text != null }"]
        return [
            *["{\nsource_dir = tostring(", *source, ")\ndestination_dir = tostring(", *destination, ')\nid = ""\n'],
            *["vars = length(", *strings, ") > 0 || jsonencode(", *given, ') == "{}" ? tomap(', *strings, ") : null\n"],
            *[f"{quote(SOURCE)} = {before}", *source, f"{after}\n}}"],
        ]

    def _file(self, address: Address) -> list[Piece]:
        mode = '"0700"' if kind_of(address) == "local_sensitive_file" else '"0777"'
        pieces: list[Piece] = ['{\nid = ""\n']
        for name in _FILE_ARGUMENTS:
            value = self._of_instance(address, name, mode if name == "file_permission" else "null")
            pieces += [f"{name} = tostring(", *value, ")\n"]
        return [*pieces, "}"]


def _file_of(node: Node) -> str:
    """The name under which Terraform takes it for an override, and in the same order."""
    return os.path.basename(node.source.path).removesuffix(".json").rpartition(".")[0] + ".tf"


def _for_each_block(dynamic: Block, body: list[Piece]) -> list[Piece]:
    name = iterator.text if (iterator := dynamic.get("iterator")) else dynamic.labels[0]
    items = ["[for key, value in ", dynamic.get("for_each") or "[]", " : { key = key, value = value }]"]
    return [f"[for {name} in ", *items, " : ", *body, "]"]
