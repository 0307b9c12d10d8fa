"""What the three rules for template_file share: the local, its consumers, and the choices that a template may be."""

from __future__ import annotations

from collections.abc import Callable

from codemod.analysis.compatibility import versions
from codemod.analysis.dependencies.flow import Flow
from codemod.analysis.dependencies.graph import waits_for_a_resource
from codemod.analysis.expressions.read_as_text import is_read_as_text
from codemod.analysis.expressions.types import is_inert, type_matters
from codemod.analysis.expressions.values import is_call
from codemod.analysis.schema import block_schema
from codemod.archived import TEMPLATE_FILE
from codemod.engine.context import Context
from codemod.engine.edits import Code, Edit
from codemod.engine.fix import Fix
from codemod.engine.kinds import Rule
from codemod.hcl.nodes import Conditional, Node, Ref, owner, top_block
from codemod.hcl.template import unwrap
from codemod.transforms.shared import path_root
from codemod.transforms.shared.copier import Copier, call
from codemod.transforms.shared.plans import ordering, zero_count
from codemod.transforms.shared.references import BlockReference, Consumers
from codemod.transforms.shared.repetition.instances import Instances, Locals, replace_block
from codemod.transforms.shared.repetition.switch import as_switch
from codemod.transforms.shared.sensitive import sensitive_calls
from codemod.transforms.shared.sensitive.new_sensitivity import NewSensitivity
from codemod.transforms.shared.text.usage import Usage
from codemod.transforms.shared.variables import Variables, is_impure

ATTRIBUTES = ("filename", "id", "rendered", "template", "vars")
_UNIQUE_VARS = "The nonce makes each call unique: Terraform rejects two results of templatefile for equal vars."


def local_rule(name: str, rewrite: Callable[[Context], Fix | None], *, order: int) -> Rule:
    return Rule(name, TEMPLATE_FILE, ("template", "vars"), ("local",), rewrite, options=("path-root",), order=order)


def choices_of(node: Node | None, context: Context) -> list[Node]:
    """The expressions that a template may be, behind conditions and locals."""
    if node is None:
        return []
    node = unwrap(node)
    if isinstance(node, Conditional):
        return [choice for branch in node.children[1:] for choice in choices_of(branch, context)]
    return choices_of(_local_behind(node, context), context) or [node]


def _local_behind(node: Node, context: Context) -> Node | None:
    if isinstance(node, Ref) and node.root == "local" and not node.rest and not context.is_module_neutral:
        definitions = context.module.local(node.address[-1])
        if len(definitions) == 1 and not is_inert(node, context.module) and not is_impure(definitions[0]):
            return definitions[0].value
    return None


def to_local(context: Context, render: Callable[[Renderer], Code | None], *, may_switch: bool = True) -> Fix | None:
    """Rewrites a template_file as a local.

    `render` gives the code for the text of one instance, or None if its rule cannot write that.
    """
    fix = Fix()
    fix.require(versions.FUNCTIONS, "the replacement")
    name = context.group.replacement[-1]
    consumers = Consumers(context, fix, ATTRIBUTES)
    zero_count.keep_consumers_valid(context, fix, consumers)
    may_switch = may_switch and not fix.validation_failures
    instances = Instances(context, fix, as_switch(context, consumers) if may_switch else None)
    found = Locals(instances)
    renderer = Renderer(context, fix, found, consumers)
    variables = renderer.variables
    if "vars" in consumers.attributes and variables.node and is_impure(variables.node):
        variables.shared = found.helper("inputs", call("tomap", variables.strings()))
    read_back = [attribute for attribute in ("template", "vars") if attribute in consumers.attributes]
    for attribute in read_back:
        found.helper(attribute, [])  # they stand first, but what the template uses must be known for them
    if (text := render(renderer)) is None:
        return None
    new_sensitivity = NewSensitivity(context, consumers.attributes)
    body = sensitive_calls.plain_result(context, fix, new_sensitivity, text)
    values: dict[str, Code] = {attribute: renderer.read_back(attribute) for attribute in read_back}
    if consumers.needs_objects:
        rendered = found.helper("rendered", body) if "id" in consumers.attributes else body
        values |= {"filename": ["tostring(null)"], "id": call("sha256", rendered), "rendered": rendered}
        lines = ([f"{attribute} = ", *values[attribute], "\n"] for attribute in consumers.attributes)
        body = ["{\n", *(piece for line in lines for piece in line), "}"]
    elif "filename" in consumers.attributes:
        renderer.read_back("filename")

    anchor = ordering.keep_order(context, fix, variables.dropped, variables.unused)
    if instances.switch and fix.deferral and fix.deferral.kept_unknown:
        return to_local(context, render, may_switch=False)  # only the texts may be unknown, and not the empty one
    value, comment = anchor(instances.collect(body, off='""'))
    found.define(name, value, f"{_UNIQUE_VARS} {comment}".strip() if fix.needs_unique_vars else comment)
    replace_block(context, fix, "locals", found.body, [])

    def local_for(attribute: str) -> tuple[str, str]:
        holder = name if attribute in ("id", "rendered") else found.name(attribute)
        return f"local.{holder}", "sha256" if attribute == "id" else ""

    consumers.redirect(f"local.{name}", local_for)
    sensitive_calls.follow(fix, new_sensitivity)
    fix.required_vars = list(variables.required)
    return fix if consumers.readings else _removal(context, fix) or fix


