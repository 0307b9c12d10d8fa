"""A private folder that stands for a root module, and holds nothing of its code but the backend's settings.

There the engine needs no provider, no module and no lock file, so no `init` of the user's has to work.
"""

from __future__ import annotations

import json
import os
import shlex
from collections.abc import Iterator, Sequence

from codemod.analysis.module import Module, is_override
from codemod.hcl.file import encode
from codemod.hcl.nodes import Address, Node
from codemod.hcl.template import quote
from codemod.live.copies.private_tree import PrivateTree, names_in
from codemod.live.stacks.backend import Backend
from codemod.live.stacks.backend_settings import SAVED_BACKEND, BackendSettings, settings_blocks
from codemod.live.stacks.invocation import variable_options
from codemod.live.stacks.stack import DATA_FOLDER, LOCAL_STATE, is_secret
from codemod.programs.terragrunt import Invocation
from codemod.project.files import CODE_SUFFIXES, read_bytes

# Otherwise each command of the pg backend creates what it misses.
PG_CREATES_NOTHING = ("skip_schema_creation", "skip_table_creation", "skip_index_creation")


class BackendFolder:
    """All but the code is linked, since settings may name files."""

    def __init__(self, call: Invocation, module: Module, settings: BackendSettings, scratch: str) -> None:
        self._real, self._tree = call.real_folder, PrivateTree(scratch)
        code = [name for name in names_in(self._real) if name.endswith(CODE_SUFFIXES)]
        # Terragrunt's real working folder may be missing or out of date, so other files come from the new one.
        files = (name for name in names_in(call.folder) if os.path.isfile(os.path.join(call.folder, name)))
        fresh = [name for name in files if not name.endswith(CODE_SUFFIXES) and not _may_be_state(name, settings)]
        # `init` would offer to move local state to the backend.
        self.is_made = self._tree.link_folder(self._real, [*code, *fresh, DATA_FOLDER, *LOCAL_STATE])
        self.path = self._tree.own_folder(self._real)
        self.data = os.path.join(self.path, DATA_FOLDER)
        self._module, self.backend = module, Backend(call.engine, self.path, call.env, _secrets(settings))
        self.backend.env |= {"TF_DATA_DIR": self.data, "TF_WORKSPACE": None}
        self._kept: list[Node] = list(settings_blocks(module, "backend", "cloud", "encryption"))
        if any(block.references for block in self._kept):
            self.backend.env["TF_CLI_ARGS"] = shlex.join(variable_options(call))
        if self.is_made:
            os.mkdir(self.data)
            for name in fresh:
                os.symlink(os.path.join(call.folder, name), os.path.join(self.path, name))

    def write_backend(self) -> None:
        for name, text in _backend_code(self._module, self._kept):
            self._write(name, text)

    def write_remote_backend(self, settings: dict[str, str], prefix: str) -> None:
        """In place of the root module's own."""
        lines = "".join(f"{key} = {quote(value)}\n" for key, value in settings.items() if value)
        workspaces = f"workspaces {{\nprefix = {quote(prefix)}\n}}\n"
        self._write("backend.tf", f'terraform {{\nbackend "remote" {{\n{lines}{workspaces}}}\n}}\n')

    def copy_saved(self, data_folder: str) -> None:
        """Takes over the settings of the user's last `init`."""
        saved = json.loads(read_bytes(os.path.join(data_folder, SAVED_BACKEND)))
        config = saved["backend"]["config"]
        config |= {key: True for key in PG_CREATES_NOTHING if key in config}
        self._write(os.path.join(DATA_FOLDER, SAVED_BACKEND), json.dumps(saved))

    def link_local_state(self) -> None:
        for name in LOCAL_STATE:
            real, link = os.path.join(self._real, name), os.path.join(self.path, name)
            if os.path.exists(real) and not os.path.lexists(link):
                os.symlink(real, link)

    def _write(self, name: str, text: str) -> None:
        self._tree.write(os.path.join(self.path, name), encode(text))


def _may_be_state(name: str, settings: BackendSettings) -> bool:
    return ".tfstate" in name or (settings.is_local and name == os.path.basename(settings.text("path")))


def _secrets(settings: BackendSettings) -> list[str]:
    return [value for key, value in settings.values.items() if is_secret(key) and isinstance(value, str) and value]


def _backend_code(module: Module, blocks: Sequence[Node]) -> Iterator[tuple[str, str]]:
    """Each file under a name that keeps its rank: OpenTofu prefers .tofu files, and overrides come last."""
    kept = list(blocks)
    for name, real in module.folder.files.items():
        if (own := [node for node in kept if node.source.path == real]) or name.endswith((".tofu", ".tofu.json")):
            stem, suffix = os.path.splitext(name.removesuffix(".json"))
            stem = f"json_{stem}" if name.endswith(".json") and not (own and is_override(own[0])) else stem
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
