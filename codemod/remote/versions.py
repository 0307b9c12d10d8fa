"""Release numbers, and the version constraint that starts at a later one."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from codemod.analysis.compatibility.versions import Clause, Constraint, Version, parse_version

_RELEASE = re.compile(r"((?:.*[/_-])?v?)([0-9]{1,9}(?:\.[0-9]{1,9}){0,2})")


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


class Candidate(NamedTuple):
    """A later release that a call could move to."""

    name: str
    exact: str  # the pin that gives this very release
    pin: str  # the pin to write, in the style of the present one. As a range it may give a newer release
    is_new_major: bool


def newest_allowed(releases: Sequence[Release], constraint: str) -> Release | None:
    """The one that `init` takes from a registry. `releases` are lowest first."""
    clauses = Constraint(constraint).clauses
    fitting = (r for r in reversed(releases) if r.is_in_registry and all(c.allows(r.version) for c in clauses))
    return next(fitting, None)


def registry_candidates(releases: Sequence[Release], constraint: str, current: str) -> Iterator[Candidate]:
    """Those after the release `current`, lowest first."""
    number, pre_release, _ = current.partition("+")[0].partition("-")
    if not (start := Release.of(number)):
        return
    for release in releases:
        is_later = release.version > start.version or (pre_release and release.version == start.version)
        if release.is_in_registry and is_later:
            exact = release.tag.removeprefix("v")
            if pin := raised_constraint(constraint, release.version) if constraint else f">= {exact}":
                if not pre_release and all(clause.allows(start.version) for clause in Constraint(pin).clauses):
                    pin += f", >= {exact}"  # as for ~> 1.0 and 1.0.5: `init` would keep the release that it has
                yield Candidate(release.tag, exact, pin, release.version[0] > start.version[0])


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
