"""Work folders outlive releases. tests/bulk_format_1 was written by the first, and must never be edited."""

import json
import shutil
from contextlib import closing

import pytest

from codemod.bulk.workdir import WorkFolder
from support import ROOT, python, read_tree
from support.bulk import SIMPLE, Site

STORED = ROOT / "tests/bulk_format_1"
OPTIONS = "--open-prs --unsafe-fixes --terraform-version 1.9 --paths keep --skip cloudinit --exclude legacy".split()
IMPATIENT = """
from codemod import cli
from codemod.bulk import workdir
workdir._SECONDS_FOR_A_KILLED_RUN_TO_END /= 100
cli.main()
"""


@pytest.fixture
def site(tmp_path):
    """The stored folder, with the one repository that failed then now in place."""
    site = Site(tmp_path)
    shutil.copytree(STORED, site.work)
    site.git(site.root, "config", "--global", f"url.{site.root}/remotes/.insteadOf", "https://example.com/")
    site.list(*(f"https://example.com/{name}.git" for name in ("app", "library", "clean", "late")))
    site.remote("late", SIMPLE)
    return site


def test_a_folder_of_format_1_resumes(site):
    assert "Skipping 3 of 4" in site.bulk(*OPTIONS, "--verbose", expect=1).stderr
    assert site.statuses == ["opened", "opened", "nothing to do", "opened"]
    assert site.rows[0]["pull_request"] == "https://example.com/pull/2"
    assert site.rows[0]["merge_after"] == ["https://example.com/library.git"]
    assert site.report["blocks"] == {"migrated": 3, "left": 1}
    assert len(site.hub["pulls"]) == 1


def test_a_field_of_a_later_release_is_no_obstacle(site):
    for path in site.work.glob("results/*.json"):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"new": 1}))
    assert "Skipping 3 of 4" in site.bulk(*OPTIONS, expect=1).stderr


@pytest.mark.parametrize("content", ["", '{"stage": "ope', "[]", '{"stage": "opened", "summary": 1}'])
def test_a_damaged_record_fails_its_repository_alone_and_is_kept(site, content):
    [record] = site.work.glob("results/app-*.json")
    record.write_text(content)
    site.bulk(*OPTIONS, expect=1)
    assert site.statuses == ["failed", "opened", "nothing to do", "opened"]
    assert record.name in site.rows[0]["error"]
    assert record.read_text() == content


@pytest.mark.parametrize(
    ("marker", "message"), [('{"format": 2}', "upgrade codemod"), ("{", "is damaged"), (None, "is no work folder")]
)
def test_a_folder_that_this_release_cannot_read_is_left_as_it_is(site, marker, message):
    path = site.work / "codemod-bulk.json"
    path.write_text(marker) if marker else path.unlink()
    before = read_tree(site.work)
    assert message in site.bulk(expect=2).stderr
    assert read_tree(site.work) == before


def test_one_run_at_a_time(site):
    with closing(WorkFolder(str(site.work))):
        done = python(site.root, "-c", IMPATIENT, "bulk", "repos.txt", "--workdir", "work", env=site.env)
    assert done.returncode == 2
    assert "another run is using work" in done.stderr
