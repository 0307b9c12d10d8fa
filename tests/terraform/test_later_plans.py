"""What the migrated code does in later plans and during apply, where the bytes of the first plan do not show it."""

import subprocess

import pytest

from codemod.engine import placement
from support import codemod, write_tree
from support.planning import Planned

BOOT = """
variable "size" { default = "small" }
resource "terraform_data" "db" { input = var.size }
data "template_file" "boot" {
  template = file("${path.module}/boot.tpl")
  vars     = { db = terraform_data.db.id }
}
locals {
  node  = { key = "boot.tpl", text = data.template_file.boot.rendered }
  nodes = { web = local.node }
}
"""
READER = """
data "local_file" "read" {
  %s
}
resource "terraform_data" "server" { triggers_replace = data.local_file.read }
"""
NEVER = [
    "for_each = local.nodes\n  filename = each.value.key",
    "for_each = local.nodes\n  filename = each.key",
    "for_each = local.nodes\n  filename = local.nodes[each.key].key",
    "filename = flatten([[local.node], []])[0].key",
    "filename = flatten([for node in local.nodes : [for port in [1, 2] : node]])[0].key",
    "filename = one([local.node]).key",
    "filename = keys(local.node)[0]",
    "filename = values(local.nodes)[0].key",
    'filename = [local.node.text, "a"][1]',
    'filename = element([local.node.text, "a"], 3)',
    "filename = coalesce(local.node, {}).key",
]
ALWAYS = [
    "filename = local.node.text",
    "for_each = local.nodes\n  filename = each.value.text",
    "for_each = { for name, node in local.nodes : name => node.text }\n  filename = trimspace(each.value)",
    'filename = join("/", [for node in local.nodes : node.text])',
    'filename = lookup(local.node, "text", "")',
    'filename = jsonencode(merge(local.node, { key = "a" }))',
    'filename = [local.node.text, "a"][0]',
    'filename = var.size == "big" ? local.node.text : "${local.node.text}.small"',
]
MAYBE = [
    'filename = var.size == "big" ? local.node.text : "a"',
    'for_each = { web = local.node.text, db = "a" }\n  filename = each.value',
    'filename = merge(local.node, { text = "a" }).text',
    'filename = reverse([local.node.text, "a"])[0]',
    "filename = coalesce(var.size, local.node.text)",
    'filename = join("", [for node in local.nodes : node.text if var.size == "big"])',
    "filename = local.node[var.size]",
]


@pytest.mark.parametrize("arguments", [*NEVER, *ALWAYS, *MAYBE])
def test_only_a_data_source_that_surely_uses_the_text_gains_depends_on(arguments, tmp_path):
    planned = Planned(tmp_path, {"main.tf": BOOT + READER % arguments, "boot.tpl": "db=${db}\n"})
    assert planned.left == []
    assert ("depends_on" in planned.new["main.tf"]) == (arguments in ALWAYS)
    assert ("T961" in planned.notes) == (arguments in MAYBE)


@pytest.mark.parametrize("arguments", [*NEVER, *MAYBE])
def test_a_block_stays_if_a_possible_reader_would_not_wait_at_all(arguments, tmp_path):
    main = BOOT.replace("terraform_data.db.id", "terraform_data.db.input") + READER % arguments
    planned = Planned(tmp_path, {"main.tf": main, "boot.tpl": "db=${db}\n"})
    assert planned.left == (["T406.early-read"] if arguments in MAYBE else [])


@pytest.mark.parametrize(("attribute", "waits"), [("output_path", False), ("output_sha", True)])
def test_a_deferred_data_source_keeps_its_arguments_known(attribute, waits, tmp_path):
    archive = """
data "archive_file" "zip" {
  output_path = "a.zip"
  source { content = local.node.text }
}
"""
    main = BOOT + archive + READER % f"filename = data.archive_file.zip.{attribute}"
    assert ("depends_on" in Planned(tmp_path, {"main.tf": main, "boot.tpl": "${db}\n"}).new["main.tf"]) == waits


PORTS = """
variable "ports" { type = list(number) }
variable "on" {}
data "template_file" "each" {
  count    = length(var.ports)
  template = file("${path.module}/a.tpl")
  vars     = { a = %s }
}
data "template_file" "one" {
  count    = var.on ? 1 : 0
  template = "a"
}
output "all" { value = [data.template_file.each[*].rendered, %s] }
"""


