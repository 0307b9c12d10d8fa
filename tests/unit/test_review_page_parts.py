"""Risk columns, and what the review page holds. tests/browser has how it behaves."""

import html
import json
import re
import shutil
from dataclasses import replace

import pytest

from codemod.output.diff import unified_diff
from codemod.project.redact import CodeMask
from codemod.report.page import render
from codemod.report.page.highlight import highlighted
from codemod.report.page.patch import read_patch
from codemod.report.page.repository import repositories
from codemod.report.page.waves import picture
from codemod.report.risks import Blocker, Risks, Row
from codemod.results import FileChange
from support import ROOT, codemod, python, read_tree, write_tree
from support.browser import dry_run, with_verdicts
from support.bulk import SIMPLE, STUCK
from support.cli import RAISES_FLOOR


def patch(old, new, name="main.tf"):
    return unified_diff(FileChange(f"/base/{name}", old, new), "/base")


def text_of(markup):
    return html.unescape(re.sub("<[^>]*>", "", markup))


@pytest.mark.parametrize(
    ("files", "risks"),
    [
        (SIMPLE, Risks(not_checked=1)),
        (STUCK, Risks(blocks_left=1)),
        (SIMPLE | {"boot.tpl": "$$${port}"}, Risks(not_checked=1, edited_templates=1)),
        ({"main.tf": RAISES_FLOOR}, Risks(not_checked=1, raised_floors=1, open_assumptions=1)),
    ],
)
def test_each_finding_counts_in_one_column(tmp_path, files, risks):
    assert dry_run(write_tree(tmp_path, files)).risks == risks


def test_a_template_dir_is_a_new_resource(tmp_path):
    shutil.copytree(ROOT / "golden/rule-template-dir/input", tmp_path / "a")
    row = dry_run(tmp_path / "a")
    assert row.risks.new_resources == 1 and "template_dir.conf becomes local_file.conf" in text_of(render([row]))


def test_only_what_is_proved_and_has_nothing_else_is_routine(tmp_path):
    row = dry_run(write_tree(tmp_path, SIMPLE))
    proved = with_verdicts(row)
    assert proved.is_routine and proved.risks == Risks(proved=1)
    others = [row, with_verdicts(row, "not checked"), Row("a", "nothing to do")]
    others += [replace(proved, **field) for field in ({"error": "x"}, {"notes": ["x"]}, {"waits_for": [Blocker("b")]})]
    assert not any(other.is_routine for other in others)


def test_results_of_format_1_make_a_page():
    records = [json.loads(path.read_text()) for path in (ROOT / "tests/bulk_format_1/results").glob("*.json")]
    page = render(Row(r["repository"], r["stage"], r["summary"], error=r["error"]) for r in records)
    assert "2 of 3 blocks are migrated" in text_of(page) and "Its patch is missing" in page


@pytest.mark.parametrize("name", ["main.tf", "a b/é.tf", 'a"\\\n\té.tf ', "\udcff.tf"])
def test_a_patch_reads_back_with_its_paths_and_line_numbers(name):
    old = [b"-- a", *(b"%d" % number for number in range(20)), b"@@ -1 +1 @@", b"x\x0cy"]
    new = [b"++ b", b"more", *old[1:-1], b"z"]
    changed, deleted = read_patch(patch(b"\n".join(old), b"\n".join(new), name) + patch(b"gone\n", None))
    assert (changed.path, changed.labels, deleted.path, deleted.labels) == (name, [], "main.tf", ["deleted"])
    assert [run[:4] for run in changed.changes] == [(1, 1, ["-- a"], ["++ b", "more"]), (23, 24, ["x\fy"], ["z"])]


def test_line_ends_and_a_byte_order_mark_do_not_show():
    clean = patch("a = 1\né = 2\n".encode(), "a = 2\né = 2\n".encode())
    saved_on_windows = patch("\ufeffa = 1\r\né = 2".encode(), "\ufeffa = 2\r\né = 2".encode())
    assert list(read_patch(saved_on_windows)) == list(read_patch(clean))


