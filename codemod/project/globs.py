"""Brace alternatives in a glob, as `fileset` and Atlantis read them."""

from __future__ import annotations

import re

_MOST_GLOBS = 1024
_LONGEST_GLOB = 4096
_INNERMOST_BRACES = r"(?<!\\)\{([^{}]*)\}"


def expand_braces(glob: str) -> list[str]:
    """`live/{app,db}` gives `live/app` and `live/db`. Raises ValueError past the limits."""
    if len(glob) > _LONGEST_GLOB:
        raise ValueError(f"a glob is longer than the limit of {_LONGEST_GLOB} characters")
    expanded, waiting = [], [glob]
    while waiting:
        glob = waiting.pop()
        if braces := re.search(_INNERMOST_BRACES, glob):
            before, after = glob[: braces.start()], glob[braces.end() :]
            waiting += [before + choice + after for choice in reversed(braces[1].split(","))]
        else:
            expanded.append(glob)
        if len(expanded) + len(waiting) > _MOST_GLOBS:
            raise ValueError(f"a glob has more than the limit of {_MOST_GLOBS} alternatives")
    return list(dict.fromkeys(expanded))
