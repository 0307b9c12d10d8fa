"""The resources that write files during apply: local_file and the like, and local-exec provisioners."""

import os
import re
from collections.abc import Iterator

from codemod.analysis.dependencies.graph import waits_for_a_resource
from codemod.analysis.expressions.values import ANY, origins, patterns
from codemod.analysis.files.paths import absolute_patterns, may_cover, normalize
from codemod.analysis.files.reads import reads_behind
from codemod.analysis.module import Module
from codemod.analysis.remember import remembered
from codemod.archived import TEMPLATE_DIR, TEMPLATE_FILE
from codemod.hcl.nodes import Block, Call, Node, Object, Ref
from codemod.hcl.template import Template
from codemod.project.confinement import may_read
from codemod.project.files import is_within, read_bytes, up_from

_HOW_TO_RUN = ("command", "interpreter", "working_dir")
_WORD = r"[\w./-]+"
_SCRIPT = r"\.(?:sh|bash|py|ps1|rb|js|pl|bat|cmd|tpl|tftpl)\Z|/[\w-]+\Z|\AMakefile\Z"
_INTERPRETED = rf"\b(?:bash|sh|source|python3?)[ \t]+[\"']?({_WORD})"
_LONGEST_SCRIPT = 1 << 16  # of a longer one, only the start is read
WRITTEN_PATH = {
    "archive_file": "output_path",
    "local_file": "filename",
    "local_sensitive_file": "filename",
    TEMPLATE_DIR: "destination_dir",
}


@remembered
def possible_writers(module: Module) -> list[Block]:
    found = [block for kind in WRITTEN_PATH for block in module.blocks("resource", kind)]
    for block in module.blocks("data", "archive_file"):  # one that is not deferred writes during the plan
        found += [block] if any(waits_for_a_resource(module, ref) for ref in block.references) else []
    for file in module.files_with("local-exec"):
        found += [block for block in file.blocks if block.mentions("local-exec") and block.blocks("provisioner")]
    return found


def anything_writes(module: Module, wanted: list[str]) -> bool:
    return bool(possible_writers(module)) and any(_anything_writes(module, path) for path in wanted)


@remembered
def _anything_writes(module: Module, path: str) -> bool:
    known, above, others = _all_written_paths(module)
    if ANY in path:
        others = [*known, *others]
    elif path in above or not known.isdisjoint(up_from(path)):
        return True
    if any(_may_be_same(path, written) for written in others):
        return True
    return _commands_write(*_written_by_all_provisioners(module), [path], module)


@remembered
def _all_written_paths(module: Module) -> tuple[set[str], set[str], list[str]]:
    """The paths that are wholly known, the folders above them, and the paths that are partly unknown."""
    paths = [path for block in possible_writers(module) for path in _written_paths(module, block)]
    known = {path for path in paths if ANY not in path}
    return known, {folder for path in known for folder in up_from(path)}, [path for path in paths if ANY in path]


@remembered
def _written_by_all_provisioners(module: Module) -> tuple[list[str], set[str]]:
    """As one script, so that a path takes one search however many provisioners there are."""
    each = [_written_by_provisioners(module, block) for block in possible_writers(module)]
    script = "\n".join(command for commands, _ in each for command in commands)
    return [script], {name for _, names in each for name in names}


def _written_paths(module: Module, block: Block) -> list[str]:
    argument = WRITTEN_PATH.get(block.labels[0], "") if block.labels else ""
    return absolute_patterns(written, module) if argument and (written := block.get(argument)) else []


def may_write(module: Module, block: Block, wanted: list[str]) -> bool:
    """Whether a provisioner of the block could write one of the paths, although it does not name it."""
    for command in _commands(module, block):
        written = _written_by(command)
        if written is None:
            return True
        if any(_may_be_among(word, path, module) for word in written for path in wanted):
            return True
    return False


