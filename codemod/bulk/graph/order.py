"""Which listed repositories wait for which, and so which to merge first."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from codemod.bulk.listing import Listed
from codemod.bulk.workdir import Record


class Need(NamedTuple):
    entry: Listed
    is_pinned: bool  # to a ref or a registry release, which a merge alone does not move


class MergeOrder:
    """`records` lacks the repositories of other shards. What those wait for shows in the chains that pass them."""

    def __init__(self, entries: Sequence[Listed], records: Mapping[Listed, Record]) -> None:
        by_name = {entry.name: entry for entry in entries}
        used: dict[Listed, dict[Listed, bool]] = {}
        for entry, record in records.items():
            for wait in record.waits:
                for user, other in pairwise([entry, *(by_name[name] for name in wait.chain if name in by_name)]):
                    if user != other and (user == entry or user not in records):
                        pins = used.setdefault(user, {})
                        pins[other] = pins.get(other, False) or wait.is_pinned
        self.needs = {entry: [Need(*item) for item in pins.items()] for entry, pins in used.items()}
        self.waves, self.circle = self._sorted(entries)

    def _sorted(self, entries: Sequence[Listed]) -> tuple[list[list[Listed]], list[Listed]]:
        """Groups that each need only earlier groups, and the rest, which lie in or behind a circle."""
        involved = {*self.needs, *(need.entry for needs in self.needs.values() for need in needs)}
        waiting = {e: {need.entry for need in self.needs.get(e, [])} for e in entries if e in involved}
        waves = []
        while wave := [entry for entry, needs in waiting.items() if waiting.keys().isdisjoint(needs)]:
            waves.append(wave)
            for entry in wave:
                del waiting[entry]
        return waves, list(waiting)

    @property
    def sequence(self) -> list[Listed]:
        return [entry for wave in [*self.waves, self.circle] for entry in wave]
