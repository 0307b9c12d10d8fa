"""`codemod rehearse` says "proved" only with evidence, and "different" only of a wrong migration."""

import copy
import json
import shlex

import pytest

from support import write_tree
from support.live import BOOT, SECRET, Stack, under

TEXT = "data.template_file.boot.rendered"
CALL = f'templatefile("${{path.module}}/boot.tpl", {{ port = 80, token = "{SECRET}" }})'
BLOCK = BOOT["main.tf"][: BOOT["main.tf"].index("resource")]
SERVER = BOOT["main.tf"].removeprefix(BLOCK)
FOLDER = {
    "conf/a.conf": "port=${port}\n",
    "dir.tf": """\
resource "template_dir" "conf" {
  source_dir      = "${path.module}/conf"
  destination_dir = "${path.root}/out"
  vars            = { port = 80 }
}
""",
}
ARCHIVE = """\
data "archive_file" "zip" {
  type        = "zip"
  source_dir  = template_dir.conf.destination_dir
  output_path = "${path.module}/conf.zip"
}
resource "terraform_data" "function" {
  input = data.archive_file.zip.output_base64sha256
}
"""


@pytest.fixture
def stack(terraform, tmp_path):
    return Stack(terraform, tmp_path)


def addresses(record, key):
    return [change["address"] for change in record[key]]


def details(record):
    return {block["address"]: f"{block['result']}: {block['detail'] or ''}" for block in record["blocks"]}


def count_plans(stack):
    """Puts a program in the engine's place, and returns the file in which it lists each plan."""
    log, program = stack.outside / "plans", stack.outside / "counting/terraform"
    write_tree(
        program.parent,
        {program.name: f'#!/bin/sh\n[ "$1" = plan ] && echo "$@" >>{log}\nexec {stack.engine.binary} "$@"\n'},
    )
    program.chmod(0o755)
    stack.engine = copy.copy(stack.engine)  # other tests share it
    stack.engine.binary = str(program)
    return log


def test_a_migration_in_two_commits_is_judged_as_a_whole(stack):
    hidden = """\
resource "terraform_data" "hidden" {
  input            = data.template_file.boot.rendered
  triggers_replace = data.template_file.boot.rendered
  lifecycle { ignore_changes = [input] }
}
resource "terraform_data" "other" {
  input = 1
}
"""
    stack.up(BOOT | {"hidden.tf": hidden})
    stack.edit("hidden.tf", f"input            = {TEXT}", f"input = upper({CALL})")
    stack.edit("hidden.tf", "input = 1", "input = 2")
    stack.commit()
    stack.edit("hidden.tf", TEXT, CALL)
    stack.write({"main.tf": SERVER.replace(TEXT, CALL)})
    stack.commit()
    [found] = stack.rehearse(status=1)
    assert addresses(found, "caused") == ["terraform_data.other"]
    assert details(found) == {
        "data.template_file.boot": "different: terraform_data.hidden.input differs at line 1, column 4"
    }
    stack.edit("hidden.tf", f"upper({CALL})", CALL)
    stack.edit("hidden.tf", "input = 2", "input = 1")
    assert stack.rehearse()[0]["verdict"] == "proved"


def test_a_block_that_state_lacks_is_not_proved_unless_it_has_no_instance(stack):
    later = """\
data "template_file" "db" {
  template = "5432"
}
data "template_file" "off" {
  count    = terraform.workspace == "prod" ? 1 : 0
  template = "off"
}
resource "terraform_data" "db" {
  triggers_replace = "${data.template_file.db.rendered}${join("", data.template_file.off[*].rendered)}"
}
"""
    stack.up(BOOT | {"db.tf": 'resource "terraform_data" "db" { triggers_replace = "5432" }\n'})
    stack.write({"db.tf": later})
    stack.commit()
    [found] = stack.rehearse(status=1)
    assert details(found) == {
        "data.template_file.boot": "same: ",
        "data.template_file.db": "not checked: state has no text to compare it with",
    }
    stack.codemod("apply")
    stack.edit("db.tf", "5432", "5433")
    stack.commit()
    [found] = stack.rehearse(status=1)
    assert (found["verdict"], found["due_anyway"]) == ("not proved", [])
    assert addresses(found, "not_proved") == ["terraform_data.db"]


