"""Shapes that once took too long or were refused, and input past the limits of the parser. Nothing here is timed."""

import json

import pytest

from codemod.hcl.nodes import Source
from codemod.hcl.parser import parse_expression
from codemod.hcl.scan import MAX_LENGTH, MAX_PIECES
from codemod.transforms.shared.text import dialect
from support import codemod, read_tree, write_tree


def block(name, variables):
    return f'data "template_file" "{name}" {{\n  template = file("${{path.module}}/t")\n  vars = {variables}\n}}\n'


def output(value):
    return f'output "o" {{\n  value = {value}\n}}\n'


def migrated(folder, code, template="hello ${n}\n"):
    done = codemod(write_tree(folder, {"main.tf": code, "t": template}), "apply")
    assert done.returncode == 0, done.stdout
    return (folder / "main.tf").read_text()


def test_a_long_chain_of_blocks_migrates_and_carries_its_mark(tmp_path):
    links = "".join(block(f"b{n + 1}", f"{{ n = data.template_file.b{n}.rendered }}") for n in range(600))
    code = block("b0", '{ n = sensitive("x") }') + links + output("data.template_file.b600.rendered")

    new = migrated(tmp_path, code)

    assert "template_file" not in new
    assert "nonsensitive(" in new or "sensitive = true" in new


def test_merges_that_build_on_each_other_keep_their_certain_keys(tmp_path):
    merges = "".join(f'  m{n + 1} = var.on ? merge(local.m{n}, {{ k{n} = "v" }}) : local.m{n}\n' for n in range(60))
    code = f'variable "on" {{}}\nlocals {{\n  m0 = {{ n = "a" }}\n{merges}}}\n' + block("a", "local.m60")

    new = migrated(tmp_path, code + output("data.template_file.a.rendered"), "%{ if false }${n}${k7}%{ endif }\n")

    assert "merge({ k7 = null }, local.m60)" in new


def test_a_shared_template_is_parsed_once(tmp_path, monkeypatch):
    from codemod.migration.plan import Plan
    from codemod.project.options import Options

    parsed, parse = [], dialect.parse_template
    monkeypatch.setattr(dialect, "parse_template", lambda *given: parsed.append(given) or parse(*given))
    write_tree(tmp_path, {"main.tf": "".join(block(name, "{ n = 1 }") for name in "abc"), "t": "n is ${n}\n"})

    [migration] = Plan([str(tmp_path)], Options())

    assert ([use.status for use in migration.uses], len(parsed)) == (["migrated"] * 3, 1)


def test_nodes_keep_their_places_after_long_strings_and_comments():
    long = '"' + "x" * 100 + '"'
    text = f"{long} == a[{' ' * 40}*{' ' * 40}].b /*{'c' * 50}*/ ? f({long}, z) : {long}"

    condition, then, otherwise = parse_expression(Source(text), 0, len(text)).children

    assert [node.text for node in (*then.children, otherwise)] == [long, "z", long]
    assert [text[step.start : step.end].replace(" ", "") for step in condition.children[1].steps] == ["[*]", ".b"]


READER = "data.template_file.a.rendered"
TOO_MANY = "limit of 400,000 lines, commas and opening braces"


@pytest.mark.parametrize(
    ("name", "text", "limit"),
    [
        ("t", lambda: "${n}" * (MAX_PIECES + 1), TOO_MANY),
        ("t", lambda: "x" * (MAX_LENGTH + 1), "limit of 16 MB"),
        ("o.tf", lambda: output(f"[{'1,' * MAX_PIECES}{READER}]"), TOO_MANY),
        ("o.tf", lambda: output("1+" * (1 << 19) + READER), "limit of 1 MB of code"),
        ("o.tf", lambda: output("1+" * 1001 + READER), "limit of 1,000 operators"),
        ("o.tf.json", lambda: json.dumps({"locals": {"a": [f"${{{READER}}}", *[1] * MAX_PIECES]}}), TOO_MANY),
        ("o.tf.json", lambda: json.dumps({"locals": {"a": f"${{{READER}}}" + "x" * MAX_LENGTH}}), "limit of 16 MB"),
    ],
)
def test_past_a_limit_the_block_is_left_whole(tmp_path, name, text, limit):
    before = read_tree(write_tree(tmp_path, {"main.tf": block("a", "{ n = 1 }"), "t": "n is ${n}\n", name: text()}))

    done = codemod(tmp_path, "apply")

    assert done.returncode == 1
    assert limit in done.stdout
    assert read_tree(tmp_path) == before
