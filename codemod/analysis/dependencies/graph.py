"""Terraform's dependency graph: what a block waits for, and what waits for it."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress

from codemod.analysis import providers
from codemod.analysis.expressions.functions import SHAPE_ONLY
from codemod.analysis.expressions.values import is_call, origins
from codemod.analysis.module import Module
from codemod.analysis.remember import remembered
from codemod.analysis.workspace import Workspace
from codemod.archived import TEMPLATE_CLOUDINIT, TEMPLATE_FILE
from codemod.hcl.file import HclFile
from codemod.hcl.nodes import Address, Block, Node, Ref, Tuple, owner, top_block
from codemod.hcl.parser import parse_expression
from codemod.hcl.scan import COMMENT, GAP, HclError
from codemod.hcl.template import Template
from codemod.project.files import TEST_SUFFIXES

_INDIRECT_ENTRY = rf"depends_on{GAP}={GAP}\[(?:{COMMENT}|\[[^]]*+\]|[^][#/])*?(?:local|var|module|template_file)\."
_CONDITION = r"condition(?:(?<=precondition)|(?<=postcondition))"
_RENDERERS = ((TEMPLATE_FILE,), (TEMPLATE_CLOUDINIT,))
_TEXT = (["rendered"], ["id"])
_NOT_RESOURCES = ("var", "local", "module", "output", "data", "ephemeral", "path", "count", "each", "self", "terraform")


def dependency_list(depends_on: Node | None) -> list[Ref]:
    """The entries of a depends_on, looking inside the quotes that 0.11 put around them."""
    found = []
    for entry in depends_on.children if isinstance(depends_on, Tuple) else []:
        if isinstance(entry, Template):
            quoted, entry = entry, entry.sole or parse_expression(entry.source, *entry.body)
            entry.parent = entry.parent or quoted
        if not isinstance(entry, Ref):
            error = HclError("depends_on holds something that is not an address", entry.start)
            error.source = entry.source
            raise error
        found.append(entry)
    return found


def all_references(module: Module, address: Address) -> list[Ref]:
    """References to an address, quoted depends_on entries included."""
    lists = (attribute for attribute in module.attributes_naming(address) if attribute.name == "depends_on")
    quoted = (ref for item in lists for ref in dependency_list(item.value) if isinstance(ref.parent, Template))
    return module.references(address) + [ref for ref in quoted if ref.address == address]


def consuming_blocks(module: Module, references: Iterable[Ref]) -> list[Block]:
    """The blocks that these references lead to, looking through locals and the blocks that only render text."""
    found: dict[Block, None] = {}
    seen: set[Address] = set()
    pending = list(references)
    while pending:
        ref = pending.pop()
        block = top_block(ref)
        if block.type == "locals" or block.labels[:1] in _RENDERERS:
            address = ("local", owner(ref).name) if block.type == "locals" else block.address
            pending += [] if address in seen else all_references(module, address)
            seen.add(address)
        elif not block.source.path.endswith(TEST_SUFFIXES):
            found[block] = None
    return list(found)


def _target(ref: Ref) -> Address:
    """The address, with the output's name if the reference picks one of a module's."""
    if ref.root != "module" or is_listed(ref):
        return ref.address
    return (*ref.address, *[step.name for step in ref.rest if step.kind == "attribute"][:1])


def _awaited(node: Node) -> list[Ref]:
    """The references of a block, or of one meta-argument. Only depends_on may hold quoted addresses."""
    if isinstance(node, Block):
        return node.references + dependency_list(node.get("depends_on"))
    return dependency_list(node) if owner(node).name == "depends_on" else node.references


def _ancestors(module: Module, references: Iterable[Ref]) -> Iterator[tuple[Module, Address]]:
    """Every node that these references wait for, in this module and beyond it."""
    seen: set[tuple[Module, Address]] = set()
    pending = [(module, _target(ref)) for ref in references]
    while pending:
        if (step := pending.pop()) in seen:
            continue
        seen.add(step)
        yield step
        pending += _directly_awaited(*step)


@remembered
def _directly_awaited(module: Module, address: Address) -> list[tuple[Module, Address]]:
    if address[0] == "var":
        return [(scope, _target(ref)) for node, scope in module.given_values(address[-1]) for ref in node.references]
    if address[0] == "local":
        return [(module, _target(ref)) for item in module.local(address[-1]) for ref in item.references]
    if address[0] == "module":
        return _awaited_by_call(module, address)
    return [(module, _target(ref)) for block in module.definitions(address) for ref in _awaited(block)]


def upstream(module: Module, references: Iterable[Ref]) -> Iterator[tuple[Module, Block]]:
    """Every resource and data source that these references wait for."""
    for scope, address in _ancestors(module, references):
        if address[0] not in ("var", "module", "output"):
            yield from ((scope, block) for block in scope.definitions(address))


@remembered
def all_dependencies(module: Module, block: Block) -> set[Block]:
    """The resources and data sources behind a resource or a module call, also those that no reference spells."""
    found: set[Block] = set()
    followed: set[tuple[Module, Node]] = set()
    pending = [*((module, each) for each in module.definitions(block.address)), *_implied(module, block)]
    while pending:
        if (step := pending.pop()) not in followed:
            followed.add(step)
            for scope, other in upstream(step[0], _awaited(step[1])):
                pending += [] if other in found else _implied(scope, other)
                found.add(other)
    return found


def _implied(module: Module, block: Block) -> Iterator[tuple[Module, Node]]:
    """What a block waits for without naming it: the module calls above it, and its provider's configuration."""
    for call in module.calls_above:
        for name in ("count", "for_each", "depends_on"):
            if argument := call.caller.argument(call.block.address, name):
                yield call.caller, argument
    if block.type == "module":
        yield from ((member, other) for member in module.lineage for other in member.blocks("provider"))
    elif chosen := module.argument(block.address, "provider"):
        yield from providers.serving(module, *providers.name_and_alias(chosen))
    else:
        yield from providers.serving(module, block.labels[0].partition("_")[0], "")


