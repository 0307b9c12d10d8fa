"""The provider's older dialects and functions, and how the one in use is told."""

import pytest

from support import codemod, read_tree, write_tree
from support.fuzz.examples import MODERN, assert_same_bytes, from_file, inline, named, outcome
from support.fuzz.run import PROVIDER_1, Terraform011
from support.planning import Planned

A = '= { a = "x" }'
FLAG = 'variable "NAME" {\n  default = true\n}'
PROVIDER_2 = {"provider.tf": 'provider "template" {\n  version = "2.2.0"\n}\n'}
ON_PROVIDER_2 = {
    "runs of signs": from_file("$$${a} %${a} $$$${a} $%{a} $$ %%", A),
    "list and map": from_file('${jsonencode(list(1, a))} ${jsonencode(map(a, 1, "k", a))}', A),
    "substr to the end": from_file('${substr("abc", 1, 0)}'),
    "a key in parentheses": from_file("${jsonencode({ (a) = 1 })}", A),
    "a set whose order is not seen": from_file(
        '${join(",", sort(toset(["z", a])))} ${sethaselement(toset([a]), a)}', A
    ),
    "an accent after a heredoc's margin": inline("<<-END\n    $${a}x\n  END", '= { a = "\\u0301" }'),
    "an accent that a heredoc's margin takes": inline("<<-END\n    \u0301$${a}\n  END", A),
    "a quotient of counts": from_file("${a / b}.", '= { a = length("x"), b = length("xyz") }'),
    "a lone carriage return": from_file("${a}\r${a}", A),
    "a byte order mark": from_file("\ufeff${a}", A),
}
ON_PROVIDER_1 = {
    "signs": from_file("$$HOME $$${a} $${a} %{http_code}", A),
    "a byte order mark": from_file("\ufeff${a}", A),
    "functions": from_file('${format("%s!", a)} ${jsonencode(list(a, a))} ${length(split(",", a)) + 1}', A),
    "booleans": from_file(
        "${a} ${b} ${c} ${d} ${e}",
        '{\n a = true\n b = "${true}"\n c = "${var.NAME}"\n d = "-${var.NAME}"\n e = "${upper(var.NAME)}"\n}',
        before=FLAG,
    ),
    "a boolean in the string itself": inline('"-${local.NAME_b}"', before="locals {\n  NAME_b = true\n}"),
    "octal": from_file("${a}.", "{\n a = 0644\n}"),
    "strings": from_file("${a} ${b} ${c}", '{\n a = "a$$b"\n b = "${upper("c$$d")}"\n c = "%{x}"\n}'),
    "an unused string that only 0.11 takes": from_file("text", '{\n a = "%{x}"\n}'),
    "a heredoc with a deeper margin than its marker": inline("<<-END\n    a\n      b\n  END"),
    "a heredoc with a lone carriage return": inline("<<END\na\rb\nEND"),
    "a heredoc with an empty line": inline("<<-END\n    a\n\n    b\n    END"),
    "a heredoc with CRLF": {path: text.replace("\n", "\r\n") for path, text in inline("<<END\na\nb\nEND").items()},
    "backslashes in an escaped tag": inline('"$$$${a != \\"\\"}\\n"'),
    "a caller's text": inline('"$${a} ${var.NAME}"', A, before='variable "NAME" {\n  default = "plain"\n}'),
}


def test_provider_2(terraform):
    assert_same_bytes(ON_PROVIDER_2, terraform, terraform, MODERN)


def test_provider_1(toolchain, terraform):
    assert_same_bytes(ON_PROVIDER_1, Terraform011(toolchain), terraform, PROVIDER_1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('${join(",", toset(split(",", a)))}', "T303.changed-function"),
        ('${jsonencode(setunion([a], ["b"]))}', "T303.changed-function"),
        ("${jsonencode(flatten([[a], [a]]))}", "T303.changed-function"),
        ("${substr(a, 0, length(a) - 1)}", "T303.changed-function"),
        ('${templatefile("other.tpl", {})}', "T303.unsupported-function"),
        ("% \r\n${~ a}", "T303.old-syntax"),
        ("%\r\n${~ a}", "T303.old-syntax"),
        ("$\r${a}", "T303.carriage-return"),
    ],
)
def test_what_terraform_would_render_differently_stays(text, cause):
    assert outcome(from_file(text, A)).startswith(cause)


