"""Plans one root module of a private tree, against a local copy of state that lacks the provider's addresses."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from glob import escape, glob
from typing import Any

from codemod.analysis import providers
from codemod.analysis.module import Module
from codemod.hcl.file import encode
from codemod.hcl.template import quote
from codemod.live.plan.model import PlanFile, parse_plan
from codemod.live.rehearse import stand_ins
from codemod.live.stacks.backend import quiet_environment
from codemod.live.stacks.code import StackCode
from codemod.live.stacks.connection import has_encryption
from codemod.live.stacks.invocation import plan_options, variable_options
from codemod.live.stacks.private_tree import PrivateTree, remove
from codemod.live.stacks.stack import DATA_FOLDER, LOCAL_STATE, Stack
from codemod.live.stacks.state_file import PulledState
from codemod.programs.terraform import TerraformError
from codemod.programs.terragrunt import Invocation
from codemod.project.files import LOCK_FILE, read_bytes
from codemod.project.redact import without_credentials

_OVERRIDE, _PROBES = "zzzz_codemod_override.tf", "zzzz_codemod_probes.tf"
_SHORTEST_MASKED = 4
_MOST_ERRORS = 5


class ProviderCache:
    """One download of each provider for all root modules. Only one `init` at a time may fill a cache."""

    def __init__(self, scratch: str) -> None:
        self._lock, self._filled_for = threading.Lock(), set[bytes]()
        # Without the last, a root module that has no lock file downloads each provider again.
        self.env = {"TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE": "1"}
        if not _user_has_a_cache():
            self.env["TF_PLUGIN_CACHE_DIR"] = tempfile.mkdtemp(dir=scratch)

    @contextmanager
    def turn(self, needs: bytes) -> Iterator[None]:
        """`needs` is the same for root modules that need the same providers."""
        with self._lock:
            if needs not in self._filled_for:
                yield
                self._filled_for.add(needs)
                return
        yield


def _user_has_a_cache() -> bool:
    named = os.environ.get("TF_CLI_CONFIG_FILE")
    for path in [named] if named else map(os.path.expanduser, ["~/.terraformrc", "~/.tofurc"]):
        with suppress(OSError):
            if re.search(rb"(?m)^\s*plugin_cache_dir\s*=", read_bytes(path)):
                return True
    return bool(os.environ.get("TF_PLUGIN_CACHE_DIR"))


class LocalPlanner:
    def __init__(self, stack: Stack, call: Invocation, tree: PrivateTree, cache: ProviderCache, scratch: str) -> None:
        self.stack = stack
        self.call, self.tree, self.folder, self._cache = call, tree, call.folder, cache
        self._private = tempfile.mkdtemp(dir=scratch)
        # Its name is part of path.module in a downloaded module.
        self.data = os.path.join(self.folder, os.environ.get("TF_DATA_DIR") or DATA_FOLDER)
        self._written: set[str] = {self.data, os.path.join(self.folder, DATA_FOLDER)}
        self._is_initialised = False
        self._secrets: set[str] = set()
        self.code = StackCode(self.folder)

    def close(self) -> None:
        """Leaves the tree fit for another root module."""
        for path in [*self._written, self._private]:
            remove(path)

    def fetch(self, saved: str) -> None:
        """Gets the modules. What an `init` left in the data folder `saved` is not downloaded again."""
        for package in glob(os.path.join(escape(saved), "providers", *"*****")):
            link = self.data + package.removeprefix(saved)
            with suppress(OSError):
                os.makedirs(os.path.dirname(link), exist_ok=True)
                os.symlink(os.path.realpath(package), link)
        if self.code.lacks_downloads:
            if os.path.isdir(modules := os.path.join(saved, "modules")):
                shutil.copytree(modules, os.path.join(self.data, "modules"), symlinks=True)
            self._run("get", "default", *variable_options(self.call))
            for download in glob(os.path.join(escape(self.data), "modules", "*", "")):
                self.tree.own(os.path.dirname(download))  # a folder that is named by its full path is only linked
            self.code = StackCode(self.folder)
        while outside := [m.path for m in self.code.modules() if not m.path.startswith(self.tree.prefix + os.sep)]:
            self.tree.own(self.tree.at(outside[0]))
            self.code = StackCode(self.folder)
            if any(module.path == outside[0] for module in self.code.modules()):
                raise TerraformError(f"the module at {outside[0]} is linked from outside the repository")

    def do_without_provider(self) -> None:
        users = [module for module in self.code.modules() if module.folder.mentions_provider or _passes_on(module)]
        # All are read before any is edited, since modules may share a file.
        for path, text in [edit for module in users for edit in stand_ins.edits_for(module, self.tree.prefix)]:
            self.tree.write(path, None if text is None else encode(text))
        self.code = StackCode(self.folder)

    def set_probes(self, probes: Mapping[str, Mapping[str, str]]) -> None:
        """The code of each probe, by the folder of its module."""
        for folder, codes in probes.items():
            self._write(os.path.join(folder, _PROBES), "".join(codes.values()))

    def write_own(self, name: str, value: object) -> None:
        self.tree.write(os.path.join(self.folder, stand_ins.OWN_FOLDER, name), encode(json.dumps(value)))

    def plan(self, workspace: str, snapshot: PulledState, *, refresh: bool = True) -> PlanFile:
        """Without `refresh`, resources are taken as state has them. Data sources are read either way."""
        state = json.loads(snapshot.text)
        self._secrets = {text for text in _texts(_values(state)) if len(text) >= _SHORTEST_MASKED}
        gone = [entry.resource for entry in snapshot.entries]
        state["resources"] = [r for r in state.get("resources") or [] if "template_" not in r["type"] or r not in gone]
        stand_ins.write_answers(snapshot.entries, self.folder, self.tree)
        self._store(workspace, json.dumps(state))
        saved = os.path.join(self._private, "plan")
        given = plan_options(self.stack, self.call, workspace)
        given.append(f"-refresh={str(refresh).lower()}")
        self._run("plan", workspace, "-json", "-input=false", "-lock=false", f"-out={saved}", *given)
        shown = self._run("show", workspace, "-json", *variable_options(self.call), saved).stdout
        return parse_plan(encode(shown.replace(json.dumps(self.tree.prefix)[1:-1], "")))

    def _store(self, workspace: str, state: str) -> None:
        default, others = os.path.join(self._private, "default.tfstate"), os.path.join(self._private, "workspaces")
        path = default if workspace == "default" else os.path.join(others, workspace, "terraform.tfstate")
        os.makedirs(os.path.dirname(path), exist_ok=True)
        remove(path)
        root = self.code.module(self.code.root)
        is_encrypted = has_encryption(root) or "TF_ENCRYPTION" in {**os.environ, **self.call.env}
        if not is_encrypted:
            with open(path, "wb") as file:
                file.write(encode(state))
        if not self._is_initialised:
            settings = f"    path = {quote(default)}\n    workspace_dir = {quote(others)}\n"
            self._write(
                os.path.join(self.folder, _OVERRIDE), f'terraform {{\n  backend "local" {{\n{settings}  }}\n}}\n'
            )
            self._initialise(workspace, state)
        if is_encrypted:
            self._run("state", workspace, "push", "-force", *variable_options(self.call), "-", stdin=state)

    def _initialise(self, workspace: str, state: str) -> None:
        for name in LOCAL_STATE:  # `init` would move these into our backend
            if os.path.lexists(path := os.path.join(self.folder, name)):
                os.rename(path, os.path.join(self._private, name))
        try:
            lock = os.path.join(self.folder, LOCK_FILE)
            if os.path.isfile(lock):
                self.tree.write(lock, needs := read_bytes(lock))  # no longer a link
            else:
                needs = encode("\n".join(_requirements(self.code, state)))
            options = [argument for argument in self.call.init_arguments if argument.startswith("-plugin-dir")]
            with self._cache.turn(needs):
                self._run("init", workspace, "-input=false", *options, *variable_options(self.call))
        finally:
            for name in LOCAL_STATE:
                if os.path.lexists(path := os.path.join(self._private, name)):
                    os.rename(path, os.path.join(self.folder, name))
        self._is_initialised = True

    def _write(self, path: str, text: str) -> None:
        self._written.add(path)
        self.tree.write(path, encode(text))

    def _run(self, command: str, workspace: str, *arguments: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        env = quiet_environment() | self._cache.env | self.call.env
        env |= {"TF_DATA_DIR": os.path.relpath(self.data, self.folder), "TF_WORKSPACE": workspace}
        flags = [] if command == "state" else ["-no-color"]
        done = self.call.engine.run(self.folder, command, *flags, *arguments, env=env, stdin=stdin)
        if done.returncode:
            reason = "\n".join(_errors(done.stdout, self._masked)) if command == "plan" else ""
            reason = (reason or self._masked(done.stderr.strip())).replace(self.tree.prefix, "")
            if re.search(r"Invalid resource type.*codemod_probe", reason):
                reason = "a rehearsal needs Terraform 1.4 or later"
            raise TerraformError(f"`{self.call.engine.name} {command}` failed:\n\n{without_credentials(reason)}")
        return done

    def _masked(self, message: str) -> str:
        """A provider may quote state in an error."""
        for secret in sorted((text for text in self._secrets if text in message), key=len, reverse=True):
            message = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", "***", message)
        return message


def _passes_on(module: Module) -> bool:
    return module.mentions("providers") and module.mentions("template")


def _requirements(code: StackCode, state: str) -> list[str]:
    """Without a lock file, these decide which providers `init` fetches."""
    found = {resource.get("provider", "").rpartition("provider")[2] for resource in json.loads(state)["resources"]}
    for module in code.modules():
        found.update(block.text for block in providers.requirement_blocks(module))
        found.update(block.text for block in module.blocks("provider") if block.get("version"))
        blocks = module.blocks("resource") + module.blocks("data") + module.blocks("provider")
        found.update(block.labels[0].partition("_")[0] for block in blocks if block.labels)
    return sorted(found)


def _errors(log: str, masked: Callable[[str], str]) -> list[str]:
    """Each by its summary and place. The rest of a message may show values."""
    found = []
    for line in log.splitlines():
        with suppress(ValueError, LookupError, TypeError):
            if (error := json.loads(line)["diagnostic"])["severity"] == "error":
                where = error.get("range") or {}
                subject = error.get("address") or (error.get("snippet") or {}).get("context") or ""
                place = f"{where['filename']}:{where['start']['line']}" if where else ""
                is_unset = error["summary"] == "No value for required variable"
                text = (
                    f"{error['detail'].partition('. ')[0]}: pass --var-file" if is_unset else masked(error["summary"])
                )
                found.append(": ".join(filter(None, [place, subject, text])))
    return list(dict.fromkeys(found))[:_MOST_ERRORS]


def _values(state: dict[str, Any]) -> list[Any]:
    instances = (instance for resource in state.get("resources") or [] for instance in resource.get("instances") or [])
    outputs = [output.get("value") for output in (state.get("outputs") or {}).values()]
    return outputs + [instance.get("attributes") for instance in instances]


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)
