"""One repository's migration in words: the commit message and the pull request's text."""

from __future__ import annotations

import json
import textwrap
from collections.abc import Callable, Mapping, Sequence
from functools import cache

from codemod import __version__
from codemod.bulk.graph.facts import CallerRisk, RaisedPin, distinct
from codemod.bulk.workdir import Record
from codemod.project.files import relative
from codemod.project.redact import without_credentials
from codemod.report.fleet import PIN_ADVICE, Need
from codemod.report.markdown import code, numbered, one_line, table
from codemod.report.rollout import rollout_steps
from codemod.report.sections import place
from codemod.report.summary import Summary, plural
from codemod.results import Finding, Use, Verdict
from codemod.transforms import REGISTRY

TITLE = "Move off the archived hashicorp/template provider"

_PACKAGE = "tf-template-codemod"
_TABLE_CHARACTERS = 4500  # all the tables together stay within GitHub's 65,536 for a description
_LINES_IN_A_COMMIT = 30
_WHY = (
    "HashiCorp has archived the `hashicorp/template` provider. It gets no fixes and has no build for Apple silicon, "
    "where `terraform init` fails for any code that needs it. Terraform's own functions and maintained providers do "
    "the same work. This change was made by `codemod`, a tool that moves code over to them. It is meant to render the "
    "same bytes as before, so that a plan replaces nothing."
)
_WHERE_TO_RUN = "Run the commands at the top of the repository, with the credentials that a plan needs."
_OLD_PINS = "Name the code that has the old pins: `codemod rehearse --base origin/HEAD`."
_NOTE_COLUMNS = ("Where", "Block", "Note", "Next step")
_RISK = (
    "The analysis of this code together with other repositories found the following. Check it in a plan of the "
    "calling root module before that takes the new release."
)


@cache
def install_step() -> str:
    """From where this copy came, as a package of the same name elsewhere could be anybody's."""
    from importlib.metadata import PackageNotFoundError, distribution

    try:
        origin = distribution(_PACKAGE).read_text("direct_url.json")
    except PackageNotFoundError:
        origin = "{}"
    source = json.loads(origin or "{}")
    if origin is None:
        wanted = f"{_PACKAGE}=={__version__}"
    elif (vcs := source.get("vcs_info")) and not source["url"].startswith("file:"):
        wanted = f"{vcs['vcs']}+{without_credentials(source['url'])}@{vcs['commit_id']}"
    else:
        return (
            f"Install codemod {__version__}: get its source from this change's author, and run `pipx install .` there."
        )
    return f"Install codemod: `pipx install {wanted}`."


def _section(heading: str, columns: Sequence[str], rows: Sequence[Sequence[str]], intro: str = "") -> list[str]:
    return [f"## {heading}", *filter(None, [intro]), table(columns, rows, limit=_TABLE_CHARACTERS)] if rows else []


def _risk_section(risks: Sequence[CallerRisk]) -> list[str]:
    rows = [[code(r.library), code(r.block), f"{r.code} {code(r.message)}"] for r in dict.fromkeys(risks)]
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
    return [spell(line[:120]) for line in pin.commits] + [f"and {more:,} older ones"] * bool(more)


def _steps_after(pins: Sequence[RaisedPin]) -> list[str]:
    """State lists the blocks of a pinned module as it lists the repository's own."""
    return rollout_steps(has_blocks=True, destroys_folder=any(pin.destroys_folder for pin in pins))


