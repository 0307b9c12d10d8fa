"""Unified diffs that `git apply` and `patch -p1` take."""

from __future__ import annotations

import difflib
import os

from codemod.results import FileChange


def unified_diff(change: FileChange, base: str) -> bytes:
    """One file's diff, with its path relative to the folder `base`."""
    name = os.fsencode(os.path.relpath(change.path, base).replace(os.sep, "/"))
    old, new = change.old.splitlines(keepends=True), (change.new or b"").splitlines(keepends=True)
    lines = difflib.diff_bytes(
        difflib.unified_diff, old, new, b"a/" + name, b"/dev/null" if change.new is None else b"b/" + name
    )
    return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)
