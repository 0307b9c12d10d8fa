"""apply --interactive, through a real pseudo-terminal."""

import itertools
import subprocess

import pytest

from support import codemod, read_tree, write_tree
from support.cli import BY_HAND, REQUIREMENT, Terminal, block, module, without_escapes

CTRL_C = "\x03"


def blocks_in(folder):
    lines = (folder / "main.tf").read_text().splitlines()
    return [line.split('"')[3] for line in lines if line.startswith('data "template_file"')]


def is_declared(folder):
    return any(b"hashicorp/template" in content for content in read_tree(folder).values())


def test_a_question_shows_one_block_with_its_references_in_colour(tmp_path):
    terminal = Terminal(module(tmp_path, "a", "b"), "apply --interactive")
    shown = terminal.question()
    assert '\x1b[31m-data "template_file" "a" {' in shown
    assert "\x1b[32m+  value = local.a" in shown
    assert "main.tf:1: data.template_file.a -> local.a" in shown
    assert "(1/2)" in shown
    assert "local.b" not in shown
    assert "versions.tf" not in shown
    terminal.child.sendline("y")
    (last,) = terminal.answer("y")
    assert "+  value = local.b" in last
    assert "+  value = local.a" not in last
    assert '-      source = "hashicorp/template"' in last
    assert terminal.finish()[0] == 0


def test_every_set_of_answers_leaves_working_code(tmp_path, terraform):
    calls, wanted = "", {}
    for answers in itertools.product("yn", repeat=3):
        name = "".join(answers)
        folder = module(tmp_path / name, "a", "b", "c")
        (folder / "main.tf").write_text(
            block("a") + block("b").replace('= "b"', "= data.template_file.a.rendered") + block("c")
        )
        terminal = Terminal(folder, "apply -i")
        terminal.answer(*answers)
        assert terminal.finish()[0] == int("n" in answers)
        assert blocks_in(folder) == [block for block, answer in zip("abc", answers, strict=True) if answer == "n"]
        assert is_declared(folder) == ("n" in answers)
        calls += f'module "{name}" {{\n  source = "./{name}"\n}}\noutput "{name}" {{\n  value = module.{name}\n}}\n'
        wanted[name] = {"a": "hello a\n", "b": "hello hello a\n\n", "c": "hello c\n"}
    assert terraform.apply(write_tree(tmp_path, {"main.tf": calls})) == wanted


@pytest.mark.parametrize("answers", [["y", "YES", " y "], ["all"], ["y", "a"]])
def test_accepting_everything_equals_a_plain_run(tmp_path, answers):
    for folder in ("asked", "plain"):
        module(tmp_path / folder / "one", "a", "b")
        module(tmp_path / folder / "two", "c")
    codemod(tmp_path / "plain", "apply")
    terminal = Terminal(tmp_path / "asked", "apply -i")
    terminal.answer(*answers)
    assert terminal.finish()[0] == 0
    assert read_tree(tmp_path / "asked") == read_tree(tmp_path / "plain")


def test_a_missing_path_does_not_disturb_the_questions(tmp_path):
    one, two = module(tmp_path / "one", "a"), module(tmp_path / "two", "b")
    terminal = Terminal(tmp_path, "apply -i missing one two")
    terminal.answer("n", "y")
    assert (terminal.finish()[0], blocks_in(one), blocks_in(two)) == (2, ["a"], [])


def test_all_does_not_take_back_an_earlier_no(tmp_path):
    terminal = Terminal(module(tmp_path, "a", "b", "c"), "apply -i")
    terminal.answer("n", "a")
    assert terminal.finish()[0] == 1
    assert blocks_in(tmp_path) == ["a"]
    assert is_declared(tmp_path)


@pytest.mark.parametrize("stop", ["q\n", "\x04"])
def test_quitting_keeps_what_was_accepted_and_reports_the_rest(tmp_path, stop):
    one, two = module(tmp_path / "one", "a", "b"), read_tree(module(tmp_path / "two", "c"))
    terminal = Terminal(tmp_path, "apply -i")
    terminal.answer("y")
    terminal.question()
    terminal.child.send(stop)
    code, output = terminal.finish()
    assert (code, blocks_in(one), read_tree(tmp_path / "two")) == (1, ["b"], two)
    assert "Migrated 1 of 3 blocks" in output
    assert "2 skipped" in output


