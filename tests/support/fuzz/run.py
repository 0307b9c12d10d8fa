"""Renders many cases with the old provider, migrates them, renders them again, and compares the values.

A case is a set of files whose names and identifiers start with its own name, such as c17, and one output of that name.
For a long run: PYTHONPATH=tests python -m support.fuzz.run TOOLCHAIN terraform|tofu|0.11 FIRST_SEED BATCHES
"""

import json
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from codemod.migration.plan import Plan
from codemod.project.options import Options
from support import Engine, write_tree
from support.fuzz.cases import generate
from support.planning import named

BATCH = 250
PROVIDER_1 = {"provider.tf": 'provider "template" {\n  version = "1.0.0"\n}\n'}
_CASE_NAME = re.compile(r"\bc\d+(?![0-9a-z])")


class Result(NamedTuple):
    verdict: str  # same; different; invalid: the old code fails too; left: not migrated
    old: object = None
    new: object = None
    files: dict | None = None  # after the migration


class Terraform011(Engine):
    def __init__(self, toolchain):
        super().__init__(toolchain, "0.11/bin/terraform")

    def init(self, folder, *, template=True, check=True):
        return self.run(folder, "init", f"-plugin-dir={self.toolchain / '0.11/bin'}", check=check)

    def outputs(self, folder):
        state = json.loads(Path(folder, "terraform.tfstate").read_text())
        return {name: output["value"] for name, output in state["modules"][0]["outputs"].items()}


def all_files(cases):
    return {path: text for files in cases.values() for path, text in files.items()}


def render(engine, cases, shared, *, template):
    """The value of each case that works, and the error of each that does not."""
    cases, errors = dict(cases), {}
    while cases:
        with tempfile.TemporaryDirectory() as folder:
            write_tree(folder, shared | all_files(cases))
            done = engine.init(folder, template=template, check=False)
            if not done.returncode:
                done = engine.run(folder, "apply", "-auto-approve", check=False)
            if not done.returncode:
                return engine.outputs(folder), errors
        messages = re.split(r"\nError: |\n\s*\* ", done.stderr)
        failed = {name: text for text in messages for name in _CASE_NAME.findall(text)[:1] if name in cases}
        assert failed, done.stderr[:3000]
        errors |= failed
        cases = {name: files for name, files in cases.items() if name not in failed}
    return {}, errors


def migrate(cases, shared, options):
    """The cases that migrated whole, with their new files; why the others did not; the new shared files."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = write_tree(Path(scratch).resolve(), shared | all_files(cases))
        changed, left = {}, {}
        for migration in Plan([str(folder)], options):
            changed |= {Path(c.path).relative_to(folder).as_posix(): (c.new or b"").decode() for c in migration.changes}
            problems = [finding for finding in migration.findings if finding.level != "note"]
            problems = [finding for finding in problems if finding.address or finding.code != "T902"]
            left |= {Path(finding.path).stem: f"{named(finding)} {finding.message}" for finding in problems}
    assert set(left) <= set(cases), left

    def after(files):
        return {path: changed.get(path, text) for path, text in files.items()}

    return {name: after(files) for name, files in cases.items() if name not in left}, left, after(shared)


def compare(cases, old_engine, new_engine, shared=None, options=None):
    """A Result for each case."""
    old, invalid = render(old_engine, cases, shared or {}, template=True)
    valid = {name: files for name, files in cases.items() if name in old}
    migrated, left, shared = migrate(valid, shared or {}, options or Options())
    shared = {path: text for path, text in shared.items() if path not in PROVIDER_1}
    new, failed = render(new_engine, migrated, shared, template=False)
    results = {name: Result("invalid", invalid.get(name)) for name in cases}
    results |= {name: Result("left", old[name], reason) for name, reason in left.items()}
    for name, files in migrated.items():
        is_same = name in new and json.dumps(new[name]) == json.dumps(old[name])
        results[name] = Result("same" if is_same else "different", old[name], new.get(name, failed.get(name)), files)
    return results


def describe(files, result):
    def listing(title, chosen):
        return "".join(
            f"--- {title} {path}\n{text if path.endswith('.tf') else ascii(text)}\n" for path, text in chosen
        )

    changed = [(path, text) for path, text in (result.files or {}).items() if text != files[path]]
    return f"{listing('old', files.items())}{listing('new', changed)}old: {result.old!a}\nnew: {result.new!a}\n"


def differences(cases, results):
    return "\n".join(describe(cases[name], result) for name, result in results.items() if result.verdict == "different")


def run_batch(toolchain, old_side, seed, size=BATCH):
    cases = generate(seed, size, is_0_11=old_side == "0.11")
    new_engine = Engine(toolchain, "bin/tofu" if old_side == "tofu" else "bin/terraform")
    if old_side == "0.11":
        # The cases share a module, so without a stated version one that stays would hold the others.
        return cases, compare(cases, Terraform011(toolchain), new_engine, PROVIDER_1, Options(terraform_version="1.15"))
    return cases, compare(cases, new_engine, new_engine)


def main(toolchain, old_side, first_seed, batches):
    totals = Counter()
    for seed in range(int(first_seed), int(first_seed) + int(batches)):
        cases, results = run_batch(Path(toolchain), old_side, seed)
        totals.update(result.verdict for result in results.values())
        print(differences(cases, results), f"after seed {seed}: {dict(totals)}", flush=True)
    return bool(totals["different"])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
