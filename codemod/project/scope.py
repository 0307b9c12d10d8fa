"""What the user asked for: which folders to migrate, and which files may be written."""

from __future__ import annotations

import copy
import os
import stat
from collections.abc import Iterable, Sequence

from codemod.project.files import CODE_SUFFIXES, is_within, real_path, unreadable
from codemod.project.ignore import Patterns
from codemod.project.options import Options
from codemod.project.other_text import other_text
from codemod.project.repository import Repository
from codemod.project.walk import Folder
from codemod.results import Finding


class Scope:
    def __init__(self, paths: Sequence[str], options: Options, block_types: tuple[str, ...]) -> None:
        self.trees: list[str] = []
        self.errors: list[Finding] = []
        self._shallow: set[str] = set()
        self._spared: frozenset[str] = frozenset()
        self._excluded = Patterns(os.path.realpath(options.exclude_from), options.exclude)
        for path in paths:
            self._add_path(path)
        self.repository = Repository(
            [*self.trees, *self._shallow], block_types, jobs=options.jobs, remote_calls=options.remote_calls
        )
        self.errors += [error for folder, error in self.repository.unlisted.items() if self.includes(folder)]

    @property
    def findings(self) -> list[Finding]:
        """The findings of no module: errors, and Terragrunt code or templates of code that cannot be edited."""
        found = [(os.path.dirname(use.path), use) for use in other_text(self.repository).generated_uses]
        found += self.repository.terragrunt.findings if self.repository.terragrunt else []
        asked = (finding for folder, finding in found if self.includes(folder) and not self.is_ignored(finding.path))
        return [*self.errors, *dict.fromkeys(asked)]

    @property
    def tops(self) -> set[str]:
        """The top folders of the repositories that the given paths are in."""
        return set(map(self.repository.top_of, [*self.trees, *self._shallow]))

    def _add_path(self, path: str) -> None:
        try:
            if stat.S_ISDIR(os.stat(path).st_mode):
                self.trees.append(os.path.realpath(path))
            elif os.path.isdir(linked := real_path(path)):
                self.trees.append(linked)
            else:
                self._shallow.add(os.path.realpath(os.path.dirname(path)))
        except OSError as error:
            self.errors.append(unreadable(error))

    def sparing(self, files: Iterable[str]) -> Scope:
        """A scope in which these files count as ignored."""
        narrower = copy.copy(self)
        narrower._spared = self._spared.union(files)
        return narrower

    def includes(self, folder: str) -> bool:
        """Whether the user asked for this folder. A file argument stands for its folder and that folder's tests."""
        named = folder.removesuffix(os.sep + "tests") in self._shallow or folder in self._shallow
        asked = named or any(is_within(folder, path) for path in self.trees)
        return asked and not self._excluded.verdict(folder, is_folder=True)

    def reaches(self, folder: Folder) -> bool:
        """Whether the user asked for the module, or for a Terragrunt unit that runs it."""
        runners = (unit for unit in folder.units if unit.module or folder.lacks_its_module)  # not of a release of it
        return self.includes(folder.path) or any(self.includes(unit.folder) for unit in runners)

    def is_in_another_repository(self, folder: str) -> bool:
        """Whether only a remote call joins it to what the user asked for."""
        return self.repository.top_of(folder) not in self.tops

    def is_ignored(self, file: str) -> bool:
        return file in self._spared or self.repository.is_ignored(file) or self._excluded.verdict(file, is_folder=False)

    def may_write(self, file: str) -> bool:
        folder = os.path.dirname(file)
        is_template = not file.endswith(CODE_SUFFIXES)
        asked = self.includes(folder) or (is_template and any(is_within(folder, path) for path in self._shallow))
        return asked and not self.is_ignored(file) and not self.repository.is_read_only(file)

    def groups(self) -> list[list[Folder]]:
        """Folders joined by calls or shared files, where at least one in scope may use the provider."""
        folders = (folder for _, folder in sorted(self.repository.folders.items()))
        users = (folder for folder in folders if folder.mentions_provider or folder.errors)
        return self.repository.groups(folder for folder in users if self.reaches(folder))
