"""A stack's input variables, and those to which the migration gives other values."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress

from codemod.hcl.file import decode
from codemod.live.rehearse.code.reach import Place
from codemod.live.rehearse.local_plan import LocalPlanner
from codemod.live.stacks.code import StackCode
from codemod.project.files import read_bytes


def root_variables(code: StackCode) -> list[Place]:
    return [Place((), block) for block in code.module(code.root).blocks("variable")]


def edited_variables(old: LocalPlanner, new: LocalPlanner) -> Iterator[Place]:
    """Those that an edited var file names, or to which Terragrunt gives another value."""
    before, after = _var_files(old), _var_files(new)
    edited = [
        files.get(name, "")
        for name in {*before, *after}
        if before.get(name) != after.get(name)
        for files in (before, after)
    ]
    for place in root_variables(new.code):
        name = "".join(place.top.labels)
        given = {copy.call.env.get(f"TF_VAR_{name}", "").replace(copy.tree.prefix, "") for copy in (old, new)}
        if len(given) > 1 or any(name in text for text in edited):
            yield place


def _var_files(copy: LocalPlanner) -> dict[str, str]:
    """The text of each that a plan may read."""
    stack = copy.stack
    paths = {name: os.path.join(copy.folder, name) for name in os.listdir(copy.folder) if ".tfvars" in name}
    named = [*stack.var_files, *(path for _, path in stack.workspace_var_files)]
    paths |= {path: copy.tree.at(os.path.join(stack.root.path, path)) for path in named}
    found = {}
    for name, path in paths.items():
        with suppress(OSError):
            found[name] = decode(read_bytes(path))
    return found
