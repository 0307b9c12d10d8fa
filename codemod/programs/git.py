"""Reads old code and its history from the user's git repository, and changes nothing in it."""

from __future__ import annotations

import os
import re
import subprocess
import tempfile

from codemod.results import RunError

SUBMODULE = 0o160000

# A hook is given these for its own repository, which need not be the one that is asked.
_NAME_A_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
_SETTINGS = (f"core.hooksPath={os.devnull}", "core.splitIndex=false", "core.fsmonitor=false", "log.showSignature=false")
# A clone made without its large files lacks these. They matter only if code reads them, which then fails.
_ABSENT_FILES = re.compile(r"error: unable to read sha1 file of (?>.*? \()(?<!\.tf \()[0-9a-f]+\)")


class GitError(RunError):
    """The old code cannot be had."""


class History:
    """`top` is the top of a work tree. Names are relative to it, with slashes."""

    def __init__(self, top: str) -> None:
        if not os.path.exists(os.path.join(top, ".git")):
            raise GitError(f"the old code comes from git, and {top} is not in a git repository")
        self.top = top

    def run(self, *arguments: str, index: str | None = None) -> str:
        environment = {name: value for name, value in os.environ.items() if name not in _NAME_A_REPOSITORY}
        environment |= {"GIT_INDEX_FILE": index} if index else {}
        command = ["git", *(word for setting in _SETTINGS for word in ("-c", setting)), *arguments]
        try:
            done = subprocess.run(command, cwd=self.top, env=environment, capture_output=True)
        except OSError as error:
            raise GitError(f"cannot run git: {error.strerror}") from None
        if done.returncode:
            raise GitError(" ".join(os.fsdecode(done.stderr).split()))
        return os.fsdecode(done.stdout)

    def commit(self, revision: str) -> str:
        """The full id of the commit that the user named."""
        try:
            return self.run("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}").strip()
        except GitError as error:
            raise GitError(f"{revision}: {str(error) or 'git knows no such commit'}") from None

    def export(self, commit: str, folder: str) -> dict[str, int]:
        """Checks a commit out into a folder, with line ends as in the work tree. Gives git's mode for each name.

        A submodule becomes an empty folder.
        """
        with tempfile.TemporaryDirectory(prefix="codemod-index-") as private:
            index = os.path.join(private, "index")
            self.run("read-tree", "--no-sparse-checkout", commit, index=index)
            try:
                self.run("checkout-index", "--all", f"--prefix={folder}/", index=index)
            except GitError as error:
                if _ABSENT_FILES.sub("", str(error)).strip():
                    raise
            entries = self.run("ls-files", "-z", "--stage", index=index).split("\0")[:-1]
        return {entry.partition("\t")[2]: int(entry[:6], 8) for entry in entries}

    def ignored(self) -> list[str]:
        """The files and folders of the work tree that git ignores."""
        names = self.run("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        return [name.rstrip("/") for name in names.split("\0")[:-1]]

    def renames(self, old: str, new: str | None) -> list[tuple[str, str]]:
        """Each renaming of a file from one commit to another, or to the work tree, in order."""
        options = ("-z", "--name-status", "--find-renames", "--diff-filter=R")
        words = self.run("log", "--reverse", "--topo-order", "--format=", *options, f"{old}..{new or 'HEAD'}", "--")
        words += "" if new else self.run("diff-index", *options, "HEAD", "--")
        fields = words.split("\0")
        return list(zip(fields[1::3], fields[2::3], strict=True))
