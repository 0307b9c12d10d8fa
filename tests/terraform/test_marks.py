"""A mark that the provider dropped must not break a plan that worked, nor hide an output for no reason."""

import json

import pytest

from support import Engine, codemod, write_tree
from support.equivalence import assert_equivalent
from support.planning import Planned, under

SECRET = 'variable "secret" {\n  default   = "s3"\n  sensitive = true\n}\n'
TEXT = "data.template_file.t.rendered"
ROOT = {"terraform.tfvars": ""}
DB_SOURCE = "git::https://example.invalid/db"
REMOTE = 'module "db" {\n  source = "git::https://example.invalid/db"\n}\n'


def output(value, name="o"):
    return f'output "{name}" {{\n  value = {value}\n}}\n'


def stack(value="var.secret", more="", shown=TEXT):
    block = (
        f'data "template_file" "t" {{\n  template = file("${{path.module}}/t.tpl")\n  vars = {{ v = {value} }}\n}}\n'
    )
    return {"main.tf": SECRET + block + more, "t.tpl": "v=${v}\n", "outputs.tf": output(shown)}


def iterating(collection):
    return f'resource "terraform_data" "each" {{\n  for_each = {collection}\n}}\n'


def downloaded(**modules):
    """As `init` leaves them. In a name, _ stands for the dot of a nested call."""
    folders = {key: f".terraform/modules/{key.replace('_', '/')}" for key in modules}
    records = [{"Key": k.replace("_", "."), "Source": DB_SOURCE, "Dir": folders[k]} for k in modules]
    manifest = json.dumps({"Modules": [{"Key": "", "Source": "", "Dir": "."}, *records]})
    files = {f"{folders[key]}/main.tf": code for key, code in modules.items()}
    return files | {".terraform/modules/modules.json": manifest}


def at_for_each(planned):
    return [code for code in planned.left + planned.notes if code in ("T501.sensitive-result", "T921")]


def is_marked(planned, name="outputs.tf"):
    assert planned.left == []
    return "sensitive = true" in planned.new.get(name, "")


SOURCES = """
resource "random_password" "many" {
  count  = 2
  length = 8
}
resource "terraform_data" "holder" {
  input = { plain = "a", hidden = var.secret }
}
data "cloudinit_config" "parts" {
  part {
    filename = "a"
    content  = var.secret
  }
}
data "cloudinit_config" "made" {
  dynamic "part" {
    for_each = [{ name = "a", text = var.secret }]
    content {
      filename = part.value.name
      content  = part.value.text
    }
  }
}
data "archive_file" "zip" {
  type        = "zip"
  output_path = "a.zip"
  source {
    filename = "a"
    content  = var.secret
  }
}
module "given" {
  source = "./echo"
  value  = var.secret
  items  = [{ name = "a", text = var.secret }]
}
module "plain" {
  source = "./echo"
  value  = "a"
  items  = []
}
locals {
  pair = { plain = "a", hidden = var.secret }
}
"""
ECHO = {
    "echo/main.tf": 'variable "value" {}\n'
    + 'variable "items" {\n  type = set(object({ name = string, text = string }))\n}\n'
    + output("var.value", "value")
    + output('join(",", [for item in var.items : item.name])', "names")
}
VALUES = [
    "random_password.many[0].result",
    "random_password.many[0].length",
    "length(random_password.many)",
    'join(",", random_password.many[*].result)',
    'join(",", random_password.many.*.length)',
    "random_password.many.*.result[0]",
    "element(random_password.many, 0).length",
    "[for password in random_password.many : password.result][0]",
    "[for password in random_password.many : password.length][0]",
    '"%{for password in random_password.many}${password.length}%{endfor}"',
    '"%{for password in random_password.many}${password.result}%{endfor}"',
    "terraform_data.holder.input.plain",
    "terraform_data.holder.input.hidden",
    "data.cloudinit_config.parts.part[0].filename",
    "data.cloudinit_config.parts.part[0].content",
    "data.cloudinit_config.parts.rendered",
    "data.cloudinit_config.made.part[0].filename",
    "data.cloudinit_config.made.part[0].content",
    "[for source in data.archive_file.zip.source : source.filename][0]",
    "module.given.value",
    "module.plain.value",
    "module.given.names",
    "local.pair.plain",
    'lookup(local.pair, "plain")',
    'merge(local.pair, { more = "b" }).plain',
    'merge(local.pair, { more = "b" }).hidden',
    "coalesce(local.pair, local.pair).plain",
    "try(local.pair, null).plain",
    "one([local.pair]).plain",
    "keys(local.pair)[0]",
    "length(toset(values(local.pair)))",
    '[for name, value in local.pair : name if value != ""][0]',
    "can(var.secret)",
]


