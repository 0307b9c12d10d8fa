"""Finds the first difference between two results, and says it in one line."""

from __future__ import annotations

import base64
import gzip
import json
import os
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import pairwise, zip_longest
from typing import Any

from codemod.hcl.file import decode
from codemod.verify.rendering.excerpt import SOURCE
from codemod.verify.rendering.scratch import File, Number
from codemod.verify.secrecy import can_show_both, masked

_SHOWN_BEFORE, _SHOWN_AFTER = 60, 60
_GZIP_IN_BASE64, _SHORTEST_ENCODED = "H4sI", 16
Files = Mapping[str, list[File]]  # several instances may write to one path


class DifferenceFinder:
    """Describes the first difference of two values. With `is_private`, it says where but not what."""

    def __init__(self, *, is_private: bool, is_read: Callable[[str], bool]) -> None:
        self._is_private, self._is_read = is_private, is_read

    def values(self, old: Any, new: Any, *, minds_type: bool, at: str = "") -> str | None:
        if old == new and type(old) is type(new) and not isinstance(old, list | dict):
            return None
        if isinstance(old, dict) and isinstance(new, dict) and (SOURCE in old or {"id", "rendered"} <= old.keys()):
            old, new = _as_read(old, new, self._is_read)
        if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
            pairs = [(f"{at}[{index}]", *pair) for index, pair in enumerate(zip(old, new, strict=True))]
        elif isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
            pairs = [(f"{at}[{self._quoted(key)}]", old[key], new[key]) for key in old]
        else:
            problem = self._scalars(old, new, minds_type=minds_type)
            return problem and (f"at {at}, {problem}" if at else problem)
        differences = (self.values(a, b, minds_type=minds_type, at=place) for place, a, b in pairs)
        return next(filter(None, differences), None)

    def files(self, old: Files, new: Files) -> str | None:
        """The first difference of two sets of files. A changed mode comes last, so that it hides no other."""
        mode = None
        for path in sorted(old.keys() | new.keys(), key=lambda path: (path not in old, path)):
            name = "a file" if self._is_private else json.dumps(path.replace(os.sep, "/"))
            before, after = sorted(set(old.get(path, []))), sorted(set(new.get(path, [])))
            if len(before) != len(after):
                return f"{name} is {'no longer' if len(after) < len(before) else 'newly'} written"
            for was, now in zip(before, after, strict=True):
                if was.content != now.content:
                    return f"in {name}, {self._texts(decode(was.content), decode(now.content))}"
                if was.mode != now.mode:
                    mode = mode or f"{name} had mode {was.mode:04o} and now has {now.mode:04o}"
        return mode

    def _scalars(self, old: Any, new: Any, *, minds_type: bool) -> str | None:
        texts = [json.dumps(value) if isinstance(value, bool) else value for value in (old, new)]
        if all(isinstance(text, str) for text in texts):
            if texts[0] != texts[1]:
                return self._texts(*texts)
            if not minds_type:
                return None
        return f"{self._kind(old)} became {self._kind(new)}"

    def _kind(self, value: Any) -> str:
        if isinstance(value, dict):
            keys = "" if self._is_private else f" ({masked(', '.join(map(json.dumps, value)))[:80]})"
            return f"a map of {len(value)}{keys}"
        if isinstance(value, list):
            return f"a list of {len(value)}"
        return {Number: "a number", str: "a string", bool: "a bool"}.get(type(value), "null")

    def _texts(self, old: str, new: str) -> str:
        (old_form, old_text), (new_form, new_text) = _unpacked(old), _unpacked(new)
        if old_form != new_form:
            return f"the text was {old_form} and is now {new_form}"
        if old_text == new_text:
            return f"the text is the same, but it is {old_form} to other bytes"
        if old_text != old:
            return f"in the {old_form} text, {self._texts(old_text, new_text)}"
        if old.rstrip("\r\n") == new.rstrip("\r\n"):
            return f"the text {'lost' if len(new) < len(old) else 'gained'} a line break at its end"
        lines = zip_longest(_lines(old), _lines(new), fillvalue="")
        number, (was, now) = next((number, pair) for number, pair in enumerate(lines, 1) if pair[0] != pair[1])
        column, more = _first_difference(was, now), _further_lines(old, new, number)
        if self._is_private or not can_show_both(was, now):
            return f"line {number} differs from column {column + 1} on (not shown, as it may hold a secret){more}"
        if was.endswith("\n") and now.endswith("\n"):
            was, now = was[:-1], now[:-1]
        was, now = masked(was), masked(now)
        column = _first_difference(was, now)
        return f"line {number} was {_excerpt(was, column)} and is now {_excerpt(now, column)}{more}"

    def _quoted(self, key: str) -> str:
        return "..." if self._is_private else json.dumps(masked(key))


def texts_in(value: Any, *, decodes: bool = True) -> Iterator[str]:
    """Each scalar in a value as text, and also what it holds if it is encoded."""
    if isinstance(value, list | dict):
        for part in value.values() if isinstance(value, dict) else value:
            yield from texts_in(part, decodes=decodes)
    elif value is not None:
        text = value if isinstance(value, str) else json.dumps(value)
        yield from dict.fromkeys([text, _unpacked(text)[1] if decodes else text])


def _as_read(instance: dict[str, Any], new: Any, is_read: Callable[[str], bool]) -> tuple[Any, Any]:
    """Both objects, cut down to the attributes that count. The new one may lack those that nothing reads."""
    skipped = ("id", SOURCE) if SOURCE in instance else ("part",)
    names = [name for name in instance if name not in skipped and (name in new or is_read(name))]
    names.sort(key=lambda name: name != "rendered")
    return {name: instance[name] for name in names}, {name: new.get(name) for name in names}


def _first_difference(old: str, new: str) -> int:
    return next(index for index, (was, now) in enumerate(zip_longest(old, new)) if was != now)


def _further_lines(old: str, new: str, first: int) -> str:
    """Where later differences start, so that an intended edit does not hide another."""
    kept = set(new.split("\n"))
    lost = [number for number, line in enumerate(old.split("\n"), 1) if number > first and line and line not in kept]
    starts = [str(number) for before, number in pairwise([first, *lost]) if number > before + 1]
    return f", and more from line {', '.join(starts[:5])}" if starts else ""


def _lines(text: str) -> list[str]:
    *whole, last = text.split("\n")
    return [*(line + "\n" for line in whole), last]


def _excerpt(line: str, column: int) -> str:
    start, end = max(column - _SHOWN_BEFORE, 0), column + _SHOWN_AFTER
    before, after = "..." if start else "", "..." if end < len(line) else ""
    return json.dumps(before + line[start:end] + after)


def _unpacked(text: str) -> tuple[str, str]:
    """The form that user data is in, and its text."""
    with suppress(ValueError, OSError, EOFError, zlib.error):
        if text.startswith(_GZIP_IN_BASE64):
            return "gzipped", decode(gzip.decompress(base64.b64decode(text)))
        if len(text) >= _SHORTEST_ENCODED and (plain := base64.b64decode(text, validate=True).decode()):
            return "encoded", plain
    return "plain", text
