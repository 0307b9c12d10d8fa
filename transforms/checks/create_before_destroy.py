import os
import re
from collections.abc import Iterator

from codemod.analysis.dependencies.graph import all_dependencies
from codemod.analysis.downloaded import downloads_of
from codemod.analysis.expressions.values import is_true
from codemod.analysis.module import Module, ModuleCall
from codemod.analysis.providers import is_template_block
from codemod.archived import TEMPLATE_DIR
from codemod.engine.kinds import Check, Explanation, Objection, Rewrite
from codemod.hcl.nodes import Block
from codemod.project.files import CONFIG_SUFFIXES, read_bytes

T407 = Explanation(
    "T407",
    "create_before_destroy would delete the new files",
    "Remove create_before_destroy from the resource named, or its dependency on the block.",
    "Terraform passes create_before_destroy on to everything that a resource depends on, through any chain and "
    "across modules. An edited template then makes local_file write the file and delete it afterwards. A module "
    "from elsewhere that depends on the block may hold such a resource.",
    "input = template_dir.conf.destination_dir\nlifecycle {\n  create_before_destroy = true\n}",
    "For a module from elsewhere, run `terraform init` so that its code can be read, or pass --assume T407 if it "
    "has no such resource.",
    can_assume=True,
)


_SETTING = "create_before_destroy"
_MAY_BE_ON = rb'create_before_destroy(?!"?\s*[=:]\s*"?false)'


def find(rewrite: Rewrite) -> Iterator[Objection]:
    context, target = rewrite.context, rewrite.context.target
    if not target.references and not context.module.callers:
        return
    for module in dict.fromkeys(member for root in context.module.roots for member in root.tree):
        for block in _resources_with_the_setting(module):
            if block is not target.block and target.block in all_dependencies(module, block):
                name = context.describe(block)
                if not is_template_block(block):
                    yield Objection(f"{name} passes {_SETTING} on, so an edited template would lose its file")
                text = f"{name}, which stays and passes {_SETTING} on, is gone before the next edit"
                yield Objection(text, can_assume=True, if_stays=block)
        for call in module.calls:
            if not call.target and target.block in all_dependencies(module, call.block) and _may_hold_the_setting(call):
                name = context.describe(call.block)
                yield Objection(f"no resource with {_SETTING} in {name} depends on this block", can_assume=True)


def _resources_with_the_setting(module: Module) -> Iterator[Block]:
    for block in module.blocks("resource") if module.mentions(_SETTING) else []:
        if block.mentions(_SETTING):
            lifecycles = (inner for each in module.definitions(block.address) for inner in each.blocks("lifecycle"))
            values = [value for lifecycle in lifecycles if (value := lifecycle.get(_SETTING))]
            if values and is_true(values[-1]):  # an override has the last word
                yield block


def _may_hold_the_setting(call: ModuleCall) -> bool:
    """Only a downloaded copy can show that a module from elsewhere does not."""
    downloaded = (found for member in call.caller.lineage for found in downloads_of(member))
    folders = [found.path for found in downloaded if call.block.labels[0] in found.key.split(".")]
    try:
        paths = [entry.path for folder in folders for entry in os.scandir(folder)]
        return not paths or any(
            re.search(_MAY_BE_ON, read_bytes(path)) for path in paths if path.endswith(CONFIG_SUFFIXES)
        )
    except OSError:
        return True


CHECK = Check(T407, find, (TEMPLATE_DIR,))
