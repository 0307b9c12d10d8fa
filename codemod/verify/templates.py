"""Reads the templates of an excerpt, for what they ask of their vars and for what would mislead a comparison."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import zip_longest

from codemod.analysis.module import Module
from codemod.analysis.paths import places
from codemod.analysis.remember import remembered
from codemod.analysis.types import element_type
from codemod.analysis.values import is_null, is_true, origins
from codemod.engine.target import Target
from codemod.hcl.nodes import Address, Call, Item, Node, Ref, Source
from codemod.hcl.parser import parse_template
from codemod.hcl.scan import NAME, HclError
from codemod.hcl.template import Dialect, Template, Text, constant, unwrap
from codemod.project.files import NotInCheckout
from codemod.verify.demands import Demands
from codemod.verify.excerpt import Excerpt
from codemod.verify.wants import ANYTHING, BOOL, COUNT, SCALAR, Part, Want, Wants

_MOST_MATCHES = 8
_DOTS = re.compile(r"^.*\.\./|^\./")


class Reading:
    """Adds to `wants` all that an excerpt asks of its outside references."""

    def __init__(self, excerpt: Excerpt, wants: dict[Address, Wants], sampled: set[Address]) -> None:
        self._module, self._demands = excerpt.module, Demands(excerpt.module, wants, sampled)
        self.texts: list[str] = []  # of the templates
        self.calls: set[str] = set()  # the functions that they call
        self.folders: set[str] = set()  # the real paths that a source_dir may be
        for target in excerpt.targets.values():
            self._read_block(target)
        for expression in excerpt.expressions:
            self._demands.visit(expression)
            for call in expression.walk():
                if isinstance(call, Call) and call.name == "templatefile" and len(call.children) == 2:
                    self._read_files(call.children[0], call.children[1], Dialect.CURRENT)
        for count, for_each in excerpt.repetitions:
            self._demands.need(count, (), COUNT)
            self._demands.need(for_each, (Part.OF_MAP,), ANYTHING)
        self.template_reads = {call.text for call in self._demands.template_reads}

    def _read_block(self, target: Target) -> None:
        demands, variables = self._demands, target.get("vars")
        demands.need(target.get("count"), (), COUNT)
        demands.need(target.get("for_each"), (Part.OF_MAP,), ANYTHING)
        demands.need(variables, (Part.OF_VARS,), SCALAR)
        if variables and (known := element_type(variables, self._module)):
            demands.need(variables, (Part.OF_VARS,), Want("is", known))
        if variables and isinstance(ref := unwrap(variables), Ref) and ref.root == "var" and not ref.rest:
            nullable = self._module.argument(ref.address, "nullable")
            demands.need(ref if nullable is None or is_true(nullable) else None, (), Want("equals", None))
        for name in ("gzip", "base64_encode"):
            demands.need(target.get(name), (), BOOL)
        reads, strings = len(demands.template_reads), len(demands.template_strings)
        demands.need(target.get("template"), (), Want("template", _template_using(variables)))
        for call in demands.template_reads[reads:]:
            self._read_files(call.children[0], variables, Dialect.HCL_2019)
        for string in demands.template_strings[strings:]:
            text = "".join(part.value if isinstance(part, Text) else "x" for part in string.children)
            self._read_text(text, variables, Dialect.HCL_2019)
        if source := target.get("source_dir"):
            folders = self._candidates(source, is_folder=True)
            self.folders.update(map(os.path.realpath, folders))
            if not folders:
                demands.need(source, (), Want("template folder", _template_using(variables)))
            for path in (path for folder in folders for path in _files_in(folder)):
                self._read_file(path, variables, Dialect.HCL_2019)

    def _candidates(self, path: Node, *, is_folder: bool) -> list[str]:
        """Also proposes, for an unknown part of the path, the values that lead to something."""
        found = places(path, self._module, os.path.isdir if is_folder else os.path.isfile)
        candidates = found.named + found.matching[:_MOST_MATCHES]
        for origin in origins(path, self._module):
            pieces = _pieces(origin.node) if origin.module is self._module else []
            unknown = [piece for piece in pieces if isinstance(piece, Node)]
            texts = ("([^/]*)" if isinstance(p, Node) else re.escape(_DOTS.sub("", p)) for p in pieces)
            pattern = re.compile("".join(texts) + "$")
            for match in filter(None, map(pattern.search, candidates if unknown and pieces[0] not in unknown else [])):
                for node, text in zip(unknown, match.groups(), strict=True):
                    self._demands.need(node, (), Want("like", text))
        return candidates

    def _read_files(self, path: Node, variables: Node | None, dialect: Dialect) -> None:
        for file in self._candidates(path, is_folder=False):
            self._read_file(file, variables, dialect)

    def _read_file(self, path: str, variables: Node | None, dialect: Dialect) -> None:
        try:
            self._read_text(self._module.workspace.template(path).text, variables, dialect)
        except NotInCheckout:
            raise  # the engine would render the pointer, and find no difference
        except OSError:
            pass  # the engine will say so, if a sample leads to this file

    def _read_text(self, text: str, variables: Node | None, dialect: Dialect) -> None:
        self.texts.append(text)
        with suppress(HclError):
            template = _parsed(self._module, text, dialect)
            self.calls.update(node.name for node in template.walk() if isinstance(node, Call))
            self._demands.visit_template(template, variables)


@remembered
def _parsed(module: Module, text: str, dialect: Dialect) -> Template:
    return parse_template(Source(text), dialect, len(text))


def _pieces(path: Node) -> list[str | Node]:
    """The texts and the expressions that a path is put together from, without path.module and the like."""
    pieces: list[str | Node] = []
    if isinstance(path, Template):
        pieces = [part.value if isinstance(part, Text) else part.expression or "" for part in path.children]
    elif isinstance(path, Call) and path.name == "format" and path.children:
        texts = re.split("%[sdv]", constant(path.children[0]) or "")
        pieces = [piece for pair in zip_longest(texts, path.children[1:], fillvalue="") for piece in pair]
    return [piece for piece in pieces if piece and not (isinstance(piece, Node) and piece.text.startswith("path."))]


def _files_in(folder: str) -> Iterator[str]:
    return (os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in sorted(names))


def _template_using(variables: Node | None) -> str:
    """A template that shows each var and its type."""
    items = [item for item in (unwrap(variables).children if variables else []) if isinstance(item, Item)]
    names = [item.name for item in items if re.fullmatch(NAME, item.name or "") and not is_null(unwrap(item.value))]
    return "sample $${template}\n" + "".join(f"{name} = ${{jsonencode({name})}}\n" for name in names)