def test_an_output_is_marked_exactly_where_terraform_finds_a_mark(terraform, tmp_path):
    judged = output("[\n" + "".join(f"issensitive({value}),\n" for value in VALUES) + "]")
    real = write_tree(tmp_path / "real", {"main.tf": SECRET + SOURCES + judged} | ECHO)
    terraform.apply(real)
    expected = dict(zip(VALUES, terraform.apply(real)["o"], strict=True))
    found = {v: is_marked(Planned(tmp_path / str(n), stack(v, SOURCES) | ECHO)) for n, v in enumerate(VALUES)}
    assert found == expected


@pytest.mark.parametrize(
    ("value", "marked"),
    [
        ("aws_iot_certificate.device.certificate_pem", True),
        ("aws_db_instance.db.password", True),
        ("data.aws_db_instance.db.master_user_secret[0].secret_arn", False),
        ("aws_lb_listener.web.default_action[0].authenticate_oidc[0].client_secret", True),
        ("aws_lb_listener.web.default_action[0].authenticate_oidc[0].client_id", False),
        ('data.vault_generic_secret.db.data["name"]', True),
        ("jsonencode(aws_db_instance.db)", True),
        ("jsonencode(aws_vpc.main)", False),
        ("aws_db_instance.counted.address", False),
        ("aws_db_instance.counted.0.password", True),
    ],
)
def test_the_schema_says_what_is_sensitive(value, marked, tmp_path):
    planned = Planned(tmp_path, stack(value, 'resource "aws_db_instance" "counted" {\n  count = 1\n}\n') | ROOT)
    assert is_marked(planned) == marked
    assert "T920" not in planned.codes


@pytest.mark.parametrize("value", ["acme_database.db.address", "aws_vpc.main.future_name", "module.db.dsn"])
def test_a_mark_that_cannot_be_known_marks_a_root_and_stays_open_in_a_library(value, tmp_path):
    assert is_marked(Planned(tmp_path / "root", stack(value, REMOTE) | ROOT))
    library = Planned(tmp_path / "library", stack(value, REMOTE))
    assert not is_marked(library)
    assert library.notes == ["T920.unknown-var"]


@pytest.mark.parametrize(("name", "marked"), [("said", True), ("derived", True), ("nested", True), ("password", False)])
def test_marks_are_read_from_downloaded_modules(name, marked, tmp_path):
    said = 'output "said" {\n  value     = "x"\n  sensitive = true\n}\n'
    db = said + output("random_password.db.result", "derived") + output('"none"', "password")
    db += 'module "inner" {\n  source = "./inner"\n}\n' + output("module.inner.said", "nested")
    planned = Planned(tmp_path, stack(f"module.db.{name}", REMOTE) | downloaded(db=db, db_inner=said))
    assert is_marked(planned) == marked
    assert not [path for path in planned.new if ".terraform" in path]


def test_a_mark_is_followed_into_a_downloaded_module_and_out_again(tmp_path):
    files = stack(more=REMOTE.replace("}", f"  text = {TEXT}\n}}"), shown="module.db.echo")
    echo = 'variable "text" {}\n' + output("var.text", "echo")
    assert is_marked(Planned(tmp_path / "echo", files | downloaded(db=echo)))
    assert Planned(tmp_path / "keys", files | downloaded(db=echo + iterating("toset([var.text])"))).left == [
        "T501.sensitive-result"
    ]
    assert Planned(tmp_path / "unread", files).notes == ["T920.remote-module"]
    assert Planned(tmp_path / "damaged", files | downloaded(db="output {{")).notes == ["T920.remote-module"]


