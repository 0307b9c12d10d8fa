"""Consumers that pass validation today, and fail it once someone edits the local that gives the block its instances."""

from collections.abc import Iterator

from codemod.engine.kinds import Check, Objection, Rewrite
from codemod.hcl.nodes import top_block


def find_flags(rewrite: Rewrite) -> Iterator[Objection]:
    for failure in rewrite.fix.validation_failures:
        if failure.is_flag and failure.is_certain:
            attribute = failure.attribute
            where = f"{attribute.name} at {rewrite.context.place(attribute)}"
            text = f"local.{failure.edited_local} never turns the block off: validation would then fail on {where}"
            consumer = top_block(attribute) if failure.is_skipped_as_a_local else None
            yield Objection(text, can_assume=True, if_stays=consumer)


def find_others(rewrite: Rewrite) -> Iterator[Objection]:
    for failure in rewrite.fix.validation_failures:
        if failure.edited_local and not (failure.is_flag and failure.is_certain) and not failure.is_skipped_as_a_local:
            where = f"{failure.attribute.name} at {rewrite.context.place(failure.attribute)}"
            text = f"if local.{failure.edited_local} leaves the block with no instance, validation may fail on {where}"
            yield Objection(text, is_note=True)


FLAG_CHECK = Check("T105.local-flag", find_flags)
OTHERS_CHECK = Check("T962.local-count", find_others)
