"""What the rules find out about files, for the checks."""

from typing import NamedTuple

from codemod.hcl.nodes import Call


class FileRead(NamedTuple):
    """A file function in a template."""

    call: Call
    template: str


class PossibleTemplate(NamedTuple):
    """A file that only fits the known part of the template's path."""

    name: str


class EditedTemplate(NamedTuple):
    path: str
