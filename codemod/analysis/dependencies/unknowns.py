"""What a value that is known only after apply holds back: the data sources and file functions that it reaches."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from codemod.analysis.dependencies.flow import Flow, Sink
from codemod.analysis.dependencies.graph import all_references, consumers, is_listed, may_be_a_library
from codemod.analysis.expressions.functions import MAY_CHOOSE
from codemod.analysis.expressions.values import reads_a_file
from codemod.analysis.module import Module
from codemod.analysis.remember import remembered
from codemod.hcl.nodes import Address, Block, Call, Conditional, Loop, Node, Ref, owner, top_block
from codemod.hcl.template import Tag, Template
from codemod.lazy import cached_property

# These give the same result whenever they are read.
_ONLY_COMPUTE = (
    *("template_", "cloudinit_", "ct_config", "ignition_"),
    *("aws_iam_policy_document", "google_iam_policy", "null_data_source"),
)
_COMPUTED_PATH = r"file\w*+\([^)]{0,200}?(?:template_file|local)\."


def reads_the_world(block: Block) -> bool:
    """Whether it is a data source whose result depends on when it is read."""
    if block.type != "data" or block.labels[0].startswith(_ONLY_COMPUTE):
        return False
    return block.labels[0] != "archive_file" or bool(block.get("source_dir") or block.get("source_file"))


def computed_sinks(module: Module, block: Block, flow: Flow | None = None) -> Iterator[Sink]:
    """Where the attributes go that are unknown while a data source is deferred. Its own arguments are not."""
    read = {next(iter(module.attributes_read(ref)), None) for ref in module.references(block.address)}
    for name in sorted(read - block.attributes.keys(), key=str):
        yield from (flow or Flow(secret=False)).from_attribute(module, block.address, name)


def deferred_by_naming(module: Module, references: Iterable[Ref]) -> list[Block]:
    """The data sources that these references to a resource defer. For one that renders text, those that read it."""
    found: list[Block] = []
    for block in dict.fromkeys(map(top_block, references)):
        if block.type == "data":
            found += Reach(module, block.address).deferred if block.labels[0].startswith("template_") else [block]
    return list(dict.fromkeys(found))


class Reach:
    """Where a block's rendered text goes."""

    def __init__(self, module: Module, address: Address) -> None:
        self.module, self.address = module, address
        self._flow = Flow(secret=False)

    @cached_property
    def _references(self) -> list[Ref]:
        return all_references(self.module, self.address)

    @cached_property
    def may_matter(self) -> bool:
        """A quick test of whether it can get to a data source, a file function or another module."""
        blocks = consumers(self.module, self._references)
        return _may_compute_a_path(self.module) or any(block.type != "resource" for block in blocks)

    @property
    def is_only_text(self) -> bool:
        """Whether nothing else of the block is read."""
        names = (self.module.attributes_read(ref) for ref in self._references if not is_listed(ref))
        return all(found in (["rendered"], ["id"]) for found in names)

    @cached_property
    def _sinks(self) -> list[Sink]:
        return [
            sink for name in ("rendered", "id") for sink in self._flow.from_attribute(self.module, self.address, name)
        ]

    @cached_property
    def _data_sources(self) -> list[tuple[Module, Block]]:
        found = dict.fromkeys((sink.module, sink.block) for sink in self._sinks if sink.attribute.name != "depends_on")
        return [(module, block) for module, block in found if block.type == "data"]

    @cached_property
    def _beyond_readers(self) -> tuple[set[tuple[Module, Block]], set[Call]]:
        """The blocks and calls that take the result of a data source that reads the world, and so wait with it."""
        flow = Flow(secret=False)
        readers = (found for found in self._data_sources if reads_the_world(found[1]))
        sinks = [sink for module, block in readers for sink in computed_sinks(module, block, flow)]
        blocks = {(sink.module, sink.block) for sink in sinks if sink.attribute.name != "depends_on"}
        return blocks, {call for call, _ in flow.calls}

    @cached_property
    def first_readers(self) -> list[tuple[Module, Block]]:
        """The data sources that read the world, and that no other such data source holds back."""
        later, _ = self._beyond_readers
        return [found for found in self._data_sources if reads_the_world(found[1]) and found not in later]

    @cached_property
    def file_calls(self) -> list[Call]:
        """The same for the file functions that take it for a path."""
        _, later = self._beyond_readers
        paths = (call for call, argument in self._flow.calls if reads_a_file(call) and argument is call.children[0])
        return [call for call in paths if call not in later]

    @cached_property
    def deferred(self) -> list[Block]:
        """The data sources of its own module that are deferred with it, or that must be."""
        return [
            block
            for module, block in self._data_sources
            if module is self.module and not block.labels[0].startswith("template_")
            if (module, block) in self.first_readers or self.always_reaches(block)
        ]

    @property
    def leaves_repository(self) -> bool:
        outputs = (sink for sink in self._sinks if sink.block.type == "output" and sink.attribute.name == "value")
        later, _ = self._beyond_readers
        return any(may_be_a_library(sink.module) and (sink.module, sink.block) not in later for sink in outputs)

    def always_reaches(self, reader: Block) -> bool:
        """Whether no condition or count can keep the text from this block."""
        seen, pending = {self.address}, [self.address]
        while pending:
            for ref in self.module.references(pending.pop()):
                block = top_block(ref)
                if is_listed(ref) or _may_be_skipped(ref, self.module):
                    continue
                if block is reader:
                    return True
                address = ("local", owner(ref).name) if block.type == "locals" else block.address
                if block.type in ("locals", "data") and address not in seen:
                    seen.add(address)
                    pending.append(address)
        return False


@remembered
def _may_compute_a_path(module: Module) -> bool:
    return any(re.search(_COMPUTED_PATH, file.text) for file in module.files)


def _may_be_skipped(ref: Ref, module: Module) -> bool:
    if ref.is_whole_or_splat and module.is_multiple(ref.address):  # it may have no instance
        return owner(ref).name != "for_each"
    return any(map(_chooses, ref.ancestors()))


def _chooses(node: Node) -> bool:
    if isinstance(node, Template):
        return any(tag.kind != "value" for tag in node.tags)
    if isinstance(node, Block):
        return node.type == "dynamic"
    if isinstance(node, Call):
        return node.name in MAY_CHOOSE
    return isinstance(node, Conditional | Loop) and not isinstance(node, Tag)
