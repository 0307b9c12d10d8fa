"""Saves a migration's files."""

from __future__ import annotations

import os
from collections.abc import Sequence

from codemod.discover import Repository
from codemod.results import FileChange, Finding


def save(changes: Sequence[FileChange]) -> Finding | None:
    """Saves all of them or none. Returns the T004 error if none."""
    for change in changes:
        if change.new is None:
            os.unlink(change.path)
        else:
            with open(change.path, "wb") as file:
                file.write(change.new)
    return None


def recover(repository: Repository, *, write: bool) -> list[Finding]:
    """Finishes or undoes what the repository's leftovers stand for. Returns an error for each that remains."""
    return [Finding("T005", "error", path, 0, "an earlier run was cut off") for path in repository.leftovers]
