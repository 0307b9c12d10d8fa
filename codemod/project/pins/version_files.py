"""The files of tfenv, tofuenv, tenv, tfswitch, asdf and mise."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from codemod.project.pins.selection import Selection, by_number, read_with, unreadable

_ENGINES = {"terraform": "Terraform", "opentofu": "OpenTofu", "tofu": "OpenTofu"}
# These follow required_version, or leave the choice to the machine.
_ANY_RELEASE = ("latest", "latest-stable", "latest-pre", "latest-allowed", "min-required", "system")
_MISE_FILES = (  # the first that names a tool decides
    ".mise.toml", "mise.toml", ".mise/config.toml", "mise/config.toml", ".config/mise.toml", ".config/mise/config.toml",
)  # fmt: skip
_MISE_NAMES = frozenset(name.partition("/")[0] for name in _MISE_FILES)
_CLAUSE = re.compile(r"\s*(?:~>|[<>!]?=|[<>])?\s*v?\d{1,4}(?:\.\d{1,4}){0,2}\s*")
# In grep's basic expressions these are operators only after a backslash.
_GREP_OPERATOR = r"\[\^?\]?[^]]*\]|(\\?)([+?|(){}])|\\."


def in_folder(folder: str, names: set[str]) -> Iterator[Selection]:
    for name, reader in _READERS.items():
        if name in names:
            yield from read_with(reader, os.path.join(folder, name))
    if not names.isdisjoint(_MISE_NAMES):
        decided: dict[str, Selection] = {}
        for path in filter(os.path.isfile, (os.path.join(folder, *name.split("/")) for name in _MISE_FILES)):
            for selection in read_with(_mise, path, only_with=list(_ENGINES)):
                decided.setdefault(selection.engine, selection)
        yield from decided.values()


def in_named_file(path: str, engine: str) -> list[Selection]:
    """A file that a workflow reads its version from."""
    if os.path.basename(path) == ".tool-versions":
        return [found for found in read_with(_tool_versions, path) if found.engine in (engine, "")]
    return read_with(partial(_one_version, engine), path)


def _lines(text: str) -> Iterator[tuple[int, str]]:
    lines = enumerate((line.partition("#")[0].strip() for line in text.splitlines()), 1)
    return ((number, line) for number, line in lines if line)


def _one_version(engine: str, path: str, text: str) -> Iterator[Selection]:
    for number, line in _lines(text):
        if line in _ANY_RELEASE:
            yield Selection(path, number, line, engine)
        elif line.startswith("latest:"):
            yield Selection(path, number, line, engine, (_matching(line.rpartition(":")[2]),))
        elif all(map(_CLAUSE.fullmatch, line.split(","))) and line[0] in "<>=~!":  # tenv takes a constraint
            yield Selection(path, number, line, engine, (line,))
        else:
            yield by_number(path, number, line, engine)
        return


def _matching(expression: str) -> str:
    """tfenv greps the list of releases and takes the newest. A constraint from the oldest match to that one."""

    def in_python(found: re.Match[str]) -> str:
        return found[0] if not found[2] else found[2] if found[1] else "\\" + found[2]

    try:
        pattern = re.compile(re.sub(_GREP_OPERATOR, in_python, expression).replace("[[:digit:]]", "[0-9]"))
    except (re.error, OverflowError) as error:
        raise ValueError(f"its pattern is malformed: {error}") from None
    # Later releases count only if no earlier one fits, or ^1.2 would select 1.20.
    for minors in (range(20), range(20, 100)):
        lines = [f"0.{minor}" for minor in minors if minor <= 15] + [f"1.{minor}" for minor in minors]
        releases = [f"{line}.{patch}" for line in lines for patch in range(32)]
        # A match in the middle, as of 1.5 in 1.11.5, would rest on a patch release that may not exist.
        if matches := list(filter(pattern.match, releases)) or list(filter(pattern.search, releases)):
            return f">= {matches[0]}, <= {matches[-1]}"
    raise ValueError("its pattern matches no release")


def _tool_versions(path: str, text: str) -> Iterator[Selection]:
    """Further versions on a line are only fallbacks."""
    for number, line in _lines(text):
        tool, *versions = line.split()
        if (engine := _engine_of(tool)) and versions:
            yield _tool_version(path, number, versions[0], engine)


def _engine_of(tool: str) -> str | None:
    """mise may name a backend, as in aqua:hashicorp/terraform."""
    return _ENGINES.get(re.split("[:/]", tool)[-1])


def _tool_version(path: str, line: int, text: str, engine: str) -> Selection:
    if text in _ANY_RELEASE:
        return Selection(path, line, text, engine)
    scope, _, rest = text.partition(":")
    found = by_number(path, line, text, engine, rest.rstrip(".") if scope in ("latest", "prefix", "ref") else text)
    if found.problem and (scope in ("ref", "path") or scope.startswith("sub-") or "{{" in text):
        return Selection(path, line, text, engine, problem=f'the repository does not show which release "{text}" is')
    return found


def _toml(text: str) -> dict[str, Any]:
    import tomllib

    return tomllib.loads(text)


def _line_of(key: str, text: str) -> int:
    """tomllib keeps no positions."""
    naming = re.compile(rf"""[ \t\[]*(?:tools\.)?["']?{re.escape(key)}["']?\s*[=\].]""")
    return next((number for number, line in enumerate(text.splitlines(), 1) if naming.match(line)), 1)


def _mise(path: str, text: str) -> Iterator[Selection]:
    tools = _toml(text).get("tools", {})
    if not isinstance(tools, dict):
        raise ValueError("tools is not a table")
    for tool, request in tools.items():
        if engine := _engine_of(tool):
            request = request[0] if isinstance(request, list) and request else request
            if isinstance(request, dict):
                scopes = (f"{scope}:{request[scope]}" for scope in ("prefix", "ref", "path") if scope in request)
                request = request.get("version") or next(scopes, None)
            line = _line_of(tool, text)
            is_text = isinstance(request, str)
            yield _tool_version(path, line, request, engine) if is_text else unreadable(path, line, "it has no version")


def _tfswitch(path: str, text: str) -> Iterator[Selection]:
    settings = _toml(text)
    if version := settings.get("version"):
        engine = _ENGINES.get(str(settings.get("product")), "Terraform")
        yield by_number(path, _line_of("version", text), str(version), engine)


_READERS: dict[str, Callable[[str, str], Iterator[Selection]]] = {
    ".terraform-version": partial(_one_version, "Terraform"),
    ".opentofu-version": partial(_one_version, "OpenTofu"),
    ".tfswitchrc": partial(_one_version, "Terraform"),
    ".tfswitch.toml": _tfswitch,
    ".tool-versions": _tool_versions,
}
