from collections.abc import Iterator

from codemod.engine.kinds import Check, Explanation, Objection, Rewrite
from codemod.hcl.nodes import top_block

T105 = Explanation(
    "T105",
    "Code that is switched off would fail validation",
    "Index the reader with count.index, or wrap it in try(), then run again.",
    "Terraform validates all code before each plan, even where count is 0. A template block is unknown then, but "
    "a local is known if no input variable decides it. A reader of a block that is off then sees an empty list.",
    'count = terraform.workspace == "prod" ? 3 : 0   # on the block and on its reader\n'
    "input = data.template_file.boot[0].rendered",
    "Make the reader work without the block, as try(...[0].rendered, null) does, or take the switch from an "
    "input variable.",
    heading="A reader would fail",
    can_assume=True,
)


def find(rewrite: Rewrite) -> Iterator[Objection]:
    today = (failure for failure in rewrite.fix.validation_failures if not failure.edited_local)
    for attribute, workspace, is_certain, is_skipped_as_a_local, *_ in today:
        where = f"{attribute.name} at {rewrite.context.place(attribute)}"
        when = f" in {workspace} workspace" if workspace else ""
        if is_skipped_as_a_local:
            text = f"{where}, in a block that stays, passes validation{when}"
            yield Objection(text, can_assume=True, if_stays=top_block(attribute))
        elif is_certain:
            yield Objection(f"validation would know the result{when}, and fail on {where}")
        else:
            yield Objection(f"{where} passes validation with the empty value that it gets{when}", can_assume=True)


CHECK = Check(T105, find)
