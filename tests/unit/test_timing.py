"""The provider rendered at one moment and a function renders at another. Where that shows, the block stays."""

import pytest

from support.planning import BLOCK, READER, Planned, folder_block

WRITER = 'resource "local_file" "f" {\n  filename = "made"\n}\n'
RESOURCE = BLOCK.replace("data", "resource", 1)
CALL = 'module "m" {\n  source = "./m"\n%s}\n'


def block(inside="", name='"web"', base=BLOCK):
    return base.replace('"web"', name).removesuffix("}\n") + inside + "\n}\n"


def reader(expression, rendered="data.template_file.boot.rendered"):
    return READER.replace("data.template_file.boot.rendered", expression.replace("TEXT", rendered))


def left(tmp_path, main, template="${name}\n", **others):
    files = {"main.tf": main, "boot.tpl": template, "conf/a": template, "here": ""}
    return Planned(tmp_path, files | {f"{name}/main.tf": text for name, text in others.items()}).left


IMPURE = {
    "once": (BLOCK + READER, []),
    "encoded": (BLOCK + reader("base64encode(TEXT)"), []),
    "taken apart": (BLOCK + reader("yamldecode(TEXT).name"), ["T303.impure-function"]),
    "a count": (
        BLOCK + 'resource "a_b" "c" {\n  count = data.template_file.boot.id == "" ? 0 : 1\n}\n',
        ["T303.impure-function"],
    ),
    "instances with the same vars": (block("count = 2"), []),
    "instances with vars of their own": (block("count = 2", '"web-${count.index}"'), []),
    "instances counted": (block("count = 2", "count.index") + reader("length(data.template_file.boot)"), []),
    "two blocks": (BLOCK + BLOCK.replace('"boot"', '"other"'), []),
    "a folder": (folder_block(), ["T303.impure-function"]),
}


@pytest.mark.parametrize("call", ["uuid()", "timestamp()", 'bcrypt("a")'])
@pytest.mark.parametrize(("main", "codes"), IMPURE.values(), ids=IMPURE)
def test_a_template_that_differs_each_time(main, codes, call, tmp_path):
    assert left(tmp_path, main, f"id: ${{{call}}}\n") == codes


WAITS = "depends_on = [local_file.f]"
INNER_READS = {
    "a file that is written first": (block(WAITS), 'file("made")', ["T401.written-during-apply"]),
    "whether it exists": (block(WAITS), 'fileexists("made")', ["T401.written-during-apply"]),
    "a var names it": (block(WAITS, '"made"'), "filemd5(name)", ["T401.written-during-apply"]),
    "the writer names it": (block(name="local_file.f.filename"), "file(name)", ["T401.written-during-apply"]),
    "it may be any file": (block(WAITS, "var.name"), 'file("${name}.pem")', ["T401.possible-writer"]),
    "in a folder": (block(WAITS, base=folder_block()), 'file("made")', ["T401.written-during-apply"]),
    "another file": (block(WAITS), 'file("here")', []),
    "nothing is waited for": (block(name="var.name"), "file(name)", []),
}


@pytest.mark.parametrize(("main", "call", "codes"), INNER_READS.values(), ids=INNER_READS)
def test_a_template_that_reads_a_file_itself(main, call, codes, tmp_path):
    assert left(tmp_path, WRITER + main, f"${{{call}}}\n") == codes


PROBE = 'data "http" "probe" {\n  url = %s\n}\n'
AS_RESOURCE = "template_file.boot.rendered"
EARLY_READS = {
    "only the count names the resource": (
        block("count = length(local_file.f[*].id)") + reader("file(TEXT)", "data.template_file.boot[0].rendered"),
        ["T406.early-read"],
    ),
    "a resource, then a data source": (
        block("", "local_file.f.filename", RESOURCE) + PROBE % AS_RESOURCE,
        ["T406.early-read"],
    ),
    "a resource, through a local": (
        block("", "local.n", RESOURCE)
        + "locals {\n  n = local_file.f.filename\n}\n"
        + reader("file(TEXT)", AS_RESOURCE),
        ["T406.early-read"],
    ),
    "a resource whose result stays unknown": (block("", "local_file.f.id", RESOURCE) + PROBE % AS_RESOURCE, []),
    "a folder, then a file": (
        folder_block() + block(name="template_dir.conf.destination_dir") + reader("file(TEXT)"),
        ["T406.early-read", "T406.early-read"],
    ),
}


@pytest.mark.parametrize(("main", "codes"), EARLY_READS.values(), ids=EARLY_READS)
def test_what_reads_the_result_is_not_read_too_early(main, codes, tmp_path):
    assert left(tmp_path, WRITER + main) == codes


@pytest.mark.parametrize(
    ("outside", "inside", "codes"),
    [
        (PROBE % "module.m.text", "", ["T406.early-read"]),
        ("", reader("file(TEXT)"), ["T406.early-read"]),
        ("", PROBE % "data.template_file.boot.rendered", []),
    ],
)
def test_a_block_that_waited_through_its_module_call(outside, inside, codes, tmp_path):
    child = 'data "template_file" "boot" {\n  template = "made"\n}\n'
    child += 'output "text" {\n  value = data.template_file.boot.rendered\n}\n'
    assert left(tmp_path, WRITER + CALL % f"{WAITS}\n" + outside, m=child + inside) == codes


@pytest.mark.parametrize(
    ("first", "name"),
    [
        (folder_block('"${path.module}/plain"'), "template_dir.conf.destination_dir"),
        (f'data "template_file" "n" {{\n  template = "made"\n  {WAITS}\n}}\n', "data.template_file.n.rendered"),
    ],
)
def test_a_block_that_stays_to_read_late_keeps_what_puts_it_off(first, name, tmp_path):
    files = {"main.tf": WRITER + first + block(name=name), "boot.tpl": "${file(name)}", "plain/a": ""}
    planned = Planned(tmp_path, files)
    assert (sorted(planned.left), planned.new) == (["T401.possible-writer", "T406.remaining-block"], {})


@pytest.mark.parametrize(
    ("check", "codes"),
    [("precondition", ["T403.deferred-read"]), ("postcondition", ["T403.deferred-read"]), (None, [])],
)
def test_a_data_source_with_a_condition_waits_for_all_behind_it(check, codes, tmp_path):
    main = folder_block() + 'resource "a_b" "c" {\n  folder = template_dir.conf.destination_dir\n}\n'
    main += "locals {\n  url = a_b.c.url\n}\n"
    main += PROBE % ("local.url" + (f"\nlifecycle {{\n{check} {{\ncondition = true\n}}\n}}" if check else ""))
    main += 'resource "terraform_data" "x" {\n  triggers_replace = data.http.probe.body\n}\n'
    assert left(tmp_path, main, "text") == codes


@pytest.mark.parametrize(
    ("name", "codes"),
    [('file("made")', ["T401.written-during-apply"]), ('filemd5("here")', []), ('file("made${local_file.f.id}")', [])],
)
def test_a_var_that_reads_a_file(name, codes, tmp_path):
    assert left(tmp_path, WRITER + block(WAITS, name)) == codes


def test_a_piece_of_the_template_that_is_written_first(tmp_path):
    main = block(WAITS).replace('file("${path.module}/boot.tpl")', '"${file("here")}${file("made")}"')
    assert left(tmp_path, WRITER + main) == ["T401.written-during-apply"]
