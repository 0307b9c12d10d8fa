"""A consumer would fail validation while the block has `count = 0`."""

from collections.abc import Iterator

from codemod.engine.kinds import Check, Objection, Rewrite
from codemod.hcl.nodes import top_block


def find(rewrite: Rewrite) -> Iterator[Objection]:
    today = (failure for failure in rewrite.fix.validation_failures if not failure.edited_local)
    for attribute, workspace, is_certain, is_skipped_as_a_local, *_ in today:
        where = f"{attribute.name} at {rewrite.context.place(attribute)}"
        when = f" in {workspace} workspace" if workspace else ""
        if is_skipped_as_a_local:
            text = f"{where}, in a block that is not migrated, passes validation{when}"
            yield Objection(text, can_assume=True, if_stays=top_block(attribute))
        elif is_certain:
            yield Objection(f"validation would fail on {where}{when}, because it would now know the result")
        else:
            yield Objection(f"{where} passes validation with the empty value that it gets{when}", can_assume=True)


CHECK = Check("T105.no-instance", find)
