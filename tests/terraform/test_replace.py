"""What codemod makes of `replace` with a regular expression is what Terraform makes of it."""

import json

import pytest

from codemod.analysis.expressions.regular_expressions import replace_matches
from codemod.hcl.template import quote
from support import write_tree

TEXT = 'a@{b} "12" é_x\n@c@'
CALLS = [
    ("@", "$"),
    ("@", "$$"),
    (r'"(\d+)"', "$1"),
    (r"@([a-z]+)@", "$${$1}"),
    (r"(a)|(b)", "${2}x$1y$3${"),
    (r"\w+?.", "[$0]"),
    (r"[^@\d]x?", "%"),
    (r"\{|\W", "$é"),
]


def test_the_results_are_terraforms(terraform, tmp_path):
    calls = ", ".join(f"replace({quote(TEXT)}, {quote(f'/{pattern}/')}, {quote(new)})" for pattern, new in CALLS)
    write_tree(tmp_path, {"main.tf": f'output "all" {{ value = [{calls}] }}\n'})
    terraform.run(tmp_path, "apply", "-auto-approve")
    results = json.loads(terraform.run(tmp_path, "output", "-json", "all").stdout)
    assert [replace_matches(TEXT, pattern, new) for pattern, new in CALLS] == results


@pytest.mark.parametrize("pattern", ["(a+)+b", ".*" * 9 + "z", "x*", "a$", "[[:digit:]]", "(?i)a", "a{2}", "(a"])
def test_a_pattern_that_python_may_read_differently_or_slowly_has_no_result(pattern):
    assert replace_matches(TEXT, pattern, "") is None
