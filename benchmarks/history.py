"""Times `verify --base` and `audit` for one module of a large repository, beside checking both commits out.

    python benchmarks/history.py [--modules 2000] [--runs 3] [--codemod PROGRAM]

One commit migrates one module, and ten later ones migrate others. Each module has 20 kB of files besides its code.
The same commands are timed in a repository that holds that module alone. Medians are reported.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
OLD = """
data "template_file" "boot" {
  template = file("${path.module}/boot.tpl")
  vars     = { port = 80 }
}

output "boot" {
  value = data.template_file.boot.rendered
}
"""
NEW = """
output "boot" {
  value = templatefile("${path.module}/boot.tpl", { port = 80 })
}
"""
OTHER_MIGRATIONS = 10


def commit(top: Path) -> None:
    identity = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com", "-c", "gc.auto=0"]
    for arguments in (["init"], ["add", "--all"], ["commit", "--no-gpg-sign", "--message", "Change"]):
        subprocess.run(["git", *identity, *arguments], cwd=top, check=True, capture_output=True)


def generate(top: Path, modules: int) -> None:
    """The tag `new` is on the commit that migrates modules/m0."""
    for number in range(modules):
        folder = top / f"modules/m{number}"
        folder.mkdir(parents=True)
        (folder / "main.tf").write_text(f"# Module {number}\n{OLD}")
        (folder / "boot.tpl").write_text("port=${port}\n")
        for name in "abcd":
            (folder / f"{name}.txt").write_text(f"{number} {name}\n".ljust(5000, "x"))
    commit(top)
    for number in range(min(modules, 1 + OTHER_MIGRATIONS)):
        (top / f"modules/m{number}/main.tf").write_text(NEW)
        commit(top)
        if number == 0:
            subprocess.run(["git", "tag", "new"], cwd=top, check=True)


def timed(command: list[str], top: Path, environment: dict[str, str]) -> tuple[float, float]:
    """Seconds on the clock, and seconds of CPU."""
    cpu, start = sum(os.times()[2:4]), time.perf_counter()
    subprocess.run(command, cwd=top, env=environment, check=True, capture_output=True)
    return time.perf_counter() - start, sum(os.times()[2:4]) - cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--modules", type=int, default=2000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--codemod", help="another release to time instead of this checkout")
    arguments = parser.parse_args()
    toolchain = ROOT / subprocess.check_output(["bash", ROOT / "scripts/toolchain"], text=True).strip()
    codemod = [arguments.codemod] if arguments.codemod else [sys.executable, "-m", "codemod"]
    options = ["--engine", str(toolchain / "bin/terraform"), "modules/m0"]
    check_out = 'for c in new^ new; do d=$(mktemp -d); git archive $c | tar -xC "$d"; rm -r "$d"; done'
    contenders = {
        "git archive, twice": ["bash", "-ec", check_out],
        "verify --base": [*codemod, "verify", "--base", "new^..new", *options],
        "audit": [*codemod, "audit", *options],
    }
    with tempfile.TemporaryDirectory() as scratch:
        config = Path(scratch, "terraformrc")
        config.write_text(
            f'provider_installation {{\nfilesystem_mirror {{\npath = "{toolchain}/with-template"\n}}\n}}\n'
        )
        environment = os.environ | {"TF_CLI_CONFIG_FILE": str(config), "CHECKPOINT_DISABLE": "1"}
        for modules in dict.fromkeys([1, arguments.modules]):
            generate(top := Path(scratch, str(modules)), modules)
            for name, command in contenders.items():
                results = [timed(command, top, environment) for _ in range(arguments.runs)]
                wall, cpu = (statistics.median(column) for column in zip(*results, strict=True))
                print(f"{modules:6,} modules  {name:20} {wall:6.2f} s, CPU {cpu:6.2f} s", flush=True)


if __name__ == "__main__":
    main()
