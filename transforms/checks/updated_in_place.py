"""Notes the resources that the first plan may update in place."""

from collections.abc import Iterator

from codemod.engine.kinds import Check, Objection, Rewrite
from codemod.hcl.nodes import Block
from codemod.transforms.checks import deferred_in_first_plan, new_id
from codemod.transforms.shared.plans.replacements import Consequences


def find(rewrite: Rewrite) -> Iterator[Objection]:
    reasons: dict[Block, tuple[str, str]] = {}
    if result := rewrite.fix.sensitive_result:
        reasons |= {
            sink.block: ("T915.sensitive-argument", f"its {sink.attribute.name} becomes sensitive")
            for sink in result.in_state
        }
    for check in (deferred_in_first_plan, new_id) if rewrite.context.target.block.type == "resource" else ():
        changes = Consequences(rewrite.context)
        list(check.objections(rewrite, changes))  # following the first plan finds the updates too
        reasons |= {
            block: ("T915.unknown-argument", f"its {name} is known only after apply")
            for block, name in changes.updated_arguments
        }
    for block, (cause, reason) in reasons.items():
        text = f"{rewrite.context.describe(block)} may be updated in place once: {reason}"
        yield Objection(text, is_note=True, cause=cause)


CHECK = Check("T915.sensitive-argument", find)
