"""Reads a state file: the template provider's entries, and what else tells whose state it is."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any, NamedTuple

from codemod.analysis.compatibility.versions import Version, parse_version
from codemod.archived import TEMPLATE_TYPES
from codemod.hcl.file import decode
from codemod.hcl.nodes import Address
from codemod.hcl.template import quote

TERRAFORM, OPENTOFU = "Terraform", "OpenTofu"

# provider["registry.terraform.io/hashicorp/template"].alias, or provider.template.alias in Terraform 0.12.
_PROVIDER = re.compile(r'(?:^|\.)provider(?:\["([^"]*/(?:hashicorp|-)/template)"\]|\.template(?![\w-]))')
_TEMPLATE_ATTRIBUTES = ("rendered", "source_dir")  # each of the provider's types has one of them
_KEY = re.compile(r'\[(?:"(?:\\.|[^"\\])*"|[^]"])*\]')


class Entry(NamedTuple):
    """A resource or data source of the template provider in state."""

    address: str
    instances: list[str]  # their addresses. Older releases leave an entry with none where count is 0
    provider: str  # empty from Terraform 0.12, which has no provider addresses
    resource: dict[str, Any]  # as state records it

    @property
    def block(self) -> Address:
        return without_keys(self.address)

    @property
    def module(self) -> str:
        return str(self.resource.get("module", ""))

    @property
    def values(self) -> dict[str | int | None, dict[str, Any]]:
        """The attributes of each instance, by its key."""
        current = (instance for instance in self.resource.get("instances") or [] if not instance.get("deposed"))
        return {instance.get("index_key"): instance.get("attributes") or {} for instance in current}


class PulledState(NamedTuple):
    text: str  # empty if the workspace has no state
    entries: list[Entry]
    is_used: bool = False  # it has a resource or an output
    others: frozenset[Address] = frozenset()  # the blocks of its other resources, and its outputs
    providers: frozenset[str] = frozenset()  # of all resources, as recorded
    lineage: str = ""
    serial: int = 0
    format: int = 4
    written_by: Version | None = None  # `state pull` puts its own release here
    needs_recent_engine: bool = False  # it holds something that came with Terraform 0.14 or later

    @property
    def exists(self) -> bool:
        """Making a workspace writes an empty state, which shows no more than none does."""
        return self.is_used or self.serial > 1

    @property
    def product(self) -> str:
        """Which of the two engines the providers' addresses point to, if any."""
        for name, host in ((OPENTOFU, "registry.opentofu.org/"), (TERRAFORM, "registry.terraform.io/")):
            if any(host in provider for provider in self.providers):
                return name
        return ""

    @property
    def has_legacy_providers(self) -> bool:
        """As Terraform 0.12 and older record them, or as later releases print those."""
        return any("/-/" in provider or 'provider["' not in provider for provider in self.providers)


NO_STATE = PulledState("", [])


def without_keys(address: str) -> Address:
    """The block that an instance comes from: module.a["x"].b.c[0] gives ("module", "a", "b", "c")."""
    return tuple(name.strip() for name in _KEY.sub("", address).split(".") if name)


def read_state(file: IO[bytes]) -> PulledState:
    """`parse_state` for a whole file."""
    file.seek(0)
    return parse_state(decode(file.read()))


def parse_state(text: str) -> PulledState:
    """The text of a state file, as any engine wrote it. Raises ValueError for anything else."""
    if not text or text.isspace():
        return NO_STATE
    try:
        state = json.loads(text, object_hook=_without_foreign_values)
        if state["version"] not in (1, 2, 3, 4):
            raise ValueError(f"state format {state['version']} is not known")
        if state["version"] == 4:
            resources, outputs = state.get("resources") or [], state.get("outputs") or {}
        else:
            resources = [resource for module in state["modules"] for resource in _old_resources(module)]
            outputs = {name for module in state["modules"][:1] for name in module.get("outputs") or ()}
        others = {without_keys(_address(one)) for one in resources if one["type"] not in TEMPLATE_TYPES}
        version = re.match(r"\d{1,4}\.\d{1,4}\.\d{1,4}", state.get("terraform_version") or "")
        return PulledState(
            text,
            list(_entries(resources)),
            bool(resources or outputs),
            frozenset(others | {("output", name) for name in outputs}),
            frozenset(filter(None, map(_provider, resources))),
            str(state.get("lineage", "")),
            int(state.get("serial", 0)),
            state["version"],
            parse_version(version[0]) if version else None,
            bool(state.get("check_results")) or any(map(_is_recent, resources)),
        )
    except (LookupError, TypeError, AttributeError, RecursionError):
        raise ValueError("not a state file") from None


def _without_foreign_values(record: dict[str, Any]) -> dict[str, Any]:
    """Drops the attributes of other providers' resources as soon as each is parsed: they are most of a large state."""
    if "schema_version" in record and isinstance(values := record.get("attributes"), dict):
        if values.keys().isdisjoint(_TEMPLATE_ATTRIBUTES):
            record["attributes"] = {"id": values.get("id")}
    elif "instances" in record and "mode" in record and record.get("type") not in TEMPLATE_TYPES:
        instances = record["instances"] if isinstance(record["instances"], list) else []
        marked = (one for one in instances if isinstance(one, dict) and one.get("sensitive_attributes"))
        record["instances"] = [{"sensitive_attributes": True} for _ in islice(marked, 1)]
    return record


def _is_recent(resource: dict[str, Any]) -> bool:
    instances = resource.get("instances") or []
    return resource["type"] == "terraform_data" or any(one.get("sensitive_attributes") for one in instances)


def _old_resources(module: dict[str, Any]) -> list[dict[str, Any]]:
    """Those of one module of a state from Terraform 0.11 or older, as later releases record them."""
    found: dict[tuple[str, ...], dict[str, Any]] = {}
    for key, record in (module.get("resources") or {}).items():
        kind, name, *count = key.removeprefix("data.").split(".")
        mode = "data" if key.startswith("data.") else "managed"
        provider = "provider." + (record.get("provider") or kind.partition("_")[0]).rpartition("provider.")[2]
        calls = ".".join(f"module.{call}" for call in module["path"][1:])
        resource = {"module": calls, "mode": mode, "type": kind, "name": name, "provider": provider, "instances": []}
        instance = {"attributes": (record.get("primary") or {}).get("attributes")}
        instance |= {"index_key": int(count[0])} if count else {}
        found.setdefault((mode, kind, name), resource)["instances"].append(instance)
    return list(found.values())


def _address(resource: dict[str, Any]) -> str:
    mode = "data" if resource["mode"] == "data" else ""
    return ".".join(filter(None, [resource.get("module"), mode, resource["type"], resource["name"]]))


def _provider(resource: dict[str, Any]) -> str:
    """OpenTofu records it on each instance when the provider block has for_each."""
    of_instances = (instance.get("provider", "") for instance in resource.get("instances") or [])
    return str(resource.get("provider") or next(of_instances, ""))


def _entries(resources: list[dict[str, Any]]) -> Iterator[Entry]:
    for resource in resources:
        if resource["type"] in TEMPLATE_TYPES and (provider := _PROVIDER.search(_provider(resource))):
            address = _address(resource)
            keys = dict.fromkeys(instance.get("index_key") for instance in resource.get("instances") or [])
            yield Entry(address, [address + index(key) for key in keys], provider[1] or "", resource)


def index(key: str | int | None) -> str:
    return "" if key is None else f"[{quote(key) if isinstance(key, str) else key}]"
