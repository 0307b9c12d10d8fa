"""Compares codemod's line matcher and its cached_property with those of Python's library.

    python benchmarks/libraries.py

The matcher must be linear on a file of similar blocks. A property must not make threads wait for one another.
"""

from __future__ import annotations

import functools
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

import shapes
import trees

from codemod import lazy
from codemod.migration.plan import Plan
from codemod.output.line_matcher import LineMatcher
from codemod.project.options import Options

MATCHERS = {"LineMatcher": LineMatcher, "difflib": functools.partial(SequenceMatcher, None)}
PROPERTIES = {"codemod.lazy": lazy.cached_property, "functools": functools.cached_property}
BLOCKS = (300, 3000)
THREADS, WAIT, USES = 8, 0.1, 100_000


def seconds(clock: Callable[[], float], work: Callable[..., object], *arguments: object) -> float:
    started = clock()
    work(*arguments)
    return clock() - started


def migrated_lines(blocks: int) -> tuple[list[bytes], list[bytes]]:
    with tempfile.TemporaryDirectory() as scratch:
        [migration] = Plan([str(trees.write(Path(scratch), shapes.blocks(blocks)))], Options())
    change = max(migration.changes, key=lambda change: len(change.old))
    return change.old.splitlines(), (change.new or b"").splitlines()


def compare_matchers() -> None:
    files = [migrated_lines(blocks) for blocks in BLOCKS]
    print(f"{'CPU ms for a diff':20}" + "".join(f"{f'{blocks} blocks':>14}" for blocks in BLOCKS))
    for name, matcher in MATCHERS.items():
        costs = [seconds(time.process_time, lambda make=matcher, f=file: make(*f).get_opcodes()) for file in files]
        print(f"{name:20}" + "".join(f"{cost * 1000:14.0f}" for cost in costs))


def property_costs(cached_property: Any) -> tuple[float, float]:
    """The seconds of one first use, and of one wait in each of several threads."""

    class Stack:
        @cached_property
        def name(self) -> str:
            return "network"

        @cached_property
        def plan(self) -> None:
            time.sleep(WAIT)

    stacks = [Stack() for _ in range(USES)]
    first_uses = seconds(time.process_time, lambda: [stack.name for stack in stacks])
    with ThreadPoolExecutor(THREADS) as pool:
        waits = seconds(time.perf_counter, lambda: list(pool.map(lambda stack: stack.plan, stacks[:THREADS])))
    return first_uses / USES, waits


def compare_properties() -> None:
    print(f"\n{'cached_property':20}{'first use, ns':>14}{f'{THREADS} waits of {WAIT} s':>20}")
    for name, cached_property in PROPERTIES.items():
        first_use, waits = property_costs(cached_property)
        print(f"{name:20}{first_use * 1e9:14.0f}{waits:18.2f} s")


if __name__ == "__main__":
    compare_matchers()
    compare_properties()
