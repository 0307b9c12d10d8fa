"""Lists the tables, documents, scripts and comments that still name what the migration takes away."""

import os
import re
import shlex
from collections.abc import Iterator

from codemod.analysis import providers
from codemod.analysis.files.mentions import may_mean
from codemod.analysis.module import Module
from codemod.engine.changes import Changes
from codemod.engine.kinds import Batch, Pass
from codemod.project.files import read_bytes
from codemod.project.other_text import PROVIDER_ROW, Mention, other_text
from codemod.results import Finding

_HOOK_MARKER = b"BEGINNING OF PRE-COMMIT-TERRAFORM DOCS HOOK"
_DOCS_MARKER = b"BEGIN_TF_DOCS"
_DOCUMENTS = (".md", ".markdown", ".mdx", ".adoc")
_IN_COMMENT = re.compile(r"(?<!\w)template_(?:file|dir|cloudinit_config)\.[\w-]+")
_STARTS_COMMENT = r"#|//|/\*|^\s*\*"


def list_stale_text(batch: Batch, changes: Changes) -> None:
    gone: dict[Module, set[str]] = {}
    for _, context, _ in batch.rewrites:
        gone.setdefault(context.module, set()).add(".".join(context.target.block.labels))
    first: dict[str, Mention] = {}  # one line for each file
    for module, addresses in gone.items():
        after = batch.after.modules[module.path]
        for mention in (*_in_other_files(module, after, addresses), *_in_comments(module, after, addresses)):
            if not batch.scope.is_ignored(mention.path):
                first[mention.path] = min(mention, first.get(mention.path, mention))
    for path, mention in first.items():
        cause, message = "T913.old-address", "mentions a migrated block by its old address"
        if advice := _how_to_regenerate(mention, batch):
            cause, message = "T913.generated-docs", advice
        changes.findings.append(Finding(cause, "note", path, mention.line, message))


def _in_other_files(module: Module, after: Module, addresses: set[str]) -> Iterator[Mention]:
    lying_in = other_text(module.workspace.repository).in_documents_and_scripts
    for found in map(lying_in, [None, *(member.path for member in module.lineage_where(_documents_any))]):
        yield from (each for address in addresses for each in found.get(address, []) if may_mean(each, module))
    rows = [row for row in lying_in(module.path).get(PROVIDER_ROW, []) if os.path.dirname(row.path) == module.path]
    yield from rows if rows and not providers.template_blocks(after) else []


def _documents_any(module: Module) -> bool:
    return bool(other_text(module.workspace.repository).in_documents_and_scripts(module.path))


def _in_comments(module: Module, after: Module, addresses: set[str]) -> Iterator[Mention]:
    """The comments that name a migrated block, at their lines before the change."""
    for file in (file for file in after.files if "template_" in file.text):
        for line in (line for line in file.text.splitlines() if "template_" in line):
            comment = re.search(_STARTS_COMMENT, line)
            named = addresses.intersection(_IN_COMMENT.findall(line, comment.start())) if comment else set()
            old = module.workspace.file(file.path)
            if comment and named and (position := old.text.find(line[comment.start() :].strip())) >= 0:
                yield Mention(file.path, old.line(position), min(named))


def _how_to_regenerate(mention: Mention, batch: Batch) -> str | None:
    """The advice for a mention in a document's table or list. None for any other mention."""
    folder, name = os.path.split(mention.path)
    lines = read_bytes(mention.path).split(b"\n")[: mention.line]
    above = b"".join(lines)
    if not lines[-1].lstrip().startswith((b"|", b"- ", b"* ")) or not name.endswith(_DOCUMENTS):
        return None
    if _HOOK_MARKER in above:
        return "this table is out of date; run `pre-commit run terraform_docs --all-files`"
    if _DOCS_MARKER not in above:
        return "this table or list is out of date; if terraform-docs wrote it, run that again"
    if ".terraform-docs.yml" in batch.after.repository.names_in(folder):
        return "this table is out of date; in its folder, run `terraform-docs .`"
    form = "asciidoc" if name.endswith(".adoc") else "markdown"
    command = f"terraform-docs {form} table --output-file {shlex.quote(name)} ."
    return f"this table is out of date; in its folder, run `{command}`"


PASS = Pass(list_stale_text)
