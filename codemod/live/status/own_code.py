"""The uses of the provider in a root module's own code and lock file, and what `codemod apply` would make of each."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress

from codemod.analysis import providers
from codemod.analysis.module import Module
from codemod.analysis.workspace import lone_module, read_module
from codemod.archived import PROVIDER_NAME, PROVIDER_SOURCE, TEMPLATE_TYPES
from codemod.hcl.nodes import Node
from codemod.hcl.scan import HclError
from codemod.live.stacks.stack import Root
from codemod.live.status.reasons import Kind, Reason
from codemod.migration.config import saved_options
from codemod.migration.survey import Survey
from codemod.project.files import LOCK_FILE, is_within, local_source, real_path, relative
from codemod.project.repository import Repository
from codemod.remote.calls import NotRead, contents_of
from codemod.results import Finding

_WAITS_FOR_MODULES = "T207"
_DECLARATIONS = {"provider block": 'provider "template"', "requirement": "required_providers"}


class OwnCode:
    """Reads the repositories of some root modules once. It is not made for threads."""

    def __init__(self, roots: Sequence[Root]) -> None:
        tops = sorted({root.top for root in roots})
        self.repository = Repository(tops, TEMPLATE_TYPES)
        self._units = {unit.site.folder: unit for unit in self.repository.units}
        self._modules: dict[str, Module] = {}
        migrations = Survey(tops, lambda targets: saved_options(targets[0])).plan_all(lambda _: None)
        self._migrated = {use.key for one in migrations for use in one.uses if use.status == "migrated"}
        self._removed = {(gone.path, gone.line) for one in migrations for gone in one.declarations if gone.removed}
        self._findings: dict[tuple[str, int], Finding] = {}
        for finding in (finding for one in migrations for finding in one.findings if finding.level != "note"):
            self._findings.setdefault((finding.path, finding.line), finding)

    def read(self, root: Root) -> tuple[list[Reason], list[tuple[Kind, str]]]:
        """The reasons, and what could not be read."""
        unit = self._units.get(root.path) if root.is_unit else None
        own = [root.path] if not unit else list(dict.fromkeys([*unit.modules, unit.folder]))
        reasons: list[Reason] = []
        unread: list[tuple[Kind, str]] = []
        for place in unit.unread if unit else ():
            unread.append(("code", f"{relative(place.path, '.')}:{place.line}: cannot evaluate {place.what}"))
        folders = list(own)
        for folder in folders:
            try:
                module = self._module(folder)
                if unit and not module.files:
                    continue
                contents = contents_of(module)
                reasons += self._uses(module) if contents.needs_provider else []
            except (NotRead, HclError, OSError) as problem:
                unread.append(("code", f"{relative(folder, '.')}: {getattr(problem, 'strerror', None) or problem}"))
                continue
            called = (real_path(path) for call in contents.calls if (path := local_source(folder, call.source)))
            folders += [path for path in dict.fromkeys(called) if path not in folders]
        for folder in own:
            with suppress(OSError):  # told above
                reasons += self._lock_entries(folder, unread)
        return [reason for reason in dict.fromkeys(reasons) if not self._is_of_other_unit(reason, root)], unread

    def _is_of_other_unit(self, reason: Reason, root: Root) -> bool:
        """A module is read with the files of all the units that run it."""
        folder = os.path.dirname(reason.path)
        return folder != reason.module and folder in self._units and not is_within(root.path, folder)

    def _module(self, path: str) -> Module:
        """With the files that Terragrunt lays over it, where the walk came to it."""
        if path not in self._modules:
            folder = self.repository.folders.get(path)
            found = (
                lone_module(self.repository, folder) if folder else read_module(self.repository, path, TEMPLATE_TYPES)
            )
            self._modules[path] = found
        return self._modules[path]

    def _uses(self, module: Module) -> Iterator[Reason]:
        for node, what in providers.uses(module):
            reason = _at(node, Reason("code", _DECLARATIONS.get(what, what), "apply", module=module.path))
            if (module.path, what) in self._migrated or (reason.path, reason.line) in self._removed:
                yield reason
            elif what in _DECLARATIONS:
                yield reason._replace(remedy="by hand", detail="it can go once nothing else needs the provider")
            else:
                finding = self._findings.get((reason.path, reason.line))
                why = f"{finding.code}: {finding.message}" if finding else "it is ignored or excluded"
                yield reason._replace(remedy="by hand", detail=f"`codemod apply` leaves it ({why})")

    def _lock_entries(self, folder: str, unread: list[tuple[Kind, str]]) -> Iterator[Reason]:
        if not os.path.lexists(path := os.path.join(folder, LOCK_FILE)):
            return
        module = read_module(self.repository, folder, TEMPLATE_TYPES)
        if not module.lock_files or any(file.damage for file in module.lock_files):
            unread.append(("lock", f"{relative(path, '.')} cannot be read as a lock file"))
        for entry in providers.lock_entries(module, PROVIDER_NAME):
            if entry.labels[0].endswith(f"/{PROVIDER_SOURCE}"):
                reason = _at(entry, Reason("lock", entry.labels[0], "apply", module=folder))
                place = reason.path, reason.line
                if place in self._findings and self._findings[place].code == _WAITS_FOR_MODULES:
                    yield reason._replace(remedy="raise-pins")  # with which `apply` reads them too
                else:
                    yield reason if place in self._removed else reason._replace(remedy="by hand")


def _at(node: Node, reason: Reason) -> Reason:
    return reason._replace(path=node.source.path, line=node.source.line(node.start))
