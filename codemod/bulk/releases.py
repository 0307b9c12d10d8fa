"""The history of the listed repositories that others pin: their tags, and their code at any commit.

Each is fetched once in a run, by the first worker that needs it, into the run's scratch folder.
"""

from __future__ import annotations

import os
import re
import shutil
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from codemod.analysis.compatibility.versions import Constraint, Version, parse_version
from codemod.bulk.errors import RepositoryFailure
from codemod.bulk.git import Git
from codemod.bulk.graph.sources import ListedModule
from codemod.bulk.listing import Listed
from codemod.bulk.once import once

_RELEASE = re.compile(r"((?:.*[/_-])?v?)([0-9]{1,9}(?:\.[0-9]{1,9}){0,2})")
_HASH = re.compile(r"[0-9a-fA-F]{4,64}")


class Release(NamedTuple):
    """A tag that ends in a version number, and so no pre-release."""

    version: Version
    prefix: str  # such as "v" or "vpc/v"
    tag: str

    @classmethod
    def of(cls, tag: str) -> Release | None:
        found = _RELEASE.fullmatch(tag)
        if not found or re.search(r"[0-9]\.[0-9]+-", found[1]):
            return None
        return cls(parse_version(found[2]), found[1], tag)

    @property
    def series(self) -> str:
        """One repository may release several modules, each with a prefix of its own."""
        return self.prefix.removesuffix("v")

    @property
    def is_in_registry(self) -> bool:
        return not self.series and self.tag.count(".") == 2


class ReleaseHistory:
    def __init__(self, entry: Listed, scratch: str) -> None:
        self.entry, self._folder = entry, os.path.join(scratch, "history", entry.id)
        self._git = Git(self._folder, entry.url)
        self._tops: dict[str, str] = {}

    @cached_property
    def _refs(self) -> dict[str, str]:
        """The commit of HEAD and of each branch and tag."""
        with suppress(RepositoryFailure):
            refs = once(self._folder, "refs", self._git.clone_history, if_cut_short="")
            if isinstance(refs, dict):
                return refs
        raise RepositoryFailure("its history cannot be fetched")  # its own row says why; this text goes to callers

    @cached_property
    def releases(self) -> list[Release]:
        """Lowest first."""
        tags = (ref.removeprefix("refs/tags/") for ref in self._refs if ref.startswith("refs/tags/"))
        return sorted(filter(None, map(Release.of, tags)))

    def tag_for(self, module: ListedModule) -> str:
        """Empty where the pin is a branch or a commit. Of a registry's releases, `init` takes the newest that fits."""
        if not module.is_registry:
            name = module.pin.removeprefix("refs/").removeprefix("tags/")
            return name if f"refs/tags/{name}" in self._refs else ""
        exact = module.pin.strip("=v ")
        for tag in (f"v{exact}", exact):
            if f"refs/tags/{tag}" in self._refs and exact.count(".") > 1:  # the only way to get a pre-release
                return tag
        clauses = Constraint(module.pin).clauses
        fitting = [r for r in self.releases if r.is_in_registry and all(c.allows(r.version) for c in clauses)]
        if not fitting:
            raise RepositoryFailure("it has no tag of such a version")
        return fitting[-1].tag

    def branch_for(self, module: ListedModule) -> str:
        """The full name of the branch that the source follows, if it does."""
        if module.is_registry or self.tag_for(module):
            return ""
        name = module.pin.removeprefix("refs/heads/").removeprefix("origin/")
        return next((ref for ref in (name or "HEAD", f"refs/heads/{name}") if ref in self._refs), "")

    def commit_for(self, module: ListedModule) -> str:
        if tag := self.tag_for(module):
            return self.commit_of(tag)
        if branch := self.branch_for(module):
            return self._refs[branch]
        if _HASH.fullmatch(module.pin) and (commit := self._git.answer("rev-parse", f"{module.pin}^{{commit}}")):
            return commit
        raise RepositoryFailure("it has no such tag, branch or commit")

    def commit_of(self, tag: str) -> str:
        return self._refs[f"refs/tags/{tag}"]

    def releases_by_ancestry(self, relation: str, commit: str) -> list[Release]:
        """`relation` is "merged" for those that the commit holds, or "contains" for those that hold it."""
        tags = self._git("for-each-ref", f"--{relation}={commit}", "--format=%(refname:strip=2)", "refs/tags").split()
        return [release for release in self.releases if release.tag in tags]

    def commits_between(self, old: str, new: str) -> list[str]:
        """Each as its short hash and subject, newest first."""
        log = self._git("rev-list", "--no-merges", "--format=%h %s", f"{old}..{new}", "--")
        return [line for line in log.split("\n") if line and not line.startswith("commit ")]

    def checkout(self, commit: str) -> str:
        """A folder with the files of a commit, to be read only."""

        def add() -> str:
            shutil.rmtree(top := os.path.join(self._folder, commit), ignore_errors=True)
            self._git.add_work_tree(top, commit)
            return top

        if commit not in self._tops:
            self._tops[commit] = once(self._folder, commit, add)
        return self._tops[commit]
