"""`audit` and `verify --base OLD..NEW` on a history of migrations by hand."""

import json
import subprocess

import pytest

from support import codemod, read_tree, write_tree
from support.verify import commit_all, edit, git, mirror_settings, template_file, verdicts, verify

T = "data.template_file.t"
SWITCH = '%{ if debug == "true" }on%{ else }off%{ endif }\n'
CALL = 'templatefile("${path.module}/t.tpl", { %s })'
CONF = 'variable "conf" {\n  default = "t.tpl"\n}\n'
TEXT = 'variable "text" {}\n'
SIZE = 'variable "size" {\n  validation {\n    condition     = var.size == "big"\n    error_message = "No."\n  }\n}\n'
PAIR = 'variable "on" {\n  type = bool\n}\nlocals {\n  on  = var.on\n  off = !local.on\n}\n'
SECOND = 'data "template_file" "u" {\n  template = file("${path.module}/u.tpl")\n  vars = { a = 1 }\n}\n'
SERVER = 'resource "aws_instance" "%s" {\n  ami = %s\n  user_data = %s\n}\n'


def output(value, before=""):
    return f'{before}output "text" {{\n  value = {value}\n}}\n'


def from_source(source, before):
    return template_file("n = 1", before=before).replace('file("${path.module}/t.tpl")', source)


FLIPPED = template_file("debug = true"), SWITCH, output(CALL % "debug = true")
# The old code, its template, and the new code.
MODULES = {
    "right": (template_file("debug = true"), SWITCH, output(CALL % 'debug = "true"')),
    "renamed": FLIPPED,
    "mended": FLIPPED,
    "rewritten": FLIPPED,
    "failing": (template_file("a = 1"), "${a}.", output(CALL % "b = 1")),
    "undeclared": (template_file("a = 1"), "${a}.", output(CALL % "a = var.absent")),
    "real-template": (from_source("file(var.conf)", CONF), "${n}.", output("templatefile(var.conf, { n = 1 })", CONF)),
    "invented-template": (from_source("var.text", TEXT), "", output("var.text", TEXT)),
    "rejected-value": (template_file("a = var.size", before=SIZE), "${a}.", output('"big."', SIZE)),
    "derived-locals": (
        template_file('a = local.on ? "x" : "y"', before=PAIR),
        "${a}.",
        output(CALL % 'a = local.off ? "y" : "x"', PAIR),
    ),
    "one-of-two": (
        template_file("a = 1", before=SECOND, reader=f"[{T}.rendered, data.template_file.u.rendered]"),
        "first ${a}",
        output(f"[{CALL % 'a = 1'}, {CALL.replace('t.tpl', 'u.tpl') % ''}]"),
    ),
    "other-edits": (
        template_file("a = 1", reader="1") + SERVER % ("a", '"${var.ami}"', f"{T}.rendered") + SERVER % ("b", 1, 1),
        "${a}.",
        output("1") + SERVER % ("a", "var.ami # spelled anew", CALL % "a = 1") + SERVER % ("b", 2, 1),
    ),
    "renamed-reader": (
        template_file("a = 1", reader="1") + SERVER % ("a", 1, f"{T}.rendered"),
        "${a}.",
        output("1") + SERVER % ("b", 1, CALL % "a = 1"),
    ),
    "unparsed-reader": (template_file(reader=f"{T}.rendered +"), "text", output('"other"')),
    "unrelated-resource": (
        template_file(reader="1") + SERVER % ("a", 1, f"{T}.rendered"),
        "text",
        output("1") + SERVER % ("b", 2, '"other"'),
    ),
    "deleted": (template_file(), "text", None),
}


def head(top):
    return subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=top, text=True).strip()


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """The repository, and the commit that migrated it."""
    top = tmp_path_factory.mktemp("history") / "top"
    for name, (old, template, _) in MODULES.items():
        write_tree(top / name, {"main.tf": old, "t.tpl": template, "u.tpl": "second ${a}"})
    write_tree(top / "kept", {"main.tf": template_file(), "t.tpl": "text"})
    commit_all(top)
    git(top, "mv", "kept/main.tf", "kept/other.tf")
    commit_all(top)
    for name, (_, _, new) in MODULES.items():
        (top / name / "main.tf").write_text(new) if new else git(top, "rm", "-r", name)
    commit_all(top)
    culprit = head(top)
    git(top, "mv", "renamed", "frontend")
    edit(top / "mended/main.tf", "true", '"true"')
    edit(top / "rewritten/t.tpl", SWITCH, "another text\n")
    commit_all(top)
    return top, culprit


def audit(top, engine, *arguments):
    settings = mirror_settings(top.parent, engine.toolchain / "with-template")
    return codemod(top, "audit", "--engine", engine.binary, *arguments, env=settings)


