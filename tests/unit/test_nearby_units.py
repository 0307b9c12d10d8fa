"""For one module among many, only the Terragrunt units that may run it are evaluated."""

import os

import pytest

from codemod.archived import TEMPLATE_TYPES
from codemod.project.repository import Repository
from support import write_tree
from support.planning import MODULE, under

UNIT = """\
terraform {
  source = "%s"
}
"""
ELSEWHERE = {f"live/db{n}/terragrunt.hcl": UNIT % "${get_repo_root()}/modules//db" for n in range(12)}
FILES = under("modules/web", MODULE) | under("modules/db", MODULE) | ELSEWHERE | {".git/HEAD": ""}


def evaluated(root, start):
    return sorted(os.path.basename(unit.folder) for unit in Repository([str(root / start)], TEMPLATE_TYPES).units)


@pytest.mark.parametrize(
    "source",
    [
        "../../modules/web/",
        "${get_repo_root()}/modules//web",
        "${get_repo_root()}/modules//${basename(get_terragrunt_dir())}",
        "git::https://example.invalid/modules.git//modules/web?ref=${local.release}",
        "../../modules/web/.",
    ],
)
def test_units_of_other_modules_are_left_out(source, tmp_path):
    write_tree(tmp_path, FILES | {"live/web/terragrunt.hcl": UNIT % source})
    assert evaluated(tmp_path, "modules/web") == ["web"]


INCLUDE = """\
include "common" {
  path = %s
}
"""


@pytest.mark.parametrize(
    ("path", "source", "units"),
    [
        ('find_in_parent_folders("common.hcl")', "${get_repo_root()}/modules//web", ["other", "web"]),
        ('"${get_repo_root()}/common.hcl"', "${get_repo_root()}/modules//db", ["web"]),
        ('"../../common.hcl"', "${get_repo_root()}/modules//${basename(get_terragrunt_dir())}", ["web"]),
        ('"../../common.hcl"', "${get_repo_root()}/modules//${local.name}", ["other", "web"]),
        ('"../../${"common"}.hcl"', "${get_repo_root()}/modules//db", ["other", "web"]),
    ],
)
def test_a_source_in_an_included_file(path, source, units, tmp_path):
    files = {f"live/{name}/terragrunt.hcl": INCLUDE % path for name in ("web", "other")}
    write_tree(tmp_path, FILES | files | {"common.hcl": UNIT % source})
    assert evaluated(tmp_path, "modules/web") == units


def test_a_unit_brings_in_the_other_units_of_its_module(tmp_path):
    units = {f"live/{name}/terragrunt.hcl": UNIT % "${get_repo_root()}/modules//web" for name in ("a", "b")}
    assert evaluated(write_tree(tmp_path, FILES | units), "live/a") == ["a", "b"]


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege there")
def test_a_link_gives_a_module_another_name(tmp_path):
    write_tree(tmp_path, FILES | {"live/web/terragrunt.hcl": UNIT % "../../modules/site"})
    (tmp_path / "modules/site").symlink_to("web")
    assert evaluated(tmp_path, "modules/web") == ["web"]


def test_shared_code_that_names_the_provider_brings_in_all_units(tmp_path):
    root = """\
generate "provider" {
  path     = "provider.tf"
  contents = "provider \\"template\\" {}"
}
"""
    assert len(evaluated(write_tree(tmp_path, FILES | {"root.hcl": root}), "modules/web")) == len(ELSEWHERE)
