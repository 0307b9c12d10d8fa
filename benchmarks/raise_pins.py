"""Times `apply --raise-pins` over many tags of a library, beside a shell loop that checks each tag out and searches it.

    python benchmarks/raise_pins.py [--tags 300] [--megabytes 2] [--runs 3]

Every release edits the module, and only the last is free of the provider. It needs terraform or tofu on PATH.
"""

from __future__ import annotations

import argparse
import os
import random
import subprocess
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from measuring import Cost, prepare, run_once

USER = 'data "template_file" "boot" {\n  template = "x"\n}\n'
WORK_TREES = """
git clone --quiet --bare "$0" "$TMPDIR/lib.git" && cd "$TMPDIR/lib.git"
for tag in $(git tag --sort=version:refname); do
  git worktree add --quiet --detach "../$tag" "$tag"
  grep -q template_file "../$tag"/*.tf || break
done
"""


def make_library(folder: Path, tags: int, megabytes: int) -> None:
    def file(name: str, text: str) -> str:
        return f"M 644 inline {name}\ndata {len(text)}\n{text}\n"

    randomness, stream = random.Random(0), []
    for number in range(tags):
        stream.append("commit refs/heads/main\ncommitter test <test@example.com> 0 +0000\ndata 0\n")
        stream.append(file("main.tf", f"# Release {number}\n" + (USER if number < tags - 1 else "")))
        if number == 0:
            stream += [file(f"docs/{n}.md", randomness.randbytes(5 << 10).hex()) for n in range(megabytes * 100)]
            stream.append(file("variables.tf", "".join(f'variable "v{n}" {{\n  default = 1\n}}\n' for n in range(100))))
        stream.append(f"reset refs/tags/v1.{number}.0\nfrom refs/heads/main\n")
    subprocess.run(["git", "init", "--quiet", "--bare", "--initial-branch=main", folder], check=True)
    subprocess.run(["git", "fast-import", "--quiet"], cwd=folder, input="".join(stream).encode(), check=True)


def with_disk_use(command: list[str], folder: Path) -> tuple[Cost, float]:
    """Also gives the most megabytes that its temporary folder held, sampled twice a second."""
    sizes, finished = [0.0], threading.Event()

    def sample() -> None:
        with suppress(OSError):  # a file went away meanwhile
            sizes.append(sum(path.stat().st_size for path in Path(scratch).rglob("*") if path.is_file()) / (1 << 20))

    def watch() -> None:
        while not finished.wait(0.5):
            sample()

    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        os.environ["TMPDIR"] = scratch
        watcher = threading.Thread(target=watch)
        watcher.start()
        cost = run_once(command, folder)
        finished.set()
        watcher.join()
        sample()
    return cost, max(sizes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tags", type=int, default=300)
    parser.add_argument("--megabytes", type=int, default=2)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    prepare()
    with tempfile.TemporaryDirectory() as top:
        library, root = Path(top, "lib.git"), Path(top, "root")
        make_library(library, arguments.tags, arguments.megabytes)
        root.mkdir()
        commands = {
            "work trees": ["sh", "-c", WORK_TREES, library.as_uri()],
            "codemod": ["codemod", "apply", "--raise-pins"],
        }
        for name, command in commands.items():
            results = []
            for _ in range(arguments.runs):
                (root / "main.tf").write_text(f'module "lib" {{\n  source = "git::{library.as_uri()}?ref=v1.0.0"\n}}\n')
                results.append(with_disk_use(command, root))
            cost, disk = sorted(results)[len(results) // 2]
            print(f"{name:10}  {cost.seconds:6.1f} s  {cost.cpu_seconds:6.1f} CPU s  {disk:5.0f} MB on disk")
        assert f"v1.{arguments.tags - 1}.0" in (root / "main.tf").read_text(), "the pin was not raised"


if __name__ == "__main__":
    main()
