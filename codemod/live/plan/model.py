"""The output of `terraform show -json PLAN`. Values are compared here and never put into words."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

import click

from codemod.archived import PROVIDER_NAME, PROVIDER_SOURCE, TEMPLATE_DIR, TEMPLATE_TYPES
from codemod.live.stacks.state_file import without_keys

MAX_PLAN_BYTES = 128 * 1024 * 1024
_HOW_TO_MAKE = "Make it with `terraform plan -out=PLAN` and `terraform show -json PLAN > PLAN.json`"

Json = dict[str, Any]
Path = tuple[str | int, ...]


class BadPlan(Exception):
    """The file is not a plan that can be checked."""


def read_plan(path: str) -> PlanFile:
    try:
        with click.open_file(path, "rb") as file:
            data = file.read(MAX_PLAN_BYTES + 1)
    except OSError as error:
        raise BadPlan(f"cannot read: {error.strerror}") from None
    if len(data) > MAX_PLAN_BYTES:
        raise BadPlan(f"larger than the limit of {MAX_PLAN_BYTES >> 20} MB")
    return parse_plan(data)


def parse_plan(data: bytes) -> PlanFile:
    if data.startswith(b"PK\3\4"):
        raise BadPlan("this is a binary plan. Convert it with `terraform show -json PLAN > PLAN.json`")
    if b'"@level"' in data[:100]:
        raise BadPlan(f"this is the log of `plan -json`, which holds no values. {_HOW_TO_MAKE}")
    try:
        document = json.loads(data, parse_float=Decimal)
    except MemoryError:
        raise BadPlan("too large for the memory that is free") from None
    except RecursionError:
        raise BadPlan("nested too deeply to be a plan") from None
    except (ValueError, ArithmeticError) as error:
        place = f" at line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        raise BadPlan(f"not valid JSON{place}. {_HOW_TO_MAKE}") from None
    keys = document.keys() if isinstance(document, dict) else {}.keys()
    if "format_version" not in keys or not keys & {"planned_values", "resource_changes", "errored"}:
        is_state = keys & {"values", "lineage"} or keys == {"format_version"}
        raise BadPlan(f"this is {'state, ' if is_state else ''}not a plan in JSON. {_HOW_TO_MAKE}")
    if not re.match(r"[01]\.", str(document["format_version"])):
        raise BadPlan("its format_version is newer than 1.x, the last that this release can read")
    if document.get("errored"):
        raise BadPlan("planning failed, so this plan is not whole. Fix the error and plan again")
    return PlanFile(document)


class Planned(NamedTuple):
    """A planned value, and which of its parts are known only after apply."""

    value: Any
    unknown: Any

    def at(self, key: str | int) -> Planned:
        return Planned(_at(self.value, key), self.unknown is True or _at(self.unknown, key))

    @property
    def keys(self) -> list[Any]:
        if isinstance(self.value, list):
            return list(range(len(self.value)))
        return sorted({key for part in self if isinstance(part, dict) for key in part})


class Change:
    """What is planned for one resource instance or output."""

    def __init__(self, address: str, change: Json, resource: Json | None = None) -> None:
        self.address, self.change, self.resource = address, change, resource or {}
        self.actions = tuple(change["actions"])
        self.before: Any = change.get("before")
        self.after: Any = change.get("after")
        self.module = self.resource.get("module_address", "")

    def is_of(self, provider: str, *types: str) -> bool:
        name = self.resource.get("provider_name", provider).rpartition("/")[2].partition(".")[0]
        return name == provider and self.resource.get("type") in types

    @property
    def planned(self) -> Planned:
        return Planned(self.after, self.change.get("after_unknown"))

    @property
    def is_template(self) -> bool:
        return self.is_of(PROVIDER_NAME, *TEMPLATE_TYPES)

    @property
    def block(self) -> str:
        """The address without the instance's key."""
        mode = "data" if self.resource.get("mode") == "data" else ""
        parts = [self.module, mode, self.resource.get("type"), self.resource.get("name")]
        return ".".join(filter(None, parts)) if "index" in self.resource else self.address

    def differences(self, before: Any = None) -> tuple[list[Path], list[Path]]:
        """The paths whose values change, and those known only after apply. A path ends where a secret starts."""
        # Before Terraform 0.15 a plan does not say what is secret, so no key inside an attribute is safe to name.
        unmarked = dict.fromkeys(self.after, True) if self.resource and isinstance(self.after, dict) else True
        marks = [self.change.get(name, unmarked) for name in ("before_sensitive", "after_sensitive")]
        old = self.before if before is None else before
        found = list(_compare(old, self.after, self.change.get("after_unknown"), marks, ()))
        return [path for path, is_known in found if is_known], [path for path, is_known in found if not is_known]


