from collections.abc import Iterator

from codemod.analysis.expressions.secrets import Mark, may_be_secret
from codemod.archived import TEMPLATE_DIR
from codemod.engine.kinds import Check, Explanation, Objection, Rewrite
from codemod.transforms.shared.sensitive.new_marks import place_of

T501 = Explanation(
    "T501",
    "A secret would reach for_each or an import",
    "Key the for_each on something that is not secret, then run again.",
    "The provider dropped the sensitive mark of its vars. A function keeps it, and for_each and an "
    "import's id reject a sensitive value. Where the keys plainly hold no secret, the mark is dropped again (T921).",
    'for_each = toset(split("\\n", data.template_file.users.rendered))',
    "Build the keys from plain values, or wrap them in nonsensitive() if they may be shown.",
)


def find(rewrite: Rewrite) -> Iterator[Objection]:
    context = rewrite.context
    if context.target.kind == TEMPLATE_DIR and may_be_secret(context.target.get("source_dir"), context.module):
        yield Objection("source_dir is made from a secret, and for_each rejects a sensitive list of files")
    marks = rewrite.fix.sensitive_result
    if marks and marks.rejected_by and marks.mark is Mark.SENSITIVE:
        yield Objection(f"its result would now be sensitive, and {place_of(context, marks.rejected_by)} rejects that")


CHECK = Check(T501, find)
