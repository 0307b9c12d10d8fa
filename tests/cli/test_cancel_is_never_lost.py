"""A signal ends the run also where Python would drop its interrupt: in the hooks of a fork, and in a finalizer."""

import pytest

from support import python, read_tree, write_tree
from support.bulk import SIMPLE, Site

INTERRUPTED = 130
SIGNALLED = """
import os, signal
from codemod import cli

def cancel():
    if os.getpid() == main:
        os.kill(main, signal.{signal})
        for _ in range(100):  # so that the handler runs in here
            pass

class Finalized:
    __del__ = staticmethod(cancel)

main = os.getpid()
{moment}
cli.main()
"""
MOMENTS = {
    "before a fork": "os.register_at_fork(before=cancel)",
    "after a fork": "os.register_at_fork(after_in_parent=cancel)",
    "in a finalizer": "pipe = os.pipe; os.pipe = lambda: (Finalized() and None) or pipe()",
}


@pytest.mark.parametrize("signal", ["SIGINT", "SIGTERM"])
@pytest.mark.parametrize("moment", MOMENTS)
def test_bulk_pushes_nothing_after_it(tmp_path, moment, signal):
    site = Site(tmp_path)
    site.list(remote := site.remote("app", SIMPLE))
    program = SIGNALLED.format(signal=signal, moment=MOMENTS[moment])
    done = python(site.root, "-c", program, "bulk", "repos.txt", "--workdir", "work", "--push", env=site.env)
    assert (done.returncode, done.stderr) == (INTERRUPTED, "Cloning 1 repository.\n\nInterrupted.\n")
    assert list(site.branches(remote)) == ["main"]


@pytest.mark.parametrize("moment", MOMENTS)
def test_apply_writes_nothing_after_it(tmp_path, moment):
    write_tree(tmp_path, {f"{folder}/{name}": text for folder in "abcd" for name, text in SIMPLE.items()})
    before = read_tree(tmp_path)
    program = SIGNALLED.format(signal="SIGINT", moment=MOMENTS[moment])
    done = python(tmp_path, "-c", program, "apply", "--jobs", "2")
    assert (done.returncode, done.stderr) == (INTERRUPTED, "\nInterrupted.\n")
    assert read_tree(tmp_path) == before
