from collections.abc import Iterator

from codemod.analysis.compatibility import versions
from codemod.engine.kinds import Check, Explanation, Objection, Rewrite

T201 = Explanation(
    "T201",
    "A version pin rules out the replacement",
    "Upgrade to the version that is needed, or migrate the block by hand.",
    "templatefile needs Terraform 0.12 and templatestring 1.9. The module, one that runs with it or a pin "
    "file forbids that version.",
    'terraform {\n  required_version = "~> 1.5.0"\n}',
    "Upgrade Terraform and pass --terraform-version, which also rewrites required_version. Or move the "
    "template into a file, so that templatefile can read it.",
)


def find(rewrite: Rewrite) -> Iterator[Objection]:
    context = rewrite.context
    for minimums, feature in rewrite.fix.needs.items():
        if reason := context.forbidden(minimums):
            program, minimum = versions.minimum_for(context.module, minimums)
            text = f"{feature} needs {program} {versions.show(minimum)}, but {reason}"
            if not context.options.terraform_version:
                text += "; if a newer version runs it, pass that as --terraform-version"
            yield Objection(text)


CHECK = Check(T201, find)
