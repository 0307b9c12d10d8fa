"""codemod rehearse, with the real engines and without the template provider."""

import json
import shutil
import signal
import subprocess
import sys
import time

import pytest

from support import ENVIRONMENT, Engine, write_tree
from support.live import BOOT, SECRET, Stack, checksums, under

ENGINES = ["bin/terraform", "1.5/bin/terraform", "bin/tofu"]
IGNORING = BOOT["main.tf"].replace("rendered\n", "rendered\n  lifecycle { ignore_changes = all }\n")
FOLDER = {
    "conf/a.conf": "port=${port}\n",
    "conf/deep/b.conf": "b\n",
    "dir.tf": """\
resource "template_dir" "conf" {
  source_dir      = "${path.module}/conf"
  destination_dir = "${path.root}/out"
  vars            = { port = length(terraform.workspace) }
}
""",
}
SHAPES = """\
variable "token" {
  default   = "hunter2"
  sensitive = true
}
data "template_file" "counted" {
  count    = 2
  template = "n=$${n} $${token}"
  vars     = { n = count.index, token = var.token }
}
resource "template_file" "keyed" {
  for_each = { rendered = 1, "b c" = 2 }
  template = "$${n}"
  vars     = { n = each.value }
}
data "template_cloudinit_config" "all" {
  part {
    content = data.template_file.counted[0].rendered
  }
  dynamic "part" {
    for_each = ["x", "y"]
    content {
      content      = part.value
      content_type = "text/x-shellscript"
    }
  }
}
resource "terraform_data" "reader" {
  input = [data.template_cloudinit_config.all.rendered, template_file.keyed["b c"].rendered]
}
"""
OTHER = 'resource "terraform_data" "other" {\n  input = 1\n}\n'


@pytest.fixture
def stack(terraform, tmp_path):
    return Stack(terraform, tmp_path)


@pytest.fixture(params=ENGINES)
def any_stack(request, toolchain, tmp_path):
    stack = Stack(Engine(toolchain, request.param), tmp_path)
    if request.param.startswith("1.5"):  # it has no `removed` blocks
        stack.write({".codemod.toml": 'terraform-version = "1.5.7"\nassume = ["T404"]\n'})
    return stack


def results(record):
    return {block["address"]: (block["result"], block["detail"]) for block in record["blocks"]}


def addresses(changes):
    return [change["address"] for change in changes]


def test_from_old_code_to_a_clean_state(any_stack):
    stack, states = any_stack, any_stack.outside / "states"
    backend = f'backend "local" {{\npath = "{states}/default"\nworkspace_dir = "{states}"\n}}'
    calls = 'module "web" {\nsource = "../modules/web"\nfor_each = toset(["a.b"])\n}\n'
    stack.up(
        {"live/main.tf": f"terraform {{\n{backend}\n}}\n{calls}", "modules/web/shapes.tf": SHAPES}
        | under("modules/web", BOOT)
        | under("live", FOLDER),
        folder="live",
    )
    stack.tf("workspace", "new", "prod", folder="live")
    stack.tf("apply", "-auto-approve", folder="live")
    before = checksums(states)
    found = stack.rehearse()
    assert [(one["root"], one["workspace"], one["verdict"], one["proved"]) for one in found] == [
        ("live", "default", "proved", 5),
        ("live", "prod", "proved", 5),
    ]
    assert [results(one)["template_dir.conf"][1] for one in found] == [
        "compared with the old vars in state",
        "compared with the files on disk",
    ]
    assert found[0]["next_command"] == "codemod apply"

    stack.git("clean", "-qfdx")
    stack.codemod("apply")
    stack.commit()
    row = stack.live("rehearse").partition("\nlive@prod  ")[2].splitlines()[0]
    assert "prod/terraform.tfstate" in row and row.endswith("--stack live@prod live")
    assert "5 of 5         proved   codemod state --apply --engine" in row
    assert checksums(states) == before
    stack.live("state", "--recursive", "--all-workspaces", "--apply")
    stack.tf("init", folder="live", providers="without-template")


def test_changed_bytes_are_found_where_the_plan_hides_them(any_stack):
    stack = any_stack
    stack.up(BOOT | {"main.tf": IGNORING})
    stack.codemod("apply")
    stack.edit("main.tf", "80", "81")
    [found] = stack.rehearse(status=1)
    assert (found["verdict"], found["caused"]) == ("different", [])
    assert results(found) == {"data.template_file.boot": ("different", "differs at line 2, column 7")}


