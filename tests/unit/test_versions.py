import pytest

from codemod.analysis.compatibility.versions import Constraint
from support.planning import MODULE, Planned, folder_block, under

FOLDER = {"main.tf": folder_block(), "conf/a": "a"}


def pinned(constraint):
    return f'terraform {{\n  required_version = "{constraint}"\n}}\n'


@pytest.mark.parametrize(
    ("was", "stated", "now"),
    [
        (">= 0.13", None, ">= 1.7"),
        ("~> 1.3", None, "~> 1.7"),
        (">= 1.0, < 2.0", None, ">= 1.7, < 2.0"),
        (">= 1.0, != 1.8.0", None, ">= 1.7, != 1.8.0"),
        (">= 1.8", None, None),
        ("1.9.8", None, None),
        ("~> 1.5.0", "1.9", ">= 1.7"),
        ("= 0.12.31", "1.15", ">= 1.7"),
        ("~> 1.8.0", "1.15", ">= 1.8"),
    ],
)
def test_the_floor_rises_as_little_as_it_must(was, stated, now, tmp_path):
    planned = Planned(tmp_path, FOLDER | {"versions.tf": pinned(was)}, terraform_version=stated)
    assert planned.new.get("versions.tf") == (now and pinned(now))
    assert planned.notes.count("T901") == bool(now)


def test_a_new_floor_does_not_land_in_a_comment(tmp_path):
    planned = Planned(tmp_path, FOLDER | {"versions.tf": 'terraform { /* a\n b */\n  backend "s3" {}\n}\n'})
    assert 'b */\n  required_version = ">= 1.7"\n\n  backend' in planned.new["versions.tf"]


def test_a_rewritten_pin_rules_out_0_11(tmp_path):
    planned = Planned(tmp_path, MODULE | {"versions.tf": pinned("= 0.11.15")}, terraform_version="1.9")
    assert planned.new["versions.tf"] == pinned(">= 0.12")


def test_templatefile_raises_no_floor(tmp_path):
    assert list(Planned(tmp_path, MODULE | {"versions.tf": pinned(">= 0.12")}).new) == ["main.tf"]


@pytest.mark.parametrize(
    "pin",
    [
        {"app/versions.tf": pinned("~> 1.5.0")},
        {"live/main.tf": pinned("< 1.7") + 'module "app" {\n  source = "../app"\n}\n'},
        {"app/db.tf": 'module "db" {\n  source = "../db"\n}\n', "db/main.tf": pinned("< 1.7")},
        {"main.tf": 'module "app" { source = "./app" }\nmodule "db" { source = "./db" }\n', "db/a.tf": pinned("1.5.7")},
        {".terraform-version": "1.5.7\n"},
        {"app/.terraform-version": "\ufefflatest:^1.6\r\n"},
        {".tool-versions": "nodejs 20.1.0\nterraform 1.5.7\n"},
        {".tool-versions": "opentofu 1.9.1\n"},
    ],
    ids=repr,
)
def test_a_pin_is_respected_until_a_version_is_stated(pin, tmp_path):
    planned = Planned(tmp_path, under("app", FOLDER) | pin)
    assert (planned.left, planned.new) == (["T404.removed-block"], {})
    assert "removed {" in Planned(tmp_path, {}, terraform_version="1.15").new["app/main.tf"]


def test_a_stated_version_fits_every_module_that_runs(tmp_path):
    files = FOLDER | {"db.tf": 'module "db" {\n  source = "./db"\n}\n', "db/main.tf": pinned("~> 1.5.0")}
    assert Planned(tmp_path, files, terraform_version="1.15").new["db/main.tf"] == pinned(">= 1.5")


def test_a_linked_floor_suits_every_module_that_has_it(tmp_path):
    (tmp_path / "db").mkdir()
    (tmp_path / "db/versions.tf").symlink_to("../app/versions.tf")
    files = under("app", FOLDER | {"versions.tf": pinned(">= 1.0")}) | {"db/.terraform-version": "1.5.7"}
    assert Planned(tmp_path, files).left == ["T404.removed-block"]


