"""Finds and reads .codemod.toml, which holds the options that a team would repeat."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from typing import Any

from codemod.project.files import is_within, read_bytes, relative
from codemod.project.options import PATH_MODES, Options
from codemod.results import RunError
from codemod.transforms import REGISTRY

CONFIG_FILE = ".codemod.toml"


class ConfigError(RunError):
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
    return tuple(_choice(rule, REGISTRY.rule_names) for rule in _texts(value))


def assumption_codes(value: object) -> tuple[str, ...]:
    return tuple(sorted({_choice(code.upper(), REGISTRY.assumptions) for code in _texts(value)}))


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
    """A gitignore pattern written for `folder`, converted to mean the same when read from `top` above it."""
    negation, body = ("!", pattern[1:]) if pattern.startswith("!") else ("", pattern)
    # People also write paths as their shell completes them: ./legacy, ../other/legacy.
    while body.startswith(("./", "../", "/./", "/../")):
        step, _, rest = body.lstrip("/").partition("/")
        folder, body = os.path.dirname(folder) if step == ".." else folder, "/" + rest
    if not body.strip() or body.startswith("#"):
        return ""
    is_anchored = "/" in body.rstrip("/") or body == "/"
    return negation + literal_pattern(folder, top) + ("/" if is_anchored else "/**/") + (body.lstrip("/") or "**")


def to_options(settings: dict[str, Any], folder: str = ".", *, targets: Sequence[str] = ()) -> Options:
    """The command line's values, as if typed in `folder`, laid over .codemod.toml. Raises ConfigError if that is bad.

    The file is the one for `folder`, or for `targets`: real paths of folders that share one.
    """
    folder = os.path.realpath(folder)
    config = find_config(targets[0] if targets else folder)
    saved = Options(**read_config(config)) if config else Options()
    top = os.path.splitdrive(targets[0] if targets else folder)[0] + os.sep
    exclude = [moved_pattern(pattern, os.path.dirname(config or ""), top) for pattern in saved.exclude]
    for pattern in settings["exclude"]:
        if pattern.startswith(os.path.join(folder, "")):
            pattern = pattern.removeprefix(folder)
        # A bare name is meant for every target, also one that lies outside the current folder.
        outside = [target for target in targets if not is_within(target, folder)]
        bases = [folder] if "/" in pattern.rstrip("/") else [folder, *outside]
        exclude += [moved_pattern(pattern, base, top) for base in bases if is_within(base, top)]
    return Options(
        unsafe_fixes=saved.unsafe_fixes if settings["unsafe_fixes"] is None else settings["unsafe_fixes"],
        assume=(*saved.assume, *settings["assume"]),
        terraform_version=settings["terraform_version"] or saved.terraform_version,
        paths=settings["path_mode"] or saved.paths,
        only=settings["only"] or saved.only,
        skip=(*(rule for rule in saved.skip if rule not in settings["only"]), *settings["skip"]),
        exclude=tuple(exclude),
        exclude_from=top,
        jobs=settings.get("jobs"),
    )
