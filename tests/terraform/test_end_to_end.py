"""A live stack goes from the old code to a machine without the provider, as docs/one-stack.md tells it."""

import json
import shutil

import pytest

from support import codemod, write_tree

OLD = {
    "main.tf": """
terraform {
  required_providers {
    template = {
      source = "hashicorp/template"
    }
  }
}

provider "template" {}

variable "token" {
  default   = "hunter2"
  sensitive = true
}

data "template_file" "boot" {
  count    = 2
  template = file("${path.module}/boot.tpl")
  vars = {
    node  = count.index
    debug = true
    token = var.token
  }
}

data "template_cloudinit_config" "node" {
  part {
    content_type = "text/x-shellscript"
    content      = data.template_file.boot[0].rendered
  }
}

module "site" {
  source   = "./modules/site"
  for_each = toset(["eu west", "us"])
  name     = each.key
}

resource "random_id" "server" {
  byte_length = 8
  keepers = {
    user_data = data.template_cloudinit_config.node.rendered
    motd      = module.site["us"].motd
  }
}

resource "local_file" "boot" {
  filename = "${path.root}/out/boot.sh"
  content  = data.template_file.boot[1].rendered
}

output "boot" {
  value = data.template_file.boot[*].rendered
}

output "server" {
  value = random_id.server.hex
}
""",
    "boot.tpl": '#!/bin/sh\n%{ if debug == "true" }set -x\n%{ endif }join ${node} ${token} $${HOME}\n',
    "modules/site/main.tf": """
variable "name" {
  type = string
}

data "template_file" "motd" {
  template = "Welcome to $${name}"
  vars     = { name = var.name }
}

resource "template_dir" "config" {
  source_dir      = "${path.module}/config"
  destination_dir = "${path.root}/out/${var.name}"
  vars            = { name = var.name, replicas = 3 }
}

output "motd" {
  value = data.template_file.motd.rendered
}
""",
    "modules/site/config/.env": "SITE=${name}\r\n",
    "modules/site/config/app/settings.json": '{"replicas": ${jsonencode(replicas)}, "é": true}',
    "modules/site/config/start.sh": "#!/bin/sh\nexec app ${name}\n",
}


def rendered(stack):
    files = (path for path in (stack / "out").rglob("*") if path.is_file())
    return {path.relative_to(stack): (path.read_bytes(), path.stat().st_mode) for path in files}


def succeed(stack, *arguments):
    done = codemod(stack, *arguments, env={"XDG_STATE_HOME": str(stack.parent / "private")})
    assert done.returncode == 0, done.stdout + done.stderr


def apply_checked_plan(engine, stack):
    engine.run(stack, "plan", "-out=../plan")
    (stack.parent / "plan.json").write_text(engine.run(stack, "show", "-json", "../plan").stdout)
    succeed(stack, "verify", "--plan", "../plan.json")
    engine.run(stack, "apply", "../plan")


@pytest.fixture(params=["terraform", "tofu"])
def migrated(request, tmp_path):
    """The engine, the stack with its old state and new code, and the old outputs and files."""
    engine, stack = request.getfixturevalue(request.param), write_tree(tmp_path / "stack", OLD)
    (stack / "modules/site/config/start.sh").chmod(0o755)
    results = engine.apply(stack), rendered(stack)
    assert len(results[1]) == 7
    succeed(stack, "apply")
    return engine, stack, results


def test_without_the_provider(migrated):
    engine, stack, results = migrated
    shutil.rmtree(stack / ".terraform")
    assert "hashicorp/template" in engine.init(stack, template=False, check=False).stderr
    succeed(stack, "state", "--apply", "--engine", engine.binary)
    engine.init(stack, template=False)
    apply_checked_plan(engine, stack)
    assert (engine.outputs(stack), rendered(stack)) == results
    engine.run(stack, "plan", "-detailed-exitcode")
    assert "template" not in (stack / ".terraform.lock.hcl").read_text()
    succeed(stack, "check")

    shutil.rmtree(stack / "out")  # as on a fresh runner
    apply_checked_plan(engine, stack)
    assert (engine.outputs(stack), rendered(stack)) == results


def test_one_apply_with_the_provider_cleans_state_too(migrated):
    engine, stack, results = migrated
    engine.init(stack)
    apply_checked_plan(engine, stack)
    assert (engine.outputs(stack), rendered(stack)) == results
    resources = json.loads((stack / "terraform.tfstate").read_text())["resources"]
    assert not [resource for resource in resources if "template" in resource["provider"]]
    shutil.rmtree(stack / ".terraform")
    engine.init(stack, template=False)
    engine.run(stack, "plan", "-detailed-exitcode")
