"""Runs tasks in worker processes, such that one task that hangs or crashes stops no other.

The standard pools can neither end one task nor outlive a worker (benchmarks/pools.py). Each worker here leads its own
session, so one signal ends it with every git, ssh and terraform below it, and none of those can ask for a password.
"""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import TypeVar

from codemod.bulk.errors import RepositoryFailure
from codemod.parallel import forking

Task = TypeVar("Task")
Result = TypeVar("Result")
Work = Callable[[int], object]


class _Worker:
    def __init__(self, work: Work, unblock_signals: Callable[[], object]) -> None:
        self.pipe, other_end = multiprocessing.Pipe()
        arguments = work, other_end, unblock_signals
        self.process = multiprocessing.get_context("fork").Process(target=_serve, args=arguments)
        self.process.start()
        other_end.close()
        self.index, self.deadline = -1, 0.0

    def give(self, index: int, timeout: float) -> None:
        self.index, self.deadline = index, time.monotonic() + timeout
        with suppress(OSError):  # a dead worker shows when its answer is read
            self.pipe.send(index)

    def stop(self) -> None:
        assert self.process.pid
        self.process.kill()  # first, as it may not lead its session yet
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.join()
        self.pipe.close()


def _serve(work: Work, pipe: Connection, unblock_signals: Callable[[], object]) -> None:
    os.setsid()
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(EOFError, ConnectionError, KeyboardInterrupt):
        unblock_signals()
        while True:
            pipe.send(work(pipe.recv()))


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os.killpg(os.getpid(), signal.SIGKILL)


def run_each(
    work: Callable[[Task], Result], tasks: Sequence[Task], *, jobs: int, timeout: float
) -> Generator[tuple[Task, Result | str]]:
    """Gives each task as it ends, with what `work` returned, or why it did not return."""
    waiting = deque(range(len(tasks)))
    busy: list[_Worker] = []
    try:
        while waiting or busy:
            while waiting and len(busy) < jobs:
                with forking() as unblock_signals:
                    busy.append(_Worker(lambda index: work(tasks[index]), unblock_signals))
                busy[-1].give(waiting.popleft(), timeout)
            ready = wait([worker.pipe for worker in busy], min(worker.deadline for worker in busy) - time.monotonic())
            for worker in list(busy):
                is_ready, is_fit = worker.pipe in ready, False
                if not is_ready and time.monotonic() < worker.deadline:
                    continue
                task, problem = tasks[worker.index], f"timed out after {timeout:g} s (--timeout)"
                if is_ready or worker.pipe.poll():
                    try:
                        problem, is_fit = worker.pipe.recv(), True
                    except (EOFError, OSError):
                        problem = "its process was killed or crashed"
                if is_fit and waiting:
                    worker.give(waiting.popleft(), timeout)
                else:
                    worker.stop()
                    busy.remove(worker)
                yield task, problem
    finally:
        for worker in busy:
            worker.stop()


def run_one(work: Callable[[], Result], timeout: float) -> Result:
    """Runs `work` in a worker, and raises here the RepositoryFailure that it raises there."""

    def wrapped(_: None) -> list[Result] | RepositoryFailure:
        try:
            return [work()]
        except RepositoryFailure as failure:
            return failure
        except OSError as error:
            return RepositoryFailure(str(error))

    [(_, answer)] = run_each(wrapped, [None], jobs=1, timeout=timeout)
    if isinstance(answer, list):
        return answer[0]
    raise RepositoryFailure(answer) if isinstance(answer, str) else answer
