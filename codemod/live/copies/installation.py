"""Installs each set of providers once for a whole run, however many root modules need it.

The engine reads a whole provider to compare it with the lock file: three times in `init`, and once in each later
command. Here that is done once, and the copy's lock file then does without checksums.
"""

from __future__ import annotations

import os
import re
import tempfile
import threading
from collections.abc import Callable, Hashable
from contextlib import suppress
from glob import escape, glob
from typing import NamedTuple

from codemod.analysis import providers
from codemod.analysis.module import Module
from codemod.programs.cancelling import remove
from codemod.project.files import read_bytes

SAVED_BACKEND = "terraform.tfstate"  # in the data folder
_LOCK_ENTRY = re.compile(rb'provider\s+"([^"]+)"\s*\{([^}]*)\}')
_CHECKSUMS = re.compile(rb"\bhashes\s*=\s*\[[^]]*\]")
_CHECKSUM = re.compile(rb'"(\w+:[^"]+)"')

# Runs `init` with a lock file and further variables, and gives the lock file that it leaves.
Init = Callable[[bytes, dict[str, str]], bytes]


class Installation(NamedTuple):
    """What an `init` left in a root module whose backend is our local one."""

    lock: bytes
    backend: bytes
    packages: dict[str, str]  # the folder of each provider, by its path in the data folder

    def put_into(self, data: str) -> None:
        link_packages(self.packages, data)
        with open(os.path.join(data, SAVED_BACKEND), "wb") as file:
            file.write(self.backend)


class ProviderCache:
    """One download of each provider, and one `init` for all root modules that need the same providers."""

    def __init__(self, scratch: str) -> None:
        self._scratch = scratch
        self._lock = threading.Lock()  # only one `init` at a time may fill a plugin cache
        self._installed: dict[Hashable, Installation] = {}
        self._archives: dict[frozenset[bytes], set[bytes]] = {}  # the zh: checksums that came with a package's h1:
        # Without the last, a lock file without checksums makes the engine download each provider again.
        self._shared = self._new_cache() | {"TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE": "1"}

    def installation(self, needs: Hashable, users_lock: bytes, data: str, init: Init) -> Installation:
        """Installs into the data folder `data`, unless that was done for the same `needs` and lock file."""
        if (key := (needs, users_lock)) not in self._installed:
            with self._lock:
                if key not in self._installed:
                    lock = _CHECKSUMS.sub(b"", self._install(users_lock, data, init))
                    backend = read_bytes(os.path.join(data, SAVED_BACKEND))
                    self._installed[key] = Installation(lock, backend, packages_in(data))
        return self._installed[key]

    def _install(self, users_lock: bytes, data: str, init: Init) -> bytes:
        """`init` starts no provider, so none runs before it was compared with the user's lock file."""
        allowed = _checksums(users_lock)
        if not (allowed and packages_in(data)):  # the engine keeps an installed package only for its checksum
            lock = init(_CHECKSUMS.sub(b"", users_lock), self._shared)
            if all(self._is_allowed(found, allowed.get(name)) for name, found in _checksums(lock).items()):
                return lock
            remove(os.path.join(data, "providers"))
        return init(users_lock, self._new_cache())

    def _is_allowed(self, found: set[bytes], allowed: set[bytes] | None) -> bool:
        """h1: is of the package. zh: is of each platform's archive, and a download was compared with those."""
        package = frozenset(checksum for checksum in found if not checksum.startswith(b"zh:"))
        archives = self._archives.setdefault(package, found - package)
        return not allowed or any(own and own <= allowed for own in (package, archives))

    def _new_cache(self) -> dict[str, str]:
        return {} if _user_has_a_cache() else {"TF_PLUGIN_CACHE_DIR": tempfile.mkdtemp(dir=self._scratch)}


def _checksums(lock: bytes) -> dict[bytes, set[bytes]]:
    return {provider: set(_CHECKSUM.findall(entry)) for provider, entry in _LOCK_ENTRY.findall(lock)}


def requirements(modules: list[Module]) -> frozenset[str]:
    """The code that decides which providers `init` installs."""
    found: set[str] = set()
    for module in modules:
        found.update(block.text for block in providers.requirement_blocks(module))
        found.update(block.text for block in module.blocks("provider") if block.get("version"))
        found.update(provider_names(module))
    return frozenset(found)


def provider_names(module: Module) -> set[str]:
    """The local names of the providers that a module's blocks use, going by their types."""
    blocks = [block for kind in ("resource", "data", "ephemeral", "provider") for block in module.blocks(kind)]
    blocks += [inner for check in module.blocks("check") for inner in check.blocks("data")]
    return {block.labels[0].partition("_")[0] for block in blocks if block.labels}


def packages_in(data: str) -> dict[str, str]:
    """Each is in providers/HOST/NAMESPACE/TYPE/VERSION/PLATFORM."""
    found = glob(os.path.join(escape(data), "providers", *"*****"))
    return {os.path.relpath(path, data): os.path.realpath(path) for path in found if os.path.isdir(path)}


def link_packages(packages: dict[str, str], data: str) -> None:
    for name, folder in packages.items():
        link = os.path.join(data, name)
        if os.path.realpath(link) != folder:
            with suppress(OSError):  # `init` then installs it
                os.makedirs(os.path.dirname(link), exist_ok=True)
                remove(link)
                os.symlink(folder, link)


def _user_has_a_cache() -> bool:
    named = os.environ.get("TF_CLI_CONFIG_FILE")
    for path in [named] if named else map(os.path.expanduser, ["~/.terraformrc", "~/.tofurc"]):
        with suppress(OSError):
            if re.search(rb"(?m)^\s*plugin_cache_dir\s*=", read_bytes(path)):
                return True
    return bool(os.environ.get("TF_PLUGIN_CACHE_DIR"))
