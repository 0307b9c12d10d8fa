"""A block that nothing reads goes whole, where that changes nothing."""

import pytest

from support.planning import BLOCK, MODULE, Planned

OTHER = 'output "other" {\n  value = 1\n}\n'


def migrated(root, code):
    planned = Planned(root, MODULE | {"main.tf": code})
    assert planned.statuses == {"data.template_file.boot": "migrated"}
    return planned.new["main.tf"]


def test_it_goes_with_the_locals_that_only_it_read(tmp_path):
    code = 'locals {\n  a = "web"\n  b = local.a\n}\n\n' + BLOCK.replace('"web"', "local.b") + "\n" + OTHER
    assert migrated(tmp_path, code) == OTHER


def test_its_comments_stay(tmp_path):
    code = "# above\n" + BLOCK.replace('"web" }', '"web" } # inside') + "\n" + OTHER
    assert migrated(tmp_path, code) == "# above\n# inside\n\n" + OTHER


@pytest.mark.parametrize(
    "code",
    [
        BLOCK,
        BLOCK.replace('"web"', "local.sizes[var.size]") + OTHER,
        BLOCK.replace('"web"', 'var.ok ? "" : file("ERROR: not ok")') + OTHER,
        BLOCK.replace("boot.tpl", "${var.name}.tpl") + OTHER,
        BLOCK.replace("  vars ", "  count = var.size\n  vars ") + OTHER,
    ],
    ids=["a fragment", "an index", "a call", "a chosen file", "a count"],
)
def test_it_becomes_a_local_if_it_may_have_a_purpose(tmp_path, code):
    assert "templatefile(" in migrated(tmp_path, code)
