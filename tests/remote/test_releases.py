"""The lowest release that is free of the provider."""

import json

import pytest

from codemod.remote.calls import Call
from codemod.remote.cli_config import CliConfig
from codemod.remote.downloads import Downloads
from codemod.remote.upstream import Upstream
from support import write_tree
from support.servers.registry import HOST, git, library

USER = {"main.tf": 'data "template_file" "boot" {\n  template = "x"\n}\n'}
FREE = {"main.tf": 'locals {\n  boot = "x"\n}\n'}


def upgrade(tmp_path, source, version="", installed=""):
    found = Upstream(Downloads(str(tmp_path))).upgrade(Call("", "m", source, version), installed=installed)
    assert not list(tmp_path.glob("history-*/*.tf")), "no work tree is needed"
    return found


def calling(source):
    return {"main.tf": f'module "inner" {{\n  source = "{source}"\n}}\n'}


@pytest.mark.parametrize(
    ("releases", "sentence"),
    [
        ({"v1.1.0": {}, "v1.2.0-rc1": FREE, "v1.2.0": {}, "v1.10.0": {}}, "v1.2.0 is free of it"),
        ({"v2.0.0": FREE}, "v2.0.0 is free of it, but is a new major version, so raise that pin by hand"),
        ({"v1.1.0": {}}, "no later release is free of it"),
        ({"v1.1.0": {"main.tf": None, "README.md": "Moved."}}, "no later release is free of it"),
        ({"v1.1.0": calling("./a") | {"a/main.tf": USER["main.tf"]}, "v1.2.0": FREE}, "v1.2.0 is free of it"),
        (
            {"v1.1.0": {"main.tf": 'data "template_file" "boot" {\n'}},
            "v1.1.0 is the first release that may be free of it, but its code was not read: main.tf does not parse",
        ),
    ],
)
def test_git_tags(tmp_path, releases, sentence):
    source = library(tmp_path / "lib", {"v1.0.0": USER} | releases)
    assert upgrade(tmp_path, f"{source}?ref=v1.0.0").sentence == sentence


def test_a_release_is_free_only_with_all_that_it_calls(tmp_path):
    inner = library(tmp_path / "inner", {"v1.0.0": USER, "v1.0.1": FREE})
    steps = {"v3.0.0": "v1.0.0", "v3.1.0": "v1.0.0", "v3.2.0": "v1.0.1"}
    outer = library(tmp_path / "outer", {tag: calling(f"{inner}?ref={ref}") for tag, ref in steps.items()})
    assert upgrade(tmp_path, f"{outer}?ref=v3.0.0").release == "v3.2.0"


def test_a_nested_module_that_cannot_be_read_is_not_free(tmp_path):
    source = library(tmp_path / "lib", {"v1.0.0": USER, "v1.1.0": calling(f"git::file://{tmp_path}/gone")})
    found = upgrade(tmp_path, f"{source}?ref=v1.0.0")
    assert (found.outcome, found.release, found.can_be_raised) == ("unknown", "v1.1.0", False)
    assert f"it calls git::file://{tmp_path}/gone, which was not read" in found.problem


def test_a_linked_file_counts(tmp_path):
    source = library(tmp_path / "lib", {"v1.0.0": {"a/main.tf": USER["main.tf"], "shared/boot.tf": USER["main.tf"]}})
    (tmp_path / "lib/a/main.tf").unlink()
    (tmp_path / "lib/a/main.tf").symlink_to("../shared/boot.tf")
    library(tmp_path / "lib", {"v1.1.0": {}, "v1.2.0": {"shared/boot.tf": FREE["main.tf"]}})
    assert upgrade(tmp_path, f"{source}//a?ref=v1.0.0").release == "v1.2.0"


def test_a_commit_stays_a_commit_and_a_branch_is_not_raised(tmp_path):
    source = library(tmp_path / "lib", {"v1.0.0": USER, "v1.1.0": FREE})
    old, new = (git(tmp_path / "lib", "rev-parse", tag)[:10] for tag in ("v1.0.0", "v1.1.0"))
    assert upgrade(tmp_path, f"{source}?ref={old}").pin == new
    git(tmp_path / "lib", "branch", "stable", "v1.0.0")
    found = upgrade(tmp_path, f"{source}?ref=stable")
    assert (found.release, found.can_be_raised) == ("v1.1.0", False)


@pytest.mark.parametrize("is_archive", [True, False])
def test_registry_releases(env, registry, tmp_path, is_archive):
    releases = {"v1.0.0": USER, "v1.0.1": USER, "v1.1.0": FREE, "v1.2.0": FREE}
    library(tmp_path / "lib", releases)
    registry.publish_tags("acme/eks/aws", tmp_path / "lib")
    for tag, files in releases.items() if is_archive else ():
        registry.publish("acme/eks/aws", tag[1:], files)
    assert upgrade(tmp_path, "acme/eks/aws", "1.0.0")[:3] == ("found", "1.1.0", "1.1.0")
    assert upgrade(tmp_path, f"{HOST}/acme/eks/aws", "~> 1.0.0").pin == "~> 1.1.0"
    assert upgrade(tmp_path, "acme/eks/aws", "~> 1.0", installed="1.0.1").pin == "~> 1.1"
    assert upgrade(tmp_path, f"tfr://{HOST}/acme/eks/aws?version=1.0.0").pin == "1.1.0"
    assert "HTTP 404" in upgrade(tmp_path, "acme/other/aws", "1.0.0").problem


def test_a_private_registry_needs_its_token(registry, tmp_path, monkeypatch):
    library(tmp_path / "lib", {"v1.0.0": USER, "v1.1.0": FREE})
    registry.publish_tags("acme/eks/aws", tmp_path / "lib")
    home = write_tree(tmp_path / "home", {".terraformrc": registry.cli_config(with_token=False)})
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.delenv("TF_CLI_CONFIG_FILE", raising=False)
    source = f"{HOST}/acme/eks/aws"
    assert upgrade(tmp_path, source, "1.0.0").problem == f"{HOST} answered with HTTP 401; run `terraform login {HOST}`"
    login = json.dumps({"credentials": {HOST: {"token": registry.token}}})
    write_tree(home, {".terraform.d/credentials.tfrc.json": login})
    assert upgrade(tmp_path, source, "1.0.0").release == "1.1.0"


def test_tokens_come_in_the_engines_order(tmp_path, monkeypatch):
    config = """\
credentials "a.example.com" {
  token = "from-file"
}
credentials_helper "vault" {
  args = ["--role", "ci"]
}
"""
    helper = ".terraform.d/plugins/terraform-credentials-vault"
    write_tree(tmp_path, {".terraformrc": config, helper: '#!/bin/sh\necho "{\\"token\\": \\"$*\\"}"\n'})
    (tmp_path / helper).chmod(0o755)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("TF_CLI_CONFIG_FILE", raising=False)
    assert CliConfig(is_tofu=False).token("a.example.com") == "from-file"
    assert CliConfig(is_tofu=False).token("my-b.example.com") == "--role ci get my-b.example.com"
    monkeypatch.setenv("TF_TOKEN_my__b_example_com", "from-variable")
    assert CliConfig(is_tofu=False).token("my-b.example.com") == "from-variable"
