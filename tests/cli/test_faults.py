"""The whole command under faults, odd trees and input past the limits. test_write.py covers each step of a save."""

import os
import re
import resource
import signal
import subprocess
import sys

import pytest

from support import codemod, python, read_tree, write_tree

BLOCK = 'data "template_file" "a" {\n  template = file("${path.module}/t")\n  vars = {\n    n = 1\n  }\n}\n'
OUTPUT = 'output "o" {\n  value = data.template_file.a.rendered\n}\n'
OLD = {"main.tf": BLOCK, "outputs.tf": OUTPUT, "provider.tf": 'provider "template" {}\n', "t": "n is ${n}\n"}
NEW = {
    "main.tf": 'locals {\n  a = templatefile("${path.module}/t", {\n    n = 1\n  })\n}\n',
    "outputs.tf": 'output "o" {\n  value = local.a\n}\n',
    "t": OLD["t"],
}
# Runs the command, and sends it a signal just before outputs.tf is replaced.
SIGNALLED = """
import os, signal, sys
from codemod.cli import main
signal.signal(signal.SIGINT, signal.default_int_handler)
def strike(event, arguments):
    if event == "os.rename" and arguments[1].endswith("outputs.tf"):
        os.kill(os.getpid(), int(sys.argv[1]))
sys.addaudithook(strike)
main(["apply"])
"""


def tree(**modules):
    return {f"{folder}/{name}": text.encode() for folder, files in modules.items() for name, text in files.items()}


def signalled(root, number):
    return python(root, "-c", SIGNALLED, int(number))


def limited(kind, size):
    return lambda: resource.setrlimit(kind, (size, size))


def test_a_full_disk_leaves_its_module_old_and_the_others_new(tmp_path):
    large = OLD | {"outputs.tf": OUTPUT + "# filler\n" * 1000}
    write_tree(tmp_path, tree(a=large, b=OLD))
    quota = limited(resource.RLIMIT_FSIZE, 4096)
    done = codemod(tmp_path, "apply", preexec_fn=quota, env={"PYTHONDONTWRITEBYTECODE": "1"})
    assert done.returncode == 2
    assert "a/outputs.tf: T004: cannot save: File too large" in done.stderr
    assert read_tree(tmp_path) == tree(a=large, b=NEW)


def test_a_read_only_file_leaves_its_module_old_and_the_others_new(tmp_path):
    (write_tree(tmp_path, tree(a=OLD, b=OLD)) / "a/outputs.tf").chmod(0o444)
    done = codemod(tmp_path, "apply")
    assert done.returncode == 2
    assert "a/outputs.tf: T004: cannot save: the file is read-only" in done.stderr
    assert read_tree(tmp_path) == tree(a=OLD, b=NEW)


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write in any folder")
def test_a_read_only_folder_leaves_its_module_old_and_the_others_new(tmp_path):
    (write_tree(tmp_path, tree(a=OLD, b=OLD)) / "a").chmod(0o555)
    done = codemod(tmp_path, "apply")
    assert "T004: cannot save: Permission denied" in done.stderr
    assert read_tree(tmp_path) == tree(a=OLD, b=NEW)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_signal_ends_the_run_between_modules(tmp_path, number):
    done = signalled(write_tree(tmp_path, tree(a=OLD, b=OLD)), number)
    assert done.returncode in (128 + number, -number)
    assert "Traceback" not in done.stderr
    assert read_tree(tmp_path) == tree(a=NEW, b=OLD)


def test_after_a_kill_only_apply_touches_the_tree_and_it_ends_the_job(tmp_path):
    assert signalled(write_tree(tmp_path, tree(a=OLD, b=OLD)), signal.SIGKILL).returncode == -signal.SIGKILL
    left = read_tree(tmp_path)
    assert (left["a/main.tf"].decode(), left["a/outputs.tf"].decode()) == (NEW["main.tf"], OLD["outputs.tf"])
    for command in (["check"], ["apply", "--dry-run"]):
        done = codemod(tmp_path, *command)
        assert done.returncode == 2
        assert "T005" in done.stdout + done.stderr
        assert read_tree(tmp_path) == left
    assert codemod(tmp_path, "apply").returncode == 0
    assert read_tree(tmp_path) == tree(a=NEW, b=NEW)


