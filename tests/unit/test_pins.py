"""Pins outside the Terraform code: which release each selects, and for which folders."""

import pytest

from codemod.transforms import REGISTRY
from support.planning import MODULE, Planned, folder_block, under

FOLDER = {"main.tf": folder_block(), "conf/a.conf": "a\n"}  # needs Terraform 1.7, or OpenTofu 1.10
APP = under("live/app", FOLDER) | {"live/db/main.tf": ""}
UNIT = {
    "units/a/terragrunt.hcl": 'include {\n  path = find_in_parent_folders("root.hcl")\n}\n'
    'terraform {\n  source = "../../live/app"\n}\n'
}


def workflow(version, *, job="", top="", then="terraform init", action="hashicorp/setup-terraform", key=None):
    key = key or ("terraform_version" if "terraform" in action else "tofu_version")
    steps = f"      - uses: {action}@v3\n        with:\n          {key}: {version}\n      - run: {then}\n"
    return {".github/workflows/ci.yml": f"{top}jobs:\n  plan:\n    {job}\n    steps:\n{steps}"}


def atlantis(folder, more="terraform_version: v1.5.7"):
    return {"atlantis.yaml": f"version: 3\nprojects:\n  - dir: {folder}\n    {more}\n"}


def runs_in(folder):
    return f"defaults: {{run: {{working-directory: '{folder}'}}}}"


