"""template_dir becomes local_file with for_each over fileset, and a `removed` block that spares the old files."""

from __future__ import annotations

import os
import re
from collections.abc import Collection

from codemod.analysis.compatibility import versions
from codemod.analysis.dependencies.graph import dependency_list
from codemod.analysis.expressions.secrets import may_be_secret
from codemod.analysis.expressions.values import ANY, patterns
from codemod.analysis.module import Module
from codemod.archived import TEMPLATE_DIR
from codemod.engine.context import Context
from codemod.engine.edits import Code, Link
from codemod.engine.facts import SourceFiles
from codemod.engine.fix import Fix, Refusal
from codemod.engine.kinds import Rule
from codemod.hcl.nodes import Conditional, Node
from codemod.hcl.template import Template, unwrap
from codemod.project.git_index import is_link
from codemod.transforms.shared import path_root
from codemod.transforms.shared.copier import Copier, call, joined
from codemod.transforms.shared.plans import ordering, zero_count
from codemod.transforms.shared.read_back import vars_attribute
from codemod.transforms.shared.references import Consumers
from codemod.transforms.shared.repetition.instances import INDEX, KEY, VALUE, Instances, Locals, replace_block
from codemod.transforms.shared.sensitive import sensitive_calls
from codemod.transforms.shared.sensitive.new_sensitivity import NewSensitivity
from codemod.transforms.shared.variables import Variables, is_impure
from codemod.transforms.template_dir.source_folder import SourceFolder

ATTRIBUTES = ("destination_dir", "id", "source_dir", "vars")
_ROLES = {"destination_dir": "dir", "id": "id", "source_dir": "source_dir", "vars": "vars"}


def rewrite(context: Context) -> Fix:
    fix = Fix()
    target = context.target
    source, destination = target.get("source_dir"), target.get("destination_dir")
    if source is None or destination is None or target.block.type != "resource":
        raise Refusal("T101.invalid-block", "template_dir must be a resource with source_dir and destination_dir")
    fix.require(versions.FILESET, "fileset")
    consumers, instances = Consumers(context, fix, ATTRIBUTES), Instances(context, fix)
    zero_count.keep_consumers_valid(context, fix, consumers)
    found, folder = Locals(instances), SourceFolder(context, fix, source)
    anchors = path_root.anchor_read_paths(context, [source])
    listing = folder.listing(instances.copier.also(anchors))
    files = _Files(instances, listing, folder.modes.keys())

    copier = files.copier.also(anchors)
    variables, per_instance = Variables(context, fix, copier), Variables(context, fix, instances.copier)
    if variables.node and is_impure(variables.node):  # or each file would get a value of its own
        role = "inputs" if "vars" in consumers.attributes else "vars"
        per_instance.shared = found.helper(role, call("tomap", per_instance.strings()))
        variables.shared = [f"local.{found.name(role)}{files.subscript}"]
    written, moves = path_root.anchor_destination(context, fix, destination)
    if _climbs_out_of_no_folder(destination, context.module):  # the provider tidied the path, as dirname does
        filename = call("dirname", _inside(written, files.name, copier.also(moves), "/."))
    else:
        filename = _inside(written, files.name, copier.also(moves))
    content = call("templatefile", _inside(source, files.name, copier), variables.argument(folder.usage))
    body = [
        *["for_each = ", *files.for_each, "\n\n"],
        *["filename = ", *filename, "\n"],
        *["content = ", *content, "\n"],
        *["file_permission = ", folder.permission(files.name), "\n"],
    ]
    if dependencies := dependency_list(target.get("depends_on")):
        body += [
            "\ndepends_on = [",
            *joined(", ", ([Link(ordering.dependency(context, ref))] for ref in dependencies)),
            "]\n",
        ]

    per_instance.required = variables.required
    _rewrite_references(context, fix, consumers, found, files, per_instance)
    following: Code = ["\n\nlocals {\n", *found.body, "}"] if found.body else []
    replace_block(
        context,
        fix,
        f'resource "local_file" "{context.group.replacement[-1]}"',
        body,
        following + _removed(context, fix),
    )
    sensitive_calls.follow(fix, NewSensitivity(context, [name for name in consumers.attributes if name == "vars"]))
    fix.read_attributes = consumers.attributes
    fix.source_files = SourceFiles(
        folder.source, folder.paths, folder.modes, folder.usual_mode, folder.complete, folder.usage.functions
    )
    return fix


def _removed(context: Context, fix: Fix) -> Code:
    """The `removed` block. Without it, Terraform deletes the destination while it writes the new files."""
    address = ".".join(context.target.address)
    if reason := context.forbidden(versions.REMOVED_BLOCK):
        engine, minimum = versions.minimum_for(context.module, versions.REMOVED_BLOCK)
        problem = f"`removed` needs {engine} {versions.show(minimum)}, but {reason}"
        fix.assume(
            "T404.removed-block",
            f"{address} is removed from state (`codemod state --apply`) before the next apply: {problem}",
        )
        return []
    fix.require(versions.REMOVED_BLOCK, "removed")
    return [f"\n\nremoved {{\nfrom = {address}\n\nlifecycle {{\ndestroy = false\n}}\n}}"]


def _climbs_out_of_no_folder(path: Node, module: Module) -> bool:
    """Whether a path passes through a missing folder, as "build/../out" does. It then cannot be opened."""
    texts = (os.path.join(root.path, text) for text in patterns(path, module) for root in module.roots)
    left = (text[: found.start()] for text in texts for found in re.finditer(r"/\.\.(?=/|\Z)", text))
    return any(ANY not in folder and (is_link(folder) or not os.path.isdir(folder)) for folder in left)


