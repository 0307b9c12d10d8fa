"""Chooses the files of a downloaded package that a copy needs: its modules that are called, and what they may read."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Collection, Iterator
from typing import NamedTuple

from codemod.hcl.file import decode
from codemod.project.files import CONFIG_SUFFIXES, LOCAL_SOURCE, TEST_SUFFIXES, is_within, read_bytes, relative, up_from
from codemod.remote.calls import NotRead

MOST_BYTES = 256 << 20

_LICENCE = r"(?i)(?:un)?licen[cs]es?\b|licen[cs]e_|copying|notice|authors|patents"
# Beside a module's code, these serve its maintainers. Terraform reads a tfvars file only in a root module.
_NOT_FOR_CALLERS = r"(?i)\..*|examples?|tests?|docs?|change(?:log|s)\b.*|terragrunt\.hcl|.*\.tfvars|.*\.tfstate"
_NEVER = (".git", ".terraform", ".terragrunt-cache")
# What follows path.module up to the first part that is computed, and whether there is one.
_AFTER_PATH_MODULE = r'path\.module\s*(?:\}|\}?/?"?\s*,\s*")([^"$%*?{\[\n]*)(")?'


class PackageFile(NamedTuple):
    content: bytes
    mode: int  # 0o644 or 0o755, as git keeps them


def needed_files(top: str, modules: Collection[str], arguments: str) -> dict[str, PackageFile]:
    """By their path from `top`. A link becomes a copy of its target.

    `modules` are the folders that are called. `arguments` is the code of the calls, which may name a file too.
    """
    try:
        found, size = {}, 0
        for path in sorted(set(_Selection(top, modules, arguments).paths())):
            content = read_bytes(path)
            if (size := size + len(content)) > MOST_BYTES:
                raise NotRead(f"it is larger than the limit of {MOST_BYTES >> 20} MB")
            found[relative(path, top)] = PackageFile(content, 0o755 if os.stat(path).st_mode & stat.S_IXUSR else 0o644)
        return found
    except OSError as error:
        raise NotRead(f"{relative(error.filename or top, top)}: {error.strerror}") from None


def code_in(folder: str) -> dict[str, bytes]:
    names = (name for name in sorted(os.listdir(folder)) if name.endswith(CONFIG_SUFFIXES) and name[0] != ".")
    return {name: read_bytes(path) for name in names if os.path.isfile(path := os.path.join(folder, name))}


class _Selection:
    def __init__(self, top: str, modules: Collection[str], arguments: str) -> None:
        self._top, self._modules = top, modules
        texts = {folder: "\n".join(map(decode, code_in(folder).values())) for folder in modules}
        self._code = {folder: re.sub(rf"(?m){LOCAL_SOURCE}|^\s*#.*", "", text) for folder, text in texts.items()}
        self._all_code = "\n".join([*self._code.values(), arguments])

    def paths(self) -> Iterator[str]:
        for module in self._modules:
            yield from self._walk(module, is_whole=False)
            for folder in self._around(module):
                licences = (name for name in os.listdir(folder) if re.match(_LICENCE, name))
                yield from (path for name in licences for path in self._walk(os.path.join(folder, name), is_whole=True))
            for path in self._named_by(module):
                yield from self._walk(path, is_whole=not any(is_within(other, path) for other in self._modules))

    def _around(self, module: str) -> list[str]:
        return [folder for folder in up_from(module) if is_within(folder, self._top)]

    def _named_by(self, module: str) -> Iterator[str]:
        """The files and folders that its code leads to, in its own folder or outside."""
        code = self._code[module]
        for text, closed in re.findall(_AFTER_PATH_MODULE, code):
            path = os.path.normpath(f"{module}/{text if closed else text.rpartition('/')[0]}")
            if is_within(path, self._top):
                yield path
        for name in re.findall(r"\.\./(?!\.\./)([\w.@+-]+)", code):
            yield from (os.path.join(folder, name) for folder in self._around(module)[1:] if name != "..")
        if re.search(r"dirname\s*\(\s*(?:abspath\s*\(\s*)?path\.module", code):
            yield self._top

    def _walk(self, path: str, *, is_whole: bool, above: tuple[str, ...] = ()) -> Iterator[str]:
        real = os.path.realpath(path)
        if not os.path.exists(real) or real in above or os.path.basename(path) in _NEVER:
            return
        if not is_within(real, self._top) or ".git" in relative(real, self._top).split("/"):
            raise NotRead(f"its link {relative(path, self._top)} leads outside its files")
        if not os.path.isdir(real):
            yield path
            return
        for name in os.listdir(path):
            inner = os.path.join(path, name)
            if is_whole or not self._is_spare(inner):
                yield from self._walk(inner, is_whole=is_whole, above=(*above, real))

    def _is_spare(self, path: str) -> bool:
        folder, name = os.path.split(path)
        if os.path.realpath(path) in self._modules:
            return False
        if name.endswith((*CONFIG_SUFFIXES, *TEST_SUFFIXES)):
            return name.endswith(TEST_SUFFIXES) or os.path.realpath(folder) not in self._modules
        is_beside_code = folder == self._top or folder in self._modules
        if not (is_beside_code and re.fullmatch(_NOT_FOR_CALLERS, name)) and not _is_module(path):
            return False
        step = re.escape(name)
        return not re.search(rf'"{step}/|[}}.]/{step}[/"]' if os.path.isdir(path) else rf'["/]{step}"', self._all_code)


def _is_module(path: str) -> bool:
    return os.path.isdir(path) and any(name.endswith(CONFIG_SUFFIXES) for name in os.listdir(path))
