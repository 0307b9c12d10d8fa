"""A run with --raise-pins or --vendor. Their edits are made in a private copy, and the migration is planned there.

So a copied module is migrated with its callers, exactly as if it had always been in the repository.
"""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache

from codemod.archived import TEMPLATE_DIR
from codemod.migration.carry_out import withheld
from codemod.migration.plan import Plan
from codemod.migration.private_copy import PrivateCopy
from codemod.migration.survey import Check, Survey
from codemod.programs.cancelling import private_folder
from codemod.project.confinement import also_reading
from codemod.project.files import is_within
from codemod.project.options import Options
from codemod.remote.decisions import PATH_CHANGES, Decisions
from codemod.remote.downloads import Downloads
from codemod.remote.sites import CallKey, Site, fetched, sites_in
from codemod.remote.upstream import Upstream
from codemod.results import Download, Finding, Migration

_STALE_TEXT = "T913"  # a copy's docs are its authors'


def migrations(survey: Survey, source: Callable[[Plan], Iterable[Migration]], check: Check) -> Iterator[Migration]:
    """All that the edits bear on comes last, as one Migration, so that it is saved together."""
    options = survey.plans[0].options
    with private_folder() as scratch:
        if options.download_folder:
            upstream = _shared_upstream(options.download_folder, options.engine)
        else:
            near = [folder for plan in survey.plans for folder in plan.scope.repository.folders]
            upstream = _upstream(scratch, options.engine, near)
        decisions, copy = _decided(survey, upstream, scratch, {})
        with also_reading(upstream.downloads.scratch, *copy.tops):
            staged = _survey_of(copy, survey) if copy.edits else survey
            sites = [site for plan in staged.plans for site in sites_in(plan.scope, plan.options)]
            sites = fetched([site for site in sites if site.is_asked_for], upstream)
            _show_downloads(sites)
            touched = {copy.at(os.path.dirname(path)) for path in copy.edits}
            touched |= {copy.at(outcome.module) for outcome in decisions.outcomes}
            together = []
            for migration in staged.local_migrations(source, {m.source for site in sites for m in site.users}):
                if touched.isdisjoint([*migration.modules, *(os.path.dirname(c.path) for c in migration.changes)]):
                    yield copy.translated(migration)
                else:
                    together.append(migration)
            together = [*check(together), *(_what_remains(site, decisions, copy) for site in sites)]
        joined = _joined(list(map(copy.translated, together)), decisions, copy)
        yield withheld(joined, "skipped") if _would_be_replaced([joined], decisions, survey) else joined


def _decided(
    survey: Survey, upstream: Upstream, scratch: str, refused: dict[CallKey, str]
) -> tuple[Decisions, PrivateCopy]:
    """Only a trial shows whether the template_dir blocks of a copy migrate. If not, it decides again without it."""
    with also_reading(upstream.downloads.scratch):
        sites = [site for plan in survey.plans for site in sites_in(plan.scope, plan.options)]
        decisions = Decisions(sites, upstream, refused)
        repositories = {top: plan.scope.repository for plan in survey.plans for top in plan.scope.tops}
        copy = PrivateCopy(tempfile.mkdtemp(dir=scratch), repositories, decisions.changes)
    if any(edit.is_new and TEMPLATE_DIR.encode() in (edit.new or b"") for edit in copy.edits.values()):
        with also_reading(*copy.tops):
            trial = list(map(copy.translated, _survey_of(copy, survey).local_migrations(iter)))
        if more := _would_be_replaced(trial, decisions, survey):
            return _decided(survey, upstream, scratch, refused | more)
    return decisions, copy


def _would_be_replaced(planned: Sequence[Migration], decisions: Decisions, survey: Survey) -> dict[CallKey, str]:
    """The calls whose copy keeps a template_dir. Its source_dir would change, which replaces it."""
    if all(plan.options.accepts(PATH_CHANGES) for plan in survey.plans):
        return {}
    reasons = {(f.path, f.line): f" ({f.cause}: {f.message})" for m in planned for f in m.findings if f.level == "left"}
    uses = (use for migration in planned for use in migration.uses if use.address.startswith(TEMPLATE_DIR))
    left = {use.module: use for use in uses if use.status != "migrated"}
    found = {}
    for key, folders in decisions.copied.items():
        if use := next(filter(None, map(left.get, folders)), None):
            why = reasons.get((use.path, use.line), "")
            found[key] = f"a copy has another path, which would replace {use.address}, as that does not migrate{why}"
    return found


