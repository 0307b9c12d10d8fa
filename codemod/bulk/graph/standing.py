"""Where one repository stands in the fleet: what it waits for, and which of its pins can be raised."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from codemod.bulk import pins
from codemod.bulk.graph.facts import RaisedPin, RemoteCall, WaitingCall
from codemod.bulk.graph.fleet import Fleet
from codemod.bulk.graph.joined import JoinedCode
from codemod.bulk.graph.sources import ListedModule
from codemod.bulk.listing import Listed
from codemod.remote.calls import NotRead


class Standing(NamedTuple):
    waits: list[WaitingCall]
    raised: list[RaisedPin]
    pinned_code: str  # a hash of the commits that it waits for. It changes when a tag or a branch there moves


def standing(entry: Listed, fleet: Fleet, *, raise_pins: bool, on_branch: Sequence[RaisedPin] = ()) -> Standing:
    """`on_branch` are the pins that an earlier run raised, and that are not merged yet.

    Only a repository that was cloned in this run has its pins raised.
    """
    waits, raised, commits = [], [], set[str]()
    earlier = {(pin.module, pin.address, pin.old): pin for pin in on_branch}
    for call, module in fleet.calls_that_need_the_provider(entry):
        if pin := earlier.get((call.module, call.address, module.pin)):
            raised.append(pin)
            continue
        closure = fleet.dependencies.closure(module)
        why, is_pinned = closure.reason, bool(module.pin or module.is_registry)
        with suppress(NotRead):  # `why` says so already
            is_pinned = not fleet.dependencies.history(module.entry).branch_for(module)
            if raise_pins and is_pinned:
                if isinstance(result := _raise(entry, call, module, fleet), RaisedPin):
                    raised.append(result)
                    continue
                why += f"; {result}"
        commits.update(pinned.commit for pinned in closure.modules)
        waits.append(
            WaitingCall(call.module, call.address, call.path, call.line, closure.longest_chain, is_pinned, why)
        )
    return Standing(waits, raised, hashlib.sha256(" ".join(sorted(commits)).encode()).hexdigest() if commits else "")


def _raise(entry: Listed, call: RemoteCall, module: ListedModule, fleet: Fleet) -> RaisedPin | str:
    place, top = (call.path, call.line, call.name), fleet.code_of(entry) if entry in fleet.heads else ""
    sharing = {each: other for each, other in fleet.listed_calls(entry) if (each.path, each.line, each.name) == place}
    if any((other.entry, other.pin) != (module.entry, module.pin) for other in sharing.values()):
        return "its source is shared with other modules, so raise it by hand"
    return pins.raised(call, module, list(sharing), fleet.dependencies.catalog, top)


def with_neighbours(entry: Listed, fleet: Fleet, clone: str, raised: Sequence[RaisedPin]) -> JoinedCode:
    """A clone with its listed callers, and with the listed modules that it calls once these pins are raised."""
    if not fleet.heads[entry].mentions_provider:
        return JoinedCode({clone: entry.name})
    code = fleet.with_callers(entry, clone)
    calls = [(call.folder_in(clone), call.name, module) for call, module in _as_raised(entry, fleet, raised)]
    fleet.dependencies.join(code, calls)
    return code


def unlisted_below(entry: Listed, fleet: Fleet, raised: Sequence[RaisedPin]) -> list[RemoteCall]:
    """The unlisted modules that its listed modules call. Each has the place of the repository's own call."""
    found: dict[str, RemoteCall] = {}
    for call, module in _as_raised(entry, fleet, raised):
        for pinned in () if call.is_excluded else fleet.dependencies.closure(module).modules:
            for source in pinned.unlisted:
                found.setdefault(source, RemoteCall(source, path=call.path, line=call.line))
    return list(found.values())


def _as_raised(entry: Listed, fleet: Fleet, raised: Sequence[RaisedPin]) -> Iterator[tuple[RemoteCall, ListedModule]]:
    new = {(pin.module, pin.address): pin.new for pin in raised}
    for call, module in fleet.listed_calls(entry):
        yield call, module._replace(pin=new.get((call.module, call.address), module.pin))
