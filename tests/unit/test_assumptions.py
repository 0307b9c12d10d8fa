"""What waits for the user's word, what no word can accept, and what is listed as open."""

import json
import re

import pytest

from support import codemod, read_tree, write_tree
from support.cli import UNSAFE
from support.planning import MODULE, Planned, under


def given(template, variable="", variables="{ price = 5 }"):
    block = f'data "template_file" "boot" {{\n  template = {template}\n  vars     = {variables}\n}}\n'
    output = 'output "boot" {\n  value = "[${data.template_file.boot.rendered}]"\n}\n'
    return {"main.tf": f'variable "given" {{\n{variable}\n}}\n\n{block}\n{output}'}


def report(folder, *arguments):
    return json.loads(codemod(folder, "check", "--format", "json", *arguments).stdout)


def statuses(folder, *arguments):
    return [block["status"] for block in report(folder, *arguments)["blocks"]]


def test_each_code_accepts_only_its_own_kind(tmp_path):
    write_tree(tmp_path, {"a/main.tf": UNSAFE} | under("b", given("var.given")))
    assert "`--assume T305.interpolated-text --assume T906.unknown-template` migrates 2 more blocks" in " ".join(
        report(tmp_path)["next_steps"]
    )
    assert statuses(tmp_path, "--assume", "t906") == ["unsafe", "migrated"]
    assert statuses(tmp_path, "--assume", "T305,T906") == statuses(tmp_path, "--unsafe-fixes") == ["migrated"] * 2
    write_tree(tmp_path, {".codemod.toml": 'assume = ["T305"]\n'})
    assert statuses(tmp_path) == ["migrated", "unsafe"]
    assert statuses(tmp_path, "--assume", "T906") == ["migrated"] * 2


def test_a_code_that_is_no_assumption_is_an_error(tmp_path):
    write_tree(tmp_path, MODULE)
    typed = codemod(tmp_path, "apply", "--assume", "T101")
    write_tree(tmp_path, {".codemod.toml": 'assume = ["T902"]\n'})
    saved = codemod(tmp_path, "apply")
    assert (typed.returncode, saved.returncode) == (2, 2)
    assert "cannot be 'T101'; choose from" in typed.stderr
    assert ".codemod.toml: assume cannot be 'T902'" in saved.stderr
    assert read_tree(tmp_path)["main.tf"].decode() == MODULE["main.tf"]


@pytest.mark.parametrize(
    "files",
    [
        given("var.given"),
        given("var.given", 'default = ""'),
        given("var.given", variables="var.given"),
        given('replace(var.given, "a", "b")'),
        given('"#!/bin/sh\\n${var.given}"'),
        given("data.http.boot.response_body"),
        given("file(var.given)"),
        given("file(var.given)", 'default = "absent.tpl"'),
        given('file("${path.module}/absent.tpl")'),
    ],
)
def test_a_template_never_seen_waits(files, tmp_path):
    planned = Planned(tmp_path, files)
    assert (planned.left, planned.new) == (["T906"], {})
    assert Planned(tmp_path, {}, assume=("T906",)).left == []


@pytest.mark.parametrize(
    "files",
    [
        given("var.given", variables="{}"),
        given("var.given", 'default = "plain"'),
        given("var.given") | {"terraform.tfvars": 'given = "cost $${price}"\n'},
        given("var.given.text", 'type = object({ text = optional(string, "plain") })'),
        given('"cost $${price}\\n${var.given}"'),
        given('coalesce(var.given, file("${path.module}/a.tpl"))') | {"a.tpl": "plain"},
        given('var.given != "" ? file(var.given) : file("${path.module}/a.tpl")') | {"a.tpl": "plain"},
        given('file("${path.module}/${var.given}.tpl")') | {"a.tpl": "${price}"},
        under("modules/app", given('file("./templates/a.tpl")')) | {"templates/a.tpl": "${price}"},
    ],
)
def test_a_template_that_is_shown_migrates_and_stays_open(files, tmp_path):
    planned = Planned(tmp_path, files)
    assert planned.left == []
    assert "T906" in planned.notes


@pytest.mark.parametrize(
    ("other", "left"),
    [
        ({"custom/prod.tpl": "$$${price}"}, ["T303.possible-template"]),
        ({"custom/prod.tpl": "$${price}"}, []),
        ({"custom/prod.tpl": "$$${another_var}"}, []),
        ({"custom/notes.txt": "$$${price}"}, []),
    ],
)
def test_other_templates_that_a_caller_could_name_are_checked(other, left, tmp_path):
    files = given("file(var.given)", 'default = "a.tpl"') | {"a.tpl": "${price}"}
    assert Planned(tmp_path, files | other).left == left


@pytest.mark.parametrize(
    "files",
    [
        given("var.given", 'default = "%$${price}"'),
        given("var.given.text", 'type = object({ text = optional(string, "%$${price}") })'),
        given('file("${path.module}/${each.key}")\n  for_each = fileset(path.module, "*.tpl")'),
    ],
)
def test_no_flag_accepts_what_the_repository_disproves(files, tmp_path):
    files = {"main.tf": files["main.tf"].partition("output")[0]} | {"a.tpl": "$$${price}"}
    planned = Planned(tmp_path, files, unsafe_fixes=True)
    assert (planned.statuses, planned.left) == ({"data.template_file.boot": "manual"}, ["T303.old-syntax"])


@pytest.mark.parametrize(
    ("template", "variable"),
    [
        ("var.given.text", "type = object({ text = optional(string) })"),
        ('lookup(var.given, "text", "x")', "type = object({ text = optional(string) })"),
        ("each.value.text\n  for_each = var.given", "type = map(object({ text = optional(string) }))"),
        ("one(var.given)", "default = []"),
        ("tostring(var.given)", "default = null"),
    ],
)
def test_a_null_template_stays_an_empty_one(template, variable, tmp_path):
    files = {"main.tf": given(template, variable)["main.tf"].partition("output")[0]}
    assert '== null ? ""' in Planned(tmp_path, files, assume=("T906",)).new["main.tf"]


def test_what_stays_open_is_listed_for_its_block(tmp_path):
    files = under("a", MODULE) | under("b", given("var.given", 'default = "plain"')) | {"c/main.tf": UNSAFE}
    write_tree(tmp_path, files)
    found = report(tmp_path, "--assume", "T305")
    assert found["version"] == 1
    assert [[point["code"] for point in block["open"]] for block in found["blocks"]] == [[], ["T906"], ["T305"]]
    for command in ("check", "apply"):
        section = codemod(tmp_path, command, "--assume", "T305").stdout.partition("Open until you check a plan: 2")[2]
        assert re.findall(r"(\w)/main.tf:\d+ +data", section.partition("\nMigrate")[0]) == ["c", "b"]
