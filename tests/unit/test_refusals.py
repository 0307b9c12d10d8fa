"""A block with no exact rewrite stays whole, with a code. Its near neighbour migrates."""

import pytest

from support.planning import BLOCK, MODULE, READER, Planned, folder_block, named

FILES = {"boot.tpl": "host ${name}\n", "conf/a.conf": "a\n"}
RESOURCE = BLOCK.replace("data", "resource", 1)


def inside(block, code):
    return block.removesuffix("}\n") + code + "\n}\n"


def provisioner(command):
    return f'resource "terraform_data" "step" {{\n  provisioner "local-exec" {{\n    command = "{command}"\n  }}\n}}\n'


WAITING = inside(BLOCK, "depends_on = [terraform_data.step]")
HOLDS_ID = folder_block() + 'resource "terraform_data" "x" {\n  triggers_replace = template_dir.conf.id\n}\n'
ZIPS = folder_block() + 'data "archive_file" "zip" {\n  source_dir = template_dir.conf.destination_dir\n}\n'
SECRET = 'variable "name" {\n  sensitive = true\n}\n' + BLOCK.replace('"web"', "var.name")
IMPORT = "import {\n  to = a_b.c\n  id = data.template_file.boot.rendered\n}\n"

MANUAL = {
    "provisioner": ("T101.unsupported-argument", inside(RESOURCE, 'provisioner "local-exec" {\n command = "true"\n}')),
    "ignore_changes": ("T101.lifecycle", inside(RESOURCE, "lifecycle {\n ignore_changes = [vars]\n}")),
    "postcondition": ("T101.lifecycle", inside(BLOCK, "lifecycle {\n postcondition {\n condition = true\n}\n}")),
    "in a check block": ("T101.check-block", f'check "boot" {{\n{BLOCK}}}\n'),
    "raw gzip": ("T101.raw-gzip", 'data "template_cloudinit_config" "c" {\n  base64_encode = false\n}\n'),
    "random destination": ("T101.changing-destination", folder_block(destination='"out/${uuid()}"')),
    "replace_triggered_by": (
        "T102.needs-resource",
        RESOURCE + 'resource "a_b" "c" {\n  lifecycle {\n    replace_triggered_by = [template_file.boot]\n  }\n}\n',
    ),
    "import": ("T102.needs-resource", RESOURCE + 'import {\n  to = template_file.boot\n  id = "x"\n}\n'),
    "the destination is in the source": (
        "T402.nested-destination",
        folder_block(destination='"${path.module}/conf/out"'),
    ),
    "unknown attribute": ("T102.unknown-attribute", BLOCK + READER.replace("rendered", "renderd")),
    "a loop variable named local": (
        "T102.loop-variable",
        BLOCK + 'output "x" {\n  value = [for local in [1] : data.template_file.boot.rendered]\n}\n',
    ),
    "pinned to 0.11": ("T201", 'terraform {\n  required_version = "< 0.12"\n}\n' + BLOCK),
    "local is another provider": (
        "T202.provider-name",
        'terraform {\n  required_providers {\n    local = { source = "acme/disk" }\n  }\n}\n' + folder_block(),
    ),
    "local is too old": (
        "T202.local-version",
        'terraform {\n  required_providers {\n    local = "~> 1.2.0"\n  }\n}\n' + folder_block(),
    ),
    "a provisioner edits the template": ("T401.written-during-apply", WAITING + provisioner("sed -i s/a/b/ boot.tpl")),
    "local_file writes the template": (
        "T401.written-during-apply",
        inside(BLOCK, "depends_on = [local_file.t]")
        + 'resource "local_file" "t" {\n  filename = "${path.module}/boot.tpl"\n}\n',
    ),
    "the source comes from a resource": (
        "T401.computed-source-dir",
        folder_block("a_b.c.path") + 'resource "a_b" "c" {}\n',
    ),
    "a secret names the source": ("T501.sensitive-source-dir", folder_block('sensitive("conf")')),
    "waiting for all instances of a module makes a cycle": (
        "T102.dependency-cycle",
        'data "template_file" "boot" {\n  template = "a"\n  vars = { unused = module.m[0].early }\n}\n'
        'module "m" {\n  source = "a/b/c"\n  count = 1\n  text = data.template_file.boot.rendered\n}\n',
    ),
    "a secret reaches an import": ("T501.sensitive-result", SECRET + IMPORT),
    "a secret reaches for_each": (
        "T501.sensitive-result",
        SECRET + 'resource "a_b" "c" {\n  for_each = toset([data.template_file.boot.rendered])\n}\n',
    ),
}
UNSAFE = {
    "an opaque provisioner comes first": ("T401.possible-writer", WAITING + provisioner("./prepare.sh")),
    "the source is not here": ("T402.missing-folder", folder_block('"${path.module}/absent"')),
    "the id replaces a resource": ("T403.new-id", HOLDS_ID),
    "a put-off data source replaces a resource": (
        "T403.deferred-read",
        ZIPS + 'resource "terraform_data" "x" {\n  triggers_replace = data.archive_file.zip.output_sha\n}\n',
    ),
    "a date is cut from the clock": (
        "T303.impure-function",
        'data "template_file" "t" {\n  template = "(c) $${formatdate(\\"YYYY\\", timestamp())}"\n}\n'
        + 'output "t" {\n  value = data.template_file.t.rendered\n}\n',
    ),
    "a file is read once the block has waited": (
        "T406.early-read",
        WAITING + provisioner("touch a") + 'output "x" {\n  value = file(data.template_file.boot.rendered)\n}\n',
    ),
    "a file is read once an unused var is known": (
        "T406.early-read",
        BLOCK.replace('"web"', '"web", wait = terraform_data.step.id')
        + provisioner("touch a")
        + "locals {\n  x = filemd5(trimspace(data.template_file.boot.rendered))\n}\n",
    ),
    "empty vars get another type": (
        "T403.empty-vars",
        'data "template_file" "boot" {\n  template = "a"\n  vars = var.settings\n}\n'
        + 'resource "terraform_data" "x" {\n  triggers_replace = data.template_file.boot.vars\n}\n',
    ),
    "removed is ruled out": ("T404.removed-block", 'terraform {\n  required_version = "< 1.6"\n}\n' + folder_block()),
}
SAFE = {
    "the id of an import": BLOCK + IMPORT,
    "create_before_destroy": inside(RESOURCE, "lifecycle {\n create_before_destroy = true\n}"),
    "a provisioner that writes elsewhere": WAITING + provisioner("mkdir -p build && echo hi > build/note"),
    "a provisioner that comes later": BLOCK + provisioner("sed -i s/a/b/ boot.tpl"),
    "a writer of an unknown name": inside(BLOCK, "depends_on = [local_file.t]")
    + 'resource "local_file" "t" {\n  filename = "./${var.name}"\n}\n',
    "the result is a var of templatefile": WAITING
    + provisioner("touch a")
    + 'output "x" {\n  value = templatefile("a", { a = data.template_file.boot.rendered })\n}\n',
    "the id is updated in place": HOLDS_ID.replace("triggers_replace", "input"),
    "changes of the id are ignored": inside(HOLDS_ID, "lifecycle {\n ignore_changes = [triggers_replace]\n}"),
    "all changes are ignored": inside(HOLDS_ID, "lifecycle {\n ignore_changes = all\n}"),
    "a function's hash is updated in place": ZIPS
    + 'resource "aws_lambda_function" "f" {\n  source_code_hash = data.archive_file.zip.output_base64sha256\n}\n',
    "a secret is only a value of for_each": SECRET
    + 'resource "a_b" "c" {\n  for_each = { a = data.template_file.boot.rendered }\n}\n',
}


