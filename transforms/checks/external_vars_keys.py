"""Notes that an external caller may pass a `vars` key that is not an identifier."""

from collections.abc import Iterator

from codemod.engine.kinds import Check, Objection, Rewrite


def find(rewrite: Rewrite) -> Iterator[Objection]:
    for given in rewrite.fix.vars_from_callers:
        place = rewrite.context.place(given)
        yield Objection(
            f"the plan fails if an external caller passes a key such as a.b to the vars at {place}", is_note=True
        )


CHECK = Check("T926.vars-key", find)
