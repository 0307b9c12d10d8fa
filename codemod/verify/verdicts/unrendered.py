"""What rendering a module cannot show of a block: its order, sensitive values, and consumers in other modules."""

from __future__ import annotations

from collections.abc import Iterator

from codemod.archived import TEMPLATE_TYPES
from codemod.hcl.nodes import Address, Attribute, top_block
from codemod.project.files import relative
from codemod.results import ONLY_NEW_FAILS
from codemod.verify.matching.consumers import Consumers, references
from codemod.verify.matching.counterparts import spelling
from codemod.verify.matching.dependencies import AddedDependency, added_dependencies, dependencies
from codemod.verify.matching.flow import holder_of, reached, users
from codemod.verify.matching.sensitive import CalledModule, is_sensitive
from codemod.verify.modules import ModuleCopy, is_set, kind_of
from codemod.verify.pairs import ModulePair
from codemod.verify.verdicts.conclusions import Conclusion


def of_added_dependency(added: AddedDependency, place: str = "") -> Conclusion:
    return Conclusion("different" if added.is_new else "not checked", added.text + place)


def objections(pair: ModulePair, block: Address) -> Iterator[Conclusion]:
    """The reasons, among the consumers that its value reaches, why a block is not the same."""
    awaited = [ref.address for ref in references(pair.old.argument(block, "depends_on"))]
    for old, consumer in reached(pair.old, users(pair.old, block)):
        new, holder = pair.new if old is pair.old else pair.new.snapshot.module(old.path), holder_of(consumer)
        name = ".".join(holder) + (f" in {relative(old.path, pair.old.path)}" if old is not pair.old else "")
        if holder[0] == "output" and not new.callers and _is_exposed(new, holder) and not _is_exposed(old, holder):
            yield Conclusion(
                "different", f"{ONLY_NEW_FAILS} ({name} now holds a sensitive value, and lacks sensitive = true)"
            )
        if old is pair.old and top_block(consumer).type == "resource" and holder in new.definitions:
            for other in (other for other in awaited if _has_effects(other) and other in new.definitions):
                if not any(other == found[: len(other)] for found in dependencies(new, holder)):
                    yield Conclusion("different", f"{name}, which reads it, no longer waits for {'.'.join(other)}")
        if old is not pair.old and new.files:
            if _is_edited(consumer, new):
                yield Conclusion("not checked", f"{name} reads it, and was edited too")
            if new.arguments(holder, "depends_on"):
                for added in added_dependencies(Consumers(ModulePair(old, new))):
                    if added.holder == holder:
                        yield of_added_dependency(added, f" (in {relative(old.path, pair.old.path)})")


def _is_exposed(root: ModuleCopy, output: Address) -> bool:
    return not is_set(root.argument(output, "sensitive")) and is_sensitive(
        CalledModule(root), root.argument(output, "value")
    )


def _has_effects(address: Address) -> bool:
    return address[0] not in ("data", "local", "var") and kind_of(address) not in TEMPLATE_TYPES


def _is_edited(old: Attribute, new: ModuleCopy) -> bool:
    """Whether an argument in another module changed. One that reads a block of its own module is compared there."""
    if any(kind_of(ref.address) in TEMPLATE_TYPES for ref in old.references):
        return False
    holder = holder_of(old)
    if kind_of(holder) in TEMPLATE_TYPES and holder not in new.definitions:
        return False
    nodes = (node for item in new.definitions.get(holder, []) for node in item.walk())
    namesakes = (node for node in nodes if isinstance(node, Attribute) and node.name == old.name)
    return all(spelling(node.value) != spelling(old.value) for node in namesakes)
