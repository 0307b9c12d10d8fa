"""Says of each change in a plan whether the migration causes it.

A change is already pending only if neither a block nor an edit of the migration can reach it. A plan of the old code
only tells "caused" from "not proved", and excuses nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, NamedTuple

from codemod.hcl.nodes import Address
from codemod.live.plan.check import judge
from codemod.live.plan.model import Change, PlanFile, Planned
from codemod.live.rehearse.baseline import Baseline
from codemod.live.rehearse.code.reach import Place, Reach
from codemod.live.rehearse.migration import StackMigration
from codemod.live.stacks.state_file import without_keys

Cause = Literal["caused", "wrong inputs", "not proved", "announced", "pending"]


class Problem(NamedTuple):
    """What a plan does, that a migration does not do by design."""

    address: str
    text: str
    change: Change | None  # None: it is about the plan as a whole

    @property
    def block(self) -> Address:
        return without_keys(self.address)


class Judged(NamedTuple):
    address: str
    text: str
    cause: Cause


def problems_in(plan: PlanFile) -> list[Problem]:
    """As `verify --plan` has them."""
    changes = {change.address: change for change in plan.resources + plan.outputs}
    found = (one for one in judge(plan, compares_files=False) if not one.is_explained)
    return [Problem(one.address, one.text, changes.get(one.address)) for one in found]


def data_source_problems(plan: PlanFile, baseline: Baseline, migration: StackMigration) -> Iterator[Problem]:
    """A plan shows no change in a data source, so its arguments are compared with state."""
    read = {item["address"]: Planned(item.get("values"), None) for item in _read_data_sources(plan)}
    read |= {change.address: change.planned for change in plan.resources if change.actions == ("read",)}
    for address in sorted(read.keys() & baseline.data_sources.keys()):
        blocks = migration.new.graph.definition(without_keys(address))
        names = {Place((), attribute).argument for place in blocks for attribute in place.top.all_attributes()}
        old, new = baseline.data_sources[address], read[address]
        before = {name: _plain(old[name]) for name in sorted(names) if name in old}
        after = {name: _plain(new.at(name).value) for name in before}
        unknown = {name: _has_unknown(new.at(name).unknown) for name in before}
        document = {"actions": ["update"], "before": before, "after": after, "after_unknown": unknown}
        change = Change(address, document, {"mode": "data"})
        changed, late = _arguments(change)
        if changed or late:
            how = "differs from state" if changed else "is known only after apply"
            yield Problem(address, f"read with other arguments: {', '.join(sorted(changed or late))} {how}", change)


def _read_data_sources(plan: PlanFile) -> Iterator[dict[str, Any]]:
    modules = [plan.document.get("prior_state", {}).get("values", {}).get("root_module", {})]
    for module in modules:
        modules += module.get("child_modules", [])
        yield from (item for item in module.get("resources", []) if item["mode"] == "data")


def _plain(value: Any) -> Any:
    """State wraps a value of any type, and providers do not tell an empty value from null."""
    if isinstance(value, dict) and value.keys() == {"value", "type"}:
        return _plain(value["value"])
    if isinstance(value, dict):
        return {key: plain for key, inner in value.items() if (plain := _plain(inner)) is not None} or None
    if isinstance(value, list):
        return list(map(_plain, value)) or None
    return None if value == "" else value


def _has_unknown(marks: Any) -> bool:
    if isinstance(marks, dict | list):
        return any(map(_has_unknown, marks.values() if isinstance(marks, dict) else marks))
    return marks is True


def _arguments(change: Change) -> tuple[set[str], set[str]]:
    """Those that get another value, and those that are known only after apply."""
    changed, unknown = change.differences()
    if not change.resource:
        return {"value"} if changed else set(), {"value"} if unknown else set()
    return {str(path[0]) for path in changed if path}, {str(path[0]) for path in unknown if path}


def _forcing(change: Change) -> set[str]:
    return {str(path[0]) for path in change.change.get("replace_paths") or [] if path}


def _reaches(reach: Reach, block: Address, arguments: set[str]) -> bool:
    """Without arguments, the change is to the block as a whole."""
    return any(reach.has_argument(block, name) for name in arguments) if arguments else block in reach


class Causes:
    def __init__(
        self,
        migration: StackMigration,
        later: Mapping[str, Problem] | None,
        old_changes: Callable[[], Mapping[str, Change] | None],
    ) -> None:
        """`later` has the problems of the plan in which the new files of each template_dir exist."""
        self._migration, self._later, self._old_changes = migration, later, old_changes
        self._consumers = migration.all_consumers()

    def of(self, problem: Problem) -> Cause | None:
        """None for what the user need not hear of."""
        change, block, old = problem.change, problem.block, self._migration.old
        if not change:
            return "not proved"
        if change.resource.get("mode") == "data" and not self._feeds(block, change):
            return None
        if self._is_announced(problem, change):
            return "announced"
        is_reached = block in self._consumers or not old or block in old.edited
        if self._comes_from_the_copy(change):
            return "not proved" if is_reached else None
        if is_reached and self._is_shown(block, change):
            return "caused"
        if self._may_lack_inputs(block, change):
            return "wrong inputs"
        return "not proved" if is_reached else "pending"

    def _feeds(self, block: Address, data_source: Change) -> bool:
        """Whether a block's text, or an edit in a consumer, may be in the arguments that differ."""
        migration, arguments = self._migration, set.union(*_arguments(data_source))
        reaches = [migration.reach_of(source) for source in self._consumers.get(block, [])]
        if not migration.has_looked_for_old_code or not (migration.old or all(migration.successors.values())):
            return True
        reaches += [migration.old.edited] if migration.old and reaches else []
        return any(_reaches(reach, block, arguments) for reach in reaches)

    def _is_announced(self, problem: Problem, change: Change) -> bool:
        """An update in place that waits for the new files and ends with the old values, or takes their new id."""
        if self._later is None or change.actions != ("update",):
            return False
        if not (left := self._later.get(problem.address)):
            return not _arguments(change)[0]
        old = self._migration.old
        if not (old and left.change and change.resource.get("mode") == "managed" and problem.block in old.id_holders):
            return False
        return all(old.id_holders.has_argument(problem.block, name) for name in _arguments(left.change)[0])

    def _comes_from_the_copy(self, change: Change) -> bool:
        """An absolute path that could not be kept real in the copy. The plan shows the real one again."""
        changed, unknown = _arguments(change)
        top = self._migration.new.planner.stack.root.top
        return bool(change.before) and top in str(change.after) and not changed and not unknown & _forcing(change)

    def _is_shown(self, block: Address, change: Change) -> bool:
        changed = _arguments(change)[0] if change.before is not None and change.after is not None else set()
        if change.actions == ("update",) and not changed:
            return False
        migration, old_changes = self._migration, self._old_changes()
        if old_changes is None or not migration.old:
            sources = self._consumers.get(block, []) if changed else []
            return any(_reaches(migration.reach_of(source), block, changed) for source in sources)
        then = old_changes.get(change.address)
        if not then or then.actions != change.actions:
            return True
        if change.resource:
            changed = {name for name in changed if not _allows(then.planned.at(name), change.planned.at(name))}
        elif _allows(then.planned, change.planned):
            return False
        # Two plans also differ where nothing was edited, as in plantimestamp().
        return bool(changed) and _reaches(migration.old.edited, block, changed)

    def _may_lack_inputs(self, block: Address, change: Change) -> bool:
        """Whether it destroys something, and a variable could be why."""
        if "delete" not in change.actions or not change.resource:
            return False
        forcing = _forcing(change) & _arguments(change)[0] if "create" in change.actions else set()
        if _forcing(change) and not forcing:  # an unknown value forces it, as timestamp() does in every plan
            return False
        return _reaches(self._migration.variable_users, block, forcing)


def _allows(old: Planned, new: Planned) -> bool:
    if old.unknown is True or new.unknown is True:
        return old.unknown is True
    if not old.keys or old.keys != new.keys:
        return bool(old.keys == new.keys and old.value == new.value)
    return all(_allows(old.at(key), new.at(key)) for key in old.keys)
