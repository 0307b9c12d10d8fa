"""`--vendor` copies a remote module into the repository and migrates the copy."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support import codemod, read_tree, write_tree
from support.servers.registry import git, library

BOOT = {
    "main.tf": """\
variable "port" {
  default = 80
}

data "template_file" "boot" {
  template = file("${path.module}/boot.tpl")
  vars     = { port = var.port }
}

resource "terraform_data" "server" {
  triggers_replace = data.template_file.boot.rendered
}
""",
    "boot.tpl": "port=${port}\n",
}
EXTRAS = {
    "LICENSE": "MIT\n",
    "examples/basic/main.tf": BOOT["main.tf"],
    "test/boot_test.go": "package test\n",
    ".github/workflows/ci.yml": "on: push\n",
    ".terraform-version": "0.12.0\n",
    "modules/unused/main.tf": BOOT["main.tf"],
    "files/logo.png": b"\x89PNG\0" + bytes(range(256)),
    "files/empty": "",
    "files/start up.sh": "#!/bin/sh\r\n",
}


def call(source, name="app", more=""):
    return f'module "{name}" {{\n  source = "{source}"\n{more}}}\n'


def repository(tmp_path, files):
    top = write_tree(tmp_path / "repo", {".gitignore": ".terraform/\n*.tfstate*\n.terragrunt-cache/\n"} | files)
    library(top, {"start": {}})
    return top


def run(top, env, *arguments, status=0):
    done = codemod(top, *arguments, env=env)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def vendored(top):
    return sorted(name.removeprefix("vendored/") for name in read_tree(top) if name.startswith("vendored/"))


def test_the_plan_is_empty_once_the_upstream_is_gone(env, registry, terraform, tmp_path):
    inner = library(tmp_path / "inner", {"v1.0.0": {f"modules/boot/{n}": text for n, text in BOOT.items()} | EXTRAS})
    free = library(tmp_path / "free", {"v1": {"main.tf": 'resource "terraform_data" "free" {}\n'}})
    outer = call(f"{inner}//modules/boot?ref=v1.0.0", "boot") + call(f"{free}?ref=v1", "free")
    registry.publish("acme/ci/aws", "3.0.0", {"main.tf": outer})
    main = """\
module "a" {
  source  = "acme/ci/aws"
  version = "~> 3.0" # keep: why
  count   = 2
}

