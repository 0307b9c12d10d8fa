"""Compares the files that a plan writes with those of the template_dir that they replace."""

from __future__ import annotations

import base64
import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from codemod.archived import TEMPLATE_DIR
from codemod.hcl.file import decode, encode
from codemod.live.plan.files import file_keys, folder_keys, keeps_mode, permission
from codemod.live.plan.model import Change, PlanFile, Planned
from codemod.live.rehearse.probes import Readings
from codemod.live.rehearse.stand_ins import OWN_FOLDER
from codemod.live.rehearse.texts import UNKNOWN, Proof, difference, worst
from codemod.live.stacks.state_file import Entry, index
from codemod.project.files import read_bytes
from codemod.project.git_index import tracked_mode
from codemod.transforms.template_dir.source_folder import file_mode
from codemod.verify.mirror import files_under

FOLDERS_LABEL, FOLDERS_FILE = "folders", "folders.json"
FOLDERS_CODE = (
    f'{{ for address, old in jsondecode(file("${{path.root}}/{OWN_FOLDER}/{FOLDERS_FILE}")) : address => {{\n'
    'for name in fileset(old.source, "**") :\n'
    'name => try(tostring(templatefile("${old.source}/${name}", old.vars)), null)'
    "\n} }"
)


def folders_to_render(entries: Sequence[Entry], root: str) -> dict[str, Any]:
    """What FOLDERS_CODE reads: the source and the vars of each template_dir in state. `root` has the old code."""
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
        return worst(entry.address, [self._instance(entry, key, old) for key, old in entry.values.items()])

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
            return Proof(address, "not checked", UNKNOWN, addresses)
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
            why = "its files are not on this machine, and its old templates are not in git, or need the provider"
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


def as_in_state(files: Sequence[Change], *, marks_null: bool) -> list[dict[str, Any]]:
    """The records that state will have once these local_file instances are created.

    `marks_null`: it lists a sensitive attribute that is null too, as recent engines do.
    """
    resources: dict[str, dict[str, Any]] = {}
    for file in files:
        provider = f'provider["{file.resource["provider_name"]}"]'
        record = {"mode": "managed", "type": file.resource["type"], "name": file.resource["name"], "provider": provider}
        record |= {"module": file.module} if file.module else {}
        resources.setdefault(file.block, record | {"instances": []})["instances"].append(_instance_of(file, marks_null))
    return list(resources.values())


def _instance_of(file: Change, marks_null: bool) -> dict[str, Any]:
    content = encode(file.after["content"])
    digests = {name: hashlib.new(name, content, usedforsecurity=False) for name in ("md5", "sha1", "sha256", "sha512")}
    computed = {f"content_{name}": digest.hexdigest() for name, digest in digests.items()}
    computed |= {f"content_base64{name}": decode(base64.b64encode(one.digest())) for name, one in digests.items()}
    computed["id"] = computed["content_sha1"]
    marked = (name for name, mark in (file.change.get("after_sensitive") or {}).items() if mark is True)
    sensitive = [name for name in marked if marks_null or file.after.get(name) is not None]
    return ({"index_key": file.resource["index"]} if "index" in file.resource else {}) | {
        "schema_version": 0,
        "attributes": file.after | {name: computed.get(name) for name in file.change.get("after_unknown") or {}},
        "sensitive_attributes": [[{"type": "get_attr", "value": name}] for name in sensitive],
    }
