"""What the command line asks of `codemod state`, and the commands to suggest next."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from codemod.live.stacks.stack import Stack, StackSettings
from codemod.live.state.results import WorkspaceResult


@dataclass
class Request:
    given: StackSettings
    apply: bool = False
    all_workspaces: bool = False
    all_stacks: bool = False
    force: bool = False
    paths: tuple[str, ...] = ()

    def writes_to(self, stack: Stack, *, is_selected_workspace: bool) -> bool:
        is_named = self.all_stacks or bool(self.given.names)
        return is_named or (stack.is_default and (self.all_workspaces or is_selected_workspace))

    def command_for(self, stack: Stack, workspaces: Sequence[WorkspaceResult]) -> str:
        """The command that cleans these workspaces of a stack."""
        if len(workspaces) > 1:
            return self.given.next_command("state", stack, *self._flags, "--all-workspaces")
        is_plain = workspaces[0].is_selected and stack.is_default and stack.is_only
        return self.given.next_command("state", stack, *self._flags, workspace="" if is_plain else workspaces[0].name)

    def command_for_all(self) -> str:
        selection = [word for name in self.given.names for word in ("--stack", name)] or ["--all-stacks"]
        return self.given.next_command("state", None, *self._flags, *selection, *self.paths)

    @property
    def _flags(self) -> list[str]:
        return ["--apply", "--force"] if self.force else ["--apply"]
