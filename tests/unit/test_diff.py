"""Diffs: real git and patch take them, a reader can follow them, and their cost grows with the file."""

import random
import subprocess
import sys

import pytest

from codemod.output.diff import unified_diff
from codemod.results import FileChange
from support import codemod, read_tree, write_tree

APPLIERS = {"git": ["git", "apply", "-"], "patch": ["patch", "-p1", "--batch", "--fuzz=0"]}
CONTENTS = [
    (b"a\r\nb\r\nc\r\n", b"a\r\nB\r\nc\r\n"),
    (b"a\r\nb\nc\r\n", b"a\r\nB\r\nb\nc\r\n"),
    (b"a\rb\nc\rd\n", b"a\rb\nc\rD\n"),
    (b"a\rb\r", b"a\rB\r"),
    (b"\xef\xbb\xbfa\nb\n", b"\xef\xbb\xbfA\nb\n"),
    (b"a\nb", b"A\nb"),
    (b"a\nb", b"a\nB"),
    (b"a\nb", b"a\nb\n"),
    (b"a\nb\n", b"a\nb"),
    (b"a\r\nb", b"a\r\nb\r\nc"),
    (b"a\n\x0c\x0b\xc2\x85\xe2\x80\xa8b\nc\n", b"a\n\x0c\x0b\xc2\x85\xe2\x80\xa8b\nC\n"),
    (b"caf\xe9\nb\n", b"caf\xe9\nB\n"),
    (b"-- a/x\n++ b/x\n@@ -1 +1 @@\n", b"++ b/y\n\\ No newline at end of file\n"),
    (b"a\nb\n", b""),
    (b"a\nb\n", None),
    (b"a\r\nb", None),
]
NAMES = ["my dir/a b.tf", " a.tf", "a.tpl ", "é/naïve.tf", "é x.tf", '"a".tf', "it's.tf", "-d/-a.tf", "a\\b.tf"]
NAMES += ["tab\t.tf", "new\nline.tf", "a  b.tf", "a/b/a.tf", "2020-01-01 00:00:00.tf"]


