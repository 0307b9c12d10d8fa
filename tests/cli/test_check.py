"""check: the inventory, the gate, and the formats for CI."""

import json
import os
import re

import attrs
import pytest
import sarif_om

from codemod.analysis.downloaded import Downloaded, downloaded_modules
from support import ROOT, codemod, read_tree, write_tree
from support.cli import BY_HAND, REQUIREMENT, UNSAFE, block, mixed, module

FORMATS = ["text", "json", "sarif", "github"]
CALL = 'module "child" {\n  source = "./child"\n}\n'


def sarif_results(done):
    return json.loads(done.stdout)["runs"][0]["results"]


def test_each_use_is_listed_with_how_it_migrates_and_nothing_is_written(tmp_path):
    before = read_tree(mixed(tmp_path))
    done = codemod(tmp_path, "check")
    assert (done.returncode, done.stderr, read_tree(tmp_path)) == (1, "", before)
    sections = [part.split("\n", 1) for part in done.stdout.split("\n\n")]
    assert [(title, re.findall(r"(?m)^ +(\S+\.tf:\d+)", body)) for title, body in sections] == [
        ("4 blocks of hashicorp/template in 4 modules: 2 migratable by default, 1 with --assume, 1 by hand.", []),
        ("To migrate by hand: 1 block", ["a/main.tf:1"]),
        ("Needs --assume: 1 block", ["b/main.tf:7"]),
        ("Minimum versions that would rise (required_version)", ["floor/main.tf:2"]),
        ("Open until you check a plan: 1 block", ["floor/main.tf:7"]),
        ("Migrates by default: 2 blocks", ["floor/main.tf:7", "plain/main.tf:1"]),
        ("Declarations that `codemod apply` removes", ["plain/versions.tf:3"]),
    ]
    assert 'becomes ">= 1.9", from ">= 1.0"' in done.stdout


def test_a_long_inventory_lists_every_block_in_short_runs(tmp_path):
    for number in range(25):
        module(tmp_path / f"app{number}", "a", "b", "c", "d")
    output = codemod(tmp_path, "check").stdout
    assert len(set(re.findall(r"app\d+/main.tf:\d+", output))) == 100
    assert max(part.count("data.template_file") for part in output.split("\n\n")) <= 10


@pytest.mark.parametrize("form", FORMATS)
def test_the_gate_opens_once_the_code_is_migrated(tmp_path, form):
    module(tmp_path, "a")
    assert codemod(tmp_path, "check", "--format", form).returncode == 1
    codemod(tmp_path, "apply")
    assert codemod(tmp_path, "check", "--format", form).returncode == 0
    failed = codemod(tmp_path, "check", "--format", form, "--exit-zero", "missing")
    assert failed.returncode == 2
    assert "missing: T001" in failed.stderr


@pytest.mark.parametrize(
    ("files", "arguments", "code"),
    [
        ({"main.tf": REQUIREMENT}, [], 1),
        ({"main.tf": REQUIREMENT}, ["--skip", "provider-cleanup"], 1),
        ({"main.tf": 'provider "template" {}\n'}, [], 1),
        ({"main.tf": "", ".terraform.lock.hcl": 'provider "registry.terraform.io/hashicorp/template" {\n}\n'}, [], 1),
        ({"main.tf": block("a")}, ["--skip", "template-file"], 1),
        ({"main.tf": block("a")}, ["--exit-zero"], 0),
        ({"main.tf": 'data "template_file" "broken" {\n'}, [], 1),
        ({"main.tf": '# data "template_file" "gone" {}\nlocals {\n  a = "template_file"\n}\n'}, [], 0),
        ({"main.tf": REQUIREMENT + "# codemod: ignore\n" + BY_HAND}, [], 0),
        ({"main.tf": REQUIREMENT + CALL, "child/main.tf": BY_HAND}, ["--exclude", "child"], 0),
        ({"main.tf": REQUIREMENT, "old.tf": BY_HAND}, ["--exclude", "old.tf"], 0),
        ({"main.tf": REQUIREMENT + CALL, "child/main.tf": BY_HAND}, ["main.tf"], 1),
    ],
)
def test_what_counts_as_a_use(tmp_path, files, arguments, code):
    done = codemod(write_tree(tmp_path, files), "check", "--format", "sarif", *arguments)
    assert done.returncode == code
    assert any(result["level"] == "error" for result in sarif_results(done)) == (code or "--exit-zero" in arguments)