@pytest.mark.parametrize(
    ("value", "reader", "new"),
    [
        ("jsonencode({ var.ports[count.index] = 1 })", "1", "{ (port) = 1 }"),
        ("element(var.ports, count.index)-1", "1", "port - 1"),
        ("1", '{ join("", data.template_file.one.*.rendered) = 1 }', "{ (local.one) = 1 }"),
        ("1", 'join("", data.template_file.one.*.rendered)-1', "local.one -1"),
        ("1", "{ element(data.template_file.one.*.rendered, 1) = 1 }", "{ element(local.one, 1) = 1 }"),
    ],
)
def test_a_new_expression_fits_its_place(value, reader, new, tmp_path):
    assert new in Planned(tmp_path, {"main.tf": PORTS % (value, reader), "a.tpl": "a=${a}"}).new["main.tf"]


@pytest.mark.parametrize("value", ["jsonencode({ var.ports[count.index] = 1 })", "var.ports[count.index]-1"])
def test_the_second_parse_sees_an_expression_that_does_not_fit(value, tmp_path, monkeypatch):
    monkeypatch.setattr(placement, "padding", lambda *_: placement.Padding())
    assert Planned(tmp_path, {"main.tf": PORTS % (value, "1"), "a.tpl": "a=${a}"}).left == ["T003"]


def test_a_loop_variable_named_local_leaves_the_block(tmp_path):
    main = PORTS % ("1", "[for local in [1] : data.template_file.one[0].rendered]")
    assert Planned(tmp_path, {"main.tf": main, "a.tpl": "a=${a}"}).left == ["T102.loop-variable"]


SWITCHED = """
locals { switch = %s }
data "template_file" "boot" {
  %s
  template = "a"
}
resource "terraform_data" "server" {
  %s
  input = data.template_file.boot%s.rendered
}
"""


@pytest.mark.parametrize(
    ("on", "off", "condition"),
    [
        ("true", "false", "local.switch"),
        ("{ bastion = { enabled = true } }", "{ bastion = { enabled = false } }", "local.switch.bastion.enabled"),
        ('"prod"', '"dev"', 'local.switch != "dev"'),
        ("[1]", "[]", "length(local.switch) > 0"),
        ("3", "7", "local.switch < 5"),
        ("[{ enabled = true }]", "[{ enabled = false }]", "local.switch[0].enabled"),
        ('"key"', "null", "local.switch != null"),
        ('"true"', '"false"', "local.switch"),
        ("{ a = true, b = true }", "{ a = false, b = false }", "local.switch.a || local.switch.b"),
    ],
)
def test_the_plan_works_once_a_local_switches_the_block_off(on, off, condition, terraform, tmp_path):
    count = f"count = {condition} ? 1 : 0"
    new = Planned(tmp_path, {"main.tf": SWITCHED % (on, count, count, "[0]")}).new["main.tf"]
    write_tree(tmp_path, {"main.tf": new.replace(on, off, 1)})
    assert "No changes" in terraform.run(tmp_path, "plan").stdout


@pytest.mark.parametrize(
    ("value", "own", "readers", "key", "left", "notes"),
    [
        (
            "true",
            "for_each = local.switch ? { a = 1 } : {}",
            "count = local.switch ? 1 : 0",
            '["a"]',
            ["T105.local-flag"],
            [],
        ),
        ("true ? 1 : 0", "count = local.switch", "count = local.switch", "[0]", [], []),
        ("3", "count = local.switch", "count = local.switch", "[0]", [], ["T962"]),
        ("true", "count = local.switch ? 1 : 0", "", "[0]", [], []),  # the old code would fail too
    ],
)
def test_a_reader_with_no_form_for_both_values(value, own, readers, key, left, notes, tmp_path):
    planned = Planned(tmp_path, {"main.tf": SWITCHED % (value, own, readers, key)})
    assert (planned.left, [code for code in planned.notes if code == "T962"]) == (left, notes)


TOKEN = """
resource "terraform_data" "vm" {
  provisioner "local-exec" { command = "%s" }
}
locals { token = file("${path.module}/token") }
data "template_file" "boot" {
  template = "$${token}."
  vars     = { token = local.token }
}
output "boot" { value = data.template_file.boot.rendered }
"""
SCRIPTS = {
    "new.sh": "date > token\n",
    "all.sh": "sh ./new.sh\n",
    "show.sh": "cat token\n",
    "renew": "out=token\ndate > $out\n",
    "bin/all.sh": '. "$(dirname "$0")/part.sh"\n',
    "bin/part.sh": "date > token\n",
    "command.txt": "date > ${out}\n",
    "Makefile": "a:\n\t./new.sh\n",
}


