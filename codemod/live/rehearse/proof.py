"""Holds the new text of each block against the bytes in state. A result says where they differ, never how."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import zip_longest
from typing import Any, Literal, NamedTuple

from codemod.archived import TEMPLATE_DIR
from codemod.hcl.file import decode
from codemod.live.plan.files import file_keys, folder_keys, keeps_mode, permission
from codemod.live.plan.model import Change, PlanFile, Planned
from codemod.live.rehearse.probes import Readings, probe
from codemod.live.rehearse.readers import Reader
from codemod.live.rehearse.stand_ins import OWN_FOLDER
from codemod.live.stacks.state_file import Entry, index, without_keys
from codemod.project.files import read_bytes
from codemod.project.git_index import tracked_mode
from codemod.transforms.template_dir.source_folder import file_mode
from codemod.verify.mirror import files_under

Result = Literal["same", "different", "not checked", "left"]
FOLDERS_LABEL, FOLDERS_FILE = "folders", "folders.json"
FOLDERS_PROBE = probe(
    FOLDERS_LABEL,
    f'{{ for address, old in jsondecode(file("${{path.root}}/{OWN_FOLDER}/{FOLDERS_FILE}")) : address => {{\n'
    'for name in fileset(old.source, "**") :\n'
    'name => try(tostring(templatefile("${old.source}/${name}", old.vars)), null)'
    "\n} }",
)
_UNKNOWN = "its new text is known only after apply"


class Proof(NamedTuple):
    address: str
    result: Result
    detail: str = ""
    files: tuple[str, ...] = ()  # the addresses of the resources that take over from a template_dir


def _worst(address: str, proofs: Sequence[Proof]) -> Proof:
    """One result for all instances of a block."""
    files = tuple(file for proof in proofs for file in proof.files)
    for result in ("different", "not checked"):
        if bad := [proof for proof in proofs if proof.result == result]:
            more = f" (and {len(bad) - 1:,} more)" if bad[1:] else ""
            key = bad[0].address.removeprefix(address)
            return Proof(address, bad[0].result, f"{key} {bad[0].detail}{more}".strip(), files)
    return Proof(address, "same", "; ".join(dict.fromkeys(proof.detail for proof in proofs)), files)


def difference(old: str, new: str) -> str:
    if old == new:
        return ""
    end = next(at for at, (a, b) in enumerate(zip_longest(old, new)) if a != b)
    line, column = old.count("\n", 0, end) + 1, end - old.rfind("\n", 0, end)
    return f"differs at line {line}, column {column}"


def _as_text(value: Any) -> str | None:
    if isinstance(value, bool):
        return json.dumps(value)
    return str(value) if isinstance(value, str | int | Decimal) else None


def by_successor(entry: Entry, new: Planned) -> Proof | None:
    """None if the value has not the shape of the block's text."""
    if new.unknown is True:
        return Proof(entry.address, "not checked", _UNKNOWN)
    old = entry.values
    if None not in old and not isinstance(new.value, list | dict):
        return None
    instances = {None: new} if None in old else {key: new.at(key) for key in new.keys}
    proofs = [Proof(entry.address + index(key), "different", "is gone") for key in old if key not in instances]
    for key, value in instances.items():
        address, value = entry.address + index(key), value.at("rendered") if isinstance(value.value, dict) else value
        if key not in old:
            proofs.append(Proof(address, "different", "is new"))
        elif value.unknown is True:
            proofs.append(Proof(address, "not checked", _UNKNOWN))
        elif (text := _as_text(value.value)) is None:
            return None
        elif not isinstance(rendered := old[key].get("rendered"), str):
            proofs.append(Proof(address, "not checked", "state does not hold its text"))
        else:
            found = difference(rendered, text)
            proofs.append(Proof(address, "different" if found else "same", found))
    return _worst(entry.address, proofs)


def by_readers(address: str, module: str, readers: Sequence[Reader], old: Readings, new: Readings) -> Proof:
    """`old` is of the old code, whose blocks answer with the text in state. `module` is the block's."""
    found = [result for reader in readers for result in _read_by(reader, module, old, new)]
    same = Proof(address, "same", "compared where it is read" if readers else "unread")
    return _worst(address, [Proof(address, *result) for result in found] or [same])


def _read_by(reader: Reader, own: str, old: Readings, new: Readings) -> Iterator[tuple[Result, str]]:
    if not reader.new:
        yield "not checked", f"{reader.label}, which read it, is gone"
        return
    everywhere = (module for module in old.everywhere(reader.label) if without_keys(module) == reader.calls)
    for module in [own] if without_keys(own) == reader.calls else everywhere:
        label = reader.label if module in (own, "") else f"{module}.{reader.label}"
        before, after = old.of(module, reader.label), new.of(module, reader.label)
        if before.keys() != after.keys():
            yield "different", f"{label} has other instances"
        for key in (key for key in before if key in after):
            yield from ((result, f"{label}{index(key)} {how}") for result, how in _compare(before[key], after[key]))


