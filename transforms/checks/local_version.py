"""The version constraint of hashicorp/local must allow file_permission."""

from collections.abc import Iterator

from codemod.analysis.providers import constraints_nearby
from codemod.archived import TEMPLATE_DIR
from codemod.engine.kinds import Check, Objection, Rewrite


def find(rewrite: Rewrite) -> Iterator[Objection]:
    for module, limit in constraints_nearby(rewrite.context.module, "local"):
        if limit.allows_between((1, 4, 0)):
            continue
        if limit.allows_between((1, 2, 0)):
            where = rewrite.context.show(module.path)
            yield Objection(f"file_permission needs hashicorp/local 1.4, but {where} requires an older release")
        # Terraform 0.12 cannot load so old a release, so the constraint must change in any case.
        rewrite.fix.note("T909.local-version", "file_permission needs hashicorp/local 1.4 or later")


CHECK = Check("T202.local-version", find, (TEMPLATE_DIR,))
