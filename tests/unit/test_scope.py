"""Which modules are read, and which files may be written."""

import pytest

from support import codemod, write_tree
from support.planning import BLOCK, MODULE, Planned, folder_block, under

SECRET_MODULE = MODULE | {"main.tf": 'variable "name" {}\n' + MODULE["main.tf"].replace('"web"', "var.name")}
CALL = 'module "app" {\n  source = "../app"\n  name   = sensitive("x")\n}\n'


@pytest.mark.parametrize("folder", [".terraform/modules/x", ".terragrunt-cache/x", "vendor/x"])
def test_caches_and_ignored_folders_are_skipped(folder, tmp_path):
    planned = Planned(tmp_path, under(folder, MODULE) | under("app", MODULE) | {".gitignore": "vendor/\n"})
    assert list(planned.new) == ["app/main.tf"]


def test_a_file_stands_for_its_folder_alone(tmp_path):
    files = under("app", MODULE) | under("app/inner", MODULE) | {"app/other.tf": ""}
    assert list(Planned(tmp_path, files, "app/other.tf").new) == ["app/main.tf"]


def test_a_file_does_not_stand_for_a_module_that_its_folder_calls(tmp_path):
    files = MODULE | {"calls.tf": 'module "m" {\n  source = "./m"\n}\n', "m/main.tf": 'provider "template" {}\n'}
    assert list(Planned(tmp_path, files, "main.tf").new) == ["main.tf"]


def test_places_in_a_reason_are_seen_from_the_repository(tmp_path):
    planned = Planned(tmp_path, under("app", MODULE) | {".terraform-version": "0.11.14"}, "app")
    assert 'but .terraform-version:1 asks for "0.11.14"' in planned.findings[0].message


def test_a_requirement_is_found_behind_a_comment(tmp_path):
    text = 'terraform {\n  required_providers {\n    template /* c */ = "~> 2.1"\n  }\n}\n'
    assert "template" not in Planned(tmp_path, {"main.tf": text}).new["main.tf"]


def test_overlapping_paths_count_once(tmp_path):
    write_tree(tmp_path, under("app", MODULE))
    once = codemod(tmp_path, "apply", "--dry-run", ".").stdout
    assert once.count("+++") == 1
    assert codemod(tmp_path, "apply", "--dry-run", ".", "app", "app/main.tf").stdout == once


def test_a_missing_path_is_an_error_and_the_rest_goes_on(tmp_path):
    planned = Planned(tmp_path, under("app", MODULE), "absent", "app")
    assert (planned.left, list(planned.new)) == (["T001.unreadable-path"], ["app/main.tf"])


def test_a_change_that_a_caller_needs_is_not_made_from_outside(tmp_path):
    files = under("app", SECRET_MODULE) | {"live/main.tf": CALL + 'output "x" {\n  value = module.app.boot\n}\n'}
    planned = Planned(tmp_path, files, "app")
    assert (planned.left, planned.new) == (["T103.file-out-of-scope"], {})
    assert "sensitive = true" in Planned(tmp_path, files).new["live/main.tf"]


def test_a_declaration_outside_the_paths_is_reported(tmp_path):
    planned = Planned(tmp_path, under("app", MODULE) | {"live/main.tf": CALL + 'provider "template" {}\n'}, "app")
    assert (list(planned.new), planned.notes) == (["app/main.tf"], ["T908.declaration"])


def test_a_file_shared_with_a_module_outside_the_paths_stays(tmp_path):
    write_tree(tmp_path, under("a", MODULE) | {"b/boot.tpl": "x"})
    (tmp_path / "b/main.tf").symlink_to("../a/main.tf")
    planned = Planned(tmp_path, {}, "a")
    assert (planned.left, planned.new) == (["T103.file-out-of-scope"], {})


@pytest.mark.parametrize(
    ("options", "migrated"),
    [
        ({"only": ("template-dir",)}, {"template_dir.conf"}),
        ({"skip": ("template-dir",)}, {"data.template_file.boot", "data.template_file.motd"}),
        ({"skip": ("template-file", "template-dir")}, {"data.template_file.motd"}),
    ],
)
def test_only_and_skip_choose_rules_and_keep_the_provider(options, migrated, tmp_path):
    inline = 'data "template_file" "motd" {\n  template = "hello"\n}\n'
    files = MODULE | {"main.tf": 'provider "template" {}\n' + BLOCK + inline + folder_block(), "conf/a": "a"}
    planned = Planned(tmp_path, files, **options)
    assert {address for address, status in planned.statuses.items() if status == "migrated"} == migrated
    assert 'provider "template"' in planned.new["main.tf"]


@pytest.mark.parametrize("source", ['source /* c */ = "../app"', 'source = /* c */ "../app/"', 'source="./../app"'])
def test_a_caller_is_found_however_it_is_spelled(source, tmp_path):
    call = CALL.replace('source = "../app"', source)
    files = under("app", SECRET_MODULE) | {"live/main.tf": call + 'output "x" {\n  value = module.app.boot\n}\n'}
    assert "sensitive = true" in Planned(tmp_path, files).new["live/main.tf"]


def test_a_root_that_its_example_calls_marks_its_output(tmp_path):
    secret = 'variable "name" {\n  sensitive = true\n}\n' + MODULE["main.tf"].replace('"web"', "var.name")
    example = {"terraform.tfvars": "", "example/main.tf": 'module "m" {\n  source = "../"\n}\n'}
    assert Planned(tmp_path, MODULE | example | {"main.tf": secret}).notes == ["T905"]
