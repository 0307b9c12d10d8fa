import subprocess

import pytest

from codemod.migration.plan import Plan
from codemod.project.options import Options
from codemod.project.repository import Repository
from support import write_tree
from support.planning import BLOCK, MODULE, READER, Planned, named, under

WEB = under("modules/web", MODULE)
BOOT = "data.template_file.boot"
INCLUDE = 'include "root" {\n  path = find_in_parent_folders("root.hcl")\n  expose = true\n}\n'
REMOTE = '"git::https://example.invalid/modules.git//web?ref=v1"'
DECLARATION = 'provider "template" {}\n'
LOCK = 'provider "registry.terraform.io/hashicorp/template" {\n  version = "%s"\n}\n'
FROM_INPUT = {
    "modules/web/main.tf": 'variable "text" {}\n'
    + BLOCK.replace('file("${path.module}/boot.tpl")', "var.text")
    + READER
}


def runs(source='"../../modules//web"'):
    return f"terraform {{\n  source = {source}\n}}\n"


def generate(code, path="generated.tf", name="code"):
    return f'generate "{name}" {{\n  path = "{path}"\n  if_exists = "overwrite"\n  contents = <<EOF\n{code}EOF\n}}\n'


def unit(text=None, name="web"):
    return {f"live/{name}/terragrunt.hcl": text or runs()}


def units_in(root, files):
    return Repository([str(write_tree(root, files | {".git/HEAD": ""}))]).units


@pytest.mark.parametrize(
    ("own", "root"),
    [
        (runs('"../../modules/web"'), ""),
        (runs('"../..//modules/web?ref=v1"'), ""),
        (runs('"${get_repo_root()}/modules//web"'), ""),
        (runs('"${get_path_to_repo_root()}/modules/${basename(get_terragrunt_dir())}"'), ""),
        (runs('"${dirname(find_in_parent_folders("root.hcl"))}/modules/web"'), ""),
        (
            runs('"${include.root.locals.base}//web"'),
            'locals {\n  base = "${get_parent_terragrunt_dir()}/modules"\n}\n',
        ),
        (runs(f'get_env("CI") == "" ? {REMOTE} : "../../modules/web"'), ""),
        (runs('yamldecode(file("../../sources.yaml")).web'), ""),
        (runs('try(read_terragrunt_config("absent.hcl").locals.source, "../../modules/web")'), ""),
        (runs(), runs(REMOTE)),
        ("", runs('"${path_relative_from_include()}/modules//${basename(path_relative_to_include())}"')),
        ("", runs('format("%s/%s", "../../modules", reverse(split("/", get_path_from_repo_root()))[0])')),
    ],
)
def test_a_source_is_followed(own, root, tmp_path):
    files = WEB | unit(INCLUDE + own) | {"root.hcl": root, "sources.yaml": "web: ../../modules/web\n"}
    [found] = units_in(tmp_path, files)
    assert (found.module, found.unread) == (str(tmp_path / "modules/web"), [])


def test_settings_and_dependencies_come_through_includes(tmp_path):
    root = 'terraform_version_constraint = "< 1.6"\nterraform_binary = "terraform"\n'
    root += 'dependencies {\n  paths = ["../dns"]\n}\n'
    own = INCLUDE + runs(REMOTE) + 'terraform_binary = "tofu"\ndependency "db" {\n  config_path = "../db"\n}\n'
    [found] = units_in(tmp_path, unit(own) | {"root.hcl": root})
    assert [found.setting(f"terraform_{name}").value for name in ("version_constraint", "binary")] == ["< 1.6", "tofu"]
    assert found.dependencies == [str(tmp_path / "live/db"), str(tmp_path / "live/dns")]
    assert (found.module, found.remote_source, found.source.line) == (None, REMOTE.strip('"'), 6)


DOUBLING = "".join(f'  a{n + 1} = "${{local.a{n}}}${{local.a{n}}}"\n' for n in range(60))