def pins_text(pins: Sequence[RaisedPin], record: Record) -> str:
    """A comment for a pull request that is open already."""
    steps = numbered([install_step(), *_steps_after(pins)])
    parts = [
        "This branch now also raises pins.",
        *_pin_sections(pins),
        *_risk_section(record.risks),
        "## Steps",
        steps,
        _OLD_PINS,
    ]
    return "\n\n".join(parts) + "\n"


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
    """`roots` are the root modules that run the changed code."""

    def __init__(self, summary: Summary, base: str, record: Record, roots: Sequence[str] = ()) -> None:
        self.summary, self.base, self.record, self.roots = summary, base, record, roots

    def _place(self, item: Use | Finding | Verdict) -> str:
        return place(item.path, item.line, self.base)

    def _where(self, item: Use | Finding | Verdict) -> list[str]:
        return [code(self._place(item)), code(item.address)]

    def _explained(self, findings: Sequence[Finding]) -> list[list[str]]:
        return [[*self._where(f), f"{f.code} {code(f.message)}", REGISTRY.codes[f.code].next_step] for f in findings]

    def _outcome(self) -> str:
        summary, record, counts = self.summary, self.record, self.summary.counts
        if not (summary.uses or summary.changes or summary.exit_code or record.waits):
            return "Nothing to do in this repository's own code." if record.uninspected else "Nothing to do."
        parts = [f"migrates {counts['migrated']} of {plural(len(summary.uses), 'block')}"] if summary.uses else []
        if removed := sum(declaration.removed for declaration in summary.declarations):
            parts.append(f"removes {plural(removed, 'declaration')} of the provider")
        if record.raised:
            parts.append(f"raises {plural(len(distinct(record.raised)), 'module pin')}")
        done = " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
        sentences = [done.capitalize() + "."] if parts else []
        left = {finding.code for finding in summary.at_level("left")}
        if left - {"T902"} or counts["migrated"] < len(summary.uses) or removed < len(summary.declarations):
            sentences.append("The provider is still needed for what is left.")
        if record.waits:
            sentences.append("Modules from other repositories still need the provider.")
        if "T902" in left:
            sentences.append("Some code still needs Terraform's own 0.12 upgrade.")
        return " ".join(sentences)

    def _steps(self) -> list[str]:
        pins = self.record.raised
        if any(pin.destroys_folder for pin in pins) or (pins and not self.summary.counts["migrated"]):
            return _steps_after(pins)
        return self.summary.rollout_steps

    def commit_message(self) -> str:
        def section(heading: str, lines: Sequence[str]) -> list[str]:
            shown = [f"- {one_line(line)[:500]}" for line in lines[:_LINES_IN_A_COMMIT]]
            shown += [f"- and {len(lines) - len(shown):,} more"] if len(lines) > len(shown) else []
            return ["\n".join([heading, *shown])] if lines else []

        summary, base, at = self.summary, self.base, self._place
        changed = [f"{relative(u.path, base)}: {u.address} -> {u.becomes}" for u in summary.with_status("migrated")]
        changed += [f"{relative(floor.path, base)}: {floor.message}" for floor in summary.floors_raised]
        changed += [f"{pin.path}: {pin.sentence}" for pin in distinct(self.record.raised)]
        left = [f"{at(f)}: {f'{f.code} {f.address}'.strip()}: {f.message}" for f in summary.at_level("left")]
        left += [f"{at(use)}: {use.address}: {use.status}" for use in summary.with_status("skipped", "ignored")]
        parts = [TITLE, textwrap.fill(self._outcome(), 72), *section("Changed:", changed), *section("Left:", left)]
        return "\n\n".join([*parts, textwrap.fill(" ".join(self._steps()), 72)])

    def pull_request(self) -> str:
        summary, record = self.summary, self.record
        parts = [self._outcome(), *["## Why", _WHY] * bool(summary.changes)]
        parts += _risk_section([*record.risks_to_callers, *record.risks])
        parts += [*self._changes(), *_pin_sections(record.raised), *self._proof(), *self._remains()]
        if summary.changes:
            intro = "Nothing here calls these, or they keep state. If one is a library, the steps are for its callers."
            parts += _section("Root modules", ["Folder"], [[code(root)] for root in self.roots], intro)
            steps = self._steps()
            needs_codemod = any("`codemod " in step for step in steps)
            parts += ["## Steps", numbered([install_step()] * needs_codemod + steps)]
            parts += [_WHERE_TO_RUN + f" {_OLD_PINS}" * bool(record.raised)] * needs_codemod
        return "\n\n".join(parts) + "\n"

    def _changes(self) -> list[str]:
        summary = self.summary
        migrated = [
            [*self._where(use), code(use.replacement) if use.replacement else use.becomes]
            for use in summary.with_status("migrated")
        ]
        gone = [[code(relative(d.path, self.base)), code(d.what), "removed"] for d in summary.declarations if d.removed]
        floors = [[code(self._place(floor)), code(floor.message)] for floor in summary.floors_raised]
        changes = _section("Changes", ["Where", "Was", "Now"], migrated + gone)
        return _section("Version floors raised", ["Where", "Change"], floors) + changes

    def _proof(self) -> list[str]:
        summary, parts = self.summary, []
        if summary.verdicts:
            totals = f"The engine compared the old and the new code on sample values: {summary.verdict_totals}."
            parts = ["## What was proved", totals]
            if doubts := [[*self._where(v), v.result, code(v.detail)] for v in summary.verdicts if v.result != "same"]:
                parts.append(table(["Where", "Block", "Result", "Detail"], doubts, limit=_TABLE_CHARACTERS))
        elif summary.counts["migrated"]:
            parts = ["## What was proved", "The code was only read: `--verify` was not run, so nothing was rendered."]
        intro = "The code does not show these. `codemod rehearse`, in the steps below, settles them."
        return parts + _section(
            "Open until you check a plan", _NOTE_COLUMNS, self._explained(summary.open_points), intro
        )

    def _remains(self) -> list[str]:
        summary = self.summary
        left = self._explained(summary.at_level("left"))
        left += [[*self._where(use), use.status, ""] for use in summary.with_status("skipped", "ignored")]
        parts = _section("Blocks left", ["Where", "Block", "Why", "Next step"], left)
        parts += filter(None, [" ".join(summary.steps_for_what_is_left)])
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
        shown = {*summary.floors_raised, *summary.open_points}
        notes = [note for note in summary.at_level("note") if note not in shown]
        return parts + _section("Notes", _NOTE_COLUMNS, self._explained(notes))
