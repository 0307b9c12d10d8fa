"""The report of `codemod state`, as text and as JSON."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from codemod.live.state.request import Request
from codemod.live.state.results import StackResult, WorkspaceResult
from codemod.report.summary import JSON_VERSION, plural


def exit_code(results: Sequence[StackResult]) -> int:
    return max((result.exit_code for result in results), default=0)


def lines(results: Sequence[StackResult], request: Request) -> Iterator[str]:
    has_several = len(results) > 1
    for result in results:
        if has_several or not result.stack.is_only:
            yield f"== {result.stack.name}"
        for workspace in result.workspaces:
            yield from _workspace(workspace)
        if result.error:
            yield "Could not run."
        else:
            yield from _code(result)
            yield _next_step(result, request)
        if result.may_have_written:
            yield result.may_have_written
        if has_several:
            yield ""
    if has_several:
        yield from _summary(results, request)


def _summary(results: Sequence[StackResult], request: Request) -> Iterator[str]:
    counts = Counter(result.verdict for result in results)
    parts = [f"{counts['clean']:,} clean", f"{counts['work left']:,} with work left"]
    if counts["no state"]:
        parts.append(f"{counts['no state']:,} without state")
    yield f"{plural(len(results), 'stack')}: {', '.join(parts)}, {counts['could not run']:,} could not run."
    if sum(any(workspace.can_be_cleaned for workspace in result.workspaces) for result in results) > 1:
        yield f"To clean them all: {request.command_for_all()}"


def _workspace(workspace: WorkspaceResult) -> Iterator[str]:
    yield f"State: {workspace.location}"
    if not workspace.reasons:
        yield f"Workspace {workspace.name}: {'no address of the provider' if workspace.has_state else 'no state'}."
    else:
        yield f"Workspace {workspace.name}:"
    for address, reason in workspace.reasons.items():
        yield f"  keep    {address}: {reason}" if reason else f"  remove  {address}"
    if workspace.commands:
        yield from ("", *workspace.commands)
    if workspace.backup:
        yield from ("", f"Backup: {workspace.backup}")
        yield f"To undo: {workspace.restore}"
    if workspace.is_removed:
        yield f"Removed from workspace {workspace.name} with {workspace.engine}. Nothing was destroyed."
    yield ""


def _code(result: StackResult) -> Iterator[str]:
    if result.downloads:
        yield "These downloaded modules still use the provider. Move each to a release without it:"
        yield from (f"  {user.address}: {user.source} {user.version}".rstrip() for user in result.downloads)
        yield ""
    if result.unread:
        yield "These modules could not be read, and may need the provider:"
        yield from (f"  {problem}" for problem in result.unread)
        yield ""
    if result.mentions:
        yield "The code still names the provider, so `init` goes on needing it:"
        yield from (f"  {place}: {what}" for place, what in result.mentions)
        yield "`codemod apply` removes what it can. Delete a provider block once no state has its resources."
        yield ""


def _next_step(result: StackResult, request: Request) -> str:
    workspaces = result.workspaces
    if not result.has_state and not result.has_backend:
        return (
            "There is no backend block and no local state. If a pipeline adds the backend, add its file and run this "
            "again. If this is not a root module, list it under `exclude` in .codemod.toml."
        )
    if not result.has_state:
        return "No state was found, so nothing is known to be clean. Check the backend's settings."
    for workspace in workspaces:
        if workspace.other_owner:
            return f"{workspace.location} may belong to other code: {workspace.other_owner}."
        if workspace.unsafe_engine:
            return f"{workspace.location} cannot be cleaned yet: {workspace.unsafe_engine}."
    if waiting := [workspace for workspace in workspaces if workspace.can_be_cleaned]:
        command = request.command_for(result.stack, waiting)
        if any(workspace.is_removed for workspace in workspaces):
            return f"Still needing the provider: {', '.join(workspace.name for workspace in waiting)}. Run: {command}"
        return f"Nothing was changed. To save a backup and remove them, run: {command}"
    if any(workspace.needs_provider for workspace in workspaces):
        return "State needs the provider for as long as it lists the kept addresses."
    if any(workspace.is_removed for workspace in workspaces) and result.verdict == "clean" and not result.mentions:
        return f"`{result.init}` no longer needs the provider."
    return "Nothing is left to remove."


def to_json(results: Sequence[StackResult], request: Request) -> dict[str, Any]:
    def action(workspace: WorkspaceResult, reason: str) -> str:
        return "keep" if reason else "removed" if workspace.is_removed else "remove"

    def workspace(one: WorkspaceResult) -> dict[str, Any]:
        return {
            "name": one.name,
            "state": one.location,
            "has_state": one.has_state,
            "needs_provider": one.needs_provider,
            "addresses": [
                {"address": address, "action": action(one, reason), "reason": reason or None}
                for address, reason in one.reasons.items()
            ],
            "refusal": one.other_owner or one.unsafe_engine or None,
            "engine": one.engine or None,
            "commands": one.commands,
            "backup": one.backup or None,
            "restore": one.restore or None,
        }

    def stack(result: StackResult) -> dict[str, Any]:
        return {
            "stack": result.stack.name,
            "root": result.stack.root.name,
            "verdict": result.verdict,
            "exit_code": result.exit_code,
            "error": result.error or None,
            "workspaces": list(map(workspace, result.workspaces)),
            "downloaded_modules": [
                {"address": user.address, "source": user.source, "version": user.version or None}
                for user in result.downloads
            ],
            "unread_modules": result.unread,
            "mentions": [{"place": place, "what": what} for place, what in result.mentions],
            "may_have_written": result.may_have_written or None,
            "next_step": None if result.error else _next_step(result, request),
        }

    return {"version": JSON_VERSION, "exit_code": exit_code(results), "roots": list(map(stack, results))}