MISE_1_5 = '[tools]\nterraform = "1.5.7"\n'
MISE_1_9 = '[tools]\nterraform = "1.9.8"\n'
TOO_OLD = [
    *({".terraform-version": text} for text in ("latest:^1.5.*", r"latest:^1\.[0-6]\.", "latest:^1.2", "v1.5.7\r\n")),
    {".terraform-version": r"latest:^1\.\(4\|5\)\.[0-9]\+$"},
    {".terraform-version": "# as in production\n~> 1.5.0\n"},
    {".opentofu-version": "1.9.1"},
    {"live/app/.tfswitchrc": "1.5.7\n"},
    {".tfswitch.toml": 'version = "1.9.1"\nproduct = "opentofu"\n'},
    {".tool-versions": "terraform 1.5.7 1.9.0 # the second is a fallback\n"},
    {".tool-versions": "terraform latest:1.5\n"},
    {".tool-versions": "terraform 1.5.7\n", "live/.tool-versions": "nodejs 20.1.0\n"},
    {"mise.toml": '[tools]\nterraform = "1.5"\n'},
    {"live/.mise.toml": '[tools]\n"aqua:hashicorp/terraform" = { version = "prefix:1.6" }\n'},
    {".config/mise/config.toml": 'tools.opentofu = ["1.8.0", "1.11"]\n'},
    {"live/app/terragrunt.hcl": 'terraform_version_constraint = "~> 1.5.0"\n'},
    {"root.hcl": 'locals {\n  tf = "< 1.7"\n}\nterraform_version_constraint = local.tf\n'} | UNIT,
    {"units/.terraform-version": "1.5.7", "root.hcl": ""} | UNIT,
    atlantis("units/a") | {"root.hcl": ""} | UNIT,
    atlantis("live/app"),
    atlantis("./live/app/"),
    atlantis("live/*"),
    atlantis("'**/app'"),
    atlantis("live/{db,app}"),
    atlantis("'{other,live/{a*,x}}'"),
    atlantis("live/[^d]*"),
    *({name: MISE_1_5} for name in ("mise.local.toml", ".rtx.toml", ".config/mise/conf.d/tools.toml")),
    {"mise/config.toml": MISE_1_5, ".mise/config.toml": MISE_1_9},
    {".mise.local.toml": MISE_1_5, "mise.toml": MISE_1_9},
    {"mise.prod.toml": MISE_1_5, "mise.toml": MISE_1_9},
    {"mise.toml": MISE_1_9 + '[tasks.plan]\ntools.terraform = "1.5.7"\n'},
    {"mise.toml": MISE_1_5, "live/mise.dev.toml": MISE_1_9},
    {"mise.toml": MISE_1_5, "mise.local.toml": MISE_1_9, ".gitignore": "mise.local.toml\n"},
    {"mise.lock": '[[tools.terraform]]\nversion = "1.5.7"\n', "mise.toml": '[tools]\nterraform = "1"\n'},
    atlantis("live/app", "terraform_distribution: opentofu\n    terraform_version: 1.9.1"),
    {"atlantis.yaml": "projects:\n  - &base {dir: x, terraform_version: 1.5.7}\n  - {<<: *base, dir: live/app}\n"},
    *(workflow(version) for version in ("1.5.7", "'~1.5.0'", "1.5.x", "'<1.7'", "'1.4 || 1.5'", "1.10")),
    workflow("1.9.1", action="opentofu/setup-opentofu", then="tofu init"),
    workflow("${{ env.TF }}", top="env: {TF: 1.5.7}\n"),
    workflow("${{ matrix.tf }}", job="strategy: {matrix: {tf: [1.9.0], include: [{tf: 1.5.7}]}}"),
    workflow("${{ inputs.tf }}", top="on: {workflow_call: {inputs: {tf: {default: 1.5.7}}}}\n"),
    workflow("1.5.7", job=runs_in("live")),
    workflow("1.5.7", job=runs_in("live/${{ github.head_ref }}")),
    workflow("1.5.7", job=runs_in("live/db"), then="cd ../app && terraform init"),
    workflow("1.5.7", then="make plan"),
    {"ci/tofu": "1.9.1\n"} | workflow("ci/tofu", action="opentofu/setup-opentofu", key="tofu_version_file"),
    {".github/workflows/a.yaml": "jobs:\n  a:\n    uses: o/r/p.yml@v1\n    with: {terraform_version: 1.5.7}\n"},
]
HARMLESS = [
    *({".terraform-version": text} for text in ("latest:^1", "latest:^1.1", "latest", "min-required", "", "1.7.0")),
    {".tool-versions": "terraform 1.9.0 1.5.7\nterraform-docs 0.16.0\n# terraform 1.5.7\n"},
    {".tool-versions": "terraform system\n"},
    {"mise.toml": '[tools]\nterraform = "1"\n[env]\nterraform = "1.5.7"\n'},
    {"mise.toml": '[tools]\nterraform = "1.9"\n', ".config/mise.toml": '[tools]\nterraform = "1.5"\n'},
    {"live/db/mise.toml": '[tools]\nterraform = "1.5.7"\n'},
    {"root.hcl": 'terraform_version_constraint = ">= 1.0"\n'} | UNIT,
    atlantis("live/db"),
    atlantis("live"),
    atlantis("live/{db,cache}"),
    {"mise.local.toml": MISE_1_9, "mise.toml": MISE_1_5},
    {"mise/config.toml": MISE_1_9, ".mise/config.toml": MISE_1_5},
    {".config/mise/conf.d/b.toml": MISE_1_9, ".config/mise/conf.d/a.toml": MISE_1_5},
    atlantis("'*'"),
    *(workflow(version) for version in ("latest", "'~1'", "^1.5.0", "'1.10'", "'>=1.2 <2'", "'1.5 || 1.9'")),
    workflow("${{ env.TF }}", top="env: {TF: 1.5.7}\n", job="env: {TF: 1.9.0}"),
    workflow("1.5.7", job=runs_in("live/db")),
    workflow("1.5.7", then="terraform -chdir=live/db init"),
    workflow("1.5.7", then="cd live/db && terraform init"),
    workflow("1.5.7", then="terraform fmt -check -recursive"),
    {".github/workflows/other.yml": "not: [valid"},
]
UNREADABLE = [
    {".terraform-version": "1.9.0".encode("utf-16")},
    {".terraform-version": "newest"},
    {".terraform-version": ">= one"},
    {".terraform-version": r"latest:^1\.\(5"},
    {".terraform-version": "latest:^7"},
    {"mise.toml": '[tools\nterraform = "1.9"\n'},
    {"mise.toml": "[tools]\nterraform = 1.9\n"},
    {"atlantis.yaml": "projects: [\n"},
    {"atlantis.yaml": "[" * 100_000},
    {".github/workflows/ci.yml": "uses: hashicorp/setup-terraform@v3\n\twith: 1\n"},
]


