"""What the migration of the releases that a repository pins would do to that repository.

So a caller learns of its risk whichever shard or run migrated the library, and also if a person did. A plan for each
caller and release is slow and rarely finds anything, so wider plans come first: one of the whole fleet, and then one
for each release that is still in doubt.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial

from codemod.bulk.graph.facts import CallerRisk
from codemod.bulk.graph.fleet import Fleet, OptionsFor
from codemod.bulk.graph.joined import JoinedCode
from codemod.bulk.graph.joint_plan import RISK_CODES, JointPlan
from codemod.bulk.listing import Listed
from codemod.bulk.once import once
from codemod.migration.config import ConfigError
from codemod.migration.survey import Survey
from codemod.project.confinement import confined_to
from codemod.project.files import enclosing_repository

Users = Mapping[str, set[str]]  # the modules that use the provider, by the checkout of their release


def risks_as_caller(entry: Listed, fleet: Fleet, options_for: OptionsFor) -> list[CallerRisk]:
    code, users = _with_pinned_code([entry], fleet)
    if not users:
        return []
    folder = os.path.join(fleet.scratch, "cleared")
    harmless = set(once(folder, "releases", partial(_harmless_releases, fleet, options_for), if_cut_short=[]))
    risks = []
    for release in (release for release in users if release not in harmless):
        clear = partial(_callers_at_no_risk, release, fleet, options_for)
        own_folder = os.path.join(folder, os.path.relpath(release, fleet.scratch))
        if entry.id not in once(own_folder, "callers", clear, if_cut_short=[]):
            plan = JointPlan(release, sorted(users[release]), partial(options_for, release), code)
            with suppress(ConfigError):  # the library's own row reports it
                plan.migrations()
            risks += plan.risks
    return list(dict.fromkeys(risks))


def _harmless_releases(fleet: Fleet, options_for: OptionsFor) -> list[str]:
    """Those of which one plan, of every release with every caller, has nothing to say that could be a risk."""
    code, users = _with_pinned_code(_cloned(fleet.shard, fleet), fleet)
    if len(users) == 1:  # the plan for that release is the same
        return []
    in_doubt = set()
    with confined_to(*code.names), suppress(ConfigError):
        survey = Survey(
            sorted(folder for folders in users.values() for folder in folders),
            lambda targets: options_for(enclosing_repository(targets[0]), targets)._replace(
                remote_calls=code.remote_calls
            ),
        )
        for migration in survey.migrations():
            for finding in (f for f in migration.findings if f.level != "note" or f.code in RISK_CODES):
                is_of_one_block = finding.address and (release := enclosing_repository(finding.path)) in users
                if is_of_one_block and any(use.address == finding.address for use in migration.uses):
                    in_doubt.add(release)
                else:
                    in_doubt.update(map(enclosing_repository, migration.modules) if migration.modules else users)
        return [release for release in users if release not in in_doubt]
    return []


def _callers_at_no_risk(release: str, fleet: Fleet, options_for: OptionsFor) -> list[str]:
    """One plan with all the callers of a release spares each its own, if it finds nothing in the way."""
    callers = [caller for caller in _cloned(fleet.shard, fleet) if _reaches(caller, release, fleet)]
    if len(callers) > 1:
        code, users = _with_pinned_code(callers, fleet)
        plan = JointPlan(release, sorted(users[release]), partial(options_for, release), code)
        with suppress(ConfigError):
            findings = [finding for migration in plan.migrations() for finding in migration.findings]
            if not plan.risks and all(finding.level == "note" for finding in findings):
                return [caller.id for caller in callers]
    return []


def _cloned(entries: Iterable[Listed], fleet: Fleet) -> list[Listed]:
    return [entry for entry in entries if entry in fleet.heads]


def _reaches(caller: Listed, release: str, fleet: Fleet) -> bool:
    closures = (fleet.dependencies.closure(module) for _, module in fleet.calls_that_need_the_provider(caller))
    return any(pinned.top == release and pinned.users for closure in closures for pinned in closure.obstacles)


def _with_pinned_code(callers: Iterable[Listed], fleet: Fleet) -> tuple[JoinedCode, Users]:
    code, calls, users = JoinedCode(), [], dict[str, set[str]]()
    for caller in callers:
        for call, module in fleet.calls_that_need_the_provider(caller):
            code.names[top := fleet.code_of(caller)] = caller.name
            calls.append((call.folder_in(top), call.name, module))
    for pinned in fleet.dependencies.join(code, calls):
        if pinned.users:
            users.setdefault(pinned.top, set()).update(pinned.users)
    return code, users
