"""A .tf.json file, seen as native syntax so that every rule works on it, and saved back as JSON."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from codemod.hcl.file import Damage, HclFile
from codemod.hcl.json_syntax import (
    block_bodies,
    inner_blocks,
    json_attributes,
    json_body,
    native_block,
    native_key,
    native_value,
    nested_bodies,
)
from codemod.hcl.json_text import Json, JsonEditor, parse_json
from codemod.hcl.nodes import Block
from codemod.hcl.scan import NAME, HclError, check_size

_LABELS = {"resource": 2, "data": 2, "ephemeral": 2, "variable": 1, "output": 1, "module": 1, "provider": 1,
           "check": 1, "run": 1, "mock_provider": 1}  # fmt: skip


class JsonFile(HclFile):
    def __init__(self, stored: str, path: str) -> None:
        self._stored, self._error = stored, None
        self._sources: list[Json] = []  # the body of each top-level block, in order
        texts = []
        try:
            check_size(stored)
            self._root = parse_json(stored)
            for top in (member for _, body in block_bodies(self._root, 0) for member in body.children):
                if ".tfvars" in path:
                    texts.append(f"{native_key(top.key)} = {native_value(top, 'text')}\n")
                    continue
                for labels, body in block_bodies(top, _LABELS.get(top.key, 0)) if re.fullmatch(NAME, top.key) else []:
                    self._sources.append(body)
                    texts.append(native_block(top.key, labels, body))
        except HclError as error:
            texts, self._error = [stored], error if error.source is None else HclError(f"in a string: {error}", 0)
        else:
            texts = [text.replace("\0", "\\u0000") for text in texts]
        super().__init__("".join(texts), path)

    def _read_outline(self) -> list[Block | Damage]:
        # UTF-16 and conflict markers say more than the JSON error that they cause.
        if self._error and "\0" not in self.text and "\n<<<<<<< " not in self.text:
            return [self._damage(0, len(self.text), self._error)]
        return super()._read_outline()

    @property
    def stored(self) -> str:
        return self._stored

    def line(self, position: int) -> int:
        if not self._error and not self.damage and self.blocks:
            index = max(bisect_right(self.blocks, position, key=lambda block: block.start) - 1, 0)
            position = self._sources[index].key_start
        return self._as_stored.line(position)

    @cached_property
    def _as_stored(self) -> HclFile:
        return HclFile(self._stored, self.path)

    def to_stored(self, new: HclFile) -> str:
        """The JSON for the edited code. Only the members that differ are rewritten."""
        if self.damage:
            raise self.damage[0].error
        editor = JsonEditor(self._stored)
        old = dict(zip(self.blocks, self._sources, strict=True))
        _rewrite_blocks(editor, self._root, old, new.blocks)
        stored = editor.text()
        parse_json(stored)
        return stored


def _identities(block: Block) -> list[tuple[str, ...]]:
    """What an edited block may have in common with its old self."""
    if block.type == "locals":
        return [(block.type, name) for name in block.attributes]
    return [(block.type, *block.labels)]


def _pair_off(
    old: dict[Block, Json], new: list[Block], keys: Callable[[Block], Sequence[object]]
) -> Iterator[tuple[Block, Block | None]]:
    """Each new block, and the first old one with a key in common that no other has taken."""
    waiting: dict[object, list[Block]] = {}
    taken: set[Block] = set()
    for block in reversed(old):
        for key in keys(block):
            waiting.setdefault(key, []).append(block)
    for block in new:
        candidates = (waiting[key].pop() for key in keys(block) for _ in range(len(waiting.get(key, ()))))
        found = next((candidate for candidate in candidates if candidate not in taken), None)
        taken.update([found] if found else [])
        yield block, found


def _rewrite_blocks(editor: JsonEditor, parent: Json, old: dict[Block, Json], new: list[Block]) -> None:
    """Makes the blocks in `parent`, which are `old` with their bodies, read as `new`."""
    changed = []
    for block, same in _pair_off(old, new, lambda block: [block.text]):
        if same:
            del old[same]
        else:
            changed.append(block)
    for block, before in _pair_off(old, changed, _identities):
        if before is None:
            is_repeatable = block.type not in ("locals", "terraform") and not block.labels
            editor.add(parent, (block.type, *block.labels), json_body(block), is_repeatable=is_repeatable)
            continue
        body = old.pop(before)
        editor.keep(body)
        editor.update(body, json_attributes(before), json_attributes(block))
        inner = [found for member in body.children for _, found in nested_bodies(before.type, member) or []]
        _rewrite_blocks(editor, body, dict(zip(inner_blocks(before), inner, strict=True)), inner_blocks(block))
    for body in old.values():
        editor.remove(body)
