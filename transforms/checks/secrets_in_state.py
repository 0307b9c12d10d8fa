"""T502: template_dir kept only its vars and a hash. local_file puts the whole text in the plan and in state."""

from __future__ import annotations

import re
from collections.abc import Iterator

from codemod.engine.context import Context
from codemod.engine.fix import Fix
from codemod.project.files import is_within, read_bytes, relative
from codemod.project.git_index import ask_git, tracked_mode
from codemod.transforms.template_dir.source_folder import SourceFolder

_BRING_IN_TEXT = frozenset(["file", "filebase64", "rsadecrypt"])
_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----\s[^$]{32}")


def check_secrets_in_state(context: Context, fix: Fix, folder: SourceFolder) -> None:
    if text := next(_possible_secrets(context, folder), None):
        fix.assume("T502", f"{text} may be shown in the plan and kept in state")


def _possible_secrets(context: Context, folder: SourceFolder) -> Iterator[str]:
    for name in sorted(folder.usage.functions & _BRING_IN_TEXT):
        yield f"what a template gets from {name}()"
    for path in folder.paths:
        if _PRIVATE_KEY.search(read_bytes(path)):
            yield f"the private key in {context.show(path)}"
    for path in _ignored_by_git(context, folder.paths):
        yield f"{path}, which is kept out of git,"


def _ignored_by_git(context: Context, paths: list[str]) -> list[str]:
    """Where the code itself is not tracked, an ignore rule says nothing about the templates."""
    top = context.module.top
    untracked = {relative(path, top) for path in paths if is_within(path, top) and not tracked_mode(path)}
    if not untracked or not tracked_mode(context.target.block.source.path):
        return []
    return sorted(untracked.intersection(ask_git(top, "ls-files", "--others", "--ignored", "--exclude-standard", "-z")))
