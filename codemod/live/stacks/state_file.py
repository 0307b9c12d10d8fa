"""The template provider's entries in a state file."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from codemod.archived import TEMPLATE_TYPES
from codemod.hcl.nodes import Address
from codemod.hcl.template import quote
from codemod.programs.terraform import TerraformError

# provider["registry.terraform.io/hashicorp/template"].alias, or provider.template.alias in Terraform 0.12.
_PROVIDER = re.compile(r'(?:^|\.)provider(?:\["([^"]*/template)"\]|\.template(?![\w-]))')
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


def without_keys(address: str) -> Address:
    """The block that an instance comes from: module.a["x"].b.c[0] gives ("module", "a", "b", "c")."""
    return tuple(name.strip() for name in _KEY.sub("", address).split(".") if name)


def parse_state(text: str) -> PulledState:
    """The text of a state file, as any engine wrote it. Raises ValueError for anything else."""
    if not text.strip():
        return PulledState("", [])
    try:
        state = json.loads(text)
        if state["version"] != 4:
            raise TerraformError(f"the state has format {state['version']}: pass --engine with version 0.12 or later")
        resources = state.get("resources") or []
        return PulledState(text, list(_entries(resources)), bool(resources or state.get("outputs")))
    except (LookupError, TypeError, AttributeError):
        raise ValueError("not a state file") from None


def _entries(resources: list[dict[str, Any]]) -> Iterator[Entry]:
    for resource in resources:
        instances = resource.get("instances") or []
        # OpenTofu records the provider on each instance when the provider block has for_each.
        recorded = resource.get("provider") or next((instance.get("provider", "") for instance in instances), "")
        if resource["type"] in TEMPLATE_TYPES and (provider := _PROVIDER.search(recorded)):
            parts = [resource.get("module"), resource["mode"] == "data" and "data", resource["type"], resource["name"]]
            address = ".".join(filter(None, parts))
            keys = dict.fromkeys(instance.get("index_key") for instance in instances)
            yield Entry(address, [address + index(key) for key in keys], provider[1] or "", resource)


def index(key: str | int | None) -> str:
    return "" if key is None else f"[{quote(key) if isinstance(key, str) else key}]"
