"""Finds the module calls that leave a repository."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from codemod.analysis.workspace import lone_module
from codemod.archived import TEMPLATE_TYPES
from codemod.bulk.graph.facts import RemoteCall
from codemod.hcl.file import decode
from codemod.hcl.scan import HclError
from codemod.project.files import CONFIG_SUFFIXES, STACK_FILE, UNIT_FILE, read_bytes, relative
from codemod.project.redact import without_credentials
from codemod.project.scope import Scope
from codemod.remote.calls import Call, call_of_unit, calls_of

# Not a relative path, and not a provider's NAMESPACE/NAME.
_MAY_BE_REMOTE = re.compile(rb'source"?(?>\s|/\*.*?\*/)*+[=:](?>\s|/\*.*?\*/)*+"(?![.$]|[\w-]+/[\w-]+")([^"\n]*)')
_MAY_BE_A_BLOCK = re.compile("|".join(TEMPLATE_TYPES).encode())


class TextSearch(NamedTuple):
    """What a search of the text shows, at a fraction of the cost of parsing. It may overstate, never understate."""

    sources: set[str]
    mentions_provider: bool
    is_complete: bool  # no link, escape or Terragrunt file can hide a source


def search_text(top: str) -> TextSearch:
    sources, mentions_provider, is_complete, folders = set[bytes](), False, True, [top]
    for folder in folders:
        for entry in list(os.scandir(folder)):
            if entry.is_dir(follow_symlinks=False):
                if entry.name != ".git":
                    folders.append(entry.path)
            elif entry.name.endswith(CONFIG_SUFFIXES) and not entry.is_symlink():
                with suppress(OSError):
                    data = read_bytes(entry.path)
                    sources.update(_MAY_BE_REMOTE.findall(data) if b"module" in data else ())
                    mentions_provider = mentions_provider or bool(_MAY_BE_A_BLOCK.search(data))
            elif entry.name.endswith((*CONFIG_SUFFIXES, UNIT_FILE, STACK_FILE)):
                is_complete = False
    texts = {without_credentials(decode(source)) for source in sources}
    return TextSearch(texts, mentions_provider, is_complete and not any("\\" in text for text in texts))


def remote_calls(scopes: Sequence[Scope], top: str) -> list[RemoteCall]:
    """`scopes` are those of one repository: one for each .codemod.toml in it."""
    repository, calls = scopes[0].repository, list[Call]()
    for _, folder in sorted(repository.folders.items()):
        with suppress(OSError, HclError, RecursionError):  # the migration reports such a file where it matters
            calls += list(calls_of(lone_module(repository, folder)))
    calls += filter(None, map(call_of_unit, repository.units))
    found = [_stored(call, top) for call in calls if not (call.is_local or call.is_computed)]

    def is_asked_for(call: RemoteCall, scope: Scope) -> bool:
        return scope.includes(call.folder_in(top)) and not scope.is_ignored(os.path.join(top, call.path))

    return [call._replace(is_excluded=not any(is_asked_for(call, scope) for scope in scopes)) for call in found]


def _stored(call: Call, top: str) -> RemoteCall:
    place = relative(call.path, top), call.line
    return RemoteCall(call.public_source, call.version, relative(call.caller, top), call.name, *place)