def _removal(context: Context, rewritten: Fix) -> Fix | None:
    from codemod.transforms.template_file.unread import removal

    return removal(context, rewritten)


def _has_no_schema(reading: BlockReference) -> bool:
    """Whether the consumer's argument may be a bool, which takes "1" but not 1."""
    block = top_block(reading.ref)
    return block.type in ("resource", "data") and block_schema(block.address) is None


class Renderer:
    def __init__(self, context: Context, fix: Fix, found: Locals, consumers: Consumers) -> None:
        self.context, self.fix, self.locals, self.consumers = context, fix, found, consumers
        self.template = context.target.get("template")
        self.choices = choices_of(self.template, context)
        self.paths = [choice.children[0] for choice in self.choices if is_call(choice, "file")]
        self.copier = found.instances.copier.also(path_root.anchor_read_paths(context, self.paths))
        self.variables = Variables(context, fix, self.copier)

    def rebuild(self, node: Node, code_for: Callable[[Node], Code]) -> Copier:
        """A copier that writes `node` with each choice replaced."""
        node = unwrap(node)
        if isinstance(node, Conditional):
            branches = (self.rebuild(branch, code_for).substitutions for branch in node.children[1:])
            return Copier(dict.fromkeys(edit for edits in branches for edit in edits))
        behind = _local_behind(node, self.context)
        if behind is None:
            return self.copier.also([Edit.replacing(node, *code_for(node))])
        inner = self.rebuild(behind, code_for)
        is_branch = isinstance(node.parent, Conditional)
        return self.copier.also([Edit.replacing(node, *(inner.operand(behind) if is_branch else inner.value(behind)))])

    def read_back(self, attribute: str) -> Code:
        """A local for an argument that other code reads back."""
        from codemod.transforms.shared.read_back import template_attribute, vars_attribute

        if attribute == "template":
            value = template_attribute(self.context, self.copier)
        else:
            value = vars_attribute(self.variables, self.consumers) if attribute == "vars" else ["tostring(null)"]
        references = [] if self.consumers.needs_objects else self.consumers.of_attribute(attribute)
        anchor = ordering.keep_order_of_argument(self.context, self.fix, attribute, references)
        return self.locals.helper(attribute, value, anchor)

    def templatefile(self, paths: list[Node], path: Code) -> Code:
        usage = Usage(self.context, self.fix)
        for node in paths:
            usage.add_files(node)
        path = sensitive_calls.plain_path(self.context, self.fix, paths, path)
        return self.as_string(call("templatefile", path, self.variables.argument(usage)), usage)

    def as_string(self, code: Code, usage: Usage) -> Code:
        readings = [reading for reading in self.consumers.readings if not reading.is_dependency]
        is_neutral = self.context.is_module_neutral
        is_needed = is_neutral or (usage.computes_non_string and any(map(_has_no_schema, readings)))
        if usage.may_give_non_string and (is_needed or not all(map(self._takes_any_type, readings))):
            return call("tostring", code)
        is_seen = is_neutral or any(owner(r.ref).name == "for_each" or type_matters(r.ref, None) for r in readings)
        return call("tostring", code) if is_seen and self._needs_a_type_in_the_plan() else code

    def _takes_any_type(self, reading: BlockReference) -> bool:
        ref, context = reading.ref, self.context
        if owner(ref).name == "for_each" or not reading.attribute:
            return False
        if self.locals.instances.switch:
            return True  # the other result of the conditional is a string
        if reading.attribute.name != "rendered":
            return not type_matters(ref, None)
        if expression := self.consumers.single_text(reading):
            return is_read_as_text(expression, context.module)
        return is_read_as_text(ref, context.module, (None,) if reading.is_list_of_texts else ())

    def _needs_a_type_in_the_plan(self) -> bool:
        """Whether count or for_each needs the result's type during the plan.

        While the map of vars is unknown, so is the type, and flatten cannot tell that this is one element.
        """
        context, given = self.context, self.variables.node
        if given is None or self.variables.is_literal:
            return False
        sinks = Flow(secret=False).from_attribute(context.module, context.target.address, "rendered")
        is_counted = any(sink.attribute.name in ("count", "for_each") for sink in sinks)
        return is_counted and any(waits_for_a_resource(context.module, ref) for ref in given.references)
