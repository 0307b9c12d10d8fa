"""`functools.cached_property` without a lock, as it is from Python 3.12.

In 3.11 each property has one lock for all instances. Stacks are worked on in threads, so a property that waits for the
engine would make them take turns. Threads that share one instance may each compute its value.
A first use also costs less than half (benchmarks/libraries.py).
"""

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
