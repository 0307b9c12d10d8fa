"""What a migration would do. Every report, diff and write is made from these. Paths are absolute."""

from __future__ import annotations

import os
from typing import Literal, NamedTuple

# migrated; unsafe: left, but --assume migrates it; manual: left for a person;
# skipped: left by --only, --skip or an answer; ignored: left by a comment or an ignore rule.
Status = Literal["migrated", "unsafe", "manual", "skipped", "ignored"]
RemoteAction = Literal["raised", "vendored", "free", "left", "not read"]

# Each `Declaration.what`, in the words that reports use.
DECLARATIONS = {
    "requirement": "required_providers entry",
    "configuration": "provider block",
    "lock entry": "lock file entry",
    "hand-over": "providers argument",
}

ONLY_NEW_FAILS = "only the new code fails"  # starts the detail of such a verdict


class RunError(Exception):
    """A command could not run. The message names the cause."""


def cause_of(error: Exception) -> str:
    """One line for an error that ends a run."""
    if isinstance(error, RunError):
        return str(error)
    if isinstance(error, MemoryError):
        return "out of memory. Give it more, or run it on fewer modules at a time."
    if isinstance(error, OSError):
        return f"{f'{error.filename}: ' if error.filename else ''}{error.strerror or error}"
    trace, place = error.__traceback__, ""
    while trace:
        place, trace = f" at {os.path.basename(trace.tb_frame.f_code.co_filename)}:{trace.tb_lineno}", trace.tb_next
    # Without its text, which could quote a secret.
    return f"a fault in codemod; please report it: {type(error).__name__}{place}"


def code_of(cause: str) -> str:
    """The code in a cause's name: T403 for T403.deferred-read."""
    return cause.partition(".")[0]


class Finding(NamedTuple):
    cause: str  # the name of a Cause in transforms/causes/
    level: Literal["error", "left", "note"]  # could not run here; a person must act; worth knowing
    path: str
    line: int
    message: str
    address: str = ""
    is_assumption: bool = False  # --assume accepts it, or has accepted it if it is a note

    @property
    def code(self) -> str:
        return code_of(self.cause)


class Use(NamedTuple):
    """One block of the template provider, as one module sees it."""

    module: str
    path: str
    line: int
    address: str
    status: Status
    rule: str = ""
    replacement: str = ""  # such as "local.boot" or "local_file.manifests"; empty if an unread block just goes
    open: tuple[Finding, ...] = ()  # of a migrated block: the notes on what the repository could not show

    @property
    def key(self) -> tuple[str, str]:
        return self.module, self.address

    @property
    def becomes(self) -> str:
        """Of a block that migrates, for a person to read."""
        return self.replacement or "nothing, as no code reads it"


class Declaration(NamedTuple):
    """A place that names the provider without being one of its blocks."""

    path: str
    line: int
    what: str
    removed: bool


class FileChange(NamedTuple):
    path: str
    old: bytes
    new: bytes | None  # None: nothing is left in the file, so it goes
    mode: int = 0  # only of a file that does not exist yet: 0o644 or 0o755

    @property
    def is_new(self) -> bool:
        return bool(self.mode)


class Download(NamedTuple):
    """A module that a root module loads, as modules.json lists it."""

    key: str  # the names of the calls that lead to it, such as "eks.node_groups"
    source: str
    version: str  # empty unless it came from a registry
    path: str
    is_downloaded: bool  # False: it is in the user's repository
    constraint: str = ""  # the `version` of its call


class RemoteOutcome(NamedTuple):
    """What --raise-pins or --vendor did with one call of a remote module."""

    module: str  # the caller's folder
    path: str
    line: int
    address: str
    source: str  # without credentials
    version: str  # the release or ref that it had
    action: RemoteAction
    new: str = ""  # the new pin, or the copy's folder from the top of the repository
    lock_entries: tuple[str, ...] = ()  # what the lock files lack for the new release


class Verdict(NamedTuple):
    """What the real engine says of one migrated block."""

    module: str
    path: str
    line: int
    address: str
    result: Literal["same", "different", "not checked"]
    detail: str = ""  # the sample and the first differing line, or the reason


class Migration(NamedTuple):
    """The outcome for modules that call each other or share files. Its changes land together."""

    modules: list[str]
    changes: list[FileChange]
    uses: list[Use]
    declarations: list[Declaration]
    findings: list[Finding]
    verdicts: tuple[Verdict, ...] = ()
    remote: tuple[RemoteOutcome, ...] = ()
