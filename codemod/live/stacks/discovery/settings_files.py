"""Backend files and var files, and the environment that each one's path names."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from codemod.hcl.nodes import Attribute
from codemod.hcl.scan import HclError
from codemod.live.stacks.backend_settings import ACCOUNT_KEYS, BackendSettings, read_items_of, read_settings
from codemod.project.files import CODE_SUFFIXES, CONFIG_SUFFIXES, UNIT_FILE, relative

_BACKEND_SUFFIXES = (".tfbackend", ".backend")
_VAR_SUFFIXES = (".tfvars", ".tfvars.json")
_SUFFIXES = (*_BACKEND_SUFFIXES, *_VAR_SUFFIXES, ".hcl", ".conf", ".config", ".cfg")
_DEEPEST = 4  # folders below the one that is searched
_BACKEND_WORDS = frozenset("backend backends tfbackend state tfstate".split())
_FILLERS = _BACKEND_WORDS | frozenset(
    "env envs environment environments config configs configuration conf cfg hcl json tf terraform var vars variables "
    "tfvars values inputs params settings remote stacks workspaces auto".split()
)
_SAMPLES = frozenset("example examples sample samples template templates".split())
_SYNONYMS = {"production": "prod", "prd": "prod", "development": "dev", "stage": "staging", "stg": "staging"}


class SettingsFile(NamedTuple):
    path: str
    words: tuple[str, ...]  # of its path, those that may name an environment
    values: dict[str, Any]  # of a backend file
    problem: str = ""  # why it cannot be read

    @property
    def name(self) -> str:
        return "-".join(self.words)

    @property
    def environment(self) -> frozenset[str]:
        return frozenset(_SYNONYMS.get(word.lower(), word.lower()) for word in self.words)

    def without(self, words: tuple[str, ...]) -> SettingsFile:
        return self._replace(words=tuple(word for word in self.words if word not in words))


class SettingsFiles:
    """Each folder is searched once, however many root modules share it."""

    def __init__(self) -> None:
        self._paths: dict[str, list[str]] = {}
        self._backend_files: dict[tuple[str, str], list[SettingsFile]] = {}

    def backend_files(self, folder: str, kind: str) -> list[SettingsFile]:
        """Those for one kind of backend, in a folder and in the folders below it that hold no module."""
        if (folder, kind) not in self._backend_files:
            found = (_backend_file(path, folder, kind) for path in self._below(folder))
            self._backend_files[folder, kind] = list(filter(None, found))
        return self._backend_files[folder, kind]

    def var_files(self, folder: str, kind: str) -> list[SettingsFile]:
        """Likewise, without those that the engine loads by itself."""
        taken = {file.path for file in self.backend_files(folder, kind)}
        paths = (path for path in self._below(folder) if path.endswith(_VAR_SUFFIXES) and path not in taken)
        return [
            SettingsFile(path, environment_words(relative(path, folder)), {})
            for path in paths
            if not re.fullmatch(r"(terraform|[^/]*\.auto)\.tfvars(\.json)?", relative(path, folder))
        ]

    def _below(self, folder: str) -> list[str]:
        if folder not in self._paths:
            found = (path for path in _walk(folder, 0) if _SAMPLES.isdisjoint(_words(relative(path, folder))))
            self._paths[folder] = sorted(found)
        return self._paths[folder]


def _walk(folder: str, depth: int) -> Iterator[str]:
    try:
        entries = list(os.scandir(folder))
    except OSError:
        return
    if depth and any(entry.name.endswith(CONFIG_SUFFIXES) or entry.name in (UNIT_FILE, ".git") for entry in entries):
        return
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            if depth < _DEEPEST and not entry.name.startswith(".") and entry.name != "node_modules":
                yield from _walk(entry.path, depth + 1)
        elif entry.name.endswith(_SUFFIXES) and not entry.name.endswith(CODE_SUFFIXES):
            yield entry.path


def _words(path: str) -> list[str]:
    return re.findall(r"[^\W_]+", path)


def environment_words(path: str, *ignored: str) -> tuple[str, ...]:
    """env/prod/backend.hcl and vars/prod.tfvars both give ("prod",)."""
    return tuple(dict.fromkeys(word for word in _words(path) if word.lower() not in _FILLERS and word not in ignored))


def _backend_file(path: str, folder: str, kind: str) -> SettingsFile | None:
    """A file is one if it says where state is. Of the var files, only those with "backend" or "state" in their path."""
    name = relative(path, folder)
    says_so = not _BACKEND_WORDS.isdisjoint(_words(name.lower()))
    if path.endswith(_VAR_SUFFIXES) and not says_so:
        return None
    words = environment_words(name, kind)
    try:
        settings = BackendSettings(kind, read_settings(path))
    except (OSError, HclError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        is_certain = path.endswith(_BACKEND_SUFFIXES) or (says_so and path.endswith(".hcl"))
        return SettingsFile(path, words, {}, f"cannot read {relative(path, '.')}: {cause}") if is_certain else None
    keys = (*settings.address_keys, *ACCOUNT_KEYS, "region") if says_so else settings.address_keys
    if settings.values.keys().isdisjoint(keys):
        return None
    return SettingsFile(path, words, dict(settings.values))


def variables_in(path: str) -> dict[str, Any]:
    """What a var file sets, as it is written. The engine reports one that cannot be read."""
    with suppress(OSError, HclError):
        if path.endswith(".json"):
            return read_settings(path)
        return {item.name: item.value.text for item in read_items_of(path) if isinstance(item, Attribute)}
    return {}
