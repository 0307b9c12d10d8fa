"""YAML whose scalars stay text and know their line."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import yaml

_DEEPEST = 100  # libyaml's composer has no limit of its own, and would overflow the stack

if TYPE_CHECKING:
    _Base = yaml.SafeLoader
else:
    _Base = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class Scalar(str):
    line = 1
    is_float = False


class _Loader(_Base):
    def scalar(self, node: yaml.ScalarNode) -> Scalar:
        text = Scalar(node.value)
        text.line, text.is_float = node.start_mark.line + 1, node.tag.endswith(":float")
        return text


for _kind in ("str", "int", "float", "bool", "timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_kind}", _Loader.scalar)


def load(text: str) -> dict[str, Any]:
    """Raises ValueError."""
    try:
        depth = 0
        for event in yaml.parse(text, _Loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > _DEEPEST:
                raise ValueError(f"it is nested deeper than the limit of {_DEEPEST}")
        return mapping(yaml.load(text, _Loader))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise ValueError("it is not valid YAML" + (f" at line {mark.line + 1}" if mark else "")) from None


def mapping(value: object, *keys: str) -> dict[str, Any]:
    """The mapping that the keys lead to, or an empty one."""
    if not isinstance(value, dict):
        return {}
    return mapping(value.get(keys[0]), *keys[1:]) if keys else value


def listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def scalar(value: object) -> Scalar:
    return value if isinstance(value, Scalar) else Scalar()
