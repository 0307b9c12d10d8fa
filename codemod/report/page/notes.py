"""What the page says of single blocks: findings, verdicts, and why a block is left."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from codemod.report.risks import Row
from codemod.transforms import REGISTRY

TONES = ("bad", "warn", "quiet", "good")  # the gravest first


class Topic(NamedTuple):
    label: str
    tone: str
    title: str
    next_step: str = ""
    cause: str = ""  # its name, for a finding


class Note(NamedTuple):
    topic: Topic
    path: str
    line: int
    address: str
    text: str


_VERDICTS = {
    "same": Topic("proved", "good", "Old and new code rendered the same bytes"),
    "different": Topic("different", "bad", "Old and new code rendered different bytes"),
    "not checked": Topic("not checked", "warn", "Terraform could not compare old and new code"),
}
_LEFT_BY_CHOICE = {
    "ignored": Topic("ignored", "quiet", "Left by a comment or a pattern"),
    "skipped": Topic("skipped", "quiet", "Left at your request"),
}
_NEW_RESOURCE = Topic("resource", "warn", "A block becomes a new resource", "Expect the next plan to create it.")
_HELD_BACK = Topic("left", "bad", "Not migrated, because of another finding")


def notes_of(row: Row) -> list[Note]:
    """A block in a file that modules share has each note once."""
    resources = [_note(_NEW_RESOURCE, block, f"becomes `{block['replacement']}`") for block in row.new_resources]
    return list(dict.fromkeys([*_verdicts(row), *resources, *_findings(row), *_unexplained_blocks(row)]))


def _note(topic: Topic, item: Mapping[str, Any], text: str | None = None) -> Note:
    return Note(topic, item["path"], item["line"] or 0, item["address"] or "", text or "")


def _verdicts(row: Row) -> Iterator[Note]:
    for verdict in row.listed("verdicts"):
        yield _note(_VERDICTS[verdict["result"]], verdict, verdict["detail"])


def _findings(row: Row) -> Iterator[Note]:
    for finding in row.listed("findings"):
        # An older release stored no cause, and a later one may have stored a cause that is unknown here.
        code, cause = finding["code"], finding.get("cause", "")
        entry = REGISTRY.causes.get(cause) or REGISTRY.codes.get(code)
        title = entry.title if entry else ""
        topic = Topic(code, "warn" if finding["level"] == "note" else "bad", title, finding["next_step"], cause)
        yield _note(topic, finding, finding["message"])


def _unexplained_blocks(row: Row) -> Iterator[Note]:
    explained = {(f["path"], f["line"], f["address"]) for f in row.listed("findings") if f["level"] != "note"}
    for block in row.listed("blocks"):
        if block["status"] != "migrated" and (block["path"], block["line"], block["address"]) not in explained:
            yield _note(_LEFT_BY_CHOICE.get(block["status"], _HELD_BACK), block)
