"""Each plainer form, and what rules it out. golden/plain-forms runs them with Terraform."""

import pytest

from support.planning import BLOCK, MODULE, READER, Planned, under

FIRST, ALL = "data.template_file.t[0].rendered", "data.template_file.t.*.rendered"
VARIABLES = 'variable "on" {\n  type = bool\n}\n\nvariable "secret" {\n  sensitive = true\n}\n\n'


def template(count=None, value='"web"', path='"${path.module}/boot.tpl"'):
    lines = [f"count = {count}"] * bool(count) + [f"template = file({path})", f"vars = {{ name = {value} }}"]
    return 'data "template_file" "t" {\n' + "".join(f"  {line}\n" for line in lines) + "}\n\n"


def reader(value, count=None):
    return 'resource "terraform_data" "r" {\n' + f"  count = {count}\n" * bool(count) + f"  input = {value}\n}}\n"


def migrated(root, code, **files):
    planned = Planned(root, MODULE | {"main.tf": code} | files)
    assert planned.left == []
    return planned.new["main.tf"]


@pytest.mark.parametrize(
    ("code", "want"),
    [
        (reader(FIRST, "var.on && var.more ? 3 : 0"), "local.t"),
        (reader(f"element({ALL}, count.index)", "var.on ? 1 : 0"), "local.t"),
        (reader(f'!var.on ? "none" : {FIRST}'), '!var.on ? "none" : local.t'),
        (reader(f'concat({ALL}, [""])[0]'), "local.t"),
        (reader(FIRST), "local.t[0]"),
        (reader(FIRST, "var.on || var.more ? 1 : 0"), "local.t[0]"),
        (reader(f"var.on ? {FIRST} : null"), "var.on ? local.t[0] : null"),
        (reader(f'var.on ? "${{{FIRST}}}${{var.secret}}" : ""'), 'var.on ? "${local.t[0]}${var.secret}" : ""'),
        (reader(f'concat({ALL}, ["x"])[0]'), 'concat(local.t, ["x"])[0]'),
        (reader(f"length({ALL})"), "length(local.t)"),
    ],
)
def test_a_switch_is_a_conditional_only_if_its_reader_allows(code, want, tmp_path):
    new = migrated(tmp_path, VARIABLES + template("var.on ? 1 : 0") + code)
    assert f"input = {want}\n" in new
    assert ("range(" in new) == any(sign in want for sign in ("local.t[", "(local.t"))


def test_a_secret_does_not_mark_the_empty_text(tmp_path):
    assert "range(" in migrated(
        tmp_path, VARIABLES + template("var.on ? 1 : 0", "var.secret") + reader(f'join("", {ALL})')
    )


@pytest.mark.parametrize(
    ("name", "kind", "want"),
    [
        ("policies", "list(string)", "for policy in var.policies"),
        ("addresses", "list(string)", "for address in var.addresses"),
        ("paths", "list(string)", "for item in var.paths"),
        ("dns", "list(string)", "for item in var.dns"),
        ("users", "map(string)", "range(length(var.users))"),
        ("users", "any", "range(length(var.users))"),
    ],
)
def test_only_a_list_is_looped_over(name, kind, want, tmp_path):
    block = template(f"length(var.{name})", f"var.{name}[count.index]")
    assert want in migrated(tmp_path, f'variable "{name}" {{\n  type = {kind}\n}}\n\n' + block + reader(ALL))


def test_code_that_may_run_on_0_11_keeps_its_quotes(tmp_path):
    old = 'data "template_file" "t" {\n  template = "x"\n}\n\n' + reader('"${data.template_file.t.rendered}"')
    assert 'input = "${local.t}"' in migrated(tmp_path / "old", old)
    assert "input = local.t\n" in migrated(tmp_path / "new", VARIABLES + old)


