"""The name of the old or the new provider means another provider in the module."""

from collections.abc import Iterator

from codemod.analysis.providers import requirement_blocks, source_of
from codemod.engine.kinds import Check, Objection, Rewrite


def find(rewrite: Rewrite) -> Iterator[Objection]:
    for block in requirement_blocks(rewrite.context.module):
        for name in ("template", rewrite.rule.provider):
            if name in block.attributes and not (source := source_of(block.attributes[name])).endswith(f"/{name}"):
                yield Objection(f"the provider name {name} refers to {source} in this module")


CHECK = Check("T202.provider-name", find, before_rule=True)
