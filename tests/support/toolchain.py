"""The programs that scripts/toolchain installs."""

import os
import subprocess

import pytest

from support import ROOT


def install(*groups):
    """The toolchain's folder, which then has a folder for each group. CI fails where anyone else skips."""
    import fcntl

    script = ROOT / "scripts" / "toolchain"
    with script.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # one worker installs, the others wait
        done = subprocess.run(["bash", script, *groups], capture_output=True, text=True)
    if done.returncode:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"{', '.join(groups) or 'Terraform'} could not be installed: {done.stderr.strip()[-300:]}")
    return ROOT / done.stdout.strip()
