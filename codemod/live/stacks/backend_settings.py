"""A backend's settings, read without the engine, and where they say that state is kept."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from codemod.analysis.module import Module
from codemod.hcl.body import read_items
from codemod.hcl.file import decode
from codemod.hcl.nodes import Attribute, Block, Literal, Node, Object, Source
from codemod.hcl.scan import check_size
from codemod.hcl.template import constant
from codemod.project.files import read_bytes, relative
from codemod.project.redact import without_credentials

SAVED_BACKEND = "terraform.tfstate"  # in the data folder
HCP_KINDS = ("cloud", "remote")
COMPUTED = "(computed)"  # OpenTofu lets variables decide a setting

# The same address may be another state in another account.
ACCOUNT_KEYS = ("profile", "role_arn", "assume_role", "endpoint", "endpoints", "subscription_id", "resource_group_name")


class _Kind(NamedTuple):
    required: tuple[str, ...]  # to address a state
    optional: tuple[str, ...] = ()


_KINDS = {
    "local": _Kind((), ("workspace_dir", "path")),
    "s3": _Kind(("bucket", "key"), ("workspace_key_prefix",)),
    "gcs": _Kind(("bucket",), ("prefix",)),
    "azurerm": _Kind(("storage_account_name", "container_name", "key")),
    "http": _Kind(("address",)),
    "consul": _Kind(("path",), ("address",)),
    "pg": _Kind((), ("conn_str", "schema_name")),
    "kubernetes": _Kind(("secret_suffix",), ("config_context", "namespace")),
    "remote": _Kind(("organization",), ("hostname", "workspaces")),
    "cloud": _Kind(("organization",), ("hostname", "workspaces")),
}
_OBJECT_STORE = _Kind((), ("bucket", "prefix", "path", "key"))  # cos, oci, oss and those of old releases
_VARIABLES = {
    "http": {"address": "TF_HTTP_ADDRESS", "username": "TF_HTTP_USERNAME", "password": "TF_HTTP_PASSWORD"},
    "pg": {"conn_str": "PG_CONN_STR", "schema_name": "PG_SCHEMA_NAME"},
    "cloud": {"hostname": "TF_CLOUD_HOSTNAME", "organization": "TF_CLOUD_ORGANIZATION"},
}


class BackendSettings(NamedTuple):
    kind: str  # empty without a backend block
    values: Mapping[str, Any]

    @property
    def address_keys(self) -> tuple[str, ...]:
        """The settings that say which state is meant, as opposed to how to reach it."""
        kind = _KINDS.get(self.kind or "local", _OBJECT_STORE)
        return kind.required + kind.optional

    @property
    def missing(self) -> list[str]:
        return [key for key in _KINDS.get(self.kind, _OBJECT_STORE).required if not self.values.get(key)]

    @property
    def is_local(self) -> bool:
        return self.kind in ("", "local")

    def names_one_state(self) -> bool:
        """Whether the settings single out a state, as a key does and a bucket does not."""
        return not self.values.keys().isdisjoint(
            {"key", "path", "prefix", "schema_name", "secret_suffix", "workspaces"}
            | ({"address"} if self.kind == "http" else set())
        )

    def with_values(self, values: Mapping[str, Any]) -> BackendSettings:
        return self._replace(values={**self.values, **values})

    def with_environment(self, env: Mapping[str, str]) -> BackendSettings:
        defaults = {key: env[name] for key, name in _VARIABLES.get(self.kind, {}).items() if env.get(name)}
        if self.kind == "cloud" and env.get("TF_WORKSPACE") and not {"name", "tags"} & self.nested("workspaces").keys():
            return self._replace(values={**defaults, **self.values, "workspaces": {"name": env["TF_WORKSPACE"]}})
        return self._replace(values={**defaults, **self.values})

    def text(self, key: str, default: str = "") -> str:
        return str(self.values.get(key) or default)

    def nested(self, key: str) -> dict[str, Any]:
        """The settings of an object or a block, such as `workspaces`."""
        found = self.values.get(key)
        return _without_nulls(found) if isinstance(found, dict) else {}

    def local_path(self, folder: str, workspace: str) -> str:
        if workspace == "default":
            path = self.text("path", "terraform.tfstate")
        else:
            path = os.path.join(self.text("workspace_dir", "terraform.tfstate.d"), workspace, "terraform.tfstate")
        return os.path.realpath(os.path.join(folder, path))  # a fresh clone lacks a unit's working folder

    def s3_key(self, workspace: str) -> str:
        folders = [] if workspace == "default" else [self.text("workspace_key_prefix", "env:"), workspace]
        return "/".join([*folders, self.text("key")])

    def location(self, folder: str, workspace: str) -> str:
        """Where a workspace's state is, for a report. `folder` is the root module's."""
        if self.is_local:
            path = os.path.normpath(self.local_path(folder, workspace))
            return path if (shown := relative(path, ".")).startswith("../") else shown
        return without_credentials(self._remote_location(workspace))

    def _remote_location(self, workspace: str) -> str:
        text, suffix = self.text, "" if workspace == "default" else f", workspace {workspace}"
        if self.kind == "s3":
            profile = f" (profile {text('profile')})" if text("profile") else ""
            return f"s3://{text('bucket')}/{self.s3_key(workspace)}{profile}"
        if self.kind == "gcs":
            return "gs://" + "/".join(filter(None, [text("bucket"), text("prefix").strip("/"), f"{workspace}.tfstate"]))
        if self.kind == "http":
            return text("address")
        if self.kind == "pg":
            return f"pg {_database(text('conn_str'))}schema {text('schema_name', 'terraform_remote_state')}{suffix}"
        if self.kind in HCP_KINDS:
            chosen = self.nested("workspaces")
            name = chosen.get("name") or chosen.get("prefix", "") + workspace
            return f"{text('hostname', 'app.terraform.io')}/{text('organization')}/{name}"
        return f"{self.kind} {'/'.join(filter(None, map(text, self.address_keys)))}{suffix}"


def identity(location: str) -> str:
    """What all spellings of a location share: a file may have links, a server several names, and a bucket profiles."""
    if os.path.isfile(location):
        return os.path.realpath(location)
    return re.sub(r"^(?:https?://|pg )[^/:,]*(?=[/:])| \(profile .*\)$", "", location)


def _database(connection: str) -> str:
    """The server and database of a PostgreSQL connection string, in either of its forms."""
    if "://" in connection:
        parts = [connection.partition("://")[2].rpartition("@")[2].partition("?")[0]]
    else:
        settings = dict(re.findall(r"(\w+)\s*=\s*('(?:\\.|[^'\\])*'|\S*)", connection))
        parts = [settings[key] for key in ("host", "dbname") if key in settings]
    return f"{'/'.join(parts)}, " if parts else ""


def settings_blocks(module: Module, *kinds: str) -> Iterator[Block]:
    """The blocks of these types inside `terraform` blocks, overrides last."""
    for block in module.blocks("terraform"):
        yield from (inner for kind in kinds for inner in block.blocks(kind))


def backend_block(module: Module, *, is_tofu: bool = True) -> Block | None:
    """The one that counts. Terraform reads no .tofu file, and OpenTofu no .tf file that has a .tofu twin."""
    names = module.folder.files
    twins = {name: ".tf".join(name.rsplit(".tofu", 1)) for name in names if name.endswith((".tofu", ".tofu.json"))}
    unread = {names.get(name) for name in (twins.values() if is_tofu else twins)}
    blocks = [block for block in settings_blocks(module, "backend", "cloud") if block.source.path not in unread]
    return blocks[-1] if blocks else None


def of_block(block: Block | None) -> BackendSettings:
    if block is None:
        return BackendSettings("", {})
    return BackendSettings(block.labels[0] if block.labels else block.type, _values(block.children))


def of_arguments(arguments: Iterable[str], folder: str) -> dict[str, Any]:
    """What these values of -backend-config set. Raises OSError or HclError for a file that cannot be read."""
    values: dict[str, Any] = {}
    for argument in arguments:
        if is_file(argument):
            values |= read_settings(os.path.join(folder, argument))
        else:
            key, _, value = argument.partition("=")
            values[key.strip()] = value
    return values


def is_file(argument: str) -> bool:
    """Of a value of -backend-config. The engine goes by the equals sign alone."""
    return "=" not in argument


def read_items_of(path: str) -> list[Attribute | Block]:
    """The top level of a backend file or a var file."""
    text = decode(read_bytes(path))
    check_size(text)
    return read_items(Source(text, path), 0, len(text))


def read_settings(path: str) -> dict[str, Any]:
    if not path.endswith(".json"):
        return _values(read_items_of(path))
    try:
        return dict(json.loads(read_bytes(path)))
    except (ValueError, TypeError, RecursionError):
        raise OSError(0, "it is not a JSON object", path) from None


def saved_by_init(data_folder: str) -> BackendSettings | None:
    """What the last `init` there settled on. It leaves out what environment variables set."""
    try:
        saved = json.loads(read_bytes(os.path.join(data_folder, SAVED_BACKEND)))["backend"]
        return BackendSettings(saved["type"], _without_nulls(saved["config"])) if saved["type"] else None
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None  # `init` has not run, or would have to run again


def _without_nulls(values: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _values(items: Iterable[Attribute | Block]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for item in items:
        if isinstance(item, Block):
            values[item.type] = _values(item.children)
        else:
            values[item.name] = _value(item.value)
    return _without_nulls(values)


def _value(node: Node) -> Any:
    if isinstance(node, Object):
        return {item.name: _value(item.value) for item in node.items}
    if isinstance(node, Literal):
        return {"true": True, "false": False, "null": None}.get(node.text, node.text)
    text = constant(node)
    return COMPUTED if text is None else text