def test_a_plan_that_destroys_under_other_inputs_is_no_proof(stack):
    code = """\
variable "servers" { default = 0 }
variable "disks" { default = 0 }
data "template_file" "boot" {
  count    = var.servers
  template = "n=$${n}"
  vars     = { n = count.index }
}
resource "terraform_data" "server" {
  count            = var.servers
  triggers_replace = data.template_file.boot[count.index].rendered
}
resource "terraform_data" "disk" {
  count = var.disks
}
"""
    stack.up({"main.tf": code}, "-var=servers=2", "-var=disks=1")
    report = stack.live("rehearse", status=1)
    assert "not proved" in report and "The inputs may be wrong" in report and "up to date" not in report
    [found] = stack.rehearse(status=1, env={"TF_VAR_servers": "2"})
    assert (found["proved"], found["inputs_may_be_wrong"]) == (1, True)
    assert (found["due_anyway"], addresses(found, "not_proved")) == ([], ["terraform_data.disk[0]"])
    assert stack.rehearse(env={"TF_VAR_servers": "2", "TF_VAR_disks": "1"})[0]["verdict"] == "proved"


def test_what_a_submodule_or_a_data_file_changes_is_not_pending(stack):
    library = write_tree(stack.outside / "library", {"main.tf": 'resource "terraform_data" "x" {\n  input = 1\n}\n'})

    def commit_library():
        for command in (["init", "-qb", "main"], ["add", "-A"], ["commit", "-qm", "change"]):
            stack.git("-C", library, *command)

    commit_library()
    stack.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", library, "lib")
    more = """\
module "lib" { source = "./lib" }
variable "size" {}
resource "terraform_data" "script" { input = file("${path.module}/run.sh") }
resource "terraform_data" "size" { input = var.size }
resource "terraform_data" "notes" { input = file("${path.module}/notes") }
"""
    stack.up(BOOT | {"more.tf": more, "run.sh": "old", "notes": "old", "terraform.tfvars": "size = 1\n"})
    stack.write({"notes": "new"})
    stack.commit()
    write_tree(library, {"main.tf": 'resource "terraform_data" "x" {\n  input = 2\n}\n'})
    commit_library()
    stack.git("-c", "protocol.file.allow=always", "-C", "lib", "pull", "-q", "origin", "main")
    stack.codemod("apply")
    stack.write({"run.sh": "new", "terraform.tfvars": "size = 2\n"})
    stack.commit()
    [found] = stack.rehearse(status=1)
    assert addresses(found, "due_anyway") == ["terraform_data.notes"]
    assert set(addresses(found, "caused")) == {
        "terraform_data.script",
        "terraform_data.size",
        "module.lib.terraform_data.x",
    }


def test_what_waits_for_the_files_of_a_template_dir_is_judged_on_a_fresh_runner(stack):
    watcher = 'resource "terraform_data" "watcher" { input = template_dir.conf.id }\n'
    stack.up(FOLDER | {"zip.tf": ARCHIVE, "watcher.tf": watcher})
    stack.git("clean", "-qfdx", "out")
    [found] = stack.rehearse()
    assert addresses(found, "announced") == ["terraform_data.function", "terraform_data.watcher"]

    stack.codemod("apply")
    stack.edit("zip.tf", "output_base64sha256", "output_md5")  # unknown in the first plan, like the right value
    [found] = stack.rehearse(status=1)
    assert addresses(found, "announced") == ["terraform_data.watcher"]

    stack.edit("zip.tf", "output_md5", "output_base64sha256")
    stack.edit("zip.tf", "depends_on", "# depends_on")
    write_tree(stack.top, {"out/a.conf": "port=80\n"})
    stack.git("add", "-f", "out")
    [found] = stack.rehearse(status=1)
    assert "does not wait for the new files" in details(found)["template_dir.conf"]


