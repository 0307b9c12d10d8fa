"""A unit often downloads its module from the very repository that it is in, to run a release of it."""

from __future__ import annotations

import os
import re

from codemod.project.git_index import ask_git

_URL = re.compile(r"(?:git::)?(?:[\w+]+://)?(?:[^/]*@)?(?P<host>[^/:]+)(?::\d+(?=/))?[/:]+(?P<path>[^?]*).*")


class OwnRepository:
    def __init__(self, top: str) -> None:
        self._top = top
        remotes = ask_git(top, "config", "-z", "--get-regexp", r"^remote\..*\.url$")
        self._places = {_place(record.partition("\n")[2]).removesuffix(".git") for record in remotes} - {""}

    def folder_of(self, source: str) -> str | None:
        """The folder here that a remote source names, whichever ref it asks for."""
        place = _place(source)
        for own in self._places:
            if found := re.fullmatch(re.escape(own) + r"(?:\.git)?(/.*)?", place, re.IGNORECASE):
                return os.path.normpath(self._top + (found[1] or ""))
        return None


def _place(url: str) -> str:
    """The host and path of a URL, which are the same for ssh and https."""
    found = _URL.fullmatch(url)
    return f"{found['host']}/{found['path'].rstrip('/')}" if found else ""
