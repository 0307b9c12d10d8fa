import os
from collections.abc import Iterator
from contextlib import suppress

from codemod.analysis.expressions.values import ANY, is_call, origins, select
from codemod.analysis.files.paths import absolute_patterns, may_cover
from codemod.analysis.module import Module
from codemod.analysis.providers import is_template_block
from codemod.analysis.workspace import lone_module
from codemod.engine.context import Context
from codemod.engine.fix import Fix
from codemod.engine.kinds import Check, Explanation, Objection, Rewrite
from codemod.hcl.nodes import Access, Address, Node, Source, top_block
from codemod.hcl.scan import HclError
from codemod.hcl.template import constant
from codemod.transforms.shared.text.dialect import understand
from codemod.transforms.shared.text.known_text import known_fragments

T230 = Explanation(
    "T230",
    "Generated code names the provider",
    "Take the provider out of that code by hand, or write the code as a heredoc in its generate block.",
    "A Terragrunt generate block writes code that declares or uses the provider. The code is computed, or no unit "
    "could be traced to the block, so it cannot be edited where it stands.",
    'generate "versions" {\n  path     = "versions.tf"\n  contents = templatefile("versions.tftpl", {})\n}',
    "Edit the text that the block generates from, once no unit has a template block.",
)
T231 = Explanation(
    "T231",
    "A Terragrunt unit changes the block in a way that cannot be followed",
    "Migrate the block by hand, and plan each unit.",
    "Terragrunt computes a part of the block, its template or a reference to it, or units give different meanings "
    "to a name that the block depends on. No rewrite can be shown to suit every unit.",
    'generate "boot" {\n  path     = "boot.tpl" # the block reads this file\n  contents = local.boot\n}',
    "Keep the template as a file in the unit's folder, and pass what varies through inputs.",
)
T930 = Explanation(
    "T930",
    "Terragrunt configuration was not read",
    "Plan the unit on a machine without the provider, or run `codemod rehearse` on it.",
    "A source, an include or generated code depends on what only a run can tell, or its file cannot be parsed. "
    "The unit may still use the provider, and its inputs and files were not taken into account.",
    'terraform {\n  source = run_cmd("./find-module")\n}',
    "Spell the path with locals and Terragrunt's path functions.",
)


def find(rewrite: Rewrite) -> Iterator[Objection]:
    context = rewrite.context
    if context.module.workspace.repository.terragrunt:
        yield from map(Objection, _named_out_of_reach(context))
        if any(member.folder.units for member in context.module.lineage):
            yield from map(Objection, _computed_parts(context))
            yield from map(Objection, _generated_templates(context))
            yield from map(Objection, _templates_from_dependencies(context))
            yield from map(Objection, _names_of_two_meanings(context))
            yield from map(Objection, _templates_read_by_units(rewrite))


def _named_out_of_reach(context: Context) -> Iterator[str]:
    module, address = context.module, context.target.address
    assert module.workspace.repository.terragrunt
    above = [member.folder for member in module.lineage[1:]]
    for path, line in module.workspace.repository.terragrunt.out_of_reach(address, module.folder, above):
        yield f"{context.show(path)}:{line} may refer to it, in code that cannot be rewritten with it"
    # A folder in a unit is copied over the child module of that name.
    for path in module.with_overlays(module.path, ANY):
        folder = module.workspace.repository.folders.get(path)
        if folder and folder is not module.folder and folder.mentions_provider:
            yield f"a unit copies {context.show(path)} over its module"


def _computed_parts(context: Context) -> Iterator[str]:
    """A var of a template file is copied as it stands. Anything else would be taken for the text that it shows."""
    from codemod.project.terragrunt.generated import STAND_IN

    target = context.target
    template = target.get("template")
    is_file = template is not None and all(is_call(o.node, "file") for o in origins(template, context.module))
    parts: list[Node] = [target.block, *_locals_behind(context)]
    copied = [entry.value for entry in target.var_entries if is_file]
    for part in parts:
        for found in STAND_IN.finditer(part.source.text, part.start, part.end):
            if found[1] or not any(v.source is part.source and v.start <= found.start() < v.end for v in copied):
                yield f"Terragrunt computes a part of it at {context.place(part)}"


