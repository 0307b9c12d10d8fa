"""codemod state harms nothing: not with the wrong engine, and not in a state that belongs to other code."""

import json
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from support import ENVIRONMENT, Engine, write_tree
from support.live import BOOT, Stack, under
from support.servers.cloud import BUCKET, mock_cloud
from support.servers.http_backend import http_backend
from support.toolchain import install

OLD = """\
data "template_file" "boot" {
  template = "port=$${port}"
  vars     = { port = "80" }
}

output "boot" {
  value = data.template_file.boot.rendered
}
"""
NEW = """\
output "boot" {
  value = "port=80"
}
"""
HTTP = """\
terraform {
  backend "http" {}
}
"""
AS_RESOURCE = BOOT | {"main.tf": BOOT["main.tf"].replace('data "', 'resource "').replace("data.template", "template")}


@pytest.fixture
def stack(terraform, tmp_path):
    stack = Stack(terraform, tmp_path)
    stack.env["HOME"] = str(tmp_path)  # with no version manager
    return stack


@pytest.fixture
def server():
    with http_backend() as server:
        yield server


def old_release(toolchain, minor):
    return Engine(install(f"terraform-{minor}"), f"terraform-{minor}/bin/terraform")


def apply_with(engine, folder, *init_options):
    """Leaves a fresh clone of the migrated code, with local state if there is any."""
    plugins = engine.toolchain / "with-template"
    if "0.12" in engine.binary:
        plugins = next(plugins.glob("registry.terraform.io/hashicorp/template/*/*"))
    engine.run(write_tree(folder, {"main.tf": OLD}), "init", f"-plugin-dir={plugins}", *init_options)
    engine.run(folder, "apply", "-auto-approve")
    shutil.rmtree(folder / ".terraform")
    write_tree(folder, {"main.tf": NEW})


def backup_of(output):
    [line] = [line for line in output.splitlines() if line.startswith("Backup: ")]
    return Path(line.removeprefix("Backup: "))


@pytest.mark.parametrize("minor", ["0.12", "0.13"])
def test_a_team_on_an_old_release_can_still_read_its_state(toolchain, stack, tmp_path, minor):
    theirs, state = old_release(toolchain, minor), stack.top / "web/terraform.tfstate"
    apply_with(theirs, stack.top / "web")
    before = state.read_bytes()
    version = json.loads(before)["terraform_version"]
    assert f"Install Terraform {version}" in stack.codemod("state", "web", status=1)
    assert f"Install Terraform {version}" in stack.codemod("state", "web", "--apply", status=2)
    stack.live("state", "web", "--apply", status=2)  # naming the newest is not enough
    assert state.read_bytes() == before

    (kept := tmp_path / f".tfenv/versions/{version}").mkdir(parents=True)
    (kept / "terraform").symlink_to(theirs.binary)
    output = stack.codemod("state", "web", "--apply")
    assert "-chdir" not in output
    theirs.init(state.parent, template=False)
    theirs.run(state.parent, "plan", "-detailed-exitcode")
    [undo] = [line.removeprefix("To undo: ") for line in output.splitlines() if line.startswith("To undo: ")]
    subprocess.run(undo, shell=True, cwd=stack.top, check=True)
    assert state.read_bytes() == before


@pytest.mark.parametrize("minor", ["0.12", "0.13"])
def test_the_release_that_wrote_a_remote_state_decides(toolchain, stack, server, tmp_path, minor):
    theirs = old_release(toolchain, minor)
    stack.write({"backend.tf": HTTP, "prod.tfbackend": f'address = "{server.url}"\n'})
    apply_with(theirs, stack.top, "-backend-config=prod.tfbackend")
    before = server.state
    assert f"Install Terraform {minor}" in stack.codemod("state", "--apply", "--all-stacks", status=2)
    assert server.state == before

    (tmp_path / "bin").mkdir()
    (tmp_path / f"bin/terraform-{minor}").symlink_to(theirs.binary)
    stack.env["PATH"] += f":{tmp_path / 'bin'}"
    assert backup_of(stack.codemod("state", "--apply", "--all-stacks")).read_bytes() == before
    assert json.loads(server.state)["terraform_version"].startswith(minor)


