"""Edits to a module besides its migrated blocks and their consumers, and references that were left behind."""

from __future__ import annotations

import json
import os
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from codemod.archived import PROVIDER_NAME, TEMPLATE_TYPES
from codemod.hcl.file import Damage, HclFile
from codemod.hcl.nodes import Address, Block
from codemod.hcl.scan import HclError
from codemod.hcl.template import constant
from codemod.verify.matching.consumers import Consumers, references
from codemod.verify.matching.counterparts import Counterpart, spelling
from codemod.verify.modules import kind_of
from codemod.verify.pairs import ModulePair

_LONGEST_TEXT = 2 << 20  # about ten seconds of python-hcl2's time
# What a migration may change in a block that it does not rewrite, by the block's type.
_MAY_CHANGE = {
    "terraform": ("required_version", "required_providers"),
    "output": ("sensitive",),
    "module": ("providers",),
}


class OtherEdit(NamedTuple):
    path: str
    line: int
    address: Address
    text: str


def other_edits(consumers: Consumers) -> Iterator[OtherEdit]:
    """The edits that the migration does not explain, one for each block."""
    seen: set[Address] = set()
    for found in consumers.counterparts:
        if found.holder not in seen and not _is_explained(found, consumers) and (node := found.new or found.old):
            seen.add(found.holder)
            what = f"its {'.'.join(found.names)}" if found.names and found.holder[0] != "local" else "it"
            how = "changed" if found.old and found.new else "is gone" if found.old else "is new"
            text = "it has a new override" if how == "is new" and not found.names else f"{what} {how}"
            yield OtherEdit(node.source.path, node.source.line(node.start), found.holder, text)


def changed_remote_calls(pair: ModulePair) -> Iterator[OtherEdit]:
    """The calls of remote modules whose `source` or `version` changed. No remote code is fetched, so none is known."""
    for call in (address for address in pair.old.definitions if _is_remote_call(pair, address)):
        for name in ("source", "version"):
            old, new = (module.argument(call, name) for module in (pair.old, pair.new))
            if (old and spelling(old)) != (new and spelling(new)):
                node = new or pair.new.blocks(call)[0]
                text = f"its {name} changed, and verify does not compare remote modules: run `codemod rehearse`"
                yield OtherEdit(node.source.path, node.source.line(node.start), call, text)
                break


def _is_remote_call(pair: ModulePair, address: Address) -> bool:
    """Whether both sides have this module call, and either one's source is remote."""
    is_call = address[0] == "module" and address in pair.new.definitions
    return is_call and not (address in pair.old.children and address in pair.new.children)


def _is_explained(found: Counterpart, consumers: Consumers) -> bool:
    (holder, names, old, new), pair = found, consumers.pair
    if not names:
        is_repeatable = holder[0] in ("import", "moved", "provider", "removed")
        if holder == ("terraform",) or (is_repeatable and old is None):  # these come and go with their settings
            return True
    elif names[0] in ("depends_on", *_MAY_CHANGE.get(holder[0], ())):
        return True  # an added depends_on is judged on its own
    elif names in (("source",), ("version",)) and _is_remote_call(pair, holder):
        return True  # and so is this
    if holder[0] == "local" and _served_only_migrated_blocks(holder, consumers):
        return True
    if holder[0] == "moved" or holder[0] == "provider":
        block = old if isinstance(old, Block) or old is None else next(a for a in old.ancestors() if a.parent is None)
        if (
            new is None
            and block
            and (block.mentions(f"data.{PROVIDER_NAME}_") or _is_template_provider(holder[-1], pair))
        ):
            return True
    if old is None or new is None:
        return False
    if old.text.strip('"') == new.text.strip('"') if names == ("type",) else old.text == new.text:
        return True
    return (
        consumers.reads(found) or spelling(old) == spelling(new) or (pair.moves_files and old.mentions("path.module"))
    )


