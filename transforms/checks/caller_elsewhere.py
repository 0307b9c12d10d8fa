from collections.abc import Iterator

from codemod.analysis.dependencies.graph import may_be_a_library
from codemod.archived import TEMPLATE_DIR
from codemod.engine.kinds import Check, Explanation, Objection, Rewrite

T922 = Explanation(
    "T922",
    "A caller elsewhere may depend on the module",
    "If other repositories call this module, plan each of them before you release it.",
    "The module has no backend and no caller here, so it may be a library. The first plan drops its template "
    "resource, or updates a resource whose argument becomes sensitive. That defers a caller's data source or module "
    "that has the call in depends_on, and what is made from it may be replaced. "
    "For a template_dir, a caller's resource with create_before_destroy that depends on the "
    "files passes that on: an edited template then loses its file, or the first apply fails with a cycle.",
    'data "aws_ami" "base" { # in the caller\n  depends_on = [module.library]\n}',
    "In the caller, apply the module first with -target. Remove create_before_destroy there, or the dependency on "
    "the files. With both in one repository, codemod checks these as T403 and T407.",
    stays_open=True,
)


def find(rewrite: Rewrite) -> Iterator[Objection]:
    target = rewrite.context.target
    marks = rewrite.fix.sensitive_result
    is_updated = marks is not None and bool(marks.in_state)
    if (target.block.type == "resource" or is_updated) and any(map(may_be_a_library, target.module.roots)):
        text = "a caller elsewhere may replace a resource if it has this module in a depends_on"
        if target.kind == TEMPLATE_DIR:
            text += ", or lose a file if a resource with create_before_destroy depends on the files"
        yield Objection(text, is_note=True)


CHECK = Check(T922, find)
