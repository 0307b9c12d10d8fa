"""Input past a limit gets a refusal that names the file, and the other modules still migrate."""

import pytest

from codemod.hcl import nodes
from support.planning import MODULE, READER, Planned, folder_block, named, under

OTHER = under("other", MODULE)
NEEDS_1_7 = under("app", {"main.tf": folder_block(), "conf/a": "a"})
LONG_NUMBER = "9" * 5000
FROM_INPUT = """\
variable "text" {}

data "template_file" "boot" {
  template = var.text
}
"""


def problems(root, files):
    """The findings by their file and code."""
    planned = Planned(root, OTHER | files)
    assert "other/main.tf" in planned.new
    return {(finding.path.removeprefix(f"{root}/"), named(finding)): finding.message for finding in planned.findings}


def doubling(first, step):
    lines = [f"  a{n + 1} = {step.replace('@', f'local.a{n}')}\n" for n in range(60)]
    return f"locals {{\n  a0 = {first}\n{''.join(lines)}}}\n"


DOUBLING = [
    ('["x"]', "concat(@, @)"),
    ('"x"', 'join("", [@, @])'),
    ('"xx"', 'replace(@, "x", @)'),
    ('"x"', 'format("%s%s", @, @)'),
    ('"x"', '"${@}${@}"'),
    ('["x"]', "[@, @]"),
    ('["x"]', "flatten([@, @])"),
    ('["x", "y"]', "flatten([for a in @ : [for b in @ : a]])"),
    ('run_cmd("x")', "md5(@, @)"),
    ('get_env("A")', 'get_env("B") == "" ? @ : @'),
    ("99", "@ * @"),
]


@pytest.mark.parametrize(("first", "step"), DOUBLING)
def test_terragrunt_locals_that_double(first, step, tmp_path):
    locals_ = doubling(first, step)
    found = problems(
        tmp_path,
        {
            "app/main.tf": FROM_INPUT + READER,
            "app/terragrunt.hcl": locals_ + "inputs = { text = local.a60 }\n",
            "live/terragrunt.hcl": locals_ + "terraform {\n  source = jsonencode(local.a60)\n}\n",
        },
    )
    assert "app/terragrunt.hcl:" in found["app/main.tf", "T002.too-complex"]
    assert "limit" in found["live/terragrunt.hcl", "T930"] or "too large" in found["live/terragrunt.hcl", "T930"]


def test_a_terragrunt_file_that_reads_itself_many_times(tmp_path):
    unit = """\
locals {
  a = "${read_terragrunt_config("terragrunt.hcl").locals.a == read_terragrunt_config("terragrunt.hcl").locals.a}"
}

terraform {
  source = local.a
}
"""
    assert "limit" in problems(tmp_path, {"live/terragrunt.hcl": unit})["live/terragrunt.hcl", "T930"]


