"""In bulk a repository's code reads nothing outside its clone, and no report holds a secret. All files are decoys."""

import json
import os

import pytest

from codemod.bulk.listing import read_list
from codemod.project.redact import without_credentials
from codemod.verify.secrecy import masked
from support import write_tree
from support.bulk import SIMPLE, Site
from support.verify import commit_all, mirror_settings, template_file, verdicts, verify


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def remote_with_links(site, contents, links):
    remote = site.remote("app", contents)
    for name, target in links.items():
        (site.checkout(remote) / name).symlink_to(target)
    site.commit(remote, {"README": "links\n"})
    return remote


def everything_written(site, done):
    paths = [*site.work.glob("report.*"), *site.work.glob("results/*")]
    return done.stdout + done.stderr + "".join(path.read_text() for path in paths)


def block(value, template='"$${a}"'):
    return f'data "template_file" "t" {{\n  template = {template}\n  vars     = {{ a = {value} }}\n}}\n'


def test_the_planner_reads_nothing_outside_the_clone(site):
    decoys = {"t.tpl": "${DECOY(a)}\n", "DECOY.tpl": "${list(", "main.tf": block(1).replace('"t"', '"DECOY"')}
    outside = write_tree(site.root / "outside", decoys)
    folder = 'resource "template_dir" "d" {\n  source_dir      = "%s"\n  destination_dir = "out"\n}\n'
    contents = {
        "absolute/main.tf": block(1, f'file("{outside}/t.tpl")'),
        "climbs/main.tf": block(1, 'file("../../../../outside/t.tpl")'),
        "partly-known/main.tf": block(1, f'file("{outside}/${{terraform.workspace}}.tpl")'),
        "link/main.tf": block(1, 'file("t.tpl")'),
        "linked-folder/main.tf": block(1, 'file("files/${terraform.workspace}.tpl")'),
        "linked-code/own.tf": block(1),
        "folder/main.tf": folder % outside,
    }
    links = {
        "link/t.tpl": outside / "t.tpl",
        "linked-folder/files": outside,
        "linked-code/main.tf": outside / "main.tf",
    }
    site.list(remote_with_links(site, contents | SIMPLE, links))
    written = everything_written(site, site.bulk("--verbose", expect=1))
    assert "DECOY" not in written
    assert "it leads outside the clone" in written
    assert site.statuses == ["committed"]


def test_the_engine_reads_nothing_outside_the_clone(site, toolchain):
    """Each block renders only if its read succeeds, so the verdict tells whether it did."""
    home = write_tree(site.root / "home", {"decoy": "DECOY\n", "DECOY-NAME": ""})
    climb = "../" * 30 + str(home)[1:]
    reads = {
        "absolute": f'file("{home}/decoy")',
        "home": 'file("~/decoy")',
        "pathexpand": 'file(pathexpand("~/decoy"))',
        "climbs": 'file("../../../../home/decoy")',
        "link": 'file("link")',
        "linked-folder": 'file("link/decoy")',
        "core": 'core::file("~/decoy")',
        "expanded": 'file(["~/decoy"]...)',
        "templatefile": 'templatefile("~/decoy", {})',
        "inner": 'templatefile("reads.tpl", {})',
        "fileset": f'join("", fileset("{home}", "*"))',
        "glob": f'join("", fileset(".", "{climb}/*"))',
        "exists": 'fileexists("~/decoy") ? "DECOY" : ""',
        "git": 'replace(file("../.git/HEAD"), "ref", "DECOY")',
        "inside": 'file("own")',
        "inside-link": 'file("link")',
        "inside-template": 'templatefile("own", {})',
        "inside-fileset": 'file(one(fileset(".", "o*.{txt,md}")))',
    }
    contents = {f"{name}/main.tf": block(f'regex("DE[C]OY", {read})') for name, read in reads.items()}
    contents |= {f"{name}/own": "DECOY\n" for name in reads} | {"inside-fileset/own.txt": "DECOY\n"}
    reading = '${a}${file /* */ ("~/decoy")}\n'
    contents |= {"inner/reads.tpl": reading.replace("${a}", ""), "template/t.tpl": reading, "folder/in/t": reading}
    contents |= {"template/main.tf": block(1, 'file("t.tpl")')}
    contents["computed/main.tf"] = block(1, """join("", ["$", "{fi", "le(\\"~/decoy\\")}"])""")
    contents["folder/main.tf"] = (
        'resource "template_dir" "d" {\n  source_dir = "in"\n  destination_dir = "out"\n  vars = { a = 1 }\n}\n'
    )
    contents |= {"prose/main.tf": block(1, 'file("t.tpl")'), "prose/t.tpl": "${a} is in a file (see above)\n"}
    contents |= {"inside-folder/main.tf": contents["folder/main.tf"], "inside-folder/in/t": "${a}\n"}
    links = {"link/link": home / "decoy", "linked-folder/link": home, "inside-link/link": "../inside/own"}
    site.list(remote_with_links(site, contents, links))
    env = mirror_settings(site.root, toolchain / "with-template") | {"HOME": str(home)}
    done = site.bulk("--verify", "--engine", toolchain / "bin/terraform", "--unsafe-fixes", "--exit-zero", env=env)
    [record] = site.work.glob("results/*.json")
    found = {v["module"]: v["result"] for v in json.loads(record.read_text())["summary"]["verdicts"]}
    expected = {*reads, "template", "computed", "folder", "prose", "inside-folder"}
    assert found == {name: "same" if name.startswith(("inside", "prose")) else "not checked" for name in expected}
    os.unlink(record.with_suffix(".patch"))  # which quotes the code
    site.bulk("--unsafe-fixes", "--exit-zero")  # the page again, without that patch
    assert "DECOY" not in everything_written(site, done)