def assert_applies(folder, applier, files):
    write_tree(folder, {name: old for name, (old, _) in files.items()})
    diff = b"".join(unified_diff(FileChange(str(folder / name), *pair), str(folder)) for name, pair in files.items())
    done = subprocess.run(APPLIERS[applier], cwd=folder, input=diff, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert read_tree(folder) == {name: new for name, (_, new) in files.items() if new is not None}


def hunks(old, new):
    return unified_diff(FileChange("/f", old.encode(), new.encode()), "/").decode().split("\n", 2)[2]


def changed_lines(old, new):
    return [line for line in hunks(old, new).splitlines() if line[0] in "+-"]


@pytest.mark.parametrize("applier", APPLIERS)
def test_every_way_of_ending_lines_applies(tmp_path, applier):
    assert_applies(tmp_path, applier, {f"{index}.tf": pair for index, pair in enumerate(CONTENTS)})


@pytest.mark.parametrize("new", [b"new\n", None])
@pytest.mark.parametrize("applier", APPLIERS)
def test_awkward_names_apply(tmp_path, applier, new):
    assert_applies(tmp_path, applier, dict.fromkeys(NAMES, (b"old\n", new)))


@pytest.mark.parametrize("applier", APPLIERS)
def test_random_edits_apply(tmp_path, applier):
    chance, files = random.Random(0), {}
    for index in range(150):
        kinds = chance.choice([2, 6, 300])
        lines = [b"%s%d\n" % (b" " * (n % 3), n) if n else b"\n" for n in range(kinds)]
        old = chance.choices(lines, k=chance.choice([1, 10, 200]))
        new = list(old)
        for _ in range(chance.choice([1, 4, 40])):
            start = chance.randrange(len(new) + 1)
            new[start : start + chance.choice([0, 1, 50])] = chance.choices(lines, k=chance.choice([0, 1, 50]))
        files[f"{index}.tf"] = b"".join(old), b"".join(new)
    assert_applies(tmp_path, applier, files)


def test_git_applies_it_below_the_top_of_a_work_tree(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    assert_applies(tmp_path / "live", "git", {"main.tf": (b"old\n", b"new\n"), "gone.tf": (b"old\n", None)})


@pytest.mark.parametrize("applier", APPLIERS)
def test_dry_run_then_patch_equals_apply(tmp_path, applier):
    module = {
        "main.tf": 'data "template_file" "a" {\r\n  template = file("${path.module}/t")\r\n}',
        "provider.tf": 'provider "template" {}\n',
        "t": "text",
    }
    folders = ["-dash", "two words", "créé", 'say "so"']
    files = {f"{folder}/{name}": text for folder in folders for name, text in module.items()}
    patched, applied = write_tree(tmp_path / "patched", files), write_tree(tmp_path / "applied", files)
    diff = codemod(patched, "apply", "--dry-run", "--", *folders).stdout
    subprocess.run(APPLIERS[applier], cwd=patched, input=diff.encode(), check=True, capture_output=True)
    assert codemod(applied, "apply", "--", *folders).returncode == 0
    assert read_tree(patched) == read_tree(applied)
    assert all(b"templatefile(" in (applied / folder / "main.tf").read_bytes() for folder in folders)


def test_no_change_is_no_diff():
    assert unified_diff(FileChange("/f", b"a\n", b"a\n"), "/") == b""


def test_a_removed_block_is_shown_whole():
    a, b, c = (f'provider "p" {{\n  alias = "{name}"\n}}\n\n' for name in "abc")
    assert changed_lines(a + b + c, a + c) == ['-provider "p" {', '-  alias = "b"', "-}", "-"]
    assert changed_lines(a + c, a + b + c) == ['+provider "p" {', '+  alias = "b"', "+}", "+"]


def test_distant_changes_among_equal_lines_are_small_hunks():
    middle = "x\n" * 500
    assert hunks(f"a\n{middle}b\n", f"A\n{middle}B\n") == (
        "@@ -1,4 +1,4 @@\n-a\n+A\n x\n x\n x\n@@ -499,4 +499,4 @@\n x\n x\n x\n-b\n+B\n"
    )


def test_a_line_that_moved_far_does_not_drag_the_rest_along():
    middle = "x\ny\n" * 200
    assert changed_lines(f"moved\n{middle}a\n", f"{middle}moved\nb\n") == ["-moved", "-a", "+moved", "+b"]


def test_blocks_that_differ_in_one_line_stay_in_step():
    blocks = [f"name {index}\n" + "same\n" * 12 for index in range(30)]
    assert changed_lines("".join(blocks), "".join(blocks[1:-1])) == [
        f"-{line}" for line in (blocks[0] + blocks[-1]).splitlines()
    ]


def lines_run(action):
    """A measure of work that does not depend on the machine."""
    count, previous = 0, sys.gettrace()

    def trace(*_):
        nonlocal count
        count += 1
        return trace

    sys.settrace(trace)
    try:
        action()
    finally:
        sys.settrace(previous)
    return count


def numbered(form):
    return lambda count: "".join(form.replace("N", str(index)) for index in range(count))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            numbered('data "N" {\n  vars = {\n    a = 1\n  }\n}\n\n'),
            numbered("locals {\n  N = f({\n    a = 1\n  })\n}\n\n"),
        ),
        (numbered("x\nold\n"), numbered("x\nnew\n")),
        (numbered("x\ny\nx\ny\n"), numbered("x\nx\ny\ny\n")),
        (numbered("N\nold\n"), numbered("N\nnew\nnew\n")),
        (lambda count: "a\n" + "x\n" * count + "b\n", lambda count: "x\n" * count),
    ],
)
def test_ten_times_the_lines_is_at_most_twelve_times_the_work(old, new):
    def work(count):
        change = FileChange("/f", old(count).encode(), new(count).encode())
        return lines_run(lambda: unified_diff(change, "/"))

    assert work(1500) <= 12 * work(150)
