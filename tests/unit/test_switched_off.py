"""Validation covers code that is off, and knows a local where it did not know a block."""

import json

import pytest

from codemod.transforms import REGISTRY
from support import write_tree
from support.planning import Planned, under
from support.switches import ASKED, OFF, PROD, T, block, template

SWITCHES = 'variable "on" {\n  default = false\n}\nlocals {\n  on = false\n  sizes = { prod = 2 }\n}\n'
FIRST, ALL = f"{T}[0].rendered", f"{T}[*].rendered"
MANY = "local.on ? 2 : 0"
JOINED = f'join("", {ALL})'


def reader(value, count=OFF):
    return block('resource "terraform_data" "r"', f"count = {count}", f"input = {value}")


def file_of(value, count=OFF):
    return block('resource "local_file" "r"', f"count = {count}", 'filename = "out"', f"content = {value}")


def parts_for(collection, content):
    parts = block('dynamic "part"', f"for_each = {collection}", block("content", f"content = {content}"))
    return block('data "cloudinit_config" "c"', f"count = {MANY}", block("part", 'content = "a"'), parts)


def stack(*blocks, **files):
    return {"main.tf": SWITCHES + "".join(blocks), **files}


def off_module(*blocks, text="${a} ${b}"):
    return stack(block('module "m"', 'source = "./m"', "count = 0")) | under("m", stack(*blocks) | {"t.tpl": text})


def handed_on(*declaration):
    call = block('module "m"', 'source = "./m"', "count = 0", f"text = {JOINED}")
    return stack(template(), call) | {"m/main.tf": block('variable "text"', *declaration)}


FILE = 'file("${path.module}/t.tpl")'
FOLDER = block(
    'resource "template_dir" "d"', f"count = {OFF}", 'source_dir = "${path.module}/in"', 'destination_dir = "o"'
)
NOT_EMPTY = block("validation", 'condition = var.text != ""', 'error_message = "It is empty."')

# The code, and what the reader becomes.
MIGRATED = {
    "index": (stack(template(), reader(FIRST)), "input = local.t[count.index]\n"),
    "several readers": (stack(template(), reader(f"{T}[0].id", MANY)), "sha256(element(local.t, count.index))\n"),
    "element": (stack(template(MANY), reader(f"element({ALL}, 0)")), "input = local.t[count.index]\n"),
    "old splat": (stack(template(), reader(f"{T}.*.id[0]")), "input = sha256(local.t[count.index])\n"),
    "old index": (stack(template(), reader(f"{T}.0.id")), "input = sha256(local.t[count.index])\n"),
    "workspace": (stack(template(PROD), reader(FIRST, PROD)), "local.t[count.index]"),
    "another switch": (stack(template(), reader(FIRST, ASKED)), "local.t[count.index]"),
    "half a variable": (stack(template("var.on && local.on ? 1 : 0"), reader(FIRST)), "local.t[count.index]"),
    "join": (stack(template(), reader(f"jsondecode({JOINED})")), "input = jsondecode(local.t[count.index])\n"),
    "one": (stack(template(), file_of(f"one({ALL})")), "content = local.t[count.index]\n"),
    "length": (stack(template(), file_of(f"one({ALL})", f"length({T})")), "content = local.t[count.index]\n"),
    "whole object": (stack(template(), reader(f"{T}[0]")), "input = local.t[count.index]\n"),
    "a missing file": (stack(template('fileexists("${path.module}/no") ? 1 : 0'), reader(FIRST)), "[count.index]"),
    "folder": (stack(FOLDER, reader("template_dir.d[0].id")) | {"in/a": ""}, "local.d_id[count.index]"),
    "a folder's own index": (
        stack(template(), FOLDER.replace('"o"', f'"o"\n  vars = {{ a = {T}[count.index].rendered }}')) | {"in/a": ""},
        "local.t[each.value.index]",
    ),
    "a variable": (stack(template(ASKED), reader(FIRST, ASKED)), "input = local.t\n"),
    "a variable's join": (stack(template(ASKED), file_of(JOINED, ASKED)), "content = local.t\n"),
    "always on": (stack(template("!local.on ? 1 : 0"), reader(FIRST)), "input = local.t[0]\n"),
    "guarded": (stack(template(), reader(f'local.on ? {FIRST} : ""', MANY)), 'local.on ? local.t : ""'),
    "tried": (stack(template(), reader(f"try({FIRST}, null)", MANY)), "try(local.t[0], null)"),
    "padded": (stack(template(), reader(f'element(concat({ALL}, [""]), 0)', MANY)), "input = local.t\n"),
    "one each": (stack(template(MANY), reader(f"element({ALL}, count.index)", MANY)), "local.t[count.index]"),
    "in a template": (
        stack(template(), template(OFF, '"$${a}!"', f"vars = {{ a = {FIRST} }}", name="u")),
        "${local.t[0]}!",
    ),
    "in a dynamic block": (
        stack(
            template(),
            block(
                'data "cloudinit_config" "c"',
                block("part", 'content = "a"'),
                block('dynamic "part"', "for_each = local.on ? [1] : []", block("content", f"content = {FIRST}")),
            ),
        ),
        "content = local.t[0]\n",
    ),
    "an iterator of nothing": (stack(template(), parts_for(ALL, '"#${part.value}"')), "for_each = local.t\n"),
    "any text will do": (handed_on("type = string"), "text = local.t\n"),
    "a sound module": (off_module(template(None, FILE, "vars = merge({ a = 1 }, { b = var.on })")), "templatefile("),
    "unknown keys": (off_module(template(None, FILE, "vars = var.on ? {} : { a = 1 }")), "templatefile("),
}
LEFT = {
    "several of both": stack(template(MANY), reader(FIRST, MANY)),
    "element of several": stack(template(MANY), reader(f"element({ALL}, 0)", MANY)),
    "past the end": stack(template("local.on ? 2 : 1"), reader(f"{T}[1].rendered")),
    "by workspace": stack(template("lookup(local.sizes, terraform.workspace, 0)"), reader(FIRST, MANY)),
    "a key": stack(template(None, '"a"', "for_each = local.on ? { a = 1 } : {}"), reader(f'{T}["a"].rendered')),
    "through a local": stack(template(), block("locals", f"all = {ALL}"), reader("local.all[0]")),
    "a chain": stack(template(OFF, name="u"), template("length(data.template_file.u)"), reader(FIRST, MANY)),
    "null in a string": stack(template(), reader(f'"a${{one({ALL})}}"', MANY)),
    "null through an iterator": stack(template(), parts_for(f"{{ a = one({ALL}) }}", '"#${part.value}"')),
    "yaml": stack(template(), reader(f"yamldecode(trimspace({JOINED}))", MANY)),
    "a provider's rule": stack(template(), file_of(f"one({ALL})", MANY)),
    "a variable's rule": handed_on(NOT_EMPTY),
    "a variable's type": handed_on("type = number"),
    "text that is empty while off": stack(
        template(None, '"$${a}"', 'vars = { a = local.on ? "{}" : "" }'), reader(f"jsondecode({T}.rendered)")
    ),
    "a folder": stack(FOLDER, block('output "o"', "value = template_dir.d[0].destination_dir")) | {"in/a": ""},
    "an output of a module that is off": off_module(template(), block('output "o"', f"value = {FIRST}")),
    "a lacking var": off_module(template(None, FILE, "vars = local.sizes")),
    "a lacking var, counted": off_module(template(1, FILE, "vars = { a = 1 }")),
    "a lacking var, inline": off_module(template(None, '"$${a}!"', "vars = local.sizes")),
    "a null var": off_module(template(None, FILE, 'vars = { a = 1, b = local.on ? "b" : null }')),
    "a failing call": off_module(template(None, FILE, 'vars = { a = "" }'), text="${jsondecode(a)}!"),
    "a negative count": off_module(template(), reader(1, f"length({T}) - 1")),
    "no var in the default workspace": stack(
        template(None, '"$${a}!"', "vars = { a = lookup(local.sizes, terraform.workspace, null) }")
    ),
    "a missing template": off_module(template(1, 'file("${path.module}/${count.index}.tpl")')),
}
TEMPLATE_FAILS = ("a null var", "a failing call", "no var in the default workspace", "a missing template")
OWN_FOLDER = {name: f"case{number}" for number, name in enumerate([*MIGRATED, *LEFT])}


