"""Times the commands that work on a live stack.

    python benchmarks/live.py one [--cloud]   `rehearse` beside the root module's own `init` and `plan`
    python benchmarks/live.py many [--cloud]  the same for 40 root modules, beside a loop of `init` and `plan`
    python benchmarks/live.py plan            `verify --plan` with 100 and 1,000 template_dirs, and at its size limit

--cloud uses the real AWS provider and an S3 backend, against a mock on 127.0.0.1. Without it, state is local and
the providers are small. The two sides take turns, each in a fresh checkout. Medians are reported.
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path[:0] = [str(ROOT), str(ROOT / "tests")]

from codemod.live.plan.model import MAX_PLAN_BYTES  # noqa: E402
from support import Engine, cloud  # noqa: E402
from support.live import BOOT, Stack, under  # noqa: E402

CODEMOD = (sys.executable, "-m", "codemod")
SMALL = BOOT | {
    "more.tf": 'resource "random_pet" "name" {}\nresource "tls_private_key" "key" { algorithm = "ED25519" }\n'
}
MEMORY_CAP = 2 << 30


def timed(action: Callable[[], object]) -> tuple[float, float]:
    """Seconds on the clock, and on the processors."""

    def now() -> tuple[float, float]:
        return time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = now()
    action()
    return now()[0] - before[0], now()[1] - before[1]


def compare(sides: dict[str, Callable[[], object]], runs: int, reset: Callable[[], object] = lambda: None) -> None:
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in sides}
    for _ in range(runs):
        for name, action in sides.items():
            reset()
            times[name].append(timed(action))
    medians = {name: [*map(statistics.median, zip(*found, strict=True))] for name, found in times.items()}
    first = next(iter(medians.values()))
    for name, (clock, processor) in medians.items():
        ratios = f"{clock / first[0]:.2f}x", f"{processor / first[1]:.2f}x"
        print(f"{name:22} {clock:7.2f} s  {ratios[0]}   processor {processor:7.2f} s  {ratios[1]}")


def rehearsal(folder: Path, roots: int, runs: int, *, on_cloud: bool) -> None:
    script = ["bash", ROOT / "scripts/toolchain", *["cloud"] * on_cloud]
    toolchain = Path(subprocess.run(script, check=True, stdout=subprocess.PIPE, text=True).stdout.strip())
    stack, names = Stack(Engine(toolchain, "bin/terraform"), folder), [f"root-{number}" for number in range(roots)]
    with ExitStack() as cleanup:
        if on_cloud:
            mock = cleanup.enter_context(cloud.mock_cloud(toolchain, folder))
            stack.env |= mock.env
            stack.more_providers = ["cloud/plugins"]
        for name in names:
            local = f'terraform {{\n  backend "local" {{\n    path = "{folder}/{name}.tfstate"\n  }}\n}}\n'
            files = cloud.INSTANCE | {"b.tf": mock.settings(name)} if on_cloud else SMALL | {"b.tf": local}
            stack.up(under(name, files), folder=name)

        def init_and_plan() -> None:
            for name in names:
                stack.tf("init", folder=name)
                stack.tf("plan", folder=name)

        def rehearse() -> None:
            assert f"{roots} proved" in stack.run(*CODEMOD, "rehearse", providers="without-template")

        compare({"init and plan": init_and_plan, "rehearse": rehearse}, runs, lambda: stack.git("clean", "-qfdx"))


def plan_with(folders: int) -> str:
    changes, blocks = [], []
    each = {"references": ["each.value"]}
    for number in range(folders):
        old = {"actions": ["forget"], "before": {"destination_dir": f"./out/{number}"}}
        changes.append({"address": f"template_dir.d{number}", "type": "template_dir", "change": old})
        blocks.append(
            {
                "address": f"local_file.d{number}",
                "expressions": {"filename": each, "content": each, "file_permission": {}},
            }
        )
        for name in "abcde":
            new = {"actions": ["create"], "after": {"filename": f"./out/{number}/{name}", "content": name}}
            address = f'local_file.d{number}["{name}"]'
            changes.append({"address": address, "type": "local_file", "index": name, "change": new})
    changes = [
        change | {"mode": "managed", "name": change["address"].split(".")[1].split("[")[0]} for change in changes
    ]
    document = {"resource_changes": changes, "configuration": {"root_module": {"resources": blocks}}}
    return json.dumps({"format_version": "1.2", **document}, separators=(",", ":"))


def plan_check(folder: Path, runs: int) -> None:
    def check(folders: int) -> Callable[[], object]:
        (path := folder / f"{folders}.json").write_text(plan_with(folders))
        return lambda: subprocess.run(
            [*CODEMOD, "verify", "--plan", path],
            check=True,
            stdout=subprocess.DEVNULL,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP)),
        )

    compare({f"{count:,} template_dirs": check(count) for count in (100, 1000)}, runs)
    seconds, _ = timed(check(int(MAX_PLAN_BYTES / len(plan_with(10_000)) * 9_700)))
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10
    print(f"just under {MAX_PLAN_BYTES >> 20} MB, with a cap of 2 GB: {seconds:.0f} s, {peak:,} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["one", "many", "plan"])
    parser.add_argument("--cloud", action="store_true")
    parser.add_argument("--roots", type=int, default=40)
    parser.add_argument("--runs", type=int, default=3)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if given.what == "plan":
            plan_check(Path(folder), given.runs)
        else:
            rehearsal(Path(folder), 1 if given.what == "one" else given.roots, given.runs, on_cloud=given.cloud)


if __name__ == "__main__":
    main()
