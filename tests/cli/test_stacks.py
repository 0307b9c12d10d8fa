"""codemod stacks, and which stacks the options select. No engine runs."""

import json
import tomllib

import pytest

from codemod.live.stacks.backend_settings import BackendSettings
from codemod.live.stacks.finding import find_stacks, stacks_of
from codemod.live.stacks.stack import Root, StackSettings
from codemod.results import RunError
from support import codemod, write_tree

PARTIAL = """\
terraform {
  backend "s3" {}
}
"""
WITH_KEY = """\
terraform {
  backend "s3" {
    key = "web.tfstate"
  }
}
"""
COMPLETE = """\
terraform {
  backend "s3" {
    bucket = "acme-dev"
    key    = "web.tfstate"
  }
}
"""
DEV = """\
bucket = "acme-dev"
key    = "web.tfstate"
"""
PROD = """\
bucket = "acme-prod"
key    = "web.tfstate"
"""
TWO_ENVIRONMENTS = {
    "web/main.tf": PARTIAL,
    "web/dev.tfbackend": DEV,
    "web/prod.tfbackend": PROD,
    "web/dev.tfvars": "size = 1",
    "web/prod.tfvars": "size = 9",
}
INITIALISED_FOR_PROD = {
    "web/.terraform/terraform.tfstate": """\
{"backend": {"type": "s3", "config": {"bucket": "acme-prod", "key": "web.tfstate", "profile": null}}}
"""
}


