"""Whether the code that CI applies, that of the remote default branch, still has a block."""

from __future__ import annotations

import os
import posixpath
import tempfile
import threading
from contextlib import suppress
from typing import NamedTuple

from codemod.live.copies.git_folder import copy_git_folder
from codemod.live.stacks.roots import is_runnable
from codemod.live.stacks.stack import Root
from codemod.programs.git import SUBMODULE, GitError, History
from codemod.project.files import relative


class Branch(NamedTuple):
    name: str  # such as origin/main
    folder: str  # where it is checked out
    commit: str

    def folder_of(self, root: Root) -> str | None:
        """Where it has a root module, which the change may also have moved. None if it is new."""
        name = relative(root.path, root.top)
        if is_runnable(folder := os.path.join(self.folder, name)):
            return folder
        names = {name}
        for old, new in reversed(History(root.top).renames(self.commit, None)):
            if (posixpath.dirname(new) or ".") in names:
                names.add(posixpath.dirname(old) or ".")
        earlier = (os.path.join(self.folder, one) for one in sorted(names))
        return next(filter(is_runnable, earlier), folder if os.path.isdir(folder) else None)


class DefaultBranches:
    """Each repository's branch is checked out once, as it was last fetched."""

    def __init__(self, scratch: str) -> None:
        self._scratch, self._lock = scratch, threading.Lock()
        self._known: dict[str, Branch | None] = {}

    def of(self, top: str) -> Branch | None:
        """None where there is no remote. Raises GitError if there is one, and its default branch is not known."""
        with self._lock:
            if top not in self._known:
                self._known[top] = self._check_out(top)
            return self._known[top]

    def _check_out(self, top: str) -> Branch | None:
        marker = os.path.join(top, ".git")
        if not (os.path.isfile(marker) or os.path.exists(os.path.join(marker, "HEAD"))):
            return None
        history = History(top)
        if not (remotes := history.run("remote").split()):
            return None
        remote = next((name for name in ("upstream", "origin") if name in remotes), remotes[0])
        for branch in ("HEAD", "main", "master"):
            with suppress(GitError):
                commit = history.commit(reference := f"refs/remotes/{remote}/{branch}")
                name = history.run("rev-parse", "--abbrev-ref", reference).strip()
                _export(history, commit, folder := tempfile.mkdtemp(dir=self._scratch))
                copy_git_folder(top, folder)  # Terragrunt may ask git
                return Branch(name, folder, commit)
        how = f"run `git fetch` and `git remote set-head {remote} --auto`"
        raise GitError(f"the default branch of {remote} is not known here: {how}")


def _export(history: History, commit: str, folder: str) -> None:
    """With the submodules whose commits are here. The others stay empty, and count as code that cannot be read."""
    for name, mode in history.export(commit, folder).items():
        if mode == SUBMODULE:
            with suppress(GitError):
                recorded = history.run("rev-parse", f"{commit}:{name}").strip()
                _export(History(os.path.join(history.top, name)), recorded, os.path.join(folder, name))
