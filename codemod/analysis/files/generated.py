"""Recognises configuration that a program writes, and will write again."""

from __future__ import annotations

import os
import re

from codemod.hcl.file import HclFile, decode
from codemod.hcl.nodes import Source
from codemod.project.files import CONFIG_SUFFIXES, read_bytes
from codemod.project.other_text import generated_name

_OPENING_COMMENTS = re.compile(r"\ufeff?(?>\s*(?:(?:#|//)[^\n]*|/\*.*?\*/))*+", re.DOTALL)
_NOTE_IN_JSON = re.compile(r'\ufeff?\s*\{\s*"//"\s*:\s*"[^"\n]*')
_HANDS_OFF = r"do(?: not|n't) (?:\w+ )?(?:edit|modify|change)"


def sign_of_generation(file: Source) -> str | None:
    """The end of a sentence about the file."""
    if os.path.basename(file.path) == "cdk.tf.json":
        return "is written by CDK for Terraform"
    if not file.path.endswith(CONFIG_SUFFIXES):
        return None  # the text of a Terragrunt `generate` block is the source, whatever its comments say
    text = file.stored if isinstance(file, HclFile) else file.text
    opening = (_NOTE_IN_JSON if file.path.endswith(".json") else _OPENING_COMMENTS).match(text)
    header = opening[0].lower() if opening else ""
    return "says that it is generated" if "generated" in header and re.search(_HANDS_OFF, header) else None


def is_made_from(file: Source, template: str) -> bool:
    """Whether a file has the template's name, and most of its lines stand in the template."""
    if generated_name(template) != os.path.basename(file.path):
        return False
    own, given = (
        {" ".join(line.split()) for line in t.splitlines()} for t in (file.text, decode(read_bytes(template)))
    )
    return 2 * len(own & given) > len(own)
