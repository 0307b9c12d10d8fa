"""Reads a template as the provider did, and finds the edits that make it mean the same to Terraform."""

from __future__ import annotations

import re
from typing import NamedTuple

from codemod.analysis.remember import remembered
from codemod.analysis.workspace import Workspace
from codemod.engine.context import Context
from codemod.engine.edits import Edit, plain_text, splice
from codemod.engine.fix import Fix, Refusal
from codemod.hcl.nodes import Node, Ref, Source
from codemod.hcl.parser import parse_template
from codemod.hcl.scan import HclError
from codemod.hcl.template import LONE_CARRIAGE_RETURN, Dialect, Tag, Template, Text, escape, meaning, unescape
from codemod.transforms.shared.old.functions import function_edits
from codemod.transforms.shared.old.terraform_0_11 import has_separate_accent, needs_provider_2, unsure_in_hil

_RUN = re.compile(r"[$%]+\{?")
_MAY_DIFFER = {
    Dialect.HCL_2019: re.compile(r"[$%](?:[$%]{2}\{|(?<=\$)%\{|(?<=%)\$\{|[ \t]?\r?\n\s*[$%]\{~)"),
    Dialect.HIL: re.compile(r"\$\$(?!\{)|%\{|\A\ufeff"),
}
_OPEN_END = r"[$%]+\s*\Z"
_TAG_START = r"\s*[$%]*\{~?"


class ProviderReading(NamedTuple):
    template: Template  # as the provider read it
    text_edits: list[Edit]
    function_edits: list[Edit]


def read_as_provider(context: Context, fix: Fix, source: Source, what: str) -> ProviderReading:
    """Reads a template as the provider did. Raises HclError if the provider could not have read it either."""
    workspace, dialect = context.module.workspace, context.language.dialect
    if dialect is None:
        dialect, is_unsure = _infer_dialect(workspace, source)
        if is_unsure:
            fix.assume(
                "T301.provider-version",
                f"it last ran with template provider 2.x: provider 1.x reads {what} differently",
            )
    template, odd, computing = _read(workspace, source, dialect, what)
    if odd:
        fix.assume("T301.old-expression", f"{odd.text} in {what} gives the same result as it did with provider 1.x")
    expression_edits = [edit for tag in computing for edit in _expression_edits(context, fix, tag, dialect, what)]
    return ProviderReading(template, _checked_text_edits(workspace, template, what), expression_edits)


@remembered
def _parsed(workspace: Workspace, source: Source, dialect: Dialect, end: int) -> Template:
    return parse_template(source, dialect, end)


@remembered
def _read(workspace: Workspace, source: Source, dialect: Dialect, what: str) -> tuple[Template, Node | None, list[Tag]]:
    """The template, an expression that provider 1.x may have read otherwise, and the tags that compute something."""
    # Both scanners stop at a carriage return with no line feed, and pass the rest through as text.
    stop = LONE_CARRIAGE_RETURN.search(source.text) if "\r" in source.text else None
    end = stop.start() if stop and dialect is not Dialect.HIL else len(source.text)
    if stop and dialect is Dialect.HIL and "$" in source.text[stop.start() :]:
        raise Refusal(
            "T303.carriage-return",
            f"{what} has a carriage return with no line feed, where Terraform stops interpolating",
        )
    if stop and source.text.endswith(("$", "%"), 0, end) and "{" in source.text[end:]:
        raise Refusal(
            "T303.carriage-return",
            f"{what} has a carriage return after a $ or %, where the provider went on interpolating",
        )
    template = _parsed(workspace, source, dialect, end)
    if dialect is Dialect.HIL and has_separate_accent(template):
        raise Refusal(
            "T301.combining-accent",
            f"{what} has a letter with a combining accent, which Terraform joins and provider 1.x did not",
        )
    computing = [tag for tag in template.tags if tag.expression and not _is_plain_reference(tag.expression)]
    return template, unsure_in_hil(template) if dialect is Dialect.HIL else None, computing


def _is_plain_reference(node: Node) -> bool:
    return isinstance(node, Ref) and not node.children


@remembered
def _checked_text_edits(workspace: Workspace, template: Template, what: str) -> list[Edit]:
    source, dialect, end = template.source, template.dialect, template.end
    has_signs = any(sign in source.text for sign in ("%", "$$", "{~", "\ufeff"))  # quicker than the search
    if not has_signs or not _MAY_DIFFER[dialect].search(source.text, 0, end):
        return []
    text_edits = _text_edits(template)
    converted = Source(plain_text(splice(source, 0, end, text_edits)))
    try:
        is_same = meaning(parse_template(converted, Dialect.CURRENT, len(converted.text))) == meaning(template)
    except HclError:
        is_same = False
    if not is_same:
        raise Refusal("T303.old-syntax", f"Terraform would read the $ and % signs in {what} differently")
    return text_edits


def may_differ_when_joined(pieces: list[str]) -> bool:
    """Whether the end of one piece of a template and the start of another could be read differently together."""
    ends = {found[0] for piece in pieces if (found := re.search(_OPEN_END, piece[-200:]))}
    starts = {found[0] for piece in pieces if (found := re.match(_TAG_START, piece))} if ends else set()
    joints = (end + between + start for end in ends for start in starts for between in ("", "\n"))
    return any(map(_MAY_DIFFER[Dialect.HCL_2019].search, joints))


@remembered
def _infer_dialect(workspace: Workspace, source: Source) -> tuple[Dialect, bool]:
    """The dialect that a template is written in, and whether that is a guess that matters."""
    try:
        newer = _parsed(workspace, source, Dialect.HCL_2019, len(source.text))
        newer_meaning = meaning(newer)
    except HclError:
        return Dialect.HIL, False
    older = newer
    try:
        if _MAY_DIFFER[Dialect.HIL].search(source.text):
            older = parse_template(source, Dialect.HIL, len(source.text))
        is_unsure = has_separate_accent(older) or unsure_in_hil(older)
        differs = is_unsure or (older is not newer and meaning(older) != newer_meaning)
    except HclError:
        return Dialect.HCL_2019, False
    return Dialect.HCL_2019, bool(differs) and not needs_provider_2(newer)


def _text_edits(template: Template) -> list[Edit]:
    source, edits = template.source, []
    if template.dialect is Dialect.HIL and source.text.startswith("\ufeff"):  # it kept a byte order mark
        edits.append(Edit(source, 0, 1, (r'${"\ufeff"}',)))
    for part in template.children:
        if isinstance(part, Text):
            for run in _RUN.finditer(source.text, part.start, part.end):
                before = source.text[part.end : part.end + 2] if run.end() == part.end < template.end else ""
                spelled = escape(unescape(run[0], template.dialect), quoted=False, before=before)
                if spelled != run[0]:
                    edits.append(Edit(source, *run.span(), (spelled,)))
    return edits


def _expression_edits(context: Context, fix: Fix, tag: Tag, dialect: Dialect, what: str) -> list[Edit]:
    edits = []
    for node in tag.children[0].walk():
        if isinstance(node, Template) and _MAY_DIFFER[Dialect.HCL_2019].search(node.text):
            raise Refusal("T303.old-syntax", f"Terraform would read {node.text} in {what} differently")
        edits += function_edits(context, fix, node, dialect, what)
    return edits
