"""A private place that stands for the whole file system, so that relative paths lead where they did."""

from __future__ import annotations

import os
import re
import stat
import tempfile
from collections.abc import Collection

from codemod.programs.cancelling import remove as remove
from codemod.project.files import is_within
from codemod.verify.mirror import mirror


def with_real_paths(message: str, scratch: str) -> str:
    return re.sub(rf"{re.escape(scratch)}\S*?tree-\w+", "", message)


class PrivateTree:
    """/a/b is at PREFIX/a/b. What was not copied is linked, where the system allows links."""

    def __init__(self, scratch: str) -> None:
        self._scratch, self.prefix = scratch, tempfile.mkdtemp(prefix="tree-", dir=scratch)

    def at(self, real: str) -> str:
        return self.prefix + os.path.splitdrive(real)[1].rstrip(os.sep)

    def real(self, path: str) -> str:
        return os.path.abspath(path.removeprefix(self.prefix) or os.sep)

    def link_folder(self, real: str, leaving: Collection[str] = ()) -> bool:
        """Makes a real folder whose entries are links. False if links cannot be made."""
        if real != os.path.dirname(real):
            if os.path.isdir(self.at(real)) and os.path.realpath(self.at(real)) == self.at(real):
                return True
            self.link_folder(os.path.dirname(real))
            remove(self.at(real))
            os.mkdir(self.at(real))
        elif os.listdir(self.prefix):
            return True
        try:
            for name in set(os.listdir(real)).difference(leaving):
                os.symlink(os.path.join(real, name), os.path.join(self.at(real), name))
        except OSError:
            return False
        return True

    def copy(self, top: str) -> None:
        """Copies a repository, since a plan may write beside the code, as archive_file does."""
        self.link_folder(os.path.dirname(top))
        remove(self.at(top))
        mirror(top, self.at(top), scratch=self._scratch)
        os.mkdir(os.path.join(self.at(top), ".git"))  # marks the top

    def own(self, folder: str) -> None:
        """Puts a copy in the place of a linked folder of this tree, so that it can be edited."""
        real = os.path.realpath(folder)
        if is_within(real, self.prefix):
            return
        if not is_within(os.path.realpath(os.path.dirname(folder)), self.prefix):
            self.link_folder(self.real(os.path.dirname(folder)))
        os.unlink(folder)
        mirror(real, folder)

    def write(self, path: str, content: bytes | None) -> None:
        """Never through a link, so nothing outside the tree changes. None deletes."""
        if not is_within(os.path.realpath(os.path.dirname(path)), self.prefix):
            raise PermissionError(0, "it is linked from outside the repository, so its copy cannot be edited", path)
        is_file = os.path.isfile(path)
        mode = stat.S_IMODE(os.stat(path).st_mode) if is_file else 0o644
        remove(path)
        if content is not None:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "xb") as file:
                file.write(content)
            os.chmod(path, mode)
