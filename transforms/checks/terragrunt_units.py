"""A Terragrunt unit changes the block in a way that cannot be followed."""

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
from codemod.engine.kinds import Check, Objection, Rewrite
from codemod.hcl.nodes import Access, Address, Node, Source, top_block
from codemod.hcl.scan import HclError
from codemod.hcl.template import constant
from codemod.transforms.shared.text.dialect import read_as_provider
from codemod.transforms.shared.text.known_text import known_fragments


def find(rewrite: Rewrite) -> Iterator[Objection]:
    context = rewrite.context
    if context.module.workspace.repository.terragrunt:
        yield from map(Objection, _named_out_of_reach(context))
        if any(member.folder.units for member in context.module.lineage):
            reasons = {
                "T231.computed-block": _computed_parts(context),
                "T231.generated-template": _generated_templates(context),
                "T231.dependency-template": _templates_from_dependencies(context),
                "T231.conflicting-units": _names_of_two_meanings(context),
                "T231.shared-template": _templates_read_by_units(rewrite),
            }
            yield from (Objection(text, cause=cause) for cause, texts in reasons.items() for text in texts)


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
            yield f"a Terragrunt unit copies {context.show(path)} over its module"


def _computed_parts(context: Context) -> Iterator[str]:
    """The parts of the block that Terragrunt interpolates, but for the vars of a template file, which are copied."""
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
    """The arguments and locals that make the template or name its files."""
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
    """The templates that are another unit's output, and that Terraform would read differently."""
    template = context.target.get("template")
    if template is None:
        return
    for node, module in _dependency_outputs(template, context.module):
        for text, what in known_fragments(context, Fix(), node, module, set()):
            with suppress(HclError):  # no template
                if any(read_as_provider(context, Fix(), Source(text), what)[1:]):
                    yield f"a dependency passes the template in {what}, which Terraform would read differently"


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
    """The names that Terragrunt units define differently. The analysis reads only one definition of each."""
    module = context.module
    if not module.folder.laid_over:
        return
    for block in context.target.overrides:
        if block.source.path in module.folder.laid_over and (module.callers or len(module.folder.units) > 1):
            yield f"{context.place(block)} overrides it for some Terragrunt units only"
    addresses: list[Address] = [ref.address for ref in context.target.inputs_through_locals]
    if context.target.is_multiple or context.target.block.type == "resource":
        addresses += [top_block(ref).address for ref in context.target.references]
    for address in dict.fromkeys(addresses):
        blocks = module.definitions(address)
        laid_over = [block for block in blocks if block.source.path in module.folder.laid_over]
        if laid_over and len({block.text for block in blocks}) > 1 and not is_template_block(blocks[0]):
            yield f"Terragrunt units define {'.'.join(address)} differently, as at {context.place(laid_over[0])}"


def _templates_read_by_units(rewrite: Rewrite) -> Iterator[str]:
    """The edited templates that a Terragrunt unit reads. T302 only covers a module's own `file` calls."""
    module = rewrite.context.module
    for path in rewrite.fix.edited_templates:
        for member in module.lineage:
            for unit in member.folder.units:
                if path in unit.files_read:
                    yield f"{module.show(path)} needs an edit, but the unit {module.show(unit.folder)} reads it too"


CHECK = Check("T231.unit-reference", find)
