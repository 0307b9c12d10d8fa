"""What the second pass collects: the edits that follow from all the rewritten blocks together."""

from __future__ import annotations

from collections.abc import Sequence

from codemod.engine import items
from codemod.engine.edits import Edit
from codemod.hcl.file import HclFile
from codemod.hcl.nodes import Block, Node
from codemod.results import Declaration, Finding


class Changes:
    def __init__(self) -> None:
        self.edits: list[Edit] = []
        self.findings: list[Finding] = []
        self.declarations: list[Declaration] = []
        self.obsolete_comments: set[str] = set()
        self._appended: dict[Block, dict[str, None]] = {}
        self._prepended: dict[Block, tuple[int, str]] = {}
        self._removed: dict[Node, None] = {}
        self._settings: dict[HclFile, dict[str, None]] = {}

    def append(self, block: Block, code: str) -> None:
        """Adds lines to the end of a block. Code that starts with a newline stands apart, and comes last."""
        self._appended.setdefault(block, {})[code] = None

    def prepend(self, block: Block, code: str) -> None:
        """Adds an attribute before a block's nested blocks, where one is expected."""
        start = items.next_line(block.source, block.brace + 1)
        if start is not None and block.children and isinstance(block.children[0], Block):
            self._prepended[block] = start, code
        else:
            self.append(block, code)

    def add_settings(self, file: HclFile, code: str) -> None:
        """Adds lines to a new terraform block at the top of a file."""
        self._settings.setdefault(file, {})[code] = None

    def remove(self, node: Node, *, with_comments: Sequence[Node] = ()) -> None:
        """Removes an item, and each block around it that has nothing else to say."""
        self._removed |= dict.fromkeys([node, *with_comments])
        self.obsolete_comments.update(comment.text.rstrip() for comment in with_comments)

    def _is_emptied(self, block: Node | None) -> bool:
        is_container = isinstance(block, Block) and block.type in ("terraform", "required_providers", "locals")
        if block is None or not is_container or block in self._appended or block in self._prepended:
            return False
        return all(item in self._removed for item in block.children) and not items.comments_in(
            block, self.obsolete_comments
        )

    def all_edits(self) -> list[Edit]:
        for node in list(self._removed):
            while self._is_emptied(node.parent):
                assert node.parent
                node = node.parent
                self._removed[node] = None
        outermost = [node for node in self._removed if not any(outer in self._removed for outer in node.ancestors())]
        edits = self.edits + items.remove(outermost, obsolete=self.obsolete_comments)
        for block, (start, code) in self._prepended.items():
            gap = "" if all(item in self._removed for item in block.children) else "\n"
            edits.append(Edit(block.source, start, start, (f"{items.indentation(block.children[0])}{code}\n{gap}",)))
        for block, lines in self._appended.items():
            code = "\n".join(sorted(lines, key=lambda line: line.startswith("\n")))
            is_left_empty = all(item in self._removed for item in block.children)
            edits += items.append(block, code.lstrip("\n") if is_left_empty else code)
        for file, lines in self._settings.items():
            start = items.top_of(file)
            edits.append(Edit(file, start, start, ("terraform {\n" + "\n".join(lines) + "\n}\n\n",), is_block=True))
        return edits
