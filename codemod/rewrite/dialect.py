"""Reads a template as the provider did, and finds the edits that make it mean the same to Terraform."""

from __future__ import annotations

import re
from typing import NamedTuple

from codemod.edits import Edit, plain_text, splice
from codemod.hcl.nodes import Block, Call, Conditional, Literal, Node, Operation, Parens, Ref, Source
from codemod.hcl.parser import parse_template
from codemod.hcl.scan import HclError
from codemod.hcl.template import Dialect, Tag, Template, Text, constant, escape, unescape, unwrap
from codemod.rewrite.draft import Draft
from codemod.rewrite.target import Refusal
from codemod.terraform import providers, versions
from codemod.terraform.module import Module

_RUN = re.compile(r"[$%]+\{?")
_MAY_DIFFER = {
    Dialect.HCL_2019: re.compile(r"[$%]{3}\{|\$%\{|%\$\{|[$%]\r?\n\s*[$%]\{~"),
    Dialect.HIL: re.compile(r"\$\$(?!\{)|%\{"),
}
_LONE_CARRIAGE_RETURN = re.compile(r"\r(?!\n)")
_QUOTED_TYPE = re.compile(r'type\s*=\s*"(?:string|list|map)"')
# Functions from strings to strings that 0.11 and today's Terraform agree on.
_SAME_IN_HIL = frozenset(
    "base64decode base64encode basename chomp dirname file indent join lower md5 replace sha1 sha256 sha512 "
    "split title trimspace upper urlencode element cidrhost cidrnetmask cidrsubnet".split()
)
ASSUME_PROVIDER_2 = "it last ran with template provider 2.x on Terraform 0.12 or later"


def provider_dialect(draft: Draft) -> Dialect | None:
    """The dialect of the provider that renders this block today; None if it may be either."""
    module = draft.module
    if "dialect" not in module.memo:
        found = {_dialect_under(root, module) for root in module.roots}
        module.memo["dialect"] = found.pop() if len(found) == 1 else None
    dialect: Dialect | None = module.memo["dialect"]
    return dialect


def _dialect_under(root: Module, module: Module) -> Dialect | None:
    members = [member for member in module.lineage if root in member.lineage]
    limits = [providers.constraint(member, "template") for member in members if member.folder.mentions_provider]
    if any(not limit.allows_between((2, 0, 0)) for limit in limits):
        return Dialect.HIL
    if any(limit.guarantees((2, 0, 0)) for limit in limits) or not _may_run_on_0_11(module):
        return Dialect.HCL_2019
    # Provider 1.x cannot be loaded by Terraform 0.12.
    return Dialect.HCL_2019 if any(versions.required(m).guarantees(versions.FUNCTIONS) for m in members) else None


def _may_run_on_0_11(module: Module) -> bool:
    blocks = providers.template_blocks(module)
    try:
        if any(block.blocks("vars") for block in blocks):
            return True
        if any(map(_has_0_12_syntax, blocks)):
            return False
    except HclError:
        return False
    is_pinned = any(pin.forbids(versions.FUNCTIONS) for pin in versions.pins(module))
    return is_pinned or any(_QUOTED_TYPE.search(file.text) for file in module.files)


def _has_0_12_syntax(block: Block) -> bool:
    return any(isinstance(item.value, Call | Ref | Conditional) for item in block.attributes.values())


class Understood(NamedTuple):
    template: Template  # as the provider read it
    text_edits: list[Edit]
    function_edits: list[Edit]


def understand(draft: Draft, source: Source, what: str) -> Understood:
    """Raises HclError if the provider could not have read the template either."""
    # Both scanners stop at a carriage return with no line feed, and pass the rest through as text.
    stop = _LONE_CARRIAGE_RETURN.search(source.text) if "\r" in source.text else None
    dialect = provider_dialect(draft) or _infer_dialect(draft, source, what)
    end = stop.start() if stop and dialect is not Dialect.HIL else len(source.text)
    if stop and dialect is Dialect.HIL and "$" in source.text[stop.start() :]:
        raise Refusal("T303", f"{what} has a carriage return with no line feed, where Terraform stops reading tags")
    template = parse_template(source, dialect, end)
    if dialect is Dialect.HIL and (odd := _unsure_in_hil(template)):
        draft.assume("T301", f"{odd.text} in {what} gives the same result as it did with provider 1.x")
    function_edits = [edit for tag in template.tags for edit in _function_edits(draft, tag, what)]
    if not _MAY_DIFFER[dialect].search(source.text, 0, end):
        return Understood(template, [], function_edits)
    text_edits = _text_edits(template)
    respelled = Source(plain_text(splice(source, 0, end, text_edits)))
    try:
        is_same = meaning(parse_template(respelled, Dialect.CURRENT, len(respelled.text))) == meaning(template)
    except HclError:
        is_same = False
    if not is_same:
        raise Refusal("T303", f"Terraform would read the $ and % signs in {what} differently")
    return Understood(template, text_edits, function_edits)


