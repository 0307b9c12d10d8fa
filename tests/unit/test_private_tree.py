"""Private copies of a checkout, without an engine."""

import io
import json
import os
import subprocess
from decimal import Decimal
from pathlib import Path

import pytest

from codemod.live.copies.installation import ProviderCache
from codemod.live.copies.named_paths import named_paths
from codemod.live.copies.private_tree import PrivateTree
from codemod.live.copies.shown_plan import read_shown_plan
from codemod.live.copies.state_copy import masked, write_without_template
from codemod.live.stacks.state_file import parse_state
from support import ENVIRONMENT, write_tree
from support.live import checksums


def git(folder, *arguments):
    settings = ("user.name=test", "user.email=test@example.invalid", "protocol.file.allow=always")
    command = ["git", *(word for setting in settings for word in ("-c", setting)), *map(str, arguments)]
    return subprocess.run(command, cwd=folder, env=ENVIRONMENT, check=True, capture_output=True, text=True).stdout


def repository(folder, files):
    write_tree(folder, files)
    for command in (["init", "-qb", "main"], ["add", "-A"], ["commit", "-qm", "first"], ["tag", "v1"]):
        git(folder, *command)
    return folder


def copy_of(top, tmp_path):
    (tmp_path / "scratch").mkdir()
    tree = PrivateTree(str(tmp_path / "scratch"))
    tree.copy(str(top))
    return tree


@pytest.mark.parametrize("kind", ["clone", "linked work tree", "submodule"])
def test_git_answers_in_the_copy_and_writes_only_there(tmp_path, kind):
    top = asked = repository(tmp_path / "real/first", {"a.tf": ""})
    git(top, "remote", "add", "origin", "https://example.invalid/first.git")
    if kind == "linked work tree":
        git(top, "worktree", "add", "-qb", "other", top := tmp_path / "real/linked")
        asked = top
    elif kind == "submodule":
        git(top := repository(tmp_path / "real/outer", {"b.tf": ""}), "submodule", "add", "-q", asked, "inner")
        asked = top / "inner"
    questions = ("rev-parse HEAD", "describe --tags --dirty", "branch --show-current", "remote -v", "ls-files")
    answers = [git(asked, *question.split()) for question in questions]
    before = checksums(tmp_path / "real")
    copy = Path(copy_of(top, tmp_path).at(str(asked)))
    assert [git(copy, *question.split()) for question in questions] == answers
    assert git(copy, "rev-parse", "--show-toplevel").strip() == str(copy)
    (copy / "a.tf").write_text("# changed")
    for command in ("commit -qam second", "tag v2", "config a.b c", "gc -q --prune=now", "checkout -q v1"):
        git(copy, *command.split())
    assert checksums(tmp_path / "real") == before


def test_no_link_leads_out_of_a_sealed_tree(tmp_path):
    outside = write_tree(tmp_path / "outside", {"a": "a", "deep/b": "b"})
    top = repository(tmp_path / "top", {".gitignore": "build\n", "build/c": "c", "main.tf": ""})
    for name, target in {
        "file": outside / "a",
        "build/folder": "../../outside/deep",
        "loop": "loop",
        "up": "..",
    }.items():
        (top / name).symlink_to(target)
    tree = copy_of(top, tmp_path)
    copy = Path(tree.at(str(top)))
    tree.open()
    assert [(copy / name).read_text() for name in ("file", "build/folder/b", "up/outside/a")] == ["a", "b", "a"]
    tree.seal()
    assert not (copy / "build").exists()
    assert tree.provide([str(top / "build"), str(top / "file"), str(top / "loop")])
    assert not tree.provide([str(top / "build")])
    assert [(copy / name).read_text() for name in ("file", "build/folder/b", "build/c")] == ["a", "b", "c"]
    links = [path for path in Path(tree.prefix).rglob("*") if path.is_symlink()]
    assert links
    assert all(os.readlink(link).startswith(tree.prefix) for link in links)


def test_writes_stay_in_an_open_tree_and_are_undone(tmp_path):
    write_tree(tmp_path / "outside", {"a.tf": "outside"})
    top = repository(tmp_path / "top", {".gitignore": "ignored.tf\n", "ignored.tf": "ignored", "main.tf": "main"})
    before = checksums(top, tmp_path / "outside")
    tree = copy_of(top, tmp_path)
    tree.open()
    paths = [Path(tree.at(str(top))) / name for name in ("main.tf", "ignored.tf", "../outside/a.tf", "new/new.tf")]
    with tree.writes_undone():
        for path in paths * 2:
            tree.write(str(path), b"edited")
        assert {path.read_text() for path in paths} == {"edited"}
    assert [path.exists() and path.read_text() for path in paths] == ["main", "ignored", "outside", False]
    assert checksums(top, tmp_path / "outside") == before