def _may_be_among(written: str, path: str, module: Module) -> bool:
    """Whether what is written may be the path, a folder above it or a file in it. Only names are compared."""
    name = os.path.basename(written.rstrip("/"))
    if not name.strip(ANY + ".~") or (ANY in os.path.dirname(written) and ANY not in path and os.path.isdir(path)):
        return True
    names = [os.path.basename(folder) for folder in up_from(path) if folder == path or is_within(folder, module.top)]
    if ANY not in name:
        return name in names
    return any(may_cover(name, other) or ANY in other for other in names)


def writes(module: Module, block: Block, wanted: list[str]) -> bool:
    if block.labels[:1] == ("archive_file",):  # a path with an unknown end is no evidence of an archive
        wanted = [path for path in wanted if not path.endswith(ANY)]
    if any(_may_be_same(mine, theirs) for theirs in _written_paths(module, block) for mine in wanted):
        return True
    return _commands_write(*_written_by_provisioners(module, block), wanted, module)


def _commands_write(commands: list[str], names: set[str], wanted: list[str], module: Module) -> bool:
    if any(_names(command, path, module) for command in commands for path in wanted):
        return True
    # What copies or moves a folder writes the files at any depth in it.
    folders = (folder for path in wanted for folder in up_from(path) if not is_within(module.path, folder))
    return bool(names) and any(os.path.basename(folder) in names for folder in folders)


@remembered
def _written_by_provisioners(module: Module, block: Block) -> tuple[list[str], set[str]]:
    """The part of each command that may name what it writes, and the last names of the paths that surely do."""
    commands = list(_commands(module, block))
    words = (word for command in commands for word in _written_by(command) or ())
    return list(map(_may_be_written, commands)), {os.path.basename(word.rstrip("/")) for word in words}


def named_writers(module: Module, files: list[str]) -> list[Block]:
    """The resources that name one of these files as what they write, themselves or in a script that they run."""
    direct = possible_writers(module) if files and anything_writes(module, files) else []
    found = [block for block in direct if writes(module, block, _with_its_file_name(module, block, files))]
    for block, text in _scripts_run(module) if files else ():
        named = [path for path in files if _names(text, path, module)]  # most scripts need not be read as commands
        if named and any(_names(_may_be_written(text), path, module) for path in named):
            found.append(block)
    return found


def _with_its_file_name(module: Module, block: Block, files: list[str]) -> list[str]:
    """The files that a block could write, going by their names.

    A local_file writes one file, so a filename that may only be a folder above the file is no evidence.
    """
    if WRITTEN_PATH.get(block.labels[0]) not in ("filename", "output_path") or block.mentions("local-exec"):
        return files
    written = [os.path.basename(path) for path in _written_paths(module, block)]

    def fits(name: str) -> bool:
        return name == ANY or any(may_cover(other, name) or may_cover(name, other) for other in written)

    return [path for path in files if fits(os.path.basename(path))]


@remembered
def _scripts_run(module: Module) -> list[tuple[Block, str]]:
    """The text of each script that a provisioner's command names, or that such a script names in turn."""
    found = []
    for block in (block for block in possible_writers(module) if block.mentions("local-exec")):
        arguments = (provisioner.get(name) for provisioner in block.blocks("provisioner") for name in _HOW_TO_RUN)
        values = list(filter(None, arguments))
        parts = [part for value in values for part in value.walk() if isinstance(part, Template)]
        folders = [module.path, *(root.path for root in module.roots)]
        folders += [path for part in parts for path in absolute_patterns(part, module) if _is_folder(path)]
        texts = [*_commands(module, block), *(text for part in parts for text in patterns(part, module))]
        rendered = [text for value in values for text in _rendered_commands(value, module)]
        found += [(block, text) for text in rendered]
        texts += rendered
        seen: set[str] = set()
        for text in texts:
            words = ("Makefile" if word == "make" else word for word in re.findall(_WORD, text))
            names = [word for word in words if re.search(_SCRIPT, word)] + re.findall(_INTERPRETED, text)
            names += [name.lstrip("/") for name in names]  # as in "$(dirname "$0")/lib.sh"
            for path in sorted({normalize(os.path.join(folder, name)) for name in names for folder in folders} - seen):
                seen.add(path)
                if script := _script(path, module):
                    texts.append(script)
                    found.append((block, script))
                    folders += {os.path.dirname(path)}.difference(folders)
    return found


