"""Unified diffs that `git apply` and `patch -p1` take."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Iterator, Sequence

from codemod.output.line_matcher import LineMatcher
from codemod.project.files import relative, up_from
from codemod.results import FileChange

_CONTEXT = 3
_LENGTHS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"  # of a line in a binary patch, from 1 to 52
_NEEDS_ESCAPE = re.compile(rb'["\\\x00-\x1f\x7f]')


def unified_diff(change: FileChange, base: str) -> bytes:
    """One file's diff, with its path relative to the folder `base`.

    It has a `diff --git` line only if it needs one: git then takes the path from the top of the work tree.
    """
    if change.is_new and (change.mode & 0o100 or not change.new or b"\0" in change.new):
        return _new_file_for_git(change, base)
    # Only \n ends a line for git and patch, while splitlines() also splits at a lone \r.
    old, new = io.BytesIO(change.old).readlines(), io.BytesIO(change.new or b"").readlines()
    if old == new:
        return b""
    name = os.fsencode(relative(change.path, base))
    after = b"/dev/null" if change.new is None else _label(b"b/" + name)
    diff = io.BytesIO()
    diff.write(b"--- %s\n+++ %s\n" % (b"/dev/null" if change.is_new else _label(b"a/" + name), after))
    for hunk in LineMatcher(old, new).get_grouped_opcodes(_CONTEXT):
        diff.write(b"@@ -%s +%s @@\n" % (_range(hunk[0][1], hunk[-1][2]), _range(hunk[0][3], hunk[-1][4])))
        for kind, old_start, old_end, new_start, new_end in hunk:
            diff.writelines(_marked(b" " if kind == "equal" else b"-", old[old_start:old_end]))
            diff.writelines(_marked(b"+", [] if kind == "equal" else new[new_start:new_end]))
    return diff.getvalue()


def _new_file_for_git(change: FileChange, base: str) -> bytes:
    """Only git's own form can make a file that is executable, empty or binary."""
    import base64
    import hashlib
    import zlib

    top = next((top for top in up_from(change.path) if os.path.exists(os.path.join(top, ".git"))), base)
    name, content = os.fsencode(relative(change.path, top)), change.new or b""
    before, after = _label(b"a/" + name), _label(b"b/" + name)
    diff = [b"diff --git %s %s\nnew file mode 100%o\n" % (before.rstrip(b"\t"), after.rstrip(b"\t"), change.mode)]
    if content and b"\0" not in content:
        lines = io.BytesIO(content).readlines()
        diff += [b"--- /dev/null\n+++ %s\n@@ -0,0 +%s @@\n" % (after, _range(0, len(lines))), *_marked(b"+", lines)]
        return b"".join(diff)
    blob = hashlib.sha1(b"blob %d\0%s" % (len(content), content), usedforsecurity=False).hexdigest()
    diff.append(b"index %s..%s\nGIT binary patch\nliteral %d\n" % (b"0" * 40, blob.encode(), len(content)))
    packed = zlib.compress(content)
    for start in range(0, len(packed), len(_LENGTHS)):
        part = packed[start : start + len(_LENGTHS)]
        diff.append(b"%c%s\n" % (_LENGTHS[len(part) - 1], base64.b85encode(part, pad=True)))
    return b"".join(diff) + b"\n"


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
