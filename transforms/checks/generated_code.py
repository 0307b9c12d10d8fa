"""The block is in generated code, or a template for generated code refers to it."""

from collections.abc import Iterator

from codemod.analysis.files.generated import is_made_from, sign_of_generation
from codemod.analysis.files.mentions import may_mean
from codemod.engine.kinds import Check, Objection, Rewrite
from codemod.project.other_text import other_text


def find_in_templates(rewrite: Rewrite) -> Iterator[Objection]:
    context = rewrite.context
    module, block = context.module, context.target.block
    mentions = other_text(module.workspace.repository).in_code_templates.get(".".join(block.labels), [])
    defining = {mention.path for mention in mentions if mention.is_definition}
    for mention in mentions:
        # A template with a block of its own means that one, unless this file is made from it.
        if (mention.path not in defining or is_made_from(block.source, mention.path)) and may_mean(mention, module):
            place = f"{context.show(mention.path)}:{mention.line}"
            yield Objection(f"{place}, which refers to this block, is not rendered into this module", can_assume=True)
            return


def find_generated(rewrite: Rewrite) -> Iterator[Objection]:
    files = [rewrite.context.target.block.source, *(edit.source for edit in rewrite.fix.edits)]
    for file in dict.fromkeys(files):
        if file in rewrite.context.module.files and (sign := sign_of_generation(file)):
            yield Objection(f"{rewrite.context.show(file.path)} {sign}")


IN_TEMPLATES = Check("T205.code-template", find_in_templates)
GENERATED = Check("T206.generated-file", find_generated)
