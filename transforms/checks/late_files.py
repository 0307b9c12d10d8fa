"""Finds a template or source folder that apply creates or edits, which a function would read too early."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from codemod.analysis.graph import dependency_list, is_computed, upstream
from codemod.analysis.module import Module, ModuleCall
from codemod.analysis.paths import absolute_patterns, may_cover
from codemod.analysis.values import ANY, origins, patterns, reads_a_file
from codemod.engine.context import Context
from codemod.engine.fix import Fix, Refusal
from codemod.hcl.nodes import Block, Call, Node, Ref
from codemod.hcl.template import unwrap

_WRITTEN_PATH = {
    "local_file": "filename",
    "local_sensitive_file": "filename",
    "template_dir": "destination_dir",
}
_SEPARATOR = re.compile(r"&&|\|\||[;|\n]")
_ONLY_READS = frozenset("echo printf sleep true false test [ cat date exit ls pwd : wait".split())
_WRITES_ITS_ARGUMENTS = frozenset(["cp", "mv", "rm", "mkdir", "touch", "chmod", "tee"])
_UNSEEN_TARGET = re.compile(rf"`|\$\(|>\s*\S*[{ANY}$*]")


def refuse_late_files(context: Context, fix: Fix, path: Node) -> None:
    wanted, listed = absolute_patterns(path, context.module), _behind_depends_on(context)
    for scope, block in [*listed, *_behind_inputs(context, wanted)]:
        _refuse_writer(context, scope, block, wanted)
    check_opaque_provisioners(fix, listed, path)


def check_opaque_provisioners(fix: Fix, awaited: list[tuple[Module, Block]], path: Node) -> None:
    for scope, block in awaited:
        if not all(map(_touches_only_what_it_names, _commands(scope, block))):
            address = ".".join(block.address)
            fix.assume(
                "T401", f"the provisioner of {address} does not write {path.text}, which is now read before it runs"
            )


def _behind_depends_on(context: Context) -> list[tuple[Module, Block]]:
    """Its own and that of each call above it. Following references is slow, so only if anything can write at all."""
    module = context.module
    stated = [(module, dependency_list(context.target.get("depends_on")))]
    for call in (call for call in module.calls_above if call.block.mentions("depends_on")):
        stated.append((call.caller, dependency_list(call.block.get("depends_on"))))
    group = (other for other in module.workspace.modules.values() if not other.folder.errors)
    if not any(refs for _, refs in stated) or not any(map(_possible_writers, group)):
        return []
    return [found for caller, refs in stated for found in upstream(caller, refs)]


def _behind_inputs(context: Context, wanted: list[str]) -> list[tuple[Module, Block]]:
    """Likewise only if something nearby writes these paths."""
    module = context.module
    related = [*module.lineage, *(call.target for call in _children(module) if call.target)]
    is_written = any(_writes(scope, block, wanted) for scope in related for block in _possible_writers(scope))
    return list(upstream(module, context.target.inputs)) if is_written else []


def refuse_late_reads(context: Context, fix: Fix, checked: list[Node]) -> None:
    """The same for each other file function in the block's own arguments."""
    arguments = filter(None, map(context.target.get, ("template", "vars")))
    for node in (node for argument in arguments if argument.mentions("file") for node in argument.walk()):
        if isinstance(node, Call) and reads_a_file(node) and node.children[0] not in checked:
            if not any(is_computed(ref, context.module) for ref in node.children[0].references):
                refuse_late_files(context, fix, node.children[0])


def check_read_in_template(context: Context, fix: Fix, call: Call, what: str) -> None:
    """The provider also ran a template's own file functions only once the block had waited."""
    if not reads_a_file(call):
        return
    module, target, path = context.module, context.target, unwrap(call.children[0])
    given, names = target.get("vars"), {ref.root for ref in path.references}
    values = [entry.value for entry in target.var_entries if entry.name in names]
    if isinstance(path, Ref) and len(values) == 1:
        path = values[0]
    refuse_late_files(context, fix, path)
    _refuse_named_by_writer(context, path)
    if not any(ANY in pattern for pattern in absolute_patterns(path, module)):
        return
    sources = values if len(values) == len(names) else filter(None, [given])
    naming = upstream(module, [ref for node in sources for ref in node.references])
    awaited = upstream(module, target.inputs + dependency_list(target.get("depends_on")))
    suspects = [block for _, block in naming if block.type == "resource"]
    suspects += [block for scope, block in awaited if block in _possible_writers(scope)]
    if suspects:
        address = ".".join(suspects[0].address)
        fix.assume("T401", f"{address} does not write what {call.text} in {what} reads, which is now read before it")


