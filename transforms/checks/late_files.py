"""The block reads a file that apply writes, and the new code would read it during the plan."""

from collections.abc import Iterator
from typing import NamedTuple

from codemod.analysis.dependencies.graph import dependency_list, is_computed, upstream
from codemod.analysis.expressions.values import ANY, is_call, origins, reads_a_file
from codemod.analysis.files.path_expressions import calls_a_file_function
from codemod.analysis.files.paths import absolute_patterns
from codemod.analysis.files.writers import WRITTEN_PATH, anything_writes, may_write, possible_writers, writes
from codemod.analysis.module import Module, ModuleCall
from codemod.archived import TEMPLATE_DIR, TEMPLATE_FILE
from codemod.engine.context import Context
from codemod.engine.fix import Fix
from codemod.engine.kinds import Check, Objection, Rewrite
from codemod.hcl.nodes import Block, Call, Node, Ref
from codemod.hcl.template import Template, unwrap
from codemod.transforms.template_file.local import choices_of


class LateRead(NamedTuple):
    objection: Objection
    is_awaited: bool = False  # a depends_on makes the block wait for the writer, whatever becomes of its inputs


def find(rewrite: Rewrite) -> Iterator[Objection]:
    return (read.objection for read in late_reads(rewrite.context, rewrite.fix))


def late_reads(context: Context, fix: Fix) -> Iterator[LateRead]:
    for path in paths_read(context):
        yield from _writers_of(context, path)
    if source := context.target.get("source_dir"):
        for _, block in upstream(context.module, source.references):
            if block.type == "resource":
                text = f"source_dir comes from {'.'.join(block.address)}, and fileset runs before apply"
                yield LateRead(Objection(text, cause="T401.computed-source-dir"))
    for call, what in fix.file_reads:
        for read in _read_in_template(context, call, what):
            if not read.objection.can_assume and what in fix.possible_templates:
                text = f"{what} is never the template: {read.objection.text}"
                yield read._replace(objection=Objection(text, can_assume=True))
            else:
                yield read


def paths_read(context: Context) -> list[Node]:
    """The source folder or the template files, and the path of each other file function in the block's arguments."""
    module, target, template = context.module, context.target, context.target.get("template")
    if target.kind == TEMPLATE_DIR:
        return list(filter(None, [target.get("source_dir")]))
    sources = choices_of(template, context)
    if template and not all(isinstance(node, Template) or is_call(node, "file") for node in sources):
        sources += [node for node, scope, keys in origins(template, module) if scope is module and not keys]
    paths = [node.children[0] for node in sources if is_call(node, "file")]
    arguments = filter(None, (template, target.get("vars")))
    for node in (node for argument in arguments if calls_a_file_function(argument) for node in argument.walk()):
        if isinstance(node, Call) and reads_a_file(node) and node.children[0] not in paths:
            if not any(is_computed(ref, module) for ref in node.children[0].references):
                paths.append(node.children[0])
    return paths


def _writers_of(context: Context, path: Node) -> Iterator[LateRead]:
    wanted, listed = absolute_patterns(path, context.module), _behind_depends_on(context)
    for scope, block in [*listed, *_behind_inputs(context, wanted)]:
        if block is not context.target.block and writes(scope, block, wanted):
            text = f"{context.describe(block)} writes a file that this block reads, and only during apply"
            yield LateRead(Objection(text), is_awaited=(scope, block) in listed)
    for address in (".".join(block.address) for scope, block in listed if may_write(scope, block, wanted)):
        text = f"the provisioner of {address} does not write {path.text}, which is now read before it runs"
        yield LateRead(Objection(text, can_assume=True, cause="T401.possible-writer"), is_awaited=True)


def _behind_depends_on(context: Context) -> list[tuple[Module, Block]]:
    """The blocks that the depends_on of the block, or of a call above it, waits for.

    Following references is slow, so this is empty unless some resource writes files.
    """
    module = context.module
    stated = [(module, dependency_list(context.target.get("depends_on")))]
    for call in module.calls_above_with_depends_on:
        stated.append((call.caller, dependency_list(call.block.get("depends_on"))))
    group = (other for other in module.workspace.modules.values() if not other.folder.errors)
    if not any(refs for _, refs in stated) or not any(map(possible_writers, group)):
        return []
    return [found for caller, refs in stated for found in upstream(caller, refs)]


def _behind_inputs(context: Context, wanted: list[str]) -> list[tuple[Module, Block]]:
    """The blocks that the block's inputs wait for. Empty unless a resource nearby writes these paths."""
    module = context.module
    related = [*module.lineage_where(possible_writers), *(call.target for call in _children(module) if call.target)]
    is_written = any(anything_writes(scope, wanted) for scope in related)
    return list(upstream(module, context.target.inputs)) if is_written else []


def _children(module: Module) -> list[ModuleCall]:
    others = (module.workspace.modules.get(path) for path in module.folder.calls)
    return module.calls if any(other and possible_writers(other) for other in others) else []


def _read_in_template(context: Context, call: Call, what: str) -> Iterator[LateRead]:
    """The late reads of a file function in a template, which the provider also ran only after waiting."""
    module, target, path = context.module, context.target, unwrap(call.children[0])
    given, names = target.get("vars"), {ref.root for ref in path.references}
    values = [entry.value for entry in target.var_entries if entry.name in names]
    if isinstance(path, Ref) and len(values) == 1:
        path = values[0]
    yield from _writers_of(context, path)
    for node, scope, _ in origins(path, module):
        if isinstance(node, Ref) and node.root != TEMPLATE_DIR:
            if scope.attributes_read(node) == [WRITTEN_PATH.get(node.root)]:
                text = f"{'.'.join(node.address)} writes a file that this block reads, and only during apply"
                yield LateRead(Objection(text))
    if not any(ANY in pattern for pattern in absolute_patterns(path, module)):
        return
    sources = values if len(values) == len(names) else filter(None, [given])
    naming = upstream(module, [ref for node in sources for ref in node.references])
    awaited = upstream(module, target.inputs + dependency_list(target.get("depends_on")))
    suspects = [block for _, block in naming if block.type == "resource"]
    suspects += [block for scope, block in awaited if block in possible_writers(scope)]
    if suspects:
        address = ".".join(suspects[0].address)
        text = f"{address} does not write the file that {call.text} in {what} now reads during the plan"
        listed = {block for _, block in _behind_depends_on(context)}
        yield LateRead(
            Objection(text, can_assume=True, cause="T401.possible-writer"), is_awaited=listed.issuperset(suspects)
        )


CHECK = Check("T401.written-during-apply", find, (TEMPLATE_FILE, TEMPLATE_DIR))
