"""A reference to the block stands where the replacement cannot be named."""

from collections.abc import Iterator

from codemod.engine.kinds import Check, Objection, Rewrite
from codemod.hcl.nodes import Block, Node, owner, top_block

_NEEDS_A_RESOURCE = ("replace_triggered_by", "expect_failures", "target")


def find(rewrite: Rewrite) -> Iterator[Objection]:
    context = rewrite.context
    for ref in context.target.references:
        block, attribute = top_block(ref), owner(ref)
        is_setting = attribute.name in _NEEDS_A_RESOURCE and isinstance(attribute.parent, Block)
        if (block.type, attribute.name) in (("import", "to"), ("removed", "from")) or (
            is_setting and (attribute.name != "target" or block.source.path.endswith((".hcl", "test.json")))
        ):
            what = attribute.name if is_setting else f"the {block.type} block"
            yield Objection(f"{what} at {context.place(ref)} can only refer to a resource or data source")
        child: Node = ref
        for node in ref.ancestors():
            if node.binds("local", child) or node.binds(context.group.prefix[0], child):
                text = f"a loop variable at {context.place(ref)} would hide the replacement"
                yield Objection(text, cause="T102.loop-variable")
            child = node


CHECK = Check("T102.needs-resource", find, before_rule=True)
