"""Checks one commit, and follows each difference up: is it still there, and how would codemod have written it?"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from codemod.audit.commits import Commit
from codemod.hcl.file import code_file, decode
from codemod.hcl.nodes import Address
from codemod.migration.plan import Plan
from codemod.programs.git import History
from codemod.project.files import CONFIG_SUFFIXES, relative
from codemod.project.options import Options
from codemod.project.scope import Scope
from codemod.results import Migration, Verdict
from codemod.verify.modules import ModuleCopy, Snapshot
from codemod.verify.pairs import ModulePair
from codemod.verify.prover import Prover
from codemod.verify.secrecy import masked
from codemod.verify.snapshots import moved_to, revision, revision_pairs, unreadable, working_tree
from codemod.verify.verdicts.examination import Examination

Today = Literal["still there", "fixed", "changed since"]


class Audited(NamedTuple):
    """All but the first are only for a difference."""

    verdict: Verdict
    today: Today | None = None
    module_today: str | None = None
    result_today: str | None = None  # and the detail, of comparing the old block with the working tree
    fix: str | None = None  # the code that `apply` writes for the old block, where that renders the same


class AuditedCommit(NamedTuple):
    commit: Commit
    blocks: list[Audited]
    other_edits: list[Verdict]


class Auditor:
    """A module is in `scope` by the folder that it is in today, or was in last."""

    def __init__(self, history: History, prover: Prover, scope: Scope) -> None:
        self._history, self._prover, self._scope = history, prover, scope

    def audit(self, commit: Commit) -> AuditedCommit:
        history, prover = self._history, self._prover
        prover.forget_repositories()
        old, new = (revision(history, name, prover.scratch) for name in (commit.parent, commit.id))
        today = working_tree(history.top, self._scope.repository, prover.scratch)
        later = history.renames(commit.id, None)

        def place_today(path: str) -> str:
            return moved_to(new, today, later, path)

        renames = history.renames(commit.parent, commit.id)
        pairs = list(revision_pairs(old, new, renames, lambda path: self._scope.includes(place_today(path))))
        [examinations] = prover.examine([[pair for pair in pairs if pair.migrated]])
        differing = [found for found in examinations if any(v.result == "different" for v in found.verdicts)]
        [again] = prover.examine(
            [[ModulePair(e.pair.old, today.module(place_today(e.pair.new.path))) for e in differing]]
        )
        blocks = [Audited(verdict) for found in examinations if found not in differing for verdict in found.verdicts]
        fixes = self._fixes(old, [found.pair.old for found in differing])
        for then, now in zip(differing, again, strict=True):
            blocks += (_followed_up(verdict, then, now, fixes) for verdict in then.verdicts)
        edits = [edit for found in examinations for edit in found.other_edits]
        # Old code that cannot be read is nobody's to mend, and matters only in the commit that changed it.
        for pair in pairs:
            before, after = ([file.text for file in module.files] for module in (pair.old, pair.new))
            for error in unreadable(pair) if before != after else []:
                blocks.append(Audited(Verdict(pair.new.path, error.path, error.line, "", "not checked", error.message)))
        return AuditedCommit(commit, blocks, edits)

    def _fixes(self, old: Snapshot, modules: list[ModuleCopy]) -> dict[tuple[str, str], str]:
        plan: Iterable[Migration] = Plan([old.on_disk(module.path) for module in modules], Options()) if modules else []
        return {key: code for migration in self._prover.check(plan) for key, code in _rewrites(migration, old)}


def _followed_up(verdict: Verdict, then: Examination, now: Examination, fixes: dict[tuple[str, str], str]) -> Audited:
    if verdict.result != "different":
        return Audited(verdict)
    address = next((address for address in then.conclusions if ".".join(address) == verdict.address), None)
    found = now.conclusions.get(address or ())
    state, fix = _state(address, verdict, then, now), fixes.get((then.pair.old.path, verdict.address))
    return Audited(verdict, state, now.pair.new.path, f"{found.result}: {found.detail}" if found else None, fix)


def _state(address: Address | None, verdict: Verdict, then: Examination, now: Examination) -> Today:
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
    """A reference is no secret, whatever its name."""
    return masked(line) if re.search(r'=\s*(?:\w+\()*["\d]', line) or "=" not in line else line
