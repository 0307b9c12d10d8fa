"""Before 3.11.5, Python keeps what a failed last round of a possessive group consumed, unless that group is atomic."""

import pkgutil
import re
from importlib import import_module
from re import _constants as codes
from re import _parser

import codemod

ONE_STEP = (codes.ATOMIC_GROUP, codes.IN, codes.LITERAL, codes.NOT_LITERAL, codes.ANY)


def is_safe(parsed):
    if isinstance(parsed, tuple) and parsed and parsed[0] is codes.POSSESSIVE_REPEAT:
        body = parsed[1][2]
        if len(body) != 1 or body[0][0] not in ONE_STEP:
            return False
    return not isinstance(parsed, tuple | list | _parser.SubPattern) or all(map(is_safe, parsed))


def test_the_check_tells_the_two_spellings_apart():
    assert not is_safe(_parser.parse("x(a|(?:ab?c)*+)"))
    assert is_safe(_parser.parse("x(a|(?>ab?c)*+)[a-z]++"))


def test_every_possessive_group_is_atomic():
    modules = [import_module(found.name) for found in pkgutil.walk_packages(codemod.__path__, "codemod.")]
    values = [value for module in modules for value in vars(module).values()]
    patterns = {(value.pattern, value.flags) for value in values if isinstance(value, re.Pattern)}
    # One that is seldom used is kept as text.
    patterns |= {(text, 0) for text in values if isinstance(text, str) and re.search(r"\)(?:[*+?]|\{.*?\})\+", text)}
    assert len(patterns) > 50
    assert [pattern for pattern, flags in patterns if not is_safe(_parser.parse(pattern, flags))] == []
