"""All rules, checks, passes and explanations. Discovery, --only, --assume, `explain` and the docs derive from it."""

from __future__ import annotations

import pkgutil
from collections.abc import Iterable
from importlib import import_module
from typing import TypeVar

from codemod.engine import codes
from codemod.engine.kinds import Check, Explanation, Pass, Rule

Kind = TypeVar("Kind")


class Registry:
    def __init__(self, package: str, *, shared: str) -> None:
        """Takes what the modules of a package declare at their top level. The folder `shared` has none."""
        names = _modules_in(package, skipped=f"{package}.{shared}")
        declared = [value for module in (codes, *map(import_module, names)) for value in vars(module).values()]
        self.rules = sorted(_of_kind(Rule, declared), key=lambda rule: rule.order)
        self.checks = sorted(_of_kind(Check, declared), key=lambda check: check.explanation.code)
        self.passes = _of_kind(Pass, declared)
        self.explanations: dict[str, list[Explanation]] = {}
        found = _of_kind(Explanation, [*declared, *(check.explanation for check in self.checks)])
        for explanation in sorted(found, key=lambda explanation: explanation.code):
            self.explanations.setdefault(explanation.code, []).append(explanation)
        self.codes = {code: _as_one(same) for code, same in self.explanations.items()}
        self.assumptions = tuple(code for code, explanation in self.codes.items() if explanation.can_assume)
        self.replacements = {rule.block_type: rule.replacement for rule in self.rules}
        self.block_types = tuple(self.replacements)
        options = [*(name for rule in self.rules for name in rule.options), *(step.option for step in self.passes)]
        self.rule_names = tuple(dict.fromkeys([*(rule.name for rule in self.rules), *filter(None, options)]))


def _modules_in(package: str, *, skipped: str) -> Iterable[str]:
    for _, name, is_package in pkgutil.iter_modules(import_module(package).__path__, f"{package}."):
        if name != skipped:
            yield from _modules_in(name, skipped=skipped) if is_package else [name]


def _as_one(causes: list[Explanation]) -> Explanation:
    cause, fix = " ".join(each.cause for each in causes), " ".join(each.fix for each in causes)
    return causes[0]._replace(cause=cause, fix=fix, heading="", can_assume=any(each.can_assume for each in causes))


def _of_kind(kind: type[Kind], values: list[object]) -> list[Kind]:
    return list(dict.fromkeys(value for value in values if isinstance(value, kind)))
