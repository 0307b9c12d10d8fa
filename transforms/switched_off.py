"""Keeps code that is switched off valid. Validation covers it too, and knows a local where it did not know a block."""

from __future__ import annotations

from codemod.hcl.nodes import owner
from codemod.rewrite.draft import Draft
from codemod.rewrite.own_instance import first_instance_expression
from codemod.rewrite.references import Readers
from codemod.transforms.switched_off_readers import check_readers, failures_of_readers


def keep_readers_valid(draft: Draft, readers: Readers) -> None:
    """Has each reader that would fail pick its instance with count.index, and leaves the block if that won't do."""
    failures = failures_of_readers(draft.target)
    failing = {failure.attribute for failure in failures}
    for reading in readers.readings if failures else ():
        if owner(reading.ref) in failing and (expression := first_instance_expression(draft.target, reading)):
            readers.by_count_index[reading.ref] = expression
    if readers.by_count_index:
        failures = failures_of_readers(draft.target, readers.by_count_index.values())
    check_readers(draft, failures)
