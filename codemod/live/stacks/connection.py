"""Reaches a root module's state from a private folder that holds nothing but its backend settings.

There the engine needs no provider, no module and no lock file, so no `init` of the user's has to work.
"""

from __future__ import annotations

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from typing import NamedTuple

from codemod.analysis.module import Module, is_override
from codemod.hcl.file import encode
from codemod.hcl.nodes import Address, Block, Node
from codemod.live.stacks.backend import Backend, CommandFailed, quiet_environment
from codemod.live.stacks.private_tree import PrivateTree, remove
from codemod.live.stacks.roots import LOCAL_STATE, with_workspace
from codemod.programs.terragrunt import Invocation
from codemod.project.files import CODE_SUFFIXES
from codemod.project.redact import without_credentials

DATA_FOLDER = ".terraform"
_SAVED = ("terraform.tfstate", "environment")  # the backend's settings, and the selected workspace
_LACKS_ONLY_PROVIDERS = re.compile(r"Failed to (?:query available provider packages|resolve provider packages)")
_NEEDS_INIT = re.compile(r"initialization required|(?:terraform|tofu)\s+init\b")


class Connection(NamedTuple):
    backend: Backend
    selected: str
    workspaces: list[str]
    listing_error: str = ""  # access to one workspace need not include the right to list them


def data_folder(folder: str) -> str:
    return os.path.join(folder, os.environ.get("TF_DATA_DIR") or DATA_FOLDER)


def connect(call: Invocation, module: Module, saved: str, scratch: str) -> Connection:
    """`saved` is the data folder in which an `init` of the user's may have left the backend's settings."""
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


def _listed(backend: Backend, selected: str) -> Connection:
    try:
        return Connection(backend, selected, backend.workspaces() or [selected])
    except CommandFailed as error:
        return Connection(backend, selected, [selected], str(error))


def variable_options(call: Invocation) -> list[str]:
    """OpenTofu lets variables decide a backend and a module's source."""
    shared = (argument for argument in call.plan_arguments if with_workspace(argument, "") == argument)
    return [argument for argument in shared if call.engine.is_tofu and argument.startswith("-var")]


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
