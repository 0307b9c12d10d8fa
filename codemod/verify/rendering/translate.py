"""Copies an expression so that it runs in the scratch folder as it would in its root module."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Container
from typing import NamedTuple

from codemod.hcl.nodes import Block, Call, Node, Ref
from codemod.hcl.template import Template, quote, unwrap
from codemod.project.confinement import is_confined
from codemod.project.files import is_within, relative
from codemod.verify import guards
from codemod.verify.guards import READS_A_FILE, TAKES_A_PATH
from codemod.verify.modules import ModuleCopy
from codemod.verify.trees import absolute_code

# Each call would give another value, so both sides get the same fixed one.
FIXED_RESULTS = {
    "uuid": '"00000000-0000-4000-8000-000000000000"',
    "timestamp": '"2020-01-02T03:04:05Z"',
    "plantimestamp": '"2020-01-02T03:04:05Z"',
}
INVENTED_FILE = "invented text for "
_FIXED_PATH = re.compile(r'\("(?:\$\{"([\w./-]+)"\})?([\w./-]*)"\)')
_REPLACED = {*TAKES_A_PATH, "abspath", "bcrypt", "list", "map", "sensitive", "nonsensitive"}


class Omission(NamedTuple):
    """A call that gives way to one of its arguments. `element` and `lookup` give way to an index."""

    call: Node
    argument: int


class Translator:
    """Rewrites expressions for the scratch folder. `name` gives the code for what a reference points to.

    A file that is missing here gets an invented text, unless its call is among `template_reads`.
    """

    def __init__(
        self,
        module: ModuleCopy,
        root: str,
        name: Callable[[Ref], str],
        template_reads: Container[str] | None = None,
        omission: Omission | None = None,
    ) -> None:
        self._omission = omission
        self._tree, self._root, self._name, self._template_reads = module.snapshot.tree, root, name, template_reads
        self._paths = {"module": relative(module.path, root), "root": "."}

    def code(self, node: Node) -> str:
        code = self._text(node)
        return f"({code}\n)" if "<<" in code else f"({code})"  # a heredoc's marker must end its line

    def _text(self, node: Node) -> str:
        if self._omission and node is self._omission.call:
            kept = self.code(node.children[self._omission.argument])
            is_index = isinstance(node, Call) and node.name.removeprefix("core::") in ("element", "lookup")
            return f"{kept}[{self.code(node.children[1])}]" if is_index else kept
        if isinstance(node, Block):  # 0.11 wrote a map as a block
            return "{\n" + "".join(f"{quote(k)} = {self.code(v.value)}\n" for k, v in node.attributes.items()) + "}"
        if isinstance(node, Ref) and len(node.address) > 1 and node.binder() is None:
            head = quote(self._paths.get(node.address[1], self._root)) if node.root == "path" else self._name(node)
            return head + self._copy(node, node.address_end)
        if isinstance(node, Call) and is_confined() and (code := self._confined_call(node)):
            return code
        if isinstance(node, Call) and not node.expands and (code := self._call(node)):
            return code
        if isinstance(node, Template) and node.style == "heredoc":  # 0.11 let the marker end a line of text
            text, marker = self._copy(node, node.start), node.end - node.body[1]
            return text if text[:-marker].endswith("\n") else f"{text[:-marker]}\n{text[-marker:]}"
        return self._copy(node, node.start)

    def _copy(self, node: Node, position: int) -> str:
        pieces = []
        for child in sorted(node.children, key=lambda child: child.start):
            pieces += [node.source.text[position : child.start], self._text(child)]
            position = child.end
        return "".join(pieces) + node.source.text[position : node.end]

    def _path(self, node: Node) -> str:
        """Code for a path in this side's copy. A fixed one saves the engine two regular expressions for each sample."""
        code = self.code(node)
        if fixed := _FIXED_PATH.fullmatch(code):
            path = os.path.normpath(os.path.join(self._root, "".join(fixed.groups(""))))
            if is_within(path, self._tree.top):
                return quote((self._tree.copy + path[len(self._tree.top) :]).replace(os.sep, "/"))
        return self._tree.path_code(code, self._root)

    def _confined_call(self, call: Call) -> str | None:
        name = call.name.removeprefix("core::")
        if name not in guards.BARRED_IN_A_TEMPLATE or (name in READS_A_FILE | {"fileexists"} and not call.expands):
            return None
        if call.expands or not call.children:
            return "[][0]"  # an error: its arguments cannot be told apart
        first, *others = map(self.code, call.children)
        if name == "pathexpand":
            return f'replace({first}, "/^~/", "/home/user")'
        if name == "templatestring":
            return _templatestring(guards.template_that_reads_nothing(first), others)
        path = self._path(call.children[0])
        if name == "fileset":
            return f"fileset({', '.join([path, *map(guards.glob_that_stays_below, others)])})"
        return f"templatefile({', '.join([guards.path_of_template_that_reads_nothing(path), *others])})"

    def _call(self, call: Call) -> str | None:
        name = call.name.removeprefix("core::")
        if name == "templatestring" and call.children and isinstance(unwrap(call.children[0]), Ref):
            return _templatestring(self.code(call.children[0]), list(map(self.code, call.children[1:])))
        if name not in _REPLACED:
            return FIXED_RESULTS.get(name)
        arguments = list(map(self.code, call.children))
        if name == "list":
            return f"tolist([{', '.join(arguments)}])"
        if name == "map":
            return f"tomap({{{', '.join(map(' = '.join, zip(arguments[::2], arguments[1::2], strict=False)))}}})"
        if not arguments:
            return None
        if name not in TAKES_A_PATH:  # being sensitive would keep a value out of a for_each
            others = {"bcrypt": f"sha256{arguments[0]}", "abspath": absolute_code(arguments[0], self._root)}
            return others.get(name, arguments[0])
        code = f"{name}({', '.join([self._path(call.children[0]), *arguments[1:]])})"
        if name in READS_A_FILE and self._template_reads is not None and call.text not in self._template_reads:
            return f'try({code}, "{INVENTED_FILE}{name} ${{basename{arguments[0]}}}")'
        return code


def _templatestring(template: str, others: list[str]) -> str:
    """A call of templatestring on any expression. The function itself takes only a reference."""
    return f"[for text in [{template}] : templatestring({', '.join(['text', *others])})][0]"