@pytest.mark.parametrize(
    "text",
    [
        runs('run_cmd("./find-module")'),
        runs('"../absent"'),
        'include {\n  path = get_env("ROOT")\n}\n',
        "terraform {\n",
        runs("local.a") + "locals {\n  a = local.b\n  b = local.a\n}\n",
        runs('read_terragrunt_config("terragrunt.hcl").terraform.source'),
        runs("local.a60") + f'locals {{\n  a0 = "x"\n{DOUBLING}}}\n',
        runs() + 'generate "a" {\n  path = "a.tf"\n  contents = run_cmd("./code")\n}\n',
        runs() + 'generate "a" {\n  path = "a.tf"\n  contents = file("absent.tf")\n}\n',
        runs() + generate('${run_cmd("./code")}\n'),
        runs().encode("utf-16"),
    ],
)
def test_what_cannot_be_resolved_is_reported(text, tmp_path):
    planned = Planned(tmp_path, WEB | unit(text))
    assert (planned.notes, planned.statuses) == (["T930"], {BOOT: "migrated"})


@pytest.mark.parametrize(
    "inputs",
    [
        '{ text = file("boot.tpl") }',
        '{ text = trimspace(file("${get_terragrunt_dir()}/boot.tpl")) }',
        '{ text = "cost $$$${name}" }',
        'merge(dependency.other.outputs, { text = file("boot.tpl") })',
        '{ text = get_env("A") == "" ? "plain" : file("boot.tpl") }',
        'yamldecode(file("inputs.yaml"))',
        '{ text = [for name in [1] : file("boot.tpl")][0] }',
    ],
)
def test_an_input_in_the_old_dialect_keeps_the_block(inputs, tmp_path):
    files = FROM_INPUT | unit(runs() + f"inputs = {inputs}\n") | unit(runs() + 'inputs = { text = "a" }\n', "plain")
    planned = Planned(tmp_path, files | under("live/web", {"boot.tpl": "$$${name}", "inputs.yaml": "text: $$${name}"}))
    assert planned.left == ["T303.old-syntax"]


def test_an_input_of_the_unit_hides_that_of_its_include(tmp_path):
    files = FROM_INPUT | {"root.hcl": 'inputs = { text = file("old.tpl") }\n', "old.tpl": "$$${name}"}
    assert Planned(tmp_path, files | unit(INCLUDE + runs())).left == ["T303.old-syntax"]
    assert Planned(tmp_path, unit(INCLUDE + runs() + 'inputs = { text = "$${name}" }\n')).left == []


@pytest.mark.parametrize("name", ["live/web/terraform.tfvars", "live/common.tfvars"])
def test_the_variable_files_of_a_unit_count(name, tmp_path):
    extra = (
        '  extra_arguments "vars" {\n    optional_var_files = ["${get_terragrunt_dir()}/../common.tfvars"]\n  }\n}\n'
    )
    files = FROM_INPUT | unit(runs().removesuffix("}\n") + extra) | {name: 'text = "$$$${name}"\n'}
    assert Planned(tmp_path, files).left == ["T303.old-syntax"]


def test_a_template_that_only_units_have_is_read(tmp_path):
    files = {"modules/web/main.tf": MODULE["main.tf"], "live/web/boot.tpl": "$$${name}"} | unit()
    planned = Planned(tmp_path, files)
    assert (planned.new["live/web/boot.tpl"], planned.notes) == ('${"$$"}${name}', ["T903"])


def test_a_shared_declaration_stays_while_any_unit_may_need_it(tmp_path):
    files = WEB | {"root.hcl": generate(DECLARATION)} | unit(INCLUDE + runs())
    assert Planned(tmp_path, files).new["root.hcl"] == generate("")
    remote = Planned(tmp_path, unit(INCLUDE + runs(REMOTE), "other"))
    assert (list(remote.new), remote.left) == (["modules/web/main.tf"], ["T203.provider-passed"])
    kept = under("modules/db", MODULE | {"main.tf": "# codemod: ignore\n" + BLOCK})
    assert "root.hcl" not in Planned(tmp_path, kept | unit(INCLUDE + runs('"../../modules/db"'), "other")).new