def test_verify_repeats_no_text_that_a_file_function_read(tmp_path, terraform):
    reads = ['templatefile("note", {})', 'core::file("note")', 'join("", fileset(".", "DE*"))', 'file(["note"]...)']
    folder = tmp_path / "code"
    for number, read in enumerate(reads):
        module = {"main.tf": template_file(f"a = tonumber({read})"), "t.tpl": "${a}\n", "note": "DECOY\n", "DECOY": ""}
        write_tree(folder / str(number), module)
    commit_all(folder)
    done = verify(folder, terraform, "--format=json")
    assert len(verdicts(done)) == len(reads)
    assert "DECOY" not in done.stdout + done.stderr


@pytest.mark.parametrize(
    "prefix", ["ghp_", "gho_", "ghs_", "github_pat_11", "glpat-", "xoxb-", "hvs.", "npm_", "abcdefghijklmn.atlasv1."]
)
def test_tokens_are_masked(prefix):
    line = f"run X={prefix}{'Decoy' * 8} now"
    assert masked(line) == without_credentials(line) == "run X=*** now"


@pytest.mark.parametrize(
    "line",
    [
        "- https://me:DECOY@example.invalid/a.git",
        "net,https://me:DECOY@example.invalid/a.git",
        '"https://me:DECOY@example.invalid/a.git",',
        "url: https://me:DECOY@example.invalid/a.git",
        "url=https://DECOY@example.invalid/a.git",
        "git clone https://me:DECOY@example.invalid/a.git",
        "| a | https://me:DECOY@example.invalid/a.git |",
        "https:/me:DECOY@example.invalid/a.git",
        "https//me:DECOY@example.invalid/a.git",
        "- me:DECOY@example.invalid:a.git",
        "me:x/DECOY@example.invalid:a.git",
        "me:DECOY@example.invalid",
        "DECOY@example.invalid/a.git",
        "https://example.invalid/a.git me DECOY",
        "https://example.invalid/a DECOY",
        "https://example.invalid/a,me,DECOY",
        "https://example.invalid/a\tDECOY",
        "git@example.invalid:a.git DECOY",
        "https://example.invalid/a https://me:DECOY@example.invalid/b.git",
    ],
)
def test_no_part_of_a_line_that_is_no_bare_url_is_kept(tmp_path, line):
    (tmp_path / "list").write_text(f"# repositories\n{line}\n")
    [entry] = read_list(str(tmp_path / "list"))
    assert entry.name == "line 2 of the list"
    assert "DECOY" not in repr(entry).upper()


@pytest.mark.parametrize(
    "line",
    [
        "https://example.invalid/My Team/My Code.git",
        "https://example.invalid/org/My Project/_git/My Code",
        "https://me:a,b;c@example.invalid/a",
        "git@example.invalid:org/a.git",
        "alias:org/a",
        "missing/folder",
    ],
)
def test_bare_lines_stay_readable(tmp_path, line):
    (tmp_path / "list").write_text(line)
    assert read_list(str(tmp_path / "list"))[0].url


def test_an_unreadable_line_fails_alone(site):
    site.list("- https://me:DECOY@example.invalid/a.git", site.remote("app", SIMPLE))
    written = everything_written(site, site.bulk(expect=1))
    assert "line 1 of the list" in written
    assert site.statuses == ["failed", "committed"]
    assert "DECOY" not in written
