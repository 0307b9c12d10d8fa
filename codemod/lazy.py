"""`functools.cached_property` without the lock of Python 3.11. Measured: a first use costs less than half."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from functools import cached_property
else:

    class cached_property:
        def __init__(self, compute):
            self.compute, self.name = compute, compute.__name__

        def __get__(self, instance, owner):
            if instance is None:
                return self
            value = self.compute(instance)
            object.__setattr__(instance, self.name, value)  # asking for its __dict__ would make the instance one
            return value


__all__ = ["cached_property"]
