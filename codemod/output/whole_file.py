"""Writes a file of our own, such as a report, whole or not at all."""

from __future__ import annotations

import os
import shutil
from contextlib import suppress


def write_whole(path: str, content: bytes | str) -> None:
    """A kill or a full disk leaves the earlier file."""
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    if os.path.exists(path) and not os.path.isfile(path):  # such as /dev/stdout, which must not be replaced
        with open(path, "wb") as file:
            file.write(data)
        return
    target = os.path.realpath(path) if os.path.islink(path) else path
    draft = f"{target}.codemod-new"
    try:
        with open(draft, "wb") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            file.write(data)
        os.replace(draft, target)
    except BaseException:
        with suppress(OSError):
            os.unlink(draft)
        raise
