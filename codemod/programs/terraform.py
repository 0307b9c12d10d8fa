"""The user's own terraform or tofu."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Mapping


class TerraformError(Exception):
    """The engine, or something it needs, cannot be had. The command could not run."""


class Terraform:
    def __init__(self, name: str | None = None) -> None:
        found = next(filter(None, map(shutil.which, [name] if name else ["terraform", "tofu"])), None)
        if found is None:
            raise TerraformError(
                f"cannot find {name}" if name else "cannot find terraform or tofu on PATH; pass --engine"
            )
        self.path = os.path.abspath(found)
        self.name = name or os.path.basename(found)  # as the user would type it

    def run(
        self,
        folder: str,
        *arguments: str,
        env: Mapping[str, str | None] | None = None,
        stdin: str = "",
        umask: int = -1,
    ) -> subprocess.CompletedProcess[str]:
        """Runs without prompts. `env` is laid over the user's environment; None unsets a variable."""
        merged = {**os.environ, "CHECKPOINT_DISABLE": "1", "TF_INPUT": "0", "TF_IN_AUTOMATION": "1", **(env or {})}
        try:
            return subprocess.run(
                [self.path, *arguments],
                cwd=folder,
                env={name: value for name, value in merged.items() if value is not None},
                input=stdin,
                umask=umask,
                capture_output=True,
                encoding="utf-8",
                errors="surrogateescape",
            )
        except OSError as error:
            raise TerraformError(f"cannot run {self.path}: {error.strerror}") from None
