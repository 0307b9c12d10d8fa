"""Works through the text of a state one resource at a time, so that a large one is never parsed whole."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from typing import IO, Any

from codemod.archived import TEMPLATE_TYPES
from codemod.hcl.file import encode
from codemod.live.stacks.state_file import PulledState

_BETWEEN_VALUES = re.compile(r"[\s,:]*")
# Terraform 0.12 recorded no namespace. Later releases plan only once it is there, as 0.13 would have put it.
_LEGACY_NAMESPACE = ("/-/", "/hashicorp/")
_SHORTEST_MASKED = 4
_CHUNK = 1 << 20


def write_without_template(state: PulledState, file: IO[bytes], extra_resources: Sequence[object] = ()) -> None:
    """Writes the state without the template provider's entries.

    All else is copied as text, since Python would round a long decimal number.
    """
    gone = {_identity(entry.resource) for entry in state.entries}
    text = state.text
    decoder = json.JSONDecoder(object_hook=_without_attributes)
    file.write(b'{"resources":[')
    separator, others = b"", []
    for key, start, end, value in _parts(text, decoder):
        if key != "resources":
            others.append((key, start, end))
        elif value["type"] not in TEMPLATE_TYPES or _identity(value) not in gone:
            recorded = value.get("provider", "")
            provider = recorded.replace(*_LEGACY_NAMESPACE)
            if provider == recorded:
                _write(file, separator, text, start, end)
            else:
                file.write(separator + encode(text[start:end].replace(json.dumps(recorded), json.dumps(provider), 1)))
            separator = b","
    for resource in extra_resources:
        file.write(separator + encode(json.dumps(resource)))
        separator = b","
    file.write(b"]")
    for key, start, end in others:
        _write(file, encode(f",{json.dumps(key)}:"), text, start, end)
    file.write(b"}")


def masked(messages: Sequence[str], state: PulledState) -> list[str]:
    """The messages without any value of the state. A provider may quote one in an error."""
    secrets: set[str] = set()
    said = "\n".join(messages)

    def note_values(record: dict[str, Any]) -> dict[str, Any]:
        is_output = record.keys() >= {"value", "type"} and record.keys() <= {"value", "type", "sensitive"}
        values = record["value"] if is_output else record.get("attributes") if "schema_version" in record else None
        secrets.update(text for text in _texts(values) if len(text) >= _SHORTEST_MASKED and text in said)
        return _without_attributes(record)

    json.loads(state.text or "{}", object_hook=note_values)
    for secret in sorted(secrets, key=len, reverse=True):
        messages = [re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", "***", message) for message in messages]
    return list(messages)


def _parts(text: str, decoder: json.JSONDecoder) -> Iterator[tuple[str, int, int, Any]]:
    """The key, place and value of each top-level member, with `resources` split into its elements."""
    position = _next_value(text, text.index("{") + 1)
    while text[position] != "}":
        key, position = decoder.raw_decode(text, position)
        position = _next_value(text, position)
        if key == "resources" and text[position] == "[":
            position += 1
            while text[start := _next_value(text, position)] != "]":
                value, position = decoder.raw_decode(text, start)
                yield key, start, position, value
            end = start + 1
        else:
            value, end = decoder.raw_decode(text, position)
            if key != "resources":
                yield key, position, end, value
        position = _next_value(text, end)


def _next_value(text: str, position: int) -> int:
    gap = _BETWEEN_VALUES.match(text, position)
    return gap.end() if gap else position


def _write(file: IO[bytes], before: bytes, text: str, start: int, end: int) -> None:
    file.write(before)
    for position in range(start, end, _CHUNK):
        file.write(encode(text[position : min(position + _CHUNK, end)]))


def _identity(resource: dict[str, Any]) -> tuple[str, ...]:
    return resource.get("module") or "", resource["mode"], resource["type"], resource["name"]


def _without_attributes(record: dict[str, Any]) -> dict[str, Any]:
    if "schema_version" in record:
        record.pop("attributes", None)
    return record


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)
