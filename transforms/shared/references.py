"""How other code reads a block, and the edits that make it read the replacement."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from codemod.analysis.expressions.values import is_call
from codemod.engine.context import Context
from codemod.engine.edits import Edit, in_place
from codemod.engine.fix import Fix, Refusal
from codemod.engine.target import Target
from codemod.hcl.nodes import Address, Call, Item, Node, Ref, Step, Tuple, owner, top_block
from codemod.hcl.spelling import spelling
from codemod.hcl.template import Template, unwrap
from codemod.transforms.shared.repetition.instance_shape import may_see
from codemod.transforms.shared.repetition.one_text import call_on, keep_only, text_or_empty
from codemod.transforms.shared.variables import is_impure


class BlockReference(NamedTuple):
    """A reference split as address, `selector` (index or splat) and `attribute`. No attribute: whole objects."""

    ref: Ref
    selector: Step | None
    attribute: Step | None

    @property
    def is_dependency(self) -> bool:
        return owner(self.ref).name == "depends_on"

    @property
    def is_splat(self) -> bool:
        return self.selector is not None and "splat" in self.selector.kind

    @property
    def is_list_of_texts(self) -> bool:
        return self.is_splat and self.ref.steps[-1] is self.attribute and self.ref.steps[-1].name == "rendered"

    @property
    def instance_key(self) -> Step | None:
        """What picks one instance: the selector, or the last step of `block.*.rendered[0]`."""
        if not self.is_splat:
            return self.selector
        kinds = [step.kind for step in self.ref.rest]
        return self.ref.steps[-1] if kinds == ["attribute splat", "attribute", "index"] else None

    @property
    def picks_a_var(self) -> bool:
        return self.attribute is not None and self.attribute.name == "vars" and self.ref.steps[-1] is not self.attribute


class FirstInstance(NamedTuple):
    """An expression that is to pick its instance with count.index."""

    expression: Node
    wraps: bool  # several instances read a single one, so the index must wrap around, as element's does


def readings(target: Target) -> list[BlockReference]:
    found = []
    for ref in target.references:
        rest = ref.rest
        selector = rest[0] if rest and rest[0].kind != "attribute" else None
        if selector and selector.name and selector.kind == "index" and not target.is_multiple:
            selector = None  # block["rendered"]
        step = next(iter(rest[1:] if selector else rest), None)
        is_named = step and step.name and step.kind != "legacy"
        ends_splat = selector and step and selector.kind == "attribute splat" and step.kind == "index"
        found.append(BlockReference(ref, selector, step if is_named and not ends_splat else None))
    return found


class Consumers:
    """Which attributes are read, across all copies of the block, and whether as whole objects."""

    def __init__(self, context: Context, fix: Fix, attributes: Sequence[str]) -> None:
        self.context, self.fix, self.readings = context, fix, readings(context.target)
        self.needs_objects = False
        self.by_count_index: dict[Ref, FirstInstance] = {}
        self.single_texts: dict[Ref, Node] = {}  # expressions that become the plain local, by the reference in them
        read: set[str] = set()
        for target in context.group.targets:
            found = [
                r for r in (self.readings if target is context.target else readings(target)) if not r.is_dependency
            ]
            read.update(reading.attribute.name for reading in found if reading.attribute)
            if whole := [reading.ref for reading in found if not reading.attribute]:
                seen = [name for name in attributes if may_see(target, whole, name)]
                self.needs_objects |= bool(seen)
                read.update(seen)
        for reading in self.readings:
            if reading.attribute and reading.attribute.name not in attributes and not reading.is_dependency:
                place = context.place(reading.ref)
                raise Refusal(
                    "T102.unknown-attribute",
                    f"{place} reads {reading.attribute.name}, which the replacement does not have",
                )
            if _is_in_scope_of("local", reading.ref):
                raise Refusal(
                    "T102.loop-variable", f"{context.place(reading.ref)} is in a loop whose variable is named local"
                )
        self.attributes = [name for name in attributes if name in read]

    def of_attribute(self, name: str) -> list[Ref]:
        return [r.ref for r in self.readings if r.attribute and r.attribute.name == name and not r.is_dependency]

    def redirect(self, objects: str, local_for: Callable[[str], tuple[str, str]]) -> None:
        """Points each reference at the replacement.

        `objects` is what whole objects are read from. `local_for` gives, for an attribute, the value that holds
        it and a function to apply to that, if any.
        """
        self.fix.removed += self.context.target.needless_moves
        for reading in self.readings:
            if reading.is_dependency:
                self._redirect_dependency(reading.ref)
                continue
            if self.needs_objects or not reading.attribute:
                self._redirect(reading, objects, "", keep_attribute=True)
            elif expression := self.single_text(reading):
                self.fix.edits.append(Edit.replacing(expression, local_for("rendered")[0]))
            elif element := self._element_of_same_count(reading):
                source, index = element.source, element.children[1]
                head = Edit(source, element.start, index.start, (local_for("rendered")[0] + "[",))
                self.fix.edits += in_place(element, [head, Edit(source, index.end, element.end, ("]",))])
            else:
                self._redirect(reading, *local_for(reading.attribute.name), keep_attribute=False)
            self.fix.edits += self._without_quotes(reading.ref)

    def single_text(self, reading: BlockReference) -> Node | None:
        """The expression around a reading that becomes the plain local."""
        if self.context.target.is_multiple or self.needs_objects:
            return self.single_texts.get(reading.ref)
        return text_or_empty(reading.ref) if reading.is_list_of_texts else None

    def _element_of_same_count(self, reading: BlockReference) -> Call | None:
        """A call of `element` that can become an index: a consumer with the same count never wraps around."""
        ref, count = reading.ref, self.context.target.get("count")
        element = call_on(ref, "element", 2) if count and reading.is_list_of_texts else None
        if not count or not element or spelling(element.children[1]) != "count.index" or ref in self.by_count_index:
            return None
        address = top_block(ref).address
        return element if all(has_same_count(target, address) for target in self.context.group.targets) else None

    def _without_quotes(self, ref: Ref) -> list[Edit]:
        """The edits that turn `"${x}"` into x. Code that may run on 0.11 keeps the quotes, which tell later runs so."""
        template = next((node for node in ref.ancestors() if isinstance(node, Template)), None)
        inner = template.sole if template and template.style == "quoted" else None
        if not template or not inner or ref.source.path.endswith(".json") or "\n" in template.text:
            return []
        holder = template.parent
        is_value = (isinstance(holder, Item) and holder.value is template) or isinstance(holder, Call | Tuple)
        if not is_value or template.text[3:-2].strip() != inner.text:
            return []
        is_current = all(target.language.is_0_11 is False for target in self.context.group.targets)
        return in_place(template, keep_only(template, inner)) if is_current else []

    def _redirect_dependency(self, ref: Ref) -> None:
        entry = next((node for node in ref.ancestors() if isinstance(node, Template)), ref)
        self.fix.edits.append(Edit.replacing(entry, ".".join(self.context.group.replacement)))

    def _redirect(self, reading: BlockReference, head: str, function: str, *, keep_attribute: bool) -> None:
        ref, selector, attribute = reading
        first = self.by_count_index.get(ref)
        is_splat = reading.is_splat and not first
        head = f"element({head}" if first and first.wraps else head
        if is_splat and ref.steps[-1] is attribute and ref.parent and is_call(ref.parent, "length"):
            function = ""
        is_multiple, closing = self.context.target.is_multiple, ")" if function else ""
        drops_selector = selector is not None and not is_multiple and not reading.is_splat  # 0.11: block.0.rendered
        if is_multiple and not selector and attribute:
            head += "[0]"  # 0.11 let a block with a count of 1 go without an index
        if is_splat and not keep_attribute:
            assert attribute
            further = ref.steps[ref.steps.index(attribute) + 1 :]
            into_elements = further and selector and (selector.kind == "splat" or further[0].kind != "index")
            drops_selector = not into_elements
            if not is_multiple and drops_selector:
                head, closing = f"[{function}({head}" if function else f"[{head}", closing + "]"
            elif function:
                head, closing = f"[for text in {head}", f" : {function}(text)]"
        elif function:
            head = f"{function}({head}"
        edits = [Edit(ref.source, ref.start, ref.address_end, (head,))]
        if selector and drops_selector:
            edits.append(_replace_step(ref, selector, ""))
        if selector and first:
            edits.append(_replace_step(ref, selector, ", count.index)" if first.wraps else "[count.index]"))
            if reading.is_splat and (key := reading.instance_key):
                edits.append(_replace_step(ref, key, ""))
            edits += keep_only(first.expression, ref)
        if attribute and not keep_attribute:
            edits.append(_replace_step(ref, attribute, closing))
        self.fix.edits += in_place(first.expression if first else ref, edits)


def _is_in_scope_of(variable: str, node: Node) -> bool:
    while node.parent is not None and not node.parent.binds(variable, node):
        node = node.parent
    return node.parent is not None


def has_same_count(target: Target, consumer: Address) -> bool:
    count, own = target.get("count"), target.module.argument(consumer, "count")
    if count is None or own is None:
        return False
    count, own = unwrap(count), unwrap(own)
    counted = own.children[0] if is_call(own, "length") else None
    is_length = isinstance(counted, Ref) and counted.address == target.address and not counted.rest
    return is_length or (spelling(own) == spelling(count) and not is_impure(count))


def _replace_step(ref: Ref, step: Step, text: str) -> Edit:
    previous = ref.steps[ref.steps.index(step) - 1].end
    start = step.start if ref.source.text[previous : step.start].strip() else previous
    return Edit(ref.source, start, step.end, (text,) if text else ())
