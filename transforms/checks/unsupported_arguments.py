"""The block has an argument or a setting that its replacement cannot take."""

from collections.abc import Iterator

from codemod.engine.kinds import Check, Objection, Rewrite
from codemod.hcl.nodes import Attribute, Block
from codemod.hcl.template import unwrap
from codemod.transforms.cloudinit import flag_of
from codemod.transforms.shared.variables import is_impure

_META_ARGUMENTS = ("count", "for_each", "depends_on", "provider")
_LIFECYCLE_DEFAULTS = {
    "prevent_destroy": "false",
    "ignore_changes": "[]",
    "replace_triggered_by": "[]",
    "enabled": "true",
}


def find(rewrite: Rewrite) -> Iterator[Objection]:
    target = rewrite.context.target
    if target.block.parent:
        yield Objection(
            "the block is scoped to a check block, which cannot hold a local value", cause="T101.check-block"
        )
    if "count" in target.items and "for_each" in target.items:
        yield Objection("the block has both count and for_each", cause="T101.invalid-block")
    if len(target.block.blocks("vars")) > 1:
        yield Objection("the block has more than one vars block", cause="T101.invalid-block")
    if (flag_of(target, "gzip"), flag_of(target, "base64_encode")) == ("true", "false"):
        yield Objection("gzip without base64_encode gives raw bytes, which a string cannot hold", cause="T101.raw-gzip")
    if (destination := target.get("destination_dir")) and is_impure(destination):
        yield Objection("destination_dir has a new value each time it is evaluated", cause="T101.changing-destination")
    for name, item in target.items.items():
        if name == "lifecycle" and isinstance(item, Block):
            for setting in item.children:
                label = setting.name if isinstance(setting, Attribute) else setting.type
                value = unwrap(setting.value).text.strip('"') if isinstance(setting, Attribute) else ""
                if label != "create_before_destroy" and value != _LIFECYCLE_DEFAULTS.get(label):
                    yield Objection(f"the replacement cannot take {label} in a lifecycle block", cause="T101.lifecycle")
        elif name not in rewrite.rule.arguments + _META_ARGUMENTS:
            yield Objection(f"the replacement does not support {name}")


CHECK = Check("T101.unsupported-argument", find, before_rule=True)
