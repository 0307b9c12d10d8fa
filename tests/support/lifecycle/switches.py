"""Generates count and for_each, on or off, and the ways to refer to a block that has them."""

from typing import NamedTuple

from .inputs import secret
from .scope import Value


class Switch(NamedTuple):
    line: str = ""
    key: str = ""  # of an instance that exists while the condition holds
    condition: str = ""
    own_value: str = ""  # differs from one instance to the next


def any_switch(scope, share):
    if not scope.chance(share):
        return Switch()
    if scope.chance(0.12):
        return over_resource(scope)
    if scope.chance(0.15):
        return scope.pick(
            Switch("count = 2", "[1]", "", "count.index"),
            Switch('for_each = { a = 1, b = "two" }', '["a"]', "", "each.value"),
        )
    if scope.chance(0.15):
        return over_list(scope)
    test = condition(scope)
    if scope.chance(0.7):
        return Switch(f"count = {test} ? 1 : 0", "[0]", test, "count.index")
    instances = scope.pick(f'{test} ? toset(["a", "b"]) : toset([])', f'{{ for k in ["a"] : k => k if {test} }}')
    return Switch(f"for_each = {instances}", '["a"]', test, "each.key")


def over_resource(scope):
    lines = ('for_each = toset(["a"])', f"triggers_replace = {secret(scope).code}")
    address = scope.declare("terraform_data", scope.name("node"), *lines)
    return Switch(f"for_each = {address}", '["a"]', "", "each.value.triggers_replace")


def over_list(scope):
    now, later = scope.pick((["a", "b"], ["b"]), (["a", "a"], []), ([], ["a"]))
    names = scope.variable("names", "list(string)", now, later, sensitive=scope.chance(0.1))
    own = scope.pick(f"{names}[count.index]", f"element({names}, count.index)")
    return Switch(f"count = length({names})", "[0]", f"length({names}) > 0", own)


def condition(scope):
    on = scope.chance(0.45)
    kind = scope.weighted({"variable": 4, "local": 3, "workspace": 1, "length": 1})
    if kind == "variable":
        return scope.variable("enabled", "bool", on, not on)
    if kind == "local":
        return local_switch(scope, "true" if on else "false")
    if kind == "length":
        return f"length({local_switch(scope, '[1]' if on else '[]')}) > 0"
    return f'terraform.workspace {"!=" if on else "=="} "prod"'


def local_switch(scope, code):
    """A local that someone sets to its opposite later."""
    local = scope.local(code)
    scope.may_change("flip", local.removeprefix("local."), "main.tf")
    return local


def reference(scope, address, attribute, switch, value):
    """Reads an attribute of the block. value says what is known about that attribute."""
    one = f"{address}{switch.key}.{attribute}"
    if not switch.key:
        return value._replace(code=one)
    every = f"[for item in {address} : item.{attribute}]"
    if switch.line.startswith("count"):
        every = scope.pick(every, f"{address}[*].{attribute}", f"{address}.*.{attribute}")
    elif scope.chance(0.5):
        every = f"values({address})[*].{attribute}"
    if scope.chance(0.55):
        forms = [one, one, f"element({every}, 0)"]
        if switch.key == "[0]":
            forms.append(f'join("", {every})')
        if switch.key == "[0]" and switch.line.endswith("? 1 : 0"):
            forms.append(f"one({every})")
        return value._replace(code=scope.pick(*forms), guard=switch.condition)
    forms = [f'join("", {every})', f'try({one}, "")', f'element(concat({every}, [""]), 0)']
    if switch.condition:
        forms += [f'({switch.condition} ? {one} : "")', f'(length({address}) > 0 ? {one} : "")']
    return Value(scope.pick(*forms), value.known)


def unguarded(value):
    """The same value, made valid where its block is off."""
    return Value(f'({value.guard} ? {value.code} : "")', value.known) if value.guard else value


def guard_line(value):
    return f"count = {value.guard} ? 1 : 0" if value.guard else None
