"""Takes stacks through their life twice, with the old code and with the migrated code.

Both start from the state that the old code made. Each step plans, which validates first.
"""

import re
import tempfile
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from .comparison import Difference, compare, destroyed, missed_change, without_files_lost_sooner
from .migration import Migration, migrate
from .stack import Stack
from .workspace import Outcome, Terraform, Workspace

MIGRATION, FROM_NOTHING, FIRST_APPLY, LATER_CHANGE = "migration", "plan from nothing", "first apply", "later change"
MAY_BE_SENSITIVE, EXTERNAL_CALLER, EMPTIED_LOCAL = "T920", "T922", "T962"
DEFERRED_BY_CALL = "T922.cloudinit-depends-on"


@dataclass
class Verdict:
    stack: Stack
    migration: Migration
    invalid: str = ""  # the error of the old code
    difference: Difference | None = None
    changes_compared: int = 0

    @property
    def status(self):
        if self.difference:
            return "declared" if self._is_declared() else "different"
        return "invalid" if self.invalid else "same" if self.migration.files else "left"

    def _is_declared(self):
        """A caller that codemod was not shown may be hurt, and an edited local may fail the plan.

        Either needs the report to list just that as open.
        """
        step, kind, detail = self.difference
        is_after_edit = step == LATER_CHANGE and self.stack.changes[self.changes_compared - 1].action == "flip"
        if is_after_edit and kind.startswith("fails") and EMPTIED_LOCAL in self.migration.notes:
            return True
        if not self.stack.library:
            return False
        if kind.startswith("fails") and "sensitive values" in detail.lower():
            return MAY_BE_SENSITIVE in self.migration.notes
        outside = [block.code() for block in self.stack.blocks if not block.folder.startswith(self.stack.library)]
        call_waits = any(code.startswith("module ") and "depends_on" in code for code in outside)
        if call_waits and (step, kind) == (LATER_CHANGE, "replaces") and ".data.cloudinit_config." in detail:
            return DEFERRED_BY_CALL in self.migration.notes
        caller = "".join(outside)
        waits = re.search(r"depends_on = \[[^]]*module\.", caller) and "nothing new" not in detail
        is_deferred = waits and (step, kind) == (FIRST_APPLY, "replaces")
        is_inherited = "create_before_destroy" in caller and kind in ("fails (Cycle)", "loses a file")
        return bool(is_deferred or is_inherited) and EXTERNAL_CALLER in self.migration.notes


@dataclass
class Judge:
    toolchain: Path
    codemod: list
    engine: str = "bin/terraform"
    options: tuple = ()  # for `codemod apply`

    def __call__(self, stacks, last_step=LATER_CHANGE):
        """Returns a Verdict for each stack. A single stack runs as a real root module."""
        named = {f"stack{number}": stack for number, stack in enumerate(stacks)}
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            migrations = migrate(self.codemod, self.options, named, folder)
            verdicts = {name: Verdict(stack, migrations[name]) for name, stack in named.items()}
            for verdict in verdicts.values():
                if verdict.migration.crash:
                    verdict.difference = Difference(MIGRATION, "crashes", verdict.migration.crash)
            if last_step != MIGRATION and _undecided(verdicts):
                old = Workspace(Terraform(self.toolchain, self.engine, folder), folder / "old", list(named))
                _live(verdicts, old, last_step)
        return list(verdicts.values())


def _undecided(verdicts):
    return [name for name, verdict in verdicts.items() if verdict.status == "same"]


def _migrated_copy(verdicts, old, folder_name):
    new = old.copy(old.folder.with_name(folder_name))
    for name in _undecided(verdicts):
        new.write(name, verdicts[name].migration.files)
    return new


def _live(verdicts, old, last_step):
    for name in _undecided(verdicts):
        old.write(name, verdicts[name].stack.files())
    old.install_modules(_undecided(verdicts))
    fresh = _migrated_copy(verdicts, old, "fresh")

    old_outcomes = old.run("apply", _undecided(verdicts))
    for name, outcome in old_outcomes.items():
        verdicts[name].invalid = outcome.error
    for name, outcome in fresh.run("plan", _undecided(verdicts)).items():
        verdicts[name].difference = compare(FROM_NOTHING, Outcome(), outcome)
    if last_step == FROM_NOTHING:
        return

    new = _migrated_copy(verdicts, old, "new")
    new_outcomes = new.run("apply", _undecided(verdicts))
    # The old code's second plan is nearly always empty, so it is made only where it could excuse the new code.
    for name, outcome in old.run("plan", [name for name in new_outcomes if destroyed(new_outcomes[name])]).items():
        old_outcomes[name].actions = outcome.actions
    for name, outcome in new_outcomes.items():
        verdicts[name].difference = compare(FIRST_APPLY, old_outcomes[name], outcome)
    if last_step == LATER_CHANGE:
        _change(verdicts, old, new, old_outcomes, new_outcomes)


def _change(verdicts, old, new, old_before, new_before):
    for turn in count():
        names = [name for name in _undecided(verdicts) if name in new_before and verdicts[name].stack.changes[turn:]]
        if not names:
            return
        for name in names:
            old.change(name, verdicts[name].stack.changes[turn])
            new.change(name, verdicts[name].stack.changes[turn])
        old_after = old.run("apply", names)
        new_after = new.run("apply", [name for name in names if not old_after[name].error])
        for name, outcome in new_after.items():
            verdicts[name].changes_compared += 1
            expected = without_files_lost_sooner(old_after[name], outcome)
            verdicts[name].difference = compare(LATER_CHANGE, expected, outcome) or missed_change(
                LATER_CHANGE, old_before[name], old_after[name], new_before[name], outcome
            )
        old_before, new_before = old_after, new_after
