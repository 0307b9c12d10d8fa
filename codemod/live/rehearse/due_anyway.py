"""Tells the changes that the old code would plan as well from those that the migration causes."""

from __future__ import annotations

from collections.abc import Sequence

from codemod.live.plan.check import Judgement, judge
from codemod.live.plan.model import PlanFile, Planned
from codemod.live.rehearse import stand_ins
from codemod.live.rehearse.probes import Readings, is_probe
from codemod.live.stacks.code import in_module
from codemod.live.stacks.state_file import Entry, index


def unexplained(plan: PlanFile) -> list[Judgement]:
    """As `verify --plan` has it, but for our probes."""
    probes = {change.address for change in plan.resources if is_probe(change)}
    found = judge(plan, compares_files=False)
    return [judgement for judgement in found if not judgement.is_explained and judgement.address not in probes]


def split(
    problems: Sequence[Judgement], new: PlanFile, old: PlanFile, top: str
) -> tuple[list[Judgement], list[Judgement]]:
    """Those that the migration causes, and those that were due anyway. `top` is the repository's."""
    before, after = ({change.address: change for change in plan.resources + plan.outputs} for plan in (old, new))
    also = set(unexplained(old))

    def is_due(problem: Judgement) -> bool:
        if problem.address not in after:
            return problem in also  # it is about the plan as a whole
        then, now = before.get(problem.address), after[problem.address]
        return then is not None and then.actions == now.actions and _allows(then.planned, now.planned)

    def comes_from_the_copy(problem: Judgement) -> bool:
        """An absolute path changes when the code is planned elsewhere. The plan has the real one put back."""
        change = after.get(problem.address)
        return bool(change and top in str(change.after) and not change.differences()[0])

    due = dict.fromkeys(filter(is_due, problems))
    return [one for one in problems if one not in due], [one for one in due if not comes_from_the_copy(one)]


def _allows(old: Planned, new: Planned) -> bool:
    if old.unknown is True or new.unknown is True:
        return old.unknown is True
    if not old.keys or old.keys != new.keys:
        return bool(old.keys == new.keys and old.value == new.value)
    return all(_allows(old.at(key), new.at(key)) for key in old.keys)


class Inputs:
    """Whether the old code still gives each block the inputs that it had at the last apply."""

    def __init__(self, old: Readings) -> None:
        self._found: dict[str, dict[str, bool]] = {}
        for address, is_in_state in old.stand_ins():
            start = address.rindex(f"module.{stand_ins.PREFIX}")
            call, bracket, key = address[start:].partition("[")
            self._found.setdefault(address[:start] + call, {})[bracket + key] = is_in_state.value is True

    def _instances(self, entry: Entry) -> dict[str, bool]:
        call = ".".join(filter(None, [entry.module, "module", stand_ins.call_name(in_module(entry.block))]))
        return self._found.get(call, {})

    def have_changed(self, entry: Entry) -> bool:
        return self._instances(entry) != {index(key): True for key in entry.values}

    def is_dropped(self, entry: Entry) -> bool:
        """The old code has no instance of it either."""
        return not self._instances(entry)
