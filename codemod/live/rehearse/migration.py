"""What one stack's code says of its migration: what replaces each block, what consumes it, and what was edited."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import NamedTuple

from codemod.analysis import providers
from codemod.archived import TEMPLATE_DIR
from codemod.hcl.nodes import Address, Attribute, Call, Node
from codemod.hcl.template import unwrap
from codemod.live.rehearse import probes
from codemod.live.rehearse.baseline import Baseline
from codemod.live.rehearse.code import hidden
from codemod.live.rehearse.code.edits import Edits
from codemod.live.rehearse.code.moved import Moves
from codemod.live.rehearse.code.reach import Place, Reach
from codemod.live.rehearse.code_copy import CodeCopy
from codemod.live.rehearse.folders import FOLDERS_CODE, FOLDERS_LABEL
from codemod.live.rehearse.inputs import edited_variables, root_variables
from codemod.live.stacks.code import calls_of, in_module

MODULE_LABEL = "module"  # of the probe that shows each instance of a module


class HiddenEdit(NamedTuple):
    """An argument of a consumer that an edit reaches, and whose change a plan would not show."""

    label: str  # such as aws_instance.web.user_data
    calls: Address
    blocks: list[Address]  # that it is, or may be, made from
    is_probed: bool  # both the old and the new code have it


class OldCode:
    """The code before the migration. Addresses that go in or come out are the new code's."""

    def __init__(self, copy: CodeCopy, new: CodeCopy, moves: Moves) -> None:
        self.copy, self._new = copy, new
        self.edits = Edits(copy.code, new.code, moves)
        self.blocks = {self.edits.new_address(block): block for block in copy.code.blocks}
        self._reaches: dict[Address, Reach] = {}

    def reach_of(self, block: Address) -> Reach:
        """What a block can change in the old code, under the old code's addresses."""
        if block not in self._reaches:
            users = self.copy.graph.users(self.blocks[block]) if block in self.blocks else []
            self._reaches[block] = Reach(self.copy.code, users)
        return self._reaches[block]

    def consumers(self, block: Address) -> set[Address]:
        return set(map(self.edits.new_address, self.reach_of(block)))

    @cached_property
    def edited(self) -> Reach:
        """All that an edit of the migration can reach."""
        old, new = self.copy.planner, self._new.planner
        tops = old.tree.at(old.stack.root.top), new.tree.at(new.stack.root.top)
        variables = edited_variables(old, new, partial(self.edits.names_edited_file, tops))
        others = [*self.edits.in_files(tops), *self.edits.in_provider_versions(), *variables]
        return Reach(self._new.code, [*self.edits.in_code, *others])

    @cached_property
    def id_holders(self) -> Reach:
        """What is made from the id of a template_dir, which no new code can reproduce."""
        folders = [block for block in self.blocks.values() if block[-2] == TEMPLATE_DIR]
        users = (place for block in folders for place in self.copy.graph.value_users(block, "id"))
        now = (self.edits.after(self.edits.label(place)) for place in users if place.node.mentions("id"))
        return Reach(self._new.code, filter(None, now))

    @cached_property
    def variable_users(self) -> set[Address]:
        return set(map(self.edits.new_address, Reach(self.copy.code, root_variables(self.copy.code))))


