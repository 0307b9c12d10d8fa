"""What limits the release that runs a module: required_version, version files and pipelines."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from codemod.analysis.compatibility import versions
from codemod.analysis.compatibility.versions import NEVER, Constraint, Version
from codemod.analysis.module import Module
from codemod.analysis.remember import remembered
from codemod.hcl.template import constant
from codemod.project.files import is_within
from codemod.project.pins import pin_files
from codemod.project.pins.selection import MIN_REQUIRED, Selection, by_constraint

_EXAMPLE_FOLDERS = ("example", "examples")


class VersionLimit(NamedTuple):
    """A version constraint, or a line of a version file or pipeline, that limits which release runs a module."""

    source: Selection
    is_required_version: bool = False
    follows_required_version: bool = False  # min-required: it rises together with the root module's constraint

    @property
    def path(self) -> str:
        return self.source.path

    @property
    def line(self) -> int:
        return self.source.line

    @property
    def what_it_says(self) -> str:
        """The words that follow the file and line in a message."""
        return f"cannot be read: {self.source.problem}" if self.source.problem else f'asks for "{self.source.text}"'

    def allows_between(self, low: Version, high: Version = NEVER) -> bool:
        return _any_allows(self.source.constraints, low, high)

    def guarantees(self, minimum: Version) -> bool:
        return not self.allows_between((0, 0, 0), minimum)

    def forbids(self, minimum: Version) -> bool:
        return not self.allows_between(minimum)

    def stands_in_the_way(self, minimum: Version) -> bool:
        """Whether the limit rules out a minimum version. An unreadable file rules out raising required_version."""
        if minimum < versions.REMOVED:
            return self.forbids(minimum)
        return self.source.is_unreadable or (self.forbids(minimum) and not self.follows_required_version)


@lru_cache(maxsize=1024)
def _any_allows(constraints: tuple[str, ...], low: Version, high: Version) -> bool:
    return any(Constraint(text).allows_between(low, high) for text in constraints)


@remembered
def of_lineage(module: Module) -> list[VersionLimit]:
    """The version limits of the module and of all that call it, examples too."""
    return _of(module, list(dict.fromkeys([module, *module.lineage_where(_may_have_limits)])))


@remembered
def binding(module: Module, minimum: Version) -> list[VersionLimit]:
    """The limits that new code with this minimum version must suit. Those that only an example has do not count."""
    return _around(module, minimum, with_examples=False)


def of_examples(module: Module, minimum: Version) -> list[VersionLimit]:
    if not any(_is_example_of(module, member) for member in module.lineage_where(_may_have_limits)):
        return []
    return [limit for limit in _around(module, minimum, with_examples=True) if limit not in binding(module, minimum)]


def in_version_files(module: Module) -> list[VersionLimit]:
    """The limits in version files. Unlike a pipeline, they show what the module is written for."""
    nearest = pin_files(module.workspace.repository).of_version_managers
    members = dict.fromkeys([module, *module.roots])
    return [VersionLimit(selection) for member in members for selection in nearest(member.path, member.top)]


def _around(module: Module, minimum: Version, *, with_examples: bool) -> list[VersionLimit]:
    def lineage(called: Module) -> list[Module]:
        members = dict.fromkeys([called, *called.lineage_where(_may_have_limits)])
        return [member for member in members if with_examples or not _is_example_of(called, member)]

    found = _of(module, lineage(module))
    if minimum >= versions.REMOVED:  # it goes into required_version, which binds every module that runs with that file
        settings = versions.required_versions(module)[:1]
        holders = [other for setting in settings for other in module.workspace.modules_holding(setting.source)]
        for holder in dict.fromkeys([module, *(other for other in holders if not other.folder.errors)]):
            found += _of(holder, lineage(holder)) + [
                limit for member in lineage(holder) for limit in _caps_under(member)
            ]
    return list(dict.fromkeys(found))


def _may_have_limits(module: Module) -> bool:
    """Whether a module may add a limit: its own, or one of the other modules that it calls."""
    has_other_children = len(module.folder.calls) > 1
    return module.may_be_root or has_other_children or bool(versions.required_versions(module))


def _of(module: Module, lineage: list[Module]) -> list[VersionLimit]:
    runners = {module, *module.roots}
    running = (member for member in lineage if member in runners)
    return _stated(lineage) + [
        _resolved(selection, member) for member in running for selection in versions.selections(member)
    ]


def _resolved(selection: Selection, root: Module) -> VersionLimit:
    """The limit that a selection sets for a root module.

    min-required selects the first number in the root module's own required_version. It ignores child modules.
    """
    settings = versions.required_versions(root) if selection.text == MIN_REQUIRED else []
    first = re.search(r"(!=\s*)?(\d+(?:\.\d+){1,2})", constant(settings[0].value) or "") if settings else None
    if not first or first[1]:
        return VersionLimit(selection)
    return VersionLimit(selection._replace(constraints=(first[2],)), follows_required_version=True)


def roots_on_min_required(module: Module, minimum: Version) -> list[Module]:
    """The root modules above this one for which min-required selects a release below the new minimum version."""
    roots = (root for root in module.roots if root is not module and not _is_example_of(module, root))
    limits = ((root, _resolved(selection, root)) for root in roots for selection in versions.selections(root))
    return list(
        dict.fromkeys(root for root, limit in limits if limit.follows_required_version and limit.forbids(minimum))
    )


def _is_example_of(module: Module, caller: Module) -> bool:
    """Whether the caller lies in a folder of examples that the module does not lie in."""
    folder = caller.path
    while not is_within(module.path, folder) and folder not in (caller.top, os.path.dirname(folder)):
        folder, name = os.path.split(folder)
        if name.strip("_").lower() in _EXAMPLE_FOLDERS:
            return True
    return False


@remembered
def _caps_under(module: Module) -> list[VersionLimit]:
    return [limit for limit in _stated(module.tree) if limit.forbids(versions.HIGHEST_MINIMUM)]


def _stated(modules: Iterable[Module]) -> list[VersionLimit]:
    found = []
    for setting in (setting for module in modules for setting in versions.required_versions(module)):
        text, line = constant(setting.value) or "", setting.source.line(setting.start)
        selection = by_constraint(setting.source.path, line, text)
        found.append(VersionLimit(selection, is_required_version=True))
    return found
