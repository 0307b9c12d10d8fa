from collections import Counter

import pytest

from support.fuzz.examples import MODERN, from_file, named
from support.fuzz.run import compare, differences, run_batch


@pytest.mark.parametrize(("old_side", "seed", "size"), [("terraform", 1, 200), ("tofu", 2, 100), ("0.11", 3, 150)])
def test_generated_blocks_render_the_same_bytes(toolchain, old_side, seed, size):
    cases, results = run_batch(toolchain, old_side, seed, size)
    verdicts = Counter(result.verdict for result in results.values())
    assert not verdicts["different"], differences(cases, results)
    assert verdicts["same"] >= 0.8 * size, verdicts


def test_the_runner_sees_a_wrong_rewrite(terraform, monkeypatch):
    monkeypatch.setattr("codemod.transforms.shared.text.usage.Usage.needs_string", lambda *_: False)
    cases = {"c0": named(from_file("${jsonencode(n)}", "= { n = 3 }"), "c0"), "c1": named(from_file("${gone}"), "c1")}
    results = compare(cases, terraform, terraform, MODERN)
    assert results["c0"][:3] == ("different", '"3"', "3")
    assert results["c1"].verdict == "invalid"
