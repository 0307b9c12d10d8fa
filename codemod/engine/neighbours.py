"""A new `locals` block that stands next to another becomes one with it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

from codemod.analysis.workspace import Workspace
from codemod.engine import items
from codemod.engine.edits import Edit
from codemod.hcl.file import HclFile
from codemod.hcl.nodes import Block, Source
from codemod.hcl.scan import HclError

# Comments that stand apart from the second block head a section or hold old code, and so keep the blocks apart.
_SEAM = re.compile(r"\}[ \t]*\r?\n\s*+(?P<comments>(?>(?:#|//).*\n)*+)locals[ \t]*\{[ \t]*\r?\n(?:[ \t]*\r?\n)*")


def join_new_locals(before: Workspace, file: Source) -> Iterator[Edit]:
    if not isinstance(file, HclFile) or file.path.endswith(".json"):
        return
    pairs = [pair for pair in pairwise(file.blocks) if all(map(_is_plain_locals, pair))]
    old_blocks = before.file(file.path).blocks_of_type("locals") if pairs else []
    old_names = {name for block in old_blocks if _is_plain_locals(block) for name in block.attributes}
    for first, second in pairs:
        seam = _SEAM.match(file.text, first.end - 1)
        has_new = any(old_names.isdisjoint(block.attributes) for block in (first, second))
        if seam and has_new:
            start = file.text.index("\n", first.start + len(first.text[:-1].rstrip())) + 1
            comments = "".join(f"  {line}\n" for line in seam["comments"].split("\n")[:-1])
            yield Edit(file, start, seam.end(), ("\n" + comments,))


def _is_plain_locals(block: Block) -> bool:
    """Whether a locals block is laid out as a new block is, so that the lines of both fit together."""
    if (
        block.type != "locals"
        or not block.text.endswith("\n}")
        or items.next_line(block.source, block.brace + 1) is None
    ):
        return False
    try:
        return bool(block.attributes) and items.indentation(block.children[0]) == "  "
    except HclError:
        return False
