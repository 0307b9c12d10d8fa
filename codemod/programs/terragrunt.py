"""Asks the user's Terragrunt, 0.67 or later, where and how it would run the engine for a unit."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import sys
import tempfile
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from codemod.programs import engine_shim
from codemod.programs.terraform import Terraform, TerraformError, chosen_options, quiet_environment, run_program

# Each of these would create a bucket, run other units, write a file, or leave settings that end with Terragrunt.
_UNSET = (
    "ALL BACKEND_BOOTSTRAP DEBUG FILTER FILTER_AFFECTED GRAPH INPUTS_DEBUG JSON_LOG JSON_OUT_DIR OUT_DIR "
    "PROVIDER_CACHE REPORT_FILE REPORT_SCHEMA_FILE STRICT_CONTROL STRICT_MODE TF_JSON_LOG WORKING_DIR"
).split()
# Releases before 0.73 know only the names that start with TERRAGRUNT_.
_SETTINGS = {
    "TG_DISABLE_BUCKET_UPDATE": "true",  # before 0.87, `init` otherwise creates a missing bucket
    "TG_NON_INTERACTIVE": "true",
    "TG_NO_AUTO_INIT": "true",
    "TG_NO_AUTO_PROVIDER_CACHE_DIR": "true",
    "TG_NO_COLOR": "true",
    "TG_LOG_LEVEL": "error",
    "TG_LOG_FORMAT": "bare",
    "TG_RENDER_DISABLE_DEPENDENT_MODULES": "true",  # or it reads every unit of the repository
    "TERRAGRUNT_DISABLE_BUCKET_UPDATE": "true",
    "TERRAGRUNT_NON_INTERACTIVE": "true",
    "TERRAGRUNT_AUTO_INIT": "false",
    "TERRAGRUNT_NO_COLOR": "true",
    "TERRAGRUNT_LOG_LEVEL": "error",
    "TERRAGRUNT_JSON_DISABLE_DEPENDENT_MODULES": "true",
}
_ENGINE = ("TG_TF_PATH", "TERRAGRUNT_TFPATH")
_DOWNLOAD_DIR = ("TG_DOWNLOAD_DIR", "TERRAGRUNT_DOWNLOAD")
_CACHE_FOLDER = ".terragrunt-cache"
_LOG_PREFIX = re.compile(r"^(?:ERRO\[\d+\]|[\d:.]+ ERROR ) ?")


class Invocation(NamedTuple):
    """How the engine is run for one root module."""

    engine: Terraform
    folder: str
    env: dict[str, str]
    init_arguments: list[str]
    plan_arguments: list[str]
    real_folder: str = ""  # where the user's own run has the engine work. A fresh clone may lack it
    may_have_written: str = ""  # what reading the outputs of a unit's dependencies may have created


class PreparedUnit(NamedTuple):
    call: Invocation
    downloads: str  # the folder into which the source was fetched
    download_dir: str  # the one that the user's settings name, if they do


def prepare_unit(
    unit: str,
    engine_name: str | None,
    private: str,
    env: Mapping[str, str],
    *,
    top: str,
    prefix: str,
    outputs_module: str,
    before_fetching: Callable[[str], object] = lambda _: None,
) -> PreparedUnit:
    """Has Terragrunt fetch the source and write its generated files. `private` is a folder for our own files.

    `unit` is in a copy of the repository. `engine_shim.Settings` describes `top`, `prefix` and `outputs_module`.
    `before_fetching` is given the unit's `source`.
    """
    if os.name == "nt":
        raise TerraformError("Terragrunt units need a POSIX shell; on Windows, use WSL")
    if not os.path.isdir(unit):
        raise TerraformError("this unit of a stack does not exist yet: run `terragrunt stack generate`")
    users = {**os.environ, **env}
    downloads = tempfile.mkdtemp(prefix=f"{_CACHE_FOLDER}-", dir=unit)
    terragrunt = _Terragrunt(unit, env, engine_shim.Settings(private, prefix, top, downloads, outputs_module, ""))
    chosen = engine_name or next(filter(None, map(users.get, _ENGINE)), None)
    if chosen:
        terragrunt.use(Terraform(chosen))
    config = terragrunt.render()
    engine = Terraform(chosen or config.get("terraform_binary") or ("tofu" if shutil.which("tofu") else None))
    terragrunt.use(engine)
    before_fetching((config.get("terraform") or {}).get("source") or "")
    init, init_env = _extra_arguments(config, "init", unit)
    plan, plan_env = _extra_arguments(config, "plan", unit)
    state = config.get("remote_state") or {}
    # Only `init` is told the settings of a backend that is not generated. It also runs hooks, so it is the exception.
    if state and not state.get("generate"):
        folder, added, init = terragrunt.record("init")
    else:
        folder, added, _ = terragrunt.record("workspace", "show")
    usual = next(filter(None, map(users.get, _DOWNLOAD_DIR)), config.get("download_dir")) or ""
    written = engine_shim.load(os.path.join(private, engine_shim.MAY_HAVE_WRITTEN)) or ""
    call = Invocation(engine, folder, added | init_env | plan_env, init, plan, may_have_written=written)
    return PreparedUnit(call, downloads, usual)


class _Terragrunt:
    def __init__(self, unit: str, env: Mapping[str, str], shim: engine_shim.Settings) -> None:
        if not (program := shutil.which("terragrunt")):
            raise TerraformError("this is a Terragrunt unit, and terragrunt is not on PATH")
        self._program, self._unit, self._private, self._shim = program, unit, shim.private, shim
        self._shims = tempfile.mkdtemp(dir=shim.private)
        users = {**os.environ, **env}
        self._env: dict[str, str | None] = {
            **quiet_environment(env),
            **{f"{family}_{name}": None for family in ("TG", "TERRAGRUNT") for name in _UNSET},
            **dict.fromkeys(_DOWNLOAD_DIR, shim.downloads),
            **_SETTINGS,
            "TF_CLI_ARGS_init": shlex.join(chosen_options("init", ["backend-config"], users)),
            # Before 0.85 a dependency's terraform_binary wins over TG_TF_PATH, and is looked up on PATH.
            "PATH": os.pathsep.join([self._shims, users.get("PATH", os.defpath)]),
        }
        for name in filter(shutil.which, ("terraform", "tofu")):
            self._write_shim(Terraform(name))
        self._has_old_commands = "render-json" in self._run("--help")  # before 0.78

    def use(self, engine: Terraform) -> None:
        self._env |= dict.fromkeys(_ENGINE, self._write_shim(engine))

    def _write_shim(self, engine: Terraform) -> str:
        path = os.path.join(self._shims, os.path.basename(engine.name))
        with open(path, "w", encoding="utf-8", errors="surrogateescape") as file:
            settings = self._shim._replace(engine=engine.path)
            shim = shlex.join([sys.executable, "-I", "-S", engine_shim.__file__, *settings])
            file.write(f'#!/bin/sh\ncase "$1" in init|output|workspace) exec {shim} "$@";; esac\n')
            file.write(f'exec {shlex.quote(engine.path)} "$@"\n')
        os.chmod(path, 0o700)
        return path

    def render(self) -> Any:
        """The unit's configuration, with its includes merged and its functions called."""
        try:
            if not self._has_old_commands:
                printed = self._run("render", "--json")
                return json.loads(printed.strip().rpartition("\n")[2])  # run_cmd may print before it
            self._run("render-json", "--terragrunt-json-out", path := os.path.join(self._private, "unit.json"))
            with open(path, "rb") as file:
                return json.load(file)
        except (ValueError, FileNotFoundError):
            raise TerraformError("Terragrunt did not render this unit's configuration as JSON") from None

    def record(self, *command: str) -> tuple[str, dict[str, str], list[str]]:
        """The folder, the added environment variables and the arguments with which it runs an engine's command."""
        self._run(*([] if self._has_old_commands else ["run", "--"]), *command, engine_shim.MARK)
        if not (call := engine_shim.load(os.path.join(self._private, engine_shim.RECORD))):
            raise TerraformError("Terragrunt excludes this unit")
        if call["null_inputs"]:
            with open(os.path.join(call["folder"], engine_shim.NULL_INPUTS), "w", encoding="utf-8") as file:
                file.write(call["null_inputs"])
        given = {**os.environ, **self._env, "PWD": call["folder"]}
        added = {name: value for name, value in call["env"].items() if given.get(name) != value}
        return call["folder"], added, call["arguments"]

    def _run(self, *arguments: str) -> str:
        done = run_program([self._program, *arguments], self._unit, self._env)
        if done.returncode:
            said = done.stderr.replace(self._shims + os.sep, "").replace(f" {engine_shim.MARK}", "")
            raise TerraformError(f"Terragrunt cannot prepare this unit:\n\n{_without_log_prefixes(said)}")
        return done.stdout


def _without_log_prefixes(log: str) -> str:
    """Each line once: Terragrunt repeats an error for each time that it parses the file."""
    lines = (_LOG_PREFIX.sub("", line).rstrip() for line in log.splitlines())
    return "\n".join(dict.fromkeys(line for line in lines if line and "underlying exit code" not in line))


def _extra_arguments(config: dict[str, Any], command: str, unit: str) -> tuple[list[str], dict[str, str]]:
    arguments: list[str] = []
    env: dict[str, str] = {}
    for extra in ((config.get("terraform") or {}).get("extra_arguments") or {}).values():
        if command in (extra.get("commands") or []):
            optional = extra.get("optional_var_files") or []
            present = [path for path in optional if os.path.exists(os.path.join(unit, path))]
            arguments += extra.get("arguments") or []
            arguments += [f"-var-file={path}" for path in [*(extra.get("required_var_files") or []), *present]]
            env |= extra.get("env_vars") or {}
    return arguments, env