@pytest.mark.parametrize(
    ("command", "left"),
    [
        ("date > token", ["T401.changed-after-plan"]),
        ("sh ${path.module}/new.sh", ["T401.changed-after-plan"]),
        ("sh all.sh", ["T401.changed-after-plan"]),
        ("make", ["T401.changed-after-plan"]),
        ("sh renew", ["T401.changed-after-plan"]),
        ("sh bin/all.sh", ["T401.changed-after-plan"]),
        ('${templatefile("command.txt", { out = "token" })}', ["T401.changed-after-plan"]),
        ('${templatefile("command.txt", { out = "other" })}', []),
        ("sh show.sh", []),
        ("date > other", []),
    ],
)
def test_a_block_stays_if_apply_rewrites_what_its_vars_read(command, left, tmp_path):
    assert Planned(tmp_path, SCRIPTS | {"main.tf": TOKEN % command, "token": "a"}).left == left


@pytest.mark.parametrize(("name", "left"), [("token", ["T401.changed-after-plan"]), ("other", [])])
@pytest.mark.parametrize(
    "provisioner",
    [
        'command = "date > $out"\n environment = { out = local.out }',
        "command = data.template_file.command.rendered",
        'command = "date > ${self.input}"',
    ],
)
def test_a_command_may_get_the_name_from_other_arguments(provisioner, name, left, tmp_path):
    command = """
locals { out = "%s" }
data "template_file" "command" {
  template = file("command.txt")
  vars     = { out = local.out }
}
"""
    main = TOKEN.replace('command = "%s"', f"\n{provisioner}\n") + command % name
    main = main.replace('"vm" {', '"vm" {\n  input = local.out')
    assert Planned(tmp_path, SCRIPTS | {"main.tf": main, "token": "a"}).left == left


@pytest.mark.parametrize(
    ("kind", "content", "left"),
    [
        ("resource", '"a"', ["T401.changed-after-plan"]),
        ("data", "terraform_data.vm.id", ["T401.changed-after-plan"]),
        ("data", '"a"', []),
    ],
)
def test_an_archive_is_written_during_apply_unless_the_plan_reads_it(kind, content, left, tmp_path):
    archive = """
%s "archive_file" "code" {
  output_path    = "token"
  source_content = %s
}
"""
    assert Planned(tmp_path, {"main.tf": TOKEN % "true" + archive % (kind, content), "token": "a"}).left == left


@pytest.mark.parametrize(("command", "left"), [("touch keys/new", ["T401.changed-after-plan"]), ("touch new", [])])
def test_a_command_may_add_to_what_fileset_lists(command, left, tmp_path):
    main = TOKEN.replace('file("${path.module}/token")', 'length(fileset(path.module, "keys/*"))') % command
    assert Planned(tmp_path, {"main.tf": main, "keys/old": "a"}).left == left


@pytest.mark.parametrize(
    ("value", "filename", "left"),
    [
        ('file("conf/a.txt")', '"conf/a.txt"', ["T401.changed-after-plan"]),
        ('file("conf/a.txt")', '"conf/${var.name}.txt"', ["T401.changed-after-plan"]),
        ('file("conf/a.txt")', 'var.name == "" ? "./" : "kubeconfig"', []),
        ("file(var.name)", '"conf/a.txt"', []),
        ('length(fileset("conf", "*.txt"))', '"conf/b.txt"', ["T401.changed-after-plan"]),
        ('length(fileset("conf", "*.txt"))', '"conf/b.json"', []),
    ],
)
def test_a_local_file_counts_only_if_it_names_the_file(value, filename, left, tmp_path):
    main = """
variable "name" {}
resource "local_file" "made" { filename = %s }
data "template_file" "boot" {
  template = "$${a}."
  vars     = { a = %s }
}
output "boot" { value = data.template_file.boot.rendered }
"""
    assert Planned(tmp_path, {"main.tf": main % (filename, value), "conf/a.txt": "a"}).left == left


def test_a_writer_that_takes_the_text_runs_after_it_is_read(tmp_path):
    main = TOKEN % "echo ${data.template_file.boot.rendered} > token"
    assert Planned(tmp_path, {"main.tf": main, "token": "a"}).left == []


@pytest.mark.parametrize(
    ("value", "template", "is_open"),
    [
        ('file("tracked")', "a.tpl", False),
        ('file("${path.cwd}/tracked")', "a.tpl", False),
        ('file("build/version")', "a.tpl", True),
        ('fileexists("absent")', "a.tpl", True),
        ("path.cwd", "a.tpl", True),
        ("1", "build/a.tpl", True),
    ],
)
def test_what_only_the_planning_runner_may_have_is_open(value, template, is_open, tmp_path):
    main = """
data "template_file" "boot" {
  template = file("%s")
  vars     = { a = %s }
}
output "boot" { value = data.template_file.boot.rendered }
"""
    files = {"a.tpl": "a=${a}", "build/a.tpl": "a=${a}", "tracked": "", "build/version": "", ".gitignore": "build/\n"}
    write_tree(tmp_path, files | {"main.tf": main % (template, value)})
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    subprocess.run(["git", "add", "."], cwd=tmp_path, check=True)
    planned = Planned(tmp_path, {".git/HEAD": (tmp_path / ".git/HEAD").read_text()})
    assert (planned.left, "T963" in planned.notes) == ([], is_open)


