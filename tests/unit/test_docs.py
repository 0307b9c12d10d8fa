"""The manual says what the goldens show."""

import re
import tomllib

import pytest

from codemod.transforms import REGISTRY
from support import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def example(rule):
    folder = ROOT / "golden" / f"rule-{rule}"
    name = tomllib.loads((folder / "case.toml").read_text()).get("example", "main.tf")
    before, after = ((folder / side / name).read_text() for side in ("input", "want"))
    return f"Before:\n\n```hcl\n{before}```\n\nAfter:\n\n```hcl\n{after}```\n"


def test_each_rule_is_shown_with_its_golden(request):
    page = ROOT / "docs/reference/rules.md"
    text = current = page.read_text()
    for rule in REGISTRY.rule_names:
        found = re.search(rf"^## {rule}\n(?:(?!^## ).)*?^(Before:\n.*?^After:\n\n```hcl\n.*?^```\n)", text, re.M | re.S)
        assert found, f"docs/reference/rules.md has no section with an example for {rule}"
        text = text[: found.start(1)] + example(rule) + text[found.end(1) :]
    if request.config.getoption("--update-golden"):
        page.write_text(current := text)
    assert current == text


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"(?s)```.*?```", "", page.read_text())
    ):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


def test_the_readme_lists_every_page_or_its_folder():
    listed = {ROOT / name for name in re.findall(r"\]\(([^)#]+)", PAGES[0].read_text())}
    assert [page.name for page in PAGES[1:] if listed.isdisjoint([page, page.parent])] == []


def test_the_manual_can_be_read_in_one_sitting():
    generated = [ROOT / "docs/reference/codes.md", ROOT / "docs/reference/rules.md"]
    for_developers = [ROOT / "docs/development.md", ROOT / "docs/measurements.md", *ROOT.glob("docs/design/*")]
    manual = set(PAGES).difference(generated, for_developers)
    assert sum(len(page.read_text().split()) for page in manual) <= 12_000
