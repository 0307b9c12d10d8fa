"""The address of a repository, or of a forge, in the parts that decide where a token may go."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from codemod.bulk.listing import Location
from codemod.project.redact import without_credentials

_DEFAULT_PORTS = {"http": ":80", "https": ":443"}


class Address(NamedTuple):
    scheme: str  # "http" or "https"; empty for ssh, for a folder and where none is given
    host: str  # with its port, but never that of ssh; empty for a folder
    path: str

    @classmethod
    def of(cls, url: str) -> Address:
        host, path = Location.of(without_credentials(url))
        if web := re.match(r"(?i)(https?)://", url):
            return cls(web[1].lower(), host.removesuffix(_DEFAULT_PORTS[web[1].lower()]), path)
        return cls("", re.sub(r":[0-9]*$", "", host), path)

    @classmethod
    def of_server(cls, setting: str) -> Address:
        """A setting such as GITLAB_HOST: a URL, or a host name with any port and folder."""
        return cls.of(setting) if "://" in setting else cls.of(f"https://{setting}")._replace(scheme="")

    def is_on(self, server: Address) -> bool:
        """Another port of the same machine may be another service. An ssh address does not show the web's port."""
        if self.scheme:
            return self.host == server.host and (not server.path or self.path.startswith(f"{server.path}/"))
        return bool(self.host) and self.host == re.sub(r":[0-9]+$", "", server.host)

    def path_on(self, server: Address) -> str:
        """The repository's own path. A web address also has the folder from which the forge is served."""
        return self.path.removeprefix(f"{server.path}/") if self.scheme else self.path


def first_set(*variables: str) -> str:
    return next(filter(None, map(os.environ.get, variables)), "")
