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
    floors: dict[Module, Version] = {}
    for _, context, fix in batch.rewrites:
        floors[context.module] = max(fix.floor(context.module), floors.get(context.module, versions.FUNCTIONS))
    for module, floor in floors.items():
        for code, pin, message in _notes(module, floor, batch.options.terraform_version):
            places = pin_files(module.workspace.repository).all_places(pin.source)
            changes.findings += [Finding(code, "note", place.path, place.line, message) for place in places]


def _notes(module: Module, floor: Version, stated: str | None) -> Iterator[tuple[str, pins.Pin, str]]:
    of_examples = pins.of_examples(module, floor)
    for pin in (*pins.binding(module, floor), *of_examples):
        if pin.source.problem:
            if pin.source.is_unreadable or floor >= versions.REMOVED:
                yield "T912", pin, pin.source.problem
        elif stated:
            is_rewritten = pin.is_required_version or pin.follows_required_version
            if not is_rewritten and not pin.allows_between(*versions.stated_range(stated)):
                yield "T908", pin, f"still selects {pin.source.text}, not {stated}"
        elif pin in of_examples and pin.forbids(floor):
            message = f"an example {pin.what_it_says}, and the new code needs {versions.show(floor)}"
            yield "T908", pin, message


PASS = Pass(report_pins)
