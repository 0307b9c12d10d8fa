"""Every finding has a named cause, which reports show and which `explain` and --assume take."""

import json
import re
from textwrap import dedent

import hcl2
import pytest

from codemod.report.explanations import as_markdown
from codemod.report.page.notes import notes_of
from codemod.report.risks import Row
from codemod.transforms import REGISTRY
from support import ROOT, codemod, write_tree

SOURCES = [
    path.read_text()
    for folder in ("codemod", "transforms")
    for path in (ROOT / folder).rglob("*.py")
    if path.parent.name != "causes"
]
CAUSE = r"T\d{3}\.[a-z][a-z-]*[a-z]"

TWO_CAUSES = {
    "main.tf": """\
terraform {
  backend "local" {}
}

resource "template_dir" "stored" {
  source_dir      = "${path.module}/conf"
  destination_dir = "${path.root}/stored"
}

resource "terraform_data" "upload" {
  triggers_replace = template_dir.stored.id
}

resource "template_dir" "awaited" {
  source_dir      = "${path.module}/conf"
  destination_dir = "${path.root}/awaited"
}

data "http" "probe" {
  url        = "https://example.com"
  depends_on = [template_dir.awaited]
}

resource "terraform_data" "server" {
  triggers_replace = data.http.probe.response_body
}
""",
    "conf/app.conf": "port 80\n",
}


def report(folder, *arguments):
    return json.loads(codemod(folder, "check", "--format", "json", *arguments).stdout)


def statuses(folder, *arguments):
    return [block["status"] for block in report(folder, *arguments)["blocks"]]


def one_line(text):
    return " ".join(text.split())


def test_the_source_names_exactly_the_registered_causes():
    named = {name for source in SOURCES for name in re.findall(f'"({CAUSE})"', source)}
    assert named == set(REGISTRY.causes)


def test_no_finding_is_made_from_a_bare_code():
    calls = r"(?:Finding|Refusal|Check|\.assume|\.note|\.accepts|report)\(\s*|cause\s*=\s*"
    assert [code for source in SOURCES for code in re.findall(rf'(?:{calls})"(T\d+)"', source)] == []


def test_every_assumption_in_the_source_can_be_accepted():
    assumed = {name for source in SOURCES for name in re.findall(rf'\.(?:assume|accepts)\(\s*"({CAUSE})"', source)}
    assert "T906.unknown-template" in assumed
    assert assumed <= set(REGISTRY.assumptions)


def test_each_cause_stands_under_its_own_code_and_has_all_its_parts():
    for code in REGISTRY.codes.values():
        assert len({cause.title for cause in code.causes}) == len(code.causes)
        for cause in code.causes:
            assert re.fullmatch(CAUSE, cause.name) and cause.name.startswith(code.name)
            assert all((cause.title, cause.next_step, cause.what, cause.why, cause.example))
            assert set(re.findall(CAUSE, cause.next_step)) <= set(REGISTRY.causes)


def test_every_hcl_example_parses():
    causes = [cause for cause in REGISTRY.causes.values() if cause.language == "hcl"]
    assert len(causes) > 50
    for cause in causes:
        for code in filter(None, (cause.example, cause.instead)):
            assert hcl2.loads(dedent(code)), cause.name


def test_the_page_of_codes_is_current(request):
    page = ROOT / "docs/reference/codes.md"
    if request.config.getoption("--update-golden"):
        page.write_text(as_markdown())
    assert page.read_text() == as_markdown(), "run pytest --update-golden"


def test_explain_gives_one_cause_with_the_code_to_write_instead(tmp_path):
    done, cause = codemod(tmp_path, "explain", "t403.New-Id"), REGISTRY.causes["T403.new-id"]
    shown = one_line(done.stdout)
    assert done.returncode == 0
    assert f"What it does {cause.what} Why {cause.why} Example {one_line(cause.example)} Use instead" in shown
    assert one_line(cause.instead) in shown and "--assume T403.new-id" in shown
    assert set(re.findall(CAUSE, shown)) == {"T403.new-id"}


def test_explain_gives_every_cause_of_a_bare_code(tmp_path):
    shown = one_line(codemod(tmp_path, "explain", "t403").stdout)
    assert all(f"{cause.name} {cause.title} What it does" in shown for cause in REGISTRY.codes["T403"].causes)