def test_ctrl_c_drops_the_open_group_and_reports_the_saved_ones(tmp_path):
    one, two = module(tmp_path / "one", "a"), read_tree(module(tmp_path / "two", "b", "c"))
    terminal = Terminal(tmp_path, "apply -i")
    terminal.answer("y", "y")
    terminal.question()
    terminal.child.send(CTRL_C)
    code, output = terminal.finish()
    assert (code, blocks_in(one), read_tree(tmp_path / "two")) == (130, [], two)
    assert "Stopped early" in output
    assert "one/main.tf:1" in output


def test_ctrl_c_at_the_first_question_writes_nothing(tmp_path):
    before = read_tree(module(tmp_path, "a"))
    terminal = Terminal(tmp_path, "apply -i")
    terminal.question()
    terminal.child.send(CTRL_C)
    code, output = terminal.finish()
    assert (code, read_tree(tmp_path)) == (130, before)
    assert "Interrupted." in output


def test_an_unclear_answer_gets_help_and_the_question_again(tmp_path):
    terminal = Terminal(module(tmp_path, "a"), "apply -i")
    shown = terminal.answer("", "yn", "n")
    assert all("q  stop asking" in text for text in shown[1:])
    assert (terminal.finish()[0], blocks_in(tmp_path)) == (1, ["a"])


@pytest.mark.parametrize("answer", "yn")
def test_a_declaration_without_blocks_is_asked_about_too(tmp_path, answer):
    terminal = Terminal(write_tree(tmp_path, {"main.tf": REQUIREMENT + 'output "x" {\n  value = 1\n}\n'}), "apply -i")
    assert "nothing needs" in terminal.answer(answer)[0]
    assert (terminal.finish()[0], is_declared(tmp_path)) == ((0, False) if answer == "y" else (1, True))


def test_a_block_in_a_shared_file_is_asked_once(tmp_path):
    module(tmp_path / "one", "a")
    write_tree(tmp_path / "two", {"greeting.tpl": "hi ${name}"})
    (tmp_path / "two/main.tf").symlink_to("../one/main.tf")
    terminal = Terminal(tmp_path, "apply -i")
    terminal.answer("y")
    assert (terminal.finish()[0], blocks_in(tmp_path / "two")) == (0, [])


@pytest.mark.parametrize("answer", "yn")
def test_readers_of_an_edited_template_are_asked_together(tmp_path, answer):
    files = {"main.tf": block("a", "cost.tpl") + block("b") + block("c", "cost.tpl"), "cost.tpl": "$$${name}"}
    terminal = Terminal(write_tree(tmp_path, files | {"greeting.tpl": "${name}!"}), "apply -i")
    first, second = terminal.answer(answer, "n")
    assert "these 2 blocks" in first
    assert "cost.tpl" in first
    assert "Migrate data.template_file.b?" in second
    terminal.finish()
    assert blocks_in(tmp_path) == (["b"] if answer == "y" else ["a", "b", "c"])
    assert ((tmp_path / "cost.tpl").read_text() == files["cost.tpl"]) == (answer == "n")


def test_a_block_that_cannot_migrate_is_reported_and_not_asked(tmp_path):
    terminal = Terminal(write_tree(module(tmp_path, "a"), {"hand.tf": BY_HAND}), "apply -i")
    terminal.answer("y")
    code, output = terminal.finish()
    assert code == 1
    assert "hand.tf:1: T101" in without_escapes(output)
    assert is_declared(tmp_path)


def test_an_edit_made_while_the_question_waits_is_not_lost(tmp_path):
    terminal = Terminal(module(tmp_path, "a"), "apply -i")
    terminal.question()
    edited = read_tree(write_tree(tmp_path, {"main.tf": "# mine\n" + block("a")}))
    terminal.child.sendline("y")
    code, output = terminal.finish()
    assert (code, read_tree(tmp_path)) == (2, edited)
    assert "T004" in output


def test_with_dry_run_the_answers_make_a_patch(tmp_path):
    folder = module(tmp_path / "code", "a", "b")
    before = read_tree(folder)
    terminal = Terminal(folder, "apply -i --dry-run > ../chosen.patch")
    terminal.answer("n", "y")
    terminal.finish()
    assert read_tree(folder) == before
    subprocess.run(["git", "apply", "../chosen.patch"], cwd=folder, check=True)
    assert blocks_in(folder) == ["a"]


def test_without_a_terminal_it_is_an_error(tmp_path):
    before = read_tree(module(tmp_path, "a"))
    done = codemod(tmp_path, "apply", "--interactive", input=b"y\n")
    assert (done.returncode, done.stdout, read_tree(tmp_path)) == (2, "", before)
    assert "needs a terminal" in done.stderr
    assert Terminal(tmp_path, "apply -i < /dev/null").finish()[0] == 2
