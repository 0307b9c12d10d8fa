"""Finds where a block's result becomes sensitive. The provider's result never was, and a function's can be."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

from codemod.analysis.compatibility import versions
from codemod.analysis.dependencies.flow import Flow, Sink
from codemod.analysis.expressions.secrets import TEMPLATE_INPUTS, Sensitivity, sensitivity_of
from codemod.analysis.expressions.values import is_true, origins
from codemod.analysis.module import Module
from codemod.archived import TEMPLATE_FILE
from codemod.engine.context import Context
from codemod.hcl.nodes import Block, For, Ref
from codemod.hcl.scan import HclError
from codemod.lazy import cached_property
from codemod.project.files import is_within
from codemod.transforms.shared.plans.replacements import is_in_state

_DYNAMIC_TAKES_SENSITIVE = (1, 10, 0)


class NewSensitivity:
    """Where a block's result becomes sensitive. Few do, and only those are followed."""

    def __init__(self, context: Context, attributes: Sequence[str]) -> None:
        self.target, self.module, self.attributes = context.target, context.module, attributes
        self.context = context

    @cached_property
    def sensitivity(self) -> Sensitivity:
        return max(sensitivity_of(self.target.get(name), self.module) for name in TEMPLATE_INPUTS)

    @cached_property
    def sinks(self) -> list[Sink]:
        """The arguments that would become sensitive."""
        with suppress(HclError):  # unreadable code behind the vars only matters if there are any
            if self.sensitivity is Sensitivity.PLAIN:
                return []
        try:
            found = list(self._reached())
            return found + [sink for output in found for sink in self._once_declared_sensitive(output)]
        except HclError:
            if self.sensitivity is Sensitivity.SENSITIVE:
                raise
            return []

    @cached_property
    def in_state(self) -> list[Sink]:
        """The arguments of resources that surely become sensitive, and that the first plan therefore updates."""
        sinks = list(filter(is_in_state, self.sinks))
        return sinks if sinks and self.sensitivity is Sensitivity.SENSITIVE else []

    @cached_property
    def root_outputs(self) -> list[Sink]:
        """The outputs that would fail the plan if their module is run as a root module."""
        return list(filter(self._may_fail_as_root, self.sinks))

    @cached_property
    def outputs_to_declare(self) -> list[Sink]:
        """The outputs that gain `sensitive = true`.

        A needless one only hides a root module's output, but it can break external callers.
        """
        if not self.root_outputs:
            return []
        is_sure = self.sensitivity is Sensitivity.SENSITIVE
        return [s for s in self.root_outputs if is_sure or (not s.module.callers and shows_it_is_root(s.module))]

    @cached_property
    def partly_sensitive_output(self) -> Sink | None:
        """An output that a root module must declare sensitive, while external callers may need its other parts."""
        outputs = (sink for sink in self.root_outputs if not sink.whole and not shows_it_is_root(sink.module))
        output = next((sink for sink in outputs if not _is_list_of_results(sink)), None)
        return (
            output
            if output and self.target.kind == TEMPLATE_FILE and self.sensitivity is Sensitivity.SENSITIVE
            else None
        )

    @cached_property
    def rejecting(self) -> list[Sink]:
        """The arguments that take no sensitive value."""
        return list(filter(self._rejects, self.sinks))

    @property
    def rejected_by(self) -> Sink | None:
        return next(iter(self.rejecting), None)

    def _rejects(self, sink: Sink) -> bool:
        holder = sink.attribute.parent
        if sink.attribute.name != "for_each" or not sink.whole or sink.block.type == "import":
            return sink.block.type == "import"
        is_dynamic = isinstance(holder, Block) and holder.type == "dynamic"
        return holder is sink.block or (is_dynamic and not runs_at_least(self.context, _DYNAMIC_TAKES_SENSITIVE))

    def _reached(self) -> Iterator[Sink]:
        for name in self.attributes:
            yield from Flow(secret=True).from_attribute(self.module, self.target.address, name)

    def _once_declared_sensitive(self, sink: Sink) -> Iterator[Sink]:
        """The arguments in callers that become sensitive once a whole output has `sensitive = true`."""
        if not sink.whole and sink.block.type == "output" and sink.module.callers and self._may_fail_as_root(sink):
            yield from Flow(secret=True).from_output(sink.module, sink.block.labels[0])

    def _may_fail_as_root(self, sink: Sink) -> bool:
        module = sink.module
        if not _is_plain_output(sink):
            return False
        if not module.callers:
            return True
        # A wholly sensitive output is so for callers anyway, so declaring it needs no sign of a root module.
        may_be_run = sink.whole or shows_it_is_root(module) or module.test_files or _has_only_examples(module)
        if not may_be_run or module.workspace is not self.module.workspace:  # a downloaded module has its own
            return False
        return sensitivity_of(sink.attribute.value, module, as_root=True) is Sensitivity.SENSITIVE


def place_of(context: Context, sink: Sink) -> str:
    name = ".".join(sink.block.address) if sink.block.type == "output" else sink.attribute.name
    return f"{name} at {context.place(sink.attribute)}"


def shows_it_is_root(module: Module) -> bool:
    if module.looks_like_root:
        return True
    providers = module.blocks("provider") if not module.callers else []
    return any(block.labels != ("template",) and block.attributes.keys() - {"alias", "version"} for block in providers)


def _has_only_examples(module: Module) -> bool:
    return all(is_within(call.caller.path, module.path) for call in module.callers)


def runs_at_least(context: Context, release: versions.Version) -> bool:
    if stated := context.options.terraform_version:
        return versions.stated_range(stated)[0] >= release
    return versions.required(context.module).guarantees(release)


def _is_plain_output(sink: Sink) -> bool:
    is_value = sink.attribute.name == "value" and sink.block.type == "output"
    return is_value and not is_true(sink.module.argument(sink.block.address, "sensitive"))


def _is_list_of_results(sink: Sink) -> bool:
    """Whether an output is a plain list of results, with no keys or other parts that a caller could need."""
    values = [origin.node for origin in origins(sink.attribute.value, sink.module)]
    return sink.path == (None,) and all(
        (isinstance(value, For) and value.key is None)
        or (isinstance(value, Ref) and any("splat" in step.kind for step in value.steps))
        for value in values
    )
