from collections.abc import Iterator

from codemod.engine.kinds import Check, Explanation, Objection, Rewrite
from codemod.hcl.nodes import Block
from codemod.transforms.checks import deferred_in_first_plan, new_id
from codemod.transforms.shared.plans.replacements import Consequences

T915 = Explanation(
    "T915",
    "The first plan may show an update in place",
    "Expect it in the first plan; `codemod rehearse` shows it beforehand.",
    "Terraform updates a resource whose argument becomes sensitive, although the value stays the same. It also "
    "updates one that holds the id of a template_dir, or the result of a data source that waits for the new files. "
    "Nothing is replaced.",
    'resource "terraform_data" "upload" {\n  input = template_dir.site.id\n}',
    "Apply the plan. Later plans do not have this update.",
)


def find(rewrite: Rewrite) -> Iterator[Objection]:
    reasons: dict[Block, str] = {}
    if marks := rewrite.fix.sensitive_result:
        reasons |= {sink.block: f"its {sink.attribute.name} becomes sensitive" for sink in marks.in_state}
    for check in (deferred_in_first_plan, new_id) if rewrite.context.target.block.type == "resource" else ():
        changes = Consequences(rewrite.context)
        list(check.objections(rewrite, changes))  # following the first plan finds the updates too
        reasons |= {block: f"its {name} is known only after apply" for block, name in changes.updated_arguments}
    for block, reason in reasons.items():
        yield Objection(f"{rewrite.context.describe(block)} may be updated in place once: {reason}", is_note=True)


CHECK = Check(T915, find)
