"""What today's engine and provider 2.2.0 cannot judge, whatever they render."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from codemod.archived import PROVIDER_NAME, TEMPLATE_DIR, TEMPLATE_FILE
from codemod.hcl.nodes import Address, Block, Conditional, Literal, Node, Object, Operation, Ref
from codemod.hcl.scan import HclError
from codemod.hcl.template import Dialect, Tag, Template, Text, constant
from codemod.project.confinement import is_confined
from codemod.project.files import LOCK_FILE
from codemod.verify.guards import BARRED_IN_A_TEMPLATE
from codemod.verify.modules import ModuleCopy, is_override, kind_of
from codemod.verify.pairs import ModulePair
from codemod.verify.rendering.excerpt import Formula
from codemod.verify.rendering.translate import FIXED_RESULTS
from codemod.verify.sampling.templates import Templates

_OTHER_IN_PROVIDER_1 = re.compile(r"(?<!\$)\$\$(?!\{)|\$\$\$|%\{|\A\ufeff")
_BELOW_2 = re.compile(r"(?:^|,)\s*(?:(?:=|~>|<=?)?\s*v?[01]\b|<\s*v?2(?:\.0)*\s*(?:,|$))")
# An expression or a type outside quotes, or a provider's source.
_SIGN_OF_0_12 = re.compile(
    r"(?m)(?:^|[{,])\s*[\w-]+\s*=[\s\[(]*(?:[a-z]\w*(?:\.[a-z]|\()|(?:string|number|bool|any)\b)"
    rf"|{PROVIDER_NAME} *= *\{{"
)


class Limits:
    """The reasons why a module's old code cannot be rendered faithfully here."""

    def __init__(self, pair: ModulePair) -> None:
        self._pair, self._module = pair, pair.old

    @cached_property
    def _pins_provider_1(self) -> bool:
        modules = {*self._module.lineage, *(caller for caller, _ in self._module.callers)}
        return any(_BELOW_2.search(version) for module in modules for version in _provider_versions(module))

    @cached_property
    def may_be_0_11(self) -> bool:
        """Whether the code may be for Terraform 0.11. That can explain a difference, but casts no doubt on "same"."""
        files = self._module.files
        return self._pins_provider_1 or not any(_SIGN_OF_0_12.search(f.text) or f.path.endswith(".json") for f in files)

    @cached_property
    def _laid_over(self) -> dict[str, str]:
        snapshot, paths = self._module.snapshot, self._module.folder.laid_over
        return {
            path: snapshot.read(snapshot.in_working_tree(path))
            for path in paths
            if not path.endswith(LOCK_FILE) and os.path.isfile(path)
        }

    def of(self, formula: Formula, templates: Templates) -> Iterator[str]:
        """Why an old formula cannot be checked, and so none that reads it."""
        address, module = formula.address, self._module
        for ref in (ref for expression in formula.expressions for ref in expression.references):
            names = [step.name for step in ref.rest[:2]]
            if ref.root == TEMPLATE_DIR and "id" in names and ref.address in self._pair.migrated:
                yield f"it depends on the id of a {TEMPLATE_DIR}, which differs in every checkout"
        if address in templates.missing:
            yield templates.missing[address]
        calls = templates.functions.get(address, set())
        for name in sorted(calls & {"bcrypt", *FIXED_RESULTS}):
            yield f"its template calls {name}(), which gives another value each time"
        for name in sorted(calls & BARRED_IN_A_TEMPLATE) if is_confined() else []:
            yield f"its template calls {name}(), which bulk cannot keep inside the clone"
        if not self._pair.is_rendered(address):
            return
        if any(address[-1] in text or is_override(path) for path, text in self._laid_over.items()):
            yield "a Terragrunt unit adds code to its module that may affect it"
        if len([block for block in module.blocks(address) if not is_override(block.source.path)]) > 1:
            yield "it is defined twice, as in a .tf and a .tofu file"
        if self._pair.moves_files and kind_of(address) == TEMPLATE_DIR:
            yield "its destination moves, as --assume T405 allows"
        if self._pins_provider_1 and any(map(_OTHER_IN_PROVIDER_1.search, templates.texts.get(address, []))):
            yield "provider 1.x is pinned, which reads the $$ or %{ in its template differently from 2.2.0"
        if self._pins_provider_1 or isinstance(module.argument(address, "vars"), Block):
            yield from self.in_0_11(address)

    def reads_empty_vars(self, consumer: Node) -> bool:
        """Whether it reads a resource's vars that may be empty. The data source that renders it would give null."""
        read = (ref for ref in consumer.references if ref.root == TEMPLATE_FILE and ref.steps[-1].name == "vars")
        given = (self._module.argument(ref.address, "vars") for ref in read)
        return any(node and not (isinstance(node, Block | Object) and node.children) for node in given)

    def in_0_11(self, address: Address) -> Iterator[str]:
        parts = (part for block in self._module.blocks(address) for part in block.blocks("part"))
        for value in filter(None, [*(self._module.argument(address, name) for name in ("template", "vars")), *parts]):
            for what in _other_in_0_11(value, self._module, set()):
                yield f"Terraform 0.11 {what}, and today's engine does not"


def _provider_versions(module: ModuleCopy) -> Iterator[str]:
    with suppress(HclError):
        nodes = [block.get("version") for block in module.blocks(("provider", PROVIDER_NAME))]
        yield from filter(None, map(constant, [*nodes, *module.requirements(PROVIDER_NAME)]))


def _other_in_0_11(node: Node, module: ModuleCopy, seen: set[Node]) -> Iterator[str]:
    if node in seen:
        return
    seen.add(node)
    if isinstance(node, Template) and _texts(node) != _texts(node.read_as(Dialect.HIL)):
        yield "has its own way to read the $$, %{ or heredoc in it"
    if isinstance(node, Literal) and re.match(r"0\w", node.text) and len(node.text.lstrip("0")) > 1:
        yield "reads a number with a leading 0 as octal"
    if isinstance(node, Literal) and node.kind == "bool" and not any(isinstance(n, Tag) for n in node.ancestors()):
        yield 'makes "1" or "0" of a true or false in it'
    if isinstance(node, Ref) and node.root in ("var", "local"):
        sources = [(module, module.argument(node.address, "default" if node.root == "var" else "value"))]
        sources += [
            (caller, caller.argument(call, node.address[-1])) for caller, call in module.callers if node.root == "var"
        ]
        yield from (what for scope, source in sources if source for what in _other_in_0_11(source, scope, seen))
    if not (isinstance(node, Operation) and node.operator in ("==", "!=", "!", "&&", "||")):
        for child in node.children[isinstance(node, Conditional) :]:
            yield from _other_in_0_11(child, module, seen)


def _texts(template: Template) -> list[str]:
    return [part.value for part in template.children if isinstance(part, Text)]
