"""Code that still needs Terraform's own upgrade would run on no version together with the new code."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from codemod.analysis import versions
from codemod.analysis.language_version import shows_0_12
from codemod.analysis.module import Module
from codemod.analysis.old_syntax import QUOTED_TYPES_END, OldSyntax, old_syntax
from codemod.analysis.versions import Version
from codemod.engine.changes import Changes
from codemod.engine.kinds import Batch, Check, Explanation, Left, Objection, Pass, Rewrite
from codemod.hcl.nodes import Block
from codemod.results import Finding

T902 = Explanation(
    "T902",
    "The module needs Terraform's own upgrade",
    "Upgrade the rest of the code and run `terraform validate`. To migrate first, pass --terraform-version.",
    "The module, or one that runs with it, has syntax that the Terraform which the new code needs rejects: maps "
    "written as blocks end with 0.12, and quoted types, list() and map() with 0.15. It would run on no version, so "
    "its blocks stay. With --terraform-version they migrate, and that run exits 1 and names the syntax. As a note, "
    "it marks such syntax that the new code can still run with, or a module for 0.11 in which none was found: "
    "only Terraform knows every provider's schema.",
    'tags {\n  Name = "web"\n}',
    "`terraform 0.12upgrade` only reads 0.11 syntax: run it before codemod, or upgrade by hand.",
    stays_open=True,
)


def find(rewrite: Rewrite) -> Iterator[Objection]:
    """For one block, as if all the others migrate too."""
    pieces = [] if rewrite.context.options.terraform_version else _in_the_way(rewrite)
    if lasting := next((piece for piece in pieces if not piece.template_block), None):
        yield _objection(rewrite, lasting)
    lasting = next((piece for piece in _of(rewrite.context.module) if not piece.template_block), None)
    if lasting and lasting.rejected_from > _lowest_version(rewrite):
        rewrite.fix.note("T902", _rejection(lasting, f" at {rewrite.context.place(lasting.node)}"))
    elif not lasting and rewrite.context.language.is_0_11:
        rewrite.fix.note("T902", "it was written for Terraform 0.11, and the new code needs 0.12 or later")


def find_among(rewrites: Sequence[Rewrite], left: Sequence[Left]) -> Iterator[tuple[Rewrite, Objection]]:
    """Those of the accepted rewrites that run with a template block which stays, and which only 0.11 takes."""
    unstated = [rewrite for rewrite in rewrites if not rewrite.context.options.terraform_version]
    return ((rewrite, _objection(rewrite, pieces[0])) for rewrite, pieces in _remaining(unstated) if pieces)


def report_remaining_work(batch: Batch, changes: Changes) -> None:
    """With --terraform-version the blocks migrate, and the first piece of old syntax in each file is left to do."""
    stated = [rewrite for rewrite in batch.rewrites if rewrite.context.options.terraform_version]
    found: dict[str, Finding] = {}
    for piece in (piece for _, pieces in _remaining(stated) for piece in pieces):
        file = piece.node.source
        if file.path not in found:
            found[file.path] = Finding("T902", "left", file.path, file.line(piece.node.start), _rejection(piece))
    changes.findings += found.values()


def _remaining(rewrites: list[Rewrite]) -> Iterator[tuple[Rewrite, list[OldSyntax]]]:
    migrating: set[Block | None] = {
        block for d in rewrites for block in (d.context.target.block, *d.context.target.overrides)
    }
    for rewrite in rewrites:
        yield rewrite, [piece for piece in _in_the_way(rewrite) if piece.template_block not in migrating]


def _lowest_version(rewrite: Rewrite) -> Version:
    stated = rewrite.context.options.terraform_version
    return max(
        versions.FUNCTIONS,
        rewrite.fix.floor(rewrite.context.module),
        versions.stated_range(stated)[0] if stated else versions.FUNCTIONS,
    )


def _in_the_way(rewrite: Rewrite) -> list[OldSyntax]:
    module, lowest, may_be_0_11 = (
        rewrite.context.module,
        _lowest_version(rewrite),
        rewrite.context.language.is_0_11 is not False,
    )
    key = ("in the way", lowest, may_be_0_11)
    if key not in module.memo:
        # A module that shows no sign of 0.12 needs the whole upgrade, unless the user says which version runs.
        limit = versions.NEVER if may_be_0_11 and not rewrite.context.options.terraform_version else lowest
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


def _objection(rewrite: Rewrite, piece: OldSyntax) -> Objection:
    where, lowest = f" at {rewrite.context.place(piece.node)}", _lowest_version(rewrite)
    if piece.rejected_from > lowest:
        return Objection(f"the code has not had Terraform's 0.12 upgrade: there is {piece.what}{where}")
    return Objection(f"the new code needs {versions.show(lowest)} or later, but {_rejection(piece, where)}")


CHECK = Check(T902, find, find_among=find_among)
PASS = Pass(report_remaining_work)