module "b" {
  source  = "acme/ci/aws"
  version = "3.0.0"
}
"""
    top = repository(tmp_path, {"main.tf": main})
    subprocess.run(["terraform", "get"], cwd=top, check=True, capture_output=True)
    subprocess.run([terraform.binary, "init", f"-plugin-dir={terraform.toolchain}/with-template"], cwd=top, check=True)
    terraform.run(top, "apply", "-auto-approve")
    registry.publish("acme/ci/aws", "3.1.0", {"main.tf": outer + 'resource "terraform_data" "more" {}\n'})
    run(top, env, "rehearse", "--vendor")
    run(top, env, "apply", "--vendor")
    assert vendored(top) == [
        "inner-v1.0.0/LICENSE",
        "inner-v1.0.0/modules/boot/boot.tpl",
        "inner-v1.0.0/modules/boot/main.tf",
        "inner-v1.0.0/vendored-from.json",
        "terraform-aws-ci-3.0.0/main.tf",
        "terraform-aws-ci-3.0.0/vendored-from.json",
    ]
    text = (top / "main.tf").read_text()
    assert text.count('source = "./vendored/terraform-aws-ci-3.0.0"') == 2 and "version" not in text and "keep" in text
    origin = json.loads((top / "vendored/inner-v1.0.0/vendored-from.json").read_text())
    commit = git(tmp_path / "inner", "rev-parse", "HEAD")
    assert origin == {"source": f"{inner}?ref=v1.0.0", "version": "v1.0.0", "commit": commit}
    before = read_tree(top)
    run(top, env, "apply", "--vendor")
    assert read_tree(top) == before
    library(top, {"migrated": {}})
    shutil.rmtree(tmp_path / "inner")
    run(top, env, "state", "--apply")
    shutil.rmtree(top / ".terraform")
    terraform.init(top, template=False)
    terraform.run(top, "plan", "-detailed-exitcode")


@pytest.mark.parametrize("folder", [".", "live"])
def test_the_diff_makes_the_same_files_with_their_modes(env, tmp_path, folder):
    source = library(tmp_path / "lib", {"v1": BOOT | EXTRAS})
    (tmp_path / "lib/files/start up.sh").chmod(0o755)
    library(tmp_path / "lib", {"v2": {}})
    top = repository(tmp_path, {"live/main.tf": call(f"{source}?ref=v2"), ".gitignore": "*.png\n"})
    other, before = shutil.copytree(top, tmp_path / "other"), read_tree(top)
    diff = run(top / folder, env, "apply", "--vendor", "--dry-run", "--html", tmp_path / "page.html")
    assert read_tree(top) == before and "vendored/lib-v2/main.tf" in (tmp_path / "page.html").read_text()
    subprocess.run(["git", "apply"], cwd=other / folder, input=os.fsencode(diff), check=True, capture_output=True)
    run(top / folder, env, "apply", "--vendor")
    assert read_tree(other) == read_tree(top)
    names = [".gitattributes", ".gitignore", "LICENSE", "boot.tpl", "files/empty", "files/logo.png"]
    names += ["files/start up.sh", "main.tf", "vendored-from.json"]
    assert vendored(top / folder) == [f"lib-v2/{name}" for name in names]
    for tree in (top, other):
        assert (tree / folder / "vendored/lib-v2/files/start up.sh").stat().st_mode & 0o777 == 0o755
    assert (top / folder / "vendored/lib-v2/files/logo.png").read_bytes() == EXTRAS["files/logo.png"]
    assert git(top, "ls-files", "--others", "--ignored", "--exclude-standard") == ""


@pytest.mark.parametrize(
    ("code", "caller", "place"),
    [
        ('resource "local_file" "f" {\n  filename = "${path.module}/f"\n}\n', "", "filename of local_file.f"),
        (
            """\
data "archive_file" "zip" {
  source_dir  = "${path.module}/src"
  output_path = "${path.module}/a.zip"
}
resource "aws_lambda_function" "f" {
  filename = data.archive_file.zip.output_path
}
""",
            "",
            "filename of aws_lambda_function.f",
        ),
        (
            'output "key" {\n  value = "${path.module}/key"\n}\n',
            'resource "terraform_data" "k" {\n  input = module.app.key\n}\n',
            "input of terraform_data.k",
        ),
        ('locals {\n  all = fileset(path.module, "**")\n}\n', "", "lists its own files, and main.tf would"),
        ('locals {\n  all = fileset("${path.module}/", "**/*.{json,yml}")\n}\n', "", "vendored-from.json would"),
        ("", 'locals {\n  all = fileset(path.root, "**/*.tpl")\n}\n', "the modules that it downloads"),
        ("", 'locals {\n  key = file(".terraform/modules/app/key")\n}\n', "reads its download"),
    ],
)
def test_a_module_whose_path_could_change_a_resource_stays(env, tmp_path, code, caller, place):
    source = library(tmp_path / "lib", {"v1": BOOT | {"more.tf": code}})
    top = repository(tmp_path, {"main.tf": call(f"{source}?ref=v1") + caller})
    before = read_tree(top)
    report = run(top, env, "apply", "--vendor", status=1)
    assert "T209" in report and place in report and read_tree(top) == before
    run(top, env, "apply", "--vendor", "--assume", "T209")
    assert "lib-v1/more.tf" in vendored(top)


def test_a_path_that_is_only_read_changes_nothing_and_its_files_come_along(env, tmp_path):
    more = """\
