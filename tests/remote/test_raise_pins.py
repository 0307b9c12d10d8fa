"""`--raise-pins` in `apply`, and what the commands say of remote modules without it."""

import json
import subprocess

import pytest

from support import codemod, read_tree, write_tree
from support.servers.registry import library

USER = {"main.tf": 'data "template_file" "boot" {\n  template = "x"\n}\n'}
FREE = {"main.tf": 'locals {\n  boot = "x"\n}\n'}
LOCK = """\
provider "registry.terraform.io/hashicorp/local" {
  version = "2.1.0"
}

provider "registry.terraform.io/hashicorp/template" {
  version = "2.2.0"
}
"""


def call(source, name="app"):
    return f'module "{name}" {{\n  source = "{source}"\n}}\n'


def report_of(top, env, *arguments):
    return json.loads(codemod(top, *arguments, "--format", "json", env=env).stdout)


def test_a_registry_pin_rises_and_the_provider_goes(env, registry, tmp_path):
    needs = """\
terraform {
  required_providers {
    local = { source = "hashicorp/local", version = ">= 2.4" }
  }
}

data "cloudinit_config" "boot" {}
"""
    for version, files in {"1.0.0": USER, "1.1.0": USER, "1.2.0": {"main.tf": needs}, "1.3.0": FREE}.items():
        registry.publish("acme/eks/aws", version, files)
    main = """\
provider "template" {}

module "eks" {
  source    = "acme/eks/aws"
  version   = "1.0.0" # 1.0.0 since March
  providers = { template = template }
}
"""
    top = write_tree(tmp_path, {"main.tf": main, ".terraform.lock.hcl": LOCK})
    report = report_of(top, env, "apply", "--raise-pins")
    want = """\
module "eks" {
  source  = "acme/eks/aws"
  version = "1.2.0" # 1.2.0 since March
}
"""
    assert (top / "main.tf").read_text() == want and "template" not in (top / ".terraform.lock.hcl").read_text()
    [moved] = report["remote_modules"]
    assert (moved["action"], moved["version"], moved["new"], report["exit_code"]) == ("raised", "1.0.0", "1.2.0", 0)
    assert moved["lock_entries"] == ["hashicorp/cloudinit", "hashicorp/local >= 2.4 (2.1.0 is locked)"]
    assert report["verdicts"] == [] and "codemod rehearse" in report["next_steps"][0]


def test_with_both_options_a_pin_rises_where_it_can_and_the_rest_are_copied(env, tmp_path):
    minor = library(tmp_path / "minor", {"v1.0.0": USER, "v1.1.0": FREE})
    major = library(tmp_path / "major", {"v1.0.0": USER, "v2.0.0": FREE})
    top = write_tree(
        tmp_path / "repo", {"main.tf": call(f"{minor}?ref=v1.0.0", "a") + call(f"{major}?ref=v1.0.0", "b")}
    )
    done = codemod(top, "apply", "--raise-pins", "--dry-run", env=env)
    assert done.returncode == 1 and "v2.0.0 is free of it, but is a new major version" in done.stderr
    assert codemod(top, "apply", "--raise-pins", "--vendor", env=env).returncode == 0
    assert (top / "main.tf").read_text() == call(f"{minor}?ref=v1.1.0", "a") + call("./vendored/major-v1.0.0", "b")


def test_a_terragrunt_pin_rises_and_its_lock_entry_goes(env, registry, tmp_path):
    for version, files in {"1.0.0": USER, "1.1.0": FREE}.items():
        registry.publish("acme/eks/aws", version, files)
    unit = """\
locals {
  release = "1.0.0"
}

terraform {
  source = "tfr:///acme/eks/aws?version=${local.release}"
}
"""
    top = write_tree(tmp_path, {"dev/terragrunt.hcl": unit, "dev/.terraform.lock.hcl": LOCK})
    assert report_of(top, env, "apply", "--raise-pins")["exit_code"] == 0
    assert (top / "dev/terragrunt.hcl").read_text() == unit.replace("1.0.0", "1.1.0")
    assert "template" not in (top / "dev/.terraform.lock.hcl").read_text()


def test_a_password_in_a_source_is_in_no_report(env, registry, tmp_path):
    source = f"git::http://me:hunter2@127.0.0.1:{registry.server_port}/lib.git?ref=v1"
    done = codemod(write_tree(tmp_path, {"main.tf": call(source)}), "apply", "--raise-pins", env=env)
    assert done.returncode == 1 and "T208" in done.stdout and "hunter2" not in done.stdout + done.stderr


