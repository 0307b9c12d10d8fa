"""The reasons to leave a block, or to say what stays open, because its result would now be sensitive."""

from __future__ import annotations

from codemod.analysis.flow import Sink
from codemod.analysis.secrets import Mark
from codemod.engine.context import Context
from codemod.engine.fix import Fix, Refusal
from codemod.hcl.nodes import Block
from codemod.transforms.checks.replacements import check_new_mark, may_be_watched
from codemod.transforms.template.new_marks import NewMarks, runs_at_least, shows_it_is_root

_DYNAMIC_TAKES_A_MARK = (1, 10, 0)


def check_mark_is_accepted(context: Context, marks: NewMarks) -> None:
    sink = _rejecting(context, marks)
    if sink and marks.mark is Mark.SENSITIVE:
        raise Refusal("T501", f"its result would now be sensitive, and {_place(context, sink)} rejects that")


def check_mark_replaces_nothing(context: Context, fix: Fix, marks: NewMarks) -> None:
    """A replacement is silent, so a mark that cannot be ruled out counts."""
    for sink in filter(may_be_watched, marks.sinks):
        if marks.mark is Mark.PLAIN:
            return
        check_new_mark(context, fix, sink)


def note_unknown_mark(context: Context, fix: Fix, marks: NewMarks) -> None:
    unmarked = (sink for sink in marks.root_outputs if sink not in marks.outputs_to_mark)
    sink = _rejecting(context, marks) or next(unmarked, None)
    if sink and marks.mark is Mark.UNKNOWN:
        fix.note("T920", f"the plan fails at {_place(context, sink)} if one of its vars is sensitive")


def note_unread_module(fix: Fix, marks: NewMarks) -> None:
    sink = next(filter(_enters_unread_module, marks.sinks), None)
    if sink and marks.mark is Mark.SENSITIVE:
        name = ".".join(sink.block.address)
        fix.note("T920", f"its result is now sensitive, and {name} is not downloaded, so it may reject that")


def note_callers_elsewhere(context: Context, fix: Fix, marks: NewMarks) -> None:
    for sink in marks.outputs_to_mark:
        if not sink.module.callers and not shows_it_is_root(sink.module):
            fix.note("T920", f"a caller elsewhere that shows {_place(context, sink)} must mark its own output too")
            return


def _rejecting(context: Context, marks: NewMarks) -> Sink | None:
    """The first argument that takes no sensitive value."""
    for sink in marks.sinks:
        holder = sink.attribute.parent
        if sink.block.type == "import":
            return sink
        if sink.attribute.name == "for_each" and sink.whole:
            is_dynamic = isinstance(holder, Block) and holder.type == "dynamic"
            if holder is sink.block or (is_dynamic and not runs_at_least(context, _DYNAMIC_TAKES_A_MARK)):
                return sink
    return None


def _enters_unread_module(sink: Sink) -> bool:
    call = sink.module.call(sink.block.labels[0]) if sink.block.type == "module" else None
    if call is None or call.target or sink.attribute.name in ("count", "for_each", "depends_on"):
        return False
    from codemod.analysis.downloaded import modules_called

    return not modules_called(call)


def _place(context: Context, sink: Sink) -> str:
    name = ".".join(sink.block.address) if sink.block.type == "output" else sink.attribute.name
    return f"{name} at {context.place(sink.attribute)}"
