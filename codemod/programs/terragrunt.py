"""Asks the user's terragrunt where and how it would run the engine for a unit."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

from codemod.programs.terraform import Terraform, TerraformError, run_program

_MARK = "-codemod-record"
_RECORD = "import json, os, sys; json.dump([os.getcwd(), dict(os.environ), sys.argv[2:]], open(sys.argv[1], 'w'))"
# These would create a bucket, or put the working folder elsewhere.
_UNSET = ("TG_BACKEND_BOOTSTRAP", "TG_DOWNLOAD_DIR", "TERRAGRUNT_DOWNLOAD", "TG_WORKING_DIR", "TG_ALL")


class Invocation(NamedTuple):
    """How the engine is run for one root module."""

    engine: Terraform
    folder: str
    env: dict[str, str]
    init_arguments: list[str]
    plan_arguments: list[str]


def prepare_unit(unit: str, engine_name: str | None, private: str, env: Mapping[str, str] | None = None) -> Invocation:
    """Has Terragrunt fetch the source and write its generated files. `private` is a folder for our own files."""
    if os.name == "nt":
        raise TerraformError("Terragrunt units need a POSIX shell; on Windows, use WSL")
    if not os.path.isdir(unit):
        raise TerraformError("this unit of a stack does not exist yet: run `terragrunt stack generate`")
    given = env or {}
    chosen = engine_name or os.environ.get("TG_TF_PATH") or os.environ.get("TERRAGRUNT_TFPATH")
    try:
        config = json.loads(_terragrunt(unit, given, "render", "--json", *(["--tf-path", chosen] if chosen else [])))
    except ValueError:
        raise TerraformError("`terragrunt render --json` printed no JSON") from None
    engine = Terraform(chosen or config.get("terraform_binary") or ("tofu" if shutil.which("tofu") else None))
    state = config.get("remote_state") or {}
    # Only `init` is told the settings of a backend that is not generated. It also runs hooks, so it is the exception.
    command = ["init"] if state and not state.get("generate") else ["workspace", "show"]
    folder, seen, arguments = _record(unit, given, engine, command, private)
    init, init_env = _extra_arguments(config, "init")
    plan, plan_env = _extra_arguments(config, "plan")
    own = {name: value for name, value in seen.items() if os.environ.get(name) != value and name != "PWD"}
    return Invocation(engine, folder, own | init_env | plan_env, arguments if command == ["init"] else init, plan)


def _record(unit: str, given: Mapping[str, str], engine: Terraform, command: list[str], private: str) -> Any:
    """Terragrunt runs a script in the engine's place. That notes the marked call, and passes on all others."""
    script, record = os.path.join(private, "engine"), os.path.join(private, "call.json")
    recorder = shlex.join([sys.executable, "-I", "-c", _RECORD, record])
    with open(script, "w", encoding="utf-8") as file:
        file.write(f'#!/bin/sh\ncase "$*" in *{_MARK}*) exec {recorder} "$@";; esac\n')
        file.write(f'exec {shlex.quote(engine.path)} "$@"\n')
    os.chmod(script, 0o700)
    _terragrunt(unit, given, "run", "--no-auto-init", "--tf-path", script, "--", *command, _MARK)
    try:
        with open(record, encoding="utf-8") as file:
            return json.load(file)
    except OSError:
        raise TerraformError("Terragrunt excludes this unit") from None


def _extra_arguments(config: dict[str, Any], command: str) -> tuple[list[str], dict[str, str]]:
    arguments: list[str] = []
    env: dict[str, str] = {}
    for extra in ((config.get("terraform") or {}).get("extra_arguments") or {}).values():
        if command in (extra.get("commands") or []):
            optional = filter(os.path.exists, extra.get("optional_var_files") or [])
            arguments += extra.get("arguments") or []
            arguments += [f"-var-file={path}" for path in [*(extra.get("required_var_files") or []), *optional]]
            env |= extra.get("env_vars") or {}
    return arguments, env


def _terragrunt(unit: str, given: Mapping[str, str], *arguments: str) -> str:
    if not (program := shutil.which("terragrunt")):
        raise TerraformError("this is a Terragrunt unit, and terragrunt is not on PATH")
    env = {"TG_NON_INTERACTIVE": "true", "TG_NO_COLOR": "true", "TG_LOG_LEVEL": "error", "TG_LOG_FORMAT": "bare"}
    done = run_program([program, *arguments], unit, {**given, **dict.fromkeys(_UNSET), **env})
    if done.returncode:
        raise TerraformError(f"`terragrunt {arguments[0]}` failed:\n\n{done.stderr.strip()}")
    return done.stdout