@pytest.mark.parametrize(("code", "text"), MANUAL.values(), ids=MANUAL)
def test_left_for_a_person(code, text, tmp_path):
    planned = Planned(tmp_path, FILES | {"main.tf": text}, unsafe_fixes=True)
    assert (planned.left, planned.new) == ([code], {})
    assert set(planned.statuses.values()) == {"manual"}


@pytest.mark.parametrize(("code", "text"), UNSAFE.values(), ids=UNSAFE)
def test_left_until_the_assumption_is_accepted(code, text, tmp_path):
    planned = Planned(tmp_path, FILES | {"main.tf": text})
    assert (planned.left, planned.new, set(planned.statuses.values())) == ([code], {}, {"unsafe"})
    accepted = Planned(tmp_path, {}, unsafe_fixes=True)
    assert (accepted.left, set(accepted.statuses.values())) == ([], {"migrated"})
    assert next(f.message for f in accepted.findings if named(f) == code).startswith("assumed that")


@pytest.mark.parametrize("text", SAFE.values(), ids=SAFE)
def test_migrated(text, tmp_path):
    planned = Planned(tmp_path, FILES | {"main.tf": text})
    assert (planned.left, set(planned.statuses.values())) == ([], {"migrated"})


@pytest.mark.parametrize(("output", "left"), [("name", []), ("path", ["T401.written-during-apply"])])
def test_only_the_output_that_is_read_leads_to_a_writer(output, left, tmp_path):
    child = """
        resource "local_file" "t" { filename = "${path.root}/boot.tpl" }
        output "name" { value = "web" }
        output "path" { value = local_file.t.id }
    """
    main = 'module "m" {\n  source = "./m"\n}\n' + BLOCK.replace('"web"', f"module.m.{output}")
    assert Planned(tmp_path, FILES | {"main.tf": main, "m/main.tf": child}).left == left


