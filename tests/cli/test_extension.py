"""A rule or a check is one new file in transforms/. These are the examples of docs/development.md."""

import json
import re
import shutil

import pytest

from support import ROOT, codemod, read_tree, write_tree

EXAMPLES = re.findall(
    r"^`(transforms/[\w/]+\.py)`:\n\n```python\n(.*?)^```", (ROOT / "docs/development.md").read_text(), re.M | re.S
)
BLOCKS = """\
data "shout_text" "greeting" {
  text = "hello"
}

output "greeting" {
  value = data.shout_text.greeting.result
}
"""
MIGRATED = """\
locals {
  greeting = upper("hello")
}

output "greeting" {
  value = local.greeting
}
"""


@pytest.fixture(scope="module", params=["template_shout", "shout_text"])
def extended(request, tmp_path_factory):
    """A block type, and the settings that run a copy of the package with the two files added for it."""
    assert [path for path, _ in EXAMPLES] == ["transforms/shout.py", "transforms/checks/sharp_s.py"]
    copy = tmp_path_factory.mktemp("extended")
    shutil.copytree(ROOT / "codemod", copy / "codemod", ignore=shutil.ignore_patterns("transforms"))
    shutil.copytree(ROOT / "transforms", copy / "codemod/transforms")
    write_tree(copy / "codemod", {path: code.replace("shout_text", request.param) for path, code in EXAMPLES})
    return request.param, {"PYTHONPATH": str(copy)}


def test_a_new_rule_is_listed_can_be_skipped_and_is_applied(tmp_path, extended):
    block_type, env = extended
    before = read_tree(write_tree(tmp_path, {"main.tf": BLOCKS.replace("shout_text", block_type)}))

    checked = codemod(tmp_path, "check", "--format", "json", env=env)
    assert checked.returncode == 1
    assert [(use["address"], use["rule"]) for use in json.loads(checked.stdout)["blocks"]] == [
        (f"data.{block_type}.greeting", "shout")
    ]

    skipped = codemod(tmp_path, "apply", "--skip", "shout", "--format", "json", env=env)
    assert [use["status"] for use in json.loads(skipped.stdout)["blocks"]] == ["skipped"]
    assert read_tree(tmp_path) == before

    assert codemod(tmp_path, "apply", env=env).returncode == 0
    assert read_tree(tmp_path) == {"main.tf": MIGRATED.encode()}


def test_a_new_check_leaves_the_block_and_is_explained(tmp_path, extended):
    block_type, env = extended
    code = BLOCKS.replace("shout_text", block_type).replace("hello", "Grüße")
    before = read_tree(write_tree(tmp_path, {"main.tf": code}))

    for command in ("check", "apply"):
        done = codemod(tmp_path, command, env=env)
        assert done.returncode == 1
        assert "T199" in done.stdout + done.stderr
        assert "main.tf:2 has a ß" in done.stdout + done.stderr
    assert read_tree(tmp_path) == before

    assert "upper() keeps a ß" in codemod(tmp_path, "explain", "T199", env=env).stdout
    assert "T199" in codemod(tmp_path, "explain", env=env).stdout
