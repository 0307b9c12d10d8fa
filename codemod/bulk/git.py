"""What `bulk` does with git: in a clone of its own, and on the remote that it came from."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from tempfile import TemporaryDirectory
from urllib.parse import unquote_to_bytes, urlsplit

from codemod.bulk.errors import RepositoryFailure
from codemod.bulk.listing import Location
from codemod.programs import git as runner
from codemod.project.redact import without_credentials

# A clone can be made again, so git need not keep a reflog or wait for the disk.
_SETTINGS = ("core.logAllRefUpdates=false",)
_CLONE = ("-c", "core.fsync=none", "clone", "--quiet", "--template=")
_PATHS_FROM_STDIN = ("--pathspec-from-file=-", "--pathspec-file-nul")
# A patch has the line ends of a checkout, which .gitattributes can make differ from those of a commit.
_CHECK_REVERSED = ("--cached", "--check", "--reverse", "--whitespace=nowarn", "--ignore-whitespace")
_STAND_IN_AUTHOR = ("-c", "user.name=codemod", "-c", "user.email=codemod@localhost")


def is_checkout(url: str) -> bool:
    """Whether it is a folder that someone works in, as opposed to a bare repository."""
    return os.path.isabs(url) and os.path.exists(os.path.join(url, ".git"))


def _is_plain_folder(url: str) -> bool:
    """Git also looks for a repository under the name with .git added."""
    return os.path.isdir(url) and not any(map(os.path.exists, (f"{url}/.git", f"{url}/HEAD", f"{url}.git")))


def _path_list(paths: Sequence[str]) -> bytes:
    return b"\0".join(b":(literal)" + os.fsencode(path) for path in paths)


class Git:
    """`url` is the remote. Its credentials reach git in the environment, so that no file stores them."""

    def __init__(self, folder: str, url: str = "") -> None:
        self.folder, self.url, self.public_url = folder, url, without_credentials(url)
        self._env: dict[str, str] = {}
        if self.public_url != url:
            count = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
            self._env = {
                "GIT_CONFIG_COUNT": str(count + 1),
                f"GIT_CONFIG_KEY_{count}": f"url.{url}.insteadOf",
                f"GIT_CONFIG_VALUE_{count}": self.public_url,
            }

    def _run(self, doing: str, arguments: Sequence[str], stdin: bytes = b"", **env: str) -> str:
        """The user's hooks run, as they may sign or check each commit."""
        git = runner.Git(os.curdir, settings=_SETTINGS, env=self._env | env, hooks=True)
        try:
            return git.run(*arguments, stdin=stdin).strip()
        except runner.GitError as error:
            said = without_credentials(str(error), [self.url])
            raise RepositoryFailure(f"git {doing} failed: {said or 'it gave no reason'}") from None

    def _outside_any_clone(self, command: str, *arguments: str, stdin: bytes = b"") -> str:
        """So that the settings of a repository around the current folder do not count."""
        return self._run(command, [f"--git-dir={os.devnull}", command, *arguments], stdin)

    def rewritten_url(self) -> str:
        """The remote's URL after the user's `insteadOf` settings. It may hold credentials."""
        return self._outside_any_clone("ls-remote", "--get-url", "--", self.public_url)

    def remote_head(self) -> str:
        """The commit of the remote's default branch, without a clone."""
        if not (location := Location.of(self.url)).host:  # one process, where ls-remote starts three
            folder = os.path.join(location.path, ".git") if is_checkout(location.path) else location.path
            with suppress(RepositoryFailure):
                return self._run("rev-parse", [f"--git-dir={folder}", "rev-parse", "--verify", "HEAD"])
        return self._outside_any_clone("ls-remote", "--", self.public_url, "HEAD").partition("\t")[0]

    def stored_login(self) -> bytes:
        """NAME:PASSWORD, as git sends it to a web address: from the URL or a credential helper. Empty if none."""
        url = urlsplit(self.url)
        if url.password:
            return unquote_to_bytes(f"{url.username}:{url.password}")
        try:
            answer = self._outside_any_clone("credential", "fill", stdin=os.fsencode(f"url={self.url}\n\n"))
        except RepositoryFailure:
            return unquote_to_bytes(f"{url.username}:") if url.username else b""  # the name may be a token
        fields = {name: value for name, _, value in (line.partition("=") for line in answer.splitlines())}
        return os.fsencode(f"{fields.get('username', '')}:{fields.get('password', '')}")

    def __call__(self, command: str, *arguments: str, stdin: bytes = b"", **env: str) -> str:
        """Naming the git folder keeps git from finding a repository around a damaged clone."""
        here = ["-C", self.folder, "--git-dir=.git"]
        try:
            return self._run(command, [*here, command, *arguments], stdin, **env)
        except RepositoryFailure as failure:
            if "identity unknown" not in str(failure):
                raise
            return self._run(command, [*here, *_STAND_IN_AUTHOR, command, *arguments], stdin, **env)

    def answer(self, command: str, *arguments: str) -> str | None:
        """None where git says no with its exit code."""
        try:
            return self(command, *arguments)
        except RepositoryFailure:
            return None

    def clone_history(self) -> dict[str, str]:
        """Every branch and tag, with no work tree. Returns the commit of each, and of HEAD."""
        self._run("clone", [*_CLONE, "--bare", "--no-hardlinks", "--", self.public_url, f"{self.folder}/.git"])
        lines = (self.answer("show-ref", "--head", "--dereference") or "").splitlines()
        return {ref.removesuffix("^{}"): commit for commit, _, ref in (line.partition(" ") for line in lines)}

    def add_work_tree(self, folder: str, commit: str) -> None:
        """Only to be read, so no hook runs."""
        settings = "-c", f"core.hooksPath={os.devnull}", "-c", "core.autocrlf=false"
        command = "worktree", "add", "--quiet", "--force", "--detach", folder, commit
        self._run("worktree", ["-C", self.folder, "--git-dir=.git", *settings, *command])

    def clone(self, *, share_objects: bool) -> None:
        """The newest commit of the default branch, with line ends as committed."""
        command = [*_CLONE, "--origin=origin", "--no-tags", "--config=core.autocrlf=false"]
        places = ["--", self.public_url, self.folder]
        if _is_plain_folder(self.url):  # git would say that it does not exist
            raise RepositoryFailure("this folder is not the top of a git repository")
        if share_objects:  # hard links are quicker than any transfer
            self._run("clone", [*command, *places])
            return
        try:
            self._run("clone", [*command, "--no-local", "--depth=1", *places])
        except RepositoryFailure as failure:
            if "does not support shallow" not in str(failure):
                raise
            self._run("clone", [*command, *places])

    def head(self) -> str:
        """Empty in a repository with no commits."""
        commit = self.answer("rev-parse", "--verify", "--quiet", "HEAD")
        if not commit and self("ls-remote", "--heads", "origin"):
            raise RepositoryFailure("it has branches, but its HEAD names none of them; set its default branch")
        return commit or ""

    def note_untouched(self) -> None:
        """Says that no file has changed since the checkout. Git reads again each that is no older than its index."""
        os.utime(os.path.join(self.folder, ".git", "index"))

    def add(self, paths: Sequence[str]) -> None:
        """New files, also those that .gitignore would keep out."""
        if paths:
            self("add", "--force", *_PATHS_FROM_STDIN, stdin=_path_list(paths))

    def commit(self, branch: str, paths: Sequence[str], message: str) -> str:
        """Returns the new commit. It takes only `paths`: attributes can make other files look changed."""
        if self.answer("switch", "--quiet", "--no-track", "--create", branch) is None:
            if self("branch", "--show-current") == branch:
                raise RepositoryFailure(f"{branch} is its default branch; pass another --branch")
            self("switch", "--quiet", "--no-track", "--create", branch)
        options = "--quiet", "--cleanup=whitespace", f"--message={message}", "--include", *_PATHS_FROM_STDIN
        self("commit", *options, stdin=_path_list(paths))
        return self("rev-parse", "HEAD")

    def holds_patch(self, commit: str, patch: str) -> bool:
        """Whether the files of a commit have the change in the file `patch` already."""
        with TemporaryDirectory() as scratch:
            index = os.path.join(scratch, "index")
            self("read-tree", commit, GIT_INDEX_FILE=index)
            try:
                self("apply", *_CHECK_REVERSED, patch, GIT_INDEX_FILE=index)
            except RepositoryFailure:
                return False
        return True

    def holds_other_work(self, known_commits: Sequence[str]) -> bool:
        tips = self("rev-list", "--no-walk", "HEAD", "--branches", "--glob=refs/stash*").split()
        return bool(
            set(tips) - set(known_commits)
            or self("ls-files", "--others", "--exclude-standard")
            or self("diff", "--ignore-cr-at-eol", "--no-ext-diff", "HEAD", "--")
        )
