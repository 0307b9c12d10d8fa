"""Terraform's order of work: what a block waits for, and what waits for it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from codemod.discover import TEST_SUFFIXES
from codemod.hcl.nodes import Address, Block, Node, Ref, Tuple, owner, top_block
from codemod.hcl.parser import parse_expression
from codemod.hcl.scan import HclError
from codemod.hcl.template import Template
from codemod.terraform.module import Module
from codemod.terraform.workspace import Workspace

_RENDERERS = (("template_file",), ("template_cloudinit_config",))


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


def consumers(module: Module, references: Iterable[Ref]) -> list[Block]:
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
    names = (step.name for step in ref.rest if step.kind == "attribute")
    is_output = ref.root == "module" and owner(ref).name != "depends_on"
    return (*ref.address, *islice(names, int(is_output)))


def _awaited(block: Block) -> list[Ref]:
    return block.references + dependency_list(block.get("depends_on"))


def upstream(module: Module, references: Iterable[Ref]) -> Iterator[tuple[Module, Block]]:
    """Every resource and data source that these references wait for, in this module and beyond it."""
    seen: set[tuple[Module, Address]] = set()
    pending = [(module, _target(ref)) for ref in references]
    while pending:
        if (step := pending.pop()) in seen:
            continue
        seen.add(step)
        module, address = step
        if address[0] == "var":
            given = module.given_values(address[-1])
            pending += [(scope, _target(ref)) for node, scope in given for ref in node.references]
        elif address[0] == "local":
            pending += [(module, _target(ref)) for item in module.local(address[-1]) for ref in item.references]
        elif address[0] == "module":
            pending += _awaited_by_call(module, address)
        else:
            for block in module.definitions(address):
                pending += [(module, _target(ref)) for ref in _awaited(block)]
                if block.type != "output":
                    yield module, block


def waiters(workspace: Workspace) -> list[tuple[Module, Block]]:
    """The blocks whose depends_on can put off a data source: those that are or become one, and module calls."""
    if "waiters" not in workspace.memo:
        workspace.memo["waiters"] = [
            (module, block)
            for module in workspace.modules.values()
            if not module.folder.errors
            for file in module.files
            if "depends_on" in file.text
            for block in file.blocks
            if (block.type in ("data", "module") or block.labels[:1] in _RENDERERS) and block.mentions("depends_on")
        ]
    found: list[tuple[Module, Block]] = workspace.memo["waiters"]
    return found


def waiting_for(module: Module, resource: Block) -> list[tuple[Module, Block]]:
    """The blocks whose depends_on puts them off while this resource has changes."""
    memo = module.workspace.memo
    if "waiting for" not in memo:
        memo["waiting for"] = {}
        for waiter in waiters(module.workspace):
            with suppress(HclError):  # Terraform makes no plan of such code
                for scope, block in _puts_off(*waiter):
                    memo["waiting for"].setdefault((scope, block.address), []).append(waiter)
    return list(dict.fromkeys(memo["waiting for"].get((module, resource.address), [])))


def _puts_off(module: Module, waiter: Block) -> Iterator[tuple[Module, Block]]:
    """A resource in depends_on stands for itself alone, anything else for all that it waits for."""
    for ref in dependency_list(waiter.get("depends_on")):
        if ref.root in ("local", "var", "module") or "template_file" in ref.address[-2:-1]:
            yield from upstream(module, [ref])
        else:
            yield from ((module, block) for block in module.definitions(ref.address))


def _awaited_by_call(module: Module, address: Address) -> list[tuple[Module, Address]]:
    """One output waits for what it refers to; the whole call waits for all that is in it."""
    blocks = module.definitions(address[:2])
    child = call.target if blocks and (call := module.call(address[1])) else None
    references = [ref for block in blocks for ref in _awaited(block)]
    inside: list[Address] = []
    if child and address[2:] and child.blocks("output", address[2]):
        references = [ref for ref in references if owner(ref).name in ("count", "for_each", "depends_on")]
        inside = [("output", address[2])]
    elif child:
        inside = [inner.address for inner in child.blocks_of_type("resource") + child.blocks("module")]
    return [(module, _target(ref)) for ref in references] + [(child, found) for found in inside if child]
