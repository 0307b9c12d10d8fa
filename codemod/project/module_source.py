"""What a module's `source` names, however it is spelled. Terraform rewrites a source before it records it."""

from __future__ import annotations

import posixpath
import re
from typing import Literal, NamedTuple
from urllib.parse import parse_qsl, unquote

PUBLIC_REGISTRIES = ("registry.terraform.io", "registry.opentofu.org")

_REGISTRY = r"(?:[\w-]+\.[\w.-]+(?::[0-9]+)?/)?[\w-]+/[\w-]+/[0-9a-z]+"
_SHORTHAND = r"((?:github\.com|bitbucket\.org)/[^/]+/[^/]+)/?(.*)"
_SCP_STYLE = r"([\w.+-]+@)?([\w.-]+):(?!//)/?(.*)"
_URL = r"(?:[\w+.-]+://)?(?:[^/]*@)?(?P<host>[^/]*)(?P<path>.*)"
_NOT_THE_REPOSITORY = ("ref", "depth", "sshkey")  # parameters of a git source


class ModuleSource(NamedTuple):
    """A source that is not a local path."""

    kind: Literal["git", "registry", "other"]
    address: str  # a URL for git, with any credentials; [HOST/]NAMESPACE/NAME/SYSTEM in a registry
    folder: str  # inside the package; "." for its top
    pin: str  # a git ref, or a registry's version constraint. Empty: the default branch, or the newest release
    parameters: tuple[tuple[str, str], ...] = ()

    @classmethod
    def of(cls, source: str, version: str = "") -> ModuleSource:
        """`version` is the argument of that name. Terragrunt's tfr:// has it in the source."""
        getter, address = re.findall(r"(?s)(?:([A-Za-z0-9]+)::)?(.*)", source)[0]
        address, _, query = address.partition("?")
        is_tfr, address = address.startswith("tfr://"), re.sub(r"^tfr:///?", "", address)
        address, *folders = re.split(r"(?<![:/])//", address, maxsplit=1)
        parameters = dict(parse_qsl(query))
        if shorthand := re.fullmatch(_SHORTHAND, address):
            getter, address = "git", f"https://{shorthand[1].removesuffix('.git')}.git"
            folders.insert(0, shorthand[2])
        elif is_tfr or (not getter and re.fullmatch(_REGISTRY, address)):
            return cls("registry", address, _folder(folders), parameters.get("version", version))
        elif getter in ("", "git") and (scp := re.fullmatch(_SCP_STYLE, address)) and (getter or scp[1] == "git@"):
            getter, address = "git", f"ssh://{scp[1] or ''}{scp[2]}/{scp[3]}"
        elif address.startswith("gitlab.com/") and not getter:  # Terragrunt knows this form
            getter, address = "git", f"https://{address.removesuffix('.git')}.git"
        if getter == "git" or address.startswith("git://"):
            return cls("git", address, _folder(folders), parameters.get("ref", ""), tuple(sorted(parameters.items())))
        return cls("other", address, _folder(folders), "", tuple(sorted(parameters.items())))

    @property
    def is_registry(self) -> bool:
        return self.kind == "registry"

    @property
    def registry_host(self) -> str:
        """Empty for the engine's own registry."""
        return self.address.split("/")[0].lower() if self.address.count("/") > 2 else ""

    @property
    def registry_path(self) -> str:
        return "/".join(self.address.split("/")[-3:])

    @property
    def package(self) -> str:
        """The same for each spelling of one repository, registry module or archive. It holds no user name."""
        if self.kind == "registry":
            host = "" if self.registry_host in PUBLIC_REGISTRIES else self.registry_host
            return f"{host}/{self.registry_path}".lower().lstrip("/")
        host, path = re.findall(f"(?s){_URL}", self.address)[0]
        left_out = _NOT_THE_REPOSITORY if self.kind == "git" else ()
        others = "&".join(f"{name}={value}" for name, value in self.parameters if name not in left_out)
        return f"{host.lower()}{unquote(path).rstrip('/').removesuffix('.git')}?{others}".removesuffix("?")

    @property
    def name(self) -> str:
        """What people call the package, such as terraform-aws-eks."""
        if self.kind == "registry":
            _, name, system = self.registry_path.split("/") if self.address.count("/") > 1 else ("", self.address, "")
            return f"terraform-{system}-{name}"
        last = self.package.partition("?")[0].rpartition("/")[2]
        return re.sub(r"(?:\.(?:zip|tar|gz|tgz|bz2|tbz2|xz|txz))+$", "", last)


def _folder(parts: list[str]) -> str:
    return posixpath.normpath("/".join([".", *parts]))
