"""Where one repository stands in the fleet: what it waits for, which pins can rise, and what that puts at risk."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from typing import NamedTuple

from codemod.bulk import pins
from codemod.bulk.graph.dependencies import Closure, reason
from codemod.bulk.graph.facts import CallerRisk, RaisedPin, RemoteCall, WaitingCall
from codemod.bulk.graph.fleet import Fleet, OptionsFor
from codemod.bulk.graph.joined import JoinedCode
from codemod.bulk.graph.joint_plan import JointPlan
from codemod.bulk.graph.sources import ListedModule
from codemod.bulk.listing import Listed
from codemod.bulk.once import once
from codemod.migration.config import ConfigError
from codemod.remote.calls import NotRead


class Standing(NamedTuple):
    waits: list[WaitingCall]
    raised: list[RaisedPin]


def standing(entry: Listed, fleet: Fleet, *, raise_pins: bool, on_branch: Sequence[RaisedPin] = ()) -> Standing:
    """`on_branch` are the pins that an earlier run raised, and that are not merged yet."""
    found = Standing([], [])
    earlier = {(pin.module, pin.address, pin.old): pin for pin in on_branch}
    for call, module, closure in _calls_that_need_the_provider(entry, fleet):
        if pin := earlier.get((call.module, call.address, module.pin)):
            found.raised.append(pin)
            continue
        why, is_pinned = reason(closure), bool(module.pin or module.is_registry)
        with suppress(NotRead):  # `why` says so already
            is_pinned = not fleet.dependencies.history(module.entry).branch_for(module)
            if raise_pins and is_pinned and entry in fleet.heads:
                if isinstance(result := _raise(entry, call, module, fleet), RaisedPin):
                    found.raised.append(result)
                    continue
                why += f"; {result}"
        chain = [step.entry.name for step in max((chain for chain, _ in closure.obstacles), key=len)]
        found.waits.append(WaitingCall(call.module, call.address, call.path, call.line, chain, is_pinned, why))
    return found


def _raise(entry: Listed, call: RemoteCall, module: ListedModule, fleet: Fleet) -> RaisedPin | str:
    place, top = (call.path, call.line, call.name), fleet.code_of(entry)
    sharing = {each: other for each, other in fleet.listed_calls(entry) if (each.path, each.line, each.name) == place}
    if any((other.entry, other.pin) != (module.entry, module.pin) for other in sharing.values()):
        return "its source is shared with other modules, so raise it by hand"
    return pins.raised(call, module, list(sharing), fleet.dependencies.catalog, top)


def with_neighbours(entry: Listed, fleet: Fleet, clone: str, raised: Sequence[RaisedPin]) -> JoinedCode:
    """A clone with its listed callers, and with the listed modules that it calls once these pins are raised."""
    if not fleet.heads[entry].mentions_provider:
        return JoinedCode({clone: entry.name})
    code, new = fleet.with_callers(entry, clone), {(pin.module, pin.address): pin.new for pin in raised}
    for call, module in fleet.listed_calls(entry):
        pin = new.get((call.module, call.address), module.pin)
        fleet.dependencies.closure(module._replace(pin=pin)).join(code, clone, call)
    return code


def risks_as_caller(entry: Listed, fleet: Fleet, options_for: OptionsFor) -> list[CallerRisk]:
    """Plans the migration of each pinned release with this repository as its caller.

    So a caller learns of its risk whichever shard or run migrated the library, and also if a person did.
    """
    code, users = _with_pinned_code(entry, fleet)
    risks = []
    for release, modules in users.items():
        folder = os.path.join(fleet.scratch, "cleared", os.path.relpath(release, fleet.scratch))
        clear = partial(_callers_at_no_risk, release, fleet.dependencies.entries[release], fleet, options_for)
        if entry.id not in once(folder, "callers", clear, if_cut_short=[]):
            plan = JointPlan(release, sorted(modules), partial(options_for, release), code)
            with suppress(ConfigError):  # the library's own row reports it
                plan.migrations()
            risks += plan.risks
    return list(dict.fromkeys(risks))


def _callers_at_no_risk(release: str, library: Listed, fleet: Fleet, options_for: OptionsFor) -> list[str]:
    """One plan with all the callers of a release spares each its own, if it finds nothing in the way."""
    code, modules, callers = JoinedCode(), set[str](), []
    for caller in fleet.callers([library]):
        if caller in fleet.heads and caller in fleet.shard:
            joined, users = _with_pinned_code(caller, fleet)
            if release in users:
                code.add(joined)
                modules |= users[release]
                callers.append(caller.id)
    if len(callers) > 1:
        plan = JointPlan(release, sorted(modules), partial(options_for, release), code)
        with suppress(ConfigError):
            findings = [finding for migration in plan.migrations() for finding in migration.findings]
            if not plan.risks and all(finding.level == "note" for finding in findings):
                return callers
    return []


@cache
def _with_pinned_code(entry: Listed, fleet: Fleet) -> tuple[JoinedCode, dict[str, set[str]]]:
    """Also gives the modules there that need the provider, by the top of their release."""
    top = fleet.code_of(entry)
    code, users = JoinedCode({top: entry.name}), dict[str, set[str]]()
    for call, _, closure in _calls_that_need_the_provider(entry, fleet):
        closure.join(code, top, call)
        for release, folders in closure.users.items():
            users.setdefault(release, set()).update(folders)
    return code, users


def _calls_that_need_the_provider(entry: Listed, fleet: Fleet) -> list[tuple[RemoteCall, ListedModule, Closure]]:
    calls = ((call, module) for call, module in fleet.listed_calls(entry) if not call.is_excluded)
    closures = ((call, module, fleet.dependencies.closure(module)) for call, module in calls)
    return [(call, module, closure) for call, module, closure in closures if not closure.is_free]
