from collections.abc import Iterator

from codemod.analysis.providers import requirement_blocks, source_of
from codemod.engine.kinds import Check, Explanation, Objection, Rewrite

T202 = Explanation(
    "T202",
    "A provider's name or pin is in the way",
    "Change the provider's declaration, then run again.",
    "The name template, local or cloudinit means another provider here.",
    'required_providers {\n  local = { source = "example/files" }\n}',
    "Give the other provider another local name.",
    heading="The name means another provider",
    can_assume=True,
)


def find(rewrite: Rewrite) -> Iterator[Objection]:
    for block in requirement_blocks(rewrite.context.module):
        for name in ("template", rewrite.rule.provider):
            if name in block.attributes and not (source := source_of(block.attributes[name])).endswith(f"/{name}"):
                yield Objection(f"the provider name {name} means {source} here")


CHECK = Check(T202, find, before_rule=True)
