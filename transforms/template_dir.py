"""template_dir becomes local_file with for_each over fileset, and a `removed` block that spares the old files."""

from __future__ import annotations

import os
import re
import stat
import unicodedata
from collections.abc import Collection

from codemod.edits import Code, Link
from codemod.files import is_within
from codemod.hcl.nodes import Conditional, Node
from codemod.hcl.template import Template, quote, unwrap
from codemod.rewrite.copier import Copier, call, joined
from codemod.rewrite.draft import Draft
from codemod.rewrite.instances import INDEX, KEY, VALUE, Instances, Locals, replace_block
from codemod.rewrite.late_files import refuse_late_files
from codemod.rewrite.references import Readers
from codemod.rewrite.target import Refusal
from codemod.rewrite.usage import Usage
from codemod.rewrite.variables import Variables, is_impure
from codemod.terraform import providers, versions
from codemod.terraform.graph import dependency_list, upstream
from codemod.terraform.paths import absolute_patterns, places
from codemod.terraform.secrets import may_be_secret
from codemod.terraform.values import ANY, patterns
from codemod.transforms import ordering, path_root, replacements, sensitive_outputs

ATTRIBUTES = ("destination_dir", "id", "source_dir", "vars")
_ROLES = {"destination_dir": "dir", "id": "id", "source_dir": "source_dir", "vars": "vars"}
_GLOB_CHARACTER = re.compile(r"[][{}*?\\]")
_DEFAULT_MODE = 0o644


def rewrite(draft: Draft) -> None:
    draft.rule = "template-dir"
    draft.accept_only("source_dir", "destination_dir", "vars")
    target = draft.target
    source, destination = target.get("source_dir"), target.get("destination_dir")
    if source is None or destination is None or target.block.type != "resource":
        raise Refusal("T101", "template_dir must be a resource with source_dir and destination_dir")
    draft.require(versions.FILESET, "fileset")
    _check_local_provider(draft)
    readers, instances = Readers(draft, ATTRIBUTES), Instances(draft)
    found, folder = Locals(instances), _SourceFolder(draft, source)
    anchors = path_root.anchor_read_paths(draft, [source])
    listing = folder.listing(instances.copier.also(anchors))
    files = _Files(instances, listing, folder.modes.keys())

    copier = files.copier.also(anchors)
    variables = Variables(draft, copier)
    if variables.node and is_impure(variables.node):  # or each file would get a value of its own
        found.helper("vars", call("tomap", Variables(draft, instances.copier).strings()))
        variables.shared = [f"local.{found.name('vars')}{files.subscript}"]
    if is_impure(destination):
        raise Refusal("T101", "destination_dir has another value each time it is evaluated")
    written, moves = path_root.anchor_destination(draft, destination)
    content = call("templatefile", _inside(source, files.name, copier), variables.argument(folder.usage))
    body = [
        *["for_each = ", *files.for_each, "\n\n"],
        *["filename = ", *_inside(written, files.name, copier.also(moves)), "\n"],
        *["content = ", *content, "\n"],
        *["file_permission = ", folder.permission(files.name), "\n"],
    ]
    if dependencies := dependency_list(target.get("depends_on")):
        body += [
            "\ndepends_on = [",
            *joined(", ", ([Link(ordering.dependency(draft, ref))] for ref in dependencies)),
            "]\n",
        ]

    _serve_readers(draft, readers, found, files)
    following: Code = ["\n\nlocals {\n", *found.body, "}"] if found.body else []
    replace_block(draft, f'resource "local_file" "{draft.unit.replacement[-1]}"', body, following + _removed(draft))
    sensitive_outputs.follow(draft, [name for name in readers.attributes if name == "vars"])
    replacements.check_template_dir(draft, reads_id="id" in readers.attributes)


def _check_local_provider(draft: Draft) -> None:
    draft.use_provider("local")
    for module, limit in providers.constraints_nearby(draft.module, "local"):
        if limit.allows_between((1, 4, 0)):
            continue
        problem = f"file_permission needs hashicorp/local 1.4, but {draft.show(module.path)} pins an older one"
        if limit.allows_between((1, 2, 0)):
            raise Refusal("T202", problem)
        # That old, it cannot be loaded by Terraform 0.12, so the pin must be raised in any case.
        draft.note("T909", "raise the pin of hashicorp/local to 1.4 or later, for file_permission")


