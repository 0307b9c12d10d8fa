"""T407: a dependent with create_before_destroy passes it on to local_file.

An edited template then replaces the file by writing it and deleting it afterwards. template_dir was only ever
created again for such an edit, never replaced.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from codemod.analysis.downloaded import downloaded_modules
from codemod.analysis.graph import all_dependencies
from codemod.analysis.module import Module, ModuleCall
from codemod.analysis.providers import is_template_block
from codemod.analysis.values import is_true
from codemod.engine.context import Context
from codemod.engine.fix import Fix, Refusal
from codemod.hcl.nodes import Block
from codemod.project.files import CONFIG_SUFFIXES, read_bytes

_SETTING = "create_before_destroy"
_MAY_BE_ON = re.compile(rb'create_before_destroy(?!"?\s*[=:]\s*"?false)')


def check_create_before_destroy(context: Context, fix: Fix) -> None:
    target = context.target
    if not target.references and not context.module.callers:
        return
    for module in dict.fromkeys(member for root in context.module.roots for member in root.tree):
        for block in _resources_with_the_setting(module):
            if block is not target.block and target.block in all_dependencies(module, block):
                name = f"{'.'.join(block.address)} at {context.place(block)}"
                if not is_template_block(block):
                    raise Refusal("T407", f"{name} passes {_SETTING} on, so an edited template would lose its file")
                text = f"{name}, which stays and passes {_SETTING} on, is gone before the next edit"
                fix.assume("T407", text, if_stays=block)
        for call in module.calls:
            if not call.target and target.block in all_dependencies(module, call.block) and _may_hold_the_setting(call):
                name = f"{'.'.join(call.block.address)} at {context.place(call.block)}"
                fix.assume("T407", f"no resource with {_SETTING} in {name} depends on this block")


def _resources_with_the_setting(module: Module) -> Iterator[Block]:
    for block in module.blocks_of_type("resource") if module.mentions(_SETTING) else []:
        if block.mentions(_SETTING):
            lifecycles = (inner for each in module.definitions(block.address) for inner in each.blocks("lifecycle"))
            values = [value for lifecycle in lifecycles if (value := lifecycle.get(_SETTING))]
            if values and is_true(values[-1]):  # an override has the last word
                yield block


def _may_hold_the_setting(call: ModuleCall) -> bool:
    """Only a downloaded copy can show that a module from elsewhere does not."""
    downloaded = (found for root in call.caller.roots for found in downloaded_modules(root.path))
    folders = [found.path for found in downloaded if call.block.labels[0] in found.key.split(".")]
    try:
        paths = [entry.path for folder in folders for entry in os.scandir(folder)]
        return not paths or any(_MAY_BE_ON.search(read_bytes(path)) for path in paths if path.endswith(CONFIG_SUFFIXES))
    except OSError:
        return True
