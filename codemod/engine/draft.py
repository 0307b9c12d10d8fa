"""One block's rewrite while a rule builds it: its edits, and what else it needs to be right."""

from __future__ import annotations

from typing import NamedTuple

from codemod.analysis import versions
from codemod.analysis.module import Module
from codemod.analysis.providers import requirement_blocks, source_of
from codemod.analysis.versions import Floors, Version
from codemod.engine.edits import Edit
from codemod.engine.target import Refusal, Target, Unit
from codemod.hcl.nodes import Address, Attribute, Block, Node
from codemod.hcl.template import unwrap
from codemod.project.options import Options

_META_ARGUMENTS = ("count", "for_each", "depends_on", "provider")
_LIFECYCLE_DEFAULTS: dict[str | None, str] = {
    "prevent_destroy": "false",
    "ignore_changes": "[]",
    "replace_triggered_by": "[]",
    "enabled": "true",
}


class Remark(NamedTuple):
    code: str
    text: str


class Wait(NamedTuple):
    """A block that must gain depends_on entries."""

    consumer: Address
    dependencies: tuple[Address, ...]


class Draft:
    def __init__(self, target: Target, unit: Unit, options: Options) -> None:
        self.target, self.unit, self.options, self.module = target, unit, options, target.module
        self.rule = ""
        self.edits: list[Edit] = []
        self.removed: list[Block] = []  # all drafts' go in one step, since neighbours share blank lines
        self.copied_locals: list[str] = []  # those whose expression now stands in the new code
        self.floor: Version = (0, 0, 0)
        self.provider = ""  # one that the new code needs
        self.waits: list[Wait] = []
        self.secret_outputs: list[tuple[Module, Address]] = []
        self.together: list[tuple[Module, Address, str]] = []  # blocks that must make the same edit to a file
        self.unless_migrated: list[tuple[Module, Address, Remark]] = []  # what to assume if another block stays
        self.assumptions: list[Remark] = []
        self.notes: list[Remark] = []

    def assume(self, code: str, assumption: str) -> None:
        """Goes on as if it held. The rewrite then needs --assume with this code."""
        if Remark(code, assumption) not in self.assumptions:
            self.assumptions.append(Remark(code, assumption))

    def note(self, code: str, text: str) -> None:
        if Remark(code, text) not in self.notes:
            self.notes.append(Remark(code, text))

    def show(self, path: str) -> str:
        return self.module.show(path)

    def place(self, node: Node) -> str:
        return self.module.place(node)

    def forbidden(self, floors: Version | Floors) -> str | None:
        """What rules out running this module on a release that has the feature, if anything does."""
        _, floor = versions.floor_for(self.module, floors)
        if stated := self.options.terraform_version:
            return f"--terraform-version is {stated}" if versions.stated_range(stated)[1] <= floor else None
        pins = versions.pins(self.module) + (versions.pins_nearby(self.module) if floor >= versions.REMOVED else [])
        pin = next((pin for pin in pins if pin.forbids(floor)), None)
        return pin and f'{self.show(pin.path)}:{pin.line} asks for "{pin.text}"'

    def require(self, floors: Version | Floors, feature: str) -> None:
        engine, floor = versions.floor_for(self.module, floors)
        if reason := self.forbidden(floor):
            raise Refusal("T201", f"{feature} needs {engine} {versions.show(floor)}, but {reason}")
        self.floor = max(self.floor, floor)

    def use_provider(self, name: str) -> None:
        for block in requirement_blocks(self.module):
            if name in block.attributes and not source_of(block.attributes[name]).endswith(f"/{name}"):
                raise Refusal("T202", f"the provider name {name} means {source_of(block.attributes[name])} here")
        self.provider = name

    def accept_only(self, *arguments: str) -> None:
        """Refuses a block that has anything but these and the meta-arguments that can be carried over."""
        target = self.target
        if target.block.parent:
            raise Refusal("T101", "the block is scoped to a check block, where a local cannot stand")
        if "count" in target.items and "for_each" in target.items:
            raise Refusal("T101", "the block has both count and for_each")
        if len(target.block.blocks("vars")) > 1:
            raise Refusal("T101", "the block has more than one vars block")
        for name, item in target.items.items():
            if name == "lifecycle" and isinstance(item, Block):
                for setting in item.children:
                    label = setting.name if isinstance(setting, Attribute) else setting.type
                    value = unwrap(setting.value).text.strip('"') if isinstance(setting, Attribute) else ""
                    if label != "create_before_destroy" and value != _LIFECYCLE_DEFAULTS.get(label):
                        raise Refusal("T101", f"the replacement has no counterpart for lifecycle's {label}")
            elif name not in arguments + _META_ARGUMENTS:
                raise Refusal("T101", f"the replacement has no counterpart for {name}")
        for block in requirement_blocks(self.module):
            entry = block.attributes.get("template")
            if entry and not source_of(entry).endswith("/template"):
                raise Refusal("T202", f"the provider name template means {source_of(entry)} here")
