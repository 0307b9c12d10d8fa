"""Finds the code from before a migration in git, and puts it into a private tree.

The old code says what the migration edited. It never excuses a change that an edit or a block can reach.
"""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache

from codemod.archived import TEMPLATE_TYPES
from codemod.live.copies.private_tree import PrivateTree
from codemod.programs.git import SUBMODULE, GitError, History
from codemod.project.files import CONFIG_SUFFIXES, relative

CHECKOUT = ""  # in place of a commit: the files on disk
_MOST_COMMITS = 10
_TYPE = "|".join(TEMPLATE_TYPES)
_HEADER = re.compile(rf'(?m)^([-+]?)\s*(?:data|resource)\s+"?({_TYPE})"?\s+"?([\w-]+)')
_REWRITE = re.compile(r"(?m)^\+.*(?:templatefile|templatestring|cloudinit_config)")
_LOST_REFERENCE = re.compile(rf"(?m)^-.*\b(?:{_TYPE})\.")
# A block that is gone, or a line inside a provider block: git heads a hunk with the block's first line.
_HIDDEN_EDIT = re.compile(r'(?m)^-\s*(?:provisioner|connection)\b|^@@.*@@ provider\s+(?!"?template\b)\S.*\n-[ \t]')
_LINK = 0o120000


class Commits:
    """The history of one stack's code, which lies in `folders`. Empty where there is no git."""

    def __init__(self, top: str, folders: Sequence[str], *, has_downloads: bool) -> None:
        self._top, self._folders = top, folders
        self._diff = cache(self._read_diff)
        self._pattern = f"-G{_TYPE}" + ("|source|version|ref=" if has_downloads else "")

    def candidates(self) -> Iterator[str]:
        """The commits that may be the last with the stack's blocks, newest first."""
        with suppress(GitError):
            history = History(self._top)
            if history.run("diff-index", "--name-only", self._pattern, "HEAD", "--", *self._paths()) or (
                self._submodules() and history.run("diff-index", "--name-only", "HEAD", "--", *self._submodules())
            ):
                yield history.commit("HEAD")
            limit = ("log", f"--max-count={_MOST_COMMITS}", "--format=%ct %P")
            lines = history.run(*limit, self._pattern, "--", *self._paths()).splitlines()
            lines += history.run(*limit, "--", *self._submodules()).splitlines() if self._submodules() else []
            commits = sorted((line.split() for line in lines), key=lambda words: -int(words[0]))
            yield from (words[1] for words in commits if words[1:])

    def first_step(self, revision: str) -> str:
        """Goes back over the commits that rewrote references to blocks, and kept the blocks for a later one."""
        with suppress(GitError):
            history = History(self._top)
            for _ in range(_MOST_COMMITS):
                parent = history.commit(f"{revision or 'HEAD'}^")
                diff = self._diff(parent, revision or "HEAD")
                if _HEADER.search(diff) or not (_REWRITE.search(diff) and _LOST_REFERENCE.search(diff)):
                    break
                revision = parent
        return revision

    def removed_since(self, commit: str) -> Counter[tuple[str, ...]]:
        """The type and name of each block that the checkout no longer has."""
        headers = _HEADER.findall(self._diff(commit))
        gone, added = (Counter(header[1:] for header in headers if header[0] == sign) for sign in "-+")
        return gone - added

    def hides_edits_since(self, commit: str) -> bool:
        return bool(_HIDDEN_EDIT.search(self._diff(commit)))

    def is_one_of(self, commit: str, *revisions: str) -> bool:
        found = (History(self._top).answer("rev-parse", "--verify", "--quiet", name) for name in revisions)
        return bool(commit) and commit in found

    def _read_diff(self, *commits: str) -> str:
        command = ("diff-tree", "-r") if commits[1:] else ("diff-index",)
        return History(self._top).run(*command, "-U0", "--submodule=diff", *commits, "--", *self._paths())

    def _paths(self) -> list[str]:
        return [f":(literal){relative(folder, self._top)}" for folder in self._folders] + self._submodules()

    def _submodules(self) -> list[str]:
        found = set()
        for folder in self._folders:
            while len(folder) > len(self._top):
                found.update([folder] if os.path.exists(os.path.join(folder, ".git")) else [])
                folder = os.path.dirname(folder)
        return [f":(literal){relative(folder, self._top)}" for folder in sorted(found)]


def restore(tree: PrivateTree, top: str, commit: str) -> None:
    """Turns a copy of the checkout into that commit, submodules too. What git ignores stays, as does state."""
    history = History(top)
    fields = history.records("diff-index", "-z", "--no-renames", "--ignore-submodules=untracked", commit, "--")
    for summary, name in zip(fields[::2], fields[1::2], strict=True):
        real, mode = os.path.join(top, name), int(summary[1:7], 8)
        path = tree.at(real)
        if mode == SUBMODULE:
            _restore_submodule(tree, real, summary.split()[2])
        elif not mode:
            tree.write(path, None)
        elif not name.endswith(".tfstate"):
            content = history.output("cat-file", "--filters", f"{commit}:{name}")
            tree.write(path, content)
            if mode == _LINK:
                os.unlink(path)
                os.symlink(tree.at(os.path.normpath(os.path.join(os.path.dirname(real), os.fsdecode(content)))), path)
            else:
                os.chmod(path, mode & 0o777)
    for name in history.records("ls-files", "-z", "--others", "--exclude-standard"):
        if name.endswith(CONFIG_SUFFIXES):
            tree.write(tree.at(os.path.join(top, name)), None)


def _restore_submodule(tree: PrivateTree, folder: str, commit: str) -> None:
    try:
        restore(tree, folder, commit)
    except GitError:  # this clone lacks that commit, so all of the submodule counts as edited
        tree.discard(tree.at(folder))
