"""What `apply` says of the first plan and of provisioners is what Terraform then does."""

import json
import re

from support import codemod, write_tree

CODE = """\
variable "token" {
  default   = "x"
  sensitive = SENSITIVE
}
data "template_file" "login" {
  template = "echo said-$${token}"
  vars     = { token = var.token }
}
resource "terraform_data" "holder" {
  input = data.template_file.login.rendered
}
resource "terraform_data" "runner" {
  provisioner "local-exec" {
    command = data.template_file.login.rendered
  }
}
"""
FOLDER = """\
resource "template_dir" "site" {
  source_dir      = "${path.module}/in"
  destination_dir = "${path.module}/out"
}
resource "terraform_data" "upload" {
  input = template_dir.site.id
}
"""


def notes(folder):
    findings = json.loads(codemod(folder, "apply", "--format", "json").stdout)["findings"]
    return [
        (one["cause"], re.sub(r" at main.tf:\d+", "", one["message"]))
        for one in findings
        if one["code"] in ("T915", "T916")
    ]


def test_a_plain_value_needs_no_note(tmp_path):
    assert notes(write_tree(tmp_path, {"main.tf": CODE.replace("SENSITIVE", "false")})) == []


def test_updates_and_hidden_output_are_announced(terraform, tmp_path):
    terraform.apply(write_tree(tmp_path, {"main.tf": CODE.replace("SENSITIVE", "true") + FOLDER, "in/a": "a"}))
    assert sorted(notes(tmp_path)) == [
        ("T915.sensitive-argument", "terraform_data.holder may be updated in place once: its input becomes sensitive"),
        (
            "T915.unknown-argument",
            "terraform_data.upload may be updated in place once: its input is known only after apply",
        ),
        (
            "T916.hidden-output",
            "a provisioner of terraform_data.runner gets a sensitive value, so its output is hidden",
        ),
    ]
    terraform.init(tmp_path)
    log = terraform.run(tmp_path, "apply", "-auto-approve", "-replace=terraform_data.runner").stdout
    assert log.count("will be updated in-place") == 2
    assert "output suppressed" in log and "said-x" not in log.partition("Plan:")[2]
