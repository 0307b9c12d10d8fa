"""`codemod status` names each reason why `init` needs the provider, and its advice leads to a working `init`."""

import itertools
import json
import re
import shlex

import pytest

from codemod.remote.cli_config import token_variable
from support.live import BOOT, SECRET, Stack, checksums, under
from support.servers.http_backend import http_backend
from support.servers.registry import HOST, Registry, library

CAUSES = ("code", "module", "lock", "state")
LOCK = ".terraform.lock.hcl"
MIGRATED = BOOT | {
    "main.tf": f"""\
resource "terraform_data" "server" {{
  triggers_replace = templatefile("${{path.module}}/boot.tpl", {{ port = 80, token = "{SECRET}" }})
}}
"""
}
FORK = """\
terraform {
  required_providers {
    template = { source = "cloudposse/template" }
  }
}
"""
RELEASES = {"v1.0.0": BOOT, "v1.1.0": {"README.md": "A module.\n"}, "v1.2.0": MIGRATED}


def call(source, **arguments):
    lines = "".join(f'  {name} = "{value}"\n' for name, value in ({"source": source} | arguments).items())
    return {"nodes.tf": f'module "nodes" {{\n{lines}}}\n'}


def status_of(stack, *arguments, status):
    before = checksums(stack.top)
    report = json.loads(stack.live("status", "--format", "json", *arguments, status=status))
    assert checksums(stack.top) == before
    return report


def kinds(row):
    return {reason["kind"] for reason in row["reasons"]}


def follow(stack, report):
    """Runs each command that it gives. The last is `status` itself."""
    for command in report["next_commands"]:
        program, *arguments = shlex.split(command)
        if program == "codemod":
            stack.codemod(*arguments)
        else:
            stack.run(program, *arguments, providers="without-template")
        if stack.git("status", "--porcelain"):
            stack.commit()


def assert_init_works(stack, folder="."):
    stack.tf("init", folder=folder, providers="without-template")
    stack.tf("plan", "-detailed-exitcode", folder=folder, providers="without-template")


@pytest.fixture
def stack(terraform, tmp_path):
    return Stack(terraform, tmp_path)


@pytest.mark.parametrize(
    "causes",
    [set(some) for count in range(1, 5) for some in itertools.combinations(CAUSES, count)],
    ids=lambda some: "+".join(sorted(some)),
)
def test_following_the_advice_ends_at_a_working_init(stack, tmp_path, causes):
    source = library(tmp_path / "library", RELEASES)
    stack.up(BOOT | call(f"{source}?ref=v1.0.0"))
    if "state" not in causes:
        stack.tf("state", "rm", "data.template_file.boot", "module.nodes.data.template_file.boot")
    if "code" not in causes:
        stack.write(MIGRATED)
    if "module" not in causes:
        stack.write(call(f"{source}?ref=v1.2.0"))
    if "lock" not in causes:
        (stack.top / LOCK).unlink()
    stack.git("clean", "-qfdx", ".terraform")
    stack.write({"README.md": "A stack.\n"})
    stack.commit()

    report = status_of(stack, status=1)
    assert kinds(report["stacks"][0]) == causes
    follow(stack, report)
    assert_init_works(stack)


def test_the_text_names_each_reason_with_its_place(stack, tmp_path):
    inner = library(tmp_path / "inner", RELEASES)
    outer = library(tmp_path / "outer", {"v3.0.0": call(f"{inner}?ref=v1.0.0"), "v3.1.0": call(f"{inner}?ref=v1.2.0")})
    stack.up(BOOT | call(f"{outer}?ref=v3.0.0"))
    text = stack.live("status", status=1)
    for expected in [
        "`init` still needs hashicorp/template",
        "main.tf:1  data.template_file.boot",
        f"nodes.tf:2  module.nodes.module.nodes is {inner}?ref=v1.0.0",
        "v3.1.0 is free of it",
        f"{LOCK}:4  registry.terraform.io/hashicorp/template",
        "terraform.tfstate  module.nodes.module.nodes.data.template_file.boot",
        "2. `codemod apply --raise-pins",
    ]:
        assert expected in text


def test_a_registry_module_is_raised_and_an_abandoned_one_is_copied(stack, tmp_path):
    abandoned = library(tmp_path / "abandoned", {"v1.0.0": BOOT})
    with Registry() as registry:
        for version, files in {"1.0.0": BOOT, "1.2.0": MIGRATED}.items():
            registry.publish("acme/nodes/aws", version, files)
        stack.cli_config = registry.cli_config()
        old = {"old.tf": f'module "old" {{\n  source = "{abandoned}?ref=v1.0.0"\n}}\n'}
        stack.up(call(f"{HOST}/acme/nodes/aws", version="1.0.0") | old)
        stack.git("clean", "-qfdx", ".terraform")
        report = status_of(stack, status=1)
        modules = [reason for reason in report["stacks"][0]["reasons"] if reason["kind"] == "module"]
        assert [(one["what"], one["release"], one["remedy"]) for one in modules] == [
            ("module.nodes", "1.2.0", "raise-pins"),
            ("module.old", None, "vendor"),
        ]
        follow(stack, report)
        assert_init_works(stack)


