"""Finds the folders in which the user runs the engine or Terragrunt."""

from __future__ import annotations

import os
from collections.abc import Sequence

from codemod.analysis.module import Module
from codemod.analysis.workspace import Workspace
from codemod.archived import TEMPLATE_TYPES
from codemod.hcl.scan import HclError
from codemod.live.stacks.stack import LOCAL_STATE, Root
from codemod.project.files import CONFIG_SUFFIXES, UNIT_FILE, is_within, relative
from codemod.project.options import Options
from codemod.project.scope import Scope
from codemod.results import RunError


def root_at(folder: str) -> Root:
    path = os.path.realpath(folder)
    names = os.listdir(path)
    is_unit = UNIT_FILE in names
    # Without code, every block would seem to be gone.
    if not is_unit and not any(name.endswith(CONFIG_SUFFIXES) for name in names):
        raise RunError(f"{folder} has no Terraform files: name the folder in which you run `init`")
    return Root(path, is_unit)


def find_roots(paths: Sequence[str], options: Options | None = None) -> list[Root]:
    """The modules with a backend or local state, and the Terragrunt units, in or below the paths."""
    scope = Scope(paths, options or Options(), TEMPLATE_TYPES)
    if scope.errors:
        raise RunError(f"{relative(scope.errors[0].path, '.')}: {scope.errors[0].message}")
    repository = scope.repository
    modules = Workspace(repository, list(repository.folders.values())).modules
    asked = (module for path, module in modules.items() if scope.includes(path))
    found = {module.path: Root(module.path, False) for module in asked if _has_state(module)}
    found |= {path: Root(path, True) for unit in repository.units if scope.includes(path := unit.site.folder)}
    for path in map(os.path.realpath, paths):
        is_runnable = path in modules or os.path.isfile(os.path.join(path, UNIT_FILE))
        if is_runnable and not any(is_within(other, path) for other in found):
            found[path] = root_at(path)
    if not found:
        raise RunError(f"no module with a backend or local state, and no Terragrunt unit, in {', '.join(paths)}")
    return sorted(found.values())


def _has_state(module: Module) -> bool:
    """The backend block of a module that units run is there for them to fill."""
    try:
        is_run_here = not module.folder.units or ".terraform" in module.names
        return (is_run_here and module.keeps_state) or not module.names.isdisjoint(LOCAL_STATE)
    except (HclError, OSError):
        return True  # it is then named with its error
