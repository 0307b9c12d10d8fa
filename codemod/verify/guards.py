"""Code that keeps the engine inside the clone in `bulk`. Paths and templates may be computed, so the engine checks."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path

from codemod.hcl.template import quote
from codemod.verify.mirror import files_under

READS_A_FILE = frozenset(
    "file filebase64 filebase64sha256 filebase64sha512 filemd5 filesha1 filesha256 filesha512".split()
)
TAKES_A_PATH = READS_A_FILE | {"fileexists", "fileset", "templatefile"}
# No path inside a template can be checked, so one that may call these is not rendered.
BARRED_IN_A_TEMPLATE = TAKES_A_PATH | {"pathexpand", "templatestring"}

_CALL = rf"\b(?:{'|'.join(sorted(BARRED_IN_A_TEMPLATE))})\s*(?:\(|(?:#|//|/\*)(?s:.*)\()"
# A tag ends at its first }, unless a brace, a string, a comment or a heredoc opens before that.
_CALL_IN_A_TAG = rf'[$%]\{{[^}}]*(?:(?:[{{"#]|/[/*]|<<)(?s:.*))?{_CALL}'
_CLIMBING_GLOB = r"(?:^|[/{,}])\.[.{,}]|\\"


def _only_if(code: str, pattern: str, *, matches: bool) -> str:
    """The value of the code, or an error that does not quote it."""
    test = f"{'' if matches else '!'}can(regex({quote(pattern)}, given))"
    return f"[for given in [{code}] : given if {test}][0]"


def path_within(code: str, folders: Sequence[str]) -> str:
    """Code that fails unless a clean absolute path is in one of the folders, out of which no link leads."""
    return _only_if(code, f"^(?:{'|'.join(map(literal_regex, folders))})(?:/|$)", matches=True)


def glob_that_stays_below(code: str) -> str:
    return _only_if(code, _CLIMBING_GLOB, matches=False)


def template_that_reads_nothing(code: str) -> str:
    return _only_if(code, _CALL_IN_A_TAG, matches=False)


def path_of_template_that_reads_nothing(code: str) -> str:
    return f"[for name in [{code}] : name if {template_that_reads_nothing('file(name)')} != null][0]"


def may_read_files(source_dir: str) -> bool:
    """Whether a template of a template_dir may call a function that is barred."""
    return any(re.search(_CALL_IN_A_TAG.encode(), Path(path).read_bytes()) for path in files_under(source_dir).values())


def literal_regex(path: str) -> str:
    return re.sub(r"([][\\.+*?()|{}^$])", r"\\\1", path.replace(os.sep, "/").rstrip("/"))
