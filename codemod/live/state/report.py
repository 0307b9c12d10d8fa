"""The report of `codemod state`, as text and as JSON."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from codemod.live.state.cleanup import RootResult, WorkspaceResult
from codemod.report.summary import JSON_VERSION, plural


def exit_code(results: Sequence[RootResult]) -> int:
    return max((result.exit_code for result in results), default=0)


def lines(results: Sequence[RootResult]) -> Iterator[str]:
    for result in results:
        if len(results) > 1:
            yield f"== {result.root.name}"
        for workspace in result.workspaces:
            yield from _workspace(workspace)
        if result.error:
            yield "Could not run."
        else:
            yield from _conclusion(result)
        if len(results) > 1:
            yield ""
    if len(results) > 1:
        codes = [result.exit_code for result in results]
        counts = f"{codes.count(0):,} clean, {codes.count(1):,} with work left, {codes.count(2):,} could not run"
        yield f"{plural(len(results), 'root module')}: {counts}."


def _workspace(workspace: WorkspaceResult) -> Iterator[str]:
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
    if workspace.is_removed:
        yield f"Removed from workspace {workspace.name}. Nothing was destroyed."
    yield ""


def _conclusion(result: RootResult) -> Iterator[str]:
    if result.downloads:
        yield "These downloaded modules still use the provider. Move each to a release without it:"
        yield from (f"  {user.address}: {user.source} {user.version}".rstrip() for user in result.downloads)
        yield ""
    if result.mentions:
        yield "The code still names the provider, so `init` goes on needing it:"
        yield from (f"  {place}: {what}" for place, what in result.mentions)
        yield "`codemod apply` removes what it can. Delete a provider block once no state has its resources."
        yield ""
    yield _next_step(result)


def _next_step(result: RootResult) -> str:
    waiting = [workspace for workspace in result.workspaces if workspace.commands and not workspace.is_removed]
    has_removed = any(workspace.is_removed for workspace in result.workspaces)
    if others := [workspace.name for workspace in waiting if not workspace.is_chosen]:
        return f"Still needing the provider: {', '.join(others)}. Pass --apply --all-workspaces to clean every one."
    if waiting:
        return "Nothing was changed. Pass --apply to save a backup and run these commands."
    if any(workspace.needs_provider for workspace in result.workspaces):
        return "State needs the provider for as long as it lists the kept addresses."
    if has_removed and not (result.downloads or result.mentions):
        return f"`{result.init}` no longer needs the provider."
    return "Nothing is left to remove."


def to_json(results: Sequence[RootResult]) -> dict[str, Any]:
    def action(workspace: WorkspaceResult, reason: str) -> str:
        return "keep" if reason else "removed" if workspace.is_removed else "remove"

    def workspace(one: WorkspaceResult) -> dict[str, Any]:
        return {
            "name": one.name,
            "has_state": one.has_state,
            "needs_provider": one.needs_provider,
            "addresses": [
                {"address": address, "action": action(one, reason), "reason": reason or None}
                for address, reason in one.reasons.items()
            ],
            "commands": one.commands,
            "backup": one.backup or None,
        }

    def root(result: RootResult) -> dict[str, Any]:
        return {
            "root": result.root.name,
            "exit_code": result.exit_code,
            "error": result.error or None,
            "workspaces": list(map(workspace, result.workspaces)),
            "downloaded_modules": [
                {"address": user.address, "source": user.source, "version": user.version or None}
                for user in result.downloads
            ],
            "mentions": [{"place": place, "what": what} for place, what in result.mentions],
            "next_step": None if result.error else _next_step(result),
        }

    return {"version": JSON_VERSION, "exit_code": exit_code(results), "roots": list(map(root, results))}
