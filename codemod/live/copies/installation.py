"""Installs each set of providers once for a whole run, however many root modules need it."""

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
from codemod.project.files import LOCK_FILE, read_bytes

SAVED_BACKEND = "terraform.tfstate"  # in the data folder


class Installation(NamedTuple):
    """What an `init` left in a root module whose backend is our local one."""

    lock: bytes | None
    backend: bytes
    packages: dict[str, str]  # the folder of each provider, by its path in the data folder

    @classmethod
    def of(cls, folder: str, data: str) -> Installation:
        lock = None
        with suppress(FileNotFoundError):
            # `init` has just checked the packages. With checksums, each later command would read them all again.
            lock = re.sub(rb"(?m)^\s*hashes\s*=\s*\[[^]]*\]", b"", read_bytes(os.path.join(folder, LOCK_FILE)))
        return cls(lock, read_bytes(os.path.join(data, SAVED_BACKEND)), packages_in(data))

    def put_into(self, data: str) -> None:
        link_packages(self.packages, data)
        with open(os.path.join(data, SAVED_BACKEND), "wb") as file:
            file.write(self.backend)


class ProviderCache:
    """One download of each provider, and one `init` for all root modules that need the same providers."""

    def __init__(self, scratch: str) -> None:
        self._lock = threading.Lock()  # only one `init` at a time may fill a plugin cache
        self._installed: dict[Hashable, Installation] = {}
        # Without this, a root module that has no lock file downloads each provider again.
        self.env = {"TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE": "1"}
        if not _user_has_a_cache():
            self.env["TF_PLUGIN_CACHE_DIR"] = tempfile.mkdtemp(dir=scratch)

    def installation(self, needs: Hashable, initialise: Callable[[], Installation]) -> Installation:
        """Calls `initialise` unless that was done for the same `needs`."""
        if needs not in self._installed:
            with self._lock:
                if needs not in self._installed:
                    self._installed[needs] = initialise()
        return self._installed[needs]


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
