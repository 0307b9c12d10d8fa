"""Joins what a stack's code, remote modules, lock file and state show."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from functools import cache

from codemod.live.stacks.connection import CANNOT_RUN, connect, error_text
from codemod.live.stacks.side_by_side import side_by_side
from codemod.live.stacks.stack import Stack
from codemod.live.status.own_code import OwnCode
from codemod.live.status.reasons import Kind, Reason, Remedy, StackStatus
from codemod.programs.terraform import TerraformError
from codemod.project.files import TEST_SUFFIXES, is_within
from codemod.remote.calls import NotRead
from codemod.remote.downloads import Downloads
from codemod.remote.tree import RemoteModule, call_tree, modules_under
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
        self._upstream = cache(lambda engine, env: Upstream(Downloads(scratch, engine or None, dict(env))))

    def rows(self, stack: Stack) -> list[StackStatus]:
        states = list(self._states(stack))
        if not states:
            return []
        code, (in_modules, unread_modules) = self._own[stack.root], self._remote(states[0].stack)
        return [
            row._replace(
                reasons=[*code.reasons, *in_modules, *row.reasons], unread=[*code.unread, *unread_modules, *row.unread]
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

    def _remote(self, stack: Stack) -> tuple[list[Reason], list[tuple[Kind, str]]]:
        root, upstream = stack.root, self._upstream(stack.engine, stack.env)
        test_calls = self._own[root].test_calls
        try:
            tree = call_tree(root.path, upstream.downloads, self._repository if root.is_unit else None)
            tree += (module for call in test_calls for module in modules_under(call, upstream.downloads, {}))
        except (NotRead, TerraformError) as problem:
            return [], [("module", f"{root.name}: {error_text(problem, self._scratch)}")]
        installed = {module.chain[-1]: module.version for module in tree}
        reasons = [
            self._reason(module, upstream, installed[module.own_call]) for module in tree if module.needs_provider
        ]
        unread: list[tuple[Kind, str]] = [
            ("module", f"{module.address} ({module.source}): {error_text(module.problem, self._scratch)}")
            for module in tree
            if module.needs_provider is None
        ]
        return reasons, unread

    def _reason(self, module: RemoteModule, upstream: Upstream, installed: str) -> Reason:
        call = module.own_call
        upgrade = upstream.upgrade(call, installed=installed)
        is_nested = call.public_source != module.source
        detail = f"of {call.public_source}, which calls it, {upgrade.sentence}" if is_nested else upgrade.sentence
        is_left_by_init = not is_within(module.folder, os.path.realpath(self._scratch))
        remedy: Remedy = "vendor"
        if call.path.endswith(TEST_SUFFIXES):
            remedy, detail = "by hand", f"a test runs it, so change that by hand: {detail}"
        elif upgrade.can_be_raised and call.target.pin:
            remedy = "raise-pins"
        elif is_left_by_init and upstream.needs(call).is_free:
            remedy, detail = "download", "only the copy that `init` downloaded here uses it, and a new one would not"
        place = call.path, call.line, call.caller
        return Reason("module", module.address, remedy, *place, module.source, module.version, upgrade.release, detail)
