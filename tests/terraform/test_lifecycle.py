import sys
from collections import Counter

import pytest

from support.lifecycle.generator import generate
from support.lifecycle.judge import FIRST_APPLY, FROM_NOTHING, LATER_CHANGE, Judge
from support.lifecycle.shrinker import shrink
from support.lifecycle.stack import Block, Change, Line, Stack

# Stands in for codemod: it makes the rewrite that each line spells out after `# becomes`.
SCRIPTED_CODEMOD = """
import pathlib, re
for path in pathlib.Path().rglob("*.tf"):
    path.write_text(re.sub(r".* # becomes", " ", path.read_text()))
print('{"blocks": [], "findings": []}')
"""


@pytest.fixture
def scripted_judge(toolchain):
    return Judge(toolchain, [sys.executable, "-c", SCRIPTED_CODEMOD])


def block(header, *lines):
    return Block("", header.split('"')[-2], header, tuple(map(Line, lines)), {})


def stack(*, lookup="", server="", output="value = 1"):
    blocks = (
        block('variable "size"', 'default = "small"'),
        block('variable "password"', 'default = "one"', "sensitive = true"),
        block('resource "terraform_data" "db"', "input = var.size"),
        block('data "template_file" "boot"', 'template = "text"', lookup),
        block('resource "terraform_data" "server"', "triggers_replace = data.template_file.boot.rendered", server),
        block('output "result"', output),
    )
    return Stack(0, blocks, (Change("set", "size", "big"),))


ADDED_DEPENDENCY = stack(lookup="vars = {} # becomes depends_on = [terraform_data.db]")
MARKED_OUTPUT = stack(output='value = "one" # becomes value = var.password')


@pytest.mark.parametrize(("engine", "seeds"), [("bin/terraform", range(30)), ("bin/tofu", range(30, 50))])
def test_generated_stacks_live_the_same_life(toolchain, engine, seeds):
    verdicts = Judge(toolchain, [sys.executable, "-m", "codemod"], engine)([generate(seed) for seed in seeds])
    assert {found.stack.seed: str(found.difference) for found in verdicts if found.status == "different"} == {}
    statuses = Counter(verdict.status for verdict in verdicts)
    assert statuses["same"] >= 0.6 * len(seeds), statuses
    assert sum(verdict.changes_compared for verdict in verdicts) >= statuses["same"]


def test_each_difference_is_laid_to_its_own_stack(scripted_judge):
    verdicts = scripted_judge(
        [
            stack(output="value = 1 # becomes value = 2 - 1"),
            stack(),
            stack(output="value = var.missing # becomes value = 1"),
            ADDED_DEPENDENCY,
            MARKED_OUTPUT,
            stack(output='value = "1" # becomes value = 1'),
            stack(server="depends_on = [terraform_data.db] # becomes depends_on = []"),
        ]
    )
    assert [verdict.difference[:2] if verdict.difference else verdict.status for verdict in verdicts] == [
        "same",
        "left",
        "invalid",
        (LATER_CHANGE, "replaces"),
        (FROM_NOTHING, "fails (Output refers to sensitive values)"),
        (FIRST_APPLY, "other value"),
        (FIRST_APPLY, "loses a dependency"),
    ]


def test_a_single_stack_is_judged_as_a_root_module(scripted_judge):
    [verdict] = scripted_judge([ADDED_DEPENDENCY])
    assert verdict.difference.detail == "terraform_data.server; deferred: data.template_file.boot"


def test_shrinking_keeps_only_what_the_difference_needs(scripted_judge):
    [verdict] = scripted_judge([MARKED_OUTPUT])
    smaller = shrink(scripted_judge, verdict).stack
    assert [block.name for block in smaller.blocks] == ["password", "result"]
    assert smaller.changes == ()


def directory_stack(variables, lifecycle):
    directory = block(
        'resource "template_dir" "conf"',
        'source_dir = "${path.module}/conf"',
        'destination_dir = "${path.root}/out"',
        variables,
        lifecycle,
    )
    blocks = (
        block('variable "size"', 'default = "small"'),
        block('variable "port"', "default = 80"),
        block('resource "terraform_data" "db"', "input = var.size"),
        block('data "template_file" "boot"', 'template = "text"', "depends_on = [terraform_data.db]"),
        directory._replace(files={"conf/a.conf": "${port}\n"}),
    )
    return Stack(0, blocks, (Change("set", "size", "big"), Change("set", "port", 443)))


def test_files_are_lost_unless_the_old_code_lost_them_one_change_sooner(scripted_judge):
    deferred = "vars = { port = var.port, boot = data.template_file.boot.rendered }"
    deletes_its_files = "lifecycle { create_before_destroy = true }"
    verdicts = scripted_judge(
        [
            directory_stack(deferred + ' # becomes vars = { port = var.port, boot = "text" }', deletes_its_files),
            directory_stack(deferred + ' # becomes vars = { port = var.port, boot = "other" }', deletes_its_files),
            directory_stack(deferred, f"lifecycle {{}} # becomes {deletes_its_files}"),
        ]
    )
    assert [(verdict.changes_compared, verdict.difference and verdict.difference[:2]) for verdict in verdicts] == [
        (2, None),
        (0, (FIRST_APPLY, "loses a file")),
        (1, (LATER_CHANGE, "loses a file")),
    ]
