"""Notes where a sensitive result may fail a plan, in code that the repository does not show."""

from collections.abc import Iterator

from codemod.analysis.dependencies.flow import Sink
from codemod.analysis.expressions.secrets import Sensitivity
from codemod.engine.context import Context
from codemod.engine.facts import SensitiveResult
from codemod.engine.kinds import Check, Objection, Rewrite
from codemod.transforms.shared.sensitive.new_sensitivity import place_of, shows_it_is_root


def find(rewrite: Rewrite) -> Iterator[Objection]:
    if result := rewrite.fix.sensitive_result:
        yield from (Objection(text, is_note=True, cause=cause) for cause, text in _open_points(rewrite.context, result))


def _open_points(context: Context, result: SensitiveResult) -> Iterator[tuple[str, str]]:
    undeclared = (sink for sink in result.root_outputs if sink not in result.outputs_to_declare)
    if (sink := result.rejected_by or next(undeclared, None)) and result.sensitivity is Sensitivity.UNKNOWN:
        yield "T920.unknown-var", f"the plan fails at {place_of(context, sink)} if one of its vars is sensitive"
    if (
        sink := next(filter(_enters_unread_module, result.sinks), None)
    ) and result.sensitivity is Sensitivity.SENSITIVE:
        name = ".".join(sink.block.address)
        yield "T920.remote-module", f"its result is now sensitive, which {name} may reject: it is not downloaded"
    exported = (s for s in result.outputs_to_declare if not s.module.callers and not shows_it_is_root(s.module))
    if sink := next(exported, None):
        text = f"an external caller that passes on {place_of(context, sink)} needs `sensitive = true` on its own output"
        yield "T920.external-caller", text


def _enters_unread_module(sink: Sink) -> bool:
    call = sink.module.call(sink.block.labels[0]) if sink.block.type == "module" else None
    if call is None or call.target or sink.attribute.name in ("count", "for_each", "depends_on"):
        return False
    from codemod.analysis.downloaded import modules_called

    return not modules_called(call)


CHECK = Check("T920.unknown-var", find)
