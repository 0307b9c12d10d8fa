"""Which listed repositories use which as modules, and so which to merge first."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from codemod.bulk.listing import Listed, Location
from codemod.bulk.workdir import Record
from codemod.hcl.file import code_file, decode
from codemod.hcl.scan import HclError
from codemod.hcl.template import constant
from codemod.project.files import CONFIG_SUFFIXES, read_bytes
from codemod.project.redact import without_credentials
from codemod.project.repository import Repository

# Not a relative path, and not a provider's NAMESPACE/NAME.
_MAY_BE_REMOTE = re.compile(rb'source"?\s*[=:]\s*"(?![.$]|[\w-]+/[\w-]+")')
_REGISTRY = re.compile(r"(?:[^/]+\.[^/]+/)?(?P<namespace>[\w-]+)/(?P<name>[\w-]+)/(?P<provider>[0-9a-z]+)")
_SHORTHAND = re.compile(r"(?:github\.com|bitbucket\.org|gitlab\.com)/[^/]+/[^/]+")


class Need(NamedTuple):
    entry: Listed
    is_pinned: bool  # to a ref or a registry release, which a merge alone does not move


def remote_sources(repository: Repository) -> list[str]:
    """The source of each module call that leaves the repository."""
    found = set()
    for path in {path for folder in repository.folders.values() for path in folder.files.values()}:
        try:
            if path.endswith(CONFIG_SUFFIXES) and _MAY_BE_REMOTE.search(data := read_bytes(path)) and b"module" in data:
                found |= _sources_in(decode(data), path)
        except (OSError, HclError, RecursionError):
            continue  # the migration reports such a file where it matters
    return sorted(without_credentials(source) for source in found if source and not source.startswith("."))


def _sources_in(text: str, path: str) -> set[str | None]:
    return {constant(block.get("source")) for block in code_file(text, path).blocks if block.type == "module"}


def _key(location: Location) -> str:
    """The same for ssh and https, whose ports differ."""
    return f"{location.host.partition(':')[0]}/{location.path}".lower()


class MergeOrder:
    """`records` lacks the repositories of other shards. Those may have changes, so they count."""

    def __init__(self, entries: Sequence[Listed], records: Mapping[Listed, Record]) -> None:
        self._by_place: dict[str, list[Listed]] = {}
        self._by_name: dict[str, list[tuple[Listed, Location]]] = {}
        for entry in entries:
            origin = records[entry].origin if entry in records else ""
            known_as = Location.of(origin) if origin else entry.location
            self._by_name.setdefault(known_as.name.lower(), []).append((entry, known_as))
            for key in {_key(entry.location), _key(known_as)}:
                self._by_place.setdefault(key, []).append(entry)
        self.needs: dict[Listed, list[Need]] = {}
        for entry, record in records.items():
            used: dict[Listed, bool] = {}
            for need in filter(None, map(self._find, record.sources)):
                other = records.get(need.entry)
                if need.entry != entry and (other is None or other.error or other.has_changes or other.needs_a_person):
                    used[need.entry] = need.is_pinned or used.get(need.entry, False)
            if used:
                self.needs[entry] = [Need(*item) for item in used.items()]
        self.waves, self.circle = self._sorted(entries)

    def _find(self, source: str) -> Need | None:
        address, _, query = source.removeprefix("git::").partition("?")
        address = re.split(r"(?<![:/])//", address)[0]  # what follows is a folder inside it
        if shorthand := _SHORTHAND.match(address):
            address = "https://" + (address if address.startswith("gitlab") else shorthand[0])
        elif module := _REGISTRY.fullmatch(address):
            named = self._by_name.get(f"terraform-{module['provider']}-{module['name']}".lower(), [])
            is_public = address.count("/") == 2
            owned = [e for e, at in named if os.path.dirname(at.path).lower() == module["namespace"].lower()]
            found = owned or [entry for entry, at in named if not is_public or not at.host]
            return Need(found[0], True) if len(found) == 1 else None
        location = Location.of(address)
        # A repository on this machine has no host to compare, so its name must do.
        local = [entry for entry, at in self._by_name.get(location.name.lower(), []) if location.host and not at.host]
        found = self._by_place.get(_key(location)) or (local if len(local) == 1 else [])
        return Need(found[0], "ref=" in query) if found else None

    def _sorted(self, entries: Sequence[Listed]) -> tuple[list[list[Listed]], list[Listed]]:
        """Groups that each need only earlier groups, and the rest, which lie in or behind a circle."""
        involved = {*self.needs, *(need.entry for needs in self.needs.values() for need in needs)}
        waiting = {e: {need.entry for need in self.needs.get(e, [])} for e in entries if e in involved}
        waves = []
        while wave := [entry for entry, needs in waiting.items() if waiting.keys().isdisjoint(needs)]:
            waves.append(wave)
            for entry in wave:
                del waiting[entry]
        return waves, list(waiting)

    @property
    def sequence(self) -> list[Listed]:
        return [entry for wave in [*self.waves, self.circle] for entry in wave]
