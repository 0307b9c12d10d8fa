"""Readers that see more of a block than one attribute's text get the same results as before."""

import pytest

from support import write_tree
from support.planning import Planned, under
from support.switches import T, block, template

OTHER = "data.template_file.u"
BOTH = template(2, '"t$${n}"', "vars = { n = count.index }") + template(2, '"u"', name="u")
NUMBER = template(None, 'file("${path.module}/n.tpl")', "for_each = { a = 1 }", "vars = { n = each.value }")
DB = block('resource "terraform_data" "db"') + block('variable "none"', "default = null")


def output(value, name="o"):
    return block(f'output "{name}"', f"value = {value}")


def each(collection, value):
    resource = block('resource "terraform_data" "r"', f"for_each = {collection}", f"input = {value}")
    return resource + output("{ for key, r in terraform_data.r : key => r.input }")


def with_vars(given, text='"$${name}"'):
    return DB + template(None, text, f"vars = {given}")


READS_VARS = output(f"{T}[0].vars.n", "n")
KEYS = each(f"{T}.vars", "each.key")
CASES = {
    "names": template(1) + output(f"[for name, _ in {T}[0] : name]"),
    "names_in_a_directive": template(1) + output(f'"%{{for name, _ in {T}[0]}}${{name}} %{{endfor}}"'),
    "names_by_for_each": template(1) + each(f"{T}[0]", "1"),
    "names_of_each": template(1) + output(f"[for one in {T} : [for name, _ in one : name]]"),
    "conditional": BOTH + READS_VARS + output(f"(true ? {T} : {OTHER})[0].rendered"),
    "only_counted": BOTH + READS_VARS + output(f"length(true ? {T} : {OTHER})"),
    "one_list": BOTH + READS_VARS + output(f"tolist(concat({T}, {OTHER}))[2].rendered"),
    "coalesce": BOTH + READS_VARS + output(f"coalesce({T}[0], {OTHER}[0]).rendered"),
    "number": NUMBER + each(T, "jsonencode(each.value.rendered)"),
    "moved": template(None)
    + block("moved", "from = data.template_file.a", "to = data.template_file.b")
    + block("moved", "from = data.template_file.b", f"to = {T}")
    + output(f"{T}.rendered"),
    "keys": with_vars('{ name = "a", db = terraform_data.db.id }') + KEYS,
    "keys_and_a_null": with_vars('{ name = "a", db = "-${terraform_data.db.id}", none = var.none }') + KEYS,
    "keys_of_a_map": with_vars('merge({ name = "a", none = var.none }, { db = terraform_data.db.id })') + KEYS,
    "one_var_of_a_map": with_vars('merge({ name = "a" }, { db = terraform_data.db.output })')
    + each(f"toset([{T}.vars.name])", "1"),
    "a_null_is_missing": with_vars('{ name = "a", none = var.none }') + output(f'try({T}.vars.none, "missing")'),
}


def test_same_results(terraform, tmp_path):
    calls = (block(f'module "{name}"', f'source = "./{name}"') + output(f"module.{name}.o", name) for name in CASES)
    tree = {"main.tf": "".join(calls)}
    for name, code in CASES.items():
        tree |= under(name, {"main.tf": code, "n.tpl": "${8000 + n}"})
    planned = Planned(tmp_path / "old", tree)
    assert planned.left == []
    assert "template_file" not in "".join(planned.new.values())
    new = terraform.apply(write_tree(tmp_path / "new", tree | planned.new), template=False)
    terraform.apply(tmp_path / "old")  # while its read is deferred, a block still shows a null var
    assert new == terraform.apply(tmp_path / "old")


def test_a_conditional_with_nothing_stays_plain(tmp_path):
    code = template(1) + output(f"[for one in (true ? {T} : []) : one.rendered]")
    assert "filename" not in Planned(tmp_path, {"main.tf": code}).new["main.tf"]


@pytest.mark.parametrize(("reader", "left"), [(KEYS, ["T102.null-var"]), (output(f"{T}.vars"), [])])
def test_a_var_that_may_turn_out_null(reader, left, tmp_path):
    code = with_vars('{ name = "a", db = terraform_data.db.output }') + reader
    assert Planned(tmp_path, {"main.tf": code}).left == left
