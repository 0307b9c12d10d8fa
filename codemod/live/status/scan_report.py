"""The report of `codemod status --scan`. It has keys and addresses, and never a value from state."""

from __future__ import annotations

from typing import Any

from codemod.archived import PROVIDER_SOURCE
from codemod.live.status.report import JSON_VERSION, aligned
from codemod.live.status.scan import ScannedState, Store
from codemod.report import markdown
from codemod.report.summary import plural
from codemod.report.terminal import Screen

_NEXT = "In the root module of each, `codemod status` gives the steps."


class Ledger:
    """Keeps only the states that need the provider or could not be read."""

    def __init__(self, store: Store) -> None:
        self._store, self._clean = store, 0
        self._needing: list[ScannedState] = []
        self._unread: list[ScannedState] = []
        for state in store.states():
            if state.error:
                self._unread.append(state)
            elif state.addresses:
                self._needing.append(state)
            else:
                self._clean += 1

    @property
    def exit_code(self) -> int:
        return 2 if self._unread else int(bool(self._needing) or not self._clean)

    @property
    def _totals(self) -> str:
        read, others = len(self._needing) + self._clean, self._store.other_objects
        found = f"{len(self._needing):,} of {plural(read, 'state')} that were read need {PROVIDER_SOURCE}."
        parts = [found if read or self._unread else "No state was found. Check the address."]
        if self._unread:
            parts.append(f"{len(self._unread):,} more could not be read.")
        if others:
            parts.append(f"Objects that are no state: {others:,}.")
        return " ".join(parts)

    def _tables(self) -> list[tuple[list[str], list[list[str]]]]:
        needing = [[state.key, f"{len(state.addresses):,}", state.addresses[0]] for state in self._needing]
        unread = [[state.key, state.error] for state in self._unread]
        tables = [(["Needs the provider", "Addresses", "The first"], needing), (["Could not be read", "Why"], unread)]
        return [(headings, rows) for headings, rows in tables if rows]

    def write_text(self, screen: Screen) -> None:
        tables = [aligned([headings, *rows]) for headings, rows in self._tables()]
        closing = [screen.style(f"{self._store.name}: {self._totals}", bold=True)]
        screen.write_sections([*tables, [*closing, f"Next: {_NEXT}"] if self._needing else closing])

    def to_markdown(self) -> str:
        parts = [f"## {markdown.code(self._store.name)}", self._totals]
        for headings, rows in self._tables():
            parts.append(markdown.table(headings, [list(map(markdown.code, row)) for row in rows]))
        return "\n\n".join([*parts, _NEXT] if self._needing else parts)

    def to_json(self) -> dict[str, Any]:
        return {
            "version": JSON_VERSION,
            "exit_code": self.exit_code,
            "store": self._store.name,
            "counts": {
                "needs_provider": len(self._needing),
                "clean": self._clean,
                "unread": len(self._unread),
                "other_objects": self._store.other_objects,
            },
            "states": [{"key": state.key, "addresses": state.addresses} for state in self._needing],
            "unread": [{"key": state.key, "error": state.error} for state in self._unread],
        }
