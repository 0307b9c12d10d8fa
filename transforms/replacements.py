"""Finds the resources that migrating a template_dir would replace, although its files stay the same."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from codemod.hcl.nodes import Block, Tuple
from codemod.rewrite.draft import Draft
from codemod.terraform.flow import Flow, Sink
from codemod.terraform.graph import consumers
from codemod.terraform.module import Module

# A change to one of these never replaces its resource.
_UPDATED_IN_PLACE = ("source_code_hash", "source_hash", "etag", "depends_on")
_UPDATED_IN_PLACE_BY_TYPE = {
    "terraform_data": ("input",),
    "aws_s3_object": ("source",),
    "aws_s3_bucket_object": ("source",),
    "aws_lambda_function": ("filename",),
}


def check_template_dir(draft: Draft, *, reads_id: bool) -> None:
    module, target = draft.module, draft.target
    if reads_id and (sink := _first_at_risk(Flow(secret=False).from_attribute(module, target.address, "id"))):
        draft.assume("T403", f"{_describe(draft, sink)} may be replaced once: it holds the id, which gets a new value")
    for scope, block in _data_sources(module, consumers(module, target.references)):
        # The first plan creates the files, so Terraform puts off each data source that waits for them.
        read = {ref.names[3] if ref.names[3:] else None for ref in scope.references(block.address)}
        for name in sorted(read - block.attributes.keys(), key=str):
            if sink := _first_at_risk(Flow(secret=False).from_attribute(scope, block.address, name)):
                source = ".".join(block.address)
                draft.assume(
                    "T403", f"{_describe(draft, sink)} may be replaced once: the first plan cannot read {source}"
                )
                break


def _data_sources(module: Module, blocks: Iterable[Block], depth: int = 0) -> Iterator[tuple[Module, Block]]:
    for block in blocks:
        if block.type == "data":
            yield module, block
        elif block.type == "module" and (depth or block.get("depends_on")) and depth < 20:
            call = module.call(block.labels[0])
            if call and (child := call.target):
                yield from _data_sources(child, child.blocks("data") + child.blocks("module"), depth + 1)


def _first_at_risk(sinks: Iterable[Sink]) -> Sink | None:
    for sink in sinks:
        block = sink.block
        call = sink.module.call(block.labels[0]) if block.type == "module" else None
        if sink.attribute.name not in _UPDATED_IN_PLACE and (_may_replace(sink) or (call and not call.target)):
            return sink
    return None


def _may_replace(sink: Sink) -> bool:
    block = sink.block
    if block.type != "resource":
        return False
    argument = next(node for node in (sink.attribute, *sink.attribute.ancestors()) if node.parent is block)
    if isinstance(argument, Block):
        name = argument.labels[0] if argument.type == "dynamic" else argument.type
    else:
        name = sink.attribute.name
    if name in ("provisioner", "connection", "lifecycle") or name in _UPDATED_IN_PLACE_BY_TYPE.get(block.labels[0], ()):
        return False
    return name in ("count", "for_each") or not _ignored_changes(block) & {name, "all", "*"}


def _ignored_changes(block: Block) -> set[str]:
    lists = filter(None, (lifecycle.get("ignore_changes") for lifecycle in block.blocks("lifecycle")))
    return {entry.text.strip('"') for node in lists for entry in (node.children if isinstance(node, Tuple) else [node])}


def _describe(draft: Draft, sink: Sink) -> str:
    return f"{'.'.join(sink.block.address)} at {draft.place(sink.attribute)}"
