"""`codemod status` names each reason why `init` needs the provider, and its advice leads to a working `init`."""

import itertools
import json
import re
import shlex

import pytest

from support.live import BOOT, SECRET, Stack, checksums, under
from support.registry import HOST, Registry, library

CAUSES = ("code", "module", "lock", "state")
LOCK = ".terraform.lock.hcl"
MIGRATED = BOOT | {
    "main.tf": f"""\
resource "terraform_data" "server" {{
  triggers_replace = templatefile("${{path.module}}/boot.tpl", {{ port = 80, token = "{SECRET}" }})
}}
"""
}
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
        stack.codemod(*shlex.split(command)[1:])
        if stack.git("status", "--porcelain"):
            stack.commit()


def assert_init_works(stack, folder="."):
    stack.tf("init", folder=folder, providers="without-template")
    stack.tf("plan", "-detailed-exitcode", folder=folder, providers="without-template")


class StackWithRegistry(Stack):
    cli_config = ""

    def providers(self, folder):
        env = super().providers(folder)
        with open(env["TF_CLI_CONFIG_FILE"], "a") as file:
            file.write(self.cli_config)
        return env


@pytest.fixture
def stack(terraform, tmp_path):
    return StackWithRegistry(terraform, tmp_path)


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
        "2. `codemod apply --raise-pins`",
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


def test_a_fork_is_not_the_archived_provider(stack):
    stack.up(MIGRATED)
    declaration = """\
terraform {
  required_providers {
    template = { source = "cloudposse/template" }
  }
}
data "template_file" "other" {}
"""
    stack.write({"fork.tf": declaration})
    assert status_of(stack, status=0)["stacks"][0]["verdict"] == "clean"


def test_a_terragrunt_unit_names_the_module_behind_its_source(stack, tmp_path):
    source = library(tmp_path / "library", RELEASES)
    unit = 'terraform {\n  source = "../../modules//addons"\n}\n'
    stack.write(under("modules/addons", call(f"{source}?ref=v1.0.0")) | {"live/dev/terragrunt.hcl": unit})
    stack.commit()
    (row,) = status_of(stack, "live", status=1)["stacks"]
    assert [(one["path"], one["release"]) for one in row["reasons"]] == [("modules/addons/nodes.tf", "v1.2.0")]
