"""--interactive over many repositories. "all" and "quit" hold for those that follow too."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from codemod.bulk.listing import Entry
from codemod.interactive import Review
from codemod.plan import Plan
from codemod.results import Migration


class ListReview(Review):
    @property
    def has_quit(self) -> bool:
        return self._standing == "quit"

    def begin(self, entry: Entry, clone: str) -> Callable[[Plan], Iterator[Migration]]:
        self.base = clone
        self.screen.write(self.screen.style(entry.name, bold=True, underline=True))
        return self.migrations
