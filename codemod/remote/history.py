"""The tags of a git repository, and its modules at any commit, read from git's objects without a work tree."""

from __future__ import annotations

import os
import posixpath
import re
import stat
from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from typing import Protocol

from codemod.programs.git import SUBMODULE, Git, GitError, TreeEntry
from codemod.project.files import CONFIG_SUFFIXES
from codemod.project.redact import without_credentials
from codemod.remote.calls import Contents, Missing, NotRead, PackageReader, contents_of_files
from codemod.remote.versions import Candidate, Release, newest_allowed, registry_candidates

_HASH = re.compile(r"[0-9a-fA-F]{4,64}")
_MOST_LINKS = 40


class Pinned(Protocol):
    @property
    def pin(self) -> str: ...
    @property
    def is_registry(self) -> bool:
        """Whether `pin` is a version constraint, for a registry that publishes this repository's tags."""


class GitHistory:
    """It is cloned into `folder` on first use. Every question raises NotRead if it has no answer."""

    def __init__(self, url: str, folder: str, env: Mapping[str, str] | None = None) -> None:
        self.url, self.folder, self._env = url, folder, env
        self._git = Git(folder, env={"GIT_DIR": ".git"})
        self._listings: dict[str, dict[str, TreeEntry]] = {}
        self._contents: dict[tuple[tuple[str, str], ...], Contents] = {}  # by the names and ids of a module's files

    def clone(self) -> dict[str, str] | str:
        """The commit of HEAD and of each branch and tag, or why they cannot be had."""
        os.makedirs(self.folder, exist_ok=True)
        try:
            Git(self.folder, env=self._env).run("clone", "--quiet", "--template=", "--bare", "--", self.url, ".git")
        except GitError as error:
            return f"its history cannot be fetched: {without_credentials(str(error), [self.url])}"
        lines = (self._git.answer("show-ref", "--head", "--dereference") or "").splitlines()
        return {ref.removesuffix("^{}"): commit for commit, _, ref in (line.partition(" ") for line in lines)}

    @cached_property
    def _cloned(self) -> dict[str, str] | str:
        return self.clone()

    @property
    def refs(self) -> dict[str, str]:
        if isinstance(self._cloned, str):
            raise NotRead(self._cloned)
        return self._cloned

    @cached_property
    def releases(self) -> list[Release]:
        """Lowest first."""
        tags = (ref.removeprefix("refs/tags/") for ref in self.refs if ref.startswith("refs/tags/"))
        return sorted(filter(None, map(Release.of, tags)))

    def tag_for(self, module: Pinned) -> str:
        """Empty where the pin is a branch or a commit. Of a registry's releases, `init` takes the newest that fits."""
        if not module.is_registry:
            name = module.pin.removeprefix("refs/").removeprefix("tags/")
            return name if f"refs/tags/{name}" in self.refs else ""
        exact = module.pin.strip("=v ")
        for tag in (f"v{exact}", exact):
            if f"refs/tags/{tag}" in self.refs and exact.count(".") > 1:  # the only way to get a pre-release
                return tag
        if not (release := newest_allowed(self.releases, module.pin)):
            raise NotRead("it has no tag of such a version")
        return release.tag

    def branch_for(self, module: Pinned) -> str:
        """The full name of the branch that the source follows, if it does."""
        if module.is_registry or self.tag_for(module):
            return ""
        name = module.pin.removeprefix("refs/heads/").removeprefix("origin/")
        return next((ref for ref in (name or "HEAD", f"refs/heads/{name}") if ref in self.refs), "")

    def commit_for(self, module: Pinned) -> str:
        if tag := self.tag_for(module):
            return self.refs[f"refs/tags/{tag}"]
        if branch := self.branch_for(module):
            return self.refs[branch]
        if _HASH.fullmatch(module.pin) and (commit := self._git.answer("rev-parse", f"{module.pin}^{{commit}}")):
            return commit
        raise NotRead("it has no such tag, branch or commit")

    def commits_between(self, old: Pinned, new: Pinned) -> list[str]:
        """Each as its short hash and subject, newest first."""
        span = f"{self.commit_for(old)}..{self.commit_for(new)}"
        log = self._git.answer("rev-list", "--no-merges", "--format=%h %s", span, "--") or ""
        return [line for line in log.split("\n") if line and not line.startswith("commit ")]

    def candidates(self, module: Pinned, installed: str = "") -> Iterator[Candidate]:
        """The later releases, lowest first, each with a pin in the style of the present one."""
        tag = self.tag_for(module)
        if module.is_registry:
            yield from registry_candidates(self.releases, module.pin, installed or tag)
            return
        if current := Release.of(tag):
            later = [release for release in self.releases if release.version > current.version]
        else:  # a commit, a branch, a pre-release or a tag with no number: only the history gives it a place
            later, earlier = (self._by_ancestry(way, self.commit_for(module)) for way in ("contains", "merged"))
            is_pre_release = later and tag.startswith(later[0].tag)
            if not (current := earlier[-1] if earlier and not is_pre_release else next(iter(later), None)):
                return
        major, shape = current.version[0], (current.prefix, current.tag.count("."))

        def order(release: Release) -> tuple[object, ...]:
            """A short tag such as v1.2 may move, so it suits only a pin that is as short."""
            dots = release.tag.count(".")
            return release.version[0], dots < shape[1], release.version, (release.prefix, dots) != shape

        for release in sorted((release for release in later if release.series == current.series), key=order):
            if tag or self.branch_for(module):
                pin = module.pin.removesuffix(tag) + release.tag if tag else release.tag
            else:
                pin = self.refs[f"refs/tags/{release.tag}"][: len(module.pin)]
            yield Candidate(release.tag, pin, pin, release.version[0] > major)

    def _by_ancestry(self, relation: str, commit: str) -> list[Release]:
        """`relation` is "merged" for the releases that the commit holds, or "contains" for those that hold it."""
        tags = self._git.answer("for-each-ref", f"--{relation}={commit}", "--format=%(refname:strip=2)", "refs/tags")
        found = set((tags or "").split())
        return [release for release in self.releases if release.tag in found]

    def reader(self, module: Pinned) -> PackageReader:
        return partial(self._read, self.commit_for(module))

    def _read(self, commit: str, folder: str) -> Contents:
        try:
            listing, folder = self._listing(commit), self._without_links(commit, folder)
            names = (name for name in listing if (posixpath.dirname(name) or ".") == folder)
            paths = {posixpath.basename(name): self._without_links(commit, name) for name in names if _is_code(name)}
            ids = tuple((name, listing[path].id) for name, path in paths.items() if path in listing)
            if ids not in self._contents:
                blobs = self._git.objects(blob for _, blob in ids)
                self._contents[ids] = contents_of_files({name: blobs[blob] for name, blob in ids})
        except (GitError, KeyError):
            raise NotRead("git cannot read its files") from None
        return self._contents[ids]

    def _listing(self, commit: str) -> dict[str, TreeEntry]:
        """Terraform's files, and what may lead to them."""
        if commit not in self._listings:
            entries = self._git.tree(commit)
            kept = (one for one in entries if one.name.endswith(CONFIG_SUFFIXES) or not stat.S_ISREG(one.mode))
            self._listings[commit] = {entry.name: entry for entry in kept}
        return self._listings[commit]

    def _without_links(self, commit: str, path: str) -> str:
        listing = self._listing(commit)
        for _ in range(_MOST_LINKS):
            steps = path.split("/")
            heads = (listing.get("/".join(steps[: count + 1])) for count in range(len(steps)))
            if steps[0] in ("..", ""):
                raise Missing("its code lies outside its package")
            if not (head := next((entry for entry in heads if entry and not stat.S_ISREG(entry.mode)), None)):
                return path
            if head.mode == SUBMODULE:
                raise NotRead("its code lies in a git submodule")
            target = os.fsdecode(self._git.objects([head.id])[head.id])
            path = posixpath.normpath(posixpath.join(posixpath.dirname(head.name), target) + path[len(head.name) :])
        raise NotRead("its links form a loop")


def _is_code(path: str) -> bool:
    return path.endswith(CONFIG_SUFFIXES) and not posixpath.basename(path).startswith(".")
