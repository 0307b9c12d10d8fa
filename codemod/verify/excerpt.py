"""The part of a module that a block needs, converted to run alone: outside references become inputs."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from codemod.engine.target import Target
from codemod.hcl.nodes import Address, Attribute, Block, Call, Node, Ref, top_block
from codemod.hcl.template import quote
from codemod.project.confinement import is_confined
from codemod.verify import guards
from codemod.verify.change import Change, Side, absolute_code
from codemod.verify.guards import READS_A_FILE, TAKES_A_PATH
from codemod.verify.program import PREFIX, Input, Program

# Each call would give another value, so both sides get the same fixed one.
FIXED_RESULTS = {
    "uuid": '"00000000-0000-4000-8000-000000000000"',
    "timestamp": '"2020-01-02T03:04:05Z"',
    "plantimestamp": '"2020-01-02T03:04:05Z"',
}
_ARGUMENTS = ("count", "for_each", "template", "vars", "gzip", "base64_encode", "boundary")
_FILE_ARGUMENTS = ("filename", "content", "sensitive_content", "content_base64", "file_permission")
SOURCE = "source on disk"  # an extra attribute of a template_dir


def bracketed(code: str) -> str:
    """In brackets. A heredoc's marker must end its line."""
    return f"({code}\n)" if "<<" in code else f"({code})"


