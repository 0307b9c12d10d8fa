"""Compares codemod's two worker pools with concurrent.futures.ProcessPoolExecutor.

    python benchmarks/pools.py

`parallel.spread` serves `apply` and `check`, whose whole run takes a fraction of a second, so its cost to start counts.
`bulk.workers.run_each` must outlive a worker, and end one task that hangs.
"""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path

from measuring import measure, prepare

LIBRARY = """
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
pool = ProcessPoolExecutor(2, get_context("fork"))
"""
STARTS = {
    "no pool": "list(map(abs, range(40)))",
    "parallel.spread": "from codemod.parallel import spread; spread(abs, range(40), 2)",
    "ProcessPoolExecutor": LIBRARY + "list(pool.map(abs, range(40)))",
}
TASKS = """
import os, time
def crash(number): return os._exit(1) if number == 0 else time.sleep(0.01)
def hang(number): return time.sleep(3 if number < 2 else 0.01)
"""
# Each prints how many of 20 tasks were done, given 0.5 s for one.
SURVIVALS = {
    "workers.run_each": """
from codemod.bulk.workers import run_each
print(sum(answer is None for _, answer in run_each(WORK, range(20), jobs=2, timeout=0.5)))
""",
    "ProcessPoolExecutor": LIBRARY
    + """
from concurrent.futures import wait
done, _ = wait([pool.submit(WORK, number) for number in range(20)], timeout=2)
print(sum(not future.exception() for future in done))
""",
}


def main() -> None:
    prepare()
    costs = measure([([sys.executable, "-c", code], Path()) for code in STARTS.values()], runs=15)
    print(f"{'40 small tasks':20} {'ms':>6} {'CPU ms':>7}")
    for name, cost in zip(STARTS, costs, strict=True):
        print(f"{name:20} {cost.seconds * 1000:6.0f} {cost.cpu_seconds * 1000:7.0f}")
    print(f"\n{'done of 20 tasks':20} {'one crashes':>12} {'two hang':>9}")
    for name, code in SURVIVALS.items():
        commands = ([sys.executable, "-c", TASKS + code.replace("WORK", work)] for work in ("crash", "hang"))
        crashed, hung = (subprocess.run(command, capture_output=True, text=True).stdout.strip() for command in commands)
        print(f"{name:20} {crashed:>12} {hung:>9}")


if __name__ == "__main__":
    main()
