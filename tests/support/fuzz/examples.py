"""Examples written by hand, in the form that the fuzzer's runner takes."""

import re

from codemod.project.options import Options
from support.fuzz.run import compare, describe, migrate

MODERN = {"versions.tf": 'terraform {\n  required_version = ">= 0.13"\n}\n'}


def inline(template, variables="", *, before="", inside="", reader="BLOCK.rendered", files=None):
    """NAME stands for the example's own name. `variables` is what follows the word vars."""
    lines = "".join(
        f"  {line}\n" for line in (inside, f"template = {template}", variables and f"vars {variables}") if line
    )
    reader = reader.replace("BLOCK", "data.template_file.NAME")
    code = f'{before}\ndata "template_file" "NAME" {{\n{lines}}}\n\noutput "NAME" {{\n  value = "${{{reader}}}"\n}}\n'
    return {"NAME.tf": code} | (files or {})


def from_file(text, variables="", **keywords):
    return inline('"${file("NAME.tpl")}"', variables, files={"NAME.tpl": text}, **keywords)


def named(example, name):
    return {path.replace("NAME", name): text.replace("NAME", name) for path, text in example.items()}


def assert_same_bytes(examples, old_engine, new_engine, shared):
    """Each of {title: example} renders, migrates, and renders the same."""
    cases = {f"c{number}": named(example, f"c{number}") for number, example in enumerate(examples.values())}
    results = compare(cases, old_engine, new_engine, shared)
    wrong = [
        f"{title}: {results[name].verdict}\n{describe(files, results[name])}"
        for title, (name, files) in zip(examples, cases.items(), strict=True)
        if results[name].verdict != "same"
    ]
    assert not wrong, "\n".join(wrong)


def outcome(example, shared=MODERN, **options):
    """The new files' text, with runs of blanks as one; or the code and reason why the block stays."""
    migrated, left, _ = migrate({"c0": named(example, "c0")}, shared, Options(**options))
    return left.get("c0") or re.sub(r"\s+", " ", " ".join(migrated["c0"].values()))
