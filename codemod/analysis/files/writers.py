"""The resources that write files during apply: local_file and the like, and local-exec provisioners."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache

from codemod.analysis.expressions.values import ANY, patterns
from codemod.analysis.files.paths import absolute_patterns, may_cover
from codemod.analysis.module import Module
from codemod.analysis.remember import remembered
from codemod.archived import TEMPLATE_DIR
from codemod.hcl.nodes import Block
from codemod.project.files import is_within, up_from

WRITTEN_PATH = {
    "local_file": "filename",
    "local_sensitive_file": "filename",
    TEMPLATE_DIR: "destination_dir",
}


_SEPARATOR = r"[;|&\n]"
_REDIRECTED = r""">[>|&]?[ \t]*((?>"[^"]*"|'[^']*'|[^\s;|&>])*)"""
_ONLY_READS = frozenset(
    """: [ basename cat cmp cut date df diff dig dirname du echo exit false grep head host hostname id jq ls md5sum
    nslookup ping printenv printf ps pwd set sha1sum sha256sum sleep stat tail test tr true uname uptime wait wc which
    whoami""".split()
)
_WRITES_ITS_ARGUMENTS = frozenset(["chmod", "chown", "cp", "mkdir", "mv", "rm", "scp", "tee", "touch"])
_REMOTE_PATH = rf"""["']?(?:[^/:]*@[^/:]*|[^/:{ANY}]{{2,}}):"""
_CURL_WRITES = re.compile(r"""["']?(?:-[^-]*[oODcK]|--(?!(?:fail|silent|location|header|request|data)\b))""")
_UNKNOWN_NAME = rf"[{ANY}$*?]|(?:^|/)\.\.?/?$"
_UNSEEN_TARGET = rf"`|[$<>]\(|>\s*\S*[{ANY}$*]"


@remembered
def possible_writers(module: Module) -> list[Block]:
    found = [block for kind in WRITTEN_PATH for block in module.blocks("resource", kind)]
    for file in module.files_with("local-exec"):
        found += [block for block in file.blocks if block.mentions("local-exec") and block.blocks("provisioner")]
    return found


def anything_writes(module: Module, wanted: list[str]) -> bool:
    known, above, others = _writers_by_path(module)
    if any(ANY in path for path in wanted):
        others = possible_writers(module)
    elif any(path in above or not known.isdisjoint(up_from(path)) for path in wanted):
        return True
    return any(writes(module, block, wanted) for block in others)


@remembered
def _writers_by_path(module: Module) -> tuple[set[str], set[str], list[Block]]:
    """The paths that are wholly known, the folders above them, and the writers that need a closer look."""
    known: set[str] = set()
    others = []
    for block in possible_writers(module):
        paths = _written_paths(module, block)
        if block.mentions("local-exec") or any(ANY in path for path in paths):
            others.append(block)
        else:
            known.update(paths)
    return known, {folder for path in known for folder in up_from(path)}, others


def _written_paths(module: Module, block: Block) -> list[str]:
    argument = WRITTEN_PATH.get(block.labels[0], "") if block.labels else ""
    return absolute_patterns(written, module) if argument and (written := block.get(argument)) else []


def may_write_anything(module: Module, block: Block) -> bool:
    return any(_written_words(command) is None for command in _commands(module, block))


def writes(module: Module, block: Block, wanted: list[str]) -> bool:
    if any(_may_be_same(mine, theirs) for theirs in _written_paths(module, block) for mine in wanted):
        return True
    commands = map(_may_be_written, _commands(module, block))
    if any(_names(command, path, module) for command in commands for path in wanted):
        return True
    # What copies or moves a folder writes the files at any depth in it.
    words = (word for command in _commands(module, block) for word in _written_words(command) or ())
    names = {os.path.basename(word.strip("'\"").rstrip("/")) for word in words}
    folders = (folder for path in wanted for folder in up_from(path) if not is_within(module.path, folder))
    return bool(names) and any(os.path.basename(folder) in names for folder in folders)


def _commands(module: Module, block: Block) -> Iterator[str]:
    if block.mentions("local-exec"):
        for provisioner in block.blocks("provisioner"):
            command, when = provisioner.get("command"), provisioner.get("when")
            if provisioner.labels == ("local-exec",) and command and not (when and "destroy" in when.text):
                yield from patterns(command, module)


def _may_be_same(read: str, written: str) -> bool:
    """A written name that is wholly unknown is no evidence against a file that is here."""
    if not os.path.basename(written).strip(ANY) and ANY not in read and os.path.exists(read):
        return may_cover(read, written)
    return may_cover(read, written) or may_cover(written, read)


def _names(command: str, path: str, module: Module) -> bool:
    """Whether the command spells the path's last name, or that of the folder that holds it."""
    folder, name = os.path.split(path)
    known, holder = name.rpartition(ANY)[2], os.path.basename(folder)
    if known and known in command:
        if re.search(("" if ANY in name else r"(?<![\w.-])") + re.escape(known) + r"(?![\w-])", command):
            return True
    is_telling = holder and folder != module.path and ANY not in holder
    return bool(
        is_telling and holder in command and re.search(rf"(?<![\w.-]){re.escape(holder)}/?(?![\w./-])", command)
    )


@lru_cache(maxsize=1024)
def _written_words(command: str) -> list[str] | None:
    """The words of a command that may name what it writes. None if it may write anything."""
    if re.search(_UNSEEN_TARGET, command):
        return None
    words = re.findall(_REDIRECTED, command)
    for step in filter(None, map(str.split, re.split(_SEPARATOR, re.sub(_REDIRECTED, " ", command)))):
        program, *arguments = step[1:] if step[0] == "sudo" and step[1:] else step
        is_upload = program == "scp" and bool(arguments) and bool(re.match(_REMOTE_PATH, arguments[-1]))
        is_request = program == "curl" and not any(map(_CURL_WRITES.match, arguments))
        if program in _ONLY_READS or is_upload or is_request:
            continue
        if program not in _WRITES_ITS_ARGUMENTS:
            return None
        # Of a file that scp fetches, only the last name says anything about this machine.
        local = [os.path.basename(a) or "." if program == "scp" and re.match(_REMOTE_PATH, a) else a for a in arguments]
        if any(re.search(_UNKNOWN_NAME, argument.strip("'\"")) for argument in local):
            return None
        words += local
    return words


def _may_be_written(command: str) -> str:
    words = _written_words(command)
    return command if words is None else " ".join(words)
