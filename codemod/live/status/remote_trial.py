"""Asks what `codemod apply` would do with a call of a remote module, so that no advice leads in a circle."""

from __future__ import annotations

import threading

from codemod.archived import TEMPLATE_DIR
from codemod.lazy import cached_property
from codemod.live.status.reasons import Remedy
from codemod.migration.survey import Survey
from codemod.remote.calls import Call
from codemod.remote.decisions import PATH_CHANGES, Decisions
from codemod.remote.sites import Site, sites_in
from codemod.remote.upstream import Upstream

_SEE_THE_CHANGE = "`codemod rehearse --vendor --assume T209` shows what a copy would change"


class RemoteTrial:
    """Threads may share it."""

    def __init__(self, survey: Survey) -> None:
        self._survey, self._lock = survey, threading.Lock()
        self._answers: dict[tuple[str, int, str], tuple[Remedy, str]] = {}

    @cached_property
    def _sites(self) -> list[Site]:
        return [site for plan in self._survey.plans for site in sites_in(plan.scope, plan.options)]

    def remedy(self, call: Call, upstream: Upstream, *, may_raise: bool) -> tuple[Remedy, str]:
        """With a clause that says why, if it is left to a person."""
        place = call.path, call.line, call.name
        with self._lock:
            if place not in self._answers:
                sites = (site for site in self._sites if site.place == place)
                asking = [s._replace(options=s.options._replace(raise_pins=may_raise, vendor=True)) for s in sites]
                decisions = Decisions(asking, upstream, {})
                why = self._why_not_copied(call, upstream) if _copies_a_template_dir(decisions) else ""
                self._answers[place] = ("by hand", f"{why}. {_SEE_THE_CHANGE}") if why else _remedy_of(decisions)
            return self._answers[place]

    def _why_not_copied(self, call: Call, upstream: Upstream) -> str:
        """Only the whole migration shows whether a template_dir of the copy stays, and with it the call."""
        saved, engine = self._survey.options_for, upstream.downloads.engine.name
        survey = Survey([call.caller], lambda targets: saved(targets)._replace(vendor=True, engine=engine, jobs=1))
        findings = (finding for migration in survey.migrations() for finding in migration.findings)
        own = [one for one in findings if (one.cause, one.path, one.address) == (PATH_CHANGES, call.path, call.address)]
        return own[0].message.partition("; ")[2] if own else ""  # what follows the name of the module


def _copies_a_template_dir(decisions: Decisions) -> bool:
    return any(change.is_new and TEMPLATE_DIR.encode() in (change.new or b"") for change in decisions.changes)


def _remedy_of(decisions: Decisions) -> tuple[Remedy, str]:
    if decisions.outcomes:
        return "vendor" if decisions.copied else "raise-pins", ""
    for cause, why in decisions.reasons.values():
        return "by hand", f"{why}. {_SEE_THE_CHANGE}" if cause == PATH_CHANGES else why
    return "by hand", "`codemod apply` does not reach its call, or finds the release that `init` installed free"
