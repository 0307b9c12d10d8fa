"""Lays out the picture of the merge order: a column for each wave, with lines to the users in the next."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from codemod.report.page.progress import STANDINGS
from codemod.report.page.repository import RepositoryView
from codemod.report.sections import grouped

# In pixels.
_WIDTH, _NARROWEST, _GAP, _TOP = 1190, 170, 64, 24
_WIDEST_BOX, _BOX, _BOX_STEP, _DOT, _DOT_STEP, _CHARACTER = 360, 22, 26, 12, 15, 7
_MOST_NAMED = 6  # in one wave; the others are dots


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int


class Marker(NamedTuple):
    repository: RepositoryView
    box: Box
    letters: int  # how many of its name fit; none in a dot


class Wave(NamedTuple):
    number: int | None
    x: int
    nodes: list[Marker]


class Picture(NamedTuple):
    width: int
    height: int
    waves: list[Wave]
    lines: list[str]  # SVG paths


def picture(listed: Sequence[RepositoryView]) -> Picture | None:
    by_wave = grouped((r for r in listed if r.row.wave or r.row.waits_for), lambda r: r.row.wave)
    if not by_wave:
        return None
    links = [(used, r.row.name) for r in listed for used in _used(r)]
    degrees = Counter(name for link in links for name in link)
    step = max((_WIDTH + _GAP) // len(by_wave), _NARROWEST + _GAP)
    width = min(step - _GAP, _WIDEST_BOX) if len(by_wave) > 1 else _WIDTH
    waves, ends = [], dict[str, Box]()
    for index, number in enumerate(sorted(by_wave, key=lambda number: (number is None, number))):
        x = index * (width + _GAP)
        named, dots = _column(by_wave[number], degrees, x, width)
        waves.append(Wave(number, x, named + dots))
        ends |= {node.repository.row.name: node.box for node in named}
        ends |= {node.repository.row.name: Box(x, dots[0].box.y, width, _DOT) for node in dots}
    # A line past a wave would seem to start at the box that it runs behind.
    spans = [(ends[a], ends[b]) for a, b in links if a in ends and b in ends]
    lines = [_line(start, end) for start, end in spans if end.x - start.x == width + _GAP]
    height = max(node.box.y + node.box.height for wave in waves for node in wave.nodes)
    return Picture(waves[-1].x + width + 1, height + 1, waves, list(dict.fromkeys(lines)))


def _used(repository: RepositoryView) -> list[str]:
    return list(dict.fromkeys([*repository.row.uses, *(wait.repository for wait in repository.row.waits_for)]))


def _column(
    members: list[RepositoryView], degrees: Counter[str], x: int, width: int
) -> tuple[list[Marker], list[Marker]]:
    """In a crowded wave, those with the most lines get a name."""
    named = sorted(members, key=lambda member: -degrees[member.row.name])
    if len(named) > _MOST_NAMED:
        named = [member for member in named[: _MOST_NAMED - 1] if degrees[member.row.name]]
    others = [member for kind in STANDINGS for member in members if member.standing == kind and member not in named]
    box_width, across, top = min(width, _WIDEST_BOX), width // _DOT_STEP, _TOP + len(named) * _BOX_STEP
    boxes = [
        Marker(member, Box(x, _TOP + index * _BOX_STEP, box_width, _BOX), box_width // _CHARACTER - 4)
        for index, member in enumerate(named)
    ]
    dots = [
        Marker(member, Box(x + index % across * _DOT_STEP, top + index // across * _DOT_STEP, _DOT, _DOT), 0)
        for index, member in enumerate(others)
    ]
    return boxes, dots


def _line(start: Box, end: Box) -> str:
    x, y, end_y, bend = start.x + start.width, start.y + start.height // 2, end.y + end.height // 2, _GAP // 2
    return f"M{x} {y}C{x + bend} {y} {x + bend} {end_y} {end.x} {end_y}"