@pytest.mark.parametrize("command", ["apply", "check"])
def test_without_the_options_nothing_is_fetched_and_the_report_says_so(env, registry, tmp_path, command):
    registry.publish("acme/eks/aws", "1.0.0", USER)
    top = write_tree(tmp_path, {"main.tf": call("acme/eks/aws")})
    done = codemod(top, command, env=env)
    assert "Not inspected: 1 remote module" in done.stdout and "codemod status" in done.stdout
    assert [one["address"] for one in report_of(top, env, command)["uninspected_modules"]] == ["module.app"]
    assert registry.requests == []


@pytest.mark.parametrize("is_remote", [True, False])
def test_check_reads_terragrunts_cache_while_it_is_current(env, tmp_path, is_remote):
    source = library(tmp_path / "lib", {"v1": {"a/main.tf": USER["main.tf"]}, "v2": {"a/main.tf": FREE["main.tf"]}})
    unit = f'terraform {{\n  source = "{f"{source}//a?ref=v1" if is_remote else "../modules//addons"}"\n}}\n'
    files = {"dev/terragrunt.hcl": unit} | (
        {} if is_remote else {"modules/addons/main.tf": call(f"{source}//a?ref=v1")}
    )
    top = write_tree(tmp_path / "repo", files)
    subprocess.run(["terragrunt", "run", "--tf-path", "terraform", "--", "init"], cwd=top / "dev", capture_output=True)
    report = report_of(top, env, "check")
    address = "terraform.source" if is_remote else "module.app"
    assert [(one["cause"], one["address"]) for one in report["findings"]] == [("T203.uses-provider", address)]
    assert report["uninspected_modules"] == []
    write_tree(top, {name: text.replace("ref=v1", "ref=v2") for name, text in files.items()})
    report = report_of(top, env, "check")
    assert (report["findings"], len(report["uninspected_modules"])) == ([], 1)


def test_the_lock_entry_of_a_fork_that_a_remote_module_uses_stays(tmp_path):
    fork = 'provider "registry.terraform.io/cloudposse/template" {\n  version = "2.2.0"\n}\n'
    write_tree(tmp_path, {"main.tf": USER["main.tf"] + call("acme/eks/aws"), ".terraform.lock.hcl": fork + "\n" + LOCK})
    codemod(tmp_path, "apply")
    lock = read_tree(tmp_path)[".terraform.lock.hcl"]
    assert b"cloudposse/template" in lock and b"hashicorp/template" not in lock


def test_after_cleaning_a_lock_file_apply_points_to_state(tmp_path):
    assert "codemod state" in codemod(write_tree(tmp_path, FREE | {".terraform.lock.hcl": LOCK}), "apply").stdout


def test_an_output_that_may_be_sensitive_says_how_to_find_out(tmp_path):
    main = """\
module "db" {
  source = "acme/db/aws"
}

data "template_file" "boot" {
  template = "host=$${host}"
  vars     = { host = module.db.password }
}

output "boot" {
  value = data.template_file.boot.rendered
}
"""
    report = report_of(write_tree(tmp_path, {"main.tf": main, "terraform.tfvars": ""}), {}, "apply")
    [note] = [finding["message"] for finding in report["findings"] if finding["code"] == "T905"]
    assert "run `terraform get` in the root module before you migrate" in note


@pytest.mark.parametrize("option", ["--raise-pins", "--vendor"])
def test_a_lock_entry_goes_once_the_remote_modules_are_fetched_and_free(env, tmp_path, option):
    source = library(tmp_path / "lib", {"v1": FREE})
    files = {"main.tf": call("./child"), "child/main.tf": call(f"{source}?ref=v1"), ".terraform.lock.hcl": LOCK}
    top = write_tree(tmp_path / "repo", files)
    assert "T207" in codemod(top, "apply", env=env).stdout
    assert codemod(top, "apply", option, env=env).returncode == 0
    assert "template" not in (top / ".terraform.lock.hcl").read_text()


def test_code_on_a_fork_is_not_said_to_need_the_archived_provider(tmp_path):
    fork = """\
terraform {
  required_providers {
    template = { source = "cloudposse/template" }
  }
}
"""
    lock = 'provider "registry.terraform.io/cloudposse/template" {\n  version = "2.2.0"\n}\n'
    done = codemod(write_tree(tmp_path, USER | {"versions.tf": fork, ".terraform.lock.hcl": lock}), "check")
    assert done.returncode == 0 and "No use of hashicorp/template" in done.stdout
    assert "cloudposse/template is a fork, so this does not need hashicorp/template" in done.stdout

    write_tree(tmp_path, {".terraform.lock.hcl": lock + lock.replace("cloudposse", "hashicorp")})
    done = codemod(tmp_path, "check")
    assert done.returncode == 1 and "No blocks, but 1 declaration" in done.stdout
