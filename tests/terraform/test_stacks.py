"""From a fresh clone to empty plans, with the backends of real teams on servers of the test's own."""

import json
import shlex
from contextlib import ExitStack

import pytest

from support.live import BOOT, Stack, under
from support.servers.cloud import BUCKET, mock_cloud
from support.servers.hcp import Workspace, mock_hcp
from support.servers.postgres import PASSWORD, postgres
from support.toolchain import install

WEB = {
    "boot.tpl": "port=${port}\n",
    "main.tf": """\
variable "port" {}

data "template_file" "boot" {
  template = file("${path.module}/boot.tpl")
  vars     = { port = var.port }
}

resource "terraform_data" "server" {
  triggers_replace = data.template_file.boot.rendered
}
""",
}
PORTS = {"dev": 8080, "prod": 80}


def report(stack, command, *arguments, status=0):
    output = stack.codemod(command, "--format", "json", *arguments, status=status)
    assert PASSWORD not in output
    return json.loads(output)


def states(found):
    return [workspace["state"] for root in found["roots"] for workspace in root["workspaces"]]


def initialise(stack, root, environment, **how):
    stack.tf("init", "-reconfigure", f"-backend-config=env/{environment}/backend.hcl", folder=root, **how)


def deploy(stack, root, backend_block, settings_for):
    """Applies a root module in two environments."""
    stack.write(under(root, WEB | {"backend.tf": backend_block}))
    for name, port in PORTS.items():
        files = {"backend.hcl": settings_for(name), f"{name}.tfvars": f"port = {port}\n"}
        stack.write(under(f"{root}/env/{name}", files))
        initialise(stack, root, name)
        stack.tf("apply", "-auto-approve", f"-var-file=env/{name}/{name}.tfvars", folder=root)


def migrate(stack, locations, writes):
    """Takes a fresh clone through the steps. Only the last may write."""
    stack.commit()
    stack.git("clean", "-qfdx")
    before = writes()
    found = report(stack, "rehearse")["workspaces"]
    assert [(one["state"], one["verdict"]) for one in found] == [(location, "proved") for location in locations]
    stack.codemod("apply")
    stack.commit()
    rows = report(stack, "status", status=1)["stacks"]
    assert [(row["state"], row["reasons"][0]["kind"]) for row in rows] == [(one, "state") for one in locations]
    assert states(report(stack, "state", status=1)) == locations
    assert writes() == before
    cleaned = report(stack, "state", "--apply", "--all-stacks")
    assert writes() != before
    return [workspace["backup"] for root in cleaned["roots"] for workspace in root["workspaces"]]


def assert_empty_plans(stack, root):
    for name in PORTS:
        initialise(stack, root, name, providers="without-template")
        var_file = f"-var-file=env/{name}/{name}.tfvars"
        stack.tf("plan", "-detailed-exitcode", var_file, folder=root, providers="without-template")


def test_a_monorepo_on_s3_behind_two_profiles(terraform, tmp_path):
    stack, roots = Stack(terraform, tmp_path), ["live/db", "live/network", "live/web"]
    block = """\
terraform {
  backend "s3" {
    region                      = "us-east-1"
    use_lockfile                = true
    use_path_style              = true
    skip_credentials_validation = true
    skip_requesting_account_id  = true
    skip_metadata_api_check     = true
  }
}
"""
    with ExitStack() as servers:
        clouds, profiles = {}, ""
        for name in PORTS:
            (tmp_path / name).mkdir()
            clouds[name] = servers.enter_context(mock_cloud(install("cloud"), tmp_path / name))
            profiles += f"""\
[profile {name}]
aws_access_key_id = fake
aws_secret_access_key = fake
endpoint_url = {clouds[name].url}
"""
        (tmp_path / "aws").write_text(profiles)
        stack.env |= clouds["dev"].env | {"AWS_CONFIG_FILE": str(tmp_path / "aws")}
        stack.env |= dict.fromkeys(["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"], "")  # the profiles have them
        for root in roots:
            settings = f"""\
bucket    = "{BUCKET}"
key       = "{root}"
profile   = "{{0}}"
endpoints = {{{{ s3 = "{{1}}" }}}}
"""
            deploy(stack, root, block, lambda name, text=settings: text.format(name, clouds[name].url))

        locations = [f"s3://{BUCKET}/{root} (profile {name})" for root in roots for name in PORTS]
        backups = migrate(stack, locations, lambda: [cloud.writes() for cloud in clouds.values()])
        assert "live-web-prod-default" in backups[-1]
        for root in roots:
            assert_empty_plans(stack, root)


