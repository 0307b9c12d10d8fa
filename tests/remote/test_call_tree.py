"""Which remote modules a root module loads, and which downloads count."""

import json
import subprocess

import pytest

from codemod.analysis.downloaded import downloaded_modules
from codemod.remote.downloads import Downloads
from codemod.remote.tree import call_tree
from support import read_tree, write_tree
from support.servers.registry import library

USER = """\
variable "name" {}

data "template_file" "boot" {
  template = "x"
}
"""
FORK = """\
terraform {
  required_providers {
    template = { source = "cloudposse/template" }
  }
}
"""


def call(name, source, version=None):
    return f'module "{name}" {{\n  source = "{source}"\n' + (f'  version = "{version}"\n}}\n' if version else "}\n")


def tree_of(root, tmp_path, engine=None):
    (tmp_path / "scratch").mkdir(exist_ok=True)
    return call_tree(str(root), Downloads(str(tmp_path / "scratch"), engine))


@pytest.mark.parametrize("engine", ["terraform", "tofu"])
def test_each_module_has_its_chain_and_one_failure_hides_no_other(env, registry, tmp_path, engine):
    inner = library(tmp_path / "inner", {"v1.0.0": {"boot/main.tf": USER, "fork/main.tf": USER + FORK}})
    files = {"main.tf": call("nodes", "./nodes"), "nodes/main.tf": call("boot", f"{inner}//boot?ref=v1.0.0")}
    registry.publish("acme/eks/aws", "1.4.0", files)
    registry.publish("acme/eks/aws", "2.0.0", {"main.tf": ""})
    calls = call("gone", f"{inner}?ref=v9") + call("app", "./app") + call("fork", f"{inner}//fork?ref=v1.0.0")
    root = write_tree(tmp_path / "root", {"main.tf": calls, "app/main.tf": call("eks", "acme/eks/aws", "~> 1.0")})
    before = read_tree(root)
    found = tree_of(root, tmp_path, engine)
    assert [(module.address, module.version, module.needs_provider) for module in found] == [
        ("module.gone", "v9", None),
        ("module.app.module.eks", "1.4.0", False),
        ("module.app.module.eks.module.nodes", "1.4.0", False),
        ("module.app.module.eks.module.nodes.module.boot", "v1.0.0", True),
        ("module.fork", "v1.0.0", False),
    ]
    assert "v9" in found[0].problem and "main.tf.json" not in found[0].problem
    assert found[3].own_call.path == str(root / "app/main.tf")
    assert read_tree(root) == before and not (root / ".terraform").exists()


def test_a_download_is_used_while_it_matches(env, registry, tmp_path):
    registry.publish("acme/eks/aws", "1.0.0", {"modules/a/main.tf": 'data "template_file" "a" {}\n', "main.tf": ""})
    registry.publish("acme/eks/aws", "2.0.0", {"modules/a/main.tf": "", "main.tf": ""})
    root = write_tree(tmp_path / "root", {"main.tf": call("eks", "acme/eks/aws//modules/a", "1.0.0")})
    subprocess.run(["terraform", "get"], cwd=root, check=True, capture_output=True)
    registry.requests.clear()
    [module] = tree_of(root, tmp_path)
    assert (module.needs_provider, module.top, registry.requests) == (True, str(root / ".terraform/modules/eks"), [])
    write_tree(root, {"main.tf": call("eks", "acme/eks/aws//modules/a", "2.0.0")})
    assert [(module.version, module.needs_provider) for module in tree_of(root, tmp_path)] == [("2.0.0", False)]


def test_a_terragrunt_unit_leads_to_its_registry_module(env, registry, tmp_path):
    registry.publish("acme/eks/aws", "1.0.0", {"modules/a/main.tf": USER})
    unit = """\
terraform {
  source = "tfr:///acme/eks/aws//modules/a?version=1.0.0"
}
"""
    [module] = tree_of(write_tree(tmp_path / "unit", {"terragrunt.hcl": unit}), tmp_path)
    assert (module.address, module.version, module.needs_provider) == ("terraform.source", "1.0.0", True)


@pytest.mark.parametrize(
    ("source", "version", "recorded", "release", "counts"),
    [
        ("acme/eks/aws", "~> 1.2", "registry.terraform.io/acme/eks/aws", "1.3.0", True),
        ("acme/eks/aws", "~> 1.2", "registry.terraform.io/acme/eks/aws", "2.0.0", False),
        ("acme/eks/aws", "1.2.0", "acme/eks/aws", "1.2.0-rc1", False),
        ("acme/eks/aws", None, "registry.opentofu.org/acme/eks/aws", "1.2.0", True),
        ("acme/eks/aws//a", None, "registry.terraform.io/acme/eks/aws//b", "1.2.0", False),
        ("example.com/acme/eks/aws", None, "registry.terraform.io/acme/eks/aws", "1.2.0", False),
        ("github.com/acme/eks//a?ref=v1", None, "git::https://github.com/acme/eks.git//a?ref=v1", "", True),
        ("github.com/acme/eks/a?ref=v1", None, "git::https://github.com/acme/eks.git//a?ref=v1", "", True),
        ("git@github.com:acme/eks.git?ref=a/v1", None, "git::ssh://git@github.com/acme/eks.git?ref=a%2Fv1", "", True),
        ("git::https://example.com/eks?ref=v2", None, "git::https://example.com/eks?ref=v1", "", False),
        ("https://example.com/eks-2.zip", None, "https://example.com/eks-1.zip", "", False),
        ("/srv/modules/eks", None, "file:///srv/modules/eks", "", True),
        ("./eks", None, "git::https://example.com/eks?ref=v1", "", False),
    ],
)
def test_a_download_counts_only_for_its_source_and_version(tmp_path, source, version, recorded, release, counts):
    record = {"Key": "eks", "Source": recorded, "Version": release, "Dir": ".terraform/modules/eks"}
    cache = {".terraform/modules/modules.json": json.dumps({"Modules": [record]}), f"{record['Dir']}/main.tf": USER}
    write_tree(tmp_path, cache | {"main.tf": call("eks", source, version), "eks/main.tf": ""})
    assert [module.key for module in downloaded_modules(str(tmp_path))] == (["eks"] if counts else [])


@pytest.mark.parametrize(
    "damage", [{"Dir": ".terraform/modules/e\0ks"}, {"Dir": "\ud800"}, {"Version": "9" * 5000}, {"Key": "eks\0"}]
)
def test_a_damaged_entry_is_no_download(tmp_path, damage):
    record = {"Key": "eks", "Source": "acme/eks/aws", "Version": "1.0.0", "Dir": ".terraform/modules/eks"}
    manifest = json.dumps({"Modules": [record | damage]})
    cache = {".terraform/modules/modules.json": manifest, ".terraform/modules/eks/main.tf": USER}
    assert (
        downloaded_modules(str(write_tree(tmp_path, cache | {"main.tf": call("eks", "acme/eks/aws", "1.0.0")}))) == []
    )
