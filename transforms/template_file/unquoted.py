"""`replace(file(path), "\\"$${n}\\"", "$${n}")` takes the quotes off a placeholder, so that the file can be valid JSON.

Without templatestring, the file is rendered with the placeholder as that var's value, and replace runs afterwards.
"""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from codemod.analysis.compatibility import versions
from codemod.analysis.expressions.values import is_call
from codemod.analysis.files.paths import places
from codemod.engine.context import Context
from codemod.engine.edits import Code, plain_text
from codemod.engine.fix import Refusal
from codemod.hcl.nodes import Call, Node, Source
from codemod.hcl.scan import NAME, HclError
from codemod.hcl.template import Template, constant, meaning, quote
from codemod.transforms.shared import path_root
from codemod.transforms.shared.copier import call
from codemod.transforms.shared.sensitive import sensitive_calls
from codemod.transforms.shared.text.dialect import read_as_provider
from codemod.transforms.shared.text.known_text import known_fragments
from codemod.transforms.shared.text.plain_values import holds_plain_text
from codemod.transforms.shared.text.usage import Usage, is_in_branch
from codemod.transforms.template_file.local import Renderer, choices_of


class _Unquoting(NamedTuple):
    name: str
    before: str  # the text that goes from each side of the placeholder
    after: str

    @property
    def placeholder(self) -> str:
        return "${" + self.name + "}"

    @property
    def quoted(self) -> str:
        return self.before + self.placeholder + self.after


def _taken_apart(node: Node, context: Context) -> tuple[Node, list[_Unquoting]] | None:
    """The path of the file, and what each replace does to it. The innermost comes first."""
    if is_call(node, "file"):
        return node.children[0], []
    if not isinstance(node, Call) or node.name != "replace" or len(node.children) != 3 or node.expands:
        return None
    old, new = (constant(argument) or "" for argument in node.children[1:])
    name, (before, placeholder, after) = re.fullmatch(rf"\$\{{({NAME})\}}", new), old.partition(new or "\0")
    is_quoting = bool(placeholder and before and after) and not re.search(r"[$%{}/\s]", before + after)
    operands = choices_of(node.children[0], context)
    inner = _taken_apart(operands[0], context) if name and is_quoting and len(operands) == 1 else None
    return (inner[0], [*inner[1], _Unquoting(name[1], before, after)]) if inner and name else None


def fits(node: Node, context: Context) -> bool:
    """Where templatestring is allowed, it keeps the code as it was written."""
    return _taken_apart(node, context) is not None and bool(context.forbidden(versions.TEMPLATESTRING))


def render(renderer: Renderer) -> Code | None:
    context, fix, variables = renderer.context, renderer.fix, renderer.variables
    taken_apart = _taken_apart(renderer.choices[0], context)
    assert renderer.template and taken_apart
    path, steps = taken_apart
    files = places(path, context.module, os.path.isfile)
    if not files.complete or variables.node is None or len({step.name for step in steps}) < len(steps):
        return None
    try:
        sources = list(map(context.module.workspace.template, files.named))
        if not all(_commutes(renderer, source, steps) for source in sources):
            return None
    except (HclError, Refusal):
        return None
    values = list(variables.values.values()) if variables.is_literal else [variables.node]
    shown = [text for value in values for text, _ in known_fragments(context, fix, value, context.module, set())]
    if any(step.placeholder in text for step in steps for text in shown):
        return None
    searched = [(text, step.name) for step in steps for text in _searched(step, sources)]
    if not all(holds_plain_text(value, context.module) for value in values):
        texts = " or ".join(text for text, _ in searched)
        fix.note("T937.replace-order", f"the bytes differ if a var's value holds {texts}")

    usage = Usage(context, fix)
    usage.add_files(path)
    given = variables.argument(usage)
    if not re.fullmatch(r"[\w.-]+", plain_text(given)):
        given = renderer.locals.helper("inputs" if renderer.locals.defines("vars") else "vars", given)
    placeholders = ", ".join(f"{step.name} = {quote(step.placeholder)}" for step in steps)
    copier = renderer.copier.also(path_root.anchor_read_paths(context, [path]))
    plain_path = sensitive_calls.plain_path(context, fix, [path], copier.argument(path))
    code = call("templatefile", plain_path, call("merge", given, ["{ " + placeholders + " }"]))
    for text, name in searched:
        code = call("replace", code, [quote(text)], [*given, f".{name}"])
    return renderer.rebuild(renderer.template, lambda _: code).value(renderer.template)


def _searched(step: _Unquoting, sources: list[Source]) -> list[str]:
    """The quoted placeholder, and then the bare one if a file has that too."""
    is_also_bare = any(step.placeholder in source.text.replace(step.quoted, "") for source in sources)
    return [step.quoted, step.placeholder] if is_also_bare else [step.quoted]


def _commutes(renderer: Renderer, source: Source, steps: list[_Unquoting]) -> bool:
    """Whether each use of the vars is a placeholder that is always rendered, and nothing else looks like one."""
    context, fix, what = renderer.context, renderer.fix, renderer.context.show(source.path)
    template, *edits = read_as_provider(context, fix, source, what)
    text, parts = source.text, meaning(template)
    if any(edits):
        return False
    for step in steps:
        tags = [index for index, part in enumerate(parts) if index % 2 and part == "value" + step.name]
        if not _is_only_shown(template, step.name, len(tags)) or any(step.placeholder in part for part in parts[::2]):
            return False
        for index in tags:
            before, after = parts[index - 1], parts[index + 1]
            if before.endswith(step.before) and after.startswith(step.after):
                parts[index - 1], parts[index + 1] = before.removesuffix(step.before), after.removeprefix(step.after)
            elif (before[-1:] in step.before and after[:1] in step.after) or text.count(step.placeholder) != len(tags):
                return False  # the values beside it may supply the quotes, or it is spelled in another way
        text = text.replace(step.quoted, step.placeholder)
    return meaning(read_as_provider(context, fix, Source(text), what).template) == parts


def _is_only_shown(template: Template, name: str, times: int) -> bool:
    """The new code always reads the var, so the old code must have needed it too."""
    uses = [ref for ref in template.references if ref.root == name]
    return len(uses) == times and not all(map(is_in_branch, uses))
