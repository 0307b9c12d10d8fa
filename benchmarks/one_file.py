"""Times `codemod check` of one file among 3,000 Terragrunt units, beside the same file among 10.

Usage: python benchmarks/one_file.py [--runs N] [--keep FOLDER]. It exits 1 if a ratio is above 2.
"""

from __future__ import annotations

import argparse
import sys
import tempfile
from pathlib import Path

import shapes
import trees
from measuring import measure, prepare

UNITS_A_MODULE = 10
MOST_RATIO = 2
ROOT = """\
generate "provider" {
  path      = "provider.tf"
  if_exists = "overwrite"
  contents  = <<EOF
provider "aws" {}
EOF
}
"""
UNIT = """\
include "root" {
  path = find_in_parent_folders("root.hcl")
}

inputs = {
  name = "n%d"
}
"""
SOURCE = """\
terraform {
  source = "%s"
}
"""
SOURCES = {
    "relative sources": "../../../modules//NAME",
    "sources from get_repo_root()": "${get_repo_root()}/modules//NAME",
    "remote sources": "git::https://example.com/modules.git//NAME?ref=v1",
    "a source in root.hcl": "${get_repo_root()}/modules//${basename(get_terragrunt_dir())}",
}


def repository(units: int, source: str) -> shapes.Files:
    in_root, in_unit = ("", SOURCE % source) if "NAME" in source else (SOURCE % source, "")
    files = {".git/HEAD": "", "root.hcl": ROOT + in_root}
    for number in range(units):
        module, environment = divmod(number, UNITS_A_MODULE)
        files[f"live/e{environment}/m{module}/terragrunt.hcl"] = UNIT % number + in_unit.replace("NAME", f"m{module}")
        files |= {f"modules/m{module}/{name}": text for name, text in shapes.blocks(1).items()}
    return files


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=9)
    parser.add_argument("--keep", type=Path, help="write the repositories here")
    arguments = parser.parse_args()
    prepare()
    print(f"{'':50}{'10 units':>9}{'3,000':>9}{'ratio':>7}{'in CPU time':>13}")
    ratios = []
    with tempfile.TemporaryDirectory() as scratch:
        for index, (name, source) in enumerate(SOURCES.items()):
            place = arguments.keep or Path(scratch)
            folders = [trees.write(place / f"{index}-{size}", repository(size, source)) for size in (10, 3000)]
            for what, file in (("a module", "modules/m0/main.tf"), ("a unit", "live/e0/m0/terragrunt.hcl")):
                small, large = measure([(["codemod", "check", file], folder) for folder in folders], arguments.runs)
                ratios.append(large.seconds / small.seconds)
                times = f"{small.seconds:8.2f}s{large.seconds:8.2f}s{ratios[-1]:7.1f}"
                print(f"{f'{what}, {name}':50}{times}{large.cpu_seconds / small.cpu_seconds:13.1f}", flush=True)
    sys.exit(max(ratios) > MOST_RATIO)


if __name__ == "__main__":
    main()
