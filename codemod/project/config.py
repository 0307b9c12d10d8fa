"""Finds and reads .codemod.toml, which holds the options that a team would repeat."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from typing import Any

from codemod.project.files import read_bytes, relative
from codemod.project.options import ASSUMPTIONS, PATH_MODES, RULES

CONFIG_FILE = ".codemod.toml"


class ConfigError(Exception):
    """Names the file and the cause."""


def version_text(value: object) -> str:
    if not isinstance(value, str) or not re.fullmatch(r"v?[0-9]{1,4}\.[0-9]{1,4}(\.[0-9]{1,4})?", value):
        raise ValueError('must be a version such as "1.9" or "1.9.8"' + ", in quotes" * (not isinstance(value, str)))
    return value.removeprefix("v")


def _flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError("must be true or false")
    return value


def _texts(value: object) -> tuple[str, ...]:
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise ValueError('must be a list of strings, such as ["a", "b"]')
    return tuple(value)


def _choice(value: object, choices: tuple[str, ...]) -> str:
    if value not in choices:
        raise ValueError(f"cannot be {value!r}; choose from {', '.join(choices)}")
    return str(value)


def _rules(value: object) -> tuple[str, ...]:
    return tuple(_choice(rule, RULES) for rule in _texts(value))


def assumption_codes(value: object) -> tuple[str, ...]:
    return tuple(sorted({_choice(code.upper(), ASSUMPTIONS) for code in _texts(value)}))


KEYS: dict[str, Callable[[object], Any]] = {
    "unsafe-fixes": _flag,
    "assume": assumption_codes,
    "terraform-version": version_text,
    "paths": lambda value: _choice(value, PATH_MODES),
    "only": _rules,
    "skip": _rules,
    "exclude": _texts,
}


def find_config(folder: str) -> str | None:
    """The nearest file in or above a folder, looking no higher than the top of its git repository."""
    while not os.path.lexists(path := os.path.join(folder, CONFIG_FILE)):
        if os.path.exists(os.path.join(folder, ".git")) or folder == os.path.dirname(folder):
            return None
        folder = os.path.dirname(folder)
    return path


def read_config(path: str) -> dict[str, Any]:
    """The checked values, by the name of their field in Options."""
    import tomllib

    try:
        table = tomllib.loads(read_bytes(path).decode("utf-8-sig"))
        return {key.replace("-", "_"): _checked(key, value) for key, value in table.items()}
    except OSError as error:
        cause = f"cannot read: {error.strerror}"
    except UnicodeDecodeError:
        cause = "not UTF-8 text"
    except RecursionError:
        cause = "nested too deeply"
    except ValueError as error:
        cause = str(error)
    raise ConfigError(f"{relative(path, '.')}: {cause}")


def _checked(key: str, value: object) -> Any:
    if key not in KEYS:
        from difflib import get_close_matches

        close = get_close_matches(key, KEYS, n=1)
        hint = f"Did you mean {close[0]!r}?" if close else f"The keys are {', '.join(KEYS)}."
        raise ValueError(f"unknown key {key!r}. {hint}")
    try:
        return KEYS[key](value)
    except ValueError as error:
        raise ValueError(f"{key} {error}") from None


def literal_pattern(path: str, top: str) -> str:
    """The gitignore pattern, read from the folder `top`, that matches this path alone. Empty for `top` itself."""
    parts = [] if path == top else os.path.relpath(path, top).split(os.sep)
    return "".join("/" + re.sub(r"([\\*?\[\] ])", r"\\\1", part) for part in parts)


def moved_pattern(pattern: str, folder: str, top: str) -> str:
    """A gitignore pattern written for `folder`, respelled to mean the same when read from `top` above it."""
    negation, body = ("!", pattern[1:]) if pattern.startswith("!") else ("", pattern)
    # People also write paths as their shell completes them: ./legacy, ../other/legacy.
    while body.startswith(("./", "../", "/./", "/../")):
        step, _, rest = body.lstrip("/").partition("/")
        folder, body = os.path.dirname(folder) if step == ".." else folder, "/" + rest
    if not body.strip() or body.startswith("#"):
        return ""
    is_anchored = "/" in body.rstrip("/") or body == "/"
    return negation + literal_pattern(folder, top) + ("/" if is_anchored else "/**/") + (body.lstrip("/") or "**")
