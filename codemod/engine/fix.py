"""What a rule returns: the edits for one block, the versions that they need, and what they rest on."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from codemod.analysis.compatibility import versions
from codemod.analysis.compatibility.versions import MinimumVersions, Version
from codemod.analysis.module import Module
from codemod.engine import facts
from codemod.engine.edits import Edit
from codemod.hcl.nodes import Block, Node, Ref


class Refusal(Exception):
    """Why a block stays as it is, where that only shows while its code is written."""

    def __init__(self, cause: str, reason: str) -> None:
        super().__init__(reason)
        self.cause = cause


class Remark(NamedTuple):
    cause: str
    text: str
    if_stays: Block | None = None  # it only applies if this other block is not migrated


class Fix:
    """The edits for one block, and what its rule found out while it wrote them."""

    def __init__(self) -> None:
        self.edits: list[Edit] = []
        self.removed: list[Block] = []  # those of all fixes go in one step, since neighbours share blank lines
        self.has_replacement = True
        self.needs: dict[Version | MinimumVersions, str] = {}  # each version, and the feature that needs it
        self.assumptions: list[Remark] = []
        self.notes: list[Remark] = []

        # What the rule found out. Checks and passes only read these.
        self.read_attributes: Sequence[str] = ()  # those of the block that other cause reads
        self.template_usages: list[facts.TemplateUsage] = []
        self.edited_templates: list[str] = []  # paths
        self.possible_templates: list[str] = []  # names of files that only fit the known part of the template's path
        self.file_reads: list[facts.FileRead] = []
        self.source_files: facts.SourceFiles | None = None
        self.required_vars: list[str] = []  # those that the templates cannot do without
        self.needs_unique_vars = False  # a template file gives another text each time
        self.vars_from_callers: list[Node] = []  # maps whose keys are identifiers in every call that is shown
        self.validation_failures: list[facts.ValidationFailure] = []
        self.waits: list[facts.Wait] = []
        self.deferral: facts.Deferral | None = None
        self.kept_depends_on: list[Ref] | None = None  # of a resource that becomes a data source
        self.is_wrapped_in_nonsensitive = False
        self.sensitive_result: facts.SensitiveResult | None = None

    def require(self, minimums: Version | MinimumVersions, feature: str) -> None:
        self.needs.setdefault(minimums, feature)

    def minimum_version(self, module: Module) -> Version:
        return max((versions.minimum_for(module, minimums)[1] for minimums in self.needs), default=(0, 0, 0))

    def assume(self, cause: str, assumption: str, *, if_stays: Block | None = None) -> None:
        """Records an assumption. The block then only migrates with --assume for this cause."""
        if (remark := Remark(cause, assumption, if_stays)) not in self.assumptions:
            self.assumptions.append(remark)

    def note(self, cause: str, text: str) -> None:
        if (remark := Remark(cause, text)) not in self.notes:
            self.notes.append(remark)
