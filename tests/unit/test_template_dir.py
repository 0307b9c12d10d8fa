"""What template_dir kept right for the life of a stack: its files, its id, its secrets and its modes."""

import json
import subprocess

import pytest

from codemod.project import git_index
from codemod.transforms.checks import unknown_modes
from support import Engine, codemod, write_tree
from support.planning import Planned, folder_block, under

FOLDER = {"main.tf": folder_block(), "conf/a": "a"}
DIR = "template_dir.conf.destination_dir"


def resource(name="server", value="1", *, early=False, kind="terraform_data"):
    lifecycle = "  lifecycle {\n    create_before_destroy = true\n  }\n" * early
    return f'resource "{kind}" "{name}" {{\n  triggers_replace = {value}\n{lifecycle}}}\n'


def call(name, arguments="", source=None):
    return f'module "{name}" {{\n  source = "{source or "./" + name}"\n  {arguments}\n}}\n'


def output(value, name="out"):
    return f'output "{name}" {{\n  value = {value}\n}}\n'


VARIABLE = 'variable "in" {\n  default = ""\n}\n'
EARLY = resource(early=True)
INHERITED = {
    "reader": FOLDER | {"use.tf": resource(value=DIR, early=True)},
    "chain": FOLDER
    | {
        "use.tf": f"locals {{\n  dir = {DIR}\n}}\n"
        + resource("between", "local.dir")
        + resource(value="terraform_data.between.id", early=True)
    },
    "depends_on": FOLDER | {"use.tf": resource(value="1\n  depends_on = [template_dir.conf]", early=True)},
    "override": FOLDER | {"use.tf": resource(value=DIR), "override.tf": EARLY.replace("triggers_replace", "input")},
    "into a child": FOLDER
    | {"use.tf": call("app", f"in = {DIR}"), "app/main.tf": VARIABLE + resource(value="var.in", early=True)},
    "out of a child": under("app", FOLDER | {"out.tf": output(DIR)})
    | {"main.tf": call("app") + resource(value="module.app.out", early=True)},
    "a whole child": under("app", FOLDER)
    | {"main.tf": call("app") + resource(value="1\n  depends_on = [module.app]", early=True)},
    "a call's depends_on": FOLDER
    | {"use.tf": call("app", "depends_on = [template_dir.conf]"), "app/main.tf": call("db"), "app/db/main.tf": EARLY},
    "a call's count": FOLDER | {"use.tf": call("app", f'count = {DIR} == "" ? 0 : 1'), "app/main.tf": EARLY},
}
NOT_INHERITED = {
    "unrelated": FOLDER | {"use.tf": resource("reader", DIR) + EARLY},
    "turned off": FOLDER | {"use.tf": resource(value=DIR, early=True).replace("true", "false")},
    "a dependency": {
        "main.tf": folder_block(destination='"out/${terraform_data.server.triggers_replace}"') + EARLY + output(DIR),
        "conf/a": "a",
    },
    "another variable": FOLDER | {"use.tf": call("app", f"in = {DIR}"), "app/main.tf": VARIABLE + EARLY},
    "another output": under("app", FOLDER | {"out.tf": output(DIR) + output("1", "other")})
    | {"main.tf": call("app") + resource(value="module.app.other", early=True)},
}


@pytest.mark.parametrize("name", INHERITED)
def test_inherited_create_before_destroy_leaves_the_block(name, tmp_path):
    assert Planned(tmp_path, INHERITED[name], unsafe_fixes=True).left == ["T407.create-before-destroy"]


@pytest.mark.parametrize("name", NOT_INHERITED)
def test_create_before_destroy_elsewhere_stops_nothing(name, tmp_path):
    assert Planned(tmp_path, NOT_INHERITED[name]).left == []


@pytest.mark.parametrize("name", INHERITED | NOT_INHERITED)
def test_terraform_agrees_on_what_inherits(name, terraform, tmp_path):
    terraform.apply(write_tree(tmp_path, (INHERITED | NOT_INHERITED)[name]))
    resources = json.loads((tmp_path / "terraform.tfstate").read_text())["resources"]
    (instance,) = next(found["instances"] for found in resources if found["type"] == "template_dir")
    assert instance.get("create_before_destroy", False) == (name in INHERITED)