ALIASES = "a0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(60))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: [\n", "it is not valid YAML at line 2"),
        ("a: \xe9".encode("latin-1"), "cannot decode it"),
        ("a: !!int ''", "YAML tag"),
        (f"a: {LONG_NUMBER}", "limit"),
        ("- " * 100_000, "nested deeper"),
        ("a: &a [*a]", "limit"),
        (ALIASES, "limit"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_yaml_file_that_cannot_be_decoded_is_named(text, cause, tmp_path):
    found = problems(
        tmp_path,
        {
            "env.yaml": text,
            "app/main.tf": FROM_INPUT + READER,
            "app/terragrunt.hcl": 'inputs = yamldecode(file("../env.yaml"))\n',
            "live/terragrunt.hcl": 'terraform {\n  source = yamldecode(file("../env.yaml")).source\n}\n',
        },
    )
    assert (
        "env.yaml:1: yamldecode"
        in found["app/main.tf", "T002.too-complex" if "limit" in found["env.yaml", "T930"] else "T002.syntax-error"]
    )
    assert cause in found["env.yaml", "T930"]


WORKFLOW = """\
env:
  TF: %s
jobs:
  plan:
    env:
      TF: %s
    steps:
      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_version: %s
      - run: terraform plan
        working-directory: app
"""
ITSELF = "${{ env.TF }}"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".github/workflows/ci.yml", WORKFLOW % ((ITSELF * 300,) * 3)),
        ("app/atlantis.yaml", ALIASES),
        ("app/atlantis.yaml", "projects:\n  - dir: " + "x{a,b}" * 40),
        ("app/mise.toml", "terraform" + ".a" * 30_000 + " = 1\n"),
        ("app/.tfswitch.toml", "[" + "a." * 30_000 + "a]\n"),
        ("app/mise.toml", f"[tools]\nterraform = {LONG_NUMBER}\n"),
        ("app/.terraform-version", r"latest:\(\(\(.*\)*\)*\)*x"),
        ("app/.terraform-version", "latest:" + ".*" * 50 + "x"),
        ("app/.terraform-version", "latest:" + r"\(\|\)" * 30 + "x"),
        ("app/.terraform-version", LONG_NUMBER),
        ("app/.terraform-version", ",".join(f"!= 1.{n}" for n in range(5000))),
        ("app/versions.tf", f'terraform {{\n  required_version = ">= {LONG_NUMBER}"\n}}\n'),
        ("app/terragrunt.hcl", f'terraform_version_constraint = ">= {LONG_NUMBER}"\n'),
    ],
    ids=lambda value: value[:30],
)
def test_a_version_file_past_a_limit_keeps_the_block_that_needs_a_newer_version(name, text, tmp_path):
    assert f"{name}:" in problems(tmp_path, NEEDS_1_7 | {name: text})["app/main.tf", "T404.removed-block"]


def test_an_env_entry_that_names_itself_means_the_one_further_out(tmp_path):
    found = problems(tmp_path, NEEDS_1_7 | {".github/workflows/ci.yml": WORKFLOW % ("1.5.7", ITSELF, ITSELF)})
    assert 'ci.yml:2 asks for "1.5.7"' in found["app/main.tf", "T404.removed-block"]


BLOCK = """\
data "template_file" "boot" {
  count    = %s
  template = "$${floor(n / 2)}"
  vars     = { n = %s }
}

output "boot" {
  value = data.template_file.boot[0].rendered
}
"""


@pytest.mark.parametrize(
    "arguments",
    [(LONG_NUMBER, "1"), ("1", LONG_NUMBER), ("1", f'"{LONG_NUMBER}"'), ("1", f"1 + {LONG_NUMBER}"), ("1", "1e99999")],
    ids=range(5),
)
def test_a_number_of_thousands_of_digits(arguments, tmp_path):
    message = problems(tmp_path, {"app/main.tf": BLOCK % arguments})["app/main.tf", "T002.too-complex"]
    assert "app/main.tf:" in message and "limit of 400 digits" in message


def test_vars_written_as_a_block_in_a_module_that_may_have_no_instances(tmp_path):
    caller = """\
module "app" {
  source = "./app"
  count  = 0
}
"""
    files = {"main.tf": caller} | under("app", MODULE | {"main.tf": MODULE["main.tf"].replace("vars     =", "vars")})
    assert Planned(tmp_path, files, terraform_version="1.15").statuses == {"data.template_file.boot": "migrated"}


@pytest.mark.parametrize("tag", ["name + name + name", "upper(upper(upper(name)))"])
def test_a_file_of_few_lines_and_many_tokens(tag, tmp_path, monkeypatch):
    monkeypatch.setattr(nodes, "MAX_TOKENS", 1000)
    found = problems(tmp_path, under("app", MODULE | {"boot.tpl": f"${{{tag}}}" * 300}))
    assert (
        found["app/main.tf", "T304.syntax-error"]
        == "app/boot.tpl:1: its expressions have more than the limit of 1,000 tokens"
    )
