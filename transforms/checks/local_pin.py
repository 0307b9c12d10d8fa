from collections.abc import Iterator

from codemod.analysis.providers import constraints_nearby
from codemod.archived import TEMPLATE_DIR
from codemod.engine.kinds import Check, Explanation, Objection, Rewrite
from codemod.transforms.checks.provider_name import T202

CAUSE = T202.also(
    "The local provider's pin is too old",
    "file_permission came in hashicorp/local 1.4.",
    'required_providers {\n  local = "~> 1.2.0"\n}',
    "Raise the pin to 1.4 or later.",
)
T909 = Explanation(
    "T909",
    "The local provider's pin is too old",
    "Raise the pin of hashicorp/local to 1.4 or later.",
    "The new local_file sets file_permission, which came in hashicorp/local 1.4. The module is still written for "
    "Terraform 0.11 and pins an older release.",
    'provider "local" {\n  version = "1.0.0"\n}',
    "Raise the pin when you upgrade the module, and run `terraform init -upgrade`.",
)


def find(rewrite: Rewrite) -> Iterator[Objection]:
    for module, limit in constraints_nearby(rewrite.context.module, "local"):
        if limit.allows_between((1, 4, 0)):
            continue
        if limit.allows_between((1, 2, 0)):
            where = rewrite.context.show(module.path)
            yield Objection(f"file_permission needs hashicorp/local 1.4, but {where} pins an older one")
        # That old, it cannot be loaded by Terraform 0.12, so the pin must be raised in any case.
        rewrite.fix.note(T909.code, "raise the pin of hashicorp/local to 1.4 or later, for file_permission")


CHECK = Check(CAUSE, find, (TEMPLATE_DIR,))
