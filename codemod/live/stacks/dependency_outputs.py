"""The program that answers when Terragrunt asks the engine for a dependency's outputs.

It reaches that state as any stack's is reached: with no provider and no module, and without creating it.
"""

from __future__ import annotations

import os
import sys
import tempfile

from codemod.live.copies.units import real_working_folder, unit_of
from codemod.live.stacks.connection import CANNOT_RUN, Connection
from codemod.live.stacks.stack import Root, Stack
from codemod.programs import engine_shim
from codemod.programs.terraform import Terraform
from codemod.programs.terragrunt import Invocation
from codemod.project.files import CODE_SUFFIXES, read_bytes


def print_outputs(shim: engine_shim.Settings, arguments: list[str]) -> None:
    folder = os.getcwd()
    unit = unit_of(folder, shim.downloads, shim.prefix + shim.top).removeprefix(shim.prefix)
    real_folder = real_working_folder(folder, shim.downloads, unit)
    with tempfile.TemporaryDirectory(dir=shim.private) as scratch:
        code = _with_real_paths(folder, shim.prefix, scratch)
        call = Invocation(Terraform(shim.engine), code, {}, engine_shim.backend_config(shim, folder), [], real_folder)
        connection = Connection(Stack(unit, Root(unit, is_unit=True)), call, scratch)
        sys.stdout.write(connection.outputs(arguments[1:]))
        if connection.may_have_written:
            engine_shim.save(os.path.join(shim.private, engine_shim.MAY_HAVE_WRITTEN), connection.may_have_written)


def _with_real_paths(folder: str, prefix: str, scratch: str) -> str:
    """A folder like this one, whose backend block names local state at its real path."""
    copy = tempfile.mkdtemp(dir=scratch)
    for entry in os.scandir(folder):
        if entry.name.endswith(CODE_SUFFIXES) and entry.is_file():
            with open(os.path.join(copy, entry.name), "wb") as file:
                file.write(read_bytes(entry.path).replace(os.fsencode(prefix), b""))
        else:
            os.symlink(entry.path, os.path.join(copy, entry.name))
    return copy


if __name__ == "__main__":
    try:
        print_outputs(*engine_shim.split(sys.argv[1:]))
    except CANNOT_RUN as error:
        sys.exit(str(error))