@pytest.fixture
def top(tmp_path, monkeypatch):
    (tmp_path / "infra/.git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "infra")
    return tmp_path / "infra"


def tables(top, files, status=0):
    done = codemod(write_tree(top, files), "stacks")
    assert done.returncode == status, done.stdout + done.stderr
    return tomllib.loads(done.stdout)["stack"]


def pairs(top, files):
    return {one["name"]: one.get("backend-config", []) + one.get("var-file", []) for one in tables(top, files)}


@pytest.mark.parametrize(
    ("backend", "variables"),
    [
        ("env/ENV/backend.hcl", "env/ENV/ENV.tfvars"),
        ("env/ENV/backend.hcl", "env/ENV/terraform.tfvars"),
        ("ENV.s3.tfbackend", "ENV.tfvars"),
        ("backends/ENV.conf", "vars/ENV.tfvars.json"),
        ("backend-ENV.hcl", "environments/ENV/variables.tfvars"),
        ("config/ENV.hcl", "config/ENV.tfvars"),
        ("config/backend-ENV.tfvars", "config/ENV.tfvars"),
        ("ENV.backend", "tfvars/ENV.auto.tfvars"),
    ],
)
def test_backend_files_are_paired_with_var_files_by_environment(top, backend, variables):
    files, wanted = {"web/main.tf": PARTIAL}, {}
    for name, settings in (("dev", DEV), ("prod", PROD)):
        wanted[f"web:{name}"] = own = [backend.replace("ENV", name), variables.replace("ENV", name)]
        files |= {f"web/{own[0]}": settings, f"web/{own[1]}": "{}" if variables.endswith("json") else "size = 1"}
    assert pairs(top, files) == wanted


def test_files_as_people_save_them(top):
    saved = {"web/prod.tfbackend": "\ufeff# café\r\n" + PROD.replace("\n", "\r\n").rstrip()}
    assert pairs(top, TWO_ENVIRONMENTS | saved) == pairs(top, TWO_ENVIRONMENTS)


def test_shared_files_join_each_stack_and_samples_join_none(top):
    files = {
        "web/main.tf": PARTIAL,
        "web/backend.hcl": 'bucket = "acme"',
        "web/env/prod/backend.hcl": 'key = "prod"',
        "web/env/prod/production.tfvars": "size = 9",
        "web/env/prod/secrets.tfvars": 'password = "x"',
        "web/env/prod-eu/backend.hcl": 'key = "prod-eu"',
        "web/env/prod-eu/terraform.tfvars": "size = 3",
        "web/common.tfvars": "size = 1",
        "web/backend.example.hcl": PROD,
        "web/.tflint.hcl": "config {}",
        "web/modules/db/main.tf": "",
        "web/modules/db/test.tfbackend": PROD,
    }
    assert pairs(top, files) == {
        "web:prod": [
            "backend.hcl",
            "env/prod/backend.hcl",
            "common.tfvars",
            "env/prod/production.tfvars",
            "env/prod/secrets.tfvars",
        ],
        "web:prod-eu": ["backend.hcl", "env/prod-eu/backend.hcl", "common.tfvars", "env/prod-eu/terraform.tfvars"],
    }


def test_files_above_a_root_module_count_only_if_they_cannot_be_a_neighbours(top):
    files = {
        "live/web/main.tf": WITH_KEY,
        "live/web/prod.tfvars": "size = 9",
        "live/db/main.tf": PARTIAL,
        "live/dns/main.tf": PARTIAL,
        "envs/prod/backend.hcl": 'bucket = "acme-prod"',
        "envs/prod/db.tfbackend": PROD,
        "envs/prod/db.tfvars": "size = 2",
    }
    found = {one["name"]: one.get("backend-config", []) + one.get("var-file", []) for one in tables(top, files, 1)}
    assert found == {
        "live/db:prod": ["../../envs/prod/db.tfbackend", "../../envs/prod/db.tfvars"],
        "live/dns": [],
        "live/web:prod": ["../../envs/prod/backend.hcl", "prod.tfvars"],
    }


def test_an_ambiguous_pairing_is_reported_and_a_table_settles_it(top):
    done = codemod(write_tree(top, TWO_ENVIRONMENTS | {"web/vars/prod.tfvars": "size = 8"}), "stacks")
    assert done.returncode == 1
    assert "ambiguous: web/prod.tfvars and web/vars/prod.tfvars both fit, and set `size` differently" in done.stdout
    assert "var-file" not in tomllib.loads(done.stdout)["stack"][1]
    config = """\
[[stack]]
name = "live"
root = "web"
backend-config = ["prod.tfbackend"]
var-file = ["vars/prod.tfvars"]
"""
    assert list(pairs(top, {".codemod.toml": config})) == ["live", "web:dev"]


def test_the_output_is_a_config_that_gives_the_same_stacks(top):
    files = TWO_ENVIRONMENTS | {'db "é"/main.tf': COMPLETE}
    first = codemod(write_tree(top, files), "stacks").stdout
    assert codemod(write_tree(top, {".codemod.toml": first}), "stacks").stdout == first
    assert codemod(top / "web", "stacks").stdout in first
    assert codemod(top, "check").returncode == 0


def test_a_complete_block_is_a_stack_beside_the_files_that_override_it(top):
    assert list(pairs(top, {"web/main.tf": COMPLETE, "web/prod.tfbackend": PROD})) == ["web", "web:prod"]
    assert list(pairs(top, {"web/dev.tfbackend": DEV})) == ["web:dev", "web:prod"]


def test_atlantis_projects(top):
    atlantis = """\
version: 3
projects:
  - {name: web-prod, dir: web, workflow: files}
  - {name: db-blue, dir: db, workspace: blue}
  - {name: db-green, dir: db, workspace: green, workflow: script}
workflows:
  files:
    plan:
      steps:
        - env: {name: AWS_PROFILE, value: prod}
        - env: {name: LD_PRELOAD, value: /on/the/server}
        - init: {extra_args: [-backend-config=prod.tfbackend]}
        - plan: {extra_args: [-var-file, prod.tfvars]}
  script:
    plan:
      steps:
        - run: terraform plan -out $PLANFILE -var-file=sizes/$WORKSPACE.tfvars
"""
    files = TWO_ENVIRONMENTS | {"atlantis.yaml": atlantis, "db/main.tf": COMPLETE, "db/env/blue.tfvars": "size = 1"}
    assert tables(top, files) == [
        {"name": "db-blue", "root": "db", "workspace": "blue", "var-file": ["env/blue.tfvars"]},
        {"name": "db-green", "root": "db", "workspace": "green", "var-file": ["sizes/green.tfvars"]},
        {
            "name": "web-prod",
            "root": "web",
            "backend-config": ["prod.tfbackend"],
            "var-file": ["prod.tfvars"],
            "env": {"AWS_PROFILE": "prod"},
        },
        {"name": "web:dev", "root": "web", "backend-config": ["dev.tfbackend"], "var-file": ["dev.tfvars"]},
    ]
    assert [stack.other_than for stack in find_stacks(["db"], StackSettings())] == [(), (), ("blue", "green")]


def test_a_root_module_without_a_backend_is_listed_and_a_library_is_not(top):
    provider = """\
provider "aws" {
  region = "eu-west-1"
}
"""
    files = {"live/web/main.tf": provider, "examples/full/main.tf": provider, "lib/main.tf": 'variable "a" {}'}
    assert tables(top, files, status=1) == [{"name": "live/web", "root": "live/web"}]


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ('[stack]\nroot = "web"', "stack must be written as [[stack]] tables"),
        ('[[stack]]\nname = "a"', "stack table 1: root is missing"),
        ('[[stack]]\nroot = "web"\nvar_file = []', "Did you mean 'var-file'?"),
        ('[[stack]]\nroot = "web"\nbackend-config = "a.hcl"', "backend-config must be a list of strings"),
        ('[[stack]]\nroot = "web"\nenv = { PORT = 80 }', "env must be a table of strings"),
        ('[[stack]]\nroot = "web"\n[[stack]]\nroot = "web"', "two stacks are called 'web'"),
    ],
)
def test_a_bad_table_is_named_with_the_cause(top, config, cause):
    done = codemod(write_tree(top, TWO_ENVIRONMENTS | {".codemod.toml": config}), "stacks")
    assert done.returncode == 2
    assert done.stderr.startswith("Error: .codemod.toml: ")
    assert cause in done.stderr


