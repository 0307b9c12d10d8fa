"""What a value that is known only after apply holds back: the data sources and file functions that it reaches."""

from __future__ import annotations

import re
from collections.abc import Iterable

from codemod.analysis.dependencies.certainty import SurelyDeferred, deferred_by_name, deferred_with
from codemod.analysis.dependencies.flow import Flow, Sink
from codemod.analysis.dependencies.graph import all_references, consuming_blocks, is_listed, may_be_a_library
from codemod.analysis.expressions.values import reads_a_file
from codemod.analysis.module import Module
from codemod.analysis.remember import remembered
from codemod.hcl.nodes import Address, Block, Call, Ref
from codemod.lazy import cached_property

# These give the same result whenever they are read.
_ONLY_COMPUTE = (
    *("template_", "cloudinit_", "ct_config", "ignition_"),
    *("aws_iam_policy_document", "google_iam_policy", "null_data_source"),
)
_COMPUTED_PATH = r"file\w*+\([^)]{0,200}?(?:template_file|local)\."


def reads_the_world(block: Block) -> bool:
    """Whether a block is a data source whose result depends on when it is read."""
    if block.type != "data" or block.labels[0].startswith(_ONLY_COMPUTE):
        return False
    return block.labels[0] != "archive_file" or bool(block.get("source_dir") or block.get("source_file"))


def deferred_by_naming(module: Module, references: Iterable[Ref]) -> list[SurelyDeferred]:
    """The data sources that these references to a resource defer. For one that renders text, those that read it."""
    found: list[SurelyDeferred] = []
    for block in deferred_by_name(references):
        found += Reach(module, block.address).deferred if block.labels[0].startswith("template_") else [block]
    return list(dict.fromkeys(found))


def _may_defer(sink: Sink) -> bool:
    """Whether an unknown value here may defer its block. What count and for_each hold is not sent to the provider."""
    name = sink.attribute.name
    if sink.attribute.parent is sink.block:
        return name not in ("count", "for_each", "depends_on")
    return name != "for_each" or sink.whole


class Reach:
    """Where a block's rendered text may go, and which data sources it surely defers."""

    def __init__(self, module: Module, address: Address) -> None:
        self.module, self.address = module, address
        self._flow = Flow(secret=False, ends_at=reads_the_world)

    @cached_property
    def _references(self) -> list[Ref]:
        return all_references(self.module, self.address)

    @cached_property
    def may_matter(self) -> bool:
        """A quick test of whether the text can get to a data source, a file function or another module."""
        blocks = consuming_blocks(self.module, self._references)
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
        found = dict.fromkeys((sink.module, sink.block) for sink in self._sinks if _may_defer(sink))
        return [(module, block) for module, block in found if block.type == "data"]

    @cached_property
    def consumers(self) -> list[tuple[Module, Block]]:
        """The data sources that read the world and may use the text, other than through such a data source's result."""
        return [found for found in self._data_sources if reads_the_world(found[1])]

    @cached_property
    def _beyond_consumers(self) -> tuple[set[tuple[Module, Block]], set[Call]]:
        """The blocks and calls that take the result of a data source that reads the world, and so wait with it."""
        flow = Flow(secret=False)
        consumers = (found for found in self.consumers if found[0] is not self.module or found[1] in self.deferred)
        sinks = [sink for module, block in consumers for sink in flow.from_results(module, block)]
        return {(sink.module, sink.block) for sink in sinks if _may_defer(sink)}, {call for call, _ in flow.calls}

    @cached_property
    def deferred(self) -> list[SurelyDeferred]:
        """The data sources of its own module that are always deferred with it, but for the provider's own."""
        own = (block for module, block in self._data_sources if module is self.module)
        candidates = (block for block in own if not block.labels[0].startswith("template_"))
        return deferred_with(self.module, [self.address], candidates)

    @cached_property
    def first_deferred(self) -> list[SurelyDeferred]:
        """The deferred data sources that read the world, and that no other such data source surely defers."""
        consumers = list(filter(reads_the_world, self.deferred))
        later, _ = self._beyond_consumers
        maybe_later = [block for block in consumers if (self.module, block) in later]
        held_back = set(deferred_with(self.module, (block.address for block in consumers), maybe_later))
        return [block for block in consumers if block not in held_back]

    @cached_property
    def unordered_consumers(self) -> list[tuple[Module, Block]]:
        """The consumers that gain no depends_on: they are in another module, or only may use the text."""
        later, _ = self._beyond_consumers
        served = {(self.module, block) for block in self.deferred}
        return [found for found in self.consumers if found not in served and found not in later]

    @cached_property
    def file_calls(self) -> list[Call]:
        """The file functions that may take the text as a path, and that no deferred data source holds back."""
        _, later = self._beyond_consumers
        paths = (call for call, argument in self._flow.calls if reads_a_file(call) and argument is call.children[0])
        return [call for call in paths if call not in later]

    @property
    def leaves_repository(self) -> bool:
        outputs = (sink for sink in self._sinks if sink.block.type == "output" and sink.attribute.name == "value")
        later, _ = self._beyond_consumers
        return any(may_be_a_library(sink.module) and (sink.module, sink.block) not in later for sink in outputs)


@remembered
def _may_compute_a_path(module: Module) -> bool:
    return any(re.search(_COMPUTED_PATH, file.text) for file in module.files)
