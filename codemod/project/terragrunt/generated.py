"""The Terraform code in a file's `generate` blocks, seen as one file so that every rule works on it."""

from __future__ import annotations

import re
from bisect import bisect_right
from typing import NamedTuple

from codemod.hcl.body import read_items
from codemod.hcl.file import Damage, HclFile
from codemod.hcl.nodes import Block, Source
from codemod.hcl.parser import check_expression
from codemod.hcl.scan import HclError
from codemod.hcl.template import Tag, Template, escape

# Stands for an interpolation or a directive of Terragrunt's. It is valid as a name and inside a string.
STAND_IN = re.compile(r"/\*terragrunt__(\d+)__\*/|terragrunt__(\d+)__")
_DIVIDER = "# terragrunt__generate__\n\n"
_DIVIDERS = re.compile(r"# terragrunt__generate__\r?\n(?:\r?\n)?")
_BLANK_END = re.compile(r"(?:(?<=\n)|\A)\s*\Z")


def is_editable_name(name: str) -> bool:
    """Whether a generated file is plain configuration of the root module: no override, and in no folder."""
    return (
        name.endswith((".tf", ".tofu"))
        and "/" not in name.removeprefix("./")
        and not name.rpartition(".")[0].endswith("override")
    )


def code_heredoc(block: Block) -> Template | None:
    """The contents of a `generate` block, if they are Terraform code that can be edited where it stands."""
    path, contents = block.get("path"), block.get("contents")
    is_code = path is not None and is_editable_name(path.text.strip('"'))
    return contents if is_code and isinstance(contents, Template) and contents.style == "heredoc" else None


def section_at(block: Block) -> int:
    """Which of its file's heredocs holds a generated block, counted from 0."""
    return block.source.text.count(_DIVIDER.strip(), 0, block.start) - 1


class _Section(NamedTuple):
    heredoc: Template
    margin: str
    code: str
    written: dict[str, str]  # each line of code, as the heredoc spells it


class GeneratedCode(HclFile):
    def __init__(self, stored: str, path: str) -> None:
        self._stored = Source(stored, path)
        self._tags: list[str] = []
        items = read_items(self._stored, 0, len(stored))
        heredocs = (code_heredoc(item) for item in items if isinstance(item, Block) and item.type == "generate")
        self._sections = [self._section(heredoc) for heredoc in heredocs if heredoc]
        self._starts, text = [], ""
        for section in self._sections:
            text += _DIVIDER.replace("\n", self._stored.newline)
            self._starts.append(len(text))
            text += section.code
        super().__init__(text, path)

    def _section(self, heredoc: Template) -> _Section:
        written = code = ""
        for part in heredoc.children:
            if isinstance(part, Tag):
                name = f"terragrunt__{len(self._tags)}__"
                self._tags.append(part.text)
                name = name if part.kind == "value" and not _has_own_line(part) else f"/*{name}*/"
                written, code = written + name, code + name
            else:
                written, code = written + part.text, code + part.written
        lines = _lines(code)
        margins = [line[: len(line) - len(line.lstrip(" \t"))] for line in lines if line.strip()]
        margin = min(margins, key=len, default="") if heredoc.text.startswith("<<-") else ""
        lines = [line[len(margin) :] if line.strip() else line for line in lines]
        return _Section(heredoc, margin, "".join(lines), dict(zip(lines, _lines(written), strict=True)))

    def _read_outline(self) -> list[Block | Damage]:
        """A block that is only code once Terragrunt has filled it in must not stop questions about the others."""
        outline = super()._read_outline()
        for index, part in enumerate(outline):
            if isinstance(part, Block) and STAND_IN.search(part.text):
                try:
                    for attribute in part.all_attributes():
                        check_expression(self, attribute.value_start, attribute.end)
                except HclError as error:
                    outline[index] = self._damage(part.start, part.end, error)
        return outline

    @property
    def stored(self) -> str:
        return self._stored.text

    def line(self, position: int) -> int:
        if not self._sections:
            return 1
        index = max(bisect_right(self._starts, position) - 1, 0)
        before = self._with_tags(self.text[self._starts[index] : position])
        return self._stored.line(self._sections[index].heredoc.body[0]) + before.count("\n")

    def to_stored(self, new: HclFile) -> str:
        text = new.text
        above, *codes = _DIVIDERS.split(text)
        if len(codes) != len(self._sections) or set(STAND_IN.findall(text)) - set(STAND_IN.findall(self.text)):
            raise self._cannot_save()
        codes[0] = above + codes[0]
        stored = self.stored
        for section, code in reversed(list(zip(self._sections, codes, strict=True))):
            if code.strip() != section.code.strip():
                start, end = section.heredoc.body
                stored = stored[:start] + self._as_written(section, _BLANK_END.sub("", code)) + stored[end:]
        # A line of the new code could end the heredoc, or a directive could have lost its partner.
        if len(GeneratedCode(stored, self.path)._sections) != len(codes):
            raise self._cannot_save()
        return stored

    def _cannot_save(self) -> HclError:
        error = HclError("the new code does not fit its generate block", 0)
        error.source = self
        return error

    def _as_written(self, section: _Section, code: str) -> str:
        lines = (
            section.written.get(line) or (section.margin if line.strip() else "") + escape(line, quoted=False)
            for line in _lines(code)
        )
        return self._with_tags("".join(lines))

    def _with_tags(self, text: str) -> str:
        return STAND_IN.sub(lambda found: self._tags[int(found[1] or found[2])], text)


def _has_own_line(tag: Tag) -> bool:
    text = tag.source.text
    return not (text[text.rfind("\n", 0, tag.start) : tag.start] + text[tag.end : text.find("\n", tag.end)]).strip()


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)
