"""The files of tfenv, tofuenv, tenv, tfswitch and asdf."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from math import comb
from typing import Any

from codemod.project.pins.selection import MIN_REQUIRED, Selection, by_constraint, by_number, read_with

ENGINES = {"terraform": "Terraform", "opentofu": "OpenTofu", "tofu": "OpenTofu"}
# These follow required_version, or leave the choice to the machine.
_ANY_RELEASE = ("latest", "latest-stable", "latest-pre", "latest-allowed", MIN_REQUIRED, "system")
_CLAUSE = re.compile(r"\s*+(?:~>|[<>!]?=|[<>])?\s*+v?\d{1,4}(?:\.\d{1,4}){0,2}\s*")
# In grep's basic expressions these are operators only after a backslash.
_GREP_OPERATOR = r"\[\^?\]?[^]]*\]|(\\?)([+?|(){}])|\\."
_LONGEST_PATTERN = 200
_LONGEST_RELEASE = len("1.99.31")
_MOST_WAYS_TO_MATCH = 10_000
_LONGEST_TOML = 1 << 20
_MOST_DOTS = 250


def in_folder(folder: str, names: set[str]) -> Iterator[Selection]:
    for name, reader in _READERS.items():
        if name in names:
            yield from read_with(reader, os.path.join(folder, name))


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
            yield by_constraint(path, number, line)._replace(engine=engine)
        else:
            yield by_number(path, number, line, engine)
        return


def _matching(expression: str) -> str:
    """tfenv greps the list of releases and takes the newest. A constraint from the oldest match to that one."""
    pattern = _grep_pattern(expression)
    # Later releases count only if no earlier one fits, or ^1.2 would select 1.20.
    for minors in (range(20), range(20, 100)):
        lines = [f"0.{minor}" for minor in minors if minor <= 15] + [f"1.{minor}" for minor in minors]
        releases = [f"{line}.{patch}" for line in lines for patch in range(32)]
        # A match in the middle, as of 1.5 in 1.11.5, would rest on a patch release that may not exist.
        if matches := list(filter(pattern.match, releases)) or list(filter(pattern.search, releases)):
            return f">= {matches[0]}, <= {matches[-1]}"
    raise ValueError("its pattern matches no release")


def _grep_pattern(expression: str) -> re.Pattern[str]:
    """A basic expression of grep's, for Python. Python backtracks, so one that could take long is refused."""

    def in_python(found: re.Match[str]) -> str:
        if not found[2]:
            return found[0]
        return found[2] if found[1] else "\\" + found[2]

    if len(expression) > _LONGEST_PATTERN:
        raise ValueError(f"its pattern is longer than the limit of {_LONGEST_PATTERN} characters")
    pattern = re.sub(_GREP_OPERATOR, in_python, expression).replace("[[:digit:]]", "[0-9]")
    operators = re.sub(r"\\.", "x", pattern)
    repeats, choices = sum(map(operators.count, "*+{")), sum(map(operators.count, "|?"))
    ways = comb(_LONGEST_RELEASE + repeats, repeats) * 2**choices
    if ways > _MOST_WAYS_TO_MATCH or re.search(r"\)[*+{]", operators):
        raise ValueError("its pattern repeats a group, or has too many repeats and alternatives")
    try:
        with warnings.catch_warnings(action="ignore"):  # Python warns of [[ and the like
            return re.compile(pattern)
    except (re.error, OverflowError) as error:
        raise ValueError(f"its pattern is malformed: {error}") from None


def _tool_versions(path: str, text: str) -> Iterator[Selection]:
    """Reads .tool-versions. Further versions on a line are only fallbacks."""
    for number, line in _lines(text):
        tool, *versions = line.split()
        if (engine := engine_of(tool)) and versions:
            yield tool_version(path, number, versions[0], engine)


def engine_of(tool: str) -> str | None:
    """mise may name a backend, as in aqua:hashicorp/terraform."""
    return ENGINES.get(re.split("[:/]", tool)[-1])


def tool_version(path: str, line: int, text: str, engine: str) -> Selection:
    if text in _ANY_RELEASE:
        return Selection(path, line, text, engine)
    scope, _, rest = text.partition(":")
    found = by_number(path, line, text, engine, rest.rstrip(".") if scope in ("latest", "prefix", "ref") else text)
    if found.problem and (scope in ("ref", "path") or scope.startswith("sub-") or "{{" in text):
        return Selection(path, line, text, engine, problem=f'the repository does not show which release "{text}" is')
    return found


def load_toml(text: str) -> dict[str, Any]:
    """Parses TOML, or raises ValueError. tomllib needs memory for the square of a dotted key's parts."""
    import tomllib

    if len(text) > _LONGEST_TOML:
        raise ValueError(f"it is larger than the limit of {_LONGEST_TOML >> 20} MB")
    if any(line.count(".") > _MOST_DOTS for line in text.split("\n")):
        raise ValueError(f"a line has more than the limit of {_MOST_DOTS} dots")
    return tomllib.loads(text)


def toml_line(key: str, text: str) -> int:
    """The line that sets a key. tomllib keeps no positions."""
    naming = re.compile(rf"""[ \t\[]*(?:tools\.)?["']?{re.escape(key)}["']?\s*[=\].]""")
    return next((number for number, line in enumerate(text.splitlines(), 1) if naming.match(line)), 1)


def _tfswitch(path: str, text: str) -> Iterator[Selection]:
    settings = load_toml(text)
    if version := settings.get("version"):
        engine = ENGINES.get(str(settings.get("product")), "Terraform")
        yield by_number(path, toml_line("version", text), str(version), engine)


_READERS: dict[str, Callable[[str, str], Iterator[Selection]]] = {
    ".terraform-version": partial(_one_version, "Terraform"),
    ".opentofu-version": partial(_one_version, "OpenTofu"),
    ".tfswitchrc": partial(_one_version, "Terraform"),
    ".tfswitch.toml": _tfswitch,
    ".tool-versions": _tool_versions,
}
