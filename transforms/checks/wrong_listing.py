"""fileset would list other files than template_dir rendered."""

import os
import re
from collections.abc import Iterator

from codemod.analysis.expressions.values import ANY, patterns
from codemod.analysis.files.paths import absolute_patterns, places
from codemod.archived import TEMPLATE_DIR
from codemod.engine.kinds import Check, Objection, Rewrite
from codemod.project.files import is_within

_GLOB_CHARACTER = r"[][{}*?\\]"


def find(rewrite: Rewrite) -> Iterator[Objection]:
    module, target = rewrite.context.module, rewrite.context.target
    source, destination = target.get("source_dir"), target.get("destination_dir")
    if not source or not destination:
        return
    positions = [module.position_under(root) for root in module.roots]
    prefixes = sorted([module.path, *(root.path for root in module.roots)], key=len, reverse=True)
    for text in patterns(source, module):
        if "abspath" not in source.text and "path.cwd" not in source.text:
            text = next((text.removeprefix(prefix) for prefix in prefixes if text.startswith(prefix)), text)
        if found := re.search(_GLOB_CHARACTER, text.replace(os.sep, "/").replace(ANY, "") + "".join(positions)):
            yield Objection(f"fileset reads the {found[0]} in the path of source_dir as a wildcard")
    folders = places(source, module, os.path.isdir).named
    if any(is_within(path, folder) for path in absolute_patterns(destination, module) for folder in folders):
        text = "destination_dir is inside source_dir, where fileset would list it too"
        yield Objection(text, cause="T402.nested-destination")


CHECK = Check("T402.glob-character", find, (TEMPLATE_DIR,), before_rule=True)
