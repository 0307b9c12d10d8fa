"""The steps that a pull request asks of its reader. A root module has state to protect, and a library has callers."""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from codemod import __version__
from codemod.project.redact import without_credentials
from codemod.report.markdown import code
from codemod.report.rollout import CLEAN_STATE, MERGE, rollout_steps

_PACKAGE = "tf-template-codemod"
_MOST_LOCK_ENTRIES = 10
_RELEASE = "Tag a release. A caller that pins this repository gets the change only when it raises its pin."
_WITH_STATE = (
    "Run the commands at the top of the repository, with the credentials that a plan needs. If only CI has those, "
    "codemod comes with a GitHub action, a GitLab CI template and an Atlantis workflow that run them there: see "
    "docs/ci.md in its manual."
)
_WITHOUT_STATE = (
    "The changed code has no backend, so it is taken for a library and these steps need no credentials. Wherever it "
    "is applied, `codemod rehearse` proves the change against state beforehand, and `{clean}` follows{when}."
)


class Change(NamedTuple):
    """As much of a repository's change as decides the steps."""

    base: str  # the commit with the old code
    has_root_modules: bool
    is_library: bool
    migrates_blocks: bool = False
    changes_remote_modules: bool = False
    destroys_folder: bool = False  # a template_dir goes without a `removed` block
    lock_entries: Sequence[str] = ()  # what lock files lack for the new releases of remote modules

    @property
    def steps(self) -> list[str]:
        steps = self._for_root_modules() if self.has_root_modules else self._for_a_library()
        return [*steps, _RELEASE] if self.is_library else steps

    @property
    def remark(self) -> str:
        """What follows the steps."""
        if not (self.migrates_blocks or self.changes_remote_modules):
            return ""
        if not self.has_root_modules:
            when = " before the next `terraform apply`, or template_dir deletes the new files"
            return _WITHOUT_STATE.format(clean=CLEAN_STATE, when=when if self.destroys_folder else "")
        if self.changes_remote_modules:
            return f"{_WITH_STATE} Name the code that has the old modules: `codemod rehearse --base {self.base[:12]}`."
        return _WITH_STATE

    def _for_root_modules(self) -> list[str]:
        """State lists the blocks of a remote module as it lists the repository's own."""
        has_blocks = self.migrates_blocks or self.changes_remote_modules
        return [*self._lock_step(), *rollout_steps(has_blocks=has_blocks, destroys_folder=self.destroys_folder)]

    def _for_a_library(self) -> list[str]:
        verify = f"Run `codemod verify --base {self.base[:12]}` on this branch: it compares the old and the new text."
        return [*self._lock_step(), verify, MERGE] if self.migrates_blocks else [*self._lock_step(), MERGE]

    def _lock_step(self) -> list[str]:
        if not (entries := list(dict.fromkeys(self.lock_entries))):
            return []
        names = ", ".join(code(entry[:200]) for entry in entries[:_MOST_LOCK_ENTRIES])
        if len(entries) > _MOST_LOCK_ENTRIES:
            names += " and others"
        return [
            f"The new releases need lock file entries for {names}. Wherever a `.terraform.lock.hcl` is committed, run "
            "`terraform init` (with `-upgrade` if an older version is locked) and commit the file: until then, "
            "`terraform init -lockfile=readonly` fails."
        ]


@cache
def install_step() -> str:
    """From where this copy came, as a package of the same name elsewhere could be anybody's."""
    from importlib.metadata import PackageNotFoundError, distribution

    try:
        origin = distribution(_PACKAGE).read_text("direct_url.json")
    except PackageNotFoundError:
        origin = "{}"
    source = json.loads(origin or "{}")
    if origin is None:
        wanted = f"{_PACKAGE}=={__version__}"
    elif (vcs := source.get("vcs_info")) and not source["url"].startswith("file:"):
        wanted = f"{vcs['vcs']}+{without_credentials(source['url'])}@{vcs['commit_id']}"
    else:
        return (
            f"Install codemod {__version__}: get its source from this change's author, and run `pipx install .` there."
        )
    return f"Install codemod: `pipx install {wanted}`."
