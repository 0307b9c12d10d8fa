"""Where text that Terraform does not read names the provider: templates of code, documents and scripts."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from codemod.archived import PROVIDER_NAME
from codemod.lazy import cached_property
from codemod.project.files import read_bytes
from codemod.project.repository import Repository
from codemod.results import Finding

PROVIDER_ROW = PROVIDER_NAME  # in place of an address, for the provider's own row in a table of terraform-docs

_TEMPLATE_SUFFIXES = (".template", ".tmpl", ".tpl", ".tftpl", ".gotmpl", ".j2", ".jinja", ".jinja2", ".erb", ".ejs",
                      ".mustache", ".hbs", ".liquid", ".mako", ".envsubst", ".in")  # fmt: skip
_CODE_SUFFIXES = (".tf", ".tofu", ".tf.json", ".tofu.json")
_TEXT_SUFFIXES = (".md", ".markdown", ".mdx", ".adoc", ".rst", ".sh", ".bash", ".ps1", ".mk", "akefile", "ustfile",
                  "Jenkinsfile", ".yml", ".yaml", ".rego", ".sentinel")  # fmt: skip
_PIPELINE = re.compile(r"(?:^|/)(?:\.|ci/)|atlantis|taskfile|pipeline|buildspec|cloudbuild|readme")
_TYPE = rb"template\\?_(file|dir|cloudinit\\?_config)"  # Markdown may escape an underscore
_ADDRESS = _TYPE + rb"\.((?:\\?[\w-])++)(?![{$<%])"
_IN_TEXT = _ADDRESS + rb'|template(?<=provider_template)"|template(?<=\n\| template) \|'
_HEADER = _TYPE + rb'"(?:[ \t]+|\s*:\s*\{\s*)"([^"\n]*)"'
_DECLARATION = rb'hashicorp/template"|provider[ \t]+"template"'


class Mention(NamedTuple):
    path: str
    line: int
    address: str  # without `data.`
    is_definition: bool = False


class OtherText:
    """Each kind of file is searched once, for all addresses, and only when it is asked for."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._documented: dict[str | None, dict[str, list[Mention]]] = {}

    @cached_property
    def _code_templates(self) -> dict[str, bytes]:
        paths = self._repository.files_ending(_TEMPLATE_SUFFIXES)
        return dict(self._read(path for path in paths if generated_name(path).endswith(_CODE_SUFFIXES)))

    @cached_property
    def in_code_templates(self) -> dict[str, list[Mention]]:
        """By address, in files such as main.tf.j2."""
        files = self._code_templates.items()
        headers = (m._replace(is_definition=True) for path, data in files for m in _mentions(_HEADER, path, data))
        return _by_address([*headers, *(m for path, data in files for m in _mentions(_ADDRESS, path, data))])

    def in_documents_and_scripts(self, module: str | None) -> dict[str, list[Mention]]:
        """By address, in those whose nearest module is this folder. None is for those that lie in no module."""
        if module not in self._documented:
            folders = self._repository.folders_by_module.get(module, [])
            files = self._read(filter(_may_name_a_block, self._repository.files_ending(_TEXT_SUFFIXES, folders)))
            self._documented[module] = _by_address(m for path, data in files for m in _mentions(_IN_TEXT, path, data))
        return self._documented[module]

    @cached_property
    def generated_uses(self) -> list[Finding]:
        """The templates of code that bring the provider back whenever they are rendered."""
        return [
            Finding(
                "T206.code-template",
                "left",
                path,
                _line(data, found.start()),
                "code that is generated from it uses the provider",
            )
            for path, data in self._code_templates.items()
            if (found := re.search(_HEADER + b"|" + _DECLARATION, data))
        ]

    def _read(self, paths: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        for path in sorted(paths):
            try:
                data = read_bytes(path)
            except OSError:
                continue  # a folder of that name, or a link to nothing
            if b"template" in data and not self._repository.is_ignored(path):
                yield path, data


@lru_cache(maxsize=1)
def other_text(repository: Repository) -> OtherText:
    return OtherText(repository)


def generated_name(template: str) -> str:
    return os.path.basename(template).rpartition(".")[0]


def _may_name_a_block(path: str) -> bool:
    """A changelog is meant to name what is gone. Of YAML, only a pipeline runs Terraform: the rest is data."""
    if path.endswith((".yml", ".yaml")):
        return bool(_PIPELINE.search("/".join(path.lower().rsplit(os.sep, 3)[1:])))
    return "changelog" not in path.rpartition(os.sep)[2].lower()


def _line(data: bytes, position: int) -> int:
    return data.count(b"\n", 0, position) + 1


def _mentions(pattern: bytes, path: str, data: bytes) -> Iterator[Mention]:
    line, position = 1, 0
    for found in re.finditer(pattern, data):
        line, position = line + data.count(b"\n", position, found.start()), found.start()
        if found[1] is None:
            yield Mention(path, line, PROVIDER_ROW)
        elif not re.match(rb"\w", data[position - 1 : position]):  # not launch_template_file
            yield Mention(path, line, os.fsdecode(b"template_%s.%s" % found.groups()).replace("\\", ""))


def _by_address(mentions: Iterable[Mention]) -> dict[str, list[Mention]]:
    found: dict[str, list[Mention]] = {}
    for mention in mentions:
        found.setdefault(mention.address, []).append(mention)
    return found
