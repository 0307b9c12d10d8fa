"""The review page as a reader uses it."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect

from codemod.report.risks import Blocker, Row
from support import codemod, write_tree
from support.browser import dry_run, with_verdicts
from support.bulk import SIMPLE, STUCK, Site
from support.cli import RAISES_FLOOR, module

MARKUP = '</noscript></script><img src=x onerror="document.title=1"><!-- &amp; {{ 7*7 }} \'"><b>'
NEEDING_A_READER = ["broken", "floor", "stuck", "unproved", "app"]


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    root = tmp_path_factory.mktemp("fleet")
    shifted = SIMPLE | {"main.tf": "# One\n# Two\n\n" + SIMPLE["main.tf"]}
    return [
        replace(with_verdicts(dry_run(write_tree(root / "boot", SIMPLE))), wave=1),
        replace(with_verdicts(dry_run(write_tree(root / "copy", shifted)), detail="its own samples"), wave=1),
        replace(dry_run(module(root / "unproved", "hello")), wave=1, pull_request="https://example.com/pull/7"),
        dry_run(write_tree(root / "stuck", STUCK)),
        with_verdicts(dry_run(write_tree(root / "floor", {"main.tf": RAISES_FLOOR}))),
        Row("app", "waiting", wave=2, uses=["boot"], waits_for=[Blocker("boot", "pinned at v1.0.0")]),
        Row("clean", "nothing to do"),
        Row("broken", "failed", error="git clone failed"),
    ]


def names(page):
    return page.locator(".repository:visible .opener").all_inner_texts()


def repository(page, name):
    return page.locator(".repository").filter(has=page.get_by_title(name, exact=True))


def opened(page, name):
    page.goto(page.url.partition("#")[0] + "#" + repository(page, name).get_attribute("id"))
    expect(repository(page, name).locator(".about")).to_be_attached()
    return repository(page, name)


def press(page, *keys):
    """Returns the text that then has the focus."""
    for key in keys:
        page.keyboard.press(key)
    return page.evaluate("document.activeElement.innerText")


def test_the_riskiest_come_first_and_the_routine_ones_fold(show, fleet):
    page = show(fleet)
    assert names(page) == NEEDING_A_READER
    assert page.locator(".gist").all_inner_texts() == ["git clone failed", "boot: pinned at v1.0.0"]
    page.get_by_role("button", name="Routine 2").click()
    assert names(page) == [*NEEDING_A_READER, "boot", "copy"]


def test_progress_and_waves(show, fleet):
    page = show(fleet)
    by_repository, by_block = page.locator(".bar").all_inner_texts()
    assert by_repository.startswith("5 of 8 repositories") and "1 waiting" in by_repository
    assert by_block.startswith("4 of 5 blocks") and "3 migrated and proved" in by_block
    assert page.locator("#waves .heading").all_text_contents() == ["Wave 1 · 3 repositories", "Wave 2 · 1 repository"]
    assert page.locator("#waves path").count() == 1
    page.locator("#waves a", has_text="app").click()
    expect(repository(page, "app")).to_contain_text("waits for boot: pinned at v1.0.0")
    repository(page, "app").get_by_role("link", name="boot").first.click()
    expect(repository(page, "boot").locator(".diff")).to_be_visible()


def test_filters_and_search_narrow_the_table_and_reach_into_the_folded_groups(show, fleet):
    page = show(fleet)
    for heading, expected in [("Blocks left", ["stuck"]), ("Waiting", ["app"]), ("Proved", ["floor", "boot", "copy"])]:
        page.get_by_role("button", name=heading).first.click()
        assert names(page) == expected
        page.get_by_role("button", name=heading).first.click()
    for words, expected in [("t101", ["stuck"]), ("local.BOOT copy", ["copy"]), ("nowhere", [])]:
        page.get_by_label("Search").fill(words)
        assert names(page) == expected
    page.get_by_role("button", name="Clear the search").click()
    assert names(page) == NEEDING_A_READER


def test_a_diff_is_highlighted_and_is_side_by_side_or_unified(show, fleet):
    page = show(fleet)
    boot = opened(page, "boot")
    old, new = (boot.locator(f".change .{side} > div").last for side in ("old", "new"))
    assert (old.inner_text(), new.inner_text()) == (
        "  value = data.template_file.boot.rendered",
        "  value = local.boot",
    )
    assert boot.locator(".new .f").first.inner_text() == "templatefile"
    assert old.bounding_box()["y"] == new.bounding_box()["y"] and old.bounding_box()["x"] < new.bounding_box()["x"]
    press(page, "s")
    assert old.bounding_box()["y"] < new.bounding_box()["y"] and old.bounding_box()["x"] == new.bounding_box()["x"]
    assert boot.locator(".diff").inner_text().count('output "boot"') == 1


def test_findings_and_verdicts_stand_at_their_block(show, fleet):
    page = show(fleet)
    floor = opened(page, "floor")
    assert floor.locator(".note:has(.good) ~ div [data-old]").first.inner_text() == 'data "template_file" "given" {'
    assert "required_version" in floor.locator(".note:has-text('T901') + div").first.inner_text()
    expect(opened(page, "stuck")).to_contain_text("stuck/main.tf:1 template_file.token the replacement has no")


def test_a_repeated_change_is_shown_once_and_opens_with_its_own_verdicts(show, fleet):
    page = show(fleet)
    copy = opened(page, "copy")
    assert copy.locator(".diff").count() == 0
    expect(copy.get_by_text("its own samples")).to_be_visible()
    copy.get_by_text("same change as boot: main.tf").click()
    expect(copy.locator(".diff .note")).to_have_text(["same data.template_file.boot its own samples line 4"])
    assert copy.locator(".diff .note + div [data-old]").first.inner_text() == 'data "template_file" "boot" {'
    page.locator("#repeated").get_by_text("2 files in 2 repositories").click()
    expect(page.locator("#repeated .diff")).to_contain_text("templatefile")
    assert not repository(page, "boot").locator(".diff").is_visible()


def test_a_review_by_keyboard_is_remembered_until_the_change_is_another(show, fleet):
    page = show(fleet)
    assert press(page, "j", "j", "j", "k") == "floor"
    assert press(page, "Enter", "n").startswith("main.tf")
    assert press(page, "x") == "stuck"
    assert page.locator(".open .opener").all_inner_texts() == ["stuck"]
    press(page, "Escape")
    assert page.locator(".open").count() == 0
    assert press(page, "/", *"hello", "Enter") == "unproved"
    press(page, "x", "?")
    expect(page.get_by_text("Next and previous file")).to_be_visible()
    page.reload()
    page.get_by_label("Hide reviewed").check()
    assert names(page) == ["broken", "stuck", "app"]
    show([replace(row, patch=row.patch.replace(b"1.9", b"1.10")) for row in fleet])
    page.reload()
    assert page.locator(".reviewed .opener").all_inner_texts() == ["unproved"]


def test_light_and_dark_follow_the_system_until_the_reader_chooses(show, fleet):
    def is_dark(page):
        return page.evaluate("getComputedStyle(document.body).backgroundColor") != "rgb(255, 255, 255)"

    assert not is_dark(show(fleet, color_scheme="light"))
    page = show(fleet, color_scheme="dark")
    assert is_dark(page)
    press(page, "d")
    page.reload()
    assert not is_dark(page)


def test_without_scripts_everything_is_there_to_read(show, fleet):
    page = show(fleet, java_script_enabled=False)
    assert len(names(page)) == len(fleet)
    assert all(diff.is_visible() for diff in page.locator(".diff").all()) and page.locator(".diff").count() == 5


def test_text_that_looks_like_markup_stays_text(show, tmp_path):
    path = MARKUP.replace("/", "") + ".tf"
    code = SIMPLE["main.tf"].replace("  vars", f"  # {MARKUP}\n  vars")
    row = with_verdicts(dry_run(write_tree(tmp_path / "a", {path: code, "boot.tpl": "x"})), "not checked", MARKUP)
    fields = {"error": MARKUP, "notes": [f"`{MARKUP}`"], "pull_request": "javascript:alert(1)", "status": MARKUP}
    first = replace(row, name=path, wave=1, **fields)
    second = replace(row, wave=2, waits_for=[Blocker(path, MARKUP)], pull_request=f"https://example.com/{MARKUP}")
    page = show([first, second])
    for target in (".opener", ".file:not([open]) > summary"):
        for element in reversed(page.locator(target).all()):
            element.click()
    expect(page.locator(".diff")).to_have_count(3)
    assert page.title() == "Migration off hashicorp/template"
    assert page.locator("img, a[href^=javascript], [onerror]").count() == 0 and page.locator("script").count() == 1
    assert names(page) == [path, "a"]
    assert set(page.locator(".file > summary code").all_inner_texts()) == {path}
    for place in (".status", ".about", ".note", ".diff .c"):
        assert MARKUP in page.locator(f".repository {place}").first.inner_text()


def test_the_policy_stops_any_other_script(show, fleet):
    page = show(fleet)
    page.evaluate("document.body.appendChild(document.createElement('script')).append('document.title = 1')")
    assert page.title() != "1"
    assert "Content Security Policy" in show.problems.pop()


def test_200_repositories_build_only_the_diff_that_is_opened(show, fleet):
    rows = [replace(fleet[2], name=f"r{n}", patch=fleet[2].patch.replace(b"hello", b"n%d" % n)) for n in range(200)]
    page = show(rows)
    assert page.locator(".diff").count() == 0 and page.locator("#waves a").count() == 200
    assert "local.n150" in opened(page, "r150").inner_text()
    assert page.locator(".diff").count() == 2


def test_apply_writes_the_page_of_one_repository(show, tmp_path):
    write_tree(tmp_path / "infra", SIMPLE | STUCK)
    assert codemod(tmp_path, "apply", "infra", "--dry-run", "--html", "page.html").returncode == 1
    page = show(tmp_path / "page.html")
    assert names(page) == ["infra"]
    expect(page.locator(".diff")).to_contain_text("templatefile")
    expect(page.get_by_text("infra/stuck/main.tf:1")).to_be_visible()
    assert press(page, "/", "x", "n").startswith("infra/main.tf")


def test_bulk_writes_the_page_of_the_fleet(show, tmp_path):
    site = Site(tmp_path)
    site.list(site.remote("web", SIMPLE), site.remote("stuck", STUCK))
    site.bulk("--dry-run", expect=1)
    site.bulk("--dry-run", expect=1)  # from the stored results alone
    page = show(site.work / "report.html")
    assert names(page) == ["stuck", "web"]
    press(page, "j", "j", "Enter")
    expect(page.locator(".diff")).to_contain_text("templatefile")
