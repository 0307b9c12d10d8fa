"""Pairs each expression that read a block with the expression that stands in its place now."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from codemod.analysis.module import Module
from codemod.analysis.types import type_matters
from codemod.analysis.values import is_call
from codemod.engine.target import Target
from codemod.hcl.nodes import Access, Address, Attribute, Block, Call, For, Item, Loop, Node, Ref, owner, top_block
from codemod.hcl.scan import COMMENT
from codemod.hcl.template import Tag, Text, unwrap
from codemod.project.files import TEST_SUFFIXES
from codemod.verify.change import Change
from codemod.verify.excerpt import Excerpt

_LAYOUT = re.compile(rf"{COMMENT}|[\s,]")
_KEY = "codemod_key"


class Reader(NamedTuple):
    label: str
    ref: Ref
    old: Node
    new: Node | None  # None: the argument is gone
    is_extra: bool = False  # the check is complete without it

    @property
    def minds_type(self) -> bool:
        return type_matters(self.old, None)

    def reads_directly(self, replacement: Address) -> bool:
        return self.old is self.ref and isinstance(self.new, Ref) and self.new.address == replacement

    def code(self, old: Excerpt, new: Excerpt) -> tuple[str, str]:
        """Both expressions, for each instance that they may be evaluated for."""
        assert self.new
        selector, twin = _selector(self.ref), _replacement_in(self.new, old.change)
        twin_selector = twin and _selector(twin)
        if self.old is self.ref and selector and twin and twin_selector and _is_same(selector, twin_selector):
            if not _iterates(self.old, [selector]) and not _iterates(self.new, [twin_selector]):
                # The same index on both sides: it is enough that every index gives the same.
                return _for_each_key(self.old, self.ref, selector, old), _for_each_key(
                    self.new, twin, twin_selector, new
                )
        if _iterates(self.old, []) or _iterates(self.new, []):
            return _in_context(self.old, old), _in_context(self.new, new)
        return old.code(self.old), new.code(self.new)


def _replacement_in(node: Node, change: Change) -> Ref | None:
    """The first reference to something that the migration added."""
    added = (ref for ref in node.references if ref.root == "local" or change.is_rendered(ref.address))
    return next((ref for ref in added if not change.old.module.may_define(ref.address)), None)


def _for_each_key(node: Node, ref: Ref, selector: Node, excerpt: Excerpt) -> str:
    return f"{{ for {_KEY}, _ in {excerpt.name(ref.address)} : {_KEY} => {excerpt.code(node, {selector: _KEY})} }}"


def readers(change: Change, target: Target) -> Iterator[Reader]:
    """Not those inside another migrated block: that block's own check covers them."""
    seen: set[Node] = set()
    for ref in target.references:
        attribute = owner(ref)
        holders = [node for node in ref.ancestors() if isinstance(node, Block)]
        if attribute.name == "depends_on" or ref.source.path.endswith(TEST_SUFFIXES) or reads_folder_id(ref):
            continue
        if any(block.address in change.claims or block.type in ("moved", "removed") for block in holders):
            continue
        twin = _twin(attribute, change.old.module, change.new.module)
        names = ["local"] if holders[-1].type == "locals" else [*holders[-1].address]
        label = ".".join([*names, *(block.type for block in holders[-2::-1]), attribute.name])
        if twin is None:
            yield Reader(label, ref, attribute.value, None)
            continue
        *outer, smallest = _narrowed(attribute.value, twin.value, ref, change)
        found = [Reader(label, ref, *smallest)]
        if not any(step.kind == "attribute" for step in ref.rest):
            # Whole objects have fewer attributes now, so what is made of them is compared too.
            found += [Reader(label, ref, *pair, is_extra=True) for pair in outer if _passes_objects(pair[0], ref)][:1]
        yield from (reader for reader in found if reader.old not in seen)
        seen.update(reader.old for reader in found)


def reads_folder_id(ref: Ref) -> bool:
    """That id differs from one checkout to the next, so there is nothing to compare."""
    return ref.root == "template_dir" and any(step.name == "id" for step in ref.rest[:2])


