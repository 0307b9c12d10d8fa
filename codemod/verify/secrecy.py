"""Tells what may be a secret, so that a report never shows it. When in doubt, it is one."""

from __future__ import annotations

import re

from codemod.hcl.nodes import Call, Item, Literal, Node, owner
from codemod.hcl.template import Text
from codemod.project.redact import without_credentials

_WORDS = (
    r"pass(?:word|wd|phrase|code|(?![a-z]))|pwd|(?<![a-z])(?:pw|dsn)(?![a-z])|licen[cs]e|secret|token|keys?(?![a-z])|credential|auth(?:orization|(?![a-z]))"
    r"|bearer|psk|salt|connection.?string|webhook"
)
_SECRET_NAME = re.compile(_WORDS, re.IGNORECASE)
_AFTER_A_SECRET_NAME = re.compile(rf"((?:{_WORDS})[\w.-]*+[\"']?\s*[=:\s]\s*)\S.*", re.IGNORECASE)
# As in `echo VALUE | docker login --password-stdin`, `mysql -pVALUE` and `curl -u NAME:VALUE`.
_IN_A_COMMAND = re.compile(
    rf"(\b(?:echo|printf)\s|\s-p(?=\S)|\s(?:-u\s*|--user[=\s])[^\s:]{{0,100}}:)"
    rf"(?:(?<=\s)[^|]{{0,500}}(?=\|.{{0,200}}(?:{_WORDS}))|(?<!\s)\S+)",
    re.IGNORECASE,
)
_RANDOM_LOOKING = re.compile(
    r"(?<![A-Za-z0-9+/])(?=[A-Za-z+/]*\d)[A-Za-z0-9+/]{20,}|\b[0-9a-f]{8}(?:-[0-9a-f]{4,12}){4}\b"
)


def sounds_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def holds_secret_text(expression: Node) -> bool:
    """Whether code spells out a value under a name such as `password`, or marks one as sensitive."""
    for node in expression.walk():
        if isinstance(node, Call) and node.name == "sensitive":
            return True
        if isinstance(node, Text) and masked(node.value) != node.value and owner(node).name != "template":
            return True
        if isinstance(node, Text) or (isinstance(node, Literal) and node.kind == "number"):
            if any(isinstance(item, Item) and sounds_secret(item.name or "") for item in node.ancestors()):
                return True
    return False


def can_show_both(old: str, new: str) -> bool:
    """Whether the masked lines still differ, and neither gives away a word that is masked in the other."""
    hidden = {word for line in (old, new) for word in _words(line) - _words(masked(line))}
    return masked(old) != masked(new) and hidden.isdisjoint(_words(masked(old)) | _words(masked(new)))


def _words(line: str) -> set[str]:
    return set(re.findall(r"\w{4,}", line))


def masked(line: str) -> str:
    """The text without a value after a name such as `password`, and without any long random word."""
    line = _IN_A_COMMAND.sub(r"\1***", without_credentials(line))
    return _RANDOM_LOOKING.sub("***", _AFTER_A_SECRET_NAME.sub(r"\1***", line))
