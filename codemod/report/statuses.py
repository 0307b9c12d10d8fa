"""The status of a repository in a fleet. The terminal, report.md, report.json and the page all use these words."""

from __future__ import annotations

# In the order in which reports list them.
STATUSES = {
    "planned": "A dry run made its patch.",
    "committed": "The change is on a branch in its clone.",
    "pushed": "The branch is on the remote, and is not merged.",
    "opened": "Its pull request is open.",
    "merged": "The change is on the default branch.",
    "closed": "Its pull request was closed without a merge.",
    "unchanged": "It uses the provider, and nothing could be migrated.",
    "waiting": "It needs the provider only through modules from other listed repositories.",
    "nothing to do": "The code that was read does not use the provider.",
    "failed": "The run could not finish it.",
}


def label(status: str, *, has_uninspected: bool) -> str:
    """Never an all-clear for a repository whose remote modules were not read."""
    return "nothing to do in its own code" if status == "nothing to do" and has_uninspected else status