def _names_a_resource(ref: Ref, module: Module) -> bool:
    return any(block.type == "resource" for block in module.definitions(ref.address))


def _holds_a_resource(module: Module, address: Address) -> bool:
    """Whether an address is a resource, or a call of a module whose code is not here."""
    if address[0] == "module":
        return not ((call := module.call(address[1])) and call.target)
    return address[0] not in _NOT_RESOURCES and any(block.type == "resource" for block in module.definitions(address))


def waits_for_a_resource(module: Module, ref: Ref) -> bool:
    """Whether a resource is behind a reference, as far as the repository shows."""
    return any(_holds_a_resource(*step) for step in _ancestors(module, [ref]))


def may_be_a_library(module: Module) -> bool:
    """Whether a module may have only external callers. A lock file or tfvars is no evidence: libraries have those."""
    return not module.callers and not module.keeps_state


def may_wait_for_a_resource(module: Module, ref: Ref) -> bool:
    """Whether a resource may be behind a reference. An external caller can set a variable from any resource."""
    steps = _ancestors(module, [ref])
    return any(may_be_a_library(scope) if at[0] == "var" else _holds_a_resource(scope, at) for scope, at in steps)


def is_resource_reference(ref: Ref) -> bool:
    """Whether a reference names a managed resource that will still be one after the migration."""
    return ref.root not in _NOT_RESOURCES and (ref.root,) not in _RENDERERS


def deferring(references: Iterable[Ref]) -> list[Ref]:
    """The references that defer a data source while a resource has changes, even if their value is known.

    These are the resources that it names, and its depends_on. No data source counts, and outside depends_on no local,
    variable or module output does.
    """
    return [
        ref
        for ref in references
        if is_resource_reference(ref) or (ref.root in ("local", "var", "module") and is_listed(ref))
    ]


def is_listed(ref: Ref) -> bool:
    return owner(ref).name == "depends_on"


def is_configured(ref: Ref, module: Module) -> bool:
    """Whether a reference reads back an argument of a block, which can be known before the block is applied."""
    return any(module.argument(ref.address, name) for name in module.attributes_read(ref)[:1])


def is_computed(ref: Ref, module: Module) -> bool:
    """Whether a reference is unknown until a resource is created, so that its consumer waits without depends_on."""
    if owner(ref).name in ("count", "for_each") or (ref.parent and is_call(ref.parent, *SHAPE_ONLY)):
        return False
    found = origins(ref, module, inputs=True)
    given = [(node, scope) for node, scope, _ in found if not (isinstance(node, Ref) and node.root == "var")]
    return bool(given) and all(
        isinstance(node, Ref)
        and _names_a_resource(node, scope)
        and bool(names := scope.attributes_read(node))
        and not scope.argument(node.address, names[-1])
        for node, scope in given
    )


def listing_data_sources(references: Iterable[Ref]) -> list[Block]:
    """The data sources that have one of these references in their depends_on."""
    blocks = dict.fromkeys(top_block(ref) for ref in references if is_listed(ref))
    return [block for block in blocks if block.type == "data"]


def needed_entries(module: Module, references: list[Ref], inputs: list[Ref]) -> dict[Block, Ref]:
    """The data sources that only their depends_on puts after a block, and an input that can lead to a resource."""
    if not (listing := listing_data_sources(references)):
        return {}
    texts = [ref for ref in references if not is_listed(ref) and module.attributes_read(ref)[:1] in _TEXT]
    reading = {*consuming_blocks(module, texts), *map(top_block, texts)}
    behind = [(module, ref) for ref in inputs]
    for call in module.calls_above:  # everything in a module waits for its call's instances
        sizes = filter(None, map(call.block.get, ("count", "for_each")))
        behind += [(call.caller, ref) for size in sizes for ref in size.references]
    source = next((ref for scope, ref in behind if may_wait_for_a_resource(scope, ref)), None)
    return {block: source for block in listing if source and block not in reading}