def test_highlighting_keeps_every_character():
    lines = {
        line for path in ROOT.glob("golden/*/*/*.tf") for line in path.read_text("utf-8-sig", "replace").splitlines()
    }
    lines = sorted(line for line in lines | {"", " ", "/* open", "a <<EOT b", "x" * 50_000} if line.isprintable())
    shown = [text_of(markup) for line in lines for _, markup in highlighted([line], "main.tf", 1, str)]
    assert [(a, b) for a, b in zip(lines, shown, strict=True) if a != b] == []


def test_the_text_of_a_heredoc_is_not_read_as_code():
    lines = highlighted(["a = <<-EOT", "  # text", "  EOT", "# comment"], "main.tf", 1, str)
    assert ['class="c"' in markup for _, markup in lines] == [False, False, False, True]


def test_credentials_and_invisible_characters_do_not_reach_the_page():
    url = "https://me:hunter2@example.com/a.git"
    change = patch(f'source = "{url}"\n'.encode(), "a\u202eb\x1b".encode() + b"\xff\n", "\udcff.tf")
    row = Row(url, "failed", patch=change, wave=1, uses=[url], waits_for=[Blocker(url, url)], notes=[url], error=url)
    page = render([replace(row, pull_request=url)])
    assert "hunter2" not in page and "credentials hidden" in page
    assert rb"a\u202eb\x1b\xff" in text_of(page).encode()


@pytest.mark.parametrize(
    ("names", "short"),
    [
        (["https://example.com/a/x.git", "git@example.com:b/y.git"], ["x", "y"]),
        (["https://example.com/a/x.git", "git@example.com:b/x.git"], ["a/x", "b/x"]),
        (["x", "x.git"], ["x", "x.git"]),
    ],
)
def test_names_are_as_short_as_tells_them_apart(names, short):
    assert sorted(entry.short_name for entry in repositories(Row(name, "planned") for name in names)) == short


def test_html_adds_a_page_to_a_dry_run_and_changes_nothing_else(tmp_path):
    before = read_tree(write_tree(tmp_path, SIMPLE))
    plain, with_page = (codemod(tmp_path, "apply", "--dry-run", *more) for more in ([], ["--html", "a.html"]))
    assert (plain.returncode, plain.stdout, plain.stderr) == (0, with_page.stdout, with_page.stderr)
    after = read_tree(tmp_path)
    assert b"templatefile" in after.pop("a.html") and after == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--html", "a.html"], "--html needs --dry-run"),
        (["--dry-run", "--html", "main.tf"], "main.tf exists and is no .html file"),
        (["--dry-run", "--html", "."], "is a directory"),
        (["--dry-run", "--html", "missing/a.html"], "is in no folder that exists"),
        (["--dry-run", "--html", "a" * 300], "cannot write"),
    ],
)
def test_a_page_that_cannot_be_written_is_an_error_and_costs_no_file(tmp_path, arguments, message):
    before = read_tree(write_tree(tmp_path, SIMPLE))
    done = codemod(tmp_path, "apply", *arguments)
    assert (done.returncode, done.stdout) == (2, "") and message in done.stderr
    assert read_tree(tmp_path) == before


