"""What a row opens to: its files' diffs with the notes in place, and which changes repeat."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from codemod.project.redact import without_credentials
from codemod.report.page.notes import TONES, Note, Topic, notes_of
from codemod.report.page.patch import FileDiff, read_patch
from codemod.report.risks import Row
from codemod.report.sections import grouped


@dataclass(eq=False)
class ChangedFile:
    id: str
    repository: str
    diff: FileDiff
    notes: dict[int, list[Note]]  # by the line of the old file
    copies: list[ChangedFile] = field(default_factory=list)  # all files with this change; the first starts open

    @property
    def original(self) -> ChangedFile:
        return self.copies[0]

    @property
    def removed(self) -> int:
        return sum(len(run.old) for run in self.diff.changes)

    @property
    def added(self) -> int:
        return sum(len(run.new) for run in self.diff.changes)

    @property
    def concerns(self) -> list[Topic]:
        topics = dict.fromkeys(note.topic for notes in self.notes.values() for note in notes)
        return [topic for topic in topics if topic.tone in ("bad", "warn")]

    @property
    def repositories(self) -> list[str]:
        return list(dict.fromkeys(copy.repository for copy in self.copies))


class TopicNotes(NamedTuple):
    topic: Topic
    in_diff: list[ChangedFile]  # the file of each note that stands in one
    elsewhere: list[Note]


class Searchable(NamedTuple):
    text: str
    place: str  # where a hit is said to be
    target: str  # the id of the repository or file that it leads to


class RepositoryView:
    def __init__(self, number: int, row: Row, short_names: Mapping[str, str]) -> None:
        self.id, self.row, self.short_name = f"r{number}", row, short_names[row.name]
        self._notes, self._short_names = notes_of(row), short_names
        by_path = grouped(self._notes, lambda note: note.path)
        self.files = [
            ChangedFile(f"{self.id}f{index}", row.name, diff, _placed(by_path.get(diff.path, []), diff))
            for index, diff in enumerate(read_patch(row.patch))
        ]
        self.files.sort(key=lambda file: not file.concerns)

    @property
    def group(self) -> str:
        return "read" if self.row.needs_a_reader else "routine" if self.row.is_routine else "clear"

    @property
    def gist(self) -> str:
        """Why it failed or waits."""
        row = self.row
        waits = "; ".join(": ".join(map(self.shortened, filter(None, wait))) for wait in row.waits_for)
        return row.error or (f"waits for {waits}" if waits else "")

    def shortened(self, text: str) -> str:
        """With the short names of the repositories that it mentions."""
        return self._short_names.get(text) or " ".join(self._short_names.get(word, word) for word in text.split(" "))

    @property
    def topics(self) -> list[TopicNotes]:
        placed = {note: file for file in self.files for notes in file.notes.values() for note in notes}
        in_diff = grouped(placed, lambda note: note.topic)
        found = []
        for topic, notes in grouped(self._notes, lambda note: note.topic).items():
            elsewhere = [note for note in notes if note not in placed]
            found.append(TopicNotes(topic, [placed[note] for note in in_diff.get(topic, [])], elsewhere))
        return sorted(found, key=lambda entry: (TONES.index(entry.topic.tone), entry.topic.label))

    @property
    def searchable(self) -> list[Searchable]:
        row, files = self.row, {file.diff.path: file.id for file in self.files}

        def at(text: str, path: str, line: int) -> Searchable:
            return Searchable(text, f"{path}:{line}" if line else path, files.get(path, self.id))

        about = [row.name, row.label, row.error, *row.notes, *(module.source for module in row.uninspected)]
        about += [f"waits for {wait.repository}" for wait in row.waits_for]
        found = [Searchable(text, "", self.id) for text in about if text]
        for block in row.listed("blocks"):
            addresses = filter(None, [block["address"], block["replacement"]])
            found.append(at(" → ".join(addresses), block["path"], block["line"]))
        found += [Searchable(path, "", target) for path, target in files.items()]
        found += [
            at(f"{note.topic.cause or note.topic.label} {note.text}", note.path, note.line) for note in self._notes
        ]
        return list(dict.fromkeys(found))

    @property
    def fingerprint(self) -> str:
        """A mark of "reviewed" lasts for as long as there is nothing new to read."""
        row = self.row
        said = json.dumps([row.name, row.error, row.notes, row.waits_for, self._notes])
        return hashlib.sha256(said.encode() + row.patch).hexdigest()[:16]


def repositories(rows: Iterable[Row]) -> list[RepositoryView]:
    """The riskiest first."""
    ranked = sorted(rows, key=lambda row: row.rank)
    names = list(dict.fromkeys(row.name for row in ranked))
    short_names = dict(zip(names, _short_names(names), strict=True))
    listed = [RepositoryView(number, row, short_names) for number, row in enumerate(ranked, 1)]
    for copies in grouped((file for repository in listed for file in repository.files), _change).values():
        for file in copies:
            file.copies = copies
    return listed


def repeated_changes(listed: Sequence[RepositoryView]) -> list[ChangedFile]:
    """Those in more than one repository, the most widespread first."""
    originals = [file for repository in listed for file in repository.files if file.original is file]
    return sorted((file for file in originals if file.repositories[1:]), key=lambda file: -len(file.repositories))


def _short_names(names: Sequence[str]) -> list[str]:
    """The ends of the names, with as many folders as it takes to tell them apart."""
    parts = [re.split("[/:]", without_credentials(name).rstrip("/").removesuffix(".git")) for name in names]
    for depth in range(1, max(map(len, parts), default=0)):
        ends = ["/".join(name[-depth:]) for name in parts]
        if len(set(ends)) == len(ends) and all(ends):
            return ends
    return list(names)


def _change(file: ChangedFile) -> Hashable:
    """Files have the same change if they lose and gain the same lines, wherever those stand."""
    if not file.diff.hunks:
        return file  # binary or empty, so there is nothing to compare
    return tuple(file.diff.labels), tuple((tuple(run.old), tuple(run.new)) for run in file.diff.changes)


def _placed(notes: Iterable[Note], diff: FileDiff) -> dict[int, list[Note]]:
    shown = (note for note in notes if any(run.has_old_line(note.line) for hunk in diff.hunks for run in hunk))
    return dict(sorted(grouped(shown, lambda note: note.line).items()))
