"""What the records of a run come to: the data for its reports, and its exit code."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from codemod.bulk.errors import is_machine_fault
from codemod.bulk.forges.forge import CLOSED, MERGED
from codemod.bulk.graph.facts import distinct
from codemod.bulk.graph.order import MergeOrder
from codemod.bulk.listing import Listed
from codemod.bulk.workdir import Record
from codemod.report.fleet import FleetReport, Member, Need, Order
from codemod.report.risks import Blocker, RemoteModule, Row


def status(record: Record) -> str:
    """One of report.statuses.STATUSES."""
    if record.error:
        return "failed"
    if record.has_changes:
        is_decided = record.reached("pushed") and record.request_state in (MERGED, CLOSED)
        return record.request_state if is_decided else record.stage
    if record.summary.get("exit_code") or record.count("blocks"):
        return "unchanged"
    return "waiting" if record.waits else "nothing to do"


def exit_code(records: Collection[Record], *, exit_zero: bool) -> int:
    if any(is_machine_fault(record.error) for record in records):
        return 2
    if any(record.error for record in records):
        return 1
    is_unfinished = any(record.needs_a_person or status(record) == CLOSED for record in records)
    return int(is_unfinished and not exit_zero)


def fleet_report(records: Mapping[Listed, Record], order: MergeOrder) -> FleetReport:
    waves = {entry: number for number, wave in enumerate(order.waves, 1) for entry in wave}
    members = [member(entry, record, waves.get(entry)) for entry, record in records.items()]
    names = [[entry.name for entry in group] for group in (*order.waves, order.circle)]
    needs = {
        entry.name: [Need(other.name, is_pinned) for other, is_pinned in used.items()]
        for entry, used in order.needs.items()
    }
    return FleetReport(members, Order(names[:-1], names[-1], needs))


def member(entry: Listed, record: Record, wave: int | None = None) -> Member:
    risks = list(dict.fromkeys([*record.risks_to_callers, *record.risks]))
    warnings = [risk.sentence for risk in risks]
    if _is_withdrawn(record):
        warnings.append(f"Do not merge its branch {record.branch}, which was pushed before this risk was known.")
    pins = [f"{pin.path}: {pin.sentence}" for pin in distinct(record.raised)]
    unlisted = [f"{c['path']}: {c['address']} takes {c['source']} at {c['new']}" for c in record.remote_calls("raised")]
    row = Row(
        entry.name,
        status(record),
        record.summary,
        wave=wave,
        uses=record.dependencies,
        waits_for=list(dict.fromkeys(Blocker(wait.chain[0], wait.reason) for wait in record.waits)),
        notes=pins + warnings,
        error=record.error,
        pull_request=record.pull_request,
        request_state=record.request_state,
        uninspected=[RemoteModule(call.source, call.path, call.line) for call in record.uninspected],
    )
    details = {
        "branch": record.branch if record.commit else None,
        "commit": record.commit or None,
        "merged_pull_requests": record.merged_requests,
        "waiting_for": [wait._asdict() for wait in record.waits],
        "raised_pins": [pin._asdict() for pin in record.raised],
        "caller_risks": [risk._asdict() for risk in risks],
    }
    return Member(row, f"results/{entry.id}", details, warnings, pins + unlisted)


def _is_withdrawn(record: Record) -> bool:
    """Whether its branch migrates a block that a caller has since shown to be unsafe."""
    return bool(record.pushed and record.risks_to_callers and not record.has_changes and not record.error)
