"""The one order in which a migration reaches a live stack: rehearse, apply, merge, state."""

from __future__ import annotations

REHEARSE = "Run `codemod rehearse`, if you have not yet: it proves the new code against real state, and writes nothing."
MERGE = "Merge the change, with any `.terraform.lock.hcl` that it edits."
CLEAN_STATE = "codemod state --all-stacks --apply"


def rollout_steps(*, has_blocks: bool, destroys_folder: bool, raises_pins: bool = False) -> list[str]:
    """What follows `codemod apply`, for its report, commit messages and pull requests alike.

    `destroys_folder`: a template_dir goes without a `removed` block.
    """
    if destroys_folder:
        why = " before any `terraform apply`, or template_dir deletes the new files"
    else:
        why = ": `init` needs the provider for as long as state lists its blocks"
    steps = [MERGE, f"After the merge, run `{CLEAN_STATE}`{why}."]
    if raises_pins:
        return [REHEARSE, *steps, "Run `terraform init -upgrade` in each root module, and commit its lock file."]
    return [REHEARSE, *steps] if has_blocks else [*steps, "Run `terraform init` in each root module."]
