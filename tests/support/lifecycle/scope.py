"""A module while the generator builds it."""

import json
from itertools import count
from typing import NamedTuple

from .stack import Block, Change, Line


class Value(NamedTuple):
    code: str
    known: bool = True  # in a plan from nothing, so a for_each may depend on it
    guard: str = ""  # the code is valid only where this condition holds
    is_json: bool = False
    is_path: bool = False  # of a file that exists once the block has been read


def optional(text):
    return Line(text, "")


def argument(key, code, indent=""):
    """An argument that the shrinker can cut loose from what it refers to."""
    return Line(f"{indent}{key} = {code}", f'{indent}{key} = "x"')


class Scope:
    def __init__(self, random, parent=None):
        self.random, self.parent = random, parent
        self.numbers = parent.numbers if parent else count(1)
        self.blocks = parent.blocks if parent else []
        self.changes = parent.changes if parent else []
        self.module = self.name("mod") if parent else ""
        self.folder = f"{parent.folder}{self.module}/" if parent else ""
        self.arguments = []  # of the module block that calls this module
        self.is_library = False
        self.texts = []  # rendered values that later templates may use
        self.resources = []  # addresses that depends_on may name
        self.networks = []  # child modules that give a value and can be handed one

    def name(self, stem):
        return f"{stem}{next(self.numbers)}"

    def chance(self, share):
        return self.random.random() < share

    def pick(self, *choices):
        return self.random.choice(choices)

    def weighted(self, weights):
        return self.random.choices(list(weights), list(weights.values()))[0]

    def add(self, name, header, *lines, files=None):
        lines = tuple(Line(line) if isinstance(line, str) else line for line in lines if line)
        files = {self.folder + path: text for path, text in (files or {}).items()}
        self.blocks.append(Block(self.folder, name, header, lines, files))

    def declare(self, kind, name, *lines, files=None):
        """Adds a resource, or a data source if kind starts with `data.`, and returns its address."""
        mode = "data" if kind.startswith("data.") else "resource"
        self.add(name, f'{mode} "{kind.removeprefix("data.")}" "{name}"', *lines, files=files)
        return f"{kind}.{name}"

    def local(self, code):
        name = self.name("value")
        self.add(name, "locals", f"{name} = {code}")
        return f"local.{name}"

    def output(self, code, *lines):
        name = self.name("out")
        self.add(name, f'output "{name}"', f"value = {code}", *lines)
        return name

    def parameter(self, code, *lines):
        """A variable of a child module, to which its caller passes code."""
        name = self.name("arg")
        self.add(name, f'variable "{name}"', *lines)
        self.arguments.append(argument(name, code))
        return f"var.{name}"

    def variable(self, stem, type_, default, later, *, sensitive=False):
        """A variable of the root module that may change later, handed down to this module."""
        mark = optional("sensitive = true") if sensitive else None
        if self.parent:
            code = self.parent.variable(stem, type_, default, later, sensitive=sensitive)
            # A library cannot know what its callers mark, unless it says so itself.
            return self.parameter(code, f"type = {type_}", mark if self.is_library or self.chance(0.3) else None)
        name = self.name(stem)
        self.add(name, f'variable "{name}"', f"type = {type_}", f"default = {json.dumps(default)}", mark)
        self.changes.append(Change("set", name, later))
        return f"var.{name}"

    def may_change(self, action, owner, path):
        self.changes.append(Change(action, owner, self.folder + path))

    def call(self, *lines):
        """Adds the module block to the parent. No parameter can be added after this."""
        source = f'source = "./{self.module}"'
        self.parent.add(self.module, f'module "{self.module}"', source, *lines, *self.arguments)
