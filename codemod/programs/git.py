"""The one way to run git, and what reads old code and its history from the user's repository."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from codemod.programs import process
from codemod.results import RunError

SUBMODULE = 0o160000

_UNATTENDED = {
    "GIT_TERMINAL_PROMPT": "0",
    "GCM_INTERACTIVE": "never",
    "GIT_OPTIONAL_LOCKS": "0",  # `git status` would write the index
    "LANGUAGE": "en",  # some of git's messages are read
}
_SETTINGS = (
    "core.splitIndex=false",
    "core.fsmonitor=false",
    "log.showSignature=false",
    "gc.auto=0",
    "maintenance.auto=false",
)
_MOST_ERROR_LINES = 12
# A clone made without its large files lacks these. They matter only if code reads them, which then fails.
_ABSENT_FILE = re.compile(r"error: unable to read sha1 file of (?>.*? \()(?<!\.tf \()[0-9a-f]+\)")


class GitError(RunError):
    """Git cannot be run, or it refused. The message is git's own, on one line, and may quote a URL."""

    said = ""  # all that git printed


class TreeEntry(NamedTuple):
    name: str  # from the top of the repository
    mode: int
    id: str


class Git:
    """Runs git in `folder`, without prompts. No inherited variable aims it at another repository.

    `settings` are NAME=VALUE, as for `git -c`. `env` is laid over the user's environment. Only `hooks` lets hooks run.
    """

    def __init__(
        self, folder: str, *, settings: Sequence[str] = (), env: process.Environment | None = None, hooks: bool = False
    ) -> None:
        self.folder = folder
        self._env = {
            "SSH_ASKPASS_REQUIRE": os.environ.get("SSH_ASKPASS_REQUIRE", "never"),
            **_UNATTENDED,
            **(env or {}),
        }
        self._settings = [*_SETTINGS, *settings] if hooks else [*_SETTINGS, *settings, f"core.hooksPath={os.devnull}"]

    def output(self, *arguments: str, stdin: bytes = b"") -> bytes:
        """What git prints. Raises GitError unless it exits with 0."""
        command = ["git", *(word for setting in self._settings for word in ("-c", setting)), *arguments]
        try:
            done = process.run(command, self.folder, self._env, stdin)
        except OSError as error:
            place = f" in {self.folder}" if error.filename == self.folder else ""
            raise GitError(f"cannot run git{place}: {error.strerror}") from None
        if done.returncode:
            said = os.fsdecode(done.stderr or done.stdout)
            lines = [line.strip() for line in said.splitlines() if line.strip() and not line.startswith("hint:")]
            failure = GitError(" ".join(lines[-_MOST_ERROR_LINES:]))
            failure.said = said
            raise failure
        return done.stdout

    def run(self, *arguments: str, stdin: bytes = b"") -> str:
        """The output as text, decoded as file names are."""
        return os.fsdecode(self.output(*arguments, stdin=stdin))

    def answer(self, *arguments: str) -> str | None:
        """The output without its line end, or None where git says no with its exit code."""
        try:
            return self.run(*arguments).rstrip("\n")
        except GitError:
            return None

    def records(self, *arguments: str) -> list[str]:
        """The records of a command that was given -z."""
        return self.run(*arguments).split("\0")[:-1]

    def tree(self, revision: str, *paths: str) -> list[TreeEntry]:
        """The files, links and submodules of a commit: all, or those in or below `paths`."""
        listing = self.records("--literal-pathspecs", "ls-tree", "-rz", "--full-tree", revision, "--", *paths)
        rows = (record.partition("\t") for record in listing)
        return [TreeEntry(name, int(details[:6], 8), details.rpartition(" ")[2]) for details, _, name in rows]

    def objects(self, ids: Iterable[str]) -> dict[str, bytes]:
        """The content of many objects, from one run of git. Those that the repository lacks are left out."""
        wanted = list(dict.fromkeys(ids))
        stream = io.BytesIO(self.output("cat-file", "--batch", stdin="".join(f"{one}\n" for one in wanted).encode()))
        found = {}
        for one in wanted:
            if (size := stream.readline().split()[-1]).isdigit():
                found[one] = stream.read(int(size))
                stream.readline()
        return found


class History(Git):
    """Reads the user's repository and changes nothing in it. Names are relative to `top`, the top of its work tree."""

    def __init__(self, top: str) -> None:
        if not os.path.exists(os.path.join(top, ".git")):
            raise GitError(f"the old code comes from git, and {top} is not in a git repository")
        super().__init__(top)
        self.top = top

    @property
    def is_shallow(self) -> bool:
        return self.answer("rev-parse", "--is-shallow-repository") == "true"

    def commit(self, revision: str) -> str:
        """The full id of the commit that the user named."""
        try:
            return self.run("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}").strip()
        except GitError as error:
            raise GitError(f"{revision}: {str(error) or 'git knows no such commit'}") from None

    def export(self, commit: str, folder: str, names: Sequence[str] | None = None) -> dict[str, int]:
        """Checks a commit's files, or only those named, out into a folder, with line ends as in the work tree.

        A submodule becomes an empty folder. Gives git's mode for each name in the commit.
        """
        import tempfile

        with tempfile.TemporaryDirectory(prefix="codemod-index-") as private:
            git = Git(self.top, env={"GIT_INDEX_FILE": os.path.join(private, "index")})
            git.run("read-tree", "--no-sparse-checkout", commit)
            try:
                which = ["--all"] if names is None else ["-z", "--stdin"]
                listing = b"".join(os.fsencode(name) + b"\0" for name in names or ())
                git.run("checkout-index", f"--prefix={folder}/", *which, stdin=listing)
            except GitError as error:
                if not error.said or _ABSENT_FILE.sub("", error.said).strip():
                    raise
            entries = git.records("ls-files", "-z", "--stage")
        return {entry.partition("\t")[2]: int(entry[:6], 8) for entry in entries}

    def grep(self, commit: str, pattern: str, globs: Sequence[str]) -> dict[str, str]:
        """The lines that match an extended regular expression, by the name of their file."""
        plain = ("--text", "--no-color", "--no-line-number", "--no-column", "--no-recurse-submodules")
        try:
            output = self.run("grep", "-z", *plain, "-E", "-e", pattern, commit, "--", *globs)
        except GitError as error:
            if error.said:
                raise
            return {}  # no line matches
        found: dict[str, list[str]] = {}
        for name, line in re.findall(r"([^\0]*)\0(.*\n)", output):
            found.setdefault(name.removeprefix(f"{commit}:"), []).append(line)
        return {name: "".join(lines) for name, lines in found.items()}

    def ignored(self) -> list[str]:
        """The files and folders of the work tree that git ignores."""
        names = self.records("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        return [name.rstrip("/") for name in names]

    def renames(self, old: str, new: str | None) -> list[tuple[str, str]]:
        """Each renaming of a file from one commit to another, or to the work tree, in order."""
        options = ("-z", "--name-status", "--find-renames", "--diff-filter=R")
        words = self.run("log", "--reverse", "--topo-order", "--format=", *options, f"{old}..{new or 'HEAD'}", "--")
        words += "" if new else self.run("diff-index", *options, "HEAD", "--")
        fields = words.split("\0")
        return list(zip(fields[1::3], fields[2::3], strict=True))
