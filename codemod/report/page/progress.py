"""How far it is to zero, by repositories and by blocks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from codemod.report.risks import Row

STANDINGS = {
    "clear": "with nothing to do",
    "ready": "ready",
    "waiting": "waiting",
    "left": "with work left",
    "failed": "failed",
}
_BLOCKS = {"clear": "migrated and proved", "ready": "migrated, not checked", "left": "left"}


class Share(NamedTuple):
    kind: str
    label: str
    number: int
    start: float  # per cent of the bar
    width: float


class Bar(NamedTuple):
    total: int
    done: int
    shares: list[Share]


def standing(row: Row) -> str:
    if row.error or row.summary.get("exit_code") == 2:
        return "failed"
    if row.risks.blocks_left or row.summary.get("exit_code"):
        return "left"
    if row.waits_for:
        return "waiting"
    return "ready" if row.listed("files") else "clear"


def of_repositories(rows: Sequence[Row]) -> Bar:
    return _bar(STANDINGS, Counter(map(standing, rows)))


def of_blocks(rows: Sequence[Row]) -> Bar:
    counts: Counter[str] = Counter()
    for row in rows:
        counts.update(clear=row.risks.proved, ready=row.risks.not_checked, left=row.risks.blocks_left)
    return _bar(_BLOCKS, counts)


def _bar(labels: Mapping[str, str], counts: Counter[str]) -> Bar:
    shares, start = [], 0.0
    for kind, label in labels.items():
        if counts[kind]:
            width = 100 * counts[kind] / counts.total()
            shares.append(Share(kind, label, counts[kind], round(start, 2), round(width, 2)))
            start += width
    return Bar(counts.total(), counts["clear"] + counts["ready"], shares)
