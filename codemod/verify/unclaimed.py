"""Has python-hcl2, a reader that shares no code with the rewrite, confirm that other blocks are unchanged."""

from __future__ import annotations

import os
import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from codemod.analysis.providers import local_names
from codemod.hcl.file import HclFile
from codemod.hcl.nodes import Address, Node, top_block
from codemod.hcl.scan import HclError
from codemod.results import Verdict
from codemod.verify.change import Change

Header = tuple[str, ...]  # a block's type and labels; a local has ("locals", its name)
Place = tuple[str, ...]  # nested blocks, then an argument's name
Body = dict[Place, Any]

_LONGEST_TEXT = 2 << 20  # about ten seconds of its time
_REPEATABLE = ("import", "moved", "provider", "removed")
_BLOCK = "__is_block__"
_REFERRED_TO_AS = {"locals": "local", "variable": "var", "resource": ""}
# What a migration may change in a block that it does not rewrite, by the block's type.
_MAY_CHANGE = {
    "terraform": ("required_version", "required_providers"),
    "output": ("sensitive",),
    "module": ("providers",),
}


def changed_files(change: Change) -> tuple[list[HclFile], list[HclFile]]:
    """The old files and the new files that have no equal on the other side."""
    old, new = change.old.module.files, change.new.module.files
    old_texts, new_texts = {file.text for file in old}, {file.text for file in new}
    return [file for file in old if file.text not in new_texts], [file for file in new if file.text not in old_texts]


def read(texts: set[str]) -> dict[str, Any]:
    """What python-hcl2 makes of each text, or None. It touches nothing else, so it may run beside other work."""
    import hcl2

    found = dict.fromkeys(texts)
    for text in (text for text in texts if len(text) <= _LONGEST_TEXT):
        try:
            options = hcl2.SerializationOptions(with_comments=False)
            found[text] = hcl2.loads(text.lstrip("\ufeff").replace("\r\n", "\n") + "\n", serialization_options=options)
        except Exception:  # it has no common error class, and rejects some valid code
            continue
    return found


def unclaimed_changes(change: Change, parsed: Mapping[str, Any]) -> Iterator[Verdict]:
    old_files, new_files = changed_files(change)
    module, unread = change.new.module, [file for file in new_files if parsed[file.text] is None]
    already_odd = {_name(file) for file in old_files if parsed[file.text] is None}
    for file in unread:
        if _name(file) not in already_odd and (error := _syntax_error(file)):  # both readers reject it
            yield Verdict(
                module.path, file.path, file.line(error.position), "", "different", f"does not parse: {error}"
            )
    if unread or already_odd:
        # A block may have moved to or from a file that it cannot read, so only pairs of files can be compared.
        names = already_odd.union(map(_name, unread))
        old_files, new_files = ([f for f in files if _name(f) not in names] for files in (old_files, new_files))
    old, new = _blocks(old_files, parsed), _blocks(new_files, parsed)
    for header, bodies in old.items():
        if problem := _problem(header, bodies, new.get(header, []), change):
            if not _is_claimed(header, change):
                address = filter(None, [_REFERRED_TO_AS.get(header[0], header[0]), *header[1:]])
                yield Verdict(module.path, *_position(header, change), ".".join(address), "different", problem)


def _syntax_error(file: HclFile) -> HclError | None:
    try:
        for block in file.blocks:
            deque(block.walk(), maxlen=0)
    except HclError as error:
        return error
    return next((part.error for part in file.damage), None)


def _name(file: HclFile) -> str:
    return os.path.basename(file.path)


def _blocks(files: list[HclFile], parsed: Mapping[str, Any]) -> dict[Header, list[Body]]:
    found: dict[Header, list[Body]] = {}
    for file in files:
        for block_type, blocks in parsed[file.text].items():
            for labels, body in _labelled(blocks):
                if block_type == "locals":
                    for name in body.keys() - {_BLOCK}:
                        found.setdefault((block_type, name), []).append({("value",): body[name]})
                elif block_type != "moved" or "data.template_" not in str(body.get("to")):  # that goes with its block
                    found.setdefault((block_type, *labels), []).append(dict(_arguments(body, ())))
    if ("terraform",) in found:  # these blocks add up, and come and go with their settings
        found["terraform",] = [{place: value for body in found["terraform",] for place, value in body.items()}]
    return found


def _labelled(blocks: Any) -> Iterator[tuple[tuple[str, ...], dict[str, Any]]]:
    """The labels and the body of each block in a value. An argument's value has none."""
    for body in blocks if isinstance(blocks, list) else []:
        labels: tuple[str, ...] = ()
        while isinstance(body, dict) and _BLOCK not in body and len(body) == 1:
            ((label, body),) = body.items()
            labels += (str(label).strip('"'),)
        if isinstance(body, dict) and _BLOCK in body:
            yield labels, body


def _arguments(body: dict[str, Any], outer: Place) -> Iterator[tuple[Place, Any]]:
    for name, value in body.items():
        blocks = list(_labelled(value))
        if not blocks and name != _BLOCK:
            yield (*outer, name), value
        for number, (labels, inner) in enumerate(blocks):
            if not (name == "data" and labels[0].endswith(("template_file", "cloudinit_config"))):  # in a check
                yield from _arguments(inner, (*outer, name, *labels, str(number)))


def _is_claimed(header: Header, change: Change) -> bool:
    if header[0] == "provider":
        return header[-1] in local_names(change.old.module, "template")
    if header[0] == "locals":  # one that only migrated blocks read is checked with them
        address, new = ("local", header[1]), change.new.module
        try:
            readers = change.old.module.references(address)
            is_gone = not new.local(header[1]) and not new.references(address)
        except HclError:
            return False
        return is_gone or (bool(readers) and all(top_block(ref).address in change.claims for ref in readers))
    return header[header[0] == "resource" :] in change.claims


def _problem(header: Header, old: list[Body], new: list[Body], change: Change) -> str | None:
    if header[0] in _REPEATABLE and len(new) > len(old):
        new = [body for body in old if body in new]
    if len(old) != len(new) and header != ("terraform",):
        return "the migration does not explain why it is gone" if len(new) < len(old) else "it has a new override"
    for before, after in zip(old, new or [{}], strict=True):
        for place in sorted(before.keys() | after.keys()):
            is_open = place[0] == "depends_on" or place[0] in _MAY_CHANGE.get(header[0], ())
            if is_open or before.get(place) == after.get(place):
                continue
            if place not in after or not _is_explained(before.get(place), change):
                name = ".".join(word for word in place if not word.isdigit())
                return f"its {name} {'changed' if place in after else 'is gone'}, which the migration does not explain"
    return None


def _is_explained(old: Any, change: Change) -> bool:
    """An argument that read a migrated block is evaluated with that block."""
    text = str(old)
    moves = "path.module" in text and any("T405" in claim.assumed for claim in change.claims.values())
    named: Iterator[Address] = (tuple(found.groups()) for found in re.finditer(r"(template_\w+)\.([\w-]+)", text))
    return moves or any(address in change.claims or ("data", *address) in change.claims for address in named)


def _position(header: Header, change: Change) -> tuple[str, int]:
    module = change.new.module
    nodes: Sequence[Node] = []
    with suppress(HclError):
        nodes = module.local(header[1]) if header[0] == "locals" else module.blocks(*header)
    return (nodes[0].source.path, nodes[0].source.line(nodes[0].start)) if nodes else (module.path, 0)
