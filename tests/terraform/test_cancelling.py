"""A signal at the worst moments of `verify`. The engine is a script, and the run sends each signal itself."""

import os
import subprocess
import sys

import pytest

from support import ENVIRONMENT, write_tree
from support.verify import template_file

RUN = """\
import os, shutil, signal, sys, threading, time
from codemod.cli import main

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it

def interrupt(owner, name, is_due, *numbers):
    original = getattr(owner, name)
    def interrupted(*arguments, **keywords):
        result = original(*arguments, **keywords)
        if threading.current_thread() is threading.main_thread() and is_due(*arguments):
            for number in numbers:
                os.kill(os.getpid(), number)
        return result
    setattr(owner, name, interrupted)

def engine_runs(*_):
    while not os.path.exists(os.environ["STARTED"]):
        time.sleep(0.01)
    return True

%s
main(["verify", "--engine", sys.argv[1]])
"""
# It writes to its folder for as long as it lives.
BUSY = 'touch "$STARTED"\nfor _ in $(seq 6000); do mkdir -p "$PWD/late"; sleep 0.1; done\n'
MOMENTS = {
    "while a thread starts": ("interrupt(threading.Thread, 'start', engine_runs, signal.SIGTERM)", BUSY),
    "with an engine that ignores it": (
        "import codemod.programs.process as programs; programs._SECONDS_TO_STOP = 0.1\n"
        "interrupt(threading.Thread, 'start', engine_runs, signal.SIGTERM)",
        "trap '' TERM\n" + BUSY,
    ),
    "while the folder is removed": (
        "interrupt(os, 'rmdir', lambda *_: os.path.exists(os.environ['STARTED']), signal.SIGINT, signal.SIGHUP)",
        'touch "$STARTED"\n',
    ),
    "after one that was lost": (
        "class Loses:\n    def __del__(self): signal.raise_signal(signal.SIGTERM)\n"
        "interrupt(threading.Thread, 'start', engine_runs, signal.SIGTERM)\n"
        "interrupt(shutil, 'which', lambda *_: not Loses())",
        BUSY,
    ),
    "while the folder is made": ("interrupt(os, 'mkdir', lambda *_: True, signal.SIGTERM)", ""),
}


@pytest.mark.parametrize("moment", MOMENTS)
def test_no_scratch_folder_is_left(tmp_path, moment):
    """Whether SIGINT, SIGTERM or SIGHUP comes, and whenever."""
    interruption, engine = MOMENTS[moment]
    top = write_tree(tmp_path / "top", {"main.tf": template_file(), "t.tpl": "text"})
    write_tree(tmp_path, {"engine": f"#!/bin/sh\n{engine}"})
    (tmp_path / "engine").chmod(0o755)
    (temporary := tmp_path / "tmp").mkdir()
    env = ENVIRONMENT | {"TMPDIR": str(temporary), "STARTED": str(tmp_path / "started")}
    command = [sys.executable, "-B", "-c", RUN % interruption, tmp_path / "engine"]
    done = subprocess.run(command, cwd=top, env=env, capture_output=True, text=True)
    assert (done.returncode, os.listdir(temporary)) == (130, []), done.stderr