def test_a_child_can_pin_the_local_provider_too_low(tmp_path):
    child = 'terraform {\n  required_providers {\n    local = "1.3.0"\n  }\n}\n'
    files = FOLDER | {"db.tf": 'module "db" {\n  source = "./db"\n}\n', "db/main.tf": child}
    assert Planned(tmp_path, files).left == ["T202.local-version"]


def test_the_nearest_version_file_counts(tmp_path):
    files = under("app", FOLDER) | {".terraform-version": "1.5.7", "app/.terraform-version": "1.9.0"}
    assert Planned(tmp_path, files).left == []


def test_a_stated_version_can_be_too_old(tmp_path):
    assert Planned(tmp_path, FOLDER, terraform_version="1.5").left == ["T404.removed-block"]


def test_other_old_syntax_is_reported(tmp_path):
    planned = Planned(tmp_path, MODULE | {"vars.tf": 'variable "zones" {\n  type = "list"\n}\n'})
    assert (planned.left, planned.notes) == ([], ["T902.upgrade-later"])


@pytest.mark.parametrize(
    "text", ["~> 1", "~> 1.14", "~> 1.14.0", "~> 1.15.2", "1.15", "> 1.15.5", "!= 1.15.5", "<= 1.15.5"]
)
def test_constraints_mean_what_terraform_says(text, terraform, tmp_path):
    (tmp_path / "main.tf").write_text(pinned(text))
    accepted = terraform.run(tmp_path, "validate", check=False).returncode == 0
    assert Constraint(text).allows_between((1, 15, 5), (1, 15, 6)) == accepted


def locked_at(registry):
    return {".terraform.lock.hcl": f'provider "{registry}/hashicorp/random" {{\n  version = "3.6.0"\n}}\n'}


SIGNS_OF_OPENTOFU = [
    locked_at("registry.opentofu.org"),
    {"extra.tofu": "locals {}\n"},
    {".opentofu-version": "latest\n"},
    {"state.tf": "terraform {\n  encryption {}\n}\n"},
]


@pytest.mark.parametrize("sign", SIGNS_OF_OPENTOFU, ids=repr)
@pytest.mark.parametrize("folder", [".", "app"])
def test_opentofu_takes_the_removed_block_from_1_10(sign, folder, tmp_path):
    files = under(folder, FOLDER | {"versions.tf": pinned(">= 1.6")}) | sign
    files |= {"call.tf": 'module "app" {\n  source = "./app"\n}\n'} if folder == "app" else {}
    assert pinned(">= 1.10") in Planned(tmp_path, files).new.values()
    assert Planned(tmp_path, {}, terraform_version="1.9").left == ["T404.removed-block"]
    assert Planned(tmp_path, {"cap.tf": pinned("< 1.10")}).left == ["T404.removed-block"]


@pytest.mark.parametrize(
    ("signs", "left"),
    [
        (locked_at("registry.opentofu.org"), []),
        (locked_at("registry.terraform.io"), ["T305.interpolated-text"]),
        ({"extra.tofu": "locals {}\n", "extra.tf": "locals {}\n"}, ["T305.interpolated-text"]),
        ({}, ["T305.interpolated-text"]),
    ],
    ids=repr,
)
def test_only_opentofu_has_templatestring_in_1_8(signs, left, tmp_path):
    code = 'variable "text" {\n  default = "hi"\n}\ndata "template_file" "boot" {\n  template = var.text\n}\n'
    assert Planned(tmp_path, {"main.tf": code + pinned("~> 1.8.0")} | signs).left == left


@pytest.mark.parametrize(
    ("setting", "left"),
    [
        ("enabled = false", ["T101.lifecycle"]),
        ("enabled = var.on", ["T101.lifecycle"]),
        ("destroy = false", ["T101.lifecycle"]),
        ("enabled = true", []),
        ("prevent_destroy = false", []),
    ],
)
@pytest.mark.parametrize("files", [FOLDER, MODULE], ids=["template_dir", "template_file"])
def test_a_lifecycle_setting_is_dropped_only_at_its_default(files, setting, left, tmp_path):
    code = files["main.tf"].replace("{\n", f"{{\n  lifecycle {{\n    {setting}\n  }}\n", 1)
    assert Planned(tmp_path, files | {"main.tf": code}).left == left
