from collections.abc import Iterator

from codemod.engine.kinds import Check, Explanation, Objection, Rewrite
from codemod.hcl.nodes import Attribute, Block
from codemod.hcl.template import unwrap
from codemod.transforms.cloudinit import flag_of
from codemod.transforms.shared.variables import is_impure

T101 = Explanation(
    "T101",
    "An argument has no counterpart",
    "Move that argument's work to a block of its own, then run again.",
    "A local cannot run a provisioner, ignore changes or check a condition, and local_file would do so once "
    "for each file. OpenTofu's `enabled` has no counterpart either, nor have gzip without "
    "base64_encode and a destination that changes each time it is evaluated.",
    'resource "template_file" "token" {\n  provisioner "local-exec" {\n    command = "./register.sh"\n  }\n}',
    "Put the provisioner or condition in a terraform_data resource, and give that the rendered text as input.",
)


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
        yield Objection("the block is scoped to a check block, where a local cannot stand")
    if "count" in target.items and "for_each" in target.items:
        yield Objection("the block has both count and for_each")
    if len(target.block.blocks("vars")) > 1:
        yield Objection("the block has more than one vars block")
    if (flag_of(target, "gzip"), flag_of(target, "base64_encode")) == ("true", "false"):
        yield Objection("gzip without base64_encode gives raw bytes, which Terraform 0.12 cannot hold")
    if (destination := target.get("destination_dir")) and is_impure(destination):
        yield Objection("destination_dir has another value each time it is evaluated")
    for name, item in target.items.items():
        if name == "lifecycle" and isinstance(item, Block):
            for setting in item.children:
                label = setting.name if isinstance(setting, Attribute) else setting.type
                value = unwrap(setting.value).text.strip('"') if isinstance(setting, Attribute) else ""
                if label != "create_before_destroy" and value != _LIFECYCLE_DEFAULTS.get(label):
                    yield Objection(f"the replacement has no counterpart for lifecycle's {label}")
        elif name not in rewrite.rule.arguments + _META_ARGUMENTS:
            yield Objection(f"the replacement has no counterpart for {name}")


CHECK = Check(T101, find, before_rule=True)
