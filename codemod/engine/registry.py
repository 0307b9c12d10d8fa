"""All rules, checks, passes and causes. Discovery, --only, --assume, `explain` and the docs derive from it."""

from __future__ import annotations

from collections.abc import Iterator
from importlib import import_module
from typing import TypeVar

from codemod.engine.kinds import Cause, Check, Code, Pass, Rule
from codemod.lazy import cached_property
from codemod.results import Finding, code_of

Kind = TypeVar("Kind")


def normal_spelling(typed: str) -> str:
    """A code or a cause's name as the registry has it, in whatever case it was typed."""
    return typed[:1].upper() + typed[1:].lower()


class Registry:
    """What the modules of a package declare at their top level. They are imported on first use.

    The folder `shared` declares nothing, and `causes` only codes. The folders `without_rules` are not imported
    to find uses.
    """

    def __init__(self, package: str, *, shared: str, causes: str, without_rules: tuple[str, ...]) -> None:
        self._package, self._shared, self._causes, self._without_rules = package, shared, causes, without_rules

    @cached_property
    def _declared(self) -> list[object]:
        return list(_declared_in(self._package, self._shared, self._causes))

    @cached_property
    def rules(self) -> list[Rule]:
        declared = list(_declared_in(self._package, self._shared, self._causes, *self._without_rules))
        return sorted(_of_kind(Rule, declared), key=lambda rule: rule.order)

    @cached_property
    def checks(self) -> list[Check]:
        return sorted(_of_kind(Check, self._declared), key=lambda check: code_of(check.cause))

    @cached_property
    def passes(self) -> list[Pass]:
        return _of_kind(Pass, self._declared)

    @cached_property
    def codes(self) -> dict[str, Code]:
        found = _of_kind(Code, list(_declared_in(self._package, self._shared)))
        return {code.name: code for code in sorted(found, key=lambda code: code.name)}

    @cached_property
    def causes(self) -> dict[str, Cause]:
        return {cause.name: cause for code in self.codes.values() for cause in code.causes}

    @cached_property
    def assumptions(self) -> tuple[str, ...]:
        """What --assume takes: each cause that can be assumed, and its code."""
        names = [name for name, cause in self.causes.items() if cause.can_assume]
        return tuple(sorted({*names, *map(code_of, names)}))

    def next_step(self, finding: Finding) -> str:
        cause = self.causes[finding.cause]
        if not finding.is_assumption:
            return cause.next_step
        if finding.level == "note":
            return cause.once_assumed
        step = cause.if_untrue or cause.next_step
        return f"If that holds, pass --assume {cause.name}. If not, {step[0].lower()}{step[1:]}"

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


def _of_kind(kind: type[Kind], values: list[object]) -> list[Kind]:
    return list(dict.fromkeys(value for value in values if isinstance(value, kind)))
