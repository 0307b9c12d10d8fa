"""The code that a root module loads, downloads included, as far as it bears on addresses in state."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property

from codemod.analysis import providers
from codemod.analysis.downloaded import Downloaded, downloaded_modules
from codemod.analysis.module import Module
from codemod.archived import PROVIDER_NAME, PROVIDER_SOURCE
from codemod.hcl.nodes import Address, Block, Node
from codemod.hcl.scan import HclError
from codemod.hcl.template import constant
from codemod.live.copies.private_tree import shown_path
from codemod.live.stacks.invocation import variable_options
from codemod.live.stacks.roots import Unreadable as Unreadable
from codemod.live.stacks.roots import module_at
from codemod.live.stacks.stack import data_folder
from codemod.live.stacks.state_file import without_keys
from codemod.programs.terraform import quiet_environment
from codemod.programs.terragrunt import Invocation
from codemod.project.files import is_within, local_source, real_path
from codemod.project.repository import Repository
from codemod.remote.calls import NotRead
from codemod.remote.downloads import Downloads
from codemod.remote.tree import call_tree

_MOST_MOVES = 100  # a module that moves into a child of its own would never come to rest


class StackCode:
    def __init__(
        self, root: str, downloads: Iterable[Downloaded] | None = None, failed: Mapping[str, str] | None = None
    ) -> None:
        """Without `downloads`, those that `init` left in `root` count. `failed` has, by key, why one is missing."""
        self.root = os.path.realpath(root)
        self.downloads = {one.key: one for one in (downloaded_modules(self.root) if downloads is None else downloads)}
        self._failed, self._repository = failed or {}, Repository()
        self._modules: dict[str, Module] = {}
        self._former: dict[str, set[Address]] = {}  # by module: what its `moved` and `removed` blocks start from

    def module(self, path: str) -> Module:
        if path not in self._modules:
            module = module_at(path, self._repository)
            if module.names <= {".git"}:  # a submodule that is not checked out: its blocks would all seem to be gone
                raise Unreadable(f"{shown_path(path)} is empty")
            self._modules[path] = module
        return self._modules[path]

    def _child(self, module: Module, names: Address) -> Module | None:
        """The module that the last of these calls leads to. None if the call is gone from `module`."""
        call = ("module", names[-1])
        if not module.may_define(call):
            return None
        if path := local_source(module.path, constant(module.argument(call, "source")) or ""):
            return self.module(real_path(path))
        if download := self.downloads.get(".".join(names)):
            return self.module(os.path.realpath(download.path))
        raise Unreadable(self._failed.get(".".join(names)) or f"the code of module.{names[-1]} is not here")

    def _along(self, address: Address) -> Iterator[tuple[Module, Address, Address]]:
        """Each module on the way to an address, with the address split at it."""
        module: Module | None = self.module(self.root)
        depth = 0
        while module:
            yield module, address[:depth], address[depth:]
            if address[depth : depth + 1] != ("module",):
                return
            depth += 2
            module = self._child(module, address[1:depth:2])

    def holder(self, block: Address) -> Module | None:
        """The module that would hold a block, given with the calls that lead to it. None if a call is gone."""
        try:
            return next((module for module, _, rest in self._along(block) if rest[:1] != ("module",)), None)
        except (Unreadable, HclError):
            return None

    def modules(self) -> list[Module]:
        """Each one that the root module loads, once."""
        return list(dict.fromkeys(module for module, _ in self._loaded[0]))

    @cached_property
    def blocks(self) -> set[Address]:
        """The provider's blocks, each with the calls that lead to it."""
        return {calls + block.address for module, calls in self.loaded for block in providers.template_blocks(module)}

    @property
    def loaded(self) -> list[tuple[Module, Address]]:
        """Each module that the root module loads, once for each chain of calls that leads to it."""
        return self._loaded[0]

    @property
    def lacks_downloads(self) -> bool:
        return bool(self.unread)

    @property
    def unread(self) -> list[str]:
        """Each call whose module cannot be read, with the cause."""
        return self._loaded[1]

    @cached_property
    def _loaded(self) -> tuple[list[tuple[Module, Address]], list[str]]:
        found: list[tuple[Module, Address]] = [(self.module(self.root), ())]
        unread = []
        for module, calls in found:
            blocks = module.blocks("module") if len(calls) < 2 * providers.DEEPEST_CALL else []
            for longer in dict.fromkeys(calls + block.address[:2] for block in blocks if block.labels):
                try:
                    if child := self._child(module, longer[1::2]):
                        found.append((child, longer))
                except (Unreadable, HclError) as problem:
                    unread.append(f"{'.'.join(longer)}: {problem}")
        return found, unread

    def is_downloaded(self, module: Module) -> bool:
        return any(module.path == os.path.realpath(download.path) for download in self.downloads.values())

    def reason_to_keep(self, address: str) -> str:
        """Empty only if the block is surely gone, also from where `moved` blocks would take the address."""
        places = [without_keys(address)]
        try:
            for place in places:
                for module, prefix, rest in self._along(place):
                    for block in providers.template_blocks(module):
                        if block.address == rest:
                            return _kept_for(block, module)
                    if rest[:1] != ("module",) and module.may_define(rest):
                        raise Unreadable(f"{shown_path(module.path)} has a syntax error")
                    moved = [(*prefix, *to, *rest[len(old) :]) for old, to in moves(module) if rest[: len(old)] == old]
                    places += [other for other in moved if other not in places and len(places) < _MOST_MOVES]
        except (Unreadable, HclError) as problem:
            return f"its block may still be there: {problem}"
        return ""

    def may_declare(self, address: Address) -> bool:
        """Whether the code may have this resource or output, or names it in a `moved` or `removed` block."""
        try:
            for module, _, rest in self._along(address):
                if rest[:1] != ("module",) and module.may_define(rest):
                    return True
                if module.path not in self._former:
                    blocks = module.blocks("moved") + module.blocks("removed")
                    self._former[module.path] = {without_keys(old.text) for one in blocks if (old := one.get("from"))}
                if any(rest[:length] in self._former[module.path] for length in range(2, len(rest) + 1)):
                    return True
        except (Unreadable, HclError):
            return True
        return False

    def downloaded_users(self) -> list[Downloaded]:
        return [download for download in self.downloads.values() if download.needs_provider]

    def mentions(self) -> list[tuple[str, str]]:
        """Where the stack's own code still makes `init` fetch the provider, and with what."""
        found: list[tuple[str, str]] = []
        for module in (module for module in self.modules() if not self.is_downloaded(module)):
            with suppress(HclError):
                found += ((_position(node), what) for node, what in providers.archived_uses(module))
        return found

    @property
    def has_archived_blocks(self) -> bool:
        """Unlike `blocks`, it leaves out the modules that are on a fork."""
        return any(providers.template_blocks(module) for module in self.modules() if providers.needs_archived(module))


