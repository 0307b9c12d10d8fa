"""What discovery ignores, judged by real git."""

import os
import random
import subprocess

import pytest

from codemod.project.options import Options
from codemod.project.scope import Scope
from support import write_tree

FOLDERS = ["", "a/", "b/", "a/b/", "a/a/", "a/b/c/", "b/a/", "x y/", "é/", "[a]/", "#h/", "!n/", "A1/", "a.tf.d/"]
FILES = [folder + name for folder in FOLDERS for name in ("main.tf", "a.tf")]
PARTS = ["a", "b", "c", "*", "**", "*.tf", "main.tf", "a*", "?", "??", "[ab]", "[!a]", "[^a]*", "x y", "x\\ y", "é"]
PARTS += ["\\[a]", "\\#h", "\\!n", "[[:upper:]]1", "m**.tf", "***", "[z-y]", "[]a]", "a1", ".", "a.tf\t", "\\a"]


def git(folder, *arguments, **keywords):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return subprocess.run(["git", *identity, *arguments], cwd=folder, capture_output=True, **keywords)


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("GIT_", "XDG_CONFIG"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def repo(tmp_path, home):
    root = write_tree(tmp_path / "repo", dict.fromkeys(FILES, ""))
    git(root, "init", check=True)
    git(root, "config", "core.ignorecase", "false", check=True)
    return root


def ignored(root, why=None):
    """The ignored files, once git agrees."""
    by_git = git(root, "check-ignore", "-z", "--stdin", input="\0".join(FILES).encode()).stdout.decode().split("\0")
    repository = Scope([str(root)], Options(), ())
    found = {name for name in FILES if repository.is_ignored(str(root / name))}
    assert found == set(by_git) - {""}, why
    return found


def under(*folders):
    return {name for name in FILES if name.startswith(folders)}


def test_random_patterns(repo):
    chance, counts = random.Random(0), set()

    def line():
        start = chance.choice(["", "", "", "!"]) + chance.choice(["", "", "/"])
        end = chance.choice([""] * 8 + ["/"] * 3 + [" ", "\r", "\\", "/ ", "\\ "])
        return start + "/".join(chance.choices(PARTS, k=chance.choice([1, 1, 1, 2, 3]))) + end + "\n"

    for _ in range(int(os.environ.get("PROPERTY_EXAMPLES", 100))):
        rules = {f"{folder}.gitignore": "".join(line() for _ in range(chance.randrange(5))) for folder in ("", "a/")}
        counts.add(len(ignored(write_tree(repo, rules), rules)))
    assert len(counts) > 10


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("*\n!*/\n!main.tf\n", {name for name in FILES if name.endswith("a.tf")}),
        ("/a/**\n!/a/main.tf\n", under("a/") - {"a/main.tf"}),
        ("/a/\n!/a/main.tf\n", under("a/")),
        ("\ufeff/b\r\n/é\r\n", under("b/", "é/")),
        (b"# caf\xe9\n/b", under("b/")),
        ("[z-y]\n[\n!\n/\n\\\n", set()),
    ],
)
def test_rules_as_people_write_them(repo, rules, expected):
    assert ignored(write_tree(repo, {".gitignore": rules})) == expected


def test_a_tracked_file_is_not_ignored_but_its_neighbours_are(repo):
    write_tree(repo, {".gitignore": "/a/\n", "a/b/.gitignore": "!*.tf\n"})
    git(repo, "add", "-f", "a/b/main.tf", check=True)
    assert ignored(repo) == under("a/") - {"a/b/main.tf"}


@pytest.mark.parametrize(
    "files",
    [
        {".config/git/ignore": "/b"},
        {".gitconfig": "[core]\n\texcludesFile = ~/mine", "mine": "/b", ".config/git/ignore": "/a"},
        {".config/git/config": '[CORE]\nEXCLUDESFILE = "~/my list" # why', "my list": "/b"},
        {".gitconfig": "[include]\npath = more", "more": "[core]\nexcludesfile = ~/mine", "mine": "/b"},
        {".gitconfig": "[core]\nexcludesfile = ../home/mine", "mine": "/b"},
    ],
)
def test_the_users_own_list(repo, home, files):
    write_tree(home, files)
    assert ignored(repo) == under("b/")


def test_a_list_named_in_the_environment(repo, home, monkeypatch):
    write_tree(home, {"config": "[core]\nexcludesfile = ~/mine", "mine": "/b"})
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(home / "config"))
    assert ignored(repo) == under("b/")


def test_closer_lists_win(repo, home):
    write_tree(home, {"mine": "/a\n/b\n/é"})
    git(repo, "config", "core.excludesFile", home / "mine", check=True)
    write_tree(repo, {".git/info/exclude": "!/a\n/A1", ".gitignore": "!/A1\n!/é"})
    assert ignored(repo) == under("b/")


def test_ignoring_case(repo):
    git(repo, "config", "core.ignorecase", "true", check=True)
    assert ignored(write_tree(repo, {".gitignore": "a1\n/B/"})) == under("A1/", "b/")


def test_a_linked_work_tree_shares_its_repositorys_list(repo, tmp_path):
    git(repo, "commit", "--allow-empty", "-m", "start", check=True)
    git(repo, "worktree", "add", tmp_path / "second", check=True)
    write_tree(repo, {".git/info/exclude": "/b"})
    assert ignored(write_tree(tmp_path / "second", dict.fromkeys(FILES, ""))) == under("b/")


def test_an_ignore_file_that_is_a_link_does_not_count(repo):
    write_tree(repo, {"list": "*"})
    (repo / ".gitignore").symlink_to("list")
    assert ignored(repo) == set()


@pytest.mark.parametrize(
    "patterns", [("a/",), ("b",), ("/a/*", "!/a/b"), ("**/c", "x y"), ("*.tf", "!a.tf"), ("[z-y]",)]
)
def test_exclude_reads_patterns_as_git_does(repo, patterns):
    repository = Scope([str(repo)], Options(exclude=patterns, exclude_from=str(repo)), ())
    excluded = {name for name in FILES if not repository.may_write(str(repo / name))}
    assert excluded == ignored(write_tree(repo, {".gitignore": "\n".join(patterns)}))