def test_what_cannot_be_read_is_a_todo(top):
    files = TWO_ENVIRONMENTS | {"web/qa.tfbackend": "bucket = ", ".codemod.toml": '[[stack]]\nroot = "gone"'}
    done = codemod(write_tree(top, files), "stacks")
    assert done.returncode == 1
    assert "# TODO: cannot read web/qa.tfbackend" in done.stdout
    assert "# TODO: .codemod.toml names gone, which has no Terraform files" in done.stdout


def test_the_stacks_for_bulk_have_no_engine_and_no_variables(top):
    config = """\
[[stack]]
root = "web"
engine = "./evil"
env = { PATH = "." }
"""
    write_tree(top, {"web/main.tf": COMPLETE, ".codemod.toml": config})
    [declared], [for_bulk] = find_stacks(["."], StackSettings()), stacks_of(Root(str(top / "web"), False))
    assert (declared.engine, declared.env) != ("", ())
    assert (for_bulk.name, for_bulk.engine, for_bulk.env) == ("web", "", ())


@pytest.mark.parametrize(
    ("files", "given", "wanted"),
    [
        ({}, {}, {"web:dev": False, "web:prod": False}),
        (INITIALISED_FOR_PROD, {}, {"web:dev": False, "web:prod": True}),
        ({}, {"names": ("prod",)}, {"web:prod": False}),
        ({}, {"names": ("w*:d*", "web:prod@blue")}, {"web:dev": False, "web:prod": False}),
        ({}, {"backend_config": ("dev.tfbackend",)}, {"web:dev": True}),
        ({}, {"backend_config": ("bucket=acme-dev", "key=web.tfstate")}, {"web:dev": True}),
        ({}, {"backend_config": ("bucket=other", "key=web.tfstate")}, {"web": True}),
        ({}, {"backend_config": ("bucket=other", "key=web.tfstate"), "names": ("web@blue",)}, {"web": True}),
        ({}, {"backend_config": ("key=other",), "names": ("prod",)}, {"web:prod": False}),
        ({}, {"backend_config": ("secret_key=x",)}, {"web:dev": False, "web:prod": False}),
        (INITIALISED_FOR_PROD, {"var_files": ("prod.tfvars",)}, {"web:prod": True}),
    ],
)
def test_which_stacks_are_read_and_which_apply_alone_writes(top, files, given, wanted):
    write_tree(top, TWO_ENVIRONMENTS | files)
    assert {stack.name: stack.is_default for stack in find_stacks(["."], StackSettings(**given))} == wanted


def test_a_name_that_selects_nothing_is_an_error(top):
    write_tree(top, TWO_ENVIRONMENTS)
    with pytest.raises(RunError, match=r"--stack prdo matches no stack.*web:dev, web:prod"):
        find_stacks(["."], StackSettings(names=("prdo",)))


