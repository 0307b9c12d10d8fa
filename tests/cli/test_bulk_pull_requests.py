"""--pr-command, where a Gitea token goes, and what each run of `codemod bulk` reads back."""

import shutil

import pytest

from codemod.bulk.forges.address import Address
from support.bulk import BRANCH, SIMPLE, TWO_MODULES, Site
from support.servers.forges import Mock

OPEN = """#!/bin/sh
test -f main.tf || test -f a/main.tf || exit 9
body=$(head -1 "$CODEMOD_PR_BODY_FILE")
echo "$CODEMOD_PR_BRANCH|$CODEMOD_PR_BASE|$CODEMOD_PR_DRAFT|$CODEMOD_PR_TITLE|$body" >>"$0.log"
echo "Created https://forge.example.com/$(grep -c . "$0.log")"
"""


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def squash(site, remote):
    checkout = site.checkout(remote)
    site.git(checkout, "fetch", "origin", BRANCH)
    site.git(checkout, "merge", "--squash", "FETCH_HEAD")
    site.commit(remote, {})


@pytest.mark.parametrize("command", ["./open --flag", "{root}/open"])
def test_a_command_opens_one_pull_request_for_each_wave(site, command):
    remote = site.remote("app", TWO_MODULES | {"open": "A file of the repository, which must not be run."})
    site.list(remote.as_uri())
    site.script("open", OPEN)
    options = "--open-prs", "--pr-command", command.format(root=site.root)
    site.bulk(*options, "--exclude", "a")
    site.bulk(*options, "--exclude", "b")
    assert (site.statuses, site.rows[0]["pull_request"]) == (["opened"], "https://forge.example.com/1")
    squash(site, remote)
    assert "Could not" not in site.bulk("--exclude", "b").stderr
    assert site.statuses == ["merged"]
    site.bulk(*options, "--no-draft")
    assert (site.statuses, site.rows[0]["merged_pull_requests"]) == (["opened"], ["https://forge.example.com/1"])
    title = "Move off the archived hashicorp/template provider"
    assert (site.root / "open.log").read_text().splitlines() == [
        f"{BRANCH}|main|{draft}|{title}|Migrates 1 of 1 block." for draft in ("true", "false")
    ]
    assert site.hub["pulls"] == []


@pytest.mark.parametrize(
    ("command", "error"),
    [("echo no access >&2; exit 3", "--pr-command failed: no access"), ("true", "--pr-command printed no address")],
)
def test_a_command_that_fails_is_tried_again(site, command, error):
    site.list(site.remote("app", SIMPLE))
    site.bulk("--open-prs", "--pr-command", command, expect=1)
    assert site.rows[0]["error"].startswith(error)
    site.bulk("--open-prs", "--pr-command", "echo https://forge.example.com/1")
    assert site.statuses == ["opened"]


@pytest.mark.parametrize("has_clone", [True, False])
@pytest.mark.parametrize("style", ["merge", "squash"])
def test_a_branch_without_a_pull_request_is_merged_once_the_default_branch_has_it(site, style, has_clone):
    site.list((remote := site.remote("app", SIMPLE)).as_uri())
    site.bulk("--push")
    if not has_clone:
        shutil.rmtree(site.clone())
    site.commit(remote, {"README": "Other work.\n"})
    site.bulk("--push")
    assert site.statuses == ["pushed"]
    squash(site, remote) if style == "squash" else site.release(remote, "v1.0.0")
    site.bulk("--push")
    assert site.statuses == ["merged"]
    site.bulk("--open-prs")
    assert site.hub["pulls"] == []


def test_a_squash_is_seen_where_a_checkout_has_other_line_ends_than_a_commit(site):
    site.list((remote := site.remote("app", SIMPLE | {".gitattributes": "*.tf text eol=crlf\n"})).as_uri())
    site.bulk("--push")
    squash(site, remote)
    site.bulk("--push")
    assert site.statuses == ["merged"]


def test_each_run_reads_the_state_until_the_merge(site):
    site.list(site.remote("app", SIMPLE))
    site.bulk("--open-prs", "--no-draft")
    [pull] = site.hub["pulls"]
    assert not pull["draft"]
    for state, status, code in [("CLOSED", "closed", 1), ("OPEN", "opened", 0), ("MERGED", "merged", 0)]:
        site.set_hub(pulls=[pull | {"state": state}])
        done = site.bulk("--dry-run", expect=code)
        assert (site.statuses, site.rows[0]["request_state"]) == ([status], state.lower())
        assert f"1 repository: 1 {status}." in done.stdout
        assert f"1. {site.report['next_steps'][0]}" in done.stdout


def test_a_forge_that_does_not_answer_changes_nothing(site):
    site.list(site.remote("app", SIMPLE))
    site.bulk("--open-prs")
    site.script("bin/gh", "#!/bin/sh\necho HTTP 502 >&2; exit 1\n")
    assert "app.git: gh pr list failed: HTTP 502" in site.bulk("--open-prs").stderr
    assert site.statuses == ["opened"]


def test_nothing_is_pushed_where_no_forge_is_known(site):
    with Mock() as unknown, Mock() as gitea:
        site.list(f"http://me:s3cr3t@{unknown.host}/acme/app.git")
        done = site.bulk("--open-prs", env={"GITEA_HOST": gitea.host, "GITEA_TOKEN": "for-gitea"}, expect=2)
    assert f"cannot tell which forge {unknown.host} is" in done.stderr
    assert (unknown.seen, gitea.seen) == ([("/api/v1/version", "")], [])


def test_a_redirect_does_not_get_the_token(site):
    with Mock() as gitea, Mock() as other:
        gitea.redirect_to = f"http://{other.host}/moved"
        site.git(site.root, "config", "--global", f"url.{site.root}/remotes/.insteadOf", f"http://{gitea.host}/")
        site.remote("acme/app", SIMPLE)
        site.list(f"http://{gitea.host}/acme/app.git")
        site.bulk("--open-prs", env={"GITEA_HOST": gitea.host, "GITEA_TOKEN": "for-gitea"}, expect=1)
    assert (gitea.tokens, other.seen) == ({"for-gitea"}, [])
    assert f"it has moved to {gitea.redirect_to}" in site.rows[0]["error"]


@pytest.mark.parametrize(
    ("url", "server", "path"),
    [
        ("https://me:s3cr3t@Git.example.com:443/a/b.git", "git.example.com", "a/b"),
        ("ssh://git@git.example.com:2222/a/b.git", "https://git.example.com:3000/", "a/b"),
        ("https://example.com/forge/a/b", "https://example.com/forge", "a/b"),
        ("git@example.com:forge/b", "https://example.com/forge", "forge/b"),
        ("https://example.com/other/a/b", "https://example.com/forge", None),
        ("https://git.example.com:8443/a/b", "git.example.com", None),
        ("https://git.example.com.example.org/a/b", "git.example.com", None),
        ("https://git.example.com@example.org/a/b", "git.example.com", None),
        ("/srv/git/b.git", "", None),
    ],
)
def test_which_addresses_are_on_a_named_server(url, server, path):
    address, named = Address.of(url), Address.of_server(server)
    assert (address.path_on(named) if address.is_on(named) else None) == path
