"""The module has old syntax, which the Terraform release that the new code needs rejects."""

from collections.abc import Iterator, Sequence

from codemod.analysis.compatibility import versions
from codemod.analysis.compatibility.old_syntax import OldSyntax
from codemod.engine.context import Context
from codemod.engine.kinds import Check, Objection, Rewrite
from codemod.transforms.shared.remaining_upgrade import (
    in_the_way,
    lowest_version,
    old_syntax_of,
    rejection,
    remaining,
)


def find_rejected(rewrite: Rewrite) -> Iterator[Objection]:
    """The old syntax that leaves one block, as if all the other blocks migrate too."""
    pieces = [] if rewrite.context.options.terraform_version else in_the_way(rewrite)
    if lasting := next((piece for piece in pieces if not piece.template_block), None):
        yield _objection(rewrite, lasting)


def find(rewrite: Rewrite) -> Iterator[Objection]:
    """The old syntax once the new code is known, since that may need a later release, which rejects more."""
    yield from find_rejected(rewrite)
    lasting = next((piece for piece in old_syntax_of(rewrite.context.module) if not piece.template_block), None)
    if lasting and lasting.rejected_from > lowest_version(rewrite):
        yield Objection(
            rejection(lasting, f" at {rewrite.context.place(lasting.node)}"), is_note=True, cause="T902.upgrade-later"
        )
    elif not lasting and rewrite.context.language.is_0_11:
        yield Objection(
            "it was written for Terraform 0.11, and the new code needs 0.12 or later",
            is_note=True,
            cause="T902.upgrade-later",
        )


def find_among(rewrites: Sequence[Rewrite], left: Sequence[Context]) -> Iterator[tuple[Rewrite, Objection]]:
    """The accepted rewrites that run with a template block which stays, and which only 0.11 takes."""
    unstated = [rewrite for rewrite in rewrites if not rewrite.context.options.terraform_version]
    return ((rewrite, _objection(rewrite, pieces[0])) for rewrite, pieces in remaining(unstated) if pieces)


def _objection(rewrite: Rewrite, piece: OldSyntax) -> Objection:
    where, lowest = f" at {rewrite.context.place(piece.node)}", lowest_version(rewrite)
    if piece.rejected_from > lowest:
        return Objection(f"the module is still written for Terraform 0.11: there is {piece.what}{where}")
    return Objection(f"the new code needs {versions.show(lowest)} or later, but {rejection(piece, where)}")


EARLY_CHECK = Check("T902.old-syntax", find_rejected, before_rule=True)
CHECK = Check("T902.old-syntax", find, find_among=find_among)
