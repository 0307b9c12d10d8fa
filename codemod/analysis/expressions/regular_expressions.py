"""`replace` with a regular expression, for the plain ones that Go and Python read alike."""

from __future__ import annotations

import re

from codemod.hcl.evaluation.values import check_length

# A character or a set of them, which may be repeated. A group may not: Python would backtrack.
_ATOM = r"\\[dwW]|\\[^\w\s]|\[\^?(?:\\[dwW]|\\[^\w\s]|(?!--|&&|~~|\|\|)[^]\[\\])+\]|[^][\\(){}|*+?^$]"
_PIECE = rf"(?:{_ATOM})(?:(?P<repeat>[*+])\??|(?P<choice>\?))?|[()]|(?P<alternative>\|)"
_REFERENCE = r"\$(?:(\$)|(\w+)|\{(\w+)\})"
_LONGEST_PATTERN = 200
_MOST_STEPS = 10**9


def replace_matches(text: str, pattern: str, new: str) -> str | None:
    """None if the pattern is not plain, may take long, or matches an empty text, which Go skips after a match."""
    pieces = list(re.finditer(_PIECE, pattern[:_LONGEST_PATTERN]))
    repeats = sum(bool(piece["repeat"]) for piece in pieces)
    choices = sum(bool(piece["choice"] or piece["alternative"]) for piece in pieces)
    if "".join(piece[0] for piece in pieces) != pattern or (len(text) + 1) ** (repeats + 1) << choices > _MOST_STEPS:
        return None
    try:
        compiled = re.compile(pattern, re.ASCII)
    except re.error:
        return None
    if compiled.match(""):
        return None
    length = 0

    def expanded(found: re.Match[str]) -> str:
        nonlocal length
        groups = {str(number): found[number] or "" for number in range(compiled.groups + 1)}
        check_length(length + new.count("$") * len(found[0]))
        result = re.sub(_REFERENCE, lambda name: name[1] or groups.get(name[2] or name[3], ""), new)
        length += len(result)
        return result

    return compiled.sub(expanded, text)
