"""[[stack]] tables: the stacks that .codemod.toml declares, and found stacks written the same way."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from typing import Any

from codemod.live.stacks.backend_settings import is_file
from codemod.live.stacks.roots import is_runnable
from codemod.live.stacks.stack import Root, Stack, located, without_secret
from codemod.migration.config import ConfigError, read_stack_tables
from codemod.project.files import UNIT_FILE, relative


def declared_stacks(config: str) -> list[Stack]:
    """Raises ConfigError."""
    stacks = [_stack(table, config) for table in read_stack_tables(config)]
    names: set[str] = set()
    for stack in stacks:
        if stack.name in names:
            raise ConfigError(f"{relative(config, '.')}: two stacks are called {stack.name!r}. Give each its own name")
        names.add(stack.name)
    return stacks


def _stack(table: dict[str, Any], config: str) -> Stack:
    folder = os.path.realpath(os.path.join(os.path.dirname(config), table["root"]))
    root = Root(folder, os.path.isfile(os.path.join(folder, UNIT_FILE)))
    engine = table.get("engine", "")
    workspace = table.get("workspace") or table.get("env", {}).get("TF_WORKSPACE", "")
    stack = Stack(
        table.get("name") or root.stack_name(workspace),
        root,
        tuple(located(value, folder) for value in table.get("backend-config", ())),
        tuple(os.path.normpath(os.path.join(folder, path)) for path in table.get("var-file", ())),
        workspace,
        os.path.join(folder, os.path.expanduser(engine)) if "/" in engine else engine,
        tuple(table.get("env", {}).items()),
    )
    if not is_runnable(folder):
        return stack._replace(problem=f"{relative(config, '.')} names {table['root']}, which has no Terraform files")
    return stack


def as_tables(stacks: Sequence[Stack], folder: str) -> Iterator[str]:
    """The lines for a .codemod.toml in `folder`."""
    for stack in stacks:
        notes = [stack.problem, stack.ambiguity]
        yield from (f"# TODO: {' '.join(note.split())}" for note in notes if note)
        yield "[[stack]]"
        yield from (f"{key} = {value}" for key, value in _settings(stack, folder) if value not in ('""', "[]", "{  }"))
        yield ""


def _settings(stack: Stack, folder: str) -> Iterator[tuple[str, str]]:
    def from_root(path: str) -> str:
        return relative(path, stack.root.path) if os.path.isabs(path) else path

    backend_config = [from_root(value) if is_file(value) else without_secret(value) for value in stack.backend_config]
    yield "name", _toml(stack.name)
    yield "root", _toml(relative(stack.root.path, folder))
    yield "backend-config", _toml(backend_config)
    yield "var-file", _toml(list(map(from_root, stack.var_files)))
    yield "workspace", _toml(stack.workspace)
    yield "engine", _toml(stack.engine)
    env = (without_secret(f"{name}={value}").partition("=") for name, value in stack.env)
    yield "env", "{ " + ", ".join(f"{_key(name)} = {_toml(value)}" for name, _, value in env) + " }"


def _key(name: str) -> str:
    return name if name.isascii() and name.isidentifier() else _toml(name)


def _toml(value: str | list[str]) -> str:
    """JSON's strings and arrays are TOML's too."""
    return json.dumps(value, ensure_ascii=False)
