from collections.abc import Iterator, Sequence

from codemod.analysis.compatibility import versions
from codemod.analysis.compatibility.old_syntax import OldSyntax
from codemod.engine.context import Context
from codemod.engine.kinds import Check, Explanation, Objection, Rewrite
from codemod.transforms.shared.remaining_upgrade import (
    in_the_way,
    lowest_version,
    old_syntax_of,
    rejection,
    remaining,
)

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


def find_rejected(rewrite: Rewrite) -> Iterator[Objection]:
    """For one block, as if all the others migrate too."""
    pieces = [] if rewrite.context.options.terraform_version else in_the_way(rewrite)
    if lasting := next((piece for piece in pieces if not piece.template_block), None):
        yield _objection(rewrite, lasting)


def find(rewrite: Rewrite) -> Iterator[Objection]:
    """Again, since the new code may need a later release, which rejects more."""
    yield from find_rejected(rewrite)
    lasting = next((piece for piece in old_syntax_of(rewrite.context.module) if not piece.template_block), None)
    if lasting and lasting.rejected_from > lowest_version(rewrite):
        yield Objection(rejection(lasting, f" at {rewrite.context.place(lasting.node)}"), is_note=True)
    elif not lasting and rewrite.context.language.is_0_11:
        yield Objection("it was written for Terraform 0.11, and the new code needs 0.12 or later", is_note=True)


def find_among(rewrites: Sequence[Rewrite], left: Sequence[Context]) -> Iterator[tuple[Rewrite, Objection]]:
    """Those of the accepted rewrites that run with a template block which stays, and which only 0.11 takes."""
    unstated = [rewrite for rewrite in rewrites if not rewrite.context.options.terraform_version]
    return ((rewrite, _objection(rewrite, pieces[0])) for rewrite, pieces in remaining(unstated) if pieces)


def _objection(rewrite: Rewrite, piece: OldSyntax) -> Objection:
    where, lowest = f" at {rewrite.context.place(piece.node)}", lowest_version(rewrite)
    if piece.rejected_from > lowest:
        return Objection(f"the code has not had Terraform's 0.12 upgrade: there is {piece.what}{where}")
    return Objection(f"the new code needs {versions.show(lowest)} or later, but {rejection(piece, where)}")


EARLY_CHECK = Check(T902, find_rejected, before_rule=True)
CHECK = Check(T902, find, find_among=find_among)