def test_the_lock_files_of_units_follow_their_module(tmp_path):
    locks = {f"live/{name}/.terraform.lock.hcl": LOCK % version for name, version in [("a", "2.1.2"), ("b", "2.2.0")]}
    files = WEB | locks | unit(name="a") | unit(name="b") | {"modules/web/boot.tpl": "$$ ${name}"}
    assert sorted(Planned(tmp_path, files).new) == [*locks, "modules/web/main.tf"]
    assert Planned(tmp_path, {}, skip=("template-file",)).new == {}


def test_a_file_that_a_generate_block_copies_is_edited_and_never_deleted(tmp_path):
    root = 'generate "a" {\n  path = "a.tf"\n  contents = file("shared/provider.txt")\n}\n'
    files = WEB | unit(INCLUDE + runs()) | {"root.hcl": root, "shared/provider.txt": DECLARATION}
    assert Planned(tmp_path, files).new["shared/provider.txt"] == ""


@pytest.mark.parametrize(
    "root",
    [
        'generate "a" {\n  path = "a.tf"\n  contents = "provider \\"template\\" {}"\n}\n',
        'generate "a" {\n  path = "a.tf"\n  contents = templatefile("a.tftpl", {})\n}\n',
        'generate = { a = { path = "a.tf", contents = file("a.tftpl") } }\n',
        generate("${local.code}\n") + 'locals {\n  code = file("a.tftpl")\n}\n',
        generate(DECLARATION, "versions_override.tf"),
    ],
)
def test_computed_code_that_names_the_provider_is_left_to_a_person(root, tmp_path):
    assert Planned(tmp_path, WEB | unit(INCLUDE + runs()) | {"root.hcl": root, "a.tftpl": DECLARATION}).left == [
        "T230.computed-contents"
    ]


def test_a_generate_block_that_no_unit_was_traced_to_is_reported(tmp_path):
    assert Planned(tmp_path, WEB | unit() | {"other.hcl": generate(DECLARATION)}).left == ["T230.no-unit"]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (unit(runs() + generate("host $${name}\n", "boot.tpl")), "T231.generated-template"),
        (
            unit(runs() + generate('data "template_file" "boot" {\n  vars = {}\n}\n', "override.tf")),
            "T231.unit-reference",
        ),
        (unit(runs('run_cmd("./find-module")')) | {"live/web/extra.tf": READER}, "T231.unit-reference"),
        (
            unit()
            | unit(name="b")
            | {"live/b/override.tf": 'data "template_file" "boot" {\n  vars = { name = 1 }\n}\n'},
            "T231.conflicting-units",
        ),
        (
            unit(runs() + 'inputs = { sum = filemd5("boot.tpl") }\n') | {"live/web/boot.tpl": "$$${name}"},
            "T231.shared-template",
        ),
    ],
)
def test_a_block_that_a_unit_changes_out_of_sight_stays(files, cause, tmp_path):
    planned = Planned(tmp_path, WEB | files)
    assert (planned.new, cause in planned.left) == ({}, True)


def test_a_template_that_terragrunt_fills_in_stays(tmp_path):
    code = 'data "template_file" "a" {\n  template = "${local.text}"\n}\n'
    planned = Planned(tmp_path, unit(generate(code)))
    assert [(named(finding), finding.line) for finding in planned.findings] == [("T231.computed-block", 5)]


def test_generated_code_that_terragrunt_completes_stops_nothing(tmp_path):
    code = 'terraform {\n  required_version = "${local.a}"\n  ${local.b}\n}\n'
    code += 'provider "aws" {\n  %{ if local.c }a = 1%{ else }a = 2%{ endif }\n}\n'
    files = FROM_INPUT | unit(INCLUDE + runs() + 'inputs = { text = "a" }\n') | {"root.hcl": generate(code)}
    planned = Planned(tmp_path, files)
    assert (list(planned.new), planned.left) == (["modules/web/main.tf"], [])