def _compare(old: Planned, new: Planned) -> Iterator[tuple[Result, str]]:
    if old.unknown is True or new.unknown is True:
        yield "not checked", "is known only after apply"
    elif (before := _as_text(old.value)) is not None and (after := _as_text(new.value)) is not None:
        if found := difference(before, after):
            yield "different", found
    elif type(old.value) is not type(new.value) or (isinstance(old.value, list) and old.keys != new.keys):
        yield "different", "has another shape"
    else:  # a stand-in has null for the attributes that its block lacks
        for key in dict.fromkeys(old.keys + new.keys):
            yield from _compare(old.at(key), new.at(key))


def folders_to_render(entries: Sequence[Entry], root: str) -> dict[str, Any]:
    """What FOLDERS_PROBE reads: the source and the vars of each template_dir in state. `root` has the old code."""
    found = {}
    for entry in (entry for entry in entries if entry.block[-2] == TEMPLATE_DIR):
        for key, old in entry.values.items():
            names = {
                name: value for name, value in (old.get("vars") or {}).items() if re.fullmatch(r"[^\W\d][\w-]*", name)
            }
            source = os.path.join(root, old.get("source_dir") or "").replace(os.sep, "/")
            if os.path.isdir(source):
                found[entry.address + index(key)] = {"source": source, "vars": names}
    return found


class Folders:
    """The files that a plan writes in the place of each template_dir."""

    def __init__(self, plan: PlanFile, readings: Readings, root: str, old: str, *, is_only_workspace: bool) -> None:
        """`root` is the folder in which the last apply wrote its files, and `old` is that folder in the old code."""
        self._root, self._old, self._is_only_workspace = root, old, is_only_workspace
        self._rendered = readings.of("", FOLDERS_LABEL).get(None, Planned(None, None))
        self._files: dict[tuple[str, str], dict[str, Change]] = {}
        self._unknown_in: set[str] = set()
        for file in plan.resources:
            if file.is_of("local", "local_file", "local_sensitive_file") and file.after:
                self._unknown_in.update([] if file.after.get("filename") else [file.module])
                for key, name in file_keys(file.after.get("filename") or ""):
                    self._files.setdefault((file.module, key), {})[name] = file

    def prove(self, entry: Entry) -> Proof:
        return _worst(entry.address, [self._instance(entry, key, old) for key, old in entry.values.items()])

    def _instance(self, entry: Entry, key: Any, old: Mapping[str, Any]) -> Proof:
        address, destination = entry.address + index(key), old.get("destination_dir") or "."
        candidates = (self._files.get((entry.module, key)) for key in folder_keys(destination))
        files = next(filter(None, candidates), {})
        rendered = self._rendered.at(address).value
        if rendered:  # other blocks may write there too
            own = {file.block for name, file in files.items() if name in rendered}
            files = {name: file for name, file in files.items() if file.block in own}
        new = {name: file.after.get("content") for name, file in files.items()}
        addresses = tuple(file.address for file in files.values())
        if None in new.values() or (not new and entry.module in self._unknown_in):
            return Proof(address, "not checked", _UNKNOWN, addresses)
        on_disk = _read_folder(os.path.join(self._root, destination))
        on_disk = {name: text for name, text in on_disk.items() if not rendered or name in rendered or name in new}
        rendered = None if rendered is None or None in rendered.values() else rendered
        # Workspaces that share a destination overwrite each other's files.
        is_foreign = not self._is_only_workspace and rendered is not None and on_disk != new
        if on_disk and not is_foreign:
            old_files, how = on_disk, "the files on disk"
        elif rendered is not None:
            old_files, how = rendered, "the old vars in state"
        else:
            why = "its files are not on this machine, and its templates cannot be rendered without the provider"
            return Proof(address, "not checked", why, addresses)
        for name in sorted({*old_files, *new}):
            found = "is gone" if name not in new else "is new" if name not in old_files else ""
            if found := found or difference(old_files[name], new[name]):
                return Proof(address, "different", f"{name} {found}, against {how}", addresses)
        for name, file in sorted(files.items()):
            if not self._keeps_mode(old, name, file):
                return Proof(address, "different", f"{name} gets another mode, {permission(file):04o}", addresses)
        return Proof(address, "same", f"compared with {how}", addresses)

    def _keeps_mode(self, old: Mapping[str, Any], name: str, file: Change) -> bool:
        """template_dir gave a file the mode of its source. That may be git's, or this checkout's."""
        source = os.path.join(old.get("source_dir") or "", name)
        then, now = os.path.join(self._old, source), os.path.join(self._root, source)
        if os.path.isfile(then):
            return permission(file) in (file_mode(then), tracked_mode(now))
        return keeps_mode(file, os.path.join(self._root, old.get("destination_dir") or ".", name))


def _read_folder(folder: str) -> dict[str, str]:
    with suppress(OSError):
        return {name: decode(read_bytes(path)) for name, path in files_under(folder).items()}
    return {}
