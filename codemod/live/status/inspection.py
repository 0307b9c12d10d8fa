"""Joins what a stack's code, remote modules, lock file and state show."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from functools import cache

from codemod.live.stacks.code import StackCode, fetched_code
from codemod.live.stacks.connection import CANNOT_RUN, Connection, connect, error_text
from codemod.live.stacks.side_by_side import side_by_side
from codemod.live.stacks.stack import Root, Stack
from codemod.live.state.ownership import Claim, rivals
from codemod.live.status.own_code import OwnCode
from codemod.live.status.reasons import Reason, Remedy, StackStatus, Unread
from codemod.live.status.remote_trial import RemoteTrial
from codemod.programs.terraform import TerraformError
from codemod.programs.terragrunt import Invocation
from codemod.project.files import TEST_SUFFIXES, UNIT_FILE, is_within
from codemod.remote.calls import NotRead
from codemod.remote.downloads import Downloads
from codemod.remote.tree import RemoteModule, call_tree, modules_under
from codemod.remote.upstream import Upstream

_COMPUTED = "its source is an expression that `codemod apply` cannot evaluate"


def inspect(stacks: Sequence[Stack], scratch: str) -> list[StackStatus]:
    """A row for each workspace in use. Only `scratch` is written to."""
    inspection = _Inspection(stacks, scratch)
    rows = [row for own in side_by_side("Reading", inspection.rows, stacks, None, may_cut_off=True) for row in own]
    lost = rivals(row.claim for row in rows if row.claim)
    return [_doubted(row, lost.get(row.claim, row.claim.doubt)) if row.claim else row for row in rows]


def _doubted(row: StackStatus, doubt: str) -> StackStatus:
    """Another root module's state says nothing about this one's."""
    if not doubt:
        return row
    return row._replace(unread=[*row.unread, ("state", f"{row.location} may belong to other code: {doubt}")])


class _Inspection:
    def __init__(self, stacks: Sequence[Stack], scratch: str) -> None:
        self._scratch = scratch
        roots = list(dict.fromkeys(stack.root for stack in stacks))
        code = OwnCode(roots)
        self._repository, self._own = code.repository, {root: code.read(root) for root in roots}
        self._trial = RemoteTrial(code.survey)
        near = [root.path for root in roots]
        self._upstream = cache(lambda engine, env: Upstream(Downloads(scratch, engine or None, dict(env), near)))

    def rows(self, stack: Stack) -> list[StackStatus]:
        call = None
        try:
            connection = connect(stack, self._scratch)
        except CANNOT_RUN as error:
            states = [StackStatus(stack, "", [], [("state", error_text(error, self._scratch))])]
        else:
            stack, call = connection.stack._replace(engine=connection.call.engine.name), connection.call
            states = self._states(stack, connection)
        if not states:
            return []
        own, (in_modules, unread_modules) = self._own[stack.root], self._remote(stack)
        reasons, unread = own.reasons + in_modules, own.unread + unread_modules
        if call and (stack.root.is_unit or (unread and call.engine.is_tofu)):
            reasons, unread = self._with_evaluated_code(stack, call, reasons, unread)
        return [row._replace(reasons=[*reasons, *row.reasons], unread=[*unread, *row.unread]) for row in states]

    def _states(self, stack: Stack, connection: Connection) -> list[StackStatus]:
        rows, code = [], StackCode(connection.call.folder)
        for name in connection.workspaces:
            row = StackStatus(stack, name, [], [], connection.location(name))
            try:
                state = connection.pull(name)
            except CANNOT_RUN as error:
                rows.append(row._replace(unread=[("state", error_text(error, self._scratch))]))
            else:
                reasons = [Reason("state", entry.address, "state") for entry in state.entries]
                claim = Claim.of(stack.root, code, row.location, state) if state.exists else None
                rows.append(row._replace(reasons=reasons, has_state=state.exists, claim=claim))
        if connection.listing_error:
            why = f"its workspaces cannot be listed: {error_text(connection.listing_error, self._scratch)}"
            rows = [row._replace(unread=row.unread or [("state", why)]) for row in rows]
        in_use = [row for row in rows if row.has_state or row.unread]
        shown = in_use or ([] if stack.other_than else rows[:1])
        return [row._replace(may_have_written=connection.may_have_written) for row in shown]

    def _with_evaluated_code(
        self, stack: Stack, call: Invocation, reasons: list[Reason], unread: list[Unread]
    ) -> tuple[list[Reason], list[Unread]]:
        """Only Terragrunt or OpenTofu can evaluate some sources and generated files, so their result decides."""
        try:
            code = fetched_code(call, self._scratch, self._upstream(stack.engine, stack.env).downloads)
            found = list(_evaluated_reasons(code, stack.root))
            if code.unread:
                return reasons, unread or [("module", error_text(why, self._scratch)) for why in code.unread]
        except CANNOT_RUN as error:
            return reasons, unread or [("code", error_text(error, self._scratch))]
        is_explained = any(reason.kind != "lock" for reason in reasons)
        if found and is_explained:
            return reasons, unread
        if unread:  # `apply` cannot tell either that the module is free
            reasons = [one._replace(remedy="delete") if _waits_for_modules(one) else one for one in reasons]
        return reasons + found, [(kind, why) for kind, why in unread if kind == "lock"]

    def _remote(self, stack: Stack) -> tuple[list[Reason], list[Unread]]:
        root, upstream = stack.root, self._upstream(stack.engine, stack.env)
        test_calls = self._own[root].test_calls
        try:
            tree = call_tree(root.path, upstream.downloads, self._repository if root.is_unit else None)
            tree += self._in_a_fresh_clone(tree, upstream)
            tree += (module for call in test_calls for module in modules_under(call, upstream.downloads, {}))
        except (NotRead, TerraformError) as problem:
            return [], [("module", f"{root.name}: {error_text(problem, self._scratch)}")]
        installed = {module.chain[-1]: module.version for module in tree}
        reasons = [
            self._reason(module, upstream, installed[module.own_call]) for module in tree if module.needs_provider
        ]
        unread: list[Unread] = [
            ("module", f"{module.address} ({module.source}): {error_text(module.problem, self._scratch)}")
            for module in tree
            if module.needs_provider is None
        ]
        return reasons, unread

    def _is_left_by_init(self, module: RemoteModule) -> bool:
        return bool(module.folder) and not is_within(module.folder, os.path.realpath(self._scratch))

    def _in_a_fresh_clone(self, tree: Sequence[RemoteModule], upstream: Upstream) -> list[RemoteModule]:
        """The users that `init`'s downloads hide: someone has edited those, or a branch has moved since."""
        known = {module.own_call for module in tree if module.needs_provider}
        firsts = (module for module in tree if module.chain[-1] is module.own_call and module.own_call not in known)
        return [
            fresh._replace(chain=module.chain[:-1] + fresh.chain)
            for module in firsts
            if self._is_left_by_init(module)
            for fresh in modules_under(module.own_call, upstream.downloads, {})
            if fresh.needs_provider
        ]

    def _reason(self, module: RemoteModule, upstream: Upstream, installed: str) -> Reason:
        call = module.own_call
        upgrade = upstream.upgrade(call, installed=installed)
        is_nested = call.public_source != module.source
        detail = f"of {call.public_source}, which calls it, {upgrade.sentence}" if is_nested else upgrade.sentence
        remedy: Remedy = "vendor"
        if call.is_computed:
            remedy, detail = "by hand", _COMPUTED
        elif call.path.endswith(TEST_SUFFIXES):
            remedy, detail = "by hand", f"a test runs it, and {detail}"
        elif upgrade.can_be_raised and call.target.pin:
            remedy = "raise-pins"
        elif self._is_left_by_init(module) and upstream.needs(call).is_free:
            remedy, detail = "download", "only the copy that `init` downloaded here uses it, and a new one would not"
        if remedy in ("raise-pins", "vendor"):
            remedy, why = self._trial.remedy(call, upstream, may_raise=remedy == "raise-pins")
            detail = why if upgrade.sentence in why else "; ".join(filter(None, [detail, why]))
        place = call.path, call.line, call.caller
        return Reason("module", module.address, remedy, *place, module.source, module.version, upgrade.release, detail)


def _waits_for_modules(reason: Reason) -> bool:
    return reason.kind != "module" and reason.remedy == "raise-pins"


def _evaluated_reasons(code: StackCode, root: Root) -> Iterator[Reason]:
    """What `apply` does not see. Each is shown at the call that leads to it, or else at the top of its unit."""
    in_unit = Reason("module", "", "by hand", os.path.join(root.path, UNIT_FILE), 1)
    for place, what in code.mentions() if root.is_unit else ():
        detail = f"it is at {os.path.basename(place)} of the code that Terragrunt downloads or generates"
        yield in_unit._replace(what=what, detail=detail)
    for user in code.downloaded_users():
        reason = in_unit._replace(what=user.address, source=user.source, version=user.version, detail=_COMPUTED)
        for call in [] if root.is_unit else code.module(code.root).blocks("module", user.key.partition(".")[0]):
            reason = reason._replace(path=call.source.path, line=call.source.line(call.start))
        yield reason
