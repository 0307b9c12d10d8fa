from collections.abc import Iterator

from codemod.engine.kinds import Check, Explanation, Objection, Rewrite

T961 = Explanation(
    "T961",
    "A data source may be read earlier than before",
    "Give the data source a depends_on if it uses the text, and must wait for updates of the resource.",
    "The block was deferred whenever a resource that it names had changes, and so was each data source that used "
    "its text. This data source may or may not use the text, so it gains no depends_on: a needless one could replace "
    "resources. If it uses the text, it still waits while the resource is created or replaced.",
    'url = var.probe ? data.template_file.url.rendered : "https://example.com"',
    "Add the resource to the depends_on of the data source.",
    stays_open=True,
)


def find(rewrite: Rewrite) -> Iterator[Objection]:
    """T406 leaves the block where the data source would not even wait for the resource to be created."""
    deferral = rewrite.fix.deferral
    for reader in deferral.possible_readers if deferral else ():
        name, resource = rewrite.context.describe(reader.block), ".".join(reader.awaited)
        yield Objection(f"if {name} uses the text, it no longer waits for an update of {resource}", is_note=True)


CHECK = Check(T961, find)
