"""Keeps a function's answers on the Module or Workspace that they are about, so that they go when it goes."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, wraps
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
_HOLDERS = ("module", "workspace", "self")
_UNASKED = object()


def remembered(compute: Callable[P, T], cycle_sees: Callable[..., T] | None = None) -> Callable[P, T]:
    """The answer stays on the argument named `module`, `workspace` or `self`, which callers pass by position.

    All arguments must be hashable. Callers share the answer, so they must not change it.
    """
    holder = next(n for n, name in enumerate(compute.__code__.co_varnames) if name in _HOLDERS)

    @wraps(compute)
    def recall(*arguments: P.args, **named: P.kwargs) -> T:
        answers = arguments[holder].answers  # type: ignore[attr-defined]
        key = (compute, arguments, *named.items()) if named else (compute, arguments)
        answer: T = answers.get(key, _UNASKED)
        if answer is _UNASKED:
            if cycle_sees:
                answers[key] = cycle_sees(*arguments, **named)
            try:
                answer = answers[key] = compute(*arguments, **named)
            except BaseException:
                answers.pop(key, None)
                raise
        return answer

    return recall


def remembered_in_cycles(cycle_sees: Callable[..., T]) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """For a question that can lead back to itself: meanwhile, `cycle_sees` answers it from the same arguments."""
    return partial(remembered, cycle_sees=cycle_sees)
