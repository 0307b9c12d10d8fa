"""Version constraints: what they allow, what they guarantee, and where a module states them."""

from __future__ import annotations

import operator
import re
from collections.abc import Iterator
from typing import NamedTuple

from codemod.analysis.module import Module, is_override
from codemod.analysis.remember import remembered
from codemod.hcl.nodes import Attribute
from codemod.hcl.template import constant
from codemod.project.pins import pin_files
from codemod.project.pins.selection import Selection
from codemod.project.pins.terragrunt import of_unit

Version = tuple[int, int, int]
NEVER: Version = (9999, 0, 0)


class MinimumVersions(NamedTuple):
    """The first release of each engine that has a feature. A plain Version holds for both."""

    terraform: Version
    opentofu: Version


FUNCTIONS: Version = (0, 12, 0)  # templatefile
RANGE: Version = (0, 12, 2)
FILESET: Version = (0, 12, 8)
CAN: Version = (0, 12, 20)
NONSENSITIVE: Version = (0, 15, 0)
REMOVED: Version = (1, 7, 0)
REMOVED_BLOCK = MinimumVersions(REMOVED, opentofu=(1, 10, 0))  # with `lifecycle` in it
TEMPLATESTRING = MinimumVersions((1, 9, 0), opentofu=(1, 7, 0))
HIGHEST_MINIMUM = REMOVED_BLOCK.opentofu

_CLAUSE = re.compile(r"\s*+(~>|>=|<=|!=|=|>|<)?\s*+v?(\d{1,19}(?:\.\d{1,19}){0,2})(?:[-+.][\w.+-]*)?\s*")
_COMPARE = {"=": operator.eq, "!=": operator.ne, ">": operator.gt, ">=": operator.ge, "<": operator.lt,
            "<=": operator.le}  # fmt: skip
_REGISTRIES = {"registry.terraform.io": "Terraform", "registry.opentofu.org": "OpenTofu"}


def parse_version(text: str) -> Version:
    major, minor, patch = (*map(int, text.split(".")), 0, 0)[:3]
    return major, minor, patch


def show(version: Version) -> str:
    return ".".join(map(str, version if version[2] else version[:2]))


def stated_range(text: str) -> tuple[Version, Version]:
    """What --terraform-version means: 1.15 is any 1.15.x."""
    low = parse_version(text)
    return low, ((*low[:2], low[2] + 1) if text.count(".") == 2 else (low[0], low[1] + 1, 0))


class Clause(NamedTuple):
    text: str
    operator: str
    version: Version
    digits: int

    def allows(self, version: Version) -> bool:
        if self.operator == "~>":
            fixed = self.digits - 1
            return version >= self.version and version[:fixed] == self.version[:fixed]
        return bool(_COMPARE[self.operator](version, self.version))


class Constraint:
    def __init__(self, text: str) -> None:
        matches = filter(None, map(_CLAUSE.fullmatch, text.split(",")))
        self.clauses = [Clause(m[0].strip(), m[1] or "=", parse_version(m[2]), m[2].count(".") + 1) for m in matches]

    def allows_between(self, low: Version, high: Version = NEVER) -> bool:
        """Whether some version from `low` up to but without `high` fits. It is enough to try the edges."""
        edges = [low, *(clause.version for clause in self.clauses)]
        tried = edges + [(major, minor, patch + 1) for major, minor, patch in edges]
        return any(low <= v < high and all(clause.allows(v) for clause in self.clauses) for v in tried)

    def guarantees(self, minimum: Version) -> bool:
        return not self.allows_between((0, 0, 0), minimum)


def required_versions(module: Module) -> list[Attribute]:
    blocks = module.blocks("terraform")
    found = [block.attributes["required_version"] for block in blocks if "required_version" in block.attributes]
    return found[-1:] if found and is_override(found[-1]) else found


def required(module: Module) -> Constraint:
    return Constraint(",".join(constant(attribute.value) or "" for attribute in required_versions(module)))


def runs_on_opentofu(module: Module) -> bool:
    """Whether the repository shows that OpenTofu runs this module. Terraform may run it as well."""
    return "OpenTofu" in _engines(module)


def minimum_for(module: Module, minimums: Version | MinimumVersions) -> tuple[str, Version]:
    """Of the engines that run this module, the one that got a feature last, and the release that brought it."""
    if not isinstance(minimums, MinimumVersions):
        return "Terraform", minimums
    releases = {"Terraform": minimums.terraform, "OpenTofu": minimums.opentofu}
    engine = max(_engines(module), key=releases.__getitem__)
    return engine, releases[engine]


@remembered
def _engines(module: Module) -> list[str]:
    shown = {member: _shown_engines(member) for member in module.lineage_where(_shown_engines)}
    # A root module whose own calls show no sign of OpenTofu counts as Terraform's.
    plain_roots = [root for root in module.roots if not (shown and any(map(shown.get, root.tree)))]
    return sorted({"Terraform" for _ in plain_roots}.union(*shown.values()))


@remembered
def _shown_engines(module: Module) -> set[str]:
    return set(_signs_of_engines(module))


def _signs_of_engines(module: Module) -> Iterator[str]:
    for name in module.folder.files:
        if name.endswith((".tofu", ".tofu.json")):
            yield "OpenTofu"
            if ".tf".join(name.rsplit(".tofu", 1)) in module.folder.files:  # only Terraform reads the twin
                yield "Terraform"
    for file in module.lock_files:
        yield from (engine for registry, engine in _REGISTRIES.items() if f'provider "{registry}/' in file.text)
    if module.mentions("encryption") and any(block.blocks("encryption") for block in module.blocks("terraform")):
        yield "OpenTofu"
    yield from (selection.engine for selection in selections(module) if selection.engine)


@remembered
def selections(module: Module) -> list[Selection]:
    """What version managers, pipelines and Terragrunt select for this folder, and for the units that run it."""
    files, found = pin_files(module.workspace.repository), []
    for folder in dict.fromkeys([module.path, *(unit.folder for unit in module.folder.units)]):
        found += files.selections(folder)
    found += [selection for unit in module.folder.units for selection in of_unit(unit)]
    return list(dict.fromkeys(found))
