from collections.abc import Iterator

from codemod.analysis.dependencies.flow import Flow
from codemod.analysis.expressions.values import is_call
from codemod.archived import TEMPLATE_CLOUDINIT
from codemod.engine.kinds import Check, Objection, Rewrite
from codemod.hcl.nodes import owner
from codemod.transforms.codes import T102
from codemod.transforms.shared.references import readings

CAUSE = T102.also(
    "A whole cloud-init object is read",
    "cloudinit_config has one more attribute, boundary. Code that encodes, lists or compares the object sees it.",
    "value = jsonencode(data.template_cloudinit_config.node)",
    "Read single attributes.",
)


def find(rewrite: Rewrite) -> Iterator[Objection]:
    context = rewrite.context
    whole = [reading.ref for reading in readings(context.target) if not reading.attribute and not reading.is_dependency]
    if not whole or (context.target.is_multiple and not Flow(secret=False).may_read(context.module, whole, "part")):
        return
    for ref in whole:
        is_all_instances = context.target.is_multiple and ref.is_whole_or_splat
        functions = ("jsonencode", "yamlencode") if is_all_instances else ("jsonencode", "yamlencode", "keys")
        is_trigger = ref.parent is owner(ref) and owner(ref).name == "triggers_replace"
        if is_trigger or (ref.parent and is_call(ref.parent, *functions)):
            yield Objection(f"{context.place(ref)} reads the whole object, which gains a boundary attribute")
    text = f"what reads the whole object at {context.place(whole[0])} does not mind its new boundary attribute"
    yield Objection(text, can_assume=True)


CHECK = Check(CAUSE, find, (TEMPLATE_CLOUDINIT,))
