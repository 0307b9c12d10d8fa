"""A private copy of the repository in which edits are tried, and the way back from its paths to the user's."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from typing import TypeVar

from codemod.project.files import CODE_SUFFIXES, is_within, up_from
from codemod.project.repository import Repository
from codemod.results import Declaration, FileChange, Finding, Migration, RemoteOutcome, Use, Verdict

_LARGEST_COPY = 1 << 20  # a larger file is no template, and is only linked
_Placed = TypeVar("_Placed", Declaration, Finding, RemoteOutcome, Use, Verdict)


class PrivateCopy:
    """/a/b is at PREFIX/a/b. All around the repositories, and what git ignores in them, is only linked."""

    def __init__(self, prefix: str, repositories: dict[str, Repository], edits: Sequence[FileChange]) -> None:
        """`repositories` are given by their top. Without edits nothing is copied, and each path stands for itself."""
        self.prefix, self.edits = prefix if edits else "", {edit.path: edit for edit in edits}
        self._tops = [top for top in repositories if not any(is_within(top, t) for t in repositories if t != top)]
        self._repositories = list(dict.fromkeys(repositories.values()))
        self._matchers: dict[str, SequenceMatcher[bytes]] = {}
        if not edits:
            return
        for top in self._tops:
            self._copy(top)
            if not os.path.lexists(marker := os.path.join(self.at(top), ".git")):
                os.mkdir(marker)  # marks the top
        for folder in {above for top in self._tops for above in list(up_from(top))[1:]}:
            with suppress(OSError):
                for name in os.listdir(folder):
                    _link(os.path.join(folder, name), os.path.join(self.inside(folder), name))
        for edit in edits:
            self._write(edit)

    @property
    def tops(self) -> list[str]:
        return list(map(self.at, self._tops))

    def inside(self, path: str) -> str:
        return self.prefix + os.path.splitdrive(path)[1] if self.prefix else path

    def at(self, path: str) -> str:
        """A path outside the repositories stays as it is."""
        return self.inside(path) if any(is_within(path, top) for top in self._tops) else path

    def real(self, path: str) -> str:
        for top in self._tops:
            if is_within(path, inner := self.inside(top)):
                return top + path[len(inner) :]
        return path

    def _copy(self, folder: str) -> None:
        os.makedirs(self.at(folder))
        for entry in list(os.scandir(folder)):
            target = self.at(entry.path)
            if entry.is_symlink():
                text = os.readlink(entry.path)
                _link(self.at(text) if os.path.isabs(text) else text, target)
            elif any(repository.was_walked(entry.path) for repository in self._repositories):
                self._copy(entry.path)
            elif not (_is_worth_copying(entry) and _try_copy(entry.path, target)):
                _link(entry.path, target)

    def _write(self, edit: FileChange) -> None:
        path = self.at(edit.path)
        if not is_within(os.path.realpath(os.path.dirname(path)), self.prefix):
            raise PermissionError(0, "its folder is a link, or git ignores it", edit.path)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with suppress(FileNotFoundError):
            os.unlink(path)
        with open(path, "xb") as file:
            file.write(edit.new or b"")
        os.chmod(path, edit.mode or os.stat(edit.path).st_mode)

    def translated(self, migration: Migration) -> Migration:
        """What was planned in the copy, with the user's paths and lines. Its changes still start from the edits."""
        return Migration(
            list(map(self.real, migration.modules)),
            [change._replace(path=self.real(change.path)) for change in migration.changes],
            [self._placed(use)._replace(open=tuple(map(self._placed, use.open))) for use in migration.uses],
            list(map(self._placed, migration.declarations)),
            list(map(self._placed, migration.findings)),
            tuple(map(self._placed, migration.verdicts)),
            tuple(map(self._placed, migration.remote)),
        )

    def _placed(self, item: _Placed) -> _Placed:
        path = self.real(item.path)
        if isinstance(item, Use | Verdict | RemoteOutcome):
            item = item._replace(module=self.real(item.module))
        elif isinstance(item, Finding) and self.prefix:
            item = item._replace(message=item.message.replace(self.prefix, ""))
        return item._replace(path=path, line=self._old_line(path, item.line))

    def _old_line(self, path: str, line: int) -> int:
        """An edit may have removed a `version` above it."""
        if not (edit := self.edits.get(path)) or edit.is_new:
            return line
        if path not in self._matchers:
            self._matchers[path] = SequenceMatcher(None, edit.old.split(b"\n"), (edit.new or b"").split(b"\n"))
        runs = self._matchers[path].get_opcodes()
        return next((old + line - start for _, old, _, start, end in runs if start < line <= end), line)

    def with_edits(self, changes: Iterable[FileChange]) -> list[FileChange]:
        """The edits and the translated changes on top of them, as changes to the user's files."""
        found = dict(self.edits)
        for change in changes:
            found[change.path] = found.get(change.path, change)._replace(new=change.new)
        return [change for _, change in sorted(found.items()) if not (change.is_new and change.new is None)]


def _is_worth_copying(entry: os.DirEntry[str]) -> bool:
    is_code = entry.name.endswith((*CODE_SUFFIXES, ".hcl"))
    is_state = ".tfstate" in entry.name
    return (
        entry.is_file() and entry.name != ".git" and not is_state and (is_code or entry.stat().st_size < _LARGEST_COPY)
    )


def _try_copy(source: str, target: str) -> bool:
    with suppress(PermissionError):  # the plan reports it, if it matters
        return bool(shutil.copy2(source, target))
    return False


def _link(source: str, target: str) -> None:
    with suppress(OSError):  # the name is taken, or this user may make no links
        os.symlink(source, target)
