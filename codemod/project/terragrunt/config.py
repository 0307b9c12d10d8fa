"""One Terragrunt file as one unit sees it: its includes, locals and settings, and Terragrunt's own functions."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

from codemod.hcl.body import read_items
from codemod.hcl.evaluation.evaluator import Budget
from codemod.hcl.file import check_is_text, conflict_markers, decode
from codemod.hcl.nodes import Attribute, Block, Node, Source
from codemod.hcl.scan import HclError, check_size
from codemod.lazy import cached_property
from codemod.project.confinement import may_read
from codemod.project.files import UNIT_FILE, read_bytes, real_path, relative
from codemod.project.terragrunt.values import (
    MOST_STEPS,
    LazyMap,
    Missing,
    PartialEvaluator,
    Unknown,
    either,
    member,
    merge,
    unknown_call,
)

UNREADABLE = (OSError, HclError, RecursionError)
OUTPUTS_OF = "terragrunt_outputs"  # stands for a dependency's outputs in a value, as a function of its folder
_DEEPEST_READ = 20
_STEPS_A_FILE = 20


class ParsedFile:
    def __init__(self, path: str) -> None:
        text = decode(read_bytes(path))
        self.source = Source(text, path)
        try:
            check_size(text)
            check_is_text(text)
            if "<<<<<<<" in text and (conflict := conflict_markers(text)):
                raise conflict
        except HclError as error:
            error.source = self.source
            raise
        self.attributes: dict[str, Attribute] = {}
        self.blocks: dict[str, list[Block]] = {}
        for item in read_items(self.source, 0, len(text)):
            if isinstance(item, Attribute):
                self.attributes[item.name] = item
            else:
                self.blocks.setdefault(item.type, []).append(item)


class Files:
    """The Terragrunt files of a repository, each parsed once."""

    def __init__(self, names_in: Callable[[str], set[str]], is_real: Callable[[str], bool]) -> None:
        self.names_in, self._is_real = names_in, is_real
        self._parsed: dict[str, ParsedFile] = {}

    def parsed(self, path: str) -> ParsedFile:
        if path not in self._parsed:
            self._parsed[path] = ParsedFile(self.real(path))
        return self._parsed[path]

    def real(self, path: str) -> str:
        return path if self._is_real(os.path.dirname(path)) and not os.path.islink(path) else real_path(path)

    def exists(self, path: str) -> bool:
        folder, name = os.path.split(path)
        return name in self.names_in(folder) if self._is_real(folder) else may_read(path) and os.path.exists(path)


class Site(NamedTuple):
    """Where a unit runs. For one of a stack, `folder` is generated as a copy of `origin`."""

    files: Files
    folder: str
    origin: str
    top: str
    values: object
    read: set[str]  # the files that its expressions have read so far

    def on_disk(self, path: str) -> str:
        is_copied = self.origin != self.folder and (path + os.sep).startswith(self.folder + os.sep)
        return self.origin + path[len(self.folder) :] if is_copied else path


class Setting(NamedTuple):
    """An expression, and the file that gives it meaning."""

    node: Node
    config: Config

    @property
    def value(self) -> object:
        return self.config.value(self.node)

    @property
    def path(self) -> str:
        return self.node.source.path

    @property
    def line(self) -> int:
        return self.node.source.line(self.node.start)


class Generate(NamedTuple):
    block: Block
    config: Config


class Config(PartialEvaluator):
    """Paths start at `folder`: the unit's for a file that it includes, but its own for one that is only read."""

    def __init__(
        self, site: Site, path: str, folder: str, *, is_included: bool = False, opened_by: Config | None = None
    ) -> None:
        super().__init__(opened_by.budget if opened_by else Budget(MOST_STEPS))
        self.site, self.path, self.folder, self._is_included = site, path, folder, is_included
        self._depth: int = opened_by._depth + 1 if opened_by else 0
        self._values: dict[Node, object] = {}
        self.file = site.files.parsed(site.on_disk(path))
        self.unresolved_includes: list[Node] = []

    def value(self, node: Node | None) -> object:
        if node and node not in self._values:
            self._values[node] = self.evaluate(node, {})
        return self._values[node] if node else None

    def absolute(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.folder, path))

    def blocks(self, block_type: str) -> list[Block]:
        return self.file.blocks.get(block_type, [])

    @cached_property
    def includes(self) -> dict[str, tuple[Block, Config]]:
        found = self.__dict__["includes"] = {}  # a path may ask for the includes before it
        for block in [] if self._is_included else self.blocks("include"):
            path = self.value(block.get("path"))
            if isinstance(path, str) and self.site.files.exists(self.site.on_disk(path := self.absolute(path))):
                config = Config(self.site, path, self.folder, is_included=True, opened_by=self)
                found["".join(block.labels)] = block, config
            elif path != "":
                self.unresolved_includes.append(block)
        return found

    @cached_property
    def merged(self) -> list[Config]:
        """The files whose settings count. A later one wins."""
        includes = self.includes.values()
        return [*(config for block, config in includes if self.value(block.get("merge_strategy")) != "no_merge"), self]

    def settings(self, name: str, *, inside: str = "") -> Iterator[Setting]:
        """Each place that sets an attribute, at the top or inside a block. The one that wins comes first."""
        for config in reversed(self.merged):
            for attributes in [b.attributes for b in config.blocks(inside)] if inside else [config.file.attributes]:
                if name in attributes:
                    yield Setting(attributes[name].value, config)

    @cached_property
    def generates(self) -> dict[str, object]:
        """By name: a Generate, or the value that a `generate` attribute gives."""
        found: dict[str, object] = {}
        for config in self.merged:
            if attribute := config.file.attributes.get("generate"):
                given = config.value(attribute.value)
                found |= given if isinstance(given, Mapping) else {"": given}
            found |= {"".join(block.labels): Generate(block, config) for block in config.blocks("generate")}
        return found

    @cached_property
    def _locals(self) -> LazyMap:
        items = (item for block in self.blocks("locals") for item in block.attributes.values())
        return LazyMap({item.name: partial(self._attribute_value, item) for item in items})

    def _attribute_value(self, attribute: Attribute) -> object:
        return self.evaluate(attribute.value, {})

    def _exposed(self) -> LazyMap:
        """What `read_terragrunt_config` and an exposed include give."""
        members: dict[str, Callable[[], object]] = dict.fromkeys([*self.file.blocks, *self.file.attributes], Unknown)
        source = partial(self.settings, "source", inside="terraform")
        members["locals"] = lambda: self._locals
        members["inputs"] = lambda: merge(*reversed([each.value for each in self.settings("inputs")]))
        members["generate"] = lambda: self.generates
        members["terraform"] = lambda: {"source": next((each.value for each in source()), None)}
        return LazyMap(members)

    def _dependency(self, block: Block) -> object:
        path = self.value(block.get("config_path"))
        if not isinstance(path, str):
            return Unknown()
        return {"outputs": unknown_call(OUTPUTS_OF, [self.absolute(path)]), "inputs": Unknown(), "config_path": path}

    def variable(self, name: str) -> object:
        if name == "local":
            return self._locals
        if name == "include":
            exposed = {label: config._exposed() for label, (_, config) in self.includes.items()}
            return Unknown() if self.unresolved_includes else exposed.get("", exposed)
        if name == "dependency":
            blocks = ((block, config) for config in self.merged for block in config.blocks("dependency"))
            found = {"".join(block.labels): partial(config._dependency, block) for block, config in blocks}
            return LazyMap(found) if found else Unknown()
        return self.site.values if name == "values" else Unknown()

    def function(self, name: str, arguments: list[object]) -> object:
        first = arguments[0] if arguments else ""
        if not isinstance(first, str):
            return super().function(name, arguments)
        if name == "find_in_parent_folders":
            return self._find_above(first or UNIT_FILE, arguments[1:])
        if name == "read_terragrunt_config":
            return self._read(self.absolute(first), arguments[1:])
        if name.startswith(("file", "templatefile")):
            # Unlike Terragrunt's own functions, these start at the file that they are written in.
            path = self.site.on_disk(os.path.normpath(os.path.join(os.path.dirname(self.path), first)))
            if name == "fileexists":
                return self.site.files.exists(path)
            self.site.read.add(path)
            return unknown_call(name, [path, *arguments[1:]], file=path if name == "file" else "")
        if name == "get_env":
            return either(Unknown(), arguments[1]) if arguments[1:] else Unknown()
        folder = self._folder_named(name, first)
        return folder.replace(os.sep, "/") if folder else super().function(name, arguments)

    def _folder_named(self, function: str, argument: str) -> str | None:
        site, folder = self.site, self.folder
        match function:
            case "abspath":
                return self.absolute(argument)
            case "get_terragrunt_dir":
                return folder
            case "get_original_terragrunt_dir":
                return site.folder
            case "get_repo_root":
                return site.top
            case "get_path_to_repo_root":
                return relative(site.top, folder)
            case "get_path_from_repo_root":
                return relative(folder, site.top)
            case "get_parent_terragrunt_dir":
                return self._include_folder(argument)
            case "path_relative_to_include":
                return (parent := self._include_folder(argument)) and relative(folder, parent)
            case "path_relative_from_include":
                return (parent := self._include_folder(argument)) and relative(parent, folder)
        return None

    def _include_folder(self, label: str) -> str | None:
        if self._is_included or not self.blocks("include"):
            return os.path.dirname(self.path)
        included = [config for name, (_, config) in self.includes.items() if label in (name, "")]
        return os.path.dirname(included[0].path) if len(included) == 1 else None

    def _find_above(self, name: str, fallback: list[object]) -> object:
        folder = self.folder
        while folder != (folder := os.path.dirname(folder)):
            if self.site.files.exists(path := os.path.join(folder, name)):
                return os.path.normpath(path).replace(os.sep, "/")
        return fallback[0] if fallback else Missing()

    def _read(self, path: str, default: list[object]) -> object:
        path = os.path.join(path, UNIT_FILE) if os.path.isdir(path) else path
        if not self.site.files.exists(self.site.on_disk(path)):
            return member(default, 0)
        self.budget.spend(_STEPS_A_FILE)
        if self._depth >= _DEEPEST_READ or path.endswith(".json"):
            return Unknown()
        return Config(self.site, path, os.path.dirname(path), opened_by=self)._exposed()
