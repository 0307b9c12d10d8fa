"""A template that is only known when Terraform runs is rendered by templatestring."""

from __future__ import annotations

import re

from codemod.analysis.compatibility import versions
from codemod.analysis.expressions.types import type_of
from codemod.analysis.expressions.values import Origin, is_call, is_null, origins
from codemod.analysis.module import Module
from codemod.engine.context import Context
from codemod.engine.edits import Code, plain_text, splice
from codemod.engine.fix import Fix, Refusal
from codemod.hcl.nodes import Call, Conditional, Node, Ref, Source
from codemod.hcl.scan import HclError
from codemod.hcl.template import Dialect, Template, Text, quote, unwrap
from codemod.transforms.shared.copier import call
from codemod.transforms.shared.sensitive import sensitive_calls
from codemod.transforms.shared.text.dialect import may_differ_when_joined, read_as_provider
from codemod.transforms.shared.text.known_text import STRING_AT, known_fragments
from codemod.transforms.shared.text.layers import Layers, NotPlain
from codemod.transforms.shared.text.strings import write_string
from codemod.transforms.shared.text.unseen import optional_types, report_unseen
from codemod.transforms.shared.text.usage import Usage
from codemod.transforms.shared.variables import Variables
from codemod.transforms.template_file.local import Renderer, local_rule, to_local

_OLD_DIALECT = r"\$\$\$\{|%\$\{|[$%]\{[^}]*\b(?:list|map)\("
_READS_FILES = re.compile(r"file\w*|templatefile")


def _render(renderer: Renderer) -> Code:
    context, fix, template, variables = renderer.context, renderer.fix, renderer.template, renderer.variables
    assert template
    fix.require(versions.TEMPLATESTRING, "templatestring, for a template that is only known when Terraform runs,")
    node, usage = unwrap(template), Usage(context, fix)
    usage.complete = False
    usage.has_text = isinstance(node, Template) and _has_text(node)
    is_hil = context.language.dialect is Dialect.HIL
    if is_hil:
        text = _from_provider_1(context, fix, node, variables, usage)
    else:
        converted = _own_string(context, fix, node, variables, usage) if isinstance(node, Template) else None
        _check_known_text(context, fix, node, usage, skip=node if converted else None)
        text = converted or variables.copier_for(node).value(node)
    if function := next(filter(_READS_FILES.fullmatch, sorted(usage.functions)), None):
        raise Refusal("T303.file-function", f"the template calls {function}(), which templatestring does not allow")

    is_reference = isinstance(node, Ref) and bool(node.steps) and not any("splat" in step.kind for step in node.steps)
    if _may_be_null(node, context.module):
        text, is_reference = [*variables.copier.operand(node), ' == null ? "" : ', *text], False
    elif not is_hil and _may_be_no_string(node, context.module):
        text, is_reference = call("tostring", text), False
    if not is_reference or is_hil:
        text = renderer.locals.helper("source", text)
    report_unseen(context, fix, is_shown=bool(usage.uses) or _holds_a_file(context, fix, node))
    return renderer.as_string(sensitive_calls.templatestring_call(context, text, variables.argument(usage)), usage)


def _has_text(template: Template) -> bool:
    """Whether the provider surely saw more than a single `${...}`."""
    first, last = template.children[0], template.children[-1]
    starts_plainly = isinstance(first, Text) and first.value[:1] not in ("", "$")
    ends_plainly = isinstance(last, Text) and last.value[-1:] not in ("", "}")
    texts = "".join(part.value for part in template.children if isinstance(part, Text) and part.parent is template)
    return starts_plainly or ends_plainly or (bool(texts) and not re.search(r"[${}]", texts))


