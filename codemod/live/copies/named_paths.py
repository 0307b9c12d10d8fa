"""Finds the files that code may read, by the paths that it names. A sealed tree needs a copy of each."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from glob import escape, glob

from codemod.live.copies.private_tree import names_in
from codemod.project.files import CONFIG_SUFFIXES, UNIT_FILE, is_within, read_bytes, up_from

_SETTINGS = (*CONFIG_SUFFIXES, ".hcl", ".hcl.json", ".tfvars", ".tfvars.json")
_SCRIPTS = (".sh", ".bash", ".py", ".js", ".rb", ".ps1", "Makefile")
# What the engine, Terragrunt or a version manager looks for by name.
_FOUND_BY_NAME = re.compile(r"terraform\.(?:tfstate(?:\.d)?|d)|\.[\w-]+-versions?|\.?mise\.toml")
_BLOCK_HEADER = re.compile(r'(?m)^[ \t]*\w+(?:[ \t]+"[\w-]+")+[ \t]*\{')
_INTERPOLATION = re.compile(r"\$\{([^{}]*)\}")
_STRING = re.compile(r'"((?:\\.|[^"\\\n])*)"')
_WORD = re.compile(r"""[^\s"'`(),=;:<>|&\[\]{}\\]+""")
_PLACEHOLDER = re.compile(r"\$\w+|%[sdv]")  # of a shell, and of format()
_FILESET_HERE = re.compile(r'fileset\(\s*(?:path\.\w+|"\.?/?"|"\$\{path\.\w+\}/?")\s*,\s*"([^"$]*)"')
_FOLDER_HERE = re.compile(r'\b(?:source_dir|chart|context)\s*=\s*(?:path\.\w+|"\.?/?"|"\$\{path\.\w+\}/?")\s')
_ANY = "\0"  # in place of an interpolation
_NO_FILE = ".codemod-none"
_DEEPEST_INTERPOLATION = 8
_LONGEST_PATH = 1024


def named_paths(root: str, top: str, modules: Iterable[str] = (), values: Iterable[str] = ()) -> list[str]:
    """The real files and whole folders that a root module or unit names, itself or through what it names.

    `modules` are further folders with its code, and `values` its options and variables. It errs towards too many.
    """
    search = _Search(root, top)
    for folder in (root, *modules):
        search.read_folder(folder)
    search.follow((path for value in values for path in _paths_in(f'"{value}"', is_script=True)), [root, os.sep])
    return search.finish()


def paths_in_error(message: str, prefix: str, root: str, top: str, modules: Iterable[str] = ()) -> list[str]:
    """The real paths that an error may be about. In the message, a path of the copy starts with `prefix`."""
    words = (word.rstrip(".") for word in _STRING.findall(message) + _WORD.findall(message))
    paths = (word.removeprefix(prefix) for word in words if word.startswith(prefix) or re.match(r"(?!/).*[./]", word))
    search = _Search(root, top)
    search.follow(paths, [root, *modules])
    return search.finish()


class _Search:
    def __init__(self, root: str, top: str) -> None:
        self._root, self._top = root, top
        self._found: dict[str, None] = {}
        self._folders: set[str] = set()  # with code
        self._unread: list[tuple[str, str]] = []  # each file, with the folder of the code that named it

    def finish(self) -> list[str]:
        while self._unread:
            path, folder = self._unread.pop()
            with suppress(OSError):
                text = read_bytes(path).decode(errors="replace")
                bases = [folder, os.path.dirname(path), self._root]
                if path.endswith(".hcl"):  # get_repo_root(), get_parent_terragrunt_dir(), find_in_parent_folders()
                    bases += up_from(folder)
                self.follow(_paths_in(text, is_script=not path.endswith(_SETTINGS)), bases)
                if _FOLDER_HERE.search(text):
                    self._found[folder] = None
                for pattern in _FILESET_HERE.findall(text):
                    pattern = re.sub(r"\{[^{}]*\}", "*", pattern)
                    for name in glob(pattern, root_dir=folder, recursive=True, include_hidden=True):
                        self._add_file(os.path.normpath(os.path.join(folder, name)), folder)
        return list(self._found)

    def read_folder(self, folder: str) -> None:
        """A folder with code is not copied whole: that code says what it needs."""
        if folder not in self._folders:
            self._folders.add(folder)
            for name in names_in(folder):
                if name.endswith(_SETTINGS):
                    self._add_file(os.path.join(folder, name), folder)
                elif _FOUND_BY_NAME.fullmatch(name):
                    self._found[os.path.join(folder, name)] = None

    def follow(self, names: Iterable[str], bases: list[str]) -> None:
        """Above the repository a name can only mean one file: the word "usr" does not ask for /usr."""
        is_near = {base: is_within(base, self._top) or base in self._folders for base in bases}
        for name in set(names):
            for base in (base for base in is_near if is_near[base] or _ANY not in name):
                pattern = os.path.normpath(os.path.join(base, name))
                if "/" in name and is_near[base]:  # a program may write there, so the folder must exist
                    self._found[os.path.join(os.path.dirname(pattern.partition(_ANY)[0]), _NO_FILE)] = None
                for path in glob("*".join(map(escape, pattern.split(_ANY)))):
                    if not os.path.isdir(path):
                        self._add_file(path, bases[0])
                    elif is_near[base]:
                        self._add_folder(path)

    def _add_file(self, path: str, folder: str) -> None:
        if path not in self._found and not os.path.isdir(path):
            self._found[path] = None
            if path.endswith((*_SETTINGS, *_SCRIPTS)):
                self._unread.append((path, folder))

    def _add_folder(self, folder: str) -> None:
        if any(name.endswith(CONFIG_SUFFIXES) or name == UNIT_FILE for name in names_in(folder)):
            self.read_folder(folder)
        elif not is_within(self._root, folder):
            self._found[folder] = None


def _paths_in(text: str, *, is_script: bool) -> Iterator[str]:
    """The relative paths that a text may name. One that starts with an interpolation counts from any folder."""
    pieces: list[str] = []

    def set_apart(match: re.Match[str]) -> str:
        pieces.append(match[1])
        return _ANY

    text = _BLOCK_HEADER.sub("", text.replace(_ANY, ""))
    for _ in range(_DEEPEST_INTERPOLATION):
        text = _INTERPOLATION.sub(set_apart, text)
    for piece in [text, *pieces]:
        strings = _STRING.findall(piece)
        words = [word for word in _WORD.findall(piece) if is_script or "/" in word]  # such as in a heredoc
        for found in [*strings, *words, *(word for string in strings for word in _WORD.findall(string))]:
            path = re.sub(rf"^{_ANY}*/+", "", _PLACEHOLDER.sub(_ANY, found))
            is_only_a_name = _ANY in path and not re.search(r"[./]", path)  # such as "${var.name}-web"
            if len(path) < _LONGEST_PATH and re.search(r"[^\W_]", path) and not is_only_a_name:
                yield path
