"""Code that still needs Terraform's own upgrade would run on no version together with the new code."""

from __future__ import annotations

from collections.abc import Iterator

from codemod.analysis import versions
from codemod.analysis.language_version import shows_0_12, vintage
from codemod.analysis.module import Module
from codemod.analysis.old_syntax import QUOTED_TYPES_END, OldSyntax, old_syntax
from codemod.analysis.versions import Version
from codemod.engine.draft import Draft
from codemod.engine.target import Refusal
from codemod.hcl.nodes import Block
from codemod.results import Finding


def check_upgrade(draft: Draft) -> None:
    """For one block, as if all the others migrate too."""
    pieces = [] if draft.options.terraform_version else _in_the_way(draft)
    if lasting := next((piece for piece in pieces if not piece.template_block), None):
        raise _refusal(draft, lasting)
    lasting = next((piece for piece in _of(draft.module) if not piece.template_block), None)
    if lasting and lasting.rejected_from > _lowest_version(draft):
        draft.note("T902", _rejection(lasting, f" at {draft.place(lasting.node)}"))
    elif not lasting and vintage(draft).is_0_11:
        draft.note("T902", "it was written for Terraform 0.11, and the new code needs 0.12 or later")


def held_by_staying_blocks(drafts: list[Draft]) -> dict[Draft, Refusal]:
    """Those of the accepted drafts that run with a template block which stays, and which only 0.11 takes."""
    unstated = [draft for draft in drafts if not draft.options.terraform_version]
    return {draft: _refusal(draft, pieces[0]) for draft, pieces in _remaining(unstated) if pieces}


def remaining_work(drafts: list[Draft]) -> list[Finding]:
    """With --terraform-version the blocks migrate, and the first piece of old syntax in each file is left to do."""
    stated = [draft for draft in drafts if draft.options.terraform_version]
    found: dict[str, Finding] = {}
    for piece in (piece for _, pieces in _remaining(stated) for piece in pieces):
        file = piece.node.source
        if file.path not in found:
            found[file.path] = Finding("T902", "left", file.path, file.line(piece.node.start), _rejection(piece))
    return list(found.values())


def _remaining(drafts: list[Draft]) -> Iterator[tuple[Draft, list[OldSyntax]]]:
    migrating: set[Block | None] = {block for d in drafts for block in (d.target.block, *d.target.overrides)}
    for draft in drafts:
        yield draft, [piece for piece in _in_the_way(draft) if piece.template_block not in migrating]


def _lowest_version(draft: Draft) -> Version:
    stated = draft.options.terraform_version
    return max(versions.FUNCTIONS, draft.floor, versions.stated_range(stated)[0] if stated else versions.FUNCTIONS)


def _in_the_way(draft: Draft) -> list[OldSyntax]:
    module, lowest, may_be_0_11 = draft.module, _lowest_version(draft), vintage(draft).is_0_11 is not False
    key = ("in the way", lowest, may_be_0_11)
    if key not in module.memo:
        # A module that shows no sign of 0.12 needs the whole upgrade, unless the user says which version runs.
        limit = versions.NEVER if may_be_0_11 and not draft.options.terraform_version else lowest
        found = [piece for piece in _of(module) if piece.rejected_from <= limit]
        if may_be_0_11 or (lowest >= QUOTED_TYPES_END and not versions.required(module).guarantees(QUOTED_TYPES_END)):
            others = dict.fromkeys(other for root in module.roots for other in root.tree if other is not module)
            # What 0.12 rejects cannot run with a newer module today either.
            pieces = (p for other in others for p in _of(other) if may_be_0_11 or p.rejected_from > versions.FUNCTIONS)
            found += [piece for piece in pieces if piece.rejected_from <= limit]
        module.memo[key] = found
    known: list[OldSyntax] = module.memo[key]
    return known


def _of(module: Module) -> list[OldSyntax]:
    return old_syntax(module, may_be_0_11=not shows_0_12(module))


def _rejection(piece: OldSyntax, where: str = "") -> str:
    return f"Terraform {versions.show(piece.rejected_from)} rejects {piece.what}{where}"


def _refusal(draft: Draft, piece: OldSyntax) -> Refusal:
    where, lowest = f" at {draft.place(piece.node)}", _lowest_version(draft)
    if piece.rejected_from > lowest:
        return Refusal("T902", f"the code has not had Terraform's 0.12 upgrade: there is {piece.what}{where}")
    return Refusal("T902", f"the new code needs {versions.show(lowest)} or later, but {_rejection(piece, where)}")
