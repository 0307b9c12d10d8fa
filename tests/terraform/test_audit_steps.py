"""`audit` on migrations that were spread over several commits."""

import json
import subprocess

import pytest

from support import codemod, write_tree
from support.verify import commit_all, git, mirror_settings

BLOCK = """
data "template_file" "boot" {
  template = file("${path.module}/boot.tpl")
  vars     = { port = 80 }
}
"""
OTHER_BLOCK = BLOCK.replace('"boot"', '"other"').replace("80", "443")
LOCAL = """
locals {
  boot = data.template_file.boot.rendered
}
"""
WRAPPER = """
data "template_file" "wrapper" {
  template = "$${boot}"
  vars     = { boot = data.template_file.boot.rendered }
}
"""
OLD = "data.template_file.boot.rendered"
RIGHT = 'templatefile("${path.module}/boot.tpl", { port = 80 })'
WRONG = 'templatefile("${path.module}/boot.tpl", { port = 8080 })'


def outputs(*values):
    return "".join(f'output "o{number}" {{ value = {value} }}\n' for number, value in enumerate(values))


# The code at each of four commits, the verdict, and the commit that began the migration.
STEPS = {
    "slip": ([BLOCK + outputs(OLD), BLOCK + outputs(WRONG), BLOCK + outputs(WRONG), outputs(WRONG)], "different", 1),
    "right": ([BLOCK + outputs(OLD), BLOCK + outputs(RIGHT), BLOCK + outputs(RIGHT), outputs(RIGHT)], "same", 1),
    "late-slip": (
        [BLOCK + outputs(OLD), BLOCK + outputs(RIGHT), BLOCK + outputs(WRONG), outputs(WRONG)],
        "different",
        1,
    ),
    "one-at-a-time": (
        [BLOCK + outputs(OLD, OLD), BLOCK + outputs(OLD, OLD), BLOCK + outputs(WRONG, OLD), outputs(WRONG, RIGHT)],
        "different",
        2,
    ),
    "behind-a-local": (
        [BLOCK + LOCAL + outputs("local.boot"), BLOCK + LOCAL + outputs(WRONG), BLOCK + outputs(WRONG), outputs(WRONG)],
        "different",
        1,
    ),
    "behind-a-block": (
        [
            BLOCK + WRAPPER + outputs("data.template_file.wrapper.rendered"),
            BLOCK + WRAPPER + outputs(WRONG),
            BLOCK + outputs(WRONG),
            outputs(WRONG),
        ],
        "different",
        1,
    ),
    "reverted": ([BLOCK + outputs(OLD), BLOCK + outputs(WRONG), BLOCK + outputs(OLD), outputs(RIGHT)], "same", None),
    "consumer-deleted": (
        [BLOCK + outputs(OLD, OLD), BLOCK + outputs(OLD), BLOCK + outputs(OLD), outputs(RIGHT)],
        "same",
        None,
    ),
    "other-block": (
        [
            BLOCK + OTHER_BLOCK + outputs(OLD, OLD),
            BLOCK + OTHER_BLOCK + outputs(OLD, "data.template_file.other.rendered"),
            BLOCK + OTHER_BLOCK + outputs(OLD, "data.template_file.other.rendered"),
            OTHER_BLOCK + outputs(RIGHT, "data.template_file.other.rendered"),
        ],
        "same",
        None,
    ),
    "never-read": ([BLOCK + outputs(1), BLOCK + outputs(2), BLOCK + outputs(3), outputs(3)], "same", None),
}


def commit(top, files):
    commit_all(write_tree(top, files))
    return subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=top, text=True).strip()


def audit(top, engine, *arguments):
    settings = mirror_settings(top.parent, engine.toolchain / "with-template")
    return codemod(top, "audit", "--engine", engine.binary, *arguments, env=settings)


@pytest.fixture(scope="module")
def audited(tmp_path_factory, terraform):
    top = write_tree(tmp_path_factory.mktemp("steps") / "top", {f"{name}/boot.tpl": "port=${port}\n" for name in STEPS})
    ids = [commit(top, {f"{name}/main.tf": case[0][step] for name, case in STEPS.items()}) for step in range(4)]
    last = json.loads(audit(top, terraform, "--format", "json").stdout)["commits"][-1]
    assert last["id"] == ids[-1]
    return ids, {verdict["module"]: verdict for verdict in last["verdicts"]}


@pytest.mark.parametrize("name", STEPS)
def test_a_block_is_compared_with_the_code_that_still_read_it(audited, name):
    (ids, verdicts), (_, result, began) = audited, STEPS[name]
    assert (verdicts[name]["result"], verdicts[name]["began_in"]) == (result, began and ids[began]), verdicts[name]
    assert verdicts[name]["today"] == ("still there" if result == "different" else None)


def test_the_steps_are_followed_through_a_merge_and_a_renamed_folder(tmp_path, terraform):
    top = tmp_path / "top"
    commit(top, {"we[b]/main.tf": BLOCK + outputs(OLD), "we[b]/boot.tpl": "port=${port}\n"})
    git(top, "checkout", "-b", "switch")
    commit(top, {"we[b]/main.tf": BLOCK + outputs(WRONG)})
    git(top, "checkout", "-")
    git(top, "merge", "--no-ff", "--message", "Use templatefile", "switch")
    git(top, "mv", "we[b]", "frontend")
    commit_all(top)
    commit(top, {"frontend/main.tf": outputs(WRONG)})
    done = audit(top, terraform, "frontend")
    assert done.returncode == 1
    assert 'was "port=80" and is now "port=8080"' in done.stdout
    assert ": Use templatefile\n    It is still there today" in done.stdout


def test_a_shallow_clone_does_not_show_that_nothing_read_a_block(tmp_path, terraform):
    for code in (BLOCK + outputs(OLD), BLOCK + outputs(WRONG), outputs(WRONG)):
        commit(tmp_path / "top", {"main.tf": code, "boot.tpl": "port=${port}\n"})
    git(tmp_path, "clone", "--depth=2", (tmp_path / "top").as_uri(), "clone")
    assert "0 same, 0 different (0 still there), 1 not checked" in audit(tmp_path / "clone", terraform).stdout