def _locals_behind(context: Context) -> list[Node]:
    """Those that make the template or name its files."""
    nodes = [node for name in ("template", "source_dir", "destination_dir") if (node := context.target.get(name))]
    for node in nodes:
        names = (ref.address[-1] for ref in node.references if ref.root == "local")
        nodes += [item for name in names for item in context.module.local(name) if item not in nodes]
    return nodes


def _generated_templates(context: Context) -> Iterator[str]:
    module, overlays = context.module, context.module.workspace.repository.terragrunt
    assert overlays
    template, paths = context.target.get("template"), [context.target.get("source_dir")]
    found = origins(template, module, inputs=True) if template else []
    read = [(node.children[0], scope) for node, scope, _ in found if is_call(node, "file")]
    read += [(path, module) for path in paths if path]
    patterns = [pattern for path, scope in read for pattern in absolute_patterns(path, scope)]
    for member in module.lineage:
        for fixed in overlays.fixed_over(member.folder):
            is_template = fixed.name and not fixed.name.endswith((".tf", ".tfvars"))
            if is_template and any(may_cover(p, os.path.join(member.path, fixed.name)) for p in patterns):
                yield f"its template {fixed.name} is generated at {context.show(fixed.path)}:{fixed.line}"


def _templates_from_dependencies(context: Context) -> Iterator[str]:
    """An input may be another unit's output, whose text the repository shows."""
    template = context.target.get("template")
    if template is None:
        return
    for node, module in _dependency_outputs(template, context.module):
        for text, what in known_fragments(context, Fix(), node, module, set()):
            with suppress(HclError):  # no template
                if any(understand(context, Fix(), Source(text), what)[1:]):
                    yield f"a dependency gives it the template in {what}, which Terraform would read differently"


def _dependency_outputs(template: Node, module: Module) -> Iterator[tuple[Node, Module]]:
    from codemod.project.terragrunt.config import OUTPUTS_OF

    repository = module.workspace.repository
    for origin in origins(template, module, inputs=True):
        calls = (node for node in origin.node.walk() if is_call(node, OUTPUTS_OF))
        for call in calls if origin.node.mentions(OUTPUTS_OF) else ():
            steps = [step.name for step in call.parent.steps] if isinstance(call.parent, Access) else origin.keys
            units = (unit for unit in repository.units if unit.site.folder == constant(call.children[0]))
            for folder in filter(None, (repository.folders.get(path) for unit in units for path in unit.modules)):
                other = lone_module(repository, folder)
                if steps and (value := other.argument(("output", steps[0] or ""), "value")):
                    found = origins(value, other, inputs=True)
                    for key in steps[1:]:
                        found = select(found, key or None, inputs=True)
                    yield from ((each.node, each.module) for each in found)


def _names_of_two_meanings(context: Context) -> Iterator[str]:
    """The analysis reads one definition of a block or a variable, so those of other units must equal it."""
    module = context.module
    if not module.folder.laid_over:
        return
    for block in context.target.overrides:
        if block.source.path in module.folder.laid_over and (module.callers or len(module.folder.units) > 1):
            yield f"{context.place(block)} overrides it for some units only"
    addresses: list[Address] = [ref.address for ref in context.target.inputs_through_locals]
    if context.target.is_multiple or context.target.block.type == "resource":
        addresses += [top_block(ref).address for ref in context.target.references]
    for address in dict.fromkeys(addresses):
        blocks = module.definitions(address)
        laid_over = [block for block in blocks if block.source.path in module.folder.laid_over]
        if laid_over and len({block.text for block in blocks}) > 1 and not is_template_block(blocks[0]):
            yield f"units differ in {'.'.join(address)}, as at {context.place(laid_over[0])}"


def _templates_read_by_units(rewrite: Rewrite) -> Iterator[str]:
    """Only a module's own `file` calls are compared by T302."""
    module = rewrite.context.module
    for path in rewrite.fix.edited_templates:
        for member in module.lineage:
            for unit in member.folder.units:
                if path in unit.files_read:
                    yield f"{module.show(path)} needs an edit, but the unit {module.show(unit.folder)} reads it too"


CHECK = Check(T231, find)