def _may_be_null(node: Node, module: Module) -> bool:
    """Whether a template may be null, which the provider took for an empty one."""
    if isinstance(node, Conditional):
        tested = node.children[0].text
        branches = map(unwrap, node.children[1:])
        return any(_may_be_null(branch, module) for branch in branches if branch.text not in tested or is_null(branch))
    if is_call(node, "tostring"):
        return _may_be_null(unwrap(node.children[0]), module)
    is_never = isinstance(node, Call) and node.name == "coalesce"
    return not is_never and any(map(_gives_null, origins(node, module, inputs=True)))


def _gives_null(origin: Origin) -> bool:
    node, module, keys = origin
    if isinstance(node, Call):
        is_decoded = node.name in ("jsondecode", "yamldecode") and bool(keys)
        return is_decoded or node.name == "one" or (node.name == "tostring" and _may_be_null(node, module))
    return is_null(node) or any(len(c.children) < 2 or is_null(c.children[1]) for c in optional_types(origin))


def _holds_a_file(context: Context, fix: Fix, node: Node) -> bool:
    return any(not what.startswith(STRING_AT) for _, what in known_fragments(context, fix, node, context.module, set()))


def _may_be_no_string(node: Node, module: Module) -> bool:
    given = (type_of(origin.node, origin.module) for origin in origins(node, module, inputs=True) if not origin.keys)
    return type_of(node, module) != "string" and not {"number", "bool"}.isdisjoint(given)


def _from_provider_1(context: Context, fix: Fix, node: Node, variables: Variables, usage: Usage) -> Code:
    """Code that converts a template of provider 1.x when Terraform runs: it took $$ for $, and had no directives."""
    text = call("replace", variables.copier_for(node).argument(node), ['"$$"'], [quote('${"$"}')])
    if not isinstance(node, Template) or "%{" in node.text:
        text = call("replace", text, [quote("%{")], [quote("%%{")])
    for fragment, what in known_fragments(context, fix, node, context.module, set()):
        try:
            template, _, function_edits = read_as_provider(context, fix, Source(fragment), what)
        except HclError:
            continue
        if function_edits or fragment.startswith("\ufeff"):
            raise Refusal("T303.old-syntax", f"Terraform would read the template in {what} differently")
        usage.add(template)
    return text


def _own_string(context: Context, fix: Fix, node: Template, variables: Variables, usage: Usage) -> Code | None:
    """The block's own string, converted, if the provider read its known text differently."""
    try:
        layers = Layers(context, fix, node, look_through=False)
        source = Source(layers.text)
        template, text_edits, function_edits = read_as_provider(context, fix, source, "the inline template")
    except (HclError, NotPlain):
        return None
    if not text_edits and not function_edits:
        return None
    usage.add(template)
    text = plain_text(splice(source, 0, len(source.text), text_edits + function_edits))
    return write_string(layers.parts(text, variables), node)


def _check_known_text(context: Context, fix: Fix, node: Node, usage: Usage, skip: Node | None) -> None:
    module, seen = context.module, set[Node]()
    for origin in origins(node, module):
        if is_call(origin.node, "file") and not origin.keys and origin.module is module:
            seen.add(origin.node)
            usage.read_files(origin.node.children[0])
    fragments = list(known_fragments(context, fix, node, module, seen))
    if len(fragments) > 1 and may_differ_when_joined([fragment for fragment, _ in fragments]):
        raise Refusal("T303.old-syntax", "Terraform may read the $ or % between two parts of the template differently")
    for fragment, what in fragments[1:] if skip else fragments:
        try:
            template, text_edits, function_edits = read_as_provider(context, fix, Source(fragment), what)
        except HclError:  # a piece that only makes a template together with others
            if re.search(_OLD_DIALECT, fragment):
                raise Refusal(
                    "T303.old-syntax", f"Terraform may read the part of the template in {what} differently"
                ) from None
            continue
        if text_edits or function_edits:
            raise Refusal("T303.old-syntax", f"Terraform would read the template in {what} differently")
        usage.add(template)


RULE = local_rule("template-string", lambda context: to_local(context, _render), order=3)
