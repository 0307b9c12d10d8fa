"""Lets code that still has the provider's blocks be planned without the provider.

Each block becomes a call of a small module, which looks its inputs up among the instances in state and answers with
their attributes. If no instance had these inputs, the answer is unknown.
"""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from typing import Any

from codemod.analysis import providers
from codemod.analysis.module import Module
from codemod.archived import PROVIDER_NAME, TEMPLATE_CLOUDINIT, TEMPLATE_DIR, TEMPLATE_FILE
from codemod.engine.edits import Edit, plain_text, splice
from codemod.engine.target import Target
from codemod.hcl.file import encode
from codemod.hcl.nodes import Address, Block, Node
from codemod.hcl.template import quote
from codemod.live.copies.private_tree import PrivateTree
from codemod.live.rehearse.code.hidden import for_each_block
from codemod.live.stacks.state_file import Entry
from codemod.programs.cancelling import remove

PREFIX = "codemod_old_"
OWN_FOLDER = ".terraform/codemod"  # under the root module
_MODULE = ".codemod_stand_in"
_INPUTS = {
    TEMPLATE_FILE: ("template",),
    TEMPLATE_DIR: ("source_dir", "destination_dir"),
    TEMPLATE_CLOUDINIT: ("gzip", "base64_encode"),
}
_PART = ("content", "content_type", "filename", "merge_type")
_ATTRIBUTES = ("id", "rendered", "vars", "filename", "part", *(name for names in _INPUTS.values() for name in names))
_CODE = """\
variable "inputs" {}
variable "vars" {}
locals {
  vars  = { for name, value in merge(var.vars) : name => tostring(value) if value != null }
  texts = flatten([var.inputs, [for name, value in local.vars : [name, value]]])
  key   = sha256(join("", [for text in local.texts : sha256(text == null ? "" : replace(text, PREFIX, ""))]))
  file  = "${path.root}/OWN_FOLDER/old/${nonsensitive(sensitive(local.key))}.json"
  old   = jsondecode(fileexists(local.file) ? file(local.file) : uuid())
}
data "terraform_remote_state" "codemod_probe" {
  backend  = timestamp()
  defaults = { value = fileexists(local.file) }
}
"""


def call_name(block: Address) -> str:
    return PREFIX + "_".join(block)


def block_of(name: str) -> str:
    """The block's address, from what follows PREFIX in the name of its stand-in."""
    kind = next(kind for kind in _INPUTS if name.removeprefix("data_").startswith(kind))
    mode, _, rest = name.partition(f"{kind}_")
    return f"{mode.replace('_', '.')}{kind}.{rest}"


def renames(module: Module) -> list[Edit]:
    """Points each reference to one of the provider's blocks at its stand-in."""
    return [
        Edit(ref.source, ref.start, ref.address_end, (f"module.{call_name(address)}",))
        for address in dict.fromkeys(block.address for block in providers.template_blocks(module))
        for ref in module.references(address)
    ]


def files_for(module: Module, prefix: str, inner: Sequence[Edit]) -> Iterator[tuple[str, str | None]]:
    """Each file to write or delete so that nothing in a module names the provider. `prefix` is its tree's.

    `inner` are the edits of its expressions, `renames` among them.
    """
    edits = [Edit.replacing(node) for node in _declarations(module)]
    edits += [Edit(item.source, item.start, _end_with_comma(item)) for item in _hand_overs(module)]
    blocks: dict[Address, list[Block]] = {}
    for block in providers.template_blocks(module):
        blocks.setdefault(block.address, []).append(block)
    for address, same in blocks.items():
        # A `check` block cannot hold a module, and decides nothing about a plan.
        outer = [block.parent or block for block in same]
        call = _call(address, Target(module, same[0], same[1:]), inner)
        edits += [Edit.replacing(outer[0], call), *map(Edit.replacing, outer[1:])]
    moves = (block for block in module.blocks("moved") if any(name in block.text for name in _INPUTS))
    edits += [Edit.replacing(block) for block in moves if blocks]
    for file in dict.fromkeys(edit.source for edit in [*edits, *inner]):
        text = plain_text(splice(file, 0, len(file.text), [*edits, *inner]))
        for name in (name for name, real in module.folder.files.items() if real == file.path):
            yield from _as_native(os.path.join(module.path, name), text)
    if blocks:
        outputs = "".join(f'output "{name}" {{\n  value = try(local.old.{name}, null)\n}}\n' for name in _ATTRIBUTES)
        code = _CODE.replace("OWN_FOLDER", OWN_FOLDER).replace("PREFIX", quote(prefix.replace(os.sep, "/")))
        yield os.path.join(module.path, _MODULE, "main.tf"), code + outputs


