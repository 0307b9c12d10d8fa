"""One repository's migration in words: the commit message and the pull request's text."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Mapping, Sequence

from codemod.bulk.graph.facts import CallerRisk, RaisedPin, distinct
from codemod.bulk.publish.steps import Change, install_step
from codemod.bulk.workdir import Record
from codemod.live.stacks.stack import Stack
from codemod.project.files import is_within, relative
from codemod.report.fleet import PIN_ADVICE, Need
from codemod.report.markdown import code, numbered, one_line, table
from codemod.report.sections import place
from codemod.report.summary import Summary, plural
from codemod.results import Finding, Use, Verdict
from codemod.transforms import REGISTRY

TITLE = "Move off the archived hashicorp/template provider"

_TABLE_CHARACTERS = 4000  # all the tables together stay within GitHub's 65,536 for a description
_LINES_IN_A_COMMIT = 30
_WHY = (
    "HashiCorp has archived the `hashicorp/template` provider. It gets no fixes and has no build for Apple silicon, "
    "where `terraform init` fails for any code that needs it. Terraform's own functions and maintained providers do "
    "the same work. This change was made by `codemod`, a tool that moves code over to them. It is meant to render the "
    "same bytes as before, so that a plan replaces nothing."
)
_RAISED_OR_COPIED = ("T941", "T942")
_NOTE_COLUMNS = ("Where", "Block", "Note", "Next step")
_RISK = (
    "The analysis of this code together with other repositories found the following. Check it in a plan of the "
    "calling root module before that takes the new release."
)


def _section(heading: str, columns: Sequence[str], rows: Sequence[Sequence[str]], intro: str = "") -> list[str]:
    return [f"## {heading}", *filter(None, [intro]), table(columns, rows, limit=_TABLE_CHARACTERS)] if rows else []


def _risk_section(risks: Sequence[CallerRisk]) -> list[str]:
    rows = [[code(r.library), code(r.block), f"{r.cause or r.code} {code(r.message)}"] for r in dict.fromkeys(risks)]
    return _section("Risks between repositories", ["Module from", "Block", "Risk"], rows, _RISK)


def _pin_sections(pins: Sequence[RaisedPin]) -> list[str]:
    rows = [[code(f"{p.path}:{p.line}"), *map(code, (p.address, p.repository, p.old, p.new))] for p in distinct(pins)]
    intro = "Each module moves to its lowest release that no longer needs the provider."
    parts = _section("Pins raised", ["Where", "Call", "Module from", "Was", "Now"], rows, intro)
    moves = {(pin.repository, pin.old, pin.new): pin for pin in pins}.values()
    commits = [[code(f"{pin.repository} {pin.new}"), cell] for pin in moves for cell in _commits(pin, code)]
    intro = "The new releases hold these commits. Any of them can change a plan, and none was checked here."
    return parts + _section("Commits that come with them", ["Release", "Commit"], commits, intro)


def _commits(pin: RaisedPin, spell: Callable[[str], str]) -> list[str]:
    more = pin.commit_count - len(pin.commits)
    return [spell(line[:120]) for line in pin.commits] + ([f"and {more:,} older ones"] if more else [])


def _change(record: Record, pins: Sequence[RaisedPin]) -> Change:
    """What raising these pins asks of the reader."""
    return Change(
        record.base,
        has_root_modules=bool(record.root_modules),
        is_library=record.is_library,
        changes_remote_modules=bool(pins),
        destroys_folder=any(pin.destroys_folder for pin in pins),
        lock_entries=[entry for pin in pins for entry in pin.lock_entries],
    )


def _step_section(change: Change) -> list[str]:
    steps = change.steps
    if any("`codemod " in text for text in (*steps, change.remark)):
        steps = [install_step(), *steps]
    return ["## Steps", numbered(steps), *filter(None, [change.remark])]


def pins_text(pins: Sequence[RaisedPin], record: Record) -> str:
    """A comment for a pull request that is open already."""
    parts = [*_step_section(_change(record, pins)), *_pin_sections(pins), *_risk_section(record.risks)]
    return "\n\n".join(["This branch now also raises pins.", *parts]) + "\n"


def merge_first(needs: Sequence[Need], pull_requests: Mapping[str, str]) -> str:
    """The end of a pull request whose repository waits for others. `pull_requests` has theirs, by name."""
    if not needs:
        return ""
    lines = [
        f"- {code(name)}{' (pinned)' if is_pinned else ''} {pull_requests.get(name, '')}".rstrip()
        for name, is_pinned in needs
    ]
    advice = [PIN_ADVICE] if any(need.is_pinned for need in needs) else []
    return "\n\n".join(["\n## Merge first", "This code uses modules from:", "\n".join(lines), *advice]) + "\n"


class Description:
    """`top` is the clone. `stacks` are those of the root modules that run the changed code."""

    def __init__(self, summary: Summary, top: str, record: Record, stacks: Sequence[Stack] = ()) -> None:
        self.summary, self.top, self.record, self.stacks = summary, top, record, stacks

    @property
    def _remote_notes(self) -> list[Finding]:
        return [note for note in self.summary.at_level("note") if note.code in _RAISED_OR_COPIED]

    def _place(self, item: Use | Finding | Verdict) -> str:
        return place(item.path, item.line, self.top)

    def _where(self, item: Use | Finding | Verdict) -> list[str]:
        return [code(self._place(item)), code(item.address)]

    def _explained(self, findings: Sequence[Finding]) -> list[list[str]]:
        return [[*self._where(f), f"{f.cause} {code(f.message)}", REGISTRY.next_step(f)] for f in findings]

    def _outcome(self) -> str:
        summary, record, counts = self.summary, self.record, self.summary.counts
        if not (summary.uses or summary.changes or summary.exit_code or record.waits):
            return "Nothing to do in this repository's own code." if record.uninspected else "Nothing to do."
        parts = [f"migrates {counts['migrated']} of {plural(len(summary.uses), 'block')}"] if summary.uses else []
        if removed := sum(declaration.removed for declaration in summary.declarations):
            parts.append(f"removes {plural(removed, 'declaration')} of the provider")
        if raised := len(distinct(record.raised)) + len({(call.path, call.line) for call in summary.calls("raised")}):
            parts.append(f"raises {plural(raised, 'module pin')}")
        if copies := {call.new for call in summary.calls("vendored")}:
            parts.append(f"copies {plural(len(copies), 'remote module')} into the repository")
        done = " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
        sentences = [done.capitalize() + "."] if parts else []
        left = {finding.code for finding in summary.at_level("left")}
        if left - {"T902"} or counts["migrated"] < len(summary.uses) or removed < len(summary.declarations):
            sentences.append("The provider is still needed for what is left.")
        if record.waits:
            sentences.append("Remote modules still need the provider.")
        if "T902" in left:
            sentences.append("Some code still needs Terraform's own 0.12 upgrade.")
        return " ".join(sentences)

    def _change(self) -> Change:
        change = _change(self.record, self.record.raised)
        copied = {file.path for file in self.summary.changes if file.is_new}  # which have no old code to compare with
        return change._replace(
            migrates_blocks=any(use.path not in copied for use in self.summary.with_status("migrated")),
            changes_remote_modules=change.changes_remote_modules or any(call.new for call in self.summary.remote),
            lock_entries=[
                *change.lock_entries,
                *(entry for call in self.summary.remote for entry in call.lock_entries),
            ],
            destroys_folder=change.destroys_folder or any(f.code == "T404" for f in self.summary.at_level("note")),
        )

    def commit_message(self) -> str:
        def section(heading: str, lines: Sequence[str]) -> list[str]:
            shown = [f"- {one_line(line)[:500]}" for line in lines[:_LINES_IN_A_COMMIT]]
            shown += [f"- and {len(lines) - len(shown):,} more"] if len(lines) > len(shown) else []
            return ["\n".join([heading, *shown])] if lines else []

        summary, top, at = self.summary, self.top, self._place
        changed = [f"{relative(u.path, top)}: {u.address} -> {u.becomes}" for u in summary.with_status("migrated")]
        changed += [f"{relative(note.path, top)}: {note.message}" for note in summary.required_version_changes]
        changed += [f"{pin.path}: {pin.sentence}" for pin in distinct(self.record.raised)]
        changed += [f"{at(note)}: {note.address}: {note.message}" for note in self._remote_notes]
        left = [f"{at(f)}: {f'{f.cause} {f.address}'.strip()}: {f.message}" for f in summary.at_level("left")]
        left += [f"{at(use)}: {use.address}: {use.status}" for use in summary.with_status("skipped", "ignored")]
        parts = [TITLE, textwrap.fill(self._outcome(), 72), *section("Changed:", changed), *section("Left:", left)]
        return "\n\n".join([*parts, textwrap.fill(" ".join(self._change().steps), 72)])

    def pull_request(self) -> str:
        summary, record = self.summary, self.record
        parts = [self._outcome()]
        if summary.changes:
            parts += ["## Why", _WHY, *_step_section(self._change())]
        parts += _risk_section([*record.risks_to_callers, *record.risks])
        if summary.changes:
            parts += self._stacks()
        parts += [*self._changes(), *_pin_sections(record.raised), *self._proof(), *self._remains()]
        return "\n\n".join(parts) + "\n"

    def _stacks(self) -> list[str]:
        def files(stack: Stack) -> str:
            """A KEY=VALUE setting is left out, as it may be a secret."""
            paths = (path for path in (*stack.backend_config, *stack.var_files) if is_within(path, self.top))
            return ", ".join(code(relative(path, self.top)) for path in paths)

        rows = [[code(stack.name), code(relative(stack.root.path, self.top)), files(stack)] for stack in self.stacks]
        intro = (
            "These states hold the changed code. `--stack NAME` narrows a command to one. If one is missing, add it to "
            "`.codemod.toml`: `codemod stacks` prints the form."
        )
        return _section("Stacks", ["Stack", "Root module", "Backend and var files"], rows, intro)

    def _changes(self) -> list[str]:
        summary = self.summary
        migrated = [
            [*self._where(use), code(use.replacement) if use.replacement else use.becomes]
            for use in summary.with_status("migrated")
        ]
        gone = [[code(relative(d.path, self.top)), code(d.what), "removed"] for d in summary.declarations if d.removed]
        constraints = [[code(self._place(note)), code(note.message)] for note in summary.required_version_changes]
        changes = _section("Changes", ["Where", "Was", "Now"], migrated + gone)
        remote = [[*self._where(note), code(note.message)] for note in self._remote_notes]
        unproved = "A later release can change a plan, and none was checked here. Only `codemod rehearse` proves it."
        intro = unproved if summary.calls("raised") else ""
        changes += _section("Remote modules", ["Where", "Call", "Change"], remote, intro)
        return _section("Minimum versions raised", ["Where", "Change"], constraints) + changes

    def _proof(self) -> list[str]:
        summary, parts = self.summary, []
        if summary.verdicts:
            totals = f"The engine compared the old and the new code on sample values: {summary.verdict_totals}."
            parts = ["## What was proved", totals]
            if doubts := [[*self._where(v), v.result, code(v.detail)] for v in summary.verdicts if v.result != "same"]:
                parts.append(table(["Where", "Block", "Result", "Detail"], doubts, limit=_TABLE_CHARACTERS))
        elif summary.counts["migrated"]:
            parts = ["## What was proved", "The code was only read: `--verify` was not run, so nothing was rendered."]
        intro = "The code does not show these. `codemod rehearse` settles them, where the code is applied."
        return parts + _section(
            "Open until you check a plan", _NOTE_COLUMNS, self._explained(summary.open_points), intro
        )

    def _remains(self) -> list[str]:
        summary = self.summary
        left = self._explained(summary.at_level("left"))
        left += [[*self._where(use), use.status, ""] for use in summary.with_status("skipped", "ignored")]
        parts = _section("Blocks left", ["Where", "Block", "Why", "Next step"], left)
        if left and summary.steps_for_what_is_left:
            parts.append(" ".join(summary.steps_for_what_is_left))
        waits = [
            [code(f"{w.path}:{w.line}"), code(w.address), code(f"{w.chain[0]} {w.reason}")] for w in self.record.waits
        ]
        intro = "`terraform init` needs the provider until these calls take a version that is free of it."
        parts += _section("Waiting for other repositories", ["Where", "Call", "Waits for"], waits, intro)
        unread = [[code(f"{call.path}:{call.line}"), code(call.source)] for call in self.record.uninspected]
        intro = (
            "`terraform init` still needs the provider if one of these does. `codemod status` fetches them and tells."
        )
        parts += _section("Remote modules not inspected", ["Where", "Source"], unread, intro)
        shown = {*summary.required_version_changes, *summary.open_points, *self._remote_notes}
        notes = [note for note in summary.at_level("note") if note not in shown]
        return parts + _section("Notes", _NOTE_COLUMNS, self._explained(notes))
