"""One version of a stack's code in a private tree: read as it was written, and planned without the provider."""

from __future__ import annotations

import base64
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from codemod.analysis.module import Module
from codemod.engine.edits import Edit, plain_text, splice
from codemod.hcl.file import encode
from codemod.hcl.nodes import Node
from codemod.live.plan.files import UMASK
from codemod.live.plan.model import Change, PlanFile
from codemod.live.rehearse import probes, stand_ins
from codemod.live.rehearse.baseline import Baseline
from codemod.live.rehearse.code.archives import archive_edits
from codemod.live.rehearse.code.reach import Graph
from codemod.live.rehearse.code.real_paths import real_path_edits
from codemod.live.rehearse.folders import as_in_state
from codemod.live.rehearse.local_plan import LocalPlanner
from codemod.live.stacks.state_file import PulledState
from codemod.project.files import is_within


class CodeCopy:
    def __init__(self, planner: LocalPlanner, *, has_same_files: bool, refresh: bool) -> None:
        """`has_same_files`: but for code, the checkout has the files that this copy has."""
        self.planner, self.code, self.graph = planner, planner.code, Graph(planner.code)
        self._has_same_files, self._refresh = has_same_files, refresh
        self._probes: dict[str, dict[str, str]] = {}  # by the folder of their module, and by label
        self._is_edited = False
        self._last: tuple[str, PlanFile] | None = None  # a workspace and its plan, while no probe was added

    def add_probe(self, module: Module, label: str, code: str, repetition: str = "") -> None:
        if label not in self._probes.setdefault(module.path, {}):
            self._probes[module.path][label] = probes.probe(label, code, repetition)
            self._last = None

    def text_of(self, node: Node) -> str:
        """An expression as it is planned."""
        return plain_text(splice(node.source, node.start, node.end, self._edits))

    @cached_property
    def _edits(self) -> list[Edit]:
        renames = [edit for module in self.code.modules() for edit in stand_ins.renames(module)]
        renames += (edit for module in self.code.modules() for edit in archive_edits(module, self.planner.tree.prefix))
        if self.planner.stack.root.is_unit:  # Terragrunt's cache has another name in the checkout
            return renames
        return renames + real_path_edits(self.code, self.planner.tree.prefix, has_same_files=self._has_same_files)

    def write_files(self, files: Iterable[Mapping[str, Any]]) -> None:
        """Writes what local_file instances with these attributes write, for the data sources that read it."""
        tree = self.planner.tree
        for file in files:
            name, text = file.get("filename") or "", file.get("content") or file.get("sensitive_content") or ""
            path = tree.at(name) if os.path.isabs(name) else os.path.normpath(os.path.join(self.planner.folder, name))
            with suppress(OSError, ValueError):  # what reads it then fails, or differs
                if name and not file.get("source") and is_within(path, tree.prefix):
                    tree.write(path, encode(text) or base64.b64decode(file.get("content_base64") or ""))
                    os.chmod(path, int(file.get("file_permission") or "777", 8) & ~UMASK)

    def plan(self, workspace: str, baseline: Baseline) -> PlanFile:
        if not self._last or self._last[0] != workspace:
            if not self._refresh:  # a fresh clone lacks them, and only a refresh would notice
                self.write_files(baseline.files)
            self._last = workspace, self._plan(workspace, baseline.state)
        return self._last[1]

    def plan_after(self, files: Sequence[Change], workspace: str, baseline: Baseline) -> PlanFile:
        """The plan once these local_file instances exist, in which nothing waits for them."""
        self.write_files(file.after for file in files)
        files = [file for file in files if file.address not in self.plan(workspace, baseline).drift]  # state has those
        addresses = {file.address for file in files}
        plan = self._plan(workspace, baseline.state, as_in_state(files, marks_null=True))
        if any(change.address in addresses and change.actions != ("no-op",) for change in plan.resources):
            return self._plan(workspace, baseline.state, as_in_state(files, marks_null=False))
        return plan

    def _plan(self, workspace: str, state: PulledState, extra_resources: Sequence[object] = ()) -> PlanFile:
        if not self._is_edited:
            self._do_without_provider()
        self.planner.set_probes(self._probes)
        return self.planner.plan(workspace, state, refresh=self._refresh, extra_resources=extra_resources)

    def _do_without_provider(self) -> None:
        tree, files = self.planner.tree, dict[str, str | None]()
        for module in self.code.modules():  # all are read before any is edited, since modules may share a file
            own = [edit for edit in self._edits if edit.source in module.files]
            if module.lock_files or own or module.folder.mentions_provider or module.mentions("providers"):
                files.update(stand_ins.files_for(module, tree.prefix, own))
        for path, text in files.items():
            tree.write(path, None if text is None else encode(text))
        if files:
            self.planner.reread()
        self._is_edited = True
