"""A Terragrunt unit that cannot be parsed may use the block."""

import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from codemod.analysis.compatibility import versions
from codemod.analysis.files.paths import absolute_patterns
from codemod.engine.kinds import Check, Objection, Rewrite
from codemod.project.files import is_within, relative
from codemod.transforms.checks.late_files import paths_read

if TYPE_CHECKING:
    from codemod.project.terragrunt.damaged import DamagedUnit


def find(rewrite: Rewrite) -> Iterator[Objection]:
    context = rewrite.context
    overlays = context.module.workspace.repository.terragrunt
    if not (overlays and overlays.damaged):
        return
    paths = [*(member.path for member in context.module.lineage), ""]
    for unit in (unit for path in paths for unit in overlays.damaged.get(path, ())):
        for reason in _uses(rewrite, unit):
            path, line, what, _ = unit.cause
            yield Objection(f"a Terragrunt unit {reason}, and cannot be parsed: {context.show(path)}:{line}: {what}")


def _uses(rewrite: Rewrite, unit: "DamagedUnit") -> Iterator[str]:
    context = rewrite.context
    module, target = context.module, context.target
    runs_it = module.path in unit.modules
    kind, name = map(re.escape, target.address[-2:])
    if (runs_it or not unit.modules) and unit.mentions(rf"{kind}\.{name}(?![\w-])"):
        yield "may refer to the block"
    if not unit.modules:
        return
    raises_version = rewrite.fix.minimum_version(module) >= versions.REMOVED and not context.options.terraform_version
    if raises_version and unit.mentions("terraform_version_constraint"):
        yield "may rule out the version that the new code needs"
    if runs_it and not any(other.folder == unit.folder for other in module.folder.units):
        template = target.get("template") or target.get("source_dir")
        for ref in target.inputs_through_locals if template else ():
            is_in_vars = any(ref in entry.value.references for entry in target.var_entries)
            if ref.root == "var" and not is_in_vars and unit.mentions(rf"\b{re.escape(ref.address[-1])}\"?\s*[=:]"):
                yield f"may set {'.'.join(ref.address)}"
        for path in (path for node in paths_read(context) for path in absolute_patterns(node, module)):
            name = relative(path, module.path)
            if is_within(path, module.path) and os.path.exists(os.path.join(unit.folder, name)):
                yield f"has its own {name}"


CHECK = Check("T002.terragrunt-unit", find)