def test_the_release_that_wrote_a_state_in_s3_is_known(stack, tmp_path):
    stack.up(BOOT)
    state = json.loads((stack.top / "terraform.tfstate").read_text()) | {"terraform_version": "0.13.5"}
    with mock_cloud(install("cloud"), tmp_path) as cloud:
        stack.env |= cloud.env
        cloud.request("PUT", f"/{BUCKET}/web", json.dumps(state).encode())
        stack.write({"backend.tf": cloud.settings("web")})
        stack.codemod("apply")
        before = cloud.writes()
        assert "Install Terraform 0.13.5" in stack.codemod("state", "--apply", status=2)
        assert cloud.writes() == before


def test_an_entry_without_instances_under_0_13(toolchain, stack):
    theirs = old_release(toolchain, "0.13")
    apply_with(theirs, stack.top)
    state = json.loads((stack.top / "terraform.tfstate").read_text())
    state["resources"].append(state["resources"][0] | {"name": "off", "instances": []})
    stack.write({"terraform.tfstate": json.dumps(state)})
    stack.codemod("state", "--apply", "--engine", theirs.binary)
    theirs.apply(stack.top, template=False)


def test_a_state_of_0_12_is_rehearsed_with_a_recent_release(toolchain, stack, tmp_path):
    consumer = """\
resource "null_resource" "server" {
  triggers = { boot = data.template_file.boot.rendered }
}
"""
    for name in ("template", "null"):
        package = next(toolchain.glob(f"with-template/registry.terraform.io/hashicorp/{name}/*/*"))
        shutil.copytree(package, tmp_path / "plugins", dirs_exist_ok=True)
    theirs = old_release(toolchain, "0.12")
    stack.write({"main.tf": OLD + consumer})
    theirs.run(stack.top, "init", f"-plugin-dir={tmp_path / 'plugins'}")
    theirs.run(stack.top, "apply", "-auto-approve")
    stack.commit()
    assert [one["verdict"] for one in stack.rehearse()] == ["proved"]


def test_a_state_of_0_11_waits_for_0_12(toolchain, stack):
    stack.write({"main.tf": OLD.replace("data.template_file.boot.rendered", '"${data.template_file.boot.rendered}"')})
    theirs = Engine(toolchain, "0.11/bin/terraform")
    theirs.run(stack.top, "init")
    theirs.run(stack.top, "apply", "-auto-approve")
    stack.write({"main.tf": NEW})
    before = (stack.top / "terraform.tfstate").read_bytes()
    assert "install Terraform 0.12" in stack.codemod("state", "--apply", status=2)
    stack.live("state", "--apply", status=2)
    assert (stack.top / "terraform.tfstate").read_bytes() == before
    output = stack.codemod("state", "--apply", "--engine", old_release(toolchain, "0.12").binary)
    assert backup_of(output).read_bytes() == before


def test_a_version_file_chooses_the_release_and_state_chooses_opentofu(terraform, tofu, stack, tmp_path):
    for name, engine in (("pinned", terraform), ("open", tofu)):
        apply_with(engine, stack.top / name)
        (stack.top / name / ".terraform.lock.hcl").unlink()
    stack.write({"pinned/.terraform-version": "1.5.7\n"})
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/terraform_1.5.7").symlink_to(terraform.toolchain / "1.5/bin/terraform")
    stack.env["PATH"] += f":{tmp_path / 'bin'}"
    roots = json.loads(stack.codemod("state", "--apply", "--all-stacks", "--format", "json"))["roots"]
    assert [root["workspaces"][0]["engine"] for root in roots] == ["tofu", "terraform_1.5.7"]


def test_what_only_opentofu_reads_is_not_given_to_terraform(terraform, stack, tmp_path):
    stack.write({"backend.tofu": HTTP, "main.tf": NEW})
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/terraform").symlink_to(terraform.binary)
    output = stack.codemod("state", status=2, env={"PATH": str(tmp_path / "bin")})
    assert "backend.tofu needs OpenTofu" in output


