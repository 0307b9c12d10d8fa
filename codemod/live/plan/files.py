"""Tells the files that take over from a template_dir from any other new local_file.

A plan holds neither `removed` blocks nor function names, and the template_dir may have left state already. So a
file is known by the form that the migration writes, and is compared with the old one where that is on this machine.
"""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator

from codemod.hcl.file import encode
from codemod.live.plan.model import Change, PlanFile
from codemod.project.files import read_bytes

os.umask(UMASK := os.umask(0o077))  # it can only be read by setting it, so before any thread starts


def has_migrated_form(plan: PlanFile, change: Change) -> bool:
    """Whether it is one file of a for_each over a folder, with that file's name and content, and a stated mode."""
    arguments = plan.arguments(change)
    references = (arguments.get(name, {}).get("references", []) for name in ("filename", "content"))
    return (
        change.is_of("local", "local_file")
        and isinstance(change.resource.get("index"), str)
        and "file_permission" in arguments
        and all(any(name.startswith("each.value") for name in names) for names in references)
        and _is_named_by_key(change)
    )


def _is_named_by_key(change: Change) -> bool:
    filename = change.after.get("filename")
    return filename is None or posixpath.basename(filename) == posixpath.basename(change.resource["index"])


def matches_file_here(change: Change) -> bool | None:
    """Whether the planned content is that of the file on disk. None if there is none, as on a fresh runner."""
    try:
        return read_bytes(change.after["filename"]) == encode(change.after["content"])
    except (OSError, ValueError):
        return None


def permission(file: Change) -> int:
    return int(file.after.get("file_permission") or "777", 8)


def keeps_mode(file: Change, path: str) -> bool:
    """Whether a new file has the old one's mode. Group and other write bits follow a checkout's umask, so not those."""
    return os.name == "nt" or not (permission(file) ^ os.stat(path).st_mode) & 0o755 & ~UMASK


class Takeover:
    """Which new files lie in the destination of which template_dir."""

    def __init__(self, plan: PlanFile, is_on_disk: bool) -> None:
        self.is_on_disk = is_on_disk
        self._folders = {key for folder in plan.old_folders for key in _folder_keys(folder)}
        files = (file for file in plan.resources if file.is_of("local", "local_file") and file.after)
        self._files = {key for file in files for key in _file_keys(file)} if self._folders else set()

    def is_taken_over(self, folder: Change) -> bool:
        return not self._files.isdisjoint(_folder_keys(folder))

    def is_outside_old_folders(self, file: Change) -> bool:
        """Whether no template_dir had this destination. A plan made after `codemod state --apply` cannot tell."""
        return bool(self._folders) and self._folders.isdisjoint(_file_keys(file))


def _folder_keys(folder: Change) -> Iterator[tuple[str, str]]:
    return ((folder.module, key) for key in folder_keys(folder.before["destination_dir"]))


def _file_keys(file: Change) -> Iterator[tuple[str, str]]:
    return ((file.module, key) for key, _ in file_keys(file.after.get("filename") or ""))


def folder_keys(path: str) -> Iterator[str]:
    """The keys of a folder, its own name first. It holds a file if they have a key in common."""
    yield (path := _normal(path))
    if _is_absolute(path):
        # abspath(path.module) became path.root. A plan does not say where that is, so only the ends can agree.
        names = path.split("/")
        yield from ("*/" + "/".join(names[start:]) for start in range(1, len(names)))


def file_keys(path: str) -> Iterator[tuple[str, str]]:
    """The keys of the folders that may hold a file, each with the file's name from there."""
    names = (path := _normal(path)).split("/")
    for end in range(1, len(names)):
        yield "/".join(names[:end]) or "/", "/".join(names[end:])
    if not _is_absolute(path):
        yield ".", path
        names = [name for name in names if name != ".."]
        yield from (("*/" + "/".join(names[:end]), "/".join(names[end:])) for end in range(1, len(names)))


def _normal(path: str) -> str:
    return posixpath.normpath(path.replace("\\", "/"))


def _is_absolute(path: str) -> bool:
    return path.startswith("/") or path[1:3] == ":/"
