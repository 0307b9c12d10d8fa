"""Where a maintainer would look for a module's `terraform` block."""

from __future__ import annotations

import os

from codemod.analysis.module import Module, is_override
from codemod.archived import PROVIDER_NAME
from codemod.hcl.file import HclFile
from codemod.project.scope import Scope

_USUAL_NAMES = ("versions.tf", "version.tf", "terraform.tf", "providers.tf", "provider.tf")


def settings_file(module: Module, scope: Scope, otherwise: HclFile) -> HclFile:
    """The file for a new `terraform` block. Every engine reads it, no other module does, and no unit replaces it."""
    by_name = {os.path.basename(file.path): file for file in module.files}
    with_providers = [
        os.path.basename(b.source.path) for b in module.blocks("provider") if b.labels != (PROVIDER_NAME,)
    ]
    for name in (*_USUAL_NAMES, *with_providers, "main.tf"):
        file = by_name.get(name)
        if file is None or not name.endswith(".tf") or name.removesuffix("tf") + "tofu" in module.names:
            continue
        if file.path in module.folder.overwritten:
            continue
        is_own = len(module.workspace.modules_holding(file)) == 1 and os.path.dirname(file.path) == module.path
        if is_own and scope.may_write(file.path) and not file.damage and not any(map(is_override, file.blocks)):
            return file
    return otherwise