def test_many_stacks_give_one_table_and_advice_that_reaches_shared_modules(stack):
    stack.write(under("modules/boot", BOOT))
    stack.up(under("live/web", call("../../modules/boot")), folder="live/web")
    stack.up(under("live/db", MIGRATED), folder="live/db")
    rows = [re.split(r"  +", line) for line in stack.live("status", "live", status=1).splitlines()[2:5]]
    assert [row[:6] for row in rows] == [
        ["Stack", "Result", "Code", "Remote modules", "Lock file", "State"],
        ["live/db", "clean", "-", "-", "-", "-"],
        ["live/web", "needs the provider", "1", "-", "1", "1"],
    ]
    assert "| `live/web` | needs the provider | 1 |" in stack.live("status", "live", "--format", "markdown", status=1)
    follow(stack, status_of(stack, "--stack", "live/web", status=1))
    assert_init_works(stack, "live/web")


def test_without_access_to_state_it_answers_for_the_rest_and_never_exits_0(stack):
    stack.write(BOOT | {"terraform.tfstate": "{ cut off"})
    (row,) = status_of(stack, status=2)["stacks"]
    assert (kinds(row), [one["kind"] for one in row["unread"]]) == ({"code"}, ["state"])
    stack.write(MIGRATED)
    assert status_of(stack, status=2)["stacks"][0]["verdict"] == "not fully read"
    (stack.top / "terraform.tfstate").unlink()
    assert status_of(stack, status=1)["stacks"][0]["verdict"] == "no state"


def test_a_module_that_cannot_be_fetched_is_never_clean(stack, tmp_path):
    stack.up(MIGRATED)
    stack.write(call(f"git::{(tmp_path / 'missing').as_uri()}?ref=v1"))
    (row,) = status_of(stack, status=2)["stacks"]
    assert row["verdict"] == "not fully read" and row["unread"][0]["error"].startswith("module.nodes")


def test_a_block_that_apply_leaves_is_not_sent_to_apply(stack):
    stack.up(BOOT | {"main.tf": "# codemod: ignore\n" + BOOT["main.tf"]})
    commands = status_of(stack, status=1)["next_commands"]
    assert [command.split()[1] for command in commands] == ["check", "status"]


MISSPELT = {
    "data.template_files.boot": 'data "template_files" "boot" {}',
    "data.http.page": 'data "http" "page" { provider = template }',
    "required_providers entry tpl": """\
terraform {
  required_providers {
    tpl = { source = "HashiCorp/Template" }
  }
}
""",
}


@pytest.mark.parametrize("what", MISSPELT)
def test_a_misspelt_use_needs_the_provider_too(stack, what):
    stack.up(MIGRATED)
    stack.write({"other.tf": MISSPELT[what]})
    [reason] = status_of(stack, status=1)["stacks"][0]["reasons"]
    assert (reason["what"], reason["detail"]) == (what, "check its spelling")
    with pytest.raises(AssertionError, match="hashicorp/template"):
        stack.tf("init", providers="without-template")


def test_a_fork_is_not_the_archived_provider(stack):
    stack.up(MIGRATED)
    stack.write({"fork.tf": FORK + 'data "template_file" "other" {}\n'})
    assert status_of(stack, status=0)["stacks"][0]["verdict"] == "clean"


def test_a_terragrunt_unit_names_the_module_behind_its_source(stack, tmp_path):
    source = library(tmp_path / "library", RELEASES)
    unit = 'terraform {\n  source = "../../modules//addons"\n}\n'
    stack.write(under("modules/addons", call(f"{source}?ref=v1.0.0")) | {"live/dev/terragrunt.hcl": unit})
    stack.commit()
    (row,) = status_of(stack, "live", status=1)["stacks"]
    assert [(one["path"], one["release"]) for one in row["reasons"]] == [("modules/addons/nodes.tf", "v1.2.0")]


def test_the_advice_reaches_the_include_that_holds_a_units_source(stack, tmp_path):
    source = library(tmp_path / "library", RELEASES)
    included = f'terraform {{\n  source = "{source}//.?ref=v1.0.0"\n}}\n'
    unit = 'include "app" {\n  path = "../../all units/app.hcl"\n}\n'
    stack.write({"all units/app.hcl": included, "live/dev/terragrunt.hcl": unit})
    stack.commit()
    commands = status_of(stack, "live/dev", status=1)["next_commands"]
    assert commands[0] == f"codemod apply --raise-pins 'all units' live/dev --engine {stack.engine.binary}"
    follow(stack, {"next_commands": commands[:1]})
    assert "v1.2.0" in (stack.top / "all units/app.hcl").read_text()


