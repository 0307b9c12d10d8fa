"""A block's result was unknown until what it waited for was applied. A local may be known at once.

A data source or a file function that takes the result would then read too early, and no depends_on can reach it.
"""

from __future__ import annotations

import re
from collections.abc import Container, Iterator
from contextlib import suppress

from codemod.hcl.nodes import Address, Block, Call, Node, Ref, top_block
from codemod.hcl.scan import HclError
from codemod.rewrite.draft import Draft
from codemod.rewrite.target import Target
from codemod.terraform.flow import Flow
from codemod.terraform.graph import dependency_list, is_computed, upstream, waits_for_a_resource
from codemod.terraform.module import Module
from codemod.terraform.providers import is_template_block
from codemod.terraform.values import reads_a_file

# These give the same result whenever they are read.
_ONLY_COMPUTE = ("template_", "cloudinit_", "ct_config", "ignition_", "aws_iam_policy_document", "google_iam_policy")
_COMPUTED_PATH = re.compile(r"file\w*+\([^)]{0,200}?(?:template_file|local)\.")


def reads_the_world(block: Block) -> bool:
    return block.type == "data" and not block.labels[0].startswith(_ONLY_COMPUTE)


def may_be_a_path(module: Module) -> bool:
    """A quick test of whether any rendered text of this module is given to a file function."""
    if "rendered paths" not in module.memo:
        module.memo["rendered paths"] = any(_COMPUTED_PATH.search(file.text) for file in module.files)
    return bool(module.memo["rendered paths"])


def check(draft: Draft, awaited: list[Ref], unseen: list[Ref], *, in_own_module: bool) -> None:
    """`unseen` are the references whose values do not reach the result."""
    module = draft.module
    known = (ref for ref in awaited if ref in unseen or not is_computed(ref, module))
    if first := next((ref for ref in known if waits_for_a_resource(module, ref)), None):
        _check_readers(draft, draft.target.address, first.address, waiting=[] if in_own_module else [module])


def check_calls_that_wait(draft: Draft) -> None:
    """depends_on of a module call put off the block, and so whatever read it from outside that call."""
    for caller, block, called in draft.module.calls_above:
        entries = dependency_list(block.get("depends_on"))
        if called and (first := next((ref for ref in entries if waits_for_a_resource(caller, ref)), None)):
            _check_readers(draft, draft.target.address, first.address, waiting=called.tree)


def check_readers_of_folder(draft: Draft) -> None:
    """A template_file that names a template_dir was put off by it. It names a local now, even if it stays."""
    for block in dict.fromkeys(map(top_block, draft.target.references)):
        if block.labels[:1] == ("template_file",):
            _check_readers(draft, block.address, draft.target.address, waiting=[draft.module])


def delaying(target: Target) -> Iterator[Block]:
    """The provider's blocks that put off this template_file. If it stays to read a file late, so must they."""
    with suppress(HclError):  # Terraform makes no plan of such code
        for module, block in upstream(target.module, target.inputs if target.kind == "template_file" else []):
            if is_template_block(block):
                if block.type == "resource" or any(waits_for_a_resource(module, ref) for ref in block.references):
                    yield block


def _check_readers(draft: Draft, block: Address, awaited: Address, *, waiting: Container[Module]) -> None:
    """The data sources of the `waiting` modules wait in any case."""
    flow = Flow(secret=False)
    sinks = flow.from_attribute(draft.module, block, "rendered")
    blocks = [sink.block for sink in sinks if sink.module not in waiting and reads_the_world(sink.block)]
    readers = [f"{'.'.join(found.address)} at {draft.place(found)}" for found in blocks]
    readers += [f"the file at {draft.place(call)}" for call, path in flow.calls if _is_path_of(call, path)]
    if readers:
        draft.assume("T406", f"{readers[0]} can be read before {'.'.join(awaited)} is applied")


def _is_path_of(call: Call, argument: Node) -> bool:
    return reads_a_file(call) and argument is call.children[0]
