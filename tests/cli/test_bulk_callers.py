"""In `codemod bulk` a listed caller counts as a caller, and none of its values reaches another repository."""

import json
import shutil

import pytest

from support import codemod, write_tree
from support.bulk import BRANCH, Site
from support.verify import mirror_settings

LIBRARY = {
    "boot.tpl": "token=${token}\n",
    "main.tf": """variable "token" {}

data "template_file" "boot" {
  template = file("${path.module}/boot.tpl")
  vars     = { token = var.token }
}

resource "terraform_data" "config" {
  input = data.template_file.boot.rendered
}
""",
}
SECRET = 'variable "token" {\n  default   = "DECOY"\n  sensitive = true\n}\n'
SERVER = {
    "my app/main.tf": """data "local_file" "image" {
  filename = "${path.module}/main.tf"
}

resource "terraform_data" "server" {
  triggers_replace = data.local_file.image.content
}
""",
    "app.tf": 'module "app" {\n  source     = "./my app"\n  depends_on = [module.base]\n}\n',
}


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def released(site, name, files):
    remote = site.remote(name, files)
    site.release(remote, "v1.0.0")
    return remote


def call(remote, arguments="token = var.token"):
    return f'module "base" {{\n  source = "git::{remote.as_uri()}?ref=v1.0.0"\n  {arguments}\n}}\n'


def library_and_caller(site):
    library = released(site, "library", LIBRARY)
    live = site.remote("live", SERVER | {"main.tf": SECRET + call(library)})
    site.list(library, live)
    return library, live


def written(site):
    return "".join(path.read_text() for path in [*site.work.glob("report.*"), *site.work.glob("results/*")])


def test_a_callers_secret_leaves_the_block_and_both_are_told(site):
    library, live = library_and_caller(site)
    site.bulk("--push", expect=1)
    assert site.statuses == ["unchanged", "waiting"]
    risk = f"terraform_data.server at my app/main.tf:5 in {live} may be replaced"
    assert risk in site.markdown(0) and risk in site.markdown(1)
    assert [[risk["cause"] for risk in row["caller_risks"]] for row in site.rows] == [
        ["T403.sensitive-update"],
        ["T403.sensitive-update"],
    ]
    assert "DECOY" not in written(site) and ".scratch" not in written(site)

    site.bulk("--open-prs", "--assume", "T403", expect=1)
    site.release(library, "v1.1.0")
    shutil.rmtree(site.work)
    site.bulk("--open-prs", "--raise-pins")
    assert [risk in pull["body"] for pull in site.hub["pulls"]] == [True, True]


def test_a_secret_is_followed_through_a_repository_between(site):
    library = released(site, "library", LIBRARY)
    middle = released(site, "middle", {"main.tf": 'variable "token" {}\n' + call(library)})
    site.list(library, middle, site.remote("live", SERVER | {"main.tf": SECRET + call(middle)}))
    site.bulk("--dry-run", expect=1)
    assert site.statuses == ["unchanged", "waiting", "waiting"]
    assert ["terraform_data.server" in site.markdown(index) for index in range(3)] == [True, False, True]


def test_a_caller_that_fails_for_its_settings_still_counts(site):
    _, live = library_and_caller(site)
    site.commit(live, {".codemod.toml": "unknown = 1\n"})
    site.bulk("--dry-run", expect=1)
    assert site.statuses == ["unchanged", "failed"]


def test_a_caller_in_another_shard_counts(site):
    library_and_caller(site)
    rows = []
    for number in range(1, 5):
        site.bulk("--shard", f"{number}/4", "--exit-zero")
        rows += site.rows
        shutil.rmtree(site.work)
    assert sorted((row["status"], len(row["caller_risks"])) for row in rows) == [("unchanged", 1), ("waiting", 1)]


def test_a_library_is_migrated_again_when_its_callers_change(site):
    library, live = library_and_caller(site)
    site.list(library)
    site.bulk("--push")
    site.list(library, live)
    assert f"Do not merge its branch {BRANCH}" in site.bulk("--push", expect=1).stdout
    assert site.statuses == ["unchanged", "waiting"]

    shutil.move(live, site.root / "away")
    site.bulk("--refresh", expect=1)
    assert f"{live} calls it, and cannot be read" in site.rows[0]["error"]
    shutil.move(site.root / "away", live)

    site.commit(live, {"app.tf": ""})
    site.bulk("--push", expect=1)
    assert (site.statuses, site.rows[1]["caller_risks"]) == (["pushed", "waiting"], [])


def test_a_callers_output_that_must_be_marked_is_named_and_keeps_no_block(site):
    output = 'output "boot" {\n  value = %s\n}\n'
    library = released(site, "library", LIBRARY | {"out.tf": output % "data.template_file.boot.rendered"})
    live = site.remote("live", {"main.tf": SECRET + call(library), "out.tf": output % "module.base.boot"})
    site.list(library, live)
    site.bulk("--push", expect=1)
    assert site.statuses == ["pushed", "waiting"]
    for index in (0, 1):
        assert f"output.boot at out.tf:1 in {live} must say sensitive = true" in site.markdown(index)


TAKES_A_PATH = (
    'variable "path" {}\n\ndata "template_file" "t" {\n  template = file(var.path)\n  vars     = { a = true }\n}\n'
)
TAKES_TEXT = TAKES_A_PATH.replace("file(var.path)", "var.path")