@pytest.mark.parametrize("name", MIGRATED)
def test_migrates(name, tmp_path):
    files, expected = MIGRATED[name]
    planned = Planned(tmp_path, files)
    assert planned.left == []
    assert expected in "".join(planned.new.values())


@pytest.mark.parametrize("name", LEFT)
def test_is_left(name, tmp_path):
    cause = "T105.unused-template" if name in TEMPLATE_FAILS else "T105.no-instance"
    assert Planned(tmp_path, LEFT[name]).left == ["T304.missing-var" if name.startswith("a lacking var") else cause]


def test_a_reader_that_stays_is_still_validated(tmp_path):
    stays = "# codemod: ignore\n" + template(OFF, '"$${a}"', f"vars = {{ a = {FIRST} }}", name="u")
    assert Planned(tmp_path, stack(template(), stays)).left == ["T105.no-instance"]


def test_a_switch_that_is_not_worked_out_may_be_off(tmp_path):
    count = 'length(fileset(path.module, "*.txt"))'
    assert Planned(tmp_path / "a", stack(template(count), reader(FIRST, count))).left == ["T105.no-instance"]
    assert Planned(tmp_path / "b", stack(template(count), reader(FIRST, 1))).left == []


@pytest.mark.parametrize("doubled", ["[{0}, {0}]", "concat({0}, {0})", "flatten([{0}, {0}])"])
def test_a_huge_value_is_not_worked_out(doubled, tmp_path):
    chain = block("locals", 'l0 = ["a"]', *(f"l{n + 1} = {doubled.format(f'local.l{n}')}" for n in range(35)))
    code = stack(chain, template("length(distinct(local.l35)) > 0 ? 0 : 1"), reader(FIRST))
    assert "local.t[count.index]" in Planned(tmp_path, code).new["main.tf"]


def invalid_cases(engine, root):
    engine.init(root)
    report = json.loads(engine.run(root, "validate", "-json", check=False).stdout)
    errors = [found for found in report["diagnostics"] if found["severity"] == "error"]
    folders = {error["range"]["filename"].split("/")[0] for error in errors}
    return {name for name, folder in OWN_FOLDER.items() if folder in folders}


@pytest.mark.parametrize("engine", ["terraform", "tofu"])
def test_exactly_the_cases_that_are_left_would_fail_validation(engine, request, tmp_path, monkeypatch):
    engine, cases = request.getfixturevalue(engine), {name: files for name, (files, _) in MIGRATED.items()} | LEFT
    tree = {"main.tf": "".join(block(f'module "{case}"', f'source = "./{case}"') for case in OWN_FOLDER.values())}
    for name, files in cases.items():
        tree |= under(OWN_FOLDER[name], files)
    assert invalid_cases(engine, write_tree(tmp_path, tree)) == set()

    monkeypatch.setattr(REGISTRY, "checks", [check for check in REGISTRY.checks if not check.cause.startswith("T105")])
    write_tree(tmp_path, Planned(tmp_path, tree).new)
    assert invalid_cases(engine, tmp_path) == set(LEFT)
