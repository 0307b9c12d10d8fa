"""The JSON and YAML that Terragrunt code decodes."""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import lru_cache

from codemod.hcl.evaluation.values import Value
from codemod.hcl.file import decode
from codemod.hcl.nodes import Source
from codemod.hcl.scan import HclError, check_size
from codemod.project.files import read_bytes


class Undecodable(HclError):
    """A data file is not what `jsondecode` or `yamldecode` takes, or is past a limit."""


@lru_cache(maxsize=64)
def _from_yaml(text: str) -> Value:
    from codemod.project import yaml_text

    return yaml_text.load_values(text)


DECODERS: dict[str, Callable[[str], Value]] = {
    "jsondecode": lru_cache(maxsize=64)(json.loads),
    "yamldecode": _from_yaml,
}


def decode_file(function: str, path: str) -> Value:
    text = decode(read_bytes(path))
    try:
        check_size(text)
        return DECODERS[function](text.removeprefix("\ufeff"))
    except (HclError, ValueError, RecursionError) as problem:
        error = Undecodable(f"{function} cannot decode it: {problem}", getattr(problem, "pos", 0))
        error.source = Source(text, path)
        raise error from None
