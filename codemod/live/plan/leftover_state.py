"""Whether state still needs the provider after a plan that will not be applied.

A plan that only drops data sources says "No changes", and its JSON has no trace of them. So the answer comes from the
current folder: from a local state, or else from the lock file, where `init` lists what state needs too.
"""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from codemod.archived import PROVIDER_SOURCE
from codemod.live.plan.model import PlanFile
from codemod.live.stacks.state_file import read_state
from codemod.project.files import LOCK_FILE

_STATE_FILE = "terraform.tfstate"


class Leftover(NamedTuple):
    addresses: list[str]  # in state. Empty where only the lock file shows the need


class StateUnknown(Exception):
    """The current folder is not the stack's, or `init` has not run in it."""


def leftover(plan: PlanFile) -> Leftover | None:
    """None if applying the plan cleans state, if the code needs the provider anyway, or if state is clean."""
    if plan.is_applyable or plan.code_needs_provider:
        return None
    if addresses := plan.template_addresses_in_state():
        return Leftover(addresses)
    with suppress(OSError, ValueError):
        if path := _local_state():
            with path.open("rb") as file:
                addresses = [entry.address for entry in read_state(file).entries]
            return Leftover(addresses) if addresses else None
    try:
        locked = Path(LOCK_FILE).read_bytes()
    except OSError:
        if _data_folder().is_dir():
            return None  # init found no provider to lock
        raise StateUnknown from None
    return Leftover([]) if re.search(rf'(?m)^\s*provider\s+"[^"]*/{PROVIDER_SOURCE}"'.encode(), locked) else None


def _data_folder() -> Path:
    return Path(os.environ.get("TF_DATA_DIR") or ".terraform")


def _local_state() -> Path | None:
    """The selected workspace's file, unless `init` has recorded a backend."""
    if (_data_folder() / _STATE_FILE).exists():
        return None
    selected = _data_folder() / "environment"
    workspace = os.environ.get("TF_WORKSPACE") or (selected.read_text("utf-8").strip() if selected.exists() else "")
    return Path(_STATE_FILE) if workspace in ("", "default") else Path(f"{_STATE_FILE}.d", workspace, _STATE_FILE)
