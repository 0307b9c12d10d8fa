"""The values that callers in other repositories give a library's variables, as code that reads nothing."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import chain, islice

from codemod.analysis.module import Module
from codemod.hcl.file import decode
from codemod.hcl.nodes import Call, Node, Ref, Source
from codemod.hcl.parser import parse_expression
from codemod.project.files import is_within, read_bytes
from codemod.project.terragrunt.config import UNREADABLE
from codemod.project.terragrunt.values import LazyMap, PartialEvaluator, Unknown, as_code
from codemod.verify.guards import BARRED_IN_A_TEMPLATE

_MOST_INSTANCES = 1000  # of a module, that are looked at
_MOST_SAMPLES = 100
_LONGEST_CODE = 100_000


def passed_values(module: Module, top: str) -> list[dict[str, Node | None]]:
    """One for each different way in which it is called from outside `top`. None is a value that no code shows."""
    found: dict[tuple[tuple[str, str], ...], None] = {}
    for instance in islice(_instances(module, top, ()), _MOST_INSTANCES):
        found[tuple((name, _code(instance.given, name)) for name in instance.given)] = None
    return [{name: _self_contained(code) for name, code in way} for way in islice(found, _MOST_SAMPLES)]


class _Instance(PartialEvaluator):
    """A module with one set of arguments. Its expressions are worked out as Terragrunt's are."""

    def __init__(self, module: Module, root: str, arguments: Mapping[str, Node], caller: _Instance | None) -> None:
        super().__init__()
        self._module, self.root = module, root
        self.given = LazyMap({name: partial((caller or self).evaluate, node, {}) for name, node in arguments.items()})
        self._names: dict[str, Mapping[str, object]] = {"path": {"module": module.path, "root": root, "cwd": root}}

    def variable(self, name: str) -> object:
        if name in ("var", "local") and name not in self._names:
            module = self._module
            nodes = {item.name: item.value for block in module.blocks("locals") for item in block.attributes.values()}
            if name == "var":
                nodes = {n: node for n in _variables(module) if (node := module.argument(("var", n), "default"))}
            members = {key: partial(self.evaluate, node, {}) for key, node in nodes.items()}
            members |= {key: partial(self.given.__getitem__, key) for key in self.given if name == "var"}
            self._names[name] = LazyMap(members)
        return self._names.get(name, Unknown())

    def function(self, name: str, arguments: list[object]) -> object:
        if name == "file" and arguments and isinstance(arguments[0], str):
            return decode(read_bytes(os.path.join(self.root, arguments[0])))
        return super().function(name, arguments)


def _instances(module: Module, top: str, below: tuple[Module, ...]) -> Iterator[_Instance]:
    """Those whose root module or Terragrunt unit is outside `top`."""
    with suppress(*UNREADABLE):
        places = (place for above in module.lineage for place in (above.path, *(u.folder for u in above.folder.units)))
        if all(is_within(place, top) for place in places):
            return
        names = _variables(module)
        for unit in (unit for unit in module.folder.units if not is_within(unit.folder, top)):
            inputs = {name: node for name in names for node in islice(unit.inputs(name), 1)}
            yield _Instance(module, module.path, inputs, None)
        if module.may_be_root and not module.folder.units and not is_within(module.path, top):
            for values in chain(module.variable_files, [{}]):
                yield _Instance(module, module.path, {name: item.value for name, item in values.items()}, None)
        for caller, block, _ in (call for call in module.callers if call.caller not in below):
            arguments = {name: node for name in names if (node := caller.argument(block.address, name))}
            for above in _instances(caller, top, (*below, module)):
                yield _Instance(module, above.root, arguments, above)


def _variables(module: Module) -> list[str]:
    return [name for block in module.blocks("variable") for name in block.labels[:1]]


def _code(values: Mapping[str, object], name: str) -> str:
    with suppress(*UNREADABLE):
        return as_code(values[name])
    return Unknown().code


def _self_contained(code: str) -> Node | None:
    with suppress(*UNREADABLE):
        if len(code) <= _LONGEST_CODE:
            node = parse_expression(Source(code, ""), 0, len(code))
            return None if any(map(_leads_elsewhere, node.walk())) else node
    return None


def _leads_elsewhere(node: Node) -> bool:
    if isinstance(node, Call):
        return node.name.removeprefix("core::") in {"unknown", *BARRED_IN_A_TEMPLATE}
    return isinstance(node, Ref)
