"""Notes the provisioners whose output Terraform hides once the block's result is sensitive."""

from collections.abc import Iterator

from codemod.analysis.expressions.secrets import Sensitivity
from codemod.engine.kinds import Check, Objection, Rewrite
from codemod.transforms.shared.plans.replacements import is_in_provisioner


def find(rewrite: Rewrite) -> Iterator[Objection]:
    if result := rewrite.fix.sensitive_result:
        for block in dict.fromkeys(sink.block for sink in result.sinks if is_in_provisioner(sink)):
            if result.sensitivity is Sensitivity.SENSITIVE:
                name = rewrite.context.describe(block)
                yield Objection(
                    f"a provisioner of {name} gets a sensitive value, so its output is hidden", is_note=True
                )


CHECK = Check("T916.hidden-output", find)