def test_a_change_is_pending_only_where_no_block_and_no_edit_reaches_it(any_stack):
    stack = any_stack
    stack.up(BOOT | FOLDER | {"other.tf": OTHER, "shapes.tf": SHAPES})
    stack.edit("other.tf", "1", "2")
    stack.commit()
    [found] = stack.rehearse()
    assert (addresses(found["due_anyway"]), found["proved"]) == (["terraform_data.other"], 5)

    stack.edit("main.tf", "triggers_replace", "input = 1\n  triggers_replace")
    stack.commit()
    stack.codemod("apply")
    stack.edit("other.tf", "2", "3")
    stack.edit("shapes.tf", "n=", "m=")
    stack.commit()
    [found] = stack.rehearse(status=1)
    assert (found["due_anyway"], addresses(found["not_proved"])) == ([], ["terraform_data.server"])
    assert addresses(found["caused"]) == ["terraform_data.other", "terraform_data.reader"]
    assert results(found)["data.template_file.counted"] == ("different", "[0] differs at line 1, column 1 (and 1 more)")


def test_the_twin_of_a_block_does_not_prove_it(stack):
    block = 'data "template_file" "NAME" {\n  template = "a"\n}\n'
    stack.up({"main.tf": block.replace("NAME", "x") + block.replace("NAME", "x_rendered")})
    stack.write({"main.tf": 'locals {\n  x = "b"\n  x_rendered = "a"\n}\n'})
    assert [block["result"] for block in stack.rehearse(status=1)[0]["blocks"]] == ["different", "same"]


def test_a_template_edited_since_the_last_apply_is_neither_proved_nor_blamed(stack):
    stack.up(BOOT)
    stack.edit("boot.tpl", "port=", "PORT=")
    [found] = stack.rehearse(status=1)
    assert (found["verdict"], found["caused"], found["proved"]) == ("not proved", [], 0)
    assert (found["due_anyway"], addresses(found["not_proved"])) == ([], ["terraform_data.server"])


@pytest.mark.parametrize("namesake", ["", 'locals {\n  boot = "unrelated"\n}\n'])
def test_a_migration_by_hand_is_compared_where_the_text_is_read(stack, namesake):
    reader = 'resource "terraform_data" "s" {\ncount = 2\ninput = upper(%s)\nlifecycle { ignore_changes = all }\n}\n'
    block = 'data "template_file" "boot" {\ncount = 2\ntemplate = "a\\nn=$${n}"\nvars = { n = count.index }\n}\n'
    old = "locals {\n  texts = data.template_file.boot[*].rendered\n}\n" + reader % "local.texts[count.index]"
    stack.up({"main.tf": namesake + block + old})
    stack.write({"main.tf": namesake + reader % '"a\\nn=${count.index}"'})
    stack.commit()
    stack.write({"notes.md": "later"})
    stack.commit()
    [found] = stack.rehearse()
    assert results(found) == {"data.template_file.boot": ("same", "compared where it is read")}
    stack.edit("main.tf", "${count.index}", "0")
    [found] = stack.rehearse("--base", "HEAD~2", status=1)
    assert results(found)["data.template_file.boot"][1] == "terraform_data.s.input[1] differs at line 2, column 3"
    shutil.rmtree(stack.top / ".git")
    assert stack.rehearse(status=1)[0]["proved"] == 0


def test_downloaded_modules(stack):
    library = write_tree(stack.outside / "library", BOOT | {"main.tf": IGNORING})
    stack.git("-C", library, "init", "-qb", "main")

    def release(tag):
        for command in (["add", "-A"], ["commit", "-qm", tag], ["tag", tag]):
            stack.git("-C", library, *command)

    release("v1")
    stack.up({"main.tf": f'module "m" {{\n  source = "git::file://{library}?ref=v1"\n}}\n'})
    [found] = stack.rehearse(status=1)
    assert (found["verdict"], found["proved"], len(found["downloaded_modules"])) == ("blocks left", 1, 1)

    inline = f'templatefile("${{path.module}}/boot.tpl", {{ port = PORT, token = "{SECRET}" }})'
    by_hand = IGNORING[IGNORING.index("resource") :].replace("data.template_file.boot.rendered", inline)
    for tag, port in (("v2", "81"), ("v3", "80")):
        write_tree(library, {"main.tf": by_hand.replace("PORT", port)})
        release(tag)
    stack.edit("main.tf", "v1", "v2")
    assert stack.rehearse(status=1)[0]["verdict"] == "different"
    stack.edit("main.tf", "v2", "v3")
    assert stack.rehearse()[0]["proved"] == 1
    shutil.rmtree(stack.top / ".terraform")
    stack.live("state", "--apply")


