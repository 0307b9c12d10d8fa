"""A local has no depends_on, and is never deferred. These edits keep what the block's dependencies did.

They did two things. Each gave the order of work, which moves to the consumers or stays in the local. Some also
deferred the block, and so the data sources that read its text: only those that surely do gain a depends_on.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence

from codemod.analysis.dependencies import graph
from codemod.analysis.dependencies.certainty import SurelyDeferred
from codemod.analysis.dependencies.graph import consuming_blocks, dependency_list, upstream
from codemod.analysis.dependencies.unknowns import Reach, deferred_by_naming
from codemod.engine.context import Context
from codemod.engine.edits import Code, Link
from codemod.engine.facts import Deferral, NeverDeferred, PossibleConsumer, Wait
from codemod.engine.fix import Fix, Refusal
from codemod.hcl.nodes import Address, Block, Ref
from codemod.transforms.shared.copier import joined
from codemod.transforms.shared.plans import still_unknown

_ONLY_ORDERED = ("resource", "output", "ephemeral")  # depends_on does nothing else to these

Anchor = Callable[[Code], tuple[Code, str]]


def unanchored(value: Code) -> tuple[Code, str]:
    return value, ""


def keep_order(context: Context, fix: Fix, dropped: list[Ref], unused: list[Ref]) -> Anchor:
    """Keeps the order around a block that becomes a local, and so loses depends_on and the `dropped` references.

    The `unused` ones stay, but cannot keep the result unknown.
    """
    module, target = context.module, context.target
    stated = dependency_list(target.get("depends_on"))
    gone = {*stated, *dropped}
    kept = {ref.address for ref in target.inputs if ref not in gone and ref.root != "module"}
    lost = stated + [ref for ref in dropped if graph.may_wait_for_a_resource(module, ref)]
    dependencies = [dependency(context, ref) for ref in lost if ref.address not in kept]
    unseen = dropped + unused
    if target.block.type == "resource":
        fix.deferral = Deferral([], unseen, [])
        return _pass_order_on(context, fix, dependencies, target.references, ())

    reach, deferring = Reach(module, target.address), graph.deferring([*stated, *target.inputs])
    if not (deferring or unseen) or not reach.may_matter:
        return _pass_order_on(context, fix, dependencies, target.references, ())
    awaited = list(dict.fromkeys(dependency(context, ref) for ref in deferring))
    values = still_unknown.awaited_values(context, reach, deferring, unseen)
    fix.waits += [Wait(block, missing) for block in reach.first_deferred if (missing := _not_named(block, awaited))]
    unsure = (block for scope, block in reach.unordered_consumers if scope is module)
    possible = (PossibleConsumer(block, missing[0]) for block in unsure if (missing := _not_named(block, awaited)))
    fix.deferral = Deferral(deferring, unseen, values, tuple(possible))
    dependencies = [address for address in dependencies if address not in values]
    deferred = reach.deferred if dependencies and set(dependencies) <= set(awaited) else []
    anchor = _pass_order_on(context, fix, dependencies, target.references, deferred)

    def unknown_and_anchored(value: Code) -> tuple[Code, str]:
        code, comment = anchor(still_unknown.until_known(context, fix, values, value))
        return code, f"{still_unknown.COMMENT} {comment}".strip()

    return unknown_and_anchored if values else anchor


def keep_order_of_argument(context: Context, fix: Fix, name: str, references: list[Ref]) -> Anchor:
    """Keeps the order for a local that holds one argument. What read it back waited for all the others too."""
    if not references:
        return unanchored
    module, target = context.module, context.target
    own = [ref for node in filter(None, map(target.get, (name, "count", "for_each"))) for ref in node.references]
    others = (ref for ref in target.inputs if ref not in own and graph.may_wait_for_a_resource(module, ref))
    kept = {ref.address for ref in own if ref.root != "module"}
    lost = (ref for ref in (*dependency_list(target.get("depends_on")), *others) if ref.address not in kept)
    return _pass_order_on(context, fix, [dependency(context, ref) for ref in lost], references, ())


def _not_named(consumer: Block, awaited: list[Address]) -> tuple[Address, ...]:
    """The awaited addresses that do not defer the consumer already."""
    named = {ref.address for ref in graph.deferring(consumer.references)}
    return tuple(address for address in awaited if address not in named)


def dependency(context: Context, ref: Ref) -> Address:
    """What to wait for in place of a reference."""
    module = context.module
    if ref.root != "module" or not module.attributes_read(ref):
        return ref.address
    if not module.is_multiple(ref.address):
        return ref.names[:3]
    _refuse_cycle_through_call(context, ref)
    return ref.address


def _refuse_cycle_through_call(context: Context, ref: Ref) -> None:
    """Refuses a depends_on for a whole module call that in turn waits for the block."""
    module = context.module
    arguments = [inner for block in module.definitions(ref.address) for inner in block.references]
    if any(block is context.target.block for _, block in upstream(module, arguments)):
        raise Refusal(
            "T102.dependency-cycle",
            f"{ref.text} at {context.place(ref)} only sets the order, and depends_on would make a cycle",
        )


def pass_order_on(context: Context, fix: Fix, dependencies: list[Address], references: list[Ref]) -> Anchor:
    """Keeps the consumers of a resource after the `dependencies`, once they read a local instead."""
    deferred = deferred_by_naming(context.module, references)
    fix.waits += [Wait(block, tuple(dependencies)) for block in deferred]
    return _pass_order_on(context, fix, dependencies, references, deferred)


def make_wait(
    context: Context,
    fix: Fix,
    blocks: list[Block],
    dependencies: Collection[Address],
    deferred: Sequence[SurelyDeferred] = (),
) -> bool:
    """Gives all these blocks a depends_on, if that adds nothing to what any of them did before. Says if it did.

    It would defer a data source, unless that is one of the `deferred`, and every data source in a module call.
    A provider block takes none. A file that other modules link to cannot name what only this one has.
    """
    proved: dict[Block, SurelyDeferred | NeverDeferred] = {block: block for block in deferred}
    proved |= {block: NeverDeferred(block) for block in blocks if block.type in _ONLY_ORDERED}
    holders = context.module.workspace.modules_holding
    own = set(holders(context.target.block.source))
    if context.is_module_neutral or not all(b in proved and own.issuperset(holders(b.source)) for b in blocks):
        return False
    is_root = context.module.keeps_state and not context.module.callers
    waiting = (block for block in blocks if not (is_root and block.type == "output"))
    fix.waits += [Wait(proved[block], tuple(dependencies)) for block in waiting]
    return True


def _pass_order_on(
    context: Context, fix: Fix, dependencies: list[Address], references: list[Ref], deferred: Sequence[SurelyDeferred]
) -> Anchor:
    """Makes the consumers wait, or else the local itself. Returns what gives the local its final code and comment."""
    wanted = tuple(dict.fromkeys(dependencies))
    blocks = consuming_blocks(context.module, references) if wanted else []
    if not wanted or make_wait(context, fix, blocks, wanted, deferred):
        return unanchored
    links = joined(", ", ([Link(address)] for address in wanted))
    return lambda value: (
        ["[", *value, ", ", *links, "][0]"],
        "Only the first element is used: the rest must be there before it.",
    )
