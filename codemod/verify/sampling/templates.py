"""Finds and reads the templates of some formulas, for what they ask of their vars and for what they call."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice, product, zip_longest

from codemod.archived import TEMPLATE_DIR
from codemod.hcl.nodes import Address, Call, Item, Node, Ref, Source
from codemod.hcl.parser import parse_template
from codemod.hcl.scan import NAME, HclError
from codemod.hcl.template import Dialect, Template, Text, constant, unwrap
from codemod.project.confinement import may_read
from codemod.project.files import NotInCheckout, is_within, real_path
from codemod.verify.mirror import files_under
from codemod.verify.modules import kind_of
from codemod.verify.rendering.excerpt import Excerpt, Formula
from codemod.verify.sampling.changed_calls import Applied, calls_in
from codemod.verify.sampling.hints import ANYTHING, BOOL, COUNT, SCALAR, Hint, Hints, Part
from codemod.verify.sampling.usage import ValueHints

INVENTED_TEMPLATE = "invented $${template}\n"
_MOST_MATCHES = 8

Pattern = tuple[str | Node, ...]  # the texts and the unknown parts that a path is put together from


class Templates:
    """The templates of one side's formulas, by the address that renders them. Adds to `hints` as it reads them."""

    def __init__(self, excerpt: Excerpt, formulas: Sequence[Formula], hints: dict[Address, Hints]) -> None:
        self._excerpt, self._module, self.usage = excerpt, excerpt.module, ValueHints(excerpt.module, hints)
        self.texts: dict[Address, list[str]] = {}
        self.functions: dict[Address, set[str]] = {}
        self.missing: dict[Address, str] = {}  # why a template is not to be had here
        self.are_all_read = True  # so that `applied` has every call that a template makes
        self.applied: dict[tuple[Node, Node | None], Applied] = {}  # a template's calls count once for each vars
        for formula in formulas:
            self._formula, self._address = formula, (address := formula.address)
            if excerpt.pair.is_rendered(address):
                self._read_block(address)
            for expression in formula.expressions:
                self.usage.visit(expression)
                if formula.role == "instances":
                    self.usage.note(
                        expression, *(((), COUNT) if address[-1] == "count" else ((Part.OF_MAP,), ANYTHING))
                    )
                for node in calls_in(expression):
                    call = self.applied.setdefault((node, None), Applied(node, formula))
                    if call.name == "templatefile" and len(node.children) == 2:
                        self._read_files(node.children[0], node.children[1], Dialect.CURRENT)
                    elif call.name == "templatestring":
                        self.are_all_read = False
        excerpt.template_reads.update(call.text for call in self.usage.template_reads)

    def calls_apart_from(self, other: Templates) -> list[Applied]:
        """All calls, except those in a template that the other side renders too."""
        shared = {text for texts in other.texts.values() for text in texts}
        return [call for call in self.applied.values() if not (call.is_in_template and call.node.source.text in shared)]

    def _read_block(self, address: Address) -> None:
        usage, variables = self.usage, self._module.argument(address, "vars")
        if address in self.texts:
            return
        self.texts[address] = []
        usage.note(variables, (Part.OF_VARS,), SCALAR)
        if variables and isinstance(ref := unwrap(variables), Ref) and ref.root == "var" and not ref.rest:
            usage.note(ref, (), Hint("equals", None))
        for name in ("gzip", "base64_encode"):
            usage.note(self._module.argument(address, name), (), BOOL)
        reads, strings = len(usage.template_reads), len(usage.template_strings)
        usage.note(self._module.argument(address, "template"), (), Hint("template", _invented(variables)))
        for call in usage.template_reads[reads:]:
            self._read_files(call.children[0], variables, Dialect.HCL_2019)
        template = self._module.argument(address, "template")
        defaults = [node for node in (self._module.alternatives(template) if template else []) if constant(node)]
        for string in dict.fromkeys([*usage.template_strings[strings:], *defaults]):
            text = "".join(part.value if isinstance(part, Text) else "x" for part in string.children)
            self._read_text(text, variables, Dialect.HCL_2019)
        if kind_of(address) == TEMPLATE_DIR and (source := self._module.argument(address, "source_dir")):
            folders = self._candidates(source, os.path.isdir)
            if not folders:
                usage.note(source, (), Hint("template folder", _invented(variables)))
            for path in (path for folder in folders for path in files_under(folder).values()):
                self._read_file(path, variables, Dialect.HCL_2019)

    def _candidates(self, path: Node, exists: Callable[[str], bool]) -> list[str]:
        """Where a path may lead on disk. Also proposes, for its unknown parts, the values that lead to something."""
        found, snapshot = list[str](), self._module.snapshot
        patterns = islice(self._patterns(path, 0), _MOST_MATCHES * 4)
        for pattern in sorted(patterns, key=lambda pattern: not all(isinstance(piece, str) for piece in pattern)):
            unknown = [piece for piece in pattern if isinstance(piece, Node)]
            text = "".join(piece if isinstance(piece, str) else "\0" for piece in pattern)
            place = os.path.normpath(os.path.join(self._excerpt.root, text))
            copies = (
                os.path.join(unit.folder, os.path.relpath(place, m.path))
                for m in self._module.lineage
                for unit in m.folder.units
                if unit.folder != m.folder.path and is_within(place, m.path)
            )
            if any(glob.glob(glob.escape(copy).replace("\0", "*")) for copy in copies):
                self.missing[self._address] = "a Terragrunt unit copies its own template over it"
            for node in unknown:
                self.are_all_read = False
                for value in filter(None, map(constant, self._module.alternatives(node))):
                    self.usage.note(node, (), Hint("like", value))
            if not unknown:
                found += filter(exists, [real_path(snapshot.on_disk(place))])
            elif pattern[0] not in unknown and is_within(place, snapshot.tree.top):
                # Where the code names one file, the others must be of its kind.
                texts, kinds = snapshot.on_disk(place).split("\0"), set(map(_kind, found[:1]))
                matches = sorted(filter(exists, glob.glob("*".join(map(glob.escape, texts)))))
                for match in [match for match in matches if kinds <= {_kind(match)} and may_read(match)][
                    :_MOST_MATCHES
                ]:
                    found.append(match)
                    values = re.fullmatch("(.*)".join(map(re.escape, texts)), match)
                    for node, value in zip(unknown, values.groups() if values else (), strict=False):
                        self.usage.note(node, (), Hint("like", value))
        return list(filter(may_read, dict.fromkeys(found)))

    def _patterns(self, path: Node, depth: int) -> Iterator[Pattern]:
        for node in self._module.alternatives(path) if depth < _MOST_MATCHES else []:
            pieces: list[str | Node | None] = []
            if isinstance(node, Ref) and node.root == "path":
                pieces = [self._module.path if node.address[-1] == "module" else self._excerpt.root]
            elif isinstance(node, Template):
                pieces = [part.value if isinstance(part, Text) else part.expression for part in node.children]
            elif isinstance(node, Call) and node.name in ("abspath", "pathexpand"):
                pieces = list(node.children)
            elif isinstance(node, Call) and node.name == "format" and node.children:
                texts = re.split("%[sdv]", constant(node.children[0]) or "")
                pieces = [piece for both in zip_longest(texts, node.children[1:]) for piece in both]
            options = ([(p,)] if isinstance(p, str) else self._patterns(p, depth + 1) for p in pieces if p)
            chosen = product(*(islice(option, _MOST_MATCHES) for option in options))
            yield from (sum(parts, ()) for parts in chosen) if pieces else [(node,)]

    def _read_files(self, path: Node, variables: Node | None, dialect: Dialect) -> None:
        for file in self._candidates(path, os.path.isfile):
            self._read_file(file, variables, dialect)

    def _read_file(self, path: str, variables: Node | None, dialect: Dialect) -> None:
        snapshot = self._module.snapshot
        try:
            self._read_text(snapshot.read(snapshot.in_working_tree(path)), variables, dialect)
        except NotInCheckout as error:  # the engine would render the pointer, and find no difference
            self.missing[self._address] = f"its template cannot be read: {error.strerror}"
        except OSError:
            pass  # the engine will say so, if a sample leads to this file

    def _read_text(self, text: str, variables: Node | None, dialect: Dialect) -> None:
        self.texts.setdefault(self._address, []).append(text)
        with suppress(HclError):
            template = _parsed(text, dialect)
            calls = (node.name for node in template.walk() if isinstance(node, Call))
            self.functions.setdefault(self._address, set()).update(calls)
            self.usage.visit_template(template, variables)
            for node in calls_in(template):
                self.applied[node, variables] = Applied(node, self._formula, True, variables)


def _kind(path: str) -> tuple[int, str]:
    return path.count(os.sep), os.path.splitext(path)[1]


@lru_cache(64)
def _parsed(text: str, dialect: Dialect) -> Template:
    return parse_template(Source(text), dialect, len(text))


def _invented(variables: Node | None) -> str:
    """A template that shows each var and its type."""
    items = [item for item in (unwrap(variables).children if variables else []) if isinstance(item, Item)]
    names = [item.name for item in items if re.fullmatch(NAME, item.name or "") and item.value.text != "null"]
    return INVENTED_TEMPLATE + "".join(f"{name} = ${{jsonencode({name})}}\n" for name in names)