def test_blocks_that_are_left_do_not_hide_the_others(stack):
    declared = 'terraform {\nrequired_providers {\ntemplate = { source = "hashicorp/template" }\n}\n}\n'
    in_json = json.dumps({"data": {"template_file": {"j": {"template": "x"}}}})
    root = 'provider "template" {}\nmodule "m" {\nsource = "./m"\nproviders = { template = template, }\n}\n'
    stack.up(BOOT | {"root.tf": root, "m/main.tf": declared + SHAPES, "m/j.tf.json": in_json})
    [found] = stack.rehearse("--exclude", "m", status=1)
    assert (found["verdict"], found["proved"], found["caused"], len(found["blocks"])) == ("blocks left", 1, [], 5)


def test_a_block_that_is_left_needs_no_instance_to_count(stack):
    stack.up(under("m", {"main.tf": 'data "template_file" "off" {\ncount = 0\n}\n'}) | {"main.tf": OTHER})
    stack.up({"call.tf": 'module "m" {\nsource = "./m"\n}\n'})
    [found] = stack.rehearse("--exclude", "m", status=1)
    assert (found["verdict"], list(results(found))) == ("blocks left", ["module.m.data.template_file.off"])
    assert "m/main.tf:1: data.template_file.off" in stack.live("state", "--apply", status=1)


def test_readers_that_the_plan_hides_are_proved_with_the_old_code(stack):
    readers = """\
resource "terraform_data" "hidden" {
  count            = 2
  input            = element(data.template_file.counted.*.rendered, count.index)
  triggers_replace = [template_file.keyed["b c"].id, { for k, one in template_file.keyed : k => one.rendered }]
  lifecycle { ignore_changes = all }
}
output "whole" { value = data.template_file.boot }
"""
    stack.up(BOOT | {"shapes.tf": SHAPES, "readers.tf": readers})
    assert stack.rehearse()[0]["proved"] == 4
    stack.codemod("apply")
    assert stack.rehearse()[0]["proved"] == 4
    shutil.rmtree(stack.top / ".git")
    [found] = stack.rehearse(status=1)
    unproved = [address for address, (result, _) in results(found).items() if result != "same"]
    assert (found["verdict"], unproved) == ("not proved", ["data.template_file.counted", "template_file.keyed"])


def test_a_changed_file_of_a_folder(stack):
    beside = 'resource "local_file" "x" {\nfilename = "out/x"\ncontent = "x"\ndepends_on = [template_dir.conf]\n}\n'
    stack.up(FOLDER | {"beside.tf": beside})
    assert stack.rehearse()[0]["proved"] == 1
    stack.codemod("apply")
    stack.edit("conf/a.conf", "port=", "port =")
    for how in ("the files on disk", "the old vars in state"):
        [found] = stack.rehearse(status=1)
        assert results(found)["template_dir.conf"] == (
            "different",
            f"a.conf differs at line 1, column 5, against {how}",
        )
        shutil.rmtree(stack.top / "out", ignore_errors=True)


