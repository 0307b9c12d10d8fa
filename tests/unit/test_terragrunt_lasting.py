"""What a damaged file hides is not taken for absent, and a version constraint goes where Terragrunt leaves it."""

import pytest

from support.planning import MODULE, Planned, folder_block, under

BOOT = "data.template_file.boot"
WEB = under("modules/web", MODULE)
UNIT = """\
terraform {
  source = "../../modules//web"
}
"""
INCLUDE = """\
include "root" {
  path = find_in_parent_folders("root.hcl")
}
"""
READS_THE_BLOCK = """\
generate "extra" {
  path      = "extra.tf"
  if_exists = "overwrite"
  contents  = <<EOF
output "extra" {
  value = data.template_file.boot.rendered
}
EOF
}
"""
CONFLICT = """\
<<<<<<< HEAD
inputs = {}
=======
inputs = { size = 1 }
>>>>>>> other
"""
UNCLOSED = """\
locals {
"""
READS_A_FILE = """\
generate "extra" {
  path      = "extra.tf"
  if_exists = "overwrite"
  contents  = file("../extra.txt")
}
"""


def live(text):
    return {"live/web/terragrunt.hcl": text}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (live(UNIT + READS_THE_BLOCK + CONFLICT), "live/web/terragrunt.hcl:13: this file: merge conflict markers"),
        (live(UNIT + READS_THE_BLOCK + UNCLOSED), "live/web/terragrunt.hcl:13: this file: unclosed brace"),
        (live((UNIT + READS_THE_BLOCK).encode("utf-16")), "live/web/terragrunt.hcl:1: this file: UTF-16"),
        (live(INCLUDE + UNIT) | {"root.hcl": READS_THE_BLOCK + CONFLICT}, "root.hcl:10: this file: merge conflict"),
        (live(INCLUDE + UNIT + CONFLICT) | {"root.hcl": READS_THE_BLOCK}, "terragrunt.hcl:7: this file: merge"),
        (live(INCLUDE + CONFLICT) | {"root.hcl": UNIT + READS_THE_BLOCK}, "terragrunt.hcl:4: this file: merge"),
        (live(UNIT + READS_A_FILE + CONFLICT) | {"live/extra.txt": READS_THE_BLOCK}, "merge conflict markers"),
        (live(UNIT + CONFLICT) | {"live/web/boot.tpl": "cost $$${name}"}, "has its own boot.tpl"),
    ],
)
def test_a_block_that_a_damaged_unit_may_use_stays(files, cause, tmp_path):
    planned = Planned(tmp_path, WEB | files)
    [refusal] = [finding for finding in planned.findings if finding.address == BOOT]
    assert (refusal.cause, planned.new) == ("T002.terragrunt-unit", {})
    assert cause in refusal.message


def test_a_damaged_unit_keeps_no_block_of_another_module(tmp_path):
    planned = Planned(tmp_path, WEB | under("modules/db", MODULE) | live(UNIT + READS_THE_BLOCK + CONFLICT))
    assert list(planned.new) == ["modules/db/main.tf"]


def test_a_damaged_unit_that_does_not_bear_on_the_block_is_only_noted(tmp_path):
    planned = Planned(tmp_path, WEB | live(UNIT + CONFLICT))
    assert (planned.left, planned.statuses) == ([], {BOOT: "migrated"})
    assert [finding.message for finding in planned.findings] == ["not read: this file: merge conflict markers"]


LOCK_ENTRY = """\
provider "registry.terraform.io/hashicorp/template" {
  version = "2.2.0"
}
"""


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        (".terraform.lock.hcl", LOCK_ENTRY + CONFLICT, "merge conflict markers"),
        (".terraform.lock.hcl", LOCK_ENTRY.removesuffix("}\n"), "unclosed brace"),
        (".terraform.lock.hcl", LOCK_ENTRY.encode("utf-16"), "UTF-16"),
        ("main.tftest.hcl", 'mock_provider "template" {}\n' + CONFLICT, "merge conflict markers"),
    ],
)
def test_a_damaged_file_that_lists_the_provider_is_left_to_do(name, text, cause, tmp_path):
    [finding] = Planned(tmp_path, {"main.tf": "", name: text}).findings
    assert (finding.cause, finding.level, finding.path) == ("T002.syntax-error", "left", str(tmp_path / name))
    assert cause in finding.message


