import re
from collections.abc import Iterator

from codemod.analysis.expressions.functions import BRINGS_IN_TEXT
from codemod.engine.context import Context
from codemod.engine.facts import SourceFiles
from codemod.engine.kinds import Check, Explanation, Objection, Rewrite
from codemod.project.files import is_within, read_bytes, relative
from codemod.project.git_index import ask_git, tracked_mode

T502 = Explanation(
    "T502",
    "A secret could reach the plan and state",
    "Pass --assume T502 if the text is no secret.",
    "template_dir kept only its vars and a hash. local_file shows the rendered text in the plan and keeps it in "
    "state, with whatever a template reads by file() or decrypts, a private key in the source folder, and files "
    "there that git ignores.",
    "${file(key_path)}",
    "Move the secret out of the folder, and copy it with a local_sensitive_file whose source names it.",
    can_assume=True,
)


_PRIVATE_KEY = rb"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----\s[^$]{32}"


def find(rewrite: Rewrite) -> Iterator[Objection]:
    folder = rewrite.fix.source_files
    if folder and (text := next(_possible_secrets(rewrite.context, folder), None)):
        yield Objection(f"{text} may be shown in the plan and kept in state", can_assume=True)


def _possible_secrets(context: Context, folder: SourceFiles) -> Iterator[str]:
    for name in sorted(folder.functions & BRINGS_IN_TEXT):
        yield f"what a template gets from {name}()"
    for path in folder.paths:
        if re.search(_PRIVATE_KEY, read_bytes(path)):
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


CHECK = Check(T502, find)
