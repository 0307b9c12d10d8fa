"""The picture of the merge order: repositories one below another, wave by wave, and a line for each wait."""

from __future__ import annotations

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import count
from typing import NamedTuple

from codemod.report.page.repository import RepositoryView
from codemod.report.sections import grouped

# In pixels. A stop is as tall as its text, so lines run far below it and are cut off.
_LANE, _ARRIVES, _LEAVES, _BELOW = 12, 13, 21, 4000
_WIDEST = 120


class Stop(NamedTuple):
    """One repository that others wait for, or all those that only wait, and for the same."""

    wave: int | None
    repositories: list[RepositoryView]
    waits_for: tuple[str, ...]


class Drawing(NamedTuple):
    """SVG paths beside one stop."""

    lines: str
    dots: str  # one for each wait, on the line of the repository that it waits for


class Picture(NamedTuple):
    stops: list[tuple[Stop, Drawing]]
    width: int
    circle: list[str]  # repositories that each wait for the next; the last is the first again

    @property
    def shown_width(self) -> int:
        return min(self.width, _WIDEST)


class _Lane(NamedTuple):
    """The vertical line from one repository to all that wait for it. Stops are given by their number."""

    x: int
    source: int
    first: int
    last: int


def picture(listed: Sequence[RepositoryView]) -> Picture | None:
    if not (stops := _stops(listed)):
        return None
    lanes = _lanes(stops)
    width = max((lane.x for lane in lanes.values()), default=0) + _LANE
    drawn = [(stop, _drawing(number, stop, lanes, width)) for number, stop in enumerate(stops)]
    return Picture(drawn, width, _circle(listed))


def _waits_for(repository: RepositoryView) -> tuple[str, ...]:
    return tuple(sorted({wait.repository for wait in repository.row.waits_for}))


def _stops(listed: Sequence[RepositoryView]) -> list[Stop]:
    awaited = {name for repository in listed for name in _waits_for(repository)}
    in_order = sorted((r for r in listed if r.row.wave or r.row.waits_for), key=lambda r: r.short_name)
    alike = grouped(in_order, lambda r: (r.row.wave, _waits_for(r), r.row.name in awaited and r.row.name))
    stops = [Stop(wave, repositories, waits_for) for (wave, waits_for, _), repositories in alike.items()]
    return sorted(stops, key=lambda stop: (stop.wave is None, stop.wave, stop.waits_for))


def _lanes(stops: Sequence[Stop]) -> dict[str, _Lane]:
    """A lane that has ended leaves its place to the next."""
    sources = {stop.repositories[0].row.name: number for number, stop in enumerate(stops)}
    touched: dict[str, list[int]] = {}
    for number, stop in enumerate(stops):
        for name in sources.keys() & stop.waits_for:
            touched.setdefault(name, [sources[name]]).append(number)
    lanes, ends = {}, dict[int, int]()
    for name, numbers in sorted(touched.items(), key=lambda item: (min(item[1]), item[0])):
        first, last = min(numbers), max(numbers)
        x = next(x for x in count(_LANE // 2, _LANE) if ends.get(x, -1) < first)
        lanes[name], ends[x] = _Lane(x, sources[name], first, last), last
    return lanes


def _drawing(number: int, stop: Stop, lanes: dict[str, _Lane], width: int) -> Drawing:
    lines = []
    for lane in (lane for lane in lanes.values() if lane.first <= number <= lane.last):
        y = _LEAVES if number == lane.source else _ARRIVES
        lines.append(f"M{lane.x} {y if number == lane.first else 0}V{y if number == lane.last else _BELOW}")
        if number == lane.source:
            lines.append(f"M{lane.x} {_LEAVES}H{width}")
    awaited = [lanes[name].x for name in stop.waits_for if name in lanes]
    if awaited:
        lines.append(f"M{min(awaited)} {_ARRIVES}H{width}")
    return Drawing("".join(lines), "".join(f"M{x} {_ARRIVES}h0" for x in awaited))


def _circle(listed: Sequence[RepositoryView]) -> list[str]:
    try:
        TopologicalSorter({repository.row.name: _waits_for(repository) for repository in listed}).prepare()
    except CycleError as error:
        return list(reversed(error.args[1]))
    return []
