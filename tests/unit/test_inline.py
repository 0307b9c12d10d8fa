"""Inline templates, and templates that are only known when Terraform runs."""

import pytest

from support.fuzz.examples import MODERN, assert_same_bytes, inline, outcome

INPUTS = """
variable "name" { type = string }
variable "port" { type = number }
variable "any" {}
variable "site" { type = object({ host = string, port = number }) }
"""
CALLER_TEXT = 'variable "NAME" {\n  default = "$${a} $$${a}"\n}'
EXAMPLES = {
    "precedence": inline('"$${a * 2} $${-a} $${!b}"', "= { a = 1 + 2, b = true && false }"),
    "a loop variable named like a root": inline(
        '"%%{ for local in [1, 2] }$${local}$${a}%%{ endfor }"',
        "= { a = local.NAME_a }",
        before="locals { NAME_a = 7 }",
    ),
    "a loop variable named like the index": inline(
        '"%%{ for i in [7] }$${i}$${a}%%{ endfor }"', "= { a = count.index }", inside="count = 2", reader="BLOCK.*.id"
    ),
    "one uuid": inline('"$${a == a}"', "= { a = uuid() }"),
    "one uuid, oddly spaced": inline('"$${a == a}"', "= { a = uuid /* once */ () }"),
    "a value that ends in a dollar": inline('"$${a}$${b}"', '= { a = "5$", b = upper("x") }'),
    "a value with a carriage return": inline("<<END\n$${a}\nEND", '= { a = "x\\ry" }'),
    "a value that holds the marker": inline("<<END\n$${a}\nEND", '= { a = "x\\nEND\\ny" }'),
    "a strip marker in an indented heredoc": inline(
        "<<-END\n    a\n    %%{ if true ~}\n    b\n    %%{ endif ~}\n  END"
    ),
    "a sole number": inline('"$${a}"', "= { a = 1 + 1 }"),
    "a dead branch": inline('"%%{ if false }$${gone}%%{ endif }x"'),
    "vars from each.value": inline(
        '"$${a} $${jsonencode(n)}%%{ if false }$${gone}%%{ endif }"',
        "= each.value",
        inside='for_each = { x = { a = "b", n = 1 } }',
        reader='BLOCK["x"].rendered',
    ),
    "a caller's text": inline('"<${var.NAME}>"', "= { a = 1 }", before=CALLER_TEXT),
    "a number as the template": inline("var.NAME", before='variable "NAME" {\n  default = 12\n}'),
    "a dead branch inside a list": inline('join("", ["a", "%%{ if false }$${gone}%%{ endif }"])'),
}


@pytest.mark.parametrize("engine", ["terraform", "tofu"])
def test_same_bytes(request, engine):
    assert_same_bytes(EXAMPLES, request.getfixturevalue(engine), request.getfixturevalue(engine), MODERN)


@pytest.mark.parametrize(
    ("template", "variables", "wanted"),
    [
        ("$${a}:$${b}", "{ a = var.name, b = var.port }", '"${var.name}:${var.port}"'),
        ("$${a}", "{ a = var.name }", "var.name"),
        ("$${host}:$${port + 1}", "var.site", '"${var.site.host}:${var.site.port + 1}"'),
        ("-$${upper(a)}", '{ a = var.any ? "x" : "y" }', '"-${upper(var.any ? "x" : "y")}"'),
        ('-$${a != \\"\\" ? a : \\"none\\"}', "{ a = var.any }", '"-${var.any != "" ? var.any : "none"}"'),
        ('-$${a == \\"1\\"}', "{ a = var.any }", '"-${tostring(var.any) == "1"}"'),
        ('-$${format(\\"%03d\\", a)}', "{ a = var.port }", '"-${format("%03d", var.port)}"'),
        ('%%{ if a == \\"true\\" }x%%{ endif }', "{ a = var.port > 1 }", '"%{if var.port > 1}x%{endif}"'),
        ("\\u00a0$${a}", "{ a = 1 }", '"\\u00a01"'),
    ],
)
def test_reads_as_a_maintainer_would_write_it(template, variables, wanted):
    assert f"c0 = {wanted} }}" in outcome(inline(f'"{template}"', f"= {variables}", before=INPUTS))


def test_a_name_that_vars_lack_is_not_turned_into_null():
    assert outcome(inline('"echo $${HOME}"')).startswith("T304.missing-var the inline template uses HOME")


@pytest.mark.parametrize(
    "template",
    [
        'join("", ["a", "$${length(list(1))}"])',
        'join("", ["100%", "$${1}"])',
        'join("", ["$ \\n", "$${~ 1}"])',
        'join("", [for n in [1] : "$${length(list(1))}"])',
        'join("", ["%%{ if true }$${length(list(1))}", "%%{ endif }"])',
    ],
)
def test_the_old_dialect_is_found_in_any_piece_of_the_text(template):
    assert outcome(inline(template)).startswith("T303.old-syntax")
