"""The resources that write files during apply: local_file and the like, and local-exec provisioners."""

import os
import re
from collections.abc import Iterator

from codemod.analysis.module import Module
from codemod.analysis.paths import absolute_patterns, may_cover
from codemod.analysis.remember import remembered
from codemod.analysis.values import ANY, patterns
from codemod.hcl.nodes import Block

WRITTEN_PATH = {
    "local_file": "filename",
    "local_sensitive_file": "filename",
    "template_dir": "destination_dir",
}


_SEPARATOR = re.compile(r"&&|\|\||[;|\n]")
_ONLY_READS = frozenset("echo printf sleep true false test [ cat date exit ls pwd : wait".split())
_WRITES_ITS_ARGUMENTS = frozenset(["cp", "mv", "rm", "mkdir", "touch", "chmod", "tee"])
_UNSEEN_TARGET = re.compile(rf"`|\$\(|>\s*\S*[{ANY}$*]")


@remembered
def possible_writers(module: Module) -> list[Block]:
    found = [block for kind in filter(module.mentions, WRITTEN_PATH) for block in module.blocks("resource", kind)]
    for file in module.files if module.mentions("local-exec") else []:
        found += [block for block in file.blocks if block.mentions("local-exec") and block.blocks("provisioner")]
    return found


def may_write_anything(module: Module, block: Block) -> bool:
    return not all(map(_touches_only_what_it_names, _commands(module, block)))


def writes(module: Module, block: Block, wanted: list[str]) -> bool:
    argument = WRITTEN_PATH.get(block.labels[0], "") if block.labels else ""
    if argument and (written := block.get(argument)):
        pairs = ((mine, theirs) for theirs in absolute_patterns(written, module) for mine in wanted)
        if any(_may_be_same(mine, theirs) for mine, theirs in pairs):
            return True
    return any(_names(command, path, module) for command in _commands(module, block) for path in wanted)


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


def _touches_only_what_it_names(command: str) -> bool:
    for step in filter(None, map(str.strip, _SEPARATOR.split(command))):
        program, *arguments = step.split()
        is_plain_write = program in _WRITES_ITS_ARGUMENTS and not any(
            re.search(rf"[{ANY}$*?]|(?:^|/)\.\.?/?$", argument) for argument in arguments
        )
        if _UNSEEN_TARGET.search(step) or not (program in _ONLY_READS or is_plain_write):
            return False
    return True
