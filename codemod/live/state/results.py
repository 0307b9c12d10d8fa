"""What `codemod state` found and did, for each stack and each of its workspaces."""

from __future__ import annotations

from dataclasses import dataclass, field

from codemod.analysis.downloaded import Downloaded
from codemod.live.stacks.stack import Stack


@dataclass
class WorkspaceResult:
    name: str
    location: str  # of its state
    has_state: bool
    is_selected: bool  # as `workspace select` does
    is_chosen: bool  # --apply writes to it. The others are only read
    reasons: dict[str, str] = field(default_factory=dict)  # for each instance: why it stays, or nothing if it can go
    commands: list[str] = field(default_factory=list)  # that remove them by hand
    other_owner: str = ""  # why the state seems to belong to other code
    unsafe_engine: str = ""  # why no engine at hand may write it
    engine: str = ""  # that writes it
    backup: str = ""
    restore: str = ""  # the command that puts the backup back
    is_removed: bool = False

    @property
    def needs_provider(self) -> bool:
        return any(self.reasons.values()) if self.is_removed else bool(self.reasons)

    @property
    def can_be_cleaned(self) -> bool:
        return not self.is_removed and not self.unsafe_engine and not all(self.reasons.values())

    def disown(self, why: str) -> None:
        self.other_owner, self.commands = why, []
        self.reasons = dict.fromkeys(self.reasons, "the state may belong to other code")


@dataclass
class StackResult:
    stack: Stack
    workspaces: list[WorkspaceResult] = field(default_factory=list)
    downloads: list[Downloaded] = field(default_factory=list)  # that use the provider
    unread: list[str] = field(default_factory=list)  # why some of its modules could not be read
    mentions: list[tuple[str, str]] = field(default_factory=list)
    has_blocks: bool = False  # which the next apply would put into state
    has_backend: bool = True
    may_have_written: str = ""
    init: str = ""  # as the user would type it
    error: str = ""

    @property
    def has_state(self) -> bool:
        return any(workspace.has_state for workspace in self.workspaces)

    @property
    def verdict(self) -> str:
        if self.error:
            return "could not run"
        if not self.has_state:
            return "no state"
        in_state = any(workspace.needs_provider or workspace.other_owner for workspace in self.workspaces)
        return "work left" if in_state or self.has_blocks or self.downloads or self.unread else "clean"

    @property
    def exit_code(self) -> int:
        return {"clean": 0, "could not run": 2}.get(self.verdict, 1)
