"""What is compared: each consumer with its counterpart, and each block with what is said to replace it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from codemod.archived import TEMPLATE_CLOUDINIT, TEMPLATE_DIR
from codemod.hcl.nodes import Address, Call, Conditional, Ref
from codemod.verify.guards import TAKES_A_PATH
from codemod.verify.matching.consumers import Consumers, minds_type
from codemod.verify.matching.counterparts import Counterpart
from codemod.verify.modules import kind_of
from codemod.verify.pairs import FILE_TYPES
from codemod.verify.rendering.excerpt import Excerpt, Formula, in_order, inputs_of, nodes_in


class Comparison:
    """Two formulas that must agree. Without a `consumer`, the old one is a block. `new` is None if it is gone."""

    def __init__(self, old: Formula, new: Formula | None, consumer: Counterpart | None = None) -> None:
        self.old, self.new, self.consumer = old, new, consumer
        self.depths = 0, 0  # of the lists around a consumer's values
        self.minds_type = bool(consumer and minds_type(consumer))
        self.is_among_others = False  # the new files need not all be this block's
        self.blocks: frozenset[Address] = frozenset()  # the migrated ones that `old` reads
        self.nearest: frozenset[Address] = frozenset()  # those that it reads through no other

    @property
    def label(self) -> str:
        return self.consumer.label if self.consumer else ".".join(self.old.address)

    @cached_property
    def inputs(self) -> set[Address]:
        return inputs_of(self.old, self.new)

    @property
    def is_conditional(self) -> bool:
        """Whether a sample may keep a block's text from it."""
        nodes = nodes_in(formula for formula in in_order([self.old]) if not formula.role)
        return any(isinstance(n, Conditional) or (isinstance(n, Call) and "coalesce" in n.name) for n in nodes)

    @property
    def loses_module_path(self) -> bool:
        """Whether only the old code looks for its files in the module's folder."""
        old, new = (list(nodes_in(in_order(filter(None, [end])))) for end in (self.old, self.new))
        had, has = (any(isinstance(n, Ref) and n.address == ("path", "module") for n in nodes) for nodes in (old, new))
        return had and not has and any(isinstance(node, Call) and node.name in TAKES_A_PATH for node in new)


class Cluster(NamedTuple):
    """Blocks that share comparisons, and so get their samples together."""

    blocks: list[Address]
    comparisons: list[Comparison]


def find_comparisons(
    consumers: Consumers, old: Excerpt, new: Excerpt, found: Iterable[Counterpart]
) -> list[Comparison]:
    comparisons = [
        comparison
        for address in consumers.pair.migrated
        for comparison in _own_comparison(address, consumers, old, new)
    ]
    for consumer in found:
        if consumer.old:
            before, after = (
                old.consumer(consumer.holder, consumer.old),
                consumer.new and new.consumer(consumer.holder, consumer.new),
            )
            comparisons.append(Comparison(before[0], after[0] if after else None, consumer))
            comparisons[-1].depths = before[1], after[1] if after else 0
    migrated, nothing = set(consumers.pair.migrated), frozenset[Address]()
    reach: dict[Formula, tuple[frozenset[Address], frozenset[Address]]] = {}
    for formula in in_order(comparison.old for comparison in comparisons):
        own = frozenset({formula.address} & migrated)
        blocks, nearest = (nothing.union(*(reach[other][index] for other in formula.reads)) for index in (0, 1))
        reach[formula] = blocks | own, own or nearest
    for comparison in comparisons:
        comparison.blocks, comparison.nearest = reach[comparison.old]
    return [comparison for comparison in comparisons if comparison.blocks]


def _own_comparison(address: Address, consumers: Consumers, old: Excerpt, new: Excerpt) -> Iterator[Comparison]:
    """Compares a block with its replacement. After edits by hand, a name proves little: consumers are preferred."""
    pair, kind, name = consumers.pair, kind_of(address), address[-1]
    usual = {TEMPLATE_DIR: ("local_file", name), TEMPLATE_CLOUDINIT: ("data", "cloudinit_config", name)}
    claim = pair.claims.get(".".join(address))
    said = tuple(claim.replacement.split(".")) if claim else usual.get(kind, ("local", name))
    is_added = said in pair.new.definitions and said not in pair.old.definitions
    if is_added and (claim or kind == TEMPLATE_DIR or address not in consumers.users):
        yield Comparison(old.value(address), new.value(said))
    elif kind == TEMPLATE_DIR:
        files = [other for other in pair.new.definitions if kind_of(other) in FILE_TYPES and pair.is_rendered(other)]
        comparison = Comparison(old.value(address), new.together(files) if files else None)
        comparison.is_among_others = True
        yield comparison


def clusters(comparisons: Iterable[Comparison]) -> list[Cluster]:
    found: dict[Address, Cluster] = {}
    for comparison in comparisons:
        met = {
            id(cluster): cluster
            for b in sorted(comparison.blocks)
            if (cluster := found.setdefault(b, Cluster([b], [])))
        }
        largest, *others = sorted(met.values(), key=lambda cluster: -len(cluster.blocks))
        for other in others:
            largest.blocks.extend(other.blocks)
            largest.comparisons.extend(other.comparisons)
            found |= dict.fromkeys(other.blocks, largest)
        largest.comparisons.append(comparison)
    return list({id(cluster): cluster for cluster in found.values()}.values())


def shared_locals(consumers: Consumers, formulas: list[Formula], kept: set[Address]) -> set[Address]:
    """The locals that both sides compute alike from inputs, except those that read a `kept` input."""
    pair = consumers.pair
    is_shared, varies = dict[Formula, bool](), dict[Formula, bool]()
    for formula in formulas:
        before, after = (module.argument(formula.address, "value") for module in (pair.old, pair.new))
        is_alike = formula.address[0] != "local" or bool(before and after and before.text == after.text)
        is_plain = not pair.is_rendered(formula.address) and formula.address not in kept
        is_shared[formula] = is_alike and is_plain and all(map(is_shared.get, formula.reads))
        has_calls = any("(" in expression.text for expression in formula.expressions)
        varies[formula] = formula.role == "input" or has_calls or any(map(varies.get, formula.reads))
    return {f.address for f in formulas if f.address[0] == "local" and is_shared[f] and varies[f]}
