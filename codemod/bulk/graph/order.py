"""Which listed repositories wait for which, and so which to merge first."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise

from codemod.bulk.listing import Listed
from codemod.bulk.workdir import Record


class MergeOrder:
    """`records` lacks the repositories of other shards. What those wait for shows in the chains that pass them."""

    def __init__(self, entries: Sequence[Listed], records: Mapping[Listed, Record]) -> None:
        by_name = {entry.name: entry for entry in entries}
        # For each repository, those that it waits for, and whether it pins them.
        self.needs: dict[Listed, dict[Listed, bool]] = {}
        for entry, record in records.items():
            for wait in record.waits:
                for user, other in pairwise([entry, *(by_name[name] for name in wait.chain if name in by_name)]):
                    if user != other and (user == entry or user not in records):
                        pins = self.needs.setdefault(user, {})
                        pins[other] = pins.get(other, False) or wait.is_pinned
        self.waves, self.circle = self._sorted(entries)

    def _sorted(self, entries: Sequence[Listed]) -> tuple[list[list[Listed]], list[Listed]]:
        """Groups that each need only earlier groups, and the rest, which lie in or behind a circle."""
        involved = {*self.needs, *(other for needs in self.needs.values() for other in needs)}
        waiting = {entry: self.needs.get(entry, {}) for entry in entries if entry in involved}
        waves = []
        while wave := [entry for entry, needs in waiting.items() if waiting.keys().isdisjoint(needs)]:
            waves.append(wave)
            for entry in wave:
                del waiting[entry]
        return waves, list(waiting)

    @property
    def sequence(self) -> list[Listed]:
        return [entry for wave in [*self.waves, self.circle] for entry in wave]
