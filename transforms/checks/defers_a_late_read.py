"""The block defers a template_file that stays because it must read its file during apply."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from codemod.engine.kinds import Check, Left, Objection, Rewrite
from codemod.transforms.checks.early_reads import delaying
from codemod.transforms.codes import T406


def find_among(migrating: Sequence[Rewrite], left: Sequence[Left]) -> Iterator[tuple[Rewrite, Objection]]:
    held = {block: ".".join(target.address) for target, codes in left if "T401" in codes for block in delaying(target)}
    for rewrite in migrating:
        if reader := held.get(rewrite.context.target.block):
            yield rewrite, Objection(f"{reader}, which stays, need not wait for it", can_assume=True)


CHECK = Check(T406, find_among=find_among)
