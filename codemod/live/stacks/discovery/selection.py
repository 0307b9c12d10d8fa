"""Narrows the stacks to those that --stack names."""

from __future__ import annotations

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase

from codemod.live.stacks.stack import Stack
from codemod.results import RunError

_MOST_NAMES = 20


def selected(stacks: Sequence[Stack], patterns: Sequence[str]) -> list[Stack]:
    """NAME selects a stack with each of its workspaces, and NAME@WORKSPACE some of them."""
    chosen: dict[Stack, list[str]] = {}
    for pattern in patterns:
        name, _, workspace = pattern.rpartition("@")
        found = [(stack, "*") for stack in _called(pattern, stacks)]
        found = found or [(stack, workspace) for stack in _called(name, stacks) if workspace]
        found = found or [(stack, pattern) for stack in stacks if pattern in _known_workspaces(stack)]
        found = [(stack, wanted) for stack, wanted in found if fnmatchcase(stack.workspace or wanted, wanted)]
        if not found:
            names = ", ".join(stack.name for stack in stacks[:_MOST_NAMES])
            more = " and more; `codemod stacks` lists all" if len(stacks) > _MOST_NAMES else ""
            raise RunError(f"--stack {pattern} matches no stack. A workspace is NAME@WORKSPACE. Found: {names}{more}")
        for stack, wanted in found:
            chosen.setdefault(stack, []).append(wanted)
    return [stack._replace(workspace_patterns=tuple(chosen[stack])) for stack in stacks if stack in chosen]


def _called(pattern: str, stacks: Sequence[Stack]) -> list[Stack]:
    """By their whole name, or else by their root module or their environment."""
    exact = [stack for stack in stacks if stack.name == pattern or fnmatchcase(stack.name, pattern)]
    return exact or [
        stack
        for stack in stacks
        if fnmatchcase(stack.root.name, pattern) or fnmatchcase(stack.name.rpartition(":")[2], pattern)
    ]


def _known_workspaces(stack: Stack) -> list[str]:
    """Those that files show."""
    folder = os.path.join(stack.root.path, "terraform.tfstate.d")
    local = os.listdir(folder) if os.path.isdir(folder) else []
    return [stack.workspace, *local, *(name for name, _ in stack.workspace_var_files)]
