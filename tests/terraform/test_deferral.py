"""A migration adds no dependency that the old code lacked, and loses none that it had."""

import json

import pytest

from support import write_tree
from support.planning import Planned, folder_block, under

DB = """
variable "size" { default = "small" }
resource "terraform_data" "db" { input = var.size }
"""
TEXT = "data.template_file.boot.rendered"
NET = {
    "net/main.tf": DB + 'resource "terraform_data" "vpc" {}\noutput "vpc" { value = terraform_data.vpc.id }\n',
}
CALL = 'variable "size" { default = "small" }\nmodule "net" {\n  source = "./net"\n  size = var.size\n}\n'


def boot(variables, more="", text='here$${replace(v, v, \\"\\")}'):
    return f'data "template_file" "boot" {{\n  template = "{text}"\n  vars = {{ {variables} }}\n  {more}\n}}\n'


def reader(path=TEXT, more=""):
    return f'data "local_file" "read" {{\n  filename = {path}\n  {more}\n}}\n' + server("data.local_file.read.content")


def server(value):
    return f'resource "terraform_data" "server" {{\n  triggers_replace = {value}\n}}\n'


def cloudinit(mode, content, more=""):
    kind, prefix = ("template_cloudinit_config", "") if mode == "resource" else ("cloudinit_config", "data.")
    block = f'{mode} "{kind}" "c" {{\n  part {{ content = {content} }}\n  {more}\n}}\n'
    return block + server(f"{prefix}{kind}.c.rendered")


WAITS = "depends_on = [terraform_data.db]"
THROUGH = "locals {\n  id = terraform_data.db.id\n  output = terraform_data.db.output\n}\n"
# Each stack, and whether an update of the db replaces the server.
STACKS = {
    "a named resource": (DB + boot("v = terraform_data.db.id") + reader(), True),
    "depends_on": (DB + boot('v = ""', WAITS) + reader(), True),
    "through a data source that only computes": (
        DB
        + boot("v = terraform_data.db.id")
        + f'data "null_data_source" "n" {{ inputs = {{ path = {TEXT} }} }}\n'
        + reader("data.null_data_source.n.outputs.path"),
        True,
    ),
    "an unused var that is unknown": (DB + THROUGH + boot("v = local.output", text="here") + reader(), True),
    "an unused var that is known": (DB + THROUGH + boot("v = local.id", text="here") + reader(), False),
    "an unused var, then cloud-init": (DB + THROUGH + boot("v = local.id", text="a") + cloudinit("data", TEXT), False),
    "a module's output": (CALL + boot("v = module.net.vpc") + reader(), False),
    "another key of a local": (
        DB
        + boot('v = ""', WAITS)
        + f'locals {{\n  app = {{ text = {TEXT}, path = "here" }}\n}}\n'
        + reader("local.app.path"),
        False,
    ),
    "the block in depends_on": (
        DB + THROUGH + boot("v = local.id") + reader(more="depends_on = [data.template_file.boot]"),
        False,
    ),
    "a block that depends on another": (
        DB
        + 'data "template_file" "first" { template = terraform_data.db.id }\n'
        + boot('v = ""', "depends_on = [data.template_file.first]")
        + reader(),
        False,
    ),
    "the template is read back": (
        DB + THROUGH + boot("v = local.id") + server("data.template_file.boot.template"),
        False,
    ),
    "the vars are read back": (
        DB
        + THROUGH
        + 'data "template_file" "boot" {\n  template = "a${length(local.id)}"\n  vars = { path = "here" }\n}\n'
        + reader("data.template_file.boot.vars.path"),
        False,
    ),
    "the vars of a block with depends_on are read back": (
        DB + boot('v = "here"', WAITS) + reader("data.template_file.boot.vars.v"),
        False,
    ),
    "a cloud-init resource names it": (DB + cloudinit("resource", '"db=${terraform_data.db.id}"'), False),
    "a cloud-init resource depends on it": (DB + cloudinit("resource", '"a"', WAITS), False),
}


def replaced_and_order(terraform, root):
    """Applies the code, and plans an update of the db."""
    terraform.run(root, "apply", "-auto-approve")
    resources = json.loads((root / "terraform.tfstate").read_text())["resources"]
    (instance,) = next(resource["instances"] for resource in resources if resource["name"] == "server")
    order = [address for address in instance.get("dependencies", []) if "terraform_data" in address]
    return "server must be replaced" in terraform.run(root, "plan", "-var=size=big").stdout, order


@pytest.mark.parametrize(("main", "replaced"), STACKS.values(), ids=STACKS)
def test_a_later_change_has_the_same_effect(main, replaced, terraform, tmp_path):
    write_tree(tmp_path, NET | {"main.tf": main, "here": "a"})
    terraform.init(tmp_path)
    old = replaced_and_order(terraform, tmp_path)
    assert old[0] == replaced
    planned = Planned(tmp_path, {})
    assert planned.left == []
    write_tree(tmp_path, planned.new)
    terraform.init(tmp_path)
    assert replaced_and_order(terraform, tmp_path) == old


