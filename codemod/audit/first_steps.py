"""Finds where a migration began, if earlier commits took a block's consumers away before one deleted it."""

from __future__ import annotations

import glob
import posixpath
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from codemod.archived import TEMPLATE_TYPES
from codemod.audit.commits import Commit
from codemod.hcl.file import code_file, decode
from codemod.hcl.nodes import Address
from codemod.hcl.scan import HclError
from codemod.programs.git import History
from codemod.project.files import CONFIG_SUFFIXES
from codemod.verify.history.needed_files import folder_of
from codemod.verify.matching.flow import holder_of
from codemod.verify.modules import kind_of

Argument = tuple[Address, str]  # a block or a local, and the name of one of its arguments
Reads = Mapping[Argument, set[Address]]


class FirstStep(NamedTuple):
    commit: Commit
    folder: str  # of the module before that commit, as git names it


class _Version:
    """What each argument of a module reads, at one commit."""

    def __init__(self, files: Collection[Reads]) -> None:
        self.arguments = {argument for reads in files for argument in reads}
        self.blocks = {holder for holder, _ in self.arguments}
        self._users = defaultdict[Address, set[Argument]](set)
        for reads in files:
            for argument, addresses in reads.items():
                for address in addresses:
                    self._users[address].add(argument)

    def consumers(self, block: Address) -> set[Argument]:
        """The arguments that the block's value ends up in, through locals and other blocks of the provider."""
        found, reached = set[Argument](), [block]
        for address in reached:
            for holder, name in self._users.get(address, ()):
                if holder[0] != "local" and kind_of(holder) not in TEMPLATE_TYPES:
                    found.add((holder, name))
                elif holder not in reached:
                    reached.append(holder)
        return found

    def blocks_read_by(self, argument: Argument) -> set[Address]:
        blocks = (block for block in self.blocks if kind_of(block) in TEMPLATE_TYPES)
        return {block for block in blocks if argument in self.consumers(block)}


def first_steps(history: History, commit: str, folder: str, blocks: Collection[Address]) -> dict[Address, FirstStep]:
    """For those of a module's blocks that lost a consumer up to `commit`, the earliest commit in which they did."""
    found: dict[Address, FirstStep] = {}
    later_consumers = {block: set[Argument]() for block in blocks}
    for step, old, new in _changes(history, commit, folder):
        later_consumers = {b: later | new.consumers(b) for b, later in later_consumers.items() if b in old.blocks}
        if not later_consumers:
            break
        found |= {block: step for block, later in later_consumers.items() if _is_a_step(block, old, new, later)}
    return found


def _is_a_step(block: Address, old: _Version, new: _Version, later_consumers: set[Argument]) -> bool:
    """Whether the block lost for good its last consumer, or one that stays and turns to no other template block."""
    lost = old.consumers(block) - later_consumers
    if not later_consumers:
        return bool(lost)
    return any(new.blocks_read_by(argument) <= old.blocks_read_by(argument) for argument in lost & new.arguments)


def _changes(history: History, commit: str, folder: str) -> Iterator[tuple[FirstStep, _Version, _Version]]:
    """Each commit that changed the module's code, newest first, with the code before and after it."""
    known: dict[str, Reads] = {}  # by blob

    def version(blobs: Mapping[str, str]) -> _Version:
        for name, blob in blobs.items():
            if blob not in known:
                known[blob] = _reads(name, contents.get(blob, b""))
        return _Version([known[blob] for blob in blobs.values()])

    new: _Version | None = None
    moved: Commit | None = None  # the commit that brought the module here from `folder`
    while True:
        entries = history.tree(commit, folder)
        blobs = {e.name: e.id for e in entries if folder_of(e.name) == folder and e.name.endswith(CONFIG_SUFFIXES)}
        log = list(_log(history, commit, folder))
        contents = history.objects([*blobs.values(), *(blob for _, before in log for blob in before.values() if blob)])
        old = version(blobs)
        if moved and new:
            yield FirstStep(moved, folder), old, new
        for step, before in log:
            new, blobs = old, {name: blob for name, blob in (blobs | before).items() if blob}
            if not blobs:
                break
            yield FirstStep(step, folder), (old := version(blobs)), new
        if blobs or not log or not step.parent:
            return
        origins = Counter(folder_of(was) for was, now in history.renames(step.parent, step.id) if now in before)
        if not origins:
            return
        commit, folder, moved = step.parent, origins.most_common(1)[0][0], step


def _log(history: History, commit: str, folder: str) -> Iterator[tuple[Commit, dict[str, str]]]:
    """Each commit with the earlier blob of every file that it changed, which is empty for a new file.

    A merged branch counts as one commit.
    """
    globs = [":(glob)" + posixpath.normpath(f"{glob.escape(folder)}/*{suffix}") for suffix in CONFIG_SUFFIXES]
    form = ("--format=%x01%H %P%n%cs%n%s", "--raw", "-z", "--no-abbrev", "--no-renames", "--root", "-m")
    for entry in history.run("log", "--first-parent", *form, commit, "--", *globs).split("\1")[1:]:
        header, *fields = entry.split("\0")
        ids, date, subject = header.split("\n", 2)
        own, parent = [*ids.split(), ""][:2]
        blobs = (details.split()[2] for details in fields[::2] if details.strip())
        before = {name: blob if blob.strip("0") else "" for blob, name in zip(blobs, fields[1::2], strict=False)}
        yield Commit(own, parent, date, subject), before


def _reads(name: str, content: bytes) -> Reads:
    """Of one file. Code that does not parse reads nothing."""
    found = defaultdict[Argument, set[Address]](set)
    with suppress(HclError, UnicodeError):
        for block in code_file(decode(content), name).blocks:
            with suppress(HclError):
                for attribute in block.all_attributes() if block.type not in ("moved", "removed") else []:
                    if attribute.name != "depends_on":
                        found[holder_of(attribute), attribute.name].update(ref.address for ref in attribute.references)
    return found