def test_what_a_test_file_needs_counts(stack):
    """`init` installs the providers of the modules that tests run."""
    test = """\
provider "template" {}

run "setup" {
  module {
    source = "./tests/setup"
  }
}
"""
    stack.up(MIGRATED)
    stack.write(under("tests/setup", BOOT) | {"tests/main.tftest.hcl": test})
    stack.commit()
    report = status_of(stack, status=1)
    assert [one["path"] for one in report["stacks"][0]["reasons"]] == ["tests/main.tftest.hcl", "tests/setup/main.tf"]
    follow(stack, report)
    assert_init_works(stack)


@pytest.mark.parametrize("version", [{}, {"version": "~> 1.0"}], ids=["no version", "a range that stays"])
def test_the_advice_moves_on_from_the_release_that_init_downloaded(stack, version):
    with Registry() as registry:
        registry.publish("acme/nodes/aws", "1.0.0", BOOT)
        stack.cli_config = registry.cli_config()
        stack.up(call(f"{HOST}/acme/nodes/aws", **version))
        registry.publish("acme/nodes/aws", "1.0.5", MIGRATED)
        follow(stack, status_of(stack, status=1))
        assert_init_works(stack)


def test_a_stacks_env_logs_in_to_its_modules(stack):
    with Registry(token="s3cret-token") as registry:
        for version, files in {"1.0.0": BOOT, "1.2.0": MIGRATED}.items():
            registry.publish("acme/nodes/aws", version, files)
        stack.up(MIGRATED)
        stack.cli_config = registry.cli_config(with_token=False)
        table = f'[[stack]]\nroot = "."\nenv = {{ {token_variable(HOST)} = "s3cret-token" }}\n'
        stack.write(call(f"{HOST}/acme/nodes/aws", version="1.0.0") | {".codemod.toml": table})
        report = status_of(stack, status=1)
        assert [reason["release"] for reason in report["stacks"][0]["reasons"]] == ["1.2.0"]
        assert token_variable(HOST) in report["next_steps"][0] and "s3cret" not in json.dumps(report)
        assert "still use the provider" in stack.live("state", status=1)


def test_a_provider_block_that_state_holds_is_deleted_last(stack):
    block = 'provider "template" {\n  alias = "old"\n}\n'
    resource = 'resource "template_file" "boot" {\n  provider = template.old\n  template = "text"\n}\n'
    stack.up(
        {"providers.tf": block, "main.tf": resource + 'output "boot" {\n  value = template_file.boot.rendered\n}\n'}
    )
    *_, cleaning, deleting, _ = status_of(stack, status=1)["next_steps"]
    assert "codemod state --apply" in cleaning and deleting.endswith("by hand: providers.tf:1")
    stack.codemod("apply", status=1)
    stack.commit()
    stack.live("state", "--apply")
    (stack.top / "providers.tf").unlink()
    follow(stack, status_of(stack, status=1))
    assert_init_works(stack)


def test_after_a_move_to_a_fork_state_forgets_the_archived_provider(stack):
    stack.up(BOOT)
    stack.write({"fork.tf": FORK})
    (stack.top / LOCK).unlink()
    stack.commit()
    follow(stack, status_of(stack, status=1))
    stack.codemod("check")


def test_a_nested_configuration_declares_and_excludes_stacks(stack):
    config = 'exclude = ["sketch"]\n\n[[stack]]\nroot = "injected"\n'
    stack.write(under("team/injected", BOOT) | under("team/sketch", BOOT | {"terraform.tfvars": ""}))
    stack.write({"team/.codemod.toml": config})
    assert [row["stack"] for row in status_of(stack, status=1)["stacks"]] == ["team/injected"]


def test_terragrunt_decides_what_only_it_can_evaluate(stack, tmp_path):
    source = library(tmp_path / "library", RELEASES)
    unit = f"""\
terraform {{
  source = "{source}//.?ref=${{run_cmd("--terragrunt-quiet", "cat", "release.txt")}}"
}}
"""
    stack.write({"live/terragrunt.hcl": unit, "live/release.txt": "v1.0.0"})
    stack.commit()
    report = status_of(stack, status=1)
    assert [reason["what"] for reason in report["stacks"][0]["reasons"]] == ["data.template_file.boot"]
    assert report["next_steps"][0].endswith("by hand: live/terragrunt.hcl:1")
    stack.write({"live/release.txt": "v1.2.0"})
    assert status_of(stack, status=1)["stacks"][0]["verdict"] == "no state"


