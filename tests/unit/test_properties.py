"""What holds for any way of typing a module, and for any place where it is cut off.

PROPERTY_EXAMPLES=5000 gives a wide run.
"""

import random
import re
import subprocess
from collections import Counter

import pytest

from codemod.hcl.file import HclFile, decode
from support import ENVIRONMENT, write_tree
from support.mutations import EXAMPLES, SEEDS, is_code, migrated, samples, tokens


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("module")


@pytest.fixture(scope="module")
def clean(folder):
    return {seed: migrated(folder, files) for seed, files in SEEDS.items()}


@pytest.fixture(scope="module")
def mutated():
    return list(samples(EXAMPLES or 3 * len(SEEDS)))


@pytest.fixture(scope="module")
def runs(folder, mutated):
    """(seed, files before, files after, each block's fate)"""
    return [(seed, files, *migrated(folder, files)[:2]) for seed, files in mutated]


def code_files(runs):
    for seed, before, after, _ in runs:
        for name in filter(is_code, after):
            yield seed, name, decode(before[name]), decode(after[name])


def names_and_values(text):
    """The code without what layout and comments may change."""
    found = (text[start:end] for start, end, _ in tokens(text))
    code = " ".join(token for token in found if not token.startswith(("#", "//", "/*")))
    return Counter(re.findall(r"\w+", re.sub(r"(?s:/\* note.*?\*/)|(?:#|//) note.*|\\r", "", code)))


def test_the_same_blocks_migrate(runs, clean):
    for seed, before, _, fates in runs:
        assert fates == clean[seed][1], before


def test_the_same_code_comes_out(runs, clean):
    for seed, name, old, new in code_files(runs):
        got, want = names_and_values(new), names_and_values(decode(clean[seed][0].get(name, b"")))
        # A comment keeps an emptied block alive, and keeps a value from being inlined.
        may_differ = {"terraform", "required_providers", "locals"}
        assert (got - want).keys() | (want - got).keys() <= may_differ or "inline" in seed, (old, new)


def test_every_comment_survives(runs):
    for _, before, after, _ in runs:
        old, new = (set(re.findall(rb"note\d+x", b"".join(files.values()))) for files in (before, after))
        assert old == new, before


def test_blocks_without_edits_keep_their_bytes(runs, clean):
    checked = 0
    for seed, name, old, new in code_files(runs):
        want, position = decode(clean[seed][0].get(name, b"")), 0
        for plain, typed in zip(HclFile(decode(SEEDS[seed][name])).blocks, HclFile(old).blocks, strict=True):
            if plain.text in want:
                position, checked = new.find(typed.text, position), checked + 1
                assert position >= 0, (old, new)
    assert checked > len(runs) / 2


def test_files_without_edits_keep_their_bytes(runs, clean):
    for seed, before, after, _ in runs:
        for name in (name for name, data in clean[seed][0].items() if data == SEEDS[seed][name]):
            assert after[name] == before[name]


def test_line_ends_and_the_byte_order_mark_are_kept(runs):
    for seed, _, old, new in code_files(runs):
        assert new.count("\ufeff") == new.startswith("\ufeff") == old.startswith("\ufeff")
        # Code that moves in from an override file brings its own line ends.
        if "\n" in old and not any("override" in name for name in SEEDS[seed]):
            assert set(re.findall(r"\r*\n|\r", new)) <= set(re.findall(r"\r?\n", old)), (old, new)


def test_a_second_run_changes_nothing(runs, folder):
    for _, _, after, _ in runs:
        assert migrated(folder, after)[0] == after


@pytest.fixture(scope="module")
def cut_runs(folder, mutated):
    """(the file that was cut off, files before, files after, each block's fate, findings)"""
    found = []
    for _, whole in mutated:
        chance = random.Random(b"".join(whole.values()))
        name = chance.choice([name for name, data in whole.items() if data])
        before = whole | {name: whole[name][: chance.randrange(len(whole[name]))]}
        found.append((name, before, *migrated(folder, before)))
    return found


def test_a_file_that_was_cut_off_loses_nothing(cut_runs, folder):
    for name, before, after, fates, findings in cut_runs:
        assert "T003" not in [finding.code for finding in findings], before
        assert after == before or migrated(folder, after)[0] == after, before
        assert all(status == "migrated" for *_, status in fates) or any(f.level != "note" for f in findings)
        file = HclFile(decode(before[name]) if is_code(name) else "")
        assert all(file.text[start:end] in decode(after[name]) for start, end, _ in file.damage), before


def test_terraform_parses_the_output_if_it_parsed_the_input(runs, cut_runs, terraform, tmp_path):
    files = [(before[name], after[name]) for _, before, after, *_ in runs + cut_runs for name in filter(is_code, after)]
    pairs = [(old, new) for old, new in files if old != new]
    for index, (old, new) in enumerate(pairs):
        write_tree(tmp_path, {f"old{index}.tf": old + b"\n", f"new{index}.tf": new + b"\n"})
    # Its excerpts may cut a character in half, so they are not read as UTF-8.
    command = [terraform.binary, "fmt", "-check", "-no-color"]
    errors = subprocess.run(command, cwd=tmp_path, env=ENVIRONMENT, capture_output=True, encoding="latin-1").stderr
    old_errors, new_errors = (set(map(int, re.findall(rf"on {side}(\d+)\.tf", errors))) for side in ("old", "new"))
    assert len(old_errors) < len(pairs) / 2
    assert [pairs[index] for index in new_errors - old_errors] == []
