"""The checkout is not the repository: links stored as text, Git LFS pointers, drives, and no right to make links."""

import json
import ntpath
import os
import re
from types import SimpleNamespace

import pytest

from codemod.project import files
from support import codemod, write_tree
from support.verify import commit_all, edit, git, template_file, verdicts, verify

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{7:064}\nsize 48\n"
BY_TYPE = '%{ if on == "true" }on%{ else }off%{ endif }\n'
NEEDS_AN_EDIT = "$$${on}\n"
MODULE = template_file("on = true")
FOLDER = """resource "template_dir" "conf" {
  source_dir      = "${path.module}/conf"
  destination_dir = "${path.module}/out"
  vars            = { on = "true" }
}
"""
IN_A_FOLDER = MODULE.replace("/t.tpl", "/files/t.tpl")
BLOCK, _, OUTPUT = MODULE.partition("output")
LINKED = {
    "code": (
        {"common/main.tf": BLOCK, "common/t.tpl": BY_TYPE, "a/t.tpl": BY_TYPE, "a/out.tf": "output" + OUTPUT},
        {"a/main.tf": "../common/main.tf"},
    ),
    "template": ({"a/main.tf": MODULE, "real.tpl": BY_TYPE}, {"a/t.tpl": "../real.tpl"}),
    "edited template": ({"a/main.tf": MODULE, "real.tpl": NEEDS_AN_EDIT}, {"a/t.tpl": "../real.tpl"}),
    "folder": ({"a/main.tf": IN_A_FOLDER, "real/t.tpl": BY_TYPE}, {"a/files": "../real"}),
    "chain": ({"a/main.tf": IN_A_FOLDER, "real/x": BY_TYPE}, {"a/files": "../b", "b": "real", "real/t.tpl": "x"}),
    "partly known path": (
        {"a/main.tf": MODULE.replace("/t.tpl", "/${terraform.workspace}/t.tpl"), "real/t.tpl": NEEDS_AN_EDIT},
        {"a/prod": "../real"},
    ),
    "other reader": (
        {"a/main.tf": MODULE, "a/t.tpl": NEEDS_AN_EDIT, "a/raw.tf": 'output "raw" {\n  value = file("raw")\n}\n'},
        {"a/raw": "t.tpl"},
    ),
    "module": (
        {
            "lib/main.tf": template_file("on = var.on", before='variable "on" {}'),
            "lib/t.tpl": BY_TYPE,
            "a/main.tf": 'terraform {\n  required_version = "0.12.0"\n}\nmodule "m" {\n  source = "./m"\n  on = 1\n}\n',
        },
        {"a/m": "../lib"},
    ),
    "source_dir": ({"a/main.tf": FOLDER, "a/conf/x": "x\n", "real": BY_TYPE}, {"a/conf/y": "../../real"}),
    "to nothing": ({"a/main.tf": MODULE}, {"a/t.tpl": "../gone", "a/gone.tf": "../gone.tf"}),
    "loop": ({"a/main.tf": MODULE}, {"a/t.tpl": "other", "a/other": "t.tpl"}),
}


def checkouts(tmp_path, contents, links):
    """One with real links, and one as Git for Windows makes it."""
    real = write_tree(tmp_path / "real", contents)
    for name, target in links.items():
        (real / name).symlink_to(target)
    commit_all(real)
    git(tmp_path, "clone", "--quiet", "--config=core.symlinks=false", "real", "text")
    return real, tmp_path / "text"


@pytest.fixture
def no_right_to_link(tmp_path):
    refusal = "import os\ndef refuse(*_, **__):\n    raise OSError(22, 'no privilege')\nos.symlink = refuse\n"
    write_tree(tmp_path / "site", {"sitecustomize.py": refusal})
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(tmp_path / "site"), os.getenv("PYTHONPATH")]))}


@pytest.mark.parametrize("name", LINKED)
def test_a_link_stored_as_text_gives_what_a_real_link_gives(tmp_path, name):
    real, text = (codemod(folder, "apply", "--dry-run") for folder in checkouts(tmp_path, *LINKED[name]))
    assert real.returncode in (0, 1), real.stderr
    assert (text.returncode, text.stdout) == (real.returncode, real.stdout)
    assert re.findall(r"T\d{3}", text.stderr) == re.findall(r"T\d{3}", real.stderr)


def test_linked_code_is_known_without_git(tmp_path):
    contents, links = LINKED["code"]
    assert codemod(write_tree(tmp_path, contents | links), "apply").returncode == 0
    assert "data.template_file" not in (tmp_path / "a/out.tf").read_text()
    assert (tmp_path / "a/main.tf").read_text() == links["a/main.tf"]


