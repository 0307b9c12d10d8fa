"""An operation on a template's file moves outside templatefile only where the bytes stay the same."""

from itertools import product

import pytest

from codemod.project.options import Options
from support import Engine
from support.fuzz.examples import inline, named, outcome
from support.fuzz.run import compare, differences

PINNED = {"versions.tf": 'terraform {\n  required_version = "~> 1.5.0"\n}\n'}
A, B = 'file("NAME.a")', 'file("NAME.b")'
JOINED = f'"${{{A}}}${{{B}}}"'
UNIX = rf'replace({A}, "\r\n", "\n")'
ON_ONE_FILE = [f"chomp({A})", f"trimspace({A})", UNIX, rf'chomp(replace({A}, "\r", ""))', f'"${{1}} ${{{A}}}\\n"']
ON_TWO_FILES = [JOINED, f"chomp({JOINED})", rf'join("\n", [chomp({A}), {B}])', f"false ? {A} : chomp({B})"]
TEXTS = [
    "", "${v}", "${v}\n", " ${v}\r\n\r\n", "a\r\n${v}\nb\n", "${v~}\n\n", "${v}\r\n${~v} ", "a $", "a\r${v}\n",
    "%{ if v != \"\" }a\n%{ endif }\n", "${length(v)}", "\ufeff${v}\n", "$$${v}\n",
]  # fmt: skip
JOINTS = [
    ("a\n", "${v}\n"), ("${v}", "${v}"), ("${v}", ""), ("a $", "{v}"), ("a $", "${v}"), ("a %", "${v}"), ("${", "v}"),
    ("${v~}", " \nb"), ("a \n", "${~v}"), ("%{ if false }a", "b%{ endif }"), ("a", "\ufeffb"), ("a\r", "\n${v}"),
    ("e", "\u0301${v}"),
]  # fmt: skip
VALUES = ['"x"', '""', r'" x\n"', r'"\nx\r\ny\r"', "7"]


def wrapped(template, a, b="", value='"x"', **keywords):
    return inline(template, f"= {{\n v = {value}\n}}", files={"NAME.a": a, "NAME.b": b}, **keywords)


@pytest.mark.parametrize("templates", [ON_ONE_FILE, ON_TWO_FILES], ids=["one file", "two files"])
def test_the_bytes_are_the_same_or_the_block_stays(templates, toolchain):
    texts = [(text, "") for text in TEXTS] if templates is ON_ONE_FILE else JOINTS
    examples = (wrapped(template, *pair, value) for template, pair, value in product(templates, texts, VALUES))
    cases = {f"c{number}": named(example, f"c{number}") for number, example in enumerate(examples)}
    engine = Engine(toolchain, "1.5/bin/terraform")
    results = compare(cases, engine, engine, PINNED, Options())
    assert not differences(cases, results)
    assert sum(result.verdict == "same" for result in results.values()) > len(cases) / 3


INPUT = 'variable "v" {\n  type = string\n}\n'
LOCALS = f"locals {{\n  a = {A}\n  b = {B}\n}}\n"
CALL = 'templatefile("c0.a", { v = '
EDGE = r'regex("[\r\n]*$", file("c0.a"))'  # the same code suits a checkout that converts line ends


