"""The rules. Each reads modules and returns edits; none touches the disk."""

from __future__ import annotations

from codemod.engine.draft import Draft


def rewrite_block(draft: Draft) -> None:
    """Fills in the draft, or raises Refusal. A rule is imported when a block first needs it."""
    if draft.target.kind == "template_dir":
        from codemod.transforms.template_dir.local_files import rewrite
    elif draft.target.kind == "template_cloudinit_config":
        from codemod.transforms.cloudinit import rewrite
    else:
        from codemod.transforms.template_file.local import rewrite
    rewrite(draft)
