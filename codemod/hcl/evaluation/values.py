"""The values of expressions: their conversions, their operators, and the limits on their size."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Mapping
from numbers import Rational
from typing import Any

from codemod.hcl.scan import MAX_DIGITS, HclError

Value = Any  # None, a bool, int, Fraction, str, list or Mapping of values, or a Hidden
REJECTED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)  # where Terraform reports an error

LONGEST_TEXT = 1 << 20
MOST_ELEMENTS = 1 << 16
_MOST_BITS = 8192  # of a number's numerator and denominator together
_NUMBER = r"[-+]?(\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?(\d+))?"


class TooLarge(HclError):
    """A value is past a limit. Locals that each use the one before twice would otherwise grow without end."""

    def __init__(self, message: str) -> None:
        super().__init__(message, 0)


def check_length(characters: int) -> None:
    if characters > LONGEST_TEXT:
        raise TooLarge(f"a value is longer than the limit of {LONGEST_TEXT >> 20} MB")


def check_count(elements: int) -> None:
    if elements > MOST_ELEMENTS:
        raise TooLarge(f"a value has more than the limit of {MOST_ELEMENTS:,} elements")


class Hidden:
    """A value that is not known here."""


UNKNOWN = Hidden()  # Terraform does not know it yet either
OPAQUE = Hidden()  # Terraform knows it, but it is not computed here


class ValueSet(list[Value]):
    """A set, whose keys are its values."""


def hidden_among(*values: Value) -> Hidden | None:
    """What a result is that needs all these values. None if they are known."""
    hidden = [value for value in values if isinstance(value, Hidden)]
    if not hidden:
        return None
    return OPAQUE if all(value is OPAQUE for value in hidden) else UNKNOWN


def parts_of(value: Value) -> list[Value]:
    """The value, and its elements at any depth."""
    found, characters = [value], 0
    for part in found:
        if isinstance(part, str):
            characters += len(part)
        elif isinstance(part, list | Mapping):
            found += part if isinstance(part, list) else part.values()
            check_count(len(found))
    check_length(characters)
    return found


def is_empty(value: Value) -> bool:
    return value in (None, "", [], {})


def to_text(value: Value) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, int):
        return str(value).lower()
    if isinstance(value, Rational | float):
        return repr(float(value))
    raise TypeError


def to_number(value: Value) -> Value:
    """An int, or a Fraction where it is not whole."""
    if isinstance(value, Rational) and not isinstance(value, bool):
        if int(value.numerator).bit_length() + int(value.denominator).bit_length() > _MOST_BITS:
            raise TooLarge("a number is too large")
        return value.numerator if value.denominator == 1 else value
    number = re.fullmatch(_NUMBER, text := to_text(value))
    if not number:
        raise ValueError
    if len(number[1]) > MAX_DIGITS or len(number[2] or "") > 3:
        raise TooLarge(f"a number has more than the limit of {MAX_DIGITS} digits")
    return int(text) if text.isdecimal() else _quotient(text)


def _quotient(*terms: Value) -> Value:
    from fractions import Fraction  # few runs need it

    return to_number(Fraction(*terms))


def to_bool(value: Value) -> bool:
    return {"true": True, "1": True, "false": False, "0": False}[to_text(value)]


def entries(collection: Value) -> list[tuple[Value, Value]]:
    """The keys and values, in the order of a `for`."""
    if isinstance(collection, Mapping):
        return [(key, collection[key]) for key in sorted(collection)]
    if not isinstance(collection, list):
        raise TypeError
    return [(value if isinstance(collection, ValueSet) else key, value) for key, value in enumerate(collection)]


def member(collection: Value, key: Value) -> Value:
    if hidden := hidden_among(collection, key):
        return hidden
    if isinstance(collection, Mapping):
        return collection[to_text(key)]
    if type(collection) is not list or (index := to_number(key)) < 0:
        raise TypeError
    return collection[index]


_ON_NUMBERS: dict[str, Callable[[Value, Value], Value]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _quotient,
    "%": lambda left, right: left - right * int(_quotient(left, right)),  # it has the sign of the left side
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def operate(sign: str, operands: list[Value]) -> Value:
    if sign in ("&&", "||"):  # one side can settle it while the other is unknown
        settles = sign == "||"
        if any(not isinstance(operand, Hidden) and to_bool(operand) is settles for operand in operands):
            return settles
        return hidden_among(*operands) or not settles
    if sign in ("==", "!=") and None in operands and not hidden_among(*operands):
        return (operands[0] is operands[1]) == (sign == "==")
    if hidden := hidden_among(*parts_of(operands)):
        return hidden
    if sign in ("==", "!="):
        left, right = operands
        return (left == right and isinstance(left, bool) == isinstance(right, bool)) == (sign == "==")
    if len(operands) == 1:
        return not to_bool(operands[0]) if sign == "!" else -to_number(operands[0])
    result = _ON_NUMBERS[sign](*map(to_number, operands))
    return result if isinstance(result, bool) else to_number(result)
