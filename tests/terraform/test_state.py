"""codemod state, with the real engines and mostly without the template provider."""

import json
import shutil
import stat
import subprocess
import zipfile
from pathlib import Path

import pytest

from codemod.live.stacks.backend import merged
from codemod.live.stacks.code import StackCode
from support import ENVIRONMENT, codemod, read_tree, write_tree
from support.live import BOOT, Stack, checksums, under
from support.servers.http_backend import http_backend

SECRET = "hunter2"
DATA = 'data "template_file" "t" {\n  template = "x"\n}\n'
OTHER = 'resource "terraform_data" "other" {}\n'
LOCK_ENTRY = 'provider "registry.terraform.io/hashicorp/template" {\n  version = "2.2.0"\n}\n'


@pytest.fixture(params=["terraform", "tofu"])
def engine(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def stack(tmp_path):
    (tmp_path / "repository/.git").mkdir(parents=True)
    return write_tree(tmp_path / "repository/live stack", {"main.tf": OTHER})


@pytest.fixture
def state(stack, tmp_path):
    def run(engine, *arguments, status, folder=stack, env=None):
        env = {"XDG_STATE_HOME": str(tmp_path / "private")} | (env or {})
        done = codemod(folder, "state", "--engine", engine.binary, *arguments, env=env)
        output = done.stdout + done.stderr
        assert done.returncode == status, output
        assert SECRET not in output
        return output

    return run


def entry(address, *keys, module=None, provider='provider["registry.terraform.io/hashicorp/template"]'):
    """A resource as state records it. With no keys it has no instances; None is the key of a single one."""
    *data, kind, name = address.split(".")
    attributes = {"schema_version": 0, "attributes": {"id": SECRET}}
    instances = [attributes | ({} if key is None else {"index_key": key}) for key in keys]
    record = {"mode": "data" if data else "managed", "type": kind, "name": name, "provider": provider}
    return record | {"instances": instances} | ({"module": module} if module else {})


def state_of(*entries):
    header = {"version": 4, "terraform_version": "1.3.0", "serial": 1, "lineage": "l", "outputs": {}}
    return json.dumps(header | {"resources": entries})


def listed(engine, folder):
    return engine.run(folder, "state", "list").stdout.splitlines()


def backups(output):
    return [Path(line.removeprefix("Backup: ")) for line in output.splitlines() if line.startswith("Backup: ")]


def test_the_printed_commands_are_exact(engine, stack, state):
    keys = r"""["a b", "it's", "q\"]x", "$(touch pwned)", "$${x}", "line\nbreak", "é\\", "\u001b[2J"]"""
    inner = 'module "inner" {\n  source = "./inner"\n  count = 2\n}\n'
    files = {
        "main.tf": OTHER + f'module "m" {{\n  source = "./m"\n  for_each = toset({keys})\n}}\n',
        "m/main.tf": inner,
        "m/inner/main.tf": DATA.replace("{\n", '{\n  for_each = toset(["k\\"1"])\n'),
    }
    engine.apply(write_tree(stack, files))
    addresses = listed(engine, stack)
    addresses.remove("terraform_data.other")
    assert len(addresses) == 16
    assert codemod(stack, "apply").returncode == 0
    before = (stack / "terraform.tfstate").read_bytes(), sorted(stack.iterdir())

    output = state(engine, stack.name, status=1, folder=stack.parent)
    assert ((stack / "terraform.tfstate").read_bytes(), sorted(stack.iterdir())) == before
    assert {line[10:] for line in output.splitlines() if line.startswith("  remove  ")} == set(addresses)
    script = "\n".join(line for line in output.splitlines() if " state rm " in line)
    subprocess.run(["sh", "-ec", script], cwd=stack.parent, env=ENVIRONMENT, check=True, capture_output=True)
    assert listed(engine, stack) == ["terraform_data.other"]
    assert not list(stack.parent.rglob("pwned"))
    assert "Nothing is left to remove" in state(engine, status=0)


def test_apply_saves_a_private_backup_that_restores(engine, stack, state):
    other = entry("template_file.namesake", None, provider='provider["example.com/acme/stencil"]')
    old = state_of(entry("data.template_file.t", 0, 1), entry("template_dir.d", None, module="module.gone[0]"), other)
    write_tree(stack, {"terraform.tfstate": old})
    before = listed(engine, stack)
    [backup] = backups(state(engine, "--apply", status=0))
    assert listed(engine, stack) == ["template_file.namesake"]
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    assert stack.parent not in backup.parents
    assert {path.name for path in stack.iterdir()} == {"main.tf", "terraform.tfstate"}
    assert not backups(state(engine, "--apply", status=0))
    engine.run(stack, "state", "push", "-force", backup)
    assert listed(engine, stack) == before


def test_the_backup_stays_out_of_a_repository_that_holds_the_home_folder(terraform, stack, state, tmp_path):
    write_tree(stack, {"terraform.tfstate": state_of(entry("data.template_file.t", None))})
    inside = {"HOME": str(stack.parent), "XDG_STATE_HOME": str(stack / "state"), "TMPDIR": str(tmp_path)}
    [backup] = backups(state(terraform, "--apply", status=0, env=inside))
    assert backup.parent == tmp_path


def test_nothing_is_removed_without_a_backup(terraform, stack, state, tmp_path):
    write_tree(stack, {"terraform.tfstate": state_of(entry("data.template_file.t", None))})
    (tmp_path / "private").write_text("a file, where the folder should be")
    assert "cannot save a backup" in state(terraform, "--apply", status=2)
    assert listed(terraform, stack) == ["data.template_file.t"]


def test_blocks_in_the_code_stay_and_downloaded_users_are_named(engine, stack, state, tmp_path):
    with zipfile.ZipFile(tmp_path / "module.zip", "w") as archive:
        archive.writestr("main.tf", 'module "inner" {\n  source = "./inner"\n}\n')
        archive.writestr("inner/main.tf", DATA)
    code = f'module "far" {{\n  source = "{tmp_path}/module.zip"\n}}\n# codemod: ignore\n{DATA}'
    engine.apply(write_tree(stack, {"main.tf": code + "\n" + DATA.replace('"t"', '"goes"')}))
    codemod(stack, "apply")
    output = state(engine, "--apply", status=1)
    assert listed(engine, stack) == ["data.template_file.t", "module.far.module.inner.data.template_file.t"]
    assert "keep    data.template_file.t: its block is still at main.tf:5" in output
    assert "  module.far.module.inner: ./inner" in output

    write_tree(stack, {"main.tf": OTHER})  # the download stays in the cache
    assert "downloaded" not in state(engine, "--apply", status=0)
    assert listed(engine, stack) == []


def test_all_workspaces(engine, stack, state):
    old = state_of(entry("data.template_file.t", None))
    write_tree(stack, {"terraform.tfstate": old, "terraform.tfstate.d/prod/terraform.tfstate": old})
    write_tree(stack, {"terraform.tfstate.d/test/terraform.tfstate": old})
    engine.run(stack, "workspace", "new", "empty")
    engine.run(stack, "workspace", "select", "test")
    output = state(engine, "--apply", status=1)
    assert "Still needing the provider: default, prod." in output
    assert (stack / "terraform.tfstate").read_text() == old

    output = state(engine, "--all-workspaces", status=1, env={"TF_WORKSPACE": "prod"})
    commands = [line.split()[0] for line in output.splitlines() if " state rm " in line]
    assert commands == ["TF_WORKSPACE=default", "TF_WORKSPACE=prod"]
    assert len(set(backups(state(engine, "--all-workspaces", "--apply", status=0)))) == 2
    assert not [path for path in stack.rglob("terraform.tfstate*") if path.is_file() and "template" in path.read_text()]
    assert engine.run(stack, "workspace", "show").stdout == "test\n"


def test_an_entry_without_instances_stops_needing_the_provider(engine, stack, state):
    legacy = entry("data.template_file.old", provider="provider.template")
    write_tree(stack, {"terraform.tfstate": state_of(entry("template_dir.off"), entry("template_dir.d", 0), legacy)})
    assert "replace-provider" in state(engine, "--apply", status=0)
    engine.apply(stack, template=False)
    assert "template" not in (stack / "terraform.tfstate").read_text()


def test_a_kept_address_keeps_its_provider(terraform, stack, state):
    old = state_of(entry("template_dir.off"), entry("data.template_file.t", None))
    write_tree(stack, {"terraform.tfstate": old, "t.tf": DATA})
    assert "the next apply drops it" in state(terraform, "--apply", status=1)
    assert (stack / "terraform.tfstate").read_text() == old


@pytest.fixture
def server():
    with http_backend() as server:
        yield server


def test_a_remote_backend_from_a_fresh_clone_without_the_provider(engine, stack, state, server):
    url = f'"http://me:{SECRET}@127.0.0.1:{server.server_port}/state"'
    settings = "".join(f"    {name} = {url}\n" for name in ("address", "lock_address", "unlock_address"))
    write_tree(stack, {"backend.tf": f'terraform {{\n  backend "http" {{\n{settings}  }}\n}}\n', "t.tf": DATA})
    engine.init(stack)
    engine.run(stack, "apply", "-auto-approve")
    old = server.state
    assert codemod(stack, "apply").returncode == 0
    shutil.rmtree(stack / ".terraform")

    server.requests.clear()
    assert " state rm data.template_file.t\n" in state(engine, "--all-workspaces", status=1)
    assert set(server.requests) == {"GET"}

    server.lock = json.dumps({"ID": "held-by-a-colleague"}).encode()
    assert "held-by-a-colleague" in state(
        engine, "--apply", status=2, env={"TF_CLI_ARGS_state_rm": "-lock=false -lock-timeout=0s"}
    )
    assert server.state == old

    server.lock, server.requests, tree = None, [], read_tree(stack)
    [backup] = backups(state(engine, "--apply", status=0))
    assert [request for request in server.requests if request != "GET"] == ["LOCK", "POST", "UNLOCK"]
    assert json.loads(backup.read_text())["resources"] == json.loads(old)["resources"]
    assert read_tree(stack) == tree
    assert not list(stack.rglob("*.backup"))
    engine.init(stack, template=False)
    engine.run(stack, "plan", "-detailed-exitcode")


def test_a_lock_entry_is_no_obstacle(terraform, stack, state):
    write_tree(stack, {"terraform.tfstate": state_of(entry("data.template_file.t", None))})
    write_tree(stack, {".terraform.lock.hcl": LOCK_ENTRY})
    state(terraform, "--apply", status=0)
    assert (stack / ".terraform.lock.hcl").read_text() == LOCK_ENTRY
    terraform.apply(stack, template=False)


def test_a_removal_that_did_not_happen_is_an_error(terraform, stack, state, tmp_path):
    write_tree(stack, {"terraform.tfstate": state_of(entry("data.template_file.t", None))})
    idle = tmp_path / "idle/terraform"
    write_tree(idle.parent, {idle.name: f'#!/bin/sh\n[ "$2" = rm ] || exec {terraform.binary} "$@"\n'})
    idle.chmod(0o755)
    assert "still lists" in state(terraform, "--apply", "--engine", str(idle), status=2)


def test_standing_arguments_lead_to_no_other_state_and_nothing_is_logged(terraform, stack, state, tmp_path):
    old, other, log = state_of(entry("data.template_file.t", None)), tmp_path / "other.tfstate", tmp_path / "log"
    table = f'[[stack]]\nname = "web"\nroot = "."\nenv = {{ TF_LOG = "trace", TF_LOG_PATH = "{log}" }}\n'
    write_tree(stack, {"terraform.tfstate": old, ".codemod.toml": table})
    other.write_text(old)
    state(terraform, "--apply", "--stack", "web", status=0, env={"TF_CLI_ARGS_state_rm": f"-state={other}"})
    assert "template_file" not in (stack / "terraform.tfstate").read_text()
    assert other.read_text() == old
    assert not log.exists()


def test_bad_input_is_named(terraform, stack, state):
    assert "no state" in state(terraform, status=1)
    assert "does not exist" in state(terraform, "nowhere", status=2)
    assert "cannot find no-such-engine" in state(terraform, "--engine", "no-such-engine", status=2)
    write_tree(stack, {"terraform.tfstate": '{"version": 4, "resources": ['})
    assert "state pull` failed" in state(terraform, status=2)
    old = state_of(entry("data.template_file.t", None))
    write_tree(stack, {"no code/terraform.tfstate": old})
    assert "no Terraform files" in state(terraform, "no code", "--apply", status=2)
    assert (stack / "no code/terraform.tfstate").read_text() == old


def test_terraform_0_11_is_refused(toolchain, stack):
    old = {"version": 3, "terraform_version": "0.11.14", "serial": 1, "lineage": "l", "modules": []}
    write_tree(stack, {"terraform.tfstate": json.dumps(old)})
    done = codemod(stack, "state", "--engine", toolchain / "0.11/bin/terraform")
    assert (done.returncode, "0.12 or later" in done.stderr) == (2, True), done.stderr


CALL = 'module "m" {\n  source = "./m"\n}\n'
JSON_BLOCK = '{"data": {"template_file": {"t": {"template": "x"}}}}'


def moved(old, new):
    return f"moved {{\n  from = {old}\n  to   = {new}\n}}\n"


@pytest.mark.parametrize(
    ("address", "files", "reason"),
    [
        ("data.template_file.t", {"a.tf": "# " + DATA.replace("\n", "\n# ")}, ""),
        ("template_file.t", {"a.tf": DATA}, ""),
        ("data.template_file.t", {"a.tf": CALL, "m/a.tf": DATA}, ""),
        ("module.m.data.template_file.t", {"a.tf": DATA, "m/a.tf": DATA}, ""),
        ("data.template_file.t", {"a.tf": "\ufeff" + DATA.replace("\n", "\r\n")}, "still at"),
        ("data.template_file.t", {"a.tf.json": JSON_BLOCK}, "still at"),
        ("data.template_file.t", {"a.tofu": DATA}, "still at"),
        ("data.template_file.t", {"a.tf": f'check "c" {{\n{DATA}}}\n'}, "still at"),
        ("data.template_file.t", {"a.tf": DATA[:-2]}, "syntax error"),
        ('module.m["a.b]"].data.template_file.t', {"a.tf": CALL, "m/a.tf": DATA, ".gitignore": "m"}, "still at"),
        ("module.m.data.template_file.t", {"a.tf": CALL.replace("./m", "../up"), "../up/a.tf": DATA}, "still at"),
        ("module.m.data.template_file.t", {"a.tf": CALL}, "cannot read"),
        ("module.m.data.template_file.t", {"a.tf": CALL.replace("./m", "acme/m/null")}, "not here"),
        (
            "module.o[0].data.template_file.t",
            {"a.tf": CALL + moved("module.o[0]", "module.m"), "m/a.tf": DATA},
            "still",
        ),
        ("module.m.template_dir.d", {"a.tf": CALL + moved("module.m", "module.m.module.m"), "m/a.tf": ""}, ""),
        (
            "template_dir.a",
            {
                "a.tf": CALL + moved("template_dir.a", "module.m.template_dir.b"),
                "m/a.tf": moved("template_dir.b", "template_dir.c") + 'resource "template_dir" "c" {}\n',
            },
            "still at",
        ),
    ],
)
def test_an_address_is_kept_unless_its_block_is_surely_gone(stack, address, files, reason):
    found = StackCode(str(write_tree(stack, files))).reason_to_keep(address)
    assert reason in found if reason else not found


def test_many_removals_fit_on_a_command_line():
    addresses = [f'module.m["{number}"].data.template_file.t' for number in range(5000)]
    commands = merged([("rm", address) for address in addresses])
    assert [address for command in commands for address in command[1:]] == addresses
    assert len(commands) < 20
    assert all(len(subprocess.list2cmdline(command)) < 32_000 for command in commands)


def test_many_roots_in_a_fresh_clone_with_lock_files_that_git_ignores(terraform, tmp_path):
    stack = Stack(terraform, tmp_path)
    stack.write({".gitignore": ".terraform*\n"})
    for root in "ab":
        stack.up(under(root, BOOT | {"pet.tf": 'resource "random_pet" "p" {}\n'}), folder=root)
        shutil.rmtree(stack.top / root / ".terraform")
    stack.codemod("apply")
    stack.write({"broken/main.tf": OTHER, "broken/terraform.tfstate": "{"})
    before = checksums(stack.top)
    roots = json.loads(stack.live("state", "--recursive", "--format", "json", status=2))["roots"]
    assert [(root["root"], root["exit_code"]) for root in roots] == [("a", 1), ("b", 1), ("broken", 2)]
    assert roots[0]["workspaces"][0]["addresses"] == [
        {"address": "data.template_file.boot", "action": "remove", "reason": None}
    ]
    assert checksums(stack.top) == before
    stack.live("state", "--apply", "a", "b")
    stack.tf("init", folder="b", providers="without-template")
    stack.tf("plan", "-detailed-exitcode", folder="b", providers="without-template")


def test_a_resource_is_not_forgotten_before_the_merge(terraform, tmp_path):
    stack = Stack(terraform, tmp_path)
    stack.up({"main.tf": DATA + DATA.replace("data", "resource") + OTHER})
    stack.git("clone", "-q", "--bare", ".", tmp_path / "origin")
    stack.git("remote", "add", "origin", tmp_path / "origin")
    stack.codemod("apply")
    stack.commit()
    assert "`git fetch`" in stack.live("state", status=1)
    stack.git("fetch", "-q")
    assert "origin/main still has its block" in stack.live("state", "--apply", status=1)
    assert listed(terraform, stack.top) == ["template_file.t", "terraform_data.other"]
    assert "remove  template_file.t" in stack.live("state", "--force", status=1)
    stack.git("push", "-q", "origin", "main")
    stack.live("state", "--apply")


def test_apply_alone_leaves_a_declared_workspace_that_is_not_selected(terraform, stack, state):
    old = state_of(entry("data.template_file.t", None))
    tables = "".join(f'[[stack]]\nname = "{name}"\nroot = "."\nworkspace = "{name}"\n' for name in ("dev", "prod"))
    states = {f"terraform.tfstate.d/{name}/terraform.tfstate": old for name in ("dev", "prod")}
    write_tree(stack, states | {".codemod.toml": tables, ".terraform/environment": "dev"})
    assert "--stack prod\n" in state(terraform, "--apply", status=1)
    assert ["template_file" in (stack / name).read_text() for name in states] == [False, True]
    state(terraform, "--apply", "--stack", "prod", status=0)
