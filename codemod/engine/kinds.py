"""The three kinds of transform, and the explanation of a code. docs/development.md shows how to add one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from codemod.analysis.workspace import Workspace
    from codemod.engine.changes import Changes
    from codemod.engine.context import Context
    from codemod.engine.edits import Patch
    from codemod.engine.fix import Fix
    from codemod.hcl.nodes import Address, Block
    from codemod.project.options import Options
    from codemod.project.scope import Scope


class Explanation(NamedTuple):
    """One cause of a code. Those of one code have the same title and next step, and each its own heading."""

    code: str
    title: str
    next_step: str  # one line, shown in reports
    cause: str
    example: str
    fix: str
    heading: str = ""
    can_assume: bool = False  # --assume takes the code
    stays_open: bool = False  # as a block's note, it says what only a real plan can settle

    def also(self, heading: str, cause: str, example: str, fix: str) -> Explanation:
        """Another cause of the same code."""
        return self._replace(heading=heading, cause=cause, example=example, fix=fix)


class Rule(NamedTuple):
    """Rewrites the blocks of one type. The rules of a type are tried in `order`, until one returns a fix."""

    name: str
    block_type: str
    arguments: tuple[str, ...]  # those that it carries over, besides the meta-arguments
    replacement: Address  # how the new address starts, such as ("local",) or ("data", "cloudinit_config")
    rewrite: Callable[[Context], Fix | None]
    provider: str = ""  # one that the new code needs
    options: tuple[str, ...] = ()  # the parts of it that --only and --skip know by a name of their own
    order: int = 100


class Rewrite(NamedTuple):
    """One block with its rule and fix."""

    rule: Rule
    context: Context
    fix: Fix


class Objection(NamedTuple):
    """Why a block should stay. With `can_assume`, the text is what the user would have to vouch for instead."""

    text: str
    can_assume: bool = False
    if_stays: Block | None = None  # an assumption that is only needed if this other block is not migrated
    is_note: bool = False  # the block migrates, and the report has the text


class Check(NamedTuple):
    """One reason to leave a block. Checks run in the order of their codes."""

    explanation: Explanation
    find: Callable[[Rewrite], Iterable[Objection]] | None = None
    block_types: tuple[str, ...] = ()  # none: every type
    before_rule: bool = False  # the rule relies on it, or is spared by it; it sees an empty fix
    # For a reason that lies in which other blocks migrate. It gets those that do, and those that stay.
    find_among: Callable[[Sequence[Rewrite], Sequence[Context]], Iterable[tuple[Rewrite, Objection]]] | None = None


class Batch(NamedTuple):
    """A group of modules once the fixes of its migrated blocks are applied."""

    before: Workspace
    after: Workspace
    rewrites: Sequence[Rewrite]
    patch: Patch  # knows each block's new address
    scope: Scope
    options: Options


class Pass(NamedTuple):
    """Makes the edits that depend on all blocks. No pass sees the edits of another."""

    run: Callable[[Batch, Changes], None]
    option: str = ""  # the name by which --only and --skip know it
