"""Each generation of Terragrunt, from a fresh clone, on a machine without the template provider."""

import json
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from codemod.live.stacks.connection import Connection, connect
from codemod.live.stacks.finding import stacks_of
from codemod.live.stacks.invocation import invocation
from codemod.live.stacks.roots import root_at
from codemod.programs.cancelling import private_folder
from support.live import BOOT, IGNORED, Stack, checksums, under
from support.servers.cloud import mock_cloud
from support.servers.hcp import mock_hcp
from support.servers.registry import library
from support.toolchain import install

ROOT = """\
locals {
  remote = run_cmd("git", "config", "--get", "remote.origin.url")
  first  = run_cmd("--terragrunt-quiet", "git", "rev-list", "--max-parents=0", "HEAD")
  tagged = run_cmd("--terragrunt-quiet", "git", "tag", "--force", "made-by-the-code")
}
download_dir     = "${get_repo_root()}/../downloads"
terraform_binary = "terraform"
remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { path = "${get_repo_root()}/states/${path_relative_to_include()}.tfstate" }
}
inputs = { origin = "${local.remote} ${local.first}" }
"""
BASE = """\
include "root" { path = find_in_parent_folders("root.hcl") }
terraform { source = "git::file://LIBRARY?ref=v1" }
"""
APP = """\
include "root" { path = find_in_parent_folders("root.hcl") }
terraform {
  source = "../../modules//app"
  extra_arguments "values" {
    commands           = get_terraform_commands_that_need_vars()
    optional_var_files = ["local.tfvars", "missing.tfvars"]
  }
}
dependency "base" { config_path = "../base" }
inputs = { base = dependency.base.outputs.boot }
"""
APP_MODULE = """\
variable "origin" {}
variable "base" {}
variable "size" { default = "small" }
data "template_file" "boot" {
  template = "$${origin} $${base} $${size}"
  vars     = { origin = var.origin, base = var.base, size = var.size }
}
resource "terraform_data" "server" { triggers_replace = data.template_file.boot.rendered }
"""
IN_A_BUCKET = """\
remote_state {
  backend = "s3"
  config = {
    bucket                      = "missing"
    key                         = "web"
    region                      = "us-east-1"
    endpoint                    = "URL"
    force_path_style            = true
    skip_credentials_validation = true
    skip_metadata_api_check     = true
    skip_requesting_account_id  = true
  }
}
"""
GENERATES_ITS_BACKEND = """\
generate "backend" {
  path      = "backend.tf"
  if_exists = "overwrite"
  contents  = <<-EOT
    terraform {
      backend "local" { path = "${get_terragrunt_dir()}/own.tfstate" }
    }
  EOT
}
"""
READS_BASE = """\
dependency "base" {
  config_path  = "../base"
  mock_outputs = { boot = "mock" }
}
inputs = { origin = "", base = dependency.base.outputs.boot }
"""
ON_HCP = """\
terraform {
  cloud {
    hostname     = "localhost"
    organization = "acme"
    workspaces { name = "base" }
  }
}
"""
OUTPUT = {"output.tf": 'output "boot" { value = sha256(data.template_file.boot.rendered) }\n'}


@pytest.fixture(params=["terragrunt-0.67", "terragrunt-0.85", "current"])
def stack(request, terraform, tmp_path):
    stack = Stack(terraform, tmp_path)
    if request.param != "current":
        (tmp_path / "bin").mkdir()
        (tmp_path / "bin/terragrunt").symlink_to(install(request.param) / request.param / "bin/terragrunt")
    stack.env |= {"PATH": f"{tmp_path}/bin:{stack.env['PATH']}", "TERRAGRUNT_TFPATH": terraform.binary}
    return stack


def apply(stack, *units):
    for unit in units:
        stack.run("terragrunt", "apply", "-auto-approve", folder=unit)
    stack.commit()


def test_from_a_fresh_clone_to_a_clean_state(stack):
    library(stack.outside / "library", {"v1": BOOT | OUTPUT})
    units = {
        "root.hcl": ROOT,
        "base/terragrunt.hcl": BASE.replace("LIBRARY", str(stack.outside / "library")),
        "app/terragrunt.hcl": APP,
        "app/local.tfvars": 'size = "large"\n',
    }
    ignored = IGNORED + "states/\nlocal.tfvars\n"
    stack.write(under("live", units) | {"modules/app/main.tf": APP_MODULE, ".gitignore": ignored})
    stack.commit()
    stack.git("remote", "add", "origin", stack.outside / "origin.git")
    apply(stack, "live/base", "live/app")
    stack.git("tag", "--delete", "made-by-the-code")
    stack.run("rm", "-r", stack.outside / "downloads")
    del stack.env["TG_TF_PATH"], stack.env["TERRAGRUNT_TFPATH"]

    [found] = json.loads(stack.codemod("rehearse", "live/app", "--format=json"))["workspaces"]
    assert (found["verdict"], found["proved"], found["state"]) == ("proved", 1, "states/app.tfstate")
    stack.codemod("apply", status=1)  # base still needs the provider
    stack.commit()
    before = checksums(stack.top)
    assert "data.template_file.boot" in stack.codemod("state", "live/app", status=1)
    assert "live/app" in stack.codemod("status", "live/app", status=1)
    assert checksums(stack.top) == before
    stack.codemod("state", "--apply", "live/app")
    assert [path.name for path, digest in checksums(stack.top).items() if before.get(path) != digest] == ["app.tfstate"]
    assert "hashicorp/template" not in (stack.top / "states/app.tfstate").read_text()
    assert not (stack.outside / "downloads").exists()


