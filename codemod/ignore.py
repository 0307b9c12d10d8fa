"""Which paths git, or --exclude, says to leave alone."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_NOT_LITERAL = re.compile(r"\[.*\]|[*?/\\!\s]")


@cache
def _compile(patterns: tuple[str, ...]) -> GitIgnoreSpec:
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(pattern for pattern in patterns if not pattern.endswith("\\") and pattern != "!")


class Patterns:
    """The lines of one ignore file."""

    def __init__(self, folder: str, lines: Sequence[str]) -> None:
        self.prefix = os.path.join(folder, "")
        patterns = [line for line in lines if line.strip() and not line.startswith("#")]
        # Compiling is slow, and a pattern can only match a path that holds its longest literal part.
        self.literals = [(max(_NOT_LITERAL.split(pattern), key=len), pattern) for pattern in patterns]

    @classmethod
    def read(cls, folder: str, path: str) -> Patterns:
        try:
            with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
                return cls(folder, file.read().splitlines())
        except OSError:
            return cls(folder, [])

    def verdict(self, path: str, is_folder: bool) -> bool | None:
        if not path.startswith(self.prefix):
            return None
        relative = path[len(self.prefix) :].replace(os.sep, "/")
        possible = tuple([pattern for literal, pattern in self.literals if literal in relative])
        return _compile(possible).check_file(relative + "/" * is_folder).include if possible else None


class WorkTree:
    def __init__(self, root: str) -> None:
        self.root = root

    @cached_property
    def tracked_despite_rules(self) -> set[str]:
        """Files added with `git add -f`, and their folders: git does not ignore those."""
        import subprocess

        command = ["git", "-c", "core.fsmonitor=false", "ls-files", "-z", "--cached", "--ignored", "--exclude-standard"]
        try:
            listing = subprocess.run(command, cwd=self.root, capture_output=True).stdout
        except OSError:
            return set()
        found: set[str] = set()
        for name in os.fsdecode(listing).split("\0"):
            while name:
                found.add(os.path.normpath(os.path.join(self.root, name)))
                name = os.path.dirname(name)
        return found


class GitRules:
    """The ignore files that govern one folder, innermost first."""

    def __init__(self, files: tuple[Patterns, ...] = (), work_tree: WorkTree | None = None) -> None:
        self.files, self.work_tree = files, work_tree

    def entering(self, folder: str, names: set[str]) -> GitRules:
        rules = self
        if ".git" in names:
            home = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
            paths = os.path.join(folder, ".git", "info", "exclude"), os.path.join(home, "git", "ignore")
            rules = GitRules(tuple(Patterns.read(folder, path) for path in paths), WorkTree(folder))
        if ".gitignore" in names:
            own = Patterns.read(folder, os.path.join(folder, ".gitignore"))
            rules = GitRules((own, *rules.files), rules.work_tree)
        return rules

    def ignores(self, path: str, *, is_folder: bool = False) -> bool:
        for patterns in self.files:
            if (verdict := patterns.verdict(path, is_folder)) is not None:
                return verdict and not (self.work_tree and path in self.work_tree.tracked_despite_rules)
        return False
