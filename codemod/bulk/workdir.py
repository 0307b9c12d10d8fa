"""The work folder. docs/reference/work-folder.md has its format. Every release opens the folders of those before it.

A new field of Record needs a default, and no more. Raise FORMAT only when a stored name or field changes its
meaning, and convert the older form in `load`.
"""

from __future__ import annotations

import fcntl
import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from typing import Any

from codemod.bulk.errors import CannotStart, RepositoryFailure
from codemod.bulk.graph.facts import CallerRisk, RaisedPin, RemoteCall, WaitingCall
from codemod.bulk.listing import Listed
from codemod.output.whole_file import write_whole

FORMAT = 1
MARKER = "codemod-bulk.json"
STAGES = ("listed", "planned", "committed", "pushed", "opened")

_OWN_NAMES = ("results", "clones", "report.json", "report.md", "report.html")
_SCRATCH = ".scratch-"  # no repository's ID starts with a dot
_ITEMS: dict[str, Any] = {
    "calls": RemoteCall,
    "uninspected": RemoteCall,
    "waits": WaitingCall,
    "raised": RaisedPin,
    "risks": CallerRisk,
    "risks_to_callers": CallerRisk,
}
_SECONDS_FOR_A_KILLED_RUN_TO_END = 2


@dataclass
class Record:
    """What has been done to one repository."""

    repository: str = ""
    stage: str = "listed"  # the last of STAGES that is complete
    error: str = ""  # why the latest attempt stopped
    options: dict[str, Any] = field(default_factory=dict)  # those given on the command line
    verified: bool = False
    reviewed: bool = False
    origin: str = ""  # of a listed checkout
    base: str = ""  # the commit that was migrated
    head: str = ""  # the newest commit that was read, if it calls a listed repository
    branch: str = ""
    commit: str = ""
    pushed: str = ""  # the remote branch's tip, if it holds nothing but codemod's work
    default_branch: str = ""
    pull_request: str = ""
    request_state: str = ""  # "open", "merged" or "closed". A branch can also be merged without a pull request
    by_command: bool = False  # --pr-command opened it, so no forge can be asked
    merged_requests: list[str] = field(default_factory=list)  # those of earlier waves
    unmerged_at: str = ""  # the newest commit of the default branch that is known to lack the change
    sources: list[str] = field(default_factory=list)  # of its remote modules
    summary: dict[str, Any] = field(default_factory=dict)  # as `apply --format json` prints it
    calls: list[RemoteCall] = field(default_factory=list)  # the calls with those sources
    uninspected: list[RemoteCall] = field(default_factory=list)  # the calls of modules that were not read
    unlisted_pins_checked: bool = False  # --raise-pins has fetched its unlisted modules
    dependencies: list[str] = field(default_factory=list)  # the listed repositories that they were followed into
    waits: list[WaitingCall] = field(default_factory=list)
    pinned_code: str = ""  # a hash of the commits that it waits for
    raised: list[RaisedPin] = field(default_factory=list)
    announced: list[str] = field(default_factory=list)  # the raised pins that the pull request tells of
    risks: list[CallerRisk] = field(default_factory=list)  # that it runs as a caller
    root_modules: list[str] = field(default_factory=list)  # those with state that run the changed code
    is_library: bool = False  # whether other repositories may run it
    knows_callers: bool = False
    callers: dict[str, str] = field(default_factory=dict)  # the commit of each that the migration took into account
    risks_to_callers: list[CallerRisk] = field(default_factory=list)

    def reached(self, stage: str) -> bool:
        return STAGES.index(self.stage) >= STAGES.index(stage)

    @property
    def has_changes(self) -> bool:
        return bool(self.summary.get("files"))

    @property
    def needs_a_person(self) -> bool:
        return bool(self.summary.get("exit_code") or self.waits)

    def start_next_wave(self) -> None:
        """Its pull request is merged, so any further change needs a new one."""
        if self.pull_request:
            self.merged_requests = [*self.merged_requests, self.pull_request]
        self.forget_pull_request()

    def forget_pull_request(self) -> None:
        self.pull_request = self.request_state = ""
        if self.stage == "opened":
            self.stage = "pushed"

    def remote_calls(self, *actions: str) -> list[dict[str, Any]]:
        """The calls of unlisted modules with which --raise-pins or --vendor did one of these."""
        return [call for call in self.summary.get("remote_modules", []) if call["action"] in actions]

    def count(self, *statuses: str) -> int:
        return sum(self.summary.get("counts", {}).get(status, 0) for status in statuses)


