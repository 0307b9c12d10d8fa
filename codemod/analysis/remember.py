"""Keeps a function's answers on the Module or Workspace that they are about, so that they go when it goes.

A chain of references can be longer than Python's stack. So questions nest only so deep: then all that are open are
abandoned, and asked again from the innermost out.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import partial, wraps
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
_Question = tuple[dict[object, object], object, Callable[[], Any]]  # where its answer goes, its key, and the work
_HOLDERS = ("module", "workspace", "self")
_UNASKED = object()
_MOST_NESTED = 100
_MOST_OPEN = 200_000


class _DepthExceeded(BaseException):
    def __init__(self) -> None:
        self.questions: list[_Question] = []  # the innermost first


class _Asking(threading.local):
    def __init__(self) -> None:
        self.depth = 0
        self.failures: dict[object, Exception] = {}  # kept for the question that led to each, which may handle it


_asking = _Asking()


def remembered(compute: Callable[P, T], cycle_sees: Callable[..., T] | None = None) -> Callable[P, T]:
    """Caches a function's answer on the argument named `module`, `workspace` or `self`, which callers pass by position.

    All arguments must be hashable. Callers share the answer, so they must not change it. `compute` may be interrupted
    and run again, so it must change nothing either.
    """
    holder = next(n for n, name in enumerate(compute.__code__.co_varnames) if name in _HOLDERS)

    @wraps(compute)
    def recall(*arguments: P.args, **named: P.kwargs) -> T:
        answers = arguments[holder].answers  # type: ignore[attr-defined]
        key = (compute, arguments, *named.items()) if named else (compute, arguments)
        answer: T = answers.get(key, _UNASKED)
        if answer is not _UNASKED:
            return answer
        depth = _asking.depth
        if cycle_sees:
            answers[key] = cycle_sees(*arguments, **named)
        try:
            _asking.depth = depth + 1
            if _asking.failures and key in _asking.failures:
                raise _asking.failures[key]
            if depth > _MOST_NESTED:
                raise _DepthExceeded
            answer = answers[key] = compute(*arguments, **named)
        except _DepthExceeded as exceeded:
            exceeded.questions.append((answers, key, partial(compute, *arguments, **named)))
            if depth:
                raise
            _ask_again(exceeded.questions[::-1])
            answer = answers[key]
        except BaseException:
            answers.pop(key, None)
            raise
        finally:
            _asking.depth = depth
        return answer

    return recall


def _ask_again(waiting: list[_Question]) -> None:
    try:
        while waiting:
            if len(waiting) > _MOST_OPEN:
                raise RecursionError
            answers, key, work = waiting[-1]
            try:
                answers[key] = work()
            except _DepthExceeded as exceeded:
                waiting += reversed(exceeded.questions)
                continue
            except Exception as failure:
                if len(waiting) == 1:
                    raise
                _asking.failures[key] = failure
                answers.pop(key, None)
            waiting.pop()
    finally:
        _asking.failures.clear()
        for answers, key, _ in waiting:
            answers.pop(key, None)


def remembered_in_cycles(cycle_sees: Callable[..., T]) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """`remembered` for a function that can call itself with the same arguments. `cycle_sees` answers that call."""
    return partial(remembered, cycle_sees=cycle_sees)
