"""A rehearsal reads all that a real plan reads, and whatever it runs writes only to its private copy."""

import json
import re
import shutil
import subprocess
import sys
import time

import pytest

from support import ENVIRONMENT, Engine, write_tree
from support.live import BOOT, IGNORED, SECRET, Stack, checksums, under
from support.servers.registry import library

ARCHIVE = """\
variable "outputs" {}
data "archive_file" "zip" {
  for_each    = toset(var.outputs)
  type        = "zip"
  source_file = "boot.tpl"
  output_path = each.key
}
resource "terraform_data" "function" {
  for_each = toset(var.outputs)
  triggers_replace = {
    filename = data.archive_file.zip[each.key].output_path
    hash     = filebase64sha256(data.archive_file.zip[each.key].output_path)
    boot     = data.template_file.boot.rendered
  }
}
"""
READS_IGNORED = """\
variable "name" {}
data "template_file" "ignored" {
  template = "$${a} $${b} $${c} $${d}"
  vars = {
    a = file("${path.module}/../../beside/a.txt")
    b = join(",", fileset("${path.module}/build/parts", "*"))
    c = fileexists("${path.module}/build/${var.name}.txt")
    d = file(join("", ["bu", "ild/", "comp", "uted"]))
  }
}
resource "terraform_data" "ignored" {
  triggers_replace = data.template_file.ignored.rendered
}
"""


@pytest.fixture
def stack(terraform, tmp_path):
    return Stack(terraform, tmp_path)


def verdicts(stack, *arguments, **keywords):
    return [one["verdict"] for one in stack.rehearse(*arguments, **keywords)]


def engine_that(stack, before_plan):
    """An engine that runs a shell command before each plan."""
    path = stack.outside / "engine"
    path.write_text(f'#!/bin/sh\nif [ "$1" = plan ]; then {before_plan}; fi\nexec {stack.engine.binary} "$@"\n')
    path.chmod(0o755)
    return path


def test_archive_file_writes_through_no_link(stack):
    beside = write_tree(stack.outside / "beside", {"old.zip": "", "linked/old.zip": "", "file.zip": ""})
    stack.write({".gitignore": IGNORED + "build/\n*.zip\n"})
    (stack.top / "folder").symlink_to(beside / "linked")
    (stack.top / "file").symlink_to(beside / "file.zip")
    outputs = ["../../beside/old.zip", "../../beside/new/a.zip", "../folder/old.zip", "../file", "build/a.zip", "a.zip"]
    values = f"outputs = {json.dumps([*outputs, str(beside / 'absolute.zip')])}\n"
    stack.up(under("live", BOOT | {"zip.tf": ARCHIVE, "terraform.tfvars": values}), folder="live")
    shutil.rmtree(beside / "new")
    for path in [*beside.rglob("*.zip"), *stack.top.rglob("*.zip")]:
        path.write_text("the user's own")
    before = checksums(beside)
    assert verdicts(stack) == ["proved"]
    assert checksums(beside) == before


@pytest.mark.parametrize("more", [{}, {"zip.tf": ARCHIVE, "zip.auto.tfvars": 'outputs = ["build/a.zip"]\n'}])
def test_ignored_files_are_read_and_the_others_not_copied(stack, more):
    write_tree(stack.outside / "beside", {"a.txt": "a", "unread": ""})
    ignored = {"build/parts/b": "", "build/c.txt": "", "build/computed": "d", "build/unread": "", "venv/unread": ""}
    stack.write({".gitignore": IGNORED + "build/\nvenv/\n*.tfvars\n"})
    files = BOOT | ignored | more | {"read.tf": READS_IGNORED, "terraform.tfvars": 'name = "c"\n'}
    stack.up(under("live", files), folder="live")
    copied = stack.outside / "copied"
    engine = engine_that(stack, f"find {stack.temporary} -type f >>{copied}")
    [found] = stack.rehearse("--engine", str(engine))
    assert (found["verdict"], found["proved"]) == ("proved", 2)
    assert "boot.tpl" in copied.read_text()
    assert "unread" not in copied.read_text()


@pytest.mark.parametrize("place", ["../data/web", ".terraform-prod", "{outside}/data/web"])
def test_any_data_folder_stays_as_it_is(stack, place):
    """It starts path.module in a downloaded module, which must not look changed."""
    where = 'resource "terraform_data" "where" { triggers_replace = basename(dirname(dirname(path.module))) }\n'
    library(stack.outside / "library", {"v1": {"main.tf": where}})
    stack.env["TF_DATA_DIR"] = place.format(outside=stack.outside)
    stack.write({".gitignore": IGNORED + ".terraform-*\n"})
    stack.up(BOOT | {"call.tf": f'module "m" {{ source = "git::file://{stack.outside}/library?ref=v1" }}\n'})
    shutil.rmtree(stack.outside / "library")  # the download must do
    data = stack.top / stack.env["TF_DATA_DIR"]
    before = checksums(data)
    [found] = stack.rehearse()
    assert (found["verdict"], found["due_anyway"]) == ("proved", [])
    assert checksums(data) == before


def test_a_download_of_another_release_is_not_planned(stack):
    marker = 'resource "terraform_data" "release" { input = "%s" }\n'
    library(stack.outside / "library", {tag: {"main.tf": marker % tag} for tag in ("v1", "v2")})
    stack.up(BOOT | {"call.tf": f'module "m" {{ source = "git::file://{stack.outside}/library?ref=v1" }}\n'})
    stack.edit("call.tf", "v1", "v2")
    planned = stack.outside / "planned"
    engine = engine_that(stack, f"cat .terraform/modules/m/main.tf >>{planned}")
    subprocess.run(
        [sys.executable, "-m", "codemod", "rehearse", "--engine", engine],
        cwd=stack.top,
        env=ENVIRONMENT | stack.environment(),
        capture_output=True,
    )
    assert planned.read_text().startswith(marker % "v2")


