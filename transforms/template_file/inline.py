"""An inline template becomes a plain string or heredoc: one layer of escapes goes, and vars are written in place."""

from __future__ import annotations

import re
from collections import Counter
from contextlib import suppress

from codemod.analysis.compatibility import versions
from codemod.analysis.expressions.types import is_condition, type_matters, type_of
from codemod.analysis.expressions.values import is_call, is_null
from codemod.engine.context import Context
from codemod.engine.edits import Code, Edit, Span, plain_text, replacing_start, splice
from codemod.engine.fix import Fix, Refusal
from codemod.hcl.nodes import Literal, Loop, Node, Operation, Ref, Source
from codemod.hcl.scan import HclError
from codemod.hcl.spelling import spelling
from codemod.hcl.template import Tag, Template, Text, unwrap
from codemod.transforms.shared.copier import call
from codemod.transforms.shared.old.terraform_0_11 import as_written
from codemod.transforms.shared.repetition.instances import Locals
from codemod.transforms.shared.text.dialect import read_as_provider
from codemod.transforms.shared.text.layers import HOLE, Layers, NotPlain
from codemod.transforms.shared.text.plain_values import check_plain, rendered_by
from codemod.transforms.shared.text.strings import Part, TagPart, TextPart, parts_of, text_part, write_string
from codemod.transforms.shared.text.usage import Usage, is_in_branch, required_names
from codemod.transforms.shared.variables import PLAIN_LITERAL, Variables, is_impure
from codemod.transforms.template_file.local import Renderer, local_rule, to_local

_OPEN_SIGN = f"[$%]({HOLE.pattern})(?=[{{$%]|{HOLE.pattern})"
_LONGEST_REPEATED_VALUE = 60


class _Inline:
    """One inline template, checked to be expressible as a plain string."""

    def __init__(self, context: Context, fix: Fix, outer: Template, *, may_assume: bool) -> None:
        self.context, self.outer = context, outer
        self.layers = layers = Layers(context, fix, outer, look_through=True)
        for hole in layers.holes:
            if hole.kind == "value" and hole.expression:
                check_plain(context, fix, hole.expression, may_assume=may_assume)
        try:
            self.inner, _, self.function_edits = read_as_provider(
                context, fix, Source(layers.text), "the inline template"
            )
        except HclError:
            raise NotPlain from None
        tags = self.inner.tags
        has_logic = any(tag.kind != "value" or tag.strips_before or tag.strips_after for tag in tags)
        if has_logic and any(hole.kind != "value" for hole in layers.holes):
            raise NotPlain
        if self.inner.end < len(layers.text) or any(HOLE.search(tag.text) for tag in tags):
            raise NotPlain
        # A hole that may be empty, or start with a space, changes what its neighbours mean.
        if not all(map(self._is_solid, [*re.findall(_OPEN_SIGN, layers.text), *self._holes_at_stripped_edges()])):
            raise NotPlain

    def _is_solid(self, char: str) -> bool:
        hole = self.layers.hole(char)
        is_value = hole.kind == "value" and hole.expression is not None
        return is_value and type_of(hole.children[0], self.context.module) in ("number", "bool")

    def _holes_at_stripped_edges(self) -> list[str]:
        parts, edges = self.inner.children, ""
        for index, part in enumerate(parts):
            if isinstance(part, Tag):
                before, after = parts[index - 1] if index else None, parts[index + 1 : index + 2]
                edges += before.value[-1:] if part.strips_before and isinstance(before, Text) else ""
                edges += after[0].value[:1] if part.strips_after and after and isinstance(after[0], Text) else ""
        return HOLE.findall(edges)


def _render(renderer: Renderer) -> Code | None:
    template, variables = renderer.template, renderer.variables
    texts = [choice for choice in renderer.choices if not is_call(choice, "file")]
    inliner = _prepare(renderer.context, renderer.fix, texts, variables, renderer.locals)
    if template is None:
        return ['""']
    if inliner is None:
        return None

    def code_for(choice: Node) -> Code:
        if choice in texts:
            return inliner.write(choice)
        return renderer.templatefile(list(choice.children), renderer.copier.argument(choice.children[0]))

    code = renderer.rebuild(template, code_for).value(template)
    usage = Usage(renderer.context, renderer.fix)
    for inline in inliner.inlines.values():
        usage.add(inline.inner)
    is_all_inline = len(inliner.inlines) == len(renderer.choices)
    variables.required = required_names([found.inner for found in inliner.inlines.values() if is_all_inline])
    return code


