"""The code that a root module loads, downloads included, as far as it bears on addresses in state."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from codemod.analysis import providers
from codemod.analysis.downloaded import Downloaded, downloaded_modules
from codemod.analysis.module import Module
from codemod.analysis.providers import TEMPLATE_TYPES
from codemod.analysis.workspace import Workspace
from codemod.hcl.nodes import Address, Node
from codemod.hcl.scan import HclError
from codemod.hcl.template import constant
from codemod.live.backend import without_keys
from codemod.project.files import CONFIG_SUFFIXES, LOCK_FILE, real_path, relative
from codemod.project.repository import Repository
from codemod.project.walk import Folder

_MOST_MOVES = 100  # a module that moves into a child of its own would never come to rest


class Unreadable(Exception):
    """Code that could hold the block cannot be seen."""


class StackCode:
    def __init__(self, root: str, downloaded_in: str | None = None) -> None:
        """`downloaded_in` is the folder in which the engine fetched the modules, if that was not `root`."""
        self.root = os.path.realpath(root)
        self.downloads = {download.key: download for download in downloaded_modules(downloaded_in or self.root)}
        self._repository = Repository()
        self._modules: dict[str, Module] = {}

    def module(self, path: str) -> Module:
        if path not in self._modules:
            folder = Folder(path, TEMPLATE_TYPES)
            try:
                for entry in list(os.scandir(path)):
                    if entry.name == LOCK_FILE or (entry.name.endswith(CONFIG_SUFFIXES) and entry.name[0] != "."):
                        folder.add(entry)
            except OSError as error:
                raise Unreadable(f"cannot read {relative(path, '.')}: {error.strerror}") from None
            if folder.errors:
                raise Unreadable(f"{relative(folder.errors[0].path, '.')}: {folder.errors[0].message}")
            self._modules[path] = Workspace(self._repository, [folder]).modules[path]
        return self._modules[path]

    def _child(self, module: Module, names: Address) -> Module | None:
        """The module that the last of these calls leads to. None if the call is gone from `module`."""
        call = ("module", names[-1])
        if not module.may_define(call):
            return None
        source = (constant(module.argument(call, "source")) or "").replace("\\", "/")
        if source.startswith(("./", "../")):
            return self.module(real_path(os.path.join(module.path, source)))
        if download := self.downloads.get(".".join(names)):
            return self.module(os.path.realpath(download.path))
        raise Unreadable(f"the code of module.{names[-1]} is not here")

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
            return next((module for module, _, rest in self._along(block) if rest[0] != "module"), None)
        except (Unreadable, HclError):
            return None

    def modules(self) -> list[Module]:
        """Each one that the root module loads, once."""
        return self._loaded[0]

    @property
    def lacks_downloads(self) -> bool:
        return self._loaded[1]

    @cached_property
    def _loaded(self) -> tuple[list[Module], bool]:
        found: list[tuple[Module, Address]] = [(self.module(self.root), ())]
        is_partial = False
        for module, names in found:
            calls = module.blocks("module") if len(names) < providers.DEEPEST_CALL else []
            for name in dict.fromkeys(block.labels[0] for block in calls if block.labels):
                try:
                    if child := self._child(module, (*names, name)):
                        found.append((child, (*names, name)))
                except (Unreadable, HclError):
                    is_partial = True  # the engine reports it, and reason_to_keep protects its addresses
        return list(dict.fromkeys(module for module, _ in found)), is_partial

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
                            return f"its block is still at {_position(block)}"
                    if rest[:1] != ("module",) and module.may_define(rest):
                        raise Unreadable(f"{relative(module.path, '.')} has a syntax error")
                    moved = [(*prefix, *to, *rest[len(old) :]) for old, to in _moves(module) if rest[: len(old)] == old]
                    places += [other for other in moved if other not in places and len(places) < _MOST_MOVES]
        except (Unreadable, HclError) as problem:
            return f"its block may still be there: {problem}"
        return ""

    def downloaded_users(self) -> list[Downloaded]:
        """Those that need the provider and are still called: the cache outlives a call that was deleted."""
        return [found for found in self.downloads.values() if found.needs_provider and self._may_call(found)]

    def _may_call(self, download: Downloaded) -> bool:
        try:
            return any(not rest for _, _, rest in self._along(without_keys(download.address)))
        except (Unreadable, HclError):
            return True

    def mentions(self) -> list[tuple[str, str]]:
        """Where the stack's own code still makes `init` fetch the provider, and with what."""
        found: list[tuple[str, str]] = []
        for module in (module for module in self.modules() if not self.is_downloaded(module)):
            with suppress(HclError):
                found += [(_position(block), ".".join(block.address)) for block in providers.template_blocks(module)]
                found += [
                    (_position(block), "provider block") for block in providers.configurations(module, "template")
                ]
                found += [(_position(entry), "requirement") for entry in providers.requirements(module, "template")]
        return found


def in_module(block: Address) -> Address:
    """A block's address without the calls that lead to it."""
    while block[0] == "module":
        block = block[2:]
    return block


def _position(node: Node) -> str:
    return f"{relative(node.source.path, '.')}:{node.source.line(node.start)}"


def _moves(module: Module) -> Iterator[tuple[Address, Address]]:
    for block in module.blocks("moved"):
        old, new = block.get("from"), block.get("to")
        if old and new:
            yield without_keys(old.text), without_keys(new.text)
