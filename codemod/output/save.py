"""Saves a migration's files, all or none, and clears up after a run that was killed."""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from codemod.output.journal import Journal, JournalEntry, content, create, existing_folder, is_journal, save_id
from codemod.output.locks import tree_locked
from codemod.programs.cancelling import signals_held
from codemod.project.files import common_folder, read_bytes
from codemod.project.scope import Scope
from codemod.results import FileChange, Finding

_CHANGED = "it changed after it was read"
_BY_HAND = "restore the module from git and delete the files named .codemod-*"

# The first name under which each hard-linked file was saved, by the old file's device, inode and time.
_hard_links: dict[tuple[int, int, int], str] = {}


def save(changes: Sequence[FileChange]) -> Finding | None:
    """Saves all of them or none. Returns the T004 error if none, and T005 if even undoing failed."""
    if not changes:
        return None
    folders = sorted({existing_folder(change.path) for change in changes})
    try:
        with tree_locked(common_folder(folders)):
            for folder in folders:
                _check_folder(folder)
            if all(content(change.path) == change.new for change in changes):
                return None  # another run was quicker
            statuses = [_check_file(change) for change in changes]
            with signals_held():
                return _commit(changes, statuses)
    except OSError as error:
        return Finding(
            "T004.save-failed", "error", error.filename or changes[0].path, 0, f"cannot save: {error.strerror}"
        )


def _check_folder(folder: str) -> None:
    if os.path.realpath(folder) != folder:
        raise OSError(errno.ELOOP, "it is now reached through a link", folder)
    if any(map(save_id, os.listdir(folder))):
        raise OSError(errno.EBUSY, "a run that was cut off left files named .codemod-* in it", folder)


def _check_file(change: FileChange) -> os.stat_result | None:
    """None for a file that is to be created."""
    if change.is_new:
        if os.path.lexists(change.path):
            raise OSError(errno.EEXIST, "it was created in the meantime", change.path)
        return None
    if os.path.islink(change.path) or content(change.path) != change.old:
        raise OSError(errno.EBUSY, _CHANGED, change.path)
    status = os.stat(change.path)
    # Renaming would get round the file's mode, and root may write anything.
    if not status.st_mode & 0o222 or not os.access(change.path, os.W_OK):
        raise OSError(errno.EACCES, "the file is read-only", change.path)
    return status


