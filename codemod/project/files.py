"""The names of Terraform's files, and how any file is read and placed."""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Iterable, Iterator

from codemod.project import git_index
from codemod.project.confinement import known_contents, may_read
from codemod.results import Finding

MAX_FILE_BYTES = 64 * 1024 * 1024
CONFIG_SUFFIXES = (".tf", ".tofu", ".tf.json", ".tofu.json")
TEST_SUFFIXES = (".tftest.hcl", ".tofutest.hcl", ".tftest.json", ".tofutest.json")
LOCK_FILE = ".terraform.lock.hcl"
UNIT_FILE, STACK_FILE = "terragrunt.hcl", "terragrunt.stack.hcl"
TERRAGRUNT_CACHE = ".terragrunt-cache"
CODE_SUFFIXES = (*CONFIG_SUFFIXES, *TEST_SUFFIXES, LOCK_FILE)
SOURCE = r'source"?(?>\s|/\*.*?\*/)*+[=:](?>\s|/\*.*?\*/)*+'
LOCAL_PATH = r'"(\.\.?(?:[/\\][^"\n]*)?)"'
LOCAL_SOURCE = SOURCE + LOCAL_PATH
SCRATCH_PREFIX = ".codemod-"  # starts the name of each file that exists only while changes are saved

_FOR_READING = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
_LONGEST_LINK = 4096
_MOST_LINKS = 40  # in one path, as on Linux
_LFS_POINTERS = (b"version https://git-lfs.github.com/spec/v1", b"version https://hawser.github.com/spec/v1")


class NotInCheckout(OSError):
    """The repository names a file whose content is not to be had here."""


def read_bytes(path: str) -> bytes:
    """What the repository holds at a path: a regular file of a size within the limit. Anything else is an OSError."""
    return read_through_link(path)[1]


def read_through_link(path: str) -> tuple[str, bytes]:
    """The path that was read, which differs for a link stored as text, and its bytes."""
    if path in (known := known_contents()):
        return known[path]
    read, data = path, _read(path)
    if _is_link_text(path, data):
        read = follow_text_links(path)
        data = _read(read)
    if data.startswith(_LFS_POINTERS) and b"\noid sha256:" in data:
        raise NotInCheckout(errno.ENOENT, "it is a Git LFS pointer; fetch its content with git lfs pull", read)
    known[path] = read, data
    return read, data


def follow_text_links(path: str) -> str:
    """Where an absolute path leads if Git for Windows stored links on the way as files that hold their targets."""
    for _ in range(_MOST_LINKS):
        head = next(filter(os.path.exists, up_from(path)), path)
        try:
            data = _read(head) if os.path.isfile(head) and os.path.getsize(head) <= _LONGEST_LINK else b""
        except OSError:
            return path
        if not _is_link_text(head, data):
            return path
        path = os.path.normpath(_link_target(head, data) + path[len(head) :])
    return os.path.join(head, "endless link")  # nothing exists below a file


def real_path(path: str) -> str:
    """The path without symbolic links, and without links that git stored as text."""
    return os.path.realpath(follow_text_links(os.path.abspath(path)))


def local_source(base: str, source: str) -> str | None:
    """The folder that a module's `source` names from the folder `base`. None if the module is to be downloaded."""
    source = source.replace("\\", "/")
    return os.path.normpath(os.path.join(base, source)) if source.partition("/")[0] in (".", "..") else None


def _link_target(path: str, data: bytes) -> str:
    return os.path.join(os.path.realpath(os.path.dirname(path)), os.fsdecode(data))


def _is_link_text(path: str, data: bytes) -> bool:
    """Few files lack a line break, so git is seldom asked."""
    if not 0 < len(data) <= _LONGEST_LINK or b"\n" in data or b"\0" in data or os.path.islink(path):
        return False
    # A bare path is no Terraform code, so this much is clear even in a copy without git.
    return (path.endswith(CODE_SUFFIXES) and _names_a_file(path, data)) or git_index.is_link(path)


def _names_a_file(path: str, data: bytes) -> bool:
    return data.endswith(os.fsencode(os.path.splitext(path)[1])) and os.path.isfile(_link_target(path, data))


def _read(path: str) -> bytes:
    if not may_read(path):
        raise NotInCheckout(errno.EACCES, "it leads outside the clone", path)
    if "\0" in path:
        raise OSError(errno.EINVAL, "its name has a NUL character", path)
    descriptor = os.open(path, _FOR_READING)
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
    path, message = os.path.abspath(error.filename), f"cannot read: {error.strerror}"
    if isinstance(error, NotInCheckout):
        return Finding("T001.not-in-checkout", "left", path, 0, message)
    return Finding("T001.unreadable-path", "error", path, 0, message)


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.removesuffix(os.sep) + os.sep if folder else "")


def up_from(path: str) -> Iterator[str]:
    """The path and each folder above it."""
    yield path
    while path != (path := os.path.dirname(path)):
        yield path


def relative(path: str, base: str) -> str:
    """A path as reports, diffs and generated code spell it. One on another Windows drive stays absolute."""
    try:
        is_inside = path.startswith(base + os.sep) and path == os.path.normpath(path)  # relpath is ten times slower
        path = path[len(base) + 1 :] if is_inside else os.path.relpath(path, base)
    except ValueError:
        path = os.path.abspath(path)
    return path.replace(os.sep, "/")


def common_folder(paths: Iterable[str]) -> str:
    """The innermost folder around absolute paths. Those on another Windows drive than the first do not count."""
    first, *others = paths
    drive = os.path.splitdrive(first)[0].lower()
    return os.path.commonpath([first, *(path for path in others if os.path.splitdrive(path)[0].lower() == drive)])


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