def test_units_without_a_source_or_a_remote_state_block(stack):
    """The first generates its backend, and the second keeps its state where Terragrunt runs the engine."""
    stack.write(under("base", BOOT | OUTPUT | {"terragrunt.hcl": GENERATES_ITS_BACKEND}))
    stack.write({".gitignore": IGNORED + "backend.tf\n", "app/terragrunt.hcl": READS_BASE, "app/main.tf": APP_MODULE})
    apply(stack, "base", "app")
    (stack.top / "base/backend.tf").unlink(missing_ok=True)
    assert [(one["root"], one["verdict"]) for one in stack.rehearse()] == [("app", "proved"), ("base", "proved")]
    stack.codemod("apply")
    stack.commit()
    stack.live("state", "--recursive", "--apply")
    states = [*stack.top.glob("base/own.tfstate"), *stack.top.glob("app/**/terraform.tfstate")]
    assert [path.read_text().count("hashicorp/template") for path in states] == [0, 0]
    assert not (stack.top / "base/backend.tf").exists()


def test_a_unit_keeps_its_backend_while_another_thread_asks_for_its_outputs(stack, monkeypatch):
    stack.write(under("base", BOOT | OUTPUT | {"terragrunt.hcl": GENERATES_ITS_BACKEND}))
    stack.write({".gitignore": IGNORED + "backend.tf\n", "app/terragrunt.hcl": READS_BASE, "app/main.tf": APP_MODULE})
    apply(stack, "base")
    for name, value in stack.environment().items():
        monkeypatch.setenv(name, value)
    [base], [app] = (stacks_of(root_at(str(stack.top / name))) for name in ("base", "app"))
    with private_folder() as scratch, ThreadPoolExecutor(1) as other_thread:
        call = invocation(base, base.root.path, tempfile.mkdtemp(dir=scratch))
        other_thread.submit(connect, app, scratch).result()
        assert Connection(base, call, scratch).settings.text("path") == str(stack.top / "base/own.tfstate")


@pytest.mark.parametrize("unit", ["", 'terraform { source = "../modules//base" }\n'], ids=["own code", "source"])
def test_a_dependency_without_a_backend_gives_its_outputs(stack, unit):
    stack.write(under("modules/base" if unit else "base", BOOT | OUTPUT) | {"base/terragrunt.hcl": unit})
    stack.write({".gitignore": IGNORED, "app/terragrunt.hcl": READS_BASE, "app/main.tf": APP_MODULE})
    apply(stack, "base", "app")
    before = checksums(stack.top)
    assert [(one["root"], one["verdict"]) for one in stack.rehearse("app")] == [("app", "proved")]
    assert checksums(stack.top) == before


def test_the_workspace_of_a_dependency_is_not_created(stack):
    stack.write(under("base", OUTPUT | BOOT | {"terragrunt.hcl": ""}))
    stack.write({".gitignore": IGNORED, "app/terragrunt.hcl": READS_BASE, "app/main.tf": APP_MODULE})
    apply(stack, "app")  # with the mock
    stack.write({"base/backend.tf": ON_HCP})
    with mock_hcp() as hcp:
        stack.cli_config = hcp.cli_config
        assert [one["verdict"] for one in stack.rehearse("app")] == ["proved"]
        assert hcp.writes == []


def test_a_missing_bucket_is_not_created(stack):
    with mock_cloud(install("cloud"), stack.outside) as cloud:
        # Old releases ignore AWS_ENDPOINT_URL. With the proxy they still reach nothing but the mock.
        stack.env |= cloud.env | {"HTTPS_PROXY": cloud.url, "TG_BACKEND_BOOTSTRAP": "true"}
        backend = 'terraform {\n  backend "s3" {}\n}\n'
        stack.write(BOOT | {"terragrunt.hcl": IN_A_BUCKET.replace("URL", cloud.url), "backend.tf": backend})
        stack.commit()
        assert "does not exist" in stack.rehearse(status=2)[0]["error"]
        stack.live("state", "--apply", status=2)
        assert "missing" not in cloud.request("GET", "/")


def test_an_error_names_the_real_file(stack):
    stack.write(BOOT | {"terragrunt.hcl": 'inputs = { a = file("missing.txt") }\n'})
    error = stack.rehearse(status=2)[0]["error"]
    assert "terragrunt.hcl line 1" in error
    assert "missing.txt" in error
    assert not [mark for mark in ("\x1b", "ERRO", str(stack.temporary)) if mark in error]
