"""Times codemod beside ast-grep and terraform fmt, and against itself on ten times the input.

Usage: python benchmarks/speed.py [FOLDER] [--runs N]. Nothing in FOLDER is changed.
"""

from __future__ import annotations

import argparse
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import trees
from measuring import Cost, measure, prepare

RULE = """id: template
language: hcl
rule:
  kind: block
  regex: '^(data|resource)\\s+"?template_(file|dir|cloudinit_config)'
"""
DRY_RUN, CHECK = ["codemod", "apply", "--dry-run", "."], ["codemod", "check", "."]
FIND, FORMAT = ["ast-grep", "scan", "--inline-rules", RULE, "."], ["terraform", "fmt", "-check", "-recursive"]
GROWTH: dict[str, tuple[int, Callable[[Path, int], Path]]] = {
    "modules": (100, trees.modules),
    "blocks in one module": (200, lambda folder, size: trees.module(folder, blocks=size)),
    "lines in one file": (20_000, lambda folder, size: trees.module(folder, other_blocks=size // 11)),
    "files in a template_dir": (1000, trees.template_dir),
}
# What a real module has beside its code. Each of these files can make codemod import more.
USUAL_FILES = {
    ".gitignore": "**/.terraform/*\n*.tfstate\n*.tfstate.*\ncrash.log\n*.tfvars\noverride.tf\n*_override.tf\n",
    ".terraform.lock.hcl": 'provider "registry.terraform.io/hashicorp/template" {\n  version = "2.2.0"\n}\n',
    ".terraform-version": "1.5.7\n",
    "README.md": "# Servers\n",
    "vpc.tf": 'module "vpc" {\n  source = "terraform-aws-modules/vpc/aws"\n}\n',
}


def warm_costs(jobs: list[tuple[list[str], Path]], runs: int) -> list[Cost]:
    """After one round that fills the file cache."""
    for (command, folder), cost in zip(jobs, measure(jobs, 1), strict=True):
        if command[0] == "codemod" and cost.exit_code not in (0, 1):
            sys.exit(f"{' '.join(command)} exited with {cost.exit_code} in {folder}")
    return measure(jobs, runs)


def compare(title: str, folder: Path, runs: int) -> None:
    commands = {"apply --dry-run": DRY_RUN, "check": CHECK, "ast-grep": FIND, "terraform fmt": FORMAT}
    costs = warm_costs([(command, folder) for command in commands.values()], runs)
    print(f"\n{title:28} seconds      MB   ast-grep / this   fmt / this")
    for name, cost in zip(commands, costs, strict=True):
        ratios = f"{costs[2].seconds / cost.seconds:17.2f} {costs[3].seconds / cost.seconds:12.2f}"
        print(f"  {name:26} {cost.seconds:7.3f} {cost.megabytes:7.0f} {ratios}")


def grow(scratch: Path, runs: int) -> None:
    print(f"\n{'apply --dry-run, 10x the':28}    from   seconds      time   memory")
    for name, (size, generate) in GROWTH.items():
        small, large = warm_costs([(DRY_RUN, generate(scratch / f"{name} {n}", n)) for n in (size, size * 10)], runs)
        growth = f"{large.seconds / small.seconds:8.1f}x {large.megabytes / small.megabytes:7.1f}x"
        print(f"  {name:26} {size:7} {small.seconds:9.3f} {growth}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="default: a generated tree of 2,000 modules")
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    prepare()
    if missing := [command[0] for command in (CHECK, FIND, FORMAT) if not shutil.which(command[0])]:
        sys.exit(f"not on PATH: {', '.join(missing)}")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        large = arguments.folder or trees.modules(scratch / "large", 2000, one_user_in=7)
        compare("the given folder" if arguments.folder else "2,000 generated modules", large, arguments.runs)
        compare("one small module", trees.module(scratch / "small"), arguments.runs * 5)
        usual = trees.write(trees.module(scratch / "usual"), USUAL_FILES)
        compare("the same with usual files", usual, arguments.runs * 5)
        grow(scratch, arguments.runs)


if __name__ == "__main__":
    main()
