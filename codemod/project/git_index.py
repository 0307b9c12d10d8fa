"""What git tracks, where a checkout may differ: modes follow the umask, and Windows stores a link as a text file."""

from __future__ import annotations

import os
import stat
from functools import cache


def ask_git(work_tree: str, *arguments: str) -> list[str]:
    """The records of a command with -z. There are none where git is missing or fails."""
    from codemod.programs.git import Git, GitError

    try:
        return Git(work_tree).records(*arguments)
    except GitError:
        return []


def tracked_mode(path: str) -> int | None:
    """0o644 or 0o755 for a regular file that git tracks, and None for anything else."""
    mode = _index_mode(path)
    return stat.S_IMODE(mode) if stat.S_ISREG(mode) else None


def is_in_work_tree(path: str) -> bool:
    return _work_tree(_real_folder(os.path.dirname(path))) is not None


def is_link(path: str) -> bool:
    """Whether it is a link here, or one in the repository."""
    return os.path.islink(path) or stat.S_ISLNK(_index_mode(path))


def has_links_as_text(work_tree: str) -> bool:
    names = (name for name, mode in _index(work_tree).items() if stat.S_ISLNK(int(mode, 8)))
    return not all(os.path.islink(os.path.join(work_tree, name)) for name in names)


def forget() -> None:
    """Each index is read once, until this is called."""
    _real_folder.cache_clear()
    _work_tree.cache_clear()
    _index.cache_clear()


def _index_mode(path: str) -> int:
    folder, name = os.path.split(path)
    folder = _real_folder(folder)
    top = _work_tree(folder)
    if top is None:
        return 0
    inside = os.path.join(folder, name)[len(os.path.join(top, "")) :]
    return int(_index(top).get(os.path.normcase(inside), "0"), 8)


@cache
def _real_folder(path: str) -> str:
    return os.path.realpath(path)


@cache
def _work_tree(folder: str) -> str | None:
    if os.path.exists(os.path.join(folder, ".git")):
        return folder
    parent = os.path.dirname(folder)
    return None if parent == folder else _work_tree(parent)


@cache
def _index(work_tree: str) -> dict[str, str]:
    records = (record.partition("\t") for record in ask_git(work_tree, "ls-files", "--stage", "-z"))
    return {os.path.normcase(name): details[:6] for details, _, name in records}
