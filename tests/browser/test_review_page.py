"""The review page as a reader uses it."""

import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from codemod.report.risks import Blocker, Row
from support import ROOT, codemod, write_tree
from support.browser import OVERFLOWING, REBUILD, TWINS, dry_run, hunks_of, with_verdicts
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
    assert page.locator(".gist").all_inner_texts() == ["git clone failed", "waits for boot: pinned at v1.0.0"]
    page.get_by_role("button", name="Routine 2").click()
    assert names(page) == [*NEEDING_A_READER, "boot", "copy"]


def test_progress_and_waves(show, fleet):
    page = show(fleet)
    by_repository, by_block = page.locator(".bar").all_inner_texts()
    assert by_repository.startswith("5 of 8 repositories") and "1 waiting" in by_repository
    assert by_block.startswith("4 of 5 blocks") and "3 proved" in by_block
    assert page.locator("#waves h3").all_inner_texts() == ["Wave 1", "Wave 2"]
    assert page.locator("#waves .dots:not([d=''])").count() == 1
    expect(page.locator("#waves")).to_contain_text("--raise-pins")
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
    expect(opened(page, "stuck")).to_contain_text(
        "stuck/main.tf:1 template_file.token the replacement does not support"
    )


def test_a_repeated_change_is_folded_and_opens_to_its_own_lines(show, fleet):
    page = show(fleet)
    copy = opened(page, "copy")
    expect(copy.locator(".diff")).to_be_hidden()
    expect(copy.locator(".notes").get_by_text("its own samples")).to_be_visible()
    copy.get_by_text("same change as boot: main.tf").click()
    expect(copy.locator(".diff .note")).to_have_text(["proved data.template_file.boot its own samples"])
    first = copy.locator(".diff .note + div [data-old]").first
    assert (first.get_attribute("data-old"), first.inner_text()) == ("4", 'data "template_file" "boot" {')
    page.locator("#repeated").get_by_text("2 files in 2 repositories").click()
    page.locator("#repeated").get_by_role("link", name="boot: main.tf").click()
    expect(repository(page, "boot").locator(".diff")).to_be_visible()


def test_each_patch_can_be_rebuilt_from_the_page(show, tmp_path):
    shutil.copytree(ROOT / "golden", tmp_path / "golden", symlinks=True, ignore=shutil.ignore_patterns("want"))
    rows = [dry_run(folder) for folder in (tmp_path / "golden", write_tree(tmp_path / "twins", TWINS))]
    page = show(rows)
    for row in rows:
        opened(page, row.name)
        assert dict(repository(page, row.name).locator(".file").evaluate_all(REBUILD)) == hunks_of(row.patch)
    assert page.locator(".file").count() > 80 and "staging" in page.locator(".file:not([open])").last.inner_text()


def test_search_takes_an_address_whole_and_shows_where_it_hit(show, tmp_path):
    page = show([dry_run(module(tmp_path / name, name)) for name in ("web", "web_2")])
    page.get_by_label("Search").fill("template_file.we")
    assert names(page) == ["web", "web_2"]
    page.get_by_label("Search").fill("data.template_file.web")
    assert names(page) == ["web"]
    hit = page.locator(".hits:visible a")
    assert hit.locator("mark").inner_text() == "data.template_file.web" and hit.inner_text().startswith("main.tf:1")
    hit.click()
    expect(page.locator("summary:focus")).to_contain_text("main.tf")


def test_n_stops_at_the_last_file_of_a_repository(show, fleet, tmp_path):
    page = show([dry_run(write_tree(tmp_path / "a-twins", TWINS)), fleet[2]])
    opened(page, "unproved")
    opened(page, "a-twins")
    assert press(page, "n").endswith("1 of 2")
    assert press(page, "n", "n", "n").endswith("2 of 2")
    assert press(page, "p", "p").endswith("1 of 2")


@pytest.mark.parametrize("width", [390, 1024, 1440])
def test_names_are_whole_and_nothing_scrolls_sideways(show, fleet, width):
    name = "modernisation-platform-terraform-bastion-linux-with-a-longer-name-still"
    page = show(
        [*fleet[:4], replace(fleet[4], name=name, wave=1), *fleet[5:]], viewport={"width": width, "height": 700}
    )
    opened(page, name).locator(".diff [data-new]:visible").last.scroll_into_view_if_needed()
    assert page.evaluate(OVERFLOWING) == []
    expect(repository(page, name).get_by_title(name)).to_be_in_viewport(ratio=1)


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
    expect(page.get_by_text("Next and previous file of this repository")).to_be_visible()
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
    assert page.locator(".file[open] .diff:visible").count() == 5 and page.locator(".diff").count() == 6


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
    expect(page.locator(".diff")).to_have_count(2)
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
    assert page.locator(".diff").count() == repository(page, "r150").locator(".file").count() == 3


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