def _twin(attribute: Attribute, old: Module, new: Module) -> Attribute | None:
    blocks = [node for node in attribute.ancestors() if isinstance(node, Block)][::-1]
    if blocks[0].type == "locals":
        before, after = old.local(attribute.name), new.local(attribute.name)
        return after[min(before.index(attribute), len(after) - 1)] if after and attribute in before else None
    old_blocks, new_blocks = ([block for file in module.files for block in file.blocks] for module in (old, new))
    for block in blocks:
        alike, twins = ([b for b in some if b.address == block.address] for some in (old_blocks, new_blocks))
        if alike.index(block) >= len(twins):
            return None
        twin = twins[alike.index(block)]
        if block is blocks[-1]:
            return twin.attributes.get(attribute.name)
        old_blocks, new_blocks = ([item for item in b.children if isinstance(item, Block)] for b in (block, twin))
    return None


def _narrowed(old: Node, new: Node, ref: Ref, change: Change) -> list[tuple[Node, Node]]:
    """Ever smaller expressions around the reference, outside which nothing but such references changed."""
    old, new = unwrap(old), unwrap(new)
    found = [(old, new)]
    while old is not ref and _has_same_frame(old, new) and not is_call(old, "length", "keys"):  # blind to elements
        pairs = list(zip(old.children, new.children, strict=True))
        if not all(_is_same(a, b) or any(r.address in change.claims for r in a.references) for a, b in pairs):
            break
        old, new = next((unwrap(a), unwrap(b)) for a, b in pairs if a.start <= ref.start < a.end)
        if not isinstance(old, Tag | Item):
            found.append((old, new))
    return found


def _passes_objects(outer: Node, ref: Ref) -> bool:
    between = takewhile(lambda node: node is not outer, ref.ancestors())
    return all(isinstance(node, Call | Access | For) for node in (outer, *between))


def _frame(node: Node) -> list[str]:
    """The text around a node's children."""
    if isinstance(node, Text):
        return [node.value]
    edges = [node.start, *(edge for child in node.children for edge in (child.start, child.end)), node.end]
    gaps = (node.source.text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    return [_LAYOUT.sub("", gap) for gap in gaps]


def _has_same_frame(old: Node, new: Node) -> bool:
    return type(old) is type(new) and _frame(old) == _frame(new)


def _is_same(old: Node, new: Node) -> bool:
    return old.text == new.text or (_has_same_frame(old, new) and all(map(_is_same, old.children, new.children)))


def _selector(ref: Ref) -> Node | None:
    """The index that picks an instance: in `block[i].name` or `block.*.name[i]`."""
    steps = ref.rest[2:3] if ref.rest and ref.rest[0].kind == "attribute splat" else ref.rest[:1]
    return steps[0].key if steps and steps[0].name not in ("rendered", "id") else None


def _iterates(node: Node, skipped: list[Node]) -> bool:
    """Whether it uses count, each, or a loop variable from around it."""
    inside = set(node.walk()).difference(*(key.walk() for key in skipped))
    binders = ((ref, ref.binder()) for ref in inside if isinstance(ref, Ref))
    return any(binder not in inside if binder else ref.root in ("count", "each") for ref, binder in binders)


def _in_context(node: Node, excerpt: Excerpt) -> str:
    code, child = excerpt.code(node), node
    for outer in node.ancestors():
        if isinstance(outer, Loop) and outer.collection and child is not outer.collection:
            code = (
                f"[for {', '.join(word.text for word in outer.variables)} in {excerpt.code(outer.collection)} : {code}]"
            )
        elif isinstance(outer, Block) and isinstance(child, Block) and outer.type == "dynamic":
            name = iterator.text if (iterator := outer.get("iterator")) else outer.labels[0]
            code = f"[for {name} in values({excerpt.for_each_instance(None, outer.get('for_each'), 'each')}) : {code}]"
        child = outer
    block = top_block(node)
    if block.type == "locals" or (owner(node).parent is block and owner(node).name in ("count", "for_each")):
        return code
    return excerpt.for_each_instance(block.get("count"), block.get("for_each"), code)
