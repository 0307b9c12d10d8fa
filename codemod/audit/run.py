"""Checks one commit, and follows each difference up: is it still there, and how would codemod have written it?"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

from codemod.audit.commits import Commit, changed_files
from codemod.audit.first_steps import first_steps
from codemod.hcl.file import code_file, decode
from codemod.hcl.nodes import Address
from codemod.migration.plan import Plan
from codemod.programs.git import History
from codemod.project.files import CONFIG_SUFFIXES, relative
from codemod.project.options import Options
from codemod.project.scope import Scope
from codemod.results import Migration, Verdict
from codemod.verify.history.revision import Revision
from codemod.verify.modules import ModuleCopy, Snapshot
from codemod.verify.pairs import ModulePair
from codemod.verify.prover import Prover
from codemod.verify.secrecy import masked
from codemod.verify.snapshots import revision_pairs, unreadable, working_tree
from codemod.verify.verdicts.conclusions import NEVER_READ
from codemod.verify.verdicts.module_check import ModuleCheck

Today = Literal["still there", "fixed", "changed since"]


class Audited(NamedTuple):
    """A block's verdict. What follows `began_in` is only for a difference."""

    verdict: Verdict
    began_in: Commit | None = None  # an earlier commit that took a consumer away; the old code is that of its parent
    today: Today | None = None
    module_today: str | None = None
    result_today: str | None = None  # and the detail, of comparing the old block with the working tree
    fix: str | None = None  # the code that `apply` writes for the old block, where that renders the same

    @property
    def key(self) -> tuple[str, str]:
        return self.verdict.module, self.verdict.address


class AuditedCommit(NamedTuple):
    commit: Commit
    blocks: list[Audited]
    other_edits: list[Verdict]


class Auditor:
    """Audits commits. A module is in `scope` by the folder that it is in today, or was in last."""

    def __init__(self, history: History, prover: Prover, scope: Scope) -> None:
        self._history, self._prover, self._scope = history, prover, scope

    def audit(self, commit: Commit) -> AuditedCommit:
        changes = changed_files(self._history, commit)
        if not any(self._may_matter(name, status) for name, status in changes.items()):
            return AuditedCommit(commit, [], [])
        self._prover.forget_repositories()
        after = Revision(self._history, commit.id)
        pairs = self._pairs(Revision(self._history, commit.parent), after, set(changes))
        checks, blocks = self._check([pair for pair in pairs if pair.migrated], after)
        from_earlier = {block.key: block for block in self._from_first_steps(commit, pairs, after)}
        blocks = [from_earlier.get(block.key, block) for block in blocks]
        if self._history.is_shallow:
            blocks = [_in_a_shallow_clone(block) for block in blocks]
        # Old code that cannot be read is nobody's to mend, and matters only in the commit that changed it.
        for pair in pairs:
            old_code, new_code = ([file.text for file in module.files] for module in (pair.old, pair.new))
            for error in unreadable(pair) if old_code != new_code else []:
                blocks.append(Audited(Verdict(pair.new.path, error.path, error.line, "", "not checked", error.message)))
        return AuditedCommit(commit, blocks, [edit for check in checks for edit in check.other_edits])

    def _pairs(self, before: Revision, after: Revision, changed: set[str]) -> list[ModulePair]:
        """The modules in scope whose code may have changed. Only what they need is exported."""
        modules = (m for m, code in before.modules.items() if changed.intersection(code) or before.has_linked_code(m))
        places = {module: before.moved_to(module, after.commit, after.modules) for module in modules}
        places = {module: place for module, place in places.items() if self._scope.includes(self._today(after, place))}
        if not places:
            return []
        old = before.export(places, self._prover.scratch.new_folder())
        return list(revision_pairs(old, after.export(places.values(), self._prover.scratch.new_folder()), places))

    def _may_matter(self, name: str, status: str) -> bool:
        """Whether a changed file may be code of a module in scope. This spares most commits a listing of their tree."""
        path = os.path.normpath(os.path.join(self._history.top, name))
        has_stayed = status != "D" and os.path.isfile(path)
        is_in_scope = self._scope.includes(os.path.dirname(path)) or path in self._code_in_scope
        return name.endswith(CONFIG_SUFFIXES) and (is_in_scope or not has_stayed)

    @cached_property
    def _code_in_scope(self) -> set[str]:
        """The real paths of the code in scope, which links may take from other folders."""
        folders = self._scope.repository.folders.values()
        return {path for folder in folders if self._scope.includes(folder.path) for path in folder.files.values()}

    def _today(self, revision: Revision, module: str) -> str:
        return revision.moved_to(module, None, self._scope.repository.folders)

    def _from_first_steps(self, commit: Commit, pairs: list[ModulePair], after: Revision) -> Iterator[Audited]:
        """The blocks whose migration began earlier, compared with the code as it was before that."""
        for pair in (pair for pair in pairs if pair.migrated):
            steps = first_steps(self._history, commit.parent, relative(pair.old.path, self._history.top), pair.migrated)
            for step in dict.fromkeys(steps.values()):
                before = Revision(self._history, step.commit.parent)
                module = before.path_of(step.folder)
                old = before.export([module], self._prover.scratch.new_folder()).module(module)
                addresses = {".".join(block) for block in steps if steps[block] == step}
                _, blocks = self._check([ModulePair(old, pair.new)], after)
                yield from (one._replace(began_in=step.commit) for one in blocks if one.verdict.address in addresses)

    def _check(self, pairs: list[ModulePair], after: Revision) -> tuple[list[ModuleCheck], list[Audited]]:
        """Checks modules of one commit, and compares those that differ with the working tree too."""
        [checks] = self._prover.check_modules([pairs])
        differing = [check for check in checks if any(verdict.result == "different" for verdict in check.verdicts)]
        blocks = [Audited(verdict) for check in checks if check not in differing for verdict in check.verdicts]
        if differing:
            today = working_tree(self._history.top, self._scope.repository, self._prover.scratch)
            with_today = [ModulePair(c.pair.old, today.module(self._today(after, c.pair.new.path))) for c in differing]
            [again] = self._prover.check_modules([with_today])
            fixes = self._fixes([check.pair.old for check in differing])
            for then, now in zip(differing, again, strict=True):
                blocks += (_followed_up(verdict, then, now, fixes) for verdict in then.verdicts)
        return checks, blocks

    def _fixes(self, modules: list[ModuleCopy]) -> dict[tuple[str, str], str]:
        """The code that `apply` writes for each block of these modules, by module and address."""
        old = modules[0].snapshot
        plan = Plan([old.on_disk(module.path) for module in modules], Options())
        return {key: code for migration in self._prover.check(plan) for key, code in _rewrites(migration, old)}