def _as_native(path: str, text: str) -> Iterator[tuple[str, str | None]]:
    if path.endswith(".json"):  # its text is in native syntax here
        yield path, None
        path = os.path.join(os.path.dirname(path), "json_" + os.path.basename(path).removesuffix(".json"))
    yield path, text


def _declarations(module: Module) -> Iterator[Node]:
    yield from providers.requirements(module, PROVIDER_NAME)
    yield from providers.configurations(module, PROVIDER_NAME)
    yield from providers.lock_entries(module, PROVIDER_NAME)


def _hand_overs(module: Module) -> Iterator[Node]:
    for block in module.blocks("module") if module.mentions("providers") else []:
        yield from providers.hand_overs(module, block, PROVIDER_NAME)


def _end_with_comma(item: Node) -> int:
    rest = item.source.text[item.end :].lstrip(" \t")
    return len(item.source.text) - len(rest) + 1 if rest.startswith(",") else item.end


def _call(address: Address, target: Target, renamed: Sequence[Edit]) -> str:
    def text(node: Node) -> str:
        return plain_text(splice(node.source, node.start, node.end, renamed))

    def code(node: Node | None, default: str = "null") -> str:
        return f"({text(node)}\n)" if node else default

    def part(block: Block) -> str:
        return f"[{', '.join(f'tostring({code(block.get(name))})' for name in _PART)}]"

    kind = address[-2]
    default = "true" if kind == TEMPLATE_CLOUDINIT else "null"
    inputs = [quote(target.block.type), *(f"tostring({code(target.get(name), default)})" for name in _INPUTS[kind])]
    for inner in (child for child in target.block.children if isinstance(child, Block)):
        if inner.type == "part":
            inputs.append(part(inner))
        elif inner.type == "dynamic" and (content := inner.blocks("content")):
            inputs.append(for_each_block(inner, code(inner.get("for_each")), part(content[0])))
    lines = [f'source = "./{_MODULE}"', f"inputs = [{', '.join(inputs)}]", f"vars = {code(target.get('vars'))}"]
    lines += [f"{name} = {text(node)}" for name in ("count", "for_each", "depends_on") if (node := target.get(name))]
    return f'module "{call_name(address)}" {{\n' + "".join(f"  {line}\n" for line in lines) + "}"


def write_answers(entries: Sequence[Entry], root: str, tree: PrivateTree) -> None:
    """One file for each instance in state, named after its inputs."""
    folder = os.path.join(root, OWN_FOLDER, "old")
    remove(folder)
    for entry in entries:
        for attributes in entry.values.values():
            key = _sha256("".join(_sha256(_as_text(value)) for value in _inputs(entry, attributes)))
            tree.write(os.path.join(folder, f"{key}.json"), encode(json.dumps(attributes)))


def _inputs(entry: Entry, attributes: dict[str, Any]) -> Iterator[object]:
    yield "data" if entry.resource["mode"] == "data" else "resource"  # one has null where the other has {}
    yield from (attributes.get(name) for name in _INPUTS[entry.block[-2]])
    yield from (part.get(name) for part in attributes.get("part") or [] for name in _PART)
    for name, value in sorted((attributes.get("vars") or {}).items()):
        yield from () if value is None else (name, value)


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)


def _sha256(text: str) -> str:
    return hashlib.sha256(encode(text)).hexdigest()