@pytest.mark.parametrize("text", ["${a / 2}", "${a == 1}", "${length(a)}", '${format("%d", a)}', "${substr(a, 0, 0)}"])
def test_what_provider_1_may_have_evaluated_differently_stays(text):
    assert outcome(from_file(text, A), PROVIDER_1).startswith("T301.old-expression safe only if")


@pytest.mark.parametrize(("dividend", "is_left"), [(7, True), (8, False)])
def test_no_flag_accepts_a_remainder_that_0_11_dropped(dividend, is_left):
    example = from_file("${a}.", f'{{\n a = "${{{dividend} / 2}}"\n}}')
    assert outcome(example, PROVIDER_1, unsafe_fixes=True).startswith("T301.integer-division") is is_left


def test_no_flag_accepts_an_accent_that_provider_1_kept_apart():
    assert outcome(from_file("e\u0301"), PROVIDER_1, unsafe_fixes=True).startswith("T301.combining-accent")


def test_a_comment_does_not_hide_an_unquoted_expression():
    assert "templatefile(" in outcome(inline('/* c */ file("NAME.tpl")', files={"NAME.tpl": "$$HOME"}), {})


def test_substr_of_provider_1_is_not_lengthened():
    assert "substr(a, 0, 0)" in outcome(from_file("${substr(a, 0, 0)}", A), PROVIDER_1, unsafe_fixes=True)


def test_old_functions_in_a_string_for_provider_1_stay():
    example = inline("<<END\n$${length(list(a))} ${var.text}\nEND", A, before='variable "text" {}')
    assert outcome(example, PROVIDER_1).startswith("T303.old-syntax")


def test_a_reference_that_only_0_11_sees_stays():
    assert outcome(inline('"$$${count.index}"', inside="count = 2"), PROVIDER_1).startswith(
        "T301.hidden-reference only Terraform 0.11 reads"
    )


@pytest.mark.parametrize("shared", [{}, PROVIDER_2])
def test_a_vars_block_means_0_11_whatever_the_provider(shared):
    assert 'a = "1"' in outcome(from_file("${a}.", "{\n a = true\n}"), shared)


@pytest.mark.parametrize(
    "sign",
    ['variable "provider" {}', 'resource "aws_vpc" "a" {\n  tags {}\n}', 'variable "a" {\n  default {}\n}'],
)
def test_signs_of_0_11(sign, tmp_path):
    example = from_file("${a}.", "= { a = true }", before=sign)
    assert 'a = "1"' in Planned(tmp_path, named(example, "c0"), terraform_version="1.15").new["c0.tf"]


def test_a_boolean_that_is_only_tested_needs_no_version():
    assert "a = true" in outcome(from_file('${a ? "y" : "n"}.', "= { a = true }"), {})


def test_a_function_that_provider_1_lacks_tells_the_provider():
    assert "$$HOME" in outcome(from_file("$$HOME ${urlencode(a)}", '{\n a = "x"\n}'), {})


@pytest.mark.parametrize(
    ("example", "cause"),
    [(from_file("$$HOME"), "T301.provider-version"), (from_file("${a}.", "= { a = true }"), "T301.terraform-version")],
)
def test_code_that_any_version_takes_needs_an_assumption(example, cause):
    assert outcome(example, {}).startswith(f"{cause} safe only if it last ran")
    assert "templatefile(" in outcome(example, {}, unsafe_fixes=True)


@pytest.mark.parametrize(
    "sign",
    [
        MODERN,
        {"other.tf": 'output "where" {\n  value = path.module\n}\n'},
        {"other.tf": 'variable "name" {\n  type = string\n}\n'},
        {"other.tf": 'output "where" {\n  value = /* c */ upper ("a")\n}\n'},
        {".terraform.lock.hcl": ""},
        {".terraform-version": "1.5.7\n"},
    ],
)
def test_signs_of_0_12(sign):
    assert "a = true }) } output" in outcome(from_file("$$HOME ${a}", "= { a = true }"), sign)


