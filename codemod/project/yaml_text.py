"""Reads YAML, within limits of size and nesting."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import yaml

_DEEPEST = 100  # libyaml's composer has no limit of its own, and would overflow the stack
_MOST_NODES = 500_000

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
    """A mapping whose scalars stay text and know their line. Raises ValueError."""
    return mapping(_load(text, _Loader))


def load_values(text: str) -> Any:
    """What `yamldecode` gives. Raises ValueError."""
    return _load(text, _Base)


def _load(text: str, loader: type[_Base]) -> Any:
    try:
        _check_limits(text)
        return yaml.load(text, loader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise ValueError("it is not valid YAML" + (f" at line {mark.line + 1}" if mark else "")) from None
    except (AttributeError, LookupError, TypeError):  # PyYAML takes a scalar under an explicit tag on trust
        raise ValueError("a value does not fit its YAML tag") from None


def _check_limits(text: str) -> None:
    """An alias counts as all that it stands for, since a few lines of them can stand for billions of nodes."""
    count, sizes = 0, dict[str | None, int]()
    opened: list[tuple[str | None, int]] = []  # each open collection's anchor, and the count at its start
    for event in yaml.parse(text, _Base):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, count))
            sizes[event.anchor] = _MOST_NODES  # an alias inside its own anchor never ends
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = count - start
        count += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if len(opened) > _DEEPEST:
            raise ValueError(f"it is nested deeper than the limit of {_DEEPEST}")
        if count > _MOST_NODES:
            raise ValueError(f"it has more than the limit of {_MOST_NODES:,} values, counting those behind aliases")


def mapping(value: object, *keys: str) -> dict[str, Any]:
    """The mapping that the keys lead to, or an empty one."""
    if not isinstance(value, dict):
        return {}
    return mapping(value.get(keys[0]), *keys[1:]) if keys else value


def listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def scalar(value: object) -> Scalar:
    return value if isinstance(value, Scalar) else Scalar()
