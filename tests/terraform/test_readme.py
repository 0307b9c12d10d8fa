"""The README's commands run, and print what it shows."""

import os
import re
import shlex
import shutil
import subprocess
import sys

from support import ROOT, codemod
from support.bulk import SIMPLE, Site
from support.live import BOOT, Stack
from support.source import copy_of_source

README = (ROOT / "README.md").read_text()
FIRST_RUN, TESTS, STACKS, FLEET = (block.splitlines() for block in re.findall(r"(?s)```sh\n(.*?)```", README))


def arguments(line):
    program, *rest = shlex.split(line, comments=True)
    assert program == "codemod"
    return rest


def test_the_first_command_needs_only_pipx(toolchain, tmp_path):
    clone = copy_of_source(tmp_path / "clone")
    shutil.copytree(ROOT / "example", clone / "example")
    path = os.pathsep.join([str(toolchain / "bin"), os.environ["PATH"]])
    env = os.environ | {"PATH": path, "PIPX_HOME": str(tmp_path / "pipx"), "PIPX_DEFAULT_BACKEND": "pip"}
    command = [sys.executable, "-m", *shlex.split(FIRST_RUN[0])]
    done = subprocess.run(command, cwd=clone, env=env, capture_output=True, text=True)
    assert done.returncode == 1, done.stdout + done.stderr
    assert "`init` still needs hashicorp/template" in done.stdout and "`codemod apply example`" in done.stdout


def test_ci_runs_the_test_command():
    script = (ROOT / ".ci/run").read_text().replace(" --quiet", "").splitlines()
    assert [step for step in TESTS[0].split(" && ") if step not in script] == []


def test_the_example_prints_what_is_shown():
    ((command, shown),) = re.findall(r"(?s)```console\n\$ (.*?)\n(.*?)```", README)
    done = codemod(ROOT, *arguments(command))
    assert (done.returncode, done.stdout + done.stderr) == (0, shown)
    assert "README" not in shown


def test_the_commands_for_stacks(terraform, tmp_path):
    stack = Stack(terraform, tmp_path)
    stack.up(BOOT)
    for line in STACKS:
        stack.codemod(*arguments(line))
    stack.tf("init", providers="without-template")
    stack.tf("plan", "-detailed-exitcode", providers="without-template")


def test_the_commands_for_a_fleet(tmp_path):
    site = Site(tmp_path)
    site.list(site.remote("web", SIMPLE))
    statuses = []
    for line in FLEET:
        done = codemod(site.root, *arguments(line), env=site.env)
        assert done.returncode == 0, done.stdout + done.stderr
        statuses.append(site.rows[0]["status"])
    assert statuses == ["planned", "opened", "opened"]