@contextmanager
def _blaming(path: str) -> Iterator[None]:
    """Errors name the user's file, not a scratch file."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None


def _commit(changes: Sequence[FileChange], statuses: list[os.stat_result | None]) -> Finding | None:
    journal = Journal.of(changes)
    try:
        with _blaming(changes[0].path):
            journal.write()
        for change, entry, status in zip(changes, journal.entries, statuses, strict=True):
            with _blaming(change.path):
                if status is None:
                    _write_new(change, entry)
                elif change.new is not None:
                    _write_like(change.path, status, entry.staged, change.new)
        for change, entry, status in zip(changes, journal.entries, statuses, strict=True):
            with _blaming(change.path):
                if status is None:
                    os.rename(entry.staged, change.path)
                else:
                    _replace(change, entry, status)
        with _blaming(changes[0].path):
            journal.mark_done()
    except BaseException:
        if failure := _close(journal):
            return failure
        raise
    _close(journal)  # what this leaves behind, the next run removes
    return None


def _write_new(change: FileChange, entry: JournalEntry) -> None:
    """Its mode follows the umask, as in a checkout."""
    os.makedirs(os.path.dirname(change.path), exist_ok=True)
    with open(create(entry.staged, 0o777 if change.mode & stat.S_IXUSR else 0o666), "wb") as file:
        file.write(change.new or b"")
        file.flush()
        os.fsync(file.fileno())
    os.close(create(entry.backup))


def _write_like(model: str, status: os.stat_result, path: str, data: bytes) -> None:
    """A new file with the model's mode, and as much of its owner and attributes as we may give it."""
    with open(create(path), "wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
        made = os.fstat(file.fileno())
    if (made.st_uid, made.st_gid) != (status.st_uid, status.st_gid):
        with suppress(OSError):
            os.chown(path, -1, status.st_gid)
            os.chown(path, status.st_uid, -1)
    if hasattr(os, "listxattr"):
        with suppress(OSError):
            for name in os.listxattr(model):
                with suppress(OSError):
                    os.setxattr(path, name, os.getxattr(model, name))
    if stat.S_IMODE(made.st_mode) != stat.S_IMODE(status.st_mode):
        os.chmod(path, stat.S_IMODE(status.st_mode))


def _replace(change: FileChange, entry: JournalEntry, status: os.stat_result) -> None:
    if change.new is None:
        os.rename(change.path, entry.backup)
    else:
        _keep_hard_link(change, entry, status)
        try:
            os.link(change.path, entry.backup)
        except OSError:  # a file system without hard links
            _write_like(change.path, status, entry.backup, read_bytes(change.path))
        os.replace(entry.staged, change.path)
    # The backup is the old file itself, so this sees any write up to the moment it was replaced.
    if read_bytes(entry.backup) != change.old:
        raise OSError(errno.EBUSY, _CHANGED)


def _keep_hard_link(change: FileChange, entry: JournalEntry, status: os.stat_result) -> None:
    """Names of one file that get the same content stay names of one file."""
    key = status.st_dev, status.st_ino, status.st_mtime_ns
    first = _hard_links.get(key)
    if first and first != change.path and content(first) == change.new:
        os.unlink(entry.staged)
        os.link(first, entry.staged)
    elif status.st_nlink > 1:
        _hard_links[key] = change.path


def _cut_off(path: str, detail: str) -> Finding:
    return Finding("T005.interrupted-run", "error", path, 0, f"a run was cut off while it saved, and {detail}")


def _close(journal: Journal) -> Finding | None:
    try:
        for entry in journal.to_undo():
            if entry.is_edited_since():
                backup = os.path.basename(entry.backup)
                return _cut_off(entry.path, f"this file was edited since (its old text is in {backup}): {_BY_HAND}")
        journal.close()
    except OSError as error:
        return _cut_off(error.filename or journal.path, f"that cannot be undone: {error.strerror}")
    return None


def recover(scope: Scope, *, write: bool) -> list[Finding]:
    """Finishes or undoes what the repository's leftovers stand for. Returns an error for each that remains."""
    saves: dict[str, list[str]] = {}
    for path in sorted(scope.repository.leftovers, key=lambda path: (not is_journal(path), path)):
        if found := save_id(path):
            saves.setdefault(found, []).append(path)
    findings = []
    for paths in saves.values():
        try:
            findings.append(_recover_one(scope, paths, write))
        except OSError as error:
            if _any_in_scope(scope, paths):
                findings.append(_cut_off(paths[0], f"its journal cannot be read: {error.strerror}"))
    return [finding for finding in findings if finding]


def _any_in_scope(scope: Scope, files: list[str]) -> bool:
    return any(scope.includes(os.path.dirname(file)) for file in files)


def _recover_one(scope: Scope, leftovers: list[str], write: bool) -> Finding | None:
    # A run that is still saving holds this lock, and has removed its files by the time we get it.
    with tree_locked(os.path.dirname(leftovers[0])):
        leftovers = list(filter(os.path.lexists, leftovers))
        if not leftovers:
            return None
        path = leftovers[0]
        journal = Journal.read(path) if is_journal(path) else None
        files = [entry.path for entry in journal.entries if not entry.is_new] if journal else []
        if not _any_in_scope(scope, leftovers + files):
            return None
        if not is_journal(path):
            return _cut_off(path, f"its journal is gone or outside the given paths: name them all, or {_BY_HAND}")
        if journal is None or (not journal.entries and leftovers[1:]):
            return _cut_off(path, f"its journal is damaged or from another copy: {_BY_HAND}")
        if outside := next((file for file in files if not scope.may_write(file)), None):
            return _cut_off(outside, "this file of that run is ignored or outside the given paths")
        if not write:
            return None if journal.is_done else _cut_off(path, "some files may be old and others new")
        with signals_held():
            return _close(journal)
