"""A template needs an edit, but other code reads the same file."""

import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from codemod.analysis.dependencies.flow import Flow
from codemod.analysis.expressions.values import ANY, patterns
from codemod.analysis.files.path_expressions import path_expressions
from codemod.analysis.files.paths import absolute_patterns, may_cover, normalize
from codemod.analysis.module import Module
from codemod.analysis.providers import is_template_block
from codemod.analysis.remember import remembered
from codemod.analysis.workspace import Workspace, lone_module
from codemod.archived import TEMPLATE_FILE
from codemod.engine.context import Context
from codemod.engine.edits import Edit
from codemod.engine.kinds import Check, Objection, Rewrite
from codemod.hcl.nodes import Attribute, Block, Call, Node, owner, top_block
from codemod.hcl.template import constant
from codemod.project.files import is_within, read_bytes, real_path, relative
from codemod.project.repository import Repository
from codemod.project.walk import Folder
from codemod.transforms.shared.references import readings


def find(rewrite: Rewrite) -> Iterator[Objection]:
    """Objects to each other use of an edited template. Template blocks do not count, as long as they migrate too."""
    context = rewrite.context
    for path in dict.fromkeys(rewrite.fix.edited_templates):
        problem = f"{context.show(path)} needs an edit to render the same text, but"
        if _is_read_back(context):
            yield Objection(f"{problem} other code reads the block's template attribute")
        for module, reader, blocks in _readers_near(context.module, path):
            if blocks is None or (blocks and module.workspace is not context.module.workspace):
                yield Objection(f"{problem} {context.place(reader)} reads it too")


def find_among(migrating: Sequence[Rewrite], left: Sequence[Context]) -> Iterator[tuple[Rewrite, Objection]]:
    by_address = {(rewrite.context.module, rewrite.context.target.address): rewrite for rewrite in migrating}
    for rewrite in migrating:
        for path in dict.fromkeys(rewrite.fix.edited_templates):
            readers = _readers_near(rewrite.context.module, path)
            for module, address in ((module, block.address) for module, _, blocks in readers for block in blocks or ()):
                other = by_address.get((module, address))
                if other is not rewrite and (other is None or _edits_of(other, path) != _edits_of(rewrite, path)):
                    name = rewrite.context.show(path)
                    yield (
                        rewrite,
                        Objection(f"{name} needs an edit, but {'.'.join(address)} reads it too and is not migrated"),
                    )


@remembered
def _readers_near(module: Module, path: str) -> list[tuple[Module, Node, list[Block] | None]]:
    """Each expression that reads the file, with the blocks that take it as their template."""
    readers = ((near, node) for near in _modules_near(module.workspace, path) for node in _readers(near, path))
    return [(near, node, _template_blocks_behind(near, node)) for near, node in readers]


def _edits_of(rewrite: Rewrite, path: str) -> set[Edit]:
    return {edit for edit in rewrite.fix.edits if edit.source.path == path}


def _is_read_back(context: Context) -> bool:
    found = [reading for reading in readings(context.target) if not reading.is_dependency]
    if any(reading.attribute and reading.attribute.name == "template" for reading in found):
        return True
    whole = [reading.ref for reading in found if not reading.attribute and context.target.kind == TEMPLATE_FILE]
    return bool(whole) and (
        not context.target.is_multiple or Flow(secret=False).may_read(context.module, whole, "template")
    )


def _modules_near(workspace: Workspace, path: str) -> Iterator[Module]:
    """The modules of this group, and the others that spell the file's name or reach for its folder."""
    yield from (module for module in workspace.modules.values() if not module.folder.errors)
    folder_name = re.escape(os.fsencode(os.path.basename(os.path.dirname(path))))
    words = re.compile(
        re.escape(os.fsencode(os.path.basename(path))) + rb'|\.\./(?:[^"\n]*/)?' + folder_name + rb'[/"]'
    )
    for folder in _may_reach(workspace.repository, path):
        is_candidate = folder.path not in workspace.modules and not folder.errors
        if is_candidate and any(words.search(read_bytes(file)) for file in folder.files.values()):
            yield lone_module(workspace.repository, folder)


def _may_reach(repository: Repository, path: str) -> list[Folder]:
    """The folders above the file, those with a path that climbs, and all that these call."""
    found = [f for f in repository.folders.values() if f.climbs or is_within(path, f.path)]
    seen = {folder.path for folder in found}
    for folder in found:
        found += [repository.folders[call] for call in sorted(folder.calls - seen)]
        seen |= folder.calls
    return found


def _readers(module: Module, path: str) -> Iterator[Node]:
    for node in path_expressions(module):
        parent = node.parent
        if isinstance(parent, Attribute) and parent.name == "command":
            if os.path.basename(path) in node.text:
                yield node
            continue
        for pattern in _named_paths(node, module):
            if isinstance(parent, Call) and parent.name == "fileset" and ANY not in pattern:
                wildcard = re.sub(r"\*\*/?|\{.*\}", "*", constant(parent.children[-1]) or "*")
                reads = may_cover(pattern, path) and fnmatchcase(relative(path, pattern), wildcard)
            else:
                reads = may_cover(pattern, path)
            if reads:
                yield node
                break


def _without_links(pattern: str) -> str:
    known = os.path.dirname(pattern.partition(ANY)[0]) if ANY in pattern else pattern
    return real_path(known) + pattern[len(known) :] if known else pattern


@remembered
def _named_paths(node: Node, module: Module) -> list[str]:
    """The paths that an expression may name. An empty string means "not set", and not the root module's folder."""
    texts = patterns(node, module)
    spelled = {normalize(text) for text in texts if text}
    unnamed = {root.path for root in module.roots} - spelled if "" in texts and "." not in spelled else set()
    return [_without_links(pattern) for pattern in absolute_patterns(node, module) if pattern not in unnamed]


def _template_blocks_behind(module: Module, node: Node, depth: int = 0) -> list[Block] | None:
    """The blocks that take this expression as their template, or None if anything else may see it."""
    block, attribute = top_block(node), owner(node)
    is_raw_read = isinstance(node.parent, Call) and node.parent.name != "file" and depth == 0
    if is_template_block(block) and attribute.name in ("template", "source_dir") and not is_raw_read:
        return [block]
    if block.type != "locals" or is_raw_read or depth > 20:
        return None
    found: list[Block] = []
    for ref in module.references(("local", attribute.name)):
        if (behind := _template_blocks_behind(module, ref, depth + 1)) is None:
            return None
        found += behind
    return found


CHECK = Check("T302.shared-template", find, find_among=find_among)
