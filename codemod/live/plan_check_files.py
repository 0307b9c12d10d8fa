"""Tells the files that take over from a template_dir from any other new local_file.

A plan holds neither `removed` blocks nor function names, and the template_dir may have left state already. So a
file is known by the form that the migration writes, and is compared with the old one where that is on this machine.
"""

from __future__ import annotations

import posixpath

from codemod.hcl.file import encode
from codemod.live.plan_check_model import Change, PlanFile
from codemod.project.files import read_bytes


def has_migrated_form(plan: PlanFile, change: Change) -> bool:
    """One instance for each file of a folder, with name and content from that file, and its mode stated."""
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
    """None if there is no file to compare with, as on a fresh runner or in another folder than the stack's."""
    try:
        return read_bytes(change.after["filename"]) == encode(change.after["content"])
    except (OSError, ValueError):
        return None


def is_taken_over(plan: PlanFile, folder: Change) -> bool:
    return any(_holds(folder, file) for file in plan.resources if file.is_of("local", "local_file") and file.after)


def is_outside_old_folders(plan: PlanFile, file: Change) -> bool:
    """Only a plan made before `codemod state --apply` can tell: a later one has no template_dir."""
    return bool(plan.old_folders) and not any(_holds(folder, file) for folder in plan.old_folders)


def _holds(folder: Change, file: Change) -> bool:
    if folder.module != file.module:
        return False
    return _is_inside(_normal(file.after.get("filename") or ""), _normal(folder.before["destination_dir"]))


def _normal(path: str) -> str:
    return posixpath.normpath(path.replace("\\", "/"))


def _is_absolute(path: str) -> bool:
    return path.startswith("/") or path[1:3] == ":/"


def _is_inside(file: str, folder: str) -> bool:
    if _is_absolute(folder) and not _is_absolute(file):
        # abspath(path.module) became path.root. A plan does not say where that is, so only the ends can agree.
        names = [name for name in file.split("/")[:-1] if name != ".."]
        return any(folder.endswith("/" + "/".join(names[: count + 1])) for count in range(len(names)))
    return file.startswith(posixpath.join(folder, "")) or (folder == "." and not _is_absolute(file))
