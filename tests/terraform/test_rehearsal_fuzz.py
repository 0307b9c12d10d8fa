"""A seeded run of the fuzzer that judges the verdicts of `codemod rehearse`."""

import sys

from support.rehearsal_fuzz.case import batches
from support.rehearsal_fuzz.judge import Judge

# Migrates as codemod does, and calls everything proved.
CREDULOUS = """
import sys
from codemod.cli import main
if sys.argv[1] != "rehearse":
    main()
print('{"workspaces": [{"root": ".", "verdict": "proved"}]}')
"""


def test_no_wrong_migration_is_proved_and_the_right_ones_are(toolchain):
    judge = Judge(toolchain, [sys.executable, "-m", "codemod"])
    cases = [case for batch in batches(range(50), 50) for case in judge(batch)]
    assert [case.seed for case in cases if case.is_falsely_proved] == []
    assert [case.seed for case in cases if case.is_right and case.verdict == "different"] == []
    assert sum(bool(case.wrong) for case in cases) >= 3
    verdicts = [case.verdict for case in cases if case.is_provable]
    assert verdicts.count("proved") >= 0.9 * len(verdicts) > 10


def test_the_fuzzer_notices_a_false_proof(toolchain):
    cases = Judge(toolchain, [sys.executable, "-c", CREDULOUS])(max(batches(range(30), 30), key=len))
    false = [case for case in cases if case.is_falsely_proved]
    assert any(case.has_slip for case in false)
