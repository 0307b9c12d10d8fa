""".codemod.toml and --exclude."""

import json
import os

import pytest

from codemod.migration.config import to_options
from support import codemod, read_tree, write_tree
from support.cli import UNSAFE, block

NOTHING_TYPED = {"unsafe_fixes": None, "terraform_version": None, "path_mode": None}
NOTHING_TYPED |= {"assume": (), "only": (), "skip": (), "exclude": ()}
EVERY_KEY = """\
# für das Team
unsafe-fixes = true
terraform-version = "1.10"
paths = "keep"
only = ["template-file", "cloudinit"]
skip = ["cloudinit", "path-root"]"""
FOLDERS = ["app", "app/legacy", "legacy", "legacy/deep", "live/app"]


def options(folder, **typed):
    return to_options(NOTHING_TYPED | typed, str(folder))


def repository(folder, config=None):
    files = {f"{name}/main.tf": block("a") for name in FOLDERS} | {".git/HEAD": ""}
    files |= {f"{name}/greeting.tpl": "" for name in FOLDERS}
    return write_tree(folder, files | ({".codemod.toml": config} if config else {}))


def found(folder, *arguments):
    done = codemod(folder, "check", "--format", "json", *arguments)
    return {block["module"]: block["status"] for block in json.loads(done.stdout)["blocks"]}


@pytest.mark.parametrize("text", [EVERY_KEY, "\ufeff" + EVERY_KEY.replace("\n", "\r\n").replace(" = ", "\t=\t")])
def test_every_key_is_read_however_the_file_was_saved(tmp_path, text):
    read = options(write_tree(tmp_path, {".codemod.toml": text}))
    assert (read.unsafe_fixes, read.terraform_version, read.paths) == (True, "1.10", "keep")
    assert (read.only, read.skip) == (("template-file", "cloudinit"), ("cloudinit", "path-root"))


def test_the_command_line_wins(tmp_path):
    write_tree(tmp_path, {".codemod.toml": EVERY_KEY})
    typed = {"unsafe_fixes": False, "terraform_version": "1.7", "path_mode": "auto"}
    read = options(tmp_path, **typed, only=("cloudinit",), skip=("template-dir",))
    assert (read.unsafe_fixes, read.terraform_version, read.paths) == (False, "1.7", "auto")
    assert (read.only, read.skip) == (("cloudinit",), ("path-root", "template-dir"))


def test_a_saved_option_changes_the_run_and_can_be_turned_off(tmp_path):
    write_tree(tmp_path, {".codemod.toml": "unsafe-fixes = true\n", "main.tf": UNSAFE})
    assert found(tmp_path) == {".": "migrated"}
    assert found(tmp_path, "--no-unsafe-fixes") == {".": "unsafe"}


def test_the_search_stops_at_the_top_of_the_repository(tmp_path):
    write_tree(
        tmp_path, {".codemod.toml": "unsafe-fixes = true\n", "plain/a/x": "", "repo/.git/HEAD": "", "repo/a/x": ""}
    )
    assert options(tmp_path / "plain/a").unsafe_fixes
    assert not options(tmp_path / "repo/a").unsafe_fixes


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("unsafe_fixes = true", "unknown key 'unsafe_fixes'. Did you mean 'unsafe-fixes'?"),
        ("[tool.codemod]\nskip = []", "unknown key 'tool'. The keys are unsafe-fixes,"),
        ('unsafe-fixes = "no"', "unsafe-fixes must be true or false"),
        ("terraform-version = 1.10", "in quotes"),
        ('terraform-version = ">= 1.9"', "terraform-version must be a version"),
        ('paths = ["modules"]', "choose from auto, root, keep"),
        ('skip = ["templatefile"]', "skip cannot be 'templatefile'"),
        ('exclude = "legacy"', "exclude must be a list of strings"),
        ("\nexclude = [legacy]", "line 2"),
        ("skip = []".encode("utf-16"), "not UTF-8 text"),
        pytest.param("skip = " + "[" * 50_000, "nested too deeply", id="deep"),
    ],
)
def test_a_bad_file_is_named_with_the_cause_and_nothing_is_written(tmp_path, text, cause):
    before = read_tree(repository(tmp_path, text))
    done = codemod(tmp_path, "apply")
    assert (done.returncode, read_tree(tmp_path)) == (2, before)
    assert done.stderr.startswith("Error: .codemod.toml: ")
    assert cause in done.stderr


@pytest.mark.parametrize("make", [os.mkdir, lambda path: os.mkfifo(path), lambda path: os.symlink("nowhere", path)])
def test_a_file_that_cannot_be_read_is_an_error(tmp_path, make):
    make(tmp_path / ".codemod.toml")
    done = codemod(tmp_path, "check", timeout=120)
    assert (done.returncode, done.stderr[:33]) == (2, "Error: .codemod.toml: cannot read")


@pytest.mark.parametrize(
    ("patterns", "left"),
    [
        (["legacy"], ["app", "live/app"]),
        (["legacy/"], ["app", "live/app"]),
        (["/legacy"], ["app", "app/legacy", "live/app"]),
        (["./legacy/"], ["app", "app/legacy", "live/app"]),
        (["l*/app", "**/deep"], ["app", "app/legacy", "legacy"]),
        (["legacy", "!/app/legacy"], ["app", "app/legacy", "live/app"]),
        (["tmp", "odd*", "", "# legacy"], FOLDERS),
    ],
)
def test_patterns_read_as_in_gitignore_in_the_file_and_on_the_command_line(tmp_path, patterns, left):
    folder = repository(tmp_path / "legacy" / "odd [name] *")
    assert sorted(found(folder, *(f"--exclude={pattern}" for pattern in patterns))) == left
    write_tree(folder, {".codemod.toml": f"exclude = {json.dumps(patterns)}"})
    assert sorted(found(folder)) == left


def test_saved_patterns_start_at_the_file_and_typed_ones_at_the_current_folder(tmp_path):
    folder = repository(tmp_path / "repo", 'exclude = ["/app/legacy"]')
    assert list(found(folder / "app")) == ["."]
    assert list(found(folder / "legacy", "..", "--exclude", "/deep", "--exclude", "../live")) == ["../app", "."]
    assert list(found(folder / "live", "../legacy", "--exclude", "deep")) == ["../legacy"]
    assert list(found(folder, "legacy", "--exclude", str(folder.resolve() / "legacy/deep"))) == ["legacy"]
    assert found(folder, "app/legacy/main.tf") == {}


@pytest.mark.parametrize("paths", [[], ["one", "two", "three"], [".", "two/live"]])
def test_each_repository_is_governed_by_its_own_file(tmp_path, paths):
    repository(tmp_path / "one", 'exclude = ["legacy", "live"]')
    repository(tmp_path / "two", 'exclude = ["/app", "/legacy"]\nskip = ["template-file"]')
    write_tree(tmp_path, {"three/main.tf": block("a"), "three/greeting.tpl": ""})
    before = read_tree(tmp_path)
    done = codemod(tmp_path, "apply", "--format", "json", *paths)
    assert [(block["module"], block["status"]) for block in json.loads(done.stdout)["blocks"]] == [
        ("one/app", "migrated"),
        ("three", "migrated"),
        ("two/live/app", "skipped"),
    ]
    assert [name for name, text in read_tree(tmp_path).items() if text != before[name]] == [
        "one/app/main.tf",
        "three/main.tf",
    ]
