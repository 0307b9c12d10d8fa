"""A private copy of state, kept where no commit can pick it up."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
import time
from typing import IO

from codemod.live.stacks.stack import Stack
from codemod.programs.terraform import TerraformError
from codemod.project.files import is_within


def save_backup(content: IO[bytes], stack: Stack, workspace: str) -> str:
    """Writes a new file of mode 0600 and returns its path."""
    folder = _backup_folder(stack.root.top)
    label = re.sub(r"[^\w.-]", "_", _owner(stack, workspace), flags=re.ASCII).lstrip(".-")
    prefix = f"{label}-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-"
    path = ""
    try:
        os.makedirs(folder, mode=0o700, exist_ok=True)
        descriptor, path = tempfile.mkstemp(".tfstate", prefix, folder)
        with open(descriptor, "wb") as file:
            shutil.copyfileobj(content, file)
            file.flush()
            os.fsync(descriptor)
    except OSError as error:
        if path:
            os.unlink(path)  # half a backup would pass for a whole one
        problem = f"cannot save a backup in {folder}: {error.strerror}"
        raise TerraformError(f"{problem}. Nothing was removed. Set XDG_STATE_HOME to another folder") from None
    return path


def _owner(stack: Stack, workspace: str) -> str:
    """The repository, the root module, the stack and the workspace, short enough for a file's name."""
    repository, folder = os.path.basename(stack.root.top), stack.root.stack_name()
    parts = dict.fromkeys([repository[:30], folder[-70:], stack.name.removeprefix(f"{folder}:")[-70:], workspace[:40]])
    return "-".join(re.sub(r"[/:]", "-", part) for part in parts)


def _backup_folder(repository: str) -> str:
    homes = [os.environ.get("XDG_STATE_HOME", ""), os.path.expanduser("~/.local/state")]
    folders = [os.path.join(home, "tf-template-codemod") for home in homes if os.path.isabs(home)]
    for folder in map(os.path.realpath, [*folders, tempfile.gettempdir()]):
        if not is_within(folder, repository):
            return folder
    raise TerraformError(f"no place for a backup outside {repository}. Nothing was removed. Set XDG_STATE_HOME to one")
