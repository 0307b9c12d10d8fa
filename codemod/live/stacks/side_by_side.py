"""Works on several stacks at once. The threads only wait for the engine."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from concurrent.futures import as_completed
from typing import TypeVar

from codemod.live.stacks.stack import Stack
from codemod.programs.terraform import EngineThreads
from codemod.report.terminal import Progress

Result = TypeVar("Result")
_FEWEST_JOBS, _MOST_JOBS = 4, 8  # a plan mostly waits for the cloud, but a large provider takes 1 GB


def side_by_side(
    label: str, work: Callable[[Stack], Result], stacks: Sequence[Stack], jobs: int | None, *, may_cut_off: bool
) -> list[Result]:
    """On Ctrl-C no further stack starts. Those under way are ended with `may_cut_off`, and finish without it."""
    count = jobs or min(max(os.cpu_count() or 1, _FEWEST_JOBS), _MOST_JOBS)
    with EngineThreads(count, may_cut_off=may_cut_off) as pool, Progress(label, len(stacks), at_once=True) as progress:
        futures = [pool.submit(work, stack) for stack in stacks]
        for future in progress.over(as_completed(futures)):
            future.result()
    return [future.result() for future in futures]