def _prepare(context: Context, fix: Fix, choices: list[Node], variables: Variables, found: Locals) -> Inliner | None:
    """An Inliner, or None if a choice needs templatestring.

    Text is assumed to be plain where that is ruled out or accepted.
    """
    assumptions = list(fix.assumptions)
    with suppress(NotPlain):
        return Inliner(context, fix, choices, variables, found, may_assume=False)
    fix.assumptions = assumptions.copy()
    if context.forbidden(versions.TEMPLATESTRING):
        with suppress(NotPlain):
            return Inliner(context, fix, choices, variables, found, may_assume=True)
    elif context.options.accepts("T305.interpolated-text"):
        with suppress(NotPlain, Refusal):
            if _only_joins(context, fix, choices, variables):
                return Inliner(context, fix, choices, variables, found, may_assume=True)
    fix.assumptions = assumptions
    return None


def _only_joins(context: Context, fix: Fix, choices: list[Node], variables: Variables) -> bool:
    """Whether the template only joins values.

    A value that stands alone, or a var that the known text does not use, says that a template is passed in.
    """
    strings = [choice for choice in choices if isinstance(choice, Template)]
    inlines = (_Inline(context, fix, string, may_assume=True) for string in strings)
    used = {ref.root for inline in inlines for ref in inline.inner.references}
    return len(strings) == len(choices) and variables.is_literal and used >= variables.values.keys()