def test_the_paths_that_code_names(tmp_path):
    code = """\
module "m" { source = "../m" }
data "external" "venv" {
  program = ["sh", "${path.module}/run.sh"]
}
locals {
  key   = file("${path.module}/keys/${lookup(var.names, "a", "b")}.pem")
  zip   = format("%s/../dist/%s.zip", path.module, var.name)
  conf  = fileset(path.module, "conf/**/*.{yml,yaml}")
  other = ["/", ".", "..", "*", "usr"]
}
"""
    wanted = [
        "live/keys/a.pem",
        "dist/a.zip",
        "live/conf/a/b.yml",
        "live/from-script",
        "m/src/a.py",
        "live/a.auto.tfvars",
    ]
    others = ["live/keys/a.txt", "dist/a.tar", "live/venv/a", "m/node_modules/a", "unrelated/a"]
    files = {
        "live/main.tf": code,
        "live/run.sh": "cat from-script\n",
        "m/main.tf": 'locals { a = "${path.module}/src" }',
    }
    top = write_tree(tmp_path / "top", dict.fromkeys(wanted + others, "") | files)
    found = [Path(path) for path in named_paths(str(top / "live"), str(top))]
    assert [name for name in wanted + others if any((top / name).is_relative_to(path) for path in found)] == wanted
    assert all(path.is_relative_to(tmp_path) for path in found if path.exists())


STATE = """\
{ "version": 4, "outputs": {"a": {"value": "from-output", "type": "string"}},
  "resources": [
    {"mode": "data", "type": "template_file", "name": "a", "instances": [],
     "provider": "provider[\\"registry.terraform.io/hashicorp/template\\"]"},
    {"mode": "managed", "type": "null_resource", "name": "a",
     "provider": "provider[\\"registry.terraform.io/hashicorp/null\\"]",
     "instances": [{"schema_version": 0, "attributes": {"n": 0.12345678901234567890123, "s": ["sécret ]"]}}]}
  ],
  "check_results": null
}
"""


def test_a_copy_of_state_lacks_the_provider_and_keeps_every_digit():
    file = io.BytesIO()
    write_without_template(parse_state(STATE), file, [{"name": "extra"}])
    expected = json.loads(STATE, parse_float=Decimal)
    expected["resources"] = [expected["resources"][1], {"name": "extra"}]
    assert json.loads(file.getvalue(), parse_float=Decimal) == expected
    assert masked(["null_resource: sécret ] and from-output"], parse_state(STATE)) == ["null_resource: *** and ***"]


def test_a_shown_plan_keeps_the_values_of_changes_and_data_sources():
    values = {"resources": [{"mode": "managed", "values": "/copy/a", "n": 2**70}], "/copy/key": 0.5}
    kept = {"resources": [{"mode": "managed", "values": "/a", "n": 2**70}], "/key": Decimal("0.5")}

    def plan(values, unchanged):
        changes = [{"change": {"actions": ["no-op"]} | unchanged}, {"change": {"actions": ["update"], "after": values}}]
        module = {"resources": [{"mode": "data", "values": values}]}
        return {"resource_changes": changes, "prior_state": {"values": {"root_module": {"child_modules": [module]}}}}

    shown = json.dumps(plan(values, {"after": values}) | {"planned_values": values})
    assert read_shown_plan(io.BytesIO(shown.encode()), "/copy").document == plan(kept, {})


@pytest.mark.parametrize(
    ("recorded", "is_allowed"),
    [
        ('"h1:mac"', True),
        ('"h1:linux", "zh:linux", "zh:mac"', True),
        ('"h1:linux"', False),
        ('"h1:other", "h1:mac", "zh:other", "zh:mac"', False),
    ],
)
def test_checksums_that_the_users_lock_file_lacks_are_left_to_the_engine(tmp_path, recorded, is_allowed):
    lock = 'provider "example.com/a/b" {\n  version = "1.0.0"\n  hashes = [%s]\n}\n'
    users_lock, given = (lock % '"h1:mac", "zh:linux", "zh:mac"').encode(), []
    (tmp_path / "terraform.tfstate").write_text("{}")

    def init(text, _):
        given.append(text)
        return (lock % recorded).encode()

    ProviderCache(str(tmp_path)).installation("needs", users_lock, str(tmp_path), init)
    assert b"hashes" not in given[0]
    assert given[1:] == ([] if is_allowed else [users_lock])
