"""What state says of the old code: each block's text, what consumed it, and the arguments of data sources."""

from __future__ import annotations

import json
from decimal import Decimal
from typing import Any

from codemod.archived import TEMPLATE_TYPES
from codemod.hcl.nodes import Address
from codemod.live.rehearse.code.moved import Moves
from codemod.live.stacks.code import in_module
from codemod.live.stacks.state_file import Entry, PulledState, index, without_keys

FILE_TYPES = ("local_file", "local_sensitive_file")


class Baseline:
    """One workspace's state. Its addresses are those that the new code's `moved` blocks give."""

    def __init__(self, state: PulledState, moves: Moves) -> None:
        self.state = state
        self.entries = [_moved(entry, moves) for entry in state.entries if entry.instances]
        self.consumers: dict[Address, set[Address]] = {}  # of each block, even of one that has left state
        self.files: list[dict[str, Any]] = []  # the attributes of each local_file instance
        self.data_sources: dict[str, dict[str, Any]] = {}  # the attributes of each instance
        for resource in (
            json.loads(state.text, parse_float=Decimal, object_hook=_without_managed_values).get("resources") or []
        ):
            if resource["type"] not in TEMPLATE_TYPES:
                self._read(resource, moves)

    def _read(self, resource: dict[str, Any], moves: Moves) -> None:
        is_data = resource["mode"] == "data"
        address = ".".join(
            filter(None, [resource.get("module"), is_data and "data", resource["type"], resource["name"]])
        )
        for instance in resource.get("instances") or []:
            if resource["type"] in FILE_TYPES and not is_data and not instance.get("deposed"):
                self.files.append(instance.get("attributes") or {})
            used = [without_keys(name) for name in instance.get("dependencies") or [] if "template_" in name]
            if used or is_data:
                moved = moves.instance(address + index(instance.get("index_key")))
                for block in (block for block in used if block[-2] in TEMPLATE_TYPES):
                    self.consumers.setdefault(moves.block(block), set()).add(without_keys(moved))
                if is_data:
                    self.data_sources[moved] = instance.get("attributes") or {}

    @property
    def blocks(self) -> set[Address]:
        """Those whose text state has."""
        return {entry.block for entry in self.entries}


def _without_managed_values(record: dict[str, Any]) -> dict[str, Any]:
    """They are most of a large state, and the plan compares them."""
    if record.get("mode") == "managed" and record.keys() >= {"type", "name", "instances"}:
        for instance in (record["instances"] or []) if record["type"] not in FILE_TYPES else ():
            instance.pop("attributes", None)
    return record


def _moved(entry: Entry, moves: Moves) -> Entry:
    address = moves.instance(entry.address)
    if address == entry.address:
        return entry
    if address.endswith("]"):  # the block gained a count; its instance keeps the key that state has
        address = address[: address.rindex("[")]
    module = address.removesuffix(".".join(in_module(without_keys(address)))).removesuffix(".")
    return entry._replace(address=address, resource=entry.resource | {"module": module})
