"""The script that Terragrunt runs in the engine's place. It imports nothing of codemod, so that it starts quickly.

It records the call that has the mark. It keeps a dependency's `init` from running, and passes its `output` on.
"""

from __future__ import annotations

import hashlib
import json
import os
import sys
from contextlib import suppress
from typing import Any, NamedTuple

MARK = "-codemod-record"
RECORD = "call.json"
MAY_HAVE_WRITTEN = "may-have-written.json"
NULL_INPUTS = ".terragrunt-null-vars.auto.tfvars.json"  # exists only while Terragrunt runs the engine


class Settings(NamedTuple):
    """The script's first arguments. Terragrunt's for the engine follow."""

    private: str  # a folder for our own files
    prefix: str  # without it, a path in the copy of the code is the real one
    top: str  # of the repository, without the prefix
    downloads: str  # the folder into which Terragrunt fetches each source
    outputs_module: str  # the program that reads a dependency's outputs. It gets the same arguments
    engine: str


def split(words: list[str]) -> tuple[Settings, list[str]]:
    count = len(Settings._fields)
    return Settings(*words[:count]), words[count:]


def main(shim: Settings, arguments: list[str]) -> None:
    folder, copy = os.getcwd(), shim.prefix or shim.top
    if MARK in arguments:
        record = {"folder": folder, "env": dict(os.environ), "arguments": arguments, "null_inputs": ""}
        with suppress(FileNotFoundError), open(NULL_INPUTS, encoding="utf-8") as inputs:
            record["null_inputs"] = inputs.read()
        save(os.path.join(shim.private, RECORD), record)
    elif arguments[0] not in ("init", "output") or os.path.commonpath([folder, copy]) != copy:
        os.execv(shim.engine, [shim.engine, *arguments])
    elif arguments[0] == "init":
        settings = [word.replace(shim.prefix, "") for word in arguments if word.startswith("-backend-config=")]
        save(_backend_config_file(shim, folder), settings)
    else:
        os.execv(sys.executable, [sys.executable, "-P", "-m", shim.outputs_module, *shim, *arguments])


def backend_config(shim: Settings, folder: str) -> list[str]:
    """The options that Terragrunt gave the `init` of this folder."""
    return load(_backend_config_file(shim, folder)) or []


def _backend_config_file(shim: Settings, folder: str) -> str:
    return os.path.join(shim.private, hashlib.sha256(os.fsencode(folder)).hexdigest())


def save(path: str, value: object) -> None:
    with open(path, "w", encoding="utf-8") as file:
        json.dump(value, file)


def load(path: str) -> Any:
    """None if nothing was saved."""
    with suppress(FileNotFoundError), open(path, encoding="utf-8") as file:
        return json.load(file)
    return None


if __name__ == "__main__":
    main(*split(sys.argv[1:]))