def test_a_half_saved_module_that_was_committed_and_cloned_is_left_alone(tmp_path):
    origin, clone = write_tree(tmp_path / "origin", tree(a=OLD, b=OLD)), tmp_path / "clone"
    signalled(origin, signal.SIGKILL)
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "-f", "."], ["commit", "-m", "All of it"], ["clone", ".", clone]):
        subprocess.run([*git, *command], cwd=origin, check=True, capture_output=True)
    done = codemod(clone, "apply")
    assert done.returncode == 2
    assert "another copy" in done.stderr
    assert read_tree(clone / "a") == read_tree(origin / "a")
    assert read_tree(clone) | tree(b=NEW) == read_tree(clone)


def test_runs_at_once_end_as_one_run_would(tmp_path):
    names = [f"m{index}" for index in range(30)]
    write_tree(tmp_path, tree(**dict.fromkeys(names, OLD)))
    command = [sys.executable, "-m", "codemod", "apply"]
    runs = [
        subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) for _ in range(3)
    ]
    assert all(b"Traceback" not in run.communicate()[1] for run in runs)
    assert read_tree(tmp_path) == tree(**dict.fromkeys(names, NEW))


def test_a_linked_file_is_changed_once_and_stays_a_link(tmp_path):
    write_tree(tmp_path, tree(a=OLD, b={"main.tf": BLOCK, "t": OLD["t"]}))
    (tmp_path / "b/outputs.tf").symlink_to("../a/outputs.tf")
    (tmp_path / "a/outputs.tf").chmod(0o640)
    assert codemod(tmp_path, "apply").returncode == 0
    assert read_tree(tmp_path) == tree(a=NEW, b=NEW)
    assert os.readlink(tmp_path / "b/outputs.tf") == "../a/outputs.tf"
    assert (tmp_path / "a/outputs.tf").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("name", ["main.tf", "outputs.tf", "provider.tf", "t"])
def test_a_link_out_of_the_given_paths_is_never_written_through(tmp_path, name):
    module = OLD | {"t": "$$${n}\n"}  # a template that needs an edit
    write_tree(tmp_path, tree(given=module, outside={name: module[name]}))
    (tmp_path / "given" / name).unlink()
    (tmp_path / "given" / name).symlink_to(f"../outside/{name}")
    codemod(tmp_path, "apply", "given")
    assert read_tree(tmp_path / "outside") == {name: module[name].encode()}
    assert (tmp_path / "given" / name).is_symlink()
    assert name == "provider.tf" or read_tree(tmp_path / "given") == {n: text.encode() for n, text in module.items()}


def test_a_linked_folder_is_followed_only_when_it_is_named(tmp_path):
    write_tree(tmp_path, tree(given={"main.tf": 'module "m" {\n  source = "./link"\n}\n'}, outside=OLD))
    (tmp_path / "given/link").symlink_to("../outside")
    before = read_tree(tmp_path / "outside")
    codemod(tmp_path, "apply", "given")
    assert read_tree(tmp_path / "outside") == before
    assert codemod(tmp_path, "apply", "given/link").returncode == 0
    assert (tmp_path / "outside/main.tf").read_text() == NEW["main.tf"]


def test_dangling_links_loops_and_pipes_are_harmless(tmp_path):
    write_tree(tmp_path, tree(a=OLD))
    links = {"gone.tf": "nowhere", "loop.tf": "loop.tf", "up": "..", "folder.tf": ".", ".terraform.lock.hcl": "x"}
    for name, target in links.items():
        (tmp_path / "a" / name).symlink_to(target)
    for name in ("pipe.tf", ".gitignore"):
        os.mkfifo(tmp_path / "a" / name)
    assert codemod(tmp_path, "apply", timeout=60).returncode == 0
    assert read_tree(tmp_path) == tree(a=NEW)
    assert {name: os.readlink(tmp_path / "a" / name) for name in links} == links


