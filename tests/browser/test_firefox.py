"""A reviewer's jobs on the page, in Firefox."""

import pytest
from selenium.webdriver import ActionChains, Keys

from codemod.report.page import render
from support import write_tree
from support.browser import OVERFLOWING, REBUILD, TWINS, dry_run, headless_firefox, hunks_of
from support.cli import module
from support.toolchain import install

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def firefox(toolchain):
    with headless_firefox(install("firefox") / "firefox") as browser:
        yield browser


@pytest.fixture
def twins(firefox, tmp_path):
    rows = [dry_run(write_tree(tmp_path / "twins", TWINS)), dry_run(module(tmp_path / "web", "boot_2"))]
    (tmp_path / "report.html").write_text(render(rows), encoding="utf-8")
    firefox.get((tmp_path / "report.html").as_uri())
    return rows[0]


def press(firefox, *keys):
    """Returns the text that then has the focus."""
    ActionChains(firefox).send_keys(*keys).perform()
    return firefox.switch_to.active_element.text


def shown(firefox, selector):
    return [found.text for found in firefox.find_elements("css selector", selector) if found.is_displayed()]


def test_a_review_by_keyboard_shows_the_real_diff(firefox, twins):
    assert press(firefox, "j") == "twins"
    assert press(firefox, Keys.ENTER, "nnn").endswith("2 of 2")
    press(firefox, Keys.ENTER)
    assert "staging_vm" in shown(firefox, ".diff")[1]
    rebuilt = firefox.execute_script(f"return ({REBUILD})([...document.querySelectorAll('.open .file')])")
    assert dict(rebuilt) == hunks_of(twins.patch)
    assert press(firefox, "x") == "web"
    firefox.refresh()
    assert shown(firefox, ".reviewed .opener") == ["twins"]


def test_search_shows_where_it_hit(firefox, twins):
    press(firefox, "/", "local.boot")
    assert shown(firefox, ".repository .opener") == ["twins"]
    assert shown(firefox, ".hits .place") == ["prod/main.tf:1", "staging/main.tf:3"]


@pytest.mark.parametrize("width", [390, 1024, 1440])
def test_nothing_scrolls_sideways(firefox, twins, width):
    firefox.browsing_context.set_viewport(firefox.current_window_handle, {"width": width, "height": 800})
    press(firefox, "j", Keys.ENTER)
    assert firefox.execute_script(f"return [innerWidth, {OVERFLOWING}]") == [width, []]
