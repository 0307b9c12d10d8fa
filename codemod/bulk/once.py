"""Work that several workers need is done by the first, while the others wait for its answer."""

from __future__ import annotations

import fcntl
import json
import os
from collections.abc import Callable
from typing import Any

from codemod.output.whole_file import write_whole


def once(folder: str, name: str, work: Callable[[], object], *, if_cut_short: object = None) -> Any:
    """The answer is kept as JSON in `folder`, for which one piece of work runs at a time.

    Work whose worker is ended or fails is tried again, unless `if_cut_short` gives the answer for that case.
    """
    os.makedirs(folder, exist_ok=True)
    path = os.path.join(folder, f"{name}.json")
    with open(os.path.join(folder, "lock"), "ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not os.path.exists(path):
            if if_cut_short is not None:
                write_whole(path, json.dumps(if_cut_short))
            write_whole(path, json.dumps(work()))
    with open(path, "rb") as file:
        return json.load(file)
