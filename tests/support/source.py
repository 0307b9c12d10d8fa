"""The project as pip is given it."""

import shutil

from support import ROOT


def copy_of_source(folder):
    """pip builds in the folder that it installs, so each test gives it one of its own."""
    for name in ("codemod", "transforms"):
        shutil.copytree(ROOT / name, folder / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, folder)
    return folder
