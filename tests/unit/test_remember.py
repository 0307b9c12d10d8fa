from types import SimpleNamespace

import pytest

from codemod.analysis.remember import remembered, remembered_in_cycles
from codemod.analysis.workspace import read_module
from codemod.project.repository import Repository


class Holder(SimpleNamespace):
    __hash__ = object.__hash__


def test_an_answer_is_computed_once_for_each_module_and_arguments():
    asked = []

    @remembered
    def question(name, module, *, loud=False):
        asked.append((name, loud))

    first, second = Holder(answers={}), Holder(answers={})
    for _ in range(2):
        question("a", first), question("b", first), question("a", first, loud=True), question("a", second)
    assert asked == [("a", False), ("b", False), ("a", True), ("a", False)]


def test_a_cycle_sees_the_stand_in_and_later_callers_the_answer():
    @remembered_in_cycles(lambda name, module: f"<{name}>")
    def follow(name, module):
        return name + follow({"a": "b", "b": "a"}[name], module)

    module = Holder(answers={})
    assert [follow("a", module), follow("a", module)] == ["ab<a>", "ab<a>"]


def test_a_failure_does_not_leave_the_stand_in_as_the_answer():
    @remembered_in_cycles(lambda module: "harmless")
    def unreadable(module):
        raise ValueError

    module = Holder(answers={})
    for _ in range(2):
        with pytest.raises(ValueError):
            unreadable(module)


def test_a_chain_may_be_longer_than_the_stack():
    @remembered
    def length(link, module):
        return link and 1 + length(link - 1, module)

    assert length(20_000, Holder(answers={})) == 20_000


def test_a_long_cycle_sees_the_stand_in_where_it_closes():
    @remembered_in_cycles(lambda link, module: (link,))
    def follow(link, module):
        return (link, *follow((link + 1) % 500, module))

    assert follow(0, Holder(answers={})) == (*range(500), 0)


def test_a_failure_far_down_a_chain_reaches_its_handler():
    @remembered_in_cycles(lambda link, module: "harmless")
    def follow(link, module):
        if link == 1000:
            raise ValueError
        try:
            return follow(link + 1, module)
        except ValueError:
            if link != 300:
                raise
            return "handled"

    module = Holder(answers={})
    assert follow(0, module) == "handled"
    with pytest.raises(ValueError):
        follow(301, module)


def test_a_search_for_blocks_that_is_broken_off_still_finds_them(tmp_path):
    (tmp_path / "main.tf").write_text('variable "a" {}\n')

    @remembered
    def nested(depth, module):
        return nested(depth - 1, module) if depth else len(module.blocks("variable"))

    assert {nested(depth, read_module(Repository(), str(tmp_path), ())) for depth in range(150)} == {1}
