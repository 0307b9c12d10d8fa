"""Times `codemod bulk` beside cloning the same repositories with the same number of jobs.

    python benchmarks/bulk.py [--repositories 200] [--jobs 2] [--rounds 3] [--unrelated]
    python benchmarks/bulk.py --list repos.txt

There are two baselines. `git clone` is what a person would type, and fetches all history. `git clone --depth 1`
fetches what bulk does, so the gap to it is the cost of migrating, committing and reporting. Nothing is pushed.

Generated repositories are bare, packed, and read through file:// URLs: git's real transfer with no network, where
cloning is at its quickest and the ratios at their worst. Their sizes scatter round the medians of 42 public
repositories that use the provider: 95 files, 28 of them .tf, 350 KB, 6 template blocks and 360 commits. One in 20
is a library with a release, and one in 4 pins one of those, so that history is fetched and callers are joined.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from measuring import prepare

from codemod.bulk.listing import read_list

WORDS = "app api web db cache queue worker edge admin log vpc subnet role policy bucket key zone node pool".split()
VERSIONS = """terraform {
  required_version = ">= 1.3"

  required_providers {
    aws = {
      source = "hashicorp/aws"
    }
    template = {
      source = "hashicorp/template"
    }
  }
}
"""
BLOCK = """data "template_file" "NAME" {
  template = file("${path.module}/NAME.sh.tpl")

  vars = {
    cluster = var.cluster
    debug   = var.debug
  }
}