@pytest.fixture(scope="module")
def audited(history, terraform):
    top, culprit = history
    before = read_tree(top), (top / ".git/index").read_bytes()
    done = audit(top, terraform, "--format", "json")
    assert (read_tree(top), (top / ".git/index").read_bytes()) == before
    report = json.loads(done.stdout)
    assert done.returncode == report["exit_code"] == 1
    assert [commit["id"] for commit in report["commits"]] == [culprit]
    return {(verdict["module"], verdict["address"]): verdict for verdict in report["commits"][0]["verdicts"]}


@pytest.mark.parametrize(
    ("module", "result", "today", "phrase"),
    [
        ("right", "same", None, "real template, real values"),
        ("renamed", "different", "still there", 'was "on" and is now "off"'),
        ("mended", "different", "fixed", 'was "on" and is now "off"'),
        ("rewritten", "different", "changed since", 'was "on" and is now "off"'),
        ("failing", "different", "still there", "only the new code fails"),
        ("undeclared", "different", "still there", "var.absent is not declared"),
        ("real-template", "same", None, "real template"),
        ("invented-template", "not checked", None, "differs only on an invented template"),
        ("rejected-value", "same", None, ""),
        ("derived-locals", "same", None, ""),
        ("other-edits", "same", None, ""),
        ("renamed-reader", "same", None, ""),
        ("unparsed-reader", "not checked", None, "does not parse"),
        ("unrelated-resource", "not checked", None, "aws_instance.a.user_data, which read it, is gone"),
        ("deleted", "not checked", None, "its module is gone"),
    ],
)
def test_each_block_that_went_gets_a_verdict(audited, module, result, today, phrase):
    verdict = audited[module, T]
    assert (verdict["result"], verdict["today"]) == (result, today), verdict
    assert phrase in verdict["detail"]


def test_a_failure_is_blamed_on_its_own_block_alone(audited):
    assert audited["one-of-two", "data.template_file.u"]["result"] == "different"
    assert audited["one-of-two", T]["result"] == "not checked"


def test_a_renamed_folder_is_followed_and_the_fix_is_shown(history, terraform):
    top, culprit = history
    done = audit(top, terraform, "frontend", "failing")
    assert done.returncode == 1
    assert done.stdout.startswith(culprit[:12])
    assert done.stdout.index("only the new code fails") < done.stdout.index("It is still there today, in frontend.")
    assert f"""t = {CALL % 'debug = "true"'}""" in done.stdout
    assert done.stdout.endswith("1 commit: 0 same, 2 different (2 still there), 0 not checked.\n")


def test_a_difference_that_was_fixed_exits_0(history, terraform):
    assert audit(history[0], terraform, "mended", "right").returncode == 0
    assert "No commit removed" in audit(history[0], terraform, "kept").stdout


def test_two_revisions_can_be_compared(history, terraform):
    top, culprit = history
    done = verify(top, terraform, f"--base={culprit}^..{culprit}", "--format=json", "mended", "other-edits")
    found = {place: verdict.partition(":")[0] for place, verdict in verdicts(done).items()}
    assert found == {
        ("mended", T): "different",
        ("other-edits", T): "same",
        ("other-edits", "aws_instance.b"): "edited",
    }
    assert verify(top, terraform, f"--base={culprit}^", "mended").returncode == 0
    assert verify(top, terraform, f"--base={culprit}^", "frontend").returncode == 1


def test_a_shallow_clone_is_named_so(history, terraform, tmp_path):
    git(tmp_path, "clone", "--depth=1", history[0].as_uri(), "clone")
    done = audit(tmp_path / "clone", terraform)
    assert done.returncode == 0
    assert "git fetch --unshallow" in done.stdout


def test_a_folder_without_git_exits_2(tmp_path, terraform):
    done = audit(write_tree(tmp_path / "top", {"main.tf": ""}), terraform)
    assert done.returncode == 2
    assert "not in a git repository" in done.stderr


def test_a_merge_counts_only_for_a_block_that_it_removes_itself(tmp_path, terraform):
    old, template, new = FLIPPED
    top = write_tree(tmp_path / "top", {"a/main.tf": old, "a/t.tpl": template, "b/main.tf": old, "b/t.tpl": template})
    commit_all(top)
    expected = []
    for name in "ab":
        git(top, "checkout", "-b", name)
        write_tree(top, {"a/main.tf": new, f"{name}.md": ""})
        commit_all(top)
        if name == "a":
            expected.append(head(top))
        git(top, "checkout", "-")
        git(top, "merge", "--no-ff", "--no-commit", name)
        write_tree(top, {f"{name}/main.tf": new})
        commit_all(top)
    report = json.loads(audit(top, terraform, "--format", "json").stdout)
    assert [commit["id"] for commit in report["commits"]] == [*expected, head(top)]
    assert report["counts"]["still_there"] == 2
