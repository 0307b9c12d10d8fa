"""Finds the resources that a migration would replace, although every rendered byte stays the same.

The first plan creates local_file resources, drops the old resources, and updates each resource that gets a sensitive
mark. Terraform puts off the data sources that wait for any of those, and what is made from them is then unknown.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from codemod.hcl.nodes import Block, Tuple, owner, top_block
from codemod.rewrite.draft import Draft, Remark
from codemod.terraform.flow import Flow, Sink
from codemod.terraform.graph import all_references, can_be_put_off, consumers, has_far_waiters, upstream, waiting_for
from codemod.terraform.module import Module
from codemod.terraform.providers import DEEPEST_CALL

# A change to one of these never replaces its resource.
_UPDATED_IN_PLACE = ("source_code_hash", "source_hash", "etag", "tags", "policy", "assume_role_policy")
_UPDATED_IN_PLACE_BY_TYPE = {
    "terraform_data": ("input",),
    "aws_s3_object": ("source",),
    "aws_s3_bucket_object": ("source",),
    "aws_lambda_function": ("filename",),
    "aws_ecs_service": ("task_definition",),
}
_NOT_IN_STATE = ("provisioner", "connection", "lifecycle", "depends_on")


def check_template_dir(draft: Draft, *, reads_id: bool) -> None:
    module, target, plan = draft.module, draft.target, _Plan(draft)
    if reads_id:
        sinks = Flow(secret=False).from_attribute(module, target.address, "id")
        plan.report(plan.unknown(sinks), "once: it holds the id, which gets a new value")
    readers = [ref for ref in target.references if owner(ref).name != "depends_on"]
    waiting = [(module, block) for block in consumers(module, readers) if block.type == "data"]
    for scope, block in dict.fromkeys([*waiting, *waiting_for(module, target.block)]):
        plan.report(plan.put_off(scope, block), f"once: the first plan puts off {_name(block)} for the new files")


def check_local_or_data_source(draft: Draft) -> None:
    module, target = draft.module, draft.target
    if target.block.type == "resource":
        plan = _Plan(draft)
        for scope, block in waiting_for(module, target.block):
            if scope is not module:  # in its own module, nothing refers to the resource any more
                reason = f"once: the first plan puts off {_name(block)} until this resource is out of state"
                plan.report(plan.put_off(scope, block), reason)
    # depends_on a data source puts nothing off, but depends_on a local stands for every resource behind it.
    named_by = (top_block(ref) for ref in target.references if owner(ref).name == "depends_on")
    for block in (block for block in named_by if block.type in ("data", "module") and target.kind == "template_file"):
        resources = (found for _, found in upstream(module, target.inputs) if found.type == "resource")
        if block.labels[0] != "template_file" and (resource := next(resources, None)):
            plan = _Plan(draft)
            plan.report(plan.put_off(module, block), f"whenever {_name(resource)} changes: {_name(block)} is put off")


def may_be_watched(sink: Sink) -> bool:
    """A quick test of whether anything could react to an update of the resource that this argument belongs to."""
    module, block = sink.module, sink.block
    if block.type != "resource" or _argument(sink) in (*_NOT_IN_STATE, "count", "for_each"):
        return False
    if has_far_waiters(module.workspace) or module.mentions("replace_triggered_by"):
        return True
    name = _name(block)
    others = (other for file in module.files if name in file.text for other in file.blocks if other.mentions(name))
    return any(can_be_put_off(other) and (other.type != "module" or other.mentions("depends_on")) for other in others)


def check_new_mark(draft: Draft, sink: Sink) -> None:
    plan, reason = _Plan(draft), f"once: the first plan updates {_name(sink.block)} to mark it sensitive"
    plan.report(plan.updated(sink.module, sink.block), reason)


class _Plan:
    """Each method follows one kind of change through a plan, and yields what may be replaced for it."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self._updated: set[tuple[Module, Block]] = set()

    def report(self, victims: Iterator[Block], reason: str) -> None:
        if victim := next(victims, None):
            self.draft.assume("T403", f"{_name(victim)} at {self.draft.place(victim)} may be replaced {reason}")

    def updated(self, module: Module, resource: Block) -> Iterator[Block]:
        if (module, resource) in self._updated or resource.labels[0].startswith("template_"):
            return
        self._updated.add((module, resource))
        for ref in module.references(resource.address):
            block = top_block(ref)
            if owner(ref).name == "replace_triggered_by":
                yield block
            elif block.type == "data" or block.labels[:1] == ("template_cloudinit_config",):
                yield from self.put_off(module, block)
        for scope, block in waiting_for(module, resource):
            yield from self.put_off(scope, block)

    def put_off(self, module: Module, block: Block, depth: int = 0) -> Iterator[Block]:
        """For a data source, or for a module call and so each data source in it."""
        if block.type == "module":
            call = module.call(block.labels[0])
            if not call or not (child := call.target):
                yield block
            elif depth < DEEPEST_CALL:
                becoming_data = child.blocks("resource", "template_cloudinit_config")
                for inner in child.blocks_of_type("data") + becoming_data + child.blocks("module"):
                    yield from self.put_off(child, inner, depth + 1)
        elif block.labels[0] == "template_file":
            self._must_migrate_too(module, block)
            for reader in consumers(module, all_references(module, block.address)):  # they take over its edges
                yield from self.put_off(module, reader) if reader.type == "data" else ()
        else:
            yield from self._unread(module, block)

    def _must_migrate_too(self, module: Module, block: Block) -> None:
        """A local is never put off, but the block is if it stays."""
        if block.type == "data" and (victim := next(self._unread(module, block), None)):
            text = f"{_name(victim)} at {self.draft.place(victim)} may be replaced once: {_name(block)} is put off"
            self.draft.unless_migrated.append((module, block.address, Remark("T403", text)))

    def _unread(self, module: Module, block: Block) -> Iterator[Block]:
        read = {next(iter(module.attributes_read(ref)), None) for ref in module.references(block.address)}
        for name in sorted(read - block.attributes.keys(), key=str):
            yield from self.unknown(Flow(secret=False).from_attribute(module, block.address, name))

    def unknown(self, sinks: Iterable[Sink]) -> Iterator[Block]:
        for sink in sinks:
            module, block, name = sink.module, sink.block, _argument(sink)
            call = module.call(block.labels[0]) if block.type == "module" else None
            is_instance = name in ("count", "for_each") and (name == "count" or sink.whole)
            if name in _NOT_IN_STATE or block.type not in ("resource", "module"):
                continue
            if is_instance or (call and not call.target and name not in _UPDATED_IN_PLACE):
                yield block
            elif call or name == "for_each" or _ignored_changes(block) & {name, "all", "*"}:
                continue
            elif name not in _UPDATED_IN_PLACE + _UPDATED_IN_PLACE_BY_TYPE.get(block.labels[0], ()):
                yield block
            elif (module, block) not in self._updated:
                yield from self.updated(module, block)
                if block.labels[0] == "terraform_data":
                    for copy in ("input", "output"):
                        yield from self.unknown(Flow(secret=False).from_attribute(module, block.address, copy))


def _argument(sink: Sink) -> str:
    """The name of the top-level argument or nested block that the value ends up in."""
    block = sink.block
    argument = next(node for node in (sink.attribute, *sink.attribute.ancestors()) if node.parent is block)
    if isinstance(argument, Block):
        return argument.labels[0] if argument.type == "dynamic" else argument.type
    return sink.attribute.name


def _ignored_changes(block: Block) -> set[str]:
    lists = filter(None, (lifecycle.get("ignore_changes") for lifecycle in block.blocks("lifecycle")))
    return {entry.text.strip('"') for node in lists for entry in (node.children if isinstance(node, Tuple) else [node])}


def _name(block: Block) -> str:
    return ".".join(block.address)