def short(pin):
    return repr(pin)[-110:]


@pytest.mark.parametrize("pin", TOO_OLD, ids=short)
def test_a_pin_below_the_floor_keeps_the_block_and_is_named(pin, tmp_path):
    [refusal] = Planned(tmp_path, APP | pin).findings
    assert (
        refusal.cause == "T404.removed-block"
        and f"but {next(iter(pin))}:" in refusal.message
        and "asks for" in refusal.message
    )
    stated = Planned(tmp_path, {}, terraform_version="1.15")
    assert stated.left == [] and str(tmp_path / next(iter(pin))) in {
        f.path for f in stated.findings if f.cause == "T908.version-file"
    }


@pytest.mark.parametrize("pin", HARMLESS, ids=short)
def test_other_pins_cost_nothing(pin, tmp_path):
    planned = Planned(tmp_path, APP | pin)
    assert planned.left == [] and {"T908", "T912"}.isdisjoint(planned.codes)
    assert 'required_version = ">= 1.7"' in planned.new["live/app/main.tf"]


@pytest.mark.parametrize("pin", UNREADABLE, ids=short)
def test_an_unreadable_pin_is_reported_and_keeps_the_floor(pin, tmp_path):
    [refusal] = Planned(tmp_path / "folder", APP | pin).findings
    assert next(iter(pin)) in refusal.message and "cannot be read" in refusal.message
    planned = Planned(tmp_path / "file", MODULE | pin)
    assert (planned.left, planned.notes) == ([], ["T912"])


def test_a_refusal_gives_the_line_of_the_value(tmp_path):
    [refusal] = Planned(tmp_path, APP | workflow("${{ env.TF }}", top="name: ci\nenv:\n  TF: 1.5.7\n")).findings
    assert refusal.message.endswith('.github/workflows/ci.yml:3 asks for "1.5.7"')


def test_a_secret_version_is_mentioned_only_where_a_floor_rises(tmp_path):
    pin = workflow("${{ secrets.TF }}")
    raised = Planned(tmp_path / "folder", APP | pin)
    assert raised.left == [] and "T912" in raised.notes
    assert Planned(tmp_path / "file", MODULE | pin).findings == []


def test_a_pipeline_pins_the_modules_that_its_root_calls(tmp_path):
    files = under("lib", FOLDER) | {"live/main.tf": 'module "lib" {\n  source = "../lib"\n}\n'} | atlantis("live")
    assert Planned(tmp_path, files).left == ["T404.removed-block"]


@pytest.mark.parametrize(
    "sign",
    [atlantis("live/app", "terraform_distribution: opentofu"), {"root.hcl": 'terraform_binary = "tofu"\n'} | UNIT],
)
def test_a_pipeline_shows_the_engine(sign, tmp_path):
    planned = Planned(tmp_path, APP | sign)
    assert 'required_version = ">= 1.10"' in planned.new["live/app/main.tf"]


CALL = 'module "lib" {\n  source = "../../modules/lib"\n}\n'
CAP = 'terraform {\n  required_version = "~> 1.5.0"\n}\n'


