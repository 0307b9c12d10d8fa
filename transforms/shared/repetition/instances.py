"""count and for_each as `for` expressions, and the locals that replace a block."""

from __future__ import annotations

import re
from collections.abc import Mapping
from itertools import count

from codemod.analysis.compatibility import versions
from codemod.analysis.expressions.secrets import may_be_secret
from codemod.analysis.expressions.types import type_of
from codemod.analysis.expressions.values import patterns
from codemod.archived import TEMPLATE_DIR
from codemod.engine.context import Context
from codemod.engine.edits import Code, Edit, Span, plain_text, replacing_start
from codemod.engine.fix import Fix, Refusal
from codemod.engine.target import Target
from codemod.hcl.nodes import Node, Ref
from codemod.hcl.scan import GAP, comments
from codemod.transforms.shared.copier import Copier, call
from codemod.transforms.shared.plans.ordering import Anchor, unanchored
from codemod.transforms.shared.repetition.elements import counted_list
from codemod.transforms.shared.repetition.switch import Switch

_RANGE_LIMIT = 1024
_LONG_LINE = 110
_LOOP_VARIABLES = re.compile(rf"for{GAP}([\w-]+)(?:{GAP},{GAP}([\w-]+))?")
INDEX, KEY, VALUE = ("count", "index"), ("each", "key"), ("each", "value")


class Instances:
    """Names the loop variables, and wraps code that is written for one instance."""

    def __init__(self, context: Context, fix: Fix, switch: Switch | None = None) -> None:
        self.context, self.fix, self.target, self.switch = context, fix, context.target, switch
        self.count, self.for_each = self.target.get("count"), self.target.get("for_each")
        texts = " ".join(block.text for block in (self.target.block, *self.target.overrides))
        self._used_names = {name for pair in _LOOP_VARIABLES.findall(texts) for name in pair}
        self.index = self.fresh("i", "index", "n")
        self._own: list[Ref] = [ref for ref in self.target.inputs if ref.root in ("count", "each")]
        for ref in self._own:
            if ref.address not in ((KEY, VALUE) if self.for_each else (INDEX,)):
                raise Refusal(
                    "T102.unknown-attribute", f"{ref.text} at {context.place(ref)} is not available in this block"
                )
        self.elements = counted_list(context, self._own)
        self.key = self.fresh("key", "k", "each_key")
        self.value = self.fresh(*self.elements.names(context) if self.elements else ("value", "v", "each_value"))
        # 0.11 gave count.index the value 0 in a block without count.
        index = self.index if self.count and not switch else "0"
        self.copier = self.copier_with({INDEX: index, KEY: self.key, VALUE: self.value})
        if self.elements:
            picks = self.elements.picks
            edits = (edit for node, end, rest in picks for edit in replacing_start(node, end, self.value + rest))
            self.copier = self.copier.also(edits)

    def fresh(self, *wanted: str) -> str:
        numbered = (f"{wanted[0]}{number}" for number in count(2))
        name = next(name for names in (wanted, numbered) for name in names if name not in self._used_names)
        self._used_names.add(name)
        return name

    def uses(self, variable: tuple[str, str]) -> bool:
        return any(ref.address == variable for ref in self._own)

    def copier_with(self, names: Mapping[tuple[str, ...], str]) -> Copier:
        own = (ref for ref in self._own if ref.address in names)
        return Copier(edit for ref in own for edit in replacing_start(ref, ref.address_end, names[ref.address]))

    @property
    def subscript(self) -> str:
        """What picks this instance out of a helper local."""
        if self.switch:
            return ""
        return f"[{self.index}]" if self.count else f"[{self.key}]" if self.for_each else ""

    def nonsensitive(self, node: Node) -> Code | None:
        """A sensitive count in nonsensitive(). It would otherwise make the whole `for` expression sensitive."""
        context = self.context
        modules = [target.module for target in context.group.targets if target.block is self.target.block]
        if not any(may_be_secret(node, module) for module in modules) or context.forbidden(versions.NONSENSITIVE):
            return None
        code = Copier().argument(node)
        is_lenient = self.target.kind == TEMPLATE_DIR and not context.forbidden(versions.REMOVED_BLOCK)
        return call("nonsensitive", code if is_lenient else call("sensitive", code))  # before 1.7 a plain value fails

    def _indexes(self) -> Code:
        assert self.count
        self.fix.require(versions.RANGE, "range")
        module, size = self.context.module, self.nonsensitive(self.count) or Copier().argument(self.count)
        if type_of(self.count, module) == "bool":  # 0.11 counted true as 1
            size = [*Copier().condition(self.count), " ? 1 : 0"]
        if any(int(text) > _RANGE_LIMIT for text in self._known_sizes()):
            starts, end = call("range", ["0"], size, [str(_RANGE_LIMIT)]), call("min", [f"low + {_RANGE_LIMIT}"], size)
            return ["flatten([for low in ", *starts, " : ", *call("range", ["low"], end), "])"]
        return call("range", size)

    def _known_sizes(self) -> list[str]:
        """Numbers that count is made from; two or more may be added or multiplied, so their product counts too."""
        assert self.count
        module, product = self.context.module, 1
        leaves = [node for node in self.count.walk() if not node.children]
        sizes = [[text for text in patterns(leaf, module) if re.fullmatch(r"[0-9]{1,9}", text)] for leaf in leaves]
        for texts in sizes:
            product = min(product * max([1, *map(int, texts)]), 10**9)
        is_arithmetic = "*" in self.count.text or "+" in self.count.text
        numbers = [text for texts in sizes for text in texts]
        return [*numbers, str(product)] if is_arithmetic else numbers

    def clause(self, body: Code) -> Code:
        """The clause `for ... in ... :`, with `_` for a variable that the body does not use."""
        generated = " ".join(piece for piece in body if isinstance(piece, str))

        def named(variable: str) -> str:
            return variable if re.search(rf"\b{variable}\b", generated) else "_"

        if self.for_each:
            return [f"for {self.key}, {named(self.value)} in ", *Copier().condition(self.for_each), " :"]
        if self.elements:
            index = "" if named(self.index) == "_" else f"{self.index}, "
            return [f"for {index}{named(self.value)} in ", *Copier().condition(self.elements.collection), " :"]
        return [f"for {named(self.index)} in ", *self._indexes(), " :"]

    def collect(self, body: Code, off: str = "null") -> Code:
        """One value, or a list or map of them, as the block had instances. A switch gives `off` for none."""
        if self.switch:
            return self.switch.choose(body, off)
        if not self.target.is_multiple:
            return body
        head, item = self.clause(body), [f"{self.key} => ", *body] if self.for_each else body
        opening, closing = "{}" if self.for_each else "[]"
        first_line = plain_text([*head, *item]).partition("\n")[0]
        if len(first_line) + len(self.target.name) > _LONG_LINE or "<<" in first_line or "\n" in plain_text(head):
            return [f"{opening}\n", *head, "\n", *item, f"\n{closing}"]
        return [opening, *head, " ", *item, closing]