def test_explain_lists_the_causes(tmp_path):
    assert [line.split()[0] for line in codemod(tmp_path, "explain").stdout.splitlines()] == list(REGISTRY.causes)


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (["explain", "T999"], "no code 'T999'"),
        (["explain", "T404.other"], "no cause 'T404.other'. T404 has T404.removed-block, T404.new-release."),
        (
            ["check", "--assume", "T404.new-release"],
            "cannot be 'T404.new-release'; choose from T404, T404.removed-block",
        ),
        (["check", "--assume", "T403."], "cannot be 'T403.'; choose from T403, T403.cloudinit-depends-on"),
    ],
)
def test_a_wrong_name_is_an_error_that_offers_the_right_ones(tmp_path, arguments, error):
    done = codemod(tmp_path, *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert error in one_line(done.stderr)


def test_a_cause_accepts_only_itself_and_a_code_all_its_causes(tmp_path):
    write_tree(tmp_path, TWO_CAUSES)
    assert statuses(tmp_path) == ["unsafe", "unsafe"]
    assert statuses(tmp_path, "--assume", "T403.new-id") == ["migrated", "unsafe"]
    assert statuses(tmp_path, "--assume", "T403") == ["migrated", "migrated"]
    write_tree(tmp_path, {".codemod.toml": 'assume = ["t403.deferred-read"]\n'})
    assert statuses(tmp_path) == ["unsafe", "migrated"]


def test_json_has_the_cause_beside_the_code_and_suggests_the_narrow_form(tmp_path):
    found = report(write_tree(tmp_path, TWO_CAUSES), "--assume", "T403.new-id")
    accepted, left = (finding for finding in found["findings"] if finding["code"] == "T403")
    assert (accepted["cause"], accepted["next_step"]) == ("T403.new-id", "Check the result with `codemod rehearse`.")
    assert left["cause"] == "T403.deferred-read"
    assert left["next_step"].startswith("If that holds, pass --assume T403.deferred-read. If not, narrow")
    assert [(point["code"], point["cause"]) for point in found["blocks"][0]["open"]] == [("T403", "T403.new-id")]
    assert "`--assume T403.deferred-read` migrates 1 more block" in " ".join(found["next_steps"])


def test_text_sarif_and_annotations_show_the_cause(tmp_path):
    write_tree(tmp_path, TWO_CAUSES)
    text, sarif, github = (codemod(tmp_path, "check", "--format", name).stdout for name in ("text", "sarif", "github"))
    assert "\n  T403.new-id The id of a template_dir changes" in text
    assert "main.tf:5: T403 template_dir.stored: safe only if a replacement is acceptable" in text
    results = [result for result in json.loads(sarif)["runs"][0]["results"] if result["ruleId"] == "T403"]
    assert [result["properties"]["cause"] for result in results] == ["T403.new-id", "T403.deferred-read"]
    assert "line=5,title=T403.new-id The id" in github


@pytest.mark.parametrize(
    ("stored", "cause", "title"),
    [
        ({"cause": "T403.new-id"}, "T403.new-id", REGISTRY.causes["T403.new-id"].title),
        ({}, "", "A resource could be replaced"),
        ({"cause": "T403.from-a-later-release"}, "T403.from-a-later-release", "A resource could be replaced"),
    ],
)
def test_the_review_page_shows_the_cause_or_else_the_code(stored, cause, title):
    finding = {"code": "T403", "level": "left", "path": "main.tf", "line": 1, "address": None, "message": "why"}
    [note] = notes_of(Row("app", "planned", {"findings": [finding | stored | {"next_step": "Do this."}]}))
    assert (note.topic.label, note.topic.cause, note.topic.title) == ("T403", cause, title)


def test_the_review_page_of_a_dry_run_names_each_cause(tmp_path):
    codemod(write_tree(tmp_path, TWO_CAUSES), "apply", "--dry-run", "--html", "page.html")
    shown = re.findall(f"</strong> <code>({CAUSE})</code>", (tmp_path / "page.html").read_text())
    assert sorted(shown) == ["T403.deferred-read", "T403.new-id"]
