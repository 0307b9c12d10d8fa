"""Finds the code from before a migration in git, and puts it into a private tree."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress

from codemod.live.stacks.private_tree import PrivateTree
from codemod.programs.git import GitError, History
from codemod.project.files import CONFIG_SUFFIXES, LOCK_FILE, relative

CHECKOUT = ""  # in place of a commit: the files on disk
_MOST_COMMITS = 10
_BLOCK = "template_(file|dir|cloudinit_config)"
_VALUES = (".tfvars", ".tfvars.json", ".tfstate", LOCK_FILE)  # a change in these is no part of a migration


def candidates(top: str, folders: Sequence[str], *, has_downloads: bool) -> Iterator[str]:
    """The commits that may be the last with a root module's blocks, newest first. `folders` hold its code."""
    with suppress(GitError):
        history = History(top)
        pattern = f"-G{_BLOCK}" + ("|source|version|ref=" if has_downloads else "")
        paths = [f":(literal){relative(folder, top)}" for folder in folders]
        if history.run("diff-index", "--name-only", pattern, "HEAD", "--", *paths):
            yield history.commit("HEAD")
        listing = history.run("log", f"--max-count={_MOST_COMMITS}", "--format=%P", pattern, "--", *paths)
        yield from (line.split()[0] for line in listing.splitlines() if line)


def restore(tree: PrivateTree, top: str, commit: str) -> None:
    """Turns a copy of the checkout into that commit. What git ignores stays, as do values and state."""
    history = History(top)
    fields = history.run("diff-index", "-z", "--no-renames", "--ignore-submodules", commit, "--").split("\0")[:-1]
    for summary, name in zip(fields[::2], fields[1::2], strict=True):
        mode, path = summary[1:7], tree.at(os.path.join(top, name))
        if name.endswith(_VALUES) or mode == "160000":
            continue
        content = None if mode == "000000" else history.run("cat-file", "--filters", f"{commit}:{name}")
        tree.write(path, None if content is None else os.fsencode(content))
        if content is not None and mode == "120000":
            os.unlink(path)
            target = os.path.normpath(os.path.join(top, os.path.dirname(name), content))
            os.symlink(tree.at(target), path)
        elif content is not None:
            os.chmod(path, int(mode[3:], 8))
    for name in history.run("ls-files", "-z", "--others", "--exclude-standard").split("\0"):
        if name.endswith(CONFIG_SUFFIXES):
            tree.write(tree.at(os.path.join(top, name)), None)