def test_a_replacement_that_our_own_rewrite_causes_is_different(stack):
    stack.up(FOLDER | {"zip.tf": ARCHIVE.replace("input =", "triggers_replace =")})
    [found] = stack.rehearse("--assume", "T403", status=1)
    assert (found["verdict"], addresses(found, "caused")) == ("different", ["terraform_data.function"])


def test_right_code_with_paths_and_times_is_proved(stack):
    code = """\
locals {
  here = abspath(path.module)
}
data "template_file" "boot" {
  template = file("${local.here}/boot.tpl")
  vars     = { port = local.here, token = path.cwd }
}
resource "terraform_data" "server" {
  triggers_replace = sha1(data.template_file.boot.rendered)
}
variable "name" { default = "web" }
resource "terraform_data" "planned" {
  triggers_replace = "${plantimestamp()} ${uuid()}"
}
resource "terraform_data" "always" {
  triggers_replace = { at = timestamp(), name = var.name }
}
"""
    stack.up(BOOT | {"main.tf": code})
    [found] = stack.rehearse()
    assert addresses(found, "due_anyway") == ["terraform_data.always", "terraform_data.planned"]


def test_what_no_plan_shows_is_compared_too(stack):
    hidden = """\
resource "terraform_data" "kept" {
  input = data.template_file.boot.rendered
  lifecycle { ignore_changes = all }
}
"""
    stack.up({"boot.tpl": BOOT["boot.tpl"], "main.tf": BLOCK + hidden} | FOLDER)
    stack.codemod("apply")
    stack.write({"main.tf": f"locals {{\n  boot = [{CALL}]\n}}\n" + hidden.replace(TEXT, "local.boot")})
    assert details(stack.rehearse(status=1)[0])["data.template_file.boot"] == "different: has another shape"

    stack.git("clean", "-qfdx", "out")
    stack.git("commit", "-qa", "--amend", "-m", "as in a shallow clone")
    assert details(stack.rehearse(status=1)[0])["template_dir.conf"].startswith("not checked: its files are not on")


def test_a_data_source_is_a_consumer(stack):
    reader = """\
data "cloudinit_config" "all" {
  part {
    content = data.template_file.boot.rendered
  }
}
"""
    stack.up(BOOT | {"reader.tf": reader})
    stack.codemod("apply")
    stack.edit("reader.tf", "local.boot", '"fixed"')
    [found] = stack.rehearse(status=1)
    assert (found["verdict"], addresses(found, "caused")) == ("different", ["data.cloudinit_config.all"])


def test_the_usual_case_is_one_plan_and_drift_needs_refresh(stack):
    files = """\
resource "local_file" "note" {
  filename = "out/note"
  content  = "note"
}
data "local_file" "note" {
  filename = local_file.note.filename
}
resource "terraform_data" "kept" {
  input = "${data.local_file.note.content} ${data.template_file.boot.rendered}"
  lifecycle { ignore_changes = all }
}
"""
    stack.up(BOOT | {"files.tf": files})
    stack.git("clean", "-qfdx", "out")
    log = count_plans(stack)
    assert stack.rehearse()[0]["verdict"] == "proved"
    [plan] = log.read_text().splitlines()
    assert "-refresh=false" in plan
    stack.rehearse("--refresh")
    assert "-refresh=true" in log.read_text().splitlines()[-1]


def test_moved_blocks_are_followed_with_their_keys(stack):
    stack.up(under("web", BOOT) | {"main.tf": 'module "web" {\n  source = "./web"\n}\n'})
    moved = """\
module "servers" {
  source   = "./web"
  for_each = toset(["a"])
}
moved {
  from = module.web
  to   = module.servers["a"]
}
"""
    stack.write({"main.tf": moved})
    stack.commit()
    assert details(stack.rehearse()[0]) == {'module.servers["a"].data.template_file.boot': "same: "}