def test_two_environments_in_postgres(terraform, tmp_path):
    stack = Stack(terraform, tmp_path)
    block = """\
terraform {
  backend "pg" {}
}
"""
    with postgres(install("postgres"), tmp_path) as server:
        stack.env["PG_CONN_STR"] = server.url
        deploy(stack, "web", block, lambda name: f'schema_name = "{name}"\n')
        before = server.writes()
        assert "no state" in stack.codemod("state", "web", "--backend-config", "schema_name=prdo", status=1)
        stack.codemod("state", "web", status=1)  # with the settings that `init` saved
        assert server.writes() == before

        [(stored,)] = server.query("SELECT data FROM prod.states")
        database = server.url.partition("@")[2].partition("?")[0]
        _, backup = migrate(stack, [f"pg {database}, schema {name}" for name in PORTS], server.writes)
        with open(backup) as file:
            assert file.read() == stored
        assert_empty_plans(stack, "web")


CLOUD_BY_NAME = """\
terraform {
  cloud {
    hostname     = "localhost"
    organization = "acme"
    workspaces { name = "web-prod" }
  }
}
"""
CLOUD_BY_TAGS = CLOUD_BY_NAME.replace('name = "web-prod"', 'tags = ["web"]')
REMOTE_BY_NAME = CLOUD_BY_NAME.replace("cloud", 'backend "remote"')
REMOTE_BY_PREFIX = REMOTE_BY_NAME.replace('name = "web-prod"', 'prefix = "web-"')


@pytest.fixture
def hcp():
    with mock_hcp() as server:
        yield server


def on_hcp(engine, tmp_path, hcp, block, **workspaces):
    """Each workspace, given with its Terraform version, gets the state of the old code."""
    stack = Stack(engine, tmp_path)
    stack.cli_config = hcp.cli_config
    stack.up(BOOT)
    for name, version in workspaces.items():
        hcp.workspaces[f"web-{name}"] = Workspace((stack.top / "terraform.tfstate").read_bytes(), version=version)
    hcp.workspaces["db-prod"] = Workspace(tags=("db",))
    stack.git("clean", "-qfdx")
    stack.write({"backend.tf": block})
    return stack


@pytest.mark.parametrize(
    ("block", "selected"),
    [
        (CLOUD_BY_NAME, {"web-prod": "web-prod"}),
        (CLOUD_BY_TAGS, {"web-dev": "web-dev", "web-prod": "web-prod"}),
        (REMOTE_BY_PREFIX, {"web-dev": "dev", "web-prod": "prod"}),
    ],
    ids=["name", "tags", "prefix"],
)
def test_hcp_terraform(terraform, tmp_path, hcp, block, selected):
    stack = on_hcp(terraform, tmp_path, hcp, block, dev="1.15.5", prod="1.9.8")
    migrate(stack, [f"localhost/acme/{name}" for name in selected], lambda: list(hcp.writes))
    for name, workspace in selected.items():
        hcp.workspaces[name].mode, stack.env["TF_WORKSPACE"] = "local", workspace
        stack.tf("init", providers="without-template")
        stack.tf("plan", "-detailed-exitcode", providers="without-template")


@pytest.mark.parametrize("block", [CLOUD_BY_NAME, CLOUD_BY_TAGS, REMOTE_BY_NAME], ids=["name", "tags", "remote"])
@pytest.mark.parametrize("others", [{}, {"pro2": "1.15.5"}], ids=["alone", "beside another"])
def test_reading_creates_no_hcp_workspace(terraform, tmp_path, hcp, block, others):
    stack = on_hcp(terraform, tmp_path, hcp, block, **others)
    for workspace in hcp.workspaces.values():
        workspace.tags = ()
    output = stack.codemod("state", "--apply", status=1, env={"TF_WORKSPACE": "web-prod"})
    assert "State: localhost/acme/web-prod" in output
    assert "no state" in output
    assert hcp.writes == []


def test_a_workspace_on_an_old_release_is_not_written(terraform, tmp_path, hcp):
    stack = on_hcp(terraform, tmp_path, hcp, REMOTE_BY_NAME, prod="0.13.7")
    stack.codemod("apply")
    assert "the workspace runs Terraform 0.13.7" in stack.codemod("state", "--apply", status=2)
    assert hcp.writes == []


def test_opentofu_reaches_workspaces_by_tags(tofu, tmp_path, hcp):
    stack = on_hcp(tofu, tmp_path, hcp, CLOUD_BY_TAGS, dev="1.11.5", prod="1.9.1")
    stack.codemod("apply")
    assert stack.codemod("state", "--apply", "--all-stacks").count("with tofu.") == 2


def test_each_suggested_command_succeeds_and_writes_only_its_stack(terraform, tmp_path):
    stack = Stack(terraform, tmp_path)
    block = """\
terraform {
  backend "local" {}
}
"""
    deploy(stack, "live/my web", block, lambda name: f'path = "{tmp_path}/{name}.tfstate"\n')
    stack.codemod("apply")

    def dirty():
        return [name for name in PORTS if "hashicorp/template" in (tmp_path / f"{name}.tfstate").read_text()]

    output = stack.live("state", "--apply", "--recursive", status=1)  # prod was initialised last
    assert dirty() == ["dev"]
    [command] = [line.partition("run: codemod ")[2] for line in output.splitlines() if "run: codemod " in line]
    assert terraform.binary in command
    stack.codemod(*shlex.split(command))
    assert dirty() == []