@pytest.mark.parametrize("name", ["two words", "créé", "-dash", "[x] $y", "caf\udce9"])
def test_an_awkward_folder_name(tmp_path, name):
    try:
        write_tree(tmp_path, tree(**{name: OLD}))
    except OSError:
        pytest.skip("this file system does not take the name")
    assert codemod(tmp_path, "apply", "--", name).returncode == 0
    assert read_tree(tmp_path) == tree(**{name: NEW})


def test_generated_paths_use_forward_slashes(tmp_path):
    caller = {"main.tf": 'terraform {\n  backend "local" {}\n}\n\nmodule "m" {\n  source = ".\\\\deep\\\\er"\n}\n'}
    write_tree(tmp_path, tree(**{".": caller, "deep/er": OLD}))
    diff = codemod(tmp_path, "apply", "--dry-run", "--paths", "root").stdout
    assert "+++ b/deep/er/main.tf\n" in diff
    assert 'templatefile("${path.root}/deep/er/t"' in diff


def nested(opening, inner, closing, depth=20_000):
    return opening * depth + inner + closing * depth


TOO_DEEP = {
    "parentheses": ("main.tf", BLOCK.replace("1", nested("(", "1", ")"))),
    "lists": ("main.tf", BLOCK.replace("1", nested("[", "1", "]", 201))),
    "objects": ("main.tf", BLOCK.replace("1", nested("{ a = ", "1", "}"))),
    "strings": ("main.tf", BLOCK.replace("1", nested('"${', "1", '}"'))),
    "negations": ("main.tf", BLOCK.replace("1", nested("!", "true", ""))),
    "blocks": ("outputs.tf", nested("a {\n", "x = data.template_file.a.id\n", "}\n")),
    "json": ("x.tf.json", '{"locals": {"x": ' + nested("[", '"${data.template_file.a.id}"', "]") + "}}"),
    "directives": ("t", nested("%{ if true }", "${n}", "%{ endif }", 1000)),
}
# macOS does not enforce a cap on address space.
MEMORY_CAP = limited(resource.RLIMIT_AS, 400 << 20) if sys.platform == "linux" else None


def test_nesting_past_the_limit_is_refused_under_a_memory_cap(tmp_path):
    modules = {name: OLD | {file: text} for name, (file, text) in TOO_DEEP.items()}
    deep = nested("(", "1", ")", 190)
    write_tree(tmp_path, tree(**modules, within=OLD | {"main.tf": BLOCK.replace("1", deep)}))
    done = codemod(tmp_path, "apply", "--verbose", preexec_fn=MEMORY_CAP)
    assert done.returncode == 1
    assert set(re.findall(r"(\w+)/\S+: T.* deeper than the limit of 200", done.stdout)) == set(TOO_DEEP)
    assert read_tree(tmp_path) == tree(**modules, within=NEW | {"main.tf": NEW["main.tf"].replace("1", deep)})


def test_a_file_past_the_limit_is_refused_under_a_memory_cap(tmp_path):
    write_tree(tmp_path, tree(code=OLD, template=OLD, sound=OLD | {".gitignore": ""}))
    for name in ("code/outputs.tf", "template/t", "sound/.gitignore"):
        os.truncate(tmp_path / name, 1 << 30)
    done = codemod(tmp_path, "apply", preexec_fn=MEMORY_CAP)
    assert done.returncode == 2
    refused = re.findall(r"(\w+)/\S+: T.* larger than the limit of 64 MB", done.stdout + done.stderr)
    assert set(refused) == {"code", "template"}
    mains = [(tmp_path / folder / "main.tf").read_text() for folder in ("code", "template", "sound")]
    assert mains == [BLOCK, BLOCK, NEW["main.tf"]]
