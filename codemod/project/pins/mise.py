"""mise's configuration files in one folder, and which of them decides."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator

from codemod.project.pins.selection import Selection, read_with, unreadable
from codemod.project.pins.version_files import ENGINES, engine_of, load_toml, toml_line, tool_version

# The highest precedence first. Each may have a suffix before .toml: .local, an environment's name, or both.
_STEMS = (
    ".mise", "mise", ".rtx", "mise/config", "mise/conf.d/*", ".mise/config", ".mise/conf.d/*",
    ".config/mise", ".config/mise/mise", ".config/mise/config", ".config/mise/conf.d/*",
)  # fmt: skip


def selections(folder: str, is_ignored: Callable[[str], bool]) -> Iterator[Selection]:
    """For each engine: what the deciding file selects, then what holds only on some machines or under MISE_ENV."""
    local, plain = list(_files(folder, ".local.toml")), list(_files(folder, ".toml"))
    decided: dict[str, Selection] = {}
    of_tasks: list[Selection] = []
    shared = [path for path in dict.fromkeys(local + plain) if not is_ignored(path)]
    for path in shared:
        for selection in _read(path):
            if selection.is_conditional:
                of_tasks.append(selection)
            else:
                decided.setdefault(selection.engine, selection)
    yield from (*decided.values(), *of_tasks)
    for path in dict.fromkeys([*plain, *_files(folder, ".*.toml"), *_files(folder, ".lock")]):
        if path not in shared:
            yield from (selection._replace(is_conditional=True) for selection in _read(path))


def _files(folder: str, suffix: str) -> Iterator[str]:
    import glob

    for stem in _STEMS:
        paths = glob.glob(os.path.join(glob.escape(folder), *(stem + suffix).split("/")))
        yield from sorted(filter(os.path.isfile, paths), reverse=True)  # in conf.d, the last name wins


def _read(path: str) -> list[Selection]:
    return read_with(_tools, path, only_with=list(ENGINES))


def _tools(path: str, text: str) -> Iterator[Selection]:
    settings = load_toml(text)
    yield from _selected(path, text, settings.get("tools", {}))
    tasks = settings.get("tasks")
    for name, task in tasks.items() if isinstance(tasks, dict) else ():
        for selection in _selected(path, text, task.get("tools", {})) if isinstance(task, dict) else ():
            yield selection._replace(line=toml_line(f"tasks.{name}", text), is_conditional=True)


def _selected(path: str, text: str, tools: object) -> Iterator[Selection]:
    if not isinstance(tools, dict):
        raise ValueError("tools is not a table")
    requests = {engine: tool for tool in reversed(tools) if (engine := engine_of(tool))}
    for engine, tool in requests.items():
        line, version = toml_line(tool, text), _version_of(tools[tool])
        if isinstance(version, str):
            yield tool_version(path, line, version, engine)
        else:
            yield unreadable(path, line, "it has no version")


def _version_of(request: object) -> object:
    """The version that a tool's entry asks for. Further versions in a list are only fallbacks."""
    if isinstance(request, list) and request:
        request = request[0]
    if not isinstance(request, dict):
        return request
    scopes = (f"{scope}:{request[scope]}" for scope in ("prefix", "ref", "path") if scope in request)
    return request.get("version") or next(scopes, None)
