"""`--provider-source` on a machine that can install a fork of the provider, but not the original."""

import os
import shutil

import pytest

from support import codemod, write_tree
from support.verify import commit_all, mirror_settings, template_file

FORK = "acme/template"
FOLDER = """
resource "template_dir" "d" {
  source_dir      = "${path.module}/in"
  destination_dir = "out"
}
"""
MODULE = {"main.tf": template_file("a = 1") + FOLDER, "t.tpl": "${a}.", "in/a.txt": "a\n"}


@pytest.fixture
def run(tmp_path, terraform):
    mirror = tmp_path / "mirror"
    fork = mirror / "registry.terraform.io" / FORK
    shutil.copytree(
        terraform.toolchain / "with-template/registry.terraform.io/hashicorp/template", fork, copy_function=os.symlink
    )
    commit_all(write_tree(tmp_path / "top", MODULE))
    (tmp_path / "repos.txt").write_text("top\n")
    settings = mirror_settings(tmp_path, mirror)
    return lambda *arguments: codemod(tmp_path, *arguments, "--engine", terraform.binary, env=settings)


@pytest.mark.parametrize(
    "command",
    [
        ["verify", "top"],
        ["apply", "top", "--verify"],
        ["bulk", "repos.txt", "--workdir", "work", "--dry-run", "--verify"],
        ["audit", "top"],
    ],
    ids=lambda command: command[0],
)
def test_a_fork_is_used_only_when_it_is_named(tmp_path, run, command):
    if command[0] == "audit":
        codemod(tmp_path, "apply", "top")
        commit_all(tmp_path / "top")
    refused = run(*command)
    assert refused.returncode == 2
    assert "cannot install hashicorp/template" in refused.stderr
    assert "--provider-source ADDRESS" in refused.stderr
    done = run(*command, "--provider-source", FORK)
    assert done.returncode == 0, done.stderr
    summaries = [path.read_text() for path in tmp_path.glob("work/**/*.md")]
    assert "2 same" in "".join([done.stdout, *summaries])


def test_a_fork_that_cannot_be_installed_is_named(run):
    done = run("verify", "top", "--provider-source", "registry.terraform.io/nobody/template")
    assert done.returncode == 2
    assert "cannot install registry.terraform.io/nobody/template" in done.stderr


@pytest.mark.parametrize("address", ["template", "", 'a/b" }', "a/b/c/d"])
def test_a_malformed_address_is_refused(tmp_path, address):
    done = codemod(tmp_path, "verify", "--provider-source", address)
    assert done.returncode == 2
    assert "[HOSTNAME/]NAMESPACE/TYPE" in done.stderr


def test_apply_takes_it_only_with_verify(tmp_path):
    done = codemod(tmp_path, "apply", "--provider-source", FORK)
    assert done.returncode == 2
    assert "--provider-source only has an effect with --verify" in done.stderr
