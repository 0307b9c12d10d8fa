"""For `--base`: the old code is a revision in git, and the new code is the working tree."""

from __future__ import annotations

import os
import shutil
import stat
import subprocess
from collections.abc import Iterable, Iterator

from codemod.analysis.module import Module
from codemod.analysis.workspace import Workspace
from codemod.engine.units import Unit, find_units
from codemod.hcl.nodes import Source
from codemod.hcl.scan import HclError
from codemod.migration.survey import folder_of
from codemod.project.files import CODE_SUFFIXES, CONFIG_SUFFIXES, enclosing_repository, is_within, read_bytes, relative
from codemod.project.options import Options
from codemod.project.scope import Scope
from codemod.results import Finding, Verdict
from codemod.transforms import REGISTRY
from codemod.verify.change import Change, Claim, Side, Tree, linked_tree
from codemod.verify.mirror import link_or_copy
from codemod.verify.scratch import Scratch

_SUBMODULE = "160000"


class GitError(Exception):
    """The old code cannot be had."""


class Revision:
    """The paths must be in one repository."""

    def __init__(self, revision: str, paths: list[str], options: Options, scratch: Scratch) -> None:
        self._now, self._options = Scope(paths, options, REGISTRY.block_types), options
        self.errors: list[Finding] = [*self._now.errors]
        self._top, self._copy = enclosing_repository(folder_of(paths[0])), scratch.new_folder()
        self._modes: dict[str, int] = {}  # by each name that the revision tracks
        self._trees = Tree(self._top, self._copy, tracked_mode=self._mode_then), linked_tree(self._top, scratch)
        self._index = os.path.join(scratch.new_folder(), "index")
        if not os.path.exists(os.path.join(self._top, ".git")):
            raise GitError(f"--base needs git, and {paths[0]} is not in a git repository")
        self._export(revision)
        self._then = Scope([self._copy], Options(), REGISTRY.block_types)
        self.groups = [group for group in self._then.groups() if any(self._is_wanted(f.path) for f in group)]
        self._mend_links()  # after the search, which would take a copied folder for one more module
        self.left = 0  # the blocks that are still there
        self.without_a_module: list[Verdict] = []

    def changes(self) -> Iterator[list[Change]]:
        """Those of each group of related modules in which a block has gone."""
        now = Workspace(self._now.repository, list(self._now.repository.folders.values()))
        assumed = frozenset(["T305"] if self._options.accepts("T305") else [])
        for group in self.groups:
            then = Workspace(self._then.repository, group)
            pairs = {m: now.modules.get(self._moved(path)) for path, m in then.modules.items() if self._is_wanted(path)}
            sides = {old: Side(new, self._trees[1]) for old, new in pairs.items() if new}
            self.errors += [error for side in sides.values() for error in side.module.folder.errors]
            sides = {old: side for old, side in sides.items() if not side.module.folder.errors}
            claims: dict[Module, list[Claim]] = {}
            for unit in self._units(then, pairs):
                for target in (target for target in unit.targets if target.module in pairs):
                    file, new = target.block.source, sides.get(target.module)
                    claim = Claim(
                        target.address, self._moved(file.path), file.line(target.block.start), unit.replacement, assumed
                    )
                    if new is None:
                        where = self._moved(target.module.path), claim.path, claim.line, ".".join(claim.address)
                        self.without_a_module.append(
                            Verdict(*where, "not checked", "its module is gone or cannot be read")
                        )
                    elif new.target(target.address):
                        self.left += 1
                    else:
                        claims.setdefault(target.module, []).append(claim)
            yield [
                Change(Side(old, self._trees[0]), new, claims.get(old, []), is_planned=False)
                for old, new in sides.items()
                if claims
            ]

    def _units(self, then: Workspace, modules: Iterable[Module]) -> list[Unit]:
        try:
            return find_units(then, modules, REGISTRY.replacements)
        except HclError as error:
            source = error.source if isinstance(error.source, Source) else Source("", self._top)
            place = self._moved(source.path), source.line(error.position)
            self.errors.append(Finding("T002", "error", *place, f"in the old code: {error}"))
            return []

    def _moved(self, path: str) -> str:
        """Where a path of the old code is in the working tree."""
        return self._top + path.removeprefix(self._copy) if is_within(path, self._copy) else path

    def _is_wanted(self, old_folder: str) -> bool:
        return self._now.includes(self._moved(old_folder))

    def _git(self, *arguments: str, own_index: bool = True) -> str:
        settings = ["-c", f"core.hooksPath={os.devnull}", "-c", "core.splitIndex=false", "-c", "core.fsmonitor=false"]
        environment = os.environ | ({"GIT_INDEX_FILE": self._index} if own_index else {})
        try:
            done = subprocess.run(["git", *settings, *arguments], cwd=self._top, env=environment, capture_output=True)
        except OSError as error:
            raise GitError(f"cannot run git: {error.strerror}") from None
        if done.returncode:
            raise GitError(" ".join(os.fsdecode(done.stderr).split()))
        return os.fsdecode(done.stdout)

    def _export(self, revision: str) -> None:
        """Checks the revision out through an index of its own, so that line ends are as in the working tree."""
        try:
            commit = self._git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}").strip()
        except GitError as error:
            raise GitError(f"--base {revision}: {str(error) or 'git knows no such commit'}") from None
        self._git("read-tree", commit)
        self._git("checkout-index", "--all", f"--prefix={self._copy}/")
        untracked = self._git(
            "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory", own_index=False
        )
        absent = [name.rstrip("/") for name in untracked.split("\0")[:-1] if not name.endswith(CONFIG_SUFFIXES)]
        for entry in self._git("ls-files", "-z", "--stage").split("\0")[:-1]:
            name = entry.partition("\t")[2]
            if entry.startswith(_SUBMODULE):
                os.rmdir(os.path.join(self._copy, name))
                absent.append(name)
            else:
                self._modes[name] = int(entry[:6], 8)
        for name in absent:
            self._borrow(name)
        os.mkdir(os.path.join(self._copy, ".git"))  # marks the top

    def _mend_links(self) -> None:
        """Where git stored links as text. The copy has no index to tell them by, and only code needs none."""
        links = (os.path.join(self._copy, name) for name, mode in self._modes.items() if stat.S_ISLNK(mode))
        targets = {
            path: os.path.normpath(os.path.join(os.path.dirname(path), os.fsdecode(read_bytes(path))))
            for path in links
            if not os.path.islink(path) and not path.endswith(CODE_SUFFIXES)
        }
        for path in targets:
            os.unlink(path)
        # A link may lead to another, or to a folder that holds one.
        while ready := [path for path, target in targets.items() if os.path.exists(target)]:
            for path in [path for path in ready if os.path.isfile(targets[path])] or ready:
                link_or_copy(targets.pop(path), path)

    def _mode_then(self, path: str) -> int | None:
        mode = self._modes.get(relative(path, self._top), 0)
        return stat.S_IMODE(mode) if stat.S_ISREG(mode) else None

    def _borrow(self, name: str) -> None:
        """What git never held, such as a generated template, is the same for both sides."""
        old, new = os.path.join(self._copy, name), os.path.join(self._top, name)
        if os.path.lexists(old) or os.path.realpath(os.path.dirname(old)) != os.path.dirname(old):
            return
        os.makedirs(os.path.dirname(old), exist_ok=True)
        if os.path.isfile(new) and os.access(new, os.R_OK) and os.path.getsize(new) < 1 << 20:
            shutil.copy(new, old)  # template_dir would give a link's own mode to what it writes
        else:
            link_or_copy(new, old)