def test_without_history_and_after_state_is_cleaned(stack):
    stack.up(BOOT | {"other.tf": 'resource "terraform_data" "other" {\n  input = 1\n}\n'})
    stack.write({"main.tf": SERVER.replace(TEXT, CALL)})
    stack.git("add", "-A")
    stack.git("commit", "-q", "--amend", "-m", "as in a shallow clone")
    assert details(stack.rehearse()[0]) == {"data.template_file.boot": "same: compared where it is read"}
    stack.edit("other.tf", "1", "2")
    [found] = stack.rehearse(status=1)
    assert (found["verdict"], addresses(found, "not_proved")) == ("not proved", ["terraform_data.other"])
    assert "Fetch more history" in found["without_old_code"]

    stack.live("state", "--apply")
    assert stack.rehearse()[0]["verdict"] == "nothing to do"
    stack.edit("main.tf", "80", "81")
    assert addresses(stack.rehearse(status=1)[0], "not_proved") == ["terraform_data.server"]


def test_a_state_that_cleaning_left_empty_has_nothing_to_do(stack):
    stack.up(BOOT | {"main.tf": BLOCK})
    stack.codemod("apply")
    stack.commit()
    stack.write({"main.tf": "locals {}\n"})
    stack.live("state", "--apply")
    assert stack.rehearse()[0]["verdict"] == "nothing to do"


def test_a_raised_pin_is_proved_by_the_plan_and_a_vendored_module_by_its_text(stack):
    provisioner = f'provisioner "local-exec" {{\n    command = "true ${{md5({TEXT})}}"\n  }}\n}}\n'
    old = BLOCK + SERVER.removesuffix("}\n") + provisioner
    other = 'resource "terraform_data" "other" {\n  triggers_replace = 1\n}\n'
    library = write_tree(stack.outside / "library", BOOT)

    def release(tag, files):
        write_tree(library, files)
        for command in (["init", "-qb", "main"], ["add", "-A"], ["commit", "-qm", tag], ["tag", "-f", tag]):
            stack.git("-C", library, *command)

    release("v1.0.0", {"main.tf": old, "other.tf": other})
    release("v1.1.0", {"main.tf": old.removeprefix(BLOCK).replace(TEXT, CALL)})
    stack.up({"main.tf": f'module "m" {{\n  source = "git::file://{library}?ref=v1.0.0"\n}}\n'})
    stack.git("clean", "-qfdx", ".terraform")
    for option in ("--raise-pins", "--vendor"):
        [found] = stack.rehearse(option)
        assert (found["verdict"], found["proved"]) == ("proved", 1)
        assert found["next_command"] == f"codemod apply {option} --engine {stack.engine.binary}"
    release("v1.1.0", {"other.tf": other.replace("1", "2")})
    [found] = stack.rehearse("--raise-pins", status=1)
    assert (found["due_anyway"], addresses(found, "caused")) == ([], ["module.m.terraform_data.other"])


def test_every_stack_is_a_row_in_each_format(stack):
    hostile = 'resource "terraform_data" "x" {\n  for_each = toset(["<b>|`@me`"])\n}\n'
    stack.up(under("a|<b>", BOOT), folder="a|<b>")
    stack.write({"a|<b>/new.tf": hostile, "empty/main.tf": 'terraform {\n  backend "local" {}\n}\n'})
    stack.up(
        {"broken/main.tf": BLOCK + 'variable "unset" {}\n'} | {"broken/boot.tpl": ""}, "-var=unset=1", folder="broken"
    )
    rows = stack.rehearse("--skip", "cloudinit", "--refresh", status=2)
    assert [(row["stack"], row["verdict"]) for row in rows] == [
        ("a|<b>", "proved"),
        ("broken", "could not run"),
        ("empty", "no state"),
    ]
    assert rows[0]["state"].endswith("a|<b>/terraform.tfstate")
    again = shlex.split(rows[2]["next_command"])[1:]
    assert {"--refresh", "--skip", "cloudinit"} <= set(again)
    [row] = json.loads(stack.codemod(*again, "--format", "json", status=1))["workspaces"]
    assert row["stack"] == "empty"

    page = stack.live("rehearse", "--format", "markdown", "--stack", "a*", "--stack", "empty", status=1)
    assert r"| `a\|<b>` | `a\|<b>/terraform.tfstate` | 1 of 1 | proved | `codemod apply` |" in page
    assert '- `` terraform_data.x["<b>|`@me`"]: created ``' in page
    assert "**no state**" in page and "broken" not in page