def test_create_before_destroy_passes_through_a_provider(tmp_path):
    use = f'provider "kubernetes" {{\n  config_path = {DIR}\n}}\n' + call("app")
    files = FOLDER | {"use.tf": use, "app/main.tf": resource(kind="kubernetes_job", early=True)}
    assert Planned(tmp_path, files).left == ["T407.create-before-destroy"]


def test_create_before_destroy_goes_with_a_migrated_template_file(tmp_path):
    block = f'resource "template_file" "boot" {{\n  template = "$${{d}}"\n  vars = {{ d = {DIR} }}\n'
    block += "  lifecycle {\n    create_before_destroy = true\n  }\n}\n"
    assert Planned(tmp_path, FOLDER | {"use.tf": block}).left == []
    assert Planned(tmp_path, {"use.tf": "# codemod: ignore\n" + block}).left == ["T407.create-before-destroy"]


def test_a_module_from_elsewhere_is_read_or_vouched_for(tmp_path):
    assert Planned(tmp_path, FOLDER | {"use.tf": call("app", f"in = {DIR}", "acme/app/aws")}).left == [
        "T407.remote-module"
    ]
    assert Planned(tmp_path, {}, assume=("T407",)).left == []
    manifest = {"Modules": [{"Key": "app", "Source": "acme/app/aws", "Dir": ".terraform/modules/app"}]}
    copy = {"modules.json": json.dumps(manifest), "app/main.tf": VARIABLE + resource(value="var.in")}
    assert Planned(tmp_path, under(".terraform/modules", copy)).left == []
    early = {".terraform/modules/app/main.tf": VARIABLE + resource(value="var.in", early=True)}
    assert Planned(tmp_path, early).left == ["T407.remote-module"]


def test_the_id_follows_names_and_destination(terraform, tmp_path):
    variables = 'variable "to" {\n  default = "out"\n}\nvariable "secret" {\n  default = "s"\n  sensitive = true\n}\n'
    blocks = {
        "one": folder_block(destination='"${var.to}/one"'),
        "many": folder_block(destination='"${var.to}/many${count.index}"\n  count = 2'),
        "hidden": folder_block(destination="var.secret"),
    }
    code = "".join(block.replace('"conf"', f'"{name}"') for name, block in blocks.items())
    code += output("[template_dir.one.id, template_dir.many[1].id, template_dir.hidden.id]")
    write_tree(tmp_path, {"main.tf": variables + code, "conf/a": "a"})
    assert codemod(tmp_path, "apply").returncode == 0
    first = terraform.apply(tmp_path, template=False)["out"]
    (tmp_path / "conf/a").rename(tmp_path / "conf/b")
    renamed = terraform.apply(tmp_path, template=False)["out"]
    moved = terraform.apply(tmp_path, "-var=to=elsewhere", template=False)["out"]
    assert not set(first) & set(renamed)
    assert not set(renamed[:2]) & set(moved)


def test_opentofu_1_9_keeps_a_working_module(toolchain, tmp_path):
    write_tree(tmp_path, FOLDER)
    old_tofu = Engine(toolchain, "1.5/bin/tofu")
    old_tofu.apply(tmp_path)
    assert codemod(tmp_path, "apply", "--terraform-version", "1.9").returncode == 1
    assert codemod(tmp_path, "apply", "--terraform-version", "1.9", "--assume", "T404").returncode == 0
    old_tofu.init(tmp_path)
    old_tofu.run(tmp_path, "validate")