@pytest.mark.parametrize(("files", "is_open"), [({"token": "a"}, False), ({}, True)])
def test_outside_git_only_a_missing_file_is_open(files, is_open, tmp_path):
    write_tree(tmp_path, files | {"main.tf": TOKEN % "true"})
    assert ("T963" in codemod(tmp_path, "apply").stdout) is is_open


@pytest.mark.parametrize("variables", ['{ password = "a" }', 'tomap({ password = "a" })'])
def test_a_library_that_hashes_a_password_can_be_called_twice(variables, terraform, tmp_path):
    library = """
data "template_file" "auth" {
  template = file("${path.module}/auth.tpl")
  vars     = %s
}
output "auth" { value = data.template_file.auth.rendered }
"""
    caller = """
module "a" { source = "./lib" }
module "b" { source = "./lib" }
output "lengths" { value = [length(module.a.auth), length(module.b.auth)] }
"""
    planned = Planned(tmp_path / "lib", {"main.tf": library % variables, "auth.tpl": "a:${bcrypt(password, 4)}"})
    write_tree(tmp_path, {"lib/main.tf": planned.new["main.tf"], "main.tf": caller})
    assert terraform.apply(tmp_path, template=False) == {"lengths": [62, 62]}


@pytest.mark.parametrize(
    ("variables", "is_sensitive"),
    [
        ("nonsensitive(sensitive({ a = var.password }))", True),
        ("nonsensitive(merge(var.secrets, { a = var.password }))", True),
        ("{ a = nonsensitive(sensitive([var.password]))[0] }", True),
        ("nonsensitive(var.secrets)", False),
        ("{ a = nonsensitive(var.password) }", False),
        ("{ a = nonsensitive(jsonencode([var.password])) }", False),
    ],
)
def test_nonsensitive_leaves_members_sensitive(variables, is_sensitive, terraform, tmp_path):
    main = """
variable "password" {
  default   = "a"
  sensitive = true
}
variable "secrets" {
  default   = { a = "b" }
  sensitive = true
}
data "template_file" "boot" {
  template = file("a.tpl")
  vars     = %s
}
output "boot" { value = data.template_file.boot.rendered }
"""
    new = Planned(tmp_path, {"main.tf": main % variables, "a.tpl": "a=${a}"}).new
    write_tree(tmp_path, new)
    assert ("boot = (sensitive value)" in terraform.run(tmp_path, "plan").stdout) == is_sensitive


@pytest.mark.parametrize(
    ("argument", "converts"),
    [
        ("monitoring = TEXT", True),
        ("root_block_device { encrypted = TEXT }", True),
        ("user_data = TEXT", False),
        ("root_block_device { kms_key_id = TEXT }", False),
    ],
)
def test_a_number_becomes_text_for_a_bool_argument(argument, converts, tmp_path):
    main = """
data "template_file" "flag" {
  template = file("flag.tpl")
  vars     = { n = 1 }
}
resource "aws_instance" "web" {
  %s
}
"""
    main %= argument.replace("TEXT", "data.template_file.flag.rendered")
    new = Planned(tmp_path, {"main.tf": main, "flag.tpl": "${n * 1}"}).new["main.tf"]
    assert ("tostring(templatefile" in new) == converts


def test_locals_that_only_the_block_read_go_with_it(tmp_path):
    main = """
locals {
  greeting = "hello $${name}"
  first    = "a"
  unused   = "${local.first}b"
  shared   = "c"
  guard    = local.shared == "c" ? 1 : file("shared must be c")
  idle     = "d"
  after    = terraform_data.db.id
}
resource "terraform_data" "db" {}
data "template_file" "boot" {
  template = "<${local.greeting}>"
  vars     = { name = "web", a = local.unused, b = local.shared, c = local.guard, d = local.after }
}
output "boot" { value = data.template_file.boot.rendered }
"""
    new = Planned(tmp_path, {"main.tf": main}).new["main.tf"]
    names = ("greeting", "first", "unused", "shared", "guard", "idle", "after")
    assert [name for name in names if f"  {name} " in new] == ["shared", "guard", "idle", "after"]