class Inliner:
    def __init__(
        self, context: Context, fix: Fix, choices: list[Node], variables: Variables, found: Locals, *, may_assume: bool
    ) -> None:
        self.context, self.fix, self.variables, self.instances = context, fix, variables, found.instances
        self.inlines: dict[Node, _Inline] = {}
        for choice in choices:
            if isinstance(choice, Template):
                self.inlines[choice] = _Inline(context, fix, choice, may_assume=may_assume)
            elif not is_null(choice):
                # Text that came with vars is meant as a template, so it cannot be assumed to be plain.
                check_plain(context, fix, choice, may_assume=may_assume and variables.node is None, stands_alone=True)
        self.names_in_use = {"local", self.instances.index, self.instances.key, self.instances.value}
        self.names_in_use.update(ref.root for ref in context.target.inputs)
        holes = [hole for inline in self.inlines.values() for hole in inline.layers.holes]
        if any(word.text in self.names_in_use for hole in holes for word in hole.variables):
            raise NotPlain
        self.names_in_use.update(ref.root for hole in holes for ref in hole.references)

        uses = [ref for inline in self.inlines.values() for ref in inline.inner.references]
        times = Counter(ref.root for ref in uses)
        if variables.is_literal and (
            lacking := next((ref for ref in uses if ref.root not in variables.values and not is_in_branch(ref)), None)
        ):
            raise Refusal("T304.missing-var", f"the inline template uses {lacking.root}, which is not among its vars")
        can_copy = variables.is_plain_reference or (
            variables.is_literal and not any(self._must_share(ref, times) for ref in uses)
        )
        if uses and not variables.shared and not can_copy:
            variables.shared = found.helper("inputs" if found.defines("vars") else "vars", variables.strings())
        if not variables.is_literal and not uses and variables.node:
            variables.dropped += variables.node.references
        if not (variables.shared and uses):
            unused = (value for name, value in variables.values.items() if name not in times)
            variables.dropped += [ref for value in unused for ref in value.references]

    def _must_share(self, ref: Ref, times: Counter[str]) -> bool:
        value = self.variables.values.get(ref.root)
        if value is None:
            return False
        in_loop = any(isinstance(node, Loop) and node.variables for node in ref.ancestors())
        in_loop |= any(hole.variables for inline in self.inlines.values() for hole in inline.layers.holes)
        repeats = times[ref.root] > 1
        is_long = repeats and len(value.text) > _LONGEST_REPEATED_VALUE
        is_tall = "\n" in value.text and (repeats or "<<" in spelling(value))
        return is_tall or is_long or (is_impure(value) and (repeats or in_loop))

    def write(self, choice: Node) -> Code:
        copier = self.variables.copier_for(choice)
        if choice not in self.inlines:
            return ['""'] if is_null(choice) else self._string(choice, copier.argument(choice))
        inline = self.inlines[choice]
        inner = inline.inner
        if not inner.tags and inline.layers.text == "".join(p.value for p in inner.children if isinstance(p, Text)):
            is_same = (
                as_written(self.context, self.fix, inline.outer) is inline.outer
                and inline.layers.holes == inline.outer.tags
            )
            if is_same and inline.outer.sole is None:
                return copier.argument(choice)
        edits = inline.function_edits + self._loop_renames(inner)
        parts: list[Part] = []
        tags = {(tag.text, tag.parent): self._tag(tag, edits) for tag in inner.distinct_tags}
        for part in inner.children:
            parts += self._text(inline, part) if isinstance(part, Text) else tags[part.text, part.parent]
        solid = [part for part in parts if not isinstance(part, TextPart) or part.value]
        if len(solid) == 1 and isinstance(solid[0], TagPart):
            return self._sole(inline, solid[0].code)
        return write_string(parts, inline.outer)

    def _string(self, node: Node, code: Code) -> Code:
        templates = [] if self.context.is_module_neutral else rendered_by(node, self.context.module)
        has_text = bool(templates) and not any(template.sole for template in templates)
        return code if has_text or self.variables.type_of(node) == "string" else call("tostring", code)

    def _sole(self, inline: _Inline, code: Code) -> Code:
        """Code for a template that is one `${...}`.

        `"${x}"` would keep the type of x, where the provider gave a string.
        """
        tags = [*inline.inner.tags, *inline.layers.holes]
        node = tags[0].expression if len(tags) == 1 else None
        if isinstance(node, Ref) and tags[0] in inline.inner.tags:
            node = self.variables.values.get(node.root)
        is_simple = node is not None and not isinstance(unwrap(node), Template) and "\n" not in node.text
        return self._string(node, code) if node and is_simple else call("tostring", code)

    def _text(self, inline: _Inline, text: Text) -> list[Part]:
        parts = inline.layers.parts(text.value, self.variables)
        written = inline.layers.parts(text.written, self.variables)
        pairs = zip(parts, written, strict=True)
        return [
            TextPart(p.value, w.value) if isinstance(p, TextPart) and isinstance(w, TextPart) else p for p, w in pairs
        ]

    def _loop_renames(self, inner: Template) -> list[Edit]:
        """Renames each loop variable of the template that would capture a name in the code that is written into it."""
        edits, nodes = [], list(inner.walk())
        for loop in (node for node in nodes if isinstance(node, Loop)):
            for word in (word for word in loop.variables if word.text in self.names_in_use):
                name = word.text + "_"
                while name in inner.text or name in self.names_in_use:
                    name += "_"
                bound = [n for n in nodes if isinstance(n, Ref) and n.root == word.text and n.binder() is loop]
                starts = [word.start, *(ref.start for ref in bound)]
                edits += [Edit(inner.source, start, start + len(word.text), (name,)) for start in starts]
        return edits

    def _tag(self, tag: Tag, edits: list[Edit]) -> list[Part]:
        expression = tag.expression
        is_bare = tag.kind == "value" and isinstance(expression, Ref) and not expression.steps
        if is_bare and tag.references and not (tag.strips_before or tag.strips_after):
            if (known := self._known_parts(tag.references[0].root)) is not None:
                return known
        edits = edits.copy()
        for ref in tag.references:
            root_end = ref.start + len(ref.root)
            edits += self._truth(ref) or replacing_start(ref, root_end, *self._variable(ref, is_bare=is_bare))
        start, end = tag.start + 2 + tag.strips_before, tag.end - 1 - tag.strips_after
        if expression and tag.kind == "value" and not re.search("[#/]", tag.text):
            start, end = expression.start, expression.end
        pieces = splice(tag.source, start, end, edits)
        code = [plain_text([p]) if isinstance(p, Span) and p.source is tag.source else p for p in pieces]
        return [TagPart(tag.kind, code, tag.strips_before, tag.strips_after)]

    def _truth(self, ref: Ref) -> list[Edit] | None:
        """The edit that turns `flag == "true"` into the flag itself, if that is a bool."""
        variables, test, value = self.variables, ref.parent, self.variables.values.get(ref.root)
        if not isinstance(test, Operation) or test.text != f'{ref.root} == "true"' or value is None or variables.shared:
            return None
        if variables.type_of(value) != "bool" or variables.copier_for(value) is not variables.copier:
            return None
        return [Edit.replacing(test, *variables.copier.argument(value))]

    def _known_parts(self, name: str) -> list[Part] | None:
        """A var that is a literal or a plain string, as text."""
        value = self.variables.values.get(name)
        if value is None or self.variables.shared or self.variables.copier_for(value) is not self.variables.copier:
            return None
        value = unwrap(value)
        if isinstance(value, Literal) and PLAIN_LITERAL.fullmatch(value.text):
            return [text_part(value.text)]
        if isinstance(value, Template) and all(tag.kind == "value" for tag in value.tags):
            return parts_of(value, self.variables.copier)
        return None

    def _variable(self, ref: Ref, *, is_bare: bool) -> Code:
        variables = self.variables
        value = variables.values.get(ref.root)
        if variables.is_literal and (value is None or is_null(unwrap(value))):
            return ["null"]  # only valid in a branch that is not taken, as it was before
        if variables.shared:
            return [*variables.shared, f".{ref.root}"]
        if value is None:
            return variables.member(ref)
        copier = variables.copier_for(value, is_shown=not is_condition(ref))
        if is_bare:
            return copier.argument(value)
        value_type = variables.type_of(value)
        if value_type != "string" and type_matters(ref, value_type):
            return variables.as_string(value, copier)
        return copier.argument(value)


RULE = local_rule("inline-template", lambda context: to_local(context, _render), order=2)
