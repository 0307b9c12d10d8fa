"""`codemod bulk` on a real Gitea, and with the real gh and glab against mocks."""

import json
import shutil

import pytest

from support import toolchain as programs
from support.bulk import BRANCH, SIMPLE, Site, eventually
from support.servers.forges import GitHubMock, GitLabMock, Mock, certificate, running_gitea

CALL = """module "lib" {
  source = "git::%s?ref=v1.0.0"
}
"""


@pytest.fixture(scope="module")
def forges(toolchain):
    return programs.install("forges") / "forges/bin"


@pytest.fixture
def site(tmp_path, forges):
    """With the real gh and glab. A request to any other machine would end at the proxy, and fail the test."""
    site = Site(tmp_path)
    for name in ("gh", "glab"):
        (site.root / "bin" / name).unlink(missing_ok=True)
        (site.root / "bin" / name).symlink_to(forges / name)
    with Mock() as proxy:
        site.env |= dict.fromkeys(("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"), f"http://{proxy.host}")
        site.env |= {"NO_PROXY": "127.0.0.1", "HOME": str(tmp_path), "XDG_STATE_HOME": str(tmp_path)}
        site.env |= {"GH_CONFIG_DIR": f"{tmp_path}/gh", "GH_NO_UPDATE_NOTIFIER": "1", "GH_TELEMETRY": "false"}
        site.env |= {
            "GLAB_CONFIG_DIR": f"{tmp_path}/glab",
            "GLAB_CHECK_UPDATE": "false",
            "GLAB_SEND_TELEMETRY": "false",
        }
        yield site
    assert proxy.seen == []


def hosted(site, base, name, files):
    """A repository that is listed under `base`, while git reaches it on disk."""
    site.git(site.root, "config", "--global", "--add", f"url.{site.root}/remotes/{name}.insteadOf", f"{base}/{name}")
    site.remote(name, files)
    return f"{base}/{name}.git"


def test_three_layers_go_to_zero_on_a_real_gitea(site, forges):
    with running_gitea(forges, site.root / "gitea") as gitea:
        layers = {"boot": SIMPLE, "platform": {"main.tf": CALL % gitea.url("boot")}}
        layers["app"] = {"main.tf": CALL % gitea.url("platform")}
        for name, files in layers.items():
            gitea.api("user/repos", {"name": name, "private": True})
            site.release(remote := site.remote(name, files), "v1.0.0")
            site.git(remote, "push", gitea.url(name, with_token=True), "main", "v1.0.0")
            eventually(lambda name=name: gitea.answers(f"repos/acme/{name}/branches/main"))

        def merge(name, style, **more):
            eventually(lambda: gitea.answers(f"repos/acme/{name}/pulls/1/merge", {"Do": style, **more}))

        def release(name):
            gitea.api(f"repos/acme/{name}/releases", {"tag_name": "v1.1.0", "target_commitish": "main"})

        # The token stands in the list, and the server is recognised by its answer.
        site.list(*(gitea.url(name, with_token=True) for name in layers))
        site.bulk("--open-prs", expect=1)
        assert site.statuses == ["opened", "waiting", "waiting"]
        [pull] = gitea.pulls("boot")
        assert (pull["html_url"], pull["draft"], pull["body"]) == (site.rows[0]["pull_request"], True, site.markdown())
        shutil.rmtree(site.work)
        site.bulk("--open-prs", expect=1)
        assert (site.rows[0]["pull_request"], len(gitea.pulls("boot"))) == (pull["html_url"], 1)

        gitea.api("repos/acme/boot/pulls/1", {"state": "closed", "title": "Ready"}, "PATCH")
        site.bulk("--open-prs", expect=1)
        assert site.statuses[0] == "closed"
        gitea.api("repos/acme/boot/pulls/1", {"state": "open"}, "PATCH")
        merge("boot", "merge")
        assert f"Tag a release of `{gitea.url('boot')}`" in site.bulk(expect=1).stdout
        assert site.statuses == ["merged", "waiting", "waiting"]
        release("boot")

        # Now git has the token from its credential helper, and so has the API.
        site.list(*map(gitea.url, layers))
        (site.root / ".git-credentials").write_text(f"http://acme:{gitea.token}@{gitea.host}\n")
        site.git(site.root, "config", "--global", "credential.helper", "store")
        site.bulk("--open-prs", "--raise-pins", "--no-draft", expect=1)
        assert site.statuses == ["merged", "opened", "waiting"]
        assert not gitea.pulls("platform")[0]["draft"]
        merge("platform", "squash", delete_branch_after_merge=True)
        release("platform")

        named = {"GITEA_HOST": f"http://{gitea.host}", "GITEA_TOKEN": gitea.token}
        site.bulk("--open-prs", "--raise-pins", "--no-draft", env=named)
        assert site.statuses == ["merged", "merged", "opened"]
        merge("app", "rebase")
        done = site.bulk("--open-prs", "--raise-pins", env=named)
        assert "3 repositories: 3 merged." in done.stdout
        assert [row["request_state"] for row in site.rows] == ["merged"] * 3
        assert [len(gitea.pulls(name)) for name in layers] == [1, 1, 1]
        assert not [
            path for path in site.work.rglob("*") if path.is_file() and gitea.token.encode() in path.read_bytes()
        ]

        site.bulk("--refresh")
        assert site.statuses == ["nothing to do"] * 3


