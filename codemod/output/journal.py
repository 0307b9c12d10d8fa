"""The record of a save in progress, from which the next run can undo it.

    .codemod-ID.journal   names the files. It is written first, and renamed to .done once all are new
    .codemod-ID-N.new     beside file N: its new content, until that takes the file's place
    .codemod-ID-N.old     beside file N: the old file, until the save is done

So file N has been replaced exactly when it has an .old and no .new. Each step keeps that true.
A file that did not exist before has an empty .old, and a + before its checksum.
"""

from __future__ import annotations

import os
import re
import stat
import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from codemod.project.files import SCRATCH_PREFIX, read_bytes, relative, up_from
from codemod.results import FileChange

_SCRATCH_NAME = re.compile(rf"{re.escape(SCRATCH_PREFIX)}([0-9a-f]{{16}})(?:\.journal|\.done|-[0-9]+\.(?:new|old))")
_HEADER = re.compile(rb"codemod journal ([0-9]{1,30}) ([0-9]{1,30})")
_SECONDS_TO_WRITE = 60
_PRIVATE = 0o600


def save_id(path: str) -> str | None:
    """The save that a scratch file belongs to. None for any other file."""
    found = _SCRATCH_NAME.fullmatch(os.path.basename(path))
    return found[1] if found else None


def is_journal(path: str) -> bool:
    return path.endswith((".journal", ".done"))


def _checksum(data: bytes | None) -> bytes:
    return b"gone" if data is None else b"%d:%x" % (len(data), zlib.crc32(data))


def content(path: str) -> bytes | None:
    return read_bytes(path) if os.path.lexists(path) else None


def existing_folder(path: str) -> str:
    """The innermost folder around a file that is there already."""
    return next(filter(os.path.lexists, up_from(os.path.dirname(path))))


def create(path: str, mode: int = _PRIVATE) -> int:
    """A descriptor of a new file. Never follows a link or reuses a file."""
    return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0), mode)


class JournalEntry(NamedTuple):
    path: str
    checksum: bytes  # of the new content
    staged: str
    backup: str

    @property
    def is_new(self) -> bool:
        return self.checksum.startswith(b"+")

    def is_replaced(self) -> bool:
        return os.path.lexists(self.backup) and not os.path.lexists(self.staged)

    def is_edited_since(self) -> bool:
        """Whether putting the old file back would lose what someone wrote after it was replaced."""
        now = content(self.path)
        before = None if self.is_new else content(self.backup)
        return _checksum(now) != self.checksum.removeprefix(b"+") and now != before


class Journal:
    def __init__(self, path: str, checksums: Sequence[tuple[str, bytes]]) -> None:
        self.path = path
        stem = os.path.splitext(os.path.basename(path))[0]
        self.entries = []
        for index, (file, checksum) in enumerate(checksums):
            beside = os.path.join(os.path.dirname(file), f"{stem}-{index}")
            self.entries.append(JournalEntry(file, checksum, beside + ".new", beside + ".old"))

    @classmethod
    def of(cls, changes: Sequence[FileChange]) -> Journal:
        folder = existing_folder(min(changes, key=lambda change: change.is_new).path)
        path = os.path.join(folder, f"{SCRATCH_PREFIX}{os.urandom(8).hex()}.journal")
        return cls(
            path, [(change.path, (b"+" if change.is_new else b"") + _checksum(change.new)) for change in changes]
        )

    def write(self) -> None:
        folder = os.path.dirname(self.path)
        records = [b"%s %s" % (e.checksum, os.fsencode(relative(e.path, folder))) for e in self.entries]
        with open(create(self.path), "wb") as file:
            status = os.fstat(file.fileno())
            file.write(b"\0".join([b"codemod journal %d %d" % (status.st_ino, status.st_mtime), *records, b""]))

    @classmethod
    def read(cls, path: str) -> Journal | None:
        """None unless this very file was written here: a clone or a copy has another inode or another time."""
        status, data = os.lstat(path), read_bytes(path)
        if not data and status.st_mode == stat.S_IFREG | _PRIVATE:  # made, but not yet written
            return cls(path, [])
        header, *records = data.split(b"\0")
        found = _HEADER.fullmatch(header)
        if not found or int(found[1]) != status.st_ino or not 0 <= status.st_mtime - int(found[2]) < _SECONDS_TO_WRITE:
            return None
        folder = os.path.dirname(path)
        fields = (record.partition(b" ") for record in records[:-1])
        return cls(
            path, [(os.path.normpath(os.path.join(folder, os.fsdecode(name))), mark) for mark, _, name in fields]
        )

    @property
    def is_done(self) -> bool:
        return self.path.endswith(".done")

    def mark_done(self) -> None:
        done = os.path.splitext(self.path)[0] + ".done"
        os.rename(self.path, done)
        self.path = done

    def to_undo(self) -> list[JournalEntry]:
        return [] if self.is_done else [entry for entry in self.entries if entry.is_replaced()]

    def close(self) -> None:
        """Puts the old files back unless the save is done, then removes the scratch files. Needs no free space."""
        for entry in self.to_undo():
            if not entry.is_new:
                os.replace(entry.backup, entry.path)
            elif os.path.lexists(entry.path):
                os.unlink(entry.path)
        for path in (scratch for entry in self.entries for scratch in (entry.backup, entry.staged)):
            if os.path.lexists(path):
                os.unlink(path)
        for entry in self.entries:
            if entry.is_new and not self.is_done:
                with suppress(OSError):  # it stops at the first folder that is not empty
                    os.removedirs(existing_folder(entry.path))
        if os.path.lexists(self.path):
            os.unlink(self.path)
