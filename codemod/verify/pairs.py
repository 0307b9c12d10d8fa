"""A module before and after a migration."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from codemod.archived import TEMPLATE_TYPES
from codemod.hcl.nodes import Address, Node
from codemod.project.confinement import may_read
from codemod.results import Use
from codemod.verify.modules import ModuleCopy, kind_of

_FILE_FROM_ROOT = re.compile(r'file\([^"()]*"(?:\./)?(\w[\w/-]*\.[\w.]+)"')
FILE_TYPES = ("local_file", "local_sensitive_file")

Arguments = Mapping[str, Node | None]  # None: the code does not show the value
PassedValues = Mapping[str, Sequence[Arguments]]  # by module, the calls from other repositories


class ModulePair:
    """Both sides of a module. `claims` are what a planned migration says of its blocks; edits by hand have none."""

    def __init__(self, old: ModuleCopy, new: ModuleCopy, claims: Mapping[str, Use] | None = None) -> None:
        self.old, self.new, self.claims, self.is_planned = old, new, claims or {}, claims is not None
        self.moves_files = False  # the user accepted that destinations move
        self.passed: Sequence[Arguments] = ()  # by callers in other repositories

    @cached_property
    def migrated(self) -> list[Address]:
        """The provider's blocks that are gone."""
        blocks = (address for address in self.old.definitions if kind_of(address) in TEMPLATE_TYPES)
        return [address for address in blocks if address not in self.new.definitions]

    def is_rendered(self, address: Address) -> bool:
        """Whether it is a block that is gone or one that may replace it, and so gets no sample value."""
        is_in_both = address in self.old.definitions and address in self.new.definitions
        is_successor = kind_of(address) in ("cloudinit_config", *FILE_TYPES) and address not in self.old.definitions
        return is_successor or (kind_of(address) in TEMPLATE_TYPES and not is_in_both)

    def root(self, module: ModuleCopy) -> str:
        """The folder that Terraform runs in."""
        if module is self.new and module.path != self.old.path:
            return module.lineage[-1].path
        return self._old_root

    @cached_property
    def _old_root(self) -> str:
        """The old root module's folder. Where callers are generated or missing, a path in the code may show it."""
        root, snapshot = self.old.lineage[-1].path, self.old.snapshot
        names = {name for file in self.old.files for name in _FILE_FROM_ROOT.findall(file.text)}
        folders = (str(f) for f in (Path(root), *Path(root).parents[:3]) if may_read(str(f)))
        return next(
            (f for f in folders if any(os.path.exists(snapshot.on_disk(os.path.join(f, n))) for n in names)), root
        )
