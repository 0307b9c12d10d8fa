"""The provider's declarations go once nothing needs them, and never while a plan would fail without them."""

import json
import textwrap

import pytest

from codemod.analysis.state_holds import HOLD_COMMENT
from support import codemod, read_tree, write_tree

DATA = 'data "template_file" "t" {\n  template = "x"\n}\n'
STAYS = "# codemod: ignore\n" + DATA
DIR = 'resource "template_dir" "d" {\n  source_dir      = "${path.module}/src"\n  destination_dir = "out"\n}\n'
RESOURCE = 'resource "template_file" "r" {\n  template = "x"\n}\n'
CLOUDINIT = 'data "template_cloudinit_config" "c" {\n  gzip = false\n  part {\n    content = "x"\n  }\n}\n'
GZIPPED = CLOUDINIT.replace("  gzip = false\n", "")
GZIP_RANGE = ">= 2.3.2, <= 2.4.0"
DEFAULT = 'provider "template" {}\n'
ALIASED = 'provider "template" {\n  alias = "a"\n}\n'
ENTRY = 'template = {\n  source = "hashicorp/template"\n}'
WITH_ALIASES = 'template = {\n  source                = "hashicorp/template"\n  configuration_aliases = [template.b]\n}'
NULL = 'null = {\n  source = "hashicorp/null"\n}'
LOCK = ".terraform.lock.hcl"


def required(*entries):
    body = textwrap.indent("\n".join(entries), "    ")
    return f"terraform {{\n  required_providers {{\n{body}\n  }}\n}}\n"


def locked(*names, host="registry.terraform.io"):
    entries = (f'provider "{host}/hashicorp/{name}" {{\n  version = "2.2.0"\n}}\n' for name in names)
    return "# This file is maintained automatically.\n\n" + "\n".join(entries)


def call(name, *passed, source=None):
    body = "".join(f"    {line}\n" for line in passed)
    providers = f"  providers = {{\n{body}  }}\n" if passed else ""
    return f'module "{name}" {{\n  source = "{source or "./" + name}"\n{providers}}}\n'


def downloaded(key, code):
    record = {"Key": key, "Source": REMOTE, "Dir": f".terraform/modules/{key}"}
    return {".terraform/modules/modules.json": json.dumps({"Modules": [record]}), f"{record['Dir']}/main.tf": code}


def migrate(folder, files, *arguments, status=0):
    """The tree after `codemod apply`, which a second run must leave alone, and the report."""
    write_tree(folder, files)
    done = codemod(folder, "apply", *arguments)
    assert done.returncode == status, done.stdout + done.stderr
    tree = read_tree(folder)
    assert codemod(folder, "apply", *arguments).returncode == status
    assert read_tree(folder) == tree
    return {name: data.decode() for name, data in tree.items()}, done.stdout


@pytest.mark.parametrize(
    ("entry", "other"),
    [
        (ENTRY, NULL),
        ('template = "~> 2.1"', 'null = "~> 3.0"'),
        ('template = {\n  version = "2.2.0"\n}', NULL),
        ('tpl = {\n  source = "registry.terraform.io/hashicorp/template"\n}', NULL),
        ('template = {\n  source = "cloudposse/template"\n}', NULL),
    ],
)
def test_a_requirement_goes_in_every_spelling(tmp_path, entry, other):
    tree, _ = migrate(tmp_path, {"main.tf": DATA, "versions.tf": required(other, entry)})
    assert tree["versions.tf"] == required(other)


def test_emptied_blocks_and_files_go_too(tmp_path):
    settings = 'terraform {\n  required_version = ">= 1.0"\n\n  required_providers {\n    template = "2.2.0"\n  }\n}\n'
    files = {"a/main.tf": DATA, "a/versions.tf": required(ENTRY) + "\n" + DEFAULT + "\n" + ALIASED}
    tree, _ = migrate(tmp_path, files | {"b/main.tf": DATA, "b/versions.tf": settings})
    assert "a/versions.tf" not in tree
    assert tree["b/versions.tf"] == 'terraform {\n  required_version = ">= 1.0"\n}\n'


