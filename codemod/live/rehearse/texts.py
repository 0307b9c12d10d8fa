"""Compares the new text of a block with the bytes in state. A result says where they differ, never how."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import zip_longest
from typing import Any, Literal, NamedTuple

from codemod.live.plan.model import Planned
from codemod.live.stacks.state_file import Entry, index

Result = Literal["same", "different", "not checked", "left"]
UNKNOWN = "its new text is known only after apply"


class Proof(NamedTuple):
    address: str
    result: Result
    detail: str = ""
    files: tuple[str, ...] = ()  # the addresses of the resources that take over from a template_dir


def worst(address: str, proofs: Sequence[Proof]) -> Proof:
    """One result for all instances of a block."""
    files = tuple(file for proof in proofs for file in proof.files)
    for result in ("different", "not checked"):
        if bad := [proof for proof in proofs if proof.result == result]:
            more = f" (and {len(bad) - 1:,} more)" if bad[1:] else ""
            key = bad[0].address.removeprefix(address)
            return Proof(address, bad[0].result, f"{key} {bad[0].detail}{more}".strip(), files)
    return Proof(address, "same", "; ".join(dict.fromkeys(proof.detail for proof in proofs if proof.detail)), files)


def difference(old: str, new: str) -> str:
    if old == new:
        return ""
    end = next(at for at, (a, b) in enumerate(zip_longest(old, new)) if a != b)
    line, column = old.count("\n", 0, end) + 1, end - old.rfind("\n", 0, end)
    return f"differs at line {line}, column {column}"


def _as_text(value: Any) -> str | None:
    if isinstance(value, bool):
        return json.dumps(value)
    return str(value) if isinstance(value, str | int | Decimal) else None


def is_empty(successor: Planned) -> bool:
    """What a block without instances becomes."""
    return successor.unknown is not True and successor.value in ("", [], {}, None) and not successor.keys


def is_no_string(successor: Planned) -> bool:
    """A number or a bool reads as the text in most places, but not in `jsonencode` or a comparison."""
    instances = [successor.at(key) for key in successor.keys] or [successor]
    return "rendered" not in successor.keys and any(isinstance(one.value, int | Decimal) for one in instances)


def by_successor(entry: Entry, new: Planned) -> Proof | None:
    """None if the value has not the shape of the block's text."""
    if new.unknown is True:
        return Proof(entry.address, "not checked", UNKNOWN)
    old = entry.values
    if None not in old and isinstance(new.value, list | dict):
        instances = {key: new.at(key) for key in new.keys}
        if instances and isinstance(next(iter(old), 0), int) != isinstance(new.value, list):
            return None
    elif len(old) == 1:  # also of `count = condition ? 1 : 0`, which becomes a conditional
        instances = dict.fromkeys(old, new)
    else:
        return None
    proofs = [Proof(entry.address + index(key), "different", "is gone") for key in old if key not in instances]
    for key, value in instances.items():
        address, value = entry.address + index(key), value.at("rendered") if isinstance(value.value, dict) else value
        if key not in old:
            proofs.append(Proof(address, "different", "is new"))
        elif value.unknown is True:
            proofs.append(Proof(address, "not checked", UNKNOWN))
        elif (text := _as_text(value.value)) is None:
            return None
        elif not isinstance(rendered := old[key].get("rendered"), str):
            proofs.append(Proof(address, "not checked", "state does not hold its text"))
        else:
            found = difference(rendered, text)
            proofs.append(Proof(address, "different" if found else "same", found))
    return worst(entry.address, proofs)


def differences(old: Planned, new: Planned) -> Iterator[tuple[Result, str]]:
    """Between two values of an argument. An unknown value equals nothing."""
    if old.unknown is True or new.unknown is True:
        yield "not checked", "is known only after apply"
    elif (before := _as_text(old.value)) is not None and (after := _as_text(new.value)) is not None:
        if found := difference(before, after):
            yield "different", found
    elif type(old.value) is not type(new.value) or (isinstance(old.value, list) and old.keys != new.keys):
        yield "different", "has another shape"
    else:  # a stand-in has null for the attributes that its block lacks
        for key in dict.fromkeys(old.keys + new.keys):
            yield from differences(old.at(key), new.at(key))
