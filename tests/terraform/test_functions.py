"""Each call that the provider renders is either left or renders the same bytes after the migration."""

import json
import re

import pytest

from codemod.project.options import Options
from support import write_tree
from support.function_calls import NOT_COMPARED, VARS, calls
from support.fuzz.examples import MODERN, from_file, inline, named, outcome
from support.fuzz.run import migrate, render

BATCHES = 12
DATA = {"data.txt": "é\r\n"}
PROVIDER_FUNCTIONS = """
    abs base64decode base64encode base64gzip base64sha256 base64sha512 basename bcrypt ceil chomp chunklist cidrhost
    cidrnetmask cidrsubnet coalesce coalescelist compact concat contains csvdecode dirname distinct element file
    filebase64 filebase64sha256 filebase64sha512 fileexists filemd5 filesha1 filesha256 filesha512 flatten floor format
    formatdate formatlist indent index join jsondecode jsonencode keys length list log lookup lower map matchkeys max
    md5 merge min pathexpand pow replace reverse rsadecrypt sethaselement setintersection setproduct setunion sha1
    sha256 sha512 signum slice sort split substr timeadd timestamp title tobool tolist tomap tonumber toset tostring
    transpose trimspace upper urlencode uuid values zipmap
""".split()


def template(call):
    """JSON shows the types of a result, but would itself spell control characters in another way."""
    is_text = "control" in call and not call.startswith(("formatlist", "["))
    return f"${{{call if is_text else f'jsonencode({call})'}}}\n"


def var_map(names):
    return "= {\n" + "".join(f"{name} = {VARS[name]}\n" for name in names) + "}"


def vars_of(call):
    return var_map(name for name in VARS if re.search(rf"\b{name}\b", call))


def provider_results(terraform, folder, batch):
    """{call: rendered} from one plan. A plan that fails still holds the data sources that it could read."""
    block = (
        'data "template_file" "all" {{\ncount = {}\ntemplate = file("${{count.index}}.tpl")\nvars = local.vars\n}}\n'
    )
    files = {f"{number}.tpl": template(call) for number, call in enumerate(batch)}
    write_tree(folder, files | DATA | {"main.tf": block.format(len(batch)) + f"locals {{\nvars {var_map(VARS)}\n}}\n"})
    terraform.init(folder)
    terraform.run(folder, "plan", "-out=plan", check=False)
    read = json.loads(terraform.run(folder, "show", "-json", "plan").stdout)["prior_state"]["values"]["root_module"]
    return {batch[found["index"]]: found["values"]["rendered"] for found in read["resources"]}


def test_every_function_is_called():
    assert set(PROVIDER_FUNCTIONS) - {call.partition("(")[0] for call in calls()} == NOT_COMPARED


@pytest.mark.parametrize("batch", range(BATCHES))
def test_a_call_renders_the_same_or_stays(terraform, tmp_path, batch):
    old = provider_results(terraform, tmp_path, calls()[batch::BATCHES])
    examples = [(call, from_file(template(call), vars_of(call))) for call in old]
    examples += [(call, inline(f"<<END\n${template(call)}END", vars_of(call))) for call in list(old)[::3]]
    call_of = {f"c{number}": call for number, (call, _) in enumerate(examples)}
    cases = {name: named(example, name) for name, (_, example) in zip(call_of, examples, strict=True)}
    migrated, left, _ = migrate(cases, MODERN | DATA, Options())
    new, errors = render(terraform, migrated, DATA, template=False)
    wrong = [
        f"{call}: {old[call]!a} became {new.get(name, errors.get(name))!a}"
        for name, call in call_of.items()
        if name in migrated and new.get(name) != old[call]
    ]
    assert not wrong, "\n".join(wrong)
    assert len(old) > 200
    assert len(left) < len(cases) * 0.15, left


@pytest.mark.parametrize(
    ("call", "written"),
    [
        ("floor(memory / 100 * 25)", "floor(pow(memory / 100 * 25, 1))"),
        ("slice(jsondecode(mixed), 0, 2)", "slice(tolist(jsondecode(mixed)), 0, 2)"),
        ("formatdate(\"hh'h'mm'Z'\", morning)", "formatdate(\"hh'h'mm\", morning)"),
        ("contains([1, word], 1)", "contains(tolist([1, word]), 1)"),
    ],
)
def test_an_exact_spelling_is_written(call, written):
    assert written in outcome(from_file(template(call), vars_of(call)))


@pytest.mark.parametrize(
    "call",
    [
        "floor(memory / 2)",
        "ceil(three)",
        "three % 2",
        "substr(word, 0, three)",
        'contains(["a", "b"], word)',
        'slice(split(",", csv), 0, 1)',
        'join(",", flatten([[word], jsondecode(names)]))',
        'flatten([split(",", csv), ["a"]])',
        "upper(accents)",
        "length(accents)",
        "cidrhost(network6, 3)",
        'formatdate("YYYY", evening)',
    ],
)
def test_an_ordinary_call_is_not_touched(call):
    found = outcome(from_file(template(call), vars_of(call)))
    assert "templatefile(" in found and template(call).strip() in found


@pytest.mark.parametrize(
    "call",
    [
        "substr(word, 0, zero)",
        "jsonencode(control)",
        'toset(split(",", csv))',
        'flatten([[word], ["a"]])',
        "tenth % tenth",
        "floor(vast)",
        "cidrhost(network6, -1)",
    ],
)
def test_no_flag_accepts_a_difference_that_the_repository_shows(call):
    assert outcome(from_file(template(call), vars_of(call)), unsafe_fixes=True).startswith("T303.changed-function")


def test_a_difference_that_the_repository_does_not_show_can_be_assumed_away():
    example = from_file('${substr("abc", 0, n)}', "= { n = var.n }", before='variable "n" {}')
    assert outcome(example).startswith("T303.changed-function safe only if")
    assert "templatefile(" in outcome(example, unsafe_fixes=True)


@pytest.mark.parametrize(
    ("text", "is_left"), [("sync ${bucket}", True), ("%{ if true }x%{ endif }", True), ("$A", False)]
)
def test_no_flag_takes_a_known_template_for_plain_text(text, is_left):
    example = inline('"#!/bin/sh\\n${indent(2, file("role.sh"))}"', '= { bucket = "logs" }', files={"role.sh": text})
    found = outcome(example, terraform_version="1.5", unsafe_fixes=True)
    assert found.startswith("T305.interpolated-text") is is_left
