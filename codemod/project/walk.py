"""Lists a tree, with a quick look at each Terraform file in it."""

from __future__ import annotations

import os
import re
import sys
from collections import deque
from collections.abc import Container, Mapping
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from codemod.parallel import spread, workers_for
from codemod.project.confinement import may_read
from codemod.project.files import (
    CONFIG_SUFFIXES,
    LOCAL_PATH,
    LOCK_FILE,
    SCRATCH_PREFIX,
    SOURCE,
    TEST_SUFFIXES,
    follow_text_links,
    local_source,
    read_through_link,
    real_path,
    unreadable,
)
from codemod.project.ignore import GitRules
from codemod.results import Finding

if TYPE_CHECKING:
    from codemod.project.terragrunt.units import TerragruntUnit

_FOLDERS_WORTH_A_WORKER = 64
_READ_SUFFIXES = CONFIG_SUFFIXES + TEST_SUFFIXES
_SKIPPED_FOLDERS = frozenset([".terraform", ".terragrunt-cache", ".terragrunt-stack", ".git"])
_SIGNS_OF_RENDERED_CODE = (b"source_dir", b"fileset", b'.tf"', b".tf.json", b".tofu")
_SOURCE = re.compile(rf"{SOURCE}(?:{LOCAL_PATH})?".encode())  # empty unless it is local
_MAY_CALL = rb'module(?:[ \t]+["\w/]|")'
_AFTER_A_CLIMB = rb'\.\./(?!\.\./)([^/"\n]+)'
_PROVIDER = (
    rb'template(?:(?<=/template)"|(?<!\wtemplate)"?\s*[=:]\s*[{"[]|(?<="template)"\s*\{|(?<=provider template)'
    rb'|"?\s*(?:[=:]\s*)?/\*)'
)


def may_declare_provider(code: bytes) -> bool:
    return b"template" in code and b"provider" in code and bool(re.search(_PROVIDER, code))


@cache
def _pattern_for(block_types: tuple[str, ...]) -> dict[bytes, re.Pattern[bytes]]:
    """A pattern for each provider's prefix: one that starts with plain text is searched several times faster."""
    endings: dict[str, list[str]] = {"template": []}
    for prefix, _, ending in (name.partition("_") for name in block_types):
        endings.setdefault(prefix, []).append(ending)
    return {p.encode(): re.compile(rf"{p}_(?<!\w{p}_)(?:{'|'.join(rest)})\b".encode()) for p, rest in endings.items()}


class Folder:
    """What a quick look at a folder's Terraform files shows. It may overstate, never understate."""

    def __init__(self, path: str, block_types: tuple[str, ...] = ()) -> None:
        self.path, self._block_types = path, _pattern_for(block_types)
        self.files: dict[str, str] = {}  # name -> the real file, which differs for a link
        self.calls: set[str] = set()
        self.local_sources: list[str] = []  # as written
        self.remote_calls: Mapping[str, str] = {}  # call name -> the folder, in another repository, that it calls
        self.may_call_remote = False  # a module whose source is no local path
        self.calling_files: set[str] = set()  # the names of its own files that may have such a call
        self.provider_files = 0  # how many mention the provider
        self.climbs = False  # a path other than a module's source may lead up
        self.climbs_into: set[str] = set()  # the names that such paths go on with
        self.may_render_code = False  # it may take other Terraform files for templates
        self.errors: list[Finding] = []
        self.units: list[TerragruntUnit] = []  # the Terragrunt units that run it
        self.laid_over: set[str] = set()  # their real files that hold code or locks
        self.overwritten: dict[str, tuple[str, int]] = {}  # its real files that a unit may replace, and what does so
        self.lacks_its_module = False  # a unit whose source is not here

    @property
    def mentions_provider(self) -> bool:
        return self.provider_files > 0

    def add(self, entry: os.DirEntry[str]) -> None:
        if not (entry.is_symlink() or entry.is_file()):
            return
        try:
            read, data = read_through_link(entry.path)
        except OSError as error:
            target = follow_text_links(entry.path)
            if not may_read(target) or os.path.isfile(target):  # a link to nothing is no file of the module
                self.files[entry.name] = real_path(target) if may_read(target) else entry.path
                self.errors.append(unreadable(error)._replace(path=entry.path))
            return
        self.files[entry.name] = os.path.realpath(read) if entry.is_symlink() or read != entry.path else read
        self.look_at(entry.name, data)

    def lay_over(self, layer: Folder) -> None:
        """Takes on a unit's own files, or code that it generates."""
        if not self.laid_over.issuperset(layer.files.values()):
            self.provider_files += layer.provider_files
            self.calls.update(os.path.normpath(os.path.join(self.path, source)) for source in layer.local_sources)
            self.may_call_remote |= layer.may_call_remote
            self.errors += layer.errors
            self.laid_over.update(layer.files.values())

    def look_at(self, name: str, data: bytes) -> None:
        if b"\0" in data:
            data = data.replace(b"\0", b"")  # so that a UTF-16 file is reported where it matters
        if any(map(data.__contains__, self._block_types)):
            has_block = any(pattern.search(data) for pattern in self._block_types.values())
            self.provider_files += has_block or may_declare_provider(data)
            self.may_render_code |= any(map(data.__contains__, _SIGNS_OF_RENDERED_CODE))
        base = self.path
        if name.endswith(TEST_SUFFIXES):
            base = base.removesuffix(os.sep + "tests")
            self.calls.add(base)
        found = _SOURCE.findall(data)
        if not all(found) and re.search(_MAY_CALL, data):
            self.may_call_remote = True
            self.calling_files.add(name)
        if sources := list(filter(None, found)):
            self.local_sources += map(os.fsdecode, sources)
            self.calls.update(filter(None, (local_source(base, os.fsdecode(source)) for source in sources)))
        if data.count(b"../") > b"".join(sources).count(b"../") or b"dirname" in data:
            self.climbs = True
            self.climbs_into.update(map(os.fsdecode, re.findall(_AFTER_A_CLIMB, data)))


class Listing(NamedTuple):
    path: str
    names: set[str]
    rules: GitRules
    folder: Folder | None  # None: it has no Terraform file
    leftovers: list[str]
    error: Finding | None


Place = tuple[str, GitRules]  # a folder, and the rules that hold around it


def walk(start: str, known: Container[str], block_types: tuple[str, ...], most_jobs: int | None) -> list[Listing]:
    """Each folder in and below `start`, except below those that are known or ignored."""
    waiting = deque([(start, GitRules())])
    near_the_top = _walk_until(_FOLDERS_WORTH_A_WORKER * 4, waiting, known, block_types)
    jobs = min(most_jobs or len(waiting), workers_for(len(waiting), _FOLDERS_WORTH_A_WORKER))
    below = spread(lambda place: _walk_until(sys.maxsize, deque([place]), known, block_types), list(waiting), jobs)
    return near_the_top + [listing for listings in below for listing in listings]


def _walk_until(
    most_waiting: int, waiting: deque[Place], known: Container[str], block_types: tuple[str, ...]
) -> list[Listing]:
    listings = []
    while 0 < len(waiting) < most_waiting:
        path, rules = waiting.popleft()
        if path not in known:
            listings.append(_list_folder(Folder(path, block_types), rules, waiting))
    return listings


def _list_folder(folder: Folder, rules: GitRules, waiting: deque[Place]) -> Listing:
    path = folder.path
    try:
        entries, failure = list(os.scandir(path)), None
    except OSError as error:
        entries, failure = [], unreadable(error)
    names = {entry.name for entry in entries}
    rules, leftovers = rules.entering(path, names), []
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
