"""Finds the modules under the given paths, and the callers that the enclosing repository holds."""

from __future__ import annotations

import errno
import os
import re
import stat
import sys
from collections import deque
from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

from codemod.ignore import GitRules, Patterns
from codemod.options import Options
from codemod.parallel import spread, workers_for
from codemod.results import Finding

MAX_FILE_BYTES = 64 * 1024 * 1024
CONFIG_SUFFIXES = (".tf", ".tofu", ".tf.json", ".tofu.json")
TEST_SUFFIXES = (".tftest.hcl", ".tofutest.hcl", ".tftest.json", ".tofutest.json")
LOCK_FILE = ".terraform.lock.hcl"
LOCAL_SOURCE = r'source"?(?:\s|/\*.*?\*/)*+[=:](?:\s|/\*.*?\*/)*+"(\.\.?(?:[/\\][^"\n]*)?)"'
SCRATCH_PREFIX = ".codemod-"  # starts the name of each file that exists only while changes are saved

_FOLDERS_WORTH_A_WORKER = 64
_READ_SUFFIXES = CONFIG_SUFFIXES + TEST_SUFFIXES
_SKIPPED_FOLDERS = frozenset([".terraform", ".terragrunt-cache", ".git"])
_LOCAL_SOURCE = re.compile(LOCAL_SOURCE.encode())
_BLOCK_TYPE = re.compile(rb"template_(?<!\wtemplate_)(?:file|dir|cloudinit_config)\b")
_PROVIDER = re.compile(
    rb'template(?:(?<=/template)"|(?<!\wtemplate)"?\s*[=:]\s*[{"[]|(?<="template)"\s*\{|(?<=provider template)'
    rb'|"?\s*(?:[=:]\s*)?/\*)'
)


def read_bytes(path: str) -> bytes:
    """A regular file of a size within the limit. Anything else is an OSError."""
    descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0))
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise OSError(errno.EINVAL, "not a regular file", path)
        if status.st_size > MAX_FILE_BYTES:
            raise OSError(errno.EFBIG, f"larger than the limit of {MAX_FILE_BYTES >> 20} MB", path)
        data = os.read(descriptor, status.st_size + 1)
        while len(data) < status.st_size and (more := os.read(descriptor, status.st_size)):
            data += more
        return data
    finally:
        os.close(descriptor)


def unreadable(error: OSError) -> Finding:
    return Finding("T001", "error", os.path.abspath(error.filename), 0, f"cannot read: {error.strerror}")


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(os.path.join(folder, ""))


