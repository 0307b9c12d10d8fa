import os
from contextlib import ExitStack

import pytest

from codemod.report.page import render
from support.browser import CHROMIUM, headless_chromium


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "chromium" in item.fixturenames:
            item.add_marker(pytest.mark.browser)


@pytest.fixture(scope="module")  # Playwright's event loop must not outlive these tests
def chromium():
    if not CHROMIUM:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with headless_chromium() as browser:
        yield browser


@pytest.fixture
def show(chromium, tmp_path):
    """Opens a file, or the page for some rows. A script error, a breach of the policy or a request fails the test."""
    problems = []

    def show(source, **settings):
        if isinstance(source, list):
            rows, source = source, tmp_path / "report.html"
            source.write_text(render(rows), encoding="utf-8")
        settings = {"viewport": {"width": 1360, "height": 800}, "offline": True} | settings
        page = contexts.enter_context(chromium.new_context(**settings)).new_page()
        page.set_default_timeout(20_000)
        page.on("pageerror", problems.append)
        page.on("console", lambda message: problems.append(message.text))
        page.on("request", lambda request: request.url == source.as_uri() or problems.append(request.url))
        page.goto(source.as_uri())
        return page

    show.problems = problems
    with ExitStack() as contexts:
        yield show
    assert not problems
