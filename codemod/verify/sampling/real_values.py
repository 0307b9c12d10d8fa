"""The values that the repository gives a module's variables: defaults, .tfvars files and callers."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from codemod.hcl.nodes import Address, Call, Literal, Node, Ref
from codemod.hcl.scan import HclError
from codemod.verify.modules import ModuleCopy
from codemod.verify.pairs import Arguments, ModulePair
from codemod.verify.rendering.program import Input
from codemod.verify.rendering.translate import Translator
from codemod.verify.secrecy import holds_secret_text

DEFAULT = "its default"
_MOST_CALLERS = 8
_LONGEST_CODE = 100_000


class RealValue(NamedTuple):
    input: Input
    origin: str
    is_private: bool
    edited: Input | None = None  # what the new code gets from there, if that is another value


class _Unknown(Exception):
    """The repository does not show the value."""


def real_values(pair: ModulePair) -> Iterator[dict[Address, RealValue]]:
    """The defaults, and over them each .tfvars file and each caller's arguments."""
    later = {} if pair.is_planned else dict(_of_side(pair, pair.new, pair.old))
    for source, old in _of_side(pair, pair.old, pair.new):
        new, trees = later.get(source, {}), (pair.new.snapshot.tree.copy, pair.old.snapshot.tree.copy)
        for address in old.keys() & new.keys():
            was, now = old[address], new[address]
            if now.input.code.replace(*trees) != was.input.code:
                old = old | {address: was._replace(edited=now.input, is_private=was.is_private or now.is_private)}
        yield new | old


def _of_side(
    pair: ModulePair, side: ModuleCopy, other: ModuleCopy
) -> Iterator[tuple[object, dict[Address, RealValue]]]:
    """Each set of values with its source. The other side fills in what this one lacks."""

    @cache
    def named(module: ModuleCopy, address: Address) -> str:
        """What a caller's local or variable holds."""
        source, node = module, module.argument(address, "value" if address[0] == "local" else "default")
        if address[0] == "var" and len(module.lineage) > 1:
            caller, call = next(found for found in module.callers if found[0] is module.lineage[1])
            source, node = (caller, passed) if (passed := caller.argument(call, address[1])) else (source, node)
        if address[0] not in ("local", "var") or node is None or len(code := code_of(source, node)) > _LONGEST_CODE:
            raise _Unknown
        return code

    def code_of(module: ModuleCopy, node: Node) -> str:
        return Translator(module, pair.root(side), lambda ref: named(module, ref.address)).code(node)

    def values(module: ModuleCopy, nodes: Arguments, origin: str) -> dict[Address, RealValue]:
        found: dict[Address, RealValue] = {}
        for name, node in nodes.items():
            with suppress(_Unknown, HclError, RecursionError):
                if node:
                    is_constant = not any(isinstance(part, Call | Ref) for part in node.walk())
                    is_switch = isinstance(node, Literal) and node.kind != "number"
                    is_public = is_switch or (origin == DEFAULT and not holds_secret_text(node))
                    found["var", name] = RealValue(Input(code_of(module, node), is_constant), origin, not is_public)
        return found

    def arguments(module: ModuleCopy, address: Address) -> dict[str, Node | None]:
        with suppress(HclError):
            return {name: item.value for block in module.blocks(address) for name, item in block.attributes.items()}
        return {}

    defaults: dict[Address, RealValue] = {}
    for module in (other, side):
        variables = (address for address in module.definitions if address[0] == "var")
        defaults |= values(module, {a[1]: arguments(module, a).get("default") for a in variables}, DEFAULT)
    loaded = dict(defaults)
    yield DEFAULT, defaults
    # With --base, only the working tree has the files that git does not track.
    for name, items in (other.variable_files | side.variable_files).items():
        with suppress(HclError):
            given = values(side, {key: item.value for key, item in items.items()}, f"its value in {name}")
            loaded |= given if name.startswith("terraform.tfvars") or ".auto." in name else {}
            yield name, loaded | given
    calls: list[tuple[ModuleCopy, Arguments, str]] = [
        *((caller, arguments(caller, call), ".".join(call)) for caller, call in side.callers[:_MOST_CALLERS]),
        *((side, passed, "another repository") for passed in pair.passed),
    ]
    for caller, passed, place in calls:
        unset = {address: value for address, value in defaults.items() if address[1] not in passed}
        yield (caller.path, place), unset | values(caller, passed, f"its value in {place}")
