"""The migration's own changes must not make the first plan replace anything."""

import pytest

from support.planning import BLOCK, Planned, folder_block, under

FILES = {"boot.tpl": "host ${name}\n", "conf/a": "a"}
SECRET = 'variable "name" {\n  sensitive = true\n}\n' + BLOCK.replace('"web"', "var.name")
HOLDER = 'resource "terraform_data" "holder" {\n  input = data.template_file.boot.rendered\n}\n'
STEP = 'resource "terraform_data" "step" {\n  depends_on = [template_dir.conf]\n}\n'


def server(value):
    return f'resource "terraform_data" "server" {{\n  triggers_replace = {value}\n}}\n'


def image(argument=""):
    return f'data "a_image" "latest" {{\n  {argument}\n}}\n' + server("data.a_image.latest.id")


def triggered_by(address):
    return f'resource "a_b" "c" {{\n  lifecycle {{\n    replace_triggered_by = [{address}]\n  }}\n}}\n'


def waiting(block, address):
    return block.removesuffix("}\n") + f"  depends_on = [{address}]\n}}\n"


def cloudinit(content):
    return f'data "template_cloudinit_config" "c" {{\n  part {{\n    content = {content}\n  }}\n}}\n'


AT_RISK = {
    "a new mark sets off a trigger": SECRET + HOLDER + triggered_by("terraform_data.holder"),
    "a new mark defers a reader": SECRET + HOLDER + image("name = terraform_data.holder.id"),
    "a new id sets off a trigger": folder_block()
    + 'resource "terraform_data" "id" {\n  input = template_dir.conf.id\n}\n'
    + triggered_by("terraform_data.id"),
    "a new id is handed on": folder_block()
    + 'resource "terraform_data" "id" {\n  input = template_dir.conf.id\n}\n'
    + server("terraform_data.id.output"),
    "a new id is among all tags": folder_block()
    + 'resource "aws_instance" "a" {\n  tags = { files = template_dir.conf.id }\n}\n'
    + server("aws_instance.a.tags_all"),
    "a local stands for all behind it": folder_block()
    + STEP
    + "locals {\n  step = terraform_data.step.id\n}\n"
    + image("depends_on = [local.step]"),
    "a block that stays is deferred": folder_block()
    + "# codemod: ignore\n"
    + waiting(BLOCK, "template_dir.conf")
    + server("data.template_file.boot.rendered"),
    "depends_on would reach further": BLOCK.replace('"web"', "a_b.c.id")
    + 'resource "a_b" "c" {}\n'
    + image("depends_on = [data.template_file.boot]"),
}
CAUSES = {
    "a new mark sets off a trigger": "T403.sensitive-update",
    "a new mark defers a reader": "T403.sensitive-update",
    "a new id sets off a trigger": "T403.new-id",
    "a new id is handed on": "T403.new-id",
    "a new id is among all tags": "T403.new-id",
    "a local stands for all behind it": "T403.deferred-read",
    "a block that stays is deferred": "T403.deferred-read",
    "depends_on would reach further": "T403.depends-on-local",
}
SAFE = {
    "a cloud-init resource hands on its depends_on": folder_block()
    + waiting(cloudinit('"a"').replace("data", "resource"), "template_dir.conf")
    + server("template_cloudinit_config.c.rendered"),
    "no secret, no update": BLOCK + HOLDER + triggered_by("terraform_data.holder"),
    "a resource stands for itself": folder_block() + STEP + image("depends_on = [terraform_data.step]"),
    "a local is not deferred": folder_block()
    + waiting(BLOCK, "template_dir.conf")
    + server("data.template_file.boot.rendered"),
    "the edge passes through cloud-init": folder_block()
    + cloudinit("template_dir.conf.destination_dir")
    + server("data.template_cloudinit_config.c.rendered"),
    "no resource is behind the local": BLOCK + image("depends_on = [data.template_file.boot]"),
}


@pytest.mark.parametrize("name", AT_RISK)
def test_a_block_is_left_if_a_resource_could_be_replaced(name, tmp_path):
    text = AT_RISK[name]
    assert Planned(tmp_path, FILES | {"main.tf": text}).left == [CAUSES[name]]
    accepted = Planned(tmp_path, {}, unsafe_fixes=True)
    assert accepted.left == []
    assert CAUSES[name] in accepted.notes


@pytest.mark.parametrize("awaited", ["template_dir.conf", "terraform_data.step"])
def test_a_module_from_elsewhere_waits_for_all_behind_its_depends_on(awaited, tmp_path):
    main = folder_block() + STEP + waiting('module "m" {\n  source = "a/b/c"\n}\n', awaited)
    assert "T403.deferred-read" in Planned(tmp_path, FILES | {"main.tf": main}).left


@pytest.mark.parametrize("text", SAFE.values(), ids=SAFE)
def test_its_neighbour_migrates(text, tmp_path):
    planned = Planned(tmp_path, FILES | {"main.tf": text})
    assert (planned.left, set(planned.statuses.values())) == ([], {"migrated"})


@pytest.mark.parametrize(
    ("first", "second", "left"),
    [
        (folder_block(), image(), ["T403.deferred-read"]),
        (BLOCK.replace("data", "resource", 1), image(), ["T403.deferred-read"]),
        (SECRET + HOLDER, image(), ["T403.sensitive-update"]),
        (BLOCK + HOLDER, image(), []),
        (folder_block(), server('"a"'), []),
    ],
    ids=["new files", "old resource", "new mark", "no change", "no data source"],
)
def test_a_module_that_waits_for_the_migrated_one(first, second, left, tmp_path):
    calls = 'module "a" {\n  source = "./a"\n}\n' + waiting('module "b" {\n  source = "./b"\n}\n', "module.a")
    files = under("a", FILES | {"main.tf": first}) | {"main.tf": calls, "b/main.tf": second}
    assert Planned(tmp_path, files).left == left


@pytest.mark.parametrize(("output", "left"), [("late", ["T403.deferred-read"]), ("early", [])])
def test_only_an_output_that_waits_defers_a_module(output, left, tmp_path):
    outputs = 'output "late" {\n  value = terraform_data.step.id\n}\noutput "early" {\n  value = 1\n}\n'
    calls = f'module "a" {{\n  source = "./a"\n}}\nmodule "b" {{\n  source = "./b"\n  after = module.a.{output}\n}}\n'
    files = under("a", FILES | {"main.tf": folder_block() + STEP + outputs})
    files |= {"main.tf": calls, "b/main.tf": 'variable "after" {}\n' + image("depends_on = [var.after]")}
    assert Planned(tmp_path, files).left == left


@pytest.mark.parametrize(
    ("main", "is_open"),
    [
        (SECRET + HOLDER, True),
        (BLOCK + HOLDER, False),
        (SECRET + HOLDER + 'terraform {\n  backend "local" {}\n}\n', False),
    ],
    ids=["a library", "no secret", "a root module"],
)
def test_an_update_for_a_mark_stays_open_for_callers_elsewhere(main, is_open, tmp_path):
    planned = Planned(tmp_path, FILES | {"main.tf": main})
    assert (planned.left, "T922.depends-on" in planned.notes) == ([], is_open)
