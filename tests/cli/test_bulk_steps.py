"""A pull request's steps work for its reader, and `codemod bulk` names the remote modules that it did not inspect."""

import json
import re

import pytest

from support import codemod
from support.bulk import CLEAN, SIMPLE, Site
from support.verify import mirror_settings

BACKEND = """terraform {
  backend "s3" {}
}
"""
CALL = """module "lib" {
  source = "%s"
}
"""
STACKS = """[[stack]]
name = "web-prod"
root = "live"
backend-config = ["prod.hcl", "access_key=s3cr3t"]
var-file = ["prod.tfvars"]
engine = "./engine"
env = { TOKEN = "s3cr3t" }

[[stack]]
name = "web-test"
root = "live"
backend-config = ["bucket=b", "key=test"]
"""
CLOUDINIT = """data "cloudinit_config" "boot" {
  part {
    content = "#!/bin/sh"
  }
}
"""
LOCK = """provider "registry.terraform.io/hashicorp/template" {
  version = "2.2.0"
}
"""


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def inside(folder, files):
    return {f"{folder}/{name}": text for name, text in files.items()}


def steps(site, index=0):
    return re.findall(r"(?m)^[0-9]\. (.*)", site.markdown(index))


def test_a_librarys_steps_are_verify_merge_release_and_they_run(site, toolchain):
    site.list(site.remote("library", inside("modules/boot", SIMPLE)))
    site.bulk()
    install, verify, merge, release = steps(site)
    assert (install[:7], merge[:5], release[:13]) == ("Install", "Merge", "Tag a release")
    assert "## Stacks" not in site.markdown()
    command = re.search("`codemod (verify .*?)`", verify)[1].split()
    env = mirror_settings(site.root, toolchain / "with-template")
    done = codemod(site.clone(), *command, "--engine", toolchain / "bin/terraform", env=env)
    assert (done.returncode, "1 same" in done.stdout) == (0, True), done.stdout + done.stderr


def test_a_root_modules_pull_request_lists_its_stacks(site):
    files = SIMPLE | {"backend.tf": BACKEND, "prod.hcl": 'bucket = "b"\nkey = "prod"\n', "prod.tfvars": ""}
    site.list(site.remote("live", inside("live", files) | {".codemod.toml": STACKS}))
    site.bulk("--dry-run")
    text = site.markdown()
    assert "| `web-prod` | `live` | `live/prod.hcl`, `live/prod.tfvars` |\n| `web-test` | `live` |  |\n" in text
    assert [step.split()[0] for step in steps(site)] == ["Install", "Run", "Merge", "After"]
    assert "GitHub action" in text and "s3cr3t" not in text and "Tag a release" not in text


def test_a_backend_block_for_the_units_of_another_repository_makes_no_root_module(site):
    site.release(library := site.remote("library", SIMPLE | {"backend.tf": BACKEND}), "v1.0.0")
    unit = f'terraform {{\n  source = "git::{library.as_uri()}?ref=v1.0.0"\n}}\n'
    site.list(library, site.remote("live", {"web/terragrunt.hcl": unit}))
    site.bulk("--dry-run", expect=1)
    assert "codemod verify" in steps(site)[1]


def test_a_raised_pin_names_the_lock_entry_that_it_needs(site):
    site.release(library := site.remote("library", SIMPLE), "v1.0.0")
    site.release(library, "v1.1.0", {"main.tf": CLOUDINIT})
    call = CALL % f"git::{library.as_uri()}?ref=v1.0.0"
    site.list(site.remote("app", {"main.tf": BACKEND + call, ".terraform.lock.hcl": LOCK}), library)
    site.bulk("--dry-run", "--raise-pins")
    assert steps(site)[1].startswith("The new releases need lock file entries for `hashicorp/cloudinit`.")


def test_unlisted_modules_are_named_and_there_is_no_all_clear(site):
    eks, vpc = "terraform-aws-modules/eks/aws", "git::https://me:s3cr3t@example.com/vpc.git?ref=v1"
    site.release(wrapper := site.remote("wrapper", {"main.tf": CALL % eks}), "v1.0.0")
    through = f"git::{wrapper.as_uri()}?ref=v1.0.0"
    direct, indirect = (site.remote(name, {"a.tf": CALL % to}) for name, to in [("a", vpc), ("b", through)])
    clean = site.remote("clean", CLEAN | {"old.tf": '# module "old" { source = "a/b/c" }\n'})

    def uninspected():
        return [[(module["source"], module["path"]) for module in row["uninspected"]] for row in site.rows]

    site.list(direct, indirect, clean, wrapper)
    done = site.bulk("--dry-run")
    public = vpc.replace("me:s3cr3t@", "")
    assert uninspected() == [[(public, "a.tf")], [(eks, "a.tf")], [], [(eks, "main.tf")]]
    assert "4 repositories: 1 nothing to do, 3 nothing to do in its own code." in done.stdout
    assert f"Remote modules not inspected:\n  {eks}, in {indirect}, {wrapper}\n  {public}, in {direct}" in done.stdout
    for name in ("report.md", "report.html", site.rows[0]["markdown"]):
        assert public in (site.work / name).read_text()
    assert site.markdown().startswith("Nothing to do in this repository's own code.")

    site.list(indirect)
    site.bulk("--dry-run")
    assert (through, "a.tf") in uninspected()[0]


def test_a_record_of_the_first_release_names_its_unlisted_modules_too(site):
    site.list(site.remote("app", {"main.tf": CALL % "acme/eks/aws"}))
    site.bulk()
    [path] = site.work.glob("results/*.json")
    path.write_text(
        json.dumps({k: v for k, v in json.loads(path.read_text()).items() if k not in ("calls", "uninspected")})
    )
    assert "acme/eks/aws, in " in site.bulk().stdout