def test_nothing_is_written_or_run_beside_the_code(stack):
    linked = write_tree(stack.outside / "linked", BOOT)
    write_tree(stack.outside / "sibling", BOOT)
    code = f"""\
module "linked" {{ source = "{linked}" }}
module "sibling" {{ source = "../../sibling" }}
data "archive_file" "zip" {{
  type        = "zip"
  source_file = "boot.tpl"
  output_path = "../out/boot.zip"
}}
resource "terraform_data" "where" {{ input = abspath(path.root) }}
"""
    stack.up(under("live", BOOT | {"more.tf": code}), folder="live")
    (stack.top / "out/boot.zip").unlink()
    provisioner = f'provisioner "local-exec" {{\ncommand = "touch {linked}/ran"\n}}'
    stack.write({"live/new.tf": f'resource "terraform_data" "n" {{\n{provisioner}\n}}\n'})
    before = checksums(linked, stack.outside / "sibling")
    noisy = {"TF_LOG": "trace", "TF_LOG_PATH": str(linked / "log"), "TF_CLI_ARGS_init": "-migrate-state -force-copy"}
    [found] = stack.rehearse(status=1, env=noisy)
    assert (found["verdict"], len(found["blocks"]), found["caused"]) == ("blocks left", 3, [])
    assert addresses(found["due_anyway"]) == ["terraform_data.n"]
    assert checksums(linked, stack.outside / "sibling") == before


def test_a_root_that_cannot_run_is_named_and_the_others_go_on(stack):
    stack.up(under("a", BOOT), folder="a")
    needs = {"main.tf": BOOT["main.tf"].replace("80", "var.port"), "v.tf": 'variable "port" {}\n'}
    stack.up(under("b", BOOT | needs), "-var=port=80", folder="b")
    stack.write(under("c", BOOT | {"backend.tf": 'terraform {\n  backend "local" {}\n}\n'}))
    a, b, c = stack.rehearse(status=2)
    assert (a["verdict"], b["verdict"], b["proved"], c["verdict"]) == ("proved", "could not run", 0, "no state")
    assert 'variable "port" is not set' in b["error"]
    stack.write({"values.tfvars": "port = 80\n"})
    stack.rehearse("b", "--var-file", "values.tfvars")
    stack.write({"b/default.tfvars": "port = 80\n"})
    stack.rehearse("b", "--var-file", "{workspace}.tfvars")
    stack.rehearse("b", env={"TF_CLI_ARGS_plan": "-var port=80 -target=terraform_data.none"})
    stack.rehearse("c", "--backend-config", f"path={stack.top}/a/terraform.tfstate")
    assert "git knows no such commit" in stack.live("rehearse", "--base", "nowhere", status=2)


def test_root_modules_that_take_turns_in_one_copy(stack):
    stack.write(under("web", BOOT) | {"web/shapes.tf": SHAPES})
    for root in "abc":
        stack.up(
            {f"{root}/main.tf": 'module "web" {\n  source = "../web"\n}\n', f"{root}/other.tf": OTHER}, folder=root
        )
        stack.edit(f"{root}/other.tf", "1", "2")
    found = stack.rehearse("--jobs", "1")
    assert [(one["proved"], addresses(one["due_anyway"])) for one in found] == [(4, ["terraform_data.other"])] * 3


def test_an_error_shows_no_value_from_state(stack):
    stack.up(BOOT)
    stack.write({"bad.tf": 'output "n" {\n  value = tonumber(terraform_data.server.triggers_replace)\n}\n'})
    assert "bad.tf:2" in stack.rehearse(status=2)[0]["error"]


def test_encrypted_state_and_a_backend_from_variables(tofu, tmp_path):
    stack = Stack(tofu, tmp_path)
    settings = f"""\
variable "name" {{}}
locals {{ path = "{tmp_path}/${{var.name}}.tfstate" }}
terraform {{
  backend "local" {{ path = local.path }}
  encryption {{
    key_provider "pbkdf2" "k" {{ passphrase = "a passphrase for a test" }}
    method "aes_gcm" "m" {{ keys = key_provider.pbkdf2.k }}
    state {{ method = method.aes_gcm.m }}
  }}
}}
"""
    stack.up(BOOT | {"settings.tf": settings, "terraform.tfvars": 'name = "x"\n'})
    stack.git("clean", "-qfdx")
    (stack.top / "terraform.tfvars").rename(stack.top / "other.tfvars")
    assert stack.rehearse("--var-file", "other.tfvars")[0]["proved"] == 1
    (stack.top / "other.tfvars").rename(stack.top / "terraform.tfvars")
    stack.codemod("apply")
    assert "Removed from workspace default" in stack.live("state", "--apply")
    assert "encrypted_data" in (tmp_path / "x.tfstate").read_text()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_no_copy_of_state_survives_an_interruption(stack, number):
    stack.up(BOOT)
    started, slow = stack.outside / "started", stack.outside / "slow"
    slow.write_text(
        f'#!/bin/sh\n[ "$1" = plan ] && touch {started} && exec sleep 600\nexec {stack.engine.binary} "$@"\n'
    )
    slow.chmod(0o755)
    with subprocess.Popen(
        [sys.executable, "-m", "codemod", "rehearse", "--engine", slow],
        cwd=stack.top,
        env=ENVIRONMENT | stack.environment(),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    ) as process:
        while not started.exists() and process.poll() is None:
            time.sleep(0.02)
        assert list(stack.temporary.rglob("*.tfstate"))
        process.send_signal(number)
    assert (process.returncode, list(stack.temporary.iterdir())) == (130, [])