class Locals:
    """The locals that one block turns into."""

    def __init__(self, instances: Instances) -> None:
        self.instances = instances
        self._lines: dict[str, Code] = {}

    def name(self, role: str) -> str:
        context = self.instances.context
        return context.group.names.claim(context.target.address, ("local",), role)

    def defines(self, role: str) -> bool:
        return self.name(role) in self._lines

    def define(self, name: str, value: Code, comment: str = "") -> None:
        self._lines[name] = [f"# {comment}\n" if comment else "", f"{name} = ", *value, "\n"]

    def helper(self, role: str, body: Code, anchor: Anchor = unanchored) -> Code:
        """Gives per-instance code a local of its own, and returns how an instance refers to it."""
        name = self.name(role)
        self.define(name, *anchor(self.instances.collect(body)))
        return [f"local.{name}{self.instances.subscript}"]

    @property
    def body(self) -> Code:
        pieces: Code = []
        is_tall = any("\n" in plain_text(line[1:-1]) or line[0] for line in self._lines.values())
        for line in self._lines.values():
            pieces += ["\n", *line] if is_tall and pieces else line
        return pieces


def replace_block(context: Context, fix: Fix, header: str, body: Code, following: Code) -> None:
    """Puts new blocks where the target stands, with every comment that the copied code does not carry."""
    target, block = context.target, context.target.block
    on_brace, before, after = _loose_comments(target, [piece for piece in body + following if isinstance(piece, Span)])
    pieces = (f"{header} {{{on_brace}\n{before}", *body, f"{after}}}", *following)
    fix.edits.append(Edit(block.source, block.start, block.end, pieces, context.module.path, is_block=True))
    fix.removed += target.overrides


def _loose_comments(target: Target, kept: list[Span]) -> tuple[str, str, str]:
    on_brace, before, after = "", "", ""
    for block in (target.block, *target.overrides):
        text = block.source.text
        last = block.children[-1].end if block.children else block.end
        for start, end in comments(text, block.start, block.end):
            if any(span.source is block.source and span.start <= start < span.end for span in kept):
                continue
            if block is target.block and start > block.brace and not text[block.brace + 1 : start].strip(" \t"):
                on_brace = " " + text[start:end]
            elif start > last and "\n" in text[last:start]:
                after += text[start:end] + "\n"
            else:
                before += text[start:end] + "\n"
    return on_brace, before, after
