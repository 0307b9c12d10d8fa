"""How the engine is run for a stack: the program, its folder, its environment and its options."""

from __future__ import annotations

import os

from codemod.live.stacks.stack import Stack
from codemod.programs.terraform import Terraform, TerraformError, chosen_options
from codemod.programs.terragrunt import Invocation, prepare_unit
from codemod.project.redact import without_credentials


def invocation(stack: Stack, folder: str, private: str) -> Invocation:
    """`folder` is the root module's own, or its copy. Only the options that cannot change anything are kept."""
    if stack.problem:
        raise TerraformError(stack.problem)
    try:
        found = prepare_unit(folder, stack.engine or None, private) if stack.root.is_unit else None
    except TerraformError as error:
        raise TerraformError(without_credentials(str(error))) from None
    found = found or Invocation(Terraform(stack.engine or None), folder, {}, [], [])
    own = dict(stack.env) | found.env
    env = {**os.environ, **own}
    init = chosen_options("init", ["backend-config", "plugin-dir"], env, found.init_arguments)
    plan = chosen_options("plan", ["var", "var-file", "parallelism", "refresh"], env, found.plan_arguments)
    init += [f"-backend-config={value}" for value in stack.backend_config]
    plan += [f"-var-file={path}" for path in stack.var_files]
    return found._replace(env=own, init_arguments=init, plan_arguments=plan)


def plan_options(stack: Stack, call: Invocation, workspace: str) -> list[str]:
    """The options of `plan` in one workspace."""
    named_after = [f"-var-file={path}" for name, path in stack.workspace_var_files if name == workspace]
    return named_after + [_with_workspace(argument, workspace) for argument in call.plan_arguments]


def variable_options(call: Invocation) -> list[str]:
    """OpenTofu lets variables decide a backend and a module's source."""
    shared = (argument for argument in call.plan_arguments if _with_workspace(argument, "") == argument)
    return [argument for argument in shared if call.engine.is_tofu and argument.startswith("-var")]


def _with_workspace(argument: str, workspace: str) -> str:
    return argument.replace("{workspace}", workspace) if argument.startswith("-var-file=") else argument