def test_a_writer_inside_an_awaited_module_is_found(tmp_path):
    main = 'module "m" {\n  source = "./m"\n}\n' + inside(BLOCK, "depends_on = [module.m]")
    child = 'resource "local_file" "t" { filename = "${path.root}/boot.tpl" }\n'
    assert Planned(tmp_path, FILES | {"main.tf": main, "m/main.tf": child}).left == ["T401.written-during-apply"]


@pytest.mark.parametrize(
    ("attribute", "reader", "left"),
    [("filename", "http", ["T406.early-read"]), ("id", "http", []), ("filename", "ct_config", [])],
)
def test_a_data_source_in_a_child_is_not_read_too_early(attribute, reader, left, tmp_path):
    main = BLOCK.replace('"web"', f"local_file.t.{attribute}") + 'resource "local_file" "t" { filename = "t" }\n'
    main += 'module "m" {\n  source = "./m"\n  text   = data.template_file.boot.rendered\n}\n'
    child = f'variable "text" {{}}\ndata "{reader}" "x" {{ url = var.text }}\n'
    assert Planned(tmp_path, FILES | {"main.tf": main, "m/main.tf": child}).left == left


def test_a_link_in_the_source_folder_is_refused(tmp_path):
    (tmp_path / "conf").mkdir()
    (tmp_path / "conf/link").symlink_to("a.conf")
    assert Planned(tmp_path, FILES | {"main.tf": folder_block()}).left == ["T402.special-file"]


def test_a_block_that_stays_reads_one_that_went(tmp_path):
    stays = inside(RESOURCE.replace('"boot"', '"next"'), "lifecycle {\n ignore_changes = all\n}")
    planned = Planned(tmp_path, FILES | {"main.tf": BLOCK + stays.replace('"web"', "data.template_file.boot.rendered")})
    assert planned.statuses == {"data.template_file.boot": "migrated", "template_file.next": "manual"}
    assert stays.replace('"web"', "local.boot") in planned.new["main.tf"]


@pytest.mark.parametrize(
    "broken", ['resource "a_b" "c" {\n  x = (1 +\n}\n', 'output "x" {\n  value = "open\n}\n', "stray words\n"]
)
def test_a_syntax_error_elsewhere_stops_nothing(broken, tmp_path):
    planned = Planned(tmp_path, MODULE | {"main.tf": broken + MODULE["main.tf"]})
    assert planned.left == []
    assert planned.new["main.tf"].startswith(broken + "locals {")


@pytest.mark.parametrize(
    "value",
    [
        "trimspace(data.template_file.boot.rendered",
        '"${data.template_file.boot.rendered',
        "1 + + data.template_file.boot.id",
    ],
)
def test_a_syntax_error_that_could_hide_a_reference_stops_the_block(value, tmp_path):
    planned = Planned(tmp_path, MODULE | {"outputs.tf": f'output "x" {{\n  value = {value}\n}}\n'})
    assert (set(planned.left), planned.new) == ({"T002.syntax-error"}, {})
    assert "outputs.tf:2" in planned.findings[-1].message