class Excerpt:
    """Only known arguments are copied, so no provisioner ever is. Blocks that write files become plain values.

    `sampled` are the locals to treat as outside references. A file that is missing here gets a made-up text,
    unless its call is among `template_reads`.
    """

    def __init__(
        self, change: Change, side: Side, own: Sequence[Address], sampled: set[Address], template_reads: set[str]
    ) -> None:
        self.change, self.side, self.module = change, side, side.module
        self._own, self._sampled, self._template_reads = own, sampled, template_reads
        self.inputs: dict[Address, int] = {}
        self.expressions: list[Node] = []  # all that were copied
        self.repetitions: list[tuple[Node | None, Node | None]] = []  # each count and for_each outside a block
        self.targets: dict[Address, Target] = {}
        self.neighbours: tuple[str, ...] = ()
        self._names: dict[Address, str] = {}
        self._blocks: list[str] = []
        self._pending: list[Address] = []
        self._replaced: Mapping[Node, str] = {}
        self._code = ""

    def code(self, node: Node, replaced: Mapping[Node, str] | None = None) -> str:
        self.expressions.append(node)
        self._replaced = replaced or {}
        return bracketed(self._text(node))

    def name(self, address: Address) -> str:
        """How the program refers to a local or a rendered block."""
        if address not in self._names:
            is_cloudinit = address[-2].endswith("cloudinit_config")
            holder = f"data.{address[-2]}" if is_cloudinit or address[-2] == "template_file" else "local"
            self._names[address] = f"{holder}.{PREFIX}_{len(self._names)}"
            self._pending.append(address)
        return self._names[address]

    def in_own_words(self, message: str) -> str:
        """A message of the engine, with the module's names and paths for those of the program."""
        names = {str(number): address[-1] for number, address in enumerate(self._names)}
        message = re.sub(r"\bp\d+_(\d+)\b", lambda found: names.get(found[1], found[0]), message)
        return message.replace(self.side.tree.copy + "/", "")

    def finish(self, probes: Sequence[str]) -> None:
        """The output is a list with, for each probe, its value in a list, or an empty list if it fails."""
        while self._pending:
            self._define(self._pending.pop())
        values = "".join(f"try([{probe}], []),\n" for probe in probes)
        self._code = "".join(self._blocks) + f'output "{PREFIX}" {{\nsensitive = true\nvalue = [\n{values}]\n}}\n'

    def program(self, values: Mapping[Address, Input]) -> Program:
        providers = frozenset("cloudinit" for target in self.targets.values() if target.kind == "cloudinit_config")
        return Program(self._code, tuple(values[address] for address in self.inputs), providers, self.neighbours)

    def for_each_instance(self, count: Node | None, for_each: Node | None, body: str) -> str:
        """A list or a map of the body's values, in which count.index and each mean what they did."""
        self.repetitions.append((count, for_each))
        if for_each:
            pairs = f"[for key, value in {self.code(for_each)} : {{ key = key, value = value }}]"
            return f"{{ for each in {pairs} : each.key => {body} }}"
        if count:
            return f"[for count in [for index in range({self._count(count)}) : {{ index = index }}] : {body}]"
        return body

    def _count(self, count: Node) -> str:
        code = self.code(count)
        return f"try(tonumber({code}), {code} ? 1 : 0)"  # 0.11 counted true as 1

    def _define(self, address: Address) -> None:
        """Leaves out what the module does not define, so that the engine rejects the reference."""
        holder, _, name = self._names[address].rpartition(".")
        if address[0] == "local":
            for item in self.module.local(address[1])[:1]:
                self._blocks.append(f"locals {{\n{name} = {self.code(item.value)}\n}}\n")
        elif target := self.side.target(address):
            self.targets[address] = target
            if holder == "local":
                body = self._folder(target) if target.kind == "template_dir" else self._file(target)
                value = self.for_each_instance(target.get("count"), target.get("for_each"), body)
                self._blocks.append(f"locals {{\n{name} = {value}\n}}\n")
            else:
                self._blocks.append(f'data "{target.kind}" "{name}" {{\n{self._arguments(target)}}}\n')

    def _arguments(self, target: Target) -> str:
        values = {name: value for name in _ARGUMENTS if (value := target.get(name))}
        codes = {name: self._count(value) if name == "count" else self.code(value) for name, value in values.items()}
        if is_confined() and "template" in codes:
            codes["template"] = guards.template_that_reads_nothing(codes["template"])
        lines = [f"{name} = {code}\n" for name, code in codes.items()]
        parts = [block.blocks("part") + block.blocks("dynamic") for block in (target.block, *target.overrides)]
        in_force = next(filter(None, reversed(parts)), [])
        return "".join([*lines, *map(self._nested, sorted(in_force, key=lambda block: block.start))])

    def _nested(self, item: Attribute | Block) -> str:
        if isinstance(item, Attribute):
            return f"{item.name} = {item.value.text if item.name == 'iterator' else self.code(item.value)}\n"
        return f"{' '.join([item.type, *map(quote, item.labels)])} {{\n{''.join(map(self._nested, item.children))}}}\n"

    def _folder(self, target: Target) -> str:
        source, destination, given = (
            self.code(node) if (node := target.get(name)) else "null"
            for name in ("source_dir", "destination_dir", "vars")
        )
        strings = f"{{ for name, text in merge({{}}, {given}) : name => tostring(text) if text != null }}"
        return (
            f'{{\nsource_dir = {source}\ndestination_dir = {destination}\nid = ""\n'
            f'vars = length({strings}) > 0 || jsonencode({given}) == "{{}}" ? tomap({strings}) : null\n'
            f'"{SOURCE}" = {self.side.tree.path_code(source, self.change.root)}\n}}'
        )

    def _file(self, target: Target) -> str:
        """Another block's files are only waited for, and the old side does not render them either."""
        names = _FILE_ARGUMENTS if target.address in self._own else _FILE_ARGUMENTS[:1]
        values = {"file_permission": '"0700"' if target.kind == "local_sensitive_file" else '"0777"', "id": '""'}
        values |= {name: f"tostring({self.code(node)})" for name in names if (node := target.get(name))}
        return "{\n" + "".join(f"{name} = {value}\n" for name, value in values.items()) + "}"

    def _text(self, node: Node) -> str:
        if node in self._replaced:
            return self._replaced[node]
        if isinstance(node, Block):  # 0.11 wrote a map as a block
            return (
                "{\n"
                + "".join(f"{quote(k)} = {bracketed(self._text(v.value))}\n" for k, v in node.attributes.items())
                + "}"
            )
        if isinstance(node, Ref) and len(node.address) > 1 and node.binder() is None:
            return self._reference(node)
        if isinstance(node, Call) and is_confined() and (code := self._confined_call(node)):
            return code
        if isinstance(node, Call) and not node.expands and (code := self._call(node)):
            return code
        return self._copy(node, node.start)

    def _copy(self, node: Node, position: int) -> str:
        pieces = []
        for child in sorted(node.children, key=lambda child: child.start):
            pieces += [node.source.text[position : child.start], self._text(child)]
            position = child.end
        return "".join(pieces) + node.source.text[position : node.end]

    def _reference(self, ref: Ref) -> str:
        address, rest = ref.address, ref.address_end
        if ref.root == "path":
            head = quote({"module": self.change.position, "root": "."}.get(address[1], self.change.root))
        elif ref.root in ("count", "each"):
            is_zero = ref.root == "count" and not _has_count(ref, self.side)  # as 0.11 had it
            head = "0" if is_zero else ".".join(address)
        elif ref.root == "local" and address not in self._sampled:
            head = self.name(address)
        elif self.change.is_rendered(address):
            head, target, first = self.name(address), self.side.target(address), ref.rest[:1]
            # 0.11 let a block with a count go without an index, and one without a count have the index 0.
            if target and first and self.side is self.change.old:
                if first[0].kind == "attribute" and target.get("count"):
                    head += "[0]"
                elif first[0].kind in ("legacy", "index") and not target.is_multiple and first[0].name in ("", "0"):
                    head = f"[{head}]"
        else:
            head = f"var.{PREFIX}{self.inputs.setdefault(address, len(self.inputs))}"
        return head + self._copy(ref, rest)

    def _confined_call(self, call: Call) -> str | None:
        name = call.name.removeprefix("core::")
        if name not in guards.BARRED_IN_A_TEMPLATE or (name in READS_A_FILE | {"fileexists"} and not call.expands):
            return None
        if call.expands or not call.children:
            return "[][0]"  # an error: its arguments cannot be told apart
        first, *others = (bracketed(self._text(child)) for child in call.children)
        if name == "pathexpand":
            return f'replace({first}, "/^~/", "/home/user")'
        if name == "templatestring":  # which takes only a reference
            checked = guards.template_that_reads_nothing(first)
            return f"[for text in [{checked}] : templatestring({', '.join(['text', *others])})][0]"
        path = self.side.tree.path_code(first, self.change.root)
        if name == "fileset":
            return f"fileset({', '.join([path, *map(guards.glob_that_stays_below, others)])})"
        return f"templatefile({', '.join([guards.path_of_template_that_reads_nothing(path), *others])})"

    def _call(self, call: Call) -> str | None:
        name = call.name.removeprefix("core::")
        if name in FIXED_RESULTS:
            return FIXED_RESULTS[name]
        if name not in (*TAKES_A_PATH, "abspath", "bcrypt", "list", "map"):
            return None
        arguments = [bracketed(self._text(child)) for child in call.children]
        if name == "list":
            return f"tolist([{', '.join(arguments)}])"
        if name == "map":
            return f"tomap({{{', '.join(map(' = '.join, zip(arguments[::2], arguments[1::2], strict=False)))}}})"
        if not arguments:
            return None
        if name == "bcrypt":
            return f"sha256({arguments[0]})"
        if name == "abspath":
            return absolute_code(arguments[0], self.change.root)
        code = f"{name}({', '.join([self.side.tree.path_code(arguments[0], self.change.root), *arguments[1:]])})"
        if name in READS_A_FILE and call.text not in self._template_reads:
            return f'try({code}, format("{name} of %s", {absolute_code(arguments[0], self.change.root)}))'
        return code


def _has_count(ref: Ref, side: Side) -> bool:
    block = top_block(ref)
    return bool(block.get("count") or side.module.argument(block.address, "count"))
