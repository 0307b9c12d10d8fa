"""template_file becomes a local. `file(...)` becomes templatefile; other templates go to the rules beside this."""

from __future__ import annotations

from collections.abc import Callable

from codemod.analysis import versions
from codemod.analysis.flow import Flow
from codemod.analysis.graph import waits_for_a_resource
from codemod.analysis.types import is_inert, type_matters
from codemod.analysis.values import is_call
from codemod.engine.draft import Draft
from codemod.engine.edits import Code, Edit
from codemod.hcl.nodes import Conditional, Node, Ref, owner
from codemod.hcl.template import unwrap
from codemod.transforms.checks import replacements
from codemod.transforms.checks.late_files import refuse_late_files, refuse_late_reads
from codemod.transforms.passes import ordering, sensitive_outputs
from codemod.transforms.template import path_root, switched_off
from codemod.transforms.template.copier import Copier, call
from codemod.transforms.template.instances import Instances, Locals, replace_block
from codemod.transforms.template.references import Readers
from codemod.transforms.template.usage import Usage, required_names
from codemod.transforms.template.variables import Variables, is_impure

ATTRIBUTES = ("filename", "id", "rendered", "template", "vars")


def rewrite(draft: Draft) -> None:
    draft.rule = "template-file"
    draft.accept_only("template", "vars")
    draft.require(versions.FUNCTIONS, "the replacement")
    name = draft.unit.replacement[-1]
    readers, instances = Readers(draft, ATTRIBUTES), Instances(draft)
    found = Locals(instances)
    renderer = _Renderer(draft, found, readers)
    variables = renderer.variables
    if "vars" in readers.attributes and variables.node and is_impure(variables.node):
        variables.shared = found.helper("inputs", call("tomap", variables.strings()))
    read_back = [attribute for attribute in ("template", "vars") if attribute in readers.attributes]
    for attribute in read_back:
        found.helper(attribute, [])  # they stand first, but what the template uses must be known for them
    body = sensitive_outputs.plain_result(draft, readers.attributes, renderer.rendered())
    refuse_late_reads(draft, checked=renderer.paths)
    switched_off.check_own_rendering(draft, variables.required)
    switched_off.keep_readers_valid(draft, readers)
    values: dict[str, Code] = {attribute: renderer.read_back(attribute) for attribute in read_back}
    if readers.needs_objects:
        rendered = found.helper("rendered", body) if "id" in readers.attributes else body
        values |= {"filename": ["tostring(null)"], "id": call("sha256", rendered), "rendered": rendered}
        lines = ([f"{attribute} = ", *values[attribute], "\n"] for attribute in readers.attributes)
        body = ["{\n", *(piece for line in lines for piece in line), "}"]
    elif "filename" in readers.attributes:
        found.helper("filename", ["tostring(null)"])

    anchor = ordering.keep_order(draft, variables.dropped, variables.unused)
    found.define(name, *anchor(instances.collect(body)))
    replace_block(draft, "locals", found.body, [])

    def local_for(attribute: str) -> tuple[str, str]:
        holder = name if attribute in ("id", "rendered") else found.name(attribute)
        return f"local.{holder}", "sha256" if attribute == "id" else ""

    readers.redirect(f"local.{name}", local_for)
    sensitive_outputs.follow(draft, readers.attributes)
    replacements.check_local_or_data_source(draft)


