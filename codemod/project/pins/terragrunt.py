"""What a Terragrunt unit asks of the engine that it starts."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from codemod.project.pins.selection import Selection, by_constraint

if TYPE_CHECKING:
    from codemod.project.terragrunt.units import TerragruntUnit

_BINARIES = {"terraform": "Terraform", "tofu": "OpenTofu"}


def of_unit(unit: TerragruntUnit) -> Iterator[Selection]:
    if (binary := unit.setting("terraform_binary")) and isinstance(program := binary.value, str):
        yield Selection(binary.path, binary.line, program, _BINARIES.get(os.path.basename(program), ""))
    if constraint := unit.setting("terraform_version_constraint"):
        if isinstance(text := constraint.value, str):
            yield by_constraint(constraint.path, constraint.line, text)
        else:
            problem = "terraform_version_constraint is only known when Terragrunt runs"
            yield Selection(constraint.path, constraint.line, "", problem=problem)
