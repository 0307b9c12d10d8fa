"""One block and what replaces it, as two programs whose outputs must agree."""

from __future__ import annotations

import base64
import os
from collections.abc import Iterator
from typing import Any

from codemod.analysis.graph import dependency_list
from codemod.engine.target import Target
from codemod.hcl.file import encode
from codemod.hcl.nodes import Address, Call, Ref, top_block
from codemod.project.confinement import is_confined
from codemod.project.files import is_within
from codemod.verify.change import Change, Claim
from codemod.verify.compare import Comparer, Files
from codemod.verify.excerpt import SOURCE, Excerpt
from codemod.verify.guards import TAKES_A_PATH, may_read_files
from codemod.verify.readers import readers
from codemod.verify.scratch import Failure, File, Folder
from codemod.verify.secrecy import holds_secret_text, is_sensitive_output
from codemod.verify.templates import Reading
from codemod.verify.wants import Wants


class Experiment:
    """The first probe is the block itself, and the others are its readers. `sampled` is as for an Excerpt."""

    def __init__(self, change: Change, claim: Claim, target: Target, sampled: set[Address]) -> None:
        self.change, self.target, self._sampled = change, target, sampled
        found = list(readers(change, target))
        self.lost_readers = [reader.label for reader in found if reader.new is None]
        self._readers = [reader for reader in found if reader.new]
        self.replacements = self._replacements(claim)
        self.wants: dict[Address, Wants] = {}
        # Which files are templates only shows once the code has been followed.
        self._build(set())
        self.reading = Reading(self.old, self.wants, sampled)
        self._build(self.reading.template_reads)
        if (Reading(self.new, self.wants, sampled).calls | self.reading.calls) & TAKES_A_PATH and not is_confined():
            for excerpt in (self.old, self.new):
                excerpt.neighbours = excerpt.side.tree.folders_from(change.root)
        self.wants = {address: self.wants.get(address, []) for address in (*self.old.inputs, *self.new.inputs)}

    def _replacements(self, claim: Claim) -> list[Address]:
        """What to compare the block itself with. After edits by hand its usual name may mean something else."""
        change, usual = self.change, claim.replacement
        is_defined = change.new.module.local(usual[1]) if usual[0] == "local" else change.new.target(usual)
        if self.target.kind == "template_dir" and not is_defined:
            kinds = ("local_file", "local_sensitive_file")
            blocks = (block for kind in kinds for block in change.new.module.blocks("resource", kind))
            taken = {other.replacement for other in change.claims.values()}
            return [b.address for b in blocks if change.is_rendered(b.address) and b.address not in taken]
        is_meant = usual[0] != "local" or not self._readers or any(r.reads_directly(usual) for r in self._readers)
        return [usual] if change.is_planned or (is_defined and is_meant) else []

    def _build(self, template_reads: set[str]) -> None:
        change = self.change
        self.old = Excerpt(change, change.old, [], self._sampled, template_reads)
        self.new = Excerpt(change, change.new, self.replacements, self._sampled, template_reads)
        itself = self.old.name(self.target.address), f"[{', '.join(map(self.new.name, self.replacements))}]"
        probes = {reader.code(self.old, self.new): reader for reader in reversed(self._readers)}
        self.readers = list(probes.values())
        for ref in dependency_list(self.target.get("depends_on")):  # the new code may refer to these, for order
            if change.is_rendered(ref.address):
                self.old.name(ref.address)
        self.old.finish([itself[0], *(old for old, _ in probes)])
        self.new.finish([itself[1], *(new for _, new in probes)])

    @property
    def holds_secrets(self) -> bool:
        """Whether the code itself may bring a secret into a result, whatever the sample. In bulk, any code may."""
        if is_confined() or any(is_sensitive_output(top_block(ref)) for ref in self.target.references):
            return True
        expressions = [*self.old.expressions, *self.new.expressions]
        reads = _file_functions(self.old, self.reading.template_reads)
        # In the new code, these two also stand for the block itself.
        reads |= _file_functions(self.new, self.reading.template_reads) - {"templatefile", "fileset"}
        return bool(reads or self.reading.calls & TAKES_A_PATH) or any(map(holds_secret_text, expressions))

    @property
    def references(self) -> list[Ref]:
        return [ref for expression in self.old.expressions for ref in expression.references]

    @property
    def is_always_off(self) -> bool:
        """Given that it has no instances: whether no other sample could change that."""
        repetition = self.target.get("count") or self.target.get("for_each")
        return not (self.old.inputs and repetition and repetition.references)

    def instances(self, old: Any) -> list[Any]:
        return _instances(old[0][0], self.target)

    def folders(self, old: Any, scratch: str) -> Iterator[Folder | Failure]:
        """What template_dir is to render. A sample must not send it through some other folder of this machine."""
        for instance in self.instances(old) if self.target.kind == "template_dir" else []:
            source = os.path.realpath(instance[SOURCE])
            if is_confined() and may_read_files(source):
                yield Failure("a template in its source_dir may read files")
            elif source in self.reading.folders or (is_within(source, scratch) and os.path.isdir(source)):
                yield Folder(source, tuple((instance["vars"] or {}).items()), self.old.neighbours)
            else:
                yield Failure("its source_dir is no folder that the repository names")

    def difference(self, old: Any, new: Any, made: list[dict[str, File]], comparer: Comparer) -> str | None:
        """`made` has the files of each instance of a template_dir."""
        found = None
        if self.replacements and self.target.kind == "template_dir":
            found = comparer.files(self._old_files(old, made), self._new_files(new), self.change.root)
        elif self.replacements:
            found = comparer.values(old[0][0], new[0][0][0], minds_type=False)
        for reader, before, after in zip(self.readers, old[1:], new[1:], strict=True):
            if before and not found:
                problem = (
                    comparer.values(before[0], after[0], minds_type=reader.minds_type) if after else "it now fails"
                )
                found = problem and f"as {reader.label} reads it, {problem}"
        return found

    def _path(self, *names: Any) -> str:
        texts = (str(name).lower() if isinstance(name, bool) else str(name) for name in names)
        return os.path.normpath(os.path.join(self.change.root, *texts))

    def _old_files(self, old: Any, made: list[dict[str, File]]) -> Files:
        files: dict[str, list[File]] = {}
        for instance, found in zip(self.instances(old), made, strict=True):
            for name, file in found.items():
                mode = self.old.side.tree.mode_in_git(os.path.join(instance[SOURCE], name)) or file.mode
                files.setdefault(self._path(instance["destination_dir"], name), []).append(file._replace(mode=mode))
        return files

    def _new_files(self, new: Any) -> Files:
        files: dict[str, list[File]] = {}
        for address, value in zip(self.replacements, new[0][0], strict=True):
            for given in _instances(value, self.new.targets[address]):
                text, encoded = (
                    given.get("content") or given.get("sensitive_content") or "",
                    given.get("content_base64"),
                )
                file = File(
                    base64.b64decode(encoded) if encoded else encode(text), int(given["file_permission"] or "777", 8)
                )
                files.setdefault(self._path(given.get("filename")), []).append(file)
        return files


def _file_functions(excerpt: Excerpt, template_reads: set[str]) -> set[str]:
    calls = (node for expression in excerpt.expressions for node in expression.walk() if isinstance(node, Call))
    return {call.name.removeprefix("core::") for call in calls if call.text not in template_reads} & TAKES_A_PATH


def _instances(value: Any, target: Target) -> list[Any]:
    return [value] if not target.is_multiple else list(value.values() if isinstance(value, dict) else value)