@pytest.mark.parametrize("pin", [{".terraform-version": "1.5.7"}, {"versions.tf": CAP}], ids=short)
def test_a_pin_that_only_an_example_has_is_reported(pin, tmp_path):
    library = under("modules/lib", FOLDER)
    planned = Planned(tmp_path, library | under("examples/basic", {"main.tf": CALL} | pin))
    [note] = (finding for finding in planned.findings if finding.cause == "T908.version-file")
    assert planned.left == [] and note.path == str(tmp_path / "examples/basic" / next(iter(pin)))
    assert Planned(tmp_path, under("live/prod", {"main.tf": CALL} | pin)).left == ["T404.removed-block"]


def test_an_example_keeps_its_own_blocks(tmp_path):
    assert Planned(tmp_path, under("examples/basic", FOLDER | {"versions.tf": CAP})).left == ["T404.removed-block"]


@pytest.mark.parametrize(
    ("others", "chosen"),
    [
        ({"main.tf": "", "aws.tf": 'provider "aws" {}\n', "versions.tf": "# none yet\n"}, "versions.tf"),
        ({"main.tf": "", "aws.tf": 'provider "aws" {}\n'}, "aws.tf"),
        ({"main.tf": "", "aws_override.tf": 'provider "aws" {}\n'}, "main.tf"),
        ({"versions.tf": "", ".gitignore": "versions.tf\n"}, "conf.tf"),
    ],
)
def test_a_first_terraform_block_goes_where_settings_belong(others, chosen, tmp_path):
    planned = Planned(tmp_path, {"conf.tf": folder_block(), "conf/a.conf": "a\n"} | others)
    assert [name for name, text in planned.new.items() if "required_version" in text] == [chosen]


ROOT_ON_1_5 = """\
terraform {
  required_version = ">= 1.5.7"
}

module "conf" {
  source = "../modules/conf"
}
"""
MIN_REQUIRED = under("modules/conf", FOLDER) | {".terraform-version": "min-required\n", "live/main.tf": ROOT_ON_1_5}


def test_min_required_follows_only_the_root_module_so_that_one_is_raised_too(tmp_path):
    planned = Planned(tmp_path, MIN_REQUIRED)
    assert planned.left == []
    assert planned.new["live/main.tf"] == ROOT_ON_1_5.replace("1.5.7", "1.7")


def test_a_root_module_on_min_required_that_may_not_be_written_keeps_the_block(tmp_path):
    planned = Planned(tmp_path, MIN_REQUIRED, "modules")
    assert (planned.left, planned.new) == (["T103.file-out-of-scope"], {})


def test_min_required_counts_as_a_pin_where_required_version_does_not_rise(tmp_path):
    files = MIN_REQUIRED | under("modules/conf", MODULE) | {"live/main.tf": ROOT_ON_1_5.replace("1.5.7", "0.11.14")}
    [refusal] = Planned(tmp_path, files).findings
    assert refusal.code == "T201" and '.terraform-version:1 asks for "min-required"' in refusal.message


def test_a_refusal_does_not_ask_for_a_version_that_was_given(tmp_path):
    code = """\
variable "text" {
  default = "$${name}"
}

data "template_file" "boot" {
  template = var.text
  vars     = { name = "web" }
}

output "boot" {
  value = data.template_file.boot.rendered
}
"""
    [given] = Planned(tmp_path, {"main.tf": code}, terraform_version="1.5").findings
    [pinned] = Planned(tmp_path, {".terraform-version": "1.5.7"}).findings
    assert given.message.endswith("needs Terraform 1.9, but --terraform-version is 1.5")
    assert pinned.message.endswith("pass that as --terraform-version")
    assert "--terraform-version" not in REGISTRY.causes["T201.terraform-version"].next_step


def test_each_of_several_workflows_that_say_the_same_is_listed(tmp_path):
    (text,) = workflow("1.5.7").values()
    planned = Planned(
        tmp_path, APP | {f".github/workflows/{name}.yml": text for name in "abc"}, terraform_version="1.9"
    )
    assert [finding.path[-5:] for finding in planned.findings if finding.cause == "T908.version-file"] == [
        "a.yml",
        "b.yml",
        "c.yml",
    ]
