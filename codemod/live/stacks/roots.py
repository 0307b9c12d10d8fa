"""Finds the folders in which the user runs the engine or Terragrunt."""

from __future__ import annotations

import os
import re

from codemod.analysis.module import Module
from codemod.analysis.workspace import Workspace, read_module
from codemod.archived import TEMPLATE_TYPES
from codemod.hcl.scan import HclError
from codemod.live.copies.private_tree import shown_path
from codemod.live.stacks.stack import DATA_FOLDER, LOCAL_STATE, Root
from codemod.project.files import CONFIG_SUFFIXES, LOCK_FILE, UNIT_FILE, is_within, relative
from codemod.project.repository import Repository
from codemod.project.scope import Scope
from codemod.results import RunError

_NOT_DEPLOYED = re.compile(r"(?:^|/)(?:examples?|samples?|tests?|testdata|fixtures?|modules)(?:/|$)")


class Unreadable(Exception):
    """Code that could hold the block cannot be seen."""


def module_at(path: str, repository: Repository | None = None) -> Module:
    """The module in a folder, on its own. Raises Unreadable."""
    try:
        module = read_module(repository or Repository(), os.path.realpath(path), TEMPLATE_TYPES)
    except OSError as error:
        raise Unreadable(f"cannot read {shown_path(path)}: {error.strerror}") from None
    if errors := module.folder.errors:
        raise Unreadable(f"{shown_path(errors[0].path)}: {errors[0].message}")
    return module


def hidden_backend(module: Module) -> str:
    """A syntax error that may hide a backend block, with its place. Empty if there is none."""
    for file in module.files_with("terraform"):
        for start, end, error in file.damage:
            if re.search(r'\b(?:backend|cloud)\b\s*["{:\w]', file.searchable[start:end]):
                return f"{relative(file.path, '.')}:{file.line(error.position)}: {error}"
    return ""


def is_runnable(folder: str) -> bool:
    return os.path.isdir(folder) and any(
        name == UNIT_FILE or name.endswith(CONFIG_SUFFIXES) for name in os.listdir(folder)
    )


def root_at(folder: str) -> Root:
    # Without code, every block would seem to be gone.
    if not is_runnable(folder):
        raise RunError(
            f"{folder} has no Terraform files: name the folder in which you run `init`, or pass --all-stacks"
        )
    path = os.path.realpath(folder)
    return Root(path, os.path.isfile(os.path.join(path, UNIT_FILE)))


def find_roots(scope: Scope) -> list[Root]:
    """The root modules and the Terragrunt units in or below the given paths."""
    if scope.errors:
        raise RunError(f"{relative(scope.errors[0].path, '.')}: {scope.errors[0].message}")
    repository = scope.repository
    modules = Workspace(repository, list(repository.folders.values())).modules
    called = {call for folder in repository.folders.values() for call in folder.calls}
    asked = (module for path, module in modules.items() if scope.includes(path))
    found = {module.path: Root(module.path, False) for module in asked if _is_root(module, called)}
    found |= {path: Root(path, True) for unit in repository.units if scope.includes(path := unit.site.folder)}
    for path in scope.trees:
        if is_runnable(path) and scope.includes(path) and not any(is_within(other, path) for other in found):
            found[path] = root_at(path)
    return sorted(found.values())


def _is_root(module: Module, called: set[str]) -> bool:
    """The backend block of a module that units run is there for them to fill."""
    try:
        is_run_here = not module.folder.units or DATA_FOLDER in module.names
        if (is_run_here and (module.keeps_state or hidden_backend(module))) or not module.names.isdisjoint(LOCAL_STATE):
            return True
        return not module.folder.units and module.path not in called and _seems_deployed(module)
    except (HclError, OSError):
        return True  # it is then named with its error


def _seems_deployed(module: Module) -> bool:
    """Of a module without a backend block, which a pipeline may add."""
    if _NOT_DEPLOYED.search(relative(module.path, module.top)):
        return False
    has_root_files = any(
        name in (LOCK_FILE, "terraform.tfvars") or name.endswith((".auto.tfvars", ".tfbackend"))
        for name in module.names
    )
    return has_root_files or any(block.attributes.keys() - {"alias", "version"} for block in module.blocks("provider"))