@pytest.mark.parametrize(
    ("example", "wanted"),
    [
        (wrapped(f"chomp({A})", "${v}!\n", value="var.v", before=INPUT), "chomp(" + CALL),
        (wrapped(f"chomp({A})", "${v}\n"), "chomp(" + CALL),
        *(
            (wrapped(f"chomp({A})", "${v}" + end, value="var.v", before=INPUT), f"trimsuffix({CALL}var.v }}), {EDGE})")
            for end in ("\n", "\r\n")
        ),
        (wrapped(UNIX, "${v}\r\n"), "replace(" + CALL),
        (
            wrapped(UNIX, "${v}\r\n", value="var.v", before=INPUT),
            "T305.carriage-return safe only if var.v never holds a carriage",
        ),
        (wrapped('"${local.a}${local.b}"', "a", "${v}", before=LOCALS), '}${templatefile("c0.b", local.c0_vars)}"'),
        (wrapped(JOINED, "${v~}", " b"), "T305.interpolated-text"),
        (inline('templatefile("NAME.a", { v = "\\ufeffa" })', files={"NAME.a": "${v}."}), "T305.interpolated-text"),
        (inline('templatefile("NAME.a", { v = ["a"] })', files={"NAME.a": '{"a": ${jsonencode(v)}}'}), CALL),
        (inline('templatefile("NAME.a", { v = ["$"] })', files={"NAME.a": "${v[0]}{a}"}), "T305.interpolated-text"),
        (
            inline('templatefile("NAME.a", { v = { "$" = 1 } })', files={"NAME.a": "${keys(v)[0]}{a}"}),
            "T305.interpolated-text",
        ),
        (
            inline('templatefile("NAME.a", { v = "JHsxfQ==" })', files={"NAME.a": "${base64decode(v)}"}),
            "T305.interpolated-text",
        ),
        (inline('templatefile("NAME.a", {})', files={"NAME.a": "$${1 + 1}"}), "T305.interpolated-text"),
    ],
)
def test_what_is_written_for_1_5(example, wanted):
    assert wanted in outcome(example, PINNED)


def test_templatestring_is_kept_for_what_needs_it():
    assert "templatestring" not in outcome(wrapped(JOINED, "a\n", "${v}"))
    assert "templatestring" in outcome(wrapped(JOINED, "${v~}", " b"))
    assert "templatestring" in outcome(wrapped(UNIX, "${v}\r\n", value="var.v", before=INPUT))


@pytest.mark.parametrize(
    ("template", "variables", "default", "is_plain"),
    [
        ('"${var.v}-assets"', "", "a", True),
        ('"${var.v}-$${a}"', "= { a = 1 }", "a", True),
        ('"${var.v}-assets"', "", "$${1}", False),
        ('"#!/bin/sh\\n${var.v}"', "= { a = 1 }", "a", False),
        ("var.v", "", "a", False),
    ],
)
def test_an_accepted_assumption_gives_a_plain_string_for_a_join(template, variables, default, is_plain):
    example = inline(template, variables, before=f'variable "v" {{\n  default = "{default}"\n}}\n')
    assert "templatestring" in outcome(example)
    assert ("templatestring" not in outcome(example, assume=("T305",))) is is_plain


def test_wrapped_files_in_each_kind_of_block(toolchain):
    heredoc = f"<<-END\n    #!/bin/sh\n      ${{{A}}}\n    ${{chomp({B})}}\n  END"
    shared = '{ v = "x", "a.b" = 1 }'
    examples = [
        wrapped(JOINED, "${v}", '${v == "1"}', "count.index", inside="count = 2", reader="BLOCK[*].rendered"),
        wrapped(
            JOINED,
            "${v}",
            "!",
            "local.NAME[count.index]",
            before="locals {\n NAME = []\n}",
            inside="count = 0",
            reader="BLOCK[*].rendered",
        ),
        wrapped(JOINED, "${v}", "!", "each.key", inside='for_each = toset(["k"])', reader='BLOCK["k"].rendered'),
        wrapped(JOINED, "${v}", ",${v}", "uuid()", reader='length(distinct(split(",", BLOCK.rendered)))'),
        wrapped(JOINED, "${v}", "!", reader="[BLOCK.vars, BLOCK.template, BLOCK.id]"),
        wrapped(heredoc, "a\n ${v}\n", "${v}!\n"),
        wrapped(f'true ? chomp({A}) : ""', "${v}\n", value="7"),
        wrapped(f"chomp({A})", "${v~}\n", value='upper("a\\n")'),
        wrapped('"${local.NAME}${chomp(local.NAME)}"', "${v}!\n", before=f"locals {{\n NAME = {A}\n}}"),
        inline(JOINED, f"= merge({shared}, {{}})", files={"NAME.a": "${v}", "NAME.b": "%{ if false }${w}%{ endif }"}),
    ]
    cases = {f"c{number}": named(example, f"c{number}") for number, example in enumerate(examples)}
    engine = Engine(toolchain, "1.5/bin/terraform")
    results = compare(cases, engine, engine, PINNED, Options())
    assert not differences(cases, results)
    assert {name: result for name, result in results.items() if result.verdict != "same"} == {}
