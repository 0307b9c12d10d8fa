"""Plans a repository together with its callers and its remote modules, and keeps their text out of its reports.

The analysis is that of one repository, given more folders. A finding that it does not get alone may quote
another's value, so it is worded anew from names and places.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from codemod.analysis.module import Module
from codemod.analysis.uninspected import Uninspected
from codemod.analysis.workspace import Workspace
from codemod.bulk.graph.facts import CallerRisk
from codemod.bulk.graph.joined import JoinedCode
from codemod.hcl.file import decode
from codemod.hcl.scan import HclError
from codemod.migration.carry_out import withheld
from codemod.migration.plan import Plan
from codemod.migration.survey import Check, Survey
from codemod.project.confinement import confined_to
from codemod.project.files import is_within, relative
from codemod.project.options import Options
from codemod.project.repository import Repository
from codemod.results import Finding, Migration, Use
from codemod.transforms import REGISTRY

_FILE = r"\.(?:tf|tofu|hcl)(?:\.json)?"
_PLACE = re.compile(rf"([\w.-]+) at (.+?{_FILE}):([0-9]+)|(\S+{_FILE})\b(?::([0-9]+))?")
RISK_CODES = _REPLACED, _MAY_FAIL, _NEWLY_SENSITIVE = "T403", "T920", "T905"
# How generated code takes text from a template or its folder: a name with no value, or the name of a file.
_COPIED_NAME = re.compile(r'([\w-]+)"?\s*[=:]\s*null\b|"([^"$\n]+)"')
_OF_OWN_CODE = ("T901", "T904")  # their messages quote nothing but the file that they are about


class JointPlan:
    """`top` is the library's folder in `code`."""

    def __init__(
        self, top: str, paths: Sequence[str], options_for: Callable[[list[str]], Options], code: JoinedCode
    ) -> None:
        self.top, self._paths, self._options_for, self.code = top, paths, options_for, code
        self.risks: list[CallerRisk] = []

    @cached_property
    def _survey(self) -> Survey:
        return Survey(
            self._paths, lambda targets: self._options_for(targets)._replace(remote_calls=self.code.remote_calls)
        )

    def migrations(self, source: Callable[[Plan], Iterable[Migration]] = iter, check: Check = iter) -> list[Migration]:
        """As Survey.migrations. Also fills `risks`."""
        with confined_to(*self.code.names):
            migrations = list(self._survey.migrations(source, check))
        return list(map(self._screened, migrations)) if self.code.remote_calls else migrations

    def root_modules(self, folders: set[str]) -> list[str]:
        """The repository's own Terragrunt units and modules with a backend that run these folders.

        The files must be as they were.
        """
        found = folders & {unit.folder for unit in self._repository.units}
        with confined_to(self.top):
            for module in self.modules(folders, within=self.top):
                with suppress(HclError, RecursionError):
                    for root in (root for root in module.roots if root.folder.units or root.keeps_state):
                        # The backend block of a module that units run is for them, in whichever repository they are.
                        found |= {unit.folder for unit in root.folder.units} or {root.path}
        return sorted(path for path in found if is_within(path, self.top))

    def uninspected(self) -> list[Uninspected]:
        """The repository's own calls of modules that are neither joined to it nor fetched."""
        with confined_to(*self.code.names):
            return [call for call in self._survey.uninspected() if is_within(call.path, self.top)]

    def modules(self, folders: set[str], *, within: str = "") -> Iterator[Module]:
        """Each with its callers, or with those `within` a folder."""
        repository = self._repository
        for group in repository.groups(repository.folders[path] for path in folders & repository.folders.keys()):
            seen = [folder for folder in group if is_within(folder.path, within or folder.path) and not folder.errors]
            yield from (module for path, module in Workspace(repository, seen).modules.items() if path in folders)

    @property
    def _repository(self) -> Repository:
        return self._survey.plans[0].scope.repository

    @cached_property
    def _alone(self) -> list[Migration]:
        with confined_to(self.top):
            return list(Survey(self._paths, self._options_for).migrations())

    @cached_property
    def _found_alone(self) -> set[Finding]:
        return {finding for migration in self._alone for finding in migration.findings}

    def _quotes_a_caller(self, migration: Migration) -> bool:
        """Whether the new code holds a name that only another repository has."""
        old = "".join(decode(change.old) for change in migration.changes)
        new = (found for change in migration.changes for found in _COPIED_NAME.findall(decode(change.new or b"")))
        added = {
            (key, text)
            for key, text in set(new) - set(_COPIED_NAME.findall(old))
            if not re.search(rf"(?<![\w-]){re.escape(key or text)}(?![\w-])", old)
        }
        names = {key for key, _ in added if key}
        names |= {text for _, text in added if text and self._is_file_of_a_caller(text)}
        alone = (decode(change.new or b"") for other in self._alone for change in other.changes) if names else ()
        return bool(names - {key or text for code in alone for key, text in _COPIED_NAME.findall(code)})

    def _is_file_of_a_caller(self, name: str) -> bool:
        repository = self._repository
        paths = (path for top in self.code.names if top != self.top for path in repository.files_under(top))
        return repository.has_anywhere(os.path.basename(name)) and any(path.endswith(f"/{name}") for path in paths)

    def _screened(self, migration: Migration) -> Migration:
        reasons = []
        if self._quotes_a_caller(migration):
            message = (
                "the new code would hold a name from another listed repository, which must not be published here; "
                "migrate it by hand"
            )
            migrated = [use for use in migration.uses if use.status == "migrated"]
            reasons = [
                Finding("T103.other-repository", "left", use.path, use.line, message, use.address) for use in migrated
            ]
            migration = withheld(migration, "manual")
        worded = {finding: self._reworded(finding) for finding in migration.findings}
        uses = [
            use._replace(module=self._own_module(use), open=tuple(worded[note] for note in use.open))
            for use in migration.uses
            if is_within(use.path, self.top)
        ]
        modules = {*(path for path in migration.modules if is_within(path, self.top)), *(use.module for use in uses)}
        findings = [finding for finding in worded.values() if is_within(finding.path, self.top)]
        return migration._replace(modules=sorted(modules), uses=uses, findings=findings + reasons)

    def _own_module(self, use: Use) -> str:
        """A Terragrunt unit's blocks belong to the module that they lie over, which may be another repository's."""
        return use.module if is_within(use.module, self.top) else os.path.dirname(use.path)

    def _reworded(self, finding: Finding) -> Finding:
        library = self.code.names[self.top]
        if not is_within(finding.path, self.top):
            if finding.code == _NEWLY_SENSITIVE:
                place = self._place(finding.address, finding.path, str(finding.line))
                message = f"{place} must say sensitive = true, or its plan fails"
                self._add_risk(CallerRisk(library, "the rendered text", finding.code, message, finding.cause))
            elif finding.level != "note" and not finding.address:  # it may have stopped the whole group
                message = f"code in another repository is in the way: {self._place(None, finding.path, None)}"
                return Finding(finding.cause, "left", self.top, 0, message)
            return finding
        if finding.code in _OF_OWN_CODE or finding in self._found_alone:
            return finding
        places = list(dict.fromkeys(self._places(finding.message)))
        if finding.code == _REPLACED and places:
            message = f"{places[0]} may be replaced once this block is migrated"
        else:
            title = REGISTRY.causes[finding.cause].title
            message = f"{title[0].lower()}{title[1:]}, as another listed repository shows" + "".join(
                f"; see {p}" for p in places
            )
        if finding.level == "left" or finding.code in (_REPLACED, _MAY_FAIL):
            self._add_risk(
                CallerRisk(
                    library, finding.address or relative(finding.path, self.top), finding.code, message, finding.cause
                )
            )
        return finding._replace(message=message)

    def _add_risk(self, risk: CallerRisk) -> None:
        if risk not in self.risks:
            self.risks.append(risk)

    def _places(self, message: str) -> Iterator[str]:
        for found in _PLACE.finditer(message):
            path = os.path.normpath(os.path.join(self.top, found[2] or found[4]))
            if place := self._place(found[1], path, found[3] or found[5]):
                yield place

    def _place(self, address: str | None, path: str, line: str | None) -> str:
        """Empty for text that only looks like the name of a file."""
        top = next((top for top in self.code.names if is_within(path, top)), None)
        if top is None or not os.path.isfile(path):
            return ""
        place = relative(path, top) + (f":{line}" if line else "")
        place += f" in {self.code.names[top]}"
        return f"{address} at {place}" if address else place
