"""Times `codemod bulk` on fleets whose repositories pin each other, beside another installation of codemod.

    python benchmarks/bulk_waves.py layers  [--baseline PATH/TO/codemod] [--sizes 15 150]
    python benchmarks/bulk_waves.py waiting [--baseline PATH/TO/codemod] [--sizes 1000] [--as-remote]

layers: each repository has a template block and pins the five before it. The time should grow as their number does.
waiting: all repositories pin one library that uses the provider. The second run is timed, in which nothing is new.
`git ls-remote` on each is the least that can tell so of a repository on another machine.

The repositories are on disk. With --as-remote they are listed by https addresses that git rewrites to those folders,
so that bulk asks them as it asks a server.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

from measuring import Cost, prepare, run_once

MODULE = """variable "name" {
  type = string
}

data "template_file" "boot" {
  template = file("${path.module}/boot.tpl")

  vars = {
    name = var.name
  }
}

resource "terraform_data" "server" {
  triggers_replace = data.template_file.boot.rendered
}

output "boot" {
  value = data.template_file.boot.rendered
}
"""
CALL = """
module "m%d" {
  source = "git::%s?ref=v1.0.0"

  name = var.name
}
"""
LIBRARY = {"main.tf": MODULE, "boot.tpl": "hostname ${name}\n"}
CALLER = {"main.tf": 'variable "name" {\n  type = string\n}\n'}


def publish(bare: Path, files: dict[str, str], calls: dict[int, str]) -> None:
    files = files | {"main.tf": files["main.tf"] + "".join(CALL % call for call in calls.items())}
    stream = ["commit refs/heads/main\ncommitter A <a@example.com> 1000000000 +0000\ndata 5\nWork\n"]
    stream += [f"M 644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in files.items()]
    stream.append("reset refs/tags/v1.0.0\nfrom refs/heads/main\n")
    subprocess.run(["git", "init", "--quiet", "--bare", "--template=", "--initial-branch=main", bare], check=True)
    subprocess.run(["git", "-C", bare, "fast-import", "--quiet"], input="".join(stream).encode(), check=True)


def generate(folder: Path, shape: str, size: int, *, as_remote: bool = False) -> None:
    base = "https://git.example.com" if as_remote else folder.as_uri()
    os.environ.update(GIT_ALLOW_PROTOCOL="file", GIT_CONFIG_COUNT="1", GIT_CONFIG_VALUE_0="https://git.example.com")
    os.environ["GIT_CONFIG_KEY_0"] = f"url.{folder.as_uri()}.insteadOf"
    urls = [f"{base}/r{number}.git" for number in range(size)]
    publish(folder / "r0.git", LIBRARY, {})
    for number in range(1, size):
        files, called = (LIBRARY, range(max(0, number - 5), number)) if shape == "layers" else (CALLER, [0])
        publish(folder / f"r{number}.git", files, {index: urls[index] for index in called})
    (folder / "repos.txt").write_text("\n".join(urls) + "\n")


def bulk(program: str, folder: Path, shape: str) -> Cost:
    command = [program, "bulk", "repos.txt", "--workdir", tempfile.mkdtemp(dir=folder), "--exit-zero"]
    command += ["--jobs", str(os.cpu_count())]
    costs = [run_once(command, folder) for _ in range(2 if shape == "waiting" else 1)]
    if any(cost.exit_code for cost in costs):
        raise SystemExit(f"{' '.join(command)} failed")
    return costs[-1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shape", choices=["layers", "waiting"])
    parser.add_argument("--sizes", type=int, nargs="+", help="numbers of repositories")
    parser.add_argument("--baseline", type=os.path.abspath, help="another codemod to time beside this one")
    parser.add_argument("--as-remote", action="store_true", help="ask the repositories as a server is asked")
    given = parser.parse_args()
    prepare()
    print(f"{'':16} {'repositories':>12} {'seconds':>8} {'CPU s':>8}  growth from the first size")
    first: dict[str, Cost] = {}
    for size in given.sizes or ([15, 150] if given.shape == "layers" else [1000]):
        with tempfile.TemporaryDirectory() as scratch:
            generate(folder := Path(scratch), given.shape, size, as_remote=given.as_remote)
            costs = {"codemod bulk": bulk("codemod", folder, given.shape)}
            if given.baseline:
                costs["baseline"] = bulk(given.baseline, folder, given.shape)
            if given.shape == "waiting":
                ask_each = f"xargs -n 1 -P {os.cpu_count()} git ls-remote < repos.txt"
                costs["git ls-remote"] = run_once(["sh", "-c", ask_each], folder)
        for name, cost in costs.items():
            start = first.setdefault(name, cost)
            growth = f"{cost.seconds / start.seconds:.1f}x, CPU {cost.cpu_seconds / start.cpu_seconds:.1f}x"
            print(f"{name:16} {size:12} {cost.seconds:8.2f} {cost.cpu_seconds:8.2f}  {growth}", flush=True)


if __name__ == "__main__":
    main()
