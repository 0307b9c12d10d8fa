"""A stack's input variables, and those to which the migration gives other values."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from glob import escape, glob
from typing import NamedTuple

from codemod.hcl.file import decode
from codemod.live.rehearse.code.reach import Place
from codemod.live.rehearse.local_plan import LocalPlanner
from codemod.live.stacks.code import StackCode
from codemod.project.files import read_bytes


class _Setting(NamedTuple):
    variable: str  # empty for a var file
    file: str
    text: str


def root_variables(code: StackCode) -> list[Place]:
    return [Place((), block) for block in code.module(code.root).blocks("variable")]


def edited_variables(old: LocalPlanner, new: LocalPlanner, names_edited_file: Callable[[str], bool]) -> Iterator[Place]:
    """Those that a setting names which was edited, or which has the path of an edited file."""
    before, after = _settings(old), _settings(new)
    edited = [*before ^ after, *(one for one in before & after if names_edited_file(one.text))]
    for place in root_variables(new.code):
        name = "".join(place.top.labels)
        if any(name == one.variable if one.variable else name in one.text for one in edited):
            yield place


def _settings(copy: LocalPlanner) -> set[_Setting]:
    """Each var file that a plan may read, each -var and each TF_VAR_."""
    options = [argument.partition("=") for argument in copy.call.plan_arguments]
    paths = [name for name in os.listdir(copy.folder) if ".tfvars" in name]
    paths += [path for name, _, path in options if name == "-var-file"]
    paths += [path for _, path in copy.stack.workspace_var_files]
    given = [value.partition("=")[::2] for name, _, value in options if name == "-var"]
    env = {**os.environ, **copy.call.env}
    given += [(name.removeprefix("TF_VAR_"), value) for name, value in env.items() if name.startswith("TF_VAR_")]
    quoted = ((name, value if '"' in value else f'"{value}"') for name, value in given)
    found = {_Setting(name, "", value.replace(copy.tree.prefix, "")) for name, value in quoted}
    for path in paths:
        pattern = escape(copy.tree.at(copy.tree.real(os.path.join(copy.folder, path)))).replace("{workspace}", "*")
        for file in glob(pattern):
            with suppress(OSError):
                found.add(_Setting("", os.path.basename(file), decode(read_bytes(file))))
    return found
