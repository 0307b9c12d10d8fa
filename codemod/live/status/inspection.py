"""Joins what a stack's code, remote modules, lock file and state show."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache

from codemod.live.stacks.connection import CANNOT_RUN, connect, error_text
from codemod.live.stacks.side_by_side import side_by_side
from codemod.live.stacks.stack import Root, Stack
from codemod.live.status.own_code import OwnCode
from codemod.live.status.reasons import Kind, Reason, StackStatus
from codemod.programs.terraform import TerraformError
from codemod.remote.calls import NotRead
from codemod.remote.downloads import Downloads
from codemod.remote.tree import RemoteModule, call_tree
from codemod.remote.upstream import Upstream


def inspect(stacks: Sequence[Stack], scratch: str) -> list[StackStatus]:
    """A row for each workspace in use. Only `scratch` is written to."""
    inspection = _Inspection(stacks, scratch)
    return [row for rows in side_by_side("Reading", inspection.rows, stacks, None, may_cut_off=True) for row in rows]


class _Inspection:
    def __init__(self, stacks: Sequence[Stack], scratch: str) -> None:
        self._scratch = scratch
        roots = list(dict.fromkeys(stack.root for stack in stacks))
        code = OwnCode(roots)
        self._repository, self._own = code.repository, {root: code.read(root) for root in roots}
        self._upstream = cache(lambda engine: Upstream(Downloads(scratch, engine or None)))

    def rows(self, stack: Stack) -> list[StackStatus]:
        states = list(self._states(stack))
        if not states:
            return []
        in_code, unread_code = self._own[stack.root]
        in_modules, unread_modules = self._remote(stack.root, states[0].stack.engine)
        return [
            row._replace(
                reasons=[*in_code, *in_modules, *row.reasons], unread=[*unread_code, *unread_modules, *row.unread]
            )
            for row in states
        ]

    def _states(self, stack: Stack) -> Iterator[StackStatus]:
        try:
            connection = connect(stack, self._scratch)
        except CANNOT_RUN as error:
            yield StackStatus(stack, "", [], [("state", error_text(error, self._scratch))])
            return
        stack = connection.stack._replace(engine=connection.call.engine.name)
        rows = []
        for name in connection.workspaces:
            row = StackStatus(stack, name, [], [], connection.location(name))
            try:
                state = connection.pull(name)
            except CANNOT_RUN as error:
                rows.append(row._replace(unread=[("state", error_text(error, self._scratch))]))
            else:
                reasons = [Reason("state", entry.address, "state") for entry in state.entries]
                rows.append(row._replace(reasons=reasons, has_state=state.exists))
        if connection.listing_error:
            why = f"its workspaces cannot be listed: {error_text(connection.listing_error, self._scratch)}"
            rows = [row._replace(unread=row.unread or [("state", why)]) for row in rows]
        in_use = [row for row in rows if row.has_state or row.unread]
        for row in in_use or ([] if stack.other_than else rows[:1]):
            yield row._replace(may_have_written=connection.may_have_written)

    def _remote(self, root: Root, engine: str) -> tuple[list[Reason], list[tuple[Kind, str]]]:
        upstream = self._upstream(engine)
        try:
            tree = call_tree(root.path, upstream.downloads, self._repository if root.is_unit else None)
        except (NotRead, TerraformError) as problem:
            return [], [("module", f"{root.name}: {error_text(problem, self._scratch)}")]
        installed = {module.chain[-1]: module.version for module in tree}
        reasons = [_reason(module, upstream, installed[module.own_call]) for module in tree if module.needs_provider]
        unread: list[tuple[Kind, str]] = [
            ("module", f"{module.address} ({module.source}): {error_text(module.problem, self._scratch)}")
            for module in tree
            if module.needs_provider is None
        ]
        return reasons, unread


def _reason(module: RemoteModule, upstream: Upstream, installed: str) -> Reason:
    call = module.own_call
    upgrade = upstream.upgrade(call, installed=installed)
    is_nested = call.public_source != module.source
    return Reason(
        "module",
        module.address,
        "raise-pins" if upgrade.can_be_raised else "vendor",
        call.path,
        call.line,
        call.caller,
        module.source,
        module.version,
        upgrade.release,
        f"of {call.public_source}, which calls it, {upgrade.sentence}" if is_nested else upgrade.sentence,
    )