class StackMigration:
    """Reads the old code only once a question needs it."""

    def __init__(
        self,
        new: CodeCopy,
        moves: Moves,
        baselines: Sequence[Baseline],
        find_old: Callable[[], OldCode | None],
        *,
        is_committed: bool,
    ) -> None:
        """`is_committed`: a commit has the whole migration, so `codemod state` may have run."""
        self.new, self.moves, self._find_old, self.is_committed = new, moves, find_old, is_committed
        self.old: OldCode | None = None
        self.has_looked_for_old_code = False
        self.hidden_edits: list[HiddenEdit] = []
        self.successors: dict[Address, list[Address]] = {}  # of each block that is gone: names in its module
        self._by_state: dict[Address, set[Address]] = {}
        for baseline in baselines:
            for block, consumers in baseline.consumers.items():
                self._by_state.setdefault(block, set()).update(consumers)
        self._reaches: dict[Address, Reach] = {}
        self._add_blocks({block for baseline in baselines for block in baseline.blocks})

    def _add_blocks(self, blocks: set[Address]) -> None:
        code, names = self.new.code, dict[Address, set[str]]()
        for block in blocks:
            names.setdefault(calls_of(block), set()).add(block[-1])
        for block in sorted(blocks - code.blocks):
            module = code.holder(block)
            self.successors[block] = []
            if block[-2] == TEMPLATE_DIR:
                self.new.add_probe(code.module(code.root), FOLDERS_LABEL, FOLDERS_CODE)
            elif module:
                found = probes.named_successors(module, in_module(block), names[calls_of(block)])
                self.successors[block] = [name for name in found if not self._is_namesake(block, name)]
            for label in map(".".join, self.successors[block]):
                assert module
                self.new.add_probe(module, label, label)
            if module and self.old and not self.successors[block]:
                self.new.add_probe(module, MODULE_LABEL, "null")
        self._reaches.clear()

    def _is_namesake(self, block: Address, name: Address) -> bool:
        """It was there before, or it holds what every reader made of the text, such as its base64encode."""
        if not self.old or block not in self.old.blocks:
            return False
        graph, old_block = self.old.copy.graph, self.old.blocks[block]
        if graph.definition(calls_of(old_block) + name):
            return True
        nodes = [place.node for place in self.new.graph.definition(calls_of(block) + name)]
        outer = next((unwrap(node.value) for node in nodes if isinstance(node, Attribute)), None)
        reads = [ref for place in graph.value_users(old_block) for ref in place.node.references]
        around = [_functions_around(ref) for ref in reads if ref.address == in_module(old_block)]
        return isinstance(outer, Call) and bool(around) and all(outer.name in names for names in around)

    def read_old_code(self) -> None:
        if self.has_looked_for_old_code:
            return
        self.has_looked_for_old_code = True
        self.old = self._find_old()
        if self.old:
            self._add_blocks({*self.successors, *self.old.blocks})
            self.hidden_edits = list(self._hidden_edits(self.old))

    @property
    def blocks(self) -> list[Address]:
        """All that are known, migrated or not."""
        return sorted({*self.successors, *self._by_state, *self.new.code.blocks})

    def reach_of(self, block: Address) -> Reach:
        """What the block, or what replaces it, can change in the new code."""
        if block not in self._reaches:
            names = [calls_of(block) + name for name in self.successors.get(block, [])]
            if block[-2] == TEMPLATE_DIR:
                names.append((*calls_of(block), "local_file", block[-1]))
            users = [place for name in [block, *names] for place in self.new.graph.users(name)]
            self._reaches[block] = Reach(self.new.code, users)
        return self._reaches[block]

    def consumers(self, block: Address) -> set[Address]:
        """By state, by the new code or by the old."""
        by_old_code = self.old.consumers(block) if self.old else ()
        return {*self._by_state.get(block, ()), *self.reach_of(block), *by_old_code}

    @property
    def has_lost_a_consumer(self) -> bool:
        """State lists one that the new code does not reach. It read the text where a plan may show no change."""
        pairs = ((block, one) for block in self.successors for one in self._by_state.get(block, ()))
        return any(one not in self.reach_of(block) for block, one in pairs)

    def all_consumers(self) -> dict[Address, list[Address]]:
        """Each with the blocks that it consumes."""
        found: dict[Address, list[Address]] = {}
        for block in self.blocks:
            for consumer in self.consumers(block):
                found.setdefault(consumer, []).append(block)
        return found

    def hiding_consumers(self) -> dict[Address, list[Address]]:
        """Those with an argument whose change a plan would not show."""
        codes = [self.new.code, *([self.old.copy.code] if self.old else [])]
        consumers = self.all_consumers().items()
        return {one: blocks for one, blocks in consumers if any(hidden.hides_arguments(one, code) for code in codes)}

    @cached_property
    def variable_users(self) -> Reach:
        return Reach(self.new.code, root_variables(self.new.code))

    def _hidden_edits(self, old: OldCode) -> Iterator[HiddenEdit]:
        consumers = self.hiding_consumers()
        if not consumers:
            return
        compared = {calls_of(block) + name for block, names in self.successors.items() for name in names}
        edits = [place for place in old.edits.in_code if not self._is_plain(place, old)]
        for place in self.new.graph.value_flow(edits, stops=compared):
            if place.block not in consumers or not hidden.is_hidden(place, self.new.code):
                continue
            label = old.edits.label(place)
            name = ".".join([*in_module(place.block), label[1]])
            before, after = old.edits.before(label), old.edits.after(label)
            sources = [
                block
                for block in consumers[place.block]
                if self.reach_of(block).has_argument(place.block, place.argument)
                or (before and old.reach_of(block).has_argument(before.block, before.argument))
            ]
            if not sources:  # it holds no text, as an ignored `ami` does not
                continue
            for copy, own in ((old.copy, before), (self.new, after)):
                if before and after and own and (module := copy.code.holder(own.calls)):
                    copy.add_probe(module, name, *hidden.value_code(module, own, copy.text_of))
            yield HiddenEdit(name, place.calls, sources, bool(before and after))

    def is_read_as_text(self, block: Address) -> bool:
        """Whether some code has a block's successor just where it had the block's text."""
        if not (old := self.old) or block not in old.blocks:
            return False
        return any(self._is_renamed(place, old) for place in old.copy.graph.value_users(old.blocks[block]))

    def _is_plain(self, place: Place, old: OldCode) -> bool:
        """An edit that keeps every value, if each successor has its block's text."""
        is_migrated_block = providers.is_template_block(place.top) and place.block not in self.new.code.blocks
        return is_migrated_block or self._is_renamed(place, old)

    def _is_renamed(self, place: Place, old: OldCode) -> bool:
        def successor_of(address: Address) -> Address | None:
            names = self.successors.get(old.edits.new_address(address), []) if address in old.copy.code.blocks else []
            return names[0] if len(names) == 1 else None

        label = old.edits.label(place)
        before, after = old.edits.before(label), old.edits.after(label)
        return bool(before and after and hidden.is_only_renamed(before, after, successor_of))


def _functions_around(node: Node) -> set[str]:
    return {outer.name for outer in node.ancestors() if isinstance(outer, Call)}