def test_a_template_that_only_looks_like_a_link_is_a_template(tmp_path):
    commit_all(write_tree(tmp_path, {"main.tf": MODULE, "t.tpl": "other.tpl", "other.tpl": NEEDS_AN_EDIT}))
    assert codemod(tmp_path, "apply").returncode == 0
    assert (tmp_path / "other.tpl").read_text() == NEEDS_AN_EDIT


@pytest.mark.parametrize(
    "contents",
    [
        {"main.tf": MODULE, "t.tpl": POINTER},
        {"main.tf": MODULE, "t.tpl": POINTER.replace("\n", "\r\n")},
        {"main.tf": FOLDER, "conf/a": "a\n", "conf/b": POINTER},
        {"main.tf": MODULE, "t.tpl": BY_TYPE, "big.tf.json": POINTER},
    ],
)
def test_an_lfs_pointer_is_not_taken_for_content(tmp_path, contents):
    done = codemod(write_tree(tmp_path, contents), "apply")
    assert done.returncode == 1
    assert "Git LFS pointer" in " ".join((done.stdout + done.stderr).split())
    assert (tmp_path / "main.tf").read_text() == contents["main.tf"]


def test_a_path_on_another_drive(monkeypatch):
    monkeypatch.setattr(files, "os", SimpleNamespace(path=ntpath, sep="\\"))
    assert files.relative(r"D:\templates\a.tpl", r"C:\code") == "D:/templates/a.tpl"
    assert files.relative(r"C:\templates\a.tpl", r"C:\code") == "../templates/a.tpl"
    assert files.common_folder([r"C:\code\a", r"D:\code\b", r"c:\code\c"]) == r"C:\code"


def results(done):
    return {place[0]: verdict.partition(":")[0] for place, verdict in verdicts(done).items()}


def test_verify_needs_no_right_to_make_links(tmp_path, terraform, no_right_to_link):
    contents = {
        "plain/main.tf": MODULE,
        "plain/t.tpl": BY_TYPE,
        "edited/main.tf": MODULE,
        "edited/t.tpl": NEEDS_AN_EDIT,
        "reads/main.tf": MODULE,
        "reads/t.tpl": '${on} ${file("part")}\n',
        "reads/part": "part\n",
        "ignored/main.tf": MODULE,
        "ignored/t.tpl": BY_TYPE,
        ".gitignore": "build/\n",
        "build/a": "a\n",
    }
    folder = write_tree(tmp_path / "code", contents)
    commit_all(folder)
    same = dict.fromkeys(["plain", "edited", "reads", "ignored"], "same")
    assert results(verify(folder, terraform, "--format=json", env=no_right_to_link)) == same
    codemod(folder, "apply")
    assert results(verify(folder, terraform, "--format=json", "--base=HEAD", env=no_right_to_link)) == same


def test_verify_renders_what_a_link_stored_as_text_leads_to(tmp_path, terraform, no_right_to_link):
    _, text = checkouts(tmp_path, *LINKED["chain"])
    assert results(verify(text, terraform, "--format=json", env=no_right_to_link)) == {"a": "same"}
    codemod(text, "apply")
    assert results(verify(text, terraform, "--format=json", "--base=HEAD", env=no_right_to_link)) == {"a": "same"}
    edit(text / "a/main.tf", '"true"', "true")
    assert results(verify(text, terraform, "--format=json", "--base=HEAD", env=no_right_to_link)) == {"a": "different"}


def test_verify_does_not_call_two_pointers_the_same(tmp_path, terraform):
    folder = write_tree(tmp_path / "code", {"main.tf": MODULE, "t.tpl": POINTER})
    commit_all(folder)
    write_tree(folder, {"main.tf": 'output "text" {\n  value = templatefile("t.tpl", { on = true })\n}\n'})
    [verdict] = json.loads(verify(folder, terraform, "--format=json", "--base=HEAD").stdout)["verdicts"]
    assert verdict["result"] == "not checked"
    assert "Git LFS pointer" in verdict["detail"]


def test_verify_takes_modes_from_git(tmp_path, terraform):
    folder = write_tree(tmp_path / "code", {"main.tf": FOLDER, "conf/a": "${on}\n"})
    commit_all(folder)
    (folder / "conf/a").chmod(0o600)
    assert results(verify(folder, terraform, "--format=json")) == {".": "same"}
    codemod(folder, "apply")
    assert results(verify(folder, terraform, "--format=json", "--base=HEAD")) == {".": "same"}
