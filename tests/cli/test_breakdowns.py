"""Whatever stops a run gives one message and exit 2, and no report gives a CI runner orders."""

import json
import os
import subprocess
import sys

import pytest

from support import ENVIRONMENT, codemod, python, read_tree, write_tree
from support.cli import BY_HAND, module

BROKEN = """
import builtins, sys
from codemod.cli import main
from codemod.engine import planner
def fail(*arguments):
    raise getattr(builtins, sys.argv[1])(28, "No space left on device")
planner.plan_group = fail
main(sys.argv[2:])
"""
IMPORTED = """
import sys
from codemod.cli import main
try:
    main(sys.argv[1:])
finally:
    print(*sys.modules, file=sys.stderr)
"""


def run(folder, program, *arguments, **streams):
    streams = streams or {"capture_output": True}
    return subprocess.run(
        [sys.executable, "-c", program, *arguments], cwd=folder, env=ENVIRONMENT, text=True, **streams
    )


@pytest.mark.parametrize(
    ("error", "jobs", "message"),
    [
        ("MemoryError", "1", "out of memory. Give it more, or run it on fewer modules at a time."),
        ("OSError", "2", "No space left on device"),
        ("KeyError", "2", "a fault in codemod; please report it: KeyError at <string>:6"),
        ("EOFError", "1", "a fault in codemod; please report it: EOFError at <string>:6"),
    ],
)
def test_an_unexpected_error_gives_one_line_and_exit_2(tmp_path, error, jobs, message):
    for name in "abc":
        module(tmp_path / name, "boot")
    before = read_tree(tmp_path)

    done = python(tmp_path, "-c", BROKEN, error, "apply", "--jobs", jobs)

    assert (done.returncode, done.stdout, done.stderr) == (2, "", f"Error: {message}\n")
    assert read_tree(tmp_path) == before


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_exit_2_even_if_the_message_cannot_be_written(tmp_path):
    with open("/dev/full", "w") as full:
        done = run(module(tmp_path, "boot"), "from codemod.cli import main; main()", "check", stdout=full, stderr=full)
    assert done.returncode == 2


@pytest.mark.skipif(os.name == "nt", reason="a colon is in no name there")
@pytest.mark.parametrize("name", ["::error::x", " ::error::x", "a\n::error::x", "##[error]x"])
def test_a_folder_name_is_no_command_for_a_runner(tmp_path, name):
    module(tmp_path / name / "plain", "boot")
    write_tree(tmp_path / name, {"left/main.tf": BY_HAND, "bad/.codemod.toml": "=", "bad/other.txt": ""})

    for arguments in (
        ["check"],
        ["check", f"{name}/bad"],
        ["apply", "--html", f"{name}/no/a"],
        ["apply", f"{name}/no"],
    ):
        done = codemod(tmp_path, *arguments)
        lines = (done.stdout + done.stderr).splitlines()
        assert any("error" in line for line in lines)
        assert [line for line in lines if line.lstrip().startswith("::") or "##[" in line] == []
    report = codemod(tmp_path, "check", "--format", "json").stdout
    assert "##[" not in report
    assert json.loads(report)["blocks"][0]["path"] == f"{name}/left/main.tf"


@pytest.mark.parametrize(
    ("argument", "spared"), [("--help", "codemod.analysis"), ("check", "codemod.transforms.checks")]
)
def test_what_is_not_needed_is_not_imported(tmp_path, argument, spared):
    imported = run(write_tree(tmp_path, {"main.tf": "locals {}\n"}), IMPORTED, argument).stderr.split()
    assert "codemod.cli.check" in imported
    assert spared not in imported