def test_a_rehearsal_defers_nothing_that_waits_for_a_module(stack):
    main = """\
module "web" { source = "./web" }
data "cloudinit_config" "later" {
  depends_on = [module.web]
  part { content = "fixed" }
}
resource "terraform_data" "behind" {
  triggers_replace = data.cloudinit_config.later.rendered
}
"""
    stack.up(under("web", BOOT) | {"main.tf": main})
    assert stack.rehearse()[0]["verdict"] == "proved"
    assert stack.rehearse("--exclude", "web", status=1)[0]["verdict"] == "blocks left"


PROXY = """\
data "template_file" "proxy" {
  template = "http://127.0.0.1:1"
}
provider "tls" {
  proxy { url = local.url }
}
locals { url = data.template_file.proxy.rendered }
resource "tls_private_key" "key" { algorithm = "ED25519" }
"""
PROVISIONED = """\
data "template_file" "script" {
  template = "true"
}
resource "terraform_data" "server" {
  triggers_replace = data.template_file.script.rendered
  provisioner "local-exec" { command = data.template_file.script.rendered }
}
"""


def test_a_provider_that_no_longer_reads_the_text_is_different(stack):
    stack.up({"main.tf": PROXY})
    stack.codemod("apply")
    assert stack.rehearse()[0]["verdict"] == "proved"
    stack.edit("main.tf", "= local.proxy", '= "http://127.0.0.1:2"')
    stack.commit()
    assert details(stack.rehearse(status=1)[0]) == {
        "data.template_file.proxy": "different: provider.tls.proxy[0].url differs at line 1, column 18"
    }


def test_a_provisioner_that_is_gone_is_not_proved(stack):
    stack.up({"main.tf": PROVISIONED})
    new = 'locals { script = "true" }\nresource "terraform_data" "server" {\n  triggers_replace = local.script\n}\n'
    stack.write({"main.tf": new})
    stack.commit()
    assert "is new or gone" in details(stack.rehearse(status=1)[0])["data.template_file.script"]


def test_a_number_in_place_of_a_text_is_not_proved_where_a_plan_hides_its_use(stack):
    block = 'data "template_file" "port" { template = "80" }\n'
    server = """\
resource "terraform_data" "server" {
  input = jsonencode(data.template_file.port.rendered)
  lifecycle { ignore_changes = [input] }
}
"""
    stack.up({"main.tf": block + server})
    stack.write(
        {"main.tf": "locals { port = 80 }\n" + server.replace("data.template_file.port.rendered", "local.port")}
    )
    assert "is no string" in details(stack.rehearse(status=1)[0])["data.template_file.port"]
    stack.edit("main.tf", "= 80", '= "80"')
    assert stack.rehearse()[0]["verdict"] == "proved"


@pytest.mark.parametrize(("file", "old", "new"), [("env/values", "1", "2"), ("env/motd.txt", "hello", "goodbye")])
def test_an_edit_that_arrives_through_a_standing_var_file_is_not_already_pending(stack, file, old, new):
    other = """\
variable "size" {}
variable "motd" {}
resource "terraform_data" "other" {
  input = [var.size, file(var.motd)]
}
"""
    stack.env["TF_CLI_ARGS_plan"] = "-var-file=env/values"
    files = {"other.tf": other, "env/values": 'size = 1\nmotd = "env/motd.txt"\n', "env/motd.txt": "hello"}
    stack.up(BOOT | files, "-var-file=env/values")
    stack.codemod("apply")
    stack.edit(file, old, new)
    stack.commit()
    assert addresses(stack.rehearse(status=1)[0], "caused") == ["terraform_data.other"]
