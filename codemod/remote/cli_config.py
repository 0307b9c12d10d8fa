"""What the engine's CLI configuration says of a registry: where its API is, and the user's token for it."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from glob import escape, glob
from pathlib import Path
from typing import Any

from codemod.hcl.file import HclFile
from codemod.hcl.nodes import Block, Node, Object, Tuple
from codemod.hcl.scan import HclError
from codemod.hcl.template import constant
from codemod.programs import process

_BLOCK_TYPES = ("host", "credentials", "credentials_helper")


def token_variable(host: str) -> str:
    return "TF_TOKEN_" + host.replace(".", "_").replace("-", "__")


class CliConfig:
    def __init__(self, *, is_tofu: bool, env: Mapping[str, str] | None = None) -> None:
        """`env` is laid over the user's environment."""
        self._env = {**os.environ, **(env or {})}
        home = os.environ.get("APPDATA", "") if os.name == "nt" else os.path.expanduser("~")
        spelled = "{}.rc" if os.name == "nt" else ".{}rc"
        self._files = [os.path.join(home, spelled.format("terraform"))]
        self._folder = os.path.join(home, "terraform.d" if os.name == "nt" else ".terraform.d")
        if is_tofu:
            self._files.insert(0, os.path.join(home, spelled.format("tofu")))
            if xdg := self._env.get("XDG_CONFIG_HOME"):
                self._files.append(os.path.join(xdg, "opentofu", "tofurc"))
                self._folder = self._folder if os.path.isdir(self._folder) else os.path.join(xdg, "opentofu")

    @cached_property
    def _settings(self) -> dict[tuple[str, str], Any]:
        """The body of each block, by its type and label. The engine reports a file that is damaged."""
        named = self._env.get("TF_CLI_CONFIG_FILE") or self._env.get("TERRAFORM_CONFIG")
        patterns = ["credentials.tfrc.json"] if named else ["*.tfrc", "*.tfrc.json"]
        paths = [named] if named else [path for path in self._files if os.path.exists(path)][:1]
        paths += sorted(path for pattern in patterns for path in glob(os.path.join(escape(self._folder), pattern)))
        found: dict[tuple[str, str], Any] = {}
        for path in paths:
            with suppress(OSError, ValueError, HclError, AttributeError, RecursionError):
                found |= _blocks_in(Path(path).read_text(encoding="utf-8-sig"), path)
        return found

    def modules_api(self, host: str) -> str | None:
        """The URL that a `host` block gives in place of service discovery."""
        with suppress(KeyError, TypeError):
            return str(self._settings["host", host]["services"]["modules.v1"])
        return None

    def token(self, host: str) -> str:
        """From a TF_TOKEN_ variable, a `credentials` block or the credentials helper, in the engine's order."""
        for name, value in self._env.items():
            if name.startswith("TF_TOKEN_") and name[9:].replace("__", "-").replace("_", ".").lower() == host:
                return value
        with suppress(KeyError, TypeError):
            return str(self._settings["credentials", host]["token"])
        return self._from_helper(host)

    def _from_helper(self, host: str) -> str:
        for (kind, name), body in self._settings.items():
            if kind == "credentials_helper":
                pattern = os.path.join(escape(self._folder), "plugins", "**", f"terraform-credentials-{escape(name)}*")
                programs = glob(pattern, recursive=True)
                with suppress(OSError, ValueError, AttributeError, TypeError, IndexError):
                    done = process.run([max(programs), *body.get("args", []), "get", host], None, self._env)
                    return str(json.loads(done.stdout).get("token", ""))
        return ""


def _blocks_in(text: str, path: str) -> dict[tuple[str, str], Any]:
    if re.match(r"\s*\{", text):
        tables = json.loads(text)
        return {(kind, name.lower()): body for kind in _BLOCK_TYPES for name, body in tables.get(kind, {}).items()}
    blocks = (block for block in HclFile(text, path).blocks if block.type in _BLOCK_TYPES and block.labels)
    return {(block.type, block.labels[0].lower()): _value(block) for block in blocks}


def _value(node: Node) -> Any:
    if isinstance(node, Block):
        return {name: _value(attribute.value) for name, attribute in node.attributes.items()}
    if isinstance(node, Object):
        return {item.name: _value(item.value) for item in node.items}
    return list(map(_value, node.children)) if isinstance(node, Tuple) else constant(node) or ""
