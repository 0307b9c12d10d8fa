"""A result that becomes sensitive would reach for_each or an import, which reject it."""

from collections.abc import Iterator

from codemod.analysis.expressions.secrets import Sensitivity, may_be_secret
from codemod.archived import TEMPLATE_DIR
from codemod.engine.kinds import Check, Objection, Rewrite
from codemod.transforms.shared.sensitive.new_sensitivity import place_of


def find(rewrite: Rewrite) -> Iterator[Objection]:
    context = rewrite.context
    if context.target.kind == TEMPLATE_DIR and may_be_secret(context.target.get("source_dir"), context.module):
        yield Objection(
            "source_dir is sensitive, so for_each would reject the list of files", cause="T501.sensitive-source-dir"
        )
    result = rewrite.fix.sensitive_result
    if result and result.rejected_by and result.sensitivity is Sensitivity.SENSITIVE:
        yield Objection(f"its result would now be sensitive, and {place_of(context, result.rejected_by)} rejects that")


CHECK = Check("T501.sensitive-result", find)
