"""Reads what `show -json` printed for a plan of a private copy.

That holds each value of state four times, so the values of what does not change are dropped as they are read.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import IO, Any

import ijson  # type: ignore[import-untyped]

from codemod.live.plan.model import BadPlan, PlanFile

_Events = Iterator[tuple[str, Any]]
_OF_A_CHANGE = ("before", "after", "before_sensitive", "after_sensitive")
_BUFFER_BYTES = 1 << 20  # the parser scans a long string again for each piece of it


def read_shown_plan(file: IO[bytes], prefix: str) -> PlanFile:
    """Paths lose the `prefix` of the private copy."""
    file.seek(0)
    events: _Events = iter(ijson.basic_parse(file, buf_size=_BUFFER_BYTES))
    try:
        return PlanFile(_Reader(events, prefix).value(*next(events), ()))
    except (ijson.JSONError, RecursionError):
        raise BadPlan("`show -json` printed something other than a plan") from None


class _Reader:
    def __init__(self, events: _Events, prefix: str) -> None:
        self._events, self._prefix = events, prefix

    def value(self, event: str, value: Any, keys: tuple[str, ...]) -> Any:
        """`keys` lead to it from the top."""
        if event == "start_map":
            return self._object(keys)
        if event == "start_array":
            return [self.value(*item, keys) for item in iter(self._events.__next__, ("end_array", None))]
        return value.replace(self._prefix, "") if event == "string" else value

    def _object(self, keys: tuple[str, ...]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for _, key in iter(self._events.__next__, ("end_map", None)):
            if _is_needless(keys, key, found):
                self._skip()
            else:
                found[key.replace(self._prefix, "")] = self.value(*next(self._events), (*keys, key))
        return found

    def _skip(self) -> None:
        depth = 0
        for event, _ in self._events:
            if event in ("start_map", "start_array"):
                depth += 1
            elif event in ("end_map", "end_array"):
                depth -= 1
            if not depth:
                return


def _is_needless(keys: tuple[str, ...], key: str, earlier: dict[str, Any]) -> bool:
    """The engine prints a resource's `mode` before its `values`, and a change's `actions` first."""
    if not keys:
        return key == "planned_values"
    if keys == ("resource_changes", "change"):
        return key in _OF_A_CHANGE and earlier.get("actions") == ["no-op"]
    is_resource = keys[0] == "prior_state" and keys[-1] == "resources" and "values" not in keys[2:]
    return is_resource and key in ("values", "sensitive_values") and earlier.get("mode") == "managed"
