"""The stacks that atlantis.yaml lists as projects."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from glob import glob
from string import Template
from typing import Any

from codemod.live.stacks.stack import Root, Stack, located
from codemod.programs.terraform import chosen_options
from codemod.project.files import is_within, read_bytes, relative
from codemod.project.globs import expand_braces
from codemod.project.yaml_text import listed, load, mapping, scalar
from codemod.results import RunError

_FILES = ("atlantis.yaml", "atlantis.yml")
_ENGINE_COMMAND = r"(?:terraform|tofu)\S*[ \t]+(?:init|plan)\b([^\n;&|]*)"
_USEFUL_VARIABLES = r"TF_VAR_.+|AWS_(PROFILE|REGION|DEFAULT_REGION)"  # others are about the Atlantis server


def atlantis_stacks(top: str) -> dict[str, list[Stack]]:
    """By the folder of their root module. Raises RunError if the file cannot be read."""
    found: dict[str, list[Stack]] = {}
    for path in filter(os.path.isfile, (os.path.join(top, name) for name in _FILES)):
        try:
            config = load(read_bytes(path).decode("utf-8-sig"))
            for project in map(mapping, listed(config.get("projects"))):
                workflow = mapping(config, "workflows", scalar(project.get("workflow")))
                for folder in _folders(top, scalar(project.get("dir"))):
                    found.setdefault(folder, []).append(_stack(top, Root(folder, is_unit=False), project, workflow))
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise RunError(f"{relative(path, '.')}: cannot tell which stacks it lists: {cause}") from None
    return found


def _folders(top: str, pattern: str) -> list[str]:
    """A project's `dir` may be a glob."""
    names = (name for one in expand_braces(pattern) for name in glob(one.lstrip("/"), root_dir=top, recursive=True))
    paths = (os.path.realpath(os.path.join(top, name)) for name in names)
    return sorted({path for path in paths if is_within(path, top)})


def _stack(top: str, root: Root, project: dict[str, Any], workflow: dict[str, Any]) -> Stack:
    workspace = str(scalar(project.get("workspace")) or "default")
    name = str(scalar(project.get("name")))
    known = {"WORKSPACE": workspace, "PROJECT_NAME": name, "DIR": root.path, "REPO_REL_DIR": relative(root.path, top)}
    steps = list(map(mapping, listed(mapping(workflow, "plan").get("steps"))))
    env = {str(scalar(one.get("name"))): str(scalar(one["value"])) for one in _settings(steps, "env") if "value" in one}
    # Atlantis hands these to a shell.
    words = [word for line in _arguments(steps) for word in shlex.split(Template(line).safe_substitute(known | env))]

    def values(option: str) -> list[str]:
        return [found.partition("=")[2] for found in chosen_options("", [option], {}, words)]

    by_convention = filter(os.path.isfile, [os.path.join(root.path, "env", f"{workspace}.tfvars")])
    backend_config = tuple(located(value, root.path) for value in values("backend-config"))
    var_files = tuple(dict.fromkeys([*(located(path, root.path) for path in values("var-file")), *by_convention]))
    env = {key: value for key, value in env.items() if re.fullmatch(_USEFUL_VARIABLES, key)}
    env |= {f"TF_VAR_{key}": value for key, _, value in (text.partition("=") for text in values("var"))}
    stack = Stack(
        name or root.stack_name("" if workspace == "default" else workspace),
        root,
        backend_config,
        tuple(path for path in var_files if "$" not in path),
        workspace,
        env=tuple((key, value) for key, value in env.items() if "$" not in value),
    )
    if any("$" in value for value in backend_config):
        return stack._replace(backend_config=(), problem="only the Atlantis server knows its -backend-config")
    return stack


def _settings(steps: list[dict[str, Any]], kind: str) -> list[dict[str, Any]]:
    return [mapping(step, kind) for step in steps if kind in step]


def _arguments(steps: list[dict[str, Any]]) -> Iterator[str]:
    """What the steps pass to `init` and `plan`."""
    for step in _settings(steps, "init") + _settings(steps, "plan"):
        yield " ".join(map(scalar, listed(step.get("extra_args"))))
    for step in steps:
        script = scalar(step.get("run")) or scalar(mapping(step, "run").get("command"))
        yield from re.findall(_ENGINE_COMMAND, script.replace("\\\n", " "))


def with_other_workspaces(projects: Sequence[Stack]) -> list[Stack]:
    """A backend may hold workspaces that Atlantis does not list, and they are read too."""
    by_backend: dict[tuple[str, ...], list[Stack]] = {}
    for project in projects:
        by_backend.setdefault(project.backend_config, []).append(project)
    stacks = []
    for first, *others in by_backend.values():
        if not others and first.workspace == "default":
            stacks.append(first._replace(workspace=""))
        else:
            listed = tuple(project.workspace for project in [first, *others])
            name = first.root.stack_name(f"{first.name}-others" if len(by_backend) > 1 else "others")
            stacks += [first, *others, first._replace(name=name, workspace="", var_files=(), other_than=listed)]
    return stacks