def _awaited_by_call(module: Module, address: Address) -> list[tuple[Module, Address]]:
    """What a reference to a module call waits for.

    One output waits for what it refers to; the whole call waits for all that is in it.
    """
    blocks = module.definitions(address[:2])
    child = call.target if blocks and (call := module.call(address[1])) else None
    references = [ref for block in blocks for ref in _awaited(block)]
    inside: list[Address] = []
    if child and address[2:] and child.blocks("output", address[2]):
        references = [ref for ref in references if owner(ref).name in ("count", "for_each", "depends_on")]
        inside = [("output", address[2])]
    elif child:
        inside = [inner.address for inner in child.blocks("resource") + child.blocks("module")]
    return [(module, _target(ref)) for ref in references] + [(child, found) for found in inside if child]


def can_be_deferred(block: Block) -> bool:
    """Whether a block is a data source, or a module call, which may hold some."""
    return block.type in ("data", "module")


@remembered
def has_indirect_deferral(workspace: Workspace) -> bool:
    """Whether anything can be deferred by a resource that its depends_on does not name."""
    modules = [module for module in workspace.modules.values() if not module.folder.errors]
    files = [file for module in modules for file in module.files]
    lists = (_block_at(file, found.start()) for file in files for found in re.finditer(_INDIRECT_ENTRY, file.text))
    checks = (_block_at(file, found.start()) for file in files for found in re.finditer(_CONDITION, file.text))
    calls = (block for module in modules if module.mentions("depends_on") for block in module.blocks("module"))
    return (
        any(block.mentions("depends_on") for block in calls)
        or any(map(can_be_deferred, filter(None, lists)))
        or any(map(_waits_for_all_behind_it, filter(None, checks)))
    )


def _block_at(file: HclFile, position: int) -> Block | None:
    with suppress(HclError):
        return file.block_at(position)
    return None


def _waits_for_all_behind_it(block: Block) -> bool:
    """Whether a block is a data source with a condition, which even its indirect dependencies defer."""
    settings = block.blocks("lifecycle") if block.type == "data" else []
    return any(re.search(_CONDITION, setting.text) for setting in settings)


def waiting_for(module: Module, resource: Block) -> Iterator[tuple[Module, Block]]:
    """The blocks whose depends_on, or whose condition, defers them while this resource has changes.

    In a data source's depends_on, a resource or data source stands for itself alone, anything else for all that it
    waits for. In a module call's, every entry stands for all that it waits for.
    """
    start = module, resource.address
    seen, pending = {start}, deque([start])
    while pending:
        scope, address = step = pending.popleft()
        counts = step == start or address[0] in ("local", "var", "module") or address[-2] == TEMPLATE_FILE
        following: list[tuple[Module, Address]] = []
        if address[0] not in ("local", "var", "data"):  # the call as a whole waits for what is in it
            following += [(call.caller, call.block.address) for call in scope.callers]
        with suppress(HclError):  # Terraform makes no plan of such code
            for ref in _references_to_part(scope, address):
                block = top_block(ref)
                is_deferred = (counts or block.type == "module") and is_listed(ref) and can_be_deferred(block)
                if is_deferred or _waits_for_all_behind_it(block):
                    yield scope, block
                following += _next_after(scope, ref)
        if not has_indirect_deferral(module.workspace):
            return
        pending += [found for found in dict.fromkeys(following) if found not in seen]
        seen.update(following)


def _references_to_part(module: Module, address: Address) -> list[Ref]:
    """For a module call, the references to all of it, and to the output that the address goes on to name."""
    if address[0] != "module":
        return all_references(module, address)
    found = all_references(module, address[:2])
    return found if address[2:] == ("*",) else [ref for ref in found if _target(ref) in (address, address[:2])]


def _next_after(module: Module, ref: Ref) -> list[tuple[Module, Address]]:
    block, name = top_block(ref), owner(ref).name
    if block.type == "locals":
        return [(module, ("local", name))]
    if block.type == "output":
        return [(call.caller, (*call.block.address, *block.labels)) for call in module.callers]
    if block.type == "module":
        call = module.call(block.labels[0])
        if call and call.target and name not in ("count", "for_each", "depends_on"):
            return [(module, block.address), (call.target, ("var", name))]
        return [(module, (*block.address, "*"))]
    return [(module, block.address)] if block.type in ("resource", "data") else []
