"""Declares the providers that the new code needs."""

from __future__ import annotations

from collections.abc import Iterator

from codemod.analysis import providers
from codemod.analysis.compatibility import versions
from codemod.analysis.compatibility.settings_file import settings_file
from codemod.analysis.module import Module, is_override
from codemod.analysis.workspace import Workspace
from codemod.engine.changes import Changes
from codemod.engine.kinds import Batch, Pass, Rewrite
from codemod.hcl.nodes import Object, Source
from codemod.results import Finding

Place = tuple[str, int]  # a file and a line

_LOCAL_RANGE = ">= 1.4"  # for file_permission
_CLOUDINIT_MINIMUM = ">= 2.3.2"  # 2.3.0 and 2.3.1 reject empty parts
# Gzipped bytes depend on the Go release that built a provider. The tests show that this one gives the old bytes.
_NEWEST_EQUAL_CLOUDINIT = (2, 4, 0)


def declare_successors(batch: Batch, changes: Changes) -> None:
    workspace = batch.after
    users: dict[tuple[str, str], list[Rewrite]] = {}
    for rewrite in batch.rewrites:
        if name := rewrite.rule.provider:
            users.setdefault((rewrite.context.module.path, name), []).append(rewrite)
    for (path, name), found in users.items():
        module = workspace.modules[path]
        blocks = providers.requirement_blocks(module)
        if any(name in block.attributes for block in blocks):
            continue
        is_gzipped = any(note.cause == "T907.gzip" for rewrite in found for note in rewrite.fix.notes)
        version = _cloudinit_range(workspace, is_gzipped=is_gzipped) if name == "cloudinit" else _LOCAL_RANGE
        own = (block for block in blocks if block.source.path not in module.folder.laid_over)
        if block := next((block for block in own if not is_override(block)), None):
            entries = block.attributes.values()
            is_short = bool(entries) and not any(isinstance(entry.value, Object) for entry in entries)
            changes.append(block, _requirement(name, version, is_short=is_short))
            if version and (replacing := module.folder.overwritten.get(block.source.path)):
                text = f'this replaces {module.show(block.source.path)}, so it should require {name} "{version}" too'
                changes.findings.append(Finding("T908.new-provider", "note", *replacing, text))
        elif "<" in version:
            requirement = _requirement(name, version, is_short=_may_run_on_0_12(module))
            place = next(_requirements_of_units(module), None)
            if place := place or _add_requirements(batch, module, found[0], requirement, changes):
                text = f'{module.show(module.path)} should require {name} "{version}"'
                changes.findings.append(Finding("T908.new-provider", "note", *place, text))


def _cloudinit_range(workspace: Workspace, *, is_gzipped: bool) -> str:
    """The version constraint for cloudinit. A bound that another module's constraint may contradict is left out."""
    modules = (module for module in workspace.modules.values() if not module.folder.errors)
    limits = [limit for module in modules if (limit := providers.constraint(module, "cloudinit")).clauses]
    major, minor, patch = _NEWEST_EQUAL_CLOUDINIT
    has_end = is_gzipped and all(limit.allows_between((0, 0, 0), (major, minor, patch + 1)) for limit in limits)
    clauses = [] if limits else [_CLOUDINIT_MINIMUM]
    if has_end:
        clauses.append(f"<= {major}.{minor}.{patch}")
    return ", ".join(clauses)


def _requirement(name: str, version: str, *, is_short: bool) -> str:
    if is_short:
        return f'{name} = "{version or ">= 1.0"}"'
    if not version:
        return f'{name} = {{\n  source = "hashicorp/{name}"\n}}'
    return f'{name} = {{\n  source  = "hashicorp/{name}"\n  version = "{version}"\n}}'


def _may_run_on_0_12(module: Module) -> bool:
    """Whether a module may run before Terraform 0.12.26, which first took an object in required_providers."""
    required = versions.required(module)
    return bool(required.clauses) and not required.guarantees((0, 12, 26))


def _requirements_of_units(module: Module) -> Iterator[Place]:
    """The required_providers blocks that Terragrunt adds.

    A module can have one required_providers block. One that Terragrunt adds also serves other modules.
    """
    for block in providers.requirement_blocks(module):
        if block.source.path in module.folder.laid_over:
            yield block.source.path, block.source.line(block.start)
    yield from ((code.path, code.line) for code in module.unparsed_with("required_providers"))


def _add_requirements(
    batch: Batch, module: Module, rewrite: Rewrite, requirement: str, changes: Changes
) -> Place | None:
    """Adds a required_providers block to a file that no other module links to. Failing that, returns its place."""
    workspace = module.workspace
    code = "required_providers {\n" + "".join(f"  {line}\n" for line in requirement.splitlines()) + "}"

    def is_own(source: Source) -> bool:
        is_shared = len(workspace.modules_holding(source)) > 1 or source.path in module.folder.laid_over
        return not is_shared and source.path not in module.folder.overwritten and batch.scope.may_write(source.path)

    file = settings_file(module, batch.scope, workspace.file(rewrite.context.target.block.source.path))
    if settings := [block for block in module.blocks("terraform") if is_own(block.source) and not is_override(block)]:
        changes.append(settings[0], "\n" + code)
    elif is_own(file):
        changes.add_settings(file, code)
    else:
        return file.path, 1
    return None


PASS = Pass(declare_successors)
