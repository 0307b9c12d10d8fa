"""Which paths git, or --exclude, says to leave alone.

Measured: asking git takes 5 ms for each work tree, and reading its rules 0.7 ms. They also hold in a copy without git.
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from functools import cache, cached_property

from codemod.project.confinement import is_confined
from codemod.project.git_index import ask_git
from codemod.results import RunError

_MAX_BYTES = 64 * 1024 * 1024
_MOST_LINES = 400_000
_NOT_LITERAL = r"\[.*\]|[*?\\!\s]"
_TRAILING_SPACES = r"(\\.)| +$"
_CLASSES = {"alnum": "a-zA-Z0-9", "alpha": "a-zA-Z", "digit": "0-9", "lower": "a-z", "upper": "A-Z",
            "xdigit": "0-9a-fA-F", "blank": " \t", "space": " \t"}  # fmt: skip
_MAY_SET_RULES = re.compile(r"excludesfile|ignorecase(?!\s*=\s*false)|\[include", re.IGNORECASE)
# pathspec also matches all that is below a match, which makes `!*/` bring files back. A mark at the end stops that.
_END = "\u0100"


def _bytewise(text: str) -> str:
    """To git, `?` is one byte."""
    return text if text.isascii() else os.fsencode(text).decode("latin-1")


@cache
def _compile(glob: str) -> re.Pattern[str] | None:
    """The expression for a glob, or None for a malformed one, which git never matches."""
    import warnings

    from pathspec import GitIgnoreSpec

    if glob.endswith("/") or (len(glob) - len(glob.rstrip("\\"))) % 2:
        return None
    glob = re.sub(r"\[:(\w+):\]", lambda found: _CLASSES.get(found[1], found[0]), re.sub(r"\*{3,}", "**", glob))
    glob = (glob if "/" in glob else f"**/{glob}") + ("/*" if glob.endswith("/**") else "") + _END
    try:
        with warnings.catch_warnings(action="ignore"):
            [pattern] = GitIgnoreSpec.from_lines(["/" + glob.removeprefix("/")]).patterns
    except (ValueError, re.error):
        return None
    return pattern.regex if isinstance(pattern.regex, re.Pattern) else None


def _ending(literal: str, line: str) -> str:
    """What a matching path ends with: the literal's last name, with a slash in front if that is a whole name."""
    name = literal.rpartition("/")[2]
    return "/" + name if f"/{line.removeprefix('!').removesuffix('/')}".endswith("/" + name) else name


def _read(path: str) -> str:
    try:
        if os.path.isfile(path) and os.path.getsize(path) <= _MAX_BYTES:
            with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
                return file.read()
    except OSError:
        pass  # git also goes on without it
    return ""


class Patterns:
    """The lines of one ignore file."""

    def __init__(self, folder: str, lines: Sequence[str], *, ignore_case: bool = False) -> None:
        self.prefix, self.ignore_case = os.path.join(folder, ""), ignore_case
        lines = [
            _bytewise(line.lower() if ignore_case else line) for line in reversed(lines) if line and line[0] != "#"
        ]
        lines = [re.sub(_TRAILING_SPACES, r"\1", line) if line[-1] == " " else line for line in lines]
        # Compiling is slow. A pattern only matches a path that holds its longest literal part, and ends as it does.
        literals = ((re.split(_NOT_LITERAL, line.removesuffix("/")), line) for line in lines if line.strip("!/"))
        self.latest_first = [(max(parts, key=len), _ending(parts[-1], line), line) for parts, line in literals]

    def own_verdict(self, path: str, is_folder: bool) -> bool | None:
        """Whether the last line that matches this very path ignores it."""
        if not self.latest_first or not path.startswith(self.prefix):
            return None
        relative = path[len(self.prefix) :].replace(os.sep, "/")
        relative = _bytewise(relative.lower() if self.ignore_case else relative)
        from_slash = "/" + relative
        for literal, ending, line in self.latest_first:
            if literal in from_slash and from_slash.endswith(ending) and (is_folder or line[-1] != "/"):
                regex = _compile(line.removeprefix("!").removesuffix("/"))
                if regex and regex.search(relative + _END):
                    return line[0] != "!"
        return None

    def verdict(self, path: str, is_folder: bool) -> bool:
        """Whether the path is ignored, itself or with a folder around it."""
        while self.latest_first and len(path) > len(self.prefix):
            if self.own_verdict(path, is_folder):
                return True
            path, is_folder = os.path.dirname(path), True
        return False


