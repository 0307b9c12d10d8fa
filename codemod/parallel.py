"""Spreads work that only reads over forked processes.

ProcessPoolExecutor takes 30 ms longer to import and start (benchmarks/pools.py).
Its workers also outlive a killed parent.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import BinaryIO, NoReturn, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_TICKETS = 256  # one byte each, so that taking one is atomic


def workers_for(amount: int, worth_a_worker: int) -> int:
    """As many as there are cores, if there is enough to do."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, 1 + amount // worth_a_worker)


@contextmanager
def forking() -> Iterator[Callable[[], object]]:
    """Blocks signals around a fork, whose hooks would swallow the interrupt. The child calls what this yields."""
    import signal

    before = signal.pthread_sigmask(signal.SIG_BLOCK, [])

    def unblock() -> None:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)

    try:
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT])
        yield unblock
    finally:
        unblock()


def spread(
    work: Callable[[Item], Result], items: Sequence[Item], jobs: int, tick: Callable[[int], None] = lambda _: None
) -> list[Result]:
    """`work` for each item, started in order. `tick` hears how many more items were taken."""
    results: dict[int, Result] = {}
    is_shared = min(jobs, len(items)) > 1 and hasattr(os, "fork")
    if is_shared:
        _share(work, items, min(jobs, len(items)), tick, results)
    for index, item in enumerate(items):
        if index not in results:  # also what a worker failed on, so that the error is raised here
            results[index] = work(item)
            tick(0 if is_shared else 1)
    return [results[index] for index in range(len(items))]


def _share(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    jobs: int,
    tick: Callable[[int], None],
    results: dict[int, Result],
) -> None:
    import pickle
    import signal

    count, parent = min(len(items), _MOST_TICKETS), os.getpid()
    tickets, filler = os.pipe()
    os.write(filler, bytes(range(count)))
    os.close(filler)

    def take() -> Iterator[int]:
        while parent in (os.getpid(), os.getppid()) and (ticket := os.read(tickets, 1)):
            yield from range(ticket[0], len(items), count)

    def serve(answer: int, unblock_signals: Callable[[], object]) -> NoReturn:
        try:
            unblock_signals()
            with open(answer, "wb") as pipe:
                pickle.dump({index: work(items[index]) for index in take()}, pipe)
        finally:
            os._exit(0)

    workers: dict[int, BinaryIO] = {}
    try:
        for _ in range(jobs - 1):
            with forking() as unblock_signals:
                reader, writer = os.pipe()
                if (worker := os.fork()) == 0:
                    os.close(reader)
                    serve(writer, unblock_signals)
                os.close(writer)
                workers[worker] = open(reader, "rb")  # noqa: SIM115
        told = 0
        for index in take():
            results[index] = work(items[index])
            taken = (index % count + 1) * len(items) // count
            tick(taken - told)
            told = taken
        for pipe in workers.values():
            try:
                results.update(pickle.load(pipe))
            except (EOFError, pickle.UnpicklingError):
                continue
        tick(len(items) - told)
    finally:
        os.close(tickets)
        for worker, pipe in workers.items():
            pipe.close()
            os.kill(worker, signal.SIGKILL)
            os.waitpid(worker, 0)