WRITER = 'resource "local_file" "key" {\n  filename = "made"\n  content = "a"\n}\n'
LIBRARIES = {
    "depends_on": (boot('v = "made"', "depends_on = [local_file.key]", "$${v}"), TEXT),
    "count": (boot("v = local_file.key.filename", "count = 1", "$${v}"), "data.template_file.boot[0].rendered"),
    "for_each": (
        boot("v = local_file.key.filename", "for_each = { a = 1 }", "$${v}"),
        'data.template_file.boot["a"].rendered',
    ),
}


@pytest.mark.parametrize(("block", "value"), LIBRARIES.values(), ids=LIBRARIES)
def test_a_caller_elsewhere_still_waits_for_an_output(block, value, terraform, tmp_path):
    planned = Planned(tmp_path / "lib", {"main.tf": WRITER + block + f'output "path" {{ value = {value} }}\n'})
    caller = 'module "lib" { source = "./lib" }\n' + reader("module.lib.path")
    caller += 'output "read" { value = data.local_file.read.content }\n'
    write_tree(tmp_path, under("lib", planned.new) | {"main.tf": caller})
    assert terraform.apply(tmp_path, template=False) == {"read": "a"}


def test_a_library_keeps_the_order_that_an_unused_var_gave(tmp_path):
    main = 'variable "after" {}\n' + boot("v = var.after", text="a") + f'output "text" {{\n  value = {TEXT}\n}}\n'
    planned = Planned(tmp_path, {"main.tf": main, ".terraform.lock.hcl": ""})
    assert "depends_on = [var.after]" in planned.new["main.tf"]


ZIP = 'data "archive_file" "zip" {\n  source_dir = template_dir.conf.destination_dir\n}\n'


def holder(kind, argument, value="data.archive_file.zip.output_sha"):
    return f'resource "{kind}" "x" {{\n  {argument} = {value}\n}}\n'


FUNCTION = folder_block() + ZIP + holder("aws_lambda_function", "source_code_hash")
DECISIONS = {
    "a function's hash": (FUNCTION, []),
    "a layer's hash": (
        folder_block() + ZIP + holder("aws_lambda_layer_version", "source_code_hash"),
        ["T403.deferred-read"],
    ),
    "an unknown type's tags": (folder_block() + ZIP + holder("a_b", "tags"), ["T403.deferred-read"]),
    "a function's new version": (FUNCTION + server("aws_lambda_function.x.version"), ["T403.deferred-read"]),
    "a function's name": (FUNCTION + server("aws_lambda_function.x.arn"), []),
    "a reader that may not use the text": (
        DB + boot('v = ""', WAITS) + reader(f'var.on ? {TEXT} : "here"'),
        ["T406.early-read"],
    ),
    "a block that may be off": (
        DB + boot('v = ""', f"count = var.n\n{WAITS}") + reader('join("", data.template_file.boot[*].rendered)'),
        ["T406.early-read"],
    ),
    "a cloud-init resource in depends_on": (
        DB
        + cloudinit("resource", "terraform_data.db.id")
        + 'data "a_b" "c" { depends_on = [template_cloudinit_config.c] }\n',
        ["T406.early-read"],
    ),
    "depends_on alone, in a library": (
        'variable "v" {}\n' + boot("v = var.v") + reader('"here"', "depends_on = [data.template_file.boot]"),
        ["T403.depends-on-local"],
    ),
    "a module call's depends_on stood for all behind it already": (
        DB
        + boot("v = terraform_data.db.id")
        + 'module "m" {\n  source = "a/b/c"\n  depends_on = [data.template_file.boot]\n}\n',
        [],
    ),
}


@pytest.mark.parametrize(("main", "left"), DECISIONS.values(), ids=DECISIONS)
def test_a_block_stays_only_if_something_could_be_replaced(main, left, tmp_path):
    assert Planned(tmp_path, {"main.tf": main, "conf/a": "a"}).left == left


def test_a_cloudinit_resource_under_a_call_with_depends_on_stays(tmp_path):
    files = {"main.tf": DB + f'module "m" {{\n  source = "./m"\n  {WAITS}\n}}\n'}
    assert Planned(tmp_path, files | {"m/main.tf": cloudinit("resource", '"a"')}).left == ["T403.cloudinit-depends-on"]


PINNED = 'terraform {\n  required_providers {\n    cloudinit = { version = "2.3.0" }\n  }\n}\n'
WHOLE = 'output "all" {\n  value = %s\n}\n'


@pytest.mark.parametrize(
    ("main", "left"),
    [
        (PINNED + cloudinit("resource", '""'), ["T202.cloudinit-version"]),
        (PINNED + cloudinit("resource", "var.text"), []),
        (cloudinit("resource", '"a"') + WHOLE % "jsonencode(template_cloudinit_config.c)", ["T102.whole-object"]),
        (cloudinit("resource", '"a"') + WHOLE % "template_cloudinit_config.c", []),
        (WRITER + boot("v = local_file.key.filename", text="$${file(v)}"), ["T401.written-during-apply"]),
    ],
)
def test_no_flag_accepts_what_the_code_disproves(main, left, tmp_path):
    assert Planned(tmp_path, {"main.tf": main}, unsafe_fixes=True).left == left
