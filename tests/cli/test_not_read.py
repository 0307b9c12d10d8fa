"""What codemod cannot read is named: modules from elsewhere, generated code, and text that goes stale."""

import json

import pytest

from support import codemod, read_tree, write_tree
from support.planning import BLOCK, MODULE, READER, Planned, under

LOCK = {".terraform.lock.hcl": 'provider "registry.terraform.io/hashicorp/template" {\n  version = "2.2.0"\n}\n'}
REMOTE = 'module "lib" {\n  source = "git::https://me:hunter2@example.com/lib"\n}\n'
CHILD = {"main.tf": 'module "child" {\n  source = "./child"\n}\n', "child/main.tf": REMOTE}


def download(code):
    folders = {"": ".", "child": "child", "child.lib": ".terraform/modules/child.lib"}
    records = [{"Key": key, "Source": "git::https://example.com/lib", "Dir": folder} for key, folder in folders.items()]
    return {".terraform/modules/modules.json": json.dumps({"Modules": records}), f"{folders['child.lib']}/a.tf": code}


def test_check_counts_what_it_could_not_inspect(tmp_path):
    unit = {"unit/terragrunt.hcl": 'terraform {\n  source = "tfr:///acme/vpc/aws?version=1.0.0"\n}\n'}
    write_tree(tmp_path, CHILD | unit)
    done = codemod(tmp_path, "check")
    assert done.returncode == 0 and "hunter2" not in done.stdout
    for text in ("Not inspected: 2 remote modules", "Run `codemod status`", "State was not read"):
        assert text in done.stdout
    assert json.loads(codemod(tmp_path, "check", "--format", "json").stdout)["uninspected_modules"] == [
        {"path": "child/main.tf", "line": 1, "address": "module.lib", "source": "git::https://example.com/lib"},
        {"path": "unit/terragrunt.hcl", "line": 2, "address": None, "source": "tfr:///acme/vpc/aws?version=1.0.0"},
    ]
    write_tree(tmp_path, download(""))
    assert "Not inspected" not in codemod(tmp_path, "check", "--exclude", "unit/").stdout


def test_a_call_in_a_units_own_file_is_counted(tmp_path):
    unit = {"terragrunt.hcl": 'terraform {\n  source = "../app"\n}\n', "extra.tf": REMOTE}
    write_tree(tmp_path, under("unit", unit) | {"app/main.tf": ""})
    assert "unit/extra.tf:1" in codemod(tmp_path, "check", "unit").stdout


def test_a_call_is_listed_with_the_source_that_its_other_files_give_it(tmp_path):
    files = {
        "comment/main.tf": """\
module "a" {
  # source = "acme/old/aws"
  source = "acme/new/aws"
}
""",
        "override/main.tf": """\
module "b" {
  source = "acme/vpc/aws"
}
""",
        "override/override.tf": """\
module "b" {
  source = "../comment"
}
""",
        "local/main.tf": """\
module "c" {
  count  = 1
  source = local.source_of_c
}
""",
        "local/locals.tf": """\
locals {
  source_of_c = "acme/dns/aws"
}
""",
    }
    report = json.loads(codemod(write_tree(tmp_path, files), "check", "--format", "json").stdout)
    listed = {call["address"]: call["source"] for call in report["uninspected_modules"]}
    assert listed == {"module.a": "acme/new/aws", "module.c": "acme/dns/aws"}


def test_terragrunt_code_that_was_not_read_gets_no_all_clear(tmp_path):
    unit = 'generate "a" {\n  path     = "a.tf"\n  contents = run_cmd("x")\n}\n'
    write_tree(tmp_path, {"main.tf": "", "terragrunt.hcl": unit})
    for command in ("check", "apply"):
        output = codemod(tmp_path, command).stdout
        assert "T930" in output and "1 place could not be read" in output
    assert "T930" in codemod(tmp_path, "check", "--format", "sarif").stdout


def test_a_lock_entry_stays_until_the_module_is_inspected(tmp_path):
    before = read_tree(write_tree(tmp_path, CHILD | LOCK))
    assert codemod(tmp_path, "apply").returncode == 1 and read_tree(tmp_path) == before
    done = codemod(tmp_path, "check")
    assert done.returncode == 1 and "T207" in done.stdout and "module.lib" in done.stdout
    write_tree(tmp_path, download(BLOCK))
    assert "T203.uses-provider" in codemod(tmp_path, "apply").stdout and (tmp_path / ".terraform.lock.hcl").exists()
    write_tree(tmp_path, download(""))
    assert codemod(tmp_path, "apply").returncode == 0
    assert b"template" not in read_tree(tmp_path).get(".terraform.lock.hcl", b"")


def test_a_lock_entry_that_a_block_here_explains_goes(tmp_path):
    planned = Planned(tmp_path, MODULE | LOCK | {"lib.tf": REMOTE})
    assert planned.left == [] and ".terraform.lock.hcl" in planned.new


@pytest.mark.parametrize("name", ["templates/outputs.tf.template", "web/more.tf.j2", "extra.tf.json.tmpl"])
def test_a_block_that_generated_code_names_stays(name, tmp_path):
    planned = Planned(tmp_path, under("web", MODULE) | {name: "{{ if .On }}\n" + READER})
    assert (planned.left, planned.new) == (["T205"], {}) and f"{name}:3" in planned.findings[0].message
    assert Planned(tmp_path, {}, assume=("T205",)).left == []