def test_two_root_modules_that_reach_one_state(stack, server):
    stack.env["TF_HTTP_ADDRESS"] = server.url
    stack.up(under("b", AS_RESOURCE | {"backend.tf": HTTP}), folder="b")
    stack.write(under("a", BOOT | {"backend.tf": HTTP}))
    stack.codemod("apply", "a")
    before = server.state
    assert "b reaches it too" in stack.codemod("state", "--apply", "--all-stacks", "--force", status=1)
    assert "b reaches this state too, and has its block" in stack.codemod("state", "--apply", "a", status=1)
    assert server.state == before

    stack.write({"a/main.tf": 'resource "terraform_data" "db" {}\n'})
    assert "such as terraform_data.server" in stack.codemod("state", "--apply", "a", status=1)
    assert server.state == before
    stack.codemod("apply", "b")
    roots = json.loads(stack.codemod("state", "--apply", "--all-stacks", "--format", "json", status=1))["roots"]
    assert [root["verdict"] for root in roots] == ["work left", "clean"]


@pytest.mark.parametrize("way", ["host name", "link"])
def test_one_state_under_two_names(stack, server, way):
    path = stack.outside / "shared/terraform.tfstate"
    (stack.outside / "link").symlink_to("shared")
    own, other = {
        "host name": [
            f'"http" {{ address = "{url}" }}' for url in (server.url, server.url.replace("127.0.0.1", "localhost"))
        ],
        "link": [f'"local" {{ path = "{file}" }}' for file in (path, stack.outside / "link" / path.name)],
    }[way]
    stack.up(under("b", AS_RESOURCE | {"backend.tf": f"terraform {{\n  backend {own}\n}}\n"}), folder="b")
    stack.write(under("a", AS_RESOURCE | {"backend.tf": f"terraform {{\n  backend {other}\n}}\n"}))
    stack.codemod("apply", "a")
    assert "b reaches it too" in stack.codemod("state", "--apply", "--all-stacks", "--force", status=1)
    assert "b reaches this state too, and has its block" in stack.codemod("state", "--apply", "a", status=1)
    assert b"template_file" in (server.state or path.read_bytes())


def test_a_pending_deletion_does_not_make_a_state_foreign(stack):
    more = """\
resource "terraform_data" "gone" {}
resource "terraform_data" "old" {}
"""
    renamed = """\
resource "terraform_data" "new" {}
moved {
  from = terraform_data.old
  to   = terraform_data.new
}
"""
    stack.up(BOOT | {"more.tf": more})
    stack.write({"more.tf": renamed})
    stack.codemod("apply")
    stack.codemod("state", "--apply")


def test_a_block_in_a_submodule_of_the_default_branch_counts(stack, tmp_path):
    stack.env["GIT_ALLOW_PROTOCOL"] = "file"
    library = write_tree(tmp_path / "library", AS_RESOURCE)
    for command in (["init", "-qb", "main"], ["add", "-A"], ["commit", "-qm", "old"]):
        stack.git("-C", library, *command)
    stack.git("submodule", "-q", "add", library, "lib")
    stack.up({"main.tf": 'module "lib" { source = "./lib" }\n'})
    stack.git("clone", "-q", "--bare", ".", tmp_path / "origin")
    stack.git("remote", "add", "origin", tmp_path / "origin")
    stack.git("fetch", "-q")
    stack.codemod("apply", "lib")
    stack.git("-C", "lib", "commit", "-qam", "new")
    stack.commit()
    assert "origin/main still has its block" in stack.codemod("state", "--apply", status=1)
    stack.git("push", "-q", "origin", "main")
    stack.git("submodule", "-q", "deinit", "lib")
    assert "lib is empty" in stack.codemod("state", "--apply", status=1)
    stack.git("submodule", "-q", "update", "--init")
    stack.codemod("state", "--apply")


def test_a_root_module_that_was_moved_is_found_on_the_default_branch(stack, tmp_path):
    stack.up(under("old", AS_RESOURCE), folder="old")
    stack.git("clone", "-q", "--bare", ".", tmp_path / "origin")
    stack.git("remote", "add", "origin", tmp_path / "origin")
    stack.git("fetch", "-q")
    stack.git("mv", "old", "new")
    stack.codemod("apply")
    stack.commit()
    assert "origin/main still has its block" in stack.codemod("state", "--apply", "new", status=1)