@pytest.mark.parametrize("spell", [lambda text: text.replace("\n", "\r\n"), lambda text: "\ufeff" + text.rstrip()])
def test_generated_code_keeps_line_ends_and_a_byte_order_mark(spell, tmp_path):
    files = {"live/web/boot.tpl": "é ${name}"}
    text = generate(DECLARATION, name="a") + generate(MODULE["main.tf"].replace("${", "$${"), "main.tf")
    clean = Planned(tmp_path, files | unit(text)).new["live/web/terragrunt.hcl"]
    assert 'templatefile("$${path.module}/boot.tpl"' in clean
    assert Planned(tmp_path, unit(spell(text))).new == {"live/web/terragrunt.hcl": spell(clean)}


def test_only_the_given_paths_are_written(tmp_path):
    of_units = Planned(tmp_path, WEB | unit(), "live")
    assert (of_units.new, of_units.left) == ({}, ["T103.file-out-of-scope"])
    assert list(Planned(tmp_path, {}, "modules").new) == ["modules/web/main.tf"]
    assert Planned(tmp_path, {"live/web/extra.tf": READER.replace('"boot"', '"a"')}, "modules").left == [
        "T103.file-out-of-scope"
    ]


@pytest.mark.parametrize(("text", "left"), [("$$$${name}", ["T231.dependency-template"]), ("$${name}", [])])
def test_a_template_that_a_dependency_gives_is_read(text, left, tmp_path):
    own = 'dependency "texts" {\n  config_path = "../texts"\n}\ninputs = { text = dependency.texts.outputs.all.boot }\n'
    files = FROM_INPUT | unit(runs() + own) | unit(runs() + 'inputs = { text = "a" }\n', "plain")
    files |= unit(runs('"../../modules/texts"'), "texts")
    files["modules/texts/main.tf"] = f'output "all" {{\n  value = {{ boot = "{text}" }}\n}}\n'
    assert Planned(tmp_path, files).left == left


@pytest.mark.parametrize("path", ["modules/web", "live/web"])
def test_units_of_other_modules_are_read_only_if_they_share_a_declaration(path, tmp_path):
    files = WEB | under("modules/db", MODULE) | {"modules/site/main.tf": 'module "web" {\n  source = "../web"\n}\n'}
    for name in ("web", "db", "site"):
        files |= unit(INCLUDE + runs(f'"../../modules//{name}"'), name)
    for root, read in [("", ["site", "web"]), (generate(DECLARATION), ["db", "site", "web"])]:
        write_tree(tmp_path, files | {"root.hcl": root, ".git/HEAD": ""})
        assert [found.folder for found in Repository([str(tmp_path / path)]).units] == [
            str(tmp_path / "live" / name) for name in read
        ]


def test_an_ignored_file_from_an_earlier_run_holds_nothing_back(tmp_path):
    earlier = {".gitignore": "generated.tf\n", "live/web/generated.tf": DECLARATION + BLOCK.replace('"boot"', '"a"')}
    planned = Planned(tmp_path, under("live/web", MODULE) | unit(generate(DECLARATION)) | earlier)
    assert (planned.new["live/web/terragrunt.hcl"], planned.statuses) == (generate(""), {BOOT: "migrated"})


@pytest.mark.parametrize(
    "files", [unit() | {"live/web/child/a.tf": READER}, unit(runs() + generate(READER, "child/a.tf"))]
)
def test_code_that_a_unit_puts_into_a_child_module_keeps_its_block(files, tmp_path):
    parent = {"modules/web/main.tf": 'module "child" {\n  source = "./child"\n}\n'}
    planned = Planned(tmp_path, parent | under("modules/web/child", MODULE) | files)
    assert (planned.new, "T231.unit-reference" in planned.left) == ({}, True)


