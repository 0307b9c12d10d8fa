"""Reads the list of repositories."""

from __future__ import annotations

import hashlib
import os
import re
from functools import cache
from typing import NamedTuple
from urllib.parse import unquote

from codemod.bulk.errors import CannotStart
from codemod.project.redact import without_credentials

MAX_LIST_BYTES = 16 << 20

_COMMENT = re.compile(r"^\s*#.*|\s#(?!\S+@[\w-]+\.\S*/).*")  # but not the end of a password
_URL = re.compile(r"[A-Za-z][\w+.:-]*://(?:[^/]*@)?(?P<host>[^/]*)(?P<path>[^?]*)")
_SCP_STYLE = re.compile(r"(?:[^/:]*@)?(?P<host>[^/:]+):(?P<path>[^?]*)")
_PASSWORD_WITHOUT_SCHEME = re.compile(r"^[^/:@]+:(?!//|:)[^/]*@(?=[^/:]+[/:])")
# An @ in the path is the end of a password, unless a login name came first and no host follows.
_BARE_SCP_STYLE = re.compile(
    r"(?:[\w.+-]+@|(?!.*@))[\w.-]+:(?![\s:]|//|.*@[^/:]*[/:]|.*:.*@).*|[\w@]*\[[\w@:.%-]+\]:.*"
)
# More follows the URL, as in a table. A URL with a space in it must end in .git, or be of Azure DevOps (/_git/).
_SECOND_COLUMN = re.compile(r"""[\t,;|"'<>`]|\.git/?[\s:]|\s(?!.*\.git/?$)|\s\S*[:@]""")
_NOT_JUST_A_PATH = re.compile(r"[\t:@,;|=]|^\S*\w\.\w+/.* ")  # or a host's name, and more after a space

# Forges that give one repository several addresses. Each rule rewrites HOST/PATH towards one spelling.
_SAME_REPOSITORY = (
    (r"^([^/:]+):(?:22|443|7999)/", r"\1/"),  # the usual ports; the last is Bitbucket Server's for ssh
    (r"^(?:ssh|altssh|www)\.((?:github|gitlab)\.com|bitbucket\.org)/", r"\1/"),
    (r"^(?:ssh\.dev\.azure|vs-ssh\.visualstudio)\.com/v3/(.+)/([^/]+)$", r"dev.azure.com/\1/_git/\2"),
    (r"^([\w-]+)\.visualstudio\.com/(?:defaultcollection/)?", r"dev.azure.com/\1/"),
    (r"/_(?:git|ssh)/(?:_optimized/|_full/)?([^/]+)$", r"/_git/\1"),
    (r"^(dev\.azure\.com/[^/]+)/_git/([^/]+)$", r"\1/\2/_git/\2"),  # a repository named as its project
    (r"^(?!gitlab\.)([^/]+)/(?:[^/]+/)?scm/([^/]+/[^/]+)$", r"\1/\2"),  # Bitbucket Server over https
)


class Location(NamedTuple):
    """Where a repository is, however its URL is spelled."""

    host: str  # with any port; empty on this machine
    path: str

    @classmethod
    def of(cls, url: str) -> Location:
        found = _URL.match(url) or _SCP_STYLE.match(url)
        if found is None or not found["host"] or url.startswith("file://"):
            return cls("", os.path.realpath(unquote(found["path"]) if found else url).removesuffix("/.git"))
        return cls(found["host"].lower(), found["path"].strip("/").removesuffix(".git"))

    @property
    def name(self) -> str:
        return os.path.basename(self.path).removesuffix(".git")

    @property
    def canonical(self) -> Location:
        """The same for the ssh and https addresses of one repository, also where their paths differ."""
        if not self.host:
            return self
        address = unquote(f"{self.host}/{self.path}").lower()
        for spelling, replacement in _SAME_REPOSITORY:
            address = re.sub(spelling, replacement, address)
        return Location(*address.split("/", 1))


class Listed(NamedTuple):
    url: str  # for git alone: it may hold credentials. Empty if the line names no repository
    name: str  # the line without them
    location: Location

    @classmethod
    def unreadable(cls, number: int) -> Listed:
        """Any part of such a line may be a password, so none is kept."""
        return cls("", f"line {number} of the list", Location("", f"line {number}"))

    @classmethod
    def of(cls, line: str) -> Listed:
        if _URL.match(line):
            url = re.sub(r"\s", "%20", line)
        elif _SCP_STYLE.match(line) and not line.startswith("-"):
            url = line = _PASSWORD_WITHOUT_SCHEME.sub("", line)  # git has no such form, and would print it
        else:
            url = os.path.abspath(os.path.expanduser(line))  # which git cannot take for an option
        name = without_credentials(line if os.path.isabs(url) else url)
        return cls(url, name, Location.of(url if os.path.isabs(url) else name))

    @property
    def folder(self) -> str:
        """Empty unless it is on this machine."""
        return "" if self.location.host else self.location.path

    @property
    def id(self) -> str:
        """Names the repository's files. Stored work folders depend on it."""
        return _id_of(self.location)

    def shard(self, count: int) -> int:
        """From 1 to `count`. It depends neither on the other lines nor on the machine's folders."""
        return int(_digest("/".join(self.location) if self.location.host else self.name), 16) % count + 1


@cache
def _id_of(location: Location) -> str:
    stem = re.sub(r"[^A-Za-z0-9_-]+", "-", location.name)[:60].strip("-") or "repository"
    return f"{stem}-{_digest('/'.join(location))[:10]}"


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()


def _is_bare(line: str) -> bool:
    """Whether the line is one URL or one path, and no more."""
    if os.path.exists(os.path.expanduser(line)):
        return True
    if _URL.match(line):
        public = without_credentials(re.sub(r"(?<=://)[^/]*:[^/]*@", "", line))  # a password may hold a space
        public = re.sub(r" (?=.*/_git/)|(?<=/_git/)[\w ()-]+$", "", public)
        return line.count("://") == 1 and not _SECOND_COLUMN.search(public)
    if _SCP_STYLE.match(line) and not line.startswith("-"):
        public = _PASSWORD_WITHOUT_SCHEME.sub("", line)
        return bool(_BARE_SCP_STYLE.fullmatch(public)) and not _SECOND_COLUMN.search(public)
    return not _NOT_JUST_A_PATH.search(line)


def read_list(path: str) -> list[Listed]:
    """The repositories in the file's order, each once."""
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_LIST_BYTES + 1)
    except OSError as error:
        raise CannotStart(f"cannot read {without_credentials(path)}: {error.strerror}") from None
    if len(data) > MAX_LIST_BYTES:
        raise CannotStart(f"{path} is larger than the limit of {MAX_LIST_BYTES >> 20} MB")
    if b"\0" in data:
        raise CannotStart(f"{path} is UTF-16 or binary data; save it as UTF-8")
    entries: dict[Location, Listed] = {}
    for number, line in enumerate(data.decode("utf-8-sig", "surrogateescape").splitlines(), 1):
        if text := _COMMENT.sub("", line).strip():
            entry = Listed.of(text) if _is_bare(text) else Listed.unreadable(number)
            entries.setdefault(entry.location.canonical, entry)
    return list(entries.values())
