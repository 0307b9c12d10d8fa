"""A wide run: PYTHONPATH=tests python -m support.rehearsal_fuzz --first-seed 3000 --stacks 1000"""

import argparse
import os
import shlex
import subprocess
import sys
from collections import Counter
from pathlib import Path

from support import ROOT

from .case import batches, make_case
from .judge import DID_NOT_RUN, Judge


def parse_arguments():
    parser = argparse.ArgumentParser(prog="rehearsal_fuzz", description=__doc__)
    add = parser.add_argument
    add("--codemod", type=shlex.split, default=[sys.executable, "-m", "codemod"], help="the command to judge")
    add("--engine", default="bin/terraform", help="a program in the toolchain, such as bin/tofu")
    add("--first-seed", type=int, default=0)
    add("--stacks", type=int, default=100)
    add("--seeds", type=int, nargs="+", help="run these stacks instead, each as a real root module")
    add("--batch", type=int, default=40, help="stacks in one repository")
    add("--roots", type=int, default=100, metavar="N", help="every Nth stack runs alone, as a real root module")
    add("--keep", type=Path, metavar="FOLDER", help="leave each repository there, under its first seed")
    return parser.parse_args()


def describe(case):
    story = "; ".join([case.form, case.spoil, *case.story])
    return f"seed {case.seed} ({story}): {case.verdict}: {case.wrong or 'right'} {case.said}"[:700]


def summarise(cases):
    judged = [case for case in cases if not case.skipped]
    print(f"{len(cases)} stacks; skipped: {dict(Counter(case.skipped for case in cases if case.skipped))}")
    for spoil in sorted({case.spoil for case in judged}):
        own = Counter((bool(case.wrong), case.verdict) for case in judged if case.spoil == spoil)
        counts = (
            f"{count} {'wrong' if wrong else 'right'}: {verdict}" for (wrong, verdict), count in sorted(own.items())
        )
        print(f"  {spoil}: {', '.join(counts)}")
    wrong = [case for case in judged if case.wrong]
    print(f'{sum(case.is_falsely_proved for case in wrong)} of {len(wrong)} wrong migrations are "proved"')
    for what, right in (
        ("with the applied inputs and a current state", [case for case in judged if case.is_provable]),
        ("in all", [case for case in judged if case.is_right]),
    ):
        proved, accused = (sum(case.verdict == verdict for case in right) for verdict in ("proved", "different"))
        share = proved / max(len(right), 1)
        print(f'right migrations {what}: {proved} of {len(right)} "proved" ({share:.1%}), {accused} "different"')
    print(f"{sum(os.times()[:4]) / len(cases):.2f} seconds of processor time for each stack")


def main():
    options = parse_arguments()
    os.umask(0o022)
    toolchain = subprocess.check_output(["bash", ROOT / "scripts/toolchain"], text=True).strip()
    judge = Judge(Path(toolchain), options.codemod, options.engine, options.keep)
    seeds = options.seeds or range(options.first_seed, options.first_seed + options.stacks)
    alone = seeds if options.seeds else seeds[options.roots - 1 :: options.roots]
    cases = []
    for batch in [
        *batches([seed for seed in seeds if seed not in alone], options.batch),
        *([make_case(s)] for s in alone),
    ]:
        for case in judge(batch):
            cases.append(case)
            is_accused = case.is_right and case.verdict == "different"
            if case.is_falsely_proved:
                print(f"FALSE PROOF {describe(case)}", flush=True)
            elif is_accused or (case.is_provable and case.verdict != "proved") or case.verdict in DID_NOT_RUN:
                print(describe(case), flush=True)
        print(f"{len(cases)} stacks judged", file=sys.stderr, flush=True)
    summarise(cases)
    return 1 if any(case.is_falsely_proved for case in cases) else 0


if __name__ == "__main__":
    sys.exit(main())
