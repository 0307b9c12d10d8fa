"""Files that are joined, trimmed or freed of CRLF before the provider reads them: templatefile, then the operation.

That is another order, so each case is proved. For every text that the files may give, the texts and tags that the
provider saw must be those that the new code puts together.
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from itertools import product
from math import prod
from typing import NamedTuple

from codemod.analysis.compatibility import versions
from codemod.analysis.expressions.types import is_inert, type_of
from codemod.analysis.expressions.values import ANY, is_call, is_null, patterns
from codemod.analysis.files.paths import places
from codemod.engine.context import Context
from codemod.engine.edits import Code, plain_text
from codemod.engine.fix import Refusal
from codemod.hcl.nodes import Call, Node, Source, Tuple
from codemod.hcl.scan import HclError
from codemod.hcl.spelling import spelling
from codemod.hcl.template import LONE_CARRIAGE_RETURN, Template, Text, constant, meaning, quote, unwrap
from codemod.transforms.shared import path_root
from codemod.transforms.shared.copier import Copier, call
from codemod.transforms.shared.old.terraform_0_11 import as_written
from codemod.transforms.shared.sensitive import sensitive_calls
from codemod.transforms.shared.text.dialect import read_as_provider
from codemod.transforms.shared.text.layers import NotPlain
from codemod.transforms.shared.text.plain_values import check_plain, only_arranges_text
from codemod.transforms.shared.text.usage import Usage
from codemod.transforms.shared.variables import is_impure
from codemod.transforms.template_file.local import Renderer, choices_of

_TRIM_AFFIX: versions.Version = (0, 12, 17)  # trimprefix and trimsuffix
_SPACE = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
_TRIMS = {"chomp": ("", "\r\n"), "trimspace": (_SPACE, _SPACE)}  # what goes from the start, and from the end
_EDGES = {"chomp": ("", "[\r\n]*$"), "trimspace": (r"^\s*", r"\s*$")}  # the same, of ASCII text, for regex()
_TO_LINE_FEEDS = (["\r\n", "\n"], ["\r", ""])
_ANY_PLAIN_TEXT = ("", "x", " \n", "\n")  # a neighbour that strips or trims tells these apart
_MOST_VARIANTS = 256
_SHORT_VARS = r"\{\}|[\w.-]+"  # none, or a reference


class _Variant(NamedTuple):
    text: str  # what the provider got
    parts: list[str]  # what the new code renders, as `meaning` spells it


class _Edge(NamedTuple):
    """The white space at one end of a template."""

    rendered: str
    written: str  # more, if a strip marker takes some


def _plain(text: str) -> _Variant:
    return _Variant(text, [text])


def _operands(node: Node) -> Sequence[Node]:
    """The texts that an operation works on, if it is one that can be moved."""
    if isinstance(node, Template):
        is_plain = all(tag.kind == "value" for tag in node.tags)
        return [tag.children[0] for tag in node.tags] if is_plain else []
    if not isinstance(node, Call) or node.expands or not node.children:
        return []
    first, *others = node.children
    if is_call(node, *_TRIMS) or (node.name == "replace" and list(map(constant, others)) in _TO_LINE_FEEDS):
        return [first]
    is_join = node.name == "join" and constant(first) is not None and len(others) == 1
    return others[0].children if is_join and isinstance(others[0], Tuple) else []


def files_in(node: Node, context: Context) -> list[Node]:
    """The calls of file() behind operations that can be moved."""
    found = []
    for choice in choices_of(node, context):
        if is_call(choice, "file"):
            found.append(choice)
        found += [file for operand in _operands(choice) for file in files_in(operand, context)]
    return found


def render(renderer: Renderer) -> Code | None:
    assert renderer.template
    wrapped = _Wrapped(renderer, renderer.template)
    try:
        wrapped.prove()
    except (NotPlain, HclError, Refusal):  # templatestring may still do
        return None
    return wrapped.write()


class _Wrapped:
    def __init__(self, renderer: Renderer, template: Node) -> None:
        self.renderer, self.context, self.fix, self.template = renderer, renderer.context, renderer.fix, template
        self.paths = [file.children[0] for file in files_in(template, self.context)]
        self.copier = renderer.copier.also(path_root.anchor_read_paths(self.context, self.paths))
        self.affixes: dict[Node, list[Code]] = {}  # for a trim that could reach into a value
        self.usage = Usage(self.context, self.fix)
        self.vars: Code = []

    def prove(self) -> None:
        if not all(isinstance(choice, Template) or self._has_files(choice) for choice in self.renderer.choices):
            raise NotPlain
        for text, parts in self._variants(self.template):
            old = meaning(self._read(Source(text), "the template"))
            if old[::2] != parts[::2] or _without_returns(old[1::2]) != _without_returns(parts[1::2]):
                raise NotPlain

    def _may_assume(self, cause: str) -> bool:
        """Where templatestring is allowed, it needs no assumption, so that is the default."""
        return self.context.options.accepts(cause) or bool(self.context.forbidden(versions.TEMPLATESTRING))

    def _has_files(self, node: Node) -> bool:
        return bool(files_in(node, self.context))

    def _read(self, source: Source, what: str) -> Template:
        if LONE_CARRIAGE_RETURN.search(source.text):
            raise NotPlain
        return read_as_provider(self.context, self.fix, source, what).template

    def _files(self, path: Node) -> list[Template]:
        module = self.context.module
        found = places(path, module, os.path.isfile)
        if not found.complete:
            raise NotPlain
        return [self._read(module.workspace.template(name), self.context.show(name)) for name in found.named]

    def _variants(self, node: Node) -> list[_Variant]:
        return [variant for choice in choices_of(node, self.context) for variant in self._variants_of(choice)]

    def _variants_of(self, node: Node) -> list[_Variant]:
        if is_call(node, "file"):
            return [_Variant(file.source.text, meaning(file)) for file in self._files(node.children[0])]
        if isinstance(node, Template) and as_written(self.context, self.fix, node) is not node:
            raise NotPlain
        if (text := constant(node)) is not None:
            return [_plain(text)]
        if not self._has_files(node):
            variables = self.renderer.variables
            if is_null(node) or variables.copier_for(node) is not variables.copier:
                raise NotPlain
            check_plain(self.context, self.fix, node, may_assume=self._may_assume("T305.interpolated-text"))
            return list(map(_plain, _ANY_PLAIN_TEXT))
        if isinstance(node, Template):
            parts = node.children
            return _joined([[_plain(p.value)] if isinstance(p, Text) else self._variants(p.children[0]) for p in parts])
        assert isinstance(node, Call)
        if node.name == "join":
            separator = [_plain(constant(node.children[0]) or "")]
            return _joined([piece for item in _operands(node) for piece in (separator, self._variants(item))][1:])
        return self._replaced(node) if node.name == "replace" else self._trimmed(node)

    def _replaced(self, node: Call) -> list[_Variant]:
        """The variants after replace() of CRLF. The provider left the line ends of a value alone."""
        for file in files_in(node, self.context):
            for template in self._files(file.children[0]):
                self._check_no_returns(template)
        old, new = (constant(argument) or "" for argument in node.children[1:])
        return [
            _Variant(text.replace(old, new), [part.replace(old, new) for part in parts])
            for text, parts in self._variants(node.children[0])
        ]

    def _check_no_returns(self, template: Template) -> None:
        from codemod.transforms.shared.text.known_text import known_fragments

        context, variables = self.context, self.renderer.variables
        own = (node.value for tag in template.tags for node in tag.walk() if isinstance(node, Text))
        names = sorted({ref.root for ref in template.references})
        given = [variables.values.get(name) if variables.is_literal else variables.node for name in names]
        values = list(dict.fromkeys(filter(None, given)))
        shown = (text for v in values for text, _ in known_fragments(context, self.fix, v, context.module, set()))
        if not only_arranges_text(template) or any("\r" in text for text in (*own, *shown)):
            raise NotPlain
        for value in (value for value in values if not is_inert(value, context.module)):
            if not self._may_assume("T305.carriage-return"):
                raise NotPlain
            self.fix.assume(
                "T305.carriage-return", f"{' '.join(unwrap(value).text.split())} never holds a carriage return"
            )

    def _trimmed(self, node: Call) -> list[_Variant]:
        leading, trailing = _TRIMS[node.name]
        variants, is_safe = [], True
        starts, ends = set[_Edge](), set[_Edge]()
        for text, parts in self._variants(node.children[0]):
            kept = parts.copy()
            kept[0] = kept[0].lstrip(leading)
            prefix, last = parts[0].removesuffix(kept[0]), kept[-1]
            kept[-1] = last.rstrip(trailing)
            starts.add(_Edge(prefix, text.removesuffix(text.lstrip(leading))))
            ends.add(_Edge(last.removeprefix(kept[-1]), text.removeprefix(text.rstrip(trailing))))
            variants.append(_Variant(text.lstrip(leading).rstrip(trailing), kept))
            if len(kept) > 1:
                is_safe &= not leading or bool(kept[0]) or self._stops_a_trim(kept[1], 0)
                is_safe &= bool(kept[-1]) or self._stops_a_trim(kept[-2], -1)
        if not is_safe:
            sides = zip((starts, ends), _EDGES[node.name], strict=True)
            self.affixes[node] = [self._affix(node.children[0], edges, pattern) for edges, pattern in sides]
        return variants

    def _affix(self, operand: Node, edges: set[_Edge], pattern: str) -> Code:
        """What to trim. A checkout may convert line ends, so those are read from the file."""
        text, *others = {edge.rendered for edge in edges}
        has_fixed_ends = isinstance(inner := unwrap(operand), Call) and inner.name == "replace"
        if not others and (has_fixed_ends or "\n" not in text):
            return [quote(text)] if text else []
        is_shown = all(rendered == written and not written.strip(" \t\r\n") for rendered, written in edges)
        if others or not is_shown or is_impure(operand):
            raise NotPlain
        return call("regex", [quote(pattern)], self.copier.argument(operand))

    def _stops_a_trim(self, tag: str, edge: int) -> bool:
        """Whether the tag shows a var whose text is sure to have no white space at that edge."""
        module = self.context.module
        value = self.renderer.variables.values.get(tag.removeprefix("value")) if tag.startswith("value") else None
        if value is None or type_of(value, module) in ("number", "bool"):
            return value is not None
        return all(text and text[edge] not in _SPACE + ANY for text in patterns(value, module))

    def write(self) -> Code:
        renderer, variables = self.renderer, self.renderer.variables
        for path in self.paths:
            self.usage.add_files(path)
        self.vars = variables.argument(self.usage)
        text = plain_text(self.vars)
        is_long = not re.fullmatch(_SHORT_VARS, spelling(Node(Source(text), 0, len(text))))
        if is_long and (len(self.paths) > 1 or self._is_in_a_string(self.template)):
            self.vars = renderer.locals.helper("inputs" if renderer.locals.defines("vars") else "vars", self.vars)
        return renderer.rebuild(self.template, self._code).value(self.template)

    def _is_in_a_string(self, node: Node) -> bool:
        choices = filter(self._has_files, choices_of(node, self.context))
        return any(isinstance(c, Template) or any(map(self._is_in_a_string, _operands(c))) for c in choices)

    def _code(self, node: Node) -> Code:
        renderer = self.renderer
        if is_call(node, "file"):
            path = sensitive_calls.plain_path(
                self.context, self.fix, node.children, self.copier.argument(node.children[0])
            )
            code = call("templatefile", path, self.vars)
            return renderer.as_string(code, self.usage) if node in renderer.choices else code
        if not self._has_files(node):
            return self.copier.argument(node)
        operands = filter(self._has_files, _operands(node))
        edits = (edit for operand in operands for edit in renderer.rebuild(operand, self._code).substitutions)
        copier = Copier(dict.fromkeys(edits))
        if node not in self.affixes:
            return copier.argument(node)
        code = copier.argument(node.children[0])
        for function, affix in zip(("trimprefix", "trimsuffix"), self.affixes[node], strict=True):
            if affix:
                self.fix.require(_TRIM_AFFIX, function)
                code = call(function, code, affix)
        return code if any(self.affixes[node]) else renderer.as_string(code, self.usage)


def _without_returns(tags: list[str]) -> list[str]:
    return [tag.replace("\r", "") for tag in tags]


def _joined(pieces: list[list[_Variant]]) -> list[_Variant]:
    if prod(map(len, pieces)) > _MOST_VARIANTS:
        raise NotPlain
    found = []
    for choice in product(*pieces):
        parts = [""]
        for _, (first, *others) in choice:
            parts[-1:] = [parts[-1] + first, *others]
        found.append(_Variant("".join(variant.text for variant in choice), parts))
    return found
