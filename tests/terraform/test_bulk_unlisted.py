"""--raise-pins and --vendor in `codemod bulk`, for modules that are not on the list."""

import pytest

from support.bulk import BRANCH, SIMPLE, Site
from support.verify import mirror_settings

CALL = """module "%s" {
  source = "git::%s?ref=v1.0.0"
}
"""
FREE = """output "boot" {
  value = "listen 80"
}
"""


@pytest.fixture
def site(tmp_path, toolchain):
    site = Site(tmp_path)
    site.env |= mirror_settings(site.root, toolchain / "with-template")
    site.env["PATH"] += f":{toolchain}/bin"
    return site


def released(site, name, files):
    site.release(remote := site.remote(name, files), "v1.0.0")
    return remote


def test_an_unlisted_pin_is_raised_once_there_is_a_release_and_stays_raised(site):
    theirs, harmless = released(site, "theirs", SIMPLE), released(site, "harmless", {"main.tf": FREE})
    app = site.remote("app", {"main.tf": CALL % ("theirs", theirs.as_uri())})
    other = site.remote("other", SIMPLE | {"calls.tf": CALL % ("harmless", harmless.as_uri())})
    site.list(app, other)
    site.bulk("--push")
    assert [len(row["uninspected"]) for row in site.rows] == [1, 1]
    pushed = site.branches(other)
    site.commit(other, {"README": "It moved on.\n"})

    site.bulk("--push", "--raise-pins", expect=1)
    assert site.statuses == ["unchanged", "pushed"]
    assert [row["uninspected"] for row in site.rows] == [[], []]
    assert site.branches(other)[BRANCH] == pushed[BRANCH]

    site.release(theirs, "v1.1.0", {"main.tf": FREE})
    assert "main.tf: module.theirs takes" in site.bulk("--push", "--raise-pins").stdout
    assert site.markdown().startswith("Raises 1 module pin.")
    assert "Cloning" not in site.bulk("--push", "--raise-pins").stderr
    site.bulk("--push", "--exclude", "nothing")
    assert "ref=v1.1.0" in site.git(app, "show", f"{BRANCH}:main.tf")
    assert list(site.branches(theirs)) == ["main"]


def test_vendor_copies_an_unlisted_module_and_waits_for_a_listed_one(site):
    site.script("checkouts/theirs/start.sh", "#!/bin/sh\n")
    theirs, ours = released(site, "theirs", SIMPLE), released(site, "ours", SIMPLE)
    calls = CALL % ("theirs", theirs.as_uri()) + CALL % ("ours", ours.as_uri())
    app = site.remote("app", SIMPLE | {"calls.tf": calls, ".gitignore": "*.sh\n"})
    site.list(app, ours)
    site.bulk("--push", "--vendor", "--verify", expect=1)
    [row, _] = site.rows
    [copy] = [call["new"] for call in row["summary"]["remote_modules"]]
    assert [wait["address"] for wait in row["waiting_for"]] == ["module.ours"]
    assert [verdict["result"] for verdict in row["summary"]["verdicts"]] == ["same", "same"]
    assert "templatefile(" in site.git(app, "show", f"{BRANCH}:{copy}/main.tf")
    assert site.git(app, "ls-tree", BRANCH, f"{copy}/start.sh").startswith("100755")
    assert "copies 1 remote module into the repository" in site.markdown()
    site.git(site.checkout(app), "apply", "--check", site.work / row["patch"])
