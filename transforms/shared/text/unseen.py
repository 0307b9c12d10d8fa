"""A template that a caller or a data source supplies: what the repository shows of it, and what it does not."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from codemod.analysis.expressions.values import ANY, Origin, is_call, is_null, is_true, origins, patterns
from codemod.analysis.files.paths import absolute_patterns, may_cover, namesakes, places
from codemod.analysis.module import Module
from codemod.analysis.remember import remembered, remembered_in_cycles
from codemod.analysis.workspace import Workspace
from codemod.archived import TEMPLATE_CLOUDINIT
from codemod.engine.context import Context
from codemod.engine.fix import Fix
from codemod.engine.target import Target
from codemod.hcl.nodes import Block, Call, Item, Node, Object, Ref, owner, top_block
from codemod.hcl.parser import parse_template
from codemod.hcl.scan import HclError
from codemod.hcl.template import Dialect, unwrap
from codemod.project.files import is_within

_FORMS = "$$${, %${, list() or map()"
_READ_DIFFERENTLY = r"[$%](?:[$%]{2}|(?<=\$)%|(?<=%)\$)\{"
_TEMPLATE_SUFFIXES = (".tpl", ".tmpl", ".tftpl", ".template")
_LARGEST_CANDIDATE = 1 << 20
_ASSEMBLERS = ("aws_iam_policy_document", "cloudinit_config", TEMPLATE_CLOUDINIT, "ct_config")
_EDITS_ITS_FIRST_ARGUMENT = ("chomp", "format", "replace", "trim", "trimprefix", "trimspace", "trimsuffix")


def report_unseen(context: Context, fix: Fix, *, is_shown: bool) -> None:
    """Records a note or an assumption for a template that is passed in.

    `is_shown`: text was read that is plainly the template's. Without vars, a wrong guess only fails the plan.
    """
    if is_shown or not _has_vars(context) or any(map(_has_known_value, context.group.targets)):
        fix.note(
            "T906.unknown-template",
            f"a template that is passed in may hold {_FORMS}, which Terraform reads differently",
        )
    else:
        fix.assume("T906.unknown-template", f"the template, which is not in the repository, never holds {_FORMS}")


def _has_vars(context: Context) -> bool:
    given = context.target.get("vars")
    given = given and unwrap(given)
    return not (given is None or is_null(given) or (isinstance(given, Block | Object) and not given.children))


def _has_known_value(target: Target) -> bool:
    template = target.get("template")
    return template is not None and _is_shown(template, target.module)


@remembered_in_cycles(lambda *_: False)
def _is_shown(node: Node, module: Module) -> bool:
    """Whether the repository has a whole value for an expression, or for the text that it is made from."""
    for origin in origins(node, module, inputs=True):
        value, scope, _ = origin
        if is_call(value, "file"):
            found = places(value.children[0], scope, os.path.isfile)
            if found.named or (found.matching and _comes_from_fileset(value.children[0], scope)):
                return True
            continue
        values = [value, *(default for optional in optional_types(origin) for default in optional.children[1:])]
        if any(text.strip() and ANY not in text for each in values for text in patterns(each, scope)):
            return True
        is_edited = isinstance(value, Call) and value.name in _EDITS_ITS_FIRST_ARGUMENT
        parts = value.children[:1] if is_edited else [p for p in assembled_from(value, scope) if _is_content(p)]
        if any(_is_shown(part, scope) for part in parts):
            return True
    return False


def assembled_from(node: Node, module: Module) -> list[Node]:
    """The arguments of a data source that only puts them together, if the node reads that data source."""
    if not isinstance(node, Ref) or len(node.address) < 2 or node.address[-2] not in _ASSEMBLERS or node.binder():
        return []
    encodes = module.argument(node.address, "base64_encode")
    is_encoded = (encodes is None or is_true(encodes)) and module.attributes_read(node)[:1] != ["part"]
    if "cloudinit" in node.address[-2] and is_encoded:
        return []
    return [item.value for block in module.definitions(node.address) for item in block.all_attributes()]


def _is_content(argument: Node) -> bool:
    return owner(argument).name in ("content", "for_each")


@remembered_in_cycles(lambda *_: False)
def _comes_from_fileset(node: Node, module: Module) -> bool:
    """Whether a part of the value may be a name that fileset gave."""
    if any(isinstance(inner, Call) and inner.name == "fileset" for inner in node.walk()):
        return True
    for ref in node.references:
        sources = [(item.value, module) for item in module.local(ref.address[-1])] if ref.root == "local" else []
        if ref.root == "var":
            sources = module.given_values(ref.address[-1])
        elif ref.root == "each" and (for_each := top_block(ref).get("for_each")):
            sources = [(for_each, module)]
        if any(_comes_from_fileset(*source) for source in sources):
            return True
    return False


def optional_types(origin: Origin) -> list[Call]:
    """For a part of an input variable, each optional(...) in its type that may describe that part."""
    node, module, keys = origin
    if not isinstance(node, Ref) or node.root != "var" or not (node.rest or keys):
        return []
    declared, name = module.argument(node.address, "type"), keys[-1] if keys else node.rest[-1].name or None
    items = (item for item in declared.walk() if isinstance(item, Item)) if declared else ()
    types = (item.value for item in items if name in (item.name, None))
    return [call for call in types if isinstance(call, Call) and call.name == "optional"]


def is_listing(path: Node, module: Module) -> bool:
    """Whether all that varies in a path comes from fileset, so that each file which fits it is read."""
    refs = [ref for ref in path.references if ref.root != "path"]
    nodes = [top_block(ref).get("for_each") or ref if ref.names == ("each", "key") else ref for ref in refs]
    sources = [origin.node for node in nodes for origin in origins(node, module)]
    return bool(sources) and all(isinstance(node, Call) and node.name == "fileset" for node in sources)


def likely_files(path: Node, module: Module) -> list[str]:
    """Candidates for a path that leads to no file. A relative one may start at a generated root module above."""
    relative = [text for text in patterns(path, module) if ANY not in text and not os.path.isabs(text)]
    folder = module.path
    while relative and folder not in (module.top, os.path.dirname(folder)):
        folder = os.path.dirname(folder)
        files = (os.path.normpath(os.path.join(folder, text)) for text in relative)
        if found := [file for file in files if is_within(file, module.top) and os.path.isfile(file)]:
            return found
    return namesakes(path, module)


def other_candidates(context: Context, path: Node, checked: set[str]) -> Iterator[str]:
    """Templates here that a caller could name, and that Terraform would read differently without any error."""
    module = context.module
    unknown = [pattern for pattern in absolute_patterns(path, module) if ANY in pattern]
    if not unknown or is_listing(path, module):
        return
    suffixes = (*_TEMPLATE_SUFFIXES, *filter(None, (os.path.splitext(name)[1] for name in checked)))
    folders = dict.fromkeys(other.path for other in (module, *module.roots))
    for file in sorted({file for folder in folders for file in _files_under(module.workspace, folder)} - checked):
        fitting = (pattern for pattern in unknown if pattern == ANY or may_cover(pattern, file))
        is_possible = any(file.endswith(suffixes) or not pattern.endswith(ANY) for pattern in fitting)
        if is_possible and _would_render_differently(context, file) and not _has_own_reader(module, file):
            yield file


@remembered
def _files_under(workspace: Workspace, folder: str) -> list[str]:
    return list(workspace.repository.files_under(folder))


def _would_render_differently(context: Context, path: str) -> bool:
    """Whether a file could be the block's template, and has syntax that Terraform reads differently.

    A file that needs a var which the block lacks is not its template.
    """
    try:
        if not os.path.isfile(path) or os.path.getsize(path) > _LARGEST_CANDIDATE:
            return False
        source = context.module.workspace.template(path)
        if not re.search(_READ_DIFFERENTLY, source.text):
            return False
        names = {ref.root for ref in parse_template(source, Dialect.HCL_2019, len(source.text)).references}
    except (OSError, HclError):
        return False
    given, entries = context.target.get("vars"), context.target.var_entries
    is_literal = given is None or (bool(entries) and len(entries) == len(unwrap(given).children))
    return not is_literal or names <= {entry.name for entry in entries}


def _has_own_reader(module: Module, path: str) -> bool:
    """Whether other code names the file. It then has its own use for the file, and may edit it in this run."""
    others = (other for other in module.workspace.modules.values() if not other.folder.errors)
    spelling = re.compile(rf'["/]{re.escape(os.path.basename(path))}"')
    return any(spelling.search(file.text) for other in others for file in other.files)
