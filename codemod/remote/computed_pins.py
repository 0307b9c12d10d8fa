"""Finds the local that a Terragrunt source takes its pin from, as in `?ref=${local.release}`."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from functools import cache

from codemod.hcl.body import read_items
from codemod.hcl.file import HclFile, decode
from codemod.hcl.nodes import Node, Ref, Source
from codemod.hcl.scan import HclError
from codemod.project.confinement import confined_to
from codemod.project.files import UNIT_FILE, read_bytes

_FROM_A_LOCAL = re.compile(r'[?&](?:ref|version)=([\w./-]*)\$\{\s*local\.([\w-]+)\s*\}["&]')
# With the name of the file, where the call spells that out.
_READING = re.compile(r'read_terragrunt_config\((?:\w+\()?(?:"(?:[^"\n]*/)?([\w.-]+\.hcl)"[,)])?')


def pin_local(file: HclFile, source: Node, unit: str, top: str) -> tuple[str, Node] | None:
    """What the pin starts with, and the value that gives the rest. None if anything else may read that local."""
    if not (found := _FROM_A_LOCAL.search(source.text)):
        return None
    prefix, name = found.groups()
    with suppress(HclError, RecursionError):
        nodes = (node for item in read_items(Source(file.text, file.path), 0, len(file.text)) for node in item.walk())
        uses = sum(isinstance(node, Ref) and node.names[:2] in (("local",), ("local", name)) for node in nodes)
        value = next(filter(None, (block.get(name) for block in file.blocks if block.type == "locals")), None)
        if value and uses == 1 and not _is_read_from_outside(file.path, name, unit, top):
            return prefix, value
    return None


def _is_read_from_outside(path: str, name: str, unit: str, top: str) -> bool:
    """Through `read_terragrunt_config`, or through an include that is exposed."""
    read, exposes, members = _uses_of_other_files(top)
    is_included = path != os.path.normpath(os.path.join(unit, UNIT_FILE))
    is_reached = bool(read & {"", os.path.basename(path)}) or (exposes and is_included)
    return is_reached and bool(members & {"", name})


@cache
def _uses_of_other_files(top: str) -> tuple[set[str], bool, set[str]]:
    """The names of the files that are read, whether any is exposed, and the locals that are taken. "" is any."""
    paths = (os.path.join(folder, name) for folder, _, names in os.walk(top) for name in names)
    paths = (path for path in paths if f"{os.sep}.terragrunt-cache{os.sep}" not in path)
    try:
        with confined_to(top):
            code = "\n".join(decode(read_bytes(path)) for path in paths if path.endswith((".hcl", ".hcl.json")))
    except OSError:
        return {""}, True, {""}
    members = re.findall(r'(?:\.\s*locals\b|"locals")(?:\.([\w-]+))?', code)
    return set(_READING.findall(code)), "expose" in code, set(members)