def _compare(old: Any, new: Any, unknown: Any, marks: list[Any], path: Path) -> Iterator[tuple[Path, bool]]:
    keys: list[Any]
    if unknown is True:
        yield path, False
        return
    if isinstance(old, dict) and isinstance(new, dict):
        keys = sorted({*old, *new, *(unknown if isinstance(unknown, dict) else ())})
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        keys = list(range(len(new)))
    else:
        if old != new or isinstance(old, bool) != isinstance(new, bool):  # in Python, True == 1
            yield path, True
        return
    inner: list[tuple[Path, bool]] = []
    for key in keys:
        below = [_at(mark, key) for mark in marks]
        found = list(_compare(_at(old, key), _at(new, key), _at(unknown, key), below, (*path, key)))
        inner += found
        if not found and isinstance(key, str) and (key in old) != (key in new):  # a null that comes or goes
            inner.append(((*path, key), True))
    if inner and any(mark is True for mark in marks):
        yield path, any(is_known for _, is_known in inner)
    else:
        yield from inner


def _at(value: Any, key: Any) -> Any:
    if isinstance(value, dict):
        return value.get(key)
    return value[key] if isinstance(value, list) and isinstance(key, int) and key < len(value) else None


def _is_archived(provider: str) -> bool:
    """Terraform 0.12 gives a provider's name, and later releases its address."""
    return provider == PROVIDER_NAME or provider.endswith(f"/{PROVIDER_SOURCE}")


def spell(path: Path) -> str:
    steps = (f".{step}" if str(step).isidentifier() else f"[{json.dumps(step, ensure_ascii=False)}]" for step in path)
    return "".join(steps).removeprefix(".")


class PlanFile:
    """A whole plan, as `terraform show -json` prints it."""

    def __init__(self, document: Json) -> None:
        self.document = document

    def _changes(self, name: str) -> list[Change]:
        return [Change(item["address"], item["change"], item) for item in self.document.get(name) or []]

    @cached_property
    def resources(self) -> list[Change]:
        return self._changes("resource_changes")

    @cached_property
    def drift(self) -> dict[str, Change]:
        """What the refresh found changed outside Terraform."""
        return {change.address: change for change in self._changes("resource_drift")}

    @cached_property
    def outputs(self) -> list[Change]:
        return [Change(f"output.{name}", item) for name, item in (self.document.get("output_changes") or {}).items()]

    @cached_property
    def old_folders(self) -> list[Change]:
        """The template_dirs that leave state. OpenTofu lists one whose files or sources changed as drift alone."""
        latest = self.drift | {change.address: change for change in self.resources}
        folders = (change for change in latest.values() if change.is_of(PROVIDER_NAME, TEMPLATE_DIR))
        return [change for change in folders if change.actions in (("forget",), ("delete",))]

    @cached_property
    def relevant(self) -> dict[str, list[Path]]:
        """The attributes that feed a planned change, by resource. Terraform shows drift in these alone."""
        found: dict[str, list[Path]] = {}
        for item in self.document.get("relevant_attributes") or []:
            found.setdefault(item["resource"], []).append(tuple(item.get("attribute") or ()))
        return found

    def left_out(self) -> list[str]:
        """The resources in state that the plan says nothing of. A whole plan lists even the unchanged ones."""
        planned = {change.address for change in self.resources}
        blocks = {(change.module, change.resource["type"], change.resource["name"]) for change in self.resources}
        found = []
        for module, item in self._prior_state():
            if self.document["format_version"] == "0.1":  # its addresses in state may lack module and key
                is_planned = (module, item["type"], item["name"]) in blocks
            else:
                is_planned = item["address"] in planned
            if item["mode"] == "managed" and not is_planned:
                found.append(item["address"])
        return found

    def _prior_state(self) -> Iterator[tuple[str, Json]]:
        """Each resource instance in the refreshed state, with its module's address."""
        modules = [self.document.get("prior_state", {}).get("values", {}).get("root_module", {})]
        for module in modules:
            modules += module.get("child_modules", [])
            yield from ((module.get("address", ""), item) for item in module.get("resources", []))

    def template_addresses_in_state(self) -> list[str]:
        return [item["address"] for _, item in self._prior_state() if _is_archived(item.get("provider_name", ""))]

    @property
    def code_needs_provider(self) -> bool:
        providers = self.document.get("configuration", {}).get("provider_config", {}).values()
        return any(_is_archived(provider.get("full_name") or provider["name"]) for provider in providers)

    @property
    def is_applyable(self) -> bool:
        """OpenTofu, and Terraform before 1.8, do not say. There it is a plan that does anything."""
        acts = (
            change.actions != ("no-op",) or "previous_address" in change.resource or "importing" in change.change
            for change in [*self.resources, *self.outputs]
        )
        return bool(self.document.get("applyable", any(acts)))

    def arguments(self, change: Change) -> Json:
        """The expressions of a resource's block, by argument. Each tells only its references or its constant."""
        return self._arguments.get(without_keys(change.address), {})

    @cached_property
    def _arguments(self) -> dict[tuple[str, ...], Json]:
        found = {}
        modules: list[tuple[tuple[str, ...], Json]] = [
            ((), self.document.get("configuration", {}).get("root_module", {}))
        ]
        for prefix, module in modules:
            calls = module.get("module_calls", {})
            modules += [((*prefix, "module", name), call.get("module", {})) for name, call in calls.items()]
            for item in module.get("resources", []):
                found[*prefix, *without_keys(item["address"])] = item.get("expressions", {})
        return found
