"""Cuts a stack down while it still shows the same difference."""

import re
from functools import reduce
from itertools import accumulate


def shrink(judge, verdict):
    """Returns the Verdict of the smaller stack. Each round judges all its candidates in one batch."""
    wanted = verdict.difference[:2]

    def still_different(stacks):
        verdicts = judge(stacks, last_step=verdict.difference.step) if stacks else []
        return [found if found.status == "different" and found.difference[:2] == wanted else None for found in verdicts]

    for find_cuts in (_block_cuts, _line_cuts):
        stack = verdict.stack
        cuts = find_cuts(stack)
        while cuts := [cut for cut in cuts if _cut(stack, cut) != stack]:
            results = still_different([_cut(stack, cut) for cut in cuts])
            harmless = {cut: result for cut, result in zip(cuts, results, strict=True) if result}
            if not harmless:
                break
            # Cuts that are harmless alone may not be together, so take as many as still show the difference.
            cuts = sorted(harmless, key=lambda cut: _size(harmless[cut].stack))
            combined = {repr(smaller): smaller for smaller in list(accumulate(cuts, _cut, initial=stack))[2:]}
            found = [harmless[cuts[0]], *filter(None, still_different(list(combined.values())))]
            verdict = min(found, key=lambda result: _size(result.stack))
            stack = verdict.stack
    return verdict


def _size(stack):
    return sum(map(len, stack.files().values())) + len(stack.changes)


def _block_cuts(stack):
    """Variables and locals go when the last block that uses them does."""
    blocks = [block for block in stack.blocks if not block.header.startswith(("variable", "locals"))]
    return [("block", block.name) for block in blocks] + [("change", str(change)) for change in stack.changes]


def _line_cuts(stack):
    lines = [(block.name, line) for block in stack.blocks for line in block.lines if line.simpler is not None]
    return [("line", line) for line in lines] + _block_cuts(stack)


def _cut(stack, cut):
    kind, target = cut
    if kind == "change":
        return stack._replace(changes=tuple(change for change in stack.changes if str(change) != target))
    if kind == "block":
        blocks = _without(stack.blocks, target)
    else:
        blocks = [_simplified(block, [target[1]]) if block.name == target[0] else block for block in stack.blocks]
    while unused := [block.name for block in blocks if _is_unused(block, blocks)]:
        blocks = reduce(_without, unused, blocks)
    if all(block.folder for block in blocks):
        return stack
    names = {block.name for block in blocks}
    changes = tuple(change for change in stack.changes if change.owner in names)
    return stack._replace(blocks=tuple(blocks), changes=changes)


def _simplified(block, lines):
    return block._replace(
        lines=tuple(line._replace(text=line.simpler) if line in lines else line for line in block.lines)
    )


def _mentions(text, name):
    return re.search(rf"\b{name}\b", text)


def _is_unused(block, blocks):
    if block.header.startswith("module") and not block.folder.startswith("examples"):
        return not any(_mentions(other.folder, block.name) for other in blocks)
    is_value = block.header.startswith(("variable", "locals"))
    return is_value and not any(re.search(rf"\b(var|local)\.{block.name}\b", other.code()) for other in blocks)


def _without(blocks, name):
    """Takes out a block. What refers to it is cut loose, or goes too."""
    kept, broken = [], []
    for block in blocks:
        if block.name == name:
            continue
        lines = [line for line in block.lines if _mentions(line.text, name)]
        if _mentions(block.folder, name) or any(line.simpler is None for line in lines):
            broken.append(block.name)
        else:
            block = _simplified(block, lines)
            block = block._replace(lines=tuple(line for line in block.lines if not _mentions(line.text, name)))
        kept.append(block)
    return reduce(_without, broken, kept)
