"""A template_file kept the plan's text. A local is evaluated again during apply, with the files that it reads."""

import os
import re
from collections.abc import Iterator

from codemod.analysis.dependencies.graph import dependency_list, is_computed, upstream, waits_for_a_resource
from codemod.analysis.expressions.values import ANY
from codemod.analysis.files.paths import absolute_patterns, normalize
from codemod.analysis.files.reads import Read, reads_behind
from codemod.analysis.files.writers import named_writers, possible_writers
from codemod.analysis.module import Module
from codemod.analysis.remember import remembered
from codemod.archived import TEMPLATE_FILE
from codemod.engine.context import Context
from codemod.engine.kinds import Check, Objection, Rewrite
from codemod.hcl.nodes import Block, Call, Node, Ref
from codemod.hcl.template import constant, unwrap
from codemod.project.files import is_within, real_path
from codemod.project.git_index import is_in_work_tree, tracked_mode


def find_rewritten(rewrite: Rewrite) -> Iterator[Objection]:
    context, module = rewrite.context, rewrite.context.module
    for read in _other_reads(rewrite):
        yield from _first_writer(context, read, _modules_that_write(module))
    for read in _reads_of(context, "template") if possible_writers(module) else ():
        # With no resource to wait for, the template is read as apply starts.
        yield from (objection for objection in _first_writer(context, read, [module]) if _waits(context))


def _first_writer(context: Context, read: Read, modules: list[Module]) -> list[Objection]:
    files = _named_files(read)
    for module in modules:
        for block in named_writers(module, files):
            if not _comes_after(module, block, context.target.block):
                text = f"{context.describe(block)} does not change what {read.node.text} reads, which apply reads again"
                return [Objection(text, can_assume=True)]
    return []


def find_untracked(rewrite: Rewrite) -> Iterator[Objection]:
    context = rewrite.context
    others = (read for read in _other_reads(rewrite) if not _is_tracked(read))
    templates = (read for read in _reads_of(context, "template") if not read.path or _is_ignored(read))
    if rewrite.fix.has_replacement and (read := next(others, None) or next(templates, None)):
        text = (
            f"apply evaluates {' '.join(read.node.text.split())} again, so it must give the same result as in the plan"
        )
        yield Objection(text, is_note=True)


def _reads_of(context: Context, argument: str) -> list[Read]:
    value = context.target.get(argument)
    return [read for read in reads_behind(value, context.module) if not _is_after_apply(read)] if value else []


def _is_after_apply(read: Read) -> bool:
    """Whether only apply knows the path, so that the old block read it during apply too."""
    return read.path is not None and any(is_computed(ref, read.module) for ref in read.path.references)


def _other_reads(rewrite: Rewrite) -> list[Read]:
    """The block's reads outside its template argument. A path that a template takes from a var is that var's value."""
    context = rewrite.context
    found = [read for name in ("vars", "count", "for_each") for read in _reads_of(context, name)]
    values = {entry.name: entry.value for entry in context.target.var_entries} if rewrite.fix.file_reads else {}
    for call, _ in rewrite.fix.file_reads:
        path: Node = unwrap(call.children[0])
        found.append(Read(call, context.module, values.get(path.root, path) if isinstance(path, Ref) else path))
    return found


@remembered
def _modules_that_write(module: Module) -> list[Module]:
    """The modules that write files, among those that one apply may cover together with this one."""
    return list(dict.fromkeys(member for root in module.roots for member in _writing_under(root)))


@remembered
def _writing_under(module: Module) -> list[Module]:
    return [member for member in module.tree if not member.folder.errors and possible_writers(member)]


def _named_files(read: Read) -> list[str]:
    """The files of which the repository shows the name, or for fileset the folder."""
    paths = absolute_patterns(read.path, read.module) if read.path else []
    if isinstance(read.node, Call) and read.node.name == "fileset":
        glob = constant(read.node.children[-1]) or ""
        inner, ending = os.path.dirname(re.split(r"[*?[{]", glob)[0]), re.split(r"[]*?}/]", glob)[-1]
        folders = [normalize(os.path.join(path, inner)) for path in paths if ANY not in path]
        whole = [] if ending else [folder for folder in folders if not is_within(read.module.path, folder)]
        return [os.path.join(folder, ANY + ending) for folder in folders] + whole
    return [path for path in paths if ANY not in os.path.basename(path) and not os.path.isdir(path)]


def _waits(context: Context) -> bool:
    module = context.module
    stated = ((call.caller, dependency_list(call.block.get("depends_on"))) for call in module.calls_above)
    awaited = [(module, context.target.inputs), *stated]
    return any(waits_for_a_resource(scope, ref) for scope, refs in awaited for ref in refs)


def _comes_after(module: Module, writer: Block, target: Block) -> bool:
    return any(block is target for _, block in upstream(module, writer.references))


def _is_tracked(read: Read) -> bool:
    paths = absolute_patterns(read.path, read.module) if read.path else []
    return bool(paths) and all(ANY not in path and _comes_with_the_code(real_path(path), read.module) for path in paths)


def _comes_with_the_code(path: str, module: Module) -> bool:
    """Outside a git checkout, that is each file that is here and not ignored."""
    if is_in_work_tree(path):
        return bool(tracked_mode(path))
    is_here = is_within(path, module.top) and os.path.isfile(path)
    return is_here and not module.workspace.repository.is_ignored(path)


def _is_ignored(read: Read) -> bool:
    paths = absolute_patterns(read.path, read.module) if read.path else []
    is_ignored = read.module.workspace.repository.is_ignored
    files = (real_path(path) for path in paths if ANY not in path and is_ignored(path))  # it may lie behind a link
    return any(is_ignored(file) and os.path.exists(file) and not tracked_mode(file) for file in files)


REWRITTEN_CHECK = Check("T401.changed-after-plan", find_rewritten, (TEMPLATE_FILE,))
UNTRACKED_CHECK = Check("T963.needed-during-apply", find_untracked, (TEMPLATE_FILE,))