def _script(path: str, module: Module) -> str:
    is_here = ANY not in path and is_within(path, module.top) and may_read(path) and os.path.isfile(path)
    return read_bytes(path)[:_LONGEST_SCRIPT].decode(errors="replace") if is_here else ""


def _rendered_commands(command: Node, module: Module) -> Iterator[str]:
    """The files and templates that a command is made of. The shell reads `${name}` as a template does."""
    sources: list[tuple[Node, Node | None, Module]] = [(command, None, module)]
    for node, scope, _ in (origin for ref in command.references for origin in origins(ref, module)):
        if isinstance(node, Ref) and node.address[-2:-1] == (TEMPLATE_FILE,):
            if template := scope.argument(node.address, "template"):
                given = scope.argument(node.address, "vars")
                sources.append((template, given, scope))
                yield from (_assignments(given, scope) + text for text in patterns(template, scope))
    for value, given, scope in sources:
        for call, holder, path in reads_behind(value, scope):
            if path and isinstance(call, Call) and call.name in ("file", "templatefile"):
                start = _assignments(call.children[1], holder) if call.children[1:] else _assignments(given, scope)
                yield from (start + _script(name, holder) for name in absolute_patterns(path, holder))


def _assignments(given: Node | None, module: Module) -> str:
    """A map of variables as lines of a script, one for each value that an entry may have."""
    maps = origins(given, module) if given else []
    items = ((item, scope) for node, scope, _ in maps if isinstance(node, Object) for item in node.items if item.name)
    values = ((item.name, text.replace("'", "")) for item, scope in items for text in patterns(item.value, scope))
    return "".join(f"{name}='{text}'\n" for name, text in values if re.fullmatch(r"\w+", name or ""))


def _is_folder(pattern: str) -> bool:
    return ANY not in pattern and may_read(pattern) and os.path.isdir(pattern)


def _commands(module: Module, block: Block) -> Iterator[str]:
    if block.mentions("local-exec"):
        for provisioner in block.blocks("provisioner"):
            command, when = provisioner.get("command"), provisioner.get("when")
            if provisioner.labels == ("local-exec",) and command and not (when and "destroy" in when.text):
                folder = provisioner.get("working_dir")
                moves = [f"cd '{path}'\n" for path in patterns(folder, module)] if folder else []
                start = _assignments(provisioner.get("environment"), module)
                yield from (start + move + text for move in moves or [""] for text in patterns(command, module))


def _may_be_same(read: str, written: str) -> bool:
    """Whether a path that is read may be one that is written.

    A written name that is wholly unknown is no evidence against a file that is here.
    """
    if not os.path.basename(written).strip(ANY) and ANY not in read and os.path.exists(read):
        return may_cover(read, written)
    return may_cover(read, written) or may_cover(written, read)


def _names(command: str, path: str, module: Module) -> bool:
    """Whether the command spells the path's last name, or that of the folder that holds it."""
    folder, name = os.path.split(path)
    known, holder = name.rpartition(ANY)[2], os.path.basename(folder)
    if known and known in command:
        if re.search(("" if ANY in name else r"(?<![\w.-])") + re.escape(known) + r"(?!\.?[\w-])", command):
            return True
    is_telling = holder and folder != module.path and ANY not in holder
    return bool(
        is_telling and holder in command and re.search(rf"(?<![\w.-]){re.escape(holder)}/?(?![\w./-])", command)
    )


def _written_by(command: str) -> list[str] | None:
    from codemod.analysis.files.shell import written_by  # most modules run no command

    return written_by(command)


def _may_be_written(command: str) -> str:
    words = _written_by(command)
    return command if words is None else " ".join(words)
