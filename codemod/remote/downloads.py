"""Has the user's engine download module packages into a private folder, with the user's credentials.

`get` records nothing if one download fails, so each package is fetched by a root module of its own.
"""

from __future__ import annotations

import json
import os
import re
import shutil
import tempfile
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from glob import escape, glob
from typing import NamedTuple

from codemod.lazy import cached_property
from codemod.programs.terraform import Terraform
from codemod.project.files import up_from
from codemod.project.module_source import ModuleSource
from codemod.project.redact import without_credentials
from codemod.remote.calls import Call, NotRead
from codemod.remote.cli_config import token_variable

_UNSET = ("TF_CLI_ARGS", "TF_CLI_ARGS_get", "TF_WORKSPACE", "TF_LOG")
_VERSION_FILES = (".terraform-version", ".opentofu-version", ".tool-versions", "mise.toml", ".mise.toml")
_LONGEST_REASON = 400


class Package(NamedTuple):
    top: str
    start: str  # what the folder of a source is relative to. A registry may name a folder inside its archive
    version: str  # the release that a registry gave; else empty

    def folder(self, name: str) -> str:
        """Terraform also takes a pattern that matches one folder."""
        matches = glob(os.path.join(escape(self.start), name)) if "*" in name else []
        return os.path.realpath(matches[0] if len(matches) == 1 else os.path.join(self.start, name))


class Downloads:
    """Each package is downloaded once, whichever thread asks. `scratch` must outlive the use of its folders."""

    def __init__(
        self,
        scratch: str,
        engine: Terraform | str | None = None,
        env: Mapping[str, str] | None = None,
        near: Sequence[str] = (),
    ) -> None:
        """An engine that is given by name, or not at all, is looked for only once something must be downloaded.

        `env` is a stack's own, which may hold the login. `near` are folders whose version files may be used.
        """
        self.scratch, self._engine, self.env, self._near = scratch, engine, env or {}, near
        self._packages: dict[object, Package | str] = {}
        self._locks: dict[object, threading.Lock] = {}

    @property
    def engine(self) -> Terraform:
        if not isinstance(self._engine, Terraform):
            self._engine = Terraform(self._engine)
        return self._engine

    def package(self, call: Call, installed: str = "") -> Package:
        """The package that a remote call names. Raises NotRead, or TerraformError if there is no engine.

        `installed` is the registry's release to take, of those that the call allows.
        """
        target = call.target._replace(pin=installed) if installed else call.target
        key = target.kind, target.address, target.package, target.pin
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._packages:
                self._packages[key] = self._get(call, target)
        if isinstance(found := self._packages[key], str):
            raise NotRead(found)
        return found

    def terragrunt_token(self, call: Call) -> str:
        """Terragrunt has a variable of its own for a private registry's token."""
        is_private = call.source.startswith("tfr:") and call.target.registry_host
        return {**os.environ, **self.env}.get("TG_TF_REGISTRY_TOKEN", "") if is_private else ""

    @cached_property
    def _version_files(self) -> tuple[str, ...]:
        """The engine may be a version manager's script, which runs only below a file that names a release."""
        for files in filter(None, dict.fromkeys(map(_nearest_version_files, self._near))):
            if not self.engine.run(self._new_folder(files), "version", env=self.env).returncode:
                return files
        return ()

    def _new_folder(self, version_files: Sequence[str]) -> str:
        folder = tempfile.mkdtemp(prefix="module-", dir=self.scratch)
        for path in version_files:
            with suppress(OSError):
                shutil.copy(path, folder)
        return folder

    def _get(self, call: Call, target: ModuleSource) -> Package | str:
        """The package, or why there is none."""
        root = self._new_folder(self._version_files)
        arguments = {"source": call.source}
        if target.is_registry:  # which also translates Terragrunt's tfr://
            arguments = {"source": f"{target.address}//{target.folder}".removesuffix("//.")}
            arguments |= {"version": target.pin} if target.pin else {}
        elif call.source.startswith("gitlab.com/"):
            arguments = {"source": f"git::https://{call.source}"}
        with open(os.path.join(root, "main.tf.json"), "w", encoding="utf-8") as file:
            json.dump({"module": {"package": arguments}}, file)
        env: dict[str, str | None] = dict(self.env)
        if token := self.terragrunt_token(call):
            name = token_variable(target.registry_host)
            env.setdefault(name, os.environ.get(name, token))
        env |= {**dict.fromkeys(_UNSET), "TF_DATA_DIR": ".terraform", "GIT_TERMINAL_PROMPT": "0"}
        done = self.engine.run(root, "get", "-no-color", env=env)
        # It goes on to fail for want of the module's arguments, or over a nested call. The package is there by then.
        if not (installed := re.search(r"(?m)^- package in (.+)$", done.stdout)):
            return (
                _reason(done.stderr.replace(root + os.sep, ""), call.source)
                or f"`{self.engine.name} get` gave no module"
            )
        top, start = os.path.join(root, ".terraform", "modules", "package"), os.path.join(root, installed[1])
        for _ in target.folder.split("/") if target.folder != "." else ():
            start = os.path.dirname(start)
        release = re.search(r"(?m)^Downloading \S+ (\S+) for package\.\.\.$", done.stdout)
        version = release[1] if release and target.is_registry else ""
        return Package(os.path.realpath(top), os.path.realpath(start), version)


def _nearest_version_files(folder: str) -> tuple[str, ...]:
    candidates = ((os.path.join(above, name) for above in up_from(folder)) for name in _VERSION_FILES)
    return tuple(filter(None, (next(filter(os.path.isfile, paths), None) for paths in candidates)))


def _reason(errors: str, source: str) -> str:
    """The engine's first error, without the place in our own file."""
    paragraphs = re.split(r"\n\s*\n", errors.partition("Error: ")[2].partition("\nError: ")[0])
    title, *details = (" ".join(paragraph.split()) for paragraph in paragraphs if "on main.tf.json" not in paragraph)
    said = re.sub(r'(?: "package")? \((?:from )?main\.tf\.json:\d+\)', "", " ".join(details)) or title
    return without_credentials(said, [source])[:_LONGEST_REASON].rstrip(". ")