class WorkFolder:
    """Opening one makes it if need be, and locks it until `close`."""

    def __init__(self, path: str) -> None:
        self.path, self.given = os.path.realpath(path), path
        marker = os.path.join(self.path, MARKER)
        taken = [name for name in _OWN_NAMES if os.path.lexists(os.path.join(self.path, name))]
        if taken and not os.path.exists(marker):
            raise CannotStart(f"{path} holds {taken[0]} but no {MARKER}, so it is no work folder; choose another")
        os.makedirs(self.path, exist_ok=True)
        self._marker = open(marker, "a+b")  # noqa: SIM115
        try:
            self._lock()
            self._check_format()
        except BaseException:
            self.close()
            raise
        for name in ("results", "clones"):
            os.makedirs(os.path.join(self.path, name), exist_ok=True)

    def close(self) -> None:
        self._marker.close()

    def _lock(self) -> None:
        deadline = time.monotonic() + _SECONDS_FOR_A_KILLED_RUN_TO_END
        while True:
            try:
                return fcntl.flock(self._marker, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise CannotStart(f"another run is using {self.given}; give each run its own --workdir") from None
                time.sleep(0.05)

    def _check_format(self) -> None:
        self._marker.seek(0)
        if not (stored := self._marker.read()):
            self._marker.write(json_bytes({"format": FORMAT}))
            self._marker.flush()
            return
        try:
            is_newer = json.loads(stored)["format"] > FORMAT
        except (ValueError, KeyError, TypeError, RecursionError):
            raise CannotStart(f"{os.path.join(self.given, MARKER)} is damaged: it gives no format number") from None
        if is_newer:
            raise CannotStart(f"{self.given} has a newer format than {FORMAT}; upgrade codemod to open it")

    def clone(self, entry: Listed) -> str:
        return os.path.join(self.path, "clones", entry.id)

    @contextmanager
    def scratch(self) -> Iterator[str]:
        """A folder for one run, from which a clone can be moved into place. No repository's code can guess its name."""
        clones = os.path.join(self.path, "clones")
        for name in os.listdir(clones):
            if name.startswith(_SCRATCH):  # of a run that was killed
                shutil.rmtree(os.path.join(clones, name), ignore_errors=True)
        with tempfile.TemporaryDirectory(prefix=_SCRATCH, dir=clones, ignore_cleanup_errors=True) as folder:
            yield folder

    def result(self, entry: Listed, suffix: str) -> str:
        return os.path.join(self.path, "results", entry.id + suffix)

    def load(self, entry: Listed) -> Record:
        path, blank = self.result(entry, ".json"), Record()
        try:
            with open(path, "rb") as file:
                stored = json.load(file)
            known = {f.name: stored[f.name] for f in fields(Record) if f.name in stored}
            for name, value in known.items():
                if not isinstance(value, type(getattr(blank, name))):
                    raise ValueError(f"{name} has the wrong type")
            if known.get("stage") not in STAGES:
                raise ValueError("it names no known stage")
            known.setdefault("calls", [{"source": source} for source in known.get("sources", [])])
            known.setdefault("uninspected", known["calls"])  # a run drops those of listed repositories
            for name, kind in _ITEMS.items():
                known[name] = [kind(**{k: item[k] for k in kind._fields if k in item}) for item in known.get(name, [])]
        except FileNotFoundError:
            known = {}
        except (OSError, ValueError, TypeError, RecursionError) as error:
            raise RepositoryFailure(
                f"cannot read {path}: {error}. Delete it and its clone to start this repository again"
            ) from None
        return replace(Record(**known), repository=entry.name)

    def save(self, entry: Listed, record: Record) -> None:
        items = {name: [item._asdict() for item in getattr(record, name)] for name in _ITEMS}
        write_whole(self.result(entry, ".json"), json.dumps(vars(record) | items).encode() + b"\n")


def json_bytes(value: object) -> bytes:
    return json.dumps(value, indent=2).encode() + b"\n"
