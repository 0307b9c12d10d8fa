"""Raises a pin on a listed repository, and records what the move brings for the pull request."""

from __future__ import annotations

import os
from collections.abc import Sequence

from codemod.bulk.errors import RepositoryFailure
from codemod.bulk.graph.facts import RaisedPin, RemoteCall
from codemod.bulk.graph.sources import ListedModule
from codemod.bulk.releases import ListedCatalog
from codemod.project.files import LOCK_FILE, read_bytes
from codemod.remote.calls import Call
from codemod.remote.lock_entries import needed_entries
from codemod.remote.pins import Move, rewritten
from codemod.results import FileChange

MOST_COMMITS = 50  # that are kept for one pin


def raised(
    call: RemoteCall, module: ListedModule, sharing: Sequence[RemoteCall], catalog: ListedCatalog, top: str
) -> RaisedPin | str:
    """The move, or why there is none. `sharing` are all the calls that the pin governs, in the repository at `top`.

    `top` is empty for a repository that was not cloned.
    """
    own, *others = (Call("", each.name, each.source, each.version) for each in (call, *sharing))
    upgrade = catalog.upgrade(own, *others)
    if not upgrade.can_be_raised:
        return upgrade.sentence
    if not top:
        return f"{upgrade.pin} is free of it"
    commits = catalog.history(module.entry).commits_between(module, module._replace(pin=upgrade.pin))
    locks = filter(os.path.isfile, [os.path.join(call.folder_in(top), LOCK_FILE)])
    pin = RaisedPin(
        *(call.module, call.address, call.path, call.line),
        *(module.entry.name, module.pin, upgrade.pin),
        *(commits[:MOST_COMMITS], len(commits)),
        destroys_folder=catalog.loses_template_dir(own, upgrade.pin),
        lock_entries=needed_entries(catalog.needs(own), catalog.needs(own, upgrade.pin), locks),
    )
    if rewritten(read_bytes(os.path.join(top, pin.path)), _move(pin), top) is None:
        return f"{pin.new} is free of it, but the pin is computed, so raise it by hand"
    return pin


def _move(pin: RaisedPin) -> Move:
    return Move(pin.module, pin.address, pin.path, pin.old, pin.new)


def with_pins(changes: Sequence[FileChange], pins: Sequence[RaisedPin], top: str) -> list[FileChange]:
    """The migration's changes, and on top of them the new pins."""
    by_path = {change.path: change for change in changes}
    for pin in pins:
        path = os.path.join(top, pin.path)
        change = by_path.get(path) or FileChange(path, data := read_bytes(path), data)
        if (new := rewritten(change.new or b"", _move(pin), top)) is None:
            raise RepositoryFailure(f"{pin.path}:{pin.line}: the pin {pin.old} is no longer there")
        by_path[path] = change._replace(new=new)
    return [change for _, change in sorted(by_path.items())]
