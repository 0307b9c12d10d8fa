import os

import pytest

from codemod.parallel import spread
from support import ROOT, codemod
from support.equivalence import copy_tree


def test_output_is_the_same_for_any_number_of_workers(tmp_path):
    for case in ROOT.glob("golden/*/input"):
        copy_tree(case, tmp_path / case.parent.name)
    one, *others = (codemod(tmp_path, "apply", "--dry-run", "--verbose", "--jobs", jobs) for jobs in (1, 2, 5))
    assert one.stdout.count("\n+++ ") > 40
    assert [(done.stdout, done.stderr) for done in others] == [(one.stdout, one.stderr)] * 2


@pytest.mark.parametrize("count", [0, 1, 7, 1000])
def test_results_keep_their_order_and_progress_adds_up(count):
    ticks = []
    assert spread(lambda number: -number, range(count), 3, ticks.append) == [-number for number in range(count)]
    assert sum(ticks) == count


def test_the_share_of_a_worker_that_dies_is_done_again():
    parent = os.getpid()
    reader, writer = os.pipe()

    def work(number):
        if os.getpid() != parent:
            os.write(writer, b"." * 10)
            os._exit(1)
        os.read(reader, 1)  # so that the worker surely took one
        return number

    assert spread(work, range(5), 2) == [0, 1, 2, 3, 4]


def test_an_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        spread(lambda number: 1 / number, [3, 2, 1, 0], 2)
