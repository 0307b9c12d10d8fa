"""Shows a repository's files to the engine under another name, with or without the right to make links."""

from __future__ import annotations

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress

from codemod.project.confinement import may_read
from codemod.project.files import is_within, real_path, relative

_UNNEEDED = (".git", ".terraform", ".terragrunt-cache")


def files_under(folder: str) -> dict[str, str]:
    """The path of each file below a folder, by its name from there."""
    paths = (os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in sorted(names))
    return {relative(path, folder): path for path in paths}


def try_link(source: str, destination: str) -> bool:
    """Makes a symbolic link, and says whether it could. Windows lets few users make them."""
    with suppress(OSError):
        os.symlink(source, destination, target_is_directory=os.path.isdir(source))
        return True
    return False


def link_or_copy(source: str, destination: str) -> None:
    if not try_link(source, destination) and os.path.basename(source) not in _UNNEEDED:
        mirror(source, destination)


def mirror(top: str, copy: str, edited: Mapping[str, bytes] | None = None, scratch: str = "") -> None:
    """Copies what may be read. Links, those stored as text too, lead where they do in the repository.

    With `edited`, the real paths in it get that content, and other files are only linked to.
    """
    top = real_path(top)

    def place(source: str, destination: str, above: tuple[str, ...]) -> None:
        real = real_path(source)
        if not may_read(real):
            return
        if real != source and try_link(copy + real[len(top) :] if is_within(real, top) else real, destination):
            return
        if not os.access(real, os.R_OK) or real in above:  # the engine reports it, if it is needed
            return
        if os.path.isdir(real):
            os.mkdir(destination)
            for name in sorted(set(os.listdir(real)).difference(_UNNEEDED)):
                if (inner := os.path.join(real, name)) not in (scratch, copy):
                    place(inner, os.path.join(destination, name), (*above, real))
        elif edited and real in edited:
            with open(destination, "xb") as file:
                file.write(edited[real])
        elif os.path.isfile(real) and not (edited and try_link(real, destination)):
            shutil.copy2(real, destination)

    place(top, copy, ())
