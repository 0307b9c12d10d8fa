"""Which listed repository a module's source names, and which folder and version of it."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import parse_qs

from codemod.bulk.graph.facts import RemoteCall
from codemod.bulk.listing import Listed, Location

_REGISTRY = re.compile(
    r"(?:(?P<host>[\w-]+\.[\w.-]+(?::[0-9]+)?)/)?(?P<namespace>[\w-]+)/(?P<name>[\w-]+)/(?P<provider>[0-9a-z]+)"
)
_PUBLIC_REGISTRIES = (None, "registry.terraform.io", "registry.opentofu.org")
_SHORTHAND = re.compile(r"((?:github\.com|bitbucket\.org)/[^/]+/[^/]+|gitlab\.com/[^/]+/.+)/?(.*)")


class ListedModule(NamedTuple):
    entry: Listed
    folder: str  # "." for the top
    pin: str  # a git ref, or a registry's version constraint. Empty: the default branch, or the newest release
    is_registry: bool


class Sources:
    """`origins` has each listed repository, with the URL of its origin if it is a checkout."""

    def __init__(self, origins: Mapping[Listed, str]) -> None:
        self._by_place: dict[str, Listed] = {}
        self._by_name: dict[str, list[tuple[Listed, Location]]] = {}
        self._found: dict[tuple[str, str], ListedModule | None] = {}
        for entry, origin in origins.items():
            known_as = Location.of(origin) if origin else entry.location
            self._by_name.setdefault(known_as.name.lower(), []).append((entry, known_as))
            for location in (entry.location, known_as):
                self._by_place.setdefault(_key(location), entry)

    def find(self, call: RemoteCall) -> ListedModule | None:
        if (key := (call.source, call.version)) not in self._found:
            self._found[key] = self._find(*key)
        return self._found[key]

    def _find(self, source: str, version: str) -> ListedModule | None:
        address, _, query = re.sub(r"^(?:git::|tfr:///?)", "", source).partition("?")
        address, *folders = re.split(r"(?<![:/])//", address, maxsplit=1)
        parameters = {name: values[0] for name, values in parse_qs(query).items()}
        shorthand = _SHORTHAND.fullmatch(address)
        registry = _REGISTRY.fullmatch(address)
        if registry and registry["host"] not in ("github.com", "bitbucket.org"):
            entry, pin = self._published_as(registry), parameters.get("version", version)
            if entry or not shorthand:
                return entry and ListedModule(entry, _folder(folders), pin, is_registry=True)
        if shorthand:
            address, folders = "https://" + shorthand[1], [shorthand[2], *folders]
        entry = self._at(Location.of(address))
        return entry and ListedModule(entry, _folder(folders), parameters.get("ref", ""), is_registry=False)

    def _published_as(self, module: re.Match[str]) -> Listed | None:
        named = self._by_name.get(f"terraform-{module['provider']}-{module['name']}".lower(), [])
        owned = [entry for entry, at in named if os.path.dirname(at.path).lower() == module["namespace"].lower()]
        found = owned or [entry for entry, at in named if module["host"] not in _PUBLIC_REGISTRIES or not at.host]
        return found[0] if len(found) == 1 else None

    def _at(self, location: Location) -> Listed | None:
        # A repository on this machine has no host to compare, so its name must do.
        local = [entry for entry, at in self._by_name.get(location.name.lower(), []) if location.host and not at.host]
        return self._by_place.get(_key(location)) or (local[0] if len(local) == 1 else None)


def _folder(parts: list[str]) -> str:
    return posixpath.normpath("/".join([".", *parts]))


def _key(location: Location) -> str:
    """The same for ssh and https, whose ports differ."""
    host, path = location.canonical
    return f"{host.partition(':')[0]}/{path.removesuffix('.git')}".lower()
