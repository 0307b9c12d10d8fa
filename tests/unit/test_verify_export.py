"""Which files of a commit are exported for one module."""

import os

import pytest

from codemod.programs.git import History
from codemod.verify.history.revision import Revision
from support import write_tree
from support.verify import commit_all

ELSEWHERE = {
    "assets/logo.bin": "",
    "notes.txt": "",
    "modules/db/main.tf": "",
    "modules/db/big.sql": "",
    "live/test/main.tf": 'module "db" { source = "../../modules/db" }',
    "shared/a.tpl": "",
    "tpl-prod/b.tpl": "",
}
CALLER = """
module "db" {
  source = "../../modules/db"
}

module "web" {
  source = "../../modules/web"
  conf   = "${path.module}/conf/web.tpl"
}
"""


def exported(tmp_path, files, links=None):
    top = write_tree(tmp_path / "top", ELSEWHERE | {"modules/web/main.tf": ""} | files)
    for name, target in (links or {}).items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).symlink_to(target)
    commit_all(top)
    (copy := tmp_path / "copy").mkdir()
    Revision(History(str(top)), "HEAD").export([str(top / "modules/web")], str(copy))
    paths = (path for path in copy.rglob("*") if path.is_symlink() or path.is_file())
    return {path.relative_to(copy).as_posix() for path in paths} - {"modules/web/main.tf"}


def test_a_module_needs_its_own_folder_and_the_settings_above_it(tmp_path):
    own = {"modules/web/templates/é b.tpl": "", ".terraform-version": "1.9.0"}
    assert exported(tmp_path, own) == own.keys()


def test_it_needs_its_callers_with_their_values_and_the_code_that_they_call(tmp_path):
    caller = {"live/prod/main.tf": CALLER, "live/prod/prod.tfvars": "", "live/prod/conf/web.tpl": ""}
    assert exported(tmp_path, caller | {"live/prod/dump/data.sql": ""}) == {*caller, "modules/db/main.tf"}


@pytest.mark.parametrize(
    ("files", "needed"),
    [
        ({"modules/web/main.tf": 'locals { a = file("${path.module}/../../shared/a.tpl") }'}, "shared/a.tpl"),
        ({"modules/web/main.tf": 'locals { a = file("../../tpl-${var.env}/b.tpl") }'}, "tpl-prod/b.tpl"),
        ({"modules/web/main.tf": 'locals { a = file("../../notes.txt") }'}, "notes.txt"),
        ({"modules/web/t.tpl": '${file("../../shared/a.tpl")}'}, "shared/a.tpl"),
        ({"modules/web/paths.yaml": "boot: ../../shared/a.tpl"}, "shared/a.tpl"),
        ({"modules/web/main.tf": 'locals { a = file("../../made/a") }', "made/a": "", ".gitignore": "made"}, "made"),
    ],
)
def test_a_path_that_leads_out_is_followed(tmp_path, files, needed):
    assert exported(tmp_path, files) - files.keys() == {needed}


@pytest.mark.parametrize("path", ["../../${var.folder}/a.tpl", "${dirname(path.module)}/a", "${path.root}/${var.a}/b"])
def test_a_path_that_may_lead_anywhere_needs_everything(tmp_path, path):
    assert exported(tmp_path, {"modules/web/main.tf": f'locals {{ a = file("{path}") }}'}) == ELSEWHERE.keys()


@pytest.mark.skipif(os.name == "nt", reason="needs symbolic links")
def test_links_are_followed(tmp_path):
    links = {"modules/web/a.tpl": "../../shared/a.tpl", "live/prod/main.tf": "../../common/call.tf", "m": "modules"}
    found = exported(tmp_path, {"common/call.tf": 'module "web" { source = "../../m/web" }'}, links)
    assert found == {*links, "shared/a.tpl", "common/call.tf"}


def test_only_the_terragrunt_units_that_may_run_it_are_needed(tmp_path):
    needed = {
        "units/web/terragrunt.hcl": 'terraform { source = "../../modules//web" }',
        "units/web/boot.tpl": "",
        "units/inherits/terragrunt.hcl": 'include { path = "../../common/web.hcl" }',
        "common/web.hcl": "",
    }
    other = {"units/db/terragrunt.hcl": 'terraform { source = "../../modules//db" }'}
    assert exported(tmp_path, needed | other) == needed.keys()