@pytest.mark.parametrize(
    ("library", "argument", "template"),
    [
        (TAKES_A_PATH, '"${path.module}/DECOY.tpl"', '%{ if a == "true" }DECOY%{ endif }'),
        (TAKES_A_PATH, '"${path.module}/DECOY.tpl"', "${a} DECOY"),
        (TAKES_A_PATH, '"DECOY.tpl"', '${list("DECOY")} $$${a}'),
        (TAKES_A_PATH, '"DECOY.tpl"', "${DECOY("),
        (TAKES_A_PATH, '"DECOY-missing.tpl"', ""),
        (TAKES_TEXT, '"$${DECOY(a)}"', ""),
        (TAKES_TEXT, '"$${jsonencode(a)} DECOY"', ""),
    ],
)
def test_a_callers_template_decides_as_in_one_repository_and_is_never_quoted(site, library, argument, template):
    remote = released(site, "library", {"main.tf": library})
    code = call(remote, f"path = {argument}")
    site.list(remote, site.remote("live", {"main.tf": code, "DECOY.tpl": template}))
    site.bulk("--dry-run", "--verbose", "--terraform-version", "1.9", expect=1)
    assert "DECOY" not in written(site)

    code = code.replace(f"git::{remote.as_uri()}?ref=v1.0.0", "../library")
    one = write_tree(site.root / "one", {"library/main.tf": library, "live/main.tf": code, "live/DECOY.tpl": template})
    site.git(one, "init")
    assert site.patch() == codemod(one / "library", "apply", "--dry-run", "--terraform-version", "1.9").stdout


TAKES_A_FOLDER = (
    'variable "path" {}\nresource "template_dir" "d" {\n  source_dir = var.path\n  destination_dir = "out"\n}\n'
)


@pytest.mark.parametrize(("library", "path"), [(TAKES_A_PATH, "in/t"), (TAKES_A_FOLDER, "in")], ids=["name", "file"])
def test_a_block_stays_if_its_new_code_would_hold_a_callers_name(site, library, path):
    remote = released(site, "library", {"main.tf": library})
    template = "%{ if false }${DECOY}%{ endif }" if library == TAKES_A_PATH else ""
    live = site.remote(
        "live", {"main.tf": call(remote, f'path = "{path}"'), "in/t": template, "in/u": "", "in/DECOY": ""}
    )
    (site.checkout(live) / "in/DECOY").chmod(0o755)
    site.commit(live, {})
    site.list(remote, live)
    site.bulk("--dry-run", expect=1)
    assert "DECOY" not in written(site)
    assert "would hold a name from another listed repository" in site.markdown()


def test_a_terragrunt_unit_is_a_caller(site):
    library = released(site, "library", {"main.tf": TAKES_A_PATH})
    unit = f'terraform {{\n  source = "git::{library.as_uri()}?ref=v1.0.0"\n}}\ninputs = {{ path = "DECOY.tpl" }}\n'
    own = 'data "template_file" "DECOY" {\n  template = "DECOY"\n}\n'
    files = {"u/terragrunt.hcl": unit, "u/DECOY.tpl": '${list("DECOY")}', "u/own.tf": own}
    site.list(library, site.remote("live", files))
    site.bulk("--dry-run", expect=1)
    assert [block["status"] for block in site.rows[0]["summary"]["blocks"]] == ["manual"]
    assert "DECOY" not in site.markdown() + json.dumps(site.rows[0])
    assert [block["address"] for block in site.rows[1]["summary"]["blocks"]] == ["data.template_file.DECOY"]


@pytest.mark.parametrize("broken", ["output DECOY {", "\0DECOY"])
def test_a_callers_broken_code_is_not_quoted_and_hides_no_block(site, broken):
    library = released(site, "library", LIBRARY)
    site.list(library, site.remote("live", SERVER | {"main.tf": SECRET + call(library), "z.tf": broken}))
    site.bulk("--dry-run", expect=1)
    assert site.statuses[0] == "unchanged"
    assert "DECOY" not in site.markdown() + json.dumps(site.rows[0])


def test_the_engine_sees_no_caller(site, toolchain):
    library = released(site, "library", LIBRARY)
    unit = f'terraform {{\n  source = "git::{library.as_uri()}?ref=v1.0.0"\n}}\n'
    own = 'data "template_file" "own" {\n  template = "a"\n}\n'
    files = {"main.tf": call(library, 'token = "DECOY"'), "u/terragrunt.hcl": unit, "u/own.tf": own}
    site.list(library, site.remote("live", files))
    env = mirror_settings(site.root, toolchain / "with-template")
    site.bulk("--dry-run", "--verify", "--engine", toolchain / "bin/terraform", env=env, expect=1)
    assert [(row["status"], len(row["summary"]["verdicts"])) for row in site.rows] == [("planned", 1)] * 2
    assert site.rows[0]["routine"]
    assert "DECOY" not in written(site) and ".scratch" not in written(site)


def test_paths_never_lead_from_a_root_in_another_repository(site):
    library = released(site, "library", LIBRARY)
    site.list(library, site.remote("live", {"main.tf": call(library, 'token = "a"')}))
    site.bulk("--dry-run", "--paths", "root", expect=1)
    assert 'templatefile("${path.module}/boot.tpl"' in site.patch()
