"""Whether the two values of a trial differ, and which texts they hold."""

from __future__ import annotations

import base64
import os
from collections.abc import Iterator
from hashlib import sha256
from typing import Any

from codemod.hcl.file import decode, encode
from codemod.hcl.nodes import Address, owner
from codemod.verify.matching.flow import may_be_read
from codemod.verify.rendering.excerpt import SOURCE, Formula, in_order
from codemod.verify.rendering.scratch import File
from codemod.verify.verdicts.first_difference import DifferenceFinder, Files, texts_in
from codemod.verify.verdicts.trials import Evaluation, Trial


def difference(trial: Trial, *, is_private: bool) -> str | None:
    """The first difference in a trial in which neither side fails."""
    comparison = trial.comparison
    assert comparison.new

    def is_read(name: str) -> bool:
        node = comparison.consumer and comparison.consumer.old
        return bool(node and may_be_read(trial.old.program.excerpt.module, owner(node), name))

    finder = DifferenceFinder(is_private=is_private, is_read=is_read)
    if comparison.consumer:
        old, new = consumer_values(trial)
        if comparison.consumer.names[-1] == "for_each":  # the values are compared where they are read
            old, new = ([list(value) if isinstance(value, dict) else value for value in side] for side in (old, new))
        if len(old) == len(new) == 1:
            old, new = old[0], new[0]
        found = finder.values(old, new, minds_type=comparison.minds_type)
        return found and f"as {comparison.consumer.label} reads it, {found}"
    if comparison.old in trial.old.files:
        before, after = _old_files(comparison.old, trial.old), _new_files(comparison.new, trial.new)
        after = {path: after[path] for path in before if path in after} if comparison.is_among_others else after
        return finder.files(before, after)
    # Whatever its shape, the replacement must hold each text, or the id if only that is read.
    texts, held = (
        block_texts(comparison.old.address, trial),
        list(texts_in(trial.new.value(comparison.new), decodes=False)),
    )
    lost, extra = (
        [text for text in texts if {text, sha256(encode(text)).hexdigest()}.isdisjoint(held)],
        [text for text in held if text not in texts],
    )
    if not lost:
        return None
    rendered = [found["rendered"] for found in _objects(trial.new.value(comparison.new), "rendered")]
    now = next((text for text in rendered + extra if text not in texts), None)
    return "its replacement lacks an instance" if now is None else finder.values(lost[0], now, minds_type=False)


def consumer_values(trial: Trial) -> tuple[list[Any], list[Any]]:
    """The consumer's old and new values, one for each of its instances."""
    comparison = trial.comparison
    assert comparison.new
    return _flat(trial.old.value(comparison.old), comparison.depths[0]), _flat(
        trial.new.value(comparison.new), comparison.depths[1]
    )


def _flat(value: Any, depth: int) -> list[Any]:
    return [inner for part in value or [] for inner in _flat(part, depth - 1)] if depth else [value]


def _objects(value: Any, key: str) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict) and isinstance(value.get(key), str):
        yield value
    elif isinstance(value, list | dict):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _objects(part, key)


def block_texts(address: Address, trial: Trial) -> list[str]:
    instances = trial.old.instances(trial.old.program.excerpt.value(address))
    return [instance["rendered"] for instance in instances if instance.get("rendered") is not None]


def all_text(end: Formula, evaluation: Evaluation) -> str:
    """All that a formula and those behind it hold."""
    return "\0".join(texts_in([evaluation.value(formula) for formula in in_order([end])]))


def reaches(address: Address, trial: Trial, text: str) -> bool:
    return all(own in text for own in block_texts(address, trial))


def changed_lines(trial: Trial) -> frozenset[str]:
    """The added lines, after a +, and the dropped ones, after a -. They tell one difference from another."""
    comparison = trial.comparison
    assert comparison.new
    if trial.new_failure:
        return frozenset(["fails"])
    files = [decode(file.content) for made in trial.old.files.get(comparison.old, []) for file in made.values()]
    values = [trial.old.value(comparison.old), files], trial.new.value(comparison.new)
    old, new = ({line for text in texts_in(value) for line in text.splitlines(keepends=True)} for value in values)
    return frozenset([*(f"+{line}" for line in new - old), *(f"-{line}" for line in old - new)] or ["differs"])


def _path(evaluation: Evaluation, *names: str | None) -> str:
    root = evaluation.program.excerpt.root
    return os.path.relpath(os.path.join(root, *filter(None, names)), root)


def _old_files(block: Formula, evaluation: Evaluation) -> Files:
    files: dict[str, list[File]] = {}
    tree = evaluation.program.excerpt.module.snapshot.tree
    for instance, made in zip(evaluation.instances(block), evaluation.files[block], strict=True):
        for name, file in made.items():
            mode = tree.mode_in_git(os.path.join(instance[SOURCE], name)) or file.mode
            files.setdefault(_path(evaluation, instance["destination_dir"], name), []).append(file._replace(mode=mode))
    return files


def _new_files(formula: Formula, evaluation: Evaluation) -> Files:
    files: dict[str, list[File]] = {}
    for given in _objects(evaluation.value(formula), "filename"):
        text, encoded = given["content"] or given["sensitive_content"] or "", given["content_base64"]
        file = File(base64.b64decode(encoded) if encoded else encode(text), int(given["file_permission"] or "777", 8))
        files.setdefault(_path(evaluation, given["filename"]), []).append(file)
    return files
