"""Reads back what became of a pushed branch: whether its pull request is open, merged or closed."""

from __future__ import annotations

import os
from tempfile import TemporaryDirectory

from codemod.bulk.errors import RepositoryFailure
from codemod.bulk.forges.choosing import forge_of
from codemod.bulk.forges.forge import MERGED, OPEN
from codemod.bulk.git import Git
from codemod.bulk.listing import Listed
from codemod.bulk.publish.push import remote_url
from codemod.bulk.workdir import Record, WorkFolder


def may_have_changed(record: Record) -> bool:
    """A merge is final. A closed pull request can be opened again."""
    return record.request_state != MERGED and bool(record.pull_request or record.reached("pushed"))


def read_back(entry: Listed, work: WorkFolder) -> str:
    """Updates the record. Returns why the forge did not answer, if git could not answer in its place."""
    record = work.load(entry)
    before, state, problem = dict(vars(record)), "", ""
    if record.pull_request and not record.by_command:
        try:
            forge = forge_of(remote_url(entry), work.clone(entry))
            state = forge.state_of(record.pull_request, record.branch)
            if not state:
                record.forget_pull_request()
        except (RepositoryFailure, OSError) as failure:
            problem = str(failure)
    is_settled = state == OPEN or (state == MERGED and record.stage == "opened")
    if not is_settled and record.reached("pushed") and _is_on_default_branch(entry, work, record):
        record.request_state, problem = MERGED, ""
    elif state == MERGED and not is_settled:  # before the record's newest commit came
        record.start_next_wave()
    elif state:
        record.request_state = state
    if vars(record) != before:
        work.save(entry, record)
    return problem


def _is_on_default_branch(entry: Listed, work: WorkFolder, record: Record) -> bool:
    """A squash or a rebase makes another commit, so the default branch also counts if it holds the patch."""
    git = Git(work.clone(entry), remote_url(entry))
    if (tip := git.remote_head()) in (record.base, record.unmerged_at):
        return False
    with TemporaryDirectory() as scratch:
        if not os.path.isdir(git.folder):
            git = Git(os.path.join(scratch, "clone"), git.url)
            git.clone(share_objects=False)
        git("fetch", "--quiet", "--no-tags", "--", git.public_url, "HEAD")
        if git.answer("merge-base", "--is-ancestor", record.commit, "FETCH_HEAD") is not None:
            return True
        if git.holds_patch("FETCH_HEAD", work.result(entry, ".patch")):
            return True
    record.unmerged_at = tip
    return False