def _inside(folder: Node, name: str, copier: Copier, ending: str = "") -> Code:
    """The path of a file in a folder."""
    inner = unwrap(folder)
    if isinstance(inner, Template) and inner.style == "quoted":
        separator = "" if inner.text.endswith('/"') else "/"
        return [*copier.range(inner.source, inner.start, inner.end - 1), f'{separator}${{{name}}}{ending}"']
    return ['"${', *copier.argument(inner), f'}}/${{{name}}}{ending}"']


class _Files:
    """The instances of local_file: one for each file of each old instance."""

    def __init__(self, instances: Instances, listing: Code, names: Collection[str]) -> None:
        self.instances, self.listing = instances, listing
        # The key "a" with the file "b/c" must not meet the key "a/b" with the file "c". No path holds "//".
        tails = (name[slash.end() :] for name in names for slash in re.finditer("/", name))
        self.separator = "//" if instances.for_each and any(tail in names for tail in tails) else "/"
        self.name, self.copier = "each.value", instances.copier_with({INDEX: "0"} if not instances.for_each else {})
        self.subscript = "[0]" if instances.count else ""
        self.key: str | None = None
        count = instances.count and unwrap(instances.count)
        branches = [unwrap(child).text for child in count.children[1:]] if isinstance(count, Conditional) else []
        alone = [("0" if piece == instances.index else piece) for piece in listing]
        if count and zero_count.needs_unknown_index(instances.context):
            self._multiply()
        elif not instances.target.is_multiple or (count and count.text == "1"):
            self.for_each = alone
        elif count and sorted(branches) == ["0", "1"]:
            then, otherwise = (alone if branch == "1" else ["toset([])"] for branch in branches)
            test = instances.nonsensitive(count.children[0]) or Copier().condition(count.children[0])
            self.for_each = [*test, " ? ", *then, " : ", *otherwise]
        else:
            self._multiply()

    def _multiply(self) -> None:
        instances, file = self.instances, self.instances.fresh("file")
        fields = {"index": instances.index} if instances.count else {"key": instances.key}
        fields |= {"value": instances.value} if instances.uses(VALUE) else {}
        self.key, self.name = f'"${{{next(iter(fields.values()))}}}{self.separator}${{{file}}}"', "each.value.file"
        self.file = file
        self.subscript = f"[each.value.{next(iter(fields))}]"
        self.copier = instances.copier_with(
            {INDEX: "each.value.index", KEY: "each.value.key", VALUE: "each.value.value"}
        )
        entry = ", ".join(f"{name} = {value}" for name, value in (fields | {"file": file}).items())
        inner = [f" {{\nfor {file} in ", *self.listing, f" :\n{self.key} => {{ {entry} }}\n}}"]
        self.for_each = ["merge([\n", *instances.clause(inner), *inner, "\n]...)"]

    def ids(self, resource: str) -> Code:
        """The ids of one old instance's files, by path: an id is a hash of the content alone."""
        target = self.instances.target
        # The old id was never sensitive, so a secret destination must stay out of it.
        is_secret = may_be_secret(target.get("destination_dir"), target.module)
        if self.key is None:
            loop = f"name, file in {resource} : name" if is_secret else f"file in {resource} : file.filename"
            return [f"{{ for {loop} => file.id }}"]
        instance = f"{resource}[{self.key}]"
        path = self.file if is_secret else f"{instance}.filename"
        return [f"{{\nfor {self.file} in ", *self.listing, f" :\n{path} => {instance}.id\n}}"]


def _rewrite_references(
    context: Context, fix: Fix, consumers: Consumers, found: Locals, files: _Files, variables: Variables
) -> None:
    instances, target, resource = found.instances, context.target, context.group.replacement
    values: dict[str, Code] = {}
    for attribute in consumers.attributes:
        node = target.get(attribute)
        if attribute == "id":
            values[attribute] = call("sha1", call("jsonencode", files.ids(".".join(resource))))
        elif attribute == "vars":
            values[attribute] = vars_attribute(variables, consumers)
        elif node:
            values[attribute] = instances.copier.value(node)
    readings = [r for r in consumers.readings if not r.is_dependency and (not r.attribute or r.attribute.name != "id")]
    anchor = ordering.pass_order_on(context, fix, [resource], [reading.ref for reading in readings])
    has_objects = consumers.needs_objects or any(not reading.attribute for reading in readings)
    if has_objects:
        lines = ([f"{name} = ", *value, "\n"] for name, value in values.items() if consumers.needs_objects)
        body: Code = ["{\n", *(piece for line in lines for piece in line), "}"] if consumers.needs_objects else ["{}"]
        found.define(found.name("dirs"), *anchor(instances.collect(body)))
    for attribute, value in {} if consumers.needs_objects else values.items():
        collected = instances.collect(value)
        found.define(found.name(_ROLES[attribute]), *((collected,) if attribute == "id" else anchor(collected)))
    objects = f"local.{found.name('dirs')}" if has_objects else ""
    consumers.redirect(objects, lambda attribute: (f"local.{found.name(_ROLES[attribute])}", ""))


RULE = Rule(
    "template-dir",
    TEMPLATE_DIR,
    ("source_dir", "destination_dir", "vars"),
    ("local_file",),
    rewrite,
    provider="local",
    options=("path-root",),
    order=4,
)