VERSIONS = """\
terraform {
  required_version = ">= 1.0"
}
"""
NEEDS_1_7 = under("modules/web", {"main.tf": folder_block(), "conf/a": "a", "versions.tf": VERSIONS})
GENERATES_VERSIONS = """\
generate "versions" {
  path      = "versions.tf"
  %s
  contents  = <<EOF
terraform {
  required_providers {
    null = { source = "hashicorp/null" }
  }
}
EOF
}
"""
REMOTE_STATE = """\
remote_state {
  backend  = "local"
  generate = { path = "versions.tf", if_exists = "overwrite" }
  config   = {}
}
"""
DISABLED = 'if_exists = "overwrite"\n  disable = true'


@pytest.mark.parametrize(
    ("files", "holder"),
    [
        (live(UNIT + GENERATES_VERSIONS % 'if_exists = "overwrite"'), "main.tf"),
        (live(UNIT + GENERATES_VERSIONS % 'if_exists = get_env("MODE")'), "main.tf"),
        (live(UNIT + GENERATES_VERSIONS % f'{DISABLED}\n  if_disabled = "remove"'), "main.tf"),
        (live(UNIT + REMOTE_STATE), "main.tf"),
        (live(UNIT) | {"live/web/versions.tf": "# none\n"}, "main.tf"),
        (live(UNIT + GENERATES_VERSIONS % 'if_exists = "skip"'), "versions.tf"),
        (live(UNIT + GENERATES_VERSIONS % DISABLED), "versions.tf"),
    ],
)
def test_required_version_rises_in_a_file_that_no_unit_replaces(files, holder, tmp_path):
    planned = Planned(tmp_path, NEEDS_1_7 | files)
    assert [path for path, text in planned.new.items() if '">= 1.7"' in text] == [f"modules/web/{holder}"]


CLOUDINIT = """\
data "template_cloudinit_config" "boot" {
  part {
    content = "x"
  }
}

output "boot" {
  value = data.template_cloudinit_config.boot.rendered
}
"""
REQUIREMENTS = """\
terraform {
  required_providers {
    template = { source = "hashicorp/template" }
  }
}
"""


def test_a_provider_range_in_a_file_that_a_unit_replaces_is_asked_of_the_unit(tmp_path):
    module = under("modules/web", {"main.tf": CLOUDINIT, "versions.tf": REQUIREMENTS})
    planned = Planned(tmp_path, module | live(UNIT + GENERATES_VERSIONS % 'if_exists = "overwrite"'))
    [note] = [finding for finding in planned.findings if finding.cause == "T908.new-provider"]
    assert (note.path, note.line) == (str(tmp_path / "live/web/terragrunt.hcl"), 4)
    assert (
        note.message == 'this replaces modules/web/versions.tf, so it should require cloudinit ">= 2.3.2, <= 2.4.0" too'
    )


def test_disabled_requirements_leave_room_for_the_modules_own(tmp_path):
    planned = Planned(tmp_path, {"modules/web/main.tf": CLOUDINIT} | live(UNIT + GENERATES_VERSIONS % DISABLED))
    assert "T908" not in planned.codes and "hashicorp/cloudinit" in planned.new["modules/web/main.tf"]


def test_a_disabled_constraint_limits_nothing_and_its_references_still_follow(tmp_path):
    unit = """\
locals {
  off = true
}

generate "old" {
  path      = "old.tf"
  if_exists = "overwrite"
  disable   = local.off
  contents  = <<EOF
terraform {
  required_version = "~> 0.11.0"
}

output "extra" {
  value = data.template_file.boot.rendered
}
EOF
}

generate "template" {
  path      = "boot.tpl"
  if_exists = "overwrite"
  disable   = true
  contents  = "other"
}
"""
    planned = Planned(tmp_path, WEB | live(UNIT + unit))
    assert planned.left == [] and "value = local.boot" in planned.new["live/web/terragrunt.hcl"]
    enabled = Planned(tmp_path, live(UNIT + unit.replace("off = true", "off = false")))
    assert enabled.left == ["T201"]