def _removed(draft: Draft) -> Code:
    """Without it, Terraform deletes the destination while it writes the new files."""
    address = ".".join(draft.target.address)
    if reason := draft.forbidden(versions.REMOVED):
        draft.assume(
            "T404", f"{address} is taken out of state before the next apply: `removed` needs 1.7, but {reason}"
        )
        return []
    draft.require(versions.REMOVED, "removed")
    return [f"\n\nremoved {{\nfrom = {address}\n\nlifecycle {{\ndestroy = false\n}}\n}}"]


def _inside(folder: Node, name: str, copier: Copier) -> Code:
    """The path of a file in a folder."""
    inner = unwrap(folder)
    if isinstance(inner, Template) and inner.style == "quoted":
        separator = "" if inner.text.endswith('/"') else "/"
        return [*copier.range(inner.source, inner.start, inner.end - 1), f'{separator}${{{name}}}"']
    return ['"${', *copier.argument(inner), f'}}/${{{name}}}"']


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
        if not instances.target.is_multiple or (count and count.text == "1"):
            self.for_each = alone
        elif count and sorted(branches) == ["0", "1"]:
            then, otherwise = (alone if branch == "1" else ["toset([])"] for branch in branches)
            test = instances.unmarked(count.children[0]) or Copier().condition(count.children[0])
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
        """The ids of one old instance's files."""
        if self.key is None:
            return [f"values({resource})[*].id"]
        return [f"[for {self.file} in ", *self.listing, f" : {resource}[{self.key}].id]"]


def _serve_readers(draft: Draft, readers: Readers, found: Locals, files: _Files) -> None:
    instances, target, resource = found.instances, draft.target, draft.unit.replacement
    values: dict[str, Code] = {}
    for attribute in readers.attributes:
        node = target.get(attribute)
        if attribute == "id":
            values[attribute] = call("sha1", call("join", ['""'], files.ids(".".join(resource))))
        elif attribute == "vars":
            is_shared = node is not None and is_impure(node)
            strings: Code = call("tomap", Variables(draft, instances.copier).strings()) if node else ["null"]
            values[attribute] = [f"local.{found.name('vars')}{instances.subscript}"] if is_shared else strings
        elif node:
            values[attribute] = instances.copier.value(node)
    readings = [r for r in readers.readings if not r.is_dependency and (not r.attribute or r.attribute.name != "id")]
    anchor = ordering.hand_on(draft, [resource], [reading.ref for reading in readings])
    has_objects = readers.needs_objects or any(not reading.attribute for reading in readings)
    if has_objects:
        lines = ([f"{name} = ", *value, "\n"] for name, value in values.items() if readers.needs_objects)
        body: Code = ["{\n", *(piece for line in lines for piece in line), "}"] if readers.needs_objects else ["{}"]
        found.define(found.name("dirs"), *anchor(instances.collect(body)))
    for attribute, value in {} if readers.needs_objects else values.items():
        if not (attribute == "vars" and found.defines("vars")):
            collected = instances.collect(value)
            found.define(found.name(_ROLES[attribute]), *((collected,) if attribute == "id" else anchor(collected)))
    objects = f"local.{found.name('dirs')}" if has_objects else ""
    readers.redirect(objects, lambda attribute: (f"local.{found.name(_ROLES[attribute])}", ""))