data "archive_file" "zip" {
  source_dir  = "${path.module}/../../lambda"
  output_path = "${path.module}/a.zip"
}
resource "terraform_data" "run" {
  triggers_replace = [data.archive_file.zip.output_md5, filemd5("${path.module}/examples/policy.json")]
  provisioner "local-exec" {
    command = "${path.module}/../../scripts/run.sh"
  }
}
"""
    files = {f"modules/a/{name}": text for name, text in (BOOT | {"more.tf": more}).items()}
    needed = {"lambda/test/index.js": "1", "modules/a/examples/policy.json": "{}", "scripts/run.sh": "true"}
    source = library(tmp_path / "lib", {"v1": files | needed | {"main.tf": "", "other/big.txt": "x"}})
    top = repository(tmp_path, {"main.tf": call(f"{source}//modules/a?ref=v1")})
    run(top, env, "apply", "--vendor")
    assert vendored(top) == sorted(f"lib-v1/{name}" for name in [*files, *needed, "vendored-from.json"])


def test_a_later_call_shares_the_copy_which_is_never_overwritten(env, tmp_path):
    files = {f"{folder}/{name}": text for folder in "ab" for name, text in BOOT.items()}
    source = library(tmp_path / "lib", {"v1": files})
    top = repository(tmp_path, {"one/main.tf": call(f"{source}//a?ref=v1")})
    run(top, env, "apply", "--vendor")
    (top / "vendored/lib-v1/a/boot.tpl").write_text("edited\n")
    write_tree(
        top, {"two/main.tf": call(f"{source}//a?ref=refs/tags/v1"), "three/main.tf": call(f"{source}//b?ref=v1")}
    )
    run(top, env, "apply", "--vendor", "two")
    run(top, env, "apply", "--vendor")
    assert (top / "two/main.tf").read_text() == call("../vendored/lib-v1/a")
    assert (top / "three/main.tf").read_text() == call("../vendored/lib-v1/b")
    assert (top / "vendored/lib-v1/a/boot.tpl").read_text() == "edited\n"
    run(top, env, "check")


def test_what_cannot_be_fetched_is_named_and_the_rest_is_copied(env, tmp_path):
    source = library(tmp_path / "lib", {"v1": BOOT | {"vpc.tf": call("acme/vpc/aws", "vpc")}})
    top = repository(tmp_path, {"main.tf": call(f"{source}?ref=v1")})
    report = json.loads(run(top, env, "apply", "--vendor", "--format", "json", status=1))
    assert [(one["path"], one["action"]) for one in report["remote_modules"]] == [
        ("main.tf", "vendored"),
        ("vendored/lib-v1/vpc.tf", "not read"),
    ]
    assert [finding["code"] for finding in report["findings"] if finding["level"] == "left"] == ["T208"]


def test_a_link_that_leaves_the_package_is_not_followed(env, tmp_path):
    source = library(tmp_path / "lib", {"v1": BOOT})
    (tmp_path / "lib/key").symlink_to(write_tree(tmp_path, {"private": "DECOY"}) / "private")
    library(tmp_path / "lib", {"v2": {}})
    top = repository(tmp_path, {"main.tf": call(f"{source}?ref=v2")})
    assert "its link key leads outside" in run(top, env, "apply", "--vendor", status=1)
    assert vendored(top) == []


def test_a_call_in_json_or_with_windows_line_ends_keeps_its_form(env, registry, tmp_path):
    registry.publish("acme/ci/aws", "3.0.0", BOOT)
    in_json = {"module": {"app": {"source": "acme/ci/aws", "version": "3.0.0", "port": 81}}}
    windows = '\ufeffmodule "app" {\r\n  source  = "acme/ci/aws"\r\n  version = "3.0.0"\r\n}'
    top = repository(tmp_path, {"a/main.tf.json": json.dumps(in_json, indent=2), "b/main.tf": windows})
    run(top, env, "apply", "--vendor")
    source = "../vendored/terraform-aws-ci-3.0.0"
    assert json.loads((top / "a/main.tf.json").read_text()) == {"module": {"app": {"source": source, "port": 81}}}
    assert (top / "b/main.tf").read_bytes().decode() == f'\ufeffmodule "app" {{\r\n  source = "{source}"\r\n}}'


def test_terragrunt_can_reach_each_copy(env, tmp_path):
    inner = library(tmp_path / "inner", {"v1": BOOT})
    outer = library(tmp_path / "outer", {"v2": {"main.tf": call(f"{inner}?ref=v1")}})
    files = {
        "live/remote/terragrunt.hcl": f'terraform {{\n  source = "{outer}//.?ref=v2"\n}}\n',
        "live/local/terragrunt.hcl": 'terraform {\n  source = "../../modules//addons"\n}\n',
        "live/shared/terragrunt.hcl": 'include {\n  path = "../common.hcl"\n}\n',
        "live/common.hcl": f'terraform {{\n  source = "{inner}//.?ref=v1"\n}}\n',
        "modules/addons/main.tf": call(f"{inner}?ref=v1"),
    }
    top = repository(tmp_path, files)
    run(top, env, "apply", "--vendor")
    assert '"../../vendored//outer-v2"' in (top / "live/remote/terragrunt.hcl").read_text()
    assert '"${get_repo_root()}/vendored/inner-v1//."' in (top / "live/common.hcl").read_text()
    assert (top / "modules/addons/main.tf").read_text() == call("../vendored/inner-v1")
    for unit in ("remote", "local", "shared"):
        command = ["terragrunt", "run", "--tf-path", "terraform", "--non-interactive", "--", "init"]
        subprocess.run(command, cwd=top / "live" / unit, check=True, capture_output=True)


def test_verify_compares_the_copy(env, tmp_path):
    source = library(tmp_path / "lib", {"v1": BOOT})
    top = repository(tmp_path, {"main.tf": call(f"{source}?ref=v1")})
    config = Path(env["TF_CLI_CONFIG_FILE"])
    config.write_text(config.read_text().replace("without-template", "with-template"))
    report = json.loads(run(top, env, "apply", "--vendor", "--verify", "--format", "json"))
    assert [(one["path"], one["result"]) for one in report["verdicts"]] == [("vendored/lib-v1/main.tf", "same")]


@pytest.mark.parametrize("migrates", [True, False])
def test_a_template_dir_is_copied_only_if_it_migrates(env, tmp_path, migrates):
    main = """\
