"""How other programs are run."""

import os
import signal
import subprocess
import sys
import time

import pytest

from codemod.programs.git import Git, GitError
from support import ENVIRONMENT, write_tree

WRITES_STATE = """\
import sys
from codemod.programs.cancelling import clearing_up_on_signals, private_folder
from codemod.programs.terraform import run_program

with clearing_up_on_signals(), private_folder() as folder:
    run_program(["sh", "-c", sys.argv[1]], folder, {}, writes_state=True)
"""
NEXT_RUN = "from codemod.programs.cancelling import private_folder\nwith private_folder(): pass"


def wait_for(path):
    while not path.exists():
        time.sleep(0.01)


@pytest.mark.parametrize("name", ["SIGINT", "SIGHUP", "SIGTERM", "SIGKILL"])
def test_no_signal_cuts_off_a_program_that_writes_state(tmp_path, name):
    script = f"""\
echo whole >own; touch {tmp_path}/started
until [ -e {tmp_path}/go ]; do sleep 0.02; done
echo printed; cp own {tmp_path}/state; touch {tmp_path}/done
"""
    env = ENVIRONMENT | {"TMPDIR": str(tmp_path)}
    command = [sys.executable, "-c", WRITES_STATE, script]
    with subprocess.Popen(command, env=env, start_new_session=True, stderr=subprocess.DEVNULL) as run:
        wait_for(tmp_path / "started")
        os.killpg(run.pid, getattr(signal, name))
        subprocess.run([sys.executable, "-c", NEXT_RUN], env=env, check=True)  # it must leave the folder alone
        (tmp_path / "go").touch()
    wait_for(tmp_path / "done")
    assert (tmp_path / "state").read_text() == "whole\n"


def test_git_reads_its_own_folder_inside_a_hook_of_another(tmp_path, monkeypatch):
    git = Git(str(write_tree(tmp_path / "a", {"é b/x.tf": "x\n", "y": ""})), settings=["user.name=a", "user.email=a@b"])
    for name in ("GIT_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_WORK_TREE"):
        monkeypatch.setenv(name, str(tmp_path / "other"))
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "first"]):
        git.run(*command)
    [entry] = git.tree("HEAD", "é b")
    assert (entry.name, entry.mode) == ("é b/x.tf", 0o100644)
    assert git.objects(["0" * 40, entry.id, "HEAD:y"]) == {entry.id: b"x\n", "HEAD:y": b""}
    assert git.answer("rev-parse", "--verify", "--quiet", "nowhere") is None
    with pytest.raises(GitError, match="nowhere"):
        git.run("log", "nowhere")
    assert not (tmp_path / "other").exists()