@pytest.mark.parametrize(
    "others",
    [
        {"a.tf.j2": READER.replace("template_file.boot", "template_file.boot_2")},
        {"a.tf.j2": READER.replace("template_file.boot", "template_file.boot{{ n }}")},
        {"a.tf.j2": READER, ".gitignore": "*.j2\n"},
        {"a.tf.j2": BLOCK + READER},
        {"a.tf.bak": READER},
        under("db", MODULE | {"templates/a.tf.j2": READER}),
    ],
)
def test_a_template_that_means_another_block_keeps_nothing(others, tmp_path):
    assert "web/main.tf" in Planned(tmp_path, under("web", MODULE) | others).new


def test_a_file_that_is_made_from_a_template_stays(tmp_path):
    planned = Planned(tmp_path, MODULE | {"autogen/main.tf.tmpl": "{# source #}\n" + MODULE["main.tf"]})
    assert (sorted(planned.left), planned.new) == (["T205", "T206.code-template"], {})


def test_a_template_of_code_that_uses_the_provider_fails_check(tmp_path):
    write_tree(tmp_path, {"main.tf": "", "build/main.tf.j2": "{% if on %}\n" + BLOCK})
    done = codemod(tmp_path, "check")
    assert done.returncode == 1 and "build/main.tf.j2:2: T206" in done.stdout and "No use" not in done.stdout
    assert codemod(tmp_path, "check", "--exclude", "build/").returncode == 0


HEADER = "// TERRAMATE: GENERATED AUTOMATICALLY DO NOT EDIT\n\n"
SYNTHESISED = {"data": {"template_file": {"boot": {"template": "text"}}}}


@pytest.mark.parametrize(
    "files",
    [
        {"cdk.tf.json": json.dumps(SYNTHESISED)},
        {"main.tf.json": json.dumps({"//": "Generated by make. Do not edit."} | SYNTHESISED)},
        {"cdk.tf.json": json.dumps({"provider": {"template": [{}]}})} | LOCK,
        MODULE | {"main.tf": HEADER + MODULE["main.tf"]},
        MODULE | {"main.tf": BLOCK, "outputs.tf": HEADER + READER},
    ],
)
def test_generated_configuration_is_never_edited(files, tmp_path):
    planned = Planned(tmp_path, files)
    assert (set(planned.left), planned.new) == ({"T206.generated-file"}, {})


def test_a_comment_about_generated_things_is_no_header(tmp_path):
    assert Planned(tmp_path, MODULE | {"main.tf": "# The generated user data\n" + MODULE["main.tf"]}).left == []


def test_a_generate_block_is_a_source_whatever_its_comment_says(tmp_path):
    code = f'{HEADER}provider "template" {{}}\n'
    unit = f'generate "p" {{\n  path      = "p.tf"\n  if_exists = "overwrite"\n  contents  = <<EOF\n{code}EOF\n}}\n'
    planned = Planned(tmp_path, MODULE | {"terragrunt.hcl": unit})
    assert planned.left == [] and 'provider "template"' not in (planned.new["terragrunt.hcl"] or "")


def test_the_lock_entry_of_a_unit_whose_module_is_elsewhere_stays(tmp_path):
    unit = {"terragrunt.hcl": 'terraform {\n  source = "tfr:///acme/vpc/aws?version=1.0.0"\n}\n'}
    planned = Planned(tmp_path, unit | LOCK)
    assert planned.left and planned.new == {}


def stale(planned, root):
    found = (finding for finding in planned.findings if finding.code == "T913")
    return {f"{finding.path.removeprefix(f'{root}/')}:{finding.line}": finding.message for finding in found}


def test_stale_text_is_listed_with_its_command(tmp_path):
    target = "terraform apply -target=module.web.data.template_file.boot\n"
    files = under("web", MODULE) | {
        "web/README.md": "<!-- BEGIN_TF_DOCS -->\n| [template\\_file.boot](url) | data source |\n",
        "web/OLD.md": "<!-- BEGINNING OF PRE-COMMIT-TERRAFORM DOCS HOOK -->\n\n| template | n/a |\n",
        "web/notes.tf": "\n# see data.template_file.boot\n",
        "docs/run.md": target,
        "Makefile": target,
        ".github/workflows/ci.yml": f"run: {target}",
        "CHANGELOG.md": target,
        "web/other.md": "template_file.boots and my_template_file.boot\n",
        "db/main.tf": "",
        "db/README.md": target,
    }
    refresh = "terraform-docs markdown table --output-file README.md ."
    by_hand = "mentions a migrated block by its old address"
    assert stale(Planned(tmp_path, files), tmp_path) == {
        "web/README.md:2": f"this table is out of date; in its folder, run `{refresh}`",
        "web/OLD.md:3": "this table is out of date; run `pre-commit run terraform_docs --all-files`",
        **dict.fromkeys(["web/notes.tf:2", "docs/run.md:1", "Makefile:1", ".github/workflows/ci.yml:1"], by_hand),
    }


def test_text_about_a_block_that_stays_is_not_stale(tmp_path):
    kept = "# codemod: ignore\n" + BLOCK.replace('"boot"', '"kept"')
    files = MODULE | {"kept.tf": kept, "README.md": "\n| template | n/a |\n| template_file.kept |\n"}
    assert stale(Planned(tmp_path, files), tmp_path) == {}


def test_text_is_searched_outside_git(tmp_path):
    write_tree(tmp_path, MODULE | {"README.md": "See `data.template_file.boot`.\n"})
    done = codemod(tmp_path, "apply")
    assert done.returncode == 0 and "README.md:1" in done.stdout
