"""Finds the folders in which the user runs the engine or Terragrunt, and how it is run there."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import NamedTuple

from codemod.analysis.module import Module
from codemod.analysis.workspace import Workspace
from codemod.archived import TEMPLATE_TYPES
from codemod.hcl.scan import HclError
from codemod.programs.terraform import Terraform, TerraformError, chosen_options
from codemod.programs.terragrunt import Invocation, prepare_unit
from codemod.project.files import CONFIG_SUFFIXES, UNIT_FILE, enclosing_repository, is_within, relative
from codemod.project.options import Options
from codemod.project.redact import without_credentials
from codemod.project.scope import Scope
from codemod.results import RunError

LOCAL_STATE = ("terraform.tfstate", "terraform.tfstate.d")


class Root(NamedTuple):
    path: str
    is_unit: bool  # of Terragrunt

    @property
    def name(self) -> str:
        return relative(self.path, ".")

    @property
    def top(self) -> str:
        return enclosing_repository(self.path)


class EngineSettings(NamedTuple):
    """What the command line says about running the engine."""

    engine: str | None = None
    backend_config: Sequence[str] = ()
    var_files: Sequence[str] = ()

    def invocation(self, root: Root, folder: str, private: str) -> Invocation:
        """`folder` is the root's own, or its copy. Only the options that cannot change anything are kept."""
        try:
            found = prepare_unit(folder, self.engine, private) if root.is_unit else None
        except TerraformError as error:
            raise TerraformError(without_credentials(str(error))) from None
        found = found or Invocation(Terraform(self.engine), folder, {}, [], [])
        env = {**os.environ, **found.env}
        init = chosen_options("init", ["backend-config", "plugin-dir"], env, found.init_arguments)
        plan = chosen_options("plan", ["var", "var-file", "parallelism", "refresh"], env, found.plan_arguments)
        init += [f"-backend-config={_located(value, root)}" for value in self.backend_config]
        plan += [f"-var-file={_located(path, root)}" for path in self.var_files]
        return found._replace(init_arguments=init, plan_arguments=plan)


def with_workspace(argument: str, workspace: str) -> str:
    return argument.replace("{workspace}", workspace) if argument.startswith("-var-file=") else argument


def _located(path: str, root: Root) -> str:
    """A file is looked for in each root module, and then in the current folder."""
    found = (os.path.abspath(place) for place in (os.path.join(root.path, path), path) if os.path.isfile(place))
    return next(found, path)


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
