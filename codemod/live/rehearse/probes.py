"""Brings values into a plan that it would not show, such as a local of a child module.

A probe is a built-in data source that holds the value. Its backend is unknown, so a plan shows its arguments and never
reads it. A resource would not do: its creation defers every data source that has the module in `depends_on`.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Collection
from typing import Any

from codemod.analysis.module import Module
from codemod.archived import TEMPLATE_FILE
from codemod.hcl.nodes import Address
from codemod.live.plan.model import Change, PlanFile, Planned
from codemod.live.rehearse import stand_ins

PREFIX = "codemod_probe"
_PROBE = """\
data "terraform_remote_state" "{name}" {{
  {repetition}
  backend  = timestamp()
  defaults = {{ value = ({code}
) }}
}}
"""


class Readings:
    """What the probes of one plan show."""

    def __init__(self, plan: PlanFile) -> None:
        self._found: dict[str, dict[str, dict[Any, Planned]]] = {}
        for change in filter(_is_probe, plan.resources):
            instances = self._found.setdefault(change.resource["name"], {}).setdefault(change.module, {})
            instances[change.resource.get("index")] = change.planned.at("defaults").at("value")

    def of(self, module: str, label: str) -> dict[Any, Planned]:
        """By the key of each instance. `module` is the address of a module's instance."""
        return self.everywhere(label).get(module, {})

    def everywhere(self, label: str) -> dict[str, dict[Any, Planned]]:
        return self._found.get(name_for(label), {})

    def stand_ins(self) -> dict[str, dict[str, bool]]:
        """By the address of each block and the index of each instance: whether state has one with its inputs."""
        found: dict[str, dict[str, bool]] = {}
        for address, instances in self._found.get(PREFIX, {}).items():
            module, _, call = address.rpartition(f"module.{stand_ins.PREFIX}")
            name, bracket, key = call.partition("[")
            found.setdefault(module + stand_ins.block_of(name), {})[bracket + key] = instances[None].value is True
        return found


def _is_probe(change: Change) -> bool:
    return change.resource.get("type") == "terraform_remote_state" and change.resource["name"].startswith(PREFIX)


def name_for(label: str) -> str:
    return f"{PREFIX}_{hashlib.sha256(label.encode()).hexdigest()[:16]}"


def probe(label: str, code: str, repetition: str = "") -> str:
    return _PROBE.format(name=name_for(label), repetition=repetition, code=code)


def named_successors(module: Module, block: Address, others: Collection[str]) -> list[Address]:
    """What the module has under the block's name, or under one that a migration takes when that is not free.

    `others` are the names of its other blocks, which have successors of their own.
    """
    name = re.sub(r"[^\w-]", "_", block[-1] if re.match(r"[^\W\d]", block[-1]) else "_" + block[-1])
    prefixes: list[Address] = [("data", "cloudinit_config"), ("cloudinit_config",)]
    names = [name]
    if block[-2] == TEMPLATE_FILE:
        prefixes, names = [("local",)], [name, f"{name}_rendered"]
    names += [f"{names[-1]}_{number}" for number in range(2, 10)]
    found = [(*prefix, one) for prefix in prefixes for one in names if one == name or one not in others]
    return list(filter(module.may_define, found))