CALLS = """\
module "eks" {
  source = "example.com/acme/eks/aws"
}
module "vpc" {
  source = "git::https://me:hunter2@example.com/vpc"
}
module "lost" {
  source = "git::https://example.com/lost"
}
"""
NODES = """\
# template_file
module "nodes" {
  source = "./nodes"
}
"""


def initialised(folder, main):
    records = [
        {"Key": "", "Source": "", "Dir": "."},
        {"Key": "child", "Source": "./child", "Dir": "child"},
        {"Key": "eks", "Source": "example.com/acme/eks/aws", "Version": "13.2.1", "Dir": ".terraform/modules/eks"},
        {"Key": "eks.nodes", "Source": "./nodes", "Dir": ".terraform/modules/eks/nodes"},
        {"Key": "vpc", "Source": "git::https://me:hunter2@example.com/vpc", "Dir": ".terraform/modules/vpc"},
        {"Key": "deleted", "Source": "git::https://example.com/old", "Dir": ".terraform/modules/deleted"},
        {"Key": "lost", "Source": "git::https://example.com/lost", "Dir": ".terraform/modules/lost"},
    ]
    cache = {"eks/main.tf": NODES, "eks/nodes/main.tf": block("a"), "vpc/versions.tf": REQUIREMENT}
    cache |= {"deleted/main.tf": block("a"), "modules.json": json.dumps({"Modules": records})}
    write_tree(folder / ".terraform/modules", cache)
    return write_tree(folder, {"main.tf": CALLS + main})


def test_downloaded_modules_are_read_from_the_manifest(tmp_path):
    found = {module.key: module for module in downloaded_modules(str(initialised(tmp_path, "")))}
    needs = {key: module.needs_provider for key, module in found.items()}
    assert needs == {"eks": False, "eks.nodes": True, "vpc": True}
    path = str(tmp_path / ".terraform/modules/eks")
    assert found["eks"] == Downloaded("eks", "example.com/acme/eks/aws", "13.2.1", path, False)


@pytest.mark.parametrize("manifest", ["", "{", "[]", '{"Modules": null}', '{"Modules": [{"Key": "a", "Dir": 3}]}'])
def test_a_damaged_manifest_shows_no_modules(tmp_path, manifest):
    assert downloaded_modules(str(write_tree(tmp_path, {".terraform/modules/modules.json": manifest}))) == []


@pytest.mark.parametrize("command", ["check", "apply"])
@pytest.mark.parametrize("own_code", ["", REQUIREMENT])
def test_downloaded_modules_that_need_the_provider_are_named_once(tmp_path, command, own_code):
    done = codemod(initialised(tmp_path, own_code), command, "--format", "json")
    found = [(f["code"], f["line"], f["address"]) for f in json.loads(done.stdout)["findings"] if f["line"]]
    assert found == [("T203", 1, "module.eks.module.nodes"), ("T203", 4, "module.vpc")]
    assert done.returncode == 1
    assert "hunter2" not in done.stdout


def test_json_has_the_documented_fields(tmp_path):
    report = json.loads(codemod(mixed(tmp_path), "check", "--format", "json").stdout)
    assert report["counts"] == {"blocks": 4, "migrated": 2, "unsafe": 1, "manual": 1, "skipped": 0, "ignored": 0}
    assert report["blocks"][-1] == {
        "module": "plain",
        "path": "plain/main.tf",
        "line": 1,
        "address": "data.template_file.boot",
        "status": "migrated",
        "rule": "template-file",
        "replacement": "local.boot",
        "open": [],
    }
    records = [value[0] for value in report.values() if value and isinstance(value, list) and type(value[0]) is dict]
    documented = set(re.findall(r"`(\w+)`", (ROOT / "docs/reference/reports.md").read_text()))
    assert {name for record in [report, report["counts"], *records] for name in record} <= documented