class _SourceFolder:
    """What the source folder holds today: its templates and their modes."""

    def __init__(self, draft: Draft, source: Node) -> None:
        self.draft, self.source = draft, source
        self.usage, self.modes = Usage(draft), dict[str, int]()
        module = draft.module
        refuse_late_files(draft, source)
        for _, block in upstream(module, source.references):
            if block.type == "resource":
                raise Refusal("T401", f"source_dir comes from {'.'.join(block.address)}, and fileset runs before apply")
        if may_be_secret(source, module):
            raise Refusal("T501", "source_dir is made from a secret, and for_each rejects a sensitive list of files")
        found = places(source, module, os.path.isdir)
        self.complete = found.complete
        self._check_glob_characters()
        self._check_destination(found.named)
        # A linked file needs one expression for the modes of all the folders that it stands for.
        for other in draft.unit.targets if draft.unit.cautious else []:
            if other.block is draft.target.block and other.module is not module:
                theirs = places(source, other.module, os.path.isdir)
                self.complete &= theirs.complete
                found = found._replace(named=sorted({*found.named, *theirs.named}))
        self.usage.complete &= self.complete
        for path in found.named:
            self._read(path, is_certain=True)
        for path in found.matching:
            self._read(path, is_certain=False)
        if not self.modes:
            problem = "is empty" if found.named else "cannot be found here"
            draft.assume("T402", f"{source.text}, which {problem}, will hold plain templates of mode 0644")
            self.complete = self.usage.complete = False

    def _check_destination(self, folders: list[str]) -> None:
        destination = self.draft.target.get("destination_dir")
        for path in absolute_patterns(destination, self.draft.module) if destination else []:
            if any(is_within(path, folder) for folder in folders):
                raise Refusal("T402", "the destination is inside the source folder, where fileset would list it too")

    def _check_glob_characters(self) -> None:
        module = self.draft.module
        positions = [module.position_under(root) for root in module.roots]
        prefixes = sorted([module.path, *(root.path for root in module.roots)], key=len, reverse=True)
        for text in patterns(self.source, module):
            if "abspath" not in self.source.text and "path.cwd" not in self.source.text:
                text = next((text.removeprefix(prefix) for prefix in prefixes if text.startswith(prefix)), text)
            if found := _GLOB_CHARACTER.search(text.replace(os.sep, "/").replace(ANY, "") + "".join(positions)):
                raise Refusal("T402", f"fileset takes the {found[0]} in the source folder's path for a pattern")

    def _read(self, folder: str, *, is_certain: bool) -> None:
        def fail(error: OSError) -> None:
            raise error

        draft, count = self.draft, 0
        for parent, inner, names in os.walk(folder, onerror=fail):
            inner.sort()
            for name in sorted(names) + [name for name in inner if os.path.islink(os.path.join(parent, name))]:
                path = os.path.join(parent, name)
                relative, mode = path[len(folder) + 1 :].replace(os.sep, "/"), os.lstat(path).st_mode
                is_portable = relative.isprintable() and unicodedata.is_normalized("NFC", relative)
                if not stat.S_ISREG(mode) or not is_portable:
                    if not is_certain:
                        continue
                    problem = "is a link or a special file" if is_portable else "has a name that Terraform respells"
                    raise Refusal("T402", f"{draft.show(path)} {problem}")
                if self.modes.setdefault(relative, mode & 0o777) != mode & 0o777:
                    raise Refusal("T402", f"{relative} has different modes in the folders that the source may be")
                (self.usage.add_file if is_certain else self.usage.add_possible_file)(path)
                count += 1
        self.complete &= count > 0

    def listing(self, copier: Copier) -> Code:
        code = call("fileset", copier.argument(self.source), ['"**"'])
        if self.complete:
            return code
        # fileset gives an empty set for a wrong path, where template_dir failed. coalescelist fails too.
        return call("toset", call("coalescelist", call("tolist", code)))

    def permission(self, name: str) -> str:
        by_mode: dict[int, list[str]] = {}
        for path, mode in sorted(self.modes.items()):
            by_mode.setdefault(mode, []).append(path)
        usual = max(by_mode, key=lambda mode: (not mode & 0o100, len(by_mode[mode])), default=_DEFAULT_MODE)
        code = f'"{usual:04o}"'
        for mode, paths in sorted(by_mode.items()):
            if mode != usual:
                names = [quote(path) for path in paths]
                listed = ", ".join(names) if len(", ".join(names)) < 60 else "\n" + "".join(f"{n},\n" for n in names)
                test = f"contains([{listed}], {name})" if paths[1:] else f"{name} == {names[0]}"
                code = f'{test} ? "{mode:04o}" : {code}'
        return code