class _Renderer:
    def __init__(self, draft: Draft, found: Locals, readers: Readers) -> None:
        self.draft, self.locals, self.readers = draft, found, readers
        self.template = draft.target.get("template")
        self.choices = self._choices(self.template) if self.template else []
        self.paths = [choice.children[0] for choice in self.choices if is_call(choice, "file")]
        self.copier = found.instances.copier.also(path_root.anchor_read_paths(draft, self.paths))
        self.variables = Variables(draft, self.copier)

    def _local_behind(self, node: Node) -> Node | None:
        module = self.draft.module
        if isinstance(node, Ref) and node.root == "local" and not node.rest and not self.draft.unit.cautious:
            definitions = module.local(node.address[-1])
            if len(definitions) == 1 and not is_inert(node, module) and not is_impure(definitions[0]):
                return definitions[0].value
        return None

    def _choices(self, node: Node) -> list[Node]:
        """The expressions that the template may be, behind conditions and locals."""
        node = unwrap(node)
        if isinstance(node, Conditional):
            return [choice for branch in node.children[1:] for choice in self._choices(branch)]
        behind = self._local_behind(node)
        return self._choices(behind) if behind else [node]

    def _rebuild(self, node: Node, code_for: Callable[[Node], Code]) -> Copier:
        """A copier that writes `node` with each choice replaced."""
        node = unwrap(node)
        if isinstance(node, Conditional):
            branches = (self._rebuild(branch, code_for).substitutions for branch in node.children[1:])
            return Copier(dict.fromkeys(edit for edits in branches for edit in edits))
        behind = self._local_behind(node)
        if behind is None:
            return self.copier.also([Edit.replacing(node, *code_for(node))])
        self.draft.copied_locals.append(owner(behind).name)
        inner = self._rebuild(behind, code_for)
        is_branch = isinstance(node.parent, Conditional)
        return self.copier.also([Edit.replacing(node, *(inner.operand(behind) if is_branch else inner.value(behind)))])

    def read_back(self, attribute: str) -> Code:
        """A local for an argument that other code reads back."""
        from codemod.transforms.template.read_back import template_attribute, vars_attribute

        if attribute == "template":
            return self.locals.helper("template", template_attribute(self.draft, self.copier))
        return self.locals.helper("vars", vars_attribute(self.variables, self.readers))

    def rendered(self) -> Code:
        draft, template = self.draft, self.template
        if template and len(self.paths) == len(self.choices):
            path = self._rebuild(template, lambda choice: self.copier.argument(choice.children[0])).argument(template)
            return self._templatefile(self.paths, path)
        from codemod.transforms.template_file import inline as inline_template
        from codemod.transforms.template_file import run_time as template_string

        draft.rule = "inline-template"
        texts = [choice for choice in self.choices if not is_call(choice, "file")]
        inliner = inline_template.prepare(draft, texts, self.variables, self.locals)
        if template is None:
            return ['""']
        if inliner is None:
            code, usage = template_string.rendered(draft, template, self.variables, self.locals)
            return self._as_string(code, usage)

        def code_for(choice: Node) -> Code:
            if choice in texts:
                return inliner.write(choice)
            return self._templatefile(list(choice.children), self.copier.argument(choice.children[0]))

        code = self._rebuild(template, code_for).value(template)
        is_all_inline = len(inliner.inlines) == len(self.choices)
        self.variables.required = required_names([found.inner for found in inliner.inlines.values() if is_all_inline])
        return code

    def _templatefile(self, paths: list[Node], path: Code) -> Code:
        usage = Usage(self.draft)
        for node in paths:
            refuse_late_files(self.draft, node)
            usage.add_files(node)
        path = sensitive_outputs.plain_path(self.draft, paths, path)
        return self._as_string(call("templatefile", path, self.variables.argument(usage)), usage)

    def _as_string(self, code: Code, usage: Usage) -> Code:
        readings = [reading for reading in self.readers.readings if not reading.is_dependency]
        is_seen = self.draft.unit.cautious or any(
            owner(reading.ref).name == "for_each" or type_matters(reading.ref, None) for reading in readings
        )
        is_needed = is_seen and (usage.may_give_non_string or self._needs_a_type_in_the_plan())
        return call("tostring", code) if is_needed else code

    def _needs_a_type_in_the_plan(self) -> bool:
        """While the map of vars is unknown, so is the type, and flatten cannot tell that this is one element."""
        draft, given = self.draft, self.variables.node
        if given is None or self.variables.is_literal:
            return False
        sinks = Flow(secret=False).from_attribute(draft.module, draft.target.address, "rendered")
        is_counted = any(sink.attribute.name in ("count", "for_each") for sink in sinks)
        return is_counted and any(waits_for_a_resource(draft.module, ref) for ref in given.references)
