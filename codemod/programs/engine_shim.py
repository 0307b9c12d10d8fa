"""The script that Terragrunt runs in the engine's place. It imports nothing of codemod, so that it starts quickly.

It records the call that has the mark. It also reads the outputs of dependencies, with no provider and no module.
"""

from __future__ import annotations

import hashlib
import json
import os
import subprocess
import sys
import tempfile
from contextlib import suppress

MARK = "-codemod-record"
RECORD = "call.json"
NULL_INPUTS = ".terragrunt-null-vars.auto.tfvars.json"  # exists only while Terragrunt runs the engine
_LEFT_OUT = (".terraform", ".terraform.lock.hcl")  # the engine would insist on each provider in the lock file
_CREATE_NOTHING = {f"PG_SKIP_{what}_CREATION": "true" for what in ("SCHEMA", "TABLE", "INDEX")}


def main(private: str, copy: str, prefix: str, engine: str, *arguments: str) -> int:
    """`private` is for our own files. `copy` is the top of the code's copy, whose paths start with `prefix`."""
    folder = os.getcwd()
    if MARK in arguments:
        record = {"folder": folder, "env": dict(os.environ), "arguments": arguments, "null_inputs": ""}
        with suppress(FileNotFoundError), open(NULL_INPUTS, encoding="utf-8") as inputs:
            record["null_inputs"] = inputs.read()
        _save(os.path.join(private, RECORD), record)
        return 0
    if arguments[0] not in ("init", "output") or os.path.commonpath([folder, copy]) != copy:
        os.execv(engine, [engine, *arguments])
    saved = os.path.join(private, hashlib.sha256(os.fsencode(folder)).hexdigest())
    if arguments[0] == "init":
        _save(saved, [word.replace(prefix, "") for word in arguments if word.startswith("-backend-config=")])
        return 0
    settings = []
    with suppress(FileNotFoundError), open(saved, encoding="utf-8") as file:
        settings = json.load(file)
    return _print_outputs(engine, prefix, settings, list(arguments))


def _save(path: str, value: object) -> None:
    with open(path, "w", encoding="utf-8") as file:
        json.dump(value, file)


def _print_outputs(engine: str, prefix: str, settings: list[str], arguments: list[str]) -> int:
    """`init` sets up the backend before it fails for want of providers and modules, and `output` needs no more."""
    with tempfile.TemporaryDirectory(prefix=".outputs-", dir=os.pardir) as name:  # relative paths lead where they did
        folder = os.path.abspath(name)
        for entry in (entry for entry in os.scandir() if entry.name not in _LEFT_OUT):
            if entry.name.endswith((".tf", ".tofu")) and entry.is_file():
                with open(entry, "rb") as code, open(os.path.join(folder, entry.name), "wb") as file:
                    file.write(code.read().replace(os.fsencode(prefix), b""))  # local state is at its real path
            else:
                os.symlink(os.path.abspath(entry), os.path.join(folder, entry.name))
        os.mkdir(data := os.path.join(folder, ".terraform"))
        env = {**os.environ, **_CREATE_NOTHING, "TF_DATA_DIR": data}
        options = ["-no-color", "-input=false", "-get=false", f"-plugin-dir={data}", *settings]
        init = subprocess.run([engine, "init", *options], cwd=folder, env=env, capture_output=True)
        status = subprocess.run([engine, *arguments], cwd=folder, env=env).returncode
        if status:
            sys.stderr.buffer.write(init.stderr)
        return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
