"""A .git folder for a private copy: it answers as the real one does, and takes whatever is written to it."""

from __future__ import annotations

import os
import shutil
from glob import escape, glob

from codemod.programs.git import Git, GitError

_SHARED = ("config", "packed-refs", "refs", "reftable", "shallow", "info")
_OF_ONE_WORK_TREE = ("HEAD", "index", "sharedindex.*")


def copy_git_folder(work_tree: str, copy: str) -> None:
    """Copies the refs, the index and the settings. The objects are borrowed, and git never writes to those."""
    os.mkdir(private := os.path.join(copy, ".git"))  # even an empty one marks the top
    try:
        folders = Git(work_tree).run("--git-dir=.git", "rev-parse", "--git-dir", "--git-common-dir").splitlines()
    except GitError:
        return
    own, shared = (os.path.abspath(os.path.join(work_tree, folder)) for folder in folders)
    for folder, names in ((shared, _SHARED), (own, _OF_ONE_WORK_TREE)):
        for path in (path for name in names for path in glob(os.path.join(escape(folder), name))):
            place = shutil.copytree if os.path.isdir(path) else shutil.copy
            place(path, os.path.join(private, os.path.basename(path)))
    os.makedirs(os.path.join(private, "objects", "info"))
    with open(os.path.join(private, "objects", "info", "alternates"), "wb") as file:
        file.write(os.fsencode(os.path.join(shared, "objects")) + b"\n")
    # A submodule's settings name the real work tree, and those of a linked work tree may say "bare".
    for change in (["--unset-all", "core.worktree"], ["core.bare", "false"]):
        Git(os.path.dirname(copy)).answer("config", "--file", os.path.join(private, "config"), *change)