def test_a_next_command_keeps_the_options_and_no_secret(top):
    write_tree(top, TWO_ENVIRONMENTS)
    given = StackSettings((), "tofu", ("secret_key=hunter2",), ("my values.tfvars",), ("--assume", "T906"))
    _, prod = find_stacks(["."], given)
    assert given.next_command("apply", prod) == "codemod apply --assume T906"
    assert given.next_command("state", prod, "--apply", workspace="blue") == (
        "codemod state --apply --engine tofu --backend-config 'secret_key=***' --var-file 'my values.tfvars' "
        "--stack web:prod@blue web"
    )


@pytest.mark.parametrize(
    ("kind", "values", "location"),
    [
        ("s3", {"bucket": "b", "key": "k", "secret_key": "hunter2"}, "s3://b/env:/blue/k"),
        ("gcs", {"bucket": "b", "prefix": "web/", "credentials": "hunter2"}, "gs://b/web/blue.tfstate"),
        ("http", {"address": "https://me:hunter2@host/s?token=hunter2"}, "https://host/s?token=***"),
        ("pg", {"conn_str": "postgres://me:hunter2@db/tf?password=hunter2"}, "pg db/tf, schema terraform_remote_state"),
        ("pg", {"conn_str": "host=db password='hunter2 dbname=x' dbname=tf", "schema_name": "s"}, "pg db/tf, schema s"),
        ("remote", {"organization": "acme", "workspaces": {"prefix": "web-"}}, "app.terraform.io/acme/web-blue"),
        (
            "azurerm",
            {"storage_account_name": "a", "container_name": "c", "key": "k"},
            "azurerm a/c/k",
        ),
    ],
)
def test_a_location_holds_no_credential(kind, values, location):
    found = BackendSettings(kind, values).location("/root", "blue")
    assert found.removesuffix(", workspace blue") == location


def test_the_state_of_a_complete_block_is_read_whatever_was_initialised_last(top):
    write_tree(top, {"web/main.tf": COMPLETE, "web/prod.tfbackend": PROD} | INITIALISED_FOR_PROD)
    found = [(stack.name, stack.follows_init, stack.is_default) for stack in find_stacks(["."], StackSettings())]
    assert found == [("web", False, False), ("web:prod", True, True)]


def test_one_address_in_two_accounts_is_two_states(top):
    other_account = {"web/dev.tfbackend": PROD + 'assume_role = { role_arn = "arn:aws:iam::1:role/dev" }'}
    write_tree(top, TWO_ENVIRONMENTS | other_account | INITIALISED_FOR_PROD)
    assert [stack.follows_init for stack in find_stacks(["."], StackSettings())] == [False, True]


@pytest.mark.parametrize(
    ("kind", "setting", "variable"), [("http", "address", "TF_HTTP_ADDRESS"), ("s3", "profile", "AWS_PROFILE")]
)
def test_a_stack_that_a_variable_addresses_does_not_follow_an_init_for_another(top, kind, setting, variable):
    def found_after_init(config):
        write_tree(top, {"web/.terraform/terraform.tfstate": json.dumps({"backend": {"type": kind, "config": config}})})
        return [(stack.name, stack.follows_init) for stack in find_stacks(["."], StackSettings())]

    table = f'[[stack]]\nname = "dev"\nroot = "web"\nenv = {{ {variable} = "dev" }}\n'
    write_tree(top, {"web/main.tf": f'terraform {{\n  backend "{kind}" {{}}\n}}\n', ".codemod.toml": table})
    assert found_after_init({setting: "prod"}) == [("web", True), ("dev", False)]
    assert found_after_init({setting: "dev"}) == found_after_init({setting: None}) == [("dev", True)]


def test_two_stacks_do_not_both_take_the_state_of_the_last_init(top):
    tables = [f'[[stack]]\nname = "{name}"\nroot = "web"\nvar-file = ["{name}.tfvars"]\n' for name in ("dev", "prod")]
    write_tree(top, {"web/main.tf": PARTIAL, ".codemod.toml": tables[1]} | INITIALISED_FOR_PROD)
    assert [stack.follows_init for stack in find_stacks(["."], StackSettings())] == [True]
    write_tree(top, {".codemod.toml": "".join(tables)})
    assert [stack.follows_init for stack in find_stacks(["."], StackSettings())] == [False, False]