def test_root_modules_with_the_same_providers_share_one_init(stack):
    pet = 'resource "random_pet" "name" {}\nmodule "m" { source = "../m" }\n'
    stack.write({"m/main.tf": 'output "a" { value = 1 }\n'})
    for name in "abc":
        stack.up(under(name, BOOT | {"pet.tf": pet}), folder=name)
    stack.git("clean", "-qfdx", "-e", "*.tfstate")
    log, engine = stack.outside / "log", stack.outside / "engine"
    engine.write_text(f'#!/bin/sh\necho "$1" >>{log}\nexec {stack.engine.binary} "$@"\n')
    engine.chmod(0o755)
    assert verdicts(stack, "--engine", str(engine)) == ["proved"] * 3
    assert [log.read_text().split().count(command) for command in ("init", "plan")] == [1, 3]


@pytest.mark.parametrize("program", ["bin/terraform", "1.5/bin/terraform", "bin/tofu"])
def test_a_provider_that_only_state_names(toolchain, tmp_path, program):
    stack = Stack(Engine(toolchain, program), tmp_path)
    stack.up(BOOT | {"pet.tf": 'resource "random_pet" "name" {}\n'})
    stack.git("rm", "-q", "pet.tf", ".terraform.lock.hcl")
    stack.commit()
    stack.git("clean", "-qfdx", "-e", "*.tfstate")
    [found] = stack.rehearse()
    assert [change["address"] for change in found["due_anyway"]] == ["random_pet.name"]


def test_a_plugin_dir_beside_the_repository(stack):
    stack.up(BOOT | {"zip.tf": ARCHIVE, "terraform.tfvars": 'outputs = ["out/a.zip"]\n'})
    stack.git("clean", "-qfdx", "-e", "*.tfstate")
    (stack.outside / "plugins").symlink_to(stack.engine.toolchain / "without-template")
    env = stack.providers(stack.temporary) | {"TF_CLI_ARGS_init": "-plugin-dir ../plugins"}
    assert verdicts(stack, env=env) == ["proved"]


def test_the_wrapper_of_setup_terraform_never_sees_state(stack):
    stack.up(BOOT)
    (folder := stack.outside / "action").mkdir()
    (folder / "terraform-bin").symlink_to(stack.engine.binary)
    output = stack.outside / "output"
    (folder / "terraform").write_text(f'#!/bin/sh\n{folder}/terraform-bin "$@" | tee -a {output}\n')
    (folder / "terraform").chmod(0o755)
    assert verdicts(stack, "--engine", str(folder / "terraform")) == ["proved"]
    assert not output.exists()


def test_another_wrapper_cannot_reach_the_outputs_of_the_step(stack):
    stack.up(BOOT)
    output, engine = stack.outside / "output", stack.outside / "engine"
    output.touch()
    engine.write_text(f'#!/bin/sh\n{stack.engine.binary} "$@" | tee -a "$GITHUB_OUTPUT"\n')
    engine.chmod(0o755)
    assert verdicts(stack, "--engine", str(engine), env={"GITHUB_OUTPUT": str(output)}) == ["proved"]
    assert output.read_text() == ""


def test_the_next_run_removes_the_state_that_a_killed_run_left(stack):
    stack.up(BOOT)
    started, released = stack.outside / "started", stack.outside / "released"
    engine = engine_that(stack, f"touch {started}; until [ -e {released} ]; do sleep 0.05; done; exit 1")
    write_tree(stack.temporary, {"codemod-notes/keep.txt": ""})

    def copies():
        return [path for path in stack.temporary.rglob("*.tfstate") if SECRET in path.read_text()]

    command = [sys.executable, "-m", "codemod", "rehearse", "--engine", engine]
    with subprocess.Popen(command, cwd=stack.top, env=ENVIRONMENT | stack.environment()) as run:
        try:
            while not started.exists() and run.poll() is None:
                time.sleep(0.02)
            alive = copies()
            stack.codemod("rehearse")
            assert alive and copies() == alive
        finally:
            run.kill()
            run.wait()
            released.touch()
    stack.codemod("rehearse")
    assert [path.name for path in stack.temporary.glob("codemod*")] == ["codemod-notes"]


def test_an_error_has_no_colour_and_no_private_path(stack):
    stack.up(BOOT)
    stack.write({"bad.tf": 'module "m" {\n  source = "git::file:///nowhere/library"\n}\n'})
    error = stack.rehearse(status=2)[0]["error"]
    assert "nowhere/library" in error
    assert not [mark for mark in ("\x1b", "│", str(stack.temporary), "tree-") if mark in error]


def test_a_provider_that_the_lock_file_does_not_allow_is_never_started(stack):
    stack.up(BOOT | {"pet.tf": 'resource "random_pet" "name" {}\n'})
    stack.git("clean", "-qfdx", "-e", "*.tfstate")
    lock = (stack.top / ".terraform.lock.hcl").read_text()
    stack.write({".terraform.lock.hcl": re.sub(r'"h1:.{4}', '"h1:AAAA', lock)})
    engine = engine_that(stack, f"touch {stack.outside}/planned")
    assert "checksums" in stack.rehearse("--engine", str(engine), status=2)[0]["error"]
    assert not (stack.outside / "planned").exists()
