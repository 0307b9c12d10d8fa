from collections.abc import Iterator

from codemod.engine.kinds import Check, Explanation, Objection, Rewrite

T926 = Explanation(
    "T926",
    "A caller elsewhere may give a var that is no name",
    "If other repositories call this module, plan each of them before you release it.",
    "The provider took any key in vars, and templatefile fails on one that is not a name. Every caller here gives "
    "names only, so the new code does not filter the keys.",
    'vars = { "app.port" = 80 } # in a caller elsewhere',
    "Delete that key in the caller. No template could use it.",
    stays_open=True,
)


def find(rewrite: Rewrite) -> Iterator[Objection]:
    for given in rewrite.fix.vars_from_callers:
        place = rewrite.context.place(given)
        yield Objection(
            f"the plan fails if a caller elsewhere gives the vars at {place} a key such as a.b", is_note=True
        )


CHECK = Check(T926, find)
