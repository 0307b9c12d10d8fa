"""Reaches a stack's state, and creates nothing on the way."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from typing import IO, NamedTuple

from codemod.analysis.compatibility.versions import Version
from codemod.analysis.module import Module
from codemod.hcl.nodes import Source
from codemod.hcl.scan import HclError
from codemod.live.copies.private_tree import with_real_paths
from codemod.live.stacks import backend_settings
from codemod.live.stacks.backend import Backend, CommandFailed
from codemod.live.stacks.backend_folder import PG_CREATES_NOTHING, BackendFolder
from codemod.live.stacks.backend_settings import COMPUTED, HCP_KINDS, BackendSettings, saved_by_init, settings_blocks
from codemod.live.stacks.engines import READS_NEWER_STATE, EngineChoice
from codemod.live.stacks.invocation import invocation
from codemod.live.stacks.roots import Unreadable, hidden_backend, module_at
from codemod.live.stacks.stack import Stack, data_folder
from codemod.live.stacks.state_file import NO_STATE, PulledState, read_state
from codemod.live.stacks.stored import copy_stored
from codemod.programs.terraform import Terraform, TerraformError
from codemod.programs.terragrunt import Invocation

CANNOT_RUN = (TerraformError, Unreadable, HclError, OSError)

_NEEDS_INIT = r"initialization required|(?:terraform|tofu) init\b|Failed to decode current backend"
_HAS_NO_WORKSPACE = r'No existing workspaces|relation "\S+" does not exist'
_CREATES_NOTHING = ("", "local", "s3", "http", "consul")  # on reading a workspace that is listed


class Stored(NamedTuple):
    file: IO[bytes]
    written_by: Version | None


def connect(stack: Stack, scratch: str, call: Invocation | None = None) -> Connection:
    """Only reads. `call` is for a copy of the root module, if not its own folder. Raises one of CANNOT_RUN."""
    call = call or invocation(stack, stack.root.path, tempfile.mkdtemp(dir=scratch), plans=False)
    connection = Connection(stack, call, scratch)
    if connection.engines.may_depend_on_state and not stack.root.is_unit:
        with suppress(CommandFailed):  # told when that workspace is read
            if state := connection.first_used_state():
                engine = connection.engines.for_state(call.engine, state)
                return connection.through(engine)
    return connection


def error_text(error: Exception | str, scratch: str) -> str:
    """An error as the user is shown it: without the paths of private copies."""
    if isinstance(error, OSError) and error.filename:
        error = f"{error.filename}: {error.strerror}"
    elif isinstance(error, HclError) and isinstance(error.source, Source):
        error = f"{error.source.path}:{error.source.line(error.position)}: {error}"
    return re.sub(rf"{re.escape(scratch)}[^\s\"':]*", "(a private folder)", with_real_paths(str(error), scratch))


def has_encryption(module: Module) -> bool:
    return any(settings_blocks(module, "encryption"))


class Connection:
    """`stack` and `call` have the engine that was chosen. `workspaces` are those of the stack that the run is about."""

    def __init__(self, stack: Stack, call: Invocation, scratch: str) -> None:
        self.stack, self.call, self._scratch = stack, call, scratch
        self._module, self._env = module_at(call.folder), {**os.environ, **call.env}
        if problem := hidden_backend(self._module):
            raise Unreadable(problem)
        self._saved = data_folder(call.real_folder) if stack.root.is_unit else stack.data_folder
        self.engines = EngineChoice(stack, self._module)
        self.selected = self._env.get("TF_WORKSPACE") or _selected(self._saved)  # by the user, whatever the stack names
        self.listing_error = ""  # access to one workspace need not include the right to list them
        self._init_arguments = [argument for argument in call.init_arguments if argument.startswith("-backend-config")]
        self._backend: Backend | None = None
        self._may_create = False
        self._read_ahead: dict[str, PulledState] = {}
        self._existing = self._open()
        if len(self._existing) == 1 and self.settings.kind in HCP_KINDS:
            self.selected = self._existing[0]  # as `init` does
        self.stack = stack._replace(has_workspaces=self._existing not in ([], ["default"]))
        self.workspaces = self._wanted()

    @property
    def may_have_written(self) -> str:
        """What reading may have created, with a backend that cannot be kept from it. Ask after pulling."""
        if not self._may_create:
            return self.call.may_have_written
        return f"The {self.settings.kind} backend creates a missing state when it is read, and may have done so here."

    def through(self, engine: Terraform) -> Connection:
        """The same stack with this engine."""
        if engine.path == self.call.engine.path:
            return self
        return Connection(self.stack._replace(engine=engine.name), self.call._replace(engine=engine), self._scratch)

    def location(self, workspace: str) -> str:
        """Where a workspace's state is kept, such as s3://bucket/key. It never holds a credential."""
        return self.settings.location(self.call.real_folder, workspace)

    def pull(self, workspace: str) -> PulledState:
        """A workspace that does not exist has no state. Asking the engine for it would create it."""
        if workspace not in self._existing:
            return NO_STATE
        state = self._read_ahead.pop(workspace, None) or self._local_state(workspace) or self.backend.pull(workspace)
        if state.exists and (workspace == "default" or len(self._existing) == 1):
            self._may_create = False  # it was there before
        return state

    def outputs(self, arguments: Sequence[str]) -> str:
        """What the engine's `output` command prints in the selected workspace."""
        if self.selected not in self._existing:
            return "{}\n"
        if self._may_create:
            self.pull(self.selected)  # tells whether the state was there
        return self.backend.output(self.selected, arguments)

    def first_used_state(self) -> PulledState | None:
        for name in self.workspaces:
            state = self._read_ahead[name] = self.pull(name)
            if state.is_used:
                return state
        return None

    @contextmanager
    def stored(self, workspace: str, pulled: PulledState) -> Iterator[Stored | None]:
        """A copy of the very bytes of a state that was pulled. None if they are not to be had."""
        with tempfile.TemporaryFile(dir=self._scratch) as file:
            state = None
            if copy_stored(self.settings, self.call.real_folder, workspace, self._env, file):
                with suppress(ValueError):  # it is encrypted
                    state = read_state(file)._replace(text="")
            is_same = state and (state.lineage, state.serial) == (pulled.lineage, pulled.serial)
            file.seek(0)
            yield Stored(file, state.written_by) if state and is_same else None

    def _local_state(self, workspace: str) -> PulledState | None:
        """Reading the file spares the engine's seconds and gigabytes. The engine converts or explains all others."""
        if not self.settings.is_local:
            return None
        try:
            with open(self.settings.local_path(self.call.real_folder, workspace), "rb") as file:
                state = read_state(file)
        except FileNotFoundError:
            return NO_STATE
        except (OSError, ValueError):
            return None
        is_recent = state.written_by is not None and state.written_by >= READS_NEWER_STATE
        return state if is_recent and not state.has_legacy_providers else None

    def _wanted(self) -> list[str]:
        stack = self.stack
        if stack.workspace:
            return [stack.workspace]
        patterns = stack.workspace_patterns or ("*",)
        names = [name for name in self._existing if any(fnmatchcase(name, pattern) for pattern in patterns)]
        if stack.other_than:
            return [name for name in names if name not in stack.other_than and self.pull(name).is_used]
        return names or [self.selected if patterns[0] == "*" else patterns[0]]

    @property
    def backend(self) -> Backend:
        """Local state is read without the engine, so its `init` waits until this is asked for."""
        if self._backend is None:
            self._open_with(self.settings, self._init_arguments)
        assert self._backend
        return self._backend

    def _open(self) -> list[str]:
        """Sets `settings`, and gives the workspaces that exist."""
        call, given = self.call, self._init_arguments
        block = backend_settings.of_block(backend_settings.backend_block(self._module, is_tofu=call.engine.is_tofu))
        saved = saved_by_init(self._saved) if self.stack.follows_init else None
        # A stack whose files the last `init` was given needs them no more. Other options win over it.
        if not saved or saved.kind != block.kind or len(given) > len(self.stack.backend_config):
            saved = None
        values = backend_settings.of_arguments((argument.partition("=")[2] for argument in given), call.folder)
        self.settings = written = block.with_values(values) if block.kind else block
        if written.is_local and COMPUTED not in written.values.values() and saved in (None, written):
            return self._local_workspaces()
        if saved:
            try:
                return self._open_with(saved, None)
            except CommandFailed as error:
                if not error.says(_NEEDS_INIT):
                    raise
        return self._open_with(written, given)

    def _local_workspaces(self) -> list[str]:
        folder = os.path.join(self.call.real_folder, self.settings.text("workspace_dir", "terraform.tfstate.d"))
        names = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
        return ["default", *(name for name in names if name != "default" and os.path.isdir(os.path.join(folder, name)))]

    def _open_with(self, settings: BackendSettings, init_arguments: list[str] | None) -> list[str]:
        """Without `init_arguments`, what the user's last `init` saved is used."""
        self.settings = settings = settings.with_environment(self._env)
        if settings.missing:
            raise TerraformError(
                f"its {settings.kind} backend lacks {' and '.join(settings.missing)}. "
                "Pass --backend-config, or declare a [[stack]] in .codemod.toml"
            )
        folder = BackendFolder(self.call, self._module, settings, self._scratch)
        if not folder.is_made:  # a copy of local state would not be the real one
            return self._open_in_place(init_arguments)
        self._backend = folder.backend
        folder.write_backend()
        name = settings.nested("workspaces").get("name") if settings.kind in HCP_KINDS else None
        if name and not self._hcp_workspace_exists(name):
            self.selected = name if settings.kind == "cloud" else "default"
            return []
        if name and settings.kind == "cloud":
            self.backend.env["TF_WORKSPACE"] = None if name == COMPUTED else name
        self._may_create |= settings.kind not in (*_CREATES_NOTHING, *HCP_KINDS, "pg")
        try:
            if init_arguments is None:
                folder.copy_saved(self._saved)
            elif settings.kind:
                arguments = [*init_arguments, *self._pg_arguments()]
                self.backend.initialise(arguments, folder.data, self.backend.env["TF_WORKSPACE"])
                self.settings = (saved_by_init(folder.data) or settings).with_environment(self._env)
        except CommandFailed as error:
            if error.says(_HAS_NO_WORKSPACE):
                return []
            raise
        if settings.is_local:
            folder.link_local_state()
        return self._listed(may_need_init=init_arguments is None)

    def _open_in_place(self, init_arguments: list[str] | None) -> list[str]:
        if init_arguments:
            raise TerraformError("backend settings can only be passed where links can be made: run `init` with them")
        self._backend = Backend(self.call.engine, self.call.real_folder, self.call.env)
        self._may_create = self.settings.kind not in _CREATES_NOTHING
        return self._listed(may_need_init=False)

    def _listed(self, *, may_need_init: bool) -> list[str]:
        if self.settings.is_local and not may_need_init:
            return self._local_workspaces()
        try:
            listed = self.backend.workspaces()
        except CommandFailed as error:
            if error.says(_HAS_NO_WORKSPACE):
                return []
            if may_need_init and error.says(_NEEDS_INIT):
                raise
            self.listing_error = str(error)
            return [self.stack.workspace or self.selected]
        return ["default"] if listed is None else listed

    def _pg_arguments(self) -> list[str]:
        if self.settings.kind != "pg":
            return []
        is_old = (self.engines.version_of(self.call.engine) or READS_NEWER_STATE) < READS_NEWER_STATE
        self._may_create |= is_old  # those know only the first setting
        return [f"-backend-config={key}=true" for key in (PG_CREATES_NOTHING[:1] if is_old else PG_CREATES_NOTHING)]

    def _hcp_workspace_exists(self, name: str) -> bool:
        """A backend that names its workspace creates it. One with a prefix only lists those that there are."""
        settings = {key: self.settings.text(key) for key in ("hostname", "organization", "token")}
        if len(name) < 2 or COMPUTED in (name, *settings.values()):
            self._may_create = True
            return True
        folder = BackendFolder(self.call, self._module, self.settings, self._scratch)
        folder.write_remote_backend(settings, name[:-1])
        try:
            folder.backend.initialise([], folder.data)
        except CommandFailed as error:
            if error.says(_HAS_NO_WORKSPACE):
                return False
            raise
        return name[-1] in (folder.backend.workspaces() or [])


def _selected(data: str) -> str:
    try:
        with open(os.path.join(data, "environment"), encoding="utf-8") as file:
            return file.read().strip() or "default"
    except OSError:
        return "default"
