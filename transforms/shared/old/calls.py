"""What the checks of the provider's functions share: editing a call, and leaving one."""

from __future__ import annotations

from collections.abc import Mapping

from codemod.engine.edits import Edit
from codemod.engine.fix import Fix, Refusal
from codemod.hcl.nodes import Call, Node


def surround(call: Call, around: Mapping[Node, tuple[str, str]]) -> list[Edit]:
    """Puts text before and after a call or its arguments.

    Each edit replaces a character of the call itself, so it never meets an edit of an argument.
    """
    source = call.source
    before: dict[int, str] = {}
    after: dict[int, str] = {}
    for node, (opening, closing) in around.items():
        if node is call:
            before[call.start], after[call.end - 1] = opening, closing
        else:
            after[node.start - 1], before[node.end] = opening, closing
    return [
        Edit(source, at, at + 1, (before.get(at, "") + source.text[at] + after.get(at, ""),))
        for at in sorted({*before, *after})
    ]


def refuse_or_assume(fix: Fix, node: Node, what: str, difference: str, *, is_shown: bool) -> None:
    """Refuses a difference that the repository shows. One that is only possible becomes an assumption."""
    subject = f"{' '.join(node.text.split())} in {what}"
    if is_shown:
        raise Refusal("T303.changed-function", f"{subject} would give another result: {difference}")
    fix.assume("T303.changed-function", f"{subject} gives the same result, although {difference}")
