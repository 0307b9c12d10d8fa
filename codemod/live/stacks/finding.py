"""Finds the stacks of root modules."""

from __future__ import annotations

import os
from collections.abc import Sequence

from codemod.live.stacks.roots import find_roots, root_at
from codemod.live.stacks.stack import Root, Stack, StackSettings, data_folder
from codemod.project.options import Options


def find_stacks(
    paths: Sequence[str], given: StackSettings, options: Options | None = None, *, recursive: bool = True
) -> list[Stack]:
    """The stacks in or below the paths that --stack selects. No program is run. Raises RunError if there is none."""
    roots = find_roots(paths, options) if recursive else sorted(set(map(root_at, paths)))
    return [_with_settings(stack, given) for root in roots for stack in stacks_of(root)]


def stacks_of(root: Root) -> list[Stack]:
    """Those that a root module's files show. No program is run, and none has an `engine` or `env`."""
    return [Stack(root.name, root, data_folder=data_folder(root.path))]


def _with_settings(stack: Stack, given: StackSettings) -> Stack:
    return stack._replace(
        engine=given.engine or stack.engine,
        backend_config=stack.backend_config + tuple(_located(value, stack.root) for value in given.backend_config),
        var_files=stack.var_files + tuple(_located(path, stack.root) for path in given.var_files),
    )


def _located(path: str, root: Root) -> str:
    """A file is looked for in each root module, and then in the current folder."""
    found = (os.path.abspath(place) for place in (os.path.join(root.path, path), path) if os.path.isfile(place))
    return next(found, path)
