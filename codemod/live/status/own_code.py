"""The uses of the provider in a root module's own code and lock file, and what `codemod apply` would make of each."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from codemod.analysis import providers
from codemod.analysis.module import Module
from codemod.analysis.workspace import lone_module, read_module
from codemod.archived import PROVIDER_NAME, TEMPLATE_TYPES
from codemod.hcl.nodes import Block, Node
from codemod.hcl.scan import HclError
from codemod.hcl.template import constant
from codemod.live.stacks.stack import Root
from codemod.live.status.reasons import Kind, Reason, Unread
from codemod.migration.config import saved_options
from codemod.migration.survey import Survey
from codemod.project.files import LOCK_FILE, is_within, local_source, real_path, relative
from codemod.project.repository import Repository
from codemod.remote.calls import Call, NotRead, contents_of
from codemod.results import Finding

_WAITS_FOR_REMOTE_MODULES = ("T203", "T207")
_HELD_BY_STATE = "T204"
_DECLARATIONS = {"provider block": 'provider "template"', "requirement": "required_providers"}


@dataclass
class RootCode:
    reasons: list[Reason] = field(default_factory=list)
    unread: list[Unread] = field(default_factory=list)
    test_calls: list[Call] = field(default_factory=list)  # `init` also installs the modules that tests run


class OwnCode:
    """Reads the repositories of some root modules once. It is not made for threads."""

    def __init__(self, roots: Sequence[Root]) -> None:
        tops = sorted({root.top for root in roots})
        self.repository = Repository(tops, TEMPLATE_TYPES)
        self._units = {unit.site.folder: unit for unit in self.repository.units}
        self._modules: dict[str, Module] = {}
        self.survey = Survey(tops, lambda targets: saved_options(targets[0]))
        migrations = self.survey.plan_all(lambda _: None)
        self._migrated = {use.key for one in migrations for use in one.uses if use.status == "migrated"}
        self._editable = {(found.path, found.line): found for one in migrations for found in one.declarations}
        self._findings: dict[tuple[str, int], Finding] = {}
        self._waiting: set[str] = set()  # the modules whose declarations stay until remote modules are read
        for migration in migrations:
            for finding in (finding for finding in migration.findings if finding.level != "note"):
                self._findings.setdefault((finding.path, finding.line), finding)
                if finding.code in _WAITS_FOR_REMOTE_MODULES:
                    self._waiting.update(migration.modules)

    def read(self, root: Root) -> RootCode:
        unit = self._units.get(root.path) if root.is_unit else None
        own = [root.path] if not unit else list(dict.fromkeys([*unit.modules, unit.folder]))
        code = RootCode()
        for place in unit.unread if unit else ():
            code.unread.append(("code", f"{relative(place.path, '.')}:{place.line}: cannot evaluate {place.what}"))
        folders = list(own)
        for folder in folders:
            try:
                module = self._module(folder)
                if unit and not module.files:
                    continue
                calls = contents_of(module).calls
                code.reasons += self._uses(module)
                if folder in own:
                    self._read_tests(module, code)
            except (NotRead, HclError, OSError) as problem:
                why = getattr(problem, "strerror", None) or problem
                code.unread.append(("code", f"{relative(folder, '.')}: {why}"))
                continue
            paths = (local_source(call.caller, call.source) for call in calls + code.test_calls)
            folders += [path for path in dict.fromkeys(map(real_path, filter(None, paths))) if path not in folders]
        for folder in own:
            with suppress(OSError):  # told above
                self._read_lock_file(folder, code)
        code.reasons = [reason for reason in dict.fromkeys(code.reasons) if not self._is_of_other_unit(reason, root)]
        return code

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
        for node, what in providers.archived_uses(module):
            reason = _at(node, "code", _DECLARATIONS.get(what, what), module)
            if what in _DECLARATIONS:
                yield self._with_remedy(reason)
            elif (module.path, what) in self._migrated:
                yield reason
            else:
                yield reason._replace(remedy="by hand", detail=self._why_left(reason))
        for node, what in providers.misspelt_uses(module):
            yield _at(node, "code", what, module)._replace(remedy="by hand", detail="check its spelling")

    def _with_remedy(self, declaration: Reason) -> Reason:
        """Of a provider block, a requirement or a lock file entry."""
        place = declaration.path, declaration.line
        editable, finding = self._editable.get(place), self._findings.get(place)
        if editable and editable.removed:
            return declaration
        if not editable:
            return declaration._replace(remedy="delete", detail=self._why_left(declaration))
        if finding and finding.code == _HELD_BY_STATE:
            return declaration._replace(remedy="delete", detail="a plan needs it while state lists its resources")
        if declaration.module in self._waiting:
            return declaration._replace(remedy="raise-pins")  # with which `apply` reads remote modules
        return declaration._replace(remedy="by hand", detail="it can go once nothing else needs the provider")

    def _why_left(self, reason: Reason) -> str:
        finding = self._findings.get((reason.path, reason.line))
        why = f"{finding.cause}: {finding.message}" if finding else "it is ignored, excluded or generated"
        return f"`codemod apply` leaves it ({why})"

    def _read_tests(self, module: Module, code: RootCode) -> None:
        tests = os.path.join(module.path, "tests")
        files = module.test_files + (self._module(tests).test_files if os.path.isdir(tests) else [])
        is_on_fork = providers.requirements(module, PROVIDER_NAME) and not providers.needs_archived(module)
        for block in (block for file in files for block in file.blocks):
            if block.address == ("provider", PROVIDER_NAME) and not is_on_fork:
                code.reasons.append(self._with_remedy(_at(block, "code", _DECLARATIONS["provider block"], module)))
            elif block.type == "run":
                code.test_calls += (_test_call(module, block, inner) for inner in block.blocks("module"))

    def _read_lock_file(self, folder: str, code: RootCode) -> None:
        if not os.path.lexists(path := os.path.join(folder, LOCK_FILE)):
            return
        module = read_module(self.repository, folder, TEMPLATE_TYPES)
        if not module.lock_files or any(file.damage for file in module.lock_files):
            code.unread.append(("lock", f"{relative(path, '.')} cannot be read as a lock file"))
        for entry in providers.archived_lock_entries(module):
            code.reasons.append(self._with_remedy(_at(entry, "lock", entry.labels[0], module)))


def _at(node: Node, kind: Kind, what: str, module: Module) -> Reason:
    return Reason(kind, what, "apply", node.source.path, node.source.line(node.start), module.path)


def _test_call(tested: Module, run: Block, block: Block) -> Call:
    source, version = (constant(block.get(argument)) or "" for argument in ("source", "version"))
    return Call(tested.path, "".join(run.labels), source, version, block.source.path, block.source.line(block.start))
