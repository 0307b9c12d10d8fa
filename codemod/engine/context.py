"""What a rule or a check may know of one block. Nothing here changes, and nothing leads to what may be written."""

from __future__ import annotations

from typing import NamedTuple

from codemod.analysis.compatibility import version_limits, versions
from codemod.analysis.compatibility.language_version import LanguageVersion
from codemod.analysis.compatibility.versions import MinimumVersions, Version
from codemod.analysis.module import Module
from codemod.engine.block_groups import BlockGroup
from codemod.engine.target import Target
from codemod.hcl.nodes import Block, Node
from codemod.project.options import Options


class Context(NamedTuple):
    module: Module
    target: Target
    group: BlockGroup
    options: Options
    # The modules that link to the block's file needed different code, so only what holds for any module may be used.
    is_module_neutral: bool = False

    @property
    def language(self) -> LanguageVersion:
        return self.target.language

    def show(self, path: str) -> str:
        return self.module.show(path)

    def place(self, node: Node) -> str:
        return self.module.place(node)

    def describe(self, block: Block) -> str:
        return f"{'.'.join(block.address)} at {self.place(block)}"

    def forbidden(self, minimums: Version | MinimumVersions) -> str | None:
        """What rules out running this module on a release that has the feature, if anything does."""
        _, minimum = versions.minimum_for(self.module, minimums)
        if stated := self.options.terraform_version:
            return f"--terraform-version is {stated}" if versions.stated_range(stated)[1] <= minimum else None
        limit = next(
            (limit for limit in version_limits.binding(self.module, minimum) if limit.stands_in_the_way(minimum)), None
        )
        return limit and f"{self.show(limit.path)}:{limit.line} {limit.what_it_says}"