@pytest.mark.parametrize(
    ("entry", "code", "successor"),
    [
        (ENTRY, DIR, 'local = {\n      source  = "hashicorp/local"\n      version = ">= 1.4"\n    }'),
        ('template = "2.2.0"', DIR, 'local = ">= 1.4"'),
        (
            ENTRY,
            GZIPPED,
            f'cloudinit = {{\n      source  = "hashicorp/cloudinit"\n      version = "{GZIP_RANGE}"\n    }}',
        ),
        ('template = "2.2.0"', GZIPPED, f'cloudinit = "{GZIP_RANGE}"'),
        ('template = "2.2.0"', CLOUDINIT, 'cloudinit = ">= 2.3.2"'),
    ],
)
def test_the_successor_is_declared_in_the_same_spelling(tmp_path, entry, code, successor):
    tree, _ = migrate(tmp_path, {"main.tf": code, "src/a": "x", "versions.tf": required(entry)})
    assert f"  required_providers {{\n    {successor}\n  }}\n" in tree["versions.tf"]


@pytest.mark.parametrize("settings", ["", 'terraform {\n  required_version = ">= 1.0"\n}\n'])
def test_gzip_gets_its_range_where_no_provider_is_declared(tmp_path, settings):
    tree, _ = migrate(tmp_path, {"main.tf": settings + GZIPPED})
    assert tree["main.tf"].count("terraform {") == 1
    assert f'      version = "{GZIP_RANGE}"\n' in tree["main.tf"]


@pytest.mark.parametrize(("pin", "declared"), [("2.2.0", "<= 2.4.0"), (">= 2.5", ">= 1.0")])
def test_the_range_contradicts_no_other_module(tmp_path, pin, declared):
    child = required('template = "2.2.0"') + GZIPPED
    tree, _ = migrate(tmp_path, {"main.tf": required(f'cloudinit = "{pin}"') + call("m"), "m/main.tf": child})
    assert f'cloudinit = "{declared}"' in tree["m/main.tf"]


