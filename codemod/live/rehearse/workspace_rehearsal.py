"""Rehearses one workspace: compares every block with state, and finds the cause of every change in the plan."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from codemod.archived import TEMPLATE_DIR
from codemod.hcl.nodes import Address
from codemod.lazy import cached_property
from codemod.live.plan.model import BadPlan, Change, PlanFile, Planned
from codemod.live.rehearse import folders, texts
from codemod.live.rehearse.baseline import FILE_TYPES, Baseline
from codemod.live.rehearse.changes import Causes, Judged, Problem, data_source_problems, problems_in
from codemod.live.rehearse.code.reach import Reach
from codemod.live.rehearse.migration import MODULE_LABEL, HiddenEdit, StackMigration
from codemod.live.rehearse.probes import Readings
from codemod.live.rehearse.texts import Proof
from codemod.live.stacks.code import calls_of, in_module
from codemod.live.stacks.state_file import Entry, index, without_keys
from codemod.programs.terraform import TerraformError

WRONG_INPUTS = "the old code does not give it the inputs that state has either, so the variables may be wrong"
CHANGED_INPUTS = "its template or vars changed after the last apply, or are unknown"
NOT_IN_STATE = "state has no text to compare it with"
_LEFT = "it is not migrated; `codemod check` says why"
_WHERE_READ = "compared where it is read"


class WorkspaceRehearsal:
    def __init__(self, migration: StackMigration, workspace: str, baseline: Baseline, *, is_only: bool) -> None:
        """`is_only`: the stack has no other workspace."""
        self._migration, self._workspace, self._baseline = migration, workspace, baseline
        self._new, self._old = migration.new, migration.old
        self._entries = {entry.address: entry for entry in baseline.entries}
        self._folder_entries = [entry for entry in baseline.entries if self._is_migrated_folder(entry.block)]
        self._is_cleaned = not baseline.entries and migration.is_committed  # as after `codemod state --apply`
        self.old_plan_error = ""
        old_templates = (self._old.copy if self._old else self._new).planner.folder
        if any(map(self._is_migrated_folder, migration.successors)):
            known = [entry for entry in self._folder_entries if self._old and entry.block in self._old.blocks]
            sources = folders.folders_to_render(known, old_templates)
            self._new.planner.write_own(folders.FOLDERS_FILE, sources)
        self._first = self._new.plan(workspace, baseline)
        root = self._new.planner.stack.root.path
        on_disk = folders.Folders(self._first, Readings(self._first), root, old_templates, is_only_workspace=is_only)
        self._folder_proofs = {entry.address: on_disk.prove(entry) for entry in self._folder_entries}

    def _is_migrated_folder(self, block: Address) -> bool:
        return block[-2] == TEMPLATE_DIR and block in self._migration.successors

    # The plans

    @cached_property
    def _problems(self) -> list[Problem]:
        compared = {file for proof in self._folder_proofs.values() for file in proof.files}
        return [problem for problem in problems_in(self._first) if problem.address not in compared]

    @cached_property
    def _new_files(self) -> list[Change]:
        """Those that replace a template_dir."""
        others = {problem.address for problem in self._problems}
        created = (change for change in self._first.resources if change.actions == ("create",))
        files = (change for change in created if change.is_of("local", *FILE_TYPES))
        return [file for file in files if file.address not in others]

    @cached_property
    def _settled(self) -> PlanFile:
        """The first plan, unless values in it wait for the new files. Then the plan once those exist."""
        behind = self._behind(file.address for file in self._new_files)
        changes = [*self._first.resources, *self._first.outputs]
        is_waiting = any(
            one.actions in (("read",), ("update",)) and without_keys(one.address) in behind for one in changes
        )
        is_known = all(file.after.get("filename") and "content" in file.after for file in self._new_files)
        if not (is_known and is_waiting):
            return self._first
        return self._new.plan_after(self._new_files, self._workspace, self._baseline)

    def _behind(self, files: Iterable[str]) -> Reach:
        blocks = set(map(without_keys, files))
        return Reach(self._new.code, [place for block in blocks for place in self._new.graph.users(block)])

    @cached_property
    def _readings(self) -> Readings:
        return Readings(self._settled)

    @cached_property
    def _old_plan(self) -> PlanFile | None:
        if not self._old:
            return None
        try:
            self._old.copy.write_files(file.after for file in self._new_files)  # as its template_dir left them
            return self._old.copy.plan(self._workspace, self._baseline)
        except (TerraformError, BadPlan) as error:
            self.old_plan_error = str(error)
            return None

    @cached_property
    def _old_changes(self) -> Mapping[str, Change] | None:
        if not (plan := self._old_plan):
            return None
        data_sources = data_source_problems(plan, self._baseline, self._migration)
        changes = [*plan.resources, *plan.outputs, *(problem.change for problem in data_sources if problem.change)]
        return {self._migration.moves.instance(change.address): change for change in changes}

    @cached_property
    def _old_readings(self) -> Readings | None:
        return Readings(self._old_plan) if self._old_plan else None

    @cached_property
    def _old_instances(self) -> dict[str, dict[str, bool]] | None:
        """The old code's instances of each block, and whether state has one with the same inputs."""
        if not self._old_readings:
            return None
        return {self._migration.moves.instance(name): found for name, found in self._old_readings.stand_ins().items()}

    # The changes

    @cached_property
    def changes(self) -> list[Judged]:
        later = None if self._settled is self._first else {one.address: one for one in problems_in(self._settled)}
        # What waits for the new files can hide a change, which then shows once they exist.
        first = {problem.address for problem in self._problems}
        revealed = [problem for address, problem in (later or {}).items() if address not in first]
        problems = [*self._problems, *revealed, *data_source_problems(self._settled, self._baseline, self._migration)]
        if self._is_cleaned:  # other work has gone on since, and only the consumers still tell of the migration
            consumers = self._migration.all_consumers()
            problems = [problem for problem in problems if problem.block in consumers]
        if not problems:
            return []
        causes = Causes(self._migration, later, lambda: self._old_changes)
        return [Judged(one.address, one.text, cause) for one in problems if (cause := causes.of(one))]

    # The blocks

    @cached_property
    def proofs(self) -> list[Proof]:
        found: dict[str, list[Proof]] = {}
        for proof in [*map(self._of_entry, self._entries.values()), *self._without_state()]:
            found.setdefault(proof.address, []).append(proof)
        addresses: dict[Address, list[str]] = {}
        for address in found:
            addresses.setdefault(without_keys(address), []).append(address)
        for block, result, detail in () if self._is_cleaned else self._unseen_in_the_plan():
            for address in addresses.get(block, [".".join(block)]):
                found.setdefault(address, []).append(Proof(address, result, detail))
        left = sorted(self._new.code.blocks - addresses.keys())
        return list(map(_gravest, found.values())) + [Proof(".".join(block), "left", _LEFT) for block in left]

    def _of_entry(self, entry: Entry) -> Proof:
        if entry.block in self._new.code.blocks:
            return Proof(entry.address, "left", _LEFT)
        proof = self._folder_proofs.get(entry.address) or self._by_successor(entry) or self._where_it_is_read(entry)
        return proof if proof.result == "same" else self._unless_inputs_differ(entry, proof)

    def _by_successor(self, entry: Entry) -> Proof | None:
        """None if nothing that is named after the block holds its text."""
        values = self._successor_values(entry.block, entry.module)
        if found := [one for value in values if (one := texts.by_successor(entry, value))]:
            return next((one for one in found if one.result == "same"), found[-1])
        if values and self._migration.is_read_as_text(entry.block):
            return Proof(entry.address, "different", "has another shape")
        if self._migration.successors[entry.block] and not values:
            return Proof(entry.address, "different", "its module is gone")
        return None

    def _successor_values(self, block: Address, module: str) -> list[Planned]:
        labels = map(".".join, self._migration.successors.get(block, []))
        return [value for label in labels if (value := self._readings.of(module, label).get(None))]

    def _where_it_is_read(self, entry: Entry) -> Proof:
        """For a block after which nothing is named. Its consumers have its text in state."""
        consumers = self._migration.consumers(entry.block)
        is_known = bool(self._old and entry.block in self._old.blocks)
        open_changes = [one for one in self.changes if one.cause not in ("announced", "pending")]
        own = [one for one in open_changes if not is_known or without_keys(one.address) in consumers]
        if caused := next((one for one in own if one.cause == "caused" and is_known), None):
            return Proof(entry.address, "different", f"{caused.address}, which reads it, changes")
        if own:
            return Proof(entry.address, "not checked", f"no local is named after it, and {own[0].address} changes")
        providers = (block for module in self._new.code.modules() for block in module.blocks("provider"))
        if not is_known and any(block.mentions("template") for block in providers):
            return Proof(entry.address, "not checked", "a provider block may read it, and only the old code can tell")
        return Proof(entry.address, "same", _WHERE_READ if consumers or not is_known else "nothing reads it")

    def _unless_inputs_differ(self, entry: Entry, proof: Proof) -> Proof:
        """The migration is not to blame for a text that the old code would not give again."""
        if not self._old or entry.block not in self._old.blocks or self._old_instances is None:
            return proof
        if self._old_instances.get(entry.address) == {index(key): True for key in entry.values}:
            return proof
        why = WRONG_INPUTS if entry.block in self._old.variable_users else CHANGED_INPUTS
        return proof._replace(result="not checked", detail=why)

    def _without_state(self) -> Iterator[Proof]:
        """The blocks that the old code enables, and that state lacks."""
        if self._is_cleaned:
            return
        for block, names in self._migration.successors.items():
            probed = (self._readings.everywhere(label) for label in [*map(".".join, names), MODULE_LABEL])
            modules = dict.fromkeys(module for found in probed for module in found)
            for module in (module for module in modules if without_keys(module) == calls_of(block)):
                address = ".".join(filter(None, [module, *in_module(block)]))
                if address not in self._entries and self._is_enabled(block, module, address):
                    yield Proof(address, "not checked", NOT_IN_STATE)

    def _is_enabled(self, block: Address, module: str, address: str) -> bool:
        old_block = self._old.blocks.get(block) if self._old else None
        holder = self._old.copy.code.holder(old_block) if self._old and old_block else None
        if self._old and not holder:  # another workspace's state has it
            return False
        if holder and old_block and not holder.is_optional(in_module(old_block)):
            return True
        if block[-2] == TEMPLATE_DIR and self._new.graph.definition((*calls_of(block), "local_file", block[-1])):
            own = ".".join(filter(None, [module, "local_file", block[-1]]))
            return any(change.block == own for change in self._first.resources)
        if values := self._successor_values(block, module):
            return not all(map(texts.is_empty, values))
        return self._old_instances is None or address in self._old_instances

    def _unseen_in_the_plan(self) -> Iterator[tuple[Address, texts.Result, str]]:
        """For each block: how a consumer changes, or may change, without the plan showing it."""
        migration, old = self._migration, self._old
        for consumer, blocks in migration.hiding_consumers().items():
            why = f"its local is no string, and the plan would not show what {'.'.join(consumer)} makes of that"
            yield from ((block, "not checked", why) for block in blocks if self._has_another_type(block))
            why = f"the plan would not show a change in {'.'.join(consumer)}, and git does not have the old code"
            migrated = (block for block in blocks if block in migration.successors)
            unknown = (block for block in migrated if not old or block not in old.blocks)
            yield from ((block, "not checked", why) for block in unknown)
        for edit in migration.hidden_edits:
            for result, detail in self._compare_hidden(edit):
                yield from ((block, result, detail) for block in edit.blocks)
        for entry in self._folder_entries if old else ():
            yield from ((entry.block, "not checked", why) for why in self._early_readers(entry))

    def _has_another_type(self, block: Address) -> bool:
        entries = (entry for entry in self._entries.values() if entry.block == block)
        return any(texts.is_no_string(one) for entry in entries for one in self._successor_values(block, entry.module))

    def _compare_hidden(self, edit: HiddenEdit) -> Iterator[tuple[texts.Result, str]]:
        name = ".".join([*edit.calls, edit.label])
        if not edit.is_probed:
            yield "not checked", f"{name} is new or gone, and a plan does not show that"
            return
        if not self._old_readings:
            yield "not checked", f"{name} was edited, and only a plan of the old code has its old value"
            return
        moves = self._migration.moves
        before = {moves.instance(module): own for module, own in self._old_readings.everywhere(edit.label).items()}
        for module, after in self._readings.everywhere(edit.label).items():
            for key in after if without_keys(module) == edit.calls else ():
                address = ".".join(filter(None, [module, edit.label])) + index(key)
                if key in before.get(module, {}):
                    found = texts.differences(before[module][key], after[key])
                    yield from ((result, f"{address} {how}") for result, how in found)
                else:
                    yield "not checked", f"{address} is not in the old code"

    def _early_readers(self, entry: Entry) -> Iterator[str]:
        """The old files may be on this machine. On a fresh runner, a data source must wait for the new ones."""
        assert self._old
        files = self._folder_proofs[entry.address].files
        waiting, read = self._behind(files), set(map(without_keys, self._baseline.data_sources))
        for reader in sorted(self._old.consumers(entry.block) & read) if files else ():
            if reader not in waiting and self._new.graph.definition(reader):
                yield f"{'.'.join(reader)} does not wait for the new files, which a fresh runner lacks"


def _gravest(proofs: list[Proof]) -> Proof:
    return min(proofs, key=lambda proof: ("different", "not checked", "left", "same").index(proof.result))
