"""The blocks that today's engine and provider 2.2.0 cannot judge, whatever they render."""

from __future__ import annotations

import re
from collections.abc import Iterator

from codemod.analysis.functions import IMPURE
from codemod.analysis.language_version import LanguageVersion, language_version
from codemod.analysis.values import origins, patterns
from codemod.engine.target import Target
from codemod.hcl.nodes import Block, Conditional, Literal, Node, Object, Operation
from codemod.hcl.template import Dialect, Template, Text
from codemod.project.confinement import is_confined
from codemod.transforms.template.old.terraform_0_11 import is_bare_bool
from codemod.verify.change import Claim
from codemod.verify.excerpt import FIXED_RESULTS
from codemod.verify.experiment import Experiment
from codemod.verify.guards import BARRED_IN_A_TEMPLATE
from codemod.verify.readers import reads_folder_id

_OTHER_IN_PROVIDER_1 = re.compile(r"(?<!\$)\$\$(?!\{)|\$\$\$|%\{|\A\ufeff")


def language_version_of(target: Target) -> LanguageVersion:
    return language_version(target.block, target.module)


def limits(experiment: Experiment, claim: Claim) -> Iterator[str]:
    reading, era = experiment.reading, language_version_of(experiment.target)
    if len([block for block in experiment.target.overrides if "override." not in block.source.path]):
        yield "it is defined twice, as in a .tf and a .tofu file"
    if not experiment.replacements and (experiment.target.kind == "template_dir" or not experiment.readers):
        yield f"nothing was found in its place, such as {'.'.join(claim.replacement)}"
    if any(target.get("source") for target in experiment.new.targets.values()):
        yield "a local_file in its place copies a file instead of having content"
    if "T405" in claim.assumed:
        yield "its destination moves, as --assume T405 allows"
    if any(map(reads_folder_id, experiment.references)):
        yield "it depends on the id of a template_dir, which differs in every checkout"
    if _reads_empty_vars_of_a_resource(experiment.target):
        yield "its vars are read and may be empty, which a data source in the resource's place would give as null"
    template = experiment.target.get("template")
    given = " ".join(patterns(template, experiment.target.module) if template else [])
    for name in sorted(name for name in {*IMPURE, *FIXED_RESULTS} if name in reading.calls or f"${{{name}(" in given):
        yield f"its template calls {name}(), which gives another value each time"
    for name in sorted(reading.calls & BARRED_IN_A_TEMPLATE) if is_confined() else []:
        yield f"its template calls {name}(), which bulk cannot keep inside the clone"
    if era.dialect is Dialect.HIL and any(map(_OTHER_IN_PROVIDER_1.search, reading.texts)):
        yield "provider 1.x is pinned, which reads the $$ or %{ in its template differently from 2.2.0"
    for target in experiment.old.targets.values() if era.is_0_11 else []:
        blocks = (target.block, *target.overrides)
        values = [target.get("template"), target.get("vars"), *(part for b in blocks for part in b.blocks("part"))]
        for value in filter(None, values):
            yield from (f"Terraform 0.11 {what}, and today's engine does not" for what in _other_in_0_11(value, target))


def _reads_empty_vars_of_a_resource(target: Target) -> bool:
    given = target.get("vars")
    if target.block.type != "resource" or target.kind != "template_file" or given is None:
        return False
    may_be_empty = not (isinstance(given, Block | Object) and given.children)
    return may_be_empty and any(ref.steps[-1].name == "vars" for ref in target.references)


def _other_in_0_11(node: Node, target: Target) -> Iterator[str]:
    if isinstance(node, Template) and _texts(node) != _texts(node.read_as(Dialect.HIL)):
        yield "has its own way to read the $$, %{ or heredoc in it"
    if isinstance(node, Literal) and re.match(r"0\w", node.text) and len(node.text.lstrip("0")) > 1:
        yield "reads a number with a leading 0 as octal"
    if any(map(is_bare_bool, origins(node, target.module, inputs=True))):
        yield 'makes "1" or "0" of a true or false in it'
    if not (isinstance(node, Operation) and node.operator in ("==", "!=", "!", "&&", "||")):
        for child in node.children[isinstance(node, Conditional) :]:
            yield from _other_in_0_11(child, target)


def _texts(template: Template) -> list[str]:
    return [part.value for part in template.children if isinstance(part, Text)]
