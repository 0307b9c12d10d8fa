"""Code reads a whole cloud-init object, which gains a `boundary` attribute."""

from collections.abc import Iterator

from codemod.analysis.dependencies.flow import Flow
from codemod.analysis.expressions.values import is_call
from codemod.archived import TEMPLATE_CLOUDINIT
from codemod.engine.kinds import Check, Objection, Rewrite
from codemod.hcl.nodes import owner
from codemod.transforms.shared.references import readings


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
    text = (
        f"the new boundary attribute does not affect the code that reads the whole object at {context.place(whole[0])}"
    )
    yield Objection(text, can_assume=True)


CHECK = Check("T102.whole-object", find, (TEMPLATE_CLOUDINIT,))
