"""Which release the repository's own tools install for a folder: version managers, Atlantis and GitHub workflows."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import lru_cache

from codemod.project.files import up_from
from codemod.project.pins.selection import Selection, read_with
from codemod.project.pins.version_files import in_folder
from codemod.project.repository import Repository

_MISE_PREFIXES = ("mise", ".mise", ".rtx", ".config")
_SETUP_WORDS = ("/setup-terraform", "/setup-opentofu", "terraform_version", "tofu_version")


class _Pipelines:
    """What the pipelines of one folder select, indexed by where they run: there may be one for each stack."""

    def __init__(self, selections: list[Selection], repeats: dict[Selection, list[Selection]]) -> None:
        """Of selections that differ only in file and line, the first stands for all. `repeats` gains the others."""
        alike: dict[Selection, list[Selection]] = {}
        for selection in selections:
            alike.setdefault(selection._replace(path="", line=0), []).append(selection)
        repeats |= {first: others for first, *others in alike.values() if others}
        self._selections = [first for first, *_ in alike.values()]
        self._by_folder: dict[str | None, list[int]] = {}
        for index, selection in enumerate(self._selections):
            for pattern in selection.folders or ("*",):
                tree = pattern.removesuffix(os.sep + "**")
                self._by_folder.setdefault(None if any(map(tree.count, "*?[")) else tree, []).append(index)

    def governing(self, folder: str) -> list[Selection]:
        near = {index for path in (None, *up_from(folder)) for index in self._by_folder.get(path, ())}
        return [self._selections[index] for index in sorted(near) if self._selections[index].governs(folder)]


class PinFiles:
    """Each file is read once, and a parser is imported only for a file that needs it."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._nearest: dict[str, list[Selection]] = {}
        self._repeats: dict[Selection, list[Selection]] = {}
        self._pipelines: dict[str, list[_Pipelines]] = {}

    def selections(self, folder: str) -> list[Selection]:
        top = self._repository.top_of(folder)
        pipelines = (found for pipelines in self._pipelines_above(folder, top) for found in pipelines.governing(folder))
        return [*self.of_version_managers(folder, top), *pipelines]

    def all_places(self, selection: Selection) -> list[Selection]:
        """The selection, and those of other pipelines that say the same for the same folders."""
        return [selection, *self._repeats.get(selection, [])]

    def of_version_managers(self, folder: str, top: str) -> list[Selection]:
        """The selections in the version files of the nearest folder that has any."""
        if folder not in self._nearest:
            names = self._repository.names_in(folder)
            found = list(in_folder(folder, names))
            if any(name.startswith(_MISE_PREFIXES) for name in names):
                from codemod.project.pins import mise

                found += mise.selections(folder, self._repository.is_ignored)
            if all(each.is_conditional for each in found) and folder not in (top, os.path.dirname(folder)):
                found = self.of_version_managers(os.path.dirname(folder), top) + found
            self._nearest[folder] = found
        return self._nearest[folder]

    def _pipelines_above(self, folder: str, top: str) -> list[_Pipelines]:
        if folder not in self._pipelines:
            parent = os.path.dirname(folder)
            outer = [] if folder in (top, parent) else self._pipelines_above(parent, top)
            own = list(self._pipelines_in(folder))
            self._pipelines[folder] = [_Pipelines(own, self._repeats), *outer] if own else outer
        return self._pipelines[folder]

    def _pipelines_in(self, folder: str) -> Iterator[Selection]:
        names = self._repository.names_in(folder)
        if "atlantis.yaml" in names:
            yield from read_with(_atlantis, os.path.join(folder, "atlantis.yaml"))
        if ".github" in names and os.path.isdir(workflows := os.path.join(folder, ".github", "workflows")):
            for name in sorted(self._repository.names_in(workflows)):
                if name.endswith((".yml", ".yaml")):
                    yield from read_with(_workflow, os.path.join(workflows, name), only_with=_SETUP_WORDS)


@lru_cache(maxsize=1)
def pin_files(repository: Repository) -> PinFiles:
    return PinFiles(repository)


def _atlantis(path: str, text: str) -> Iterator[Selection]:
    from codemod.project.pins.atlantis import selections

    return selections(path, text)


def _workflow(path: str, text: str) -> Iterator[Selection]:
    from codemod.project.pins.workflows import selections

    return selections(path, text)
