"""local_file would put a secret from a template_dir's source folder into the plan and state."""

import re
from collections.abc import Iterator

from codemod.analysis.expressions.functions import BRINGS_IN_TEXT
from codemod.engine.context import Context
from codemod.engine.facts import SourceFiles
from codemod.engine.kinds import Check, Objection, Rewrite
from codemod.project.files import is_within, read_bytes, relative
from codemod.project.git_index import ask_git, tracked_mode

_PRIVATE_KEY = rb"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----\s[^$]{32}"


def find(rewrite: Rewrite) -> Iterator[Objection]:
    folder = rewrite.fix.source_files
    if folder and (text := next(_possible_secrets(rewrite.context, folder), None)):
        yield Objection(f"it is acceptable that {text} is shown in the plan and stored in state", can_assume=True)


def _possible_secrets(context: Context, folder: SourceFiles) -> Iterator[str]:
    for name in sorted(folder.functions & BRINGS_IN_TEXT):
        yield f"what a template gets from {name}()"
    for path in folder.paths:
        if re.search(_PRIVATE_KEY, read_bytes(path)):
            yield f"the private key in {context.show(path)}"
    for path in _ignored_by_git(context, folder.paths):
        yield f"{path}, which git ignores,"


def _ignored_by_git(context: Context, paths: list[str]) -> list[str]:
    """The paths that git ignores. Empty if the code itself is not tracked, since an ignore rule then says nothing."""
    top = context.module.top
    untracked = {relative(path, top) for path in paths if is_within(path, top) and not tracked_mode(path)}
    if not untracked or not tracked_mode(context.target.block.source.path):
        return []
    return sorted(untracked.intersection(ask_git(top, "ls-files", "--others", "--ignored", "--exclude-standard", "-z")))


CHECK = Check("T502.secret-in-state", find)
