"""A unit: a folder in which Terragrunt runs a module as a root module."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from codemod.hcl.nodes import Node, Object, Source
from codemod.hcl.parser import parse_expression
from codemod.lazy import cached_property
from codemod.project.files import STACK_FILE, UNIT_FILE
from codemod.project.terragrunt.config import UNREADABLE, Config, Files, Setting, Site
from codemod.project.terragrunt.values import Missing, Unknown, as_code, choices_of, code_of, member

_REMOTE = re.compile(r"[\w+-]+::|(?!file:)[\w+-]{2,}://|[\w.-]+@[\w.-]+:|(?:[\w-]+\.)+[a-z]{2,}/")
_STACK_FOLDER = ".terragrunt-stack"
_DEEPEST_STACK = 10


class Unread(NamedTuple):
    path: str
    line: int
    what: str
    is_damage: bool = False  # the file cannot be parsed or opened, or is past a limit

    @classmethod
    def at(cls, node: Node, what: str) -> Unread:
        return cls(node.source.path, node.source.line(node.start), what)

    @classmethod
    def because(cls, problem: Exception, path: str) -> Unread:
        source, position = getattr(problem, "source", None), getattr(problem, "position", 0)
        reason = problem.strerror if isinstance(problem, OSError) else problem
        if isinstance(source, Source):
            return cls(source.path, source.line(position), f"this file: {reason}", is_damage=True)
        return cls(getattr(problem, "filename", None) or path, 1, f"this file: {reason}", is_damage=True)


class _Translation(Source):
    """A Terragrunt value in Terraform's terms, which reports the place where it was written."""

    def __init__(self, text: str, written: Node) -> None:
        super().__init__(text, written.source.path)
        self._written = written

    def line(self, position: int) -> int:
        return self._written.source.line(self._written.start)


class TerragruntUnit:
    def __init__(self, site: Site) -> None:
        self.site = site
        self.folder = site.origin  # holds its terragrunt.hcl, and the files that are copied over the module
        self.config: Config | None = None
        self.source: Setting | None = None
        self.remote_source = ""  # as evaluated, if the module is to be downloaded
        self.modules: list[str] = []  # several if its source depends on the environment
        self.unread: list[Unread] = []
        try:
            self._resolve(Config(site, os.path.join(site.folder, UNIT_FILE), site.folder))
        except UNREADABLE as problem:
            self.unread.append(Unread.because(problem, os.path.join(self.folder, UNIT_FILE)))

    def _resolve(self, config: Config) -> None:
        self.source = next(config.settings("source", inside="terraform"), None)
        self.config = config
        self.unread += [Unread.at(block, "the file that this block includes") for block in config.unresolved_includes]
        for source in choices_of(self.source.value) if self.source else [None]:
            text = source.code.lstrip('"') if isinstance(source, Unknown) else str(source)
            if source is None:
                self.modules.append(self.folder)
            elif _REMOTE.match(text):
                self.remote_source = source if isinstance(source, str) else self.remote_source
            elif module := _local_folder(source, config):
                self.modules.append(module)
            elif self.source:
                self.unread.append(Unread.at(self.source.node, "the module that this source names"))

    @property
    def module(self) -> str | None:
        """The folder of its module, if that is here."""
        return self.modules[0] if self.modules else None

    def setting(self, name: str) -> Setting | None:
        """A top-level attribute, such as terraform_version_constraint or terraform_binary, after includes."""
        with suppress(*UNREADABLE):
            return next(self.config.settings(name), None) if self.config else None
        return None

    @cached_property
    def dependencies(self) -> list[str]:
        """The folders of the units that it waits for, as far as they can be resolved."""
        if self.config is None:
            return []
        paths: list[object] = []
        with suppress(*UNREADABLE):
            paths += [each.value for each in self.config.settings("config_path", inside="dependency")]
            for each in self.config.settings("paths", inside="dependencies"):
                paths += listed if isinstance(listed := each.value, list) else []
        return list(dict.fromkeys(self.config.absolute(path) for path in paths if isinstance(path, str)))

    @cached_property
    def variable_files(self) -> list[str]:
        """The var files that `extra_arguments` pass."""
        paths: list[object] = []
        for config in self.config.merged if self.config else []:
            for block in (inner for outer in config.blocks("terraform") for inner in outer.blocks("extra_arguments")):
                for name in ("required_var_files", "optional_var_files", "arguments"):
                    paths += listed if isinstance(listed := config.value(block.get(name)), list) else []
        names = (path.removeprefix("-var-file=") for path in paths if isinstance(path, str))
        return [os.path.normpath(os.path.join(self.folder, name)) for name in names if ".tfvars" in name]

    @cached_property
    def files_read(self) -> set[str]:
        """The files that its inputs and its generated code read."""
        for setting in self.config.settings("inputs") if self.config else ():
            code_of(setting.value, setting.node)
        return self.site.read

    def inputs(self, variable: str) -> Iterator[Node]:
        """What `inputs` may give a variable, as Terraform expressions with absolute paths."""
        includes = self.config.includes.values() if self.config else ()
        is_deep = any(block.mentions('"deep"') for block, _ in includes)
        for setting in self.config.settings("inputs") if self.config else ():
            value = member(setting.value, variable)
            if not isinstance(value, Missing):
                items = setting.node.items if isinstance(setting.node, Object) else []
                written = next((item for item in items if item.name == variable), setting.node)
                code = code_of(value, written)
                if self.site.folder != self.folder:
                    code = code.replace(as_code(self.site.folder)[1:-1], as_code(self.folder)[1:-1])
                yield parse_expression(_Translation(code, written), 0, len(code))
                if isinstance(setting.value, Mapping) and not is_deep:
                    return


