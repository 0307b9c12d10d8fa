"""Notes what the migration may do to a module's external callers."""

from collections.abc import Iterator

from codemod.analysis.dependencies.graph import may_be_a_library
from codemod.archived import TEMPLATE_CLOUDINIT, TEMPLATE_DIR
from codemod.engine.kinds import Check, Objection, Rewrite


def find(rewrite: Rewrite) -> Iterator[Objection]:
    target = rewrite.context.target
    result = rewrite.fix.sensitive_result
    is_updated = result is not None and bool(result.in_state)
    if (target.block.type == "resource" or is_updated) and any(map(may_be_a_library, target.module.roots)):
        text = "the first plan changes this module, so an external caller's data sources that depend on it are deferred"
        yield Objection(text, is_note=True)
        if target.kind == TEMPLATE_DIR:
            text = "an external caller may lose a file if a resource with create_before_destroy depends on the files"
            yield Objection(text, is_note=True, cause="T922.create-before-destroy")
        if target.kind == TEMPLATE_CLOUDINIT and target.block.type == "resource":
            text = "it is now a data source, which depends_on on an external caller's module block defers in any plan"
            yield Objection(text, is_note=True, cause="T922.cloudinit-depends-on")


CHECK = Check("T922.depends-on", find)