class WorkTree:
    def __init__(self, root: str) -> None:
        self.root = root
        self.spared: set[str] = set()  # paths that the rules ignore, but that hold something tracked
        own = os.path.join(root, ".git")
        # In a submodule or a linked work tree, .git is a file that names the real folder.
        own = os.path.join(root, _read(own).removeprefix("gitdir: ").strip() or ".git")
        shared = os.path.join(own, _read(os.path.join(own, "commondir")).strip())
        user = os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git")
        settings = self._settings([f"{shared}/config", f"{own}/config.worktree", f"{user}/config"])
        self.ignore_case = settings.get("core.ignorecase", "false").lower() in ("true", "yes", "on", "1", "")
        personal = os.path.expanduser(settings.get("core.excludesfile", f"{user}/ignore"))
        self.ignore_files = f"{shared}/info/exclude", os.path.join(root, personal)

    def _settings(self, files: list[str]) -> dict[str, str]:
        """Starting git is slow, so it is asked only if some configuration could bear on what is ignored."""
        given = [value for name, value in os.environ.items() if name.startswith("GIT_CONFIG")]
        texts = map(_read, [*files, *given, os.path.expanduser("~/.gitconfig"), "/etc/gitconfig"])
        if not any(map(_MAY_SET_RULES.search, [*given, *texts])):
            return {}
        found = ask_git(self.root, "config", "-z", "--get-regexp", r"^core\.(excludesfile|ignorecase)$")
        return {name: value for name, _, value in (setting.partition("\n") for setting in found)}

    @cached_property
    def tracked_despite_rules(self) -> set[str]:
        """Files added with `git add -f`, and their folders: git does not ignore those."""
        found: set[str] = set()
        for name in ask_git(self.root, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard"):
            while name:
                found.add(os.path.normpath(os.path.join(self.root, name)))
                name = os.path.dirname(name)
        return found


class GitRules:
    """The ignore files that govern one folder, innermost first."""

    def __init__(self, files: tuple[Patterns, ...] = (), work_tree: WorkTree | None = None) -> None:
        self.files, self.work_tree = files, work_tree

    def _under(self, folder: str, text: str) -> GitRules:
        ignore_case = bool(self.work_tree and self.work_tree.ignore_case)
        if text.count("\n") > _MOST_LINES:  # going on without it could write ignored files
            raise RunError(f"an ignore file of {folder} has more than the limit of {_MOST_LINES:,} lines")
        inner = [Patterns(folder, text.split("\n"), ignore_case=ignore_case)] if text else []
        return GitRules((*inner, *self.files), self.work_tree)

    def entering(self, folder: str, names: set[str]) -> GitRules:
        if is_confined():  # in a new clone every file is tracked, and git ignores none of those
            return self
        rules = self
        if ".git" in names:
            work_tree = WorkTree(folder)
            rules = GitRules((), work_tree)
            for path in reversed(work_tree.ignore_files):
                rules = rules._under(folder, _read(path))
        elif self.work_tree and folder in self.work_tree.spared:
            return self._under(folder, "*")  # nothing brings back what an ignored folder holds
        if ".gitignore" in names and not os.path.islink(path := os.path.join(folder, ".gitignore")):
            rules = rules._under(folder, _read(path))
        return rules

    def ignores(self, path: str, *, is_folder: bool = False) -> bool:
        for patterns in self.files:
            if (verdict := patterns.own_verdict(path, is_folder)) is not None:
                if verdict and self.work_tree and path in self.work_tree.tracked_despite_rules:
                    self.work_tree.spared.add(path)
                    return False
                return verdict
        return False
