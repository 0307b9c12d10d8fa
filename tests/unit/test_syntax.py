"""Bodies split, and expressions group, as HCL says."""

import pytest

from codemod.hcl.file import HclFile
from codemod.hcl.nodes import Block, Conditional, Object, Operation
from codemod.hcl.scan import HclError


def body(text):
    return HclFile(f"block {{\n{text}\n}}\n", "main.tf").blocks[0]


def outline(block):
    return [(i.type, outline(i)) if isinstance(i, Block) else (i.name, i.value.text) for i in block.children]


@pytest.mark.parametrize(
    "value",
    [
        '"a # b // c /* d"',
        '"${f("}", "${x}")} $${ %%{"',
        "a /* why */ + b",
        "a / b < c",
        "a ? b : c",
        "f(\n  a, # )\n  b,\n)",
        "[for k, v in m : v if v == 1]",
        "{ for k in m : k => 1 }",
        "{\n  a = 1\n  (b) = 2\n}",
        '<<-EOT\n  ${x} " }\n  EOT',
        "f(<<EOT\n)\nEOT\n)",
        "provider::aws::arn_parse(a).région",
        "a[*].b.0",
        "a[ * ].b. *",
        "1e3 + 2E-1",
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_value_ends_where_it_should(value, line_end):
    value = value.replace("\n", line_end)
    trailing = "" if value.endswith("EOT") else " /* a */ # b"
    assert outline(body(f"x = {value}{trailing}{line_end}y=1")) == [("x", value), ("y", "1")]


def test_the_spellings_of_0_11():
    block = body('vars {\n  "a" = "1",\n  b.c = 2, d = "3" e = "4"\n}')
    assert outline(block) == [("vars", [("a", '"1"'), ("b.c", "2"), ("d", '"3"'), ("e", '"4"')])]


@pytest.mark.parametrize(
    "text", ["{ a = 1, b = [2, 3] }", '{ a : 1, "b" = [2, 3] }', "{\n  a = 1 # c\n  b = [2, 3],\n}"]
)
def test_objects_read_alike_in_each_spelling(text):
    found = body(f"x = {text}").get("x")
    assert isinstance(found, Object)
    assert [(item.name, item.value.text) for item in found.items] == [("a", "1"), ("b", "[2, 3]")]


def grouped(node):
    return [grouped(child) for child in node.children] if isinstance(node, Operation | Conditional) else node.text


def test_precedence():
    found = body("x = a || b && c == d + e * -f.g ? h : i ? j : k").get("x")
    assert grouped(found) == [["a", ["b", ["c", ["d", ["e", ["f.g"]]]]]], "h", ["i", "j", "k"]]


def test_loop_variables_and_iterators_are_not_references():
    block = body('x = [for a in a.b : a.c]\ndynamic "d" {\n for_each = d.e\n content {\n y = d.value\n}\n}')
    assert [ref.text for ref in block.references] == ["a.b", "d.e"]


@pytest.mark.parametrize("text", ["x =", "x = (1", "x = 1)", "x = [1 2", "x = a b", "x", "x = { a = }", 'x = "${1 +}"'])
def test_errors_name_the_file(text):
    with pytest.raises(HclError) as raised:
        list(body(text).walk())
    assert raised.value.source.path == "main.tf"
