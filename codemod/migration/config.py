"""Finds and reads .codemod.toml, which holds the options that a team would repeat."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from typing import Any

from codemod.engine.registry import normal_spelling
from codemod.project.files import is_within, read_bytes, relative
from codemod.project.options import PATH_MODES, Options
from codemod.results import RunError, code_of
from codemod.transforms import REGISTRY

CONFIG_FILE = ".codemod.toml"


class ConfigError(RunError):
    """Names the file and the cause."""


def version_text(value: object) -> str:
    if not isinstance(value, str) or not re.fullmatch(r"v?[0-9]{1,4}\.[0-9]{1,4}(\.[0-9]{1,4})?", value):
        hint = "" if isinstance(value, str) else ", in quotes"
        raise ValueError(f'must be a version such as "1.9" or "1.9.8"{hint}')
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
    """Codes and names of causes. A wrong name is answered with the causes of its code, if that has any to assume."""
    names = sorted(set(map(normal_spelling, _texts(value))))
    for name in names:
        related = tuple(known for known in REGISTRY.assumptions if code_of(known) == code_of(name))
        _choice(name, related or tuple(dict.fromkeys(map(code_of, REGISTRY.assumptions))))
    return tuple(names)


KEYS: dict[str, Callable[[object], Any]] = {
    "unsafe-fixes": _flag,
    "assume": assumption_codes,
    "terraform-version": version_text,
    "paths": lambda value: _choice(value, PATH_MODES),
    "only": _rules,
    "skip": _rules,
    "exclude": _texts,
}


def _text(value: object) -> str:
    if not isinstance(value, str) or not value or "\0" in value:
        raise ValueError("must be a string that is not empty")
    return value


def _arguments(value: object) -> tuple[str, ...]:
    return tuple(map(_text, _texts(value)))


def _variables(value: object) -> dict[str, str]:
    if not isinstance(value, dict) or not all(
        re.fullmatch(r"[^=\0]+", name) and isinstance(text, str) and "\0" not in text for name, text in value.items()
    ):
        raise ValueError('must be a table of strings, such as { AWS_PROFILE = "prod" }')
    return value


STACK_KEYS: dict[str, Callable[[object], Any]] = {
    "name": _text,
    "root": _text,
    "backend-config": _arguments,
    "var-file": _arguments,
    "workspace": _text,
    "engine": _text,
    "env": _variables,
}


def find_config(folder: str) -> str | None:
    """The nearest file in or above a folder, looking no higher than the top of its git repository."""
    while not os.path.lexists(path := os.path.join(folder, CONFIG_FILE)):
        if os.path.exists(os.path.join(folder, ".git")) or folder == os.path.dirname(folder):
            return None
        folder = os.path.dirname(folder)
    return path


def read_config(path: str) -> dict[str, Any]:
    """The checked values, by the name of their field in Options. No stack's `engine` or `env` is among them."""
    return {key.replace("-", "_"): value for key, value in _read(path).items() if key != "stack"}


def read_stack_tables(path: str) -> list[dict[str, Any]]:
    """The checked [[stack]] tables."""
    return list(_read(path).get("stack", ()))


def _read(path: str) -> dict[str, Any]:
    import tomllib

    try:
        table = tomllib.loads(read_bytes(path).decode("utf-8-sig"))
        return _checked(table, KEYS | {"stack": _stack_tables})
    except OSError as error:
        cause = f"cannot read: {error.strerror}"
    except UnicodeDecodeError:
        cause = "not UTF-8 text"
    except RecursionError:
        cause = "nested too deeply"
    except ValueError as error:
        cause = str(error)
    raise ConfigError(f"{relative(path, '.')}: {cause}")


def _checked(table: dict[str, object], checks: dict[str, Callable[[object], Any]]) -> dict[str, Any]:
    values = {}
    for key, value in table.items():
        if key not in checks:
            from difflib import get_close_matches

            close = get_close_matches(key, checks, n=1)
            hint = f"Did you mean {close[0]!r}?" if close else f"The keys are {', '.join(checks)}."
            raise ValueError(f"unknown key {key!r}. {hint}")
        try:
            values[key] = checks[key](value)
        except ValueError as error:
            raise ValueError(f"{key} {error}") from None
    return values


def _stack_tables(value: object) -> list[dict[str, Any]]:
    if not isinstance(value, list) or not all(isinstance(table, dict) for table in value):
        raise ValueError("must be written as [[stack]] tables")
    tables = []
    for number, table in enumerate(value, 1):
        try:
            tables.append(_checked(table, STACK_KEYS))
            if "root" not in table:
                raise ValueError('root is missing. Write the folder of its root module, such as root = "live/network"')
        except ValueError as error:
            raise ValueError(f"table {number}: {error}") from None
    return tables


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


def saved_options(folder: str) -> Options:
    """Those of a folder's .codemod.toml, for a command that has none of its own."""
    nothing: dict[str, Any] = dict.fromkeys(["unsafe_fixes", "terraform_version", "path_mode"])
    return to_options(nothing | dict.fromkeys(["assume", "only", "skip", "exclude"], ()), targets=[folder])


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
        raise_pins=bool(settings.get("raise_pins")),
        vendor=bool(settings.get("vendor")),
        engine=settings.get("engine"),
    )
