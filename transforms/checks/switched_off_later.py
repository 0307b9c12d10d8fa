"""Readers that pass validation today, and fail it once someone edits the local that switches their block on."""

from collections.abc import Iterator

from codemod.engine.kinds import Check, Explanation, Objection, Rewrite
from codemod.hcl.nodes import top_block
from codemod.transforms.checks.switched_off_readers import T105

FLAG = T105.also(
    "A reader would fail once a local is turned off",
    "A bool in a local switches the block and its reader on. Once it is turned, validation sees an empty list, and "
    "this reader cannot pick its instance with count.index.",
    'for_each = local.enabled ? toset(["a"]) : toset([])   # on the block and on its reader\n'
    'input    = data.template_file.boot["a"].rendered',
    "Pick the instance with each.key, or wrap the reference in try().",
)
T962 = Explanation(
    "T962",
    "The plan may fail once a local leaves a block with no instance",
    "When that happens, wrap the reference that the plan names in try().",
    "A local decides how many instances the block has. If it ever has none, validation sees an empty list where it "
    "saw an unknown value, and checks the reader even if that has no instance either. Nothing is changed silently.",
    "count = length(local.nodes)   # on the block and on its reader\ninput = data.template_file.boot[0].rendered",
    "Write try(local.boot[0], null), or pick the instance with count.index.",
    stays_open=True,
)


def find_flags(rewrite: Rewrite) -> Iterator[Objection]:
    for failure in rewrite.fix.validation_failures:
        if failure.is_flag and failure.is_certain:
            attribute = failure.attribute
            where = f"{attribute.name} at {rewrite.context.place(attribute)}"
            text = f"local.{failure.edited_local} never switches the block off: validation would then fail on {where}"
            reader = top_block(attribute) if failure.is_skipped_as_a_local else None
            yield Objection(text, can_assume=True, if_stays=reader)


def find_others(rewrite: Rewrite) -> Iterator[Objection]:
    for failure in rewrite.fix.validation_failures:
        if failure.edited_local and not (failure.is_flag and failure.is_certain) and not failure.is_skipped_as_a_local:
            where = f"{failure.attribute.name} at {rewrite.context.place(failure.attribute)}"
            text = f"if local.{failure.edited_local} leaves the block with no instance, validation may fail on {where}"
            yield Objection(text, is_note=True)


FLAG_CHECK = Check(FLAG, find_flags)
OTHERS_CHECK = Check(T962, find_others)
