"""Runs commands, and measures their time and memory."""

from __future__ import annotations

import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import codemod

_MOST_BYTES = 2 << 30  # the stated limits hold within this
_MOST_CPU_SECONDS = 120


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float  # of the largest process
    exit_code: float


def prepare() -> None:
    """Puts this Python's codemod first on PATH, and compiles it as pip does for an installed package."""
    os.environ["PATH"] = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
    os.environ["CHECKPOINT_DISABLE"] = "1"
    package = Path(codemod.__file__).parent
    subprocess.run([sys.executable, "-m", "compileall", "-q", package, (package / "transforms").resolve()], check=True)


def run_once(command: list[str], folder: Path) -> Cost:
    started = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    if command[0] == "codemod" and sys.platform == "linux":
        resource.prlimit(process.pid, resource.RLIMIT_CPU, (_MOST_CPU_SECONDS, _MOST_CPU_SECONDS))
        resource.prlimit(process.pid, resource.RLIMIT_DATA, (_MOST_BYTES, _MOST_BYTES))
    _, status, usage = os.wait4(process.pid, 0)
    seconds, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
    megabytes = usage.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10))
    return Cost(seconds, usage.ru_utime + usage.ru_stime, megabytes, process.returncode)


def measure(
    jobs: list[tuple[list[str], Path]], runs: int, before_each: Callable[[], None] = lambda: None
) -> list[Cost]:
    """Medians. The jobs take turns."""

    def run(command: list[str], folder: Path) -> Cost:
        before_each()
        return run_once(command, folder)

    rounds = [[run(*job) for job in jobs] for _ in range(runs)]
    return [Cost(*map(statistics.median, zip(*costs, strict=True))) for costs in zip(*rounds, strict=True)]