class Folder:
    """What a quick look at a folder's Terraform files shows. It may overstate, never understate."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.files: dict[str, str] = {}  # name -> the real file, which differs for a link
        self.calls: set[str] = set()
        self.provider_files = 0  # how many mention the provider
        self.climbs = False  # a path other than a module's source may lead up
        self.errors: list[Finding] = []

    @property
    def mentions_provider(self) -> bool:
        return self.provider_files > 0

    def add(self, entry: os.DirEntry[str]) -> None:
        if not (os.path.isfile(entry) if entry.is_symlink() else entry.is_file()):
            return
        self.files[entry.name] = os.path.realpath(entry.path) if entry.is_symlink() else entry.path
        try:
            data = read_bytes(entry.path)
        except OSError as error:
            self.errors.append(unreadable(error))
            return
        if b"\0" in data:
            data = data.replace(b"\0", b"")  # so that a UTF-16 file is reported where it matters
        if b"template" in data:
            self.provider_files += bool(_BLOCK_TYPE.search(data) or (b"provider" in data and _PROVIDER.search(data)))
        base = self.path
        if entry.name.endswith(TEST_SUFFIXES):
            base = base.removesuffix(os.sep + "tests")
            self.calls.add(base)
        sources = _LOCAL_SOURCE.findall(data)
        self.calls.update(os.path.normpath(os.path.join(base, os.fsdecode(s).replace("\\", "/"))) for s in sources)
        self.climbs = self.climbs or data.count(b"../") > b"".join(sources).count(b"../") or b"dirname" in data


class Listing(NamedTuple):
    path: str
    names: set[str]
    rules: GitRules
    folder: Folder | None  # None: it has no Terraform file
    leftovers: list[str]
    error: Finding | None


Place = tuple[str, GitRules]  # a folder, and the rules that hold around it


def walk(start: str, known: Container[str], most_jobs: int | None) -> list[Listing]:
    """Each folder in and below `start`, except below those that are known or ignored."""
    waiting = deque([(start, GitRules())])
    near_the_top = _walk_until(_FOLDERS_WORTH_A_WORKER * 4, waiting, known)
    jobs = min(most_jobs or len(waiting), workers_for(len(waiting), _FOLDERS_WORTH_A_WORKER))
    below = spread(lambda place: _walk_until(sys.maxsize, deque([place]), known), list(waiting), jobs)
    return near_the_top + [listing for listings in below for listing in listings]


def _walk_until(most_waiting: int, waiting: deque[Place], known: Container[str]) -> list[Listing]:
    listings = []
    while 0 < len(waiting) < most_waiting:
        path, rules = waiting.popleft()
        if path not in known:
            listings.append(_list_folder(path, rules, waiting))
    return listings


def _list_folder(path: str, rules: GitRules, waiting: deque[Place]) -> Listing:
    try:
        entries, failure = list(os.scandir(path)), None
    except OSError as error:
        entries, failure = [], unreadable(error)
    names = {entry.name for entry in entries}
    rules, folder, leftovers = rules.entering(path, names), Folder(path), []
    for entry in entries:
        name = entry.name
        if entry.is_dir(follow_symlinks=False):
            if name not in _SKIPPED_FOLDERS and not rules.ignores(entry.path, is_folder=True):
                waiting.append((entry.path, rules))
        elif name == LOCK_FILE or (name.endswith(_READ_SUFFIXES) and name[0] != "."):
            folder.add(entry)
        elif name.startswith(SCRATCH_PREFIX):
            leftovers.append(entry.path)
    return Listing(path, names, rules, folder if folder.files else None, leftovers, failure)


class Repository:
    def __init__(self, paths: Sequence[str], options: Options) -> None:
        self.folders: dict[str, Folder] = {}
        self.scope: list[str] = []
        self.errors: list[Finding] = []
        self.leftovers: list[str] = []  # scratch files of a run that is saving now, or was cut off
        self._tops: dict[str, str] = {}
        self._names: dict[str, set[str]] = {}
        self._rules: dict[str, GitRules] = {}
        self._excluded = Patterns(os.path.realpath(options.exclude_from), options.exclude)
        self._shallow: set[str] = set()
        for path in paths:
            self._add_path(path)
        for path in [*self.scope, *self._shallow]:
            # A path that the user names is searched even if it is ignored.
            for start in (enclosing_repository(path), path):
                for listing in [] if start in self._rules else walk(start, self._rules, options.jobs):
                    self._record(listing)

    def _add_path(self, path: str) -> None:
        try:
            if stat.S_ISDIR(os.stat(path).st_mode):
                self.scope.append(os.path.realpath(path))
            else:
                self._shallow.add(os.path.realpath(os.path.dirname(path)))
        except OSError as error:
            self.errors.append(unreadable(error))

    def _record(self, listing: Listing) -> None:
        path = listing.path
        self._names[path], self._rules[path] = listing.names, listing.rules
        self.leftovers += listing.leftovers
        if listing.folder:
            self.folders[path] = listing.folder
        if listing.error and self.in_scope(path):
            self.errors.append(listing.error)

    def names_in(self, folder: str) -> set[str]:
        if folder not in self._names:
            self._names[folder] = set(os.listdir(folder) if os.access(folder, os.R_OK) else ())
        return self._names[folder]

    def top_of(self, folder: str) -> str:
        """`enclosing_repository`, with fewer questions to the disk."""
        parent = os.path.dirname(folder)
        if ".git" not in self.names_in(folder) and self.was_walked(parent) and parent != folder:
            return self.top_of(parent)
        if folder not in self._tops:
            self._tops[folder] = enclosing_repository(folder)
        return self._tops[folder]

    def was_walked(self, folder: str) -> bool:
        """If so, the path has no link in it."""
        return folder in self._rules

    def has_anywhere(self, name: str) -> bool:
        return any(name in names for names in self._names.values())

    def in_scope(self, folder: str) -> bool:
        """Whether the user asked for this folder. A file argument stands for its folder and that folder's tests."""
        named = folder.removesuffix(os.sep + "tests") in self._shallow or folder in self._shallow
        asked = named or any(is_within(folder, path) for path in self.scope)
        return asked and not self._excluded.verdict(folder, is_folder=True)

    def is_ignored(self, file: str) -> bool:
        rules = self._rules.get(os.path.dirname(file))
        return rules is None or rules.ignores(file) or bool(self._excluded.verdict(file, is_folder=False))

    def may_write(self, file: str) -> bool:
        folder = os.path.dirname(file)
        is_template = not file.endswith((*CONFIG_SUFFIXES, *TEST_SUFFIXES, LOCK_FILE))
        asked = self.in_scope(folder) or (is_template and any(is_within(folder, path) for path in self._shallow))
        return asked and not self.is_ignored(file)

    def groups(self) -> list[list[Folder]]:
        """Folders joined by calls or shared files, where at least one in scope may use the provider."""
        neighbours: dict[str, set[str]] = {path: set() for path in self.folders}
        for folder in self.folders.values():
            folder.calls = {call if call in neighbours else os.path.realpath(call) for call in folder.calls}
            folder.calls &= neighbours.keys()
            for other in [*folder.calls, *_link_targets(folder)]:
                neighbours[folder.path].add(other)
                neighbours.setdefault(other, set()).add(folder.path)
        groups = []
        for path in sorted(self.folders):
            folder = self.folders[path]
            if path in neighbours and (folder.mentions_provider or folder.errors) and self.in_scope(path):
                members, stack = [], [path]
                while stack:
                    member = stack.pop()
                    if member in neighbours:
                        members.append(member)
                        stack += neighbours.pop(member)
                groups.append([self.folders[member] for member in sorted(members) if member in self.folders])
        return groups


def _link_targets(folder: Folder) -> Iterable[str]:
    return {os.path.dirname(real) for name, real in folder.files.items() if real != folder.path + os.sep + name}


def enclosing_repository(folder: str) -> str:
    """The git work tree around a folder; without one, the current folder if that holds it."""
    path = folder
    while not os.path.exists(os.path.join(path, ".git")):
        path, previous = os.path.dirname(path), path
        if path == previous:
            current = os.path.realpath(".")
            too_wide = is_within(os.path.realpath(os.path.expanduser("~")), current)
            return current if is_within(folder, current) and not too_wide else folder
    return path
