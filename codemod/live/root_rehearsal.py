"""Rehearses one root module. The old code is only planned if the new plan leaves a question."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from functools import cached_property
from typing import NamedTuple

from codemod.hcl.nodes import Address
from codemod.hcl.scan import HclError
from codemod.live import old_code, probes, proof, stand_ins
from codemod.live.backend import Entry, PulledState
from codemod.live.connection import connect
from codemod.live.due_anyway import Inputs, split, unexplained
from codemod.live.local_plan import LocalPlanner
from codemod.live.outcome import Outcome
from codemod.live.plan_check_model import BadPlan, PlanFile
from codemod.live.private_tree import with_real_paths
from codemod.live.proof import Proof
from codemod.live.rehearsal import MIGRATED, Rehearsal
from codemod.live.roots import Root
from codemod.live.stack_code import StackCode, Unreadable, in_module
from codemod.programs.git import GitError
from codemod.programs.terraform import TerraformError
from codemod.project.files import is_within
from codemod.report.sections import grouped

_CANNOT_RUN = (TerraformError, GitError, Unreadable, HclError, BadPlan, OSError)
_NO_SUCCESSOR = "what replaces it was not found: pass --base with a commit that has the block, or run `codemod verify`"
_CHANGED = "the old code gives it other inputs than at the last apply, or unknown ones: apply that first"


class _OldCode(NamedTuple):
    planner: LocalPlanner
    blocks: set[Address]  # those in state that it has


def rehearse(run: Rehearsal, root: Root) -> list[Outcome]:
    try:
        with ExitStack() as stack:
            outcomes = list(_RootRehearsal(run, root, stack).outcomes())
    except _CANNOT_RUN as error:
        outcomes = [Outcome(root, "", error=str(error))]
    return [one._replace(error=_explained(with_real_paths(one.error, run.scratch))) for one in outcomes]


def _explained(error: str) -> str:
    if re.search(r"Unsupported (?:Terraform|OpenTofu) Core version", error):
        return f"{error}\nIf the migration raised required_version, name your version with --terraform-version."
    return error


def _calls(block: Address) -> Address:
    return block[: -len(in_module(block))]


def _has_stand_in(code: StackCode, block: Address) -> bool:
    module = code.holder(block)
    return bool(module and module.blocks("module", stand_ins.call_name(in_module(block))))


class _RootRehearsal:
    def __init__(self, run: Rehearsal, root: Root, stack: ExitStack) -> None:
        self._run, self._root, self._stack = run, root, stack
        self._scratch = stack.enter_context(tempfile.TemporaryDirectory(dir=run.scratch))
        self._new = self._planner(MIGRATED, stack)
        self._blocks: list[Address] = []  # those in state
        self._left: set[Address] = set()
        self._downloads: list[str] = []  # that were migrated here alone
        self._successors: dict[Address, list[str]] = {}
        self._readers: dict[Address, list[str] | None] = {}
        self._probes: dict[str, dict[str, str]] = {}
        self._is_only_workspace = True

    def _planner(self, revision: str, stack: ExitStack) -> LocalPlanner:
        tree = stack.enter_context(self._run.tree(self._root, revision))
        call = self._run.settings.invocation(self._root, tree.at(self._root.path), tempfile.mkdtemp(dir=self._scratch))
        return stack.enter_context(closing(LocalPlanner(call, tree, self._run.cache, self._scratch)))

    def outcomes(self) -> Iterator[Outcome]:
        module = self._new.code.module(self._new.code.root)
        connection = connect(self._new.call, module, self._run.saved[self._root], self._scratch)
        snapshots: dict[str, PulledState] = {}
        if connection.listing_error:
            yield Outcome(self._root, "", error=connection.listing_error)
        for name in connection.workspaces:
            try:
                snapshots[name] = connection.backend.pull(name)
            except TerraformError as error:
                yield Outcome(self._root, name, error=str(error))
        used = {name: snapshot for name, snapshot in snapshots.items() if snapshot.is_used}
        self._is_only_workspace = len(used) < 2
        if snapshots and not used:
            yield Outcome(self._root, connection.selected, has_state=False, is_written=self._is_written)
        self._blocks = sorted({entry.block for one in used.values() for entry in one.entries if entry.instances})
        if to_plan := [name for name, snapshot in used.items() if snapshot.entries or not self._is_written]:
            self._prepare()
        for name, snapshot in used.items():
            try:
                yield self._workspace(name, snapshot) if name in to_plan else Outcome(self._root, name)
            except _CANNOT_RUN as error:
                yield Outcome(self._root, name, error=str(error))

    @cached_property
    def _own_folders(self) -> list[str]:
        """Where the checkout has the root module's code."""
        code = self._new.code
        if self._root.is_unit:
            return [self._root.top]
        found = (self._new.tree.real(module.path) for module in code.modules() if not code.is_downloaded(module))
        return [folder for folder in found if is_within(folder, self._root.top)]

    @cached_property
    def _is_written(self) -> bool:
        """Whether `codemod apply` has nothing left to change for this root module."""
        changed = {os.path.dirname(change.path) for change in self._run.changes(self._root.top)}
        return not changed if self._root.is_unit else changed.isdisjoint(self._own_folders)

    def _prepare(self) -> None:
        new = self._new
        new.fetch(self._run.saved[self._root])
        if users := new.code.downloaded_users():
            self._downloads = [f"{user.address}: {user.source} {user.version}".rstrip() for user in users]
            self._run.migrate_in_place([user.path for user in users], self._root, new.tree)
            new.code = StackCode(new.folder)
        new.do_without_provider()
        names = {calls: {block[-1] for block in own} for calls, own in grouped(self._blocks, _calls).items()}
        for block in self._blocks:
            if _has_stand_in(new.code, block):
                self._left.add(block)
            elif block[-2] == "template_dir":
                self._probes.setdefault(new.code.root, {})[proof.FOLDERS_LABEL] = proof.FOLDERS_PROBE
            elif module := new.code.holder(block):
                self._successors[block] = probes.named_successors(module, in_module(block), names[_calls(block)])
                for label in self._successors[block]:
                    self._probes.setdefault(module.path, {})[label] = probes.probe(label, label)
        self._probe_readers([block for block, labels in self._successors.items() if not labels])

    @cached_property
    def _old(self) -> _OldCode | None:
        """The newest code that has every block in state, or else the most of them."""
        top = self._root.top
        if base := self._run.bases.get(top):
            return self._old_code(base, self._stack)
        best: tuple[int, str] | None = None
        for revision in self._revisions():
            with ExitStack() as stack:
                found = self._old_code(revision, stack)
                if len(found.blocks) == len(self._blocks):
                    self._stack.push(stack.pop_all())
                    return found
                if len(found.blocks) > (best[0] if best else 0):
                    best = len(found.blocks), revision
        return self._old_code(best[1], self._stack) if best else None

    def _revisions(self) -> Iterator[str]:
        if not self._is_written or self._left or self._downloads:
            yield old_code.CHECKOUT
        has_downloads = bool(self._new.code.downloads) or self._root.is_unit
        yield from dict.fromkeys(old_code.candidates(self._root.top, self._own_folders, has_downloads=has_downloads))

    def _old_code(self, revision: str, stack: ExitStack) -> _OldCode:
        planner = self._planner(revision, stack)
        planner.fetch(self._run.saved[self._root])
        planner.do_without_provider()
        return _OldCode(planner, {block for block in self._blocks if _has_stand_in(planner.code, block)})

    def _probe_readers(self, blocks: Sequence[Address]) -> None:
        """For blocks that were migrated by hand."""
        for block in blocks:
            old = self._old.planner.code.holder(block) if self._old and block in self._old.blocks else None
            new = self._new.code.holder(block)
            self._readers[block] = probes.readers(old, new, in_module(block)) if old and new else None
            for label in self._readers[block] or []:
                for module in filter(None, (old, new)):
                    self._probes.setdefault(module.path, {})[label] = probes.reader_probe(module, label)

    def _plan(self, planner: LocalPlanner, name: str, snapshot: PulledState) -> PlanFile:
        prefix = planner.tree.prefix
        planner.set_probes({folder: codes for folder, codes in self._probes.items() if is_within(folder, prefix)})
        if planner is self._new and any(block[-2] == "template_dir" for block in self._blocks):
            planner.write_own(proof.FOLDERS_FILE, proof.folders_to_render(snapshot.entries, self._old_templates))
        return planner.plan(name, snapshot)

    @property
    def _old_templates(self) -> str:
        """The root module's folder, where the sources of a template_dir are as they were."""
        is_plain = not (self._is_written or self._root.is_unit or self._new.code.downloads)
        return self._root.path if is_plain else self._old.planner.folder if self._old else self._new.folder

    def _workspace(self, name: str, snapshot: PulledState) -> Outcome:
        entries = [entry for entry in snapshot.entries if entry.instances]
        plan = self._plan(self._new, name, snapshot)
        proofs = self._prove(entries, plan)
        doubts = [entry for entry in entries if proofs[entry.address].result in ("different", "not checked")]
        covered = {file for one in proofs.values() for file in one.files}
        problems = [problem for problem in unexplained(plan) if problem.address not in covered]
        outcome = Outcome(self._root, name, downloads=self._downloads, is_written=self._is_written, was_planned=True)
        outcome = outcome._replace(proofs=list(proofs.values()), caused=problems)
        if not (doubts or problems):
            return outcome
        try:
            return self._against_old_code(outcome, snapshot, plan, doubts)
        except _CANNOT_RUN as error:
            return outcome._replace(without_old_code=with_real_paths(" ".join(str(error).split()), self._run.scratch))

    def _against_old_code(
        self, outcome: Outcome, snapshot: PulledState, plan: PlanFile, doubts: list[Entry]
    ) -> Outcome:
        if not (old := self._old):
            raise GitError("git has no commit with the blocks; pass --base")
        proofs = {one.address: one for one in outcome.proofs}
        if by_hand := [entry.block for entry in doubts if self._needs_readers(entry, proofs[entry.address], old)]:
            self._probe_readers(by_hand)
            plan = self._plan(self._new, outcome.workspace, snapshot)
        old_plan = self._plan(old.planner, outcome.workspace, snapshot)
        before, after = probes.Readings(old_plan), probes.Readings(plan)
        inputs = Inputs(before)
        has_moves = any(change.resource.get("previous_address") for change in old_plan.resources)
        for entry in (entry for entry in doubts if entry.block in old.blocks):
            if inputs.is_dropped(entry) and not has_moves:
                del proofs[entry.address]
            elif inputs.have_changed(entry):
                proofs[entry.address] = Proof(entry.address, "not checked", _CHANGED)
            elif (labels := self._readers.get(entry.block)) is not None:
                proofs[entry.address] = proof.by_readers(entry, labels, before, after)
        caused, due = split(outcome.caused, plan, old_plan, self._root.top)
        return outcome._replace(proofs=list(proofs.values()), caused=caused, due=due)

    def _needs_readers(self, entry: Entry, found: Proof, old: _OldCode) -> bool:
        """What has the block's name is not its successor if it is no text, or was there before."""
        module, labels = old.planner.code.holder(entry.block), self._successors.get(entry.block)
        if not labels or not module or entry.block in self._readers:
            return False
        is_older = all(probes.is_defined(module, tuple(label.split("."))) for label in labels)
        return is_older or found.detail == _NO_SUCCESSOR

    def _prove(self, entries: Sequence[Entry], plan: PlanFile) -> dict[str, Proof]:
        readings = probes.Readings(plan)
        folders = proof.Folders(plan, readings, self._root.path, is_only_workspace=self._is_only_workspace)

        def prove(entry: Entry) -> Proof:
            if entry.block in self._left:
                return Proof(entry.address, "left", "it is not migrated; `codemod check` says why")
            if entry.block[-2] == "template_dir":
                return folders.prove(entry)
            values = (
                readings.of(proof.module_of(entry), label).get(None) for label in self._successors.get(entry.block, [])
            )
            found = [one for value in values if value and (one := proof.by_successor(entry, value))]
            same = [one for one in found if one.result == "same"]
            return (same or found or [Proof(entry.address, "not checked", _NO_SUCCESSOR)])[-1]

        return {entry.address: prove(entry) for entry in entries}
