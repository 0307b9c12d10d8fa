"""codemod verify --plan: accepts what the migration explains in the user's own plan, and nothing else."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from codemod.archived import PROVIDER_SOURCE, TEMPLATE_DIR
from codemod.live.plan.files import Takeover, has_migrated_form, keeps_mode, matches_file_here
from codemod.live.plan.leftover_state import StateUnknown, leftover
from codemod.live.plan.model import BadPlan, Change, Path, PlanFile, read_plan, spell
from codemod.project.files import LOCK_FILE
from codemod.report.summary import plural
from codemod.report.terminal import Screen, printable

_MOST_NAMED = 8
_WHY_REPLACED = {
    "replace_because_tainted": "it is tainted",
    "replace_by_request": "-replace asks for it",
    "replace_by_triggers": "of replace_triggered_by",
}
_NEW_FILE = f"new in place of a {TEMPLATE_DIR}"
_UNKNOWN = "known only after apply"
_PARTS_NOT_CHECKED = {"deferred_changes": "it defers some changes", "action_invocations": "it invokes actions"}


class Judgement(NamedTuple):
    address: str
    is_explained: bool
    text: str


def run(path: str) -> int:
    """Prints the report and returns the exit code."""
    try:
        plan = read_plan(path)
        judgements = judge(plan)
        with _expecting_a_plan():
            is_state_left, advice = _advice_on_state(plan)
    except BadPlan as problem:
        Screen(err=True).write(printable(f"Error: {path}: {problem}."))
        return 2
    Screen().write("\n".join(map(printable, [*_report(judgements), *advice])))
    return int(is_state_left or not all(judgement.is_explained for judgement in judgements))


def _advice_on_state(plan: PlanFile) -> tuple[bool, list[str]]:
    """Whether state still needs the provider although the plan will not be applied, and the lines that say so."""
    try:
        left = leftover(plan)
    except StateUnknown:
        return False, [f"State was not found here, and may still need {PROVIDER_SOURCE}. `codemod state` tells."]
    if left is None:
        return False, []
    sign = (
        f"it lists {_some(left.addresses)}" if left.addresses else f"{LOCK_FILE} lists it, and the code does not use it"
    )
    lines = [
        f"But state still needs {PROVIDER_SOURCE}: {sign}.",
        "A plan without changes is not applied, so that stays. Run `codemod state --apply`, then `terraform init`.",
    ]
    return True, lines


@contextmanager
def _expecting_a_plan() -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, AttributeError, RecursionError):
        raise BadPlan("its parts are not those that `terraform show -json` writes") from None


def judge(plan: PlanFile, *, compares_files: bool = True) -> list[Judgement]:
    """Judges each change. With `compares_files`, new files are compared with those under the current folder."""
    with _expecting_a_plan():
        files = Takeover(plan, compares_files)
        found = [judgement for change in plan.resources for judgement in _judge_resource(plan, files, change)]
        found += [_judge_output(change) for change in plan.outputs if change.actions != ("no-op",)]
        return found + list(_judge_drift(plan, files)) + list(_judge_extent(plan))


def _judgement(change: Change, is_explained: bool, text: str) -> Judgement:
    """Names the block for a change that is accepted, and the instance for a problem."""
    return Judgement(change.block if is_explained else change.address, is_explained, text)


def _judge_resource(plan: PlanFile, files: Takeover, change: Change) -> Iterator[Judgement]:
    if change.change.get("importing") is not None:
        yield Judgement(change.address, False, "imported")
    if change.actions != ("no-op",):
        is_explained, text = _judge_action(plan, files, change)
        if not is_explained and change.address in plan.drift:
            text += " (it also changed outside Terraform)"
        yield _judgement(change, is_explained, text)
    elif change.resource.get("previous_address"):
        yield Judgement(change.block, True, "moved in state, with the same values")


def _judge_action(plan: PlanFile, files: Takeover, change: Change) -> tuple[bool, str]:
    actions = change.actions
    if change.resource.get("mode") == "data" and actions == ("read",):
        return True, "read during apply; what uses it is checked on its own"
    if change.resource.get("mode") == "ephemeral" and actions == ("open",):
        return True, "ephemeral, so it is opened in every run"
    if change.is_template and actions in (("forget",), ("delete",)):
        return _judge_leaving(files, change, is_destroyed=actions == ("delete",))
    if actions == ("create",):
        return _judge_creation(plan, files, change)
    if actions == ("update",):
        if differences := _describe(*change.differences()):
            return False, f"updated: {differences}"
        if change.change.get("before_sensitive") != change.change.get("after_sensitive"):
            return True, "the same values; only what is sensitive changes"
        return False, "updated, and the plan does not show in what"
    if len(actions) == 2 and "create" in actions:
        return False, _describe_replacement(change)
    return False, {("delete",): "destroyed", ("forget",): "forgotten"}.get(
        actions, "an action that this release does not know"
    )


def _judge_leaving(files: Takeover, change: Change, *, is_destroyed: bool) -> tuple[bool, str]:
    if change.resource["type"] == TEMPLATE_DIR:
        if is_destroyed:
            return (
                False,
                "destroyed, which deletes its whole destination_dir: run `codemod state --apply` and plan again",
            )
        if not files.is_taken_over(change):
            return False, "forgotten, but no local_file is in its destination_dir"
    return True, "leaves state; nothing is deleted"


def _judge_creation(plan: PlanFile, files: Takeover, change: Change) -> tuple[bool, str]:
    if not change.is_of("local", "local_file", "local_sensitive_file"):
        return False, "created"
    inputs = {"filename", "content", "content_base64", "sensitive_content", "source"}
    unknown: list[Path] = [(name,) for name in sorted(inputs) if change.change.get("after_unknown", {}).get(name)]
    if (lost := plan.drift.get(change.address)) and lost.actions == ("delete",):
        differences = _describe(change.differences(lost.before)[0], unknown)
        return not differences, "gone or edited here, and written again" + (
            f": {differences}" if differences else " as it was"
        )
    if not has_migrated_form(plan, change):
        return False, f"created, and not in the form that replaces a {TEMPLATE_DIR}"
    if unknown:
        return False, f"created: {_describe([], unknown)}"
    if files.is_outside_old_folders(change):
        return False, f"created: filename is in no destination_dir of a {TEMPLATE_DIR}"
    matches = matches_file_here(change) if files.is_on_disk else None
    if matches is None:
        return True, f"{_NEW_FILE}; no old file is here to compare with"
    if not matches:
        return False, "created: content differs from the file that is here"
    if not keeps_mode(change, change.after["filename"]):
        return False, "created: file_permission differs from the mode of the file that is here"
    return True, f"{_NEW_FILE}, with the bytes of the file that is here"


def _describe_replacement(change: Change) -> str:
    if reason := _WHY_REPLACED.get(change.resource.get("action_reason", "")):
        return f"replaced, because {reason}"
    changed, unknown = change.differences()
    # Whatever the provider computes is unknown in any replacement, so only the causes are worth naming.
    causes = {path[0] for path in change.change.get("replace_paths") or []}
    forcing = _describe(*([path for path in paths if causes & set(path[:1])] for paths in (changed, unknown)))
    differences = forcing or _describe(changed, [] if changed else unknown)
    return f"replaced: {differences}" if differences else "replaced"


def _judge_output(change: Change) -> Judgement:
    changed, unknown = change.differences()
    if change.actions == ("update",) and not changed and not unknown:
        return Judgement(change.address, True, "the same value; only its type or whether it is sensitive changes")
    inside_value: list[list[Path]] = [[("value", *path) for path in paths] for paths in (changed, unknown)]
    text = {("create",): "added", ("delete",): "removed"}.get(change.actions) or _describe(*inside_value)
    return Judgement(change.address, False, text or "an action that this release does not know")


def _judge_drift(plan: PlanFile, files: Takeover) -> Iterator[Judgement]:
    acted_on = {change.address for change in plan.resources if change.actions != ("no-op",)}
    old_folders = set(plan.old_folders)
    for change in plan.drift.values():
        if change.address in acted_on or change.actions == ("no-op",):
            continue
        if change in old_folders:
            yield _judgement(change, *_judge_leaving(files, change, is_destroyed=False))
        elif _is_shown(plan, change):
            yield Judgement(change.block, True, "changed outside Terraform; the plan leaves it so")


def _is_shown(plan: PlanFile, drift: Change) -> bool:
    """Whether Terraform shows this drift. It hides what nothing reads, such as a null that became an empty list."""
    if plan.document["format_version"] in ("0.1", "0.2", "1.0"):
        return True  # before Terraform 1.2 a plan shows all of it
    changed = drift.differences()[0]
    read = plan.relevant.get(drift.address, []) + plan.relevant.get(drift.block, [])
    return any(path[: len(other)] == other[: len(path)] for path in changed for other in read)


def _judge_extent(plan: PlanFile) -> Iterator[Judgement]:
    whole = "Plan without -target, -exclude or -refresh-only"
    if left_out := plan.left_out():
        yield Judgement("the plan", False, f"it leaves out {_some(left_out)}. {whole}")
    elif plan.document.get("complete") is False:
        yield Judgement("the plan", False, f"it is marked incomplete. {whole}")
    yield from (
        Judgement("the plan", False, text) for key, text in _PARTS_NOT_CHECKED.items() if plan.document.get(key)
    )


def _describe(changed: Sequence[Path], unknown: Sequence[Path]) -> str:
    parts = []
    for paths, one, many in ((changed, "changes", "change"), (unknown, f"is {_UNKNOWN}", f"are {_UNKNOWN}")):
        if paths:
            parts.append(f"{_some([spell(path) or 'its value' for path in paths])} {many if paths[1:] else one}")
    return "; ".join(parts)


def _some(names: Sequence[str]) -> str:
    rest = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")


def _report(judgements: list[Judgement]) -> Iterator[str]:
    accepted = Counter(judgement for judgement in judgements if judgement.is_explained)
    problems = [judgement for judgement in judgements if not judgement.is_explained]
    if accepted:
        yield "Accepted:"
        for (address, _, text), count in accepted.items():
            yield f"  {address}{f' ({count:,} instances)' if count > 1 else ''}: {text}"
        yield ""
    if not problems:
        yield "The migration explains this plan." if accepted else "The plan changes nothing."
        return
    yield "Not explained by the migration:"
    yield from (f"  {address}: {text}" for address, _, text in problems)
    yield ""
    if any(_UNKNOWN in problem.text for problem in problems):
        yield "An unknown value may turn out the same. If it waits for the new files, apply those first:"
        files = (address for address, _, text in accepted if text.startswith(_NEW_FILE))
        targets = [shlex.quote(f"-target={address}") for address in dict.fromkeys(files)]
        yield f"  terraform apply {' '.join(targets) or '-target=ADDRESS'}"
    yield f"{plural(len(problems), 'change')} to look at. A plan of the old code shows which were already pending."
