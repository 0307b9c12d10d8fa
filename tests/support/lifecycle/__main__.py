"""A wide run of the life-cycle fuzzer: PYTHONPATH=tests python -m support.lifecycle --first-seed 1000 --stacks 1000"""

import argparse
import os
import shlex
import subprocess
import sys
from collections import Counter
from pathlib import Path

from support import ROOT, write_tree

from .generator import generate
from .judge import Judge
from .shrinker import shrink


def parse_arguments():
    parser = argparse.ArgumentParser(prog="lifecycle", description=__doc__)
    add = parser.add_argument
    add("--codemod", type=shlex.split, default=[sys.executable, "-m", "codemod"], help="the command to judge")
    add("--engine", default="bin/terraform", help="a program in the toolchain, such as bin/tofu")
    add("options", nargs="*", help="after `--`: options for `codemod apply`")
    add("--first-seed", type=int, default=0)
    add("--stacks", type=int, default=100)
    add("--seeds", type=int, nargs="+", help="run these stacks instead")
    add("--batch", type=int, default=25, help="stacks in one run of Terraform")
    add("--roots", type=int, default=100, metavar="N", help="every Nth stack runs alone, as a real root module")
    add("--shrink", type=int, default=0, metavar="N", help="shrink the first N stacks with each kind of difference")
    add("--save", type=Path, metavar="FOLDER", help="write each stack that differs there, old and new")
    return parser.parse_args()


def batches(seeds, size, roots):
    alone = seeds[roots - 1 :: roots]
    together = [seed for seed in seeds if seed not in alone]
    return [together[start : start + size] for start in range(0, len(together), size)] + [[seed] for seed in alone]


def save(folder, verdict):
    stack = verdict.stack
    write_tree(folder / "old", stack.files())
    write_tree(folder / "new", stack.files() | verdict.migration.files)
    story = f"codemod apply {stack.library or '.'}; later: {', then '.join(map(str, stack.changes)) or 'nothing'}"
    write_tree(folder, {"README": f"seed {stack.seed} ({story}): {verdict.difference}\n"})


def summarise(verdicts):
    migrations = [verdict.migration for verdict in verdicts if not verdict.invalid]
    migrated, blocks = sum(item.migrated for item in migrations), sum(item.blocks for item in migrations)
    print(f"{len(verdicts)} stacks: {dict(Counter(verdict.status for verdict in verdicts))}")
    print(f"{sum(verdict.changes_compared for verdict in verdicts)} later changes compared")
    print(f"{migrated} of {blocks} blocks migrated ({migrated / max(blocks, 1):.0%})")
    print(f"stacks with a block left, by code: {dict(Counter(code for item in migrations for code in item.left_for))}")
    kinds = Counter(verdict.difference[:2] for verdict in verdicts if verdict.status == "different")
    for kind, number in kinds.most_common():
        print(f"{number:5} {': '.join(kind)}")
    print(f"{sum(os.times()[:4]) / len(verdicts):.2f} seconds of processor time for each stack")


def main():
    options = parse_arguments()
    os.umask(0o022)
    toolchain = subprocess.check_output(["bash", ROOT / "scripts/toolchain"], text=True).strip()
    judge = Judge(Path(toolchain), options.codemod, options.engine, tuple(options.options))
    seeds = options.seeds or list(range(options.first_seed, options.first_seed + options.stacks))
    verdicts, seen = [], Counter()
    for batch in batches(seeds, options.batch, options.roots):
        for verdict in judge([generate(seed) for seed in batch]):
            verdicts.append(verdict)
            if verdict.invalid:
                print(
                    f"seed {verdict.stack.seed}: skipped, the old code fails: {' '.join(verdict.invalid.split())[:200]}"
                )
            if verdict.status == "different":
                seen[verdict.difference[:2]] += 1
                if seen[verdict.difference[:2]] <= options.shrink:
                    verdict = shrink(judge, verdict)
                print(f"seed {verdict.stack.seed}: {str(verdict.difference)[:400]}", flush=True)
                if options.save:
                    save(options.save / str(verdict.stack.seed), verdict)
    summarise(verdicts)
    return 1 if seen else 0


if __name__ == "__main__":
    sys.exit(main())
