"""Real Terragrunt judges which of a module's files a unit replaces, and which generated code takes effect."""

import pytest

from codemod.analysis.compatibility import versions
from codemod.analysis.workspace import lone_module
from codemod.archived import TEMPLATE_TYPES
from codemod.project.repository import Repository
from support import write_tree
from support.terragrunt import Estate

VERSIONS = """\
terraform {
  required_version = ">= 1.0"
}
"""
SOURCE = """\
terraform {
  source = "../module"
}
"""
GENERATE = """\
generate "versions" {
  path     = "versions.tf"
  contents = <<EOF
terraform {
  required_version = ">= 1.1"
}
EOF
  %s
}
"""
REMOTE_STATE = """\
remote_state {
  backend  = "local"
  generate = { path = "versions.tf", if_exists = "overwrite" }
  config   = {}
}
"""


@pytest.mark.parametrize(
    "setting",
    [
        GENERATE % 'if_exists = "overwrite"',
        GENERATE % 'if_exists = "skip"',
        GENERATE % 'if_exists = "overwrite"\n  disable = true',
        GENERATE % 'if_exists = "overwrite"\n  disable = true\n  if_disabled = "remove"',
        REMOTE_STATE,
    ],
    ids=["overwrite", "skip", "disable", "remove", "remote_state"],
)
def test_we_read_the_version_constraints_that_terragrunt_leaves(setting, toolchain, tmp_path):
    files = {"module/main.tf": "", "module/versions.tf": VERSIONS, "live/terragrunt.hcl": SOURCE + setting}
    code = write_tree(tmp_path / "code", files)
    estate = Estate(toolchain, code, tmp_path / "run", {}).install(template=False)
    estate.run("live", "init")
    left = "".join(path.read_text() for path in estate.top.glob("live/.terragrunt-cache/**/versions.tf"))

    repository = Repository([str(code)], TEMPLATE_TYPES)
    folder = repository.folders[str(code / "module")]
    settings = versions.required_versions(lone_module(repository, folder))
    lasting = [setting.value.text for setting in settings if setting.source.path not in folder.overwritten]
    assert lasting == [text for text in ('">= 1.0"', '">= 1.1"') if text in left]