def _served_only_migrated_blocks(local: Address, consumers: Consumers) -> bool:
    """Whether only migrated blocks read the local, or it passes their values on. It is compared with them."""
    users, pair = consumers.users.get(local, []), consumers.pair
    inner = (user for user in users if user not in pair.migrated)
    is_gone = local not in pair.new.definitions
    return local in consumers.carrying or (bool(users) and all(is_gone and user[0] == "local" for user in inner))


def _is_template_provider(name: str, pair: ModulePair) -> bool:
    values = (node for value in pair.old.requirements(name) for node in value.walk())
    return name == PROVIDER_NAME or any((constant(node) or "").lower().endswith(f"/{PROVIDER_NAME}") for node in values)


def syntax_errors(pair: ModulePair) -> Iterator[OtherEdit]:
    """The syntax errors in the files that changed, unless the old code had such errors too."""
    old, new = ({file.text: file for file in module.files} for module in (pair.old, pair.new))
    errors = [(file, part.error) for text, file in new.items() if text not in old for part in islice(_damage(file), 1)]
    if errors and not any(any(_damage(file)) for text, file in old.items() if text not in new):
        yield from (OtherEdit(file.path, file.line(e.position), (), f"does not parse: {e}") for file, e in errors)


def _damage(file: HclFile, word: str = "") -> Iterator[Damage]:
    """The parts of a file that do not parse. Only blocks that contain the word are tried."""
    for block in (block for block in file.blocks if block.mentions(word)):
        try:
            deque(block.walk(), maxlen=0)
        except HclError as error:
            yield Damage(block.start, block.end, error)
    yield from file.damage


def unparsed_consumers(pair: ModulePair) -> Iterator[OtherEdit]:
    """Old code that names a migrated block and does not parse."""
    for file in pair.old.files:
        for start, end, error in _damage(file, f"{PROVIDER_NAME}_"):
            named = (address for address in pair.migrated if ".".join(address) in file.text[start:end])
            text = f"old code that may read it does not parse, at line {file.line(error.position)}"
            yield from (OtherEdit(file.path, 0, address, text) for address in named)


def leftover_references(pair: ModulePair) -> Iterator[OtherEdit]:
    """References to migrated blocks that python-hcl2, which shares no code with the rewrite, finds in the new code."""
    for file in pair.new.files:
        named = set(re.findall(rf"({PROVIDER_NAME}_\w+)\W+([\w-]+)", file.stored))
        suspects = [address for address in pair.migrated if address[-2:] in named]
        code = _as_hcl2_reads(file) if suspects else ""
        for address in suspects:
            name = r"\s*\.\s*".join(map(re.escape, address))
            if re.search(rf"\$\{{(?:[^{{}}]|\{{[^{{}}]*\}}|\{{)*?(?<![\w.-]){name}(?![\w-])", code):
                yield OtherEdit(file.path, 0, address, f"{os.path.basename(file.path)} still refers to it")


def _as_hcl2_reads(file: HclFile) -> str:
    """All expressions, each inside `${...}`. Empty if it cannot read the file."""
    import hcl2
    from lark import LarkError

    try:
        options = hcl2.SerializationOptions(with_comments=False)
        text = file.text.lstrip("\ufeff").replace("\r\n", "\n") + "\n"
        blocks = hcl2.loads(text, serialization_options=options) if len(text) <= _LONGEST_TEXT else {}
    except (LarkError, RuntimeError, TypeError, ValueError):  # it rejects some valid code
        return ""
    return json.dumps({kind: blocks[kind] for kind in blocks.keys() - {"moved", "removed"}}, ensure_ascii=False)


def undefined_references(consumers: Consumers) -> Iterator[OtherEdit]:
    """Edited consumers of blocks that this folder does not define, as in a Terragrunt unit that lies over a module."""
    for found in consumers.counterparts:
        if found.old and found.names and not (found.new and found.old.text == found.new.text):
            for ref in references(found.old):
                if kind_of(ref.address) in TEMPLATE_TYPES and ref.address not in consumers.pair.old.definitions:
                    text = f"it reads {'.'.join(ref.address)}, which this folder does not define"
                    yield OtherEdit(ref.source.path, ref.source.line(ref.start), found.holder, text)