resource "aws_instance" "NAME" {
  ami       = var.ami
  user_data = data.template_file.NAME.rendered
}
"""
TEMPLATE = '#!/bin/sh\necho "${cluster}" > /etc/cluster\n%{ if debug == "true" }set -x%{ endif }\n'
CALL = 'module "vpc" {\n  source = "git::%s?ref=v1.2.0"\n\n  cluster = var.cluster\n}\n'
LIBRARY_EVERY, CALLER_EVERY = 20, 4


def paragraph(path: str, rng: random.Random) -> str:
    """About 250 bytes of the kind that the file holds."""
    name = f"{rng.choice(WORDS)}_{rng.getrandbits(24):x}"
    if not path.endswith(".tf"):
        return " ".join([name, *rng.choices(WORDS, k=48)]) + "\n"
    lines = [f'  {word} = "${{var.cluster}}-{rng.choice(WORDS)}-{rng.randrange(999)}"' for word in rng.sample(WORDS, 6)]
    return "\n".join([f'resource "aws_{rng.choice(WORDS)}" "{name}" {{', *lines, "}\n"])


def generate(folder: Path, number: int, *, is_layered: bool) -> str:
    rng = random.Random(number)

    def about(median: int) -> int:
        return max(1, round(median * min(rng.lognormvariate(0, 0.8), 6)))

    size = about(95)
    modules = [f"modules/m{index}" for index in range(max(1, size // 20))]
    paths = [f"{rng.choice(modules)}/part{index}.tf" for index in range(size * 22 // 95)]
    paths += [f"{rng.choice(['docs', 'scripts', 'config'])}/file{index}.txt" for index in range(size * 65 // 95 + 1)]
    growing = {path: [paragraph(path, rng) for _ in range(rng.randrange(2, 26))] for path in paths}
    first = {path: "\n".join(parts) for path, parts in growing.items()}
    library = folder / f"repository-{number - number % LIBRARY_EVERY}.git"
    source = library.as_uri() if is_layered and number % CALLER_EVERY == 1 else "https://example.com/platform/vpc.git"
    first["main.tf"] = CALL % source + "".join(
        f'\nmodule "m{i}" {{\n  source = "./{m}"\n}}\n' for i, m in enumerate(modules)
    )
    for index in range(about(6)):
        module = rng.choice(modules)
        first[f"{module}/boot{index}.tf"] = BLOCK.replace("NAME", f"boot{index}")
        first[f"{module}/boot{index}.sh.tpl"] = TEMPLATE
        first[f"{module}/versions.tf"] = VERSIONS
    commits = [first]
    for _ in range(about(360) - 1):
        touched = rng.choices(paths, k=rng.randint(1, 3))
        for path in touched:
            growing[path][rng.randrange(len(growing[path]))] = paragraph(path, rng)
        commits.append({path: "\n".join(growing[path]) for path in touched})
    stream = []
    for index, files in enumerate(commits):
        stream.append(f"commit refs/heads/main\ncommitter A <a@example.com> {10**9 + index} +0000\ndata 5\nWork\n")
        stream += [f"M 644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in files.items()]
    stream.append("reset refs/tags/v1.2.0\nfrom refs/heads/main\n")
    bare = folder / f"repository-{number}.git"
    subprocess.run(["git", "init", "--quiet", "--bare", "--initial-branch=main", bare], check=True)
    subprocess.run(["git", "-C", bare, "fast-import", "--quiet"], input="".join(stream).encode(), check=True)
    subprocess.run(["git", "-C", bare, "repack", "-adfq"], check=True)
    return bare.as_uri()


def clone_all(listing: Path, jobs: int, options: list[str], target: Path) -> None:
    commands = [["git", "clone", "--quiet", *options, "--", e.url, target / e.id] for e in read_list(str(listing))]
    with ThreadPoolExecutor(jobs) as pool:
        if failed := sum(done.returncode != 0 for done in pool.map(subprocess.run, commands)):
            sys.exit(f"{failed} clones failed")


def bulk(listing: Path, jobs: int, target: Path) -> None:
    options = ["--workdir", str(target), "--jobs", str(jobs), "--exit-zero"]
    done = subprocess.run([sys.executable, "-m", "codemod", "bulk", listing, *options], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)


def compare(runs: dict[str, Callable[[Path], None]], rounds: int, target: Path) -> None:
    seconds: dict[str, list[float]] = {name: [] for name in runs}
    cpu: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(rounds):  # interleaved, so that other load falls on all alike
        for name, run in runs.items():
            shutil.rmtree(target, ignore_errors=True)
            os.sync()
            started, used = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            run(target)
            seconds[name].append(time.perf_counter() - started)
            cpu[name].append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used)
    report = json.loads((target / "report.json").read_text())
    print({name: count for name, count in report["counts"].items() if count}, "blocks:", report["blocks"])
    print(f"{'':20} {'median s':>9} {'range':>13} {'CPU s':>7} {'bulk / this':>12}")
    for name, values in seconds.items():
        middle, spread = statistics.median(values), f"{min(values):.1f} to {max(values):.1f}"
        ratio = statistics.median(seconds["codemod bulk"]) / middle
        print(f"{name:20} {middle:9.2f} {spread:>13} {statistics.median(cpu[name]):7.2f} {ratio:12.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--repositories", type=int, default=200, help="how many to generate")
    parser.add_argument("--unrelated", action="store_true", help="generate none that calls another")
    parser.add_argument("--keep", type=Path, help="generate into this folder, to pass its repos.txt to --list later")
    parser.add_argument("--list", type=Path, help="time these repositories instead")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    prepare()
    with tempfile.TemporaryDirectory() as scratch:
        listing = given.list
        if listing is None:
            folder = (given.keep or Path(scratch)).resolve()
            folder.mkdir(parents=True, exist_ok=True)
            with ThreadPoolExecutor(given.jobs) as pool:
                urls = list(
                    pool.map(partial(generate, folder, is_layered=not given.unrelated), range(given.repositories))
                )
            listing = folder / "repos.txt"
            listing.write_text("\n".join(urls) + "\n")
        print(f"{len(read_list(str(listing)))} repositories, {given.jobs} jobs, {given.rounds} rounds")
        runs: dict[str, Callable[[Path], None]] = {
            "git clone": partial(clone_all, listing, given.jobs, []),
            "git clone --depth 1": partial(clone_all, listing, given.jobs, ["--depth=1"]),
            "codemod bulk": partial(bulk, listing, given.jobs),
        }
        compare(runs, given.rounds, Path(scratch, "target"))


if __name__ == "__main__":
    main()