def _refuse_named_by_writer(context: Context, path: Node) -> None:
    for node, module, _ in origins(path, context.module):
        if isinstance(node, Ref) and node.root != "template_dir":
            if module.attributes_read(node) == [_WRITTEN_PATH.get(node.root)]:
                raise Refusal("T401", f"{'.'.join(node.address)} writes what this block reads, and only during apply")


def _children(module: Module) -> list[ModuleCall]:
    others = (module.workspace.modules.get(path) for path in module.folder.calls)
    return module.calls if any(other and _possible_writers(other) for other in others) else []


def _possible_writers(module: Module) -> list[Block]:
    if "writers" not in module.memo:
        found = [block for kind in filter(module.mentions, _WRITTEN_PATH) for block in module.blocks("resource", kind)]
        for file in module.files if module.mentions("local-exec") else []:
            found += [block for block in file.blocks if block.mentions("local-exec") and block.blocks("provisioner")]
        module.memo["writers"] = found
    writers: list[Block] = module.memo["writers"]
    return writers


def _refuse_writer(context: Context, module: Module, block: Block, wanted: list[str]) -> None:
    if block is not context.target.block and _writes(module, block, wanted):
        address = ".".join(block.address)
        raise Refusal(
            "T401", f"{address} at {context.place(block)} writes what this block reads, and only during apply"
        )


def _commands(module: Module, block: Block) -> Iterator[str]:
    if block.mentions("local-exec"):
        for provisioner in block.blocks("provisioner"):
            command, when = provisioner.get("command"), provisioner.get("when")
            if provisioner.labels == ("local-exec",) and command and not (when and "destroy" in when.text):
                yield from patterns(command, module)


def _writes(module: Module, block: Block, wanted: list[str]) -> bool:
    argument = _WRITTEN_PATH.get(block.labels[0], "") if block.labels else ""
    if argument and (written := block.get(argument)):
        pairs = ((mine, theirs) for theirs in absolute_patterns(written, module) for mine in wanted)
        if any(_may_be_same(mine, theirs) for mine, theirs in pairs):
            return True
    return any(_names(command, path, module) for command in _commands(module, block) for path in wanted)


def _may_be_same(read: str, written: str) -> bool:
    """A written name that is wholly unknown is no evidence against a file that is here."""
    if not os.path.basename(written).strip(ANY) and ANY not in read and os.path.exists(read):
        return may_cover(read, written)
    return may_cover(read, written) or may_cover(written, read)


def _names(command: str, path: str, module: Module) -> bool:
    """Whether the command spells the path's last name, or that of the folder that holds it."""
    folder, name = os.path.split(path)
    known, holder = name.rpartition(ANY)[2], os.path.basename(folder)
    if known and known in command:
        if re.search(("" if ANY in name else r"(?<![\w.-])") + re.escape(known) + r"(?![\w-])", command):
            return True
    is_telling = holder and folder != module.path and ANY not in holder
    return bool(
        is_telling and holder in command and re.search(rf"(?<![\w.-]){re.escape(holder)}/?(?![\w./-])", command)
    )


def _touches_only_what_it_names(command: str) -> bool:
    for step in filter(None, map(str.strip, _SEPARATOR.split(command))):
        program, *arguments = step.split()
        is_plain_write = program in _WRITES_ITS_ARGUMENTS and not any(
            re.search(rf"[{ANY}$*?]|(?:^|/)\.\.?/?$", argument) for argument in arguments
        )
        if _UNSEEN_TARGET.search(step) or not (program in _ONLY_READS or is_plain_write):
            return False
    return True
