"""Words the errors of a `plan -json`, without the values that they may show."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import Any

from codemod.live.copies.state_copy import masked
from codemod.live.stacks.state_file import PulledState

_MOST_ERRORS = 5


def errors_in(log: str) -> list[dict[str, Any]]:
    found = []
    for line in log.splitlines():
        with suppress(ValueError, LookupError, TypeError):
            if (diagnostic := json.loads(line)["diagnostic"])["severity"] == "error":
                found.append(diagnostic)
    return found


def described(errors: list[dict[str, Any]], state: PulledState) -> str:
    """Each by its place and summary. The rest of a message may show values."""
    lines = []
    for error, summary in zip(errors, masked([error["summary"] for error in errors], state), strict=True):
        where = error.get("range")
        place = f"{where['filename']}:{where['start']['line']}" if where else ""
        subject = error.get("address") or (error.get("snippet") or {}).get("context") or ""
        is_unset = error["summary"] == "No value for required variable"
        text = f"{error['detail'].partition('. ')[0]}: pass --var-file" if is_unset else summary
        lines.append(": ".join(filter(None, [place, subject, text])))
    return "\n".join(list(dict.fromkeys(lines))[:_MOST_ERRORS])
