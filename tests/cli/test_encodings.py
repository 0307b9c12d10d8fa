"""Files that are not what their name says: the cause is named, nothing is lost, and other modules migrate."""

import pytest

from support import codemod, read_tree, write_tree

BLOCK = 'data "template_file" "a" {\n  template = file("${path.module}/t")\n  vars = {\n    n = 1\n  }\n}\n'
LOCAL = 'locals {\n  a = templatefile("${path.module}/t", {\n    n = 1\n  })\n}\n'
OUTPUT = 'output "o" {\n  value = data.template_file.a.rendered\n}\n'
JSON_OUTPUT = '{"output": {"o": {"value": "${data.template_file.a.rendered}"}}}\n'
MODULE = {"main.tf": BLOCK, "t": "n is ${n}\n"}


def in_conflict(text):
    return f"<<<<<<< HEAD\n{text}=======\n>>>>>>> other\n"


# A module's name: the file that differs from MODULE, its content, and the cause that the report must name.
BLOCKING = {
    "utf-16": ("main.tf", BLOCK.encode("utf-16"), "UTF-16"),
    "utf-16-be": ("main.tf", BLOCK.encode("utf-16-be"), "UTF-16"),
    "utf-16-reference": ("other.tf", OUTPUT.encode("utf-16"), "UTF-16"),
    "utf-16-json": ("other.tf.json", JSON_OUTPUT.encode("utf-16"), "UTF-16"),
    "utf-16-template": ("t", "n is ${n}".encode("utf-16"), "not UTF-8"),
    "latin-1-template": ("t", "café ${n}".encode("latin-1"), "not UTF-8"),
    "binary": ("main.tf", bytes(range(256)) + BLOCK.encode(), "binary data"),
    "conflict": ("main.tf", in_conflict(BLOCK), "conflict markers"),
    "conflict-in-block": ("main.tf", BLOCK.replace("    n = 1\n", in_conflict("    n = 1\n")), "conflict markers"),
    "conflict-reference": ("other.tf", in_conflict(OUTPUT), "conflict markers"),
    "conflict-json": ("other.tf.json", "{\n" + in_conflict(JSON_OUTPUT[1:]), "conflict markers"),
    "heredoc": ("main.tf", BLOCK.replace("1", "<<EOT"), "unclosed heredoc"),
    "heredoc-before-reference": ("other.tf", "locals {\n  x = <<EOT\n}\n" + OUTPUT, "unclosed heredoc"),
    "comment-before-reference": ("other.tf", "/* open\n" + OUTPUT, "unclosed comment"),
    "trailing-comma-json": ("other.tf.json", JSON_OUTPUT.replace("}}}", "}},}"), "invalid JSON"),
}
BYSTANDERS = {
    "empty.tf": b"",
    "empty.tf.json": b"",
    ".tf": b"",
    "utf-16.tf": "locals {}\n".encode("utf-16"),
    "binary.tf": bytes(range(256)),
    "conflict.tf": in_conflict("locals {}\n").encode(),
    "heredoc.tf": b"locals {\n  x = <<EOT\n",
    "latin-1.tf": "# café\n".encode("latin-1"),
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The tree before and after one run over all the modules, and how that ended."""
    modules = {name: MODULE | {file: content} for name, (file, content, _) in BLOCKING.items()}
    modules["sound"] = MODULE | BYSTANDERS
    files = {f"{module}/{name}": content for module, own in modules.items() for name, content in own.items()}
    root = write_tree(tmp_path_factory.mktemp("modules"), files)
    before = read_tree(root)
    done = codemod(root, "apply", "--verbose")
    return before, read_tree(root), done


@pytest.mark.parametrize("module", BLOCKING)
def test_the_report_names_the_file_and_the_cause(run, module):
    file, _, cause = BLOCKING[module]
    lines = [line for line in run[2].stdout.splitlines() if line.strip().startswith(f"{module}/")]
    assert [line for line in lines if file in line and cause in line], lines


def test_only_the_sound_module_changes(run):
    before, after, done = run
    assert b"templatefile(" in after["sound/main.tf"]
    assert after == before | {"sound/main.tf": after["sound/main.tf"]}
    assert done.returncode == 1


def test_damage_that_cannot_matter_stops_nothing(tmp_path):
    assert codemod(write_tree(tmp_path, MODULE | BYSTANDERS), "apply").returncode == 0


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.rstrip().encode(),
        lambda text: f"# naïve ☃ \U0001f600\n{text}".encode(),
        lambda text: f"# café\n{text}".encode("latin-1"),
        lambda text: f"# café\n{text}".replace("\n", "\r\n").rstrip().encode("utf-8-sig"),
    ],
    ids=["crlf", "bom", "no final newline", "accents", "latin-1 comment", "all at once"],
)
def test_a_file_comes_back_the_way_it_was_saved(tmp_path, saved):
    write_tree(tmp_path, MODULE | {"main.tf": saved(f"{BLOCK}\n{OUTPUT}")})
    assert codemod(tmp_path, "apply").returncode == 0
    assert (tmp_path / "main.tf").read_bytes() == saved(f'{LOCAL}\noutput "o" {{\n  value = local.a\n}}\n')
