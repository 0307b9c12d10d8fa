"""A version constraint rules out the Terraform release that the new code needs."""

from collections.abc import Iterator

from codemod.analysis.compatibility import versions
from codemod.engine.kinds import Check, Objection, Rewrite


def find(rewrite: Rewrite) -> Iterator[Objection]:
    context = rewrite.context
    for minimums, feature in rewrite.fix.needs.items():
        if reason := context.forbidden(minimums):
            program, minimum = versions.minimum_for(context.module, minimums)
            text = f"{feature} needs {program} {versions.show(minimum)}, but {reason}"
            if not context.options.terraform_version:
                text += "; if a newer version runs it, pass that as --terraform-version"
            yield Objection(text)


CHECK = Check("T201.terraform-version", find)