@pytest.mark.parametrize(
    "neighbour",
    [
        'data "template_file" "b" {\n  template = "${file("conf/a")}"\n  vars {}\n}\n',
        'data "template_file" "b" {\n  template = "text"\n  vars {}\n}\n',
        'resource "template_dir" "b" {\n  source_dir = "conf"\n  destination_dir = "out"\n  vars {}\n}\n',
        'variable "t" {}\n\ndata "template_cloudinit_config" "b" {\n  part {\n    content = "x"\n'
        '    content_type = "${var.t}"\n  }\n}\n',
        'terraform {\n  required_version = "< 0.12"\n}\n\ndata "template_file" "b" {}\n',
    ],
)
def test_a_block_that_one_run_leaves_is_left_by_the_next(tmp_path, neighbour):
    write_tree(tmp_path, named(from_file("$$HOME"), "a") | {"b.tf": neighbour, "conf/a": "text"})
    first = codemod(tmp_path, "apply", "--terraform-version", "1.15")
    tree = read_tree(tmp_path)
    assert b'"template_' not in tree["b.tf"]
    second = codemod(tmp_path, "apply", "--terraform-version", "1.15")
    assert "T301" in first.stdout and "T301" in second.stdout
    assert read_tree(tmp_path) == tree


@pytest.mark.parametrize("reader", ["BLOCK.template", "jsonencode(BLOCK)"])
def test_a_template_whose_text_is_read_back_is_not_edited(reader):
    assert outcome(from_file("$$${a}", A, reader=reader)).startswith("T302")


@pytest.mark.parametrize(("path", "is_left"), [("", False), (".", True), ("${path.module}", True)])
def test_only_an_empty_path_reads_nothing(path, is_left):
    archive = f'data "archive_file" "all" {{\n  source_dir = "{path}"\n}}'
    assert outcome(from_file("$$${a}", A, before=archive)).startswith("T302") is is_left


def _block(template, before=""):
    return f'{before}data "template_file" "t" {{\n  template = {template}\n  vars = {{ a = var.a }}\n}}\n'


def _for_each(collection, template):
    return _block(template).replace("  template", f"  for_each = {collection}\n  template")


HARD_TO_FIND = {
    "fileset": _for_each('fileset(path.module, "t/*/*.tpl")', "file(each.value)"),
    "fileset at any depth": _for_each('fileset(path.module, "**/[a-z].tpl")', 'file("${path.module}/${each.key}")'),
    "an unknown function": _block('file(lower("${path.module}/t/OS/A.tpl"))'),
    "an unknown folder": _block('file("${var.folder}/a.tpl")'),
    "a data source": _block("data.local_file.t.content", 'data "local_file" "t" {\n  filename = "t/os/a.tpl"\n}\n'),
    "base64": _block('base64decode(filebase64("t/os/a.tpl"))'),
    "a resource's argument": _block(
        "terraform_data.t.output", 'resource "terraform_data" "t" {\n  input = file("t/os/a.tpl")\n}\n'
    ),
}


@pytest.mark.parametrize("main", HARD_TO_FIND.values(), ids=HARD_TO_FIND)
@pytest.mark.parametrize(
    ("text", "outcomes"), [("$$${a}", [["T303.old-syntax"], ["T303.possible-template"]]), ("${a}", [[]])]
)
def test_a_template_that_is_hard_to_find_is_still_checked(main, text, outcomes, tmp_path):
    assert Planned(tmp_path, {"main.tf": main, "t/os/a.tpl": text, "notes.txt": "$$${a}"}).left in outcomes


@pytest.mark.parametrize("keys", ['{ "a.tpl" = 1 }', 'toset(["a.tpl"])'])
def test_a_template_that_a_key_names_is_edited(keys, tmp_path):
    planned = Planned(tmp_path, {"main.tf": _for_each(keys, "file(each.key)"), "a.tpl": "%${a}"})
    assert planned.new["a.tpl"] == "%$${a}"


def test_a_path_in_the_home_folder_names_no_file_here(tmp_path):
    main = _block("file(pathexpand(local.path))", 'locals {\n  path = "~/a"\n}\n')
    planned = Planned(tmp_path, {"main.tf": main, "~/a": "%${a}"}, assume=("T906",))
    assert list(planned.new) == ["main.tf"]
