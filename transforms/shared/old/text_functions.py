"""The provider's functions that differ from today's only on certain texts."""

from __future__ import annotations

import re

from codemod.analysis.expressions.precision import operands
from codemod.analysis.expressions.values import is_call
from codemod.engine.context import Context
from codemod.engine.edits import Edit
from codemod.engine.fix import Fix
from codemod.hcl.nodes import Call, Conditional, Loop, Node, Ref
from codemod.hcl.template import constant, quote, unwrap
from codemod.transforms.shared.old.calls import refuse_or_assume
from codemod.transforms.shared.text.shown_values import Term, ingredients, shown_numbers, shown_texts

_BACKSPACE = r"[\x08\x0c]", "the provider spelled backspace and form feed as \\u0008 and \\u000c"
_DECODED_BACKSPACE = r"\\(?:[bf]|u000[8cC])", _BACKSPACE[1]
_JOINED_EMOJI = r"[\u200d\U0001f3fb-\U0001f3ff]", "the provider counted the parts of an emoji"
_RECENT_LETTER = (  # those that gained another case after Unicode 11
    r"[\u019b\u0264\u0282\u1c89\u1c8a\u1d8e\u2c2f\u2c5f\ua794\ua7ba-\ua7f6"
    r"\U00010570-\U000105bc\U00010d50-\U00010d85\U00016ea0-\U00016ed3]",
    "the provider did not know the case of recent Unicode letters",
)
_LOOSE_TIME = (
    r"\dT\d:|:\d\d(?:\.\d+)?[-+](?:2[4-9]|[3-9]\d|\d\d:[6-9])",
    "Terraform requires an RFC 3339 time",
)
_IPV6 = r"::|(?::\w+){7}", "the provider computed otherwise with an IPv6 prefix"
_BY_FUNCTION = {
    **dict.fromkeys(("lower", "title", "upper"), _RECENT_LETTER),
    **dict.fromkeys(("formatdate", "timeadd"), _LOOSE_TIME),
    **dict.fromkeys(("length", "substr"), _JOINED_EMOJI),
    **dict.fromkeys(("cidrhost", "cidrnetmask"), _IPV6),
    "jsonencode": _BACKSPACE,
}
NAMES = frozenset((*_BY_FUNCTION, "format", "formatlist"))
_DATE_TOKEN = r"''|'(?:[^']|'')*'|[^']+|'"


def check_text(context: Context, fix: Fix, call: Call, what: str) -> None:
    for pattern, difference in _differences(context, call) if call.children else []:
        if any(re.search(pattern, text) for text in shown_texts(call, context, fix)):
            refuse_or_assume(fix, call, what, difference, is_shown=True)


def _differences(context: Context, call: Call) -> list[tuple[str, str]]:
    first = unwrap(call.children[0])
    if call.name == "cidrhost" and not any(number < 0 for number in shown_numbers(Term(call.children[-1]), context)):
        return []
    if call.name == "length" and isinstance(first, Call) and first.name in ("compact", "jsondecode", "split"):
        return []
    if call.name in _BY_FUNCTION:
        found = [_BY_FUNCTION[call.name]]
    else:
        verbs = constant(first) or "%1q"
        found = [_BACKSPACE] if re.search("%[^a-z]*[qv]", verbs) else []
        if re.search(r"%[-+ #]*[\d.]+[qsv]", verbs):
            found.append(_JOINED_EMOJI)
    if _BACKSPACE in found and _takes_decoded_json(call):
        found.append(_DECODED_BACKSPACE)
    return found


def _takes_decoded_json(node: Node) -> bool:
    loops = (inner.binder() for inner in node.walk() if isinstance(inner, Ref))
    outer = (loop.collection for loop in loops if isinstance(loop, Loop) and loop in node.ancestors())
    is_decoded = any(isinstance(inner, Call) and inner.name == "jsondecode" for inner in node.walk())
    return is_decoded or any(map(_takes_decoded_json, filter(None, outer)))


def substr_edits(context: Context, fix: Fix, node: Call, what: str) -> list[Edit]:
    length = node.children[2]
    if length.text == "0":
        return [Edit.replacing(length, "-1")]
    for choice in _length_choices(length, node.children[0]):
        lengths = shown_numbers(Term(choice), context)
        is_computed = any(isinstance(found.node, Call) for found in ingredients(Term(choice), context))
        if not lengths or 0 in lengths or is_computed:
            refuse_or_assume(
                fix, node, what, "a length of 0 meant 'to the end'", is_shown=choice is length and 0 in lengths
            )
    return []


def _length_choices(length: Node, text: Node) -> list[Node]:
    """The numbers that a length may be. The text's own does not count: it is 0 only where nothing is left to cut."""
    node = unwrap(length)
    if is_call(node, "length") and unwrap(node.children[0]).text == unwrap(text).text:
        return []
    is_extreme = isinstance(node, Call) and node.name in ("min", "max") and not node.expands
    if is_extreme or (isinstance(node, Conditional) and node.mentions("length")):
        return [choice for operand in operands(node) for choice in _length_choices(operand, text)]
    return [length]


def date_format_edits(context: Context, fix: Fix, call: Call, what: str) -> list[Edit]:
    """The edits for formatdate, which dropped a quoted text at the end of its format, such as the Z of "hh:mm'Z'"."""
    node = call.children[0]
    if (text := constant(node)) is not None:
        kept = _without_last_quote(text)
        return [] if kept == text else [Edit.replacing(node, quote(kept))]
    if any(_without_last_quote(text) != text for text in shown_texts(node, context, fix)):
        refuse_or_assume(fix, call, what, "the provider dropped a quoted text at the end of the format", is_shown=True)
    return []


def _without_last_quote(date_format: str) -> str:
    last = "".join(re.findall(_DATE_TOKEN, date_format)[-1:])
    return date_format.removesuffix(last) if len(last) > 2 and last[0] == "'" else date_format