def fetched_code(call: Invocation, scratch: str, downloads: Downloads | None = None) -> StackCode:
    """A stack's code with its remote modules, which are fetched privately unless `init` left them as the code has them.

    Stacks that share `downloads` fetch each package once.
    """
    code = StackCode(call.folder)
    if not code.lacks_downloads:
        return code
    try:
        downloads = downloads or Downloads(scratch, call.engine, call.env, [call.real_folder])
        modules = call_tree(call.folder, downloads, Repository())
    except NotRead:
        return code  # `unread` says what is wrong with it
    if call.engine.is_tofu and any(module.chain[-1].is_computed for module in modules):
        folder = tempfile.mkdtemp(dir=scratch)
        private = data_folder(folder)
        env = quiet_environment(call.env) | {"TF_DATA_DIR": private if is_within(private, folder) else folder}
        call.engine.run(call.folder, "get", "-no-color", *variable_options(call), env=env)  # only it can evaluate them
        return StackCode(call.folder, downloaded_modules(code.root, folder))
    by_key = {".".join(one.name for one in module.chain): module for module in modules}
    fetched = (
        Downloaded(key, module.chain[-1].public_source, module.version, module.folder, module.needs_provider)
        for key, module in by_key.items()
        if module.needs_provider is not None
    )
    return StackCode(call.folder, fetched, {key: module.problem for key, module in by_key.items()})


def lock_mentions(folder: str) -> list[tuple[str, str]]:
    """As `StackCode.mentions`, for the lock file of a root module or unit."""
    return [(_position(entry), "lock file entry") for entry in providers.archived_lock_entries(module_at(folder))]


def in_module(block: Address) -> Address:
    """A block's address without the calls that lead to it."""
    while block[0] == "module":
        block = block[2:]
    return block


def calls_of(block: Address) -> Address:
    return block[: -len(in_module(block))]


def _kept_for(block: Block, module: Module) -> str:
    """Why an address stays while this block has it. A fork reads a data source again, so that can go."""
    entries = providers.requirements(module, PROVIDER_NAME)
    if not entries or providers.needs_archived(module):
        return f"its block is still at {_position(block)}"
    if block.type == "data":
        return ""
    command = f"state replace-provider {PROVIDER_SOURCE} {providers.source_of(entries[-1])}"
    return f"its block at {_position(block)} now uses a fork. The engine's `{command}` moves it there"


def _position(node: Node) -> str:
    return f"{shown_path(node.source.path)}:{node.source.line(node.start)}"


def moves(module: Module) -> Iterator[tuple[Address, Address]]:
    for block in module.blocks("moved"):
        old, new = block.get("from"), block.get("to")
        if old and new:
            yield without_keys(old.text), without_keys(new.text)
