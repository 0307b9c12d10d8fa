"""Reports the version files and workflows that a person must change or look at. None of them is written."""

from collections.abc import Iterator

from codemod.analysis.compatibility import version_limits, versions
from codemod.analysis.compatibility.versions import Version
from codemod.analysis.module import Module
from codemod.engine.changes import Changes
from codemod.engine.kinds import Batch, Pass
from codemod.project.pins import pin_files
from codemod.results import Finding


def report_version_files(batch: Batch, changes: Changes) -> None:
    minimums: dict[Module, Version] = {}
    for _, context, fix in batch.rewrites:
        minimums[context.module] = max(
            fix.minimum_version(context.module), minimums.get(context.module, versions.FUNCTIONS)
        )
    for module, minimum in minimums.items():
        for cause, limit, message in _notes(module, minimum, batch.options.terraform_version):
            places = pin_files(module.workspace.repository).all_places(limit.source)
            changes.findings += [Finding(cause, "note", place.path, place.line, message) for place in places]


def _notes(
    module: Module, minimum: Version, stated: str | None
) -> Iterator[tuple[str, version_limits.VersionLimit, str]]:
    of_examples = version_limits.of_examples(module, minimum)
    for limit in (*version_limits.binding(module, minimum), *of_examples):
        if limit.source.problem:
            if limit.source.is_unreadable or minimum >= versions.REMOVED:
                yield "T912.unknown-version", limit, limit.source.problem
        elif stated:
            is_rewritten = limit.is_required_version or limit.follows_required_version
            if not is_rewritten and not limit.allows_between(*versions.stated_range(stated)):
                yield "T908.version-file", limit, f"still selects {limit.source.text}, not {stated}"
        elif limit in of_examples and limit.forbids(minimum):
            message = f"an example {limit.what_it_says}, and the new code needs {versions.show(minimum)}"
            yield "T908.version-file", limit, message


PASS = Pass(report_version_files)