def in_a_clone(root, files, *paths, origin="git@example.invalid:acme/infra.git"):
    subprocess.run(["git", "init", "-q", root], check=True)
    write_tree(root, {".git/config": f'[remote "origin"]\n\turl = {origin}\n'} | files)
    migrations = list(Plan([str(root / path) for path in paths or ["."]], Options()))
    return [named(finding) for migration in migrations for finding in migration.findings if finding.level != "note"]


OWN = '"git::https://example.invalid/acme/infra.git//modules/web?ref=v1"'


@pytest.mark.parametrize(
    ("source", "is_own"),
    [
        (OWN, True),
        ('"git@example.invalid:Acme/infra//modules/web"', True),
        ('"git::ssh://git@example.invalid:2222/acme/infra.git//modules//web?ref=v1"', True),
        ('"example.invalid/acme/infra/modules/web"', True),
        (OWN.replace("infra", "infra-old"), False),
        (OWN.replace("example", "other"), False),
    ],
)
def test_a_unit_that_downloads_this_repository_is_a_caller(source, is_own, tmp_path):
    def left(name, source):
        return in_a_clone(
            tmp_path / name, FROM_INPUT | unit(runs(source) + 'inputs = { text = "$${list(name)[0]}" }\n')
        )

    as_local, as_stranger = left("local", '"../../modules/web"'), left("stranger", REMOTE)
    assert as_local != as_stranger
    assert left("remote", source) == (as_local if is_own else as_stranger)


def test_a_unit_that_runs_a_release_of_this_repository_keeps_what_the_release_needs(tmp_path):
    files = WEB | unit(runs(OWN))
    assert in_a_clone(tmp_path / "lock", files | {"live/web/.terraform.lock.hcl": LOCK % "2.2.0"}) == [
        "T203.provider-passed"
    ]
    assert in_a_clone(tmp_path / "reader", files | {"live/web/more.tf": READER}) == ["T231.unit-reference"]
    assert in_a_clone(tmp_path / "alone", files, "live") == []


CLONE = {
    ".git/HEAD": "ref: refs/heads/main\n",
    ".git/config": '[remote "origin"]\n\turl = git@example.invalid:acme/infra.git\n',
    ".git/objects/keep": "",
    ".git/refs/keep": "",
}
OWN_LOCAL = "locals {\n  boot = 1\n}\n"


@pytest.mark.parametrize(
    "files",
    [
        unit(runs(OWN)) | {"live/web/more.tf": OWN_LOCAL},
        unit(runs(OWN) + generate(OWN_LOCAL)),
        unit(runs() + 'generate "x" {\n  path = "x.tf"\n  contents = lower("locals {\\n  boot = 1\\n}")\n}\n'),
    ],
    ids=["a file over a release", "generated over a release", "computed"],
)
def test_a_new_local_avoids_the_names_in_code_that_a_unit_adds(files, tmp_path):
    assert "local.boot_rendered" in Planned(tmp_path, CLONE | WEB | files).new["modules/web/main.tf"]


@pytest.mark.parametrize("source", ['"../../modules//web"', OWN])
def test_a_module_gets_no_second_required_providers_block(source, tmp_path):
    code = 'data "template_cloudinit_config" "a" {\n  part {\n    content = "x"\n  }\n}\n'
    requirements = 'terraform {\n  required_providers {\n    null = { source = "hashicorp/null" }\n  }\n}\n'
    planned = Planned(tmp_path, CLONE | {"modules/web/main.tf": code} | unit(runs(source) + generate(requirements)))
    assert "required_providers" not in planned.new["modules/web/main.tf"]
    [note] = (finding for finding in planned.findings if finding.cause == "T908.new-provider")
    assert note.path.endswith("terragrunt.hcl")
    assert note.message == 'modules/web should require cloudinit ">= 2.3.2, <= 2.4.0"'
