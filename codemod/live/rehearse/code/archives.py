"""Makes `archive_file` write into the private copy even where its `output_path` is absolute, as /tmp/a.zip is."""

from __future__ import annotations

from collections.abc import Iterator

from codemod.analysis.module import Module
from codemod.engine.edits import Edit
from codemod.hcl.nodes import Address, Block, Call, Node, Ref
from codemod.hcl.template import quote

_START_OF_AN_ABSOLUTE_PATH = quote(r"/^([A-Za-z]:)?[/\\]/")


def archive_edits(module: Module, prefix: str) -> Iterator[Edit]:
    """`prefix` is the copy's. A resource that takes the path gets the real one, which state has."""
    prefix = prefix.replace("\\", "/")
    without_prefix = f', {quote(prefix)}, "")'
    into_the_copy = f", {_START_OF_AN_ABSOLUTE_PATH}, {quote(prefix.replace('$', '$$') + '/')})"
    archives = (block for block in module.blocks("data") if block.labels[:1] == ("archive_file",))
    addresses: set[Address] = set()
    for block in archives if module.mentions("archive_file") else ():
        if path := block.get("output_path"):
            yield from _around(path, "replace(replace(", f"\n{without_prefix}{into_the_copy}")
            addresses.add(block.address)
    for address in addresses:
        for reference in filter(_is_path_for_a_resource, module.references(address)):
            yield from _around(reference, "replace(", without_prefix)


def _around(node: Node, before: str, after: str) -> list[Edit]:
    return [Edit(node.source, node.start, node.start, (before,)), Edit(node.source, node.end, node.end, (after,))]


def _is_path_for_a_resource(reference: Ref) -> bool:
    """A function such as filebase64sha256 must read the archive that this plan wrote."""
    *inner, top = reference.ancestors()
    is_whole = reference.text.endswith(".output_path") and "*" not in reference.text
    is_in_a_call = any(isinstance(node, Call) for node in inner)
    return is_whole and not is_in_a_call and isinstance(top, Block) and top.type == "resource"