def test_another_root_modules_clean_state_is_no_evidence(stack):
    backend = {"backend.tf": 'terraform {\n  backend "http" {}\n}\n'}
    other = {"main.tf": 'resource "terraform_data" "database" {}\n'}
    with http_backend() as server:
        stack.env["TF_HTTP_ADDRESS"] = server.url
        stack.write(under("db", other | backend) | under("copy", MIGRATED | backend))
        stack.up(under("web", MIGRATED | backend), folder="web")
        status_of(stack, "web", status=0)
        for paths, doubt in [(["db"], "this code lacks 1 of its 1"), (["copy", "web"], "web reaches it too")]:
            row = status_of(stack, *paths, status=2)["stacks"][0]
            assert row["verdict"] == "not fully read" and doubt in row["unread"][0]["error"]


def test_an_engine_that_runs_only_below_a_version_file_fetches_modules(stack, tmp_path):
    shim = tmp_path / "shims/terraform"
    shim.parent.mkdir()
    shim.write_text(f"""\
#!/bin/sh
folder=$PWD
until [ -f "$folder/.tool-versions" ]; do
  [ -n "$folder" ] || {{ echo "No version is set for command terraform" >&2; exit 126; }}
  folder=${{folder%/*}}
done
exec {stack.engine.binary} "$@"
""")
    shim.chmod(0o755)
    source = library(tmp_path / "library", RELEASES)
    stack.up(under("web", call(f"{source}?ref=v1.0.0") | {".tool-versions": "terraform 1.15.5\n"}), folder="web")
    stack.git("clean", "-qfdx", "web/.terraform")
    stack.env["PATH"] = f"{shim.parent}:{stack.env['PATH']}"
    follow(stack, json.loads(stack.codemod("status", "--format", "json", status=1)))


def test_opentofu_evaluates_a_source_and_a_lock_entry_is_not_forgotten(tofu, tmp_path):
    stack, source = Stack(tofu, tmp_path), library(tmp_path / "library", RELEASES)
    files = {"ref.tf": 'variable "ref" {}\n', "terraform.tfvars": 'ref = "v1.0.0"\n'}
    stack.up(call(f"{source}?ref=${{var.ref}}") | files)
    assert status_of(stack, status=1)["next_steps"][0].endswith("by hand: nodes.tf:2")
    stack.git("clean", "-qfdx", ".terraform")
    assert status_of(stack, status=1)["next_steps"][0].endswith("by hand: nodes.tf:1")
    stack.write({"terraform.tfvars": 'ref = "v1.2.0"\n'})
    output = stack.live("state", "--apply")
    assert f"{LOCK}:4: lock file entry" in output and "no longer needs" not in output
    (stack.top / LOCK).unlink()
    status_of(stack, status=0)


def test_a_call_that_vendor_would_leave_is_not_sent_there(stack, tmp_path):
    stored = {"path.tf": 'resource "terraform_data" "key" {\n  input = "${path.module}/key"\n}\n'}
    stack.up(call(library(tmp_path / "library", {"v1.0.0": BOOT | stored}) + "?ref=v1.0.0"))
    report = status_of(stack, status=1)
    [reason] = (reason for reason in report["stacks"][0]["reasons"] if reason["kind"] == "module")
    assert "path.module reaches input of terraform_data.key" in reason["detail"] and "--assume T209" in reason["detail"]
    assert [command.split()[1] for command in report["next_commands"]] == ["status"]


def test_a_download_that_was_mended_by_hand_does_not_hide_what_a_fresh_clone_needs(stack, tmp_path):
    stack.up(call(library(tmp_path / "library", RELEASES) + "?ref=v1.0.0"))
    stack.tf("state", "rm", "module.nodes.data.template_file.boot")
    (stack.top / LOCK).unlink()
    stack.commit()
    stack.write({".terraform/modules/nodes/main.tf": MIGRATED["main.tf"]})
    report = status_of(stack, status=1)
    assert kinds(report["stacks"][0]) == {"module"}
    follow(stack, report)
    stack.git("clean", "-qfdx", ".terraform")
    assert_init_works(stack)


def test_a_call_whose_template_dir_would_not_migrate_is_not_sent_to_vendor(stack, tmp_path):
    code = """\
resource "template_dir" "conf" {
  source_dir      = "${path.module}/conf"
  destination_dir = "${path.root}/out"
}
"""
    source = library(tmp_path / "library", {"v1.0.0": {"main.tf": code, "conf/a.conf": "a\n"}})
    stack.up(call(f"{source}?ref=v1.0.0") | {".terraform-version": "1.5.7\n"})
    report = status_of(stack, status=1)
    [reason] = (reason for reason in report["stacks"][0]["reasons"] if reason["kind"] == "module")
    assert "would replace template_dir.conf" in reason["detail"]
    assert [command.split()[1] for command in report["next_commands"]] == ["status"]