def _upstream(folder: str, engine: str | None, near: Sequence[str]) -> Upstream:
    return Upstream(Downloads(os.path.realpath(tempfile.mkdtemp(prefix="modules-", dir=folder)), engine, near=near))


@cache
def _shared_upstream(folder: str, engine: str | None) -> Upstream:
    """One for each process of a bulk run. Its repositories share the downloads, and none chooses the engine."""
    return _upstream(folder, engine, near=())


def _survey_of(copy: PrivateCopy, survey: Survey) -> Survey:
    def options_for(targets: list[str]) -> Options:
        options = survey.options_for(list(map(copy.real, targets)))
        calls = (options.remote_calls or {}).items()
        moved = {copy.at(caller): {name: copy.at(path) for name, path in called.items()} for caller, called in calls}
        return options._replace(exclude_from=copy.inside(os.path.realpath(options.exclude_from)), remote_calls=moved)

    paths = list(map(os.path.realpath, survey.paths))
    new = {os.path.dirname(path) for path, edit in copy.edits.items() if edit.is_new}
    paths += sorted(folder for folder in new if not any(is_within(folder, path) for path in [*paths, *new - {folder}]))
    staged = Survey(list(map(copy.at, paths)), options_for)
    for plan in staged.plans:
        plan.prefix = copy.prefix
    return staged


def _show_downloads(sites: Sequence[Site]) -> None:
    """Lets the analysis read what was fetched. A call with a part that was not read must not look free."""
    for site in sites:
        if site.users or all(module.needs_provider is not None for module in site.modules):
            found = site.scope.repository.fetched.setdefault(site.call.caller, [])
            for module in (module for module in site.modules if module.needs_provider is not None):
                key = ".".join(call.name for call in module.chain if call.name)
                found.append(Download(key, module.source, "", module.folder, True))


def _what_remains(site: Site, decisions: Decisions, copy: PrivateCopy) -> Migration:
    """The outcome of a call that is still remote once the edits are made."""
    call, findings = site.call, []
    for module in site.modules:
        if module.needs_provider is None:
            message = f"{module.label} was not read: {module.problem}"
            findings.append(Finding("T208.download-failed", "left", call.path, call.line, message, module.address))
    if users := site.users:
        cause, reason = decisions.reasons.get((copy.real(call.caller), call.name), ("T203.uses-provider", ""))
        through = "" if users[0].top == site.modules[0].top else f" calls {users[0].label}, which"
        message = f"{site.modules[0].label}{through} uses the provider; {reason}".removesuffix("; ")
        findings.append(Finding(cause, "left", call.path, call.line, message, call.address))
    outcome = site.outcome("left" if users else "not read" if findings else "free")
    return Migration([], [], [], [], findings, remote=(outcome,))


def _joined(parts: Sequence[Migration], decisions: Decisions, copy: PrivateCopy) -> Migration:
    decided = {(outcome.module, outcome.address) for outcome in decisions.outcomes}
    rest = (one for part in parts for one in part.remote)
    copied = {path for path, edit in copy.edits.items() if edit.is_new}
    findings = [f for part in parts for f in part.findings if not (f.code == _STALE_TEXT and f.path in copied)]
    return Migration(
        sorted({module for part in parts for module in part.modules}),
        copy.with_edits(change for part in parts for change in part.changes),
        [use for part in parts for use in part.uses],
        [declaration for part in parts for declaration in part.declarations],
        findings + decisions.notes,
        tuple(verdict for part in parts for verdict in part.verdicts),
        (*decisions.outcomes, *(o for o in rest if o.action != "free" or (o.module, o.address) not in decided)),
    )
