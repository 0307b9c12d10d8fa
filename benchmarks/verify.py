"""Times `codemod verify` beside one `terraform init` and `plan` of the same generated blocks.

    python benchmarks/verify.py [--blocks 10] [--chain] [--runs 7] [--engine bin/terraform]

The two take turns, each in a fresh folder, with providers from the toolchain's mirror. Medians are reported.
"""

import argparse
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VARIABLES = """
variable "env" {
  type    = string
  default = "dev"
}

variable "debug" {
  default = false
}

variable "port" {
  default = 8080
}
"""
BLOCK = """
data "template_file" "app_N" {
  template = file("${path.module}/app_N.tpl")
  vars = {
    name  = "app-N"
    env   = var.env
    port  = var.port
    debug = var.debug
  }
}

output "app_N" {
  value = data.template_file.app_N.rendered
}
"""
PLAIN = "#!/bin/sh\nexec ${name} --env ${env} --port ${port} --debug=${debug}\n"
LOGIC = PLAIN + '%{ if debug == "true" }set -x%{ endif }\n# ${env == "prod" ? "careful" : "test"}\n'


def generate(folder: Path, blocks: int, is_chain: bool) -> None:
    """Every other template has logic, with two switches. In a chain, each block reads the one before it."""
    folder.mkdir()
    texts = [BLOCK.replace("N", str(n)) for n in range(blocks)]
    for n in range(1, blocks) if is_chain else []:
        texts[n] = texts[n].replace(f'"app-{n}"', f"data.template_file.app_{n - 1}.rendered")
    (folder / "main.tf").write_text(VARIABLES + "".join(texts))
    for n in range(blocks):
        (folder / f"app_{n}.tpl").write_text(LOGIC if n % 2 else PLAIN)


def timed(commands: list[list[str]], module: Path, environment: dict[str, str]) -> tuple[float, float, str]:
    """Seconds on the clock, seconds of CPU, and the last line of output."""
    copy = shutil.copytree(module, module.with_name("copy"))
    cpu, start = sum(os.times()[2:4]), time.perf_counter()
    for command in commands:
        done = subprocess.run(command, cwd=copy, env=environment, check=True, capture_output=True, text=True)
    result = time.perf_counter() - start, sum(os.times()[2:4]) - cpu, done.stdout.strip().splitlines()[-1]
    shutil.rmtree(copy)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--blocks", type=int, default=10)
    parser.add_argument("--chain", action="store_true")
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--engine", default="bin/terraform", help="a path, absolute or within the toolchain")
    arguments = parser.parse_args()
    toolchain = ROOT / subprocess.check_output(["bash", ROOT / "scripts/toolchain"], text=True).strip()
    engine = str(toolchain / arguments.engine)
    contenders = {
        "init and plan": [[engine, "init"], [engine, "plan"]],
        "codemod verify": [[sys.executable, "-m", "codemod", "verify", "--engine", engine]],
    }
    with tempfile.TemporaryDirectory() as scratch:
        module, config = Path(scratch, "module"), Path(scratch, "terraformrc")
        generate(module, arguments.blocks, arguments.chain)
        config.write_text(
            f'provider_installation {{\nfilesystem_mirror {{\npath = "{toolchain}/with-template"\n}}\n}}\n'
        )
        environment = os.environ | {"TF_CLI_CONFIG_FILE": str(config), "CHECKPOINT_DISABLE": "1"}
        rounds = [[timed(c, module, environment) for c in contenders.values()] for _ in range(arguments.runs + 1)]
    print(f"{arguments.blocks} blocks: {rounds[-1][-1][2]}")
    medians = []
    for name, results in zip(contenders, zip(*rounds[1:], strict=True), strict=True):  # the first round warms caches
        medians.append([statistics.median(result[kind] for result in results) for kind in (0, 1)])
        print(f"{name:15} {medians[-1][0]:6.2f} s, CPU {medians[-1][1]:6.2f} s")
    print(f"{'ratio':15} {medians[1][0] / medians[0][0]:6.2f},   CPU {medians[1][1] / medians[0][1]:6.2f}")
    print(f"largest process {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024:6.0f} MB")


if __name__ == "__main__":
    main()
