"""A private folder that stands for the whole file system, so that relative paths lead where they did."""

from __future__ import annotations

import os
import re
import shutil
import stat
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property

from codemod.live.copies.git_folder import copy_git_folder
from codemod.programs.cancelling import private_folder_around, remove
from codemod.programs.git import GitError, History
from codemod.project.files import is_within, real_path, relative
from codemod.verify.mirror import mirror

# What the engine and Terragrunt keep beside the code. A copy gets its own.
_WORKING_FOLDER = re.compile(r"\.terraform(?:[-_].*)?|\.terragrunt-cache")


def with_real_paths(message: str, scratch: str) -> str:
    """A path in a private tree becomes the real one. Of any other private path, only the last name is kept."""
    folder = rf"{re.escape(scratch)}(?:[\\/]tmp\w{{8}})*"
    message = re.sub(r"(\.terragrunt-cache)-\w{8}", r"\1", re.sub(rf"{folder}[\\/]tree-\w{{8}}", "", message))
    return re.sub(rf"{folder}[\\/]?", "", message)


def shown_path(path: str) -> str:
    """A path as reports show it, whether it is real or in a private tree."""
    scratch = private_folder_around(path)
    return relative(path if scratch == path else with_real_paths(path, scratch), ".")


class PrivateTree:
    """/a/b is at PREFIX/a/b.

    What was not copied is *absent*. An open tree links to it, so a program can read it, and could write to it.
    A sealed tree has no link that leads out.
    """

    def __init__(self, scratch: str) -> None:
        self._scratch, self.prefix = scratch, tempfile.mkdtemp(prefix="tree-", dir=scratch)
        self.is_open = True
        self._absent: set[str] = set()  # real paths. The folder that holds each is private
        self._taken = 0
        self._drives: set[str] = set()
        self._set_aside: dict[str, str] | None = None  # what `write` replaced

    def at(self, real: str) -> str:
        return self.prefix + os.path.splitdrive(real)[1].rstrip(os.sep)

    def real(self, path: str) -> str:
        return os.path.abspath(path.removeprefix(self.prefix) or os.sep)

    def open(self) -> None:
        """Stays sealed where links cannot be made, as for most users of Windows."""
        if not self.is_open:
            for real in self._absent:
                remove(self.at(real))  # a program may have made one of that name
            self.is_open = True
            self._link(self._absent)

    def seal(self) -> None:
        if self.is_open:
            self.is_open = False
            for real in self._absent:
                if os.path.islink(self.at(real)):
                    os.unlink(self.at(real))

    def link_folder(self, real: str, leaving: Collection[str] = ()) -> bool:
        """Makes a private folder whose entries are links. False if links cannot be made."""
        folder = self._enter(real)
        for name in leaving:
            self._take(os.path.join(folder, name))
        return self.is_open

    def own_folder(self, path: str) -> str:
        """Makes a folder of this tree private, without copying its content. Gives its path, free of links."""
        return self.at(self._enter(self.real(path)))

    def discard(self, path: str) -> None:
        """Leaves a file or folder out of this tree for good."""
        folder, name = os.path.split(self.real(path))
        self._take(real := os.path.join(self._enter(folder), name))
        if os.path.isdir(self.at(real)):
            self._absent = {other for other in self._absent if not is_within(other, real)}
        remove(self.at(real))

    def has(self, path: str) -> bool:
        """Whether a path of this tree leads to something private."""
        return os.path.exists(path) and is_within(os.path.realpath(path), self.prefix)

    def copy(self, top: str) -> None:
        """Copies a repository, but for what git ignores. The tree is then sealed."""
        self.seal()
        folders = [(self._enter(top), set[str]())]
        for folder, ignored in folders:
            if os.path.exists(os.path.join(folder, ".git")):  # also of a submodule
                ignored = _ignored_in(folder)
            for real in self._entries(folder):
                if real not in ignored and self._place(real) == real and os.path.isdir(real):
                    folders.append((real, ignored))
        os.makedirs(os.path.join(self.at(top), ".git"), exist_ok=True)  # marks the top

    def provide(self, paths: Iterable[str]) -> bool:
        """Copies real files, and whole folders, with what their links lead to. Gives whether any was absent.

        Of a file that does not exist, only the nearest folder is made, so that the file can be written.
        """
        before = self._taken
        for path in paths:
            self._provide(path)
        return self._taken > before

    def _provide(self, wanted: str) -> None:
        while not os.path.isdir(os.path.dirname(wanted)):
            wanted = os.path.dirname(wanted)
        paths, seen = [self._resolve(wanted)], set[str]()
        for real in paths:
            if real in seen:
                continue
            seen.add(real)
            if (target := self._place(real)) != real:
                paths += [] if is_within(wanted, target) else [self._resolve(target)]
            elif os.path.isdir(real) and os.path.isdir(self.at(real)):
                paths += self._entries(real)

    def keep_links_inside(self, folder: str) -> None:
        """Aims each link that a program made in a private folder at this tree, and copies what it leads to."""
        for parent, folders, files in os.walk(folder):
            for path in (os.path.join(parent, name) for name in folders + files):
                if os.path.islink(path) and not self.has(path):
                    self._provide(self._resolve(self.real(path)))

    def write(self, path: str, content: bytes | None, mode: int = 0) -> None:
        """Never through a link, so nothing outside the tree changes. None deletes. `mode` is for a new file."""
        folder, name = os.path.split(self.real(path))
        real = os.path.join(self._enter(folder), name)
        self._place(real)
        path = self.at(real)
        mode = stat.S_IMODE(os.stat(path).st_mode) if os.path.isfile(path) else mode or 0o644
        if self._set_aside is not None and path not in self._set_aside:
            self._set_aside[path] = os.path.join(self._attic, str(len(self._set_aside)))
            with suppress(FileNotFoundError):
                os.rename(path, self._set_aside[path])
        remove(path)
        if content is not None:
            with open(path, "xb") as file:
                file.write(content)
            os.chmod(path, mode)

    @contextmanager
    def writes_undone(self) -> Iterator[None]:
        """Afterwards each file that `write` changed is as it was."""
        set_aside: dict[str, str] = {}
        self._set_aside = set_aside
        yield
        self._set_aside = None
        for path, old in set_aside.items():
            remove(path)
            with suppress(FileNotFoundError):  # it was new, or its folder is gone
                os.rename(old, path)
            remove(old)

    @cached_property
    def _attic(self) -> str:
        return tempfile.mkdtemp(dir=self._scratch)

    def _resolve(self, real: str) -> str:
        """Where a path leads in this tree, by its real name. The folder that holds it is then private."""
        folder, name = os.path.split(real)
        if not name:
            return real
        real = os.path.join(self._enter(folder), name)
        path = self.at(real)
        if real in self._absent:
            target = self._place(real) if real_path(real) != real else real
        elif os.path.islink(path):  # ours, or one that the engine made
            target = self.real(os.path.normpath(os.path.join(os.path.dirname(path), os.readlink(path))))
            if not os.readlink(path).startswith(self.prefix):
                os.unlink(path)
                os.symlink(self.at(target), path)
        else:
            target = real
        return real if target == real else self._resolve(target)

    def _enter(self, real: str) -> str:
        """Makes a folder private, or makes it anew. Gives its real name, free of links."""
        real = self._resolve(real)
        if real == os.path.dirname(real):
            if real not in self._drives:
                self._drives.add(real)
                self._unfold(real)
        elif self._take(real):
            self._unfold(real)
        elif not os.path.isdir(self.at(real)):
            os.mkdir(self.at(real))
        return real

    def _unfold(self, real: str) -> None:
        os.makedirs(self.at(real), exist_ok=True)
        entries = [os.path.join(real, name) for name in names_in(real)]
        self._absent.update(entries)
        self._link(entries)

    def _entries(self, folder: str) -> Iterator[str]:
        """Those of a private folder that a copy needs. The others are dealt with here."""
        for name in names_in(folder):
            real = os.path.join(folder, name)
            if name == ".git":
                if self._take(real):
                    copy_git_folder(folder, self.at(folder))
            elif real == self._scratch or (_WORKING_FOLDER.fullmatch(name) and os.path.isdir(real)):
                self._take(real)
            else:
                yield real

    def _place(self, real: str) -> str:
        """Puts a copy of an absent file, link or folder (without its content) in place. Gives what a link leads to."""
        target = real_path(real)
        if not self._take(real) or os.path.islink(target):  # the last is a loop of links
            return target
        if target != real:
            try:
                os.symlink(self.at(target), self.at(real), target_is_directory=os.path.isdir(target))
            except OSError:
                mirror(target, self.at(real), scratch=self._scratch)
        elif os.path.isdir(real):
            self._unfold(real)
        elif os.path.isfile(real) and os.access(real, os.R_OK):  # the engine reports it, if it is needed
            shutil.copy2(real, self.at(real))
        return target

    def _take(self, real: str) -> bool:
        """Whether it was absent. It no longer is, and its place is free."""
        if real not in self._absent:
            return False
        self._absent.remove(real)
        self._taken += 1
        remove(self.at(real))
        return True

    def _link(self, paths: Collection[str]) -> None:
        try:
            for real in paths if self.is_open else ():
                os.symlink(real, self.at(real))
        except OSError:
            self.seal()


def names_in(folder: str) -> list[str]:
    """Empty for a folder that cannot be read."""
    try:
        return os.listdir(folder)
    except OSError:
        return []


def _ignored_in(work_tree: str) -> set[str]:
    try:
        return {os.path.normpath(os.path.join(work_tree, name)) for name in History(work_tree).ignored()}
    except GitError:
        return set()