def _infer_dialect(draft: Draft, source: Source, what: str) -> Dialect:
    readings = {}
    for dialect in (Dialect.HCL_2019, Dialect.HIL):
        try:
            template = parse_template(source, dialect, len(source.text))
            readings[dialect] = template, meaning(template)
        except HclError:
            continue
    if len(readings) < 2:
        return next(iter(readings), Dialect.HCL_2019)
    (newer, newer_meaning), (older, older_meaning) = readings.values()
    has_directives = any(tag.kind != "value" for tag in newer.tags)
    if not has_directives and (newer_meaning != older_meaning or _unsure_in_hil(older)):
        draft.assume("T301", f"{ASSUME_PROVIDER_2}: provider 1.x reads {what} differently")
    return Dialect.HCL_2019


def meaning(template: Template) -> list[str]:
    """Texts and tags in turn, spelled so that two templates with equal lists render the same."""
    found = [""]
    for part in template.children:
        text = part.value if isinstance(part, Text) else constant(part.expression) if part.kind == "value" else None
        if text is not None:
            found[-1] += text
        elif isinstance(part, Tag):
            found += [part.kind + (part.expression.text if part.expression else ""), ""]
    return found


def _text_edits(template: Template) -> list[Edit]:
    source, edits = template.source, []
    for part in template.children:
        if isinstance(part, Text):
            for run in _RUN.finditer(source.text, part.start, part.end):
                before = source.text[part.end : part.end + 2] if run.end() == part.end < template.end else ""
                spelled = escape(unescape(run[0], template.dialect), quoted=False, before=before)
                if spelled != run[0]:
                    edits.append(Edit(source, *run.span(), (spelled,)))
    return edits


def _unsure_in_hil(template: Template) -> Node | None:
    """An expression that 0.11's looser types or older functions may have evaluated differently."""
    nodes = (node for tag in template.tags if tag.expression for node in tag.expression.walk())
    return next((node for node in nodes if not _is_same_in_hil(node)), None)


def _is_same_in_hil(node: Node) -> bool:
    if isinstance(node, Ref):
        return not node.steps
    if isinstance(node, Call):
        return node.name in _SAME_IN_HIL
    if isinstance(node, Operation):
        return node.operator in ("==", "!=") and all(isinstance(side, Ref | Template) for side in node.children)
    if isinstance(node, Literal):
        return node.text.isdigit() and not isinstance(node.parent, Operation)
    if isinstance(node, Template):
        return not _MAY_DIFFER[Dialect.HIL].search(node.text)
    return isinstance(node, Conditional | Parens | Text | Tag)


def _function_edits(draft: Draft, tag: Tag, what: str) -> list[Edit]:
    expression = tag.expression
    if expression is None or (isinstance(expression, Ref) and not expression.children):
        return []
    edits = []
    for node in expression.walk():
        if isinstance(node, Template) and _MAY_DIFFER[Dialect.HCL_2019].search(node.text):
            raise Refusal("T303", f"Terraform would read {node.text} in {what} differently")
        if not isinstance(node, Call):
            continue
        if node.name in ("list", "map") and not node.expands:
            edits += _collection_edits(node, what)
        elif node.name == "sethaselement":
            edits.append(Edit(node.source, node.start, node.start + len(node.name), ("contains",)))
        elif node.name in ("list", "map", "templatefile"):
            raise Refusal("T303", f"{what} calls {node.name}() in a way that Terraform's templates cannot")
        elif (
            node.name == "substr" and len(node.children) == 3 and not re.fullmatch(r"-?[1-9]\d*", node.children[2].text)
        ):
            if node.children[2].text != "0":
                draft.assume("T303", f"the length in {node.text} in {what} is never 0, which meant 'to the end'")
            else:
                edits.append(Edit.replacing(node.children[2], "-1"))
    return edits


def _collection_edits(node: Call, what: str) -> list[Edit]:
    source, arguments = node.source, node.children
    opening, closing = ("tolist([", "])") if node.name == "list" else ("tomap({ ", " })")
    edits = [
        Edit(source, node.start, source.text.index("(", node.start) + 1, (opening,)),
        Edit(source, node.end - 1, node.end, (closing,)),
    ]
    if node.name == "map":
        if len(arguments) % 2 or "\n" in node.text:
            raise Refusal("T303", f"{what} calls map() in a form that is not converted")
        for key, value in zip(arguments[::2], arguments[1::2], strict=True):
            is_plain = isinstance(unwrap(key), Template)
            edits += [] if is_plain else [Edit(source, key.start, key.start, ("(",))]
            edits.append(Edit(source, key.end, value.start, (" = " if is_plain else ") = ",)))
    return edits


def as_written(draft: Draft, template: Template) -> Template:
    """A string of the module itself, as the Terraform that runs the provider reads it."""
    dialect = provider_dialect(draft)
    if dialect is Dialect.HCL_2019:
        return template
    if template.text.startswith("<<-"):
        lines = template.text.split("\n")[1:]
        margins = [len(line) - len(line.lstrip()) for line in lines if line.strip()]
        if min(margins[:-1], default=0) != margins[-1]:
            draft.assume("T301", f"the heredoc at {draft.place(template)} is unindented as Terraform 0.12 does it")
    if not _MAY_DIFFER[Dialect.HIL].search(template.text):
        return template
    if dialect is None:
        draft.assume("T301", f"{ASSUME_PROVIDER_2}: 0.11 reads the string at {draft.place(template)} differently")
        return template
    return template.read_as(Dialect.HIL)
