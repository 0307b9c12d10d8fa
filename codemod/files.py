"""The names of Terraform's files, and how any file is read and placed."""

from __future__ import annotations

import errno
import os
import stat

from codemod.results import Finding

MAX_FILE_BYTES = 64 * 1024 * 1024
CONFIG_SUFFIXES = (".tf", ".tofu", ".tf.json", ".tofu.json")
TEST_SUFFIXES = (".tftest.hcl", ".tofutest.hcl", ".tftest.json", ".tofutest.json")
LOCK_FILE = ".terraform.lock.hcl"
CODE_SUFFIXES = (*CONFIG_SUFFIXES, *TEST_SUFFIXES, LOCK_FILE)
LOCAL_SOURCE = r'source"?(?>\s|/\*.*?\*/)*+[=:](?>\s|/\*.*?\*/)*+"(\.\.?(?:[/\\][^"\n]*)?)"'
SCRATCH_PREFIX = ".codemod-"  # starts the name of each file that exists only while changes are saved


def read_bytes(path: str) -> bytes:
    """A regular file of a size within the limit. Anything else is an OSError."""
    descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0))
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise OSError(errno.EINVAL, "not a regular file", path)
        if status.st_size > MAX_FILE_BYTES:
            raise OSError(errno.EFBIG, f"larger than the limit of {MAX_FILE_BYTES >> 20} MB", path)
        data = os.read(descriptor, status.st_size + 1)
        while len(data) < status.st_size and (more := os.read(descriptor, status.st_size)):
            data += more
        return data
    finally:
        os.close(descriptor)


def unreadable(error: OSError) -> Finding:
    return Finding("T001", "error", os.path.abspath(error.filename), 0, f"cannot read: {error.strerror}")


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(os.path.join(folder, ""))


def relative(path: str, base: str) -> str:
    """A path as reports, diffs and generated code spell it."""
    return os.path.relpath(path, base).replace(os.sep, "/")


def enclosing_repository(folder: str) -> str:
    """The git work tree around a folder; without one, the current folder if that holds it."""
    path = folder
    while not os.path.exists(os.path.join(path, ".git")):
        path, previous = os.path.dirname(path), path
        if path == previous:
            current = os.path.realpath(".")
            too_wide = is_within(os.path.realpath(os.path.expanduser("~")), current)
            return current if is_within(folder, current) and not too_wide else folder
    return path
