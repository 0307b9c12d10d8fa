"""A template file needs an edit, and a block that reads it too does not make that edit."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from codemod.engine.edits import Edit
from codemod.engine.kinds import Check, Explanation, Left, Objection, Rewrite
from codemod.transforms.template.shared_templates import SharedEdit

T302 = Explanation(
    "T302",
    "A template needs an edit, but has another reader",
    "Give the block its own copy of the template, then run again.",
    "The template has text that Terraform reads differently, such as $$${ or list(). Editing it would change "
    "what something else reads: a hash, an upload, or a block that stays.",
    'template = file("boot.tpl")    # holds: cost $$${price}\netag     = filemd5("boot.tpl")',
    "Copy the template and point the block at the copy.",
)


def find_among(migrating: Sequence[Rewrite], left: Sequence[Left]) -> Iterator[tuple[Rewrite, Objection]]:
    by_address = {(rewrite.context.module, rewrite.context.target.address): rewrite for rewrite in migrating}
    for rewrite in migrating:
        for module, address, path in rewrite.fix.recorded(SharedEdit):
            other = by_address.get((module, address))
            if other is not rewrite and (other is None or _edits_of(other, path) != _edits_of(rewrite, path)):
                name = rewrite.context.show(path)
                yield rewrite, Objection(f"{name} needs an edit, but {'.'.join(address)} reads it too and stays")


def _edits_of(rewrite: Rewrite, path: str) -> set[Edit]:
    return {edit for edit in rewrite.fix.edits if edit.source.path == path}


CHECK = Check(T302, find_among=find_among)
