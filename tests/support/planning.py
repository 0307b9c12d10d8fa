"""Plans a migration in this process, for tests that look at the decision rather than at the command line."""

import os

from codemod.hcl.file import decode
from codemod.migration.plan import Plan
from codemod.project.options import Options
from codemod.transforms import REGISTRY
from support import write_tree

BLOCK = (
    'data "template_file" "boot" {\n  template = file("${path.module}/boot.tpl")\n  vars     = { name = "web" }\n}\n'
)
READER = 'output "boot" {\n  value = data.template_file.boot.rendered\n}\n'
MODULE = {"main.tf": BLOCK + "\n" + READER, "boot.tpl": "host ${name}\n"}


def folder_block(source='"${path.module}/conf"', destination='"${path.root}/out"'):
    arguments = f"  source_dir      = {source}\n  destination_dir = {destination}\n"
    return f'resource "template_dir" "conf" {{\n{arguments}}}\n'


def under(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


def named(finding):
    """A finding's cause, or just its code if that has no other cause. Fails if the cause is not registered."""
    cause = REGISTRY.causes[finding.cause]
    assert cause.can_assume or not finding.is_assumption
    return cause.name if len(REGISTRY.codes[finding.code].causes) > 1 else finding.code


class Planned:
    """`new` has the text of each changed file. `left` and `notes` have the findings' names, and `codes` their codes."""

    def __init__(self, root, files, *paths, **options):
        write_tree(root, {".git/HEAD": ""} | files)
        migrations = list(Plan([str(root / path) for path in paths or ["."]], Options(**options)))
        changes = [change for migration in migrations for change in migration.changes]
        self.new = {os.path.relpath(c.path, root): None if c.new is None else decode(c.new) for c in changes}
        self.findings = [finding for migration in migrations for finding in migration.findings]
        self.left = [named(finding) for finding in self.findings if finding.level != "note"]
        self.notes = [named(finding) for finding in self.findings if finding.level == "note"]
        self.codes = {finding.code for finding in self.findings}
        self.statuses = {use.address: use.status for migration in migrations for use in migration.uses}
