"""What holds across checks: blocks that stay together, and what stays open."""

import pytest

from support.planning import Planned, folder_block, under

LATE = """
resource "local_file" "made" {
  filename = "${path.module}/made.txt"
  content  = "x"
}
data "template_file" "first" {
  template = "$${name}"
  vars     = { name = local_file.made.content }
}
%s
data "template_file" "late" {
  template = %s
  vars     = { name = data.template_file.first.rendered, made = "${path.module}/made.txt" }
  %s
}
"""
CONDITION = 'lifecycle {\n precondition {\n condition = path.module != ""\n error_message = "No."\n }\n }'


@pytest.mark.parametrize("above, inside", [("", ""), ("# codemod: ignore", ""), ("", CONDITION)])
@pytest.mark.parametrize(
    "template, first",
    [
        ('file("${path.module}/made.txt")', "unsafe"),
        ('file("${path.module}/reads.tpl")', "unsafe"),
        ('"$${file(made)}"', "unsafe"),
        ('file("${path.module}/plain.tpl")', "migrated"),
    ],
)
def test_a_late_read_holds_the_block_that_defers_it_whatever_it_stays_for(tmp_path, template, first, above, inside):
    files = {"main.tf": LATE % (above, template, inside), "reads.tpl": "${file(made)}", "plain.tpl": "${name}"}
    planned = Planned(tmp_path, files)
    assert planned.statuses["data.template_file.first"] == first
    assert ("T406.remaining-block" in planned.left) == (first == "unsafe")


BACKEND = 'terraform {\n  backend "local" {}\n}\n'
CALL = 'module "library" {\n  source = "./library"\n}\n'


@pytest.mark.parametrize(
    "block, caller, is_open",
    [
        (folder_block(), "", True),
        (folder_block(), CALL, True),
        (folder_block(), CALL + BACKEND, False),
        (folder_block() + BACKEND, "", False),
        ('resource "template_file" "a" {\n  template = "a"\n}\n', "", True),
        ('resource "template_cloudinit_config" "a" {\n  part {\n    content = "a"\n  }\n}\n', "", True),
        ('data "template_file" "a" {\n  template = "a"\n}\n', "", False),
    ],
)
def test_a_template_resource_in_a_library_migrates_with_its_callers_open(tmp_path, block, caller, is_open):
    planned = Planned(tmp_path, {"main.tf": caller} | under("library", {"main.tf": block, "conf/a": "a"}))
    assert set(planned.statuses.values()) == {"migrated"}
    assert ("T922.depends-on" in planned.notes) == is_open


@pytest.mark.parametrize(
    "mode, caller, is_open",
    [("resource", "", True), ("resource", CALL, True), ("resource", CALL + BACKEND, False), ("data", "", False)],
)
def test_a_cloudinit_resource_in_a_library_leaves_open_whether_a_call_defers_it(tmp_path, mode, caller, is_open):
    block = f'{mode} "template_cloudinit_config" "a" {{\n  part {{\n    content = "a"\n  }}\n}}\n'
    planned = Planned(tmp_path, {"main.tf": caller} | under("library", {"main.tf": block}))
    assert (planned.left, "T922.cloudinit-depends-on" in planned.notes) == ([], is_open)


WATCHED = """
variable "password" {
  sensitive = %s
}
data "template_file" "first" {
  template = "user $${password}"
  vars     = { password = var.password }
}
# codemod: ignore
resource "%s" "stays" {
  %s = data.template_file.first.rendered
}
data "http" "probe" {
  depends_on = [%s.stays]
}
resource "terraform_data" "server" {
  triggers_replace = data.http.probe.body
}
"""


@pytest.mark.parametrize("kind, argument", [("template_dir", "destination_dir"), ("template_file", "template")])
@pytest.mark.parametrize("is_secret, status", [("true", "unsafe"), ("false", "migrated")])
def test_a_template_resource_that_stays_is_updated_for_a_new_mark(tmp_path, kind, argument, is_secret, status):
    planned = Planned(tmp_path, {"main.tf": WATCHED % (is_secret, kind, argument, kind)})
    assert planned.statuses["data.template_file.first"] == status
