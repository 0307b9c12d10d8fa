"""Code that still needs Terraform's own upgrade would run on no version together with the new code."""

from collections.abc import Iterator

from codemod.analysis.compatibility import versions
from codemod.analysis.compatibility.language_version import shows_0_12
from codemod.analysis.compatibility.old_syntax import QUOTED_TYPES_END, OldSyntax, old_syntax
from codemod.analysis.compatibility.versions import Version
from codemod.analysis.module import Module
from codemod.analysis.remember import remembered
from codemod.engine.kinds import Rewrite
from codemod.hcl.nodes import Block


def remaining(rewrites: list[Rewrite]) -> Iterator[tuple[Rewrite, list[OldSyntax]]]:
    migrating: set[Block | None] = {
        block for d in rewrites for block in (d.context.target.block, *d.context.target.overrides)
    }
    for rewrite in rewrites:
        yield rewrite, [piece for piece in in_the_way(rewrite) if piece.template_block not in migrating]


def lowest_version(rewrite: Rewrite) -> Version:
    stated = rewrite.context.options.terraform_version
    return max(
        versions.FUNCTIONS,
        rewrite.fix.minimum_version(rewrite.context.module),
        versions.stated_range(stated)[0] if stated else versions.FUNCTIONS,
    )


def in_the_way(rewrite: Rewrite) -> list[OldSyntax]:
    context, lowest = rewrite.context, lowest_version(rewrite)
    may_be_0_11 = context.language.is_0_11 is not False
    # A module that only 0.11 runs needs the whole upgrade, unless the user says which version runs.
    limit = versions.NEVER if context.language.is_0_11 and not context.options.terraform_version else lowest
    own = [piece for piece in old_syntax_of(context.module) if piece.rejected_from <= limit]
    if not context.options.terraform_version and any(not piece.template_block for piece in own):
        return own  # the block stays, whatever the other modules hold
    return own + _in_other_modules(context.module, lowest, limit, may_be_0_11=may_be_0_11)


@remembered
def _in_other_modules(module: Module, lowest: Version, limit: Version, *, may_be_0_11: bool) -> list[OldSyntax]:
    if not may_be_0_11 and (lowest < QUOTED_TYPES_END or versions.required(module).guarantees(QUOTED_TYPES_END)):
        return []
    others = dict.fromkeys(other for root in module.roots for other in _with_old_syntax(root) if other is not module)
    found = (piece for other in others for piece in old_syntax_of(other) if piece.rejected_from <= limit)
    # What 0.12 rejects cannot run with a newer module today either.
    return [piece for piece in found if may_be_0_11 or piece.rejected_from > versions.FUNCTIONS]


@remembered
def _with_old_syntax(module: Module) -> list[Module]:
    """Of the module and all that it calls."""
    return list(filter(old_syntax_of, module.tree))


def old_syntax_of(module: Module) -> list[OldSyntax]:
    return old_syntax(module, may_be_0_11=not shows_0_12(module))


def rejection(piece: OldSyntax, where: str = "") -> str:
    return f"Terraform {versions.show(piece.rejected_from)} rejects {piece.what}{where}"