@pytest.mark.parametrize(
    ("template", "left"),
    [
        ('${file("server.key")}', ["T502"]),
        ('%{ if true }${trimspace(filebase64("server.key"))}%{ endif }', ["T502"]),
        ('${rsadecrypt("a", "b")}', ["T502"]),
        ("-----BEGIN EC PRIVATE KEY-----\n" + "A" * 64, ["T502"]),
        ('-----BEGIN EC PRIVATE KEY-----\n${upper("key")}\n-----END EC PRIVATE KEY-----\n', []),
        ('${filesha256("server.key")} $${file("server.key")}', []),
    ],
)
def test_text_that_state_never_held_needs_the_users_word(template, left, tmp_path):
    assert Planned(tmp_path, FOLDER | {"conf/tls": template, "server.key": "key"}).left == left
    assert Planned(tmp_path, {}, assume=("T502",)).left == []


def git(folder, *arguments):
    subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True)
    git_index.forget()


def tracked(folder, files):
    write_tree(folder, files)
    git(folder, "init")
    git(folder, "add", ".")


def dry_run(folder):
    done = codemod(folder, "apply", "--dry-run")
    return done.returncode, done.stdout + done.stderr


def test_a_source_file_that_git_ignores_may_be_a_secret(tmp_path):
    tracked(tmp_path, FOLDER | {".gitignore": "*.env\n"})
    write_tree(tmp_path, {"conf/new": "not added yet"})
    assert dry_run(tmp_path)[0] == 0
    write_tree(tmp_path, {"conf/prod.env": "TOKEN=1"})
    code, report = dry_run(tmp_path)
    assert (code, "T502" in report, "conf/prod.env" in report) == (1, True, True)


@pytest.mark.parametrize("on_disk", [0o600, 0o666, 0o777])
def test_modes_come_from_git_where_it_tracks_the_file(on_disk, tmp_path):
    tracked(tmp_path, FOLDER | {"conf/b": "b", "conf/start": "start"})
    git(tmp_path, "update-index", "--chmod=+x", "conf/start")
    for path in (tmp_path / "conf").iterdir():
        path.chmod(on_disk)
    (write_tree(tmp_path, {"conf/new": "new"}) / "conf/new").chmod(0o640)
    assert 'each.value == "start" ? "0755" : each.value == "new" ? "0640" : "0644"' in dry_run(tmp_path)[1]


def test_a_link_stored_as_text_is_a_link(tmp_path):
    tracked(tmp_path, FOLDER)
    (tmp_path / "conf/b").symlink_to("a")
    git(tmp_path, "add", ".")
    (tmp_path / "conf/b").unlink()
    code, report = dry_run(write_tree(tmp_path, {"conf/b": "a"}))
    assert (code, "conf/b is a link" in report) == (1, True)


def test_without_git_windows_shows_no_modes(tmp_path, monkeypatch):
    monkeypatch.setattr(unknown_modes, "DISK_HAS_MODES", False)
    assert Planned(tmp_path, FOLDER).left == ["T402.untracked-file"]


SOURCE = 'variable "from" {\n  default = "default"\n}\n'


@pytest.mark.parametrize(
    ("source", "script", "left"),
    [
        ("var.from", "prod/start", ["T402.conflicting-modes"]),
        ("var.from", "envs/prod/conf/start", ["T402.conflicting-modes"]),
        ('"${var.from}/conf"', "prod/conf/start", ["T402.conflicting-modes"]),
        ('"${var.from}/conf"', "scripts/start", []),
        ("var.from", "start", []),
        ("var.from", "default/start", []),
    ],
)
def test_a_variable_may_name_a_folder_with_other_modes(source, script, left, tmp_path):
    files = {"main.tf": SOURCE + folder_block(source), "default/conf/a": "a", "plain/b": "b", script: "run"}
    (write_tree(tmp_path, files) / script).chmod(0o755)
    assert Planned(tmp_path, {}).left == left


def test_a_called_module_gets_the_folders_that_its_callers_name(tmp_path):
    files = {"main.tf": call("app", 'from = "default"'), "app/main.tf": SOURCE + folder_block("var.from")}
    (write_tree(tmp_path, files | {"default/a": "a", "scripts/start": "run"}) / "scripts/start").chmod(0o755)
    assert Planned(tmp_path, {}).left == []