def _in_a_shallow_clone(block: Audited) -> Audited:
    if block.verdict.detail != NEVER_READ:
        return block
    reason = "nothing read it as far back as this shallow clone goes"
    return block._replace(verdict=block.verdict._replace(result="not checked", detail=reason))


def _followed_up(verdict: Verdict, then: ModuleCheck, now: ModuleCheck, fixes: dict[tuple[str, str], str]) -> Audited:
    if verdict.result != "different":
        return Audited(verdict)
    address = next((address for address in then.conclusions if ".".join(address) == verdict.address), None)
    found = now.conclusions.get(address or ())
    state, fix = _state(address, verdict, then, now), fixes.get((then.pair.old.path, verdict.address))
    return Audited(verdict, None, state, now.pair.new.path, f"{found.result}: {found.detail}" if found else None, fix)


def _state(address: Address | None, verdict: Verdict, then: ModuleCheck, now: ModuleCheck) -> Today:
    """Whether the difference of `then` is among those of `now`."""
    if address is None:  # a file that does not parse
        return "still there" if any(verdict[3:] == other[3:] for other in now.verdicts) else "changed since"
    found = now.conclusions.get(address)
    if found is None or found.result == "same":  # or the block is back
        return "fixed"
    if not (lines := then.conclusions[address].lines):  # it was not found by rendering
        return "still there" if found.detail == verdict.detail else "changed since"
    signs = {line for line in lines[0] if line[0] == "+"} or lines[0]
    return "still there" if any(signs & other for other in found.lines) else "changed since"


def _rewrites(migration: Migration, old: Snapshot) -> Iterator[tuple[tuple[str, str], str]]:
    same = {(verdict.module, verdict.address) for verdict in migration.verdicts if verdict.result == "same"}
    files = {
        c.path: code_file(decode(c.new), c.path)
        for c in migration.changes
        if c.new and c.path.endswith(CONFIG_SUFFIXES)
    }
    for use in (use for use in migration.uses if use.key in same and use.path in files):
        address, blocks = tuple(use.replacement.split(".")), files[use.path].blocks
        items = [item for block in blocks if block.type == "locals" for item in block.children]
        found = [item for item in items if address == ("local", getattr(item, "name", ""))]
        for item in found or [block for block in blocks if block.address == address]:
            lines = re.sub(r"\n  ", "\n" if found else "\n  ", item.text).splitlines()
            templates = (
                c.path for c in migration.changes if c.path not in files and os.path.basename(c.path) in item.text
            )
            notes = [f"# with its escapes edited in {relative(path, use.module)}" for path in templates]
            yield (old.in_working_tree(use.module), use.address), "\n".join([*map(_shown, lines), *notes])


def _shown(line: str) -> str:
    """A line of code without the secrets that it spells out. A reference is none, whatever its name."""
    return masked(line) if re.search(r'=\s*(?:\w+\()*["\d]', line) or "=" not in line else line
