"""What the templates of a block do with their vars."""

from __future__ import annotations

import os

from codemod.analysis.expressions.types import is_condition, type_matters, type_of
from codemod.analysis.files.paths import places
from codemod.engine.context import Context
from codemod.engine.fix import Fix, Refusal
from codemod.hcl.nodes import Call, Conditional, For, Node, Operation, Ref, Source
from codemod.hcl.scan import HclError
from codemod.hcl.template import Dialect, Tag, Template
from codemod.transforms.shared.text.dialect import read_as_provider
from codemod.transforms.shared.text.unseen import is_listing, likely_files, other_candidates, report_unseen


class Usage:
    def __init__(self, context: Context, fix: Fix) -> None:
        self.context, self.fix = context, fix
        self.complete = not context.is_module_neutral  # every template that may be rendered was read
        self.uses: dict[str, list[Ref]] = {}
        self.functions: set[str] = set()
        self.has_text = False  # known to be more than a single `${...}`
        self._has_typed_result = False
        self._templates: list[Template] = []
        fix.template_usages.append(self)

    def add(self, template: Template) -> None:
        self._templates.append(template)
        for ref in template.distinct_references:
            self.uses.setdefault(ref.root, []).append(ref)
        for tag in template.distinct_tags:
            if tag.expression and (tag.expression.children or isinstance(tag.expression, Call)):
                self.functions.update(node.name for node in tag.expression.walk() if isinstance(node, Call))
        if (sole := template.sole) and not (isinstance(sole, Ref) and not sole.steps):
            self._has_typed_result |= type_of(sole, self.context.module) != "string"

    def add_files(self, expression: Node) -> None:
        """Adds each file that a path may name, and reports a path that may name others."""
        if not self.read_files(expression):
            report_unseen(self.context, self.fix, is_shown=bool(self.uses))

    def read_files(self, expression: Node) -> bool:
        """Returns whether the path can only be one of the files that were read."""
        context, fix, found = self.context, self.fix, places(expression, self.context.module, os.path.isfile)
        self.complete &= found.complete
        for path in found.named:
            self.add_file(path)
        if found.complete:
            return True
        for path in found.matching:
            self.add_possible_file(path, is_listed=is_listing(expression, context.module))
        guessed = [] if found.named or found.matching else likely_files(expression, context.module)
        for path in [*guessed, *other_candidates(context, expression, {*found.named, *found.matching, *guessed})]:
            self.add_possible_file(path)
        if not (found.named or found.matching) and context.language.dialect is Dialect.HIL:
            fix.assume(
                "T301.provider-version",
                "the template, which is not in the repository, has no $$ or %{: provider 1.x reads those differently",
            )
        return False

    def add_file(self, path: str) -> None:
        context, fix, name = self.context, self.fix, self.context.show(path)
        source = self._read(path)
        try:
            template, text_edits, function_edits = read_as_provider(context, fix, source, name)
        except HclError as error:
            raise Refusal("T304.syntax-error", f"{name}:{source.line(error.position)}: {error}") from None
        if text_edits or function_edits:
            fix.edited_templates.append(source.path)
            fix.edits += text_edits + function_edits
            fix.note("T903.edited-template", f"edited {name} so that Terraform reads it as the provider did")
        self.add(template)

    def add_possible_file(self, path: str, *, is_listed: bool = False) -> None:
        """Adds a file that only fits the known part of a path. It is never edited, and may be no template at all.

        `is_listed`: fileset gives its name, so it is one.
        """
        if path.endswith((".tf", ".tofu", ".tfvars", ".md")) or os.path.getsize(path) > 1 << 20:
            return
        name = self.context.show(path)
        if not is_listed:
            self.fix.possible_templates.append(name)
        try:
            template, text_edits, function_edits = read_as_provider(
                self.context, self.fix, self.context.module.workspace.template(path), name
            )
        except HclError:
            return
        except Refusal:
            self._assume_unused(name, is_listed)
            return
        if text_edits or function_edits:
            self._assume_unused(name, is_listed)
        self.add(template)

    def _assume_unused(self, name: str, is_listed: bool) -> None:
        if is_listed:
            raise Refusal("T303.old-syntax", f"Terraform would read {name}, which fileset lists, differently")
        self.fix.assume(
            "T303.possible-template", f"{name}, which Terraform would read differently, is never the template"
        )

    def _read(self, path: str) -> Source:
        try:
            source = self.context.module.workspace.template(path)
            source.text.encode()
        except OSError as error:
            raise Refusal("T304.unreadable-file", f"cannot read {self.context.show(path)}: {error.strerror}") from None
        except UnicodeEncodeError:
            raise Refusal(
                "T304.unreadable-file", f"{self.context.show(path)} is not UTF-8 text, which templatefile requires"
            ) from None
        return source

    def may_use(self, name: str) -> bool:
        return name in self.uses or not self.complete

    def shows(self, name: str) -> bool:
        """Whether the text of a var may be used, and not just its truth."""
        return not self.complete or not all(map(is_condition, self.uses.get(name, [])))

    def needs_string(self, name: str, value_type: str | None) -> bool:
        if value_type == "string":
            return False
        return not self.complete or any(type_matters(ref, value_type) for ref in self.uses.get(name, []))

    @property
    def may_give_non_string(self) -> bool:
        """Whether the result may be no string. A template that is one `${...}` keeps that value's type."""
        return not self.has_text and (self._has_typed_result or not self.complete)

    @property
    def computes_non_string(self) -> bool:
        """Whether a template that was read gives something that may be no string, such as a sum."""
        return not self.has_text and self._has_typed_result

    @property
    def needs_vars(self) -> bool:
        """Whether the provider failed without any vars, whichever template it got."""
        needs = [not all(map(is_in_branch, template.distinct_references)) for template in self._templates]
        return self.complete and bool(needs) and all(needs)

    @property
    def required_names(self) -> set[str]:
        return required_names(self._templates) if self.complete else set()

    @property
    def optional_names(self) -> list[str]:
        """Names that stand in a branch, so the provider did not miss them while it was not taken."""
        return [name for name, refs in self.uses.items() if any(map(is_in_branch, refs))]


def required_names(templates: list[Template]) -> set[str]:
    """The vars without which the provider failed, whichever template it got."""
    each = [{ref.root for ref in template.distinct_references if not is_in_branch(ref)} for template in templates]
    return set.intersection(*each) if each else set()


def is_in_branch(ref: Ref) -> bool:
    child: Node = ref
    for node in ref.ancestors():
        if isinstance(node, Tag) and child is not node.expression:
            return True
        if isinstance(node, Conditional | For) and child is not node.children[0]:
            return True
        if isinstance(node, Operation) and node.operator in ("&&", "||"):
            return True
        child = node
    return False
