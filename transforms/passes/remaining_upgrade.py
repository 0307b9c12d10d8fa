"""Reports the code that still needs Terraform's own upgrade."""

from codemod.engine.changes import Changes
from codemod.engine.kinds import Batch, Pass
from codemod.results import Finding
from codemod.transforms.shared.remaining_upgrade import (
    rejection,
    remaining,
)


def report_remaining_work(batch: Batch, changes: Changes) -> None:
    """Reports the first old syntax in each file, where --terraform-version let the blocks migrate all the same."""
    stated = [rewrite for rewrite in batch.rewrites if rewrite.context.options.terraform_version]
    found: dict[str, Finding] = {}
    for piece in (piece for _, pieces in remaining(stated) for piece in pieces):
        file = piece.node.source
        if file.path not in found:
            found[file.path] = Finding(
                "T902.remaining-syntax", "left", file.path, file.line(piece.node.start), rejection(piece)
            )
    changes.findings += found.values()


PASS = Pass(report_remaining_work)
