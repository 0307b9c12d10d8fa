"""Finds the lowest release of a remote module that is free of the provider, with all that it calls."""

from __future__ import annotations

import posixpath
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from codemod.analysis.providers import DEEPEST_CALL
from codemod.archived import TEMPLATE_DIR
from codemod.project.module_source import ModuleSource
from codemod.remote.calls import Call, Missing, NotRead, PackageReader
from codemod.remote.versions import Candidate


class Origin(Protocol):
    """Where the releases of one package come from. Each method may raise NotRead."""

    def reader(self, module: ModuleSource) -> PackageReader: ...
    def candidates(self, module: ModuleSource, installed: str) -> Iterator[Candidate]: ...
    def branch_for(self, module: ModuleSource) -> str: ...


@dataclass
class Needs:
    """What `init` needs for one release of a module, with all that it calls."""

    has_user: bool = False  # of hashicorp/template
    is_missing: bool = False  # that release has no such module
    unread: list[str] = field(default_factory=list)  # each a clause that says what, and why
    template_dirs: set[str] = field(default_factory=set)
    providers: dict[str, list[str]] = field(default_factory=dict)  # their version constraints, by NAMESPACE/NAME

    @property
    def is_free(self) -> bool:
        return not (self.has_user or self.is_missing or self.unread)


class Upgrade(NamedTuple):
    """`outcome` is one of:

    found: `release` is free of the provider. none: no later release is.
    unknown: `problem` says why we cannot tell. Any `release` is the lowest that is free as far as it could be read.
    """

    outcome: Literal["found", "none", "unknown"]
    release: str = ""  # a tag or a registry's version
    pin: str = ""  # the ref or version constraint to write for it
    is_new_major: bool = False
    follows_branch: bool = False  # the call has no pin to raise
    problem: str = ""

    @property
    def can_be_raised(self) -> bool:
        """A new major version, or a release in place of a branch, is for a person to choose."""
        return self.outcome == "found" and not (self.is_new_major or self.follows_branch)

    @property
    def sentence(self) -> str:
        """Without a capital or a full stop. "It" is the provider."""
        if self.outcome == "none":
            return "no later release is free of it"
        if self.outcome == "unknown" and self.release:
            return f"{self.release} is the first release that may be free of it, but {self.problem}"
        if self.outcome == "unknown":
            return f"its releases were not read: {self.problem}"
        if self.is_new_major:
            return f"{self.release} is free of it, but is a new major version, so raise that pin by hand"
        if self.follows_branch:
            return f"{self.release} is free of it, but the source follows a branch, so change it by hand"
        return f"{self.release} is free of it"


class Catalog:
    """Remembers what it has read, and may be shared by threads. A subclass says where each package is."""

    def __init__(self) -> None:
        self._needs: dict[tuple[ModuleSource, bool], Needs] = {}
        self._lock = threading.RLock()

    def locate(self, call: Call) -> tuple[Origin, ModuleSource] | None:
        """None for a module that this catalog does not follow. May raise NotRead."""
        raise NotImplementedError

    def upgrade(self, *calls: Call, installed: str = "") -> Upgrade:
        """For a call, or for all that share one pin, as Terragrunt units may.

        `installed` is the registry's release that is in use, if a range allows newer ones.
        """
        with self._lock:
            try:
                return self._upgrade(calls, installed)
            except NotRead as problem:
                return Upgrade("unknown", problem=str(problem))

    def _upgrade(self, calls: Sequence[Call], installed: str) -> Upgrade:
        if not (located := self.locate(calls[0])):
            raise NotRead("it is not listed")
        origin, module = located
        doubtful, follows_branch = None, bool(origin.branch_for(module))
        for candidate in origin.candidates(module, installed if module.is_registry else ""):
            found = Upgrade("found", candidate.name, candidate.pin, candidate.is_new_major, follows_branch)
            unread: list[str] = []
            pins = candidate.exact, candidate.pin
            for needs in (self.needs(call, pin, is_whole=False) for pin in pins for call in calls):
                if needs.has_user or needs.is_missing:
                    break
                unread += needs.unread
            else:
                if not unread and not (doubtful and found.is_new_major):
                    return found
                doubtful = doubtful or found._replace(outcome="unknown", problem=unread[0])
                if found.is_new_major:  # nothing later can be raised to
                    break
        return doubtful or Upgrade("none")

    def needs(self, call: Call, pin: str | None = None, *, is_whole: bool = True) -> Needs:
        """Of the release that a call names, or that it would name with another pin.

        Unless `is_whole`, nothing is fetched for a package whose own code uses the provider.
        """
        with self._lock:
            return self._needs_at(call, pin, 0, is_whole)

    def _needs_at(self, call: Call, pin: str | None, depth: int, is_whole: bool) -> Needs:
        try:
            if depth > DEEPEST_CALL:
                raise NotRead(f"calls are nested deeper than the limit of {DEEPEST_CALL}")
            if not (located := self.locate(call)):
                return Needs()
            origin, module = located[0], located[1] if pin is None else located[1]._replace(pin=pin)
            if (key := (module, is_whole)) not in self._needs:
                self._needs[key] = Needs(unread=["it calls itself"])
                try:
                    self._needs[key] = self._read(origin.reader(module), module.folder, depth, is_whole)
                except NotRead:
                    del self._needs[key]
                    raise
            return self._needs[key]
        except NotRead as problem:
            what = f"it calls {call.public_source}, which" if depth else "its code"
            return Needs(is_missing=isinstance(problem, Missing), unread=[f"{what} was not read: {problem}"])

    def _read(self, read: PackageReader, first: str, depth: int, is_whole: bool) -> Needs:
        found, folders, remote = Needs(), [first], list[Call]()
        for folder in folders:
            contents = read(folder)
            found.has_user |= contents.needs_provider
            found.template_dirs |= contents.template_dirs
            for provider, constraint in contents.providers.items():
                found.providers.setdefault(provider, []).append(constraint)
            for call in contents.calls:
                if not call.is_local:
                    remote.append(call)
                elif (inner := posixpath.normpath(f"{folder}/{call.source}".replace("\\", "/"))) not in folders:
                    folders.append(inner)
        for call in remote if is_whole or not found.has_user else []:
            nested = self._needs_at(call, None, depth + 1, is_whole)
            found.has_user |= nested.has_user
            found.unread += nested.unread
            found.template_dirs |= nested.template_dirs
            for provider, constraints in nested.providers.items():
                found.providers[provider] = list(dict.fromkeys([*found.providers.get(provider, []), *constraints]))
        return found

    def loses_template_dir(self, call: Call, pin: str) -> bool:
        """Whether a template_dir goes without a `removed` block, so that an apply would delete its folder."""
        lost = self.needs(call).template_dirs - self.needs(call, pin).template_dirs
        return any(address.startswith(f"{TEMPLATE_DIR}.") for address in lost)