ITEM = f'{{ name = "a", text = {TEXT} }}'


@pytest.mark.parametrize(
    ("collection", "left"),
    [
        (f"{{ for item in toset([{ITEM}]) : item.name => item }}", ["T921"]),
        (f"coalesce({{ a = {TEXT} }}, {{}})", ["T921"]),
        (f"try({{ a = {TEXT} }}, {{}})", []),
        (f"{{ for item in flatten([[{ITEM}]]) : item.name => item }}", []),
        (f'{{ for line in flatten([split(",", {TEXT})]) : "a" => 1 }}', ["T921"]),
        ("{ for source in data.archive_file.zip.source : source.filename => 1 }", ["T501.sensitive-result"]),
        ("{ for part in data.cloudinit_config.boot.part : part.filename => 1 }", []),
        ("{ for part in data.cloudinit_config.boot.part : part.content => 1 }", ["T501.sensitive-result"]),
    ],
)
def test_a_mark_that_spreads_to_a_whole_for_each_is_dropped_or_leaves_the_block(collection, left, tmp_path):
    body = f'{{\n    filename = "a"\n    content  = {TEXT}\n  }}\n}}\n'
    readers = f'data "archive_file" "zip" {{\n  source {body}data "cloudinit_config" "boot" {{\n  part {body}'
    assert at_for_each(Planned(tmp_path, stack(more=readers + iterating(collection)))) == left


@pytest.mark.parametrize(("kind", "left"), [("set", ["T921"]), ("list", [])])
def test_a_variable_of_a_set_type_takes_the_mark_as_a_whole(kind, left, tmp_path):
    variable = f'variable "items" {{\n  type = {kind}(object({{ name = string, text = string }}))\n}}\n'
    child = {"child/main.tf": variable + iterating("{ for item in var.items : item.name => item }")}
    call = f'module "child" {{\n  source = "./child"\n  items  = [{ITEM}]\n}}\n'
    assert at_for_each(Planned(tmp_path, stack(more=call) | child)) == left


NODES = f"{{ web = {{ user_data = {TEXT} }} }}"
CALLER = 'module "lib" {\n  source = "../lib"\n}\n' + iterating("module.lib.o") + output("keys(module.lib.o)")


def test_a_root_marks_an_output_that_holds_a_secret_in_one_part(tmp_path):
    planned = Planned(tmp_path, stack(shown=NODES) | ROOT)
    assert is_marked(planned)
    assert "nonsensitive" not in planned.new["main.tf"]


def test_a_root_that_is_also_called_stays_unmarked_if_the_marked_output_breaks_its_caller(tmp_path):
    planned = Planned(tmp_path, under("lib", stack(shown=NODES) | ROOT) | {"live/main.tf": CALLER})
    assert at_for_each(planned) == ["T921"]


def test_a_mark_that_callers_elsewhere_would_get_stays_open(tmp_path):
    assert sorted(Planned(tmp_path / "library", stack()).notes) == ["T905", "T920.external-caller"]
    assert Planned(tmp_path / "root", stack() | ROOT).notes == ["T905"]


def test_a_child_module_needs_no_mark_for_one_part(tmp_path):
    planned = Planned(tmp_path, under("lib", stack(shown=NODES)) | {"live/main.tf": CALLER})
    assert not is_marked(planned, "lib/outputs.tf")
    assert "nonsensitive" not in planned.new["lib/main.tf"]


def assert_still_works(engine, tmp_path, files, roots=(".",), unseen=None):
    """`unseen` files join the code only when it runs."""
    old, new = write_tree(tmp_path / "old", files), write_tree(tmp_path / "new", files)
    assert codemod(new, "apply", "--assume", "T906").returncode == 0
    for number, root in enumerate(roots):
        trees = (write_tree(tree, unseen or {}) for tree in (old, new))
        assert_equivalent(engine, *trees, tmp_path / f"run{number}", root=root)


