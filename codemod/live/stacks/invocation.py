"""How the engine is run for a stack: the program, its folder, its environment and its options."""

from __future__ import annotations

import os

from codemod.live.copies import units
from codemod.live.copies.private_tree import PrivateTree
from codemod.live.stacks.discovery.pairing import conflicts
from codemod.live.stacks.engines import EngineChoice
from codemod.live.stacks.roots import module_at
from codemod.live.stacks.stack import Stack
from codemod.programs.terraform import TerraformError, chosen_options
from codemod.programs.terragrunt import Invocation
from codemod.project.redact import without_credentials


def invocation(
    stack: Stack, folder: str, private: str, *, plans: bool = True, tree: PrivateTree | None = None
) -> Invocation:
    """`folder` is the root module's own, or its copy in `tree`. Only the options that cannot change anything are kept.

    An engine that `plans` must be recent enough for a rehearsal.
    """
    if stack.problem:
        raise TerraformError(stack.problem)
    try:
        found = units.prepare(stack, folder, private, tree) if stack.root.is_unit else None
    except TerraformError as error:
        raise TerraformError(without_credentials(str(error))) from None
    if not found:
        engine = EngineChoice(stack, module_at(folder)).for_reading(plans=plans)
        found = Invocation(engine, folder, {}, [], [], stack.root.path)
    own = dict(stack.env) | found.env
    env = {**os.environ, **own}
    init = chosen_options("init", ["backend-config", "plugin-dir"], env, found.init_arguments)
    plan = chosen_options("plan", ["var", "var-file", "parallelism", "refresh"], env, found.plan_arguments)
    init += [f"-backend-config={value}" for value in stack.backend_config]
    plan += [f"-var-file={path}" for path in stack.var_files]
    return found._replace(env=own, init_arguments=init, plan_arguments=plan)


def plan_options(stack: Stack, call: Invocation, workspace: str) -> list[str]:
    """The options of `plan` in one workspace. Raises TerraformError where its var files would be a guess."""
    named_after = [path for name, path in stack.workspace_var_files if name == workspace]
    if ambiguity := stack.ambiguity or next(conflicts(named_after), ""):
        raise TerraformError(f"{ambiguity}. Pass --var-file, or declare a [[stack]]: `codemod stacks` prints one")
    for_all = [path for name, path in stack.workspace_var_files if named_after and not name]
    return [f"-var-file={path}" for path in for_all + named_after] + [
        _with_workspace(argument, workspace) for argument in call.plan_arguments
    ]


def variable_options(call: Invocation) -> list[str]:
    """OpenTofu lets variables decide a backend and a module's source."""
    shared = (argument for argument in call.plan_arguments if _with_workspace(argument, "") == argument)
    return [argument for argument in shared if call.engine.is_tofu and argument.startswith("-var")]


def _with_workspace(argument: str, workspace: str) -> str:
    return argument.replace("{workspace}", workspace) if argument.startswith("-var-file=") else argument
