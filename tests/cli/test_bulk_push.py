"""What `codemod bulk` does to a remote, and what it refuses to."""

import shutil

import pytest

from codemod.bulk.errors import RepositoryFailure
from codemod.bulk.forges.github import GitHub
from codemod.bulk.publish import pull_requests
from codemod.bulk.workdir import Record
from support.bulk import BRANCH, SIMPLE, TWO_MODULES, Site


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


@pytest.fixture
def remote(site):
    remote = site.remote("app", TWO_MODULES)
    site.list(remote.as_uri())
    return remote


def test_never_the_default_branch(site, remote):
    before = site.branches(remote)
    assert "main is its default branch" in site.bulk("--push", "--branch", "main", expect=1).stdout
    site.bulk("--branch", "next")
    site.git(remote, "branch", "--move", "main", "next")
    assert "next is its default branch" in site.bulk("--push", "--branch", "next", expect=1).stdout
    assert site.branches(remote) == {"next": before["main"]}


@pytest.mark.parametrize("name", ["v1.0.0", "refs/heads/main"])
def test_never_a_branch_that_a_callers_ref_could_mean(site, remote, name):
    site.git(remote, "tag", "v1.0.0")
    before = site.branches(remote)
    assert "a caller's ref could get the branch" in site.bulk("--push", "--branch", name, expect=1).stdout
    assert site.branches(remote) == before


@pytest.mark.parametrize("is_ahead", [True, False])
def test_someone_elses_branch_is_left_alone(site, remote, is_ahead):
    if is_ahead:
        site.commit(remote, {"theirs.txt": "x"}, push=f"HEAD:refs/heads/{BRANCH}")
    else:
        site.git(remote, "branch", BRANCH)
    before = site.branches(remote)
    assert "never forces" in site.bulk("--open-prs", expect=1).stdout
    assert (site.branches(remote), site.hub["pulls"]) == (before, [])


@pytest.mark.parametrize("base_moves", [False, True])
def test_a_new_work_folder_finds_the_branch_and_the_pull_request(site, remote, base_moves):
    site.bulk("--open-prs", env={"GIT_COMMITTER_DATE": "2020-01-01T00:00:00Z"})
    if base_moves:
        site.commit(remote, {"later.txt": "x"})
    before = site.branches(remote)
    shutil.rmtree(site.work)
    site.bulk("--open-prs")
    assert site.branches(remote) == before
    assert [pull["url"] for pull in site.hub["pulls"]] == [site.rows[0]["pull_request"]]


@pytest.mark.parametrize("base_moves", [False, True])
def test_new_options_add_a_commit_to_a_pushed_branch(site, remote, base_moves):
    site.bulk("--open-prs", "--exclude", "a")
    first = site.branches(remote)[BRANCH]
    if base_moves:
        site.commit(remote, {"later.txt": "x"})
    site.bulk("--dry-run")
    site.bulk("--open-prs")
    assert site.git(remote, "rev-parse", f"{BRANCH}^") == first
    assert site.git(remote, "diff", "--name-only", f"main...{BRANCH}").split() == ["a/main.tf", "b/main.tf"]
    assert site.branches(remote)[BRANCH] == site.rows[0]["commit"]
    site.bulk("--open-prs", "--exclude", "b")
    assert site.git(remote, "diff", "--name-only", f"main...{BRANCH}").split() == ["a/main.tf"]
    assert len(site.hub["pulls"]) == 1
    site.git(remote, "fsck")


def test_a_commit_by_hand_is_pushed_and_never_undone(site, remote):
    site.bulk()
    (site.clone() / "a/main.tf").write_text("# by hand\n")
    site.git(site.clone(), "commit", "--all", "--message=By hand")
    site.bulk("--push")
    shutil.rmtree(site.clone())
    assert "never forces" in site.bulk("--push", "--refresh", expect=1).stdout
    assert site.git(remote, "show", f"{BRANCH}:a/main.tf") == "# by hand"


def test_a_checkout_is_not_pushed_to_and_its_private_commits_stay_private(site, remote):
    site.commit(remote, {"private.txt": "x"}, push=None)
    alone = site.checkout(site.remote("alone", SIMPLE))
    site.git(alone, "remote", "remove", "origin")
    site.list(site.checkout(remote), alone)
    site.bulk("--push", expect=1)
    assert "a push would publish them" in site.rows[0]["error"]
    assert "a checkout is never pushed to" in site.rows[1]["error"]
    assert list(site.branches(remote)) == list(site.branches(alone)) == ["main"]


def test_a_push_uses_the_lines_credentials(site, remote):
    ssh = site.script("ssh", '#!/bin/sh\n[ "$1" = me:s3cr3t@127.0.0.1 ] && exec sh -c "$2"\n')
    site.list(f"ssh://me:s3cr3t@127.0.0.1{remote}")
    site.bulk("--push", env={"GIT_SSH_COMMAND": str(ssh), "GIT_SSH_VARIANT": "simple"})
    assert BRANCH in site.branches(remote)
    assert not [path for path in site.work.rglob("*") if path.is_file() and b"s3cr3t" in path.read_bytes()]


def test_a_closed_pull_request_gets_no_second_but_a_forks_does_not_count(site, remote):
    pull = {"origin": remote.as_uri(), "head": BRANCH, "url": "https://example.com/pull/1"}
    site.set_hub(pulls=[pull | {"state": "CLOSED", "isCrossRepository": False}])
    assert "pull/1 is closed" in site.bulk("--open-prs", expect=1).stdout
    assert len(site.hub["pulls"]) == 1
    site.set_hub(pulls=[pull | {"state": "OPEN", "isCrossRepository": True}])
    site.bulk("--open-prs")
    assert site.rows[0]["pull_request"] == "https://example.com/pull/2"


def test_pull_requests_are_paced_and_wait_out_a_rate_limit(site, monkeypatch):
    site.list(*(site.remote(name, SIMPLE) for name in "abcd"))
    site.bulk("--push")
    pauses = []

    class Clock:
        monotonic = staticmethod(lambda: sum(pauses))
        sleep = pauses.append

    monkeypatch.setattr(pull_requests, "time", Clock)
    monkeypatch.setenv("PATH", site.env["PATH"])
    pulls = pull_requests.PullRequests(pull_requests.PullRequestSettings(), timeout=60)

    def open_for(index):
        record = Record(branch=BRANCH, default_branch="main")
        pulls.open(GitHub(site.clone(index)), record, "")
        return record.pull_request

    limit = "pull request create failed: GraphQL: was submitted too quickly (createPullRequest)"
    open_for(0)
    site.set_hub(refusals=[limit])
    assert open_for(1) == "https://example.com/pull/2"
    site.set_hub(refusals=[limit] * 4)
    with pytest.raises(RepositoryFailure, match="too quickly"):
        open_for(2)
    with pytest.raises(RepositoryFailure, match="not tried"):
        open_for(3)
    assert [pause for pause in pauses if pause] == [8, 60, 8, 60, 120, 240]
    assert 3600 / GitHub.seconds_between_posts < 500
