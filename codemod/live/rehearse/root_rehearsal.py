"""Rehearses one root module. The old code is only planned if the new plan leaves a question."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property

from codemod.archived import TEMPLATE_DIR
from codemod.hcl.nodes import Address
from codemod.hcl.scan import HclError
from codemod.live.plan.model import BadPlan, PlanFile
from codemod.live.rehearse import old_code, probes, proof
from codemod.live.rehearse.due_anyway import Inputs, split, unexplained
from codemod.live.rehearse.local_plan import LocalPlanner
from codemod.live.rehearse.outcome import Outcome
from codemod.live.rehearse.proof import Proof
from codemod.live.rehearse.readers import Reader, find_readers, may_hide_changes, reader_probe
from codemod.live.rehearse.run import MIGRATED, Rehearsal
from codemod.live.stacks.code import Unreadable, calls_of, in_module
from codemod.live.stacks.connection import Connection, connect, error_text
from codemod.live.stacks.stack import Stack
from codemod.live.stacks.state_file import Entry, PulledState
from codemod.programs.git import GitError
from codemod.programs.terraform import TerraformError
from codemod.project.files import is_within
from codemod.report.sections import grouped

_CANNOT_RUN = (TerraformError, GitError, Unreadable, HclError, BadPlan, OSError)
_NO_SUCCESSOR = "what replaces it was not found: pass --base with a commit that has the block, or run `codemod verify`"
_CHANGED = "the old code gives it other inputs than at the last apply, or unknown ones: apply that first"
_HIDDEN = "the plan may hide a change in what reads it, and the old code is needed to tell"
_LEFT = "it is not migrated; `codemod check` says why"


def rehearse(run: Rehearsal, stack: Stack) -> list[Outcome]:
    try:
        with ExitStack() as exits:
            outcomes = list(_RootRehearsal(run, stack, exits).outcomes())
    except _CANNOT_RUN as error:
        outcomes = [Outcome(stack, "", error=str(error))]
    return [one._replace(error=_explained(error_text(one.error, run.scratch))) for one in outcomes]


def _explained(error: str) -> str:
    if re.search(r"Unsupported (?:Terraform|OpenTofu) Core version", error):
        return f"{error}\nIf the migration raised required_version, name your version with --terraform-version."
    return error


class _RootRehearsal:
    def __init__(self, run: Rehearsal, stack: Stack, exits: ExitStack) -> None:
        self._run, self._stack, self._root, self._exits = run, stack, stack.root, exits
        self._scratch = exits.enter_context(tempfile.TemporaryDirectory(dir=run.scratch))
        self._new = self._planner(MIGRATED, exits)
        self._blocks: list[Address] = []  # those in state
        self._downloads: list[str] = []  # that were migrated here alone
        self._successors: dict[Address, list[Address]] = {}
        self._readers: dict[Address, list[Reader]] = {}
        self._may_hide_changes = False
        self._probes: dict[str, dict[str, str]] = {}
        self._is_only_workspace = True

    def _planner(self, revision: str, exits: ExitStack) -> LocalPlanner:
        return exits.enter_context(self._run.planner(self._stack, revision))

    def outcomes(self) -> Iterator[Outcome]:
        connection = connect(self._stack, self._scratch, self._new.call)
        self._stack, self._new.call = connection.stack, connection.call  # state may have decided the engine
        for outcome in self._outcomes(connection):
            yield outcome._replace(location=connection.location(outcome.workspace or connection.selected))

    def _outcomes(self, connection: Connection) -> Iterator[Outcome]:
        snapshots: dict[str, PulledState] = {}
        if connection.listing_error:
            yield Outcome(self._stack, "", error=connection.listing_error)
        for name in connection.workspaces:
            try:
                snapshots[name] = connection.pull(name)
            except TerraformError as error:
                yield Outcome(self._stack, name, error=str(error))
        used = {name: snapshot for name, snapshot in snapshots.items() if snapshot.is_used}
        self._is_only_workspace = len(used) < 2
        is_migrated = self._is_written and not self._new.code.blocks
        if snapshots and not used:
            yield Outcome(self._stack, connection.selected, has_state=False, is_written=is_migrated)
        self._blocks = sorted({entry.block for one in used.values() for entry in one.entries if entry.instances})
        if to_plan := [name for name, snapshot in used.items() if snapshot.entries or not is_migrated]:
            self._prepare()
        for name, snapshot in used.items():
            try:
                yield self._workspace(name, snapshot) if name in to_plan else Outcome(self._stack, name)
            except _CANNOT_RUN as error:
                yield Outcome(self._stack, name, error=str(error))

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
        new.fetch(self._stack.data_folder)
        if users := new.code.downloaded_users():
            self._downloads = [f"{user.address}: {user.source} {user.version}".rstrip() for user in users]
            self._run.migrate_in_place([user.path for user in users], self._root, new.tree)
            new.reread()
        new.do_without_provider()
        self._may_hide_changes = may_hide_changes(new.code)
        names = {calls: {block[-1] for block in own} for calls, own in grouped(self._blocks, calls_of).items()}
        for block in (block for block in self._blocks if block not in new.code.blocks):
            if block[-2] == TEMPLATE_DIR:
                self._probes.setdefault(new.code.root, {})[proof.FOLDERS_LABEL] = proof.FOLDERS_PROBE
            elif module := new.code.holder(block):
                self._successors[block] = probes.named_successors(module, in_module(block), names[calls_of(block)])
                for label in map(".".join, self._successors[block]):
                    self._probes.setdefault(module.path, {})[label] = probes.probe(label, label)
        if self._may_hide_changes or not all(self._successors.values()):
            self._probe_readers()

    @cached_property
    def _old(self) -> LocalPlanner | None:
        """The newest code that has every block in state, or else the most of them."""
        if base := self._run.bases.get(self._root.top):
            return self._old_code(base, self._exits)
        counts: dict[str, int] = {}
        for revision in self._revisions():
            with ExitStack() as exits:
                found = self._old_code(revision, exits)
                if found.code.blocks.issuperset(self._blocks):
                    self._exits.push(exits.pop_all())
                    return found
                counts[revision] = len(found.code.blocks.intersection(self._blocks))
        return self._old_code(max(counts, key=counts.__getitem__), self._exits) if any(counts.values()) else None

    def _revisions(self) -> Iterator[str]:
        if not self._is_written or self._new.code.blocks or self._downloads:
            yield old_code.CHECKOUT
        has_downloads = bool(self._new.code.downloads) or self._root.is_unit
        yield from dict.fromkeys(old_code.candidates(self._root.top, self._own_folders, has_downloads=has_downloads))

    def _old_code(self, revision: str, exits: ExitStack) -> LocalPlanner:
        planner = self._planner(revision, exits)
        planner.fetch(self._stack.data_folder)
        planner.do_without_provider()
        return planner

    def _probe_readers(self) -> bool:
        """Gives whether the new code has more probes now."""
        if self._readers or not self._old:
            return False
        old, new = self._old.code, self._new.code
        for block, names in self._successors.items():
            if block in old.blocks and (module := old.holder(block)):
                names[:] = (name for name in names if not module.may_define(name))  # or it is no successor
        certain = {block: ".".join(names[0]) for block, names in self._successors.items() if len(names) == 1}
        for block in sorted(block for block in old.blocks - new.blocks if block[-2] != TEMPLATE_DIR):
            self._readers[block] = find_readers(old, new, block, certain)
        edited = [reader for block in self._readers for reader in self._edited_readers(block) if reader.new]
        for calls, label, before, after, _ in edited:
            for module, attribute in ((old.holder(calls), before), (new.holder(calls), after)):
                assert module and attribute
                self._probes.setdefault(module.path, {})[label] = reader_probe(module, label, attribute)
        return bool(edited)

    def _edited_readers(self, block: Address) -> list[Reader]:
        return [reader for reader in self._readers.get(block, []) if reader.is_edited]

    def _plan(self, planner: LocalPlanner, name: str, snapshot: PulledState) -> PlanFile:
        prefix = planner.tree.prefix
        planner.set_probes({folder: codes for folder, codes in self._probes.items() if is_within(folder, prefix)})
        if planner is self._new and self._has_folders:
            planner.write_own(proof.FOLDERS_FILE, proof.folders_to_render(snapshot.entries, self._old_templates))
        return planner.plan(name, snapshot)

    @property
    def _has_folders(self) -> bool:
        return any(block[-2] == TEMPLATE_DIR for block in self._blocks)

    @property
    def _old_templates(self) -> str:
        """The root module's folder, where the sources of a template_dir are as they were."""
        is_plain = not (self._is_written or self._root.is_unit or self._new.code.downloads)
        return self._root.path if is_plain or not self._has_folders else (self._old or self._new).folder

    def _workspace(self, name: str, snapshot: PulledState) -> Outcome:
        entries = [entry for entry in snapshot.entries if entry.instances]
        plan = self._plan(self._new, name, snapshot)
        proofs = self._by_successors(entries, plan)
        covered = {file for one in proofs.values() for file in one.files}
        problems = [problem for problem in unexplained(plan) if problem.address not in covered]
        for entry in (entry for entry in entries if proofs[entry.address].result == "same"):
            is_unsearched = entry.block in self._successors and entry.block not in self._readers
            if self._edited_readers(entry.block) or (is_unsearched and self._may_hide_changes):
                proofs[entry.address] = Proof(entry.address, "not checked", _HIDDEN)
        outcome = Outcome(self._stack, name, list(proofs.values()), problems, downloads=self._downloads)
        outcome = outcome._replace(is_written=self._is_written, was_planned=True)
        has_doubts = outcome.blocks("different") or outcome.blocks("not checked")
        if not (has_doubts or problems or any(map(self._edited_readers, self._readers))):
            return outcome
        try:
            return self._against_old_code(outcome, entries, snapshot, plan)
        except _CANNOT_RUN as error:
            return outcome._replace(without_old_code=error_text(" ".join(str(error).split()), self._run.scratch))

    def _against_old_code(
        self, outcome: Outcome, entries: Sequence[Entry], snapshot: PulledState, plan: PlanFile
    ) -> Outcome:
        if not (old := self._old):
            raise GitError("git has no commit with the blocks; pass --base")
        if self._probe_readers():
            plan = self._plan(self._new, outcome.workspace, snapshot)
        old_plan = self._plan(old, outcome.workspace, snapshot)
        before, after = probes.Readings(old_plan), probes.Readings(plan)
        proofs, inputs = self._by_successors(entries, plan), Inputs(before)
        has_moves = any(change.resource.get("previous_address") for change in old_plan.resources)
        for entry in entries:
            result, edited = proofs[entry.address].result, self._edited_readers(entry.block)
            if entry.block not in old.code.blocks:
                proofs[entry.address] = next(one for one in outcome.proofs if one.address == entry.address)
            elif result == "left" or (result == "same" and not edited):
                continue
            elif inputs.is_dropped(entry) and not has_moves:
                del proofs[entry.address]
            elif inputs.have_changed(entry):
                proofs[entry.address] = Proof(entry.address, "not checked", _CHANGED)
            elif result == "same" or self._has_no_successor(entry.block):
                proofs[entry.address] = proof.by_readers(entry.address, entry.module, edited, before, after)
        for block in sorted(self._readers.keys() - {entry.block for entry in entries if entry.address in proofs}):
            # It is switched off, and its readers must not get a text now.
            found = proof.by_readers(".".join(block), "", self._edited_readers(block), before, after)
            proofs |= {found.address: found} if found.result == "different" else {}
        caused, due = split(outcome.caused, plan, old_plan, self._root.top)
        return outcome._replace(proofs=list(proofs.values()), caused=caused, due=due)

    def _has_no_successor(self, block: Address) -> bool:
        """What has the block's name may hold something else, if no reader takes it for the text."""
        readers = self._readers.get(block)
        return all(reader.is_edited for reader in readers) if readers else self._successors.get(block) == []

    def _by_successors(self, entries: Sequence[Entry], plan: PlanFile) -> dict[str, Proof]:
        readings, root = probes.Readings(plan), self._root.path
        folders = proof.Folders(plan, readings, root, self._old_templates, is_only_workspace=self._is_only_workspace)

        def prove(entry: Entry) -> Proof:
            if entry.block in self._new.code.blocks:
                return Proof(entry.address, "left", _LEFT)
            if entry.block[-2] == TEMPLATE_DIR:
                return folders.prove(entry)
            labels = map(".".join, self._successors.get(entry.block, []))
            values = (readings.of(entry.module, label).get(None) for label in labels)
            found = [one for value in values if value and (one := proof.by_successor(entry, value))]
            same = [one for one in found if one.result == "same"]
            return (same or found or [Proof(entry.address, "not checked", _NO_SUCCESSOR)])[-1]

        without_state = map(".".join, sorted(self._new.code.blocks - {entry.block for entry in entries}))
        left = {address: Proof(address, "left", _LEFT) for address in without_state}
        return {entry.address: prove(entry) for entry in entries} | left
