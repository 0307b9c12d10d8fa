"""Reports the pins that a person must raise or look at. None of them is written."""

from collections.abc import Iterator

from codemod.analysis.compatibility import pins, versions
from codemod.analysis.compatibility.versions import Version
from codemod.analysis.module import Module
from codemod.engine.changes import Changes
from codemod.engine.kinds import Batch, Explanation, Pass
from codemod.project.pins import pin_files
from codemod.results import Finding

T912 = Explanation(
    "T912",
    "A version pin could not be read",
    "Make sure that it selects a release that the new code runs on.",
    "A pin file is malformed or not UTF-8, or a workflow takes its version from a secret or a step's output. "
    "While a file is unreadable, no required_version is raised for its folders without --terraform-version.",
    "terraform_version: ${{ secrets.TERRAFORM_VERSION }}",
    "Mend the file, or compare the value with the module's required_version.",
)


def report_pins(batch: Batch, changes: Changes) -> None:
    minimums: dict[Module, Version] = {}
    for _, context, fix in batch.rewrites:
        minimums[context.module] = max(
            fix.minimum_version(context.module), minimums.get(context.module, versions.FUNCTIONS)
        )
    for module, minimum in minimums.items():
        for code, limit, message in _notes(module, minimum, batch.options.terraform_version):
            places = pin_files(module.workspace.repository).all_places(limit.source)
            changes.findings += [Finding(code, "note", place.path, place.line, message) for place in places]


def _notes(module: Module, minimum: Version, stated: str | None) -> Iterator[tuple[str, pins.VersionLimit, str]]:
    of_examples = pins.of_examples(module, minimum)
    for limit in (*pins.binding(module, minimum), *of_examples):
        if limit.source.problem:
            if limit.source.is_unreadable or minimum >= versions.REMOVED:
                yield "T912", limit, limit.source.problem
        elif stated:
            is_rewritten = limit.is_required_version or limit.follows_required_version
            if not is_rewritten and not limit.allows_between(*versions.stated_range(stated)):
                yield "T908", limit, f"still selects {limit.source.text}, not {stated}"
        elif limit in of_examples and limit.forbids(minimum):
            message = f"an example {limit.what_it_says}, and the new code needs {versions.show(minimum)}"
            yield "T908", limit, message


PASS = Pass(report_pins)
