"""Runs codemod on inputs that are large in one way, and compares how its CPU time and memory grow with the targets.

Usage: python benchmarks/growth.py [WORD...] [--runs N]. It exits 1 if a target is missed.
Only the shapes whose names hold a WORD are run. Terraform and its providers come from scripts/toolchain.
"""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import shapes
import trees
from measuring import Cost, measure, prepare

DRY_RUN = ("apply", "--dry-run", "--jobs", "1")
BULK = ("bulk", "repositories.txt", "--dry-run", "--jobs", "1", "--workdir", "../work")
MOST_GROWTH = 12  # of time and memory, for ten times the size
MOST_BYTES_A_BYTE = 30  # of memory above start-up


class Shape(NamedTuple):
    name: str
    files: Callable[[int], shapes.Files]
    size: int  # the larger run has ten times this
    command: tuple[str, ...] = DRY_RUN
    most_time: int = MOST_GROWTH
    is_one_large_file: bool = False
    exits: tuple[int, ...] = (0,)
    set_up: Callable[[Path], None] = lambda _: None


def _commit(folder: Path) -> None:
    git = ["git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com"]
    for arguments in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "A step"]):
        subprocess.run([*git, *arguments], cwd=folder, check=True)


def _as_repositories(folder: Path) -> None:
    for path in [folder / "repositories.txt", *folder.glob("*/main.tf")]:
        path.write_text(path.read_text().replace("HERE", folder.as_uri()))
    for main in folder.glob("*/main.tf"):
        _commit(main.parent)


def _with_a_migration(folder: Path) -> None:
    _commit(folder)
    subprocess.run(["codemod", "apply"], cwd=folder, check=True, capture_output=True)
    _commit(folder)


def _applied(folder: Path) -> None:
    for arguments in (["init"], ["apply", "-auto-approve"]):
        subprocess.run(["terraform", *arguments], cwd=folder, check=True, capture_output=True)


SHAPES = [
    Shape("locals of conditional merges", shapes.conditional_merges, 20),
    Shape("references on one line", shapes.references_on_one_line, 500),
    Shape("blocks that share a template", shapes.shared_template, 100, most_time=5),
    Shape("KB of a heredoc", shapes.heredoc, 55, is_one_large_file=True),
    Shape("KB of a heredoc, all tags", lambda size: shapes.heredoc(size, lines_to_a_tag=1), 55),
    Shape("KB of a template file", shapes.template_file, 55, is_one_large_file=True),
    Shape("KB of a .tf.json", shapes.tf_json, 100, is_one_large_file=True),
    Shape("blocks in a chain", shapes.chain, 60),
    Shape("blocks with marked vars", shapes.marked_attributes, 50),
    Shape("blocks that can be off", shapes.switched_off_blocks, 50),
    Shape("blocks on one local", shapes.blocks_on_one_local, 50),
    Shape("vars of one block", shapes.vars_of_one_block, 200),
    Shape("cloud-init parts", shapes.cloudinit_parts, 50),
    Shape("template_dirs", shapes.template_dirs, 30),
    Shape("calls of one module", shapes.calls_of_one_module, 200),
    Shape("roots of one module", shapes.roots_of_one_module, 100),
    Shape("nested modules", shapes.nested_modules, 60),
    Shape("Terragrunt units", shapes.terragrunt_units, 100),
    Shape("pinned modules", shapes.pinned_modules, 30),
    Shape("workflows without a folder", shapes.workflows_without_a_folder, 60),
    Shape("addresses in scripts", shapes.addresses_in_scripts, 50, exits=(0, 1)),
    Shape("modules named in scripts", shapes.modules_named_in_scripts, 60, exits=(0, 1)),
    Shape("children of one root", shapes.children_of_one_root, 60),
    Shape("blocks beside provisioners", shapes.provisioners, 50),
    Shape("calls of remote modules", shapes.remote_calls, 300),
    Shape("stacks, root modules", shapes.small_stacks, 30, ("stacks",), set_up=_commit),
    Shape("status, root modules", shapes.small_stacks, 30, ("status",), exits=(1,), set_up=_commit),
    Shape("blocks on the page", shapes.blocks, 100, (*DRY_RUN, "--html", "../page.html")),
    Shape(
        "verify --plan, template_dirs",
        shapes.plan_of_template_dirs,
        100,
        ("verify", "--plan", "plan.json"),
        exits=(0, 1),
    ),
    Shape("bulk, callers of 3 libraries", shapes.fleet, 6, BULK, exits=(0, 1), set_up=_as_repositories),
    Shape("verify, blocks in a chain", shapes.chain, 4, ("verify",)),
    Shape("audit, blocks in a commit", shapes.blocks, 10, ("audit",), set_up=_with_a_migration),
    Shape("rehearse, blocks in a stack", shapes.stack, 10, ("rehearse",), set_up=_applied),
]


def run(shape: Shape, scratch: Path, start_up: Cost, runs: int) -> bool:
    """Prints the shape's row, and says whether its targets hold."""
    inputs = [shape.files(size) for size in (shape.size, shape.size * 10)]
    folders = [trees.write(scratch / f"{SHAPES.index(shape)}-{n}", files) for n, files in enumerate(inputs)]
    for folder in folders:
        shape.set_up(folder)
    small, large = measure(
        [(["codemod", *shape.command], folder) for folder in folders],
        runs,
        before_each=lambda: shutil.rmtree(scratch / "work", ignore_errors=True),  # or bulk would resume
    )
    time, memory = large.cpu_seconds / small.cpu_seconds, large.megabytes / small.megabytes
    misses = [f"exit {cost.exit_code:.0f}" for cost in (small, large) if cost.exit_code not in shape.exits]
    if time > shape.most_time:
        misses.append(f"time over {shape.most_time}x")
    if memory > MOST_GROWTH:
        misses.append(f"memory over {MOST_GROWTH}x")
    row = f"{shape.name:30}{shape.size * 10:7}{large.cpu_seconds:8.2f}{large.megabytes:6.0f}{time:7.1f}x{memory:7.1f}x"
    if shape.is_one_large_file:
        factor = (large.megabytes - start_up.megabytes) * (1 << 20) / max(map(len, inputs[1].values()))
        row += f"{factor:8.0f}x"
        if factor > MOST_BYTES_A_BYTE:
            misses.append(f"over {MOST_BYTES_A_BYTE}x its size")
    print(f"{row:78}{'MISSED: ' + ', '.join(misses) if misses else 'ok'}", flush=True)
    return not misses


def use_the_toolchain(scratch: Path) -> None:
    root = Path(__file__).resolve().parent.parent
    toolchain = root / subprocess.check_output(["bash", root / "scripts/toolchain"], text=True).strip()
    config = scratch / "terraformrc"
    config.write_text(f'provider_installation {{\nfilesystem_mirror {{\npath = "{toolchain}/with-template"\n}}\n}}\n')
    os.environ["TF_CLI_CONFIG_FILE"] = str(config)
    os.environ["PATH"] = f"{toolchain / 'bin'}{os.pathsep}{os.environ['PATH']}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    prepare()
    chosen = [shape for shape in SHAPES if any(word in shape.name for word in arguments.words or [""])]
    print(f"{'':37}   CPU s    MB   against a tenth   memory\n{'':51}    time  memory   / size")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        use_the_toolchain(scratch)
        [start_up] = measure([(["codemod", *DRY_RUN], trees.module(scratch / "small"))], arguments.runs)
        held = [run(shape, scratch, start_up, arguments.runs) for shape in chosen]
    sys.exit(not all(held))


if __name__ == "__main__":
    main()
