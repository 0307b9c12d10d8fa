from collections.abc import Iterator

from codemod.analysis.expressions.secrets import Mark
from codemod.engine.kinds import Check, Explanation, Objection, Rewrite
from codemod.transforms.shared.plans.replacements import is_in_provisioner

T916 = Explanation(
    "T916",
    "A provisioner's output becomes hidden",
    "If you need that output and it shows no secret, wrap the argument in nonsensitive().",
    "The provider dropped the sensitive mark of its vars, and the new code keeps it. Terraform prints nothing of what "
    "a provisioner writes if one of its arguments is sensitive.",
    'provisioner "local-exec" {\n  command = data.template_file.login.rendered # has a sensitive var\n}',
    "Have the command write its log to a file, or use nonsensitive(local.login).",
)


def find(rewrite: Rewrite) -> Iterator[Objection]:
    if marks := rewrite.fix.sensitive_result:
        for block in dict.fromkeys(sink.block for sink in marks.sinks if is_in_provisioner(sink)):
            if marks.mark is Mark.SENSITIVE:
                name = rewrite.context.describe(block)
                yield Objection(
                    f"a provisioner of {name} gets a sensitive value, so its output is hidden", is_note=True
                )


CHECK = Check(T916, find)
