"""What is compared: each reader with its counterpart, and each block with what is said to replace it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from codemod.archived import TEMPLATE_CLOUDINIT, TEMPLATE_DIR
from codemod.hcl.nodes import Address, Call, Conditional, Ref
from codemod.verify.guards import TAKES_A_PATH
from codemod.verify.matching.counterparts import Counterpart
from codemod.verify.matching.readers import ComparedReaders, minds_type
from codemod.verify.modules import kind_of
from codemod.verify.pairs import FILE_TYPES
from codemod.verify.rendering.excerpt import Excerpt, Formula, in_order, inputs_of, nodes_in


class Probe:
    """Two formulas that must agree. Without a `reader`, the old one is a block. `new` is None if the reader is gone."""

    def __init__(self, old: Formula, new: Formula | None, reader: Counterpart | None = None) -> None:
        self.old, self.new, self.reader = old, new, reader
        self.depths = 0, 0  # of the lists around a reader's values
        self.minds_type = bool(reader and minds_type(reader))
        self.is_among_others = False  # the new files need not all be this block's
        self.blocks: frozenset[Address] = frozenset()  # the migrated ones that `old` reads
        self.nearest: frozenset[Address] = frozenset()  # those that it reads through no other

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
    """Blocks that share probes, and so get their samples together."""

    blocks: list[Address]
    probes: list[Probe]


def find_probes(readers: ComparedReaders, old: Excerpt, new: Excerpt, found: Iterable[Counterpart]) -> list[Probe]:
    probes = [probe for address in readers.pair.migrated for probe in _own_probe(address, readers, old, new)]
    for reader in found:
        if reader.old:
            before, after = old.reader(reader.holder, reader.old), reader.new and new.reader(reader.holder, reader.new)
            probes.append(Probe(before[0], after[0] if after else None, reader))
            probes[-1].depths = before[1], after[1] if after else 0
    migrated, nothing = set(readers.pair.migrated), frozenset[Address]()
    reach: dict[Formula, tuple[frozenset[Address], frozenset[Address]]] = {}
    for formula in in_order(probe.old for probe in probes):
        own = frozenset({formula.address} & migrated)
        blocks, nearest = (nothing.union(*(reach[other][index] for other in formula.reads)) for index in (0, 1))
        reach[formula] = blocks | own, own or nearest
    for probe in probes:
        probe.blocks, probe.nearest = reach[probe.old]
    return [probe for probe in probes if probe.blocks]


def _own_probe(address: Address, readers: ComparedReaders, old: Excerpt, new: Excerpt) -> Iterator[Probe]:
    """After edits by hand, a name proves little where there are readers to compare."""
    pair, kind, name = readers.pair, kind_of(address), address[-1]
    usual = {TEMPLATE_DIR: ("local_file", name), TEMPLATE_CLOUDINIT: ("data", "cloudinit_config", name)}
    claim = pair.claims.get(".".join(address))
    said = tuple(claim.replacement.split(".")) if claim else usual.get(kind, ("local", name))
    is_added = said in pair.new.definitions and said not in pair.old.definitions
    if is_added and (claim or kind == TEMPLATE_DIR or address not in readers.users):
        yield Probe(old.value(address), new.value(said))
    elif kind == TEMPLATE_DIR:
        files = [other for other in pair.new.definitions if kind_of(other) in FILE_TYPES and pair.is_rendered(other)]
        probe = Probe(old.value(address), new.together(files) if files else None)
        probe.is_among_others = True
        yield probe


def clusters(probes: Iterable[Probe]) -> list[Cluster]:
    found: dict[Address, Cluster] = {}
    for probe in probes:
        met = {id(cluster): cluster for b in sorted(probe.blocks) if (cluster := found.setdefault(b, Cluster([b], [])))}
        largest, *others = sorted(met.values(), key=lambda cluster: -len(cluster.blocks))
        for other in others:
            largest.blocks.extend(other.blocks)
            largest.probes.extend(other.probes)
            found |= dict.fromkeys(other.blocks, largest)
        largest.probes.append(probe)
    return list({id(cluster): cluster for cluster in found.values()}.values())


def shared_locals(readers: ComparedReaders, formulas: list[Formula], kept: set[Address]) -> set[Address]:
    """The locals that work outside values over alike on both sides, and supply none of the `kept` ones."""
    pair = readers.pair
    is_shared, varies = dict[Formula, bool](), dict[Formula, bool]()
    for formula in formulas:
        before, after = (module.argument(formula.address, "value") for module in (pair.old, pair.new))
        is_alike = formula.address[0] != "local" or bool(before and after and before.text == after.text)
        is_plain = not pair.is_rendered(formula.address) and formula.address not in kept
        is_shared[formula] = is_alike and is_plain and all(map(is_shared.get, formula.reads))
        has_calls = any("(" in expression.text for expression in formula.expressions)
        varies[formula] = formula.role == "input" or has_calls or any(map(varies.get, formula.reads))
    return {f.address for f in formulas if f.address[0] == "local" and is_shared[f] and varies[f]}
