"""Code that still needs Terraform's own upgrade, and floors where two engines read different files."""

import pytest

from support.planning import MODULE, Planned, folder_block, under

OLD_BLOCK = """\
data "template_file" "boot" {
  template = "${file("${path.module}/boot.tpl")}"

  vars {
    name = "web"
  }
}
"""
OLD = {"main.tf": OLD_BLOCK, "boot.tpl": "host ${name}\n"}
TRIGGERS = 'resource "null_resource" "a" {\n  triggers {\n    a = "b"\n  }\n}\n'
QUOTED_TYPE = 'variable "zones" { type = "list" }\n'
REJECTED = [
    TRIGGERS,
    QUOTED_TYPE,
    'variable "count" {}\n',
    'variable "sizes" {\n  default {\n    a = "b"\n  }\n}\n',
    'module "a" {\n  source = "./a"\n  sizes {\n    a = "b"\n  }\n}\n',
    'resource "null_resource" "1st" {}\n',
    'resource "null_resource" "a" {\n  lifecycle = {\n    prevent_destroy = true\n  }\n}\n',
    'locals {\n  "a" = "b"\n}\n',
    'output "a" {\n  value = "${list("a")}"\n}\n',
]
CALL = 'module "app" {\n  source = "./app"\n}\n'


@pytest.mark.parametrize("code", [*REJECTED, 'resource "aws_vpc" "a" {\n  tags {\n    Name = "b"\n  }\n}\n'])
def test_the_blocks_stay_until_a_version_is_stated(code, tmp_path):
    planned = Planned(tmp_path, OLD | {"other.tf": code}, unsafe_fixes=True)
    assert (planned.left, planned.new) == (["T902.old-syntax"], {})
    stated = Planned(tmp_path, {}, terraform_version="1.15")
    assert stated.left == ["T902.remaining-syntax"]
    assert "templatefile(" in stated.new["main.tf"]


def test_the_upgrade_is_named_before_what_only_a_rewrite_would_show(tmp_path):
    assert Planned(tmp_path, OLD | {"other.tf": TRIGGERS, "boot.tpl": "${unclosed"}).left == ["T902.old-syntax"]
    assert Planned(tmp_path, {}, terraform_version="1.15").left == ["T304.syntax-error"]


@pytest.mark.parametrize("code", REJECTED)
def test_terraform_rejects_each_form(code, terraform, tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/main.tf").write_text('variable "sizes" {}\n')
    (tmp_path / "main.tf").write_text(code.replace("null_resource", "terraform_data").replace("triggers", "input"))
    terraform.run(tmp_path, "get", check=False)
    assert terraform.run(tmp_path, "validate", check=False).returncode == 1


def test_old_blocks_alone_migrate_and_stay_open(tmp_path):
    planned = Planned(tmp_path, OLD)
    assert (planned.left, planned.notes) == ([], ["T902.upgrade-later"])


def test_an_old_block_that_stays_holds_the_others(tmp_path):
    planned = Planned(tmp_path, OLD | {"kept.tf": "# codemod: ignore\n" + OLD_BLOCK.replace('"boot"', '"kept"')})
    assert (planned.left, planned.new) == (["T902.old-syntax"], {})


def test_an_old_caller_holds_a_module_that_it_can_run(tmp_path):
    assert Planned(tmp_path / "old", under("app", OLD) | {"main.tf": CALL + TRIGGERS}).left == ["T902.old-syntax"]
    assert Planned(tmp_path / "new", under("app", MODULE) | {"main.tf": CALL + TRIGGERS}).left == []


def test_quoted_types_only_hold_code_that_needs_0_15(tmp_path):
    assert Planned(tmp_path / "a", OLD | {"vars.tf": QUOTED_TYPE}, terraform_version="0.13").left == []
    folder = {"main.tf": folder_block(), "conf/a": "a", "vars.tf": QUOTED_TYPE + 'output "a" { value = var.zones }\n'}
    assert Planned(tmp_path / "b", folder).left == ["T902.old-syntax"]


def test_todays_syntax_is_not_taken_for_old(tmp_path):
    code = 'variable "a" {\n  type = list(map(string))\n}\n\n# list("a")\nresource "aws_x" "a" {\n  type = "list"\n'
    planned = Planned(tmp_path, MODULE | {"other.tf": code + "  config {\n  }\n  tags {\n  }\n}\n"})
    assert (planned.left, planned.notes) == ([], [])


@pytest.mark.parametrize("floors", [(">= 1.3", ">= 1.3"), (None, None), (">= 1.3", ">= 1.9"), (None, ">= 1.9")])
def test_each_engine_finds_the_floor_in_a_file_that_it_reads(floors, tmp_path):
    block = 'variable "text" {}\n\ndata "template_file" "boot" {\n  template = var.text\n}\n'
    settings = [f'terraform {{\n  required_version = "{floor}"\n}}\n\n' if floor else "" for floor in floors]
    planned = Planned(tmp_path, {"main.tf": settings[0] + block, "main.tofu": settings[1] + block})
    assert [text.count('required_version = ">= 1.9"') for text in planned.new.values()] == [1, 1]


def test_code_that_runs_on_0_12_to_0_14_migrates_and_stays_open(tmp_path):
    planned = Planned(tmp_path, OLD | {"main.tf": OLD_BLOCK.replace("vars {", "vars = {") + QUOTED_TYPE})
    assert (planned.left, planned.notes) == ([], ["T902.upgrade-later"])
