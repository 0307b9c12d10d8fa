"""Finds the module calls that leave a repository."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from codemod.analysis.module import Module
from codemod.analysis.workspace import lone_module
from codemod.bulk.facts import RemoteCall
from codemod.hcl.scan import HclError
from codemod.hcl.template import constant
from codemod.project.files import CONFIG_SUFFIXES, local_source, read_bytes, relative
from codemod.project.redact import without_credentials
from codemod.project.scope import Scope
from codemod.project.walk import Folder

# Not a relative path, and not a provider's NAMESPACE/NAME.
_MAY_BE_REMOTE = re.compile(rb'source"?\s*[=:]\s*"(?![.$]|[\w-]+/[\w-]+")')


def remote_calls(scopes: Sequence[Scope], top: str) -> list[RemoteCall]:
    """`scopes` are those of one repository: one for each .codemod.toml in it."""
    repository, found = scopes[0].repository, []
    for path, folder in sorted(repository.folders.items()):
        is_excluded = not any(scope.includes(path) for scope in scopes)
        with suppress(OSError, HclError, RecursionError):  # the migration reports such a file where it matters
            if _may_call_elsewhere(folder):
                calls = calls_of(lone_module(repository, folder), top)
                found += [call._replace(is_excluded=is_excluded) for call in calls if not is_local(call)]
    return found


def calls_of(module: Module, top: str) -> Iterator[RemoteCall]:
    """The local ones too."""
    for call in module.calls:
        address = call.block.address
        source, version = module.argument(address, "source"), module.argument(address, "version")
        if source and (text := constant(source)):
            pin = version or source
            place = relative(pin.source.path, top), pin.source.line(pin.start)
            folder = relative(module.path, top)
            yield RemoteCall(without_credentials(text), constant(version) or "", folder, address[1], *place)


def is_local(call: RemoteCall) -> bool:
    return local_source(".", call.source) is not None


def _may_call_elsewhere(folder: Folder) -> bool:
    for name, path in folder.files.items():
        with suppress(OSError):
            if name.endswith(CONFIG_SUFFIXES) and b"module" in (data := read_bytes(path)):
                if _MAY_BE_REMOTE.search(data):
                    return True
    return False