def test_all_formats_name_the_same_places(tmp_path):
    text, as_json, sarif, github = (codemod(mixed(tmp_path), "check", "--format", form) for form in FORMATS)
    places = set(re.findall(r"(?m)^ +(\S+\.tf):(\d+)", text.stdout))
    report = json.loads(as_json.stdout)
    assert {
        (r["path"], str(r["line"])) for key in ("blocks", "declarations", "findings") for r in report[key]
    } == places
    assert set(re.findall(r"file=(.*?),line=(\d+)", github.stdout)) == places
    locations = [result["locations"][0]["physicalLocation"] for result in sarif_results(sarif)]
    assert {(at["artifactLocation"]["uri"], str(at["region"]["startLine"])) for at in locations} == places


SARIF_CLASSES = {
    "runs": sarif_om.Run,
    "tool": sarif_om.Tool,
    "driver": sarif_om.ToolComponent,
    "rules": sarif_om.ReportingDescriptor,
    "invocations": sarif_om.Invocation,
    "results": sarif_om.Result,
    "message": sarif_om.Message,
    "locations": sarif_om.Location,
    "physicalLocation": sarif_om.PhysicalLocation,
    "artifactLocation": sarif_om.ArtifactLocation,
    "region": sarif_om.Region,
    "properties": dict,  # a property bag takes any name
} | dict.fromkeys(["shortDescription", "fullDescription", "help"], sarif_om.MultiformatMessageString)


def as_sarif(value, kind):
    """sarif-om's classes are generated from the 2.1.0 schema, and reject an unknown or missing property."""
    if isinstance(value, list):
        return [as_sarif(item, kind) for item in value]
    if not isinstance(value, dict) or kind is dict:
        return value
    names = {field.metadata["schema_property_name"]: field.name for field in attrs.fields(kind)}
    return kind(**{names[key]: as_sarif(item, SARIF_CLASSES.get(key)) for key, item in value.items()})


def test_sarif_fits_the_object_model(tmp_path):
    write_tree(mixed(tmp_path / "code"), {"é #1/main.tf": UNSAFE})
    module(tmp_path / "outside", "a")
    done = codemod(tmp_path / "code", "check", "--format", "sarif", ".", "missing", "../outside")
    log = as_sarif(json.loads(done.stdout), sarif_om.SarifLog)
    (run,) = log.runs
    assert (log.version, run.invocations[0].execution_successful) == ("2.1.0", False)
    assert all(run.tool.driver.rules[result.rule_index].id == result.rule_id for result in run.results)
    assert {result.level for result in run.results} == {"error", "note"}
    locations = {(at := r.locations[0].physical_location).artifact_location.uri: at.region for r in run.results}
    assert locations["missing"] is None  # a line number starts at 1
    assert locations["%C3%A9%20%231/main.tf"].start_line == 7
    assert (tmp_path.resolve() / "outside/main.tf").as_uri() in locations
    assert any("${{...}}" in result.message.text for result in run.results)


def test_review_formats_give_paths_from_the_top_of_the_repository(tmp_path):
    folder = module(tmp_path / "infra/app", "a")
    (tmp_path / ".git").mkdir()
    assert "file=infra/app/main.tf,line=1," in codemod(folder, "check", "--format", "github").stdout
    assert '"uri": "infra/app/main.tf"' in codemod(folder, "check", "--format", "sarif").stdout


def test_a_name_cannot_break_out_of_a_github_annotation(tmp_path):
    write_tree(tmp_path, {"a,b:100%\n::add-mask::x/main.tf": BY_HAND, "z/main.tf": block("a"), "z/greeting.tpl": ""})
    first, second, outcome, _ = codemod(tmp_path, "check", "--format", "github").stdout.splitlines()
    assert first.startswith(
        r"::error file=a%2Cb%3A100%25\n%3A%3Aadd-mask%3A%3Ax/main.tf,line=1,title=T101.unsupported-argument "
    )
    assert second.startswith("::error file=z/main.tf,line=1,title=T100.template-block ")
    assert outcome.startswith("2 blocks")


@pytest.mark.parametrize("form", FORMATS)
def test_a_name_that_is_not_utf8_is_reported(tmp_path, form):
    try:
        module(tmp_path / os.fsdecode(b"caf\xe9"), "a")
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    done = codemod(tmp_path, "check", "--format", form)
    assert done.returncode == 1
    assert re.search(r"caf(\\udce9|%E9)/main.tf", done.stdout)