resource "template_dir" "conf" {
  source_dir      = "${path.module}/conf"
  destination_dir = "${path.root}/out"
}
"""
    folder = library(tmp_path / "folder", {"v1": {"main.tf": main, "conf/a.conf": "a\n"}})
    boot = library(tmp_path / "boot", {"v1": BOOT})
    top = repository(tmp_path, {"main.tf": call(f"{folder}?ref=v1", "conf") + call(f"{boot}?ref=v1")})
    report = run(
        top, env, "apply", "--vendor", *([] if migrates else ["--skip", "template-dir"]), status=int(not migrates)
    )
    assert ("folder-v1/main.tf" in vendored(top), "boot-v1/main.tf" in vendored(top)) == (migrates, True)
    assert ("would replace template_dir.conf" in report) != migrates


def test_a_registry_may_point_into_a_larger_package(env, registry, tmp_path):
    files = {"LICENSE": "MIT\n", "aws/main.tf": call("../shared")} | {
        f"shared/{name}": text for name, text in BOOT.items()
    }
    registry.locations["acme/ci/aws"] = {"1.0.0": library(tmp_path / "lib", {"v1": files}) + "//aws?ref=v1"}
    top = repository(tmp_path, {"main.tf": call("acme/ci/aws")})
    run(top, env, "apply", "--vendor")
    assert vendored(top) == sorted(f"terraform-aws-ci-1.0.0/{name}" for name in [*files, "vendored-from.json"])
    assert (top / "main.tf").read_text() == call("./vendored/terraform-aws-ci-1.0.0/aws")


def test_a_source_that_comes_from_a_local_is_copied(env, tmp_path):
    source = library(tmp_path / "lib", {"v1": BOOT})
    release = 'locals {\n  release = "v1"\n}\n'
    top = repository(tmp_path, {"main.tf": call(source + "?ref=${local.release}"), "locals.tf": release})
    assert "Not inspected" not in run(top, env, "apply", "--vendor", "--engine", "tofu")
    assert (top / "main.tf").read_text() == call("./vendored/lib-v1")


def test_terragrunt_would_drop_a_hidden_file_so_the_call_stays(env, tmp_path):
    source = library(tmp_path / "lib", {"v1": BOOT | {"home/.bashrc": "true\n"}})
    top = repository(tmp_path, {"dev/terragrunt.hcl": f'terraform {{\n  source = "{source}//.?ref=v1"\n}}\n'})
    assert "hidden file home/.bashrc" in run(top, env, "apply", "--vendor", status=1)


def test_only_the_given_paths_change(env, tmp_path):
    source = library(tmp_path / "lib", {"v1": BOOT})
    files = {f"{folder}/main.tf": call(f"{source}?ref=v1") for folder in ("a", "b", "c", "d/old")}
    top = repository(tmp_path, files | {".codemod.toml": 'exclude = ["old/"]\n'})
    run(top, env, "apply", "--vendor", "a/main.tf", "b", "d")
    changed = git(top, "diff", "--name-only").split()
    assert (
        changed == ["a/main.tf", "b/main.tf"] and "template_file" not in (top / "vendored/lib-v1/main.tf").read_text()
    )


@pytest.mark.parametrize(("path", "status"), [("path.module", 0), ("abspath(path.module)", 1), ("path.cwd", 1)])
def test_for_a_unit_only_an_absolute_path_changes(env, tmp_path, path, status):
    stored = f'resource "terraform_data" "place" {{\n  input = {path}\n}}\n'
    source = library(tmp_path / "lib", {"v1": BOOT | {"place.tf": stored}})
    top = repository(tmp_path, {"dev/terragrunt.hcl": f'terraform {{\n  source = "{source}//.?ref=v1"\n}}\n'})
    assert ("input of terraform_data.place" in run(top, env, "apply", "--vendor", status=status)) == bool(status)


@pytest.mark.parametrize(
    ("expression", "read"),
    [
        ('file("${path.module}/${var.env}/a.txt")', ["a/test/a.txt"]),
        ('file("${path.module}/${var.env}.tfvars")', ["a/dev.tfvars"]),
        ('fileset(path.module, "*/a.{txt,md}")', ["a/test/a.txt"]),
        ('fileset("${local.here}/skeleton", "**")', ["a/skeleton/app/main.tf"]),
        ('file(join("/", [path.module, "..", "shared", "motd"]))', ["shared/motd"]),
        ('file(format("%s/%s/motd", dirname(abspath(local.here)), var.env))', ["shared/motd"]),
        ('"sh ${path.module}/../bin/run.sh --fast"', ["bin/run.sh", "lib/common.sh"]),
        ("[path.module]", ["a/dev.tfvars", "a/examples/b.txt", "a/test/a.txt"]),
        ('file("${local.here}/boot.tpl")', []),
        ('file("${path.module}/${var.script}")', []),
    ],
)
def test_a_copy_has_each_file_that_a_built_path_may_name(env, tmp_path, expression, read):
    more = 'variable "env" {}\n\nlocals {\n  here = path.module\n}\n'
    more += '\nvariable "script" {\n  default = "boot.tpl"\n}\n'
    more += f'\noutput "text" {{\n  value = {expression}\n}}\n'
    module = {f"a/{name}": text for name, text in (BOOT | {"more.tf": more}).items()}
    others = ["a/test/a.txt", "a/dev.tfvars", "a/examples/b.txt", "a/skeleton/app/main.tf", "a/.tool-versions"]
    files = dict.fromkeys([*others, "shared/motd", "lib/common.sh"], "# text\n")
    files["bin/run.sh"] = '. "$(dirname "$0")/../lib/common.sh"\n'
    source = library(tmp_path / "lib", {"v1": module | files})
    top = repository(tmp_path, {"main.tf": call(f"{source}//a?ref=v1", more='  env    = "test"\n')})
    run(top, env, "apply", "--vendor")
    assert vendored(top) == sorted(f"lib-v1/{name}" for name in [*module, *read, "vendored-from.json"])


def test_a_modules_own_gitignore_loses_no_file(env, tmp_path):
    library(tmp_path / "lib", {"v0": BOOT | {"certs/ca.pem": "x"}})
    listing = {"more.tf": 'locals {\n  certs = fileset("${path.module}/certs", "*")\n}\n'}
    source = library(tmp_path / "lib", {"v1": {"certs/.gitignore": "*.pem\n"}, "v2": listing})
    top = repository(tmp_path, {"a/main.tf": call(f"{source}?ref=v1"), "b/main.tf": call(f"{source}?ref=v2")})
    assert "its certs/.gitignore keeps certs/ca.pem out of git" in run(top, env, "apply", "--vendor", status=1)
    assert "lib-v1/certs/ca.pem" in vendored(top)
    assert git(top, "ls-files", "--others", "--ignored", "--exclude-standard") == ""


@pytest.mark.parametrize(
    ("attributes", "autocrlf", "here"),
    [("* text eol=crlf\n", "false", b"\n"), ("", "true", b"\r\n"), ("* text eol=crlf\n", "true", b"\n")],
)
def test_another_checkout_gets_the_line_ends_that_a_download_had_there(env, tmp_path, attributes, autocrlf, here):
    source = library(tmp_path / "lib", {"v1": BOOT})
    top = repository(tmp_path, {"main.tf": call(f"{source}?ref=v1"), ".gitattributes": attributes})
    config = write_tree(tmp_path, {"gitconfig": f"[core]\nautocrlf = {autocrlf}\n"}) / "gitconfig"
    run(top, env | {"GIT_CONFIG_GLOBAL": str(config)}, "apply", "--vendor")
    assert (top / "vendored/lib-v1/boot.tpl").read_bytes() == b"port=${port}" + here
    git(top, "-c", f"core.autocrlf={autocrlf}", "add", "--all")
    git(top, "commit", "--message=Copy")
    git(tmp_path, "clone", top, "other")
    assert (tmp_path / "other/vendored/lib-v1/boot.tpl").read_bytes() == b"port=${port}\n"


def test_a_units_module_keeps_what_it_reads_as_a_root_module(env, tmp_path):
    read = {"terraform.tfvars": "port = 81\n", "docs/motd": "Hello\n", "examples/a.txt": "a\n"}
    source = library(tmp_path / "lib", {"v1": BOOT | read | {"test/boot_test.go": "package test\n"}})
    files = {
        "root.hcl": 'inputs = { motd = "docs/motd" }\n',
        "app/terragrunt.hcl": 'include {\n  path = "../root.hcl"\n}\n'
        f'terraform {{\n  source = "{source}//.?ref=v1"\n}}\n',
        "app/more.tf": 'locals {\n  text = file("${path.module}/examples/a.txt")\n}\n',
    }
    top = repository(tmp_path, files)
    run(top, env, "apply", "--vendor")
    assert vendored(top) == sorted(f"lib-v1/{name}" for name in [*BOOT, *read, "vendored-from.json"])


def test_a_mode_that_git_does_not_keep_stops_the_copy_of_what_is_archived(env, registry, tmp_path):
    code = 'data "archive_file" "zip" {\n  source_dir = "${path.module}/src"\n}\n'
    package = write_tree(tmp_path / "package", BOOT | {"zip.tf": code, "src/a.py": "pass\n"})
    (package / "src/a.py").chmod(0o600)
    registry.publish("acme/ci/aws", "1.0.0", {})
    [address] = registry.archives
    registry.archives[address] = Path(shutil.make_archive(tmp_path / "package", "gztar", package)).read_bytes()
    top = repository(tmp_path, {"main.tf": call("acme/ci/aws")})
    assert "may read the mode of src/a.py" in run(top, env, "apply", "--vendor", status=1)
    assert vendored(top) == []


@pytest.mark.parametrize(("glob", "status"), [("*", 1), ("*.py", 0)])
def test_a_listing_that_would_see_terragrunts_manifest_stops_the_copy(env, tmp_path, glob, status):
    code = f'locals {{\n  names = fileset("${{path.module}}/src", "{glob}")\n}}\n'
    source = library(tmp_path / "lib", {"v1": BOOT | {"more.tf": code, "src/a.py": "pass\n"}})
    top = repository(tmp_path, {"app/terragrunt.hcl": f'terraform {{\n  source = "{source}//.?ref=v1"\n}}\n'})
    report = run(top, env, "apply", "--vendor", status=status)
    assert ("src/.terragrunt-source-manifest would differ" in report) == (not vendored(top)) == bool(status)
