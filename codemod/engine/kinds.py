"""The three kinds of transform, and the causes of findings. docs/development.md shows how to add one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from codemod.results import code_of

if TYPE_CHECKING:
    from codemod.analysis.workspace import Workspace
    from codemod.engine.changes import Changes
    from codemod.engine.context import Context
    from codemod.engine.edits import Patch
    from codemod.engine.fix import Fix
    from codemod.hcl.nodes import Address, Block
    from codemod.project.options import Options
    from codemod.project.scope import Scope


class Cause(NamedTuple):
    """One reason for a finding, as reports and `explain` describe it. Source code refers to it by its name."""

    name: str  # its code, a dot and a few words, such as "T403.deferred-read"
    title: str
    next_step: str  # one line, shown in reports
    what: str
    why: str
    example: str
    instead: str = ""  # the code to write in place of the example, if there is any
    advice: str = ""  # what else there is to know about the fix
    language: str = "hcl"  # of the example and of `instead`; or "template", "console" or "text"
    can_assume: bool = False  # --assume takes it
    once_assumed: str = "Check the result with `codemod rehearse`."  # the next step after --assume
    stays_open: bool = False  # as a block's note, it says what only a real plan can settle
    if_untrue: str = ""  # the next step if the assumption does not hold, where that is not `next_step`


class Code:
    """A code such as T403, with its causes. A code with a single cause has that cause's title."""

    def __init__(self, *causes: Cause, title: str = "") -> None:
        self.name, self.title, self.causes = code_of(causes[0].name), title or causes[0].title, causes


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
    """Why a block should stay. With `can_assume`, the text is an assumption that the user can accept."""

    text: str
    can_assume: bool = False
    if_stays: Block | None = None  # an assumption that is only needed if this other block is not migrated
    is_note: bool = False  # the block migrates, and the report has the text
    cause: str = ""  # the name of its Cause, if that is not the check's own


class Check(NamedTuple):
    """One reason to leave a block. Checks run in the order of their codes."""

    cause: str  # the name of its Cause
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