def test_a_closed_terminal_does_not_cut_off_the_write(terraform, stack, tmp_path):
    """The script hangs codemod's process group up at the moment when the engine has emptied the file."""
    script = f"""\
#!/bin/sh
if [ "$1 $2" = "state rm" ]; then
  cp terraform.tfstate "{tmp_path}/whole" && : >terraform.tfstate
  kill -HUP -$PPID && sleep 0.5
  cat "{tmp_path}/whole" >terraform.tfstate
fi
exec "{terraform.binary}" "$@"
"""
    (write_tree(tmp_path, {"engine": script}) / "engine").chmod(0o755)
    stack.up(BOOT)
    stack.codemod("apply")
    command = [sys.executable, "-m", "codemod", "state", "--apply", "--engine", tmp_path / "engine"]
    how = {"cwd": stack.top, "env": ENVIRONMENT | stack.environment(), "start_new_session": True}
    assert "Backup: " in subprocess.run(command, capture_output=True, text=True, **how).stdout
    assert stack.tf("state", "list") == "terraform_data.server\n"


def test_a_remote_module_is_read_as_the_code_has_it(stack, tmp_path):
    switched_off = """\
data "template_file" "windows" {
  count    = 0
  template = "x"
}
"""
    for name, text in (("old", switched_off), ("new", NEW)):
        shutil.make_archive(tmp_path / name, "zip", write_tree(tmp_path / name, {"main.tf": text}))
    stack.up({"main.tf": NEW, "lib.tf": f'module "lib" {{ source = "{tmp_path}/new.zip" }}\n'})
    stack.edit("lib.tf", "new.zip", "old.zip")
    assert "still use the provider" in stack.codemod("state", status=1)
    stack.edit("lib.tf", "old.zip", "missing.zip")
    assert "could not be read" in stack.codemod("state", status=1)


def test_a_lock_is_waited_for(stack, server):
    stack.env |= dict.fromkeys(["TF_HTTP_ADDRESS", "TF_HTTP_LOCK_ADDRESS", "TF_HTTP_UNLOCK_ADDRESS"], server.url)
    stack.up(BOOT | {"backend.tf": HTTP})
    stack.codemod("apply")
    server.lock = json.dumps({"ID": "a-colleague"}).encode()

    def release():
        if server.refused.wait(60):
            server.lock = None

    threading.Thread(target=release, daemon=True).start()
    stack.codemod("state", "--apply")
    assert server.refused.is_set()
    assert len(list(Path(stack.env["XDG_STATE_HOME"]).rglob("*.tfstate"))) == 1


def test_an_emptied_state_file_is_not_clean(stack):
    stack.write({"main.tf": NEW, "terraform.tfstate": ""})
    assert "no state" in stack.codemod("state", "--apply", status=1)


def test_an_engine_error_has_no_colour_no_secret_and_no_private_path(stack, server):
    stack.write({"main.tf": HTTP, "prod.tfbackend": f'address = "{server.url}"\nretry_max = "many"\n'})
    output = stack.codemod("state", "--backend-config", "password=hunter2", status=2)
    assert "prod.tfbackend" in output
    assert not [text for text in ("\x1b", "hunter2", str(stack.temporary)) if text in output]


def test_a_backend_block_that_does_not_parse_is_named(stack):
    stack.write({"live/web/main.tf": HTTP.removesuffix("}\n")})
    assert "live/web/main.tf:" in stack.codemod("state", status=2)


def test_without_the_stored_bytes_only_the_teams_code_can_show_a_recent_release(toolchain, stack, server):
    stack.write({"backend.tf": HTTP})
    stack.env["TF_HTTP_ADDRESS"] = server.url
    apply_with(old_release(toolchain, "0.13"), stack.top, f"-backend-config=address={server.url}")
    stack.write({".terraform-version": "min-required\n"})
    stack.commit()
    stack.write({".terraform.lock.hcl": "# From one person's `init` with a newer release.\n"})
    before, server.is_engine_only = server.state, True
    assert "nothing shows which release wrote this state" in stack.codemod("state", "--apply", status=2)
    assert server.state == before

    child = {"call.tf": 'module "vpc" {\n  source = "./vpc"\n}\n'}
    for files in [
        {"secret.tf": 'variable "secret" {\n  sensitive = true\n}\n'},
        child | {"vpc/main.tf": 'terraform {\n  required_version = ">= 1.0"\n}\n'},
    ]:
        stack.write(files)
        assert "To save a backup and remove them" in stack.codemod("state", status=1)
        stack.git("clean", "-qfd", *files)
    stack.commit()  # the lock file
    stack.codemod("state", "--apply")
