"""Unified diffs that `git apply` and `patch -p1` take."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Iterator, Sequence

from codemod.output.line_matcher import LineMatcher
from codemod.project.files import relative
from codemod.results import FileChange

_CONTEXT = 3
_NEEDS_ESCAPE = re.compile(rb'["\\\x00-\x1f\x7f]')


def unified_diff(change: FileChange, base: str) -> bytes:
    """One file's diff, with its path relative to the folder `base`.

    It has no `diff --git` line: with one, git would take the path from the top of the work tree.
    """
    # Only \n ends a line for git and patch, while splitlines() also splits at a lone \r.
    old, new = io.BytesIO(change.old).readlines(), io.BytesIO(change.new or b"").readlines()
    if old == new:
        return b""
    name = os.fsencode(relative(change.path, base))
    after = b"/dev/null" if change.new is None else _label(b"b/" + name)
    diff = io.BytesIO()
    diff.write(b"--- %s\n+++ %s\n" % (_label(b"a/" + name), after))
    for hunk in LineMatcher(old, new).get_grouped_opcodes(_CONTEXT):
        diff.write(b"@@ -%s +%s @@\n" % (_range(hunk[0][1], hunk[-1][2]), _range(hunk[0][3], hunk[-1][4])))
        for kind, old_start, old_end, new_start, new_end in hunk:
            diff.writelines(_marked(b" " if kind == "equal" else b"-", old[old_start:old_end]))
            diff.writelines(_marked(b"+", [] if kind == "equal" else new[new_start:new_end]))
    return diff.getvalue()


def _label(name: bytes) -> bytes:
    if _NEEDS_ESCAPE.search(name) or name.endswith(b" "):
        return b'"%s"' % _NEEDS_ESCAPE.sub(_escape, name)
    return name + b"\t" if b" " in name else name  # the tab tells patch where the name ends


def _escape(found: re.Match[bytes]) -> bytes:
    return b"\\" + found[0] if found[0] in b'"\\' else b"\\%03o" % found[0][0]


def _range(start: int, end: int) -> bytes:
    length = end - start
    return b"%d" % (start + 1) if length == 1 else b"%d,%d" % (start + bool(length), length)


def _marked(sign: bytes, lines: Sequence[bytes]) -> Iterator[bytes]:
    for line in lines:
        yield sign + line if line.endswith(b"\n") else sign + line + b"\n\\ No newline at end of file\n"
