"""atlantis.yaml: each project has a folder, and may name a release and a distribution."""

from __future__ import annotations

import os
from collections.abc import Iterator

from codemod.project.globs import expand_braces
from codemod.project.pins.selection import Selection, by_number
from codemod.project.yaml_text import listed, load, mapping, scalar

_DISTRIBUTIONS = {"terraform": "Terraform", "opentofu": "OpenTofu"}


def selections(path: str, text: str) -> Iterator[Selection]:
    for project in map(mapping, listed(load(text).get("projects"))):
        version, distribution = scalar(project.get("terraform_version")), scalar(project.get("terraform_distribution"))
        engine = _DISTRIBUTIONS.get(distribution, "")  # the server has the default
        globs = expand_braces(scalar(project.get("dir")).replace("[^", "[!"))  # fnmatch negates only with !
        folders = tuple(os.path.normpath(os.path.join(os.path.dirname(path), glob.lstrip("/"))) for glob in globs)
        if version:
            yield by_number(path, version.line, str(version), engine)._replace(folders=folders)
        elif engine:
            yield Selection(path, distribution.line, str(distribution), engine, folders=folders)
