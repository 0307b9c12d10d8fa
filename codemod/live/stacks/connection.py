"""Reaches a root module's state from a private folder that holds nothing but its backend settings.

There the engine needs no provider, no module and no lock file, so no `init` of the user's has to work.
"""

from __future__ import annotations

import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Iterator
from typing import NamedTuple

from codemod.analysis.module import Module, is_override
from codemod.hcl.file import encode
from codemod.hcl.nodes import Address, Block, Node
from codemod.hcl.scan import HclError
from codemod.live.stacks.backend import Backend, CommandFailed, quiet_environment
from codemod.live.stacks.code import StackCode, Unreadable
from codemod.live.stacks.invocation import invocation, variable_options
from codemod.live.stacks.private_tree import PrivateTree, remove, with_real_paths
from codemod.live.stacks.stack import DATA_FOLDER, LOCAL_STATE, Stack, data_folder
from codemod.live.stacks.state_file import PulledState
from codemod.programs.terraform import TerraformError
from codemod.programs.terragrunt import Invocation
from codemod.project.files import CODE_SUFFIXES
from codemod.project.redact import without_credentials

CANNOT_RUN = (TerraformError, Unreadable, HclError, OSError)
_SAVED = ("terraform.tfstate", "environment")  # the backend's settings, and the selected workspace
_LACKS_ONLY_PROVIDERS = re.compile(r"Failed to (?:query available provider packages|resolve provider packages)")
_NEEDS_INIT = re.compile(r"initialization required|(?:terraform|tofu)\s+init\b")


class Connection(NamedTuple):
    stack: Stack  # with the engine that was chosen
    call: Invocation
    backend: Backend
    selected: str
    workspaces: list[str]
    listing_error: str = ""  # access to one workspace need not include the right to list them
    may_have_written: str = ""  # what this backend's `init` may have created, where that cannot be prevented

    def pull(self, workspace: str) -> PulledState:
        return self.backend.pull(workspace)

    def location(self, workspace: str) -> str:
        """Where a workspace's state is kept, such as s3://bucket/key. It never holds a credential."""
        return f"workspace {workspace}"


def connect(stack: Stack, scratch: str, call: Invocation | None = None) -> Connection:
    """Only reads. `call` is for a copy of the root module, if not its own folder. Raises one of CANNOT_RUN."""
    call = call or invocation(stack, stack.root.path, tempfile.mkdtemp(dir=scratch))
    module = StackCode(call.folder).module(os.path.realpath(call.folder))
    saved = data_folder(call.folder) if stack.root.is_unit else stack.data_folder

    def _listed(backend: Backend, selected: str) -> Connection:
        try:
            return Connection(stack, call, backend, selected, backend.workspaces() or [selected])
        except CommandFailed as error:
            return Connection(stack, call, backend, selected, [selected], str(error))

    tree = PrivateTree(scratch)
    names = os.listdir(call.folder)
    left_out = [name for name in names if name.endswith(CODE_SUFFIXES) or name == DATA_FOLDER]
    kinds = {block.labels[:1] for block in _settings(module) if block.type != "encryption"}
    paths = [path.text for block in _settings(module) if (path := block.get("path"))]
    if kinds - {("local",)}:  # `init` would move a stray local state to the backend
        left_out += LOCAL_STATE
    elif paths and not re.fullmatch(r'"(?:\./)?terraform\.tfstate"', paths[-1]):
        left_out += LOCAL_STATE[:1]
    if not tree.link_folder(call.folder, left_out):
        backend = Backend(call.engine, call.folder, call.env)  # a copy of local state would not be the real one
        return _listed(backend, backend.selected_workspace())
    folder = tree.at(call.folder)
    for name, text in _backend_code(module):
        tree.write(os.path.join(folder, name), encode(text))
    private = os.path.join(folder, DATA_FOLDER)
    os.mkdir(private)
    for name in (name for name in _SAVED if os.path.isfile(os.path.join(saved, name))):
        shutil.copy(os.path.join(saved, name), private)
    env = {"TF_DATA_DIR": private}
    if any(block.references for block in _settings(module)):
        env["TF_CLI_ARGS"] = shlex.join(variable_options(call))
    backend = Backend(call.engine, folder, call.env | env)
    selected = call.env.get("TF_WORKSPACE") or os.environ.get("TF_WORKSPACE") or _selected(private)
    given = [argument for argument in call.init_arguments if argument.startswith("-backend-config")]
    if not kinds or (not given and os.path.exists(os.path.join(private, _SAVED[0]))):
        connection = _listed(backend, selected)
        if not _NEEDS_INIT.search(connection.listing_error):
            return connection
    remove(os.path.join(private, _SAVED[0]))
    _initialise(backend, given)
    return _listed(backend, selected)


def error_text(error: Exception | str, scratch: str) -> str:
    """An error as the user is shown it: without colour codes, credentials or the paths of private copies."""
    return with_real_paths(str(error), scratch)


def _selected(folder: str) -> str:
    try:
        with open(os.path.join(folder, _SAVED[1]), encoding="utf-8") as file:
            return file.read().strip() or "default"
    except FileNotFoundError:
        return "default"


def _initialise(backend: Backend, arguments: list[str]) -> None:
    """`init` sets up the backend and then looks for the providers that state names. It is given none."""
    nothing = os.path.join(backend.folder, DATA_FOLDER, "no-providers")
    os.mkdir(nothing)
    options = ("-no-color", "-input=false", f"-plugin-dir={nothing}", *arguments)
    done = backend.engine.run(backend.folder, "init", *options, env=quiet_environment() | backend.env)
    if done.returncode and not _LACKS_ONLY_PROVIDERS.search(done.stderr):
        raise CommandFailed(f"`{backend.engine.name} init` failed:\n\n{without_credentials(done.stderr.strip())}")


def _settings(module: Module) -> Iterator[Block]:
    for block in module.blocks("terraform"):
        yield from (inner for kind in ("backend", "cloud", "encryption") for inner in block.blocks(kind))


def has_encryption(module: Module) -> bool:
    return any(block.type == "encryption" for block in _settings(module))


def _backend_code(module: Module) -> Iterator[tuple[str, str]]:
    """Each file under a name that keeps its rank: OpenTofu prefers .tofu files, and overrides come last."""
    versions = (block.attributes.get("required_version") for block in module.blocks("terraform"))
    kept: list[Node] = [*_settings(module), *filter(None, versions)]
    for name, real in module.folder.files.items():
        if own := [node for node in kept if node.source.path == real]:
            stem, suffix = os.path.splitext(name.removesuffix(".json"))
            stem = f"json_{stem}" if name.endswith(".json") and not is_override(own[0]) else stem
            yield stem + suffix, "".join(f"terraform {{\n{node.text}\n}}\n" for node in own)
    needed: dict[Address, str] = {}
    for node in kept:
        for address in (ref.address for ref in node.references if ref.address not in needed):
            if address[0] == "var":
                needed[address] = "".join(f"{block.text}\n" for block in module.definitions(address)[:1])
            elif address[0] == "local" and (found := module.local(address[-1])):
                needed[address] = f"locals {{\n{found[0].text}\n}}\n"
                kept.append(found[0])
    yield "codemod_values.tf", "".join(needed.values()) or "terraform {}\n"
