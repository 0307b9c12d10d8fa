"""How far it is to zero, by repositories and by blocks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from codemod.report.risks import COLUMNS, Row
from codemod.report.statuses import STATUSES

_BLOCK_COLUMNS = ("proved", "not_checked", "blocks_left")


class Share(NamedTuple):
    kind: str  # a status, or the name of a column
    label: str
    number: int
    start: float  # per cent of the bar
    width: float


class Bar(NamedTuple):
    total: int
    done: int
    shares: list[Share]


def of_repositories(rows: Sequence[Row]) -> Bar:
    rank = {status: index for index, status in enumerate(STATUSES)}
    in_order = sorted(rows, key=lambda row: rank.get(row.status, len(rank)))
    return _bar(Counter((row.status, row.label) for row in in_order), sum(map(_is_done_once_merged, rows)))


def of_blocks(rows: Sequence[Row]) -> Bar:
    counts = {name: sum(getattr(row.risks, name) for row in rows) for name in _BLOCK_COLUMNS}
    labelled = {(name, COLUMNS[name].heading.lower()): count for name, count in counts.items() if count}
    return _bar(labelled, sum(len(row.migrated) for row in rows))


def _is_done_once_merged(row: Row) -> bool:
    has_work = row.risks.blocks_left or row.summary.get("exit_code") or row.waits_for
    return not (row.error or has_work or row.status == "closed")


def _bar(counts: Mapping[tuple[str, str], int], done: int) -> Bar:
    shares, start, total = [], 0.0, sum(counts.values())
    for (kind, label), count in counts.items():
        width = 100 * count / total
        shares.append(Share(kind, label, count, round(start, 2), round(width, 2)))
        start += width
    return Bar(total, done, shares)
