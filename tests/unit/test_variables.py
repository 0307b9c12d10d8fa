import pytest

from support.fuzz.examples import MODERN, assert_same_bytes, from_file, inline, outcome
from support.planning import BLOCK, Planned

PATH = 'variable "NAME" {\n  default = "NAME.tpl"\n}'
ALL_AS_JSON = {"NAME.tpl": "${jsonencode([a, b, c, d])}"}
EXAMPLES = {
    "compared": from_file('${a == "true"} ${b == 1} ${b == "1"} ${b != ""}', "= { a = true, b = 1 }"),
    "a number as a condition": from_file('${a ? "y" : "n"}', "= { a = 1 }"),
    "in a branch": from_file('${jsonencode(true ? a : "x")} ${jsonencode(true ? a : 2)}', "= { a = 1 }"),
    "formatted": from_file('${format("%03d %q %s", a, a, b)} ${format("%#v", c)}', "= { a = 1, b = true, c = 2 }"),
    "null": from_file("text", "= null"),
    "null in a variable": from_file(
        "%{ if false }${a}%{ endif }", "= var.NAME", before='variable "NAME" {\n  default = null\n}'
    ),
    "odd keys": from_file("${a-b}", '= { a-b = 1, "a.b" = 2, "9x" = 3, spare = null }'),
    "odd keys in a variable": from_file(
        "${a}", "= var.NAME", before='variable "NAME" {\n  default = { a = 1, "a.b" = 2 }\n}'
    ),
    "converted by tomap": inline(
        "file(var.NAME)", '= { a = 1, b = true, c = 1.5, d = 0, e = "x", f = null }', before=PATH, files=ALL_AS_JSON
    ),
    "no string for tomap to go by": inline(
        "file(var.NAME)", "= { a = 1, b = 2, c = 3, d = 4, e = null }", before=PATH, files=ALL_AS_JSON
    ),
}


@pytest.mark.parametrize("engine", ["terraform", "tofu"])
def test_same_bytes(request, engine):
    assert_same_bytes(EXAMPLES, request.getfixturevalue(engine), request.getfixturevalue(engine), MODERN)


def test_vars_of_an_unknown_template_are_converted_once():
    assert "templatefile(var.c0, tomap({ a = 1, b = true," in outcome(EXAMPLES["converted by tomap"])


def test_an_object_variable_is_passed_as_it_is():
    declaration = 'variable "site" {\n  type = object({ a = string })\n}'
    assert 'templatefile("c0.tpl", var.site)' in outcome(from_file("${a}!", "= var.site", before=declaration))
    assert "merge({}, var.site)" in outcome(from_file("text", "= var.site", before=declaration))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ('%{ if a == "aws" }x%{ endif }', "var.any"),
        ('${a != "" ? a : "none"}.', "var.any"),
        ("${jsonencode(a)}", "random_password.db.result"),
        ("${jsonencode(a)}", "aws_iam_role.node.name"),
    ],
)
def test_no_needless_conversion(text, value):
    assert f"{{ a = {value} }})" in outcome(from_file(text, f"= {{ a = {value} }}"))


@pytest.mark.parametrize(("neighbour", "left"), [("notes.md", ["T304.syntax-error"]), ("main.tf", [])])
def test_variable_files_in_a_folder_that_is_no_module(neighbour, left, tmp_path):
    main = 'variable "path" {\n  default = "boot.tpl"\n}\n' + BLOCK.replace('"${path.module}/boot.tpl"', "var.path")
    files = {"main.tf": main, "boot.tpl": "", "broken.tpl": "${", "env/prod.tfvars": 'path = "broken.tpl"\n'}
    assert Planned(tmp_path, files | {f"env/{neighbour}": ""}).left == left


def test_no_flag_accepts_a_bool_that_0_11_showed_as_a_digit(tmp_path):
    settings = 'terraform {\n  required_version = "~> 0.11.0"\n}\nlocals {\n  all = { name = true }\n}\n'
    block = 'data "template_file" "boot" {\n  template = "${file("boot.tpl")}"\n  vars = "${local.all}"\n}\n'
    files = {"main.tf": settings + block, "boot.tpl": "host ${name}"}
    assert Planned(tmp_path, files, unsafe_fixes=True, terraform_version="1.15").left == ["T301.bool-as-digit"]
