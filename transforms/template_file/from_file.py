"""A template that is read with file() is rendered by templatefile."""

from __future__ import annotations

from codemod.analysis.expressions.values import is_call
from codemod.engine.context import Context
from codemod.engine.edits import Code
from codemod.engine.fix import Fix
from codemod.transforms.template_file.local import Renderer, choices_of, local_rule, to_local


def rewrite(context: Context) -> Fix | None:
    template = context.target.get("template")
    choices = choices_of(template, context)
    if choices and all(is_call(choice, "file") for choice in choices):
        return to_local(context, _render)
    if template is None or context.is_module_neutral:
        return None
    from codemod.transforms.template_file import unquoted, wrapped_files

    if len(choices) == 1 and unquoted.fits(choices[0], context):
        return to_local(context, unquoted.render)
    is_wrapped = any(not is_call(choice, "file") and wrapped_files.files_in(choice, context) for choice in choices)
    return to_local(context, wrapped_files.render) if is_wrapped else None


def _render(renderer: Renderer) -> Code:
    assert renderer.template
    copier = renderer.rebuild(renderer.template, lambda choice: renderer.copier.argument(choice.children[0]))
    return renderer.templatefile(renderer.paths, copier.argument(renderer.template))


RULE = local_rule("template-file", rewrite, order=1)
