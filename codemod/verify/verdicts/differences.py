"""Whether a probe's two values differ on one sample, and which block that is due to."""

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
from codemod.verify.verdicts.compare import Comparer, Files, texts_in
from codemod.verify.verdicts.experiment import Evaluation, Trial
from codemod.verify.verdicts.probes import Probe


def difference(probe: Probe, trial: Trial, *, is_private: bool) -> str | None:
    """Neither side fails."""
    assert probe.new

    def is_read(name: str) -> bool:
        node = probe.reader and probe.reader.old
        return bool(node and may_be_read(trial.old.program.excerpt.module, owner(node), name))

    comparer = Comparer(is_private=is_private, is_read=is_read)
    if probe.reader:
        old, new = reader_values(probe, trial)
        if probe.reader.names[-1] == "for_each":  # the values are compared where they are read
            old, new = ([list(value) if isinstance(value, dict) else value for value in side] for side in (old, new))
        if len(old) == len(new) == 1:
            old, new = old[0], new[0]
        found = comparer.values(old, new, minds_type=probe.minds_type)
        return found and f"as {probe.reader.label} reads it, {found}"
    if probe.old in trial.old.files:
        before, after = _old_files(probe.old, trial.old), _new_files(probe.new, trial.new)
        after = {path: after[path] for path in before if path in after} if probe.is_among_others else after
        return comparer.files(before, after)
    # Whatever its shape, the replacement must hold each text, or the id if only that is read.
    texts, held = block_texts(probe.old.address, trial), list(texts_in(trial.new.value(probe.new), decodes=False))
    lost, extra = (
        [text for text in texts if {text, sha256(encode(text)).hexdigest()}.isdisjoint(held)],
        [text for text in held if text not in texts],
    )
    if not lost:
        return None
    rendered = [found["rendered"] for found in _objects(trial.new.value(probe.new), "rendered")]
    now = next((text for text in rendered + extra if text not in texts), None)
    return "its replacement lacks an instance" if now is None else comparer.values(lost[0], now, minds_type=False)


def reader_values(probe: Probe, trial: Trial) -> tuple[list[Any], list[Any]]:
    """One for each instance that it is evaluated for."""
    assert probe.new
    return _flat(trial.old.value(probe.old), probe.depths[0]), _flat(trial.new.value(probe.new), probe.depths[1])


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


def changed_lines(probe: Probe, trial: Trial) -> frozenset[str]:
    """Those that came, after a +, and those that went, after a -. They tell one difference from another."""
    assert probe.new
    if probe.new in trial.new.causes:
        return frozenset(["fails"])
    files = [decode(file.content) for made in trial.old.files.get(probe.old, []) for file in made.values()]
    values = [trial.old.value(probe.old), files], trial.new.value(probe.new)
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
