"""What the user asks `bulk` to do with each repository, and whether a record shows it done."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, NamedTuple

from codemod.bulk.workdir import Record
from codemod.migration.config import to_options
from codemod.programs.terraform import Terraform
from codemod.project.options import Options

if TYPE_CHECKING:
    from codemod.migration.interactive import Review


class Request(NamedTuple):
    goal: str  # one of workdir.STAGES
    branch: str
    settings: dict[str, Any]  # for `to_options`
    engine: Terraform | None = None  # given for --verify
    refresh: bool = False
    review: Review | None = None  # given for --interactive
    raise_pins: bool = False
    provider_source: str | None = None  # a fork of the provider for --verify
    engine_name: str | None = None  # of the program that downloads unlisted modules

    def options_for(self, top: str, targets: list[str]) -> Options:
        """Nothing is fetched with these."""
        return to_options(self.settings | {"jobs": 1, "vendor": False}, top, targets=targets)

    @property
    def options(self) -> dict[str, Any]:
        """Only those given, so that an option of a later release makes no stored record stale."""
        given = {name: value for name, value in self.settings.items() if value not in (None, ())}
        return {name: list(value) if isinstance(value, tuple) else value for name, value in given.items()}

    def needs_migration(self, record: Record, clone: str) -> bool:
        if self.refresh or not record.reached("planned") or record.options != self.options:
            return True
        if (record.raised or record.remote_calls("raised")) and record.stage == "planned" and not self.raise_pins:
            return True
        if not record.has_changes:
            return False
        if (self.engine and not record.verified) or (self.review and not record.reviewed):
            return True
        if self.goal == "planned":
            return False
        if not record.reached("committed") or record.branch != self.branch:
            return True
        return not os.path.isdir(clone) and not (record.reached("pushed") and record.reached(self.goal))

    def may_raise_unlisted_pins(self, record: Record) -> bool:
        """Whether --raise-pins has modules to fetch: ones that were never read, or that may have a new release."""
        is_unread = bool(record.uninspected) and not record.unlisted_pins_checked
        return self.raise_pins and (is_unread or bool(record.remote_calls("left", "not read")))

    def needs_push(self, record: Record) -> bool:
        return self.goal in ("pushed", "opened") and record.stage == "committed"