def through_two_waves(site, base, mock, *, merged, closed):
    """A caller with a block of its own: its pull request opens, and gets a comment when its pin is raised."""
    library = hosted(site, base, "acme/library", SIMPLE)
    site.release(site.root / "remotes/acme/library.git", "v1.0.0")
    site.list(library, hosted(site, base, "acme/app", SIMPLE | {"calls.tf": CALL % library}))
    site.bulk("--open-prs", expect=1)
    assert (site.statuses, len(mock.pulls)) == (["opened", "opened"], 2)
    mock.pulls[0]["state"] = merged
    site.release(site.root / "remotes/acme/library.git", "v1.1.0")
    site.bulk("--open-prs", "--raise-pins")
    assert (site.statuses, len(mock.pulls)) == (["merged", "opened"], 2)
    assert ["## Pins raised" in comment for comment in mock.comments] == [True]
    mock.pulls[1]["state"] = closed
    shutil.rmtree(site.work / "clones")
    site.bulk("--dry-run", expect=1)
    assert site.statuses == ["merged", "closed"]


def test_the_real_gh(site, forges):
    with GitHubMock(pem := certificate(forges, site.root)) as mock:
        site.env |= {
            "GH_HOST": mock.host,
            "GH_ENTERPRISE_TOKEN": "for-it",
            "GH_TOKEN": "not",
            "SSL_CERT_FILE": str(pem),
        }
        through_two_waves(site, f"https://{mock.host}", mock, merged="MERGED", closed="CLOSED")
    first = mock.pulls[0]
    assert (first["baseRefName"], first["headRefName"], first["draft"]) == ("main", BRANCH, True)
    assert (first["url"], first["body"]) == (site.rows[0]["pull_request"], site.markdown())
    assert mock.tokens == {"for-it"}


def test_the_real_glab(site):
    with GitLabMock() as mock:
        site.env |= {"GITLAB_HOST": f"http://{mock.host}", "GITLAB_TOKEN": "for-it"}
        through_two_waves(site, f"http://{mock.host}", mock, merged="merged", closed="closed")
    first = mock.pulls[0]
    assert (first["target_branch"], first["source_branch"], first["title"][:11]) == ("main", BRANCH, "Draft: Move")
    assert (first["web_url"], first["description"]) == (site.rows[0]["pull_request"], site.markdown())
    assert mock.tokens == {"for-it"}


def test_each_repository_gets_its_own_forge_and_each_host_its_own_token(site, forges):
    pem = certificate(forges, site.root)
    with GitHubMock(pem) as hub, GitHubMock(pem) as other_hub, GitLabMock() as lab, GitLabMock() as other_lab:
        site.env |= {"GH_HOST": hub.host, "GH_ENTERPRISE_TOKEN": "hub", "SSL_CERT_FILE": str(pem)}
        site.env |= {"GITLAB_HOST": f"http://{lab.host}", "GITLAB_TOKEN": "lab"}
        logins = {
            "gh/config.yml": {"version": "1"},
            "gh/hosts.yml": {host: {"oauth_token": "other-hub"} for host in (other_hub.host, "127.0.0.1")},
            "glab/config.yml": {"hosts": {other_lab.host: {"token": "other-lab", "api_protocol": "http"}}},
        }
        for name, content in logins.items():
            site.script(name, json.dumps(content)).chmod(0o600)
        site.list(
            hosted(site, f"https://{hub.host}", "acme/a", SIMPLE),
            hosted(site, f"https://{other_hub.host}", "acme/b", SIMPLE),
            hosted(site, f"http://{lab.host}", "acme/group/c", SIMPLE),
            hosted(site, f"http://{other_lab.host}", "acme/d", SIMPLE),
            site.remote("e", SIMPLE),
        )
        site.bulk("--open-prs", "--no-draft", "--pr-command", "echo https://example.com/e/1")
    mocks = hub, other_hub, lab, other_lab
    assert [(mock.tokens, len(mock.pulls)) for mock in mocks] == [
        ({token}, 1) for token in ("hub", "other-hub", "lab", "other-lab")
    ]
    assert not hub.pulls[0]["draft"] and lab.pulls[0]["title"].startswith("Move")
    assert site.rows[4]["pull_request"] == "https://example.com/e/1"
