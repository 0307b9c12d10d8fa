"""All rules, checks, passes and explanations. Discovery, --only, --assume, `explain` and the docs derive from it."""

from __future__ import annotations

from collections.abc import Iterator
from importlib import import_module
from typing import TypeVar

from codemod.engine.kinds import Check, Explanation, Pass, Rule
from codemod.lazy import cached_property

Kind = TypeVar("Kind")


class Registry:
    """What the modules of a package declare at their top level. They are imported on first use.

    The folder `shared` declares nothing, and the folders `without_rules` are not imported to find uses.
    """

    def __init__(self, package: str, *, shared: str, without_rules: tuple[str, ...]) -> None:
        self._package, self._shared, self._without_rules = package, shared, without_rules

    @cached_property
    def _declared(self) -> list[object]:
        own = vars(import_module("codemod.engine.codes")).values()
        return [*own, *_declared_in(self._package, self._shared)]

    @cached_property
    def rules(self) -> list[Rule]:
        declared = list(_declared_in(self._package, self._shared, *self._without_rules))
        return sorted(_of_kind(Rule, declared), key=lambda rule: rule.order)

    @cached_property
    def checks(self) -> list[Check]:
        return sorted(_of_kind(Check, self._declared), key=lambda check: check.explanation.code)

    @cached_property
    def passes(self) -> list[Pass]:
        return _of_kind(Pass, self._declared)

    @cached_property
    def explanations(self) -> dict[str, list[Explanation]]:
        by_code: dict[str, list[Explanation]] = {}
        found = _of_kind(Explanation, [*self._declared, *(check.explanation for check in self.checks)])
        for explanation in sorted(found, key=lambda explanation: explanation.code):
            by_code.setdefault(explanation.code, []).append(explanation)
        return by_code

    @cached_property
    def codes(self) -> dict[str, Explanation]:
        return {code: _as_one(same) for code, same in self.explanations.items()}

    @cached_property
    def assumptions(self) -> tuple[str, ...]:
        return tuple(code for code, explanation in self.codes.items() if explanation.can_assume)

    @cached_property
    def replacements(self) -> dict[str, tuple[str, ...]]:
        return {rule.block_type: rule.replacement for rule in self.rules}

    @cached_property
    def block_types(self) -> tuple[str, ...]:
        return tuple(self.replacements)

    @cached_property
    def rule_names(self) -> tuple[str, ...]:
        options = [*(name for rule in self.rules for name in rule.options), *(step.option for step in self.passes)]
        return tuple(dict.fromkeys([*(rule.name for rule in self.rules), *filter(None, options)]))


def _declared_in(package: str, *skipped: str) -> Iterator[object]:
    import pkgutil

    for _, name, is_package in pkgutil.iter_modules(import_module(package).__path__):
        if name not in skipped:
            module = f"{package}.{name}"
            yield from _declared_in(module) if is_package else vars(import_module(module)).values()


def _as_one(causes: list[Explanation]) -> Explanation:
    cause, fix = " ".join(each.cause for each in causes), " ".join(each.fix for each in causes)
    return causes[0]._replace(cause=cause, fix=fix, heading="", can_assume=any(each.can_assume for each in causes))


def _of_kind(kind: type[Kind], values: list[object]) -> list[Kind]:
    return list(dict.fromkeys(value for value in values if isinstance(value, kind)))