@pytest.mark.parametrize("host", ["registry.terraform.io", "registry.opentofu.org"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_lock_entry_goes(tmp_path, host, newline):
    lock = locked("null", "template", "tls", host=host).replace("\n", newline)
    tree, _ = migrate(tmp_path, {"main.tf": call("m"), "m/main.tf": DATA, LOCK: lock})
    assert tree[LOCK] == locked("null", "tls", host=host).replace("\n", newline)


def test_hand_overs_go_with_the_aliases_they_serve(tmp_path):
    root = ALIASED + call("m", "template.b = template.a") + call("n", "null     = null", "template = template.a")
    child = required(WITH_ALIASES) + DATA.replace("{\n", "{\n  provider = template.b\n")
    tree, _ = migrate(tmp_path, {"main.tf": root, "m/main.tf": child, "n/main.tf": DATA})
    assert tree["main.tf"].replace("null     =", "null =") == call("m") + call("n", "null = null")
    assert "template" not in tree["m/main.tf"].replace("template_file", "")


def test_json_and_test_files_are_cleaned(tmp_path):
    root = {
        "terraform": {"required_providers": {"tpl": {"source": "hashicorp/template"}}},
        "provider": {"tpl": [{"alias": "a"}]},
        "module": {"m": {"source": "./m", "providers": {"template": "tpl.a"}}},
    }
    test = 'mock_provider "tpl" {}\n\nrun "a" {\n  command = plan\n}\n'
    tree, _ = migrate(tmp_path, {"main.tf.json": json.dumps(root), "m/main.tf": DATA, "tests/a.tftest.hcl": test})
    assert json.loads(tree["main.tf.json"]) == {"module": {"m": {"source": "./m"}}}
    assert tree["tests/a.tftest.hcl"] == 'run "a" {\n  command = plan\n}\n'


def test_a_block_that_stays_keeps_the_provider_in_its_callers_only(tmp_path):
    kept = {"m/main.tf": required(ENTRY) + STAYS, LOCK: locked("template")}
    root = required(ENTRY) + DEFAULT + call("m", "template = template")
    files = {"main.tf": root + call("n", "template = template"), "n/main.tf": DATA, "n/versions.tf": required(ENTRY)}
    tree, _ = migrate(tmp_path, kept | files)
    assert kept.items() <= tree.items()
    assert tree["main.tf"] == root + call("n")
    assert "n/versions.tf" not in tree


def test_skipping_the_rule_keeps_every_declaration(tmp_path):
    kept = {"versions.tf": required(ENTRY) + DEFAULT, LOCK: locked("template")}
    tree, _ = migrate(tmp_path, kept | {"main.tf": DATA}, "--skip", "provider-cleanup")
    assert kept.items() <= tree.items()
    assert "locals" in tree["main.tf"]


@pytest.mark.parametrize(
    "code",
    [
        required('template = {\n  source = "acme/stencil"\n}') + DEFAULT,
        required('template = {\n  source = "acme/template"\n}') + DEFAULT + 'resource "template_page" "p" {}\n',
    ],
)
def test_another_provider_of_the_same_name_stays(tmp_path, code):
    assert migrate(tmp_path, {"main.tf": code})[0] == {"main.tf": code}


def test_a_linked_file_stays_while_one_of_its_modules_needs_it(tmp_path):
    root = ALIASED + call("a", "template.b = template.a")
    write_tree(tmp_path, {"a/main.tf": DATA, "b/main.tf": STAYS, "b/versions.tf": required(WITH_ALIASES)})
    (tmp_path / "a/versions.tf").symlink_to("../b/versions.tf")
    tree, _ = migrate(tmp_path, {"main.tf": root})
    assert (tree["main.tf"], tree["a/versions.tf"]) == (root, required(WITH_ALIASES))


def test_a_hand_over_stays_while_an_excluded_module_needs_it(tmp_path):
    files = {"main.tf": ALIASED + call("m", "template.b = template.a"), "m/main.tf": required(WITH_ALIASES)}
    assert migrate(tmp_path, files, "--exclude", "m")[0] == files


def test_a_local_name_stays_while_a_caller_out_of_reach_uses_it(tmp_path):
    kept = {
        "main.tf": DEFAULT + call("m", "tpl = template"),
        "m/versions.tf": required('tpl = {\n  source = "hashicorp/template"\n}'),
    }
    tree, report = migrate(tmp_path, kept | {"m/main.tf": DATA}, "m")
    assert kept.items() <= tree.items()
    assert "T908.declaration" in report


REMOTE = "example/m/null"


def test_a_remote_module_keeps_what_it_is_handed(tmp_path):
    kept = {"main.tf": required(ENTRY) + ALIASED + call("m", "template = template.a", source=REMOTE)}
    tree, report = migrate(tmp_path, kept | {"t.tf": DATA}, status=1)
    assert kept.items() <= tree.items()
    assert "T203.provider-passed" in report


@pytest.mark.parametrize("code", [DATA, required(ENTRY)])
def test_a_downloaded_user_keeps_the_provider_and_is_named(tmp_path, code):
    kept = {"main.tf": required(ENTRY) + call("m", source=REMOTE), LOCK: locked("template")}
    tree, report = migrate(tmp_path, kept | downloaded("m", code), status=1)
    assert tree == kept
    assert "module.m" in report
    assert "hunter2" not in report


def test_the_download_of_a_deleted_call_keeps_nothing(tmp_path):
    tree, _ = migrate(tmp_path, {"main.tf": DATA, "versions.tf": required(ENTRY)} | downloaded("m", DATA))
    assert "versions.tf" not in tree


@pytest.mark.parametrize("inside", ["", "inner"])
def test_a_hand_over_goes_once_the_download_is_free_of_the_provider(tmp_path, inside):
    caller = DEFAULT + call("m", "template = template", source=REMOTE)
    files = {"main.tf": call("inner"), "inner/main.tf": caller} if inside else {"main.tf": caller}
    tree, _ = migrate(tmp_path, files | downloaded(f"{inside}.m".lstrip("."), "locals {}\n"))
    assert tree[f"{inside}/main.tf".lstrip("/")] == call("m", source=REMOTE)


def test_only_the_block_that_served_a_resource_is_held(tmp_path):
    files = {"main.tf": call("m") + call("n"), "m/src/a": "x", "m/main.tf": DIR, "n/main.tf": DATA}
    tree, report = migrate(tmp_path, files | {"m/provider.tf": DEFAULT, "n/provider.tf": DEFAULT}, status=1)
    assert f'provider "template" {{\n  {HOLD_COMMENT}\n}}\n' in tree["m/provider.tf"]
    assert "n/provider.tf" not in tree
    assert "codemod state --apply" in report


@pytest.mark.parametrize(
    ("folder", "is_held"), [("live", False), ("modules/boot", True), ("terraform-null-boot", True)]
)
def test_a_default_block_is_held_where_other_repositories_call_the_module(tmp_path, folder, is_held):
    top = tmp_path / folder if "terraform" in folder else tmp_path
    (top / ".git").mkdir(parents=True)
    files = {f"{folder}/main.tf": DEFAULT + DIR, f"{folder}/src/a": "x"}
    tree, _ = migrate(tmp_path, files, status=int(is_held))
    assert ('provider "template"' in tree[f"{folder}/main.tf"]) == is_held


def test_a_default_block_shared_with_a_root_goes(tmp_path):
    write_tree(
        tmp_path, {"live/config.tf": DEFAULT + "locals {}\n", "modules/job/main.tf": DIR, "modules/job/src/a": ""}
    )
    (tmp_path / "modules/job/config.tf").symlink_to("../../live/config.tf")
    assert migrate(tmp_path, {})[0]["live/config.tf"] == "locals {}\n"


def test_a_block_in_json_is_held_without_a_comment(tmp_path):
    files = {"provider.tf.json": '{"provider": {"template": {"alias": "a"}}}\n', "m/src/a": "x", "m/main.tf": DIR}
    tree, _ = migrate(tmp_path, files | {"main.tf": call("m", "template = template.a")}, status=1)
    assert tree["provider.tf.json"] == files["provider.tf.json"]


def stack_with_every_kind_of_provider_block(code):
    """One child for each way to reach a provider block that is not the root's default one."""
    chosen = code.replace("{\n", "{\n  provider = template.b\n")
    children = {
        "own": (DEFAULT, code, []),
        "handed": ("", code, ["template = template.a"]),
        "proxy": (DEFAULT, code, ["template = template.a"]),
        "aliases": (required(WITH_ALIASES), chosen, ["template.b = template.a"]),
        "middle": (DEFAULT, call("inner"), []),
    }
    files = {"provider.tf": ALIASED, "middle/inner/main.tf": code, "middle/inner/src/a": "x"}
    files["main.tf"] = "".join(call(name, *passed) for name, (_, _, passed) in children.items())
    for name, (declaration, body, _) in children.items():
        files |= {f"{name}/provider.tf": declaration, f"{name}/src/a": "x"}
        files[f"{name}/main.tf"] = body.replace('"out"', f'"out-{name}"')
    return files


@pytest.mark.parametrize("name", ["terraform", "tofu"])
def test_data_sources_in_state_need_no_provider_block(request, tmp_path, name):
    engine = request.getfixturevalue(name)
    engine.apply(write_tree(tmp_path, stack_with_every_kind_of_provider_block(DATA)))
    tree, _ = migrate(tmp_path, {})
    assert not [path for path, text in tree.items() if "template" in text.replace("template_file", "")]
    engine.init(tmp_path)
    engine.run(tmp_path, "plan", "-detailed-exitcode")


@pytest.mark.parametrize(("name", "code"), [("terraform", DIR), ("tofu", DIR), ("terraform", RESOURCE)])
def test_a_plan_works_before_and_after_the_resources_leave_state(request, tmp_path, name, code):
    engine, stack = request.getfixturevalue(name), tmp_path / "stack"
    engine.apply(write_tree(stack, stack_with_every_kind_of_provider_block(code)))
    tree, _ = migrate(stack, {}, status=1)
    held = [path for path, text in tree.items() if HOLD_COMMENT in text]
    assert held == ["middle/provider.tf", "own/provider.tf", "provider.tf"]
    engine.init(stack)
    engine.run(stack, "plan")

    done = codemod(stack, "state", "--apply", "--engine", engine.binary, env={"XDG_STATE_HOME": str(tmp_path)})
    assert done.returncode == 0, done.stdout + done.stderr
    assert all(f"{path}:" in done.stdout for path in held)
    engine.run(stack, "plan")

    for path in held:
        (stack / path).unlink()
    migrate(stack, {})
    engine.init(stack, template=False)
    engine.run(stack, "plan")
