"""Which files or folders a path expression may name."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from codemod.analysis.expressions.values import ANY, origins, patterns
from codemod.analysis.module import Module
from codemod.analysis.remember import remembered
from codemod.hcl.nodes import Node
from codemod.project.confinement import may_read
from codemod.project.files import follow_text_links, relative

_EXTENSION = r"(?<=[^./])\.[a-z]\w*\Z"


class Places(NamedTuple):
    named: list[str]  # the repository spells these paths out
    matching: list[str]  # these only fit a partly known path
    complete: bool  # the value cannot be anything but one of `named`


@remembered
def absolute_patterns(node: Node, module: Module) -> list[str]:
    """The absolute paths that an expression may give.

    A relative path is read from the folder that Terraform runs in: a root module.
    """
    found = []
    for text in patterns(node, module):
        bases = [""] if os.path.isabs(text) or text.startswith(ANY) else [root.path for root in module.roots]
        found += [normalize(os.path.join(base, text)) for base in bases]
    return list(dict.fromkeys(path for pattern in found for path in module.with_overlays(pattern, ANY)))


def normalize(pattern: str) -> str:
    return os.path.normpath(pattern.replace(ANY, "\1")).replace("\1", ANY)


def may_cover(pattern: str, path: str) -> bool:
    """Whether the pattern may name the path or a folder above it. One with no known name says nothing."""
    if not pattern.strip(ANY + os.sep):
        return False
    first, *others = (pattern + os.sep).split(ANY)
    path += os.sep
    position = len(first) if path.startswith(first) else -1
    for text in others:
        if position >= 0 and (position := path.find(text, position)) >= 0:
            position += len(text)
    return position >= 0


def places(node: Node, module: Module, exists: Callable[[str], bool]) -> Places:
    named, matching, complete = [], [], True
    for pattern in absolute_patterns(node, module):
        if ANY not in pattern and (found := _present([pattern], exists)):
            named += found
            continue
        complete = False
        if ANY not in pattern:
            matching += _inside_module(pattern, module, exists)
        elif not pattern.startswith(ANY):
            matching += sorted(filter(exists, _fitting(pattern)))
    return Places(named, [path for path in dict.fromkeys(matching) if path not in named], complete and bool(named))


def _present(paths: Iterable[str], exists: Callable[[str], bool]) -> list[str]:
    """Where the paths lead, for those that exist and may be read."""
    return [path for path in map(follow_text_links, paths) if may_read(path) and exists(path)]


def _fitting(pattern: str) -> list[str]:
    """The paths that fit a pattern. It goes level by level, since any folder on the way may be a link."""
    import glob

    start = os.path.dirname(pattern.partition(ANY)[0])
    found = _present([start], os.path.isdir)
    for name in pattern[len(start) :].lstrip(os.sep).split(os.sep):
        wildcard = "*".join(map(glob.escape, re.split(f"{ANY}+", name)))
        paths = (path for folder in found for path in glob.glob(os.path.join(glob.escape(folder), wildcard)))
        found = _present(paths, os.path.exists)
    return found


def namesakes(node: Node, module: Module) -> list[str]:
    """For a path that cannot be followed: the module's files with its name, or failing that with its extension."""
    names = {os.path.basename(text) for text in patterns(node, module)}
    if not (wanted := {name for name in names if name.strip(ANY)}):
        inner = (origin.node.walk() for origin in origins(node, module, inputs=True))
        texts = (text for nodes in inner for part in nodes for text in patterns(part, module))
        wanted = {ANY + found[0] for text in texts if (found := re.search(_EXTENSION, text))}
    files = module.workspace.repository.files_under(module.path) if wanted else []
    fitting = (path for path in files if any(may_cover(name, os.path.basename(path)) for name in wanted))
    return sorted(_present(fitting, os.path.isfile))


def _inside_module(path: str, module: Module, exists: Callable[[str], bool]) -> list[str]:
    """The file in the module that a path may mean.

    A library may name its own files from a root that is not here, as in "vendor/this/files".
    """
    if module.callers or module.is_surely_root:
        return []
    names = relative(path, module.path).split("/")
    tails = (os.path.join(module.path, *names[start:]) for start in range(1, len(names) - 1))
    return _present(tails, exists)[:1]
