"""Where the engine finds each side's files, and code that leads it there."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import NamedTuple

from codemod.hcl.template import quote
from codemod.project.confinement import is_confined
from codemod.project.files import is_within, real_path
from codemod.project.git_index import tracked_mode
from codemod.verify import guards


class Tree(NamedTuple):
    """The repository at `top`, as one side has it: read from `copy`, which may be a link to it."""

    top: str
    copy: str
    samples: str = ""  # the one other folder that the engine may read, if it is confined
    tracked_mode: Callable[[str], int | None] = tracked_mode

    def mode_in_git(self, path_in_copy: str) -> int | None:
        path = os.path.normpath(path_in_copy)
        return self.tracked_mode(real_path(self.top + path[len(self.copy) :] if is_within(path, self.copy) else path))

    def folders_from(self, real: str) -> tuple[str, ...]:
        """This side's copy of a folder, and of each one above it in the repository."""
        if not is_within(real, self.top):
            return ()
        above = self.folders_from(os.path.dirname(real)) if real != self.top else ()
        return self.copy + real.removeprefix(self.top), *above

    def path_code(self, code: str, root: str) -> str:
        """Code for the path to read, given code for the one that Terraform would read when run in `root`."""
        top = quote(f"/^{guards.literal_regex(self.top)}(/|$)/")
        code = f"replace({absolute_code(f'pathexpand({code})', root)}, {top}, {_replacement(self.copy, '${1}')})"
        return guards.path_within(code, [self.copy, self.samples]) if is_confined() else code


def absolute_code(code: str, root: str) -> str:
    """What `abspath` would give when run in `root`."""
    return f'abspath(replace({code}, "/^([^/:]+(?:/|$))/", {_replacement(root, "/${1}")}))'


def _replacement(path: str, rest: str) -> str:
    return quote(path.replace(os.sep, "/").rstrip("/").replace("$", "$$") + rest)
