from collections.abc import Iterator

from codemod.engine.kinds import Check, Objection, Rewrite
from codemod.hcl.nodes import Block, Node, owner, top_block
from codemod.transforms.codes import T102

CAUSE = T102.also(
    "A reference cannot name the replacement",
    "Something needs the block to stay a resource or data source, such as replace_triggered_by, an import block or "
    "a test's override. Or a loop variable around the reference is named like the replacement, such as local.",
    "lifecycle {\n  replace_triggered_by = [template_file.boot]\n}",
    "Trigger on a terraform_data resource whose input is the rendered text. Rename a loop variable.",
)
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
            yield Objection(f"{what} at {context.place(ref)} needs it to stay what it is")
        child: Node = ref
        for node in ref.ancestors():
            if node.binds("local", child) or node.binds(context.unit.prefix[0], child):
                yield Objection(f"a loop variable at {context.place(ref)} would hide the replacement")
            child = node


CHECK = Check(CAUSE, find, before_rule=True)
