"""Plans one root module of a private tree, against a local copy of state that lacks the provider's addresses."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from codemod.analysis.downloaded import downloaded_modules
from codemod.hcl.file import decode, encode
from codemod.live.copies.installation import (
    SAVED_BACKEND,
    ProviderCache,
    link_packages,
    packages_in,
    provider_names,
    requirements,
)
from codemod.live.copies.named_paths import named_paths, paths_in_error
from codemod.live.copies.plan_errors import described, errors_in
from codemod.live.copies.private_tree import PrivateTree
from codemod.live.copies.shown_plan import read_shown_plan
from codemod.live.copies.state_copy import masked, write_without_template
from codemod.live.plan.model import PlanFile
from codemod.live.rehearse import stand_ins
from codemod.live.stacks.code import StackCode
from codemod.live.stacks.connection import has_encryption
from codemod.live.stacks.invocation import plan_options, variable_options
from codemod.live.stacks.roots import module_at
from codemod.live.stacks.stack import DATA_FOLDER, LOCAL_STATE, Stack
from codemod.live.stacks.state_file import NO_STATE, PulledState
from codemod.programs.cancelling import remove
from codemod.programs.terraform import TerraformError, quiet_environment
from codemod.programs.terragrunt import Invocation
from codemod.project.files import LOCK_FILE, is_within, read_bytes
from codemod.project.redact import without_credentials

_OVERRIDE, _PROBES = "zzzz_codemod_override.tf", "zzzz_codemod_probes.tf"
# The same relative paths in every root module, so that one `init` serves many.
_STATE, _WORKSPACES = f"{DATA_FOLDER}/codemod-state/default.tfstate", f"{DATA_FOLDER}/codemod-state/workspaces"
_LOCAL_BACKEND = f"""\
terraform {{
  backend "local" {{
    path          = "{_STATE}"
    workspace_dir = "{_WORKSPACES}"
  }}
}}
"""
_IN_DATA_FOLDER = ("modules", "providers", "plugins", "environment", SAVED_BACKEND)
# A plan with only these providers writes no file. Any other may, as archive and external do.
_ONLY_READ = frozenset(
    "aws awscc azapi azuread azurerm cloudflare cloudinit consul datadog digitalocean dns github gitlab google "
    "google-beta hcloud http kubernetes local nomad null oci openstack random template terraform tfe time tls "
    "vault vsphere".split()
)
_NEEDS_INIT = re.compile(r"(?:terraform|tofu)\s+init\b|Failed to load plugin schemas|unavailable provider")
_MOST_ATTEMPTS = 6
_SMALL_STATE = 8 << 20  # with a larger one, memory counts more than time


class LocalPlanner:
    """`call` is for a root module in `tree`. What it writes there stays until the tree undoes it."""

    def __init__(self, stack: Stack, call: Invocation, tree: PrivateTree, cache: ProviderCache, scratch: str) -> None:
        self.stack, self.call, self.tree, self.folder, self._cache = stack, call, tree, call.folder, cache
        self._private = tempfile.mkdtemp(dir=scratch)
        self._lock, self._users_lock = os.path.join(self.folder, LOCK_FILE), b""
        self._is_initialised = self._has_own_init = False
        self._state = NO_STATE  # of the current plan. No error shows a value of it
        self._data_setting = self._make_data_folder()
        self.reread()

    def _make_data_folder(self) -> str:
        """Gives TF_DATA_DIR, as like the user's as can be: it starts path.module in a downloaded module."""
        given = {**os.environ, **self.call.env}.get("TF_DATA_DIR") or DATA_FOLDER
        self.tree.discard(os.path.join(self.folder, DATA_FOLDER))
        self.data = self.tree.own_folder(os.path.join(self.folder, given))
        for name in _IN_DATA_FOLDER:
            self.tree.discard(os.path.join(self.data, name))
        if os.path.isabs(given):
            return self.data
        is_the_same = os.path.realpath(os.path.join(self.folder, given)) == self.data
        return given if is_the_same else os.path.relpath(self.data, self.folder)

    def reread(self) -> None:
        """Brings `code` up to date after an edit."""
        self.code = StackCode(self.folder, downloaded_modules(self.folder, data_folder=self.data))

    def close(self) -> None:
        """Removes the copies of state, and the downloads."""
        in_data_folder = (os.path.join(self.data, name) for name in _IN_DATA_FOLDER)
        for path in [*in_data_folder, os.path.join(self.folder, DATA_FOLDER), self._private]:
            remove(path)

    def fetch(self, saved: str) -> None:
        """Gets the modules. Those in the data folder `saved` are reused if the code still asks for them."""
        link_packages(packages_in(saved), self.data)
        # First, since `get` notes where the link to a module leads.
        while outside := [module.path for module in self.code.modules() if not self.tree.has(module.path)]:
            if not self.tree.provide(map(self.tree.real, outside)):
                raise TerraformError(f"the module at {outside[0]} cannot be copied")
            self.reread()
        if self.code.lacks_downloads:
            self._copy_downloads(os.path.join(saved, "modules"))
            self._run("get", "default", *variable_options(self.call))
            self.tree.keep_links_inside(os.path.join(self.data, "modules"))
            self.reread()

    def _copy_downloads(self, saved: str) -> None:
        """The list of them names their folders, so the engine would otherwise use the user's own."""
        with suppress(OSError, ValueError, LookupError, TypeError):  # `get` does without a cache that is damaged
            manifest = json.loads(read_bytes(os.path.join(saved, "modules.json")))
            folders = [os.path.abspath(os.path.join(self.call.real_folder, one["Dir"])) for one in manifest["Modules"]]
            manifest["Modules"] = [
                entry | {"Dir": os.path.join(self._data_setting, "modules", os.path.relpath(folder, saved))}
                for entry, folder in zip(manifest["Modules"], folders, strict=True)
                if is_within(folder, os.path.abspath(saved))
            ]
            copy = os.path.join(self.data, "modules")
            shutil.copytree(saved, copy, symlinks=True, ignore=shutil.ignore_patterns("modules.json"))
            with open(os.path.join(copy, "modules.json"), "w", encoding="utf-8") as file:
                json.dump(manifest, file)

    def set_probes(self, probes: Mapping[str, Mapping[str, str]]) -> None:
        """The code of each probe, by the folder of its module."""
        for folder, codes in probes.items():
            self.tree.write(os.path.join(folder, _PROBES), encode("".join(codes.values())))

    def write_own(self, name: str, value: object) -> None:
        self.tree.write(os.path.join(self.folder, stand_ins.OWN_FOLDER, name), encode(json.dumps(value)))

    def plan(
        self, workspace: str, state: PulledState, *, refresh: bool = True, extra_resources: Sequence[object] = ()
    ) -> PlanFile:
        """Without `refresh`, resources are taken as state has them. Data sources are read either way.

        `extra_resources` are added to state, and are written as state records them.
        """
        self._state, saved = state, os.path.join(self._private, "plan")
        options = [*plan_options(self.stack, self.call, workspace), f"-refresh={str(refresh).lower()}"]
        self._seal_if_it_may_write(options)
        stand_ins.write_answers(state.entries, self.folder, self.tree)
        self._store(workspace, extra_resources)
        self._plan(workspace, ["-json", "-input=false", "-lock=false", f"-out={saved}", *options])
        with tempfile.TemporaryFile(dir=self._private) as shown:
            self._run("show", workspace, "-json", *variable_options(self.call), saved, stdout=shown)
            return read_shown_plan(shown, self.tree.prefix)

    @property
    def _real_modules(self) -> list[str]:
        return [self.tree.real(module.path) for module in self.code.modules()]

    def _seal_if_it_may_write(self, options: list[str]) -> None:
        """Then no link leads out of the tree, which gets a copy of each file that the code names."""
        if self.tree.is_open and all(provider_names(module) <= _ONLY_READ for module in self.code.modules()):
            return
        self.tree.seal()
        variables = [value for name, value in (os.environ | self.call.env).items() if name.startswith("TF_VAR_")]
        values = [value.replace(self.tree.prefix, "") for value in options + variables]
        self.tree.provide(named_paths(self.stack.root.path, self.stack.root.top, self._real_modules, values))

    def _plan(self, workspace: str, options: list[str]) -> None:
        """It is tried again if a file was not copied, or a provider that only state names was not installed."""
        may_need_init = True
        for _ in range(_MOST_ATTEMPTS):
            done = self._start("plan", workspace, *options)
            if not done.returncode:
                return
            errors = errors_in(done.stdout)
            said = "\n".join([done.stderr, *(f"{error['summary']}\n{error.get('detail', '')}" for error in errors)])
            if _NEEDS_INIT.search(said) and may_need_init:
                may_need_init = False
                self._install(workspace, needs=object())
            elif self.tree.is_open or not self._provide_missing(said):
                break
        raise self._failure("plan", described(errors, self._state) or masked([done.stderr.strip()], self._state)[0])

    def _provide_missing(self, error: str) -> bool:
        root = self.stack.root
        return self.tree.provide(paths_in_error(error, self.tree.prefix, root.path, root.top, self._real_modules))

    def _store(self, workspace: str, extra_resources: Sequence[object]) -> None:
        name = _STATE if workspace == "default" else f"{_WORKSPACES}/{workspace}/terraform.tfstate"
        os.makedirs(os.path.dirname(path := os.path.join(self.folder, name)), exist_ok=True)
        remove(path)
        root = self.code.module(self.code.root)
        is_encrypted = has_encryption(root) or "TF_ENCRYPTION" in {**os.environ, **self.call.env}
        if not self._is_initialised:  # first, or it reads all of state and each provider once more
            self._initialise(workspace)
        with open(os.path.join(self._private, "state") if is_encrypted else path, "w+b") as file:
            write_without_template(self._state, file, extra_resources)
            if is_encrypted:
                file.seek(0)
                push = ["push", "-force", *variable_options(self.call), "-"]
                self._run("state", workspace, *push, stdin=decode(file.read()))

    def _initialise(self, workspace: str) -> None:
        self.tree.write(os.path.join(self.folder, _OVERRIDE), encode(_LOCAL_BACKEND))
        self._users_lock = read_bytes(self._lock) if os.path.isfile(self._lock) else b""
        sources = self.call.engine.path, self.call.env.get("TF_CLI_CONFIG_FILE"), *self._plugin_dirs
        self._install(workspace, (sources, requirements(self.code.modules())))
        if not self._has_own_init and module_at(self.folder).blocks("module"):
            self._run("get", workspace, *variable_options(self.call))
        self._is_initialised = True

    def _install(self, workspace: str, needs: Hashable) -> None:
        installed = self._cache.installation(needs, self._users_lock, self.data, partial(self._init, workspace))
        installed.put_into(self.data)
        self.tree.write(self._lock, installed.lock or None)

    @property
    def _plugin_dirs(self) -> list[str]:
        """By their real paths, so that no provider is copied."""
        given = (argument.partition("=") for argument in self.call.init_arguments)
        folders = (self.tree.real(os.path.join(self.folder, path)) for name, _, path in given if name == "-plugin-dir")
        return [f"-plugin-dir={folder}" for folder in folders]

    def _init(self, workspace: str, lock: bytes, cache_settings: dict[str, str]) -> bytes:
        self.tree.write(self._lock, lock or None)
        strays = [name for name in LOCAL_STATE if os.path.lexists(os.path.join(self.folder, name))]
        for name in strays:  # `init` would move these into our backend
            os.rename(os.path.join(self.folder, name), os.path.join(self._private, name))
        try:
            options = "-input=false", *self._plugin_dirs, *variable_options(self.call)
            self._run("init", workspace, *options, env=cache_settings)
        finally:
            for name in strays:
                os.rename(os.path.join(self._private, name), os.path.join(self.folder, name))
        self._has_own_init = True
        return read_bytes(self._lock) if os.path.isfile(self._lock) else b""

    @property
    def _tuning(self) -> dict[str, str]:
        """The engine and its providers are Go programs. Collecting garbage less often saves a quarter of their time."""
        return {"GOGC": os.environ.get("GOGC", "400")} if len(self._state.text) < _SMALL_STATE else {}

    def _start(
        self, command: str, workspace: str, *arguments: str, env: Mapping[str, str] | None = None, **streams: Any
    ) -> subprocess.CompletedProcess[str]:
        own = {"TF_DATA_DIR": self._data_setting, "TF_WORKSPACE": workspace}
        merged = {**self._tuning, **(env or {}), **quiet_environment(self.call.env), **own}
        flags = [] if command == "state" else ["-no-color"]
        return self.call.engine.run(self.folder, command, *flags, *arguments, env=merged, **streams)

    def _run(self, command: str, workspace: str, *arguments: str, **keywords: Any) -> None:
        done = self._start(command, workspace, *arguments, **keywords)
        if done.returncode:
            reason = done.stderr.strip()
            raise self._failure(command, reason if command in ("init", "get") else masked([reason], self._state)[0])

    def _failure(self, command: str, reason: str) -> TerraformError:
        reason = without_credentials(reason.replace(self.tree.prefix, ""))
        return TerraformError(f"`{self.call.engine.name} {command}` failed:\n\n{reason}")