@pytest.mark.parametrize(("old", "new"), [("  vars", "\xa0 vars"), ("name =", "name\xa0="), ("{ name", "{\u200bname")])
def test_an_invisible_character_is_a_syntax_error(old, new, tmp_path):
    planned = Planned(tmp_path, MODULE | {"main.tf": BLOCK.replace(old, new)})
    assert (planned.left, planned.new) == (["T002.syntax-error"], {})


def test_a_name_in_unreadable_code_is_not_taken(tmp_path):
    planned = Planned(tmp_path, MODULE | {"locals.tf": 'locals {\n  boot = "open\n}\n'})
    assert "local.boot_rendered" in planned.new["main.tf"]


@pytest.mark.parametrize("loop", ["for i in", "for /* c */ i in", "for # c\n i in", "for k, /* c */ i in"])
def test_the_index_is_never_captured(loop, tmp_path):
    block = inside(BLOCK, "count = 2").replace('"web"', f"length([{loop} range(3) : i if i != count.index])")
    assert "if i != index]" in Planned(tmp_path, FILES | {"main.tf": block}).new["main.tf"]


def test_a_spaced_splat_goes_whole(tmp_path):
    text = inside(BLOCK, "count = 2") + READER.replace(".rendered", "[ * ].rendered")
    assert "value = local.boot\n" in Planned(tmp_path, FILES | {"main.tf": text}).new["main.tf"]


@pytest.mark.parametrize(("count", "left"), [("count = 0", ["T304.missing-var"]), ("", [])])
def test_a_broken_template_in_a_module_that_may_be_switched_off(count, left, tmp_path):
    main = f'module "m" {{\n  source = "./m"\n  {count}\n}}\n'
    assert Planned(tmp_path, {"main.tf": main, "m/main.tf": BLOCK, "m/boot.tpl": "${other}"}).left == left


@pytest.mark.parametrize(
    ("place", "renderer", "is_spared"),
    [
        ("main.tf", folder_block(), True),
        ("main.tf", BLOCK.replace("boot.tpl", "conf/app/main.tf"), True),
        ("tools/main.tf", folder_block('"${path.module}/../conf"'), True),
        ("main.tf", 'locals {\n  a = [for f in fileset("conf", "**") : templatefile("conf/${f}", {})]\n}\n', True),
        ("main.tf", 'locals {\n  conf = [for f in fileset(".", "*.tpl") : templatefile("./${f}", {})]\n}\n', False),
        ("main.tf", 'data "archive_file" "template" {\n  source_dir = "conf"\n}\n', False),
    ],
)
def test_a_terraform_file_that_is_a_template_keeps_its_bytes(place, renderer, is_spared, tmp_path):
    skeleton = 'provider "template" {}\ndata "template_file" "a" {\n  template = "${name}"\n}\n'
    planned = Planned(tmp_path, {".git/HEAD": "", place: renderer, "conf/app/main.tf": skeleton})
    assert planned.left == []
    assert ("conf/app/main.tf" not in planned.new, "T910" in [f.code for f in planned.findings]) == (is_spared,) * 2


@pytest.mark.parametrize(("mode", "is_noted"), [(0o444, True), (0o600, False)])
def test_a_read_only_source_file_is_noted(mode, is_noted, tmp_path):
    (tmp_path / "conf").mkdir()
    (tmp_path / "conf/key").touch(mode)
    planned = Planned(tmp_path, {"main.tf": folder_block()})
    assert (planned.left, "T911" in planned.notes) == ([], is_noted)


@pytest.mark.parametrize(("shared", "template"), [('file("hash.tpl")', "local.x"), ('"hash.tpl"', "file(local.x)")])
def test_blocks_that_share_a_changing_template_get_vars_of_their_own(shared, template, tmp_path):
    blocks = "".join(f'data "template_file" "{name}" {{\n  template = {template}\n}}\n' for name in "ab")
    files = {"main.tf": f"locals {{\n  x = {shared}\n}}\n{blocks}", "hash.tpl": 'admin:${bcrypt("pw")}'}
    assert Planned(tmp_path, files).new["main.tf"].count("{ nonce = uuid() }") == 2
