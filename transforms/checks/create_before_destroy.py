"""A consumer's create_before_destroy passes to the new local_file, which then deletes what it wrote."""

import os
import re
from collections.abc import Iterator

from codemod.analysis.dependencies.graph import all_dependencies
from codemod.analysis.downloaded import downloads_of
from codemod.analysis.expressions.values import is_true
from codemod.analysis.module import Module, ModuleCall
from codemod.analysis.providers import is_template_block
from codemod.archived import TEMPLATE_DIR
from codemod.engine.kinds import Check, Objection, Rewrite
from codemod.hcl.nodes import Block
from codemod.project.files import CONFIG_SUFFIXES, read_bytes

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
                    yield Objection(
                        f"{name} has {_SETTING} and depends on it, so editing a template would delete its file"
                    )
                text = f"{name}, which has {_SETTING} and is not migrated, is removed before a template changes"
                yield Objection(text, can_assume=True, if_stays=block)
        for call in module.calls:
            if not call.target and target.block in all_dependencies(module, call.block) and _may_hold_the_setting(call):
                name = context.describe(call.block)
                text = f"no resource with {_SETTING} in {name} depends on this block"
                yield Objection(text, can_assume=True, cause="T407.remote-module")


def _resources_with_the_setting(module: Module) -> Iterator[Block]:
    for block in module.blocks("resource") if module.mentions(_SETTING) else []:
        if block.mentions(_SETTING):
            lifecycles = (inner for each in module.definitions(block.address) for inner in each.blocks("lifecycle"))
            values = [value for lifecycle in lifecycles if (value := lifecycle.get(_SETTING))]
            if values and is_true(values[-1]):  # an override has the last word
                yield block


def _may_hold_the_setting(call: ModuleCall) -> bool:
    """Whether a remote module may use create_before_destroy. Only a download can show that it does not."""
    downloaded = (found for member in call.caller.lineage for found in downloads_of(member))
    folders = [found.path for found in downloaded if call.block.labels[0] in found.key.split(".")]
    try:
        paths = [entry.path for folder in folders for entry in os.scandir(folder)]
        return not paths or any(
            re.search(_MAY_BE_ON, read_bytes(path)) for path in paths if path.endswith(CONFIG_SUFFIXES)
        )
    except OSError:
        return True


CHECK = Check("T407.create-before-destroy", find, (TEMPLATE_DIR,))
