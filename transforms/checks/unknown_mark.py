from collections.abc import Iterator

from codemod.analysis.dependencies.flow import Sink
from codemod.analysis.expressions.secrets import Mark
from codemod.engine.context import Context
from codemod.engine.facts import SensitiveResult
from codemod.engine.kinds import Check, Explanation, Objection, Rewrite
from codemod.transforms.shared.sensitive.new_marks import place_of, shows_it_is_root

T920 = Explanation(
    "T920",
    "A value may be sensitive",
    "Run `terraform init` and migrate again, or plan and add `sensitive = true` where Terraform asks.",
    "A var comes from a module that is not downloaded, or from a provider whose schema codemod does not have. If "
    "it is sensitive, the plan fails at the output or for_each named. It can also fail where a sensitive result "
    "goes into a module that is not downloaded, or in outside callers of a library whose output is now sensitive.",
    "vars = { password = module.database.password }",
    "Mark the output sensitive, or key the for_each on something that is not secret.",
    stays_open=True,
)


def find(rewrite: Rewrite) -> Iterator[Objection]:
    if marks := rewrite.fix.sensitive_result:
        yield from (Objection(text, is_note=True) for text in _open_points(rewrite.context, marks))


def _open_points(context: Context, marks: SensitiveResult) -> Iterator[str]:
    unmarked = (sink for sink in marks.root_outputs if sink not in marks.outputs_to_mark)
    if (sink := marks.rejected_by or next(unmarked, None)) and marks.mark is Mark.UNKNOWN:
        yield f"the plan fails at {place_of(context, sink)} if one of its vars is sensitive"
    if (sink := next(filter(_enters_unread_module, marks.sinks), None)) and marks.mark is Mark.SENSITIVE:
        name = ".".join(sink.block.address)
        yield f"its result is now sensitive, and {name} is not downloaded, so it may reject that"
    exported = (s for s in marks.outputs_to_mark if not s.module.callers and not shows_it_is_root(s.module))
    if sink := next(exported, None):
        yield f"a caller elsewhere that shows {place_of(context, sink)} must mark its own output too"


def _enters_unread_module(sink: Sink) -> bool:
    call = sink.module.call(sink.block.labels[0]) if sink.block.type == "module" else None
    if call is None or call.target or sink.attribute.name in ("count", "for_each", "depends_on"):
        return False
    from codemod.analysis.downloaded import modules_called

    return not modules_called(call)


CHECK = Check(T920, find)
