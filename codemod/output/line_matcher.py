"""Pairs the lines of two files for a diff, in time that grows with their length.

difflib is quadratic or worse on repeated lines, so it only sees short stretches. A long stretch is first cut
at the lines that each side has once, or failing those, where the two sides next agree.
For ten times as many similar blocks, difflib alone takes a hundred times as long (benchmarks/libraries.py).
"""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from difflib import Match, SequenceMatcher
from itertools import compress, count
from operator import ne

Pair = tuple[int, int]  # an old line and the new line that equals it

_SHORT = 40  # lines on each side that difflib may see at once
_ANCHOR_ROUNDS = 4
_AGREEMENTS = (8, 2, 1)  # how many equal lines in a row show that the sides agree again, on each attempt


class LineMatcher(SequenceMatcher[bytes]):
    def __init__(self, old: Sequence[bytes], new: Sequence[bytes]) -> None:
        super().__init__(None, (), ())
        self.old, self.new = old, new

    def get_matching_blocks(self) -> list[Match]:
        runs = [last := [0, 0, 0]]
        for i, j in self._pairs(range(len(self.old)), range(len(self.new)), _ANCHOR_ROUNDS, _AGREEMENTS):
            if i - last[0] == j - last[1] == last[2]:
                last[2] += 1
            else:
                runs.append(last := [i, j, 1])
        runs.append([len(self.old), len(self.new), 0])
        for index in range(1, len(runs)):
            self._slide(runs[index - 1], runs[index])
        return [Match(*run) for run in runs]

    def _pairs(self, a: range, b: range, rounds: int, agreements: Sequence[int]) -> list[Pair]:
        head = self._common(a, b)
        tail = self._common(a[head:][::-1], b[head:][::-1])
        pairs = list(zip(a[:head], b[:head], strict=True))
        a, b = a[head : len(a) - tail], b[head : len(b) - tail]
        if a and b:
            pairs += self._inner_pairs(a, b, rounds, agreements)
        return pairs + list(zip(range(a.stop, a.stop + tail), count(b.stop)))

    def _common(self, a: range, b: range) -> int:
        differing = compress(count(), map(ne, map(self.old.__getitem__, a), map(self.new.__getitem__, b)))
        return next(differing, min(len(a), len(b)))

    def _inner_pairs(self, a: range, b: range, rounds: int, agreements: Sequence[int]) -> list[Pair]:
        old, new = self.old[a.start : a.stop], self.new[b.start : b.stop]
        if set(old).isdisjoint(new):
            return []
        if max(len(a), len(b)) <= _SHORT:
            runs = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
            return [(a[i + offset], b[j + offset]) for i, j, size in runs for offset in range(size)]
        anchors = [(a[i], b[j]) for i, j in _unique_pairs(old, new)] if rounds else []
        pairs = self._around(anchors, a, b, rounds - 1, agreements) if anchors else []
        # An anchor that moved far, among lines that repeat, would turn all that it passed into changes.
        enough = len(pairs) + (_SHORT if anchors else 0)
        if agreements and min(len(a), len(b)) > enough and (Counter(old) & Counter(new)).total() > enough:
            meetings = [(a[i], b[j]) for i, j in _agreeing_pairs(old, new, agreements[0])]
            pairs = max(pairs, self._around(meetings, a, b, 0, agreements[1:]), key=len)
        return pairs

    def _around(self, fixed: list[Pair], a: range, b: range, rounds: int, agreements: Sequence[int]) -> list[Pair]:
        """The fixed pairs, and those in the gaps between them."""
        pairs: list[Pair] = []
        next_old, next_new = a.start, b.start
        for i, j in [*fixed, (a.stop, b.stop)]:
            if i > next_old and j > next_new:
                pairs += self._pairs(range(next_old, i), range(next_new, j), rounds, agreements)
            pairs.append((i, j))
            next_old, next_new = i + 1, j + 1
        return pairs[:-1]

    def _slide(self, before: list[int], after: list[int]) -> None:
        """Where added or removed lines could as well start elsewhere, makes them a whole block or paragraph."""
        is_added = before[0] + before[2] == after[0]
        if is_added == (before[1] + before[2] == after[1]):
            return
        lines, start, end = (self.new if is_added else self.old), before[is_added] + before[2], after[is_added]
        up = down = 0
        while up < min(before[2], _SHORT) and lines[start - up - 1] == lines[end - up - 1]:
            up += 1
        while down < min(after[2], _SHORT) and lines[start + down] == lines[end + down]:
            down += 1
        shift = min(
            range(down, -up - 1, -1), key=lambda n: _cost_of_cut(lines, start + n) + _cost_of_cut(lines, end + n)
        )
        before[2] += shift
        after[:] = after[0] + shift, after[1] + shift, after[2] - shift


def _cost_of_cut(lines: Sequence[bytes], index: int) -> int:
    """How far inside a block or paragraph the place before this line is."""
    if index in (0, len(lines)):
        return 0
    previous, line = lines[index - 1], lines[index]
    text = line.lstrip()
    depth = len(line) - len(text) + 2 * text.startswith((b"}", b"]", b")")) if text else 0
    return depth + bool(previous.strip())


def _unique_pairs(old: Sequence[bytes], new: Sequence[bytes]) -> list[Pair]:
    """The longest series of lines that each side has once and in the same order."""
    in_old, in_new = Counter(old), Counter(new)
    places = {line: j for j, line in enumerate(new) if in_new[line] == 1 and in_old[line] == 1}
    pairs = [(i, places[line]) for i, line in enumerate(old) if line in places]
    ends: list[int] = []  # for each length, the pair that ends such a series soonest
    previous = []
    for index, (_, j) in enumerate(pairs):
        is_next = not ends or pairs[ends[-1]][1] < j
        length = len(ends) if is_next else bisect_left(ends, j, key=lambda end: pairs[end][1])
        previous.append(ends[length - 1] if length else -1)
        ends[length : length + 1] = [index]
    series, index = [], ends[-1] if ends else -1
    while index >= 0:
        series.append(pairs[index])
        index = previous[index]
    return series[::-1]


def _agreeing_pairs(old: Sequence[bytes], new: Sequence[bytes], agreement: int) -> list[Pair]:
    """Walks down both sides. After a difference, it goes on from the nearest run of equal lines."""
    pairs, i, j = [], 0, 0
    while i < len(old) and j < len(new):
        if old[i] != new[j]:
            i, j = _next_agreement(old, new, i, j, agreement)
        else:
            pairs.append((i, j))
            i, j = i + 1, j + 1
    return pairs


def _next_agreement(old: Sequence[bytes], new: Sequence[bytes], i: int, j: int, agreement: int) -> Pair:
    seen_old: dict[tuple[bytes, ...], int] = {}
    seen_new: dict[tuple[bytes, ...], int] = {}
    while i < len(old) or j < len(new):
        old_run, new_run = tuple(old[i : i + agreement]), tuple(new[j : j + agreement])
        first_old, first_new = seen_old.setdefault(old_run, i), seen_new.setdefault(new_run, j)
        if old_run and old_run in seen_new:
            return first_old, seen_new[old_run]
        if new_run and new_run in seen_old:
            return seen_old[new_run], first_new
        i, j = i + 1, j + 1
    return i, j
