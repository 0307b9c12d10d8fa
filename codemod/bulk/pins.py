"""Moves a pin to the lowest release that is free of the provider, in the style that the pin has."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from urllib.parse import quote, unquote

from codemod.analysis.compatibility.versions import Clause, Constraint, Version
from codemod.bulk.computed_pins import pin_local
from codemod.bulk.errors import RepositoryFailure
from codemod.bulk.graph.dependencies import Dependencies
from codemod.bulk.graph.facts import RaisedPin, RemoteCall
from codemod.bulk.graph.sources import ListedModule
from codemod.bulk.releases import Release, ReleaseHistory
from codemod.hcl.file import HclFile, code_file, decode, encode
from codemod.hcl.nodes import Node
from codemod.project.files import read_bytes
from codemod.results import FileChange

MOST_COMMITS = 50  # that are kept for one pin

_IN_QUERY = re.compile(r'(?<=[?&])(?:ref|version)=([^&"\s]+)')


class _Candidate(NamedTuple):
    release: Release
    pin: str
    is_new_major: bool


def raised(call: RemoteCall, modules: Sequence[ListedModule], dependencies: Dependencies) -> RaisedPin | str:
    """The move, or why there is none. `modules` are all that the pin governs: Terragrunt units may share one."""
    module = modules[0]
    history = dependencies.history(module.entry)
    old = history.commit_for(module)
    for release, pin, is_new_major in _candidates(module, history, old):
        moved = module._replace(pin=pin)
        if all(dependencies.closure(other._replace(pin=pin)).is_free for other in modules):
            if is_new_major:
                return f"{release.tag} is free of it, but is a new major version, so raise that pin by hand"
            commits = history.commits_between(old, history.commit_for(moved))
            place = call.module, call.address, call.path, call.line
            lost = dependencies.closure(module).template_dirs - dependencies.closure(moved).template_dirs
            destroys_folder = any(address.startswith("template_dir.") for address in lost)
            brought = commits[:MOST_COMMITS], len(commits)
            return RaisedPin(*place, module.entry.name, module.pin, pin, *brought, destroys_folder)
    return "no later release is free of it"


def _candidates(module: ListedModule, history: ReleaseHistory, commit: str) -> Iterator[_Candidate]:
    tag = history.tag_for(module)
    if current := Release.of(tag):
        later = [release for release in history.releases if release.version > current.version]
    else:  # a commit, a pre-release or a tag with no number: only the history gives it a place
        later = history.releases_by_ancestry("contains", commit)
        earlier = history.releases_by_ancestry("merged", commit)
        is_pre_release = later and tag.startswith(later[0].tag)
        if not (current := earlier[-1] if earlier and not is_pre_release else next(iter(later), None)):
            return
    major, shape = current.version[0], (current.prefix, current.tag.count("."))

    def order(release: Release) -> tuple[object, ...]:
        """A short tag such as v1.2 may move, so it suits only a pin that is as short."""
        is_shorter = release.tag.count(".") < shape[1]
        return release.version[0], is_shorter, release.version, (release.prefix, release.tag.count(".")) != shape

    for release in sorted((release for release in later if release.series == current.series), key=order):
        if not module.is_registry:
            pin = (
                module.pin.removesuffix(tag) + release.tag if tag else history.commit_of(release.tag)[: len(module.pin)]
            )
            yield _Candidate(release, pin, release.version[0] > major)
        elif release.is_in_registry and (pin := raised_constraint(module.pin, release.version)):
            yield _Candidate(release, pin, release.version[0] > major)


def raised_constraint(text: str, version: Version) -> str:
    """The constraint, changed to start at this version. Empty if it rules that very version out."""
    parts = []
    for part in text.split(","):
        for clause in Constraint(part).clauses:
            if clause.operator == "!=" and clause.version == version:
                return ""
            part = re.sub(r"[0-9][\w.+-]*", _raised_bound(clause, version) or r"\g<0>", part, count=1)
        parts.append(part)
    return ",".join(parts)


def _raised_bound(clause: Clause, version: Version) -> str:
    digits = 3 if version[2] else max(clause.digits, 2 if version[1] else 1)
    if clause.operator in ("!=", ">") or (clause.operator in ("<", "<=") and clause.allows(version)):
        return ""
    if clause.operator == "<":  # the next version at the level that the old bound stood at
        level = 2 if clause.version[2] else 1 if clause.version[1] else 0
        bound = (*version[:level], version[level] + 1, 0, 0)
        return ".".join(map(str, bound[: clause.digits]))
    return ".".join(map(str, version[: clause.digits if clause.operator == "~>" else digits]))


def with_pins(changes: Sequence[FileChange], pins: Sequence[RaisedPin], top: str) -> list[FileChange]:
    """The migration's changes, and on top of them the new pins."""
    by_path = {change.path: change for change in changes}
    for pin in pins:
        path = os.path.join(top, pin.path)
        change = by_path.get(path) or FileChange(path, data := read_bytes(path), data)
        if (new := rewritten(change.new or b"", pin, top)) is None:
            raise RepositoryFailure(f"{pin.path}:{pin.line}: the pin {pin.old} is no longer there")
        by_path[path] = change._replace(new=new)
    return [change for _, change in sorted(by_path.items())]


def rewritten(data: bytes, pin: RaisedPin, top: str) -> bytes | None:
    """A file with the pin raised. None if it is not spelled out there."""
    file = code_file(decode(data), pin.path)
    kind, _, name = pin.address.partition(".")
    blocks = [b for b in file.blocks if b.type == kind and (kind == "terraform" or b.labels == (name,))]
    for node in filter(None, (block.get(argument) for block in blocks for argument in ("version", "source"))):
        local = pin_local(file, node, pin.module, top) if kind == "terraform" else None
        prefix, value = local if local and pin.new.startswith(local[0]) else ("", node)
        old, new = pin.old.removeprefix(prefix), pin.new.removeprefix(prefix)
        if span := _span(value, old):
            written = new if span[0] == node.start + 1 else quote(new, safe="/")
            # A comment on the line often repeats the version.
            line, newline, rest = file.text[span[1] :].partition("\n")
            code, mark, comment = line.partition("#")
            comment = re.sub(rf"(?<![\w.]){re.escape(old)}(?![\w.])", new, comment)
            text = file.text[: span[0]] + written + code + mark + comment + newline + rest
            return encode(file.to_stored(HclFile(text, file.path)))
        if _span(value, new):  # several modules share the file
            return data
    return None


def _span(node: Node, pin: str) -> tuple[int, int] | None:
    if node.text == f'"{pin}"':
        return node.start + 1, node.end - 1
    found = (match for match in _IN_QUERY.finditer(node.source.text, node.start, node.end) if unquote(match[1]) == pin)
    return next((match.span(1) for match in found), None)