def test_a_library_works_as_a_root_and_for_a_caller_elsewhere(terraform, tmp_path):
    files = under("lib", stack(shown=NODES))
    assert_still_works(terraform, tmp_path, files, ["lib", "live"], unseen={"live/main.tf": CALLER})


def test_a_module_that_its_example_calls_still_works_as_a_root(terraform, tmp_path):
    example = {"example/main.tf": 'module "m" {\n  source = "../"\n}\n' + output("module.m.o")}
    assert_still_works(terraform, tmp_path, stack() | example, [".", "example"])


SECRET_PATH = {"s3.tpl": "v=${v}"} | {
    name: text.replace("/t.tpl", "/${var.secret}.tpl") for name, text in stack("1").items()
}


def test_a_sensitive_path_works_before_1_9(toolchain, tmp_path):
    assert_still_works(Engine(toolchain, "1.5/bin/terraform"), tmp_path, SECRET_PATH)


def test_a_sensitive_path_keeps_its_mark_from_1_9(tmp_path):
    assert "nonsensitive" not in Planned(tmp_path, SECRET_PATH, terraform_version="1.9").new["main.tf"]


def test_a_sensitive_map_of_vars_works_on_opentofu(tofu, tmp_path):
    code = 'variable "text" {\n  default = "hi $${a}"\n}\n'
    code += 'data "template_file" "t" {\n  template = var.text\n  vars = sensitive({ a = "x" })\n}\n'
    assert_still_works(tofu, tmp_path, {"main.tf": code + output(TEXT)})


DYNAMIC = f"""
data "cloudinit_config" "boot" {{
  dynamic "part" {{
    for_each = split(",", {TEXT})
    content {{
      filename = "a"
      content  = part.value
    }}
  }}
}}
"""


@pytest.mark.parametrize("engine", ["terraform", "tofu"])
def test_a_dynamic_block_takes_a_mark_from_1_10(engine, request, tmp_path):
    shown = "data.cloudinit_config.boot.part[0].filename"
    assert at_for_each(Planned(tmp_path / "any", stack(more=DYNAMIC, shown=shown))) == ["T921"]
    recent = 'terraform {\n  required_version = ">= 1.10"\n}\n'
    assert_still_works(request.getfixturevalue(engine), tmp_path, stack(more=recent + DYNAMIC, shown=shown) | ROOT)


USERS = "users:\n  - name: ann\n    password: ${v}\n"
DECODED = f"yamldecode({TEXT})"


@pytest.mark.parametrize(
    ("text", "collection"),
    [
        ("a,b", f'toset(split(",", {TEXT}))'),
        ("a: plain\nb: ${v}\n", DECODED),
        ('{"a": "${v}"}', f"{{ for name, text in jsondecode({TEXT}) : name => text }}"),
        (USERS, f"{{ for user in {DECODED}.users : user.name => user }}"),
    ],
)
def test_keys_that_hold_no_secret_still_work(text, collection, terraform, tmp_path):
    files = stack(more=iterating(collection), shown="keys(terraform_data.each)") | {"t.tpl": text}
    assert_still_works(terraform, tmp_path, files | ROOT)


@pytest.mark.parametrize(
    ("text", "collection"),
    [
        ("a,${v}", f'toset(split(",", {TEXT}))'),
        ("${v}: plain\n", DECODED),
        ('{"a": 1, "${v}": 2}', DECODED),
        ('a: ["${v}"]\n', f"toset({DECODED}.a)"),
        (USERS, f"{{ for user in {DECODED}.users : user.password => user }}"),
        (USERS, f"{{ for user in {DECODED}.users : jsonencode(user) => user }}"),
    ],
)
def test_keys_that_may_hold_a_secret_leave_the_block(text, collection, tmp_path):
    assert Planned(tmp_path, stack(more=iterating(collection)) | {"t.tpl": text}).left == ["T501.sensitive-result"]
