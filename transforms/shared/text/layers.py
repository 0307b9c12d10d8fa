"""An inline template has two layers: Terraform evaluates the string, and the provider reads the result."""

from __future__ import annotations

import re

from codemod.analysis.expressions.types import is_inert
from codemod.analysis.expressions.values import origins
from codemod.engine.context import Context
from codemod.engine.fix import Fix
from codemod.hcl.nodes import Ref
from codemod.hcl.template import Tag, Template, Text, unwrap
from codemod.transforms.shared.old.terraform_0_11 import as_written
from codemod.transforms.shared.text.strings import Part, TagPart, copy_tag, text_part
from codemod.transforms.shared.variables import Variables, is_impure

_FIRST_HOLE = 0xF0000  # a private use area, whose characters stand for the outer string's tags
HOLE = re.compile("[\U000f0000-\U000ffffd]")


class NotPlain(Exception):
    """The template cannot be written as a plain string: only a second evaluation gives the same result."""


class Layers:
    """The text that a string hands to the provider, with one character for each tag of the string itself."""

    def __init__(self, context: Context, fix: Fix, template: Template, *, look_through: bool) -> None:
        self.context, self.fix, self.look_through = context, fix, look_through
        self.holes: list[Tag] = []
        self.text = self._flatten(template)

    def _flatten(self, template: Template) -> str:
        texts = []
        for part in as_written(self.context, self.fix, template).children:
            if isinstance(part, Text):
                if HOLE.search(part.value):
                    raise NotPlain
                texts.append(part.value)
            elif known := self._known_string(part):
                texts.append(self._flatten(known))
            else:
                texts.append(chr(_FIRST_HOLE + len(self.holes)))
                self.holes.append(part)
        return "".join(texts)

    def _known_string(self, tag: Tag) -> Template | None:
        """The string behind a tag, where it may hold template syntax and can be written in its place."""
        module, node = self.context.module, tag.expression
        if not self.look_through or tag.kind != "value" or node is None or is_inert(node, module):
            return None
        node = unwrap(node)
        while isinstance(node, Ref) and node.root == "local" and not node.rest and not self.context.is_module_neutral:
            definitions = module.local(node.address[-1])
            if len(definitions) != 1 or is_impure(definitions[0]) or len(origins(node, module)) != 1:
                return None
            if isinstance(origins(node, module)[0].node, Ref):
                return None
            node = unwrap(definitions[0].value)
        return node if isinstance(node, Template) else None

    def hole(self, char: str) -> Tag:
        return self.holes[ord(char) - _FIRST_HOLE]

    def parts(self, text: str, variables: Variables) -> list[Part]:
        pieces = re.split(f"({HOLE.pattern})", text)
        return [self._copy(self.hole(p), variables) if i % 2 else text_part(p) for i, p in enumerate(pieces)]

    @staticmethod
    def _copy(tag: Tag, variables: Variables) -> TagPart:
        return copy_tag(tag, variables.copier_for(tag.expression) if tag.expression else variables.copier)
