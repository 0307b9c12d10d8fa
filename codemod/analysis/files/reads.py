"""The function calls behind a value that look at the machine: at its files, or at the working directory."""

from __future__ import annotations

import re
from typing import NamedTuple

from codemod.analysis.expressions.values import reads_a_file
from codemod.analysis.module import Module
from codemod.analysis.remember import remembered_in_cycles
from codemod.hcl.nodes import Address, Call, Node, Ref

_MAY_LOOK = re.compile(r"file\w*+\s*+\(|path\.cwd|abspath|pathexpand")


class Read(NamedTuple):
    """A file function, `abspath`, `pathexpand` or `path.cwd`."""

    node: Call | Ref
    module: Module
    path: Node | None  # of a file function


@remembered_in_cycles(lambda *_: [])
def reads_behind(node: Node, module: Module) -> list[Read]:
    """The reads in an expression, and in the locals, variables and outputs that it uses."""
    inner = node.walk() if _MAY_LOOK.search(node.source.text, node.start, node.end) else ()
    found = [Read(part, module, _path_of(part)) for part in inner if isinstance(part, Call | Ref) and _looks(part)]
    for ref in node.references:
        if ref.root in ("local", "module") or (ref.root == "var" and module.callers):
            output = module.attributes_read(ref)[:1] if ref.root == "module" else []
            behind = _reads_at(module, (*ref.address, *output))
            found += [read for read in behind if read.path or not _is_in_a_path(ref)]
    return list(dict.fromkeys(found))


@remembered_in_cycles(lambda *_: [])
def _reads_at(module: Module, address: Address) -> list[Read]:
    values: list[tuple[Node | None, Module]] = []
    if address[0] == "local":
        values += [(item.value, module) for item in module.local(address[-1])]
    elif address[0] == "var":
        values += [(call.caller.argument(call.block.address, address[-1]), call.caller) for call in module.callers]
    elif address[2:] and (call := module.call(address[1])) and call.target:
        values += [(call.target.argument(("output", address[2]), "value"), call.target)]
    return list(dict.fromkeys(read for value, scope in values if value for read in reads_behind(value, scope)))


def _path_of(node: Node) -> Node | None:
    return node.children[0] if isinstance(node, Call) and reads_a_file(node) else None


def _looks(node: Call | Ref) -> bool:
    if _path_of(node):
        return True
    is_place = node.name in ("abspath", "pathexpand") if isinstance(node, Call) else node.names == ("path", "cwd")
    return is_place and not _is_in_a_path(node)


def _is_in_a_path(node: Node) -> bool:
    """Whether a node is part of a file function's path, where only the file that it leads to matters."""
    calls = (call for call in node.ancestors() if isinstance(call, Call) and reads_a_file(call))
    return any(node.end <= call.children[0].end for call in calls)
