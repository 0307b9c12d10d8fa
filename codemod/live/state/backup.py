"""A private copy of state, kept where no commit can pick it up."""

from __future__ import annotations

import os
import re
import tempfile
import time

from codemod.hcl.file import encode
from codemod.programs.terraform import TerraformError
from codemod.project.files import enclosing_repository, is_within


def save_backup(state: str, root: str, workspace: str) -> str:
    """Writes a new file of mode 0600 and returns its path."""
    folder = _backup_folder(enclosing_repository(root))
    label = re.sub(r"[^\w.-]", "_", f"{os.path.basename(root)[:30]}-{workspace[:30]}", flags=re.ASCII)
    prefix = f"{label}-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-"
    path = ""
    try:
        os.makedirs(folder, mode=0o700, exist_ok=True)
        descriptor, path = tempfile.mkstemp(".tfstate", prefix, folder)
        with open(descriptor, "wb") as file:
            file.write(encode(state))
            file.flush()
            os.fsync(descriptor)
    except OSError as error:
        if path:
            os.unlink(path)  # half a backup would pass for a whole one
        problem = f"cannot save a backup in {folder}: {error.strerror}"
        raise TerraformError(f"{problem}. Nothing was removed. Set XDG_STATE_HOME to another folder") from None
    return path


def _backup_folder(repository: str) -> str:
    homes = [os.environ.get("XDG_STATE_HOME", ""), os.path.expanduser("~/.local/state")]
    folders = [os.path.join(home, "tf-template-codemod") for home in homes if os.path.isabs(home)]
    for folder in map(os.path.realpath, [*folders, tempfile.gettempdir()]):
        if not is_within(folder, repository):
            return folder
    raise TerraformError(f"no place for a backup outside {repository}. Nothing was removed. Set XDG_STATE_HOME to one")
