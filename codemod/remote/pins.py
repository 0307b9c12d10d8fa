"""Writes a call's raised pin or new source into the file that holds it, and changes nothing else there."""

from __future__ import annotations

import re
from typing import NamedTuple
from urllib.parse import quote, unquote

from codemod.analysis.workspace import file_from
from codemod.engine import items
from codemod.engine.edits import Edit, Patch
from codemod.hcl.file import HclFile, code_file, decode, encode
from codemod.hcl.nodes import Node
from codemod.remote.computed_pins import pin_local

_IN_QUERY = re.compile(r'(?<=[?&])(?:ref|version)=([^&"\s]+)')


class Move(NamedTuple):
    """`module`, the caller's folder, and `path` are both absolute or both relative."""

    module: str
    address: str
    path: str
    old: str
    new: str


def rewritten(data: bytes, pin: Move, top: str) -> bytes | None:
    """A file with the pin raised. None if it is not spelled out there."""
    file = code_file(decode(data), pin.path)
    kind, _, name = pin.address.partition(".")
    blocks = [b for b in file.blocks if b.type == kind and (kind == "terraform" or b.labels == (name,))]
    for node in filter(None, (block.get(argument) for block in blocks for argument in ("version", "source"))):
        local = pin_local(file, node, pin.module, top) if kind == "terraform" else None
        prefix, value = local if local and pin.new.startswith(local[0]) else ("", node)
        old, new = pin.old.removeprefix(prefix), pin.new.removeprefix(prefix)
        if span := _span(value, old):
            written = new if span[0] == node.start + 1 else quote(new, safe="/")
            # A comment on the line often repeats the version.
            line, newline, rest = file.text[span[1] :].partition("\n")
            code, mark, comment = line.partition("#")
            comment = re.sub(rf"(?<![\w.]){re.escape(old)}(?![\w.])", new, comment)
            text = file.text[: span[0]] + written + code + mark + comment + newline + rest
            return encode(file.to_stored(HclFile(text, file.path)))
        if _span(value, new):  # several modules share the file
            return data
    return None


def redirected(data: bytes, path: str, name: str, source: str) -> bytes:
    """A file in which the call of this name has a local source, and so no version. No name: a unit's own source."""
    file = file_from(decode(data), path) if name else HclFile(decode(data), path)
    blocks = [block for block in file.blocks if block.address == (("module", name) if name else ("terraform",))]
    edits = [Edit.replacing(value, f'"{source}"') for block in blocks if (value := block.get("source"))]
    edits += items.remove([block.attributes["version"] for block in blocks if name and "version" in block.attributes])
    return encode(file.to_stored(HclFile(Patch(edits, {}).text(file), path))) if edits else data


def _span(node: Node, pin: str) -> tuple[int, int] | None:
    if node.text == f'"{pin}"':
        return node.start + 1, node.end - 1
    found = (match for match in _IN_QUERY.finditer(node.source.text, node.start, node.end) if unquote(match[1]) == pin)
    return next((match.span(1) for match in found), None)
