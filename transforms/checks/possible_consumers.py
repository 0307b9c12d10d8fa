"""Notes the data sources that may use the block's result, and that gain no depends_on."""

from collections.abc import Iterator

from codemod.engine.kinds import Check, Objection, Rewrite


def find(rewrite: Rewrite) -> Iterator[Objection]:
    """A note for each such data source. T406 covers one that would not even wait for the resource to be created."""
    deferral = rewrite.fix.deferral
    for consumer in deferral.possible_consumers if deferral else ():
        name, resource = rewrite.context.describe(consumer.block), ".".join(consumer.awaited)
        yield Objection(f"if {name} uses the result, it no longer waits for an update of {resource}", is_note=True)


CHECK = Check("T961.possible-consumer", find)