def test_terragrunt_units(stack):
    root = f"""\
remote_state {{
  backend = "local"
  config  = {{ path = "{stack.outside}/${{basename(get_terragrunt_dir())}}.tfstate" }}
}}
terraform {{
  source = "${{get_repo_root()}}/modules//web"
  extra_arguments "values" {{
    commands  = ["plan", "apply"]
    arguments = ["-var", "extra=1"]
  }}
  before_hook "mark" {{
    commands = ["plan"]
    execute  = ["touch", "{stack.outside}/hook"]
  }}
}}
"""
    include = 'include "root" {\n  path = find_in_parent_folders("root.hcl")\n}\n'
    after = 'dependency "a" {\n  config_path = "../a"\n}\ninputs = { port = dependency.a.outputs.next }\n'
    rest = 'terraform {\nbackend "local" {}\n}\nvariable "port" {}\nvariable "extra" {}\noutput "next" { value = 81 }\n'
    as_resource = BOOT["main.tf"].replace('data "template', 'resource "template').replace("data.template", "template")
    module = BOOT | {"main.tf": as_resource.replace("80", "var.port"), "rest.tf": rest}
    units = {
        "root.hcl": root,
        "a/terragrunt.hcl": include + "inputs = { port = 80 }\n",
        "b/terragrunt.hcl": include + after,
    }
    stack.write(under("modules/web", module) | under("live", units))
    for unit in "ab":
        stack.run("terragrunt", "apply", "-auto-approve", folder=f"live/{unit}")
    stack.commit()
    stack.git("clone", "-q", "--bare", ".", stack.outside / "origin")
    stack.git("remote", "add", "origin", stack.outside / "origin")
    stack.git("fetch", "-q")
    stack.git("clean", "-qfdx")
    assert [(one["root"], one["proved"]) for one in stack.rehearse()] == [("live/a", 1), ("live/b", 1)]
    assert not (stack.outside / "hook").exists()
    stack.codemod("apply")
    stack.edit("modules/web/boot.tpl", "port=", "port:")
    assert stack.rehearse("live/b", status=1)[0]["verdict"] == "different"
    stack.edit("modules/web/boot.tpl", "port:", "port=")
    stack.commit()
    assert "origin/main still has its block" in stack.live("state", "--apply", "live/a", status=1)
    stack.git("push", "-q", "origin", "main")
    stack.live("state", "--recursive", "--apply")
    stack.run("terragrunt", "plan", "-detailed-exitcode", folder="live/b", providers="without-template")


def test_the_units_of_a_terragrunt_stack(stack):
    unit = f"""\
terraform {{
  source = "${{get_repo_root()}}/modules//web"
}}
remote_state {{
  backend  = "local"
  generate = {{ path = "backend.tf", if_exists = "overwrite" }}
  config   = {{ path = "{stack.outside}/web.tfstate" }}
}}
"""
    listing = 'unit "web" {\n  source = "../catalog/web"\n  path   = "web"\n}\n'
    files = {"catalog/web/terragrunt.hcl": unit, "live/terragrunt.stack.hcl": listing}
    stack.write(under("modules/web", BOOT) | files | {"live/.gitignore": ".terragrunt-stack\n"})
    stack.commit()
    assert "terragrunt stack generate" in stack.rehearse(status=2)[0]["error"]
    stack.run("terragrunt", "stack", "generate", folder="live")
    stack.run("terragrunt", "apply", "-auto-approve", folder="live/.terragrunt-stack/web")
    assert [(one["root"], one["proved"]) for one in stack.rehearse()] == [("live/.terragrunt-stack/web", 1)]
