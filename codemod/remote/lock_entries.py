"""Which entries a lock file lacks for a new release of a module."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

from codemod.analysis.compatibility.versions import Constraint
from codemod.archived import PROVIDER_SOURCE
from codemod.hcl.file import HclFile, decode
from codemod.hcl.scan import HclError
from codemod.hcl.template import constant
from codemod.project.files import read_bytes
from codemod.remote.releases import Needs


def needed_entries(old: Needs, new: Needs, lock_files: Iterable[str]) -> list[str]:
    """Each as a phrase, such as "hashicorp/aws >= 3.40 (3.30.0 is locked)". With no lock file, the new providers."""
    locks = list(map(_locked, lock_files)) or [dict.fromkeys(old.providers, "")]
    found = []
    for provider, constraints in sorted(new.providers.items()):
        wanted = ", ".join(dict.fromkeys(filter(None, constraints)))
        for locked in locks if provider != PROVIDER_SOURCE else []:
            if provider not in locked:
                found.append(f"{provider} {wanted}".rstrip())
            elif not _allows(wanted, locked[provider]):
                found.append(f"{provider} {wanted} ({locked[provider]} is locked)")
    return list(dict.fromkeys(found))


def _locked(path: str) -> dict[str, str]:
    """The version of each provider, by NAMESPACE/NAME."""
    with suppress(OSError, HclError):
        blocks = (block for block in HclFile(decode(read_bytes(path)), path).blocks if block.labels)
        return {block.labels[0].partition("/")[2].lower(): constant(block.get("version")) or "" for block in blocks}
    return {}


def _allows(constraint: str, version: str) -> bool:
    locked = Constraint(version).clauses
    return not locked or all(clause.allows(locked[0].version) for clause in Constraint(constraint).clauses)