def _local_folder(source: object, config: Config) -> str | None:
    """The part after `//` is a folder inside the part before it."""
    if not isinstance(source, str):
        return None
    path = config.site.on_disk(config.absolute(source.removeprefix("file://").partition("?")[0].replace("\\", "/")))
    return config.site.files.real(path) if config.site.files.exists(path) else None


class Units:
    """The units of a repository: one for each terragrunt.hcl that is no mere include, and those that stacks list."""

    def __init__(self, files: Files, folders: Mapping[str, str]) -> None:
        """`folders` have Terragrunt files, and each is given with the top of its repository."""
        self.all: list[TerragruntUnit] = []
        self.unread: list[Unread] = []
        self.remote_units: list[Setting] = []  # the sources of a stack's units and stacks that are not here
        self._copied: set[str] = set()
        sites = [Site(files, folder, folder, top, Unknown(), set()) for folder, top in sorted(folders.items())]
        stacks = {site.folder: self._stack(site) for site in sites if STACK_FILE in files.names_in(site.folder)}
        units = [unit for folder, listed in stacks.items() if folder not in self._copied for unit in listed]
        for site in sites:
            names = files.names_in(site.folder)
            if UNIT_FILE in names and site.folder not in self._copied:
                units.append(TerragruntUnit(site))
            elif UNIT_FILE + ".json" in names:
                self.unread.append(Unread(os.path.join(site.folder, UNIT_FILE + ".json"), 1, "a unit in JSON"))
        self.included = {config.path for unit in units if unit.config for _, config in unit.config.includes.values()}
        self.all = [
            unit
            for unit in units
            if os.path.join(unit.folder, UNIT_FILE) not in self.included
            or any(name.endswith(".tf") for name in files.names_in(unit.folder))
        ]

    def _stack(self, site: Site, depth: int = 0) -> list[TerragruntUnit]:
        units: list[TerragruntUnit] = []
        try:
            config = Config(site, os.path.join(site.folder, STACK_FILE), site.folder)
            self.unread += [Unread.at(block, "what this block includes") for block in config.blocks("include")]
            for block in config.blocks("unit") + config.blocks("stack"):
                node, path = block.get("source"), config.value(block.get("path"))
                source = config.value(node)
                if node and isinstance(source, str) and _REMOTE.match(source):
                    self.remote_units.append(Setting(node, config))
                    continue
                # A relative source starts where the stack's file was written, not where it is copied to.
                origin = _local_folder(source, Config(site, config.path, site.origin))
                if origin is None or not isinstance(path, str) or depth > _DEEPEST_STACK:
                    self.unread.append(Unread.at(block, f"the source of this {block.type}"))
                    continue
                is_hidden = config.value(block.get("no_dot_terragrunt_stack")) is not True
                folder = config.absolute(os.path.join(_STACK_FOLDER, path) if is_hidden else path)
                inner = Site(site.files, folder, origin, site.top, config.value(block.get("values")) or {}, set())
                self._copied.add(origin)
                units += [TerragruntUnit(inner)] if block.type == "unit" else self._stack(inner, depth + 1)
        except UNREADABLE as problem:
            self.unread.append(Unread.because(problem, os.path.join(site.origin, STACK_FILE)))
        return units
