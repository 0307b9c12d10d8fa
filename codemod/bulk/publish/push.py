"""Puts a clone's branch on the remote. A push only ever creates that branch or adds to codemod's own work on it."""

from __future__ import annotations

import os
import re

from codemod.bulk.errors import RepositoryFailure
from codemod.bulk.git import Git, is_checkout
from codemod.bulk.listing import Listed
from codemod.bulk.workdir import Record


def checkout_origin(entry: Listed) -> str:
    """The URL of a listed checkout's origin. Empty if it has none, or is no checkout."""
    if not is_checkout(entry.folder):
        return ""
    url = Git(entry.folder).answer("config", "--get", "remote.origin.url") or ""
    return os.path.normpath(os.path.join(entry.folder, url)) if url and ":" not in url else url


def remote_url(entry: Listed) -> str:
    """Where its branch goes."""
    return checkout_origin(entry) or entry.url


def push(entry: Listed, clone: str, record: Record) -> None:
    git, target = _remote(entry, clone), f"refs/heads/{record.branch}"
    namesakes = f"refs/tags/{record.branch}", *([record.branch] if record.branch.startswith("refs/") else [])
    listing = git("ls-remote", "--symref", "origin", "HEAD", target, *namesakes)
    if taken := next((ref for ref in namesakes if f"\t{ref}\n" in f"{listing}\n"), None):
        raise RepositoryFailure(f"it has {taken}, so a caller's ref could get the branch; pass another --branch")
    default = re.search(r"^ref: refs/heads/(.*)\tHEAD$", listing, re.MULTILINE)
    if not default:
        raise RepositoryFailure("the remote does not say which branch is its default, so nothing was pushed")
    if default[1] == record.branch:
        raise RepositoryFailure(f"{record.branch} is its default branch; pass another --branch")
    record.default_branch = default[1]
    if is_checkout(entry.folder):
        published = f"refs/remotes/origin/{record.default_branch}"
        if Git(entry.folder).answer("merge-base", "--is-ancestor", record.base, published) is None:
            raise RepositoryFailure(
                f"the checkout has commits that are not on origin/{record.default_branch}, and a push would publish "
                f"them; list {git.public_url} instead"
            )
    if re.search(rf"^\w+\t{re.escape(target)}$", listing, re.MULTILINE) and not _make_room(git, target, record):
        return
    git("push", "--quiet", "--no-follow-tags", "--recurse-submodules=no", "origin", f"{target}:{target}")
    if git("rev-parse", target) == record.commit:
        record.pushed = record.commit


def _remote(entry: Listed, clone: str) -> Git:
    if not is_checkout(entry.folder):
        return Git(clone, entry.url)
    if not (origin := checkout_origin(entry)) or is_checkout(Listed.of(origin).folder):
        raise RepositoryFailure(
            f"a checkout is never pushed to, and this one has no origin to push to; the commit is in {clone}"
        )
    git = Git(clone, origin)
    git("remote", "set-url", "--", "origin", git.public_url)
    return git


def _make_room(git: Git, target: str, record: Record) -> bool:
    """For a branch that the remote has already. Returns whether there is something left to push."""
    git("fetch", "--quiet", "--no-tags", "origin", target)
    tip = git("rev-parse", "FETCH_HEAD")
    if not _differing(git, tip, record.commit):
        record.pushed = tip  # as after a kill, or from another work folder
    if not (differing := _differing(git, tip, target)):
        return False
    if tip == record.pushed:
        if git.answer("merge-base", "--is-ancestor", tip, target) is None:
            _restack(git, tip, target, record)
        return True
    if record.dependencies and _is_merged(git, tip, record):
        return True  # the branch of an earlier wave, which the new commit follows
    if differing & _differing(git, record.base, target):
        raise RepositoryFailure(
            f"the remote has a branch {record.branch} with other content, and a push never forces; "
            "delete that branch or pass another --branch"
        )
    return False  # it holds the whole change, on another base or with more on top


def _is_merged(git: Git, tip: str, record: Record) -> bool:
    git.answer("fetch", "--quiet", "--no-tags", "--unshallow", "origin")
    return git.answer("merge-base", "--is-ancestor", tip, record.base) is not None


def _differing(git: Git, one: str, other: str) -> set[str]:
    return set(git("diff-tree", "-r", "--name-only", one, other, "--").splitlines())


def _restack(git: Git, tip: str, target: str, record: Record) -> None:
    """Makes the local branch one commit on top of `tip`, with the files that it has now."""
    has_base = git.answer("merge-base", "--is-ancestor", record.base, tip) is not None
    parents = ["-p", tip] if has_base else ["-p", tip, "-p", record.base]
    sign = ["-S"] if git.answer("config", "--type=bool", "commit.gpgSign") == "true" else []
    message = os.fsencode(git("log", "-1", "--no-show-signature", "--format=%B", record.commit) + "\n")
    was_ours = git("rev-parse", target) == record.commit
    commit = git("commit-tree", *parents, *sign, f"{target}^{{tree}}", stdin=message)
    git("update-ref", target, commit)
    if was_ours:
        record.commit = commit