def test_the_libraries_of_the_page_load_only_for_a_page(tmp_path):
    done = codemod(write_tree(tmp_path, SIMPLE), "apply", "--dry-run", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "codemod.report.summary" in done.stderr and not re.search("jinja2|pygments|report.page", done.stderr)


def test_a_row_with_no_counts_says_what_it_waits_for_by_short_names():
    app, platform, boot = (f"https://example.com/{name}.git" for name in ("app", "platform", "boot"))
    waiting = Row(app, "waiting", waits_for=[Blocker(platform, f"calls {boot} at v1")])
    first, *_ = repositories([Row(boot, "planned"), Row(platform, "planned"), waiting])
    assert first.gist == "waits for platform: calls boot at v1"


@pytest.mark.parametrize(
    "code",
    [
        'url = "redis://default:${local.k}@cache:6379"',
        'url = "redis://${var.user}:${join("", data.template_file.k.*.rendered)}@cache"',
        'url = format("postgres://%s:%s@db", var.user, local.k)',
        "git clone https://oauth2:$GITLAB_TOKEN@example.com/a.git",
        'url = "https://example.com/hook?token=${local.k}&b=1"',
        'url = "http://${var.host}:8080/users/@me"',
        'urls = ["http://cache:6379","ops@example.com"]',
        'source = "git::ssh://git@example.com/a.git"',
    ],
)
def test_code_without_a_credential_is_shown_whole(code):
    assert CodeMask()(code) == code


@pytest.mark.parametrize(
    ("code", "shown"),
    [
        ('"https://me:hunter2@example.com"', '"https://me:***@example.com"'),
        ('"https://me:hun/ter$2@example.com"', '"https://me:***@example.com"'),
        ('"https://hunter2@example.com"', '"https://***@example.com"'),
        ('"https://0123456789abcdef0:x-oauth-basic@example.com"', '"https://***:***@example.com"'),
        ('"redis://${var.user}:hunter2${local.k}@cache"', '"redis://${var.user}:***${local.k}@cache"'),
        ('"${coalesce(local.k, "https://me:hunter2@a")}"', '"${coalesce(local.k, "https://me:***@a")}"'),
        ('f("https://a/b?sig=hunter2", local.k)', 'f("https://a/b?sig=***", local.k)'),
        ('token = "ghp_' + "a1" * 18 + '"', 'token = "***"'),
    ],
)
def test_a_credential_in_code_becomes_stars(code, shown):
    assert CodeMask()(code) == shown


def test_the_tokens_of_the_list_are_hidden_in_code_too():
    change = patch(b'token = "s3cr3t-0f-the-list"\na = 1\n', b'token = "s3cr3t-0f-the-list"\na = 2\n')
    page = render([Row("a", "planned", patch=change)], urls=["https://ci:s3cr3t-0f-the-list@example.com/a.git"])
    assert "s3cr3t" not in page and 'token = "***"' in text_of(page)


def waiting(name, wave, *others):
    return Row(name, "waiting", wave=wave, waits_for=[Blocker(other) for other in others])


def test_the_waves_draw_a_wait_that_skips_a_wave_and_those_of_a_crowd():
    crowd = [waiting(f"app{number:02}", 3, "base", "platform") for number in range(30)]
    drawn = picture(repositories([Row("base", "planned", wave=1), waiting("platform", 2, "base"), *crowd]))
    found = [(len(stop.repositories), stop.waits_for, drawing.dots) for stop, drawing in drawn.stops]
    assert found == [(1, (), ""), (1, ("base",), "M6 13h0"), (30, ("base", "platform"), "M6 13h0M18 13h0")]
    assert "M6 0V4000" in drawn.stops[1][1].lines


def test_the_waves_explain_a_circle():
    rows = [waiting("a", None, "b"), waiting("b", None, "c"), waiting("c", None, "a"), waiting("d", None, "a")]
    assert "a waits for b, which waits for c, which waits for a. No order" in text_of(render(rows))


def test_the_legend_the_rows_and_the_key_list_use_the_same_words():
    page = render([Row("a", "opened"), Row("b", "merged")], next_steps=["Run `codemod bulk` again."])
    places = [r"</b> (\w+)</li>", r'<td class="status">.*</i>(\w+)</td>', r"<dt>([a-z]+)</dt>"]
    assert [sorted(re.findall(place, page)) for place in places] == [["merged", "opened"]] * 3
    assert "Run <code>codemod bulk</code> again." in page


def test_a_full_disk_keeps_the_earlier_page(tmp_path):
    before = read_tree(write_tree(tmp_path, SIMPLE | {"a.html": "earlier"}))
    limited = (
        "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)); import codemod.cli as c; c.main()"
    )
    done = python(tmp_path, "-B", "-c", limited, "apply", "--dry-run", "--html", "a.html", cold=True)
    assert done.returncode == 2 and "cannot write a.html: File too large" in done.stderr
    assert read_tree(tmp_path) == before


def test_the_page_of_one_repository_has_the_next_steps_of_the_terminal(tmp_path):
    done = codemod(write_tree(tmp_path, SIMPLE), "apply", "--dry-run", "--format", "json", "--html", "a.html")
    steps = json.loads(done.stderr)["next_steps"]
    assert steps and all(step.replace("`", "") in text_of((tmp_path / "a.html").read_text()) for step in steps)