@pytest.mark.parametrize(
    ("code", "is_cast"),
    [
        ('resource "null_resource" "r" {\n  triggers = { a = TEXT }\n}\n', False),
        ('locals {\n  all = [TEXT, "x"]\n}\n\n' + reader('join(",", local.all)'), False),
        ('module "m" {\n  source = "./m"\n  typed = TEXT\n}\n', False),
        ('module "m" {\n  source = "./m"\n  untyped = TEXT\n}\n', True),
        ('locals {\n  all = [TEXT, "x"]\n}\n\n' + reader("local.all[0]"), True),
        (reader("{ a = TEXT }"), True),
    ],
)
def test_the_result_is_cast_only_for_a_reader_that_could_tell(code, is_cast, tmp_path):
    files = {"boot.tpl": "${name + 1}", "m/main.tf": 'variable "typed" {\n  type = string\n}\nvariable "untyped" {}\n'}
    new = migrated(tmp_path, template() + code.replace("TEXT", "data.template_file.t.rendered"), **files)
    assert ("tostring(templatefile" in new) == is_cast


@pytest.mark.parametrize(
    ("between", "blocks"),
    [("", 1), ("\n# the text\n", 1), ("\n# A section\n\n", 2), ("\n/* the text */\n", 2)],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_new_locals_block_joins_its_neighbour(between, blocks, newline, tmp_path):
    new = migrated(tmp_path, ("locals {\n  a = 1 # one\n}\n" + between + BLOCK + READER).replace("\n", newline))
    assert new.count("locals {") == blocks
    assert between.strip() in new
    assert new.count("\n") == new.count(newline)
    assert f"a = 1 # one{newline}" in new


def test_two_old_locals_blocks_stay_apart(tmp_path):
    old = "locals {\n  a = 1\n}\n\nlocals {\n  b = 1\n}\n\n"
    assert migrated(tmp_path, old + READER + BLOCK).startswith(old)


@pytest.mark.parametrize(
    ("given", "is_filtered"), [('{ name = "a" }', False), ('{ name = "a", "b.c" = 1 }', True), ("var.any", True)]
)
def test_keys_are_filtered_unless_every_caller_gives_names(given, is_filtered, tmp_path):
    child = 'variable "vars" {}\n\n' + BLOCK.replace('{ name = "web" }', "var.vars") + READER
    root = f'variable "any" {{}}\n\nmodule "m" {{\n  source = "./m"\n  vars = {given}\n}}\n'
    planned = Planned(tmp_path, under("m", MODULE | {"main.tf": child}) | {"main.tf": root})
    assert ("regex(" in planned.new["m/main.tf"]) == is_filtered
    assert ("T926" in planned.notes) != is_filtered


@pytest.mark.parametrize(
    ("comment", "stays"), [("# https://github.com/hashicorp/terraform-provider-template", False), ("# pinned", True)]
)
@pytest.mark.parametrize("other", ["", '    null = "~> 3.0"\n'])
def test_a_comment_that_names_the_provider_goes_with_it(comment, stays, other, tmp_path):
    settings = f'terraform {{\n  required_providers {{\n    {comment}\n    template = "~> 2.2"\n{other}  }}\n}}\n\n'
    new = migrated(tmp_path, settings + BLOCK + f'\n{comment}\nprovider "template" {{}}\n\n' + READER)
    assert new.count(comment) == 2 * stays
    assert ("terraform {" in new) == (stays or bool(other))
    assert "\n\n\n" not in new


def test_a_new_terraform_block_goes_beside_the_providers(tmp_path):
    config = 'data "template_cloudinit_config" "c" {\n  part {\n    content = lower("x")\n  }\n}\n'
    planned = Planned(tmp_path, {"boot.tf": config, "setup.tf": 'provider "aws" {}\n'})
    assert planned.new["setup.tf"].startswith("terraform {")
    assert "terraform {" not in planned.new["boot.tf"]


def test_a_switch_stays_a_list_if_a_var_may_be_a_secret(tmp_path):
    """A conditional would mark the empty text too."""
    code = VARIABLES + template("var.on ? 1 : 0", "acme_server.web.token") + reader(f'join("", {ALL})')
    assert 'input = join("", local.t)' in migrated(tmp_path, code)


def test_layout_and_comments_do_not_change_the_form(tmp_path):
    code = VARIABLES + template("var.on&&var.n>1 ? 1 : 0") + reader(FIRST, "var.on && var.n /* many */ > 1 ? 2 : 0")
    code += f'\noutput "o" {{\n  value = join(\n    "", # no separator\n    {ALL},\n  )\n}}\n'
    new = migrated(tmp_path, code)
    assert "input = local.t\n" in new and '# no separator\noutput "o" {\n  value = local.t\n' in new
